"""A triangle surface and the quantities that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, divide, length, sum_by, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.parallel import in_threads, spans

LARGE_EDGE = 0.03  # In diagonals. A triangle with a longer edge cannot carry a heat map.
_ROWS_AT_ONCE = 16_384
_ROWS_PER_THREAD = 16 * _ROWS_AT_ONCE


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

        def vectors(triangles: Ints) -> Floats:
            a, b, c = self.vertices.take(triangles.T, axis=0)
            return 0.5 * np.cross(b - a, c - a)

        return by_rows(vectors, self.triangles)

    @cached_property
    def triangle_areas(self) -> Floats:
        return by_rows(length, self.triangle_vectors)

    @cached_property
    def is_large(self) -> Bools:
        """Which triangles have an edge longer than `LARGE_EDGE`."""
        limit = LARGE_EDGE * self.diagonal

        def has_long_edge(triangles: Ints) -> Bools:
            a, b, c = self.vertices.take(triangles.T, axis=0)
            if np.abs(b - a).max(initial=0) + np.abs(c - a).max(initial=0) < limit / np.sqrt(
                3
            ):  # As on scans.
                return np.zeros(len(triangles), bool)
            return np.asarray(np.maximum(np.maximum(length(b - a), length(c - b)), length(a - c)) > limit)

        return by_rows(has_long_edge, self.triangles)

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


def by_rows(work: Callable[[Array], Array], rows: Array) -> Array:
    """`work(rows)`, for work that treats each row by itself.

    It is done in pieces whose temporary arrays stay in the processor's cache, and on all cores if there are many.
    """
    sample = work(rows[:0])
    results = np.empty((len(rows), *sample.shape[1:]), sample.dtype)

    def fill(share: slice) -> None:
        for piece in spans(share.stop - share.start, _ROWS_AT_ONCE):
            results[share][piece] = work(rows[share][piece])

    in_threads(fill, spans(len(rows), _ROWS_PER_THREAD))
    return results


def bounds_of(points: Floats) -> Floats:
    """Rows: the lowest and the highest corner of the bounding box."""
    return np.array([[axis.min() for axis in points.T], [axis.max() for axis in points.T]])
