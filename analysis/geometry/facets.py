"""A faceted shape, such as a CAD part, in triangles that follow from its shape alone.

Triangles in one plane are joined into facets, and each facet is triangulated anew between its corners. However a
file cuts the facets, the result is the same mesh.
"""

from collections import defaultdict

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, dot, length, sum_by, unit
from gazecast.analysis.geometry.mesh import LARGE_EDGE, Mesh
from gazecast.analysis.geometry.welding import connected, twin_edges, weld

_LEAST_BEND_RAD = 1e-3
_ROUNDING = 2e-6  # In diagonals: the error of coordinates with six digits.
_SURE_CORNER_RAD = 0.05
_FLATNESS = 2e-5  # In diagonals: how far a facet's vertices may lie from its plane.
_FACETED_SHARE = 0.5  # Of the area, in large triangles once the facets are joined.
_JOINED_SHARE = (
    0.1  # Of the area. With less in facets of several triangles, the file is in its simplest form.
)
_NEARLY_ALL = 0.9
_ATTEMPTS, _MOST_MERGE_ROUNDS, _MOST_FLIP_ROUNDS = 3, 12, 200
# Without this slight shear, rounding would choose between a rectangle's diagonals.
_SHEAR = np.array([[1.0, 0.0131], [0.0, 1.0077]])
_AXIS_PREFERENCE = np.array([1.013, 1.0, 0.987])


def simplest_form(mesh: Mesh) -> Mesh | None:
    """The same surface without the vertices that shape nothing, or None unless it is mostly large facets."""
    if not _may_be_faceted(mesh):
        return None
    twins = twin_edges(mesh)
    facet = _facets(mesh, twins)
    if np.array_equal(facet[twins[0] // 3], facet[twins[1] // 3]):
        return None  # Flat sheets have no crease to resolve, and their vertices may carry a picture's maps.
    if _share_of_area(mesh, np.bincount(facet)[facet] > 1) < _JOINED_SHARE:
        return None
    if _share_of_area(mesh, _extents(mesh, facet)[facet] > LARGE_EDGE) < _FACETED_SHARE:
        return None
    for _ in range(_ATTEMPTS):
        triangles, failed = _triangulated(mesh, twins, facet)
        if not failed:
            simple = weld(mesh.vertices, _lowest_corner_first(triangles)).mesh
            return simple if _share_of_area(simple, simple.is_large) >= _FACETED_SHARE else None
        facet = _taken_apart(facet, np.isin(facet, failed))
    return None


def is_all_facets(mesh: Mesh) -> bool:
    """Whether nearly every triangle has a neighbour in its plane, as on the analysis mesh of a CAD part."""
    if not _may_be_faceted(mesh):
        return False
    has_flat_side = np.zeros(len(mesh.triangles), bool)
    has_flat_side[_level_pairs(mesh, twin_edges(mesh))] = True
    return _share_of_area(mesh, has_flat_side) > _NEARLY_ALL


def _level_pairs(mesh: Mesh, twins: tuple[Ints, Ints]) -> Ints:
    """The pairs of neighbouring triangles that lie in one plane."""
    normals, pairs = unit(mesh.triangle_vectors), np.column_stack(twins) // 3
    return np.asarray(pairs[dot(*normals[pairs.T]) > np.cos(_LEAST_BEND_RAD)])


def _share_of_area(mesh: Mesh, chosen: Bools) -> float:
    return float(mesh.triangle_areas @ chosen / mesh.triangle_areas.sum())


def _may_be_faceted(mesh: Mesh) -> bool:
    """A quick test that scans fail. In a welded mesh, a triangle usually touches the next one."""
    some = np.arange(0, len(mesh.triangles) - 1, len(mesh.triangles) // 5000 + 1)
    bends = length(unit(mesh.triangle_vectors[some]) - unit(mesh.triangle_vectors[some + 1]))
    areas = mesh.triangle_areas[some]
    is_often_flat = areas @ (bends < _LEAST_BEND_RAD) > _FACETED_SHARE / 2 * areas.sum()
    return bool(is_often_flat or _share_of_area(mesh, mesh.is_large) > _FACETED_SHARE / 4)


def _facets(mesh: Mesh, twins: tuple[Ints, Ints]) -> Ints:
    """For each triangle, a label that it shares with its neighbours in the same plane."""
    facet = connected(_level_pairs(mesh, twins), len(mesh.triangles))
    for _ in range(_MOST_MERGE_ROUNDS):
        if len(links := _within_rounding(mesh, facet, twins[0] // 3, twins[1] // 3)) == 0:
            break
        facet = connected(links, len(facet))[facet]
    # A finely cut curve bends little at every edge, and still leaves its plane.
    gaps = _gaps(mesh, np.arange(len(facet)), _plane_equations(mesh, facet)[facet])
    return _taken_apart(facet, np.isin(facet, facet[gaps > _FLATNESS]))


def _within_rounding(mesh: Mesh, facet: Ints, one: Ints, other: Ints) -> Ints:
    """Pairs of a facet and a larger neighbour in whose plane it lies. Rounding can turn a sliver any way."""
    is_border = facet[one] != facet[other]
    one, other = one[is_border], other[is_border]
    areas, planes = np.bincount(facet, mesh.triangle_areas, len(facet)), _plane_equations(mesh, facet)
    is_smaller = areas[facet[one]] < areas[facet[other]]
    small, large = np.where(is_smaller, one, other), facet[np.where(is_smaller, other, one)]
    fitting = np.flatnonzero(_gaps(mesh, small, planes[large]) < _ROUNDING)
    largest_last = fitting[np.argsort(areas[large[fitting]])]
    host = np.full(len(facet), -1)
    host[facet[small[largest_last]]] = large[largest_last]
    guests = np.flatnonzero(host[facet] >= 0)
    host[facet[guests[_gaps(mesh, guests, planes[host[facet[guests]]]) >= _ROUNDING]]] = -1
    return np.column_stack([np.arange(len(host)), host])[host >= 0]


def _plane_equations(mesh: Mesh, facet: Ints) -> Floats:
    """For each label, its unit normal and its height along that."""
    normals, areas = unit(sum_by(facet, mesh.triangle_vectors, len(facet))), mesh.triangle_areas
    heights = dot(mesh.vertices[mesh.triangles[:, 0]], normals[facet])
    mean_heights = divide(sum_by(facet, heights * areas, len(facet)), sum_by(facet, areas, len(facet)))
    return np.column_stack([normals, mean_heights])


def _gaps(mesh: Mesh, triangles: Ints, planes: Floats) -> Floats:
    """How far each of these triangles reaches from a plane of its own, in diagonals."""
    gaps = [
        dot(mesh.vertices[corner], planes[:, :3]) - planes[:, 3] for corner in mesh.triangles[triangles].T
    ]
    return np.asarray(np.abs(gaps).max(axis=0) / mesh.diagonal)


def _extents(mesh: Mesh, facet: Ints) -> Floats:
    """For each label, the diagonal of its bounding box, in those of the mesh's."""
    reach, points = np.zeros((6, facet.max() + 1)), mesh.vertices[mesh.triangles.ravel()]
    for row, distances in zip(
        reach, np.hstack([points - mesh.bounds[0], mesh.bounds[1] - points]).T, strict=True
    ):
        np.maximum.at(row, np.repeat(facet, 3), distances)
    return length((reach[:3] + reach[3:]).T - np.ptp(mesh.bounds, axis=0)) / mesh.diagonal


def _taken_apart(facet: Ints, chosen: Bools) -> Ints:
    """With each chosen triangle as a facet of its own."""
    return np.where(chosen, facet.max() + 1 + np.arange(len(facet)), facet)


def _triangulated(mesh: Mesh, twins: tuple[Ints, Ints], facet: Ints) -> tuple[Ints, list[int]]:
    """Triangles between the facets' corners, and the facets whose outline they fail to fill."""
    facet_of_side = np.repeat(facet, 3)
    is_border = np.ones(len(facet_of_side), bool)
    is_border[twins[0]] = is_border[twins[1]] = facet_of_side[twins[0]] != facet_of_side[twins[1]]
    tails, heads = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    is_alone = np.bincount(facet)[facet] == 1
    is_corner = _corners(mesh, tails[is_border], heads[is_border])
    is_corner[mesh.triangles[is_alone]] = True
    sides = np.flatnonzero(is_border & ~np.repeat(is_alone, 3))
    outlines: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for label, tail, head in np.column_stack([facet_of_side[sides], tails[sides], heads[sides]]).tolist():
        outlines[label][tail].append(head)
    vectors, areas = (
        sum_by(facet, mesh.triangle_vectors, facet.max() + 1),
        np.bincount(facet, mesh.triangle_areas),
    )
    pieces = [
        _filled(mesh.vertices, _loops(sides, is_corner), vectors[label]) for label, sides in outlines.items()
    ]
    owner = np.repeat(list(outlines), [len(piece) for piece in pieces]).astype(int)
    triangles = _delaunay(
        mesh.vertices, np.vstack([mesh.triangles[:0], *pieces]), owner, _planes(vectors[owner])
    )
    triangles, owner = (
        np.vstack([triangles, mesh.triangles[is_alone]]),
        np.concatenate([owner, facet[is_alone]]),
    )
    filled = np.bincount(owner, Mesh(mesh.vertices, triangles).triangle_areas, len(areas))
    tolerance = 1e-4 * areas + _FLATNESS * mesh.diagonal * np.sqrt(areas)
    return triangles, np.flatnonzero(np.abs(filled - areas) > tolerance).tolist()


def _corners(mesh: Mesh, tails: Ints, heads: Ints) -> Bools:
    """The vertices at which these borders bend, branch or end."""
    keys = np.minimum(tails, heads).astype(np.int64) * len(mesh) + np.maximum(tails, heads)
    low, high = np.divmod(np.unique(keys), len(mesh))
    along, ends = mesh.vertices[high] - mesh.vertices[low], np.concatenate([low, high])
    bends = length(sum_by(ends, unit(np.vstack([along, -along])), len(mesh)))
    by_rounding = sum_by(ends, np.tile(_ROUNDING * mesh.diagonal / length(along), 2), len(mesh))
    is_bent = bends > by_rounding.clip(_LEAST_BEND_RAD, _SURE_CORNER_RAD)
    return np.asarray(is_bent | (np.bincount(ends, minlength=len(mesh)) > 2))


def _loops(following: dict[int, list[int]], is_corner: Bools) -> list[list[int]]:
    """The corners along each closed border of a facet, from the lowest-numbered one."""
    loops = []
    for start in sorted(vertex for vertex in following if is_corner[vertex]):
        loop, vertex = [], start
        while following[vertex]:
            if is_corner[vertex]:
                loop.append(vertex)
            vertex = following[vertex].pop()
        if len(loop) >= 3:
            loops.append(loop)
    return loops


def _filled(vertices: Floats, loops: list[list[int]], normal: Floats) -> Ints:
    import manifold3d  # type: ignore[import-not-found]

    corners = np.array([corner for loop in loops for corner in loop], int)
    if len(corners) <= 3:
        return corners.reshape(-1, 3)
    plane = _planes(normal[None])[0]
    polygons = [(vertices[loop] - vertices[corners[0]]) @ plane for loop in loops]
    return np.asarray(corners[manifold3d.triangulate(polygons)])


def _planes(normals: Floats) -> Floats:
    """For each normal, a matrix (3, 2) that lays its plane flat, seen from the front."""
    axis = np.argmax(np.abs(normals) * _AXIS_PREFERENCE, axis=1)
    step = np.where(normals[np.arange(len(axis)), axis] > 0, 1, -1)
    return np.asarray(
        np.stack([np.eye(3)[(axis + step) % 3], np.eye(3)[(axis - step) % 3]], axis=-1) @ _SHEAR
    )


def _delaunay(vertices: Floats, triangles: Ints, facet: Ints, planes: Floats) -> Ints:
    """Edges within facets are flipped until no flip widens an angle. All triangulations of a facet end alike."""
    for _ in range(_MOST_FLIP_ROUNDS):
        one, other = twin_edges(Mesh(vertices, triangles))
        is_inner = facet[one // 3] == facet[other // 3]
        (first, at), (second, other_at) = np.divmod(one[is_inner], 3), np.divmod(other[is_inner], 3)
        tail, head, apex = (triangles[first, (at + step) % 3] for step in range(3))
        opposite = triangles[second, (other_at + 2) % 3]
        quads = vertices[np.column_stack([tail, head, apex, opposite])] @ planes[first] @ [1, 1j]
        t, h, a, o = quads.T
        facing_rad = np.abs(np.angle((h - a) * np.conj(t - a))) + np.abs(np.angle((h - o) * np.conj(t - o)))
        flips = np.flatnonzero(facing_rad > np.pi + 1e-9)
        if len(flips) == 0:
            break
        # A triangle takes part in one flip at a time.
        ticket, turn = np.random.default_rng(0).permutation(len(flips)), np.full(len(triangles), len(flips))
        np.minimum.at(turn, np.concatenate([first[flips], second[flips]]), np.tile(ticket, 2))
        flips = flips[(turn[first[flips]] == ticket) & (turn[second[flips]] == ticket)]
        triangles[first[flips]] = np.column_stack([tail, opposite, apex])[flips]
        triangles[second[flips]] = np.column_stack([head, apex, opposite])[flips]
    return triangles


def _lowest_corner_first(triangles: Ints) -> Ints:
    return np.take_along_axis(triangles, (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
