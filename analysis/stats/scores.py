"""How well a model predicts gaze, beside a simple baseline and the human ceiling."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.saliency.models import (
    BUILT_IN,
    MODEL_WORDS,
    check_model,
    model_note,
    model_titles,
)
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.cases import (
    ByObserver,
    case_table,
    observer_table,
)
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.scorer import Scorer, ScoringParameters, scorers_of
from gazecast.analysis.study.study import Study

SCORES = ("cc", "sim", "kl", "nss", "auc", "sauc", "ig")
CEILING_TITLE = "Human ceiling"
_PER_OBSERVER = ("nss", "auc", "sauc", "ig", "baseline_nss", "baseline_auc")


class ScoreParameters(ScoringParameters):
    """The settings of `score_model`."""

    model: str = parameter(
        "lee", "model", "A built-in model, or a folder under saliency/.", words=MODEL_WORDS
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResult(Result):
    """`table` has the model's scores, then the same as `baseline_…` and `ceiling_…`."""

    parameters: ScoreParameters
    summary: pl.DataFrame
    """Means over the scored rows, for the model, the baseline and the ceiling."""
    by_observer: pl.DataFrame
    """For each row and observer, the scores that are means over fixations."""


@single_threaded_blas()
def score_model(
    study: Study, parameters: ScoreParameters | None = None, progress: Progress = silent
) -> ScoreResult:
    """Score a model's map against the gaze on each object and view, over the surface that could be seen.

    The columns are `cc`, `sim`, `kl` (nats), `nss`, `auc`, `sauc` and `ig` (bits), then the same for the baseline and
    the human ceiling. What is undefined is blank, and the note says why.

    >>> score_model(study, ScoreParameters(model="learned")).summary
    """
    parameters = study.resolve(ScoreParameters, parameters)
    check_model(study, parameters.model)
    scorers = scorers_of(study, parameters, portion(progress, 0, 0.1))
    found = scorers.each(
        lambda scorer, share: _score(scorer, parameters.model, share), portion(progress, 0.1, 1)
    )
    rows, parts, baseline_titles = zip(*found, strict=True)
    cases, prefixes = scorers.cases, ("", "baseline_", "ceiling_")
    table = case_table(cases, rows, **{prefix + name: pl.Float64 for prefix in prefixes for name in SCORES})
    by_observer = observer_table(cases, parts, model=pl.String, **dict.fromkeys(_PER_OBSERVER, pl.Float64))
    baselines = " or ".join(sorted(set(baseline_titles)))
    titles = model_titles(study)[parameters.model], baselines, CEILING_TITLE
    means = (
        table.select(
            pl.lit(title).alias("map"), *(pl.col(prefix + name).mean().alias(name) for name in SCORES)
        )
        for prefix, title in zip(prefixes, titles, strict=True)
    )
    summary, caption = pl.concat(means), f"{parameters.describe('model')} · {parameters.gaze_caption(study)}"
    return ScoreResult(
        parameters=parameters,
        table=table,
        finding=_finding(summary),
        caption=caption,
        methods=f"Scores were weighted by area and limited to the visible surface where views are known ({caption}). "
        "The human ceiling estimates the score of the observers' true map on the same fixations.",
        obstacle=obstacle_in(table, "nss"),
        summary=summary,
        by_observer=by_observer.with_columns(model=pl.lit(parameters.model)),
    )


def _score(scorer: Scorer, model: str, progress: Progress) -> tuple[Row, ByObserver, str]:
    """One case's row, its observers' scores, and the title of its baseline."""
    row: dict[str, object] = {}
    part: ByObserver = {}
    try:
        values = scorer.map_of(model, portion(progress, 0, 0.5))
        known = np.isfinite(values)
        row |= scorer.scores(values, known)
        row |= {f"baseline_{name}": value for name, value in scorer.baseline_scores(known).items()}
        row |= {f"ceiling_{name}": value for name, value in scorer.ceiling(known).items()}
        part = scorer.by_observer(values, known)
        notes = model_note(scorer.study, scorer.case.object_name, model), scorer.reasons(values)
        row["note"] = "; ".join(filter(None, notes)) or None
    except NotComputable as reason:
        row["note"] = str(reason)
    return row, part, BUILT_IN[scorer.baseline].title


def _finding(summary: pl.DataFrame) -> str:
    (title, cc), (baseline, baseline_cc), (_, ceiling_cc) = summary["map", "cc"].rows()
    if cc is None:
        return f"{title} has no correlation with gaze, whose density is the same everywhere."
    versus = (
        "" if baseline_cc is None else f", against {baseline_cc:z.2f} for the baseline ({baseline.lower()})"
    )
    ceiling = "" if ceiling_cc is None else f" and a human ceiling of {ceiling_cc:z.2f}"
    return f"{title} correlates with gaze at {cc:z.2f} on average{versus}{ceiling}."


ANALYSIS = Analysis(
    ScoreParameters,
    score_model,
    "How well does a model predict gaze, beside a simple baseline and the human ceiling?",
    plots=(Plot("Scores", "scores", "summary"),),
    sheets=(Sheet("Means", "summary"),),
    brief=lambda result: [result.table.select(pl.exclude("^(baseline|ceiling)_.*$")), result.summary],
    choices=lambda study: {"model": model_titles(study)},
)
