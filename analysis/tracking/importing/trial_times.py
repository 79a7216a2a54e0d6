"""The starts and lengths in a table of trials, under whatever names and units a lab gives them."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.dates import holds_times
from gazecast.analysis.files.tables import Table
from gazecast.analysis.study.trial_headers import DURATIONS, ENDS, SECONDS_IN, STARTS, names_time
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.analysis.tracking.recording.table_times import recording_times

_ABOUT_AN_END = r"(^|_)(end|ends|ended|stop|offset|finish|until|duration|dur|length_m?s|\w+ing_time)(_|$)"
_SHORTEST_TRIAL_S = 0.05
_SAME_LENGTH_S = 0.1


def time_columns(table: Table, words: tuple[str, ...]) -> list[str]:
    """The columns such as 'start', 'trial_start_ms' or 'StartTime [s]'. Those with a unit come first."""
    found = [name for word in words for name in table.cells.columns if names_time(name, word)]
    return sorted(dict.fromkeys(found), key=lambda name: _unit_of(name) is None)


def trial_times(
    table: Table, recording: Recording, clock: str, *, has_default_length: bool
) -> tuple[Floats, Floats]:
    """Each row's start in recording time, and its length in seconds, which is NaN where it gives none."""
    start = time_columns(table, STARTS)[0]
    ends, durations = time_columns(table, ENDS), time_columns(table, DURATIONS)
    if ends and durations and _unit_of(durations[0]) and ends[0] == "offset":
        ends = []  # Beside a duration, it is as likely a displacement.
    if holds_times(table.require(start)):
        start_s = recording_times(table, start, recording, clock)
        lengths = {name: recording_times(table, name, recording, clock) - start_s for name in ends[:1]}
        lengths |= {name: _length(table, recording, None, name)[0] for name in durations[:1]}
    else:
        lengths, start_unit = {}, _unit_of(start) or 1.0
        for name in ends[:1]:
            lengths[name], start_unit = _length(table, recording, start, name)
        for name in durations[:1]:
            lengths[name] = _length(table, recording, None, name, start_unit)[0]
        start_s = _starts(table, start, start_unit, recording, clock)
    table.refuse(np.isnan(start_s), f"{start} has no value")
    for name, length_s in lengths.items():
        table.refuse(length_s <= 0 if name in ends else length_s < 0, f"by {name}, it ends before it starts")
    if not lengths:
        if not has_default_length:
            _refuse_unknown_ends(table)
        return start_s, np.full(len(table), np.nan)
    first, last = next(iter(lengths.values())), next(reversed(lengths.values()))
    table.refuse(np.abs(first - last) > _SAME_LENGTH_S, f"{listed(lengths)} disagree; keep one of them")
    return start_s, np.where(np.isnan(first), last, first)


def _unit_of(name: str) -> float | None:
    return SECONDS_IN.get(name.rpartition("_")[2])


def _length(
    table: Table, recording: Recording, start: str | None, end: str, other_unit: float = 1.0
) -> tuple[Floats, float]:
    """Seconds from `start`, or from zero, to `end`, and the unit of `start` in seconds.

    A column without a unit has the other's or is in seconds, whichever alone makes trials of a possible length.
    """
    names = [start, end] if start else [end]
    starts = table.numbers(start, allow_missing=True) if start else np.zeros(len(table))
    ends = table.numbers(end, allow_missing=True)
    start_unit, end_unit = _unit_of(start) if start else other_unit, _unit_of(end)
    readings = {(start_unit or guess, end_unit or guess) for guess in (1.0, start_unit or end_unit or 1.0)}
    lengths = {units: ends * units[1] - starts * units[0] for units in readings}
    if not (start_unit and end_unit) and np.isfinite(ends).any():
        lengths = {
            units: length_s
            for units, length_s in lengths.items()
            if _SHORTEST_TRIAL_S <= np.nanmedian(length_s) <= 2 * recording.duration_s
        }
        if len(lengths) != 1:
            bare = next(name for name in reversed(names) if not _unit_of(name))
            cause = f"the unit of {bare} is unclear, or it is no time in a recording of {recording.duration_s:.0f} s"
            raise FileError(table.path, f"{cause}; head the column {bare}_s or {bare}_ms")
    units, length_s = next(iter(lengths.items()))
    return length_s, units[0]


def _starts(table: Table, name: str, unit_s: float, recording: Recording, clock: str) -> Floats:
    if unit_s == 1 or name.endswith(("_ms", "_ns")):
        start_s = recording_times(table, name, recording, clock)
    else:
        cells = pl.Series(f"{name}_s", [f"{time:.6f}" for time in table.numbers(name) * unit_s])
        start_s = recording_times(replace(table, cells=cells.to_frame()), cells.name, recording, clock)
    if not _unit_of(name):
        values = table.numbers(name, allow_missing=True)
        latest_s = np.max(np.nan_to_num(start_s))
        if latest_s > 20 * recording.duration_s and 0 <= np.nanmax(values) / 1000 < recording.duration_s:
            cause = f"as seconds, {name} lies far beyond the recording's {recording.duration_s:.0f} s"
            raise FileError(table.path, f"{cause}; if it is in milliseconds, head the column {name}_ms")
    return start_s


def _refuse_unknown_ends(table: Table) -> None:
    if names := [name for name in table.unread() if re.search(_ABOUT_AN_END, name)]:
        cause = f"{listed(names)} may say when its trials end"
        remedy = "head that column end_s or duration_s, or else set trial_s in [tracking]"
        raise FileError(table.path, f"{cause}; {remedy}")
