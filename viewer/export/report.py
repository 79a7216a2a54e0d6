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
from typing import Any, TypeVar

import jinja2
import polars as pl

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.output import suffix_among, write_text
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.files.tables import cell_text, filled_columns
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.overview import naming_slips, summary
from gazecast.analysis.gaze.quality import fixation_quality
from gazecast.analysis.gaze.regions import measure_regions
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.result import NOTHING, Result
from gazecast.analysis.stats.scores import SCORES, ScoreParameters, score_model
from gazecast.analysis.study.regions import regions_path
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import read_log
from gazecast.analysis.tracking.importing.study_links import quality_table
from gazecast.viewer.export import methods_text
from gazecast.viewer.export.figure import draw_figure
from gazecast.viewer.plots import statistics as plots
from gazecast.viewer.plots.style import plot_style, plotted
from gazecast.viewer.scene.offscreen import studio
from gazecast.viewer.state.figure_spec import FigureSpec, Page
from gazecast.viewer.state.look import Look

Chosen = TypeVar("Chosen", bound=Parameters)
Found = TypeVar("Found", bound=Result)
_LIBRARIES = ("gazecast", "numpy", "scipy", "numba", "polars", "open3d", "open3d-cpu", "vtk", "matplotlib")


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
    study: Study, path: Path | str, given: Sequence[Parameters] = (), progress: Progress = silent
) -> None:
    """`given` may hold the parameters of the heat maps and of each analysis. The rest are the study's defaults."""
    path = Path(path)
    suffix_among(path, (".html", ".htm"))

    def chosen(kind: type[Chosen]) -> Chosen:
        return study.resolve(kind, next((one for one in given if type(one) is kind), None))

    heat, scoring = chosen(HeatMapParameters), chosen(ScoreParameters)
    builders: dict[str, Callable[[Section, Progress], None]] = {
        "Data quality": lambda section, _: _quality(section, study, heat),
        "Maps": lambda section, share: _maps(section, study, heat, scoring.model, share),
        "Consistency test": lambda section, share: _consistency(
            section, study, chosen(ConsistencyParameters), share
        ),
        "Permutation test": lambda section, share: _permutation(
            section, study, chosen(PermutationParameters), share
        ),
        "Scores": lambda section, share: _scores(section, study, scoring, share),
    }
    painted = [file for name in study.objects if (file := regions_path(study, name)).exists()]
    if painted:
        builders["Regions"] = lambda section, share: _regions(section, study, heat, share)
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
    template = resources.files("gazecast.assets").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": cell_text, "filled": filled_columns}
    page = environment.from_string(template).render(
        study=study,
        summary=summary(study),
        date=datetime.date.today().isoformat(),
        sections=sections,
        references=methods_text.REFERENCES,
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
        ids = " · ".join(rule.model_dump(exclude={"reason"}, exclude_none=True).values())
        section.notes.append(f"Excluded: {ids}{f' ({rule.reason})' * bool(rule.reason)}")


def _maps(section: Section, study: Study, heat: HeatMapParameters, model: str, progress: Progress) -> None:
    look = Look.first(study, model).changed(parameters=heat)
    page = Page(width_mm=120, dpi=150, letters=False, font_pt=7)
    with studio() as stage:
        for name, share in steps(study.objects, progress):
            figure = draw_figure(study, FigureSpec(objects=(name,), look=look, page=page), share, stage)
            section.images.append((name, _data_uri(figure, "webp")))
    section.methods = methods_text.maps_text(study, heat, model)


def _consistency(
    section: Section, study: Study, parameters: ConsistencyParameters, progress: Progress
) -> None:
    result = _stated(section, consistency_test(study, parameters, progress))
    _add_plots(section, result, {"Trials": plots.draw_trials, "Effects": plots.draw_effects})
    section.tables, section.methods = [result.table], methods_text.consistency_text(result)


def _permutation(
    section: Section, study: Study, parameters: PermutationParameters, progress: Progress
) -> None:
    result = _stated(section, permutation_test(study, parameters, progress))
    _add_plots(section, result, {"P-values": plots.draw_p_values})
    section.tables, section.methods = [result.table], methods_text.permutation_text(result)


def _scores(section: Section, study: Study, parameters: ScoreParameters, progress: Progress) -> None:
    result = _stated(section, score_model(study, parameters, progress))
    section.images.append(
        ("Scores", _data_uri(plotted(lambda figure: plots.draw_scores(figure, result), (200, 75)), "svg"))
    )
    section.tables = [result.summary, result.table.select("object", "view", *SCORES, "note")]
    section.methods = methods_text.scores_text(result)


def _regions(section: Section, study: Study, heat: HeatMapParameters, progress: Progress) -> None:
    section.tables = [_stated(section, measure_regions(study, heat, progress=progress)).summary]


def _stated(section: Section, result: Found) -> Found:
    if result.verdict.startswith(NOTHING):
        raise NotComputable(result.verdict.removeprefix(NOTHING).strip())
    section.verdict, section.caption = result.verdict, result.caption
    return result


def _add_plots(section: Section, result: Result, drawings: dict[str, Callable[..., None]]) -> None:
    size_mm = 115, min(28 + 3.6 * len(result.table), 400)
    for title, draw in drawings.items():
        section.images.append(
            (title, _data_uri(plotted(functools.partial(draw, result=result), size_mm), "svg"))
        )


def _data_uri(figure: Any, kind: str) -> str:
    with io.BytesIO() as file:
        figure.savefig(
            file, format=kind, dpi="figure", **({"pil_kwargs": {"quality": 92}} if kind == "webp" else {})
        )
        return (
            f"data:image/{kind}{'+xml' * (kind == 'svg')};base64,{base64.b64encode(file.getvalue()).decode()}"
        )
