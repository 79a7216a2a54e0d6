"""A faceted shape, such as a CAD part, in triangles that follow from its shape alone.

Triangles in one plane are joined into facets, and each facet is triangulated anew between its corners. However a
file cuts the facets, the result is the same mesh.
"""

from collections import defaultdict

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, dot, length, sum_by, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import connected, twin_edges, weld

_LEAST_BEND_RAD = 1e-3  # Rounding coordinates to six digits bends small triangles by less.
_FLATNESS = 2e-5  # In diagonals: how far a facet's vertices may lie from its plane.
_FACETED_SHARE = 0.5  # Of the area, in large triangles once the facets are joined.
_JOINED_SHARE = 0.1  # Of the area. With less in facets of several triangles, the file is in its simplest form.
_ATTEMPTS = 3
# Without this slight shear, rounding would choose between a rectangle's diagonals.
_SHEAR = np.array([[1.0, 0.0131], [0.0, 1.0077]])
_AXIS_PREFERENCE = np.array([1.013, 1.0, 0.987])


def simplest_form(mesh: Mesh) -> Mesh | None:
    """The same surface without the vertices that shape nothing, or None unless it is mostly large facets."""
    if not _may_be_faceted(mesh) or _in_one_plane(mesh):
        return None
    twins = twin_edges(mesh)
    facet = _facets(mesh, twins)
    if _share_of_area(mesh, np.bincount(facet)[facet] > 1) < _JOINED_SHARE:
        return None
    for _ in range(_ATTEMPTS):
        triangles, failed = _triangulated(mesh, twins, facet)
        if not failed:
            simple = weld(mesh.vertices, _lowest_corner_first(triangles)).mesh
            return simple if _share_of_area(simple, simple.is_large) >= _FACETED_SHARE else None
        facet = _taken_apart(facet, np.isin(facet, failed))
    return None


def _share_of_area(mesh: Mesh, chosen: Bools) -> float:
    return float(mesh.triangle_areas @ chosen / mesh.triangle_areas.sum())


def _may_be_faceted(mesh: Mesh) -> bool:
    """A quick test that scans fail. In a welded mesh, a triangle usually touches the next one."""
    some = np.arange(0, len(mesh.triangles) - 1, len(mesh.triangles) // 5000 + 1)
    bends = length(unit(mesh.triangle_vectors[some]) - unit(mesh.triangle_vectors[some + 1]))
    areas = mesh.triangle_areas[some]
    is_often_flat = areas @ (bends < _LEAST_BEND_RAD) > _FACETED_SHARE / 2 * areas.sum()
    return bool(is_often_flat or _share_of_area(mesh, mesh.is_large) > _FACETED_SHARE / 4)


def _in_one_plane(mesh: Mesh) -> bool:
    """A flat sheet has no crease, and its vertices may carry a picture's maps."""
    normal = unit(mesh.triangle_vectors[mesh.triangle_areas.argmax()])
    return bool(np.ptp(mesh.vertices @ normal) < _LEAST_BEND_RAD * mesh.diagonal)


def _facets(mesh: Mesh, twins: tuple[Ints, Ints]) -> Ints:
    """For each triangle, a label that it shares with its neighbours in the same plane."""
    normals, one, other = unit(mesh.triangle_vectors), twins[0] // 3, twins[1] // 3
    is_flat = dot(normals[one], normals[other]) > np.cos(_LEAST_BEND_RAD)
    count = len(normals)
    facet = connected(np.column_stack([one, other])[is_flat], count)
    # A finely cut curve bends little at every edge, and still leaves its plane.
    plane_normals = unit(sum_by(facet, mesh.triangle_vectors, count))
    heights = dot(mesh.vertices[mesh.triangles], plane_normals[facet, None])
    plane_heights = divide(sum_by(facet, heights[:, 0], count), np.bincount(facet, minlength=count))
    strays = np.abs(heights - plane_heights[facet, None]).max(axis=1) > _FLATNESS * mesh.diagonal
    return _taken_apart(facet, np.isin(facet, facet[strays]))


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
    vectors, areas = sum_by(facet, mesh.triangle_vectors, facet.max() + 1), np.bincount(facet, mesh.triangle_areas)
    pieces, owners = [mesh.triangles[is_alone]], [facet[is_alone]]
    for label, outline in outlines.items():
        pieces.append(_filled(mesh.vertices, _loops(outline, is_corner), vectors[label]))
        owners.append(np.full(len(pieces[-1]), label))
    triangles = np.vstack(pieces)
    filled = np.bincount(np.concatenate(owners), Mesh(mesh.vertices, triangles).triangle_areas, len(areas))
    tolerance = 1e-4 * areas + _FLATNESS * mesh.diagonal * np.sqrt(areas)
    return triangles, np.flatnonzero(np.abs(filled - areas) > tolerance).tolist()


def _corners(mesh: Mesh, tails: Ints, heads: Ints) -> Bools:
    """The vertices at which these borders bend, branch or end."""
    keys = np.minimum(tails, heads).astype(np.int64) * len(mesh) + np.maximum(tails, heads)
    low, high = np.divmod(np.unique(keys), len(mesh))
    along, ends = unit(mesh.vertices[high] - mesh.vertices[low]), np.concatenate([low, high])
    bends = length(sum_by(ends, np.vstack([along, -along]), len(mesh)))
    return np.asarray((np.bincount(ends, minlength=len(mesh)) > 2) | (bends > _LEAST_BEND_RAD))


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
    import manifold3d

    corners = np.array([corner for loop in loops for corner in loop], int)
    if len(corners) <= 3:
        return corners.reshape(-1, 3)
    axis = int(np.argmax(np.abs(normal) * _AXIS_PREFERENCE))
    across = [(axis + 1) % 3, (axis + 2) % 3] if normal[axis] > 0 else [(axis + 2) % 3, (axis + 1) % 3]
    polygons = [(vertices[loop] - vertices[corners[0]])[:, across] @ _SHEAR for loop in loops]
    return np.asarray(corners[manifold3d.triangulate(polygons, allow_convex=False)])


def _lowest_corner_first(triangles: Ints) -> Ints:
    return np.take_along_axis(triangles, (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
