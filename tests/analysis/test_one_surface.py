"""Results follow from the object as it was shown: not from its file's triangles, inner walls, axes or scale."""

import numpy as np
import polars as pl
import pytest
import trimesh
from manifold3d import Manifold
from parts import TURN, arrays_of, bracket, cube, cut, cylinder, gaze_rows
from shapes import joined, look, make_study, mesh_of, sphere

from gazecast.analysis.core.arrays import length
from gazecast.analysis.gaze.heatmap import heat_map, pooled_gaze
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.upright import upright
from gazecast.analysis.saliency.identity import signature_of
from gazecast.analysis.saliency.lee import lee_saliency
from gazecast.analysis.saliency.models import model_note, saliency_field
from gazecast.analysis.saliency.weights import Weights
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.stats.scores import ScoreParameters, score_model
from gazecast.analysis.study.regions import load_regions, save_regions
from gazecast.analysis.study.study import open_study

Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def results_of(study):
    save_regions(study, "thing", {"top": study.surface("thing").mesh.vertices[:, 1] > 5})
    scores = score_model(study, ScoreParameters(model="lee")).table
    test = permutation_test(study, PermutationParameters(model="lee", permutations=99, surrogates=999)).table
    regions = measure_regions(study).table
    return [
        heat_map(study, "thing").field.values.max(),
        *scores.select("cc", "nss", "auc", "baseline_cc", "ceiling_nss").row(0),
        *test.select("score", "p").row(0),
        *regions.select("dwell_s", "visible_area_share").mean().row(0),
    ]


@pytest.mark.parametrize(("part", "pieces"), [(cube, 50), (cylinder, 9), (bracket, 5)])
def test_a_part_gives_the_results_of_its_finely_cut_twin(tmp_path, part, pieces):
    coarse, fine = (make_study(tmp_path / str(n), cut(part(), n), gaze_rows(4)) for n in (1, pieces))
    assert results_of(coarse) == pytest.approx(results_of(fine), rel=0.03)


def test_a_scaled_print_gives_the_results_of_one_saved_at_that_size(tmp_path):
    vertices, triangles = cut(cube(), 1)
    units = "units = 'mm'\n"
    placed = units + "[[placements]]\nobject = 'thing'\nscale = 0.81\n"
    scaled = make_study(tmp_path / "scaled", (vertices / 0.81, triangles), gaze_rows(4), placed)
    twin = make_study(tmp_path / "twin", (vertices, triangles), gaze_rows(4), units)
    heat = heat_map(scaled, "thing")
    assert heat.field.unit == "s per mm²"
    assert heat.field.surface.mesh.vertex_areas.sum() == pytest.approx(60_000)
    np.testing.assert_allclose(heat.density, heat_map(twin, "thing").density, rtol=1e-3, atol=1e-9)
    assert results_of(scaled) == pytest.approx(results_of(twin), rel=0.03)


def test_lee_does_not_hang_on_rounding(tmp_path):
    mesh = make_study(tmp_path, cut(cube(), 1)).surface("thing").mesh
    rounded = type(mesh)(mesh.vertices.round(4), mesh.triangles)
    np.testing.assert_allclose(lee_saliency(rounded).saliency, lee_saliency(mesh).saliency, atol=0.01)


def test_a_hollowed_print_has_the_maps_of_the_solid_one(tmp_path):
    hollow = cube() - Manifold.cube([96] * 3, center=True)
    study = make_study(tmp_path, {"solid": arrays_of(cube()), "hollow": arrays_of(hollow)})
    maps = [saliency_field(study, name, "lee") for name in ("solid", "hollow")]
    np.testing.assert_array_equal(maps[0].values, maps[1].values)
    is_inner = np.abs(study.mesh_file("hollow").mesh.vertices).max(axis=1) < 50
    assert not maps[1].welded[is_inner].any()
    assert maps[1].welded[~is_inner].all()


def test_what_was_stored_for_a_print_with_its_cavity_still_fits(tmp_path):
    shape = joined(sphere(50, 5), sphere(30, 4))
    study, whole = make_study(tmp_path, shape), mesh_of(shape)
    weights = Weights(np.zeros(1), signature_of(whole)[None], np.ones((1, 1)), np.zeros(1, bool), "")
    assert weights.for_mesh(study.surface("thing").mesh)[1] == "fitted without this object"
    (tmp_path / "regions").mkdir()
    masks = np.packbits([whole.vertices[:, 1] > 10], axis=1)
    np.savez(tmp_path / "regions" / "thing.npz", version=1, names=["top"], points=whole.vertices, masks=masks)
    top = study.surface("thing").mesh.vertices[:, 1] > 10
    np.testing.assert_array_equal(load_regions(study, "thing")["top"], top)


def test_a_coarse_mesh_is_exported_with_its_picture(tmp_path, gazecast):
    make_study(tmp_path / "study", arrays_of(cube()), [look((10, 5, 50))])
    for name in ("heat.ply", "heat.csv"):
        gazecast("heatmap", tmp_path / "study", "--object", "thing", "-o", tmp_path / name)
    exported = trimesh.load(tmp_path / "heat.ply", process=False)
    values = exported.metadata["_ply_raw"]["vertex"]["data"]["value"]
    assert length(exported.vertices[values.argmax()] - [10, 5, 50]) < 2
    assert len(pl.read_csv(tmp_path / "heat.csv")) == 8


def test_a_pooled_density_scores_one_with_itself(data, tmp_path):
    source = open_study(data / "coloured" / "skull")
    (name,) = source.objects
    for folder, path in (("meshes", source.files.meshes[name]), ("gaze_maps", source.files.gaze_maps[name])):
        for target in (folder, "saliency/itself") if folder == "gaze_maps" else (folder,):
            (tmp_path / target).mkdir(parents=True)
            (tmp_path / target / path.name).write_bytes(path.read_bytes())
    study = open_study(tmp_path)
    assert pooled_gaze(study, name).kind == "density"
    scores = score_model(study, ScoreParameters(model="itself")).table
    assert scores.select("sim", "cc").row(0) == pytest.approx((1, 1))


@pytest.mark.parametrize("rests_on_zero", [False, True])
def test_a_sculpture_with_z_up_is_scored_upright(tmp_path, small_demo, gazecast, rests_on_zero):
    mesh = small_demo.file_of("bust").mesh
    turned = (mesh.vertices - mesh.centre) @ Y_TO_Z
    turned[:, 2] -= turned[:, 2].min() if rests_on_zero else 0
    maps = []
    for axis, vertices in (("y", mesh.vertices), ("z", turned)):
        trimesh.Trimesh(vertices, mesh.triangles, process=False).export(tmp_path / f"{axis}.stl")
        printed = gazecast(
            "saliency", tmp_path / f"{axis}.stl", "--model", "learned", "-o", tmp_path / "map.csv"
        )
        assert f"{axis} is up (guessed from its flat base)" in printed
        maps.append(pl.read_csv(tmp_path / "map.csv")["value"].to_numpy())
    assert np.abs(maps[0] - maps[1]).max() < 0.03 * maps[0].max()


def test_a_shape_without_a_base_is_not_guessed_at(tmp_path):
    study = make_study(tmp_path, (sphere()[0] @ TURN * [1, 2, 3], sphere()[1]))
    assert model_note(study, "thing", "learned") == "y is up (assumed)"


def test_real_meshes_stand_as_they_should(data):
    z_up = ["teapot.stl", "featuretype.STL", "fuze_ascii.ply", "cube_gears.3mf"]
    y_up = [
        "teapot.obj",
        "cat.obj",
        "demosthenes.obj",
        "beetle.obj",
        "chair_model.obj",
        "spot.obj",
        "Duck.glb",
    ]
    expected = dict.fromkeys((data / "sal3d" / "meshes").iterdir(), "y")
    expected |= {data / "meshes" / name: "z" if name in z_up else "y" for name in z_up + y_up}
    assert {path: upright(load_mesh(path)).axis for path in expected} == expected
