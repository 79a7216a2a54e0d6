"""From a file's vertices and triangles to a clean surface."""

from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, dot
from gazecast.analysis.geometry.mesh import Mesh, bounds_of

_GRID_BITS = 21  # Three axes fill a 63-bit key. One cell is half a millionth of the mesh's size.


class Welded(NamedTuple):
    mesh: Mesh
    vertex_of: Ints
    """For each input vertex, its welded vertex, or -1 where no surface touches it."""
    source_triangle: Ints
    """For each welded triangle, the input triangle that it came from."""


def weld(vertices: Floats, triangles: Ints) -> Welded:
    """Merge coincident vertices and drop unused ones, and collapsed or repeated triangles.

    Vertices and triangles come out along a space-filling curve. So neighbours in space are
    neighbours in memory, and the result does not depend on the input's order.
    """
    used = np.zeros(len(vertices), dtype=bool)
    used[triangles] = True
    candidates = np.flatnonzero(used)
    points = vertices[candidates]
    first, place = _distinct(_curve_positions(points))
    place_of = np.full(len(vertices), -1)
    place_of[candidates] = place
    merged = place_of[triangles]
    kept = distinct_triangles(merged, len(first))
    alive = np.zeros(len(first) + 1, dtype=bool)  # The spare entry answers for index -1.
    alive[merged[kept]] = True
    renumbered = np.where(alive, np.cumsum(alive) - 1, -1).astype(np.int32)
    mesh = Mesh(points[first[alive[:-1]]], renumbered[merged[kept]])
    return Welded(mesh, renumbered[place_of], kept)


def twin_edges(mesh: Mesh) -> tuple[Ints, Ints]:
    """The two sides of each edge that joins exactly two triangles.

    Side 3t + k runs from corner k of triangle t to its next corner.
    """
    tails = mesh.triangles.ravel().astype(np.int64)
    heads = np.roll(mesh.triangles, -1, axis=1).ravel()
    keys = np.minimum(tails, heads) * len(mesh) + np.maximum(tails, heads)
    order = np.argsort(keys)
    same = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    return order[pairs], order[pairs + 1]


def connected(links: Ints, count: int) -> Ints:
    """For each of `count` nodes, the lowest node that the links (n, 2) connect it to.

    Every mesh needs this once, and loading SciPy's graphs would take longer than the work.
    """
    root, (one, other) = np.arange(count, dtype=np.int32), links.T.astype(np.int32)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while (root != (higher := root[root])).any():
            root = higher
        one, other = root[one], root[other]
        one, other = one[one != other], other[one != other]
    return root


def oriented(mesh: Mesh) -> Mesh:
    """The mesh with neighbouring triangles wound alike, and facing outward where it has an inside."""
    one, other = twin_edges(mesh)
    clash = mesh.triangles.ravel()[one] == mesh.triangles.ravel()[other]
    if clash.any():
        # Each triangle has two nodes, as it is and flipped. Each connected set is one consistent choice.
        count = len(mesh.triangles)
        rows = np.concatenate([one // 3, one // 3 + count])
        columns = np.concatenate([other // 3 + count * clash, other // 3 + count * ~clash])
        graph = scipy.sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count,) * 2)
        choices, choice = scipy.sparse.csgraph.connected_components(graph, directed=False)
        support = np.bincount(choice[:count], mesh.triangle_areas, choices)
        rank = np.argsort(np.argsort(support))
        flip = rank[choice[count:]] > rank[choice[:count]]
        mesh = Mesh(mesh.vertices, np.where(flip[:, None], mesh.triangles[:, ::-1], mesh.triangles))
    volume = dot(mesh.vertices[mesh.triangles[:, 0]] - mesh.centre, mesh.triangle_vectors).sum() / 3
    has_inside = np.linalg.norm(mesh.triangle_vectors.sum(axis=0)) < 0.2 * mesh.triangle_areas.sum()
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1].copy()) if has_inside and volume < 0 else mesh


def _curve_positions(points: Floats) -> Ints:
    """Morton codes: the bits of the three grid coordinates, interleaved."""
    low, high = bounds_of(points)
    # The odd offset keeps round coordinates off the cell borders, where noise would split them.
    cells_per_unit = (2**_GRID_BITS - 2) / (max(high - low) or 1.0)
    spread = np.array([int(f"{value:b}", 8) for value in range(2**11)])
    codes = np.zeros(len(points), dtype=np.int64)
    for axis in range(3):
        cell = ((points[:, axis] - low[axis]) * cells_per_unit + 0.382).astype(np.int64)
        codes |= (spread[cell & 2047] | spread[cell >> 11] << 33) << axis
    return codes


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The first position of each distinct key in ascending order, and each position's rank."""
    _, first, rank = np.unique(keys, return_index=True, return_inverse=True)
    return first, rank


def distinct_triangles(triangles: Ints, vertex_count: int) -> Ints:
    """The triangles with three different corners, once each, ordered by their corners."""
    a, b, c = triangles.T.astype(np.int64)
    lowest, highest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    edge = lowest * vertex_count + (a + b + c - lowest - highest)
    proper = np.flatnonzero((a != b) & (b != c) & (a != c))
    order = proper[np.lexsort((highest[proper], edge[proper]))]
    new = (np.diff(edge[order], prepend=-1) != 0) | (np.diff(highest[order], prepend=-1) != 0)
    return np.asarray(order[new])
