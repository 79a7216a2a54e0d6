"""The permutation test: is a map higher where people look? (Wang et al. 2016, Eq. 9–15)"""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, is_constant
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density, pooled_gaze
from gazecast.analysis.gaze.viewing import COSINE_FLOOR
from gazecast.analysis.saliency.models import (
    OTHER_OBSERVERS,
    check_model,
    model_note,
    model_titles,
    saliency_field,
)
from gazecast.analysis.stats.analysis import Analysis, Choices, Plot, Result, obstacle_in
from gazecast.analysis.stats.cases import Case, WindowParameters, case_table, cases_of
from gazecast.analysis.stats.pvalues import Row, finding_in, sampled_p
from gazecast.analysis.stats.shuffling import permuted_map, permuted_scores
from gazecast.analysis.stats.surrogates import Surrogates, basis_for
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

FEWEST_VERTICES = 12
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
    )
    adjust: Literal["area", "projected"] = parameter(
        "area", "adjusted for", "Whether chance gaze is uniform over the surface or over the picture."
    )
    over: Literal["visible", "whole"] = parameter(
        "visible", "over", "Compare with the visible part or the whole object. Pooled maps use the whole."
    )
    permutations: int = parameter(
        100_000, "permutations", "Random draws behind p_paper.", ge=99, le=10_000_000
    )
    surrogates: int = parameter(10_000, "surrogates", "Random draws behind p.", ge=99, le=10_000_000)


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


class _Sample(NamedTuple):
    """The vertices that take part, and at each the map, its area B and the gaze."""

    vertices: Ints
    points: Floats
    values: Floats
    areas: Floats
    weights: Floats


@single_threaded_blas()
def permutation_test(
    study: Study, parameters: PermutationParameters | None = None, progress: Progress = silent
) -> PermutationResult:
    """Test whether a model's map is higher where people look than an unrelated map like it would be.

    The table has a row for each object and view, with `p`, `p_adjusted`, the paper's `p_paper`, and `score`: the map's
    mean normal score at the fixations. A row that cannot be tested has a note and no numbers.

    >>> permutation_test(study, PermutationParameters(model="learned", object="cat")).table
    """
    parameters = study.resolve(PermutationParameters, parameters)
    if parameters.model != OTHER_OBSERVERS:
        check_model(study, parameters.model)
    cases = cases_of(
        study, parameters.objects_of(study), parameters.selection, parameters, portion(progress, 0, 0.1)
    )
    rows: list[Row] = []
    nulls: list[tuple[Null, Null] | None] = []
    for case, share in steps(cases, portion(progress, 0.1, 1)):
        try:
            numbers, found = _test(study, case, parameters, portion(share, 0, 1, f"Testing {case.label}"))
        except NotComputable as reason:
            numbers, found = {"note": str(reason)}, None
        rows.append({"note": model_note(study, case.object_name, parameters.model) or None, **numbers})
        nulls.append(found)
    numbers_named = ["p", "p_adjusted", "p_paper", "score", "fixated_mean", "surface_mean"]
    table = case_table(cases, rows, **dict.fromkeys(numbers_named, pl.Float64), fixations=pl.Int64)
    title, has_rays = model_titles(study).get(parameters.model, OTHERS_TITLE), table["fixations"].count() > 0
    shown = ["model"]
    if has_rays:
        shown += ["window_s", "condition", "where", "over", "rule", "cone_deg"]
    if parameters.model == OTHER_OBSERVERS:
        shown.append("sigma_deg")
    return PermutationResult(
        parameters=parameters,
        table=table,
        finding=finding_in(
            table, f"{title} predicts gaze beyond chance", f"{title} does not predict gaze beyond chance"
        ),
        caption=parameters.describe(*shown, "adjust", "permutations", "surrogates", "seed"),
        methods=_methods(parameters, title, has_rays),
        obstacle=obstacle_in(table, "p"),
        model_title=title,
        nulls=nulls,
    )


def _methods(used: PermutationParameters, title: str, has_rays: bool) -> str:
    gaze = (
        f"the fixations of the first {used.window_s:g} s, placed {used.methods}"
        if has_rays
        else "the pooled dwell"
    )
    part = "visible surface" if has_rays and used.over == "visible" else "whole surface"
    return (
        f"{title} was tested against {gaze}, over the {part} and adjusted for "
        f"{'projected' if used.adjust == 'projected' else 'surface'} area. "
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
    sample, rng = _sample(study, case, parameters, progress), parameters.generator(*case.names)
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
) -> tuple[Row, tuple[Null, Null]]:
    _, points, values, areas, weights = _sample(study, case, parameters, portion(progress, 0, 0.4))

    def compute() -> cache.Arrays:
        sound_rng, paper_rng = parameters.generator(*case.names).spawn(2)
        score, surrogate_scores = Surrogates(basis_for(points, areas), values).test(
            weights, parameters.surrogates, sound_rng
        )
        shares = weights / weights.sum()
        permuted = permuted_scores(
            values, areas, shares, parameters.permutations, paper_rng, portion(progress, 0.5, 1)
        )
        return _summary("sound", score, surrogate_scores) | _summary("paper", shares @ values, permuted)

    draws = parameters.permutations, parameters.surrogates, parameters.seed, case.names
    found = cache.stored(("permutation", points, values, areas, weights, draws), compute)
    sound, paper = (
        Null(float(found[f"{kind}_observed"]), found[f"{kind}_counts"], found[f"{kind}_edges"])
        for kind in ("sound", "paper")
    )
    numbers = {
        "p": float(found["sound_p"]),
        "p_paper": float(found["paper_p"]),
        "score": sound.observed,
        "fixated_mean": paper.observed,
        "surface_mean": float(np.average(values, weights=areas)),
        "fixations": None if case.gaze is None else round(weights.sum()),
    }
    return numbers, (sound, paper)


def _summary(kind: str, observed: float, null: Floats) -> cache.Arrays:
    # Dividing by a tiny area gives the paper's null a long tail, which would leave one visible bar.
    low, high = np.quantile(null[:5000], [0.001, 0.995])
    counts, edges = np.histogram(null, _BINS, (low, max(high, low + 1e-6 * (abs(low) or 1))))
    found = {"observed": observed, "p": sampled_p(observed, null), "counts": counts, "edges": edges}
    return {f"{kind}_{name}": np.asarray(value) for name, value in found.items()}


def _sample(study: Study, case: Case, parameters: PermutationParameters, progress: Progress) -> _Sample:
    mesh, gaze, is_check = case.mesh, case.gaze, parameters.model == OTHER_OBSERVERS
    if gaze is not None and len(gaze := gaze[gaze.points.landed]) == 0:
        raise NotComputable(f"No fixation of the first {parameters.window_s:g} s lands on the object.")
    if not is_check:
        values = saliency_field(study, case.object_name, parameters.model, case.selection, progress).values
    elif gaze is None or len(observers := np.unique(gaze.fixations.observer)) < 2:
        raise NotComputable("A heat map can be tested only on other observers, and there are none.")
    else:
        half = parameters.generator(*case.names, "halves").permutation(observers)[::2]
        in_map = np.isin(gaze.fixations.observer, half)
        values, gaze = count_density(mesh, gaze[in_map], parameters.sigma_deg), gaze[~in_map]
    if gaze is None:
        weights = pooled_gaze(study, case.object_name).as_kind("amount")
    else:
        weights = np.bincount(gaze.points.vertex, minlength=len(mesh)).astype(float)
    viewing, only_visible = case.viewing, parameters.over == "visible"
    if parameters.adjust == "projected":
        shown = viewing.facing(occlusion=only_visible)
    else:
        shown = 1.0 * viewing.visible() if only_visible else np.ones(len(mesh))
    # A fixation's nearest vertex can lie just behind a contour.
    areas = mesh.vertex_areas * np.where(
        (weights > 0) & (shown == 0), COSINE_FLOOR if parameters.adjust == "projected" else 1, shown
    )
    vertices = np.flatnonzero((areas > 0) & np.isfinite(values) & np.isfinite(weights))
    if not weights[vertices].any():
        raise NotComputable("There is no gaze where the map is known.")
    if is_constant(values[vertices]):
        raise NotComputable("The map is constant, so it predicts nothing.")
    if len(vertices) < FEWEST_VERTICES:
        raise NotComputable(f"It needs {FEWEST_VERTICES} vertices to permute, and has {len(vertices)}.")
    return _Sample(vertices, mesh.vertices[vertices], values[vertices], areas[vertices], weights[vertices])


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
