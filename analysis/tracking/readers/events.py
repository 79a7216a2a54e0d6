"""Events from the rows of a table."""

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.recording.model import Event

_TEXT_FIELDS = ("object", "view", "condition", "target")


def first_column(table: Table, *names: str) -> str | None:
    return next((name for name in names if name in table), None)


def events_of(table: Table, time_s: Floats, duration_s: Floats | None = None) -> tuple[Event, ...]:
    """One event for each row. Fields are those that trials and calibrations use."""
    if duration_s is None:
        name = first_column(table, "duration_s", "duration")
        duration_s = table.numbers(name, allow_missing=True) if name else np.zeros(len(table))
    labels = table.texts(first_column(table, "label", "name", "event") or "label", allow_empty=True)
    fields = {name: table.texts(name, allow_empty=True) for name in _TEXT_FIELDS if name in table}
    for axis in "xyz":
        if name := first_column(table, f"target_{axis}", f"target_{axis}_mm"):
            fields[f"target_{axis}"] = table.numbers(name, allow_missing=True).astype(str)
    return tuple(
        Event(
            float(time_s[row]),
            str(labels[row]),
            float(np.nan_to_num(duration_s[row])),
            {name: str(cells[row]) for name, cells in fields.items() if cells[row] not in ("", "nan")},
        )
        for row in range(len(table))
    )
