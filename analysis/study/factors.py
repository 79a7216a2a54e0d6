"""The columns that describe observers and trials: `participants.csv`, and what `trials.csv` adds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Ints, Texts
from gazecast.analysis.core.errors import FileError, joined, listed
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study import trial_headers
from gazecast.analysis.study.fixations import FIRST_TRIAL, TRIAL_IDS, Fixations
from gazecast.analysis.study.ids import distinct, in_one_case, respelled, spelled_as

if TYPE_CHECKING:
    from gazecast.analysis.files.tables import Table

NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan")


@dataclass(frozen=True, eq=False)
class FactorTable:
    """Rows that name observers or trials by some of their ids, with further columns for them."""

    path: Path = Path()
    ids: dict[str, Texts] = field(default_factory=dict)
    columns: dict[str, Texts] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def row_for(self, trials: Fixations) -> Ints:
        """Each fixation's row, or -1. Where rows name the same trial, it is the last."""
        return self._rows(trials, reverse=False)

    def joined_to(self, trials: Fixations) -> tuple[dict[str, Texts], list[str]]:
        """Each column's value for each fixation, and the columns in which rows of one trial disagree."""
        last, first = self.row_for(trials), self._rows(trials, reverse=True)
        padded = {name: np.append(cells, "") for name, cells in self.columns.items()}
        unclear = [name for name, cells in padded.items() if (cells[first] != cells[last]).any()]
        return {name: cells[last] for name, cells in padded.items() if name not in unclear}, unclear

    def strangers(self, trials: Fixations) -> list[str]:
        """The observers that it names and who have no fixations."""
        known = distinct(trials.observer)
        return [name for name in distinct(self.ids["observer"]) if not spelled_as(name, known, loose=True)]

    def _rows(self, trials: Fixations, *, reverse: bool) -> Ints:
        # A trial's fixations mostly stand together, so only the first of each run is looked up.
        starts_run = np.arange(len(trials)) == 0
        for name in self.ids:
            starts_run[1:] |= getattr(trials, name)[1:] != getattr(trials, name)[:-1]
        wanted, own = {name: getattr(trials, name)[starts_run].tolist() for name in self.ids}, []
        for name, cells in self.ids.items():
            known = set(wanted[name])
            spellings = {cell: spelled_as(cell, known, loose=True) or cell for cell in distinct(cells)}
            own.append(respelled(cells, spellings).tolist())
        numbered = list(enumerate(zip(*own, strict=True)))
        row_of = {key: row for row, key in (reversed(numbered) if reverse else numbered)}
        rows = np.array([row_of.get(key, -1) for key in zip(*wanted.values(), strict=True)], int)
        return np.asarray(rows[np.cumsum(starts_run) - 1])


def read_participants(path: Path) -> FactorTable:
    return _read(path, of_trials=False)


def read_trial_factors(path: Path) -> FactorTable:
    """What a table of trials adds to fixations from elsewhere. Its faults are for the import to report."""
    try:
        return _read(path, of_trials=True)
    except FileError as error:
        return FactorTable(path, notes=(f"{path.name} adds no factors: {error.cause}.",))


def joined_factors(
    fixations: Fixations, participants: FactorTable | None, trials: FactorTable | None
) -> tuple[dict[str, Texts], list[str]]:
    """The fixations' own factors with those of the two tables, and notes on what does not match."""
    factors = dict(fixations.factors)
    notes: list[str] = []
    if trials is not None and len(fixations):
        columns, mismatches = _of_trials(fixations, trials)
        factors |= columns
        notes += mismatches
    if participants is not None and len(fixations):
        columns, mismatches = _of_participants(replace(fixations, factors=factors), participants)
        factors |= columns
        notes += [*participants.notes, *mismatches]
    return factors, notes


def factor_cells(table: "Table", name: str) -> Texts:
    """A column as text, with one spelling for each value: one letter case, decimal points, and blanks for NA."""
    cells = table.texts(name, allow_empty=True, cut=True)
    spellings = dict.fromkeys(NO_VALUE, "")
    values = [cell for cell in np.unique(cells).tolist() if cell and cell not in spellings]
    if all(re.fullmatch(r"-?\d+([.,]\d+)?", cell) for cell in values):
        spellings |= {cell: cell.replace(",", ".") for cell in values}
    return in_one_case(respelled(cells, spellings))


def unused_parts(table: "Table", columns: Sequence[str] = (), reason: str = "") -> list[str]:
    """Sentences that name these columns, and a workbook's other sheets, as unused."""
    notes = []
    if columns:
        notes.append(f"{table.path.name}: not used, since {reason}: {listed(columns, 20)}.")
    if table.other_sheets:
        notes.append(f"{table.path.name}: the sheets {listed(table.other_sheets)} are not used.")
    return notes


def as_matched(fixations: Fixations, trials: FactorTable) -> FactorTable:
    """A table of trials with the ids by which it names these fixations' trials, and the columns that it adds."""
    lacking = [
        name
        for name in ("view", "condition")
        if name in trials.ids and not (fixations.columns[name] != "").any()
    ]
    new = {name: cells for name, cells in trials.columns.items() if name not in fixations.factors}
    new |= {name: trials.ids[name] for name in lacking}
    ids = {name: cells for name, cells in trials.ids.items() if name not in lacking}
    if (fixations.trial == FIRST_TRIAL).all():  # Then the table's numbers count all trials, and not repeats.
        ids.pop("trial", None)
    if "object" in ids:
        stems = {
            name: PurePath(name).stem
            for name in distinct(ids["object"])
            if name.lower().endswith(MESH_SUFFIXES)
        }
        ids["object"] = respelled(ids["object"], stems)
    return replace(
        trials, ids=ids, columns={name: cells for name, cells in new.items() if (cells != "").any()}
    )


def read_factor_cells(path: Path, *, of_trials: bool) -> tuple["Table", str]:
    """The table, and its column of observers if it has one."""
    from gazecast.analysis.files.tables import read_table

    table = read_table(path)
    header = next((name for name in trial_headers.OBSERVERS if name in table), "")
    return (table, header) if header or of_trials else (read_table(path, ["observer"]), "observer")


def _of_trials(fixations: Fixations, trials: FactorTable) -> tuple[dict[str, Texts], list[str]]:
    """The columns that a table of trials adds, and notes on those that it cannot."""
    table = as_matched(fixations, trials)
    if not table.columns:
        return {}, list(trials.notes)
    columns, unclear = table.joined_to(fixations) if table.ids else ({}, list(table.columns))
    notes, name = list(trials.notes), trials.path.name
    if unclear:
        notes.append(f"{name}: not used, since its ids do not tell its rows apart: {listed(unclear, 20)}.")
    if columns and (unmatched := table.row_for(fixations) < 0).any():
        example = joined(*fixations.key(int(unmatched.argmax())))
        notes.append(f"{name} has no row for trials such as {example}, which lack {listed(columns)}.")
    return {name: cells for name, cells in columns.items() if (cells != "").any()}, notes


def _of_participants(fixations: Fixations, participants: FactorTable) -> tuple[dict[str, Texts], list[str]]:
    """The participants' columns for each fixation, and notes on observers whom only one side has."""
    columns, _ = participants.joined_to(fixations)
    has_row = participants.row_for(fixations) >= 0
    if not has_row.any():
        cause = f"it names {listed(distinct(participants.ids['observer']))}"
        raise FileError(
            participants.path, f"{cause}, but the observers are {listed(distinct(fixations.observer))}"
        )
    for name in columns.keys() & fixations.columns.keys():
        own, theirs = fixations.columns[name], columns[name]
        clash = (own != "") & (theirs != "") & (np.char.lower(own) != np.char.lower(theirs))
        if clash.any():
            row = int(np.argmax(clash))
            cause = (
                f"{name} of '{fixations.observer[row]}' is '{theirs[row]}', but '{own[row]}' in the fixations"
            )
            raise FileError(participants.path, cause)
        columns[name] = np.where(own != "", own, theirs)
    notes, name = [], participants.path.name
    if missing := distinct(fixations.observer[~has_row]):
        notes.append(f"{name} has no row for {listed(missing)}, whose columns are empty.")
    if strangers := participants.strangers(fixations):
        notes.append(f"{name} names {listed(strangers)}, who have no fixations.")
    return columns, notes


def _read(path: Path, *, of_trials: bool) -> FactorTable:
    key = ("factors", path.name, of_trials, cache.digest(read_bytes(path)))
    arrays = cache.stored(key, lambda: _parse(path, of_trials))
    columns = dict(zip(arrays["names"].tolist(), arrays["cells"], strict=True))
    ids = {name: columns.pop(name) for name in (TRIAL_IDS if of_trials else ["observer"]) if name in columns}
    return FactorTable(path, ids, columns, tuple(arrays["notes"].tolist()))


def _parse(path: Path, of_trials: bool) -> cache.Arrays:
    table, header = read_factor_cells(path, of_trials=of_trials)
    columns = {"observer": in_one_case(table.texts(header, allow_empty=of_trials))} if header else {}
    if of_trials:
        columns |= {name: table.texts(name, allow_empty=True) for name in TRIAL_IDS[1:] if name in table}
        if "object" not in table and (
            shown := next((name for name in trial_headers.OTHER_WORDS_FOR_OBJECT if name in table), None)
        ):
            columns["object"] = table.texts(shown, allow_empty=True)
    elif taken := [name for name in ("object", "view", "trial") if name in table]:
        raise FileError(
            path, f"{listed(taken)} belongs to a trial, not to an observer; move it to trials.csv"
        )
    names = [name for name in table.unread() if not (of_trials and trial_headers.is_for_the_import(name))]
    columns |= {name: factor_cells(table, name) for name in names}
    if not of_trials:
        _refuse_contradictions(table, columns)
    return {
        "names": np.array(list(columns), str),
        "cells": np.array(list(columns.values()), str),
        "notes": np.array(unused_parts(table), str),
    }


def _refuse_contradictions(table: "Table", columns: dict[str, Texts]) -> None:
    _, first, labels = np.unique(columns["observer"], return_index=True, return_inverse=True)
    for name, cells in columns.items():
        table.refuse(cells != cells[first][labels], f"its observer has an earlier row with another {name}")
