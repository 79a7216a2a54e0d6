"""A surface as a few thousand patches, which do not depend on its units, vertex order or triangles.

Rays on a lattice find the surface, so all that follows takes the same time for any number of vertices.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, length, sum_by, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh, bounds_of
from gazecast.analysis.geometry.raycast import ray_caster

# Lengths are in diagonals of the bounding box.
PATCH_SIZE = 0.02
CLEARANCE = 5e-4  # Rays start this far from the surface that they leave.
_SAMPLE_SPACING = 0.005
_BLEND_SIGMA = 0.012
_USUAL_AREA = 1.5  # A larger surface gets larger patches, so that their number is bounded.
_MOST_LAYERS, _MOST_PATCHES = 64, 12_000
_SKY_DIRECTIONS = 32
_REACH_SIGMAS = 2.5


@dataclass(frozen=True, eq=False)
class Stance:
    """A mesh in the standing frame: x right, y up, z to the front, from its centroid, in diagonals."""

    mesh: Mesh
    axes: Floats
    """Rows: right, up and front in the mesh frame."""

    @cached_property
    def _placed(self) -> tuple[Floats, float, Floats]:
        centroid = self.mesh.vertex_areas @ self.mesh.vertices / self.mesh.vertex_areas.sum()
        bounds = bounds_of((self.mesh.vertices - centroid) @ self.axes.T)
        diagonal = float(length(bounds[1] - bounds[0]))
        return centroid, diagonal, bounds / diagonal

    @property
    def bounds(self) -> Floats:
        return self._placed[2]

    @property
    def area(self) -> float:
        return float(self.mesh.triangle_areas.sum() / self._placed[1] ** 2)

    def from_mesh(self, points: Floats) -> Floats:
        return np.asarray((points - self._placed[0]) @ self.axes.T / self._placed[1])

    def to_mesh(self, points: Floats) -> Floats:
        return np.asarray(points @ self.axes * self._placed[1] + self._placed[0])

    def cast(self, origins: Floats, directions: Floats) -> tuple[Bools, Floats, Floats]:
        """Which rays meet the surface, and for those the point and its normal."""
        triangle, point = ray_caster(self.mesh).cast(self.to_mesh(origins), directions @ self.axes)
        met = triangle >= 0
        return met, self.from_mesh(point[met]), unit(self.mesh.triangle_vectors[triangle[met]]) @ self.axes.T

    def distances(self, origins: Floats, directions: Floats) -> Floats:
        """How far each unit ray goes until it meets the surface, or infinity."""
        return (
            ray_caster(self.mesh).distances(self.to_mesh(origins), directions @ self.axes) / self._placed[1]
        )

    def escapes(self, origins: Floats, directions: Floats) -> Bools:
        return ~ray_caster(self.mesh).meets(self.to_mesh(origins), directions @ self.axes)

    def visible(self, points: Floats, eye: Floats) -> Bools:
        return ray_caster(self.mesh).visible(self.to_mesh(points), self.to_mesh(eye))


@dataclass(frozen=True, eq=False)
class Patches:
    """In the standing frame. Each patch is the surface in one cell of a grid that faces one way."""

    stance: Stance
    centres: Floats
    mean_normals: Floats
    """Shorter than one where the patch is not flat. They point to the more open side."""
    areas: Floats
    anchors: Floats
    """A point of each patch that lies on the surface."""
    openness: Floats
    """The share of the sky that each patch sees."""
    samples: Floats
    sample_areas: Floats
    sample_patch: Ints
    size: Floats
    """Of the grid's cells, as one number."""

    def __len__(self) -> int:
        return len(self.areas)

    @cached_property
    def normals(self) -> Floats:
        return unit(self.mean_normals)

    def at_vertices(self, values: Floats) -> Floats:
        """Values on the patches as a smooth function of position, at the mesh's vertices."""
        stance = self.stance
        sigma, vertices = _BLEND_SIGMA * _coarseness(stance), stance.from_mesh(stance.mesh.vertices)
        blended = gaussian_mean(
            self.samples, values[self.sample_patch], self.sample_areas, sigma, at=vertices
        )
        # Far from every sample it is NaN, which becomes the lowest value.
        return np.asarray(np.fmax(blended, values.min()).clip(max=values.max()))

    def spaced(self, count: int) -> Ints:
        """This many patches, spread evenly by area. A large one may come twice."""
        return np.searchsorted(self.areas.cumsum() / self.areas.sum(), (np.arange(count) + 0.5) / count)


class Neighbourhood:
    """Gaussian means around each of some points, weighted by area."""

    def __init__(self, points: Floats, areas: Floats, sigma: float) -> None:
        self._areas, self._cell = areas, grid_cells(points, sigma / 1.3)
        cell_areas, centres = pooled(self._cell, areas, points)
        self._weights = gaussian_weights(points, centres, sigma)
        self._total = self._weights @ cell_areas
        self.crowding: Floats = self._total / (2 * np.pi * sigma**2)
        """The area nearby, about one on a plane."""

    def mean(self, values: Floats) -> Floats:
        sums = sum_by(self._cell, (values.T * self._areas).T, self._weights.shape[1])
        return np.asarray(((self._weights @ sums).T / self._total).T)


def gaussian_weights(targets: Floats, sources: Floats, sigma: float) -> "scipy.sparse.csr_array":
    """A Gaussian of distance, lowered so that it ends at zero."""
    axis = int(np.ptp(sources, axis=0).argmax())
    order, reach = np.argsort(sources[:, axis]), _REACH_SIGMAS * sigma
    slabs = np.searchsorted(sources[order, axis], targets[:, axis, None] + [-reach, reach])
    first, near, squares = _near(
        np.array(targets / sigma, order="C"), (sources[order] / sigma).T.copy(), slabs
    )
    weights = np.exp(-0.5 * squares) - np.exp(-0.5 * _REACH_SIGMAS**2)
    return scipy.sparse.csr_array((weights, order[near], first), shape=(len(targets), len(sources)))


@kernel
def _near(targets: Floats, sources: Floats, slabs: Ints) -> tuple[Ints, Ints, Floats]:
    """Among each target's span of the sources (columns), those within reach: as sparse rows of squared distances."""
    most = (slabs[:, 1] - slabs[:, 0]).sum() + 1  # Only the part in use takes memory.
    first, near, squares = np.zeros(len(targets) + 1, np.int64), np.empty(most, np.int32), np.empty(most)
    count = np.uint64(0)
    for row in range(len(targets)):
        x, y, z = targets[row, 0], targets[row, 1], targets[row, 2]
        for at in range(np.uint64(slabs[row, 0]), np.uint64(slabs[row, 1])):
            square = (sources[0, at] - x) ** 2 + (sources[1, at] - y) ** 2 + (sources[2, at] - z) ** 2
            near[count], squares[count] = at, square
            count += np.uint64(square < _REACH_SIGMAS**2)
        first[row + 1] = count
    return first, near[: first[-1]], squares[: first[-1]]


def grid_cells(points: Floats, size: float, kinds: Ints | int = 0) -> Ints:
    """Labels from 0 for the occupied cells, apart for up to eight kinds of point."""
    # The odd offset keeps planes of symmetry off the cells' borders, where rounding would decide.
    cells = np.floor(points / size + 0.382).astype(np.int64) + 512
    return np.unique(cells @ [8 << 20, 8 << 10, 8] + kinds, return_inverse=True)[1]


def few_cells(points: Floats, size: float, most: int, kinds: Ints | int = 0) -> tuple[Ints, float]:
    """`grid_cells` and their size, which grows where a lattice or foliage fills too many."""
    while (labels := grid_cells(points, size, kinds)).max() >= most:
        size *= 1.1
    return labels, size


def pooled(labels: Ints, areas: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Each label's area, and its mean row of values."""
    totals = np.bincount(labels, areas)
    return totals, divide(sum_by(labels, values * areas[:, None], len(totals)), totals[:, None])


def patches_of(mesh: Mesh, axes: Floats) -> Patches:
    stance = Stance(mesh, axes)
    return Patches(stance, **cache.stored(("patches", mesh.digest, axes), lambda: _cut(stance)))


def _coarseness(stance: Stance) -> float:
    return float(max(1.0, np.sqrt(stance.area / _USUAL_AREA)))


def _cut(stance: Stance) -> cache.Arrays:
    spacing = max(min(_SAMPLE_SPACING, np.sqrt(stance.area / 8000)), 0.002) * _coarseness(stance)
    samples, normals = _pierce(stance, spacing)
    if len(samples) == 0:
        raise NotComputable("The surface is too small for its bounding box; remove the mesh's stray parts.")
    sample_areas = spacing**2 / np.abs(normals).sum(axis=1)  # Rays along all three axes meet it.
    sides = np.vstack([np.eye(3), -np.eye(3)]) * np.tile([1.013, 1.0, 0.987], 2)[:, None]  # No ties at 45°.
    side = (normals @ sides.T).argmax(axis=1)
    patch, size = few_cells(samples, PATCH_SIZE * _coarseness(stance), _MOST_PATCHES, side)
    areas, means = pooled(patch, sample_areas, np.hstack([samples, normals]))
    central_last = np.argsort(-length(samples - means[patch, :3] - [1e-5, 2.3e-5, 3.7e-5]))
    anchor = np.zeros(len(areas), int)
    np.put(anchor, patch[central_last], central_last)
    outside, inside = (_openness(stance, samples[anchor], sign * normals[anchor]) for sign in (1, -1))
    inside_out = inside > 2 * outside
    return {
        "centres": means[:, :3],
        "mean_normals": np.where(inside_out[:, None], -means[:, 3:], means[:, 3:]),
        "areas": areas,
        "anchors": samples[anchor],
        "openness": np.where(inside_out, inside, outside),
        "samples": samples.astype(np.float32),
        "sample_areas": sample_areas.astype(np.float32),
        "sample_patch": patch.astype(np.int32),
        "size": np.array(size),
    }


def _pierce(stance: Stance, spacing: float) -> tuple[Floats, Floats]:
    """Every point, with its normal, where a line of the lattice passes through the surface."""
    low, high = stance.bounds
    ticks = [
        (np.arange(np.floor(start / spacing), np.ceil(end / spacing)) + shift) * spacing
        for start, end, shift in zip(low, high, (0.487, 0.461, 0.523), strict=True)
    ]
    found = []
    for axis, direction in enumerate(np.eye(3)):
        lines = np.meshgrid(*ticks[:axis], [low[axis] - 0.01], *ticks[axis + 1 :])
        origins = np.column_stack([coordinate.ravel() for coordinate in lines])
        for _ in range(_MOST_LAYERS):
            _, points, normals = stance.cast(origins, np.tile(direction, (len(origins), 1)))
            found.append(np.hstack([points, normals])[normals.any(axis=1)])
            if len(origins := points + 1e-4 * direction) == 0:
                break
    rows = np.vstack(found)
    return rows[:, :3], rows[:, 3:]


def _openness(stance: Stance, points: Floats, normals: Floats) -> Floats:
    step = np.arange(_SKY_DIRECTIONS)
    height, turn = 1 - (2 * step + 1) / _SKY_DIRECTIONS, step * np.pi * (3 - np.sqrt(5)) + 0.1
    across = np.sqrt(1 - height**2)
    sky = np.column_stack([across * np.cos(turn), height, across * np.sin(turn)])
    cosines = np.maximum(normals @ sky.T, 0)
    point, direction = np.nonzero(cosines)
    free = stance.escapes((points + CLEARANCE * normals)[point], sky[direction])
    return np.asarray(sum_by(point, free * cosines[point, direction], len(points)) / cosines.sum(axis=1))
