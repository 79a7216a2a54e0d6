"""Writing an observer's column or a trial's factor into the table that it belongs to."""

import dataclasses
import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Texts
from gazecast.analysis.core.errors import FileError, GazecastError, counted, joined
from gazecast.analysis.files.cell_edits import FileEdit, content_of, refuse_unwritable, with_cells
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.tables import read_table, table_text
from gazecast.analysis.study import trial_headers
from gazecast.analysis.study.factors import (
    NO_VALUE,
    FactorTable,
    as_matched,
    read_factor_cells,
    read_participants,
    read_trial_factors,
)
from gazecast.analysis.study.fixation_file import REQUIRED_COLUMNS, read_fixations
from gazecast.analysis.study.fixations import FIRST_TRIAL, TRIAL_IDS, Fixations, TrialKey
from gazecast.analysis.study.ids import distinct, folded, respelled
from gazecast.analysis.study.selection import TRIAL_KEY
from gazecast.analysis.study.settings import locked
from gazecast.analysis.study.study import Study, is_imported, open_study

_LONGEST_VALUE = 250
_RESERVED = (*TRIAL_IDS, *trial_headers.OBSERVERS, *trial_headers.OTHER_WORDS_FOR_OBJECT, TRIAL_KEY)


def new_column(study: Study, name: str, *, of_trials: bool) -> str:
    """The name under which a typed one would be saved, if it is free."""
    if not (column := column_key(name)) or not any(map(str.isalpha, column)):
        raise GazecastError("A column's name needs a letter, as in 'group'.")
    if column in _RESERVED or (of_trials and trial_headers.is_for_the_import(column)):
        raise GazecastError(f"'{column}' has a meaning of its own in a study's tables; choose another name.")
    tables = filter(None, (study.participants, study.trial_factors))
    if column in study.fixations.factors or any(column in table.columns for table in tables):
        raise GazecastError(f"The study has a column '{column}' already.")
    return column


def set_for_observers(folder: Path, column: str, observers: Collection[str], value: str) -> FileEdit:
    """Write a value into `participants.csv`, which is made if there is none. The edit that is returned is done."""
    with locked(folder):
        study = open_study(folder)
        chosen = np.isin(study.recorded.observer, list(observers))
        everyone = pl.DataFrame({"observer": distinct(study.recorded.observer)})
        return _save(study, "participants", column, chosen, value, everyone)


def set_for_trials(folder: Path, column: str, trials: Collection[TrialKey], value: str) -> FileEdit:
    """Write a value into `fixations.csv` if the factor stands there, or else into `trials.csv`."""
    with locked(folder):
        study = open_study(folder)
        wanted, chosen = set(trials), np.zeros(len(study.fixations), bool)
        rows_of_trials = study.fixations.trials()
        firsts = np.array([rows[0] for rows in rows_of_trials], int)
        keys = zip(*(getattr(study.fixations, name)[firsts].tolist() for name in TRIAL_IDS), strict=True)
        for rows, key in zip(rows_of_trials, keys, strict=True):
            chosen[rows] = key in wanted
        kind = "fixations" if column in study.recorded.factors else "trials"
        return _save(study, kind, column, chosen, value, _telling_ids(study.recorded[firsts]))


def replay(edit: FileEdit) -> None:
    """Write an earlier edit again, or its reverse. It is refused if the file has changed since."""
    with locked(edit.path.parent):
        edit.write()


def _save(
    study: Study, kind: str, column: str, chosen: Bools, value: str, first_rows: pl.DataFrame
) -> FileEdit:
    """`chosen` are the fixations that get the value, and `first_rows` what a new file starts with."""
    path, value = study.files.tables.get(kind, study.path / f"{kind}.csv"), " ".join(value.split())
    if len(value) > _LONGEST_VALUE:
        raise GazecastError(f"A value can have up to {_LONGEST_VALUE} characters.")
    refuse_unwritable(path)
    if kind == "fixations" and is_imported(path):
        cause = f"the import wrote its column '{column}'; change it in the table of trials, and import again"
        raise FileError(path, cause)
    if kind == "trials" and not path.exists() and _has_recordings(study):
        cause = "there is none yet; any change in Recordings › Mark trials makes it from the recordings"
        raise FileError(path, cause)
    before = content_of(path)
    # The study is tried with a draft first, so that no edit can leave it unreadable or mean something else.
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / path.name
        try:
            draft.write_bytes(before or table_text(first_rows).encode())
            draft.write_bytes(after := _edited(study, kind, draft, column, chosen, value))
            _check(study, _with_table(study, kind, draft), draft, column, chosen, value)
        except FileError as error:
            raise FileError(path, error.cause) from error
    edit = FileEdit.between(path, before, after)
    edit.write()
    return edit


def _edited(study: Study, kind: str, draft: Path, column: str, chosen: Bools, value: str) -> bytes:
    content, fixations = draft.read_bytes(), study.recorded
    if kind == "fixations":
        return with_cells(
            read_table(draft, REQUIRED_COLUMNS), content, column, value, np.flatnonzero(chosen).tolist()
        )
    table, header = read_factor_cells(draft, of_trials=kind == "trials")
    named = (
        read_participants(draft)
        if kind == "participants"
        else as_matched(fixations, read_trial_factors(draft))
    )
    if not named.ids:
        raise FileError(
            draft, "it names neither observers nor objects, so no row can be told to be a trial's"
        )
    row_of = named.row_for(fixations)
    rows = np.setdiff1d(row_of[chosen], -1)
    if (sharing := np.isin(row_of, rows) & ~chosen).any():
        row = row_of[sharing][0]
        trials = counted(len(fixations[row_of == row].trials()), "trial")
        raise FileError(draft, f"line {table.lines[row]} stands for {trials}; choose them all to change it")
    absent = fixations[chosen & (row_of < 0)]
    if len(absent) and kind == "trials" and _has_recordings(study):
        raise FileError(
            draft, f"it has no row for {joined(*absent.key(0))}; add it with Recordings › Mark trials"
        )
    headers = {"observer": header}
    if "object" not in table:
        headers["object"] = next((name for name in trial_headers.OTHER_WORDS_FOR_OBJECT if name in table), "")
    ids = pl.DataFrame({headers.get(name, name): getattr(absent, name) for name in named.ids})
    new_rows = ids.unique(maintain_order=True).to_dicts()
    return with_cells(table, content, column, value, _with_twins(named, rows.tolist()), new_rows)


def _with_twins(table: FactorTable, rows: list[int]) -> list[int]:
    """These rows, and those that repeat their ids."""
    keys = list(zip(*(cells.tolist() for cells in table.ids.values()), strict=True))
    wanted = {keys[row] for row in rows}
    return [row for row, key in enumerate(keys) if key in wanted]


def _with_table(study: Study, kind: str, path: Path) -> Study:
    if kind == "participants":
        return dataclasses.replace(study, participants=read_participants(path))
    if kind == "trials":
        return dataclasses.replace(study, trial_factors=read_trial_factors(path))
    return study.with_fixations(read_fixations(path).fixations)


def _check(before: Study, after: Study, path: Path, column: str, chosen: Bools, value: str) -> None:
    """Refuse unless just the chosen fixations have changed, in just this column."""
    blank = np.full(len(chosen), "")
    old, new = before.fixations.columns, after.fixations.columns
    wanted = old | {column: np.where(chosen, "" if value in NO_VALUE else value, old.get(column, blank))}
    for name in wanted.keys() | new.keys():
        meant, got = wanted.get(name, blank), new.get(name, blank)
        if not (np.array_equal(meant, got) or np.array_equal(_plain(meant), _plain(got))):
            raise FileError(path, f"'{name}' would not be read back as it is meant; edit the file itself")


def _plain(cells: Texts) -> Texts:
    """The reader gives a column one letter case and one decimal mark."""
    return respelled(cells, {cell: folded(cell).replace(",", ".") for cell in np.unique(cells).tolist()})


def _telling_ids(trials: Fixations) -> pl.DataFrame:
    unused = {"view": "", "condition": "", "trial": FIRST_TRIAL}
    ids = {name: getattr(trials, name) for name in TRIAL_IDS}
    return pl.DataFrame({name: cells for name, cells in ids.items() if (cells != unused.get(name, "")).any()})


def _has_recordings(study: Study) -> bool:
    return "recordings" in study.settings.tracking or entry_named(study.path, "recordings").is_dir()
