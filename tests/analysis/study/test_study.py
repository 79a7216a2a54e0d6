import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import EYE, look, make_study, plane, sphere

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.saliency.models import saliency_map
from gazecast.analysis.simulator.demo import sculpt, write_demo
from gazecast.analysis.simulator.observers import Stimulus, simulate_fixations
from gazecast.analysis.study.study import open_study

SQUARE = plane(np.linspace(-50, 50, 5))


def test_ids_stay_text_and_objects_match_in_any_case(tmp_path):
    study = make_study(
        tmp_path, {"007": SQUARE, "Cat": SQUARE}, [look((0, 0, 0), "01", "007"), look((0, 0, 0), "1", "cat")]
    )
    assert study.fixations.observer.tolist() == ["01", "1"]
    assert study.fixations.object.tolist() == ["007", "Cat"]


def test_a_fixation_without_a_mesh_is_named(tmp_path):
    with pytest.raises(FileError, match=r"fixations.csv: .*'ghost'.*no mesh"):
        make_study(tmp_path, SQUARE, [look((0, 0, 0), object="ghost")])


def imported(tmp_path, name, content):
    make_study(tmp_path, SQUARE)
    (folder := tmp_path / "saliency" / "mine").mkdir(parents=True, exist_ok=True)
    np.save(folder / name, content) if name.endswith("npy") else (folder / name).write_text(content)
    study = open_study(tmp_path)
    return study.mesh_file("thing").in_file_order(saliency_map(study, "thing", "mine"))


def test_maps_follow_the_file_order_with_unknowns(tmp_path):
    values = np.where(np.arange(25) == 7, np.nan, np.arange(25.0))
    np.testing.assert_array_equal(imported(tmp_path / "a", "thing.npy", values), values)
    as_spreadsheet = "value\n" + "".join("\n" if np.isnan(value) else f"{value}\n" for value in values)
    np.testing.assert_array_equal(imported(tmp_path / "b", "thing.csv", as_spreadsheet), values)
    assert imported(tmp_path / "c", "thing.txt", "3\n" * 32) == pytest.approx(3)


def test_bad_maps_are_named(tmp_path):
    with pytest.raises(
        FileError, match=r"thing.csv: it has 24 values, but its mesh has 25 vertices and 32 faces"
    ):
        imported(tmp_path / "a", "thing.csv", "1\n" * 24)
    with pytest.raises(FileError, match="25 face values"):
        imported(tmp_path / "b", "thing.csv", "face_value\n" + "1\n" * 25)
    with pytest.raises(FileError, match="not a readable NumPy array"):
        imported(tmp_path / "c", "thing.npy", np.array([{}] * 25))


def test_a_tie_in_length_is_per_vertex_unless_the_header_says_faces(tmp_path):
    make_study(
        tmp_path,
        (np.vstack([np.zeros(3), np.eye(3)]), np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])),
    )
    for header, first in (("value", 0), ("face_value", 1)):
        (tmp_path / "saliency" / header).mkdir(parents=True)
        (tmp_path / "saliency" / header / "thing.csv").write_text(f"{header}\n0\n1\n2\n9\n")
        study = open_study(tmp_path)
        assert study.mesh_file("thing").in_file_order(saliency_map(study, "thing", header))[
            0
        ] == pytest.approx(first)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("version = 2", "version 2.*newer"), ("upp = 'y'", "upp: unknown name"), ("up = ", "not valid TOML")],
)
def test_bad_settings_are_named(tmp_path, settings, cause):
    with pytest.raises(FileError, match=f"study.toml: .*{cause}"):
        make_study(tmp_path, SQUARE, settings=settings)


def test_saved_parameters_keep_comments_and_yield_to_given_ones(tmp_path):
    study = make_study(tmp_path, SQUARE, settings="# Room 4\nunits = 'mm'\n")
    study.save_parameters(HeatMapParameters(sigma_deg=2, cone_deg=1.5))
    reopened = open_study(tmp_path)
    assert "# Room 4" in (tmp_path / "study.toml").read_text()
    assert reopened.resolve(HeatMapParameters, HeatMapParameters(sigma_deg=0.8)) == HeatMapParameters(
        cone_deg=1.5
    )
    assert reopened.resolve(HeatMapParameters).sigma_deg == 2


def test_placements_turn_as_scipy_does():
    placement = Placement(rotation_deg=(10, -50, 120), translation=(1, 2, 3), scale=2)
    points = np.random.default_rng(0).normal(size=(5, 3))
    expected = 2 * Rotation.from_euler("xyz", [10, -50, 120], degrees=True).apply(points) + [1, 2, 3]
    np.testing.assert_allclose(placement.to_world(points), expected)
    np.testing.assert_allclose(placement.to_mesh(expected), points)


def test_a_damaged_deleted_or_unusable_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZECAST_CACHE", str(tmp_path / "cache"))
    make_study(tmp_path / "study", sphere(), [look((5, 9, 0))])

    def density():
        cache.forget()
        return heat_map(open_study(tmp_path / "study"), "thing").density

    expected = density()
    for entry in (tmp_path / "cache" / "results").iterdir():
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 0xFF
        entry.write_bytes(content)
    np.testing.assert_array_equal(density(), expected)
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("not a folder")
    np.testing.assert_array_equal(density(), expected)


def test_the_demo_is_seeded_labelled_and_overwrites_nothing(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_demo(tmp_path / name, seed=seed, observers=3, objects=["pebble"], cell_mm=6)
    a, b, c = ((tmp_path / name / "fixations.csv").read_bytes() for name in "abc")
    assert a == b != c
    assert open_study(tmp_path / "a").settings.simulated
    with pytest.raises(FileError, match="not an empty folder"):
        write_demo(tmp_path / "a")


def test_simulated_observers_are_like_the_papers(monkeypatch):
    monkeypatch.setattr("gazecast.analysis.simulator.observers._SHARES_ON_SPOTS", (1, 1))
    mesh = sculpt("pebble", 6).mesh
    nose = mesh.vertices[[np.argmax(mesh.vertices[:, 2])]]
    fixations = simulate_fixations(
        {"x": Stimulus(mesh, nose, np.ones((1, 2)))}, 300, np.random.default_rng(0)
    )
    front = fixations[fixations.view == "front"]
    assert angle_deg(front.direction, nose - front.eye).mean() == pytest.approx(0.8, abs=0.06)
    assert (fixations.onset_s < 1.5).sum() / 300 == pytest.approx(3.75, abs=0.6)
    assert fixations.eye.mean(axis=0) == pytest.approx(EYE, abs=1)
