import numpy as np
import polars as pl
import pytest
from dpm_scenes import QUICK_OPTIONS
from PIL import Image

from gazecast.analysis.dpm.boxes import overlaps
from gazecast.analysis.dpm.evaluation import evaluate, held_out
from gazecast.analysis.dpm.model import HOG_CHANNELS
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.viewer.plots.dpm_filters import glyphs


def test_train_evaluate_detect_and_draw(gazecast, keys, key_models, tmp_path):
    model, plain, table = tmp_path / "key.npz", tmp_path / "plain.npz", tmp_path / "out.csv"
    gazecast("dpm", "train", keys.folder, "--class", "Key", "-o", model, *QUICK_OPTIONS)
    gazecast("dpm", "train", keys.folder, "--class", "key", "-o", plain, "--no-gaze", *QUICK_OPTIONS)
    assert [load_model(path).gaze_channels for path in (plain, model)] == [0, 1]

    gazecast(
        "dpm", "evaluate", model, keys.folder, "--baseline", plain, "-o", table, "--plot", tmp_path / "pr.svg"
    )
    assert (
        pl.read_csv(table)
        .select("class", "ap")
        .equals(evaluate(key_models, keys).table.select("class", "ap"))
    )
    assert "GazeDPM" in (tmp_path / "pr.svg").read_text()

    sample = next(own for own in held_out(key_models, keys) if own.labels)
    gaze = "--fixations", keys.folder / "fixations.csv"
    gazecast(
        "dpm",
        "detect",
        model,
        sample.path,
        *gaze,
        "--threshold=-1.5",
        "-o",
        table,
        "--plot",
        tmp_path / "d.png",
    )
    found = pl.read_csv(table)
    assert found.columns[:5] == ["x1", "y1", "x2", "y2", "score"] and found["score"].is_sorted(
        descending=True
    )
    assert overlaps(found[:1, :4].to_numpy(), sample.boxes) > 0.7
    assert "0 detections" in gazecast("dpm", "detect", plain, sample.path, "--threshold=50", "-o", table)
    assert pl.read_csv(table).columns == found.columns


@pytest.mark.parametrize(("name", "has_gaze"), [("cat", True), ("dog-plain", False)])
def test_the_shipped_filters_are_drawn(gazecast, tmp_path, name, has_gaze):
    gazecast("dpm", "filters", name, "-o", tmp_path / "filters.png", "--mirror-images")
    pixels = np.asarray(Image.open(tmp_path / "filters.png"))[..., :3].astype(int)
    assert (pixels.max(axis=2) < 30).mean() > 0.05
    assert ((pixels[..., 0] - pixels[..., 1:].max(axis=2) > 60).mean() > 0.01) == has_gaze


def test_a_glyph_runs_along_the_edge_and_not_along_the_gradient():
    weights = np.zeros((HOG_CHANNELS, 1, 2))
    weights[0, 0, 0] = weights[2, 0, 1] = 1
    across, slanted = np.hsplit(glyphs(weights), 2)
    assert across[:, 7].min() == 1 and across[7, :6].max() == 0
    assert np.corrcoef(*np.nonzero(slanted > 0.5))[0, 1] < -0.9


def test_failures_name_their_cause_and_spare_the_inputs(gazecast, keys, key_models, tmp_path):
    save_model(model := tmp_path / "key.npz", key_models[1])
    image, gaze = keys.samples[0].path, keys.folder / "fixations.csv"
    before = gaze.read_bytes()
    for arguments, cause in [
        (("detect", model, image), "needs fixations"),
        (("detect", "cow", image), "no such file"),
        (("detect", model, image, "--fixations", gaze, "-o", gaze), "is an input"),
        (("detect", model, image, "--fixations", keys.folder, "-o", gaze), "is an input"),
        (("detect", model, image, "--fixations", gaze, "--plot", image), "is an input"),
        (("evaluate", model, keys.folder, "-o", gaze), "is an input"),
        (("evaluate", "cat", keys.folder), "no box of 'cat'"),
        (("evaluate", model, tmp_path), "no data set"),
        (("train", keys.folder, "--class", "key", "-o", tmp_path / "key.txt"), "must end in .npz"),
        (("train", keys.folder, "--class", "key", "-o", model / "below.npz"), "cannot be written"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            gazecast("dpm", *arguments)
    assert gaze.read_bytes() == before and list(tmp_path.iterdir()) == [model]
