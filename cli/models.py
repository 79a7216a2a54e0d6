"""Commands that rank and fit models."""

from pathlib import Path
from typing import Annotated

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.evaluation import leaderboard as ranking
from gazecast.analysis.evaluation.fitting import FitParameters, fit_model
from gazecast.analysis.evaluation.leaderboard import LeaderboardParameters
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.stats.result import NOTHING
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.cli.common import (
    FLATTENED,
    Output,
    StudyPath,
    opened,
    print_table,
    progress_bar,
    save_table,
    say,
    warn,
)
from gazecast.cli.statistics import conclude


def leaderboard(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[LeaderboardParameters | None, FLATTENED] = None,
    by_object: Path | None = None,
    output: Output = None,
) -> None:
    """Rank every model on a study, with 95% intervals over objects, the baselines and the human ceiling.

    Parameters
    ----------
    by_object
        Also write each model's scores on each object here.
    """
    loaded = opened(study, output)
    if by_object:
        refuse_as_output(loaded, by_object)
    with progress_bar() as progress:
        result = ranking.leaderboard(loaded, parameters, progress)
    save_table(result.by_object, by_object)
    if result.verdict.startswith(NOTHING):
        raise NotComputable(result.verdict)
    say(result.caption)
    save_table(result.table, output)
    print_table(result.table.drop("title", "lead", "lead_low", "lead_high", "note"), len(result.table))
    for model, note in result.table["model", "note"].drop_nulls().rows():
        say(f"{model}: {note}")
    warn(miss_warning(loaded, name) for name in loaded.objects if len(loaded.rows_of(name)))
    say(result.verdict)
    for path in filter(None, (output, by_object)):
        say(f"Wrote {path}")


def fit(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[FitParameters | None, FLATTENED] = None,
    save_as: Path | None = None,
    output: Output = None,
) -> None:
    """Fit the learned model to a study's gaze, or to that on each --object, and save it as a named model.

    Parameters
    ----------
    save_as
        Save the model as this .npz file, and not in the study's models/.
    """
    loaded = opened(study, output)
    with progress_bar() as progress:
        result = fit_model(loaded, parameters, progress, path=save_as)
    say(f"Saved {result.path}" + ("" if save_as else f"; use it with --model '{result.name}'"))
    conclude(loaded, result, output, result.table)
