"""Exact searches along a ray and inside a cone, by branch and bound over a tree of boxes.

Sampling a cone with rays would miss thin parts and depend on the sampling.
"""

import math

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import in_threads, kernel, spans
from gazecast.analysis.geometry.box_tree import DEEPEST, BoxTree, box_tree
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import Crossings

_ON_EDGE = 1e-9  # Of a triangle. So near to an edge, a ray cannot slip between the triangles that share it.
_RAYS_AT_ONCE = 4096
Vector = tuple[float, float, float]


def first_crossings(mesh: Mesh, eyes: Floats, axes: Floats) -> Crossings:
    """As `RayCaster.cast` for unit rays, but in double precision, and with the tree that the cones need too."""
    found = Crossings(np.full(len(eyes), -1), np.full((len(eyes), 3), np.nan))
    tree, rays = _tree(mesh, mesh.triangles), np.hstack([eyes, axes])
    in_threads(
        lambda part: _pierce(
            mesh.vertices, mesh.triangles, tree, rays[part], found.triangle[part], found.point[part]
        ),
        spans(len(rays), _RAYS_AT_ONCE),
    )
    return found


def nearest_in_angle(mesh: Mesh, eyes: Floats, axes: Floats, half_angle_deg: float) -> tuple[Ints, Floats]:
    """For unit rays that miss the mesh: the triangle and the point nearest in angle, or -1 and NaN.

    That point lies on the silhouette, so on an edge, and nothing can hide it.
    """
    return _search(mesh, eyes, axes, half_angle_deg, by_angle=True)


def nearest_vertex_to_eye(mesh: Mesh, eyes: Floats, axes: Floats, half_angle_deg: float) -> Ints:
    """The vertex in each cone that is nearest to its apex, or -1."""
    return _search(mesh, eyes, axes, half_angle_deg, by_angle=False)[0]


def _search(
    mesh: Mesh, eyes: Floats, axes: Floats, half_angle_deg: float, by_angle: bool
) -> tuple[Ints, Floats]:
    found, points = np.full(len(eyes), -1), np.full((len(eyes), 3), np.nan)
    if len(eyes):
        vertices, triangles = mesh.vertices, mesh.triangles
        if (
            not by_angle
        ):  # Vertices in threes serve as triangles, and each is then visited once and not six times.
            triangles = np.resize(np.arange(len(mesh), dtype=np.int32), (len(mesh) // 3 + 1, 3))
            triangles.flags.writeable = False  # As a mesh's are, so that the kernels are compiled once.
        tree = _tree(mesh, triangles)
        rays, half_angle = np.hstack([eyes, axes]), math.radians(half_angle_deg)
        in_threads(
            lambda part: _descend(
                vertices, triangles, tree, rays[part], half_angle, by_angle, found[part], points[part]
            ),
            spans(len(rays), _RAYS_AT_ONCE // 4),
        )
    return found, points


def _tree(mesh: Mesh, triangles: Ints) -> BoxTree:
    key = ("box tree", mesh.digest, triangles is mesh.triangles)
    return cache.remembered(key, lambda: box_tree(mesh.vertices, triangles))


@kernel
def _from_eye(points: Floats, index: int | np.uint32, eye: Vector) -> Vector:
    return points[index, 0] - eye[0], points[index, 1] - eye[1], points[index, 2] - eye[2]


@kernel
def _vector(rows: Floats, row: int, column: int) -> Vector:
    return rows[row, column], rows[row, column + 1], rows[row, column + 2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return _dot(a, (b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]))


@kernel
def _pierce(
    vertices: Floats, triangles: Ints, tree: BoxTree, rays: Floats, found: Ints, points: Floats
) -> None:
    bounds, links, order = tree
    stack = np.empty(DEEPEST + 1, np.uint32)
    for index in range(len(rays)):
        eye, axis = _vector(rays, index, 0), _vector(rays, index, 3)
        steps = 1 / (axis[0] or 1e-100), 1 / (axis[1] or 1e-100), 1 / (axis[2] or 1e-100)
        stack[0], depth, reach = 0, 1, np.inf
        while depth:
            depth -= 1
            node = stack[depth]
            centre, enters, leaves = _from_eye(bounds, node, eye), 0.0, reach
            for side in range(3):
                middle, half = centre[side] * steps[side], bounds[node, 3 + side] * abs(steps[side])
                enters, leaves = max(enters, middle - half), min(leaves, middle + half)
            if not enters <= leaves:
                continue
            normal = _vector(bounds, node, 6)
            rise, level = _dot(normal, axis), _dot(normal, centre)
            one, other = enters * rise - level, leaves * rise - level
            if max(one, other) < bounds[node, 9] or min(one, other) > bounds[node, 10]:
                continue
            left = links[node, 0]
            if left:
                left_first = _dot(_vector(bounds, left, 0), axis) < _dot(_vector(bounds, left + 1, 0), axis)
                stack[depth], stack[depth + 1] = left + left_first, left + 1 - left_first
                depth += 2
                continue
            for at in range(links[node, 1], links[node, 2]):
                triangle = order[at]
                a = _from_eye(vertices, triangles[triangle, 0], eye)
                b = _from_eye(vertices, triangles[triangle, 1], eye)
                c = _from_eye(vertices, triangles[triangle, 2], eye)
                to_b, to_c = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
                whole = _volume(axis, to_b, to_c)
                u, v = _volume(axis, to_c, a) / whole, _volume(axis, a, to_b) / whole
                distance = _volume(a, to_b, to_c) / whole
                if u >= -_ON_EDGE and v >= -_ON_EDGE and u + v <= 1 + _ON_EDGE and 0 < distance < reach:
                    found[index], reach = triangle, distance
                    for coordinate in range(3):
                        corner = vertices[triangles[triangle, 0], coordinate]
                        points[index, coordinate] = corner + u * to_b[coordinate] + v * to_c[coordinate]


@kernel
def _nearest_on_edge(a: Vector, b: Vector, axis: Vector) -> Vector:
    """The point of the edge from a up to, but without, b that is nearest in angle to the axis."""
    edge = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    # Where the derivative of the cosine along the edge vanishes.
    rise = _dot(axis, edge) * _dot(a, a) - _dot(axis, a) * _dot(a, edge)
    run = _dot(axis, a) * _dot(edge, edge) - _dot(axis, edge) * _dot(a, edge)
    along = rise / run if 0 < rise < run else 0.0
    return a[0] + along * edge[0], a[1] + along * edge[1], a[2] + along * edge[2]


@kernel
def _tangent_plane(point: Vector, axis: Vector, cosine: float, sine: float) -> Vector:
    """The outward normal of the plane that touches the cone on this point's side. Nothing beyond it is in the cone."""
    ahead = _dot(point, axis)
    aside = point[0] - ahead * axis[0], point[1] - ahead * axis[1], point[2] - ahead * axis[2]
    scale = cosine / (math.sqrt(_dot(aside, aside)) + 1e-9 * abs(ahead) + 1e-300)
    return (
        scale * aside[0] - sine * axis[0],
        scale * aside[1] - sine * axis[1],
        scale * aside[2] - sine * axis[2],
    )


@kernel
def _lies_beyond(bounds: Floats, node: int, centre: Vector, outward: Vector) -> bool:
    """Whether a node's box, or its slab, is wholly beyond a plane through the eye."""
    gap = _dot(centre, outward)
    if gap > _dot(_vector(bounds, node, 3), (abs(outward[0]), abs(outward[1]), abs(outward[2]))):
        return True
    facing = _dot(_vector(bounds, node, 6), outward)
    gap += min(facing * bounds[node, 9], facing * bounds[node, 10])
    return bool(gap > 0 and gap * gap > bounds[node, 11] ** 2 * (1 - facing * facing))


@kernel
def _descend(
    vertices: Floats,
    triangles: Ints,
    tree: BoxTree,
    rays: Floats,
    half_angle: float,
    by_angle: bool,
    found: Ints,
    points: Floats,
) -> None:
    bounds, links, order = tree
    stack = np.empty(DEEPEST + 1, np.uint32)
    for index in range(len(rays)):
        eye, axis = _vector(rays, index, 0), _vector(rays, index, 3)
        # A search by angle narrows the cone as it goes. A search by distance shortens it.
        cosine, sine, reach = math.cos(half_angle), math.sin(half_angle), np.inf
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            centre, radius = _from_eye(bounds, node, eye), bounds[node, 11]
            outward = _tangent_plane(centre, axis, cosine, sine)
            if _dot(centre, centre) > (reach + radius) ** 2 or _lies_beyond(bounds, node, centre, outward):
                continue
            left = links[node, 0]
            if left:
                one, other = _from_eye(bounds, left, eye), _from_eye(bounds, left + 1, eye)
                to_one, to_other = _dot(one, one), _dot(other, other)
                left_first = to_one < to_other
                if by_angle:
                    left_first = _dot(one, axis) ** 2 * to_other > _dot(other, axis) ** 2 * to_one
                stack[depth], stack[depth + 1] = left + left_first, left + 1 - left_first
                depth += 2
                continue
            for at in range(links[node, 1], links[node, 2]):
                triangle = order[at]
                is_outside = True
                for corner in range(3):
                    is_outside &= (
                        _dot(_from_eye(vertices, np.uint32(triangles[triangle, corner]), eye), outward) > 0
                    )
                if is_outside:
                    continue
                for corner in range(3):
                    vertex = triangles[triangle, corner]
                    point = _from_eye(vertices, vertex, eye)
                    if by_angle:
                        following = _from_eye(vertices, triangles[triangle, (corner + 1) % 3], eye)
                        point = _nearest_on_edge(point, following, axis)
                    distance = math.sqrt(_dot(point, point))
                    if distance >= reach or _dot(point, axis) <= cosine * distance:
                        continue
                    if by_angle:
                        found[index], cosine = triangle, _dot(point, axis) / distance
                        sine = math.sqrt(max(1 - cosine * cosine, 0.0))
                    else:
                        found[index], reach = vertex, distance
                    for coordinate in range(3):
                        points[index, coordinate] = eye[coordinate] + point[coordinate]
