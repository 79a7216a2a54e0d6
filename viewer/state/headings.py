"""A table as people read it: headings in words, and numbers to sensible digits."""

import re
from collections.abc import Collection
from typing import Any

import polars as pl

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.files.tables import cell_text, filled_columns
from gazecast.analysis.saliency.models import BUILT_IN
from gazecast.analysis.stats.pvalues import P_COLUMNS, p_text
from gazecast.viewer.state.glossary import BY_SUBJECT, COMMON, DETAILS, Term

_UNITS = {"s": "s", "ms": "ms", "deg": "°", "mm": "mm", "px": "px", "hz": "Hz", "percent": "%"}
_MEASURES = {"share": "share of dwell", "dwell_s": "dwell (s)", "count": "number of fixations"}


class Wording:
    """The words for the tables of one analysis or dock, which `subject` names.

    `parameters` say what a result's two sides are. `factors` are the user's own columns, which mean what they say.
    """

    def __init__(
        self,
        subject: str = "",
        parameters: Parameters | None = None,
        factors: Collection[str] = (),
        area_unit: str = "unit²",
    ) -> None:
        self._subject, self._parameters = subject, parameters
        common = {name: term for name, term in COMMON.items() if name not in factors or name in P_COLUMNS}
        self._terms = common | BY_SUBJECT.get(subject, {})
        a, b = _sides(parameters)
        measure = _MEASURES.get(getattr(parameters, "measure", ""), "value")
        self._blanks = {"a": a, "b": b, "measure": measure, "area": area_unit}

    def term(self, column: str) -> Term:
        """A column that the glossary lacks is spelled out from its name, as 'Start (s)' from 'start_s'."""
        if (term := self._terms.get(column)) is None:
            return Term(spelled_out(column))
        title, meaning = (text.format_map(self._blanks) for text in (term.title, term.meaning))
        words = {code: text.format_map(self._blanks) for code, text in term.words.items()}
        return Term(title, meaning, term.form, words)

    def shown(self, table: pl.DataFrame) -> pl.DataFrame:
        """Without the columns that hold nothing, or that repeat another one as a code. Details come last."""
        if self._subject == "compare":
            by = getattr(self._parameters, "by", "")
            table = table.drop(f"{by}_factor" if f"{by}_factor" in table else by, strict=False)
        if self._subject == "leaderboard" and "title" in table:
            table = table.drop("model")
        details = DETAILS.get(self._subject, ())
        return filled_columns(table.select(sorted(table.columns, key=lambda name: name in details)))


class VerbatimWording(Wording):
    """For a preview of the user's own file."""

    def term(self, column: str) -> Term:
        return Term(column)


def text_of(value: Any, column: str, term: Term) -> str:
    if isinstance(value, float) and column in P_COLUMNS and 0 <= value <= 1:
        return p_text(value)
    if isinstance(value, float) and term.form and abs(value) < 1e4:
        return format(value, term.form)
    return term.words.get(value, value) if isinstance(value, str) else cell_text(value)


def spelled_out(name: str) -> str:
    stem, _, ending = name.rpartition("_")
    if stem and ending in _UNITS:
        name = f"{stem} ({_UNITS[ending]})"
    words = re.sub(r"_factor$", " (your column)", name).replace("_", " ")
    return words[:1].upper() + words[1:]


def readable(table: pl.DataFrame, wording: Wording) -> tuple[list[Term], list[list[str]]]:
    """The headings and the rows of a table, as text."""
    table = wording.shown(table)
    terms = [wording.term(name) for name in table.columns]
    return terms, [list(map(text_of, row, table.columns, terms)) for row in table.iter_rows()]


def _sides(parameters: Parameters | None) -> list[str]:
    a, b = getattr(parameters, "a", ()), getattr(parameters, "b", ())
    if isinstance(a, str) and isinstance(b, str):
        return [BUILT_IN[model].title if model in BUILT_IN else model for model in (a, b)]
    titles: list[str] = getattr(parameters, "side_titles", None) or getattr(parameters, "titles", [])
    if not (a and b and titles):
        return ["side A", "side B"]
    # 'expert' is enough, where 'trial 2' must stay.
    is_plain = len(a) == len(b) == 1 and all(len(value) > 2 and value[0].isalpha() for value in (*a, *b))
    return [*a, *b] if is_plain else titles
