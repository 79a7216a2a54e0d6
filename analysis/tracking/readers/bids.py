"""Eye tracking in BIDS: for each eye a table without a header, which a JSON file describes."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.tables import Table, read_headless, read_table
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.columns import SECONDS_IN
from gazecast.analysis.tracking.readers.events import events_of, first_column
from gazecast.analysis.tracking.readers.mapping import screen_refusal
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.readers.table import from_table
from gazecast.analysis.tracking.recording.model import Event, Recording

_UNITS = {
    "s": ("s", "sec", "second"),
    "ms": ("ms", "millisecond"),
    "us": ("us", "μs", "microsecond"),
    "ns": ("ns", "nanosecond"),
    "deg": ("deg", "degree", "°", "dva", "visual degree", "degrees of visual angle"),
    "rad": ("rad", "radian"),
    "mm": ("mm", "millimeter", "millimetre"),
    "px": ("px", "pixel"),
}
# From a file up to its data set's root: the data type, the session and the subject.
_MOST_LEVELS = 4
_EYE_MOVEMENTS = ("fixation", "saccade", "blink")


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    about = _sidecar(path)
    if not _is_gaze(about):
        raise FileError(path, "it is a BIDS recording of something other than gaze")
    files = _eyes_of(path)
    tables = [read_headless(file, _sidecar(file)["Columns"]) for file in files]
    mapping = _mapping(path, about)
    notes = ["BIDS leaves the axes open: x is taken to point right and y " + mapping["y_points"]]
    table, unused = tables[files.index(path)], [file.name for file in files if file != path]
    if len(files) == 2:
        other = tables[1 - files.index(path)]
        alike = _mapping(other.path, _sidecar(other.path)) == mapping
        if alike and table.cells["timestamp"].equals(other.cells["timestamp"]):
            table, mapping = _with_other_eye(table, other, mapping)
            notes.append(f"gaze is the mean of this eye and {other.path.name}")
            unused = []
    # A study's mapping is for its other tables, unless it only turns the axes.
    stated = options.columns.model_dump(exclude_unset=True) if options.columns else {}
    if stated and stated.keys() <= {"axes", "y_points"}:
        mapping, notes = mapping | stated, notes[1:]
    recording = from_table(table, options.model_copy(update={"columns": Columns(**mapping), "observer": ""}))
    events: list[Event] = []
    for file in _tables_for(path, "events")[-1:]:
        events += _task_events(read_table(file, ["onset"]), float(about.get("StartTime", 0)))
    fixations = None
    for file in _tables_for(path, "physioevents")[-1:]:
        with common.optional(file, notes):
            own = _tracker_events(file, recording)
            spans = [(event.time_s, event.duration_s) for event in own if event.label == "fixation"]
            fixations = np.array(spans) if spans else None
            events += [event for event in own if event.label not in ("", *_EYE_MOVEMENTS)]
    return replace(
        recording,
        tracker="BIDS eye tracking",
        observer=_entities(path).get("sub", ""),
        events=(*recording.events, *events),
        vendor_fixations=fixations,
        notes=(*recording.notes, *notes),
        unused=(*unused, *recording.unused),
    )


def observers(path: Path, options: ReadOptions) -> list[str]:
    return [subject] if (subject := _entities(path).get("sub")) else []


def leads_its_run(path: Path) -> bool:
    """Whether this is the file by which a run is listed. One that cannot be told is, so that it is reported."""
    try:
        return _is_gaze(_sidecar(path)) and _eyes_of(path)[0] == path
    except FileError:
        return True


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_]+)(?=_)", path.name))


def _applying(path: Path, ending: str) -> list[Path]:
    """The files whose names claim nothing that this one's does not, from the most general to the closest."""
    folders = [path.parent]
    while len(folders) < _MOST_LEVELS and not (folders[-1] / "dataset_description.json").is_file():
        folders.append(folders[-1].resolve().parent)
    own = _entities(path).items()
    return [
        file
        for folder in reversed(folders)
        for file in sorted(visible_entries(folder), key=lambda file: len(file.name))
        if re.search(rf"(?i)(^|_){ending}$", file.name) and _entities(file).items() <= own
    ]


def _tables_for(path: Path, suffix: str) -> list[Path]:
    return _applying(path, rf"{suffix}\.tsv(\.gz)?")


def _sidecar(path: Path) -> dict[str, Any]:
    suffix = path.name.rpartition("_")[2].partition(".")[0]
    about: dict[str, Any] = {}
    for file in _applying(path, rf"{suffix}\.json"):
        with common.damage_named(file):
            about |= common.read_json(file)
    names = about.get("Columns")
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        expected = re.sub(r"(?i)\.tsv(\.gz)?$", ".json", path.name)
        raise FileError(path, f"it needs {expected} beside it, with the columns' names as 'Columns'")
    return about


def _is_gaze(about: dict[str, Any]) -> bool:
    return "x_coordinate" in about["Columns"] or about.get("PhysioType") == "eyetrack"


def _eyes_of(path: Path) -> list[Path]:
    """The files of this run that hold gaze. A cyclopean eye stands alone, and first."""

    def run(file: Path) -> str:
        return re.sub(r"_recording-[^_]*", "", file.name)

    others = [file for file in visible_entries(path.parent) if run(file) == run(path)]
    eyes = {file: about.get("RecordedEye") for file in others if _is_gaze(about := _sidecar(file))}
    return sorted(eyes or [path], key=lambda file: eyes.get(file) != "cyclopean")


def _unit(about: dict[str, Any], column: str) -> str:
    text = str(about.get(column, {}).get("Units", "")).strip().casefold()
    return next((unit for unit, words in _UNITS.items() if text in words or text[:-1] in words[1:]), text)


def _mapping(path: Path, about: dict[str, Any]) -> dict[str, Any]:
    if missing := [
        name for name in ("timestamp", "x_coordinate", "y_coordinate") if name not in about["Columns"]
    ]:
        raise FileError(path, f"its JSON file's 'Columns' lack {listed(missing)}")
    unit = _unit(about, "x_coordinate") or str(about.get("SampleCoordinateUnits", ""))
    if not unit:
        raise FileError(path, "its JSON file does not give the 'Units' of x_coordinate")
    if unit not in ("deg", "rad"):
        raise FileError(path, screen_refusal(f"BIDS with coordinates in '{unit}'"))
    if _unit(about, "y_coordinate") not in ("", unit):
        raise FileError(path, "x_coordinate and y_coordinate have different units")
    if (time_unit := _unit(about, "timestamp")) not in SECONDS_IN:
        raise FileError(path, "its JSON file does not give the 'Units' of timestamp as s, ms, us or ns")
    mapping = {"time": "timestamp", "time_unit": time_unit, "angle_unit": unit, "y_points": "up"}
    if about.get("SampleCoordinateSystem") == "gaze-on-screen":
        for file in _applying(path, r"events\.json"):
            origin = common.read_json(file).get("StimulusPresentation", {}).get("ScreenOrigin", ["center"])
            if list(origin) != ["center", "center"][: len(origin)]:
                raise FileError(path, screen_refusal("BIDS with angles from a screen's corner"))
    sizes: dict[str, Any] = {"pupil_size": ()}
    described = str(about.get("pupil_size", {}).get("Description", "")).lower()
    if "pupil_size" in about["Columns"] and "area" not in described:
        size_unit = _unit(about, "pupil_size")
        sizes = {
            "pupil_size": ("pupil_size",),
            "pupil_size_unit": size_unit if size_unit in ("mm", "px") else "",
        }
    return mapping | sizes | {"angles": ("x_coordinate", "y_coordinate")}


def _with_other_eye(table: Table, other: Table, mapping: dict[str, Any]) -> tuple[Table, dict[str, Any]]:
    renamed = {name: f"other_eye_{name}" for name in (*mapping["angles"], *mapping["pupil_size"])}
    cells = pl.concat([table.cells, other.cells.select(*renamed).rename(renamed)], how="horizontal")
    both = {role: (*mapping[role], *map(renamed.get, mapping[role])) for role in ("angles", "pupil_size")}
    return replace(table, cells=cells), mapping | both


def _task_events(table: Table, start_s: float) -> list[Event]:
    """Onsets count from the task's start, at which the first sample's time is `StartTime`."""
    time_s = table.numbers("onset", allow_missing=True) - start_s
    name = first_column(table, "object", "stim_file", "trial_type")
    events = events_of(table, time_s)
    labels = table.texts(name or "object", allow_empty=True).tolist()
    if name == "stim_file":
        labels = ["" if label == "n/a" else Path(label).stem for label in labels]
    return [
        replace(
            event,
            label=event.label or label,
            fields={key: value for key, value in event.fields.items() if value != "n/a"},
        )
        for event, label in zip(events, labels, strict=True)
    ]


def _tracker_events(path: Path, recording: Recording) -> list[Event]:
    about = _sidecar(path)
    if column_key(str(about.get("OnsetSource", about.get("ForeignIndexColumn")))) != "timestamp":
        raise FileError(path, "its 'OnsetSource' is not 'timestamp'")
    table = read_headless(path, about["Columns"])
    time_s = recording.clock.seconds(table.numbers("onset", allow_missing=True))
    duration_s = table.numbers("duration", allow_missing=True) if "duration" in table else 0 * time_s
    kinds, messages = (table.texts(name, allow_empty=True, cut=True) for name in ("trial_type", "message"))
    labels = np.where(np.isin(messages, ["", "n/a"]), np.where(kinds == "n/a", "", kinds), messages)
    return [
        Event(float(onset_s), str(label), float(length_s))
        for onset_s, label, length_s in zip(time_s, labels, np.nan_to_num(duration_s), strict=True)
    ]
