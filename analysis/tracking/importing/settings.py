"""The `[tracking]` table of `study.toml`, and the recordings that it names."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parameters import Parameters, explain, parameter
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.calibration import LIMIT_DEG
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.analysis.tracking.readers import find_recordings
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class TrackingSettings(Parameters):
    """Paths count from the study's folder."""

    recordings: Annotated[tuple[str, ...], _ONE_OR_MORE] = ("recordings",)
    observers: dict[str, str] = Field(default_factory=dict)
    """Observers' names by recording, where the folder's name will not do."""
    trials: str = ""
    """A table of trials. Without one, `trials.csv` if it exists, and else the recordings' events."""
    trial_s: float = parameter(
        5.0, "Trial length", "For trials whose end is not given.", unit="s", gt=0, le=3600
    )
    table_clock: Literal["auto", "recording", "tracker"] = parameter(
        "auto",
        "Times in tables",
        "Whether tables count from the recording's start, or on the tracker's clock.",
    )
    gaze: Literal["auto", "calibration", "tracker"] = parameter(
        "auto",
        "Gaze from",
        "A calibration of the pupil positions, or the tracker's own gaze. "
        "'auto' takes a calibration on the rig where there is one.",
    )
    eye: Literal["best", "left", "right"] = parameter("best", "Eye", "The eye to calibrate.")
    limit_deg: float = parameter(
        LIMIT_DEG,
        "Calibration limit",
        "Trials after a worse calibration are left out.",
        unit="°",
        gt=0,
        le=90,
    )
    pose: Literal["auto", "markers", "table", "fixed"] = parameter(
        "auto", "Head pose from", "'auto' takes a pose table where there is one, and else the markers."
    )
    head_mm: tuple[float, float, float] = (0.0, 0.0, 700.0)
    """Where a fixed head's scene camera is. It looks along -z."""
    stage: str = "upright"
    """How the stage sheet stands, 'upright' or 'flat', or a table of markers."""
    family: Family = parameter("tag36h11", "Marker family", "The family of the printed markers.")
    marker_mm: float = parameter(
        SHEET_MARKER_MM, "Marker side", "The black square's side, as printed.", unit="mm", gt=0, le=5000
    )
    pose_gap_s: float = parameter(
        0.5, "Longest pose gap", "Shorter losses are bridged.", unit="s", ge=0, le=3600
    )
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    post_hoc: bool = True
    camera: str = ""
    columns: Columns | None = None
    columns_file: str = ""

    def read_options(self, folder: Path) -> ReadOptions:
        return ReadOptions(
            min_confidence=self.min_confidence,
            post_hoc=self.post_hoc,
            camera=str(located(folder, self.camera)) if self.camera else "",
            columns=read_columns(located(folder, self.columns_file)) if self.columns_file else self.columns,
        )


@dataclass(frozen=True)
class Source:
    """A recording of the study. `name` is its path as `study.toml` would give it."""

    name: str
    path: Path
    observer: str


def tracking_settings(study: Study) -> TrackingSettings:
    try:
        return TrackingSettings.model_validate(study.settings.tracking)
    except ValidationError as error:
        raise FileError(study.settings_path, f"[tracking] {explain(error)}") from error


def located(folder: Path, name: str) -> Path:
    """A path from the settings, which may have been typed on Windows."""
    path = folder / name.replace("\\", "/")
    return path if path.exists() else entry_named(path.parent, path.name)


def name_within(folder: Path, path: Path) -> str:
    """The path as settings hold it: relative if it can be."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # Another drive.
        return path.absolute().as_posix()


def sources(study: Study) -> list[Source]:
    """The study's recordings. A path that leads to none is listed too, so that its failure is reported."""
    if not study.path.is_dir():
        return []
    settings = tracking_settings(study)
    aside = {located(study.path, name) for name in (settings.trials or "trials.csv", settings.stage)}
    found: dict[Path, Source] = {}
    for entry in settings.recordings:
        root = located(study.path, entry)
        paths = [path for path in find_recordings(root) if path not in aside and not _is_companion(path)]
        for path in paths or [root] * ("recordings" in settings.model_fields_set):
            name = name_within(study.path, path)
            observer = settings.observers.get(name) or _observer(root, path)
            found.setdefault(path.resolve(), Source(name, path, observer))
    return list(found.values())


def input_paths(study: Study) -> list[Path]:
    """The recordings and tables that an import reads, and the files that it keeps."""
    settings = tracking_settings(study)
    names = (settings.trials or "trials.csv", settings.stage, settings.camera, settings.columns_file)
    files = [located(study.path, name) for name in (*filter(None, names), "fixations.csv", "import.json")]
    return files + [source.path for source in sources(study)]


def with_tracking(study: Study, **changes: Any) -> Study:
    """The study with these `[tracking]` values, in memory only. None removes a value."""
    values = {name: value for name, value in (study.settings.tracking | changes).items() if value is not None}
    return replace(study, settings=study.settings.model_copy(update={"tracking": values}))


def _is_companion(path: Path) -> bool:
    name = path.stem.lower()
    return path.is_file() and (name in ("readme", "trials") or name.endswith(("_poses", "_trials")))


def _observer(root: Path, path: Path) -> str:
    """The recording's name. Pupil Capture numbers recordings within a folder named for a person or a day."""
    if path.is_file():
        return path.stem
    path = path.resolve() if path.name in ("", "..") else path
    if path.parent.name == "exports":
        path = path.parent.parent
    if not re.fullmatch(r"\d{3}", path.name) or (path.parent == root and root.name.lower() == "recordings"):
        return path.name
    by_day = re.fullmatch(r"\d{4}[_-]\d\d[_-]\d\d", path.parent.name)
    # Numbered folders straight below the named one may as well be observers, who must not be merged.
    return f"{path.parent.name}-{path.name}" if by_day or path.parent == root else path.parent.name
