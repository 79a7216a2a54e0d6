"""Events from the rows of a table."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import MISSING
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers.table_rows import folded
from gazecast.analysis.tracking.recording.model import Event

_SHOWING = ("view", "condition", "trial")
# What trackers write beside an event for their own bookkeeping.
_BOOKKEEPING = ("index", "world_index", "recording_id", "section_id", "topic")
_COUNTED_FACTORS = ("block", "session", "run", "order", "repeat", "repetition", "group")
# An event ends after its last sample, not on it.
_PAST_S = 1e-6
_LONGEST_LABEL = 250


def first_column(table: Table, *names: str) -> str | None:
    return next((name for name in names if name in table), None)


def events_of(
    table: Table, time_s: Floats, duration_s: Floats | None = None, *, without: Collection[str] = ()
) -> tuple[Event, ...]:
    """One event for each row. Every column that has not been read yet becomes a field, unless in `without`."""
    name = first_column(table, "duration_s", "duration")
    stated_s = table.numbers(name, allow_missing=True) if name else np.zeros(len(table))
    duration_s = stated_s if duration_s is None else duration_s
    labels = table.texts(first_column(table, "label", "name", "event") or "label", allow_empty=True)
    fields = {}
    for axis in "xyz":
        if name := first_column(table, f"target_{axis}", f"target_{axis}_mm"):
            fields[f"target_{axis}"] = table.numbers(name, allow_missing=True).astype(str)
    skipped = {*_BOOKKEEPING, *map(column_key, without)}
    for name in dict.fromkeys(["object", *_SHOWING, *table.unread()]):
        if name in table and name not in skipped:
            fields[name] = table.texts(name, allow_empty=True, cut=True)
    return tuple(
        Event(
            float(time_s[row]),
            str(labels[row]),
            float(np.nan_to_num(duration_s[row])),
            {name: str(cells[row]) for name, cells in fields.items() if cells[row] not in ("", "nan")},
        )
        for row in range(len(table))
    )


def marks(table: Table, names: Sequence[str], time_s: Floats, separator: str) -> tuple[Event, ...]:
    """One event wherever these columns, joined, turn to a new text. A `separator` divides it into several."""
    joined = pl.select(pl.concat_str([table.require(name) for name in names], separator=" ")).to_series()
    texts = joined.str.strip_chars().str.head(_LONGEST_LABEL)
    new = (texts != texts.shift(fill_value="")) & ~texts.str.to_lowercase().is_in(MISSING)
    rows = np.flatnonzero(new.to_numpy() & np.isfinite(time_s))
    return tuple(
        Event(float(time_s[row]), label.strip())
        for row, text in zip(rows, texts.gather(rows), strict=True)
        for label in (text.split(separator) if separator else [text])
    )


def showings(table: Table, label: str, time_s: Floats, *, without: Collection[str] = ()) -> tuple[Event, ...]:
    """One event for each run of samples with the same label, view, condition and trial.

    Each unread column of text that stays the same within every run is a field.
    """
    rows = np.argsort(time_s, kind="stable")[: np.isfinite(time_s).sum()]
    if not len(rows):
        return ()
    table.require(label)
    keys = [column_key(label), *(name for name in _SHOWING if name in table)]
    runs = (
        pl.DataFrame({key: folded(table.cells[key]) for key in keys})[rows]
        .to_struct()
        .rle_id()
        .to_numpy()
        .astype(np.int64)
    )
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    ends = np.append(starts[1:], len(rows)) - 1
    shown = table.rows(rows[starts]).texts(label, allow_empty=True) != ""
    within_run = (np.diff(runs) == 0) & shown[runs[1:]]

    def is_factor(name: str) -> bool:
        cells = table.cells[name].gather(rows)
        changes = (cells.slice(1) != cells.slice(0, len(cells) - 1)).to_numpy()
        return not (changes & within_run).any() and (name in _COUNTED_FACTORS or _holds_text(firsts, name))

    starts, ends = rows[starts[shown]], rows[ends[shown]]
    firsts = table.rows(starts)
    names = [
        *keys[1:],
        *filter(is_factor, [name for name in table.unread() if name not in (*keys, "object", *without)]),
    ]
    fields = {name: firsts.texts(name, allow_empty=True, cut=True) for name in names}
    labels = firsts.texts(label)
    if keys[0] == "object":  # Then the label is meant as a mesh's name, whether or not one has it.
        fields["object"] = labels
    return tuple(
        Event(
            float(time_s[start]),
            str(labels[at]),
            float(time_s[end] - time_s[start]) + _PAST_S,
            {name: str(cells[at]) for name, cells in fields.items() if cells[at]},
        )
        for at, (start, end) in enumerate(zip(starts, ends, strict=True))
    )


def _holds_text(table: Table, name: str) -> bool:
    cells = table.cells[name].str.to_lowercase()
    return bool((cells.str.contains(r"[^-+−\d.,e' ]") & ~cells.is_in([*MISSING, "true", "false"])).any())
