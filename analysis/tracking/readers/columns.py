"""Column mappings: recognised from a table's header, or saved in a file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from gazecast.analysis.core.output import write_text
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.tables import Table
from gazecast.analysis.files.toml import parse_toml
from gazecast.analysis.tracking.readers.options import Columns

FORMAT_VERSION = 1
_TIME_UNITS = {
    "s": "s",
    "sec": "s",
    "seconds": "s",
    "ms": "ms",
    "us": "us",
    "μs": "us",
    "100ns": "100ns",
    "ns": "ns",
}
_TIME = rf"(?:t|(?:gaze_|pupil_|recording_)?time_?(?:stamps?)?)(?:_({'|'.join(_TIME_UNITS)}))?"
_ANGLES = ("{}_UNIT", "gaze_{}_UNIT", "{}_angle_UNIT", "angle_{}_UNIT")
_ANGLE_WORDS = (("x", "y"), ("azimuth", "elevation"), ("yaw", "pitch"), ("horizontal", "vertical"))
_DIRECTIONS = ("dir_{}", "direction_{}", "gaze_dir_{}", "gaze_direction_{}", "gaze_normal_{}", "d{}")
_ORIGINS = ("eye_{}", "origin_{}", "gaze_origin_{}", "o{}")


def guess_columns(table: Table) -> dict[str, Any]:
    """As much of a mapping as the header makes plain. Units are never guessed from the values' size alone."""
    names = table.cells.columns
    found: dict[str, Any] = {}
    times = [hit for name in names if (hit := re.fullmatch(_TIME, name))]
    # Of several, the one in the finest stated unit.
    if time := max(times, key=lambda hit: ["", *_TIME_UNITS].index(hit[1] or ""), default=None):
        found["time"] = time[0]
        if unit := _TIME_UNITS.get(time[1]) or _evident_time_unit(table, time[0]):
            found["time_unit"] = unit
    found["observer"] = next((name for name in ("observer", "participant", "subject") if name in names), "")
    for unit in ("mm", "px", ""):
        if sizes := _matching(names, [f"pupil_{{}}_{unit}".rstrip("_")], ["diameter"]) or _matching(
            names, [f"pupil_{{}}_{unit}".rstrip("_")], ["size"]
        ):
            found |= {"pupil_size": sizes, "pupil_size_unit": unit}
    if position := _matching(names, ("object_position_{}", "object_pos_{}", "object_{}"), "xyz"):
        found["object_position"] = position
    if turn := _matching(names, ("object_rotation_{}", "object_rot_{}", "object_q{}"), "xyzw"):
        found |= {"object_rotation": turn, "object_rotation_kind": "xyzw"}
    if "gaze_direct_l_x" in names:
        return found | _sranipal(names)
    for unit, spellings in (("deg", ("deg", "degrees", "dva")), ("rad", ("rad",))):
        patterns = [pattern.replace("UNIT", spelling) for spelling in spellings for pattern in _ANGLES]
        for words in _ANGLE_WORDS:
            if angles := _matching(names, patterns, words):
                found |= {"angles": angles, "angle_unit": unit}
    if "angles" not in found and (direction := _matching(names, _DIRECTIONS, "xyz")):
        found["direction"] = direction
        for unit in ("", "mm", "cm", "m"):
            if origin := _matching(names, [f"{name}_{unit}".rstrip("_") for name in _ORIGINS], "xyz"):
                found |= {"origin": origin, "space": "world"} | ({"origin_unit": unit} if unit else {})
    if pupil := _matching(names, ("pupil_{}", "pupil_{}_px", "pupil_center_{}", "pupil_centre_{}"), "xy"):
        found["pupil"] = pupil
    found["valid"] = tuple(name for name in ("confidence", "valid") if name in names)[:1]
    found["label"] = next((name for name in ("object", "stimulus") if name in names), "")
    return found


class _ColumnsFile(Columns):
    version: int = FORMAT_VERSION


def read_columns(path: Path) -> Columns:
    stored = parse_toml(path, read_text(path), _ColumnsFile, FORMAT_VERSION)
    return Columns(**stored.model_dump(exclude_unset=True, exclude={"version"}))


def write_columns(path: Path, columns: Columns) -> None:
    values = columns.model_dump(exclude_unset=True, exclude_none=True)
    write_text(path, tomlkit.dumps({"version": FORMAT_VERSION} | values))


def _evident_time_unit(table: Table, name: str) -> str | None:
    """Seconds, if the steps are fractions: in any finer unit no tracker would be that fast."""
    steps = np.abs(np.diff(table.numbers(name, allow_missing=True)))
    steps = steps[steps > 0]
    return "s" if not len(steps) or np.median(steps) < 0.2 else None


def _matching(names: Sequence[str], patterns: Sequence[str], axes: Sequence[str]) -> tuple[str, ...]:
    """The first pattern's columns that are all present: once, or else for the left and the right eye."""
    for sides in (["{}"], ["left_{}", "right_{}"], ["{}_left", "{}_right"]):
        for pattern in patterns:
            wanted = tuple(side.format(pattern.format(axis)) for side in sides for axis in axes)
            if set(wanted) <= set(names):
                return wanted
    return ()


def _sranipal(names: Sequence[str]) -> dict[str, Any]:
    """Vive Pro Eye logs: the eyes in SRanipal's right-handed frame, the headset in Unity's left-handed one."""

    def present(pattern: str, eyes: Sequence[str], axes: Sequence[str]) -> tuple[str, ...]:
        wanted = tuple(pattern.format(eye=eye, axis=axis) for eye in eyes for axis in axes)
        return wanted if set(wanted) <= set(names) else ()

    return {
        "direction": present("gaze_direct_{eye}_{axis}", "lr", "xyz"),
        "origin": present("gaze_origin_{eye}_{axis}_mm", "lr", "xyz"),
        "origin_unit": "mm",
        "axes": "left up forward",
        "valid": present("eye_valid_{eye}", "lr", [""]),
        "valid_value": "31",
        "head_position": present("helmet_pos_{axis}", [""], "xyz"),
        "head_rotation": present("helmet_rot_{axis}", [""], "xyz"),
    }
