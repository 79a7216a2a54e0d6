"""Trackers whose samples are a plain table. Each is described by a file in `assets/layouts`.

A name in such a file is a `column_key` in which `*` stands for any text, `a|b` for either, and `{x,y}`
for one column after another. Each `[[columns]]` table is a part of a column mapping. It applies if the
table has its columns, and no earlier part has given the same ones.
"""

import functools
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.parameters import Record
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.numbers import loose_numbers
from gazecast.analysis.files.tables import Table
from gazecast.analysis.files.toml import parse_toml
from gazecast.analysis.tracking.readers.options import COLUMN_LISTS, SINGLE_COLUMNS, Names

FORMAT_VERSION = 1


class Layout(Record):
    version: int = FORMAT_VERSION
    name: str = ""
    signs: Names = ()
    """The columns that give the format away."""
    screen: Names = ()
    """The columns that hold gaze as a place on a screen."""
    not_factors: Names = ()
    object_position: str = ""
    object_rotation: str = ""
    """The pose columns of any number of objects, with NAME for the object's name."""
    not_objects: Names = ()
    columns: tuple[dict[str, Any], ...] = ()

    def mapping(self, table: Table) -> dict[str, Any]:
        """What this layout says about the table's columns, as values of `Columns`."""
        found: dict[str, Any] = {}
        for part in self.columns:
            own = _applied(part, table)
            if own and not found.keys() & own.keys() & {*COLUMN_LISTS, *SINGLE_COLUMNS, "samples_where"}:
                found |= own
        if objects := self._objects(table.cells.columns):
            found["objects"] = objects
        return found

    def _objects(self, names: Sequence[str]) -> dict[str, dict[str, Names]]:
        first = re.escape(_bare(_expanded(self.object_position)[0])).replace("NAME", "(.+)")
        patterns = {"position": self.object_position, "rotation": self.object_rotation}
        return {
            hit[1]: {
                role: _columns(pattern.replace("NAME", hit[1]), names) for role, pattern in patterns.items()
            }
            for name in names
            if (hit := re.fullmatch(first, _bare(name))) and hit[1] not in self.not_objects
        }


@functools.cache
def layouts() -> tuple[Layout, ...]:
    folder = Path(str(resources.files("gazecast.assets") / "layouts"))
    paths = sorted(folder.glob("*.toml"))
    return tuple(parse_toml(path, read_text(path), Layout, FORMAT_VERSION) for path in paths)


def layout_of(names: Sequence[str]) -> Layout:
    """The layout of a table with these columns, or else an empty one."""
    fitting = (layout for layout in layouts() if all(matching([sign], names) for sign in layout.signs))
    return next(fitting, Layout())


def matching(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    choices = [_bare(choice) for pattern in patterns for choice in pattern.split("|")]
    return [name for name in names if any(fnmatchcase(_bare(name), choice) for choice in choices)]


def _bare(name: str) -> str:
    """'Capture Time' and 'CaptureTime' are one name."""
    return name.replace("_", "")


def _expanded(pattern: str) -> list[str]:
    if not (group := re.search(r"\{(.*?)\}", pattern)):
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [name for word in group[1].split(",") for name in _expanded(before + word + after)]


def _columns(pattern: str, names: Sequence[str]) -> Names:
    """All the columns that a pattern stands for, or none."""
    found = [matching([one], names) for one in _expanded(pattern)]
    return tuple(hits[0] for hits in found) if all(found) else ()


def _applied(part: dict[str, Any], table: Table) -> dict[str, Any]:
    """The part with the table's own names, or nothing if it does not apply.

    It may ask for a further column by `needs`, or by `mostly_below` for columns with small values.
    """
    roles = part.keys() & {*COLUMN_LISTS, *SINGLE_COLUMNS, "needs"}
    found = {role: _columns(part[role], table.cells.columns) for role in roles}
    if not all(found.values()) or not all(name in table for name in part.get("samples_where", ())):
        return {}
    if not all(_is_mostly_below(table, *condition) for condition in part.get("mostly_below", {}).items()):
        return {}
    values = part | {role: names[0] if role in SINGLE_COLUMNS else names for role, names in found.items()}
    return {role: value for role, value in values.items() if role not in ("needs", "mostly_below")}


def _is_mostly_below(table: Table, pattern: str, limit: float) -> bool:
    """Zeros and empty cells are lost samples, which may be all of one eye's."""
    columns = [loose_numbers(table.cells[name]) for name in _columns(pattern, table.cells.columns)]
    values = np.concatenate([[], *columns])
    known = values[np.isfinite(values) & (values != 0)]
    return bool((known < limit).sum() > len(known) / 2)
