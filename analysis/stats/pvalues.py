"""P-values, their adjustment, and the table and verdict that the tests share."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import counted

ALPHA = 0.05
Row = Mapping[str, object]


def sampled_p(observed: float, null: Floats) -> float:
    """The share of draws at least as large. It counts the observed value, so it is never zero."""
    tolerance = 1e-9 * max(abs(observed), float(np.abs(null).max()))
    return (1 + int((null >= observed - tolerance).sum())) / (1 + len(null))


def holm(p: Floats) -> Floats:
    """Holm's adjustment over the values that are not NaN."""
    known = np.flatnonzero(np.isfinite(p))
    order = known[np.argsort(p[known], kind="stable")]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def table_of(rows: Sequence[Row], **kinds: type[pl.DataType]) -> pl.DataFrame:
    """Rows with object, view, these columns and a note. What a row lacks is blank. `p_adjusted` is filled in."""
    schema: dict[str, type[pl.DataType]] = {
        "object": pl.String,
        "view": pl.String,
        **kinds,
        "note": pl.String,
    }
    table = pl.DataFrame([[row.get(name) for name in schema] for row in rows], schema, orient="row")
    if "p_adjusted" in kinds:
        table = table.with_columns(p_adjusted=holm(table["p"].to_numpy()))
    return table.fill_nan(None)


def finding_in(table: pl.DataFrame, claim: str, claim_if_none: str) -> str:
    """One sentence. `claim` says what a significant row means, as in 'Observers agree'."""
    tested = table.filter(pl.col("p").is_not_null())
    found = int((tested["p_adjusted"] < ALPHA).sum())
    among = counted(len(tested), "object" if tested["object"].is_unique().all() else "object view")
    sentence = f"{claim} on {found} of {among}" if found else f"{claim_if_none} on any of {among}"
    untested = f"; {len(table) - len(tested)} more could not be tested" if len(tested) < len(table) else ""
    return f"{sentence} (adjusted p < {ALPHA}){untested}."
