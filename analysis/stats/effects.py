"""From the tables of a test to one estimate for each object."""

import numpy as np
import polars as pl

from gazecast.analysis.stats.answers import observers_of
from gazecast.analysis.stats.crossed import Estimate, averaged, observer_mean
from gazecast.analysis.study.study import Study

_CASE = ("object", "view", "scene", "side")


def object_estimates(
    study: Study, cases: pl.DataFrame, by_observer: pl.DataFrame, effect: pl.Expr, *, of_pairs: bool = False
) -> dict[str, Estimate]:
    """The mean effect on each object, over its views and scenes, and within each over its observers.

    An object whose observers have no effect of their own, as with pooled gaze, takes that of its rows in `cases`.
    """
    names = observers_of(study)
    numbers, parts = {name: at for at, name in enumerate(names)}, dict[str, list[Estimate]]()
    each = _effects(by_observer, effect)
    for key, rows in each.group_by([name for name in _CASE if name in each], maintain_order=True):
        values = np.full(len(names), np.nan)
        values[[numbers[name] for name in rows["observer"]]] = rows["effect"].to_numpy()
        parts.setdefault(str(key[0]), []).append(observer_mean(values, of_pairs=of_pairs))
    rest = _effects(cases, effect).filter(~pl.col("object").is_in(list(parts)))
    for name, value in rest["object", "effect"].iter_rows():
        parts.setdefault(name, []).append(
            Estimate(value, np.zeros(len(names)), np.zeros(len(names), bool), 0.0)
        )
    return {name: averaged(parts[name]) for name in study.objects if name in parts}


def _effects(table: pl.DataFrame, effect: pl.Expr) -> pl.DataFrame:
    """The rows that have the effect."""
    is_there = set(effect.meta.root_names()) <= set(table.columns)
    return table.with_columns(effect=effect if is_there else pl.lit(np.nan)).filter(
        pl.col("effect").is_finite()
    )
