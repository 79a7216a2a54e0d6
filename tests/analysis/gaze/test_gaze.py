from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shapes import EYE, joined, look, make_study, mesh_of, plane, sphere

from gazecast.analysis.core.arrays import angle_deg, length, unit
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.geometry import diffusion
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.hits import CONE, DIRECT, MISS, MappingParameters, map_rays
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import open_study

FINE = plane(np.linspace(-80, 80, 81))
PAPER = MappingParameters(rule="paper")


def land(shape, targets, parameters=None):
    directions = unit(np.array(targets, float) - EYE)
    return map_rays(
        mesh_of(shape), np.tile(EYE, (len(targets), 1)), directions, parameters or MappingParameters()
    )


@pytest.mark.parametrize("steps", [2, 60])
def test_hits_do_not_depend_on_how_finely_a_square_is_cut(steps):
    points = land(
        plane(np.linspace(-50, 50, steps)), [(13, -7, 0), (55, 0, 0), (55, 54, 0), (62, 0, 0), (0, 0, 1400)]
    )
    assert points.hit.tolist() == [DIRECT, CONE, CONE, MISS, MISS]
    np.testing.assert_allclose(points.point[:3], [(13, -7, 0), (50, 0, 0), (50, 50, 0)], atol=1e-3)
    assert points.offset_deg[:2] == pytest.approx([0, np.degrees(np.arctan(55 / 700) - np.arctan(50 / 700))])


def test_the_cone_finds_the_silhouette_of_a_sphere():
    turn = np.linspace(0, 6, 40)
    points = land(sphere(50, 5), np.column_stack([56 * np.cos(turn), 56 * np.sin(turn), 0 * turn]))
    assert points.offset_deg == pytest.approx(
        np.degrees(np.arctan(56 / 700) - np.arcsin(50 / 700)), abs=0.003
    )


def test_the_papers_rule_agrees_with_a_search_of_all_vertices(small_demo):
    mesh = small_demo.mesh_file("cat").mesh
    targets = np.random.default_rng(0).uniform(-70, 70, (300, 3))
    points = land((mesh.vertices, mesh.triangles), targets, PAPER)
    for target, hit, point in zip(targets, points.hit, points.point, strict=True):
        in_cone = mesh.vertices[angle_deg(mesh.vertices - EYE, target - EYE) < 0.8]
        if len(in_cone):
            assert hit != MISS
            assert length(point - EYE) <= length(in_cone - EYE).min() + 0.5
            assert angle_deg(point - EYE, target - EYE) < 0.8
    assert np.isin(points.point[points.landed][:, 0], mesh.vertices[:, 0]).mean() > 0.95


def test_the_papers_rule_never_takes_a_vertex_behind_a_large_triangle():
    points = land(joined(plane(np.array([-90.0, 90.0]), z=5), FINE), [(20, 10, 5)], PAPER)
    np.testing.assert_allclose(points.point, [(20, 10, 5)], atol=1e-3)


def test_the_table_is_in_input_order_with_file_vertices_and_placements(tmp_path):
    settings = (
        "[[placements]]\nview = 'Back'\nrotation_deg = [0, 180, 0]\ntranslation = [10, 0, 0]\nscale = 2\n"
    )
    rows = [look((20, 8, 0), view="back"), look((900, 0, 0)), look((20, 8, 0))]
    table = map_fixations(make_study(tmp_path, FINE, rows, settings))
    assert table["hit"].to_list() == ["direct", "miss", "direct"]
    np.testing.assert_allclose(table["x", "y"].to_numpy()[[0, 2]], [(-5, 4), (20, 8)], atol=1e-3)
    assert FINE[0][table["vertex"][2]].tolist() == [20, 8, 0]
    assert table["vertex", "x", "offset_deg"].row(1) == (None, None, None)


def density_of(study, parameters=None, selection=None):
    mesh = study.mesh_file("thing").mesh
    return mesh, heat_map(study, "thing", parameters, selection).density


@pytest.mark.parametrize("sigma_deg", [0.5, 0.8, 1.5])
def test_heat_is_a_gaussian_in_angle_per_area_on_an_uneven_mesh(tmp_path, sigma_deg):
    xs = np.concatenate([np.arange(-90, 0, 0.8), np.arange(0, 91, 3.0)])
    study = make_study(tmp_path, plane(xs, np.arange(-90, 91, 2.0)), [look((0, 0, 0), duration_s=2)])
    mesh, density = density_of(study, HeatMapParameters(sigma_deg=sigma_deg))
    sigma_mm = 700 * np.radians(sigma_deg)
    gaussian = np.exp(-0.5 * (angle_deg(mesh.vertices - EYE, -EYE) / sigma_deg) ** 2)
    np.testing.assert_allclose(density * (np.pi * sigma_mm**2), gaussian, atol=0.012)


def test_no_heat_passes_a_thin_wall_or_into_a_shadow(tmp_path):
    shade = plane(np.linspace(2, 40, 20), np.linspace(-40, 40, 41), z=60)
    study = make_study(
        tmp_path, joined(FINE, plane(np.linspace(-70, 70, 71), z=-0.1), shade), [look((0, 0, 0))]
    )
    heat, (x, y, z) = heat_map(study, "thing"), study.mesh_file("thing").mesh.vertices.T
    hidden = (z < 0) | ((z == 0) & (x > 3) & (x < 40) & (abs(y) < 40))
    assert not heat.density[hidden].any()
    assert not heat.seen[hidden].any()
    assert heat.seen[(z == 0) & (x < 0)].all()


def test_a_box_of_eight_vertices_carries_a_proper_spot(tmp_path):
    box = trimesh.creation.box([100, 100, 100])
    study = make_study(tmp_path, (np.array(box.vertices), np.array(box.faces)), [look((10, 5, 50))])
    heat, mesh = heat_map(study, "thing"), study.mesh_file("thing").mesh
    assert heat.field.values.max() == pytest.approx(
        0.3 / (2 * np.pi * (650 * np.radians(0.8)) ** 2), rel=0.05
    )
    assert heat.density @ mesh.vertex_areas == pytest.approx(0.3)
    assert not heat.density[mesh.vertices[:, 2] < 0].any()


def test_weights_selections_and_exclusions(tmp_path):
    rows = [
        look((-40, 0, 0), "a", onset_s=0, duration_s=1),
        look((-40, 0, 0), "a", onset_s=2, duration_s=2),
        look((40, 0, 0), "b", view="side", onset_s=0.5, duration_s=0.5),
        look((500, 0, 0), "b", onset_s=3),
        look((40, 0, 0), "c"),
    ]
    study = make_study(tmp_path, FINE, rows, "[[exclusions]]\nobserver = 'C'\n")

    def left_and_right(parameters=None, **chosen):
        mesh, density = density_of(study, parameters, Selection(**chosen))
        return [(density * mesh.vertex_areas)[side * mesh.vertices[:, 0] > 0].sum() for side in (-1, 1)]

    assert left_and_right() == pytest.approx([3, 0.5], abs=1e-3)
    assert left_and_right(HeatMapParameters(weight="count")) == pytest.approx([2, 1], abs=1e-3)
    assert left_and_right(HeatMapParameters(equal_observers=True)) == pytest.approx([1.75, 1.75], abs=1e-3)
    assert left_and_right(start_s=0.75, end_s=2.5) == pytest.approx([0.75, 0.25], abs=1e-3)
    assert (
        left_and_right(view=("side",)) == left_and_right(observer=("b",)) == pytest.approx([0, 0.5], abs=1e-3)
    )
    with pytest.raises(GazecastError, match="no observer 'z'"):
        left_and_right(observer=("z",))
    with pytest.raises(NotComputable):
        left_and_right(start_s=9)


@pytest.mark.parametrize("largest_direct_solve", [60_000, 4000])
def test_pooled_gaze_spreads_along_the_surface_only(tmp_path, monkeypatch, largest_direct_solve):
    monkeypatch.setattr(diffusion, "_LARGEST_DIRECT_SOLVE", largest_direct_solve)
    sheet = plane(np.linspace(-50, 50, 121))
    vertices, triangles = joined(sheet, plane(np.linspace(-50, 50, 121), z=-largest_direct_solve / 1e5))
    make_study(tmp_path, (vertices, triangles))
    dwell = np.where(length(vertices) == 0, 5.0, 0.0)
    dwell[0] = np.nan
    (tmp_path / "gaze_maps").mkdir()
    np.savetxt(tmp_path / "gaze_maps" / "thing.txt", dwell)
    mesh, density = density_of(open_study(tmp_path), HeatMapParameters(pooled_sigma_percent=4))
    mass = np.nan_to_num(density) * mesh.vertex_areas
    assert np.isnan(density).sum() == 1
    assert mass[mesh.vertices[:, 2] == 0].sum() == pytest.approx(5, rel=1e-3)
    assert not mass[mesh.vertices[:, 2] < 0].any()
    assert np.sqrt(mass @ mesh.vertices[:, 0] ** 2 / 5) == pytest.approx(0.04 * mesh.diagonal, rel=0.06)


@pytest.mark.parametrize(
    ("eye", "mirror", "cause"),
    [
        ((0.3, 0, 0.7), (1, 1, 1), "units (m and mm)"),
        ((300, 0, 700), (1, 1, -1), "handedness"),
        ((700, 300, 700), (1, 1, 1), "placement"),
        ((300, 0, 700), (1, 1, 1), None),
    ],
)
def test_misses_name_their_likely_cause(tmp_path, eye, mirror, cause):
    vertices, triangles = sphere(40, 3)
    aims = np.random.default_rng(0).normal((0, 100, 0), 12, (40, 3)) - (300, 0, 700)
    rows = [look(eye + aim * mirror, eye=eye) for aim in aims]
    warning = miss_warning(make_study(tmp_path, (np.add(vertices, (0, 100, 0)), triangles), rows), "thing")
    assert warning is None if cause is None else f"Likely cause: {cause}" in warning


def test_gaze_on_a_hand_is_not_blamed_on_the_axes(tmp_path):
    study = make_study(tmp_path, sphere(40, 3), [look((0, 0, 0))])
    covered = study.with_fixations(replace(study.recorded, covered=np.ones(1, bool)))
    assert miss_warning(covered, "thing").endswith("such as a hand (gaze_on_cover).")


def test_real_rays_land_where_they_meet_the_picture(data):
    study = open_study(data / "osie-flat")
    eye, direction = study.fixations.eye, study.fixations.direction
    expected = eye - direction * (eye[:, 2] / direction[:, 2])[:, None]
    np.testing.assert_allclose(map_fixations(study)["x", "y", "z"].to_numpy(), expected, atol=2e-3)
