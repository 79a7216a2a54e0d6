"""A triangle surface and the quantities that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, length, sum_by, unit

LARGE_EDGE = 0.03  # In diagonals. A triangle with a longer edge cannot carry a heat map.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices (n, 3) and triangles (m, 3). `weld` makes one from raw arrays."""

    vertices: Floats
    triangles: Ints
    hollow: "Mesh | None" = None
    """If this is the outside of a mesh with cavities, that mesh, at any scale."""

    def __post_init__(self) -> None:
        # One layout for all meshes: what is derived stays valid, and each kernel is compiled once.
        for name, kind in (("vertices", np.float64), ("triangles", np.int32)):
            array = np.ascontiguousarray(getattr(self, name), dtype=kind).view()
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def __len__(self) -> int:
        return len(self.vertices)

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.vertices, self.triangles)

    @cached_property
    def bounds(self) -> Floats:
        return bounds_of(self.vertices)

    @property
    def centre(self) -> Floats:
        return np.asarray(self.bounds.mean(axis=0))

    @property
    def diagonal(self) -> float:
        return float(length(self.bounds[1] - self.bounds[0]))

    @cached_property
    def triangle_vectors(self) -> Floats:
        """Each triangle's normal times its area."""
        a, b, c = (self.vertices.take(corner, axis=0) for corner in self.triangles.T)
        return 0.5 * np.cross(b - a, c - a)

    @cached_property
    def triangle_areas(self) -> Floats:
        return length(self.triangle_vectors)

    @cached_property
    def is_large(self) -> Bools:
        """Which triangles have an edge longer than `LARGE_EDGE`."""
        a, b, c = (self.vertices.take(corner, axis=0) for corner in self.triangles.T)
        longest = np.maximum(np.maximum(length(b - a), length(c - b)), length(a - c))
        return np.asarray(longest > LARGE_EDGE * self.diagonal)

    @cached_property
    def vertex_areas(self) -> Floats:
        """A third of the area of the triangles around each vertex."""
        return self.share_among_corners(self.triangle_areas)

    @cached_property
    def normals(self) -> Floats:
        return unit(self.share_among_corners(self.triangle_vectors))

    @cached_property
    def a_triangle_at(self) -> Ints:
        """For each vertex, one of the triangles around it."""
        triangle = np.zeros(len(self), int)
        triangle[self.triangles] = np.arange(len(self.triangles))[:, None]
        return triangle

    def share_among_corners(self, per_triangle: Floats) -> Floats:
        """Per-vertex sums when each triangle gives a third of its amount to each corner."""
        return np.asarray(sum(sum_by(corner, per_triangle, len(self)) for corner in self.triangles.T) / 3)

    def density(self, amounts: Floats) -> Floats:
        """Amounts per vertex as amounts per area."""
        return divide(amounts, self.vertex_areas)


def bounds_of(points: Floats) -> Floats:
    """Rows: the lowest and the highest corner of the bounding box."""
    return np.array([[axis.min() for axis in points.T], [axis.max() for axis in points.T]])
