"""Numbers as people and spreadsheets write them."""

import re

import polars as pl

from gazecast.analysis.core.arrays import Floats

MISSING = ["", "nan", "-nan", "nan(ind)", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", ".", "-"]

_NUMBER = re.compile(r"[-+−]?([\d.,' \xa0\u202f]*\d[.,]?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def decimal_mark(cells: pl.DataFrame) -> str | None:
    """'.' or ',' where some cell settles it. 1,234 and 1.234 do not: each could be a thousand."""

    def occurs(mark: str) -> bool:
        decimals = (
            rf"^[-+−]?((0?|\d{{4,}}|[\d.,]+[^\d{mark}]\d{{3}})[{mark}]\d+|\d+[{mark}](\d{{1,2}}|\d{{4,}}))"
        )
        found = pl.all().str.contains(decimals + r"([eE][-+]?\d+)?$").any()
        return bool(cells.select(pl.any_horizontal(found)).item())

    return next((mark for mark in ",." if occurs(mark)), None)


def may_hold_thousands(column: pl.Series) -> bool:
    """990 beside 1,010: whoever leaves out the decimals of the first would not pad those of the second."""
    return all(column.str.contains(form).any() for form in (r"^-?[1-9]\d\d$", r"^-?[1-9]\d{0,2},\d\d0$"))


def parse_numbers(column: pl.Series, mark: str) -> pl.Series:
    """Floats, and null where a cell is not a number with this decimal mark."""
    grouping = rf"[{'.' if mark == ',' else ','}' \xa0\u202f]"
    cell = pl.first().str.replace("−", "-", literal=True)
    grouped = cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$")
    plain = pl.when(grouped).then(cell.str.replace_all(grouping, "")).otherwise(cell)
    if mark == ",":
        plain = plain.str.replace(",", ".", literal=True)
    return column.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()


def loose_numbers(cells: pl.Series) -> Floats:
    """A column's values for a first look, with NaN for whatever is no number."""
    return parse_numbers(cells, "," if cells.str.contains(r"\d,\d+$").any() else ".").to_numpy()
