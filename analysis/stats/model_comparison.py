"""Which of two models predicts gaze better, on the same objects, surface and fixations."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from gazecast.analysis.core.errors import GazecastError, NotComputable, counted, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.saliency.models import check_model, model_note, model_titles
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet
from gazecast.analysis.stats.answers import answer_table, chosen_rows, few_objects, in_words, interval_in
from gazecast.analysis.stats.cases import ByObserver, case_table, observer_table
from gazecast.analysis.stats.crossed import Estimate, over_both, sampled
from gazecast.analysis.stats.effects import object_estimates
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.scores import SCORES, Scorer, ScoringParameters, scorers_of
from gazecast.analysis.study.study import Study

_BOTH = [f"{side}_{score}" for side in "ab" for score in SCORES]


class ModelComparisonParameters(ScoringParameters):
    """The settings of `compare_models`."""

    section: ClassVar[str] = "compare-models"

    a: str = parameter("learned", "model A", "A built-in model, or a folder under saliency/.")
    b: str = parameter("lee", "model B", "The model to compare it with.")
    score: Literal["cc", "sim", "kl", "nss", "auc", "sauc", "ig"] = parameter(
        "nss", "score", "The score that decides. For cc, sim and kl, objects alone are the sample."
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
    rows, parts = zip(
        *(_score_both(scorer, used, share) for scorer, share in steps(scorers, portion(progress, 0.1, 1))),
        strict=True,
    )
    cases, kinds = [scorer.case for scorer in scorers], dict.fromkeys(_BOTH, pl.Float64)
    scored, each = case_table(cases, rows, **kinds), observer_table(cases, parts, **kinds)
    found = {score: _paired(study, scored, each, score) for score in SCORES}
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
        methods=f"{titles[0]} and {titles[1]} were compared by the paired difference in {used.score.upper()} on each "
        f"object, over the surface where both were known, with a 95% interval that treats "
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
        maps = [
            scorer.map_of(model, share)
            for model, share in steps(
                [used.a, used.b], portion(progress, 0, 1, f"Scoring {scorer.case.label}")
            )
        ]
        known = np.isfinite(maps[0]) & np.isfinite(maps[1])
        for side, values in zip(models, maps, strict=True):
            row |= {f"{side}_{name}": value for name, value in scorer.scores(values, known).items()}
            for name, column in scorer.by_observer(values, known).items():
                part[name if name == "observer" else f"{side}_{name}"] = column
    except NotComputable as reason:
        return {"note": str(reason)}, {}
    notes = [model_note(scorer.study, scorer.case.object_name, model) for model in models.values()]
    if used.score not in {name[2:] for name in row if name[0] == "a"} & {
        name[2:] for name in row if name[0] == "b"
    }:
        notes += [scorer.reasons(values) or "" for values in maps]
    return row | {"note": joined(*dict.fromkeys(notes), by="; ") or None}, part


def _paired(
    study: Study, scored: pl.DataFrame, each: pl.DataFrame, score: str
) -> dict[str, tuple[Estimate, float]]:
    """For each object: A less B, and B."""
    a, b = pl.col(f"a_{score}"), pl.col(f"b_{score}")
    differences, others = (
        object_estimates(study, scored, each, effect) for effect in (a - b, pl.when(a.is_not_null()).then(b))
    )
    return {name: (difference, others[name].value) for name, difference in differences.items()}


def _numbers(pairs: dict[str, tuple[Estimate, float]], names: list[str]) -> dict[str, object]:
    if not (found := [pairs[name] for name in names if name in pairs]):
        return {}
    difference, b = over_both([one for one, _ in found]), float(np.mean([b for _, b in found]))
    return {"a": b + difference.value, "b": b, **difference.columns("difference")}


def _summary(
    study: Study, used: ModelComparisonParameters, found: dict[str, dict[str, tuple[Estimate, float]]]
) -> pl.DataFrame:
    rows: list[Row] = []
    for score, pairs in found.items():
        differences = [difference for difference, _ in pairs.values()]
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
    sample = "objects alone are" if row["sampled"] == "objects" else f"{row['sampled']} are"
    return (
        f"{opening}. {score.upper()} is {row['a']:z.2f} for {titles[0]} against {row['b']:z.2f}, a difference of "
        f"{in_words(found, '+z.2f')}. "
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
