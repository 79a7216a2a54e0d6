"""From a file's vertices and triangles to a clean surface."""

from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.geometry.mesh import Mesh, bounds_of, by_rows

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
    points = vertices if len(candidates) == len(vertices) else vertices.take(candidates, axis=0)
    first, place = _distinct(_curve_positions(points))
    place_of = np.full(len(vertices), -1, np.int32)
    place_of[candidates] = place
    merged = by_rows(place_of.take, triangles)
    kept = distinct_triangles(merged, len(first))
    alive = np.zeros(len(first) + 1, dtype=bool)  # The spare entry answers for index -1.
    merged = merged.take(kept, axis=0)
    alive[merged] = True
    renumbered = np.where(alive, np.cumsum(alive) - 1, -1).astype(np.int32)
    mesh = Mesh(points.take(first[alive[:-1]], axis=0), by_rows(renumbered.take, merged))
    return Welded(mesh, renumbered[place_of], kept)


def twin_edges(mesh: Mesh) -> tuple[Ints, Ints]:
    """The two sides of each edge that joins exactly two triangles.

    Side 3t + k runs from corner k of triangle t to its next corner.
    """

    def edge_keys(tails: Ints) -> Ints:
        heads = np.roll(tails, -1, axis=1)
        return np.asarray(np.minimum(tails, heads) * np.int64(len(mesh)) + np.maximum(tails, heads))

    keys = by_rows(edge_keys, mesh.triangles).ravel()
    order = np.argsort(keys)
    keys = keys.take(order)
    same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    starts_pair = same[1:-1] & ~same[:-2] & ~same[2:]
    return order[:-1][starts_pair], order[1:][starts_pair]


def connected(links: Ints, count: int) -> Ints:
    """For each of `count` nodes, the lowest node that the links (n, 2) connect it to.

    Every mesh needs this once, and loading SciPy's graphs would take longer than the work.
    """
    root, (one, other) = np.arange(count, dtype=np.int32), np.ascontiguousarray(links.T, np.int32)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while (root != (higher := root.take(root))).any():
            root = higher
        one, other = by_rows(root.take, one), by_rows(root.take, other)
        apart = np.flatnonzero(one != other)
        one, other = one[apart], other[apart]
    return root


def oriented(mesh: Mesh) -> Mesh:
    """The mesh with neighbouring triangles wound alike, and facing outward where it has an inside."""
    if _runs_twice_one_way(mesh):
        mesh = _wound_alike(mesh)
    first_corners = (mesh.vertices - mesh.centre).take(mesh.triangles[:, 0], axis=0)
    volume = np.einsum("ij,ij->", first_corners, mesh.triangle_vectors) / 3
    has_inside = np.linalg.norm(np.einsum("ij->j", mesh.triangle_vectors)) < 0.2 * mesh.triangle_areas.sum()
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1].copy()) if has_inside and volume < 0 else mesh


def _wound_alike(mesh: Mesh) -> Mesh:
    one, other = twin_edges(mesh)
    clash = mesh.triangles.take(one) == mesh.triangles.take(other)
    if not clash.any():
        return mesh
    # Each triangle has two nodes, as it is and flipped. Each connected set is one consistent choice.
    count = len(mesh.triangles)
    rows = np.concatenate([one // 3, one // 3 + count])
    columns = np.concatenate([other // 3 + count * clash, other // 3 + count * ~clash])
    graph = scipy.sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count,) * 2)
    choices, choice = scipy.sparse.csgraph.connected_components(graph, directed=False)
    support = np.bincount(choice[:count], mesh.triangle_areas, choices)
    rank = np.argsort(np.argsort(support))
    flip = rank[choice[count:]] > rank[choice[:count]]
    return Mesh(mesh.vertices, np.where(flip[:, None], mesh.triangles[:, ::-1], mesh.triangles))


def _runs_twice_one_way(mesh: Mesh) -> bool:
    """Whether two triangles run along an edge in the same direction. This is quicker than pairing the edges."""
    sides = by_rows(
        lambda tails: tails * np.int64(len(mesh)) + np.roll(tails, -1, axis=1), mesh.triangles
    ).ravel()
    sides.sort()
    return bool((sides[1:] == sides[:-1]).any())


def _curve_positions(points: Floats) -> Ints:
    """Morton codes: the bits of the three grid coordinates, interleaved."""
    low, high = bounds_of(points)
    # The odd offset keeps round coordinates off the cell borders, where noise would split them.
    cells_per_unit = (2**_GRID_BITS - 2) / (max(high - low) or 1.0)
    spread = np.array([int(f"{value:b}", 8) for value in range(2**11)])

    def codes(some: Floats) -> Ints:
        cells = ((some - low) * cells_per_unit + 0.382).astype(np.int64)
        x, y, z = (spread.take(cells & 2047) | spread.take(cells >> 11) << 33).T
        return np.asarray(x | y << 1 | z << 2)

    return by_rows(codes, points)


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The first position of each distinct key in ascending order, and each position's rank."""
    _, first, rank = np.unique(keys, return_index=True, return_inverse=True)
    return first, rank


def distinct_triangles(triangles: Ints, vertex_count: int) -> Ints:
    """The triangles with three different corners, the first of each set, ordered by their corners."""

    def lowest_edge(some: Ints) -> Ints:
        """-1 for a collapsed triangle."""
        a, b, c = some.T.astype(np.int64)
        lowest, highest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        middle = a + b + c - lowest - highest
        return np.where((lowest < middle) & (middle < highest), lowest * vertex_count + middle, -1)

    edges = by_rows(lowest_edge, triangles)
    order = np.argsort(edges)
    edges = edges[order]
    # Only triangles that share their lowest edge need the third corner to order them.
    is_shared = np.diff(edges, prepend=-2) == 0
    tied = np.flatnonzero(is_shared | np.append(is_shared[1:], False))
    a, b, c = triangles.take(order[tied], axis=0).T
    keys = np.cumsum(~is_shared[tied]) * vertex_count + np.maximum(np.maximum(a, b), c)
    by_key = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[by_key], prepend=-1))
    order[tied[starts]] = np.minimum.reduceat(order[tied[by_key]], starts)
    is_kept = edges >= 0
    is_kept[np.delete(tied, starts)] = False
    return np.asarray(order[is_kept])
