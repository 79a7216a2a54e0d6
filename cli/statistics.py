"""Commands that test and score."""

from typing import Annotated

import polars as pl

from gazecast.analysis.core.errors import NotComputable, listed
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.mapping import MappingParameters
from gazecast.analysis.gaze.regions import measure_regions
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.stats import comparison
from gazecast.analysis.stats.comparison import ComparisonParameters
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.result import NOTHING, Result
from gazecast.analysis.stats.scores import SCORES, ScoreParameters, score_model
from gazecast.analysis.stats.sweep import SweepParameters
from gazecast.analysis.stats.sweep import sweep as run_sweep
from gazecast.analysis.study.study import Study
from gazecast.cli.common import (
    FLATTENED,
    Output,
    StudyPath,
    deliver,
    opened,
    print_table,
    progress_bar,
    save_table,
    say,
    warn,
)


def consistency(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[ConsistencyParameters | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Test whether observers look at the same places, per object and view."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = consistency_test(loaded, parameters, progress)
    conclude(loaded, result, output, result.table.drop("agreement", "chance"))


def permutation(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[PermutationParameters | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Test whether a map is higher where people look, per object and view."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = permutation_test(loaded, parameters, progress)
    conclude(loaded, result, output, result.table)


def score(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[ScoreParameters | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Score a model against gaze, beside a baseline and the human ceiling."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = score_model(loaded, parameters, progress)
    conclude(loaded, result, output, result.table.select("object", "view", *SCORES, "note"), result.summary)


def sweep(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[SweepParameters | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Run a test again over δ and t, and over ρ and τ where the study has recordings."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = run_sweep(loaded, parameters, progress)
    counts = result.table.group_by("parameter", "value", maintain_order=True).agg(
        tested=pl.col("p").count(), significant=pl.col("significant").sum()
    )
    conclude(loaded, result, output, counts)


def compare(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[ComparisonParameters | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Find where two groups, conditions or views draw different gaze, by a cluster test over observers."""
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = comparison.compare(loaded, parameters, progress)
    conclude(loaded, result, output, result.table)


def regions(
    study: StudyPath,
    /,
    *,
    transitions: bool = False,
    parameters: Annotated[MappingParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Measure gaze in the painted regions: one row per trial and region.

    Parameters
    ----------
    transitions
        Give the counts of moves between regions instead.
    """
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = measure_regions(loaded, parameters, selection, progress)
    if transitions:
        deliver(result.transitions, output)
    else:
        conclude(loaded, result, output, result.summary)


def conclude(study: Study, result: Result, output: Output, *shown: pl.DataFrame) -> None:
    """Write the whole table, and print the given ones with the verdict. A result without a number is a failure."""
    save_table(result.table, output)
    say(result.caption)
    for table in shown:
        say("")
        print_table(table.drop("note", strict=False), len(table))
    say("")
    if "note" in result.table.columns:
        for note, rows in result.table.drop_nulls("note").group_by("note", maintain_order=True):
            objects = rows["object"].unique(maintain_order=True)
            say(f"{'All rows' if len(rows) == len(result.table) else listed(objects)}: {note[0]}")
    warn(miss_warning(study, name) for name in study.objects if len(study.rows_of(name)))
    if result.verdict.startswith(NOTHING):
        raise NotComputable(result.verdict)
    say(result.verdict)
    if output:
        say(f"Wrote {output}")
