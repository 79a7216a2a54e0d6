"""The human ceiling: an estimate of what the observers' true map would score on their gaze.

A heat map is the true map plus the noise of a finite sample. Other observers' maps have that noise too, so they
predict worse than the true map does. Here the noise is measured, from halves of the observers, and taken out.
"""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, divide, groups, is_constant
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.spreading import densities_by
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.sampling import interpolation

_SPLITS = 6
_UNIFORM_SHARE = 0.1  # Of a predicted density, since a few observers leave most of the surface empty.
# Smoothing once more lowers a map's variance by a factor that tends to 2 for spots without width. Near 2, undoing
# the smoothing would magnify the noise without bound.
_MOST_SMOOTHING_LOSS = 1.6
_SHARE_IN_SPOTS = (
    0.4  # Only gaze in narrow spots loses bits to smoothing. This share fits simulated true maps.
)


class _Sample(NamedTuple):
    """All densities are multiples of their mean."""

    with_own: Floats
    """The heat map at each fixation."""
    without_own: Floats
    """The same without that fixation's observer."""
    halves: list[tuple[float, Floats]]
    """For some random halves of the observers: their share of the gaze, and their heat map."""


def human_ceiling(
    mesh: Mesh,
    gaze: ObjectGaze,
    areas: Floats,
    heat: Floats,
    baseline: Floats,
    negatives: Floats,
    sigma_deg: float,
    rng: np.random.Generator,
) -> cache.Arrays:
    """Scores by name, over the vertices with an area. `heat` is the `count_density` of the landed `gaze`."""
    inside = np.flatnonzero(areas)
    gaze = gaze[areas[mesh.triangles[gaze.points.triangle]].sum(axis=1) > 0]
    if len(np.unique(gaze.fixations.observer)) < 2 or is_constant(heat[inside]):
        return {}
    to_hits = interpolation(mesh, gaze.points, areas > 0)[:, inside]
    sample = _sample(mesh, gaze, areas, heat, sigma_deg, rng)
    areas, negatives = areas[inside] / areas.sum(), negatives[inside]
    heat, baseline = (values[inside] / (values[inside] @ areas) for values in (heat, baseline))
    noise, similarity, divergence = np.mean([_noise(heat, *half, areas) for half in sample.halves], axis=0)
    variance = (heat - 1) ** 2 @ areas
    signal = max(variance - noise, 0)
    correlation, at_others = np.sqrt(signal / variance), max(float(sample.without_own.mean() - 1), 0)
    # Smoothed twice, as the heat map's variance is, the true map has lost this factor more than smoothed once.
    loss = float(np.clip(divide(at_others, signal, 1), 1, _MOST_SMOOTHING_LOSS))
    # With much gaze, the map with an observer's own scores too high on it by as much as the map without scores too
    # low. Where there is only noise, the map without is right.
    both = np.concatenate([sample.with_own, sample.without_own])
    weights = np.repeat([correlation / 2, 1 - correlation / 2], len(gaze))
    bits = np.average(np.log2((1 - _UNIFORM_SHARE) * both + _UNIFORM_SHARE), weights=weights)
    bits = max(bits + _SHARE_IN_SPOTS * _bits_lost(loss), 0)  # An even map has 0.
    scores = {
        "cc": correlation,
        "sim": similarity,
        "kl": divergence,
        # The true map's NSS is the root of its variance. For Gaussian spots, each smoothing adds the same to the
        # inverse of that variance, which is here taken back to no smoothing.
        "nss": np.sqrt(at_others / (2 - loss)),
        "auc": np.average(metrics.ranks(heat, both, areas), weights=weights),
        "ig": bits - (to_hits @ np.log2(baseline)).mean(),
    }
    if negatives.any():
        scores["sauc"] = np.average(metrics.ranks(heat, both, negatives), weights=weights)
    return {name: np.asarray(score) for name, score in scores.items()}


def _sample(
    mesh: Mesh, gaze: ObjectGaze, areas: Floats, heat: Floats, sigma_deg: float, rng: np.random.Generator
) -> _Sample:
    inside, to_hits = np.flatnonzero(areas), interpolation(mesh, gaze.points, areas > 0)
    observers, areas = groups(np.unique(gaze.fixations.observer, return_inverse=True)[1]), areas / areas.sum()
    in_half = rng.permuted(np.tile(np.arange(len(observers)) % 2 == 0, (_SPLITS, 1)), axis=1)
    halves, total = np.zeros((_SPLITS, len(inside))), heat @ areas
    at_hits, without_own = to_hits @ heat, np.empty(len(gaze))
    densities = densities_by(mesh, gaze, np.ones(len(gaze)), sigma_deg, observers)
    for rows, chosen, own in zip(observers, in_half.T, densities, strict=True):
        halves[chosen] += own[inside]
        without_own[rows] = divide(np.maximum(at_hits - to_hits @ own, 0)[rows], total - own @ areas)
    sums = halves @ areas[inside]
    return _Sample(
        at_hits / total, without_own, list(zip(sums / total, divide(halves, sums[:, None]), strict=True))
    )


def _noise(heat: Floats, share: float, half: Floats, areas: Floats) -> tuple[float, float, float]:
    """The variance of the heat map's noise, and the SIM and KL between it and the true map that follow from it."""
    other = np.maximum(divide(heat - share * half, 1 - share), 0)
    # This is distributed as the heat map minus the true map is.
    noise = np.sqrt(max(share * (1 - share), 0)) * (half - other)
    divergence = sum(
        weight * metrics.kl_divergence(heat, part, areas)
        for weight, part in ((share, half), (1 - share, other))
        if part.any()
    )
    return float(noise**2 @ areas), float(1 - np.abs(noise) @ areas / 2), float(divergence)


def _bits_lost(loss: float) -> float:
    """The divergence of a Gaussian spot from itself smoothed, if smoothing it once more costs this factor."""
    widening = loss / (2 - loss)
    return float((np.log(widening) + 1 / widening - 1) / np.log(2))
