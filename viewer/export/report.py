"""The report: a whole study in one self-contained HTML page."""

import contextlib
import datetime
import hashlib
import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from importlib import metadata, resources
from pathlib import Path

import jinja2

from gazecast.analysis.core.output import suffix_among, write_text
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import Parameters, Several
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.overview import summary
from gazecast.analysis.stats.analysis import entry_named
from gazecast.analysis.stats.runs import runs_of
from gazecast.analysis.stats.scores import ScoreParameters
from gazecast.analysis.study.regions import regions_path
from gazecast.analysis.study.study import Study
from gazecast.viewer.export import methods_text
from gazecast.viewer.export.report_maps import map_pictures
from gazecast.viewer.export.report_sections import MOST_RUNS, Analyses, quality_section, tasks_for
from gazecast.viewer.scene.offscreen import studio
from gazecast.viewer.state.look import Look

_LIBRARIES = ("gazecast", "numpy", "scipy", "numba", "polars", "open3d", "open3d-cpu", "vtk", "matplotlib")


@single_threaded_blas()
def write_report(
    study: Study,
    path: Path | str,
    given: Sequence[Parameters] = (),
    progress: Progress = silent,
    *,
    also: Several[str] = (),
    earlier_runs: bool = True,
) -> None:
    """Write the study's findings, maps, analyses, quality and methods as one HTML page that works offline.

    `given` may hold the parameters of the heat maps and of any analysis, which then gets a section even if the report
    would not run it unasked. So do those that `also` names by their commands. All else comes from the study's defaults.
    With `earlier_runs`, what you have run on this study in the window or by command is run again on its present data,
    and gets a section too: of each analysis, the last five different runs.

    >>> write_report(study, "report.html", [ComparisonParameters(by="group")], also=["compare-models"])
    """
    path = Path(path)
    suffix_among(path, (".html", ".htm"))
    asked = {type(parameters): parameters for parameters in given}
    heat = study.resolve(HeatMapParameters, asked.get(HeatMapParameters))
    model = study.resolve(ScoreParameters, asked.get(ScoreParameters)).model
    runs = runs_of(study) if earlier_runs else []
    tasks = tasks_for(study, given, [entry_named(name) for name in also], runs, model)
    with _painter() as painter:
        quality = quality_section(study, heat, portion(progress, 0, 0.05, "Report: Data quality"))
        analyses, titles = Analyses(study, painter), [task.entry.title for task in tasks]
        for task, (_, share) in zip(
            tasks, steps(titles, portion(progress, 0.05, 0.75), "Report: {}"), strict=True
        ):
            analyses.add(task, share)
        # The maps come last, so that the last plots are drawn meanwhile.
        sections = sorted(analyses.sections, key=lambda section: not section.sums_up)
        look = Look.first(study, model).changed(parameters=heat)
        with studio() as stage:
            maps = map_pictures(
                stage, study, study.objects, look, portion(progress, 0.75, 0.95, "Report: Maps")
            )
            for section, share in steps(sections, portion(progress, 0.95, 0.97, "Report: Maps")):
                if section.look:
                    section.maps = map_pictures(stage, study, section.objects, section.look, share)
        while wait([one for section in sections for one in section.drawings], timeout=0.1).not_done:
            progress(0.97, "Report: Plots")
    methods = methods_text.study_methods(study) | {"Maps": methods_text.maps_text(study, heat, model)}
    for section in sections:
        if section.methods and section.methods not in methods.values():
            methods[section.title] = f"{methods.get(section.title, '')} {section.methods}".strip()
    template = resources.files("gazecast.assets").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    run_counts = Counter(run.analysis for run in runs)
    page = environment.from_string(template).render(
        study=study,
        summary=summary(study),
        date=datetime.date.today().isoformat(),
        sections=sections,
        quality=quality,
        maps=maps,
        older_runs={
            entry_named(name).title: n - MOST_RUNS for name, n in run_counts.items() if n > MOST_RUNS
        },
        methods=methods,
        references=methods_text.references(" ".join(methods.values())),
        versions=_versions(),
        checksums=_checksums(study),
    )
    progress(0.99, "Report: Writing")
    write_text(path, page)


@contextlib.contextmanager
def _painter() -> Iterator[Executor]:
    """A thread for Matplotlib, which works while the analyses' compiled loops leave the interpreter free."""
    pool = ThreadPoolExecutor(1)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _versions() -> dict[str, str]:
    found = {
        one.name.lower(): one.version for name in _LIBRARIES for one in metadata.distributions(name=name)
    }
    return {"Python": platform.python_version(), **found}


def _checksums(study: Study) -> dict[str, str]:
    root = study.path if study.path.is_dir() else study.path.parent
    others = study.path / "import.json", *(regions_path(study, name) for name in study.objects)
    checksums = {}
    for file in (*study.input_paths(), *filter(Path.is_file, others)):
        name = file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name
        checksums[name] = hashlib.sha256(read_bytes(file)).hexdigest()
    return checksums
