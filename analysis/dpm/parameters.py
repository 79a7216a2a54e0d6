"""GazeDPM's settings."""

from typing import Literal

from gazecast.analysis.core.parameters import Parameters, parameter


class TrainingParameters(Parameters):
    section = "dpm"

    gaze: bool = parameter(
        True, "Use gaze", "Let the filters see the fixation density. Without it: a plain DPM."
    )
    clusters: int = parameter(2, "Aspect clusters", "Shapes of box, each with its mirror image.", ge=1, le=6)
    parts: int = parameter(8, "Parts", "Movable part filters per component.", ge=0, le=16)
    sigma_percent: float = parameter(
        7.0, "Gaze σ", "Width of each fixation's Gaussian, of the image's height.", unit="%", ge=0.5, le=50
    )
    drop_first: bool = parameter(
        False, "Drop first fixations", "Leave out where each observer was looking when the image appeared."
    )
    gaze_channel: Literal["share", "density"] = parameter(
        "density", "Gaze channel", "Per cell: the paper's mean density, or the root of its share of the gaze."
    )
    gaze_scale: float = parameter(
        1.0, "Gaze scale", "Range of the gaze channel. Larger values regularise it less.", ge=0.01, le=100
    )
    cost: float = parameter(0.001, "C", "Weight of the hinge loss against the regulariser.", ge=1e-5, le=1)
    seed: int = parameter(0, "Seed", "Seed of the split and of the training.", ge=0, le=2**31 - 1)


class EvaluationParameters(Parameters):
    section = "dpm_evaluation"

    resamples: int = parameter(
        2000, "Resamples", "Bootstrap resamples of the images, for the interval.", ge=100, le=100_000
    )
    seed: int = parameter(0, "Seed", "Seed of the bootstrap.", ge=0, le=2**31 - 1)


class ExperimentParameters(Parameters):
    section = "dpm_experiment"

    classes: tuple[str, ...] = parameter((), "Classes", "Only these classes.")
    conditions: tuple[str, ...] = parameter((), "Conditions", "Only these conditions, by name.")
    cluster: str = parameter(
        "", "Dask scheduler", "Its address, such as tcp://host:8786. Otherwise jobs run here."
    )


class StudyImageParameters(Parameters):
    section = "dpm_images"

    source: Literal["rendered", "frames"] = parameter(
        "rendered", "Pictures", "Rendered from each trial's eye, or taken from its scene video."
    )
    trials: int = parameter(40, "Trials per object", "At most this many become images.", ge=8, le=10_000)
    seed: int = parameter(0, "Seed", "Seed of the framing, the light and the backdrop.", ge=0, le=2**31 - 1)


class StudyDetectorParameters(StudyImageParameters):
    object: str = parameter("", "Object to find", "The other objects are its negatives.")
