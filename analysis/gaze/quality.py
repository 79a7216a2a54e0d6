"""What the fixations alone say about each observer's data."""

import polars as pl

from gazecast.analysis.gaze.mapping import HIT_NAMES, MappingParameters, map_fixations
from gazecast.analysis.study.fixations import distinct
from gazecast.analysis.study.study import Study


def fixation_quality(study: Study, parameters: MappingParameters | None = None) -> pl.DataFrame:
    """Per observer: trials, fixations, their median duration, and the shares of each kind of hit and of exclusions."""
    table = map_fixations(study, parameters).with_columns(condition=study.fixations.condition)
    found = table.group_by("observer").agg(
        pl.struct("object", "view", "condition").n_unique().alias("trials"),
        pl.len().alias("fixations"),
        pl.col("duration_s").median().alias("median_duration_s"),
        *((pl.col("hit") == kind).mean().alias(kind) for kind in HIT_NAMES.tolist()),
        pl.col("excluded").mean(),
    )
    return pl.DataFrame({"observer": distinct(study.fixations.observer)}).join(
        found, "observer", maintain_order="left"
    )
