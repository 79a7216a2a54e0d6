"""The names of tables and their columns. Unlike `tables`, this loads no table library."""

import re
from pathlib import Path

from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import visible_entries

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def column_key(name: str) -> str:
    """A column's name without case or punctuation: 'Onset [s]' and 'onset_s' are the same."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def table_named(folder: Path, stem: str) -> Path | None:
    """The folder's table of this name, in any letter case and with any of `TABLE_SUFFIXES`."""
    names = {stem.lower() + suffix for suffix in TABLE_SUFFIXES}
    found = [entry for entry in visible_entries(folder) if entry.name.lower() in names and entry.is_file()]
    if len(found) > 1:
        raise FileError(folder, f"it has {listed(entry.name for entry in found)}; keep only one of them")
    return found[0] if found else None
