"""A command for each analysis in the catalogue."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from cyclopts import Parameter

from gazecast.analysis.core.catalogue import CATALOGUE, Entry
from gazecast.analysis.core.errors import NotComputable, listed
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.stats.analysis import Analysis, Result, analysis_of
from gazecast.analysis.stats.runs import remember_run
from gazecast.analysis.study.study import Study
from gazecast.cli.common import (
    FLATTENED,
    Output,
    Plot,
    StudyPath,
    check_outputs,
    opened,
    print_table,
    progress_bar,
    save_table,
    say,
    warn,
)


def __getattr__(name: str) -> Callable[..., None]:
    """So that `gazecast.cli.analyses:NAME` is a command, and only its own analysis is loaded."""
    for entry in CATALOGUE:
        if entry.name == name:
            return _command(entry, analysis_of(entry))
    raise AttributeError(name)


def _command(entry: Entry, analysis: Analysis) -> Callable[..., None]:
    def command(study: Path, /, **options: Any) -> None:
        _run(analysis, study, **options)

    kinds: dict[str, tuple[Any, object]] = {
        "parameters": (Annotated[analysis.parameters | None, FLATTENED], None)
    }
    for sheet in analysis.sheets:
        if sheet.option_help:
            kind, default = (Path | None, None) if sheet.takes_path else (bool, False)
            kinds[sheet.attribute] = Annotated[kind, Parameter(help=sheet.option_help)], default
    if analysis.plots:
        kinds["plot"] = Plot, None
    kinds["output"] = Output, None
    arguments = [inspect.Parameter("study", inspect.Parameter.POSITIONAL_ONLY, annotation=StudyPath)]
    arguments += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, (kind, default) in kinds.items()
    ]
    vars(command)["__signature__"] = inspect.Signature(arguments)
    command.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    command.__doc__ = entry.summary
    return command


def _run(
    analysis: Analysis,
    path: Path,
    parameters: Parameters | None = None,
    output: Path | None = None,
    plot: Path | None = None,
    **sheets: Path | bool | None,
) -> None:
    further = {name: file for name, file in sheets.items() if isinstance(file, Path)}
    instead = next((name for name, wanted in sheets.items() if wanted is True), None)
    study = opened(path, output, plot, *further.values())
    for file in (output, *further.values()):
        check_outputs([], file, plot)
    with progress_bar() as progress:
        result = analysis.run(study, parameters, progress)
    remember_run(study, result)
    for name, file in {instead or "table": output, **further}.items():
        save_table(getattr(result, name), file)
    say(result.caption)
    for table in [getattr(result, instead)] if instead else analysis.brief(result):
        say("")
        print_table(table.drop("note", strict=False), 60 if instead else len(table))
    say("")
    _say_notes(result.table)
    warn(miss_warning(study, name) for name in study.objects if len(study.rows_of(name)))
    if not result.computed:
        raise NotComputable(result.verdict)
    if plot:
        _save_plot(analysis, result, study, plot)
    say(result.verdict)
    for file in filter(None, (output, *further.values(), plot)):
        say(f"Wrote {file}")


def _say_notes(table: pl.DataFrame) -> None:
    if "note" not in table:
        return
    subject = "object" if "object" in table else "model" if "model" in table else table.columns[0]
    for (note,), rows in table.drop_nulls("note").group_by("note", maintain_order=True):
        names = "All rows" if len(rows) == len(table) else listed(rows[subject].unique(maintain_order=True))
        say(f"{names}: {note}")


def _save_plot(analysis: Analysis, result: Result, study: Study, path: Path) -> None:
    from gazecast.viewer.plots.drawings import draw, print_size_mm
    from gazecast.viewer.plots.style import save_plot

    plot = analysis.plots[0]
    note = f"{result.caption} · simulated data" if study.settings.simulated else result.caption
    width_mm, height_mm = print_size_mm(plot, result)
    save_plot(lambda figure: draw(figure, plot, result), path, (width_mm, height_mm + 10), note=note)
