"""Which of two models predicts gaze better, on the same objects, surface and fixations."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.arrays import Floats, divide
from gazecast.analysis.core.errors import GazecastError, NotComputable, counted, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.saliency.models import check_model, model_note, model_titles
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet
from gazecast.analysis.stats.answers import answer_table, chosen_rows, few_objects, in_words, interval_in
from gazecast.analysis.stats.cases import ByObserver, Case, case_table, observer_table
from gazecast.analysis.stats.crossed import Estimate, over_both, sampled
from gazecast.analysis.stats.effects import object_estimates
from gazecast.analysis.stats.map_test import CHANCE_ERROR, POOLED_CHANCE_ERROR, sample_of
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.sampling import interpolation
from gazecast.analysis.stats.scorer import Scorer, ScoringParameters, scorers_of
from gazecast.analysis.stats.scores import SCORES
from gazecast.analysis.study.hits import DIRECT
from gazecast.analysis.study.study import Study

# Rays just beside the object pile up on its outline, and without them it is bare. The truth lies between.
_BOUNDS = ("all_rays", "direct_rays")
_COMPARED = ("normal", *SCORES)
_BOTH = [f"{side}_{score}" for side in "ab" for score in (*_COMPARED, *_BOUNDS)]
_LEAST_RANK = 1e-3  # A sliver of the picture must not outweigh the rest.


def score_title(score: str) -> str:
    return "normal score" if score == "normal" else score.upper()


class _Pair(NamedTuple):
    """On one object."""

    difference: Estimate
    """A less B."""
    b: float
    bounds: list[Estimate]
    """For the normal score, the difference under each of `_BOUNDS`."""


class ModelComparisonParameters(ScoringParameters):
    """The settings of `compare_models`."""

    section: ClassVar[str] = "compare-models"

    a: str = parameter("learned", "model A", "A built-in model, or a folder under saliency/.")
    b: str = parameter("lee", "model B", "The model to compare it with.")
    score: Literal["normal", "cc", "sim", "kl", "nss", "auc", "sauc", "ig"] = parameter(
        "normal",
        "score",
        "The score that decides. normal: the map's rank at the gaze among what was in view, as a normal score. "
        "The others also reward knowing what faces the eye. For cc, sim and kl, objects alone are the sample.",
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelComparison(Result):
    """`table` has a row for each object, with the chosen score and an interval over its observers."""

    parameters: ModelComparisonParameters
    summary: pl.DataFrame
    """A row for each score over the whole study. `wins` counts the objects on which A is the better."""
    titles: tuple[str, str]


@single_threaded_blas()
def compare_models(
    study: Study, parameters: ModelComparisonParameters | None = None, progress: Progress = silent
) -> ModelComparison:
    """Compare two models' scores, paired over objects, where both maps are known.

    The default score, `normal`, is 0 for any map where gaze is spread evenly over the picture.
    `difference` is A less B, with its 95% interval in `low` and `high`. Less is better for `kl` (nats) only. In
    `summary`, `sampled` says whether observers are a sample too.

    >>> compare_models(study, ModelComparisonParameters(a="learned", b="centre-bias", score="auc")).summary
    """
    used = study.resolve(ModelComparisonParameters, parameters)
    for model in (used.a, used.b):
        check_model(study, model)
    if used.a == used.b:
        raise GazecastError(f"Choose two different models; both are '{used.a}'.")
    scorers = scorers_of(study, used, portion(progress, 0, 0.1))
    both = scorers.each(lambda scorer, share: _score_both(scorer, used, share), portion(progress, 0.1, 1))
    rows, parts = zip(*both, strict=True)
    cases, kinds = scorers.cases, dict.fromkeys(_BOTH, pl.Float64)
    scored, each = case_table(cases, rows, **kinds), observer_table(cases, parts, **kinds)
    found = {score: _paired(study, scored, each, score) for score in _COMPARED}
    if not found[used.score]:
        causes = scored["note"].drop_nulls().head(1)
        raise NotComputable(
            joined(f"No object has a score '{used.score}' for both {used.a} and {used.b}.", *causes, by=" ")
        )
    notes = dict(
        scored.group_by("object", maintain_order=True).agg(pl.col("note").drop_nulls().first()).rows()
    )
    table = answer_table(
        study,
        "object a b difference low high note",
        [
            {"object": name, "note": note, **_numbers(found[used.score], [name])}
            for name, note in notes.items()
        ],
        [chosen_rows(study, used.selection, [name]) for name in notes],
    )
    summary = _summary(study, used, {score: pairs for score, pairs in found.items() if pairs})
    titles, caption = (model_titles(study)[used.a], model_titles(study)[used.b]), used.gaze_caption(study)
    chosen = summary.filter(score=used.score).row(0, named=True)
    return ModelComparison(
        parameters=used,
        table=table,
        finding=_finding(chosen, titles) + few_objects(summary.filter(score=used.score)),
        caption=joined(f"{used.a} − {used.b}", caption),
        methods=f"{titles[0]} and {titles[1]} were compared by the paired difference in {score_title(used.score)} "
        f"on each object, over the surface where both were known, with a 95% interval that treats "
        f"{chosen['sampled']} as sampled.",
        summary=summary,
        titles=titles,
    )


def _score_both(
    scorer: Scorer, used: ModelComparisonParameters, progress: Progress
) -> tuple[Row, ByObserver]:
    row: dict[str, object] = {}
    part, models = {}, {"a": used.a, "b": used.b}
    try:
        maps = [scorer.map_of(model, share) for model, share in steps([used.a, used.b], progress)]
        known = np.isfinite(maps[0]) & np.isfinite(maps[1])
        for side, values in zip(models, maps, strict=True):
            row |= {f"{side}_{name}": value for name, value in scorer.scores(values, known).items()}
            for name, column in scorer.by_observer(values, known).items():
                part[name if name == "observer" else f"{side}_{name}"] = column
            for name, column in _normal_scores(scorer.case, np.where(known, values, np.nan)).items():
                if scorer.case.gaze is None:
                    row[f"{side}_{name}"] = float(column[0])
                else:
                    part[f"{side}_{name}"] = column
    except NotComputable as reason:
        return {"note": str(reason)}, {}
    notes = [model_note(scorer.study, scorer.case.object_name, model) for model in models.values()]
    if not all(f"{side}_{used.score}" in row | part for side in models):
        notes += [scorer.reasons(values) or "" for values in maps]
    return row | {"note": joined(*dict.fromkeys(notes), by="; ") or None}, part


def _normal_scores(case: Case, values: Floats) -> dict[str, Floats]:
    """Each observer's mean of the map's normal scores among what was in view. Pooled gaze is one observer."""
    gaze = None if case.gaze is None else case.landed
    sample = sample_of(case, gaze, values)
    ranks = metrics.ranks(sample.values, sample.values, sample.areas).clip(_LEAST_RANK, 1 - _LEAST_RANK)
    scores = metrics.standardised(scipy.special.ndtri(ranks), sample.areas)
    if gaze is None:
        return dict.fromkeys(("normal", *_BOUNDS), np.array([np.average(scores, weights=sample.weights)]))
    used = np.isin(np.arange(len(case.mesh)), sample.vertices)
    to_hits = interpolation(case.mesh, gaze.points, used)[:, sample.vertices]
    observer = np.unique(gaze.fixations.observer, return_inverse=True)[1]
    of_all, of_direct = (
        divide(
            np.bincount(observer, taken * (to_hits @ scores)),
            np.bincount(observer, taken * to_hits.sum(axis=1)),
            np.nan,
        )
        for taken in (True, gaze.points.hit == DIRECT)
    )
    of_direct = np.where(np.isnan(of_direct), of_all, of_direct)
    return {"normal": (of_all + of_direct) / 2, "all_rays": of_all, "direct_rays": of_direct}


def _paired(study: Study, scored: pl.DataFrame, each: pl.DataFrame, score: str) -> dict[str, _Pair]:
    differences, *bounds = (
        object_estimates(study, scored, each, pl.col(f"a_{name}") - pl.col(f"b_{name}"))
        for name in (score, *(_BOUNDS if score == "normal" else ()))
    )
    b = object_estimates(study, scored, each, pl.when(pl.col(f"a_{score}").is_not_null()).then(f"b_{score}"))
    return {
        name: _Pair(one, b[name].value, [bound[name] for bound in bounds])
        for name, one in differences.items()
    }


def _numbers(pairs: dict[str, _Pair], names: list[str]) -> dict[str, object]:
    if not (found := [pairs[name] for name in names if name in pairs]):
        return {}
    difference, b = over_both([one.difference for one in found]), float(np.mean([one.b for one in found]))
    if found[0].bounds and not math.isnan(difference.p):
        has_rays = all(one.difference.present.any() for one in found)
        error = math.sqrt(2) * (CHANCE_ERROR if has_rays else POOLED_CHANCE_ERROR)
        bounds = zip(*(one.bounds for one in found), strict=True)
        difference = difference.widened([over_both(bound, error) for bound in bounds])
    return {"a": b + difference.value, "b": b, **difference.columns("difference")}


def _summary(
    study: Study, used: ModelComparisonParameters, found: dict[str, dict[str, _Pair]]
) -> pl.DataFrame:
    rows: list[Row] = []
    for score, pairs in found.items():
        differences = [pair.difference for pair in pairs.values()]
        wins = sum(one.value < 0 if score == "kl" else one.value > 0 for one in differences)
        counts = {"wins": wins, "objects": len(pairs), "sampled": sampled(differences)}
        rows.append({"score": score, **_numbers(pairs, list(pairs)), **counts})
    members = [chosen_rows(study, used.selection, list(pairs)) for pairs in found.values()]
    return answer_table(study, "score a b difference low high p wins objects sampled", rows, members)


def _finding(row: Row, titles: tuple[str, str]) -> str:
    found, score = interval_in(row, "difference"), str(row["score"])
    a_leads = (found.value < 0) == (score == "kl")
    opening = f"Neither {titles[0]} nor {titles[1]} is shown to be better"
    if found.p < ALPHA:
        opening = f"{titles[not a_leads]} predicts gaze better than {titles[a_leads]}"
    if found.p < ALPHA and score not in ("normal", "sauc"):
        opening += ", though perhaps only by knowing what faces the eye"
    sample = "objects alone are" if row["sampled"] == "objects" else f"{row['sampled']} are"
    return (
        f"{opening}. The {score_title(score)} is {row['a']:z.2f} for {titles[0]} against {row['b']:z.2f}, "
        f"a difference of {in_words(found, '+z.2f')}. "
        f"It leads on {row['wins']} of {counted(int(str(row['objects'])), 'object')}; {sample} the sample."
    )


ANALYSIS = Analysis(
    ModelComparisonParameters,
    compare_models,
    "Which of two models predicts gaze better? They are paired over objects.",
    plots=(Plot("Differences", "model-differences"),),
    sheets=(Sheet("Scores", "summary", "Give every score's difference over the whole study instead."),),
    brief=lambda result: [result.table, result.summary],
    hidden=("rule", "cone_deg"),
    choices=lambda study: dict.fromkeys("ab", model_titles(study)),
    in_report=lambda study: "compare-models" in study.settings.parameters,
)
