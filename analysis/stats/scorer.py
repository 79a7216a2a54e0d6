"""Scoring maps against the gaze on one object in one view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, is_constant
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.heatmap import SmoothingParameters, count_density, pooled_gaze, pooled_heat_map
from gazecast.analysis.saliency.models import (
    saliency_field,
)
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.cases import (
    ByObserver,
    Case,
    CaseParameters,
    Found,
    cases_of,
    each_case,
)
from gazecast.analysis.stats.ceiling import human_ceiling
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.sampling import interpolation
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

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


@dataclass(frozen=True, eq=False)
class Scorers:
    """The cases to score."""

    cases: list[Case]
    mocks: MockSource
    parameters: ScoringParameters

    def each(
        self, work: Callable[["Scorer", Progress], Found], progress: Progress, message: str = "Scoring {}"
    ) -> list[Found]:
        """`work` with each case's `Scorer`. That holds several maps, and so lives no longer."""
        return each_case(
            self.cases,
            lambda case, share: work(Scorer(case.study, case, self.mocks, self.parameters), share),
            progress,
            message,
        )


def scorers_of(study: Study, parameters: ScoringParameters, progress: Progress = silent) -> Scorers:
    cases = cases_of(study, study.objects, parameters.selection, parameters, progress)
    chosen = parameters.objects_of(study)
    mocks = MockSource(study, [case for case in cases if case.gaze is not None], parameters)
    if not (scored := [case for case in cases if case.object_name in chosen]):
        raise NotComputable("The chosen objects have no gaze.")
    return Scorers(scored, mocks, parameters)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores maps against the gaze on one object in one view, over the visible surface."""

    study: Study
    case: Case
    mocks: MockSource
    parameters: ScoringParameters

    @property
    def baseline(self) -> str:
        """Of the rules that know nothing of the object's features, the one with the higher NSS."""
        return self._baseline[0]

    def map_of(self, model: str, progress: Progress = silent) -> Floats:
        return saliency_field(self.study, self.case.object_name, model, self.case.selection, progress).values

    def scores(self, values: Floats, known: Bools) -> Scores:
        """Of a map at the surface's vertices, over those that are `known`."""
        inside = self._scored(values, known)
        gaze = self._counts[inside]
        at_gaze = self._at_gaze(values, inside)
        return self._map_scores(values, inside) | {
            name: float(np.average(scores, weights=gaze[gaze > 0])) for name, scores in at_gaze.items()
        }

    def correlation(self, values: Floats, known: Bools) -> float | None:
        """Just `cc` of the `scores`, which needs no baseline and no mocks."""
        return self._map_scores(values, self._scored(values, known)).get("cc")

    def by_observer(self, values: Floats, known: Bools) -> ByObserver:
        """Each observer's mean scores of a map that has `scores`, and the baseline's."""
        if self.case.gaze is None:
            return {}
        inside = self._scored(values, known)
        at_gaze = self._at_gaze(values, inside)
        if not is_constant(self._baseline_map[inside]):
            at_gaze |= {
                f"baseline_{name}": own for name, own in self._at_gaze(self._baseline_map, inside).items()
            }
        names, observer = np.unique(self.case.landed.fixations.observer, return_inverse=True)
        to_hits = interpolation(self.case.mesh, self.case.landed.points, self._domain)
        to_hits = to_hits[:, inside[self._counts[inside] > 0]]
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
        a, b, c = self.case.in_view.visible().take(mesh.triangles.T)
        seen = a & b & c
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
    def _baseline(self) -> tuple[str, Floats]:
        if self.case.gaze is None or len(self.case.landed) == 0:
            return "visibility", self.map_of("visibility")
        gaze, areas = self._counts[self._domain], self._areas[self._domain]

        def nss(named: tuple[str, Floats]) -> float:
            values = named[1][self._domain]
            return -np.inf if is_constant(values) else metrics.nss(values, gaze, areas)

        return max(((model, self.map_of(model)) for model in ("centre-bias", "visibility")), key=nss)

    @property
    def _baseline_map(self) -> Floats:
        return self._baseline[1]

    def _scored(self, values: Floats, known: Bools) -> Ints:
        """The vertices on which this map can be scored."""
        inside = np.flatnonzero(self._domain & known)
        if not self._counts[inside].any():
            raise NotComputable("No gaze lands on the object where the map is known.")
        if is_constant(values[inside]):
            raise NotComputable("The map is constant, so it predicts nothing.")
        return inside

    def _map_scores(self, values: Floats, inside: Ints) -> Scores:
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

    def _at_gaze(self, values: Floats, inside: Ints) -> dict[str, Floats]:
        """The scores of a single fixation, at each vertex `inside` that has gaze."""
        model, areas, fixated = values[inside], self._areas[inside], np.flatnonzero(self._counts[inside] > 0)
        scores = {
            "nss": metrics.standardised(model, areas)[fixated],
            "auc": metrics.ranks(model, model[fixated], areas),
        }
        if (negatives := self._negatives[inside]).any():
            scores["sauc"] = metrics.ranks(model, model[fixated], negatives)
        if model.min() >= 0:
            scores["ig"] = metrics.bits_gained(model, self._baseline_map[inside], areas)[fixated]
        return scores
