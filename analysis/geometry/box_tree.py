"""A tree of boxes around a mesh's triangles, for searches along rays and in cones.

A piece of a surface is nearly flat, so each box is cut down to a slab. That counts most at a contour, which rays graze.
"""

import math
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel

DEEPEST = 96
_UNEVEN_LEVELS = (
    64  # Below them, nodes are halved by count, so that no mesh makes the tree deeper than `DEEPEST`.
)
_LEAF_TRIANGLES = 12
_SLACK = 1e-6  # Of a box's size, against rounding.


class BoxTree(NamedTuple):
    """Node 0 is the root."""

    bounds: Floats
    """For each node: its box's centre (3) and half sides (3), its slab's unit normal (3), the least and the greatest
    height above the centre along that, and half the box's diagonal."""
    links: Ints
    """For each node: the first of its two children, or 0 for a leaf, and where its part of `order` starts and stops."""
    order: Ints
    """Of the triangles."""


def box_tree(vertices: Floats, triangles: Ints) -> BoxTree:
    links, order = _split(vertices, triangles)
    return BoxTree(_bound(vertices, triangles, links, order), links, order)


@kernel
def _split(vertices: Floats, triangles: Ints) -> tuple[Ints, Ints]:
    """Halves each node's space along its longest side."""
    order, places = np.arange(len(triangles)).astype(np.uint32), np.empty((3, len(triangles)), np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        for axis in range(3):
            total = vertices[a, axis] + vertices[b, axis] + vertices[c, axis]
            places[axis, triangle] = total - 3 * vertices[0, axis]
    links = np.empty((2 * len(triangles) + 1, 3), np.int32)
    links[0, 0], links[0, 1], links[0, 2] = 0, 0, len(triangles)
    pending, count = [(0, 0)], 1
    while pending:
        node, level = pending.pop()
        start, stop = np.int64(links[node, 1]), np.int64(links[node, 2])
        if stop - start <= _LEAF_TRIANGLES:
            continue
        cut = _partition(places, order, start, stop) if level < _UNEVEN_LEVELS else start
        if not start < cut < stop:
            cut = (start + stop) // 2
        links[node, 0] = count
        for first, last in ((start, cut), (cut, stop)):
            links[count, 0], links[count, 1], links[count, 2] = 0, first, last
            pending.append((count, level + 1))
            count += 1
    return links[:count].copy(), order


@kernel
def _partition(places: Floats, order: Ints, start: np.int64, stop: np.int64) -> np.int64:
    """Moves those below the middle of the longest side to the front, and says where the others start."""
    longest, side, middle = 0, -1.0, 0.0
    for axis in range(3):
        low = high = places[axis, order[stop - 1]]
        for at in range(start, stop, (stop - start) // 32 + 1):
            low, high = min(low, places[axis, order[at]]), max(high, places[axis, order[at]])
        if high - low > side:
            longest, side, middle = axis, high - low, (low + high) / 2
    along, cut = places[longest], np.uint64(start)
    for at in range(np.uint64(start), np.uint64(stop)):
        triangle = order[at]
        order[at], order[cut] = order[cut], triangle
        cut += np.uint64(along[triangle] < middle)
    return np.int64(cut)


@kernel
def _bound(vertices: Floats, triangles: Ints, links: Ints, order: Ints) -> Floats:
    bounds, corners = np.zeros((len(links), 12)), np.empty((3 * _LEAF_TRIANGLES, 3))
    for node in range(len(links) - 1, -1, -1):
        if links[node, 0]:
            _around_children(bounds, node, links[node, 0])
            continue
        count = 0
        for at in range(links[node, 1], links[node, 2]):
            for corner in range(3):
                vertex = np.uint32(triangles[order[at], corner])
                for axis in range(3):
                    corners[count, axis] = vertices[vertex, axis]
                count += 1
        _around_triangles(bounds, node, corners, count)
    return bounds


@kernel
def _around_triangles(bounds: Floats, node: int, corners: Floats, count: int) -> None:
    for a in range(0, count, 3):
        ux, uy, uz = _between(corners, a, corners, a + 1)
        vx, vy, vz = _between(corners, a, corners, a + 2)
        _add_to_normal(bounds, node, uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx)
    _normalise(bounds, node)
    for axis in range(3):
        low, high = np.inf, -np.inf
        for corner in range(count):
            low, high = min(low, corners[corner, axis]), max(high, corners[corner, axis])
        bounds[node, axis], bounds[node, 3 + axis] = (low + high) / 2, (high - low) / 2
    low, high = np.inf, -np.inf
    for corner in range(count):
        x, y, z = _between(bounds, node, corners, corner)
        height = x * bounds[node, 6] + y * bounds[node, 7] + z * bounds[node, 8]
        low, high = min(low, height), max(high, height)
    _close(bounds, node, low, high)


@kernel
def _around_children(bounds: Floats, node: int, left: int) -> None:
    right = left + 1
    for axis in range(3):
        low = min(bounds[left, axis] - bounds[left, 3 + axis], bounds[right, axis] - bounds[right, 3 + axis])
        high = max(bounds[left, axis] + bounds[left, 3 + axis], bounds[right, axis] + bounds[right, 3 + axis])
        bounds[node, axis], bounds[node, 3 + axis] = (low + high) / 2, (high - low) / 2
    for child in range(left, left + 2):
        _add_to_normal(bounds, node, bounds[child, 6], bounds[child, 7], bounds[child, 8])
    _normalise(bounds, node)
    u, v, w, low, high = bounds[node, 6], bounds[node, 7], bounds[node, 8], np.inf, -np.inf
    for child in range(left, left + 2):
        x, y, z = _between(bounds, node, bounds, child)
        height = x * u + y * v + z * w
        box = abs(u) * bounds[child, 3] + abs(v) * bounds[child, 4] + abs(w) * bounds[child, 5]
        cosine = u * bounds[child, 6] + v * bounds[child, 7] + w * bounds[child, 8]
        rim = bounds[child, 11] * math.sqrt(max(1 - cosine * cosine, 0.0))
        one, other = cosine * bounds[child, 9], cosine * bounds[child, 10]
        low = min(low, height + max(min(one, other) - rim, -box))
        high = max(high, height + min(max(one, other) + rim, box))
    _close(bounds, node, low, high)


@kernel
def _between(starts: Floats, start: int, ends: Floats, end: int) -> tuple[float, float, float]:
    return ends[end, 0] - starts[start, 0], ends[end, 1] - starts[start, 1], ends[end, 2] - starts[start, 2]


@kernel
def _add_to_normal(bounds: Floats, node: int, x: float, y: float, z: float) -> None:
    """A slab has no front, so opposite normals do not cancel."""
    sign = -1.0 if x * bounds[node, 6] + y * bounds[node, 7] + z * bounds[node, 8] < 0 else 1.0
    bounds[node, 6] += sign * x
    bounds[node, 7] += sign * y
    bounds[node, 8] += sign * z


@kernel
def _normalise(bounds: Floats, node: int) -> None:
    size = math.sqrt(bounds[node, 6] ** 2 + bounds[node, 7] ** 2 + bounds[node, 8] ** 2)
    for column in range(6, 9):
        bounds[node, column] = bounds[node, column] / size if size > 0 else math.sqrt(1 / 3)


@kernel
def _close(bounds: Floats, node: int, low: float, high: float) -> None:
    radius = math.sqrt(bounds[node, 3] ** 2 + bounds[node, 4] ** 2 + bounds[node, 5] ** 2)
    slack = _SLACK * radius
    for column in range(3, 6):
        bounds[node, column] += slack
    bounds[node, 9], bounds[node, 10], bounds[node, 11] = low - slack, high + slack, radius + 2 * slack
