"""A table of trials: which of its rows are a recording's, as events."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.errors import FileError, NotComputable, listed
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.study.factors import factor_cells
from gazecast.analysis.study.ids import distinct, loosely, spelled_as
from gazecast.analysis.study.trial_headers import (
    DURATIONS,
    ENDS,
    LABELS,
    OBSERVERS,
    OTHER_WORDS_FOR_OBJECT,
    STARTS,
)
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.settings import TrackingSettings
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.trial_times import (
    time_columns,
    trial_times,
)
from gazecast.analysis.tracking.importing.trials import SAME_TIME_S
from gazecast.analysis.tracking.readers.events import events_of, first_column
from gazecast.analysis.tracking.recording.model import Event, Recording

_OVERLAP_SHARE = 0.2
"""A trial that runs into the next by less than this share of the shorter one is only timed loosely, and is cut."""


@dataclass(frozen=True)
class TrialRows:
    path: Path
    events: tuple[Event, ...]
    unused: tuple[str, ...]
    """Its columns and sheets that are not used."""


def rows_for(
    path: Path, source: Source, recording: Recording, settings: TrackingSettings, *, is_own: bool
) -> TrialRows:
    """The rows that belong to this recording. A table that `is_own` lies beside it, and holds no other's."""
    whole = _read(path)
    spare_times = [name for words in (STARTS, ENDS, DURATIONS) for name in time_columns(whole, words)[1:]]
    table = whole.rows(_own_rows(whole, source, settings, is_own))
    has_length = "trial_s" in settings.model_fields_set
    start_s, length_s = trial_times(table, recording, settings.table_clock, has_default_length=has_length)
    if not is_own and not first_column(table, *OBSERVERS, "recording"):
        _refuse_hidden_observers(table, source, has_repeated_starts=len(set(start_s)) < len(start_s))
    unused = [f"column '{name}'" for name in spare_times if name in table.unread()]
    factors = [name for name in table.unread() if name not in spare_times and not name.startswith("target_")]
    cells = table.cells.with_columns(pl.Series(name, factor_cells(table, name)) for name in factors)
    cells = cells.drop(name for name in ("duration", "duration_s") if name in table)
    table = replace(table, cells=cells, read=table.read - set(factors))
    events = events_of(table, start_s, length_s, without=spare_times)
    label = first_column(table, *LABELS)
    events = tuple(_completed(event, label) for event in events)
    _refuse_overlaps(table, events, start_s, length_s)
    if source.shares_observer and not is_own:
        events = tuple(event for event in events if -1 < event.time_s < recording.duration_s)
    return TrialRows(path, events, (*unused, *(f"sheet '{name}'" for name in table.other_sheets)))


def rows_of_no_recording(path: Path, sources: list[Source]) -> list[str]:
    """The observers and recordings that the table names and the study lacks. Damage is reported by `rows_for`."""
    try:
        table = _read(path)
        header = first_column(table, *OBSERVERS)
        observers = distinct(table.texts(header)) if header else []
        recordings = distinct(table.texts("recording", allow_empty=True))
    except FileError:
        return []
    everyone = {source.observer for source in sources}
    strangers = [name for name in observers if not spelled_as(name, everyone, loose=True)]
    return strangers + [name for name in recordings if name and not any(s.is_called(name) for s in sources)]


def _read(path: Path) -> Table:
    table = read_table(path)
    if not first_column(table, "object", *LABELS) and (name := first_column(table, *OTHER_WORDS_FOR_OBJECT)):
        table = replace(table, cells=table.cells.rename({name: "object"}))
    if not (time_columns(table, STARTS) and first_column(table, "object", *LABELS)):
        found = listed(table.cells.columns, 20)
        raise FileError(path, f"it needs the columns 'object' and 'start_s'; it has {found}")
    return table


def _own_rows(table: Table, source: Source, settings: TrackingSettings, is_own: bool) -> Bools:
    own, name = np.ones(len(table), bool), table.path.name
    if not len(table):
        raise FileError(table.path, "it has a header but no trials")
    if header := first_column(table, *OBSERVERS):
        cells, everyone = table.texts(header), source.everyone or (source.observer,)
        named = distinct(cells)
        alike = [cell for cell in named if loosely(cell) == loosely(source.observer)]
        meant = [cell for cell in alike if spelled_as(cell, everyone, loose=True) == source.observer]
        if not meant and not (is_own and len(named) == 1):
            raise NotComputable(
                f"{name} has no row for the observer '{source.observer}'; it names {listed(named)}. "
                "Add rows, or give the recording's observer under 'observers' in [tracking]"
            )
        own &= np.isin(cells, meant or named)
    if "recording" in table:
        cells = table.texts("recording", allow_empty=not source.shares_observer)
        named = distinct(cells[own])
        own &= np.isin(cells, [cell for cell in named if not cell or source.is_called(cell)])
        if not own.any():
            raise NotComputable(f"{name} has no row for this recording; it names {listed(named)}")
    elif source.shares_observer and not is_own and not _is_on_one_clock(table, settings):
        cause = f"'{source.observer}' has several recordings, so it needs a column 'recording'"
        raise FileError(table.path, cause)
    return own


def _is_on_one_clock(table: Table, settings: TrackingSettings) -> bool:
    start = time_columns(table, STARTS)[0]
    is_dated = bool(table.cells[start].str.contains(":").any())
    return is_dated or "timestamp" in start or settings.table_clock == "tracker"


def _refuse_hidden_observers(table: Table, source: Source, *, has_repeated_starts: bool) -> None:
    """Taken as a factor, a column of observers would give everyone everyone's trials."""
    for name in table.unread():
        values = [value for value in distinct(table.cells[name].to_list()) if value]
        known = [value for value in values if spelled_as(value, source.everyone, loose=True)]
        # Small numbers also count blocks and trials.
        is_evident = any(not value.isdecimal() or value.startswith("0") for value in known)
        is_likely = has_repeated_starts and len(known) == len(source.everyone) == len(values) > 1
        if name not in ("object", "view", "condition", "trial") and (is_evident or is_likely):
            cause = f"its column '{name}' names observers, such as '{known[0]}'"
            raise FileError(table.path, f"{cause}; head it 'observer'")


def _completed(event: Event, label_column: str | None) -> Event:
    """Without a label, the object names calibration looks too. Beside an object, a label is also a factor."""
    shown = event.fields.get("object", "")
    if shown and event.label and label_column:
        return replace(event, fields={**event.fields, label_column: event.label})
    return replace(event, label=event.label or shown)


def _refuse_overlaps(table: Table, events: tuple[Event, ...], start_s: Floats, length_s: Floats) -> None:
    shows = np.array([not is_look(event) and "object" in event.fields for event in events]) & (length_s > 0)
    rows = np.flatnonzero(shows)[np.argsort(start_s[shows], kind="stable")]
    earlier, later, end_s = rows[:-1], rows[1:], start_s + length_s
    together = (
        np.maximum(start_s[later] - start_s[earlier], np.abs(end_s[later] - end_s[earlier])) <= SAME_TIME_S
    )
    allowed_s = _OVERLAP_SHARE * np.minimum(length_s[earlier], length_s[later])
    if (clash := ~together & (end_s[earlier] - start_s[later] > allowed_s)).any():
        cause = (
            f"it overlaps the trial of line {table.lines[earlier[clash][0]]} in part. Give objects that are shown "
            "together the same start and end, and different people's rows an 'observer'"
        )
        table.rows(later).refuse(clash, cause)
