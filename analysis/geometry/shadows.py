"""Which vertices an eye outside a mesh sees, found in its picture. That is several times as quick as a ray for each."""

import math

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, frame_towards, length
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.clusters import clusters_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import NUDGE, SELF_SHADOW_GAP

_NEAREST = 0.55  # In diagonals from the centre. From there on, all of the mesh lies ahead of the eye.
_CELLS_PER_VERTEX = 2


def has_picture(mesh: Mesh, eye: Floats) -> bool:
    return bool(length(eye - mesh.centre) > _NEAREST * mesh.diagonal)


def unshadowed(mesh: Mesh, eye: Floats) -> Bools:
    """The vertices that no triangle hides from an eye that `has_picture`."""
    eye = eye + NUDGE * mesh.diagonal
    frame = np.ascontiguousarray(frame_towards(mesh.centre - eye, np.array([0.0, 1.0, 0.0])))
    places = _projected(mesh.vertices, eye, frame)
    shown, candidates = _turned_to_eye(places, mesh.triangles, bool(clusters_of(mesh).is_closed.all()))
    visible = np.zeros(len(mesh), bool)
    if len(shown):
        _uncover(places, mesh.triangles, shown, candidates, SELF_SHADOW_GAP * mesh.diagonal, visible)
    return visible


@kernel
def _projected(vertices: Floats, eye: Floats, frame: Floats) -> Floats:
    """Rows of right, up and one, each divided by the depth. All three are linear along a triangle's picture."""
    places = np.empty((len(vertices), 3))
    for vertex in range(len(vertices)):
        x, y, z = vertices[vertex, 0] - eye[0], vertices[vertex, 1] - eye[1], vertices[vertex, 2] - eye[2]
        nearness = 1 / (x * frame[2, 0] + y * frame[2, 1] + z * frame[2, 2])
        places[vertex, 0] = (x * frame[0, 0] + y * frame[0, 1] + z * frame[0, 2]) * nearness
        places[vertex, 1] = (x * frame[1, 0] + y * frame[1, 1] + z * frame[1, 2]) * nearness
        places[vertex, 2] = nearness
    return places


@kernel
def _turned_to_eye(places: Floats, triangles: Ints, is_solid: bool) -> tuple[Ints, Ints]:
    """The triangles that matter, and their vertices. A solid's back is hidden, and hides nothing more."""
    shown, count = np.empty(len(triangles), np.uint32), np.uint32(0)
    is_corner = np.zeros(len(places), np.bool_)
    for triangle in range(len(triangles)):
        a, b, c = _corners(triangles, triangle)
        shown[count] = triangle
        if (
            not is_solid
            or _turn(places[a, 0], places[a, 1], places[b, 0], places[b, 1], places[c, 0], places[c, 1]) > 0
        ):
            is_corner[a] = is_corner[b] = is_corner[c] = True
            count += np.uint32(1)
    return shown[:count], np.flatnonzero(is_corner)


@kernel
def _uncover(
    places: Floats, triangles: Ints, shown: Ints, candidates: Ints, gap: float, visible: Bools
) -> None:
    """Mark the candidates that none of the shown triangles covers. A grid on the picture finds those near each."""
    left = right = places[candidates[0], 0]
    low = high = places[candidates[0], 1]
    for vertex in candidates:
        left, right = min(left, places[vertex, 0]), max(right, places[vertex, 0])
        low, high = min(low, places[vertex, 1]), max(high, places[vertex, 1])
    side = int(math.sqrt(_CELLS_PER_VERTEX * len(candidates))) + 1
    per_x, per_y = (side - 0.5) / max(right - left, 1e-30), (side - 0.5) / max(high - low, 1e-30)
    columns, rows = np.empty(len(places), np.uint32), np.empty(len(places), np.uint32)
    first = np.zeros(side * side + 2, np.uint32)
    for vertex in candidates:
        columns[vertex], rows[vertex] = (places[vertex, 0] - left) * per_x, (places[vertex, 1] - low) * per_y
        first[rows[vertex] * side + columns[vertex] + 2] += 1
    for cell in range(2, len(first)):
        first[cell] += first[cell - 1]
    order, tested = np.empty(len(candidates), np.uint32), np.empty((len(candidates), 3))
    for vertex in candidates:
        cell = rows[vertex] * side + columns[vertex] + 1
        at, first[cell] = first[cell], first[cell] + 1
        order[at], tested[at, 0], tested[at, 1] = vertex, places[vertex, 0], places[vertex, 1]
        tested[at, 2] = 1 / (1 / places[vertex, 2] - gap)
    is_covered, width = np.zeros(len(candidates), np.bool_), np.uint64(side)
    for triangle in shown:
        a, b, c = _corners(triangles, triangle)
        ax, ay, bx, by, cx, cy = (
            places[a, 0],
            places[a, 1],
            places[b, 0],
            places[b, 1],
            places[c, 0],
            places[c, 1],
        )
        near_a, near_b, near_c = places[a, 2], places[b, 2], places[c, 2]
        sign = np.sign(_turn(ax, ay, bx, by, cx, cy))
        start, stop = (
            min(columns[a], columns[b], columns[c]),
            max(columns[a], columns[b], columns[c]) + np.uint32(1),
        )
        for row in range(min(rows[a], rows[b], rows[c]), max(rows[a], rows[b], rows[c]) + np.uint32(1)):
            for at in range(first[row * width + start], first[row * width + stop]):
                x, y, nearness = tested[at, 0], tested[at, 1], tested[at, 2]
                of_a, of_b = sign * _turn(x, y, bx, by, cx, cy), sign * _turn(x, y, cx, cy, ax, ay)
                of_c = sign * _turn(x, y, ax, ay, bx, by)
                ahead = of_a * (near_a - nearness) + of_b * (near_b - nearness) + of_c * (near_c - nearness)
                is_covered[at] |= (of_a >= 0) & (of_b >= 0) & (of_c >= 0) & (ahead > 0)
    for at in range(len(order)):
        visible[order[at]] = not is_covered[at]


@kernel
def _corners(triangles: Ints, triangle: int) -> tuple[np.uint32, np.uint32, np.uint32]:
    """Unsigned, which spares a test for negative indices at each use."""
    return (
        np.uint32(triangles[triangle, 0]),
        np.uint32(triangles[triangle, 1]),
        np.uint32(triangles[triangle, 2]),
    )


@kernel
def _turn(ax: float, ay: float, bx: float, by: float, cx: float, cy: float) -> float:
    """Twice the area of a triangle in the picture: positive if its corners run anticlockwise."""
    return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
