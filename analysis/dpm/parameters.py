"""GazeDPM's settings."""

from typing import Literal, Self

from gazecast.analysis.core.parameters import Parameters, parameter


class TrainingParameters(Parameters):
    section = "dpm"

    gaze: bool = parameter(
        True, "Use gaze", "Let the filters see the fixation density. Without it: a plain DPM."
    )
    clusters: int = parameter(2, "Aspect clusters", "Shapes of box, each with its mirror image.", ge=1, le=6)
    parts: int = parameter(8, "Parts", "Movable part filters per component.", ge=0, le=16)
    members: int = parameter(
        3, "Members", "Detectors that vote; only the first sees gaze. The paper has one.", ge=1, le=3
    )
    hog: Literal["compact", "full"] = parameter(
        "compact", "HOG channels", "Their smooth combinations over orientation, or all 31, as in the paper."
    )
    sigma_percent: float = parameter(
        7.0,
        "Gaze smoothing",
        "Width of each fixation's Gaussian, of the image's height.",
        unit="%",
        ge=0.5,
        le=50,
    )
    drop_first: bool = parameter(
        False, "Drop first fixations", "Leave out where each observer was looking when the image appeared."
    )
    gaze_channel: Literal["share", "density"] = parameter(
        "density",
        "Gaze channel",
        "Per cell: the paper's mean density, or the root of its share of the gaze.",
        words={"density": "mean density", "share": "root of the share"},
    )
    gaze_scale: float = parameter(
        1.0, "Gaze scale", "Range of the gaze channel. Larger values regularise it less.", ge=0.01, le=100
    )
    cost: float = parameter(
        0.001, "Fit to the examples (C)", "Weight of the hinge loss against the regulariser.", ge=1e-5, le=1
    )
    seed: int = parameter(0, "Seed", "Seed of the split and of the training.", ge=0, le=2**31 - 1)

    def of_members(self) -> list[Self]:
        """The settings of each member alone. A vote gains most from members that differ in what they see."""
        first = self.changed(members=1) if self.gaze else self.without_gaze().changed(members=1)
        plain = first.without_gaze()
        second = plain.changed(clusters=self.clusters - 1 or 2)
        third = plain if self.gaze else plain.changed(seed=(self.seed + 1) % 2**31)
        return [first, second, third][: self.members]

    def without_gaze(self) -> Self:
        """The same detector without gaze, however gaze would have been treated."""
        kept = self.model_dump(include={"clusters", "parts", "members", "hog", "cost", "seed"})
        return type(self)(gaze=False, **kept)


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
    seeds: int | None = parameter(
        None, "Seeds", "Train each detector this many times. By default as the experiment says.", ge=1, le=100
    )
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
