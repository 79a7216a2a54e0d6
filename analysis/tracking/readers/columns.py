"""Column mappings: recognised from a table's header, or saved in a file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from gazecast.analysis.core.output import write_text
from gazecast.analysis.files.dates import holds_times
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.numbers import loose_numbers
from gazecast.analysis.files.tables import Table
from gazecast.analysis.files.toml import parse_toml
from gazecast.analysis.tracking.readers.layouts import layout_of
from gazecast.analysis.tracking.readers.options import Columns, Names
from gazecast.analysis.tracking.readers.table_rows import rows_with

FORMAT_VERSION = 1
SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "100ns": 1e-7, "ns": 1e-9}
_TIME_UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "us": "us", "μs": "us"}
_TIME_UNITS |= {"100ns": "100ns", "ns": "ns"}
_TIME = rf"(?:t|(?:gaze_|pupil_|recording_)?time_?(?:stamps?)?)(?:_({'|'.join(_TIME_UNITS)}))?"
_DATES = ("date_time", "datetime", "date")
# Trackers take from 5 to 2,500 samples a second.
_SHORTEST_STEP_S, _LONGEST_STEP_S = 0.0004, 0.2
_ANGLES = ("{}_UNIT", "gaze_{}_UNIT", "{}_angle_UNIT", "angle_{}_UNIT")
_ANGLE_WORDS = (("x", "y"), ("azimuth", "elevation"), ("yaw", "pitch"), ("horizontal", "vertical"))
_DIRECTIONS = ("dir_{}", "direction_{}", "gaze_dir_{}", "gaze_direction_{}", "gaze_normal_{}", "d{}")
_ORIGINS = ("eye_{}", "origin_{}", "gaze_origin_{}", "o{}")
_FLAGS = ("valid", "validity", "is_valid", "isvalid", "gaze_valid", "gaze_validity", "eye_valid")
_PEOPLE = ("observer", "participant", "subject")
_OBJECT_PLACES = ("object_position_{}", "object_pos_{}", "object_translation_{}", "obj_pos_{}", "object_{}")
_OBJECT_TURNS = (
    *("object_rotation_{}", "object_rot_{}", "obj_rot_{}", "object_quat_{}", "object_q{}"),
    *("objectrotation_{}", "object_rotation_{}_deg", "object_rot_{}_deg", "object_euler_{}"),
)


def guess_columns(table: Table) -> dict[str, Any]:
    """As much of a mapping as the header makes plain."""
    names = table.cells.columns
    own = layout_of(names).mapping(table)
    found = _time(table, own) | _companions(names)
    if "valid" in own:
        found.pop("also_valid", None)
    if "pupil_size" in own:
        found.pop("pupil_size_unit", None)
    return found | ({} if own.keys() & {"angles", "direction"} else gaze_columns(names)) | own


def gaze_columns(names: Sequence[str]) -> dict[str, Any]:
    """The gaze or pupil positions among columns with the usual names."""
    found: dict[str, Any] = {}
    for unit, spellings in (("deg", ("deg", "degrees", "dva")), ("rad", ("rad",))):
        patterns = [pattern.replace("UNIT", spelling) for spelling in spellings for pattern in _ANGLES]
        for words in _ANGLE_WORDS:
            if angles := _matching(names, patterns, words):
                found |= {"angles": angles, "angle_unit": unit}
    if "angles" not in found and (direction := _matching(names, _DIRECTIONS, "xyz")):
        found["direction"] = direction
        if origin := _lengths(names, _ORIGINS, "origin", "origin_unit"):
            found |= origin | {"space": "world"}
    if pupil := _matching(names, ("pupil_{}", "pupil_{}_px", "pupil_center_{}", "pupil_centre_{}"), "xy"):
        found["pupil"] = pupil
    return found


def object_columns(names: Sequence[str]) -> dict[str, Any]:
    """The pose of the object that is shown, among columns with the usual names."""
    found = _lengths(names, (*_OBJECT_PLACES, "objectposition_{}"), "object_position", "object_unit")
    if quaternion := _matching(names, _OBJECT_TURNS, "xyzw"):
        return found | {"object_rotation": quaternion, "object_rotation_kind": "xyzw"}
    if turn := _matching(names, _OBJECT_TURNS, "xyz"):
        found["object_rotation"] = turn
    return found


def may_name_people(names: Sequence[str]) -> bool:
    """Whether these columns may tell people or their recordings apart."""
    parts = (_companions(names), *layout_of(names).columns)
    return any("observer" in part or "recording" in part for part in parts)


def time_unit_of(table: Table, name: str, candidates: Sequence[str] = ("s",)) -> str | None:
    """The unit that a column's name states, or else the candidate that gives a tracker's rate."""
    if name not in table.cells.columns or holds_times(cells := table.cells[name]):
        return "s"
    if unit := _TIME_UNITS.get(name.rpartition("_")[2] if "_" in name else ""):
        return unit
    steps = np.abs(np.diff(loose_numbers(cells.head(100_000))))
    if not len(steps := steps[steps > 0]):
        return "s"
    step = np.median(steps)
    return next(
        (unit for unit in candidates if _SHORTEST_STEP_S <= step * SECONDS_IN[unit] < _LONGEST_STEP_S), None
    )


class _ColumnsFile(Columns):
    version: int = FORMAT_VERSION


def read_columns(path: Path) -> Columns:
    stored = parse_toml(path, read_text(path), _ColumnsFile, FORMAT_VERSION)
    return Columns(**stored.model_dump(exclude_unset=True, exclude={"version"}))


def write_columns(path: Path, columns: Columns) -> None:
    values = columns.model_dump(exclude_unset=True, exclude_none=True)
    write_text(path, tomlkit.dumps({"version": FORMAT_VERSION} | values))


def _time(table: Table, own: dict[str, Any]) -> dict[str, Any]:
    """Only for a known tracker may the size of the steps tell a unit finer than seconds."""
    if "time" in own:
        samples = table.rows(rows_with(table, own.get("samples_where", {})))
        unit = own.get("time_unit") or time_unit_of(samples, own["time"], ("ms", "us", "ns"))
        return {"time_unit": unit} if unit else {}
    hits = [hit for name in table.cells.columns if (hit := re.fullmatch(_TIME, name))]
    # Of several, the one in the finest stated unit.
    hits.sort(key=lambda hit: -["", *_TIME_UNITS].index(hit[1] or ""))
    dates = [name for name in _DATES if name in table and holds_times(table.cells[name])]
    if not (names := [hit[0] for hit in hits] + dates):
        return {}
    unit = time_unit_of(table, names[0])
    found = {"time": names[0]} | ({"time_unit": unit} if unit else {})
    return found | ({"wall_clock": dates[0]} if dates and hits else {})


def _companions(names: Sequence[str]) -> dict[str, Any]:
    """What any table may have beside its gaze."""

    def first(*choices: str) -> str:
        return next((name for name in choices if name in names), "")

    def per_eye(*choices: str) -> Names:
        return _matching(names, choices, [""])

    flags, confidence = per_eye(*_FLAGS), per_eye("confidence", "gaze_confidence")
    found: dict[str, Any] = {
        "valid": flags or confidence,
        "also_valid": confidence if flags else (),
        "blink": first("blink", "is_blink", "blinking"),
        "label": first("object", "stimulus"),
        "event": tuple(filter(None, [first("event", "message", "marker", "annotation")])),
        "observer": first(*(person + end for person in _PEOPLE for end in ("", "_id", "id", "_name"))),
    }
    if found["observer"]:
        found["recording"] = first("recording", "recording_id", "recording_name")
    for unit in ("", "px", "mm"):
        patterns = [f"pupil_{word}{{}}_{unit}".rstrip("_") for word in ("diameter", "size")]
        if sizes := per_eye(*patterns) or _matching(names, patterns, ["_left", "_right"]):
            found |= {"pupil_size": sizes, "pupil_size_unit": unit}
    return {role: value for role, value in found.items() if value}


def _lengths(names: Sequence[str], patterns: Sequence[str], role: str, unit_role: str) -> dict[str, Any]:
    for unit in ("m", "cm", "mm", ""):
        if found := _matching(names, [f"{pattern}_{unit}".rstrip("_") for pattern in patterns], "xyz"):
            return {role: found} | ({unit_role: unit} if unit else {})
    return {}


def _matching(names: Sequence[str], patterns: Sequence[str], axes: Sequence[str]) -> Names:
    """The first pattern's columns that are all present: once, or else for the left and the right eye."""
    present = set(names)
    for sides in (["{}"], ["left_{}", "right_{}"], ["{}_left", "{}_right"]):
        for pattern in patterns:
            wanted = tuple(side.format(pattern.format(axis)) for side in sides for axis in axes)
            if set(wanted) <= present:
                return wanted
    return ()
