"""What the measures of regions and of a scene's objects have in common."""

from dataclasses import dataclass

import polars as pl

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.stats.analysis import Result, Sheet
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.hit_table import trial_ids, with_factors
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.selection import Selection

SHEETS = (
    Sheet("Means", "summary"),
    Sheet("Transitions", "transitions", "Give the counts of moves from one place to another instead."),
)


class VisitParameters(Selection, MappingParameters):
    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Selection.model_fields})

    @property
    def words(self) -> str:
        return f"{self.selection.caption() or 'whole trials'} · {self.describe('rule', 'cone_deg')}"


@dataclass(frozen=True, eq=False, kw_only=True)
class VisitResult(Result):
    """`table` has a row for each trial and place, which is a region or an object."""

    transitions: pl.DataFrame
    """Per trial, how often gaze went from one place straight to another."""
    summary: pl.DataFrame
    """Means over trials. The time to the first fixation is the median of those who looked."""


def by_trial(fixations: Fixations, table: pl.DataFrame) -> pl.DataFrame:
    """A table whose `row` is a fixation and which may name an `object`, with the ids and factors of that trial."""
    rows: Ints = table["row"].to_numpy()
    ids = trial_ids(fixations, rows)
    if "object" in table:
        ids = ids.with_columns(table["object"])
    own = table.drop("row", "object", strict=False)
    return with_factors(ids.drop("trial").hstack(own).with_columns(ids["trial"]), fixations, rows)


def means_over_trials(table: pl.DataFrame, *places: str) -> pl.DataFrame:
    return table.group_by(places, maintain_order=True).agg(
        (pl.col("count") > 0).mean().alias("looked"),
        pl.col("^(count|dwell_s|revisits|visible_area_share|dwell_share|exposure_share)$").mean(),
        pl.col("first_fixation_s").median(),
    )
