"""The models at hand: those that come along, and those that the user trained in the window."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gazecast.analysis.core.cache import digest
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.model_file import SHIPPED, load_model, save_model, shipped_path, view_arrays
from gazecast.analysis.files.input import visible_entries


@dataclass(frozen=True, eq=False)
class Detector:
    """A class's plain DPM and its GazeDPM, in that order, or one of the two."""

    title: str
    models: tuple[Model, ...]

    @property
    def label(self) -> str:
        return self.models[0].label


def own_folder(name: str) -> Path:
    return user_folder() / "dpm" / name


def keep(model: Model) -> None:
    """Save a trained model where the next window finds it. No other model is ever replaced."""
    name = digest(title_of(model), [view_arrays(member.views) for member in model.members])
    save_model(own_folder("models") / f"{name}.npz", model)


def title_of(model: Model) -> str:
    """The class, the data set, and the settings that differ from the defaults."""
    if model.training is None:
        return f"{model.label} · voc-release5"
    changed = model.parameters.model_dump(exclude_defaults=True, exclude={"gaze"})
    settings = [model.parameters.describe(*changed)] if changed else []
    return " · ".join([model.label, model.training.source, *settings])


def with_models(detectors: Iterable[Detector], models: Iterable[Model], title: str = "") -> list[Detector]:
    """The detectors with these models added. Each takes the place of an earlier one of its title and kind."""
    by_title = {detector.title: detector for detector in detectors}
    for model in models:
        own = title or title_of(model)
        others = (
            [other for other in by_title[own].models if other.kind != model.kind] if own in by_title else []
        )
        by_title[own] = Detector(own, tuple(sorted([*others, model], key=lambda one: one.gaze_channels)))
    return list(by_title.values())


def known_detectors() -> list[Detector]:
    detectors: list[Detector] = []
    for model in (load_model(shipped_path(name)) for name in SHIPPED):
        detectors = with_models(detectors, [model], f"{model.label} · comes with Gazecast")
    saved = filter(Path.is_file, visible_entries(own_folder("models")))
    for path in sorted(saved, key=lambda own: own.stat().st_mtime):
        with contextlib.suppress(FileError):  # One damaged file must not keep the others from opening.
            detectors = with_models(detectors, [load_model(path)])
    return detectors
