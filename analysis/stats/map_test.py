"""The permutation test's `p`: a map at the gaze, against unrelated maps and what was in view."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, divide, is_constant
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.gaze.heatmap import pooled_gaze
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.stats.cases import Case
from gazecast.analysis.stats.pooled_exposure import pooled_exposure
from gazecast.analysis.stats.pvalues import sampled_p
from gazecast.analysis.stats.sampling import interpolation, viewing_during
from gazecast.analysis.stats.surrogates import Surrogates, basis_for
from gazecast.analysis.study.hits import DIRECT

FEWEST_VERTICES = 12
# How far chance itself may be off, in normal scores: shadows end at vertices, and pooled gaze has assumed viewpoints
# besides. Without this, enough fixations would make any such bias significant.
CHANCE_ERROR, POOLED_CHANCE_ERROR = 0.03, 0.06


class Sample(NamedTuple):
    """The vertices that take part, and at each the map, its share of chance and the gaze."""

    vertices: Ints
    points: Floats
    values: Floats
    areas: Floats
    weights: Floats
    direct_weights: Floats | None
    """The gaze without the rays that passed beside the object. None for pooled gaze."""

    @staticmethod
    def of(
        mesh: Mesh, values: Floats, areas: Floats, weights: Floats, direct: Floats | None = None
    ) -> "Sample":
        """From arrays over all vertices."""
        used = np.flatnonzero((areas > 0) & np.isfinite(values) & np.isfinite(weights))
        if not weights[used].any():
            raise NotComputable("There is no gaze where the map is known.")
        if is_constant(values[used]):
            raise NotComputable("The map is constant, so it predicts nothing.")
        if len(used) < FEWEST_VERTICES:
            raise NotComputable(f"It needs {FEWEST_VERTICES} vertices to permute, and has {len(used)}.")
        direct = None if direct is None else direct[used]
        return Sample(used, mesh.vertices[used], values[used], areas[used], weights[used], direct)


class Outcome(NamedTuple):
    p: float
    observed: float
    """The mean of `normal_scores` under the gaze that `p` and `null` are for."""
    null: Floats
    normal_scores: Floats
    scores: Floats
    """That mean under all the gaze, and under that of direct hits. The truth lies between."""

    @property
    def score(self) -> float:
        """The most cautious estimate: the one between `scores` that is nearest to zero."""
        return float(np.clip(0, self.scores.min(), self.scores.max()))


def sample_of(case: Case, gaze: ObjectGaze | None, values: Floats, chance: Floats | None = None) -> Sample:
    """Of some of the case's landed fixations, or its pooled gaze. `chance` is per area, and by default the exposure."""
    mesh = case.mesh
    if gaze is None:
        dwell = pooled_gaze(case.study, case.object_name).as_kind("amount")
        if chance is None:
            return pooled_sample(case.viewing, dwell, values)
        return Sample.of(mesh, values, chance * mesh.vertex_areas, dwell)
    if chance is None:
        chance = (
            case.in_view if gaze is case.landed else viewing_during(mesh, case.in_view.up, gaze)
        ).exposure()
    to_hits = interpolation(mesh, gaze.points, (chance > 0) & np.isfinite(values))
    direct = (gaze.points.hit == DIRECT) @ to_hits
    return Sample.of(mesh, values, chance * mesh.vertex_areas, to_hits.sum(axis=0), direct)


def pooled_sample(viewing: Viewing, dwell: Floats, values: Floats) -> Sample:
    """Nobody says how much surface a vertex gathered its dwell from, so dwell and exposure are both spread a little."""
    mesh, known = viewing.mesh, np.isfinite(dwell)

    def spread(amounts: Floats) -> Floats:
        on_triangles = mesh.density(np.where(known, amounts, 0))[mesh.triangles].mean(axis=1)
        return np.asarray(mesh.share_among_corners(on_triangles * mesh.triangle_areas) * known)

    return Sample.of(mesh, values, spread(pooled_exposure(viewing, dwell)), spread(dwell))


def surrogate_test(sample: Sample, draws: int, rng: np.random.Generator) -> Outcome:
    """Rays that pass just beside the object pile up on its outline, which favours a map that is high there.

    Leaving them out favours one that is low there. So both are tried, and the larger p counts.
    """
    surrogates, direct = (
        Surrogates(basis_for(sample.points, sample.areas), sample.values),
        sample.direct_weights,
    )

    has_both = direct is not None and direct.any() and not np.allclose(direct, sample.weights)
    found = []
    for weights in [sample.weights, direct] if direct is not None and has_both else [sample.weights]:
        score, null = surrogates.test(weights, draws, rng)
        null += rng.normal(0, POOLED_CHANCE_ERROR if direct is None else CHANCE_ERROR, draws)
        found.append((sampled_p(score, null), score, null))
    p, observed, null = max(found, key=lambda one: one[0])
    return Outcome(p, observed, null, surrogates.scores, np.array([found[0][1], found[-1][1]]))


def observer_scores(mesh: Mesh, gaze: ObjectGaze, sample: Sample, outcome: Outcome) -> cache.Arrays:
    """Each `observer` with the `value` of the score on their own fixations."""
    used, scores = np.zeros(len(mesh), bool), np.zeros(len(mesh))
    used[sample.vertices], scores[sample.vertices] = True, outcome.normal_scores
    to_hits, is_direct = interpolation(mesh, gaze.points, used), gaze.points.hit == DIRECT
    counted, (with_all, direct_only) = to_hits @ used, outcome.scores
    # The weights under which the mean over everyone is `outcome.score`.
    direct_share = divide(outcome.score - with_all, direct_only - with_all)
    weights = (1 - direct_share) / counted.sum() + divide(direct_share * is_direct, counted @ is_direct)
    names, observer = np.unique(gaze.fixations.observer, return_inverse=True)
    totals = np.bincount(observer, weights * counted)
    means = divide(np.bincount(observer, weights * (to_hits @ scores)), totals)
    return {"observer": names[totals > 0], "value": means[totals > 0]}
