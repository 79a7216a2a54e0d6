"""What version 1 of each format holds must open whole in every later release. Never change `stored/`.

Regions are tested beside their other tests.
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from dpm_scenes import write_keys

from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.saliency.weights import read_weights
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.import_log import current_trials, is_foreign
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.importing.quality import trial_quality
from gazecast.analysis.tracking.importing.settings import tracking_settings
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.viewer.state.figure_spec import saved_figure

STORED = Path(__file__).parent / "stored"


def test_a_study_with_its_import_and_its_figure():
    study = open_study(STORED / "study-1")
    assert study.settings.placement("wall", "left").rotation_deg == (0, 35, 0)
    assert study.settings.exclusions[0].reason == "glasses slipped"
    assert study.resolve(HeatMapParameters).sigma_deg == 1.5 and tracking_settings(study).pose == "fixed"
    assert [(trial.observer, trial.fixations) for trial in current_trials(study)] == [("007", 3)]
    figure = saved_figure(study, "first")
    assert (figure.page.width_mm, figure.look.panels[1].name, list(figure.cameras)) == (
        89,
        "curvature",
        ["wall"],
    )


def test_a_gazedpm_still_finds_its_objects(tmp_path):
    model = load_model(STORED / "dpm-1.npz")
    assert (model.parameters.gaze_channel, model.parameters.hog, model.interval) == ("share", "full", 10)
    result = evaluate([model], read_dataset(write_keys(tmp_path)))
    assert result.images == 16 and result.curves[0].ap > 0.95


def test_a_learned_model():
    weights = read_weights(STORED / "learned-1.npz")
    with np.load(STORED / "learned-1.npz") as arrays:
        assert weights.overall == pytest.approx(arrays["overall"]) and len(weights.left_out) == 19


def test_a_column_mapping_and_an_experiment():
    columns = read_columns(STORED / "columns-1.toml")
    assert (columns.time_unit, columns.mirror, columns.head_rotation) == ("ms", "z", ("QX", "QY", "QZ", "QW"))
    experiment = read_experiment(STORED / "experiment-1.toml")
    assert len(experiment.entries) == 12 and experiment.named("Error 1.5σ").condition.error_sigmas == 1.5


def left_out(study):
    trials = zip(study.fixations.observer, study.fixations.trial, study.included, strict=True)
    return {(observer, trial) for observer, trial, included in trials if not included}


def test_repeats_open_as_trials_with_their_exclusions_and_their_import():
    study = open_study(STORED / "study-1-repeats")
    assert set(study.fixations.condition) == {"grasp"} and len(study.fixations) == 12
    assert left_out(study) == {("p01", "2"), ("p02", "1")} and not is_foreign(study)
    quality = trial_quality(study)
    assert quality["trial"].to_list() == ["1", "2", "3"] * 2 and quality["data_loss"].null_count() == 0
    assert quality["reason"].to_list() == [None, "sneezed", None, "not ready", None, None]


@pytest.mark.parametrize("names", [None, ["7", "1", "2"]])
def test_repeats_import_again_with_the_same_exclusions(tmp_path, names):
    folder = shutil.copytree(STORED / "study-1-repeats", tmp_path / "study")
    before = open_study(folder)
    if names:  # A column that the first import passed over now names the trials.
        table = pl.read_csv(folder / "trials.csv").with_columns(trial=pl.Series(names * 2))
        table.write_csv(folder / "trials.csv")
    for _ in range(2):
        result = import_study(open_study(folder))
        after = result.study
        assert result.backup is None and not result.problems()
        assert after.fixations.observer.tolist() == before.fixations.observer.tolist()
        assert after.included.tolist() == before.included.tolist()
        np.testing.assert_allclose(after.fixations.direction, before.fixations.direction, atol=1e-8)
    assert "repeat 2" not in (folder / "study.toml").read_text() + (folder / "fixations.csv").read_text()
