"""GazeDPM's public names. Each function checks its arguments, and raises `GazecastError` for a bad one."""

from gazecast.analysis.core.checking import checked
from gazecast.analysis.dpm import dataset_files, detection, evaluation, images, model_file, training
from gazecast.analysis.dpm.dataset import Dataset, Sample
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.detection import Detections
from gazecast.analysis.dpm.evaluation import Evaluation
from gazecast.analysis.dpm.experiments import definition, experiment
from gazecast.analysis.dpm.experiments.definition import Experiment
from gazecast.analysis.dpm.experiments.experiment import ExperimentResult
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.parameters import EvaluationParameters, ExperimentParameters, TrainingParameters
from gazecast.analysis.dpm.pyramid import Picture

read_dataset = checked(dataset_files.read_dataset)
read_image = checked(images.read_image)
load_model = checked(model_file.load_model)
save_model = checked(model_file.save_model)
train = checked(training.train)
picture_for = checked(detection.picture_for)
detect = checked(detection.detect)
evaluate = checked(evaluation.evaluate)
read_experiment = checked(definition.read_experiment)
run_experiment = checked(experiment.run_experiment)

__all__ = [
    "Dataset",
    "Detections",
    "Evaluation",
    "EvaluationParameters",
    "Experiment",
    "ExperimentParameters",
    "ExperimentResult",
    "ImageFixations",
    "Model",
    "Picture",
    "Sample",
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
