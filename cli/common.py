"""What the commands share: options, the progress bar and printed tables."""

import contextlib
import math
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeAlias

import polars as pl
from cyclopts import Parameter
from pydantic import BeforeValidator
from rich import box
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressDisplay
from rich.table import Column, Table

from gazecast.analysis.core.errors import Cancelled, FileError
from gazecast.analysis.core.output import replacing, suffix_among
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.tables import cell_text, filled_columns, write_table
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.geometry.upright import Axis, axis_spelling
from gazecast.analysis.stats.pvalues import P_COLUMNS, p_text
from gazecast.analysis.study.study import Study, open_study

FLATTENED = Parameter(name="*")
"""`Annotated[SomeParameters | None, FLATTENED] = None` turns each field into an option."""

StudyPath: TypeAlias = Annotated[Path, Parameter(name="study", help="The study's folder.")]
ObjectName: TypeAlias = Annotated[
    str, Parameter(name="--object", help="The object, named as its mesh file is.")
]
Output: TypeAlias = Annotated[
    Path | None, Parameter(name=["--output", "-o"], help="Write the whole result here.")
]
Plot: TypeAlias = Annotated[Path | None, Parameter(help="Also draw the result, as .png, .pdf or .svg.")]
RequiredOutput: TypeAlias = Annotated[Path, Parameter(name=["--output", "-o"], help="The file to write.")]

PRINTED_ROWS = 60
TABLE_SUFFIXES = (".csv", ".txt")


class MeshOptions(Parameters):
    up: Annotated[Axis | None, BeforeValidator(axis_spelling), Parameter(allow_leading_hyphen=True)] = (
        parameter(None, "up", "The mesh's axis that points up. By default its format says, or a flat base.")
    )
    part: str = parameter("", "part", "The object to take from a file that holds several.")


OfTheMesh: TypeAlias = Annotated[MeshOptions | None, FLATTENED]


def with_mesh_options(study: Study, options: MeshOptions | None) -> Study:
    if options is not None:
        for name in study.objects:
            study = study.with_mesh_choices(name, **options.model_dump(exclude_unset=True))
    return study


def say(text: str) -> None:
    print(text)


def warn(warnings: Iterable[str | None]) -> None:
    for warning in filter(None, warnings):
        print(f"Warning: {warning}", file=sys.stderr)


@contextlib.contextmanager
def progress_bar(log_every_s: float = math.inf) -> Iterator[Progress]:
    """A callback that drives a bar on a terminal. Elsewhere, as in a batch job's log, it can print lines."""
    console, logged_s = Console(stderr=True), time.monotonic()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()

    def report(fraction: float, message: str) -> None:
        nonlocal logged_s
        display.update(task, completed=fraction, description=message)
        if not console.is_terminal and time.monotonic() - logged_s > log_every_s:
            logged_s = time.monotonic()
            print(message, file=sys.stderr)

    with ProgressDisplay(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as display:
        task = display.add_task("", total=1.0)
        yield report


def opened(path: Path, *outputs: Path | None, mesh: MeshOptions | None = None) -> Study:
    """The study, announced if it is simulated. An output that is one of its inputs is refused."""
    study = with_mesh_options(open_study(path), mesh)
    for output in filter(None, outputs):
        from gazecast.analysis.tracking.importing.outputs import refuse_as_output

        refuse_as_output(study, output)
    if study.settings.simulated:
        say(f"{study.name}: simulated data")
    warn(naming_slips(study, with_files=False))
    return study


def check_outputs(
    inputs: Iterable[Path | None],
    output: Path | None,
    plot: Path | None = None,
    suffixes: tuple[str, ...] = TABLE_SUFFIXES,
) -> None:
    """Fail now, and not after the work, if a result cannot be written or would replace an input."""
    sources = [source.resolve() for source in inputs if source]
    for path in filter(None, (output, plot)):
        if path is plot:
            from gazecast.viewer.plots.style import FIGURE_SUFFIXES as suffixes

        suffix_among(path, suffixes)
        twins = filter(Path.exists, sources) if path.exists() else ()  # Links, or another letter case.
        if path.resolve() in sources or any(map(path.samefile, twins)):
            raise FileError(path, "it is an input, and those are never overwritten")
        with contextlib.suppress(Cancelled), replacing(path) as temporary:
            temporary.touch()
            raise Cancelled  # The trial file is dropped, and an earlier result stays.


def print_table(table: pl.DataFrame, most_rows: int = PRINTED_ROWS) -> None:
    """Print the columns that hold anything. A long table shows its first rows."""
    filled = filled_columns(table)
    columns = (
        Column(name, justify="right" if kind.is_numeric() else "left") for name, kind in filled.schema.items()
    )
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    head = filled if len(filled) <= most_rows else filled.head(15)
    for row in head.iter_rows():
        shown.add_row(*map(_cell_text, row, head.columns))
    # Wide enough that no number is ever cut or wrapped.
    Console(markup=False, highlight=False, emoji=False, width=400).print(shown)
    if len(head) < len(filled):
        say(f"… and {len(filled) - len(head):,} more rows")


def _cell_text(value: object, column: str) -> str:
    return p_text(value) if column in P_COLUMNS and isinstance(value, float) else cell_text(value)


def save_table(table: pl.DataFrame, output: Path | None) -> None:
    if output is not None:
        suffix_among(output, TABLE_SUFFIXES)
        write_table(output, table)


def deliver(table: pl.DataFrame, output: Path | None, most_rows: int = PRINTED_ROWS) -> None:
    """Write the table if asked to, and print it."""
    save_table(table, output)
    print_table(table, most_rows)
    if output is not None:
        say(f"Wrote {output}")
