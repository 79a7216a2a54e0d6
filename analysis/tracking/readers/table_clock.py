"""The time column of a table of samples, and when the recording began by the wall clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.files.dates import holds_times, parse_moments
from gazecast.analysis.files.numbers import MISSING, loose_numbers
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers.columns import SECONDS_IN
from gazecast.analysis.tracking.readers.options import Columns
from gazecast.analysis.tracking.recording.clock import Clock

# A count since 1970 that falls outside the years 2005 to 2099 is taken to count from something else.
_EARLIEST_S, _LATEST_S = 1.1e9, 4.1e9
_DOTNET_EPOCH_S = 62_135_596_800


@dataclass(frozen=True)
class Start:
    """A recording's zero: a Unix time, or else words where the file gives no zone or an ambiguous date."""

    unix_s: float | None = None
    text: str = ""


def ticks_of(table: Table, columns: Columns) -> tuple[Array, float]:
    """Each row's time in ticks, and a tick's length in seconds."""
    cells = table.require(columns.time)
    if holds_times(cells):
        moments = parse_moments(cells)
        unreadable = ~moments.known & ~cells.str.to_lowercase().is_in(MISSING).to_numpy()
        table.refuse(unreadable, f"{columns.time} is '{{}}', which is no date and time", columns.time)
        exact = moments.readings[0]
        return exact if moments.known.all() else np.where(moments.known, exact, np.nan), 1e-9
    whole = cells.cast(pl.Int64, strict=False)
    ticks = table.numbers(columns.time, allow_missing=True) if whole.has_nulls() else whole.to_numpy()
    return ticks, SECONDS_IN[columns.time_unit]


def start_of(table: Table, columns: Columns, clock: Clock, time_s: Floats) -> Start:
    timed = np.flatnonzero((time_s >= 0) & (time_s <= clock.duration_s))
    if not len(timed):
        return Start()
    row = int(timed[np.argmin(time_s[timed])])
    if columns.start_date:
        text = " ".join(table.require(name)[row] for name in columns.start_date)
        zone = "Z" if columns.start_date[-1].lower().endswith("utc") else ""
        return _dated(text + zone, clock.start_s)
    cells = table.require(columns.wall_clock or columns.time)
    if holds_times(cells):
        return _dated(cells[row], -float(time_s[row]))
    count = float(loose_numbers(cells.slice(row, 1))[0])
    for unit_s in SECONDS_IN.values() if columns.wall_clock else [clock.tick_s]:
        since_s = count * unit_s - float(time_s[row])
        if _EARLIEST_S < since_s < _LATEST_S:
            return Start(since_s)
        if _EARLIEST_S < since_s - _DOTNET_EPOCH_S < _LATEST_S:
            return Start(text=_local(since_s - _DOTNET_EPOCH_S))
    return Start()


def _dated(text: str, later_s: float) -> Start:
    moments = parse_moments(pl.Series([text]))
    if not moments.known[0] or abs(later_s) > _EARLIEST_S:
        return Start()
    if not moments.has_date or len(moments.readings) > 1:
        return Start(text=f"{text.replace('Z', ' UTC')}, as the file has it")
    since_s = int(moments.readings[0][0]) / 10**9 + later_s
    return Start(since_s) if moments.has_zone else Start(text=_local(since_s))


def _local(since_1970_s: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=since_1970_s)
    return f"{moment.isoformat(' ', 'milliseconds')}, local time"
