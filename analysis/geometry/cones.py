"""Exact searches inside a cone, by branch and bound over a tree of bounding spheres.

Sampling a cone with rays would miss thin parts and depend on the sampling.
"""

import math

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import in_threads, kernel, spans
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import Crossings

_LEAF_TRIANGLES = 8
_ON_EDGE = (
    1e-9  # Of a triangle. A ray this near to an edge cannot slip between the two triangles that share it.
)
Vector = tuple[float, float, float]


def first_crossings(mesh: Mesh, eyes: Floats, axes: Floats) -> Crossings:
    """As `RayCaster.cast`, for a few rays. Each takes ten times as long, but the tree is built ten times as fast."""
    found = Crossings(np.full(len(eyes), -1), np.full((len(eyes), 3), np.nan))
    _pierce(mesh.vertices, mesh.triangles, _tree(mesh, mesh.triangles), np.hstack([eyes, axes]), *found)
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
            spans(len(rays), 512),
        )
    return found, points


def _tree(mesh: Mesh, triangles: Ints) -> Floats:
    key = ("sphere tree", mesh.digest, triangles is mesh.triangles)
    return cache.remembered(key, lambda: _sphere_tree(mesh.vertices, triangles))


@kernel
def _sphere_tree(vertices: Floats, triangles: Ints) -> Floats:
    """Rows x, y, z, radius. Node k has children 2k and 2k + 1, and a leaf holds a run of triangles."""
    leaves = 1
    while leaves * _LEAF_TRIANGLES < len(triangles):
        leaves *= 2
    low, high = np.full((2 * leaves, 3), np.inf), np.full((2 * leaves, 3), -np.inf)
    for triangle in range(len(triangles)):
        node = leaves + triangle // _LEAF_TRIANGLES
        for corner in range(3):
            for axis in range(3):
                value = vertices[triangles[triangle, corner], axis]
                low[node, axis], high[node, axis] = min(low[node, axis], value), max(high[node, axis], value)
    tree = np.full((2 * leaves, 4), -1.0)
    for node in range(2 * leaves - 1, 0, -1):
        if low[node, 0] <= high[node, 0]:
            squared = 0.0
            for axis in range(3):
                low[node // 2, axis] = min(low[node // 2, axis], low[node, axis])
                high[node // 2, axis] = max(high[node // 2, axis], high[node, axis])
                tree[node, axis] = (low[node, axis] + high[node, axis]) / 2
                squared += (high[node, axis] - tree[node, axis]) ** 2
            tree[node, 3] = math.sqrt(squared)
    return tree


@kernel
def _from_eye(points: Floats, index: int | np.uint32, eye: Vector) -> Vector:
    return points[index, 0] - eye[0], points[index, 1] - eye[1], points[index, 2] - eye[2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return _dot(a, (b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]))


@kernel
def _pierce(
    vertices: Floats, triangles: Ints, tree: Floats, rays: Floats, found: Ints, points: Floats
) -> None:
    leaves, stack = len(tree) // 2, np.empty(128, np.int64)
    for index in range(len(rays)):
        eye, axis = (
            (rays[index, 0], rays[index, 1], rays[index, 2]),
            (rays[index, 3], rays[index, 4], rays[index, 5]),
        )
        stack[0], depth, reach = 1, 1, np.inf
        while depth:
            depth -= 1
            node = stack[depth]
            centre, radius = _from_eye(tree, node, eye), tree[node, 3] * 1.001
            ahead = _dot(centre, axis)
            if radius < 0 or _dot(centre, centre) - ahead**2 / _dot(axis, axis) > radius**2:
                continue
            if node < leaves:
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            first = (node - leaves) * _LEAF_TRIANGLES
            for triangle in range(first, min(first + _LEAF_TRIANGLES, len(triangles))):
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
def _descend(
    vertices: Floats,
    triangles: Ints,
    tree: Floats,
    rays: Floats,
    half_angle: float,
    by_angle: bool,
    found: Ints,
    points: Floats,
) -> None:
    leaves = len(tree) // 2
    stack = np.empty(128, np.int64)
    for index in range(len(rays)):
        eye, axis = (
            (rays[index, 0], rays[index, 1], rays[index, 2]),
            (rays[index, 3], rays[index, 4], rays[index, 5]),
        )
        # A search by angle narrows the cone as it goes. A search by distance shortens it.
        cosine, sine, reach = math.cos(half_angle), math.sin(half_angle), np.inf
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            centre, radius = _from_eye(tree, node, eye), tree[node, 3]
            ahead, squared = _dot(centre, axis), _dot(centre, centre)
            aside = math.sqrt(max(squared - ahead * ahead, 0.0))
            if radius < 0 or aside * cosine - ahead * sine > radius or squared > (reach + radius) ** 2:
                continue
            if node < leaves:
                left, right = _from_eye(tree, 2 * node, eye), _from_eye(tree, 2 * node + 1, eye)
                left_first = _dot(left, left) < _dot(right, right)
                if by_angle:
                    left_first = _dot(left, axis) ** 2 * _dot(right, right) > _dot(right, axis) ** 2 * _dot(
                        left, left
                    )
                stack[depth], stack[depth + 1] = 2 * node + left_first, 2 * node + 1 - left_first
                depth += 2
                continue
            first = (node - leaves) * _LEAF_TRIANGLES
            outward = _tangent_plane(centre, axis, cosine, sine)
            for triangle in range(first, min(first + _LEAF_TRIANGLES, len(triangles))):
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
