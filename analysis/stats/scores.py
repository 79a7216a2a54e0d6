"""How well a model predicts gaze, beside a simple baseline and the human ceiling."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, groups, is_constant
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density, pooled_dwell, pooled_heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.saliency.models import BUILT_IN, check_model, model_note, model_titles, saliency_map
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.cases import Case, CaseParameters, cases_of
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.pvalues import Row, table_of
from gazecast.analysis.stats.result import NOTHING
from gazecast.analysis.study.study import Study

SCORES = ("cc", "sim", "kl", "nss", "auc", "sauc", "ig")
CEILING_TITLE = "Other observers"
_UNIFORM_SHARE = 0.1  # Of the ceiling's density, since a few observers leave most of the surface empty.
Scores = dict[str, float]


class ScoringParameters(CaseParameters, SmoothingParameters):
    section: ClassVar[str] = "scores"

    end_s: float | None = parameter(None, "until", "Use only the fixations before this time.", unit="s", gt=0)

    def gaze_caption(self, study: Study) -> str:
        window = f"first {self.end_s:g} s" if self.end_s else "whole trials"
        rays = [f"{window} · {self.describe('condition', 'sigma_deg', 'rule', 'cone_deg', 'seed')}"]
        pooled = [self.describe("pooled_sigma_percent")]
        return " · ".join(rays * (len(study.fixations) > 0) + pooled * bool(study.gaze_map_paths))


class ScoreParameters(ScoringParameters):
    model: str = parameter("lee", "model", "A built-in model, or a folder under saliency/.")


@dataclass(frozen=True, eq=False)
class ScoreResult:
    parameters: ScoreParameters
    table: pl.DataFrame
    """The model's scores, then the same as `baseline_…` and `ceiling_…`."""
    summary: pl.DataFrame
    """Means over the scored rows, for the model, the baseline and the ceiling."""
    caption: str

    @property
    def verdict(self) -> str:
        (title, cc), (baseline, baseline_cc), (_, ceiling_cc) = self.summary["map", "cc"].rows()
        if cc is None:
            return f"{NOTHING} {self.table['note'][0]}"
        versus = (
            ""
            if baseline_cc is None
            else f", against {baseline_cc:z.2f} for the baseline ({baseline.lower()})"
        )
        ceiling = "" if ceiling_cc is None else f" and {ceiling_cc:z.2f} between observers"
        return f"{title} correlates with gaze at {cc:z.2f} on average{versus}{ceiling}."


@single_threaded_blas()
def score_model(
    study: Study, parameters: ScoreParameters | None = None, progress: Progress = silent
) -> ScoreResult:
    """One row per object and view. What is undefined is blank, and the note says why."""
    parameters = study.resolve(ScoreParameters, parameters)
    check_model(study, parameters.model)
    judges = judges_of(study, parameters, portion(progress, 0, 0.1))
    rows: list[Row] = []
    for judge, share in steps(judges, portion(progress, 0.1, 1)):
        row: dict[str, object] = {"object": judge.case.object_name, "view": judge.case.view}
        try:
            values = judge.map_of(parameters.model, portion(share, 0, 0.5, f"Scoring {judge.case.label}"))
            known = np.isfinite(values)
            row |= judge.scores(values, known)
            row |= {f"baseline_{name}": value for name, value in judge.baseline_scores(known).items()}
            row |= {f"ceiling_{name}": value for name, value in judge.ceiling(known).items()}
            notes = model_note(study, judge.case.object_name, parameters.model), judge.reasons(values)
            row["note"] = "; ".join(filter(None, notes)) or None
        except NotComputable as reason:
            row["note"] = str(reason)
        rows.append(row)
    prefixes = ("", "baseline_", "ceiling_")
    table = table_of(rows, **{prefix + name: pl.Float64 for prefix in prefixes for name in SCORES})
    baselines = " or ".join(sorted({BUILT_IN[judge.baseline].title for judge in judges}))
    titles = model_titles(study)[parameters.model], baselines, CEILING_TITLE
    means = (
        table.select(
            pl.lit(title).alias("map"), *(pl.col(prefix + name).mean().alias(name) for name in SCORES)
        )
        for prefix, title in zip(prefixes, titles, strict=True)
    )
    return ScoreResult(
        parameters, table, pl.concat(means), f"model {parameters.model} · {parameters.gaze_caption(study)}"
    )


def judges_of(study: Study, parameters: ScoringParameters, progress: Progress = silent) -> list["Judge"]:
    selection = Selection(condition=parameters.condition, end_s=parameters.end_s)
    cases = cases_of(study, study.objects, selection, parameters, progress)
    mocks = MockSource(study, [case for case in cases if case.gaze is not None], parameters)
    judges = [
        Judge(study, case, mocks, parameters)
        for case in cases
        if case.object_name in parameters.objects_of(study)
    ]
    if not judges:
        raise NotComputable("The chosen objects have no gaze.")
    return judges


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores maps against the gaze on one object in one view, over the visible surface."""

    study: Study
    case: Case
    mocks: MockSource
    parameters: ScoringParameters

    @property
    def baseline(self) -> str:
        return "sideways" if self.case.gaze is None else "centre-bias"

    def map_of(self, model: str, progress: Progress = silent) -> Floats:
        return saliency_map(self.study, self.case.object_name, model, (self.case.view,), progress)

    def scores(self, values: Floats, known: Bools) -> Scores:
        """Of a map at the welded vertices, over those that are `known`."""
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
            return pooled_dwell(self.study, self.case.object_name)
        return self._per_vertex(self._landed.points.vertex)

    @cached_property
    def _density(self) -> Floats:
        if self.case.gaze is None:
            return pooled_heat_map(self.study, self.case.object_name, self.parameters).density
        return count_density(self.case.mesh, self._landed, self.parameters.sigma_deg)

    @cached_property
    def _domain(self) -> Bools:
        visible = viewing_of(self.study, self.case.object_name, (self.case.view,)).visible()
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
        halves = (
            self.parameters.generator(self.case.object_name, self.case.view).permutation(len(observers)) % 2
        )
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
