"""What version 1 of each format holds must open whole in every later release. Never change `stored/`.

Regions are tested beside their other tests.
"""

from pathlib import Path

import numpy as np
import pytest
from dpm_scenes import write_keys

from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.saliency.weights import read_weights
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.import_log import current_trials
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
    result = evaluate([load_model(STORED / "dpm-1.npz")], read_dataset(write_keys(tmp_path)))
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
