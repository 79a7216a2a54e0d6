"""The report's sections: the data's quality, and one for each analysis and each earlier run."""

import functools
import io
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.catalogue import CATALOGUE, Entry
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.gaze.quality import fixation_quality
from gazecast.analysis.stats.analysis import Plot, Result, analysis_of
from gazecast.analysis.stats.comparison import ComparisonParameters, ComparisonResult
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.stats.runs import NOT_REPEATED, Run
from gazecast.analysis.study.by_object import each_object
from gazecast.analysis.study.ids import typed_column
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import current_trials
from gazecast.analysis.tracking.importing.quality import observer_quality
from gazecast.viewer.export.methods_text import personal_columns
from gazecast.viewer.export.report_maps import MapPicture, data_uri
from gazecast.viewer.state.glossary import Term
from gazecast.viewer.state.headings import Wording, readable
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import MapChoice

MOST_RUNS = 5
"""Of one analysis. Each is computed again, so the report takes only the latest."""
_MOST_CONTRASTS = 4


class Table(NamedTuple):
    title: str
    terms: list[Term]
    rows: list[list[str]]
    is_numeric: list[bool]


class Drawing(NamedTuple):
    title: str
    source: str
    """A data URI."""
    width_mm: float


@dataclass
class Section:
    title: str
    verdict: str = ""
    caption: str = ""
    left_out: str = ""
    """Why the study cannot support it."""
    drawings: list[Future[Drawing | None]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    maps: dict[str, list[MapPicture]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    sums_up: bool = False
    """Whether it is about the study as a whole, and so comes first."""
    is_particular: bool = False
    """Whether its verdict means little without its caption, as that of a comparison or of an earlier run."""
    look: Look | None = None
    objects: Sequence[str] = ()
    """Those that it shows with this look."""


class Task(NamedTuple):
    entry: Entry
    given: Parameters | None = None
    run: Run | None = None
    """The earlier run that it repeats."""


def tasks_for(
    study: Study, given: Sequence[Parameters], named: Sequence[Entry], runs: Sequence[Run], model: str
) -> list[Task]:
    """The analyses that a report has unasked or is asked for, each followed by its earlier runs."""
    asked, tasks = {type(parameters): parameters for parameters in given}, []
    for entry in CATALOGUE:
        analysis = analysis_of(entry)
        if analysis.parameters in asked or entry in named or analysis.in_report(study):
            parameters = asked.get(analysis.parameters, asked.get(HeatMapParameters))
            if entry.name == "time-course" and analysis.parameters not in asked:
                parameters = study.resolve(analysis.parameters, parameters)
                if "model" not in parameters.model_fields_set:
                    parameters = parameters.changed(model=model)
            tasks.append(Task(entry, parameters))
        own = [run for run in runs if run.analysis == entry.name]
        tasks += [Task(entry, run=run) for run in own[:MOST_RUNS]]
    return tasks


def quality_section(study: Study, heat: HeatMapParameters, progress: Progress) -> Section:
    section = Section("Data quality")
    if len(study.fixations) == 0:
        section.left_out = "The study has no single observers' fixations."
        return section
    # This lands every ray, and can be cancelled meanwhile.
    misses = each_object(study, study.objects, lambda name, _: miss_warning(study, name, heat), progress)
    wording = Wording("quality", None, study.fixations.factors)
    observers = _impersonal(study, fixation_quality(study, heat))
    section.tables.append(_table("Fixations, by observer", observers, wording))
    if records := current_trials(study):  # Only an imported study knows its tracker's accuracy.
        observers = _impersonal(study, observer_quality(study))
        section.tables.append(_table("Tracking, by observer", observers, wording))
    if failed := [
        {**record.key._asdict(), "problem": record.problem} for record in records if record.problem
    ]:
        section.tables.append(_table("Trials that the import left out", pl.DataFrame(failed), wording))
    if rules := [rule.model_dump() for rule in study.settings.exclusions]:
        section.tables.append(_table("Exclusions", pl.DataFrame(rules, infer_schema_length=None), wording))
    warnings = *naming_slips(study), *misses
    section.notes = [_without_path(study, warning) for warning in warnings if warning]
    return section


class Analyses:
    """Runs tasks in turn, and hands their plots to the `painter`, which draws them meanwhile."""

    def __init__(self, study: Study, painter: Executor) -> None:
        self.sections: list[Section] = []
        self._study, self._painter = study, painter
        self._results: list[Result] = []
        self._done: list[Parameters] = []

    def add(self, task: Task, progress: Progress) -> None:
        section = Section(task.entry.title)
        if task.run and any(other.title == section.title for other in self.sections):
            section.title += f", as run on {task.run.time:%Y-%m-%d at %H:%M}"
        try:
            if task.run and task.entry.name in NOT_REPEATED:
                self._recall(section, task.run)
            elif result := self._result(task, progress):
                self._describe(section, task, result)
            else:
                return
        except GazecastError as error:
            # An earlier run may name what the study no longer has.
            if not (task.run or isinstance(error, NotComputable)):
                raise
            section.left_out = _without_path(self._study, str(error))
        self.sections.append(section)

    def _result(self, task: Task, progress: Progress) -> Result | None:
        """None for an earlier run that a section holds already."""
        study, analysis = self._study, analysis_of(task.entry)
        given = analysis.parameters(**task.run.parameters) if task.run else task.given
        is_set = isinstance(given, analysis.parameters) or task.entry.section in study.settings.parameters
        parameters = study.resolve(analysis.parameters, given)
        if any(type(done) is type(parameters) and dict(done) == dict(parameters) for done in self._done):
            return None
        if analysis.from_results and not is_set:
            return analysis.from_results(study, self._results)
        result = analysis.run(study, parameters, progress)
        self._done += [parameters, result.parameters]
        if (
            not task.run and analysis.from_results is None
        ):  # A run on a part does not speak for the whole study.
            self._results.append(result)
        return result

    def _describe(self, section: Section, task: Task, result: Result) -> None:
        if not result.computed:
            raise NotComputable(result.obstacle)
        analysis = analysis_of(task.entry)
        area_unit = "unit²"
        if isinstance(result, ComparisonResult):
            section.look, section.objects = _contrasts(self._study, result)
            area_unit = self._study.surface(result.table["object"][0]).area_unit
        wording = Wording(task.entry.name, result.parameters, self._study.fixations.factors, area_unit)
        section.is_particular = task.run is not None or task.entry.name.startswith("compare")
        section.verdict, section.methods = result.verdict, result.methods
        section.caption = _without_path(self._study, result.caption)
        section.sums_up = analysis.from_results is not None and not task.run
        section.tables = [
            _table("", _impersonal(self._study, table), wording) for table in analysis.brief(result)
        ]
        section.drawings = [self._painter.submit(_drawing, plot, result) for plot in analysis.plots]

    def _recall(self, section: Section, run: Run) -> None:
        section.verdict = run.finding
        section.caption = (
            f"As found on {run.time:%Y-%m-%d}, with the study as it was then; it was not run again."
        )
        section.tables = [
            _table("", pl.DataFrame(run.table), Wording(run.analysis, None, self._study.fixations.factors))
        ]


def _contrasts(study: Study, result: ComparisonResult) -> tuple[Look, list[str]]:
    """The two sides' gaze and their difference, on the objects that differ most surely, and at least on one."""
    parameters = result.parameters
    assert isinstance(parameters, ComparisonParameters)
    options = parameters.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    panels = (
        *(MapChoice(selection=side) for side in parameters.selections()),
        MapChoice(name="contrast", options=options),
    )
    tested = result.table.filter(pl.col("p").is_finite()).sort("p_adjusted", "p", maintain_order=True)
    differing = tested.filter(pl.col("p_adjusted") < ALPHA)
    shown = differing if len(differing) else tested.head(1)
    names = shown["object"].unique(maintain_order=True).head(_MOST_CONTRASTS).to_list()
    return Look(panels=panels, parameters=study.resolve(HeatMapParameters, parameters)), names


def _impersonal(study: Study, table: pl.DataFrame) -> pl.DataFrame:
    """A row that rests on one observer carries their columns. A result's own column may have the same name."""
    for name in personal_columns(study):
        column = f"{name}_factor" if f"{name}_factor" in table else name
        theirs = set(typed_column(name, np.unique(study.fixations.columns[name])))
        if column in table and {str(cell) for cell in table[column].drop_nulls()} & set(map(str, theirs)):
            table = table.drop(column)
    return table


def _table(title: str, table: pl.DataFrame, wording: Wording) -> Table:
    return Table(
        title, *readable(table, wording), [kind.is_numeric() for kind in wording.shown(table).dtypes]
    )


def _drawing(plot: Plot, result: Result) -> Drawing | None:
    """None for a plot that would only say that it has nothing to show."""
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    from gazecast.viewer.plots.drawings import draw, print_size_mm
    from gazecast.viewer.plots.style import plot_style, plotted

    size_mm = print_size_mm(plot, result)
    with plot_style(), io.BytesIO() as file:
        figure = plotted(functools.partial(draw, plot=plot, result=result), size_mm)
        if not any(axes.axison for axes in figure.axes):
            return None
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(file)  # type: ignore[no-untyped-call]
        return Drawing(plot.title, data_uri("image/svg+xml", file.getvalue()), size_mm[0])


def _without_path(study: Study, text: str) -> str:
    """A report is passed on, and where the study lies is nobody else's concern."""
    return text.removeprefix(f"{study.path}: ").replace(f"{study.path}/", "")
