"""The report: a whole study in one self-contained HTML page."""

import base64
import datetime
import functools
import hashlib
import io
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from matplotlib.figure import Figure

from gazecast.analysis.core.catalogue import CATALOGUE
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.output import suffix_among, write_text
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import Parameters, Several
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.files.tables import cell_text, filled_columns
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.overview import naming_slips, summary
from gazecast.analysis.gaze.quality import fixation_quality
from gazecast.analysis.stats.analysis import Analysis, Result, analysis_of, entry_named
from gazecast.analysis.stats.scores import ScoreParameters
from gazecast.analysis.study.regions import regions_path
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import read_log
from gazecast.analysis.tracking.importing.study_links import quality_table
from gazecast.viewer.export import methods_text
from gazecast.viewer.export.figure import draw_figure
from gazecast.viewer.plots.drawings import draw, print_size_mm
from gazecast.viewer.plots.style import plot_style, plotted
from gazecast.viewer.scene.offscreen import studio
from gazecast.viewer.state.figure_spec import FigureSpec, Page
from gazecast.viewer.state.look import Look

_LIBRARIES = ("gazecast", "numpy", "scipy", "numba", "polars", "open3d", "open3d-cpu", "vtk", "matplotlib")
_SOURCES = {
    "Obuchowski and Rockette 1995": "Obuchowski and Rockette (1995). Hypothesis testing of diagnostic accuracy for "
    "multiple readers and multiple tests: an ANOVA approach with dependent observations. Communications in "
    "Statistics – Simulation and Computation 24(2).",
    "Li et al. 2018": "Li, Morgan and Zaslavsky (2018). Balancing covariates via propensity score weighting. "
    "Journal of the American Statistical Association 113(521).",
}
"""By how a section's methods cite them. Only those that are cited are listed."""


@dataclass
class Section:
    title: str
    verdict: str = ""
    caption: str = ""
    left_out: str = ""
    """Why the study cannot support it."""
    images: list[tuple[str, str]] = field(default_factory=list)
    """Titles and data URIs."""
    tables: list[pl.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""


@single_threaded_blas()
def write_report(
    study: Study,
    path: Path | str,
    given: Sequence[Parameters] = (),
    progress: Progress = silent,
    *,
    also: Several[str] = (),
) -> None:
    """Write the study's quality, maps, analyses and methods as one HTML page that works offline.

    `given` may hold the parameters of the heat maps and of any analysis, which then gets a section even if the report
    would not run it unasked. So do those that `also` names by their commands. All else comes from the study's defaults.

    >>> write_report(study, "report.html", [ComparisonParameters(by="group")], also=["compare-models"])
    """
    path = Path(path)
    suffix_among(path, (".html", ".htm"))
    asked = {type(parameters): parameters for parameters in given}
    heat = study.resolve(HeatMapParameters, asked.get(HeatMapParameters))
    model = study.resolve(ScoreParameters, asked.get(ScoreParameters)).model
    builders: dict[str, Callable[[Section, Progress], None]] = {
        "Data quality": lambda section, _: _quality(section, study, heat),
        "Maps": lambda section, share: _maps(section, study, heat, model, share),
    }
    named, results = [entry_named(name) for name in also], list[Result]()
    for entry in CATALOGUE:
        analysis = analysis_of(entry)
        if analysis.parameters in asked or entry in named or analysis.in_report(study):
            parameters = asked.get(analysis.parameters, asked.get(HeatMapParameters))
            if entry.name == "time-course" and analysis.parameters not in asked:
                parameters = study.resolve(analysis.parameters, parameters)
                parameters = (
                    parameters if "model" in parameters.model_fields_set else parameters.changed(model=model)
                )
            builders[entry.title] = functools.partial(_analysis, analysis, study, parameters, results)
    painted = [file for name in study.objects if (file := regions_path(study, name)).exists()]
    sections = []
    for title, share in steps(list(builders), portion(progress, 0, 0.98), "Report: {}"):
        sections.append(Section(title))
        try:
            with plot_style():
                builders[title](sections[-1], share)
        except NotComputable as reason:
            sections[-1] = Section(title, left_out=str(reason).removeprefix(f"{study.path}: "))
    root = study.path if study.path.is_dir() else study.path.parent
    checksums = {
        file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name: hashlib.sha256(
            read_bytes(file)
        ).hexdigest()
        for file in [*study.input_paths(), *painted]
    }
    versions = {
        one.name.lower(): one.version for name in _LIBRARIES for one in metadata.distributions(name=name)
    }
    methods = " ".join(section.methods for section in sections)
    template = resources.files("gazecast.assets").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": cell_text, "filled": filled_columns}
    page = environment.from_string(template).render(
        study=study,
        summary=summary(study),
        date=datetime.date.today().isoformat(),
        sections=sections,
        references=[
            *methods_text.REFERENCES,
            *(text for cited, text in _SOURCES.items() if cited in methods),
        ],
        versions={"Python": platform.python_version(), **versions},
        checksums=checksums,
    )
    write_text(path, page)


def _quality(section: Section, study: Study, heat: HeatMapParameters) -> None:
    if len(study.fixations) == 0:
        raise NotComputable("The study has no single observers' fixations.")
    section.caption = "The columns direct, cone, miss and excluded are shares of the observer's fixations."
    section.tables.append(fixation_quality(study, heat))
    if read_log(study).trials:  # Only an imported study knows its tracker's accuracy.
        section.tables.append(quality_table(study))
    warnings = [
        *naming_slips(study),
        *filter(None, (miss_warning(study, name, heat) for name in study.objects)),
    ]
    section.notes = [warning.replace(f"{study.path}/", "") for warning in warnings]
    for rule in study.settings.exclusions:
        ids = " · ".join(rule.named.values())
        section.notes.append(f"Excluded: {ids} ({rule.reason})" if rule.reason else f"Excluded: {ids}")


def _maps(section: Section, study: Study, heat: HeatMapParameters, model: str, progress: Progress) -> None:
    look = Look.first(study, model).changed(parameters=heat)
    page = Page(width_mm=120, dpi=150, letters=False, font_pt=7)
    with studio() as stage:
        for name, share in steps(study.objects, progress):
            figure = draw_figure(study, FigureSpec(objects=(name,), look=look, page=page), share, stage)
            section.images.append((name, _data_uri(figure, "webp")))
    section.methods = methods_text.maps_text(study, heat, model)


def _analysis(
    analysis: Analysis,
    study: Study,
    given: Parameters | None,
    results: list[Result],
    section: Section,
    progress: Progress,
) -> None:
    """Adds its result to the `results` so far."""
    is_set = (
        isinstance(given, analysis.parameters) or analysis.parameters.section in study.settings.parameters
    )
    if analysis.from_results and not is_set:
        result = analysis.from_results(study, results)
    else:
        result = analysis.run(study, study.resolve(analysis.parameters, given), progress)
    results.append(result)
    if not result.computed:
        raise NotComputable(result.obstacle)
    section.verdict, section.caption, section.methods = result.verdict, result.caption, result.methods
    section.tables = analysis.brief(result)
    for plot in analysis.plots:
        figure = plotted(functools.partial(draw, plot=plot, result=result), print_size_mm(plot, result))
        section.images.append((plot.title, _data_uri(figure, "svg")))


def _data_uri(figure: Figure, kind: str) -> str:
    options: dict[str, Any] = {"pil_kwargs": {"quality": 92}} if kind == "webp" else {}
    media_type = "svg+xml" if kind == "svg" else kind
    with io.BytesIO() as file:
        figure.savefig(file, format=kind, dpi="figure", **options)
        return f"data:image/{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"
