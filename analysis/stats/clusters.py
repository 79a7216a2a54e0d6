"""A cluster-based permutation test of two sides' maps (Maris and Oostenveld 2007)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, Texts, divide
from gazecast.analysis.core.parallel import kernel, spans
from gazecast.analysis.core.progress import Progress, steps
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.reduction import Reduction, cell_size_for, reduce
from gazecast.analysis.stats.pvalues import sampled_p

_PATCHES = 2500
_DRAWS_AT_ONCE = 250
# Added to every patch's sum of squares, as a share of the largest, so that the Gaussians' far tails form no clusters.
_VARIANCE_FLOOR = 0.02


@dataclass(frozen=True, eq=False)
class Patches:
    reduction: Reduction
    areas: Floats
    edges: Ints
    """Pairs of neighbours."""


def patches_of(mesh: Mesh) -> Patches:
    def assemble() -> Patches:
        reduction = reduce(mesh, cell_size_for(mesh, _PATCHES))
        triangles = reduction.coarse.triangles
        sides = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=-1))
        count = len(reduction.coarse)
        edges = np.column_stack(np.divmod(np.unique(sides @ [count, 1]), count))
        return Patches(reduction, reduction.gather(mesh.vertex_areas), edges)

    return cache.remembered(("compared patches", mesh), assemble)


class Clusters(NamedTuple):
    """Strongest first."""

    p: Floats
    mass: Floats
    """The sum of t times area: above zero where A's maps are higher."""
    peak: Ints
    number: Ints
    """For each patch, that of its cluster, or -1."""


def relabellings(people: list[Texts], count: int, rng: np.random.Generator) -> Bools:
    """Which maps are in A: as observed, then `count` times at random.

    Someone who is on both sides has their two maps swapped or not. The others are shuffled between the sides.
    """
    observed = np.arange(len(people[0]) + len(people[1])) < len(people[0])
    _, in_a, in_b = np.intersect1d(people[0], people[1], return_indices=True)
    in_b = in_b + len(people[0])
    single = np.setdiff1d(np.arange(len(observed)), [*in_a, *in_b])
    labels = np.tile(observed, (count + 1, 1))
    labels[1:, single] = rng.permuted(labels[1:, single], axis=1)
    labels[1:, in_a] = rng.random((count, len(in_a))) < 0.5
    labels[1:, in_b] = ~labels[1:, in_a]
    return labels


def paired_t(maps: Floats, labels: Bools, floor: float = 0.0) -> Floats:
    """Student's t at each column of `maps`, for each row of `labels`. Map i of A and map i of B are one observer's."""
    pairs = len(maps) // 2
    differences = maps[:pairs] - maps[pairs:]
    means = np.where(labels[:, :pairs], 1 / pairs, -1 / pairs).astype(maps.dtype) @ differences
    squares = (differences**2).sum(axis=0)
    return _t(
        means,
        (squares - pairs * means**2) / (pairs * (pairs - 1)),
        floor * squares.max() / (pairs * (pairs - 1)),
    )


def two_sample_t(maps: Floats, labels: Bools, floor: float = 0.0) -> Floats:
    """The same for independent sides: Student's or Welch's, whichever is nearer to zero.

    They are one for sides of one size. Otherwise Student's is too large where the smaller side varies more, as when
    its observers each have a place of their own, and Welch's where a few sparse maps happen to be empty.
    """
    in_a, in_b = int(labels[0].sum()), int((~labels[0]).sum())
    centred, chosen = maps - maps.mean(axis=0), labels.astype(maps.dtype)
    sums, squares = chosen @ centred, (centred**2).sum(axis=0)  # B's sums are the negatives of A's.
    scale = 1 / in_a + 1 / in_b
    variances = (squares - scale * sums**2) * (scale / (len(maps) - 2))
    if in_a != in_b:
        of_a = chosen @ centred**2
        welch = (of_a - sums**2 / in_a) / (in_a * (in_a - 1)) + (squares - of_a - sums**2 / in_b) / (
            in_b * (in_b - 1)
        )
        variances = np.maximum(variances, welch)
    return _t(scale * sums, variances, floor * squares.max() * scale / (len(maps) - 2))


def _t(means: Floats, variances: Floats, added_variance: float) -> Floats:
    return np.asarray(means / np.sqrt(np.maximum(variances, 0) + added_variance + np.finfo(means.dtype).tiny))


def cluster_test(
    maps: Floats,
    allowance: Floats,
    labels: Bools,
    areas: Floats,
    edges: Ints,
    threshold_p: float,
    progress: Progress,
    *,
    is_paired: bool,
) -> Clusters:
    """Neighbouring patches with one sign and a p below the threshold form a cluster.

    Its p is the share of relabellings whose largest cluster is as heavy, so it holds over all patches. The
    observed difference of the means counts only as far as it exceeds each patch's `allowance`.
    """
    t_test, freedom = (paired_t, len(maps) // 2 - 1) if is_paired else (two_sample_t, len(maps) - 2)
    threshold = float(scipy.special.stdtrit(freedom, 1 - threshold_p / 2))
    largest = []
    for part, _ in steps(spans(len(labels), _DRAWS_AT_ONCE), progress):
        ts = t_test(maps, labels[part], _VARIANCE_FLOOR)
        largest.append(_largest_masses(ts, threshold, edges, areas))
        if part.start == 0:
            observed = ts[0]
    difference = np.abs(maps[labels[0]].mean(axis=0) - maps[~labels[0]].mean(axis=0))
    observed = (observed * np.maximum(1 - divide(allowance, difference), 0)).astype(observed.dtype)
    null, (root, masses) = np.concatenate(largest)[1:], _clusters(observed, threshold, edges, areas)
    roots = np.argsort(-np.abs(masses), kind="stable")[: np.count_nonzero(masses)]
    number = np.full(len(areas), -1)
    number[roots] = np.arange(len(roots))
    return Clusters(
        np.array([sampled_p(abs(mass), null) for mass in masses[roots]]),
        masses[roots],
        np.array([np.argmax(np.abs(observed) * (root == one)) for one in roots], int),
        number[root],
    )


@kernel
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _clusters(t: Floats, threshold: float, edges: Ints, areas: Floats) -> tuple[Ints, Floats]:
    """Each patch's cluster, named by one of its patches, and under that name the sum of t times area."""
    parent, masses = np.arange(len(t)), np.zeros(len(t))
    for edge in range(len(edges)):
        one, other = edges[edge, 0], edges[edge, 1]
        if min(t[one], t[other]) > threshold or max(t[one], t[other]) < -threshold:
            parent[_root(parent, one)] = _root(parent, other)
    for patch in range(len(t)):
        if abs(t[patch]) > threshold:
            parent[patch] = _root(parent, patch)
            masses[parent[patch]] += t[patch] * areas[patch]
    return parent, masses


@kernel
def _largest_masses(ts: Floats, threshold: float, edges: Ints, areas: Floats) -> Floats:
    return np.array([np.abs(_clusters(t, threshold, edges, areas)[1]).max() for t in ts])
