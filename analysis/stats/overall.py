"""One result for the whole study: each test's effect, with observers and objects both as samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl
import scipy

from gazecast.analysis.core.errors import NotComputable, counted, joined
from gazecast.analysis.core.parameters import Parameters, Several, parameter
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, analysis_of, entry_named
from gazecast.analysis.stats.answers import answer_table, chosen_rows, few_objects, in_words, interval_in
from gazecast.analysis.stats.cases import CaseParameters
from gazecast.analysis.stats.comparison import ComparisonParameters, ComparisonResult
from gazecast.analysis.stats.confounds import confounding
from gazecast.analysis.stats.consistency import ConsistencyResult
from gazecast.analysis.stats.crossed import Estimate, averaged, over_both, sampled
from gazecast.analysis.stats.effects import object_estimates
from gazecast.analysis.stats.map_test import CHANCE_ERROR, POOLED_CHANCE_ERROR
from gazecast.analysis.stats.permutation import PermutationResult
from gazecast.analysis.stats.pvalues import ALPHA, Row
from gazecast.analysis.stats.region_comparison import side_choices
from gazecast.analysis.stats.scores import SCORES, ScoreResult
from gazecast.analysis.stats.sides import two_valued_column, two_valued_columns
from gazecast.analysis.study.study import Study

TESTS = ("consistency", "permutation", "score", "compare")


class OverallParameters(CaseParameters):
    """The settings of `whole_study`. Each test takes its other ones from `study.toml`."""

    section: ClassVar[str] = "overall"

    of: Several[Literal["consistency", "permutation", "score", "compare"]] = parameter(
        (), "tests", "Only this test: consistency, permutation, score or compare; may be repeated."
    )
    model: str = parameter(
        "", "model", "The model to test and score; by default, the one saved for each, or lee."
    )
    by: str = parameter(
        "", "compare by", "The column that two sides differ in; by default, the first of two values."
    )
    a: Several[str] = parameter((), "side A", "A value of that column on one side; may be repeated.")
    b: Several[str] = parameter((), "side B", "The same for the other side; by default, all the rest.")


@dataclass(frozen=True, eq=False, kw_only=True)
class WholeStudy(Result):
    """`table` has a row for each test and measure. `sampled` says what its interval generalises over."""

    by_object: pl.DataFrame
    """The same measures for each object, with intervals over its observers."""
    headlines: dict[str, str]
    """The measures that the verdict speaks of, with their titles."""


class _Effect(NamedTuple):
    measure: str
    objects: dict[str, Estimate]
    claim: str = ""
    """What a value above zero means. A headline has one."""
    title: str = ""
    null: Literal["zero", "at most zero", "none"] = "zero"
    chance_error: float = 0.0


def whole_study(
    study: Study, parameters: OverallParameters | None = None, progress: Progress = silent
) -> WholeStudy:
    """Run the consistency and permutation tests, the scores and a comparison, and give one effect for each.

    `effect` is the mean over objects, and `low` and `high` bound its 95% interval for new observers on new objects.
    Pooled gaze has no observers, so there objects alone are the sample; the column `sampled` says which.

    >>> whole_study(study, OverallParameters(model="learned", by="group")).table
    """
    used = study.resolve(OverallParameters, parameters)
    results, notes = [], {}
    for name, share in steps(used.of or [name for name in TESTS if _applies(name, study, used)], progress):
        analysis = analysis_of(entry_named(name))
        try:
            results.append(analysis.run(study, _handed_on(analysis.parameters, study, used), share))
        except NotComputable as reason:
            notes[name] = str(reason)
    return _gathered(study, used, results, notes)


def _applies(test: str, study: Study, used: OverallParameters) -> bool:
    if test == "compare":
        is_saved = "by" in study.resolve(ComparisonParameters).model_fields_set
        return bool(used.by or used.a or used.b or is_saved or two_valued_columns(study, used.selection))
    return test != "consistency" or len(study.fixations) > 0


def _handed_on(kind: type[Parameters], study: Study, used: OverallParameters) -> Parameters:
    """A test's parameters. A blank model or side leaves the saved one."""
    given = used.model_dump(exclude_unset=True, include=set(kind.model_fields))
    given = {name: value for name, value in given.items() if value or name in CaseParameters.model_fields}
    if "by" in given:  # Saved sides are values of another column.
        given = {"a": (), "b": ()} | given
    elif kind is ComparisonParameters and "by" not in study.resolve(kind).model_fields_set:
        given["by"] = two_valued_column(study, used.selection)
    return kind(**given)


def _gathered(
    study: Study, used: OverallParameters, results: Sequence[Result], notes: dict[str, str]
) -> WholeStudy:
    rows: list[Row] = []
    of_objects: list[Row] = []
    members, own_rows, headlines, sentences, captions = [], [], {}, [], []
    for result in results:
        if not (test := _test_of(result)):
            continue
        if not result.computed:
            notes[test] = result.obstacle
            continue
        assert isinstance(result.parameters, CaseParameters)
        selection = result.parameters.selection
        for effect in (one for one in _effects(study, result) if one.objects):
            ids = {"test": test, "measure": effect.measure}
            rows.append(ids | _numbers(effect, list(effect.objects.values())))
            members.append(chosen_rows(study, selection, list(effect.objects)))
            for name, estimate in effect.objects.items():
                of_objects.append({**ids, "object": name, **_numbers(effect, [estimate])})
                own_rows.append(chosen_rows(study, selection, [name]))
            if effect.claim:
                headlines[effect.measure] = effect.title
                sentences.append(_sentence(effect, rows[-1], result.table))
        if isinstance(result, ComparisonResult):
            sentences.append(
                confounding(study, result.parameters.by, result.parameters.selections(), result.table)
            )
        captions.append(_caption(result))
    if not rows:
        raise NotComputable(next(iter(notes.values()), "No test has a result."))
    for note in dict.fromkeys(notes.values()):
        untested = " or ".join(test for test in notes if notes[test] == note)
        sentences.append(f"There is no result for {untested}. {note}")
    rows += [{"test": test, "note": note} for test, note in notes.items()]
    members += [np.zeros(0, int)] * len(notes)
    table = answer_table(
        study, "test measure effect low high p objects observers sampled note", rows, members
    )
    return WholeStudy(
        parameters=used,
        table=table,
        finding=joined(*sentences, by="\n")
        + few_objects(table.filter(pl.col("measure").is_in(list(headlines)))),
        caption=joined(
            _samples(table, headlines),
            *dict.fromkeys(captions),
            used.describe("object", "condition", "where"),
        ),
        methods="Each whole-study effect is the mean over objects of the mean over views and observers. Its 95% "
        "interval treats objects as a sample, and observers as a crossed one where the measure is a mean over them "
        "(Obuchowski "
        "and Rockette 1995, with Satterthwaite's degrees of freedom). On pooled gaze, and for CC, SIM and KL, objects "
        "alone are the sample.",
        by_object=answer_table(study, "test measure object effect low high observers", of_objects, own_rows),
        headlines=headlines,
    )


def _test_of(result: Result) -> str:
    kinds = ConsistencyResult, PermutationResult, ScoreResult, ComparisonResult
    return next((test for test, kind in zip(TESTS, kinds, strict=True) if isinstance(result, kind)), "")


def _caption(result: Result) -> str:
    if isinstance(result, ComparisonResult):
        return result.parameters.title
    if isinstance(result, ScoreResult):
        return result.parameters.describe("model", "end_s")
    assert isinstance(result, ConsistencyResult | PermutationResult)
    return f"tests on the {result.parameters.describe('window_s')}" if len(result.by_observer) else ""


def _effects(study: Study, result: Result) -> Iterator[_Effect]:
    nothing, beyond = pl.DataFrame(schema={"object": pl.String}), pl.col("value") - pl.col("chance")
    if isinstance(result, ConsistencyResult):
        objects = object_estimates(study, nothing, result.by_observer, beyond, of_pairs=True)
        title = "Share of pairs that match, beyond chance"
        yield _Effect("agreement", objects, "observers agree beyond chance", title, "at most zero")
    elif isinstance(result, PermutationResult):
        each = result.by_observer.with_columns(score=beyond)
        objects = object_estimates(study, result.table, each, pl.col("score"))
        error = CHANCE_ERROR if len(each) else POOLED_CHANCE_ERROR
        # Only other objects, or the test's surrogates, show what an unrelated map can score.
        if len(objects) == 1:
            margins = (result.table["score_high"] - result.table["score"]).drop_nulls().to_numpy()
            error = float(margins.mean() / scipy.special.ndtri(1 - ALPHA / 2))
        claim = f"{result.model_title} predicts gaze beyond chance"
        yield _Effect(
            "normal score", objects, claim, "Model's normal score at the gaze", "at most zero", error
        )
    elif isinstance(result, ScoreResult):
        for score in SCORES:
            yield _Effect(
                score, object_estimates(study, result.table, result.by_observer, pl.col(score)), null="none"
            )
        model, baseline = result.summary["map"][:2]
        for score, claim in (
            ("nss", f"{model} beats the baseline ({baseline.lower()}) in NSS"),
            ("auc", ""),
            ("cc", ""),
        ):
            objects = object_estimates(
                study, result.table, result.by_observer, pl.col(score) - pl.col(f"baseline_{score}")
            )
            yield _Effect(f"lead in {score}", objects, claim, "Model's NSS less the baseline's")
    elif isinstance(result, ComparisonResult):
        objects = object_estimates(study, nothing, result.by_observer, pl.col("value"), of_pairs=True)
        claim = f"gaze differs between {' and '.join(result.parameters.side_titles)}"
        yield _Effect(
            "dissimilarity", objects, claim, "Dissimilarity of the sides, from 0 to 1", "at most zero"
        )


def _numbers(effect: _Effect, objects: list[Estimate]) -> dict[str, object]:
    found = over_both(objects, effect.chance_error)
    if effect.null == "none":
        found = found._replace(p=math.nan)
    elif effect.null == "at most zero" and found.value <= 0:
        found = found._replace(p=max(found.p, 1.0))
    observers = int(averaged(objects).present.sum())
    return found.columns("effect") | {
        "objects": len(objects),
        "observers": observers or None,
        "sampled": sampled(objects),
    }


def _sentence(effect: _Effect, row: Row, tests: pl.DataFrame) -> str:
    found = interval_in(row, "effect")
    claim = effect.claim
    passed = tests.filter(pl.col("p_adjusted") < ALPHA)["object"].n_unique() if "p_adjusted" in tests else 0
    if passed and not found.p < ALPHA:
        claim = f"{claim} on {passed} of {counted(len(effect.objects), 'object')}, but this is not shown in general"
    elif not (found.p < ALPHA and found.value > 0):
        claim = f"it is not {'the case' if found.p < ALPHA else 'shown'} that {claim}"
    size = in_words(found, "+z.3f" if effect.measure == "agreement" else "+z.2f")
    return f"{claim[0].upper()}{claim[1:]}: {effect.measure.replace('nss', 'NSS')} {size}."


def _samples(table: pl.DataFrame, headlines: dict[str, str]) -> str:
    rows = table.filter(pl.col("measure").is_in(list(headlines)))
    objects = counted(max(rows["objects"].to_list(), default=0), "object")
    if not rows["observers"].count():
        return f"intervals over {objects} alone, since pooled gaze has no observers"
    observers = counted(max(rows["observers"].drop_nulls()), "observer")
    return f"intervals over {observers} {'alone, on' if rows['objects'].max() == 1 else 'and'} {objects}"


ANALYSIS = Analysis(
    OverallParameters,
    whole_study,
    "What holds over the whole study, for other observers on other objects? Each test runs with its saved settings.",
    plots=(Plot("Effects", "whole-study"),),
    sheets=(Sheet("Objects", "by_object", "Give each object's effects instead."),),
    hidden=("rule", "cone_deg"),
    choices=lambda study: {
        "model": {"": "as saved for each test"} | model_titles(study),
        **side_choices(study, "as saved, or the first factor of two values"),
    },
    from_results=lambda study, results: _gathered(study, study.resolve(OverallParameters), results, {}),
)
