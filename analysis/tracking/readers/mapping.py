"""The whole column mapping of a table: the user's, completed from the header, and checked."""

import re
from typing import Any

import numpy as np
from pydantic import ValidationError

from gazecast.analysis.core.arrays import length
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.parameters import explain
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import loose_numbers
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers.columns import (
    guess_columns,
    object_columns,
    time_unit_of,
)
from gazecast.analysis.tracking.readers.layouts import layout_of, matching
from gazecast.analysis.tracking.readers.options import COLUMN_LISTS, SINGLE_COLUMNS, Columns, Names
from gazecast.analysis.tracking.readers.table_poses import is_left_handed

_GAZE = ("angles", "direction", "pupil")
# What the header says about a role holds only for the columns that it gives that role.
_DETAILS = {
    "time": ("time_unit", "video_time", "start_date"),
    "angles": ("angle_unit", "angle_kind", "axes"),
    "direction": ("axes", "direction_is_point"),
    "pupil": (),
    "origin": ("origin_unit",),
    "valid": ("valid_value", "also_valid"),
    "pupil_size": ("pupil_size_unit", "pupil_size_is_radius"),
    "event": ("event_separator",),
    "head_rotation": ("head_rotation_kind", "head_position"),
    "object_position": ("object_unit",),
    "object_rotation": ("object_rotation_kind",),
}
_PIXELS = r"(^|_)[xy]_?(px|pix|pixels?)$|^(gaze_?|screen_?)?[xy]$"
_ABOUT_VALIDITY = r"valid(?!ation)|(^|_)(status|confidence|lost|tracked)(_|$)"
_ABOUT_OBJECT = (
    r"^(object|obj|stimulus)_?(pos|rot|quat|euler|translation|scale|yaw|pitch|roll|angle|q?[xyz]($|_))"
)
# The vector part of a rounded unit quaternion.
_LONGEST_QUATERNION = 1.01


class UnmappedColumns(FileError):
    """The header does not say what the columns mean, so the user has to."""


def screen_refusal(tracker: str) -> str:
    return (
        f"its format is {tracker}, a screen tracker's: its gaze is in screen coordinates (screen pixels or shares), "
        "which are not yet read; Gazecast needs gaze angles or rays"
    )


def mapping_for(table: Table, given: Columns) -> Columns:
    """The user's mapping, completed from the header."""
    stated = given.model_dump(exclude_unset=True)
    values = completed(table, stated)
    _refuse_screen_gaze(table, values)
    try:
        columns = Columns(**values)
    except ValidationError as error:
        raise UnmappedColumns(
            table.path, f"its columns do not make a whole mapping: {explain(error)}"
        ) from error
    names = table.cells.columns
    if not columns.time or not (columns.angles or columns.direction or columns.pupil):
        cause = f"its columns ({listed(names, 12)}) are not recognised"
        if columns.time and any(re.search(_PIXELS, name) for name in names):
            cause += ", and gaze in screen pixels is not yet read"
        raise UnmappedColumns(
            table.path, f"{cause}; name them time_s, x_deg and y_deg, or give a column mapping"
        )
    if "time_unit" not in values:
        raise UnmappedColumns(
            table.path,
            f"the unit of '{columns.time}' is not stated; name it time_s or time_ms, or give a column mapping",
        )
    kinds = {
        f"{role}_kind": _rotation_kind(table, columns, role, role in stated)
        for role in ("head_rotation", "object_rotation")
        if getattr(columns, role) and f"{role}_kind" not in values
    }
    if not stated.keys() & {*_GAZE}:
        _refuse_what_matters(table, columns, stated)
    return columns.model_copy(update=kinds)


def completed(table: Table, stated: dict[str, Any]) -> dict[str, Any]:
    """These values of `Columns`, and what the header adds without contradicting them."""
    guessed = guess_columns(table)
    has_world = (guessed | stated).get("head_rotation") or (guessed | stated).get("space") == "world"
    if has_world and not stated.get("objects"):
        guessed |= object_columns(table.cells.columns)
    replaced = [
        role for role in _DETAILS if role in stated and _keys(stated[role]) != _keys(guessed.get(role))
    ]
    if stated.keys() & {*_GAZE}:
        replaced += [role for role in (*_GAZE, "origin") if role not in stated]
        guessed = {name: value for name, value in guessed.items() if name not in ("space", "mirror")}
    for role in replaced:
        if role in guessed:
            guessed = {name: value for name, value in guessed.items() if name not in (role, *_DETAILS[role])}
    if "time" in replaced and (unit := time_unit_of(table, column_key(stated["time"]), ())):
        guessed["time_unit"] = unit
    values = guessed | stated
    if not (values.get("head_rotation") or values.get("space") == "world"):
        values = {name: value for name, value in values.items() if name in stated or "object" not in name}
    return values


def _keys(names: str | Names | None) -> list[str]:
    return [column_key(name) for name in ([names] if isinstance(names, str) else names or ())]


def _refuse_screen_gaze(table: Table, values: dict[str, Any]) -> None:
    layout = layout_of(table.cells.columns)
    chosen = [name for role in _GAZE for name in _keys(values.get(role))]
    if matching(layout.screen, chosen or table.cells.columns):
        hint = "; export it again with the gaze direction of both eyes" if layout.columns else ""
        raise FileError(table.path, screen_refusal(layout.name) + hint)


def _rotation_kind(table: Table, columns: Columns, role: str, is_stated: bool) -> str:
    """What three columns of rotation are, where their names or values settle it."""
    names = _keys(getattr(columns, role))
    if not all(name in table for name in names):
        return "unity-euler"  # Reading them names the one that is missing.
    values = np.column_stack([loose_numbers(table.cells[name]) for name in names])
    longest = length(np.nan_to_num(values, posinf=0, neginf=0).clip(-1e9, 1e9)).max(initial=0)
    in_unity = is_left_handed(columns.world_axes)
    in_degrees = longest > 2 * np.pi or re.search("deg|euler", names[0])
    if not longest or (in_degrees and in_unity) or (is_stated and longest > _LONGEST_QUATERNION):
        return "unity-euler"
    if role == "head_rotation" and tuple(names) == guess_columns(table).get(role):
        return "xyz" if longest <= _LONGEST_QUATERNION else "unity-euler"
    if not (in_unity or in_degrees) and names[0] == "object_rotation_x":
        return "rotation-vector"  # As in motion.csv.
    raise UnmappedColumns(
        table.path,
        f"{listed(names)} could be angles, a rotation vector or a quaternion without w; "
        f"give a column mapping with {role}_kind",
    )


def _refuse_what_matters(table: Table, columns: Columns, stated: dict[str, Any]) -> None:
    """Stop at a column that was not recognised, yet seems to say which samples count or where the object is."""
    mapped = {name for role in (*COLUMN_LISTS, *SINGLE_COLUMNS) for name in _keys(getattr(columns, role))}
    concerns = []
    if not columns.valid and "valid" not in stated:
        concerns.append((_ABOUT_VALIDITY, "mark lost samples", "valid and valid_value, or with valid = []"))
    if not stated.keys() & {"object_position", "object_rotation", "objects"}:
        remedy = "object_position and object_rotation, or with object_position = []"
        concerns.append((_ABOUT_OBJECT, "move the object", remedy))
    for pattern, effect, remedy in concerns:
        for name in table.cells.columns:
            if name not in mapped and re.search(pattern, name) and table.cells[name].n_unique() > 1:
                raise UnmappedColumns(
                    table.path, f"its column '{name}' may {effect}; give a column mapping with {remedy}"
                )
