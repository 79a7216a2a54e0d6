"""The comparison of two sides' gaze on one object."""

from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, Texts, divide, sum_by
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.stats.balancing import CommonView, Side
from gazecast.analysis.stats.clusters import Clusters, Patches, cluster_test, relabellings
from gazecast.analysis.stats.pvalues import jackknife_margin

# Below this cosine between their normals, two near patches are the two faces of a thin wall.
_OPPOSITE = -0.5
# Equal exposure is not quite equal gaze: the tracker's error leaks gaze in from what only one side saw, and people
# may look at a slanted feature as long as at one that faces them. A difference counts only beyond this multiple of
# the gaze there times the mismatch in exposure, which is taken over this many widths of the smoothing.
_ALLOWANCE, _LEAK_SIGMAS = 1.25, 1.5
_BLUR_ALLOWANCE = (
    0.15  # The same where one side's error had to be made up for, since that is only an estimate.
)


class SideMaps(NamedTuple):
    """Each observer's smoothed gaze on the patches that both sides saw: A's observers, then B's."""

    patches: Ints
    areas: Floats
    maps: Floats
    counts: Floats
    """The fixations in each map."""
    mismatch: Floats
    """How unlike the two sides' exposure is around each patch, from 0 to 1."""


def side_maps(
    patches: Patches, common: CommonView, sides: list[Side], sizes: list[int], sigma: float
) -> SideMaps:
    """`sizes` are the sides' numbers of observers, and `sigma` is a length."""
    coarse, cluster = patches.reduction.coarse, patches.reduction.cluster
    areas = patches.reduction.gather(common.vertices * common.mesh.vertex_areas)
    used = np.flatnonzero(areas > 0)
    if len(used) == 0:
        raise NotComputable("The two sides saw no part of it in common.")
    observer = np.concatenate([sides[0].observer, sides[1].observer + sizes[0]])
    weights, counts = (
        np.concatenate([side.weights for side in sides]),
        np.bincount(observer, minlength=sum(sizes)),
    )
    # Long fixations count for more within an observer's map, but do not make that map heavier.
    weights = weights * divide(counts, sum_by(observer, weights, sum(sizes)))[observer]
    fixated, column = np.unique(
        cluster[np.concatenate([side.gaze.points.vertex for side in sides])], return_inverse=True
    )
    squares = scipy.spatial.distance.cdist(coarse.vertices[fixated], coarse.vertices[used], "sqeuclidean")
    gaussians = np.exp((squares / (-2 * sigma**2)).clip(-50).astype(np.float32))
    gaussians *= coarse.normals[fixated] @ coarse.normals[used].T > _OPPOSITE
    amounts = sum_by(observer * len(fixated) + column, weights, sum(sizes) * len(fixated))
    maps = amounts.reshape(sum(sizes), len(fixated)) @ gaussians
    return SideMaps(used, areas[used], maps, counts.astype(float), _mismatch(patches, common, sigma)[used])


def _mismatch(patches: Patches, common: CommonView, sigma: float) -> Floats:
    one, other = (
        patches.reduction.gather(exposure * common.mesh.vertex_areas) for exposure in common.exposures
    )
    seen, mismatch = one + other > 0, np.zeros(len(one))
    if not np.allclose(one, other):
        local, centres = divide(np.abs(one - other), one + other), patches.reduction.coarse.vertices
        mismatch[seen] = gaussian_mean(centres[seen], local[seen], (one + other)[seen], _LEAK_SIGMAS * sigma)
    return mismatch


def differing_clusters(
    found: SideMaps,
    patches: Patches,
    people: list[Texts],
    permutations: int,
    threshold_p: float,
    blur_sigmas: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Clusters:
    """With `peak` and `number` in terms of all the patches. `blur_sigmas` is the error that one side was given."""
    # What each observer has beyond their share of everyone's map. Being linear in the fixations, it has a mean of
    # zero for any number of them, which the root or the logarithm of a sparse map has not.
    excess = found.maps - np.outer(found.counts, found.maps.sum(axis=0) / found.counts.sum())
    position = np.full(len(patches.areas), -1)
    position[found.patches] = np.arange(len(found.patches))
    edges = position[patches.edges]
    allowance = _ALLOWANCE * found.mismatch + _BLUR_ALLOWANCE * blur_sigmas**2 / (1 + blur_sigmas**2)
    clusters = cluster_test(
        excess.astype(np.float32),
        allowance * found.maps.mean(axis=0),
        relabellings(people, permutations, rng),
        found.areas,
        edges[(edges >= 0).all(axis=1)],
        threshold_p,
        progress,
        is_paired=np.array_equal(people[0], people[1]),
    )
    number = np.full(len(patches.areas), -1)
    number[found.patches] = clusters.number
    return clusters._replace(peak=found.patches[clusters.peak], number=number)


def dissimilarity(found: SideMaps, people: list[Texts]) -> tuple[Floats, Floats]:
    """How much more observers overlap with their own side than with the other: 0 if alike, 1 if disjoint.

    Returns the whole effect with its 95% interval, and each map's own value (NaN for an empty one). Nobody is
    compared with themselves, so it has no bias.
    """
    names, in_a = np.concatenate(people), np.arange(len(found.maps)) < len(people[0])
    shares = divide(found.maps, found.counts[:, None])
    overlaps = (shares * found.areas) @ shares.T
    counted = np.outer(found.counts > 0, found.counts > 0) & (names[:, None] != names)
    # As much as evenly spread gaze would overlap, which keeps sparse maps from dividing by almost nothing.
    even = (found.maps.sum(axis=0) @ found.areas / found.counts.sum()) ** 2 / found.areas.sum()

    # One row with everyone, then one for each observer left out. All that follows has these rows.
    present = np.vstack([np.ones(len(names), bool), np.unique(names)[:, None] != names])
    with_a, with_b = (
        divide((present & side) @ (overlaps * counted), (present & side) @ counted.astype(float), np.nan)
        for side in (in_a, ~in_a)
    )
    own, other = np.where(in_a, with_a, with_b), np.where(in_a, with_b, with_a)
    known = present & np.isfinite(own - other)

    def mean_of_sides(values: Floats) -> Floats:
        sides = known & in_a, known & ~in_a
        return np.asarray(
            sum(divide(values.sum(axis=1, where=side), side.sum(axis=1), np.nan) for side in sides) / 2
        )

    values = divide(own - other, np.maximum(mean_of_sides(own), even)[:, None])
    effects = mean_of_sides(values)
    margin = np.nan_to_num(jackknife_margin(effects[1:]), nan=np.inf)
    return np.array([effects[0], max(effects[0] - margin, -1), min(effects[0] + margin, 1)]), values[0]
