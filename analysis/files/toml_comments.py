"""Editing a TOML document without losing what its author wrote beside the values."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import AoT

# An entry of an array of tables is known by its lines, and any other table by its header.
_ABOVE_A_TABLE = re.compile(
    r"^((?:[ \t]*#.*\n(?:[ \t\r]*\n)*)+)(?=([ \t]*\[\[.*(?:\n[ \t]*[\w\"].*)*|[ \t]*\[[\w \"].*|\Z))",
    re.MULTILINE,
)


class Preface(NamedTuple):
    """The comment lines above a table. tomlkit counts them to the table before, and would drop them with it."""

    comments: str
    table: str
    """How the table starts. Empty for the comments at the end of the file."""


def without_prefaces(text: str) -> tuple[str, list[Preface]]:
    text = text if text.endswith("\n") or not text else text + "\n"
    prefaces = [Preface(*found) for found in _ABOVE_A_TABLE.findall(text)]
    return _ABOVE_A_TABLE.sub("", text), prefaces


def with_prefaces(text: str, prefaces: Sequence[Preface]) -> str:
    """Each is put back above its table, or at the end if that is gone."""
    start, at_the_end = 0, ""
    for comments, table in prefaces:
        pattern = re.compile(f"^{re.escape(table)}$", re.MULTILINE)
        if table and (found := pattern.search(text, start) or pattern.search(text)):
            text = text[: found.start()] + comments + text[found.start() :]
            start = found.end() + len(comments)
        else:
            at_the_end += comments
    return text + at_the_end


def keeping_entries(written: Any, before: Any, after: Any) -> Any:
    """`after`, to be saved in place of `written`, which means `before`. Unchanged tables of an array stay as typed."""
    if not (isinstance(written, AoT) and isinstance(after, list) and after):
        return after
    as_typed: dict[str, Any] = {repr(meaning): table for meaning, table in zip(before, written, strict=True)}
    tables: list[Any] = [as_typed.pop(repr(entry), None) or _spaced(entry) for entry in after]
    return AoT(tables, parsed=True)  # Otherwise each save would add an empty line before each.


def _spaced(entry: dict[str, Any]) -> Any:
    return tomlkit.item(entry).add(tomlkit.nl())
