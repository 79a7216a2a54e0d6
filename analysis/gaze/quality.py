"""What the fixations alone say about each observer's data."""

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import groups
from gazecast.analysis.study.hit_table import map_fixations, with_shared_factors
from gazecast.analysis.study.hits import HIT_NAMES, MappingParameters
from gazecast.analysis.study.ids import distinct, ranks
from gazecast.analysis.study.study import Study


def fixation_quality(study: Study, parameters: MappingParameters | None = None) -> pl.DataFrame:
    """Per observer: trials, fixations, their median duration, and the shares of each kind of hit and of exclusions."""
    fixations, table = study.fixations, map_fixations(study, parameters)
    found = table.group_by("observer").agg(
        pl.len().alias("fixations"),
        pl.col("duration_s").median().alias("median_duration_s"),
        *((pl.col("hit") == kind).mean().alias(kind) for kind in HIT_NAMES.tolist()),
        pl.col("excluded").mean(),
    )
    observer = ranks(fixations.observer)
    trials = np.bincount([observer[rows[0]] for rows in fixations.trials()])
    observers = pl.DataFrame({"observer": distinct(fixations.observer), "trials": trials})
    return with_shared_factors(
        observers.join(found, "observer", maintain_order="left"), fixations, groups(observer)
    )
