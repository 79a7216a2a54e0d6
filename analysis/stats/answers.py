"""What the analyses of docs/questions.md share: their sample of observers, their tables and their wording."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.stats.crossed import Interval
from gazecast.analysis.stats.pvalues import ALPHA, Row, holm
from gazecast.analysis.stats.shares import Sample
from gazecast.analysis.study.hit_table import with_shared_factors
from gazecast.analysis.study.ids import distinct, ranks
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

_FEW_OBJECTS = 5  # Student's t is 40% above its limit here, and more than twice it with three.
_TEXTS = (
    "observer",
    "object",
    "view",
    "scene",
    "region",
    "side",
    "test",
    "measure",
    "score",
    "sampled",
    "note",
)
_COUNTS = (
    "observers",
    "observers_a",
    "observers_b",
    "objects",
    "trials",
    "wins",
    "needed",
    "needed_low",
    "needed_high",
)


def sample_of(study: Study, rows: Ints) -> Sample:
    """The observers of these fixations, numbered alike throughout the study."""
    numbers = cache.remembered(
        ("observer numbers", study.fingerprint), lambda: ranks(study.fixations.observer)
    )
    return Sample(numbers[rows], int(numbers.max(initial=-1)) + 1)


def observers_of(study: Study) -> list[str]:
    """Their names, by the numbers of `sample_of`."""
    return distinct(study.fixations.observer)


def chosen_rows(study: Study, selection: Selection, objects: Sequence[str]) -> Ints:
    """The included fixations that the selection takes, in trials that showed any of these objects."""
    taken = study.included & selection.resolved(study.fixations).takes(study.fixations)
    rows = np.unique(np.concatenate([np.zeros(0, int), *map(study.rows_of, objects)]))
    return np.asarray(rows[taken[rows]])


def answer_table(study: Study, columns: str, rows: Sequence[Row], members: Sequence[Ints]) -> pl.DataFrame:
    """These columns, given with spaces, and then the factors that each row's fixations have in common.

    What a row lacks is blank, and `p_adjusted` is filled in.
    """
    schema = {
        name: pl.String if name in _TEXTS else pl.Int64 if name in _COUNTS else pl.Float64
        for name in columns.split()
    }
    table = pl.DataFrame([[row.get(name) for name in schema] for row in rows], schema, orient="row")
    if "p_adjusted" in schema:
        table = table.with_columns(p_adjusted=holm(table["p"].to_numpy()))
    table = table.fill_nan(None)
    return with_shared_factors(table, study.fixations, members) if len(rows) else table


def few_objects(table: pl.DataFrame) -> str:
    """A further sentence, if a row of `objects` and `p` is undecided and has few objects."""
    counts = table.filter(pl.col("p") >= ALPHA, pl.col("objects").is_between(2, _FEW_OBJECTS))["objects"]
    return f" With only {counts[0]} objects, little can be said of others." if len(counts) else ""


def interval_in(row: Row, name: str) -> Interval:
    return Interval(*np.array([row[name], row["low"], row["high"], row["p"]], float).tolist())


def in_words(found: Interval, form: str = "z.2f") -> str:
    """Such as '0.21 (95% interval 0.10 to 0.32)'."""
    if math.isnan(found.low):
        return f"{found.value:{form}} (too few for an interval)"
    return f"{found.value:{form}} (95% interval {found.low:{form}} to {found.high:{form}})"
