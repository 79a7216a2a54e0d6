"""`fixations.csv`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import length, unit
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.study.factors import factor_cells, unused_parts
from gazecast.analysis.study.fixations import (
    COVERED_COLUMN,
    DIRECTION_COLUMNS,
    EYE_COLUMNS,
    FIRST_TRIAL,
    Fixations,
)
from gazecast.analysis.study.ids import in_one_case
from gazecast.analysis.study.plausibility import timing_faults
from gazecast.analysis.study.repeats import as_trials

if TYPE_CHECKING:
    from gazecast.analysis.files.tables import Table

REQUIRED_COLUMNS = ("observer", "object", "onset_s", "duration_s", *EYE_COLUMNS, *DIRECTION_COLUMNS)
_SHORTEST_WORD = 3  # The conditions 'aB' and 'Ab' may be two, but 'grasp' and 'Grasp' are one.


class FixationFile(NamedTuple):
    fixations: Fixations
    notes: list[str]
    """What in the file is not used."""
    had_repeats: bool
    """Whether it told repeats apart by conditions such as 'grasp repeat 2'."""
    faults: dict[str, str]
    """By check, why its times cannot be those of fixations."""


def read_fixations(path: Path) -> FixationFile:
    """Cached, so that a second launch does not even load the table library."""
    arrays = dict(
        cache.stored(("fixations", path.name, cache.digest(read_bytes(path))), lambda: _parse(path))
    )
    factors = dict(zip(arrays.pop("factor_names").tolist(), arrays.pop("factor_cells"), strict=True))
    notes, had_repeats = arrays.pop("notes").tolist(), bool(arrays.pop("had_repeats"))
    faults = dict(arrays.pop("faults").tolist())
    return FixationFile(Fixations(**arrays, factors=factors, scenes={}), notes, had_repeats, faults)


def write_fixations(path: Path, fixations: Fixations) -> None:
    from gazecast.analysis.files.tables import write_table

    write_table(path, fixations.to_table())


def written_digest(path: Path) -> str:
    """By which `import.json` knows the file that it wrote. Git may change line ends, which is no edit."""
    return cache.digest(read_bytes(path).replace(b"\r\n", b"\n"))


def _parse(path: Path) -> cache.Arrays:
    from gazecast.analysis.files.tables import read_table

    table = read_table(path, REQUIRED_COLUMNS)
    written = _required(table)
    fixations = written if "trial" in table else as_trials(written)
    first_of_trial = np.zeros(len(fixations), int)
    for rows in fixations.trials():
        first_of_trial[rows] = rows[0]
    others = {name: factor_cells(table, name) for name in table.unread()}
    varying = [name for name, cells in others.items() if (cells != cells[first_of_trial]).any()]
    factors = {name: cells for name, cells in others.items() if name not in varying and (cells != "").any()}
    columns = {column.name: getattr(fixations, column.name) for column in dataclasses.fields(fixations)}
    del columns["factors"], columns["scenes"]
    return columns | {
        "factor_names": np.array(list(factors), str),
        "factor_cells": np.array(list(factors.values()), str),
        "notes": np.array(unused_parts(table, varying, "a factor must be constant within each trial"), str),
        "had_repeats": np.array(fixations is not written),
        "faults": np.array(list(timing_faults(fixations, table.lines, others).items()), str),
    }


def _required(table: "Table") -> Fixations:
    direction, duration_s = table.numbers(*DIRECTION_COLUMNS), table.numbers("duration_s")
    table.refuse(length(direction) == 0, "the direction is (0, 0, 0)")
    table.refuse(duration_s < 0, "duration_s is {}, which is negative", "duration_s")
    trial = table.texts("trial", allow_empty=True)
    return Fixations(
        observer=in_one_case(table.texts("observer")),
        object=table.texts("object"),
        view=in_one_case(table.texts("view", allow_empty=True), shortest=_SHORTEST_WORD),
        condition=in_one_case(table.texts("condition", allow_empty=True), shortest=_SHORTEST_WORD),
        trial=np.where(trial == "", FIRST_TRIAL, trial),
        onset_s=table.numbers("onset_s"),
        duration_s=duration_s,
        eye=table.numbers(*EYE_COLUMNS),
        direction=unit(direction),
        covered=table.numbers(COVERED_COLUMN, allow_missing=True) > 0
        if COVERED_COLUMN in table
        else np.zeros(len(table), bool),
    )
