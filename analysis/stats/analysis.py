"""What an analysis declares about itself, and what it returns."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from gazecast.analysis.core.catalogue import CATALOGUE, Entry
from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.study.study import Study

Choices: TypeAlias = Mapping[str, Mapping[str, str]]
"""For parameters that name something in the study: their possible values, with titles."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """An analysis's numbers and what they mean."""

    parameters: Parameters
    """All that were used, with the study's defaults filled in."""
    table: pl.DataFrame
    finding: str
    """What the numbers mean, in one plain sentence."""
    caption: str
    """The parameters behind it, in a line."""
    methods: str = ""
    """Sentences for a paper."""
    obstacle: str = ""
    """Why no row could be computed, if none could."""

    @property
    def computed(self) -> bool:
        return not self.obstacle

    @property
    def verdict(self) -> str:
        return self.finding if self.computed else f"There is no result. {self.obstacle}"


class Plot(NamedTuple):
    title: str
    drawing: str
    """A name in the viewer's `DRAWINGS`: 'intervals', 'dots', 'curves' and 'grid' suit any table."""
    of: str = "table"
    """The result's table that it shows."""
    options: Mapping[str, str] = {}
    """Which column plays which part, and the axes' labels."""


class Sheet(NamedTuple):
    """A result's table besides `table`."""

    title: str
    attribute: str
    option_help: str = ""
    """With this, the command has an option of the attribute's name."""
    takes_path: bool = False
    """Whether that option names a further file. Otherwise it puts this table in the main one's place."""


@dataclass(frozen=True)
class Analysis:
    """A module in `CATALOGUE` has one of these as `ANALYSIS`."""

    parameters: type[Parameters]
    run: Callable[[Study, Any, Progress], Result]
    question: str
    """What it answers, for its dialog."""
    plots: tuple[Plot, ...] = ()
    sheets: tuple[Sheet, ...] = ()
    brief: Callable[[Any], list[pl.DataFrame]] = lambda result: [result.table]
    """The tables to print and to put in the report."""
    hidden: tuple[str, ...] = ()
    """Parameters that its dialog leaves out."""
    choices: Callable[[Study], Choices] = field(default=lambda study: {})
    in_report: Callable[[Study], bool] = field(default=lambda study: True)
    """Whether the report runs it unasked."""
    from_results: Callable[[Study, Sequence[Result]], Result] | None = None
    """If it sums up other analyses: what the report calls with their results, so that they do not run twice."""


def analysis_of(entry: Entry) -> Analysis:
    analysis: Analysis = importlib.import_module(f"gazecast.analysis.{entry.module}").ANALYSIS
    return analysis


def entry_named(name: str) -> Entry:
    for entry in CATALOGUE:
        if name in (entry.name, entry.section):
            return entry
    raise GazecastError(
        f"There is no analysis '{name}'; there are {listed((one.name for one in CATALOGUE), 30)}."
    )


def analyse(study: Study, name: str, progress: Progress = silent, **parameters: Any) -> Result:
    """Run any analysis by the name of its command, with that command's options as keywords.

    >>> analyse(study, "compare", by="group", a="expert", b="novice").table
    """
    analysis = analysis_of(entry_named(name))
    return analysis.run(study, analysis.parameters(**parameters), progress)


def obstacle_in(table: pl.DataFrame, column: str) -> str:
    """The first row's note, if no row has a number in this column."""
    return "" if table[column].count() else str(table["note"][0])
