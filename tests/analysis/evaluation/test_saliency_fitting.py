import shutil

import numpy as np
import polars as pl
import pytest
import scipy
import trimesh
from shapes import make_study

from gazecast.analysis.core.errors import Cancelled, FileError
from gazecast.analysis.evaluation.fitting import FitParameters, fit_model
from gazecast.analysis.evaluation.leaderboard import LeaderboardParameters, leaderboard, reference_density
from gazecast.analysis.gaze.heatmap import pooled_gaze
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.saliency.features import FEATURES, sight_of
from gazecast.analysis.saliency.models import SHIPPED_PATH, model_note, saliency_map
from gazecast.analysis.saliency.training import Example
from gazecast.analysis.saliency.weights import read_weights
from gazecast.analysis.study.study import open_study


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, low_gaze):
    study = low_gaze(tmp_path_factory.mktemp("low"))
    result = fit_model(study)
    return open_study(study.path), result


def test_the_gradient_is_that_of_the_loss(fitted):
    viewing = viewing_of(fitted[0], "lump0")
    example = Example.of(sight_of(viewing), viewing.mesh, pooled_gaze(fitted[0], "lump0").values)
    weights, *directions = np.random.default_rng(0).normal(0, 0.1, (4, len(FEATURES)))
    for direction in directions:
        slope = (
            example.loss(weights + 0.02 * direction)[0] - example.loss(weights - 0.02 * direction)[0]
        ) / 0.04
        assert example.loss(weights)[1] @ direction == pytest.approx(slope, abs=1e-3)


def test_a_fit_learns_the_studys_habit_and_says_what_it_left_out(fitted, gazecast, tmp_path):
    study, result = fitted
    assert result.table["cc"].min() > 0.5 > result.table["shipped_cc"].max()
    assert model_note(study, "lump1", "fitted") == "fitted without this object; y is up (assumed)"
    assert "fitted" not in model_note(study, "lump1", "learned") + model_note(study, "lump1", "lee")
    gazecast("score", study.path, "--model", "fitted", "-o", tmp_path / "scores.csv")
    assert pl.read_csv(tmp_path / "scores.csv")["cc"].to_list() == pytest.approx(result.table["cc"].to_list())


def test_an_objects_own_gaze_never_reaches_its_prediction(fitted, tmp_path):
    study = fitted[0]
    shutil.copytree(study.path, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "gaze_maps" / "lump1.npy"
    np.save(path, 1 - np.load(path))
    fit_model(open_study(tmp_path), FitParameters(name="fitted", replace=True))
    changed = open_study(tmp_path)
    assert np.array_equal(saliency_map(changed, "lump1", "fitted"), saliency_map(study, "lump1", "fitted"))
    assert not np.allclose(saliency_map(changed, "lump0", "fitted"), saliency_map(study, "lump0", "fitted"))


def test_a_renamed_and_recut_copy_is_left_out_too(fitted, tmp_path, lumpy):
    vertices, triangles = lumpy(1)
    make_study(tmp_path, {"copy": trimesh.remesh.subdivide(vertices / 25.4, triangles), "lump1": lumpy(7)})
    shutil.copytree(fitted[0].path / "models", tmp_path / "models")
    study, weights = open_study(tmp_path), read_weights(fitted[1].path)
    assert np.array_equal(weights.for_mesh(study.mesh_file("copy").mesh)[0], weights.left_out[1])
    assert model_note(study, "lump1", "fitted") == "y is up (assumed)"


def test_one_shape_is_fitted_but_predicted_by_the_shipped_weights(tmp_path, low_gaze, gazecast):
    low_gaze(tmp_path, 1)
    assert "untested" in gazecast("fit", tmp_path, "--name", "solo")
    study = open_study(tmp_path)
    assert np.array_equal(saliency_map(study, "lump0", "solo"), saliency_map(study, "lump0", "learned"))


@pytest.mark.parametrize(
    ("name", "cause"), [("fitted", "it exists"), ("FITTED", "it exists"), ("lee", "already")]
)
def test_a_name_that_is_taken_is_refused(fitted, gazecast, name, cause):
    with pytest.raises(SystemExit, match=cause):
        gazecast("fit", fitted[0].path, "--name", name)


def test_a_name_cannot_leave_the_folder():
    with pytest.raises(ValueError, match="letters and digits"):
        FitParameters(name="../x")


def test_a_cancelled_fit_saves_nothing(fitted):
    def cancel(fraction, _):
        if fraction > 0.31:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_model(fitted[0], progress=cancel)
    assert [path.name for path in (fitted[0].path / "models").iterdir()] == ["fitted.npz"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"learned_version": 2}, "newer Gazecast"),
        ({"features": ["x"]}, "other features"),
        ({"overall": np.full(len(FEATURES), np.nan)}, "damaged"),
        ({"left_out": np.zeros((1, 2))}, "damaged"),
        ({"source": np.array([{}])}, "not a model"),
    ],
)
def test_a_bad_model_file_is_named_with_its_cause(tmp_path, change, cause):
    with np.load(SHIPPED_PATH) as arrays:
        np.savez(tmp_path / "bad.npz", **dict(arrays) | change)
    with pytest.raises(FileError, match=f"bad.npz.*{cause}"):
        read_weights(tmp_path / "bad.npz")


def test_the_leaderboard_ranks_complete_models_with_intervals_over_objects(fitted, tmp_path, gazecast):
    shutil.copytree(fitted[0].path, folder := tmp_path / "study")
    for name in ("oracle", "partial", "broken"):
        shutil.copytree(folder / "gaze_maps", folder / "saliency" / name)
    (folder / "saliency/partial/lump0.npy").unlink()
    np.save(folder / "saliency/broken/lump2.npy", np.ones(5))
    chosen = [f"--model={name}" for name in ("oracle", "partial", "broken", "fitted")]
    printed = gazecast(
        "leaderboard", folder, *chosen, "-o", tmp_path / "a.csv", "--by-object", tmp_path / "b.csv"
    )
    rows = {row["model"]: row for row in pl.read_csv(tmp_path / "a.csv").iter_rows(named=True)}
    assert [rows[name]["rank"] for name in ("oracle", "fitted", "partial", "broken")] == [1, 2, None, None]
    assert {"curvature", "centre-bias", "facing"} < rows.keys()
    each = pl.read_csv(tmp_path / "b.csv").filter(model="fitted")["cc"]
    assert (rows["fitted"]["low"], rows["fitted"]["high"]) == pytest.approx(
        np.minimum(scipy.stats.ttest_1samp(each, 0).confidence_interval(), 1).tolist()
    )
    for said in (
        "fitted without this object; y is up (assumed) (3 of 3)",
        "lump2.npy",
        "no human ceiling",
        "oracle leads",
    ):
        assert said in printed


def test_the_leaderboard_of_fixations_has_a_ceiling_and_ranks_kl_upwards(small_demo):
    board = leaderboard(small_demo, LeaderboardParameters(by="kl", model=("lee",), object=("cat", "bust")))
    assert board.table.row(0, named=True)["kind"] == "ceiling"
    assert board.table["cc"][0] > 0.3
    assert board.table.drop_nulls("rank")["kl"].is_sorted()


def test_the_reference_density_is_the_sum_that_defines_it(fitted):
    mesh, dwell = fitted[0].surface("lump0").mesh, pooled_gaze(fitted[0], "lump0").values
    sigmas = scipy.spatial.distance.cdist(mesh.vertices, mesh.vertices) / (0.015 * mesh.diagonal)
    weights = np.exp(-0.5 * sigmas**2) * (sigmas < 2)
    expected = weights @ dwell / (weights @ mesh.vertex_areas)
    assert np.corrcoef(reference_density(mesh, dwell), expected)[0, 1] > 0.9999


def test_the_shipped_model_predicts_real_gaze_on_objects_that_it_left_out(data):
    study = open_study(data / "sal3d")
    assert all(
        model_note(study, name, "learned").startswith("fitted without this object") for name in study.objects
    )
    parameters = LeaderboardParameters(model=("learned", "lee"), object=tuple(study.objects[::4]))
    score = dict(leaderboard(study, parameters).table["model", "cc_reference"].rows())
    assert score["learned"] > max(0.6, 3 * score["lee"])
