"""Times in a user's table, which may count from the recording's start, be on the tracker's clock, or be dates."""

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.dates import DAY_NS, holds_times, parse_moments
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.recording.model import Recording

_SAME_S = 0.02


def recording_times(table: Table, column: str, recording: Recording, clock: str) -> Floats:
    """A column as recording time. With `clock` 'auto', the reading that falls within the recording counts."""
    if holds_times(table.require(column)):
        return _dated(table, column, recording)
    if column.endswith("_ns"):
        if recording.clock.tick_s == 1e-9:
            return recording.clock.seconds(table.integers(column))
        return recording.clock.from_tracker_s(table.numbers(column, allow_missing=True) * 1e-9)
    own = table.numbers(column, allow_missing=True) * (1e-3 if column.endswith("_ms") else 1)
    mapped = recording.clock.from_tracker_s(own)
    if clock != "auto" or ("timestamp" in column and abs(recording.clock.start_s) < 1e8):
        return own if clock == "recording" else mapped
    own_share, mapped_share = _within(own, recording), _within(mapped, recording)
    if not (own_share or mapped_share) and recording.start_unix_s:
        by_wall_clock = own - recording.start_unix_s
        return by_wall_clock if _within(by_wall_clock, recording) else mapped
    if own_share == mapped_share > 0 and np.nanmax(np.abs(own - mapped)) > _SAME_S:
        raise FileError(
            table.path,
            f"{column} could count from the start of {recording.path.name} or on the tracker's clock, which "
            f"then read {recording.clock.start_s:.3f} s; set table_clock to 'recording' or 'tracker'",
        )
    return mapped if mapped_share >= own_share else own


def _within(times_s: Floats, recording: Recording) -> int:
    return int(((times_s > -1) & (times_s < recording.duration_s)).sum())


def _dated(table: Table, column: str, recording: Recording) -> Floats:
    """Dates and times of day. Without a zone, they are taken to be on the recording's own wall clock."""
    cells = table.require(column)
    moments = parse_moments(cells)
    table.refuse(
        ~moments.known & (cells != "").to_numpy(), f"{column} is '{{}}', which is no date and time", column
    )
    if recording.start_unix_s is None:
        start = parse_moments(pl.Series([recording.start_text.rpartition(", ")[0]]))
        if not start.known[0]:
            cause = f"{column} holds times of day, but {recording.path.name} does not say when it began"
            raise FileError(table.path, f"{cause}; give seconds from its start")
        starts_ns, is_dated = [int(reading[0]) for reading in start.readings], start.has_date
    else:
        starts_ns, is_dated = [round(recording.start_unix_s * 1e9)], True
    spans_ns = [reading - start_ns for reading in moments.readings for start_ns in starts_ns]
    if not (moments.has_date and is_dated):  # The nearest such time of day.
        spans_ns = [(span + DAY_NS // 2) % DAY_NS - DAY_NS // 2 for span in spans_ns]
    readings = [np.where(moments.known, span * 1e-9, np.nan) for span in spans_ns]
    best = max(readings, key=lambda times_s: _within(times_s, recording))
    if not _within(best, recording) and recording.start_unix_s is not None and not moments.has_zone:
        raise FileError(
            table.path,
            f"taken as UTC, no {column} falls within {recording.path.name}; add the time zone, as in 10:30:00+01:00",
        )
    return best
