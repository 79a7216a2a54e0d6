"""Cutting a surface into patches along its creases."""

from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, dot, length, unit
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.mesh import Mesh

_ROUNDING = 0.012  # In diagonals. A scan or a fillet spreads a crease over about this width.
_MOST_AVERAGING_STEPS = 100


def patch_around(mesh: Mesh, triangle: int, crease_deg: float) -> Ints:
    """The vertices that can be reached from a triangle without crossing a crease.

    A crease is an edge, or a narrow rounded band, across which the surface turns by more than `crease_deg`. A vertex on
    it goes to one side only, so that no fixation counts for both.
    """

    def compute() -> tuple[Ints, Ints]:
        patches = _patches(mesh, crease_deg)
        return patches, prevailing(mesh, patches)

    of_triangle, of_vertex = cache.remembered(("patches", mesh, crease_deg), compute)
    own = np.flatnonzero(of_vertex == of_triangle[triangle])
    # A narrow face, as the rim of a plate, may have lost all of its vertices to its neighbours.
    return own if len(own) else np.unique(mesh.triangles[of_triangle == of_triangle[triangle]])


def prevailing(mesh: Mesh, kinds: Ints) -> Ints:
    """For each vertex, the kind of triangle that takes the widest angle around it. In a tie, the later kind."""
    corners = mesh.vertices[mesh.triangles]
    sides = [unit((np.roll(corners, step, axis=1) - corners).reshape(-1, 3)) for step in (1, 2)]
    angles = np.arccos(np.clip(dot(*sides), -1, 1))
    kind_count = int(kinds.max()) + 1
    pairs, pair_of_corner = np.unique(
        mesh.triangles.ravel().astype(np.int64) * kind_count + np.repeat(kinds, 3), return_inverse=True
    )
    vertices, pair_kinds = np.divmod(pairs, kind_count)
    # Rounded, so that a straight border goes to one side as a whole, and is not frayed.
    order = np.lexsort((np.bincount(pair_of_corner, angles).round(3), vertices))
    is_last = np.diff(vertices[order], append=-1) != 0
    widest = np.zeros(len(mesh), int)
    widest[vertices[order][is_last]] = pair_kinds[order][is_last]
    return widest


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

    is_bent = (_turns_rad(mesh) > np.radians(crease_deg))[mesh.triangles].any(axis=1)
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


def _turns_rad(mesh: Mesh) -> Floats:
    """At each vertex, how far the surface turns over the width of a rounded crease."""

    def compute() -> Floats:
        starts, ends = _edges(mesh)
        width, edge = _ROUNDING * mesh.diagonal, np.sqrt(np.median(mesh.vertex_areas))
        links = scipy.sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(len(mesh),) * 2)
        counts = np.maximum(np.bincount(starts, minlength=len(mesh)), 1)[:, None]
        curvature, areas = mean_curvature(mesh)
        means = np.column_stack([mesh.normals, curvature * areas, areas])
        for _ in range(min(int((width / edge) ** 2), _MOST_AVERAGING_STEPS)):
            means = links @ means / counts
        # The mean of two unit normals that are an angle apart is as long as the cosine of half of it.
        by_normals = 2 * np.arccos(length(means[:, :3]).clip(0, 1))
        # That finds a groove, whose bends cancel. The curvature finds a fillet of a few facets.
        return np.asarray(np.maximum(by_normals, 2 * width * np.abs(divide(means[:, 3], means[:, 4]))))

    return cache.remembered(("turns", mesh), compute)
