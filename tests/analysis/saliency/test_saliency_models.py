import numpy as np
import pytest
import scipy
import trimesh
from scipy.spatial.transform import Rotation
from shapes import joined, look, make_study, mesh_of, plane, sphere

from gazecast.analysis.saliency import song, wu
from gazecast.analysis.saliency.identity import matching, signature_of
from gazecast.analysis.saliency.learned import PART_TITLES
from gazecast.analysis.saliency.models import model_of, saliency_field, saliency_map
from gazecast.analysis.saliency.patches import patches_of


def predicted(folder, shape, model="learned", **study):
    """In the order of the shape's own vertices."""
    made = make_study(folder, shape, **study)
    return made.mesh_file("thing").in_file_order(saliency_map(made, "thing", model))


def test_patches_cover_a_sphere_and_find_a_sealed_one_closed():
    patches = patches_of(mesh_of(joined(sphere(50), sphere(20))), np.eye(3))
    radii = np.linalg.norm(patches.stance.to_mesh(patches.centres), axis=1)
    assert patches.areas[radii > 35].sum() == pytest.approx(np.pi / 3, rel=0.01)
    assert patches.openness[radii > 35].min() > 0.95
    assert patches.openness[radii < 35].max() == 0


def test_learned_ignores_units_place_and_vertex_order(tmp_path, lumpy):
    vertices, triangles = lumpy(1)
    order = np.random.default_rng(0).permutation(len(vertices))
    other = vertices[order] / 1000 + [3, -1, 2], np.argsort(order)[triangles][::-1]
    expected = predicted(tmp_path / "a", (vertices, triangles))
    assert expected.max() > 5 * expected.min() > 0
    assert predicted(tmp_path / "b", other) == pytest.approx(expected[order], abs=0.01 * expected.max())


def test_learned_ignores_tessellation(tmp_path, lumpy):
    vertices, triangles = lumpy(1)
    expected = predicted(tmp_path / "a", (vertices, triangles))
    one_side = np.flatnonzero(vertices[triangles[:, 0], 0] > 0)
    cut = predicted(tmp_path / "b", trimesh.remesh.subdivide(vertices, triangles, one_side))
    assert cut[: len(vertices)] == pytest.approx(expected, abs=0.02 * expected.max())
    finer = predicted(tmp_path / "c", lumpy(1, 6))
    same_place = scipy.spatial.KDTree(lumpy(1, 6)[0]).query(vertices)[1]
    assert np.corrcoef(finer[same_place], expected)[0, 1] > 0.97


def test_learned_is_drawn_inside_large_triangles(tmp_path):
    study = make_study(tmp_path, plane(np.array([-40.0, 40.0])))
    detail, fine = saliency_field(study, "thing", "learned").values, study.surface("thing").mesh
    assert detail.max() > 1.5 * saliency_map(study, "thing", "learned").max()
    assert np.average(detail, weights=fine.vertex_areas) == pytest.approx(1, abs=0.02)


def test_learned_without_a_front_turns_with_the_object(tmp_path, lumpy):
    vertices, triangles = lumpy(2)
    turned = vertices[:, ::-1] * [1, 1, -1], triangles
    expected = predicted(tmp_path / "a", (vertices, triangles), "learned-round")
    assert np.corrcoef(predicted(tmp_path / "b", turned, "learned-round"), expected)[0, 1] > 0.98


def test_learned_follows_the_up_axis(tmp_path, lumpy):
    vertices, triangles = lumpy(2)
    lying = vertices[:, [0, 2, 1]] * [1, -1, 1], triangles
    expected = predicted(tmp_path / "a", (vertices, triangles))
    assert predicted(tmp_path / "b", lying, settings='up = "z"') == pytest.approx(
        expected, abs=0.01 * expected.max()
    )
    assert np.corrcoef(predicted(tmp_path / "c", lying), expected)[0, 1] < 0.7


def test_learned_puts_gaze_on_the_side_that_observers_saw(tmp_path):
    shape = sphere()
    values = predicted(tmp_path, shape, rows=[look([0, 0, 0], eye=np.array([-700.0, 0, 0]))])
    assert values[shape[0][:, 0] > 10].max() < 0.03
    assert shape[0][values.argmax(), 0] < -40
    assert values.mean() == pytest.approx(1, abs=0.05)


def test_a_contribution_is_signed_and_the_front_counts_only_without_a_viewpoint(tmp_path, lumpy):
    shape = lumpy(1)
    front = predicted(tmp_path / "a", shape, "learned:front")
    assert front[shape[0][:, 2].argmax()] > 0.3 > 0 > front[shape[0][:, 2].argmin()]
    assert not predicted(tmp_path / "b", shape, "learned:front", rows=[look([0, 0, 0])]).any()
    study = make_study(tmp_path / "c", shape)
    assert all(model_of(study, f"learned:{part}").signed for part in PART_TITLES)
    assert model_of(study, "learned:colour") is model_of(study, "lee:curvature") is None


def test_an_object_is_recognised_in_any_pose_and_cut(lumpy):
    known = np.array([signature_of(mesh_of(lumpy(seed))) for seed in range(6)])
    vertices, triangles = lumpy(3, 5)
    turned = Rotation.from_rotvec([0.4, 1, -2]).apply(vertices) * 0.01 + 5
    assert matching(known, signature_of(mesh_of((turned, triangles)))) == 3
    assert matching(known, signature_of(mesh_of(lumpy(9)))) is None


def test_songs_irregularity_is_the_papers_matrix_formula(lumpy):
    points, triangles = lumpy(0, 2)
    edges = np.column_stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])
    weights = np.zeros((len(points),) * 2)
    for i, j in edges:
        weights[i, j] = weights[j, i] = 1 / np.sum((points[i] - points[j]) ** 2)
    values, basis = np.linalg.eigh(scipy.sparse.csgraph.laplacian(weights, normed=True))
    spectrum = np.log(values[1:])
    trend = np.convolve(np.pad(spectrum, 4, "edge"), np.ones(9) / 9, "valid")
    matrix = basis @ np.diag(np.exp([0, *np.abs(spectrum - trend)])) @ basis.T
    expected = (matrix * weights / weights.sum(axis=1)[:, None]).sum(axis=1)
    assert song.irregularity(points, edges) == pytest.approx(expected, abs=2e-6)


def test_zernike_moments_of_defocus_and_of_a_saddle_at_any_angle():
    disc, to_moments = wu.zernike_grid()
    defocus = np.sqrt(3) * (2 * (disc**2).sum(axis=1) - 1)
    assert np.abs(defocus @ to_moments) == pytest.approx(np.eye(9)[2], abs=1e-12)
    for turn in (0, 0.4):
        saddle = (((disc @ [1, 1j]) * np.exp(1j * turn)) ** 2).real
        assert np.abs(saddle @ to_moments) == pytest.approx(np.eye(9)[3] / np.sqrt(12), abs=1e-12)


@pytest.mark.parametrize("model", ["song", "wu", "curvature"])
def test_a_bump_on_a_sphere_stands_out(tmp_path, model):
    vertices, triangles = sphere(subdivisions=5)
    away = np.linalg.norm(vertices - [0, 0, 50], axis=1)
    values = predicted(
        tmp_path, (vertices * (1 + 0.25 * np.exp(-((away / 6) ** 2)))[:, None], triangles), model
    )
    assert away[values.argmax()] < 14
    assert values[away < 8].mean() > np.percentile(values[away > 30], 95)


def test_song_finds_nothing_on_a_plane(tmp_path):
    assert not predicted(tmp_path, plane(np.linspace(0, 1, 70) ** 2), "song").any()


def test_wu_rates_the_one_dent_above_the_many_bumps(tmp_path):
    vertices, triangles = sphere(subdivisions=5)
    spots = sphere(subdivisions=1)[0]
    nearness = np.exp(-((scipy.spatial.distance.cdist(vertices, spots) / 7) ** 2))
    vertices *= 1 + nearness @ np.array([-0.2] + [0.06] * (len(spots) - 1))[:, None]
    values = predicted(tmp_path, (vertices, triangles), "wu")
    assert nearness[values.argmax()].argmax() == 0


@pytest.mark.parametrize("model", ["learned", "song", "wu", "curvature", "centre-bias", "facing"])
def test_plain_shapes_give_finite_maps(tmp_path, model):
    upright = plane(np.array([-40.0, 40.0]))
    box = trimesh.creation.box([1, 2, 3])
    for name, shape in {
        "wall": upright,
        "floor": (upright[0][:, [0, 2, 1]], upright[1]),
        "box": (box.vertices, box.faces),
    }.items():
        values = predicted(tmp_path / name, shape, model)
        assert np.isfinite(values).all()
        assert values.min() >= 0
