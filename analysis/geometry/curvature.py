"""Mean curvature from the angles between neighbouring triangles.

An edge contributes its length times its bend. Unlike the cotangent formula, that stays bounded at
slivers, and open borders and non-manifold edges contribute nothing.
"""

import math
from collections.abc import Callable

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, divide
from gazecast.analysis.core.parallel import in_threads, kernel
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import twin_edges

_SLIVER = 1e-4  # A triangle with less height than this, per length, has no trustworthy normal.
_FOLD_RAD = math.radians(175)  # A sharper bend is a flipped triangle, not a shape.
_SMALLEST_RADIUS = 0.0015  # In diagonals. Debris and spikes below this size count as this size.


def mean_curvature(mesh: Mesh) -> tuple[Floats, Floats]:
    """Per vertex: mean curvature, 1/r on a sphere of radius r, and the area that it stands for."""

    def compute() -> cache.Arrays:
        shape = mesh.vertices, mesh.triangles, mesh.triangle_vectors
        # Side by side, since the first kernel of a run must wait for numba to load.
        tasks: list[Callable[[], tuple[Array, Array]]] = [
            lambda: _vertex_areas(*shape),
            lambda: twin_edges(mesh),
        ]
        (areas, sound), twins = in_threads(lambda task: task(), tasks)
        halves = list(zip(*(np.array_split(sides, 2) for sides in twins), strict=True))
        bend = np.add(*in_threads(lambda sides: _bends(*shape, sound, *sides), halves))
        limit = 1 / (_SMALLEST_RADIUS * mesh.diagonal)
        return {"curvature": divide(bend, areas).clip(-limit, limit), "areas": areas}

    arrays = cache.stored(("curvature", mesh.digest), compute)
    return arrays["curvature"], arrays["areas"]


@kernel
def _vertex_areas(vertices: Floats, triangles: Ints, vectors: Floats) -> tuple[Floats, Bools]:
    """Also, which triangles are no slivers."""
    areas = np.zeros(len(vertices))
    sound = np.empty(len(triangles), np.bool_)
    squared = np.empty(3)  # Of the edge opposite each corner.
    for triangle in range(len(triangles)):
        area = math.sqrt(vectors[triangle, 0] ** 2 + vectors[triangle, 1] ** 2 + vectors[triangle, 2] ** 2)
        for corner in range(3):
            tail, head = triangles[triangle, (corner + 1) % 3], triangles[triangle, (corner + 2) % 3]
            squared[corner] = 0.0
            for axis in range(3):
                squared[corner] += (vertices[head, axis] - vertices[tail, axis]) ** 2
        longest, total = max(squared[0], squared[1], squared[2]), squared[0] + squared[1] + squared[2]
        sound[triangle] = 2 * area > _SLIVER * longest
        for corner in range(3):  # Voronoi areas, mixed as by Meyer et al. 2003 where an angle is obtuse.
            b, c = squared[(corner + 1) % 3], squared[(corner + 2) % 3]
            if 2 * longest >= total or not sound[triangle]:
                share = area / 2 if squared[corner] == longest else area / 4
            else:
                share = (b * (total - 2 * b) + c * (total - 2 * c)) / (32 * area)
            areas[triangles[triangle, corner]] += share
    return areas, sound


@kernel
def _bends(
    vertices: Floats, triangles: Ints, vectors: Floats, sound: Bools, one_side: Ints, other_side: Ints
) -> Floats:
    bend = np.zeros(len(vertices))
    for edge in range(len(one_side)):
        one, other = one_side[edge] // 3, other_side[edge] // 3
        if not (sound[one] and sound[other]):
            continue
        tail, head = triangles[one, one_side[edge] % 3], triangles[one, (one_side[edge] + 1) % 3]
        sine = cosine = span = 0.0
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            step = vertices[head, axis] - vertices[tail, axis]
            sine += step * (vectors[one, u] * vectors[other, v] - vectors[one, v] * vectors[other, u])
            cosine += vectors[one, axis] * vectors[other, axis]
            span += step * step
        angle = math.atan2(sine, cosine * math.sqrt(span))
        if abs(angle) < _FOLD_RAD:
            bend[tail] += angle * math.sqrt(span) / 4
            bend[head] += angle * math.sqrt(span) / 4
    return bend
