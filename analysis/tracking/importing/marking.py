"""Adding, changing and deleting a recording's trials in the study's table of trials."""

import functools
import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gazecast.analysis.core.errors import FileError, GazecastError, NotComputable
from gazecast.analysis.core.output import write_text
from gazecast.analysis.files.names import column_key, table_named
from gazecast.analysis.study import trial_headers as headers
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.labels import Vocabulary
from gazecast.analysis.tracking.importing.settings import (
    tracking_settings,
    trial_table_path,
    with_tracking,
)
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.trial_sheet import Row, Sheet
from gazecast.analysis.tracking.importing.trial_table import rows_for
from gazecast.analysis.tracking.importing.trials import SAME_TIME_S, Trial, schedule_of
from gazecast.analysis.tracking.recording.model import Event

_ROW_COLUMN = "gazecast_row"
_SAME_S = 0.002
"""Times are written to a tenth of a millisecond."""


class Edit(NamedTuple):
    """Without `old` a trial is added, and without `new` one is deleted."""

    old: Trial | None
    new: Trial | None


def marked_trials(take: Take) -> list[Trial]:
    """The recording's trials. A table that has no row for it yet is no fault here."""
    path = take.own_trial_table or trial_table_path(take.study)
    return take.trials if path is None else _Table(Sheet.read(path), path, take.study).trials(take)


def save_edits(study: Study, edits: Sequence[tuple[Take, Sequence[Edit]]], everyone: Sequence[Take]) -> Study:
    """Write the changes to `trials.csv`, or to a recording's own table, and return the study that uses it.

    A table takes the place of all recordings' events, so a new one starts with the trials of `everyone`.
    Nothing is written that the import would not read back as it was meant.
    """
    shared = [(take, own) for take, own in edits if own and not take.own_trial_table]
    for take, own in edits:
        if own and (path := take.own_trial_table):
            if path.suffix.lower() == ".xlsx" or path.parent != take.source.path.parent:
                raise FileError(path, "it cannot be changed here; put it beside the recording as CSV")
            table = _Table(Sheet.read(path), path, study)
            table.apply(take, own)
            write_text(path, table.sheet.text())
    if not shared:
        return study
    everyone = [take for take in everyone if not take.own_trial_table]
    settings, changes = tracking_settings(study), dict[str, str | None]()
    if path := trial_table_path(study):
        table = _Table(Sheet.read(path), path, study)
        table.name_recordings(everyone)
    else:
        if settings.table_clock == "auto" and any(map(_fits_both_clocks, everyone)):
            changes["table_clock"] = "recording"
        table = _Table(Sheet(), study.path / "trials.csv", with_tracking(study, **changes))
        for take in everyone:
            table.add(take, _trials_or_none(take))
    for take, own in shared:
        table.apply(take, own)
    _write_as_trials_csv(study, table)
    if settings.trials:
        changes["trials"] = None
    if changes:
        study.save_settings({("tracking", name): value for name, value in changes.items()})
    return with_tracking(study, **changes)


def rename_observer(study: Study, source: Source) -> None:
    """Keep the rows of `trials.csv` that name this recording with it when its observer gets another name."""
    path = table_named(study.path, "trials")
    if path is None or path.suffix.lower() == ".xlsx":
        return
    sheet = Sheet.read(path)
    rows = [row for row in sheet.entries if sheet.cell(row, "recording") == source.name]
    if rows and (header := sheet.first_of(*headers.OBSERVERS)):
        for row in rows:
            sheet.put_text(row, header, source.observer)
        write_text(path, sheet.text())


class _Table:
    """A sheet, read as the import reads it."""

    def __init__(self, sheet: Sheet, path: Path, study: Study) -> None:
        self.sheet, self.path = sheet, path
        self._settings, self._vocabulary = tracking_settings(study), Vocabulary.of(study)

    def trials(self, take: Take) -> list[Trial]:
        events = [event for _, event in self._rows(take)]
        return schedule_of(events, self._vocabulary, self._settings.trial_s).trials

    def name_recordings(self, takes: Sequence[Take]) -> None:
        """Give each recording its own copy of the rows that several share, so that one can change alone."""
        sheet = self.sheet
        if sheet.first_of(*headers.OBSERVERS) and not any(take.source.shares_observer for take in takes):
            return
        if all(sheet.cell(row, "recording") for row in sheet.entries):
            return
        users: dict[int, tuple[Row, list[Source]]] = {}
        for take in takes:
            for row, _ in self._rows(take):
                users.setdefault(id(row), (row, []))[1].append(take.source)
        if all(len(sources) == 1 for _, sources in users.values()):
            return
        for row, sources in users.values():
            copies = [list(row) for _ in sources]
            self.sheet.replace(row, *copies)
            for own, source in zip(copies, sources, strict=True):
                self.sheet.put_text(own, "recording", source.name)

    def apply(self, take: Take, edits: Sequence[Edit]) -> None:
        rows = self._rows(take)
        zero_s = self._zero_s(take, rows)
        for old, new in edits:
            own = [row for row, event in rows if old and _starts(event, old)]
            if old and not own:
                raise FileError(self.path, f"it no longer has the trial at {old.start_s:.2f} s")
            if old and new:
                self._change(own, old, new, zero_s)
            elif new:
                self._add(take, new, zero_s)
            else:
                for row in own:
                    self.sheet.replace(row)
        found = self.trials(take)
        for _, new in edits:
            if new and not any(_is_same(new, trial) for trial in found):
                cause = (
                    f"a trial from {new.start_s:.2f} to {new.end_s:.2f} s does not fit among its other rows"
                )
                raise FileError(self.path, cause)

    def add(self, take: Take, trials: Sequence[Trial]) -> None:
        """To a new table, which counts from each recording's start unless the study says otherwise."""
        zero_s = take.recording.clock.start_s if self._settings.table_clock == "tracker" else 0.0
        for trial in trials:
            self._add(take, trial, zero_s)

    def _change(self, rows: list[Row], old: Trial, new: Trial, zero_s: float) -> None:
        if len(rows) > 1 and old.object == new.object:  # A scene's rows each keep their own object.
            for row in rows:
                self.sheet.put_text(row, "view", new.view)
        elif (old.object, old.view) != (new.object, new.view):
            for row in rows[1:]:
                self.sheet.replace(row)
            rows = self._name(rows[0], new)
        for row in rows:
            self._time(row, new, zero_s)
            if old.condition != new.condition:
                self.sheet.put_text(row, "condition", new.condition)

    def _rows(self, take: Take) -> list[tuple[Row, Event]]:
        """The recording's rows with their events. The import's own reader tells which, from a numbered copy."""
        if not (entries := self.sheet.entries):
            return []
        numbered = replace(self.sheet, header=list(self.sheet.header), rows=list(map(list, self.sheet.rows)))
        for number, row in enumerate(numbered.entries):
            numbered.put(row, _ROW_COLUMN, f"row {number}")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "trials.csv"
            path.write_text(numbered.text(), encoding="utf-8")
            is_own = take.own_trial_table is not None
            try:
                events = rows_for(path, take.source, take.recording, self._settings, is_own=is_own).events
            except NotComputable:  # It has no row for this recording.
                return []
            except FileError as error:
                raise FileError(self.path, error.cause) from error
        return [
            (
                entries[int(event.fields[_ROW_COLUMN].removeprefix("row "))],
                Event(event.time_s, event.label, event.duration_s, _without_row(event)),
            )
            for event in events
        ]

    def _add(self, take: Take, trial: Trial, zero_s: float) -> None:
        sheet, row = self.sheet, Row()
        sheet.rows.append(row)
        for name, value in (
            {"condition": trial.condition, "trial": trial.trial} | dict(trial.factors)
        ).items():
            sheet.put_text(row, column_key(name), value)
        if observer := sheet.first_of(*headers.OBSERVERS):
            sheet.put_text(row, observer, take.source.observer)
        if "recording" in sheet.columns or not (observer or take.own_trial_table):
            sheet.put_text(row, "recording", take.source.name)
        self._time(row, trial, zero_s)
        self._name(row, trial)

    def _name(self, row: Row, trial: Trial) -> list[Row]:
        """Say in this row what is shown. Objects that are together in no named scene get a row each."""
        names = trial.objects if trial.object not in self._vocabulary.names else (trial.object,)
        rows = [row, *(list(row) for _ in names[1:])]
        self.sheet.replace(row, *rows)
        header = self.sheet.first_of("object", *headers.LABELS, *headers.OTHER_WORDS_FOR_OBJECT) or "object"
        for own, name in zip(rows, names, strict=True):
            self.sheet.put_text(own, header, name)
            self.sheet.put_text(own, "view", trial.view)
        return rows

    def _time(self, row: Row, trial: Trial, zero_s: float) -> None:
        start, ends, durations = (
            self._columns(words) for words in (headers.STARTS, headers.ENDS, headers.DURATIONS)
        )
        unit_s = _unit_s(start[0], 1.0)
        self.sheet.put_number(row, start[0], (trial.start_s + zero_s) / unit_s)
        if durations and ends[:1] == ["offset"]:
            ends = []  # As for the import, it is then a displacement.
        for name in ends[:1]:
            self.sheet.put_number(row, name, (trial.end_s + zero_s) / _unit_s(name, unit_s))
        for name in durations[:1] if ends or durations else ["duration_s"]:
            self.sheet.put_number(row, name, (trial.end_s - trial.start_s) / _unit_s(name, unit_s))

    def _zero_s(self, take: Take, rows: Sequence[tuple[Row, Event]]) -> float:
        """What the table's clock read when the recording began."""
        if not (starts := self._columns(headers.STARTS)):
            raise FileError(self.path, "it needs a column 'start_s'")
        if any(":" in self.sheet.cell(row, starts[0]) for row in self.sheet.entries[:1]):
            raise FileError(self.path, "its times are times of day, so change it in a spreadsheet")
        if not rows:
            is_trackers = self._settings.table_clock == "tracker" or "timestamp" in starts[0]
            return take.recording.clock.start_s if is_trackers or starts[0].endswith("_ns") else 0.0
        row, event = rows[0]
        try:
            stated = float(self.sheet.cell(row, starts[0]).replace(",", "."))
        except ValueError as error:
            raise FileError(self.path, f"write {starts[0]} without separators of thousands") from error
        return stated * _unit_s(starts[0], 1.0) - event.time_s

    def _columns(self, words: tuple[str, ...]) -> list[str]:
        return _time_columns(tuple(self.sheet.columns), words)


@functools.lru_cache(64)
def _time_columns(columns: tuple[str, ...], words: tuple[str, ...]) -> list[str]:
    """Those with a unit come first."""
    found = [name for word in words for name in columns if headers.names_time(name, word)]
    return sorted(found, key=lambda name: not _unit_s(name, 0.0))


def _write_as_trials_csv(study: Study, table: _Table) -> None:
    """Another table of that name, such as a workbook, is kept under a new one."""
    present, target = table_named(study.path, "trials"), study.path / "trials.csv"
    if present is None or (present == table.path and present.suffix.lower() != ".xlsx"):
        write_text(present or target, table.sheet.text())
        return
    names = (present.with_stem(f"earlier-trials-{number}") for number in itertools.count(1))
    aside = present.rename(next(name for name in names if not name.exists()))
    try:
        write_text(target, table.sheet.text())
    except FileError:
        aside.rename(present)
        raise


def _trials_or_none(take: Take) -> list[Trial]:
    try:
        return take.trials
    except GazecastError:
        return []


def _fits_both_clocks(take: Take) -> bool:
    return 0 < abs(take.recording.clock.start_s) < take.recording.duration_s + 1


def _starts(event: Event, trial: Trial) -> bool:
    return not is_look(event) and -_SAME_S <= event.time_s - trial.start_s <= SAME_TIME_S


def _is_same(meant: Trial, read: Trial) -> bool:
    apart_s = max(abs(meant.start_s - read.start_s), abs(meant.end_s - read.end_s))
    return set(meant.objects) == set(read.objects) and apart_s <= _SAME_S


def _unit_s(column: str, otherwise: float) -> float:
    return headers.SECONDS_IN.get(column.rpartition("_")[2], otherwise)


def _without_row(event: Event) -> dict[str, str]:
    return {name: value for name, value in event.fields.items() if name != _ROW_COLUMN}
