"""The permutation test: is a map higher where people look? (Wang et al. 2016, Eq. 9–15)"""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import COSINE_FLOOR
from gazecast.analysis.saliency.models import (
    MODEL_WORDS,
    OTHER_OBSERVERS,
    check_model,
    model_note,
    model_titles,
    saliency_field,
)
from gazecast.analysis.stats.analysis import Analysis, Choices, Plot, Result, obstacle_in
from gazecast.analysis.stats.cases import (
    ByObserver,
    Case,
    WindowParameters,
    case_table,
    cases_of,
    each_case,
    observer_table,
)
from gazecast.analysis.stats.map_test import Sample, observer_scores, sample_of, surrogate_test
from gazecast.analysis.stats.pooled_exposure import ASSUMED_VIEWS, ASSUMED_VIEWS_BRIEFLY
from gazecast.analysis.stats.pvalues import ALPHA, Row, finding_in, sampled_p
from gazecast.analysis.stats.shuffling import permuted_map, permuted_scores
from gazecast.analysis.stats.surrogates import Surrogates, basis_for
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

OTHERS_TITLE = "Other observers' heat map"
_BINS = 60


class PermutationParameters(WindowParameters, SmoothingParameters):
    """The settings of `permutation_test`."""

    section: ClassVar[str] = "permutation"

    model: str = parameter(
        "lee",
        "model",
        "A built-in model, a folder under saliency/, or 'others': the heat map of half of the observers, "
        "tested on the rest.",
        words=MODEL_WORDS,
    )
    adjust: Literal["exposure", "area", "projected"] = parameter(
        "exposure",
        "chance follows",
        "What chance gaze follows. exposure: what was in view during the fixations (p_paper then takes area, as the "
        "paper does). area: the surface. projected: the paper's projected area.",
        words={"exposure": "what was in view", "area": "surface area", "projected": "projected area"},
    )
    over: Literal["visible", "whole"] = parameter(
        "visible",
        "over",
        "Compare with what could be seen, or with the whole object by its area.",
        words={"visible": "the visible surface", "whole": "the whole object"},
    )
    permutations: int = parameter(
        100_000, "permutations", "Random draws behind p_paper.", ge=99, le=10_000_000
    )
    surrogates: int = parameter(10_000, "surrogates", "Random draws behind p.", ge=99, le=10_000_000)

    @property
    def by_exposure(self) -> bool:
        return self.adjust == "exposure" and self.over == "visible"


class Null(NamedTuple):
    """A null distribution as a histogram, with the observed score."""

    observed: float
    counts: Ints
    edges: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class PermutationResult(Result):
    parameters: PermutationParameters
    model_title: str
    nulls: list[tuple[Null, Null] | None]
    """For each row of the table: of the surrogates, and of the paper's permutations."""
    by_observer: pl.DataFrame
    """For each row and observer: `value`, the mean normal score at their fixations, and its `chance` level of 0."""


@single_threaded_blas()
def permutation_test(
    study: Study, parameters: PermutationParameters | None = None, progress: Progress = silent
) -> PermutationResult:
    """Test whether a model's map is higher where people look than an unrelated map like it would be.

    The table has a row for each object and view, with `p`, `p_adjusted`, the paper's `p_paper`, and `score`: the map's
    mean normal score at the fixations, which is 0 by chance, with its 95% interval.
    A row that cannot be tested has a note and no numbers.

    >>> permutation_test(study, PermutationParameters(model="learned", object="cat")).table
    """
    parameters = study.resolve(PermutationParameters, parameters)
    if parameters.model != OTHER_OBSERVERS:
        check_model(study, parameters.model)
    cases = cases_of(
        study, parameters.objects_of(study), parameters.selection, parameters, portion(progress, 0, 0.1)
    )

    def test(case: Case, share: Progress) -> tuple[Row, tuple[Null, Null] | None, ByObserver]:
        try:
            numbers, nulls, part = _test(study, case, parameters, share)
        except NotComputable as reason:
            return {"note": str(reason)}, None, {}
        return {"note": model_note(study, case.object_name, parameters.model) or None, **numbers}, nulls, part

    rows, nulls, parts = zip(*each_case(cases, test, portion(progress, 0.1, 1), "Testing {}"), strict=True)
    numbers_named = [
        "p",
        "p_adjusted",
        "p_paper",
        "score",
        "score_low",
        "score_high",
        "fixated_mean",
        "surface_mean",
    ]
    table = case_table(cases, rows, **dict.fromkeys(numbers_named, pl.Float64), fixations=pl.Int64)
    title, has_rays = model_titles(study).get(parameters.model, OTHERS_TITLE), table["fixations"].count() > 0
    has_pooled = any(case.gaze is None for case in cases)
    shown = ["model"]
    if has_rays:
        shown += ["window_s", "condition", "where", "rule", "cone_deg"]
    if parameters.model == OTHER_OBSERVERS:
        shown.append("sigma_deg")
    caption = parameters.describe(*shown, "over", "adjust", "permutations", "surrogates", "seed")
    return PermutationResult(
        parameters=parameters,
        table=table,
        finding=finding_in(
            table, f"{title} predicts gaze beyond chance", "score", "Its normal score at the gaze"
        ),
        caption=joined(caption, ASSUMED_VIEWS_BRIEFLY if has_pooled and parameters.by_exposure else ""),
        methods=_methods(parameters, title, has_rays, has_pooled),
        obstacle=obstacle_in(table, "p"),
        model_title=title,
        nulls=list(nulls),
        by_observer=observer_table(cases, parts, value=pl.Float64, chance=pl.Float64),
    )


def _methods(used: PermutationParameters, title: str, has_rays: bool, has_pooled: bool) -> str:
    gaze = (
        f"the fixations of the first {used.window_s:g} s, placed {used.methods}"
        if has_rays
        else "the pooled dwell"
    )
    part = "visible surface" if has_rays and used.over == "visible" else "whole surface"
    chance = (
        f"over the {part} and adjusted for {'projected' if used.adjust == 'projected' else 'surface'} area."
    )
    if used.by_exposure:
        chance = "with chance gaze uniform over the object's picture from each fixation's eye."
        if has_pooled:
            chance += f" Pooled gaze has no recorded eyes, so {ASSUMED_VIEWS}."
    return (
        f"{title} was tested against {gaze}, {chance} "
        f"p comes from {used.surrogates:,} surrogate maps with the same spatial spectrum, with Holm's adjustment, "
        f"and p_paper from {used.permutations:,} permutations over the vertices (seed {used.seed})."
    )


@single_threaded_blas()
def null_map(
    study: Study,
    object_name: str,
    selection: Selection,
    kind: str,
    parameters: PermutationParameters,
    progress: Progress = silent,
) -> Floats:
    """For the selection's first case: the 'tested' map, or a 'permuted' or 'surrogate' one. NaN takes no part."""
    selection = parameters.selection.choosing(selection.chosen)
    case = cases_of(study, [study.object_named(object_name)], selection, parameters)[0]
    gaze, tested = _gaze_and_map(study, case, parameters, progress)
    sample = _samples(case, gaze, tested, parameters)[kind == "permuted"]
    rng = parameters.generator(*case.names)
    values = np.full(len(case.mesh), np.nan)
    if kind == "surrogate":
        values[sample.vertices] = Surrogates(basis_for(sample.points, sample.areas), sample.values).sample(
            rng
        )
    else:
        values[sample.vertices] = (
            permuted_map(sample.values, sample.areas, rng) if kind == "permuted" else sample.values
        )
    return values


def _test(
    study: Study, case: Case, parameters: PermutationParameters, progress: Progress
) -> tuple[Row, tuple[Null, Null], ByObserver]:
    gaze, values = _gaze_and_map(study, case, parameters, portion(progress, 0, 0.4))
    sample, paper = _samples(case, gaze, values, parameters)

    def compute() -> cache.Arrays:
        sound_rng, paper_rng = parameters.generator(*case.names).spawn(2)
        sound = surrogate_test(sample, parameters.surrogates, sound_rng)
        margin = np.quantile(np.abs(sound.null), 1 - ALPHA)
        shares = paper.weights / paper.weights.sum()
        permuted = permuted_scores(
            paper.values, paper.areas, shares, parameters.permutations, paper_rng, portion(progress, 0.5, 1)
        )
        return (
            _summary("sound", sound.observed, sound.null)
            | _summary("paper", shares @ paper.values, permuted)
            | {"score": np.array([sound.score, sound.scores.min() - margin, sound.scores.max() + margin])}
            | ({} if gaze is None else observer_scores(case.mesh, gaze, sample, sound))
        )

    draws = parameters.permutations, parameters.surrogates, parameters.seed, case.names
    people = None if gaze is None else gaze.fixations.observer
    found = cache.stored(("permutation", sample, paper, draws, people), compute)
    nulls = [
        Null(float(found[f"{kind}_observed"]), found[f"{kind}_counts"], found[f"{kind}_edges"])
        for kind in ("sound", "paper")
    ]
    numbers = {
        "p": float(found["sound_p"]),
        "p_paper": float(found["paper_p"]),
        **dict(zip(("score", "score_low", "score_high"), found["score"].tolist(), strict=True)),
        "fixated_mean": nulls[1].observed,
        "surface_mean": float(np.average(paper.values, weights=paper.areas)),
        "fixations": None if gaze is None else round(paper.weights.sum()),
    }
    part = (
        {}
        if gaze is None
        else {"observer": found["observer"], "value": found["value"], "chance": np.zeros(len(found["value"]))}
    )
    return numbers, (nulls[0], nulls[1]), part


def _summary(kind: str, observed: float, null: Floats) -> cache.Arrays:
    # Dividing by a tiny area gives the paper's null a long tail, which would leave one visible bar.
    low, high = np.quantile(null[:5000], [0.001, 0.995])
    counts, edges = np.histogram(null, _BINS, (low, max(high, low + 1e-6 * (abs(low) or 1))))
    found = {"observed": observed, "p": sampled_p(observed, null), "counts": counts, "edges": edges}
    return {f"{kind}_{name}": np.asarray(value) for name, value in found.items()}


def _gaze_and_map(
    study: Study, case: Case, parameters: PermutationParameters, progress: Progress
) -> tuple[ObjectGaze | None, Floats]:
    """The fixations to test on, or None for pooled gaze, and the map to test."""
    gaze = None if case.gaze is None else case.landed
    if gaze is not None and len(gaze) == 0:
        raise NotComputable(f"No fixation of the first {parameters.window_s:g} s lands on the object.")
    if parameters.model != OTHER_OBSERVERS:
        return gaze, saliency_field(
            study, case.object_name, parameters.model, case.selection, progress
        ).values
    if gaze is None or len(observers := np.unique(gaze.fixations.observer)) < 2:
        raise NotComputable("A heat map can be tested only on other observers, and there are none.")
    half = parameters.generator(*case.names, "halves").permutation(observers)[::2]
    in_map = np.isin(gaze.fixations.observer, half)
    return gaze[~in_map], count_density(case.mesh, gaze[in_map], parameters.sigma_deg)


def _samples(
    case: Case, gaze: ObjectGaze | None, values: Floats, parameters: PermutationParameters
) -> tuple[Sample, Sample]:
    """For `p` and for `p_paper`."""
    only_visible = parameters.over == "visible"
    if parameters.adjust == "projected":
        shown = case.viewing.facing(occlusion=only_visible)
    else:
        shown = case.viewing.visible().astype(float) if only_visible else np.ones(len(case.mesh))
    sound = sample_of(case, gaze, values, None if parameters.by_exposure else shown)
    if gaze is None:
        return sound, sample_of(case, gaze, values, shown)
    # The paper counts a fixation at its nearest vertex, which can lie just behind a contour.
    counts = np.bincount(gaze.points.vertex, minlength=len(case.mesh)).astype(float)
    shown[(counts > 0) & (shown == 0)] = COSINE_FLOOR if parameters.adjust == "projected" else 1
    return sound, Sample.of(case.mesh, values, shown * case.mesh.vertex_areas, counts)


def testable_models(study: Study) -> Choices:
    others = {OTHER_OBSERVERS: OTHERS_TITLE} if len(study.fixations) else {}
    return {"model": model_titles(study) | others}


ANALYSIS = Analysis(
    PermutationParameters,
    permutation_test,
    "Is a map higher where people look than an unrelated map of the same kind would be?",
    plots=(Plot("Overview", "p-values"),),
    hidden=("pooled_sigma_percent",),
    choices=testable_models,
)
