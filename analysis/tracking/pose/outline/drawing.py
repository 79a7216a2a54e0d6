"""The shape as a view would show it: depth, normals and the points of its outline."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.shape import Shape

_NEAR = 0.02
"""In radii. Whatever is closer to the camera than this is left out."""


class Drawing(NamedTuple):
    pose: Floats
    focal_px: float
    depth: Floats
    """(size, size), along the view's axis. Zero beside the object."""
    surface: Floats
    """(size, size, 4): the normal in the view's axes, and the share of the sky that the point sees."""
    outline: Floats
    """(points, 7): the point on the shape, its pixel, and the direction that leads out of the object."""


def draw(
    shape: Shape, pose: Floats, focal_px: float, size_px: int, *, spacing_px: int = 5, shaded: bool = True
) -> Drawing:
    """Draw through a pinhole whose axis meets the pixel (size / 2, size / 2)."""
    pixels = _project(shape.vertices, pose, focal_px, size_px / 2)
    depth, triangle = _rasterise(pixels, shape.triangles, size_px, shape.closed)
    if not shaded:
        triangle = triangle[:0]
    surface = _interpolate(pixels, shape.triangles, shape.corners, triangle, pose)
    return Drawing(
        pose, focal_px, depth, surface, _outline(shape.vertices, pixels, shape.edges, depth, spacing_px)
    )


@kernel
def _project(vertices: Floats, pose: Floats, focal_px: float, middle_px: float) -> Floats:
    """Each vertex's pixel and inverse depth. The latter is zero for a vertex behind the camera."""
    pixels = np.zeros((len(vertices), 3), np.float32)
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        depth = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
        if depth > _NEAR:
            for axis in range(2):
                across = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
                pixels[i, axis] = middle_px + focal_px * across / depth
            pixels[i, 2] = 1 / depth
    return pixels


@kernel
def _rasterise(pixels: Floats, triangles: Ints, size: int, closed: bool) -> tuple[Floats, Ints]:
    nearness = np.zeros((size, size), np.float32)
    seen = np.full((size, size), -1, np.int32)
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        ax, ay, bx, by, cx, cy = (
            pixels[a, 0],
            pixels[a, 1],
            pixels[b, 0],
            pixels[b, 1],
            pixels[c, 0],
            pixels[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0 or (closed and area > 0) or min(pixels[a, 2], pixels[b, 2], pixels[c, 2]) == 0:
            continue
        left, right = max(0, int(np.ceil(min(ax, bx, cx)))), min(size - 1, int(np.floor(max(ax, bx, cx))))
        top, bottom = max(0, int(np.ceil(min(ay, by, cy)))), min(size - 1, int(np.floor(max(ay, by, cy))))
        scale = 1.0 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                u = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) * scale
                v = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) * scale
                if min(u, v, 1 - u - v) >= -1e-4:
                    near = (1 - u - v) * pixels[a, 2] + u * pixels[b, 2] + v * pixels[c, 2]
                    if near > nearness[y, x]:
                        nearness[y, x], seen[y, x] = near, number
    for y in range(size):
        for x in range(size):
            nearness[y, x] = np.float32(1) / nearness[y, x] if nearness[y, x] > 0 else np.float32(0)
    return nearness, seen


@kernel
def _interpolate(pixels: Floats, triangles: Ints, corners: Floats, seen: Ints, pose: Floats) -> Floats:
    surface = np.zeros((seen.shape[0], seen.shape[1], 4), np.float32)
    mixed = np.zeros(4)
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            number = seen[y, x]
            if number < 0:
                continue
            a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
            ax, ay = pixels[a, 0], pixels[a, 1]
            bx, by, cx, cy = pixels[b, 0] - ax, pixels[b, 1] - ay, pixels[c, 0] - ax, pixels[c, 1] - ay
            scale = 1.0 / (bx * cy - by * cx)
            u, v = ((x - ax) * cy - (y - ay) * cx) * scale, (bx * (y - ay) - by * (x - ax)) * scale
            for k in range(4):
                mixed[k] = (
                    (1 - u - v) * corners[number, 0, k]
                    + u * corners[number, 1, k]
                    + v * corners[number, 2, k]
                )
            side = 1.0 if scale < 0 else -1.0  # An open surface can be seen from behind.
            for k in range(3):
                surface[y, x, k] = side * (
                    pose[k, 0] * mixed[0] + pose[k, 1] * mixed[1] + pose[k, 2] * mixed[2]
                )
            surface[y, x, 3] = mixed[3]
    return surface


@kernel
def _outline(vertices: Floats, pixels: Floats, edges: Ints, depth: Array, spacing: int) -> Floats:
    """Points on the edges where the surface folds back and nothing of it lies beyond, one per grid cell."""
    size = len(depth)
    taken = np.zeros((size // spacing + 1, size // spacing + 1), np.bool_)
    found, count = np.empty((taken.size, 7)), 0
    for edge in range(len(edges)):
        a, b, c, d = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        ax, ay = pixels[a, 0], pixels[a, 1]
        dx, dy = pixels[b, 0] - ax, pixels[b, 1] - ay
        first_side = dx * (pixels[c, 1] - ay) - dy * (pixels[c, 0] - ax)
        second_side = dx * (pixels[d, 1] - ay) - dy * (pixels[d, 0] - ax)
        if first_side * second_side < 0 or min(pixels[a, 2], pixels[b, 2]) == 0:
            continue
        span = np.sqrt(dx * dx + dy * dy) + 1e-9
        outward = 1 / span if first_side + second_side > 0 else -1 / span
        nx, ny = dy * outward, -dx * outward
        steps = min(int(span / 2) + 1, 2 * size)
        for step in range(steps):
            share = (step + 0.5) / steps
            x, y = ax + share * dx, ay + share * dy
            if not (4 <= x < size - 5 and 4 <= y < size - 5) or taken[int(y) // spacing, int(x) // spacing]:
                continue
            if depth[int(y + 0.9 * ny + 0.5), int(x + 0.9 * nx + 0.5)] > 0:
                continue
            mx, my = _way_out(depth, int(x + 0.5), int(y + 0.5))
            if mx * nx + my * ny < 0.8:  # A narrow gap, a sharp tip or a sliver of a triangle.
                continue
            taken[int(y) // spacing, int(x) // spacing] = True
            along = share * pixels[b, 2] / (share * pixels[b, 2] + (1 - share) * pixels[a, 2])
            for k in range(3):
                found[count, k] = vertices[a, k] + along * (vertices[b, k] - vertices[a, k])
            found[count, 3], found[count, 4] = x, y
            found[count, 5], found[count, 6] = (nx, ny) if span > 4 else (mx, my)
            count += 1
    return found[:count]


@kernel
def _way_out(depth: Array, x: int, y: int) -> tuple[float, float]:
    """The direction towards the empty pixels nearby; zero where they lie on all sides or on none."""
    towards_x, towards_y = 0.0, 0.0
    for dy in range(-3, 4):
        for dx in range(-3, 4):
            if dx * dx + dy * dy <= 10 and depth[y + dy, x + dx] == 0:
                towards_x, towards_y = towards_x + dx, towards_y + dy
    pull = np.sqrt(towards_x**2 + towards_y**2)
    return (towards_x / pull, towards_y / pull) if pull > 8 else (0.0, 0.0)
