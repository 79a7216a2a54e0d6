"""How well a model predicts gaze, beside a simple baseline and the human ceiling."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, divide, is_constant
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density, pooled_gaze, pooled_heat_map
from gazecast.analysis.saliency.models import (
    BUILT_IN,
    check_model,
    model_note,
    model_titles,
    saliency_field,
)
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.analysis import Analysis, Plot, Result, Sheet, obstacle_in
from gazecast.analysis.stats.cases import (
    ByObserver,
    Case,
    CaseParameters,
    case_table,
    cases_of,
    observer_table,
)
from gazecast.analysis.stats.ceiling import human_ceiling
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.pvalues import Row
from gazecast.analysis.stats.sampling import interpolation
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

SCORES = ("cc", "sim", "kl", "nss", "auc", "sauc", "ig")
CEILING_TITLE = "Human ceiling"
_PER_OBSERVER = ("nss", "auc", "sauc", "ig", "baseline_nss", "baseline_auc")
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
    rows: list[Row] = []
    parts: list[ByObserver] = []
    for scorer, share in steps(scorers, portion(progress, 0.1, 1)):
        row: dict[str, object] = {}
        part: ByObserver = {}
        try:
            values = scorer.map_of(parameters.model, portion(share, 0, 0.5, f"Scoring {scorer.case.label}"))
            known = np.isfinite(values)
            row |= scorer.scores(values, known)
            row |= {f"baseline_{name}": value for name, value in scorer.baseline_scores(known).items()}
            row |= {f"ceiling_{name}": value for name, value in scorer.ceiling(known).items()}
            part = scorer.by_observer(values, known)
            notes = model_note(study, scorer.case.object_name, parameters.model), scorer.reasons(values)
            row["note"] = "; ".join(filter(None, notes)) or None
        except NotComputable as reason:
            row["note"] = str(reason)
        rows.append(row)
        parts.append(part)
    prefixes = ("", "baseline_", "ceiling_")
    cases = [scorer.case for scorer in scorers]
    table = case_table(cases, rows, **{prefix + name: pl.Float64 for prefix in prefixes for name in SCORES})
    by_observer = observer_table(cases, parts, model=pl.String, **dict.fromkeys(_PER_OBSERVER, pl.Float64))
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
        methods=f"Scores were weighted by area and limited to the visible surface where views are known ({caption}). "
        "The human ceiling estimates the score of the observers' true map on the same fixations.",
        obstacle=obstacle_in(table, "nss"),
        summary=summary,
        by_observer=by_observer.with_columns(model=pl.lit(parameters.model)),
    )


def _finding(summary: pl.DataFrame) -> str:
    (title, cc), (baseline, baseline_cc), (_, ceiling_cc) = summary["map", "cc"].rows()
    if cc is None:
        return f"{title} has no correlation with gaze, whose density is the same everywhere."
    versus = (
        "" if baseline_cc is None else f", against {baseline_cc:z.2f} for the baseline ({baseline.lower()})"
    )
    ceiling = "" if ceiling_cc is None else f" and a human ceiling of {ceiling_cc:z.2f}"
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

    @cached_property
    def baseline(self) -> str:
        """Of the rules that know nothing of the object's features, the one with the higher NSS."""
        if self.case.gaze is None or len(self.case.landed) == 0:
            return "visibility"
        gaze, areas = self._counts[self._domain], self._areas[self._domain]

        def nss(model: str) -> float:
            values = self.map_of(model)[self._domain]
            return -np.inf if is_constant(values) else metrics.nss(values, gaze, areas)

        return max(("centre-bias", "visibility"), key=nss)

    def map_of(self, model: str, progress: Progress = silent) -> Floats:
        return saliency_field(self.study, self.case.object_name, model, self.case.selection, progress).values

    def scores(self, values: Floats, known: Bools) -> Scores:
        """Of a map at the surface's vertices, over those that are `known`."""
        inside = self._domain & known
        gaze = self._counts[inside]
        if not gaze.any():
            raise NotComputable("No gaze lands on the object where the map is known.")
        if is_constant(values[inside]):
            raise NotComputable("The map is constant, so it predicts nothing.")
        at_gaze = self._at_gaze(values, inside)
        return self._map_scores(values, inside) | {
            name: float(np.average(scores, weights=gaze[gaze > 0])) for name, scores in at_gaze.items()
        }

    def by_observer(self, values: Floats, known: Bools) -> ByObserver:
        """Each observer's mean scores of a map that has `scores`, and the baseline's."""
        if self.case.gaze is None:
            return {}
        inside = self._domain & known
        at_gaze = self._at_gaze(values, inside)
        if not is_constant(self._baseline_map[inside]):
            at_gaze |= {
                f"baseline_{name}": own for name, own in self._at_gaze(self._baseline_map, inside).items()
            }
        names, observer = np.unique(self.case.landed.fixations.observer, return_inverse=True)
        to_hits = interpolation(self.case.mesh, self.case.landed.points, self._domain)
        to_hits = to_hits[:, np.flatnonzero(inside & (self._counts > 0))]
        counts = np.bincount(observer, to_hits.sum(axis=1))
        return {"observer": names} | {
            name: divide(np.bincount(observer, to_hits @ scores), counts, np.nan)
            for name, scores in at_gaze.items()
        }

    def baseline_scores(self, known: Bools) -> Scores:
        return (
            {}
            if is_constant(self._baseline_map[self._domain & known])
            else self.scores(self._baseline_map, known)
        )

    def ceiling(self, known: Bools) -> Scores:
        """What the true map of these observers' kind would score on their gaze."""
        if self.case.gaze is None or len(np.unique(self.case.landed.fixations.observer)) < 2:
            return {}
        mesh, gaze, areas = self.case.mesh, self.case.landed, self._areas * known
        maps, sigma_deg = (self._density, self._baseline_map, self._negatives), self.parameters.sigma_deg
        rays = gaze.fixations.digest, gaze.viewpoint, gaze.points.point
        found = cache.stored(
            ("ceiling", mesh, rays, areas, maps, sigma_deg, self.parameters.seed),
            lambda: human_ceiling(
                mesh, gaze, areas, *maps, sigma_deg, self.parameters.generator(*self.case.names)
            ),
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
        if len(np.unique(self.case.landed.fixations.observer)) < 2:
            reasons.append("The human ceiling needs two observers.")
        return " ".join(reasons) or None

    @cached_property
    def _counts(self) -> Floats:
        if self.case.gaze is None:
            return pooled_gaze(self.study, self.case.object_name).as_kind("amount")
        return self.case.landed.points.counts(self.case.mesh)

    @cached_property
    def _density(self) -> Floats:
        if self.case.gaze is None:
            return pooled_heat_map(self.study, self.case.object_name, self.parameters).field.values
        return count_density(self.case.mesh, self.case.landed, self.parameters.sigma_deg)

    @cached_property
    def _areas(self) -> Floats:
        """Each vertex's part of the area that is scored: of the triangles that were seen, or hit."""
        mesh = self.case.mesh
        if self.case.gaze is None:
            return np.asarray(mesh.vertex_areas * np.isfinite(self._counts))
        seen = np.asarray(self.case.in_view.visible()[mesh.triangles].all(axis=1))
        seen[self.case.landed.points.triangle] = True
        return mesh.share_among_corners(mesh.triangle_areas * seen)

    @cached_property
    def _domain(self) -> Bools:
        return np.asarray(self._areas > 0)

    @cached_property
    def _negatives(self) -> Floats:
        """Where the same observers' gaze on other objects would land."""
        if self.case.gaze is None or len(self.case.landed) == 0:
            return np.zeros(len(self.case.mesh))
        return self.mocks.onto(self.case, "aimed").points.counts(self.case.mesh)

    @cached_property
    def _baseline_map(self) -> Floats:
        return self.map_of(self.baseline)

    def _map_scores(self, values: Floats, inside: Bools) -> Scores:
        model, human, areas = values[inside], self._density[inside], self._areas[inside]
        if is_constant(human):
            return {}
        scores = {"cc": metrics.correlation(model, human, areas)}
        if model.min() >= 0:
            scores |= {
                "sim": metrics.similarity(model, human, areas),
                "kl": metrics.kl_divergence(model, human, areas),
            }
        return scores

    def _at_gaze(self, values: Floats, inside: Bools) -> dict[str, Floats]:
        """The scores of a single fixation, at each vertex `inside` that has gaze."""
        model, areas, fixated = values[inside], self._areas[inside], self._counts[inside] > 0
        scores = {
            "nss": metrics.standardised(model, areas)[fixated],
            "auc": metrics.ranks(model, model[fixated], areas),
        }
        if (negatives := self._negatives[inside]).any():
            scores["sauc"] = metrics.ranks(model, model[fixated], negatives)
        if model.min() >= 0:
            scores["ig"] = metrics.bits_gained(model, self._baseline_map[inside], areas)[fixated]
        return scores


ANALYSIS = Analysis(
    ScoreParameters,
    score_model,
    "How well does a model predict gaze, beside a simple baseline and the human ceiling?",
    plots=(Plot("Scores", "scores", "summary"),),
    sheets=(Sheet("Means", "summary"),),
    brief=lambda result: [result.table.select(pl.exclude("^(baseline|ceiling)_.*$")), result.summary],
    choices=lambda study: {"model": model_titles(study)},
)
