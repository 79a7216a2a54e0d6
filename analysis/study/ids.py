"""Names and ids, as people spell and sort them."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from gazecast.analysis.core.arrays import Ints, Texts

if TYPE_CHECKING:
    import polars as pl

_WHOLE = r"-?(0|[1-9]\d{0,17})"
_DECIMAL = _WHOLE + r"(\.\d+)?"


def distinct(ids: Texts | list[str]) -> list[str]:
    """The different ids as people sort them: 'p2' before 'p10', and without regard to case."""

    def reading_order(name: str) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", name.casefold())
        return [part.zfill(20) if part.isdecimal() else part for part in parts], name

    return sorted(np.unique(np.asarray(ids, dtype=str)).tolist(), key=reading_order)


def ranks(ids: Texts) -> Ints:
    """Each id's place in `distinct(ids)`."""
    names, labels = np.unique(ids, return_inverse=True)
    place = {name: at for at, name in enumerate(distinct(names))}
    return np.array([place[name] for name in names.tolist()], int)[labels]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def loosely(name: str) -> str:
    """What is left of an id without case, separators, and the zeros that spreadsheets add or drop."""
    if re.fullmatch(_DECIMAL, number := name.replace(",", ".")):
        return repr(float(number)).removesuffix(".0")
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"(?<=[^\W\d])[\s_-]+|[\s_-]+(?=[^\W\d])", "", folded(name)))


def spelled_as(name: str, names: Collection[str], *, loose: bool = False) -> str | None:
    """The name itself, or else the only one of `names` that differs from it in case or, if `loose`, by a slip."""
    if name in names:
        return name
    for simplified in (folded, loosely) if loose else (folded,):
        if alike := [other for other in names if simplified(other) == simplified(name)]:
            return alike[0] if len(alike) == 1 else None
    return None


def respelled(ids: Texts, spellings: Mapping[str, str]) -> Texts:
    """The ids with those in `spellings` replaced."""
    names, labels = np.unique(ids, return_inverse=True)
    return np.array([spellings.get(name, name) for name in names.tolist()], str)[labels]


def in_one_case(ids: Texts, *, shortest: int = 1) -> Texts:
    """Ids that differ only in letter case, all spelled as the most frequent of them is. Ids under `shortest` stay."""
    names, counts = np.unique(ids, return_counts=True)
    commonest = {folded(name): name for name in names[np.argsort(counts, kind="stable")].tolist()}
    return respelled(ids, {name: commonest[folded(name)] for name in names.tolist() if len(name) >= shortest})


def typed_column(name: str, cells: Texts) -> "pl.Series":
    """A factor for a table of results: numbers where all its cells are, so that '007' stays text."""
    import polars as pl

    column = pl.Series(name, cells, pl.String).replace("", None)
    for pattern, kind in ((_WHOLE, pl.Int64), (_DECIMAL, pl.Float64)):
        if column.count() and column.str.contains(f"^{pattern}$").all():
            return column.cast(kind)
    return column
