"""Surrogate maps: unrelated to gaze, but as smooth and as detailed as the real map.

The surface is cut into a few hundred patches. The map's part that varies between patches is written in
Moran eigenvectors, which run from broad to narrow waves, and is turned at random within each band of
similar waves. The rest, which is the fine detail, stays in place with a random sign in each patch.
Distances are taken through space, so holes, separate parts and bad triangles do not matter.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, sum_by
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.parallel import kernel, spans

PATCHES = 400
_BAND_GROWTH = 1.3
_BLENDED_PATCHES = 6
_POINTS_FOR_EXTENT = 200
_DRAWS_AT_ONCE = 2500
# No real surface makes a map quite stationary. Without this margin, clustered gaze gave 6.8% false positives.
NULL_WIDENING = 1.15


@dataclass(frozen=True, eq=False)
class Basis:
    areas: Floats
    """Of the points, adding up to one."""
    patch: Ints
    waves: Floats
    """Columns of values at the patches. Blended, they are orthonormal by area with mean zero, broadest first."""
    blend: Any
    """The sparse matrix that interpolates from patches to points."""

    @cached_property
    def bands(self) -> list[slice]:
        edges = [0]
        while edges[-1] < self.waves.shape[1]:
            edges.append(max(edges[-1] + 2, round(_BAND_GROWTH * edges[-1])))
        return [slice(*pair) for pair in itertools.pairwise(edges)]

    def amplitudes(self, values: Floats) -> Floats:
        return np.asarray((self.blend.T @ (values * self.areas)) @ self.waves)

    def synthesis(self, amplitudes: Floats) -> Floats:
        return np.asarray(self.blend @ (self.waves @ amplitudes))


def basis_for(points: Floats, areas: Floats) -> Basis:
    return cache.remembered(
        ("basis", points, areas),
        lambda: _basis(points, areas / areas.sum()),
        100 * len(points) + 8 * PATCHES**2,
    )


class Surrogates:
    """Surrogates of one map. All works on the map's normal scores, so its skew does not matter."""

    def __init__(self, basis: Basis, values: Floats) -> None:
        self._basis, self._values = basis, values
        self.scores = _normal_scores(basis, values)
        self._amplitudes = basis.amplitudes(self.scores)
        self._detail = self.scores - basis.synthesis(self._amplitudes)

    def test(self, weights: Floats, count: int, rng: np.random.Generator) -> tuple[float, Floats]:
        """The mean normal score under the gaze, and the same for `count` surrogates."""
        basis = self._basis
        contrast = weights / weights.sum() - basis.areas
        gaze = (basis.blend.T @ contrast) @ basis.waves
        details = sum_by(basis.patch, contrast * self._detail, len(basis.waves))
        starts = [band.start for band in basis.bands]
        sizes = np.diff(starts, append=len(gaze))
        reaches = np.sqrt(np.add.reduceat(self._amplitudes**2, starts) * np.add.reduceat(gaze**2, starts))
        null = np.empty(count)
        for part in spans(count, _DRAWS_AT_ONCE):
            size = part.stop - part.start
            null[part] = reaches @ _along_sphere(sizes, size, rng) + _with_random_signs(details, size, rng)
        # Waves swing widest at an object's tips, but a mean of normal scores cannot vary more than one of them does.
        spread = np.sqrt(reaches**2 @ (1 / sizes) + details @ details)
        return float(contrast @ self.scores), NULL_WIDENING * null / max(spread, 1)

    def sample(self, rng: np.random.Generator) -> Floats:
        """One surrogate, given the real map's values by rank."""
        basis, turned = self._basis, rng.normal(size=len(self._amplitudes))
        for band in basis.bands:
            turned[band] *= np.linalg.norm(self._amplitudes[band]) / np.linalg.norm(turned[band])
        scores = basis.synthesis(turned) + self._detail * rng.choice([-1, 1], len(basis.waves))[basis.patch]
        order = np.argsort(self.scores)
        return np.asarray(
            np.interp(_ranked(basis, np.argsort(scores)), self.scores[order], self._values[order])
        )


def _along_sphere(dimensions: Ints, count: int, rng: np.random.Generator) -> Floats:
    """A row for each of these numbers of dimensions: one coordinate of `count` random points on the unit sphere.

    Of a turned band, only its component along the gaze matters. The formula is Ulrich's (1984).
    """
    radial, around = rng.random((2, len(dimensions), count), np.float32)
    exponents = (2 / np.maximum(dimensions[:, None] - 2, 1)).astype(np.float32)
    radii = np.where(
        dimensions[:, None] > 2, np.sqrt(1 - radial**exponents), 1
    )  # In the plane of two coordinates.
    along = radii * np.cos(np.float32(2 * np.pi) * around)
    along[dimensions == 1] = np.copysign(1, along[dimensions == 1])
    return np.asarray(along)


def _with_random_signs(terms: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` sums of the terms. A random byte gives the signs of eight, whose 256 sums are worked out beforehand."""
    signs = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0) - 1
    sums = np.append(terms, np.zeros(-len(terms) % 8)).reshape(-1, 8) @ signs
    coins = rng.integers(256, size=(len(sums), count), dtype=np.uint8)
    return np.asarray(sums.take(coins + 256 * np.arange(len(sums))[:, None]).sum(axis=0))


def _normal_scores(basis: Basis, values: Floats) -> Floats:
    """Ranks by area, on the normal scale.

    Ties are ranked by how high the map is nearby. A map that is zero but for a few spots would otherwise be
    far from normal, and one cluster of gaze that met a spot by chance would look significant.
    """
    order = np.argsort(values)
    if (np.diff(values[order]) == 0).any():
        amplitudes = basis.amplitudes(np.searchsorted(values[order], values))
        nearby = basis.synthesis(amplitudes * np.exp(-np.arange(len(amplitudes)) / 20))
        order = np.lexsort((nearby, values))
    scores = _ranked(basis, order)
    return np.asarray(scores - scores @ basis.areas)


def _ranked(basis: Basis, order: Ints) -> Floats:
    scores = np.empty(len(order))
    scores[order] = scipy.special.ndtri(
        np.clip(np.cumsum(basis.areas[order]) - basis.areas[order] / 2, 1e-9, 1 - 1e-9)
    )
    return scores


def _basis(points: Floats, areas: Floats) -> Basis:
    patch = _patches(points, areas, min(PATCHES, max(len(points) // 2, 3)))
    count = int(patch.max()) + 1
    patch_areas = sum_by(patch, areas, count)
    centres = sum_by(patch, points * areas[:, None], count) / patch_areas[:, None]
    distances = scipy.spatial.distance.cdist(centres, centres)
    reach = 4 * distances / distances.max()
    root = np.sqrt(patch_areas)
    # Any smooth kernel has nearly these eigenvectors. The first is made the constant.
    moran = (1 + reach) * np.exp(-reach)
    moran -= patch_areas @ moran
    moran = root[:, None] * (moran - (moran @ patch_areas)[:, None] + 1) * root
    waves = np.linalg.eigh(moran)[1][:, ::-1] / root[:, None]
    nearest, shares, products = _blend(points, areas, patch, centres, distances, distances.argsort(axis=1))
    starts = np.arange(0, shares.size + 1, shares.shape[1])
    blend = scipy.sparse.csr_array((shares.ravel(), nearest.ravel(), starts), shape=(len(points), count))
    # Orthogonal as blended: else the detail would share variance with the waves, and the null would lack it.
    overlaps = waves.T @ (scipy.sparse.csr_array(products) @ waves)
    waves = scipy.linalg.solve_triangular(
        np.linalg.cholesky(overlaps + 1e-9 * np.eye(count)), waves.T, lower=True
    ).T
    return Basis(areas, patch, waves[:, 1:], blend)


@kernel
def _blend(
    points: Floats, areas: Floats, patch: Ints, centres: Floats, distances: Floats, by_distance: Ints
) -> tuple[Ints, Floats, Floats]:
    """Each point's nearest centres and their shares of it; and for every two centres, the area that they share."""
    count = min(_BLENDED_PATCHES, len(centres))
    nearest, shares = np.zeros((len(points), count), np.int32), np.empty((len(points), count))
    products, apart = np.zeros((len(centres), len(centres))), np.empty(count)
    for point in range(len(points)):
        own, x, y, z = patch[point], points[point, 0], points[point, 1], points[point, 2]
        apart[:] = np.inf
        off_centre = math.sqrt(
            (centres[own, 0] - x) ** 2 + (centres[own, 1] - y) ** 2 + (centres[own, 2] - z) ** 2
        )
        for rank in range(len(centres)):
            other = by_distance[own, rank]
            if distances[own, other] - off_centre > apart[count - 1]:  # No later centre can be nearer.
                break
            gap = math.sqrt(
                (centres[other, 0] - x) ** 2 + (centres[other, 1] - y) ** 2 + (centres[other, 2] - z) ** 2
            )
            if gap < apart[count - 1]:
                at = count - 1
                while at > 0 and apart[at - 1] > gap:
                    apart[at], nearest[point, at] = apart[at - 1], nearest[point, at - 1]
                    at -= 1
                apart[at], nearest[point, at] = gap, other
        total = 0.0
        for at in range(count):
            shares[point, at] = (1 - apart[at] / (1.001 * apart[count - 1])) ** 2
            total += shares[point, at]
        for at in range(count):
            shares[point, at] /= total
        for one in range(count):
            row, weight = np.uint32(nearest[point, one]), areas[point] * shares[point, one]
            for at in range(count):
                products[row, np.uint32(nearest[point, at])] += weight * shares[point, at]
    return nearest, shares, products


@kernel
def _patches(points: Floats, areas: Floats, patches: int) -> Ints:
    """Compact patches of about equal area, by halving each along its longest side again and again."""
    patch, order = np.zeros(len(points), np.int32), np.arange(len(points))
    pending, count = [(0, len(points), patches)], 0
    while pending:
        start, stop, wanted = pending.pop()
        members = order[start:stop]
        if wanted == 1 or len(members) == 1:
            for member in members:
                patch[member] = count
            count += 1
            continue
        some = points[members[:: len(members) // _POINTS_FOR_EXTENT + 1]]
        longest = np.argmax(np.array([some[:, axis].max() - some[:, axis].min() for axis in range(3)]))
        cut = _to_front(members, points[:, longest], areas, (wanted // 2) / wanted)
        cut = min(max(cut, 1), len(members) - 1)
        pending.append((start, start + cut, wanted // 2))
        pending.append((start + cut, stop, wanted - wanted // 2))
    return patch


@kernel
def _to_front(members: Ints, places: Floats, areas: Floats, share: float) -> int:
    """Moves the lowest members that have this share of the area to the front, and counts them (quickselect)."""
    wanted = 0.0
    for member in members:
        wanted += share * areas[member]
    low, high = 0, len(members)
    while low < high:
        middle = (low + high) // 2
        pivot, members[middle] = members[middle], members[high - 1]
        level, cut, below = places[pivot], low, 0.0
        for at in range(low, high - 1):
            member = members[at]
            is_lower = (places[member] < level) | ((places[member] == level) & (member < pivot))
            members[at], members[cut] = members[cut], member
            cut += is_lower
            below += is_lower * areas[member]
        members[high - 1], members[cut] = members[cut], pivot
        if below + areas[pivot] < wanted:
            low, wanted = cut + 1, wanted - below - areas[pivot]
        else:
            high = cut
    return low
