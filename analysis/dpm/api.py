"""GazeDPM's public names."""

from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.detection import detect, picture_for
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.experiments.experiment import run_experiment
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.analysis.dpm.parameters import ExperimentParameters, TrainingParameters
from gazecast.analysis.dpm.training import train

__all__ = [
    "ExperimentParameters",
    "TrainingParameters",
    "detect",
    "evaluate",
    "load_model",
    "picture_for",
    "read_dataset",
    "read_experiment",
    "read_image",
    "run_experiment",
    "save_model",
    "train",
]
