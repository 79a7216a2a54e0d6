"""Dwell in places and moves between them, trial by trial. A place is a region or an object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Bools, Ints
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.selection import Selection

ELSEWHERE = "(elsewhere)"
_MEASURES = {"count": pl.Int64, "dwell_s": pl.Float64, "first_fixation_s": pl.Float64, "revisits": pl.Int64}


class Visits(NamedTuple):
    """In both tables, `row` is a fixation of the trial."""

    measures: pl.DataFrame
    """For each trial and `place`: count, dwell_s, first_fixation_s and revisits."""
    moves: pl.DataFrame
    """For each trial, `from` and `to`: count."""


def visits(fixations: Fixations, places: Sequence[str], inside: Bools, selection: Selection) -> Visits:
    """`inside` says for each place and fixation whether it lies there. A trial with none in the window has rows too."""
    taken, dwell_s, states = selection.takes(fixations), selection.dwell_s(fixations), [*places, ELSEWHERE]
    measures, moves = [], []
    for trial in fixations.trials():
        rows, row = trial[taken[trial]], int(trial[0])
        for place, is_there in zip(places, inside[:, rows], strict=True):
            there = rows[is_there]
            first_s = float(fixations.onset_s[there[0]]) if len(there) else None
            entries = int((np.diff(is_there.astype(int), prepend=0) > 0).sum())
            measures.append(
                (row, place, len(there), float(dwell_s[there].sum()), first_s, max(entries - 1, 0))
            )
        counts = _moves(np.vstack([inside[:, rows], ~inside[:, rows].any(axis=0)]))
        moves += [(row, states[a], states[b], int(counts[a, b])) for a, b in np.argwhere(counts)]
    return Visits(
        pl.DataFrame(measures, {"row": pl.Int64, "place": pl.String, **_MEASURES}, orient="row"),
        pl.DataFrame(
            moves, {"row": pl.Int64, "from": pl.String, "to": pl.String, "count": pl.Int64}, orient="row"
        ),
    )


def _moves(states: Bools) -> Ints:
    """From each state that a step leaves to each that it enters."""
    before, after = states[:, :-1], states[:, 1:]
    return np.asarray((before & ~after).astype(int) @ (after & ~before).T.astype(int))
