"""The `[tracking]` table of `study.toml`, and the recordings that it names."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parameters import Parameters, Record, explain, parameter
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.files.names import table_named
from gazecast.analysis.geometry.placement import Triple
from gazecast.analysis.study.motion import IMPORTED_MOTION
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.calibration import LIMIT_DEG
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.analysis.tracking.readers import find_recordings
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class StoredKeyframe(Record):
    """A start or a correction: where an object is in one frame of a recording's scene video."""

    recording: str
    object: str
    frame: Annotated[int, Field(ge=0)]
    translation: Triple
    """From the mesh to the camera (x right, y down, z forward), in the mesh file's units."""
    rotation: Triple
    """A rotation vector, in radians."""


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
    pose: Literal["auto", "markers", "mesh", "table", "fixed"] = parameter(
        "auto",
        "Head pose from",
        "'auto' takes a pose table where there is one, else the markers, and else the object's own mesh.",
    )
    refine: bool = parameter(
        True, "Refine by the outline", "Correct the markers' poses by the object's outline in the video."
    )
    keyframes: tuple[StoredKeyframe, ...] = ()
    """Each object's first is its start, from which its look is learned."""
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
    pose_unit: Literal["auto", "mm", "cm", "m"] = parameter(
        "auto",
        "Unit of Tag Aligner's poses",
        "The unit in which Tag Aligner was given its tags. 'auto' recognises metres.",
    )
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    post_hoc: bool = True
    camera: str = ""
    columns: Columns | None = None
    columns_file: str = ""

    @model_validator(mode="after")
    def _has_one_mapping(self) -> Self:
        if self.columns and self.columns_file:
            raise ValueError("it has both columns and columns_file; keep one of them")
        return self

    @property
    def assumes_distance(self) -> bool:
        """Whether there is a chin rest, and nobody has said how far from the object."""
        return self.pose == "fixed" and "head_mm" not in self.model_fields_set

    def read_options(self, folder: Path, observer: str = "") -> ReadOptions:
        return ReadOptions(
            observer=observer,
            min_confidence=self.min_confidence,
            post_hoc=self.post_hoc,
            camera=str(located(folder, self.camera)) if self.camera else "",
            columns=read_columns(located(folder, self.columns_file)) if self.columns_file else self.columns,
        )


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


def trial_table_path(study: Study) -> Path | None:
    """The table of everyone's trials, if there is one."""
    stated = tracking_settings(study).trials
    return located(study.path, stated) if stated else table_named(study.path, "trials")


def named_files(study: Study) -> list[Path]:
    """The tables, and the lens file, that the settings name."""
    settings = tracking_settings(study)
    names = filter(None, (settings.stage, settings.camera, settings.columns_file))
    return [*filter(None, [trial_table_path(study)]), *(located(study.path, name) for name in names)]


def recording_paths(study: Study) -> list[tuple[Path, Path]]:
    """Each recording, and the entry of `recordings` that leads to it.

    An entry that leads to none is listed too, so that its failure is reported.
    """
    if not study.path.is_dir():
        return []
    settings, aside = tracking_settings(study), named_files(study)
    found: dict[Path, tuple[Path, Path]] = {}
    for entry in settings.recordings:
        root = located(study.path, entry)
        paths = [path for path in find_recordings(root) if path not in aside and not _is_companion(path)]
        if not paths and "recordings" in settings.model_fields_set:
            paths = [root]
        for path in paths:
            found.setdefault(path.resolve(), (path, root))
    return list(found.values())


def input_paths(study: Study) -> list[Path]:
    """The recordings and tables that an import reads, and the files that it keeps."""
    kept = ("trials.csv", "fixations.csv", "import.json", f"{IMPORTED_MOTION}.csv")
    recordings = [path for path, _ in recording_paths(study)]
    return [*named_files(study), *(located(study.path, name) for name in kept), *recordings]


def with_tracking(study: Study, **changes: Any) -> Study:
    """The study with these `[tracking]` values, in memory only. None removes a value."""
    values = {name: value for name, value in (study.settings.tracking | changes).items() if value is not None}
    return replace(study, settings=study.settings.model_copy(update={"tracking": values}))


def _is_companion(path: Path) -> bool:
    name = path.stem.lower()
    return path.is_file() and (
        name in ("readme", "trials", "participants", "motion") or name.endswith(("_poses", "_trials"))
    )
