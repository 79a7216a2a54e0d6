"""Every model of a study in one ranking, with intervals over objects, the baselines and the human ceiling."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats, is_constant
from gazecast.analysis.core.errors import FileError, NotComputable, counted
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import Several, parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.heatmap import pooled_gaze
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.saliency.models import (
    OTHER_OBSERVERS,
    check_model,
    model_note,
    model_of,
    model_titles,
)
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.analysis import Analysis, Choices, Plot, Result, Sheet
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.scorer import Scorer, ScoringParameters, scorers_of
from gazecast.analysis.stats.scores import CEILING_TITLE, SCORES
from gazecast.analysis.study.hit_table import with_shared_factors
from gazecast.analysis.study.study import Study

MEASURES = (*SCORES, "cc_reference")
_RANGES: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(["cc", "cc_reference"], (-1, 1)),
    **dict.fromkeys(["sim", "auc", "sauc"], (0, 1)),
    "kl": (0,),
}
_REFERENCE_SIGMA = 0.015  # In diagonals.


class LeaderboardParameters(ScoringParameters):
    """The settings of `leaderboard`."""

    section: ClassVar[str] = "leaderboard"

    by: Literal["cc", "sim", "kl", "nss", "auc", "sauc", "ig", "cc_reference"] = parameter(
        "cc", "rank by", "The score to rank by. cc_reference needs pooled gaze."
    )
    model: Several[str] = parameter((), "models", "Rank only this model and the baselines; may be repeated.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Leaderboard(Result):
    """`table` has a row for each model, best first, with means over objects. `low` and `high` bound the 95% interval
    of the ranking score, and `lead…` is its paired difference from the best baseline."""

    parameters: LeaderboardParameters
    by_object: pl.DataFrame
    """A row for each model and object, with means over views."""

    @property
    def objects(self) -> list[str]:
        return self.by_object["object"].unique(maintain_order=True).to_list()


@single_threaded_blas()
def leaderboard(
    study: Study, parameters: LeaderboardParameters | None = None, progress: Progress = silent
) -> Leaderboard:
    """Rank every model on the study's gaze, beside the baselines and the human ceiling.

    Only a model that has a score on every scored object gets a rank, since objects differ in difficulty.

    >>> leaderboard(study, LeaderboardParameters(by="nss", model=("lee", "learned"))).table
    """
    parameters = study.resolve(LeaderboardParameters, parameters)
    for model in parameters.model:
        check_model(study, model)
    kinds = {
        name: kind
        for name in model_titles(study)
        if (kind := _kind(study, name)) == "baseline" or name in parameters.model or not parameters.model
    }
    scorers = scorers_of(study, parameters, portion(progress, 0, 0.05))
    found = scorers.each(
        lambda scorer, share: _score_all(scorer, list(kinds), share), portion(progress, 0.05, 1)
    )
    rows = [row for of_case in found for row in of_case]
    schema = {
        "model": pl.String,
        "object": pl.String,
        **dict.fromkeys(MEASURES, pl.Float64),
        "note": pl.String,
    }
    by_object = (
        pl.DataFrame(rows, pl.Schema(schema))
        .group_by("model", "object", maintain_order=True)
        .agg(pl.col(MEASURES).mean(), pl.col("note").drop_nulls().first())
    )
    titles = model_titles(study) | {OTHER_OBSERVERS: CEILING_TITLE}
    table = _ranking(by_object, kinds | {OTHER_OBSERVERS: "ceiling"}, titles, parameters.by)
    caption = (
        f"means over {counted(table['objects'].sort()[-1], 'object')} · {parameters.gaze_caption(study)}"
    )
    if table["note"].str.contains("fitted without").any():
        caption += " · learned models are scored on left-out objects only"
    ranked = table.drop_nulls("rank")
    chosen = parameters.selection.resolved(study.fixations).takes(study.fixations)
    members = [own[chosen[own]] for own in map(study.rows_of, by_object["object"])]
    return Leaderboard(
        parameters=parameters,
        table=table,
        finding=_finding(table, parameters.by) if len(ranked) else "",
        caption=caption,
        methods=f"Models were ranked by their mean score over objects, with Student's 95% intervals ({caption}).",
        obstacle=""
        if len(ranked)
        else f"No model has a score '{parameters.by}' on every object that has one.",
        by_object=with_shared_factors(by_object, study.fixations, members),
    )


def _finding(table: pl.DataFrame, by: str) -> str:
    ranked = table.drop_nulls("rank")
    first = ranked.row(0, named=True)
    score = "reference CC" if by == "cc_reference" else by.upper()
    sentence = f"{first['title']} leads with {score} {first[by]:z.2f}"
    if first["low"] is not None:
        sentence += f" (95% interval {first['low']:z.2f} to {first['high']:z.2f})"
    rivals = {"the human ceiling": table.filter(kind="ceiling")}
    if first["kind"] != "baseline":
        rivals = {"the best baseline": ranked.filter(kind="baseline")} | rivals
    if versus := [f"{rows[by][0]:z.2f} for {name}" for name, rows in rivals.items() if rows[by].count()]:
        sentence += f", against {' and '.join(versus)}"
    is_unsure = first["lead"] is not None and not (first["lead_low"] or 0) > 0
    return f"{sentence}. Its lead over the baseline may be chance." if is_unsure else f"{sentence}."


def reference_density(mesh: Mesh, dwell: Floats) -> Floats:
    """Pooled dwell per area under a Euclidean Gaussian of 1.5% of the diagonal, cut at 2σ. NaN is unknown."""
    known, density = np.isfinite(dwell) & (mesh.vertex_areas > 0), np.full(len(mesh), np.nan)
    areas = mesh.vertex_areas[known]
    density[known] = gaussian_mean(
        mesh.vertices[known], dwell[known] / areas, areas, _REFERENCE_SIGMA * mesh.diagonal
    )
    return density


def mean_interval(
    values: Floats, least: float = -np.inf, most: float = np.inf
) -> tuple[float | None, float | None]:
    """Student's 95% interval of the mean, cut to what the values can be."""
    if len(values) < 2:
        return None, None
    half = scipy.special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(max(values.mean() - half, least)), float(min(values.mean() + half, most))


def _kind(study: Study, name: str) -> str:
    if (model := model_of(study, name)) is None:
        return "imported"
    return "baseline" if model.is_baseline else "learned" if model.weights else "geometric"


def _score_all(scorer: Scorer, models: list[str], progress: Progress) -> list[Row]:
    study, name, mesh = scorer.study, scorer.case.object_name, scorer.case.mesh
    dwell = pooled_gaze(study, name).as_kind("amount") if scorer.case.gaze is None else np.zeros(0)
    reference = reference_density(mesh, dwell) if (dwell > 0).any() else None
    rows: list[Row] = []
    for model, share in steps(models, progress):
        row: dict[str, object] = {"model": model, "object": name}
        try:
            values = scorer.map_of(model, share)
            row |= scorer.scores(values, np.isfinite(values))
            row["note"] = model_note(study, name, model) or None
            if np.isnan(values).any():
                row["note"] = "scored only where its map is known"
            if reference is not None:
                both = np.isfinite(values) & np.isfinite(reference)
                if not is_constant(reference[both]):
                    areas = mesh.vertex_areas[both]
                    row["cc_reference"] = metrics.correlation(values[both], reference[both], areas)
        except (NotComputable, FileError) as reason:  # One model's bad file does not stop the others.
            row["note"] = str(reason)
        rows.append(row)
    ceiling = scorer.ceiling(np.ones(len(mesh), bool))
    lack = "Pooled gaze has no human ceiling." if scorer.case.gaze is None else "It needs two observers."
    return [*rows, {"model": OTHER_OBSERVERS, "object": name, **ceiling, "note": None if ceiling else lack}]


def _ranking(by_object: pl.DataFrame, kinds: dict[str, str], titles: dict[str, str], by: str) -> pl.DataFrame:
    parts = {str(model): part for (model,), part in by_object.group_by("model", maintain_order=True)}
    sign = -1 if by == "kl" else 1
    scores = {model: part[by].to_numpy() for model, part in parts.items()}
    scored = np.isfinite(list(scores.values())).any(axis=0)
    complete = [model for model in scores if scored.any() and np.isfinite(scores[model][scored]).all()]
    ranked = sorted(set(complete) - {OTHER_OBSERVERS}, key=lambda m: (-sign * scores[m][scored].mean(), m))
    baseline = next((model for model in ranked if kinds[model] == "baseline"), None)
    rows = []
    for model in dict.fromkeys([OTHER_OBSERVERS, *ranked, *parts]):
        own = scores[model][np.isfinite(scores[model])]
        row: dict[str, object] = {
            "model": model,
            "title": titles[model],
            "kind": kinds[model],
            "objects": len(own),
        }
        row |= {"rank": ranked.index(model) + 1 if model in ranked else None, "note": _notes(parts[model])}
        row |= parts[model].select(MEASURES).mean().row(0, named=True)
        row["low"], row["high"] = mean_interval(own, *_RANGES.get(by, ()))
        if baseline and model != baseline and model in complete:
            lead = sign * (scores[model] - scores[baseline])[scored]
            row["lead"], (row["lead_low"], row["lead_high"]) = lead.mean(), mean_interval(lead)
        rows.append(row)
    numbers = dict.fromkeys([by, "low", "high", "lead", "lead_low", "lead_high", *MEASURES], pl.Float64)
    texts = dict.fromkeys(["model", "title", "kind"], pl.String)
    return pl.DataFrame(
        rows, pl.Schema({"rank": pl.Int64, **texts, **numbers, "objects": pl.Int64, "note": pl.String})
    )


def _notes(part: pl.DataFrame) -> str | None:
    """A model's most frequent notes, each with the number of objects that it holds for."""
    notes = part.drop_nulls("note").group_by("note", maintain_order=True).len()
    frequent = notes.sort("len", descending=True, maintain_order=True).head(2).rows()
    return "; ".join(f"{note.rstrip('.')} ({count} of {len(part)})" for note, count in frequent) or None


def _rankable(study: Study) -> Choices:
    scores = {"cc": "Correlation", "nss": "NSS", "auc": "AUC", "sim": "Similarity", "kl": "KL divergence"}
    rays = {"sauc": "Shuffled AUC"} if len(study.fixations) else {}
    pooled = {"cc_reference": "Reference correlation"} if study.files.gaze_maps else {}
    return {"by": scores | {"ig": "Information gain"} | rays | pooled}


ANALYSIS = Analysis(
    LeaderboardParameters,
    leaderboard,
    "Which model predicts this study's gaze best, and does it beat the simple baselines?",
    plots=(Plot("Ranking", "ranking"), Plot("Objects", "models-by-object", "by_object")),
    sheets=(
        Sheet(
            "By object", "by_object", "Also write each model's scores on each object here.", takes_path=True
        ),
    ),
    brief=lambda result: [result.table.drop("title", "lead", "lead_low", "lead_high")],
    choices=_rankable,
    in_report=lambda study: False,
)
