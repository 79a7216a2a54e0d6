"""What can differ between the detectors of an experiment."""

from typing import Literal, Self

from pydantic import model_validator

from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.dpm.parameters import TrainingParameters

_FIXATION_SETTINGS = {
    "observers", "nth_observer", "observer_count", "after_s", "before_s", "random", "first", "last", "error_sigmas",
    "bins",
}  # fmt: skip
GAZE_TREATMENTS = {"late", "maps", "folder", *_FIXATION_SETTINGS}


class Condition(TrainingParameters):
    """Fixations are chosen in the order of these fields, after the first ones are dropped."""

    late: bool = parameter(False, "Late integration", "Rescore a plain DPM's detections with the maps.")
    maps: Literal["gaze", "zero", "noise", "mean", "bms", "gbvs", "folder"] = parameter(
        "gaze", "Maps", "The fixation density, a control, or saliency in its place."
    )
    folder: str = parameter("", "Folder", "With one map per image, named as it is.")
    observers: tuple[str, ...] = parameter((), "Observers", "Only these observers.")
    nth_observer: int | None = parameter(None, "Observer", "Only this one, counted by name.", ge=1)
    observer_count: int = parameter(1, "Observers", "With nth_observer: this many, from that one on.", ge=1)
    after_s: float | None = parameter(None, "After", "Only fixations that start later.", unit="s", ge=0)
    before_s: float | None = parameter(None, "Before", "Only fixations that start sooner.", unit="s", gt=0)
    random: int | None = parameter(None, "Fixations", "This many per image, at random.", ge=1)
    first: int | None = parameter(None, "Fixations", "The first of all observers together.", ge=1)
    last: int | None = parameter(None, "Fixations", "The last of all observers together.", ge=1)
    error_sigmas: float = parameter(0.0, "Gaze error", "In the paper's σ.", unit="σ", ge=0, le=100)
    bins: int = parameter(1, "Gaze channels", "Soft bins that the fixations are split into.", ge=1, le=8)
    bin_by: Literal["duration", "duration-and-time"] = parameter(
        "duration", "Bin by", "What the bins divide."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        changed = set(self.model_dump(exclude_defaults=True))
        if not self.gaze and (idle := changed & GAZE_TREATMENTS):
            raise ValueError(f"{min(idle)} has no effect with gaze = false")
        if self.maps not in ("gaze", "mean") and (idle := changed & _FIXATION_SETTINGS):
            raise ValueError(f"{min(idle)} has no effect with maps = '{self.maps}'")
        if (self.maps == "folder") != bool(self.folder):
            raise ValueError("maps = 'folder' and a folder go together")
        if len(changed & {"random", "first", "last"}) > 1 or {"observers", "nth_observer"} <= changed:
            raise ValueError("give only one of random, first and last, and one of observers and nth_observer")
        if "observer_count" in changed and self.nth_observer is None:
            raise ValueError("observer_count needs nth_observer")
        return self

    @property
    def uses_fixations(self) -> bool:
        return self.gaze and self.maps in ("gaze", "mean")

    @property
    def training(self) -> TrainingParameters:
        return TrainingParameters(**self.model_dump(include=set(TrainingParameters.model_fields)))
