"""Cutting a surface into patches along its creases."""

from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, dot, length, unit
from gazecast.analysis.geometry.mesh import Mesh

_ROUNDING = 0.012  # In diagonals. A scan or a fillet spreads a crease over about this width.
_MOST_AVERAGING_STEPS = 100


def patch_around(mesh: Mesh, triangle: int, crease_deg: float) -> Ints:
    """The vertices that can be reached from a triangle without crossing a crease, and those on that crease.

    A crease is an edge, or a narrow rounded band, across which the surface turns by more than `crease_deg`.
    """
    patches = cache.remembered(("patches", mesh, crease_deg), lambda: _patches(mesh, crease_deg))
    return np.flatnonzero(np.bincount(mesh.triangles[patches == patches[triangle]].ravel()))


def _patches(mesh: Mesh, crease_deg: float) -> Ints:
    """For each triangle, its patch's number. A rounded crease is shared out among the patches beside it."""
    normals, centres = unit(mesh.triangle_vectors), mesh.vertices[mesh.triangles].mean(axis=1)
    one, other = _neighbours(mesh)
    is_smooth = dot(normals[one], normals[other]) >= np.cos(np.radians(crease_deg))
    one, other = one[is_smooth], other[is_smooth]
    distances = length(centres[one] - centres[other]) + 1e-9 * mesh.diagonal

    def graph(links: Bools) -> Any:
        return scipy.sparse.csr_array(
            (distances[links], (one[links], other[links])), shape=(len(centres),) * 2
        )

    def components(links: Bools) -> Ints:
        return np.asarray(scipy.sparse.csgraph.connected_components(graph(links), directed=False)[1])

    # The mean of two unit normals that are an angle apart is as long as the cosine of half of it.
    is_bent = (_flatness(mesh) < np.cos(np.radians(crease_deg / 2)))[mesh.triangles].any(axis=1)
    patches = components(is_bent[one] == is_bent[other])
    if is_bent.any() and not is_bent.all():
        near_bends = graph(is_bent[one] | is_bent[other])
        nearest_flat = scipy.sparse.csgraph.dijkstra(
            near_bends, False, np.flatnonzero(~is_bent), return_predecessors=True, min_only=True
        )[2]
        patches = np.where(nearest_flat >= 0, patches[np.maximum(nearest_flat, 0)], patches)
    return patches


def _edges(mesh: Mesh) -> tuple[Ints, Ints]:
    """Both ends of each triangle's three sides."""
    return mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()


def _neighbours(mesh: Mesh) -> tuple[Ints, Ints]:
    """Pairs of triangles that share an edge."""
    starts, ends = _edges(mesh)
    keys = np.minimum(starts, ends).astype(np.int64) * len(mesh) + np.maximum(starts, ends)
    order = np.argsort(keys)
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    return order[repeats] // 3, order[repeats + 1] // 3


def _flatness(mesh: Mesh) -> Floats:
    """At each vertex, the length of the mean normal over the width of a rounded crease: 1 on a plane."""

    def compute() -> Floats:
        starts, ends = _edges(mesh)
        edge = np.sqrt(np.median(mesh.vertex_areas))
        steps = min(int((_ROUNDING * mesh.diagonal / edge) ** 2), _MOST_AVERAGING_STEPS)
        links = scipy.sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(len(mesh),) * 2)
        counts, normals = np.maximum(np.bincount(starts, minlength=len(mesh)), 1)[:, None], mesh.normals
        for _ in range(steps):
            normals = links @ normals / counts
        return length(normals)

    return cache.remembered(("flatness", mesh), compute)
