"""Which rows of a table are samples, and cells that hold a whole vector."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.files.dates import holds_times
from gazecast.analysis.files.numbers import MISSING
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers.options import Columns

_NUMBER = r"(?:[-+−]?\d[\d.,]*?(?:[eE][-+]?\d+)?|NaN)"
_VECTOR = rf"[(\[]?{_NUMBER}(?:[,;] {_NUMBER}){{1,3}}[)\]]?|[(\[]{_NUMBER}(?:,{_NUMBER}){{1,3}}[)\]]"
_WORD = r"\pL\pL"


def with_vectors_split(table: Table) -> Table:
    """Unity writes a vector as '(0.1, 0.2, 0.9)'. Such a column becomes name_x, name_y and name_z."""
    columns = []
    for cells in table.cells.get_columns():
        first = cells[(cells.str.len_bytes() > 4).arg_max() or 0] if len(cells) else ""
        if not re.fullmatch(_VECTOR, first) or f"{cells.name}_x" in table:
            columns.append(cells)
            continue
        # With decimal commas, only the space tells the numbers apart.
        apart = next(mark for mark in ("; ", ", ", ",") if mark in first)
        parts = cells.str.strip_chars("()[]").str.splitn(apart, len(first.split(apart))).struct.unnest()
        for axis, part in zip("xyzw", parts.get_columns(), strict=False):
            # Unity's 1.650 has a decimal point even beside decimal commas. A fourth decimal says so.
            numbers = part.fill_null("").str.strip_chars().str.replace(r"([.,]\d{3})$", "${1}0")
            columns.append(numbers.alias(f"{cells.name}_{axis}"))
    return replace(table, cells=pl.DataFrame({cells.name: cells for cells in columns}))


def folded(cells: pl.Series) -> pl.Series:
    """Words as they are compared: without letter case, variant letters or a closing full stop."""
    if not cells.cast(pl.Float64, strict=False).has_nulls():
        return cells.str.to_lowercase()
    spellings = cells.unique()
    return cells.replace(
        spellings, spellings.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    )


def rows_with(table: Table, texts: dict[str, str]) -> Bools:
    """The rows whose columns hold these texts. '*' is any text."""
    chosen = np.ones(len(table), bool)
    for name, text in texts.items():
        cells = folded(table.require(name))
        chosen &= (cells != "" if text == "*" else cells == text.lower()).to_numpy()
    return chosen


def sample_rows(table: Table, columns: Columns, notes: list[str]) -> Bools:
    """The rows that are neither messages nor another sensor's."""
    own = rows_with(table, columns.samples_where)
    if not own.any():
        wanted = " and ".join(f"{name} = '{value}'" for name, value in columns.samples_where.items())
        raise FileError(table.path, f"it holds no samples: no row has {wanted}")
    if others := int((~own).sum()):
        notes.append(f"{counted(others, 'row')} of events or other sensors between the samples")
    messages = own & _messages(table, columns)
    if messages.sum() > own.sum() / 2:
        return own  # The columns are the wrong ones, which reading them will say.
    if messages.any():
        first = table.lines[np.argmax(messages)]
        notes.append(f"{counted(int(messages.sum()), 'row')} of messages skipped, the first on line {first}")
    return own & ~messages


def timeless_rows(table: Table, columns: Columns) -> Bools:
    """The rows with words in place of a time, such as a header that is repeated."""
    cells = table.require(columns.time)
    if holds_times(cells):
        return cells.str.contains(r"^\D").to_numpy()
    return _has_words(cells)


def _messages(table: Table, columns: Columns) -> Bools:
    """Rows with words where the gaze should be, and with no gaze."""
    gaze = [table.require(name) for name in (*columns.angles, *columns.direction, *columns.pupil)]
    words = np.column_stack([_has_words(cells) for cells in gaze])
    found = timeless_rows(table, columns)
    if words.any():
        digits = np.column_stack([cells.str.contains(r"\d").to_numpy() for cells in gaze])
        found = found | (words.any(axis=1) & ~(digits & ~words).any(axis=1))
    if "type" in table:
        found = found | table.cells["type"].str.to_lowercase().is_in(["msg", "message"]).to_numpy()
    return found


def _has_words(cells: pl.Series) -> Bools:
    if not cells.cast(pl.Float64, strict=False).has_nulls():
        return np.zeros(len(cells), bool)
    words = cells.str.contains(_WORD)
    if words.any():
        # A number with a unit or a slip in it is no message, and is refused when it is read.
        words &= ~cells.str.to_lowercase().is_in(MISSING) & ~cells.str.contains(r"^[-+−]?[\d.,]+ ?\S*$")
    return words.to_numpy()
