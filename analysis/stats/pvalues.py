"""P-values, their adjustment, and the table and verdict that the tests share."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import counted

ALPHA = 0.05
P_COLUMNS = ("p", "p_adjusted", "p_paper")
Row = Mapping[str, object]
_SMALLEST_SHOWN = 0.001


def p_text(p: float | None) -> str:
    """A p-value for people to read: never zero, and never rounded onto or across the level.

    >>> [p_text(p) for p in (0.00002, 0.0123, 0.04996, 0.27)]
    ['<0.001', '0.012', '0.04996', '0.27']
    """
    if p is None or np.isnan(p):
        return ""
    if p < _SMALLEST_SHOWN:
        return f"<{_SMALLEST_SHOWN}"
    if round(p, 3) >= 0.1:
        return f"{p:.2f}"
    for digits in (3, 4, 5):
        if round(p, digits) != ALPHA:
            return f"{p:.{digits}f}"
    return f"<{ALPHA}" if p < ALPHA else f"{ALPHA:.3f}"


def p_statement(p: float, name: str = "p") -> str:
    """Such as 'p = 0.012' or 'p < 0.001'."""
    text = p_text(p)
    return f"{name} < {text[1:]}" if text.startswith("<") else f"{name} = {text}"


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


def jackknife_margin(left_out: Floats, least_error: float = 0.0) -> float:
    """Half the width of a 95% interval, from an estimate's values with each observer left out in turn."""
    freedom = len(left_out) - 1
    error = max(float(np.sqrt(freedom * np.var(left_out))), least_error)
    return float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2) * error)


def finding_in(table: pl.DataFrame, claim: str, effect: str, effect_title: str, style: str = "+z.2f") -> str:
    """`claim` says what a significant row means, as in 'observers agree'.

    Where no row is, that is no evidence against the claim, so the column `effect` follows with its interval.
    """
    tested = table.filter(pl.col("p").is_not_null())
    if tested.is_empty():
        return ""
    found = int((tested["p_adjusted"] < ALPHA).sum())
    among = counted(len(tested), "object" if tested["object"].is_unique().all() else "object view")
    untested = f"; {len(table) - len(tested)} more could not be tested" if len(tested) < len(table) else ""
    if found:
        return f"{claim[0].upper()}{claim[1:]} on {found} of {among} (adjusted p < {ALPHA}){untested}."
    widest = tested.sort(f"{effect}_high").row(-1, named=True)
    value, low, high = (format(widest[effect + end], style) for end in ("", "_low", "_high"))
    size = "is" if len(tested) == 1 else f"has its highest upper limit on {widest['object']}, where it is"
    return (
        f"There is too little evidence that {claim} on {'any of ' if len(tested) > 1 else ''}{among} "
        f"(adjusted p ≥ {ALPHA}){untested}. {effect_title} {size} {value} (95% interval {low} to {high})."
    )
