"""How well a model predicts gaze, beside a simple baseline and the human ceiling."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, groups, is_constant
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density, pooled_gaze, pooled_heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.saliency.models import (
    BUILT_IN,
    check_model,
    model_note,
    model_titles,
    saliency_field,
)
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.cases import Case, CaseParameters, case_table, cases_of
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

SCORES = ("cc", "sim", "kl", "nss", "auc", "sauc", "ig")
CEILING_TITLE = "Other observers"
_UNIFORM_SHARE = 0.1  # Of the ceiling's density, since a few observers leave most of the surface empty.
Scores = dict[str, float]


class ScoringParameters(CaseParameters, SmoothingParameters):
    section: ClassVar[str] = "scores"

    end_s: float | None = parameter(None, "until", "Use only the fixations before this time.", unit="s", gt=0)

    @property
    def selection(self) -> Selection:
        return super().selection.changed(end_s=self.end_s)

    def gaze_caption(self, study: Study) -> str:
        window = f"first {self.end_s:g} s" if self.end_s else "whole trials"
        rays = joined(window, self.describe("condition", "where", "sigma_deg", "rule", "cone_deg", "seed"))
        pooled = self.describe("pooled_sigma_percent")
        return joined(rays if len(study.fixations) else "", pooled if study.files.gaze_maps else "")


class ScoreParameters(ScoringParameters):
    """The settings of `score_model`."""

    model: str = parameter("lee", "model", "A built-in model, or a folder under saliency/.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResult(Result):
    """`table` has the model's scores, then the same as `baseline_…` and `ceiling_…`."""

    parameters: ScoreParameters
    summary: pl.DataFrame
    """Means over the scored rows, for the model, the baseline and the ceiling."""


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
    rows: list[Row] = []
    for scorer, share in steps(scorers, portion(progress, 0.1, 1)):
        row: dict[str, object] = {}
        try:
            values = scorer.map_of(parameters.model, portion(share, 0, 0.5, f"Scoring {scorer.case.label}"))
            known = np.isfinite(values)
            row |= scorer.scores(values, known)
            row |= {f"baseline_{name}": value for name, value in scorer.baseline_scores(known).items()}
            row |= {f"ceiling_{name}": value for name, value in scorer.ceiling(known).items()}
            notes = model_note(study, scorer.case.object_name, parameters.model), scorer.reasons(values)
            row["note"] = "; ".join(filter(None, notes)) or None
        except NotComputable as reason:
            row["note"] = str(reason)
        rows.append(row)
    prefixes = ("", "baseline_", "ceiling_")
    table = case_table(
        [scorer.case for scorer in scorers],
        rows,
        **{prefix + name: pl.Float64 for prefix in prefixes for name in SCORES},
    )
    baselines = " or ".join(sorted({BUILT_IN[scorer.baseline].title for scorer in scorers}))
    titles = model_titles(study)[parameters.model], baselines, CEILING_TITLE
    means = (
        table.select(
            pl.lit(title).alias("map"), *(pl.col(prefix + name).mean().alias(name) for name in SCORES)
        )
        for prefix, title in zip(prefixes, titles, strict=True)
    )
    summary, caption = pl.concat(means), f"model {parameters.model} · {parameters.gaze_caption(study)}"
    return ScoreResult(
        parameters=parameters,
        table=table,
        finding=_finding(summary),
        caption=caption,
        methods=f"Scores were weighted by area and limited to the visible surface where views are known ({caption}).",
        obstacle=obstacle_in(table, "nss"),
        summary=summary,
    )


def _finding(summary: pl.DataFrame) -> str:
    (title, cc), (baseline, baseline_cc), (_, ceiling_cc) = summary["map", "cc"].rows()
    if cc is None:
        return f"{title} has no correlation with gaze, whose density is the same everywhere."
    versus = (
        "" if baseline_cc is None else f", against {baseline_cc:z.2f} for the baseline ({baseline.lower()})"
    )
    ceiling = "" if ceiling_cc is None else f" and {ceiling_cc:z.2f} between observers"
    return f"{title} correlates with gaze at {cc:z.2f} on average{versus}{ceiling}."


def scorers_of(study: Study, parameters: ScoringParameters, progress: Progress = silent) -> list["Scorer"]:
    cases = cases_of(study, study.objects, parameters.selection, parameters, progress)
    mocks = MockSource(study, [case for case in cases if case.gaze is not None], parameters)
    scorers = [
        Scorer(study, case, mocks, parameters)
        for case in cases
        if case.object_name in parameters.objects_of(study)
    ]
    if not scorers:
        raise NotComputable("The chosen objects have no gaze.")
    return scorers


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores maps against the gaze on one object in one view, over the visible surface."""

    study: Study
    case: Case
    mocks: MockSource
    parameters: ScoringParameters

    @property
    def baseline(self) -> str:
        return "sideways" if self.case.gaze is None else "centre-bias"

    def map_of(self, model: str, progress: Progress = silent) -> Floats:
        return saliency_field(self.study, self.case.object_name, model, self.case.selection, progress).values

    def scores(self, values: Floats, known: Bools) -> Scores:
        """Of a map at the surface's vertices, over those that are `known`."""
        inside = self._domain & known
        if not self._counts[inside].any():
            raise NotComputable("No gaze lands on the object where the map is known.")
        if is_constant(values[inside]):
            raise NotComputable("The map is constant, so it predicts nothing.")
        return self._map_scores(values, self._density, inside) | self._point_scores(
            values, self._counts, inside
        )

    def baseline_scores(self, known: Bools) -> Scores:
        return (
            {}
            if is_constant(self._baseline_map[self._domain & known])
            else self.scores(self._baseline_map, known)
        )

    def ceiling(self, known: Bools) -> Scores:
        """Each observer predicted from all the others. CC, SIM and KL compare two halves of the observers."""
        if self.case.gaze is None or len(np.unique(self._landed.fixations.observer)) < 2:
            return {}
        inside = self._domain & known
        inputs = (
            self.case.mesh.digest,
            self._landed.fixations.digest,
            self._landed.viewpoint,
            self._counts,
            self._negatives,
            self._baseline_map,
        )
        found = cache.stored(
            ("ceiling", *inputs, inside, self.parameters.sigma_deg, self.parameters.seed),
            lambda: self._ceiling(inside),
        )
        return {name: float(value) for name, value in found.items()}

    def reasons(self, values: Floats) -> str | None:
        """Why some scores are blank."""
        reasons = []
        if (values[self._domain] < 0).any():
            reasons.append("SIM, KL and information gain need a map without negative values.")
        if self.case.gaze is None:
            return " ".join([*reasons, "Pooled gaze has no shuffled AUC and no human ceiling."])
        if not self._negatives.any():
            reasons.append("Shuffled AUC needs the same observers' gaze on another object.")
        if len(np.unique(self._landed.fixations.observer)) < 2:
            reasons.append("The human ceiling needs two observers.")
        return " ".join(reasons) or None

    @cached_property
    def _landed(self) -> ObjectGaze:
        assert self.case.gaze is not None
        return self.case.gaze[self.case.gaze.points.landed]

    @cached_property
    def _counts(self) -> Floats:
        if self.case.gaze is None:
            return pooled_gaze(self.study, self.case.object_name).as_kind("amount")
        return self._per_vertex(self._landed.points.vertex)

    @cached_property
    def _density(self) -> Floats:
        if self.case.gaze is None:
            return pooled_heat_map(self.study, self.case.object_name, self.parameters).field.values
        return count_density(self.case.mesh, self._landed, self.parameters.sigma_deg)

    @cached_property
    def _domain(self) -> Bools:
        visible = self.case.viewing.visible()
        return np.asarray(
            (visible | (self._counts > 0)) & np.isfinite(self._counts) & (self.case.mesh.vertex_areas > 0)
        )

    @cached_property
    def _negatives(self) -> Floats:
        """Where the same observers' gaze on other objects would land."""
        return self._per_vertex(
            np.zeros(0, int) if self.case.gaze is None else self.mocks.onto(self.case, "aimed").vertex
        )

    @cached_property
    def _baseline_map(self) -> Floats:
        return self.map_of(self.baseline)

    def _per_vertex(self, vertices: Floats) -> Floats:
        return np.bincount(vertices, minlength=len(self.case.mesh)).astype(float)

    def _map_scores(self, values: Floats, human: Floats, inside: Bools) -> Scores:
        model, human, areas = values[inside], human[inside], self.case.mesh.vertex_areas[inside]
        if is_constant(human) or is_constant(model):
            return {}
        scores = {"cc": metrics.correlation(model, human, areas)}
        if model.min() >= 0:
            scores |= {
                "sim": metrics.similarity(model, human, areas),
                "kl": metrics.kl_divergence(model, human, areas),
            }
        return scores

    def _point_scores(self, values: Floats, counts: Floats, inside: Bools) -> Scores:
        model, gaze, areas = values[inside], counts[inside], self.case.mesh.vertex_areas[inside]
        scores = {"nss": metrics.nss(model, gaze, areas), "auc": metrics.auc(model, gaze, areas)}
        if (negatives := self._negatives[inside]).any():
            scores["sauc"] = metrics.auc(model, gaze, negatives)
        if model.min() >= 0:
            scores["ig"] = metrics.information_gain(model, self._baseline_map[inside], gaze, areas)
        return scores

    def _ceiling(self, inside: Bools) -> cache.Arrays:
        mesh, gaze, areas = self.case.mesh, self._landed, self.case.mesh.vertex_areas * inside

        def as_model(density: Floats) -> Floats:
            density = np.maximum(density, 0)  # A difference of sums can round below zero.
            return np.asarray(
                (1 - _UNIFORM_SHARE) * density + _UNIFORM_SHARE * (density @ areas) / areas.sum()
            )

        observers = groups(np.unique(gaze.fixations.observer, return_inverse=True)[1])
        halves = self.parameters.generator(*self.case.names).permutation(len(observers)) % 2
        half_maps, each, weights = np.zeros((2, len(mesh))), [], []
        for rows, half in zip(observers, halves, strict=True):
            own, counts = (
                count_density(mesh, gaze[rows], self.parameters.sigma_deg),
                self._per_vertex(gaze.points.vertex[rows]),
            )
            half_maps[half] += own
            others = self._density - own
            others[others < 1e-5 * own] = 0
            if counts[inside].any() and not is_constant(others[inside]):
                each.append(self._point_scores(as_model(others), counts, inside))
                weights.append(counts[inside].sum())
        both_ways = [
            self._map_scores(as_model(one), other, inside) for one, other in (half_maps, half_maps[::-1])
        ]
        return {
            name: np.asarray(np.average([scores[name] for scores in found], weights=by))
            for found, by in ((each, weights), (both_ways, None))
            for name in SCORES
            if found and all(name in scores for scores in found)
        }


ANALYSIS = Analysis(
    ScoreParameters,
    score_model,
    "How well does a model predict gaze, beside a simple baseline and the other observers?",
    plots=(Plot("Scores", "scores", "summary"),),
    sheets=(Sheet("Means", "summary"),),
    brief=lambda result: [result.table.select(pl.exclude("^(baseline|ceiling)_.*$")), result.summary],
    choices=lambda study: {"model": model_titles(study)},
)
