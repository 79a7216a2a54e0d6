"""Where small patches of an expected picture of the object lie in the view (Lucas and Kanade 1981).

Each patch has a brightness and a contrast of its own, so that neither light nor exposure matters.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.drawing import Drawing
from gazecast.analysis.tracking.pose.outline.solver import BELIEF, COLUMNS, DIRECTION, PLACE, SIGMA
from gazecast.analysis.tracking.pose.outline.view import View

_WIDTH = 10
_STRIDES = (10, 6, 5)
"""For each level. Coarse levels hold few patches, so theirs overlap."""
_FLAT = 2.0
"""Grey levels. A patch with less contrast shows only noise."""


_RAMP = 1.0
"""The least contrast at which even shading can be told from none."""


class Patches(NamedTuple):
    rows: Floats
    """Two measurements for each patch: across its strongest edge, and along it."""
    pixels: Floats
    """Where each patch lies in the drawing."""
    smooth: Floats
    """For each other patch, where only even shading is expected: 1 if that is seen, or else 0."""


class Expected:
    """A grey picture of the object as drawn, of which only some pixels are known."""

    def __init__(self, drawing: Drawing, grey: Floats, known: Array) -> None:
        self._drawing = drawing
        weights = known.astype(np.float32)
        self._sums: list[Floats] = [grey * weights]
        self._weights: list[Floats] = [weights]

    def measure(self, view: View, pose: Floats, level: int, sigma_px: float) -> Patches:
        """`sigma_px` is the least error of a patch, at its level."""
        while len(self._sums) <= level:
            self._sums.append(cv2.pyrDown(self._sums[-1]))
            self._weights.append(cv2.pyrDown(self._weights[-1]))
        grey = self._sums[level] / np.maximum(self._weights[level], np.float32(1e-3))
        known = cv2.erode((self._weights[level] > 0.7).view(np.uint8), np.ones((3, 3), np.uint8))
        drawn = self._drawing
        pixels, points = _cut(known, view.inside, drawn.depth, drawn.pose, drawn.focal_px, _STRIDES[level])
        rows = _match(
            grey, known, view.greys[level], pixels, points, pose, drawn.focal_px, 2**level, sigma_px
        )
        kept = np.isfinite(rows[::2, SIGMA])
        smooth = rows[::2, BELIEF][~kept]
        return Patches(rows[kept.repeat(2)], pixels[kept, 2:] * 2**level, smooth[np.isfinite(smooth)])


@kernel
def _cut(
    known: Array, inside: Array, depth: Floats, pose: Floats, focal_px: float, stride: int
) -> tuple[Array, Floats]:
    """For each patch that is mostly known, its corner and centre pixels, and the shape's point at its centre."""
    size, scale = len(known), len(depth) // len(known)
    pixels = np.zeros(((size // stride + 1) ** 2, 4), np.int64)
    points, count = np.zeros((len(pixels), 3)), 0
    for top in range(1, size - _WIDTH - 1, stride):
        for left in range(1, size - _WIDTH - 1, stride):
            total, sum_x, sum_y = 0, 0, 0
            for y in range(top, top + _WIDTH):
                for x in range(left, left + _WIDTH):
                    if known[y, x]:
                        total, sum_x, sum_y = total + 1, sum_x + x, sum_y + y
            if total < 0.45 * _WIDTH**2:
                continue
            x, y = int(sum_x / total + 0.5), int(sum_y / total + 0.5)
            z = depth[y * scale, x * scale]
            if z == 0 or not inside[y * scale, x * scale]:
                continue
            dx = (x - size / 2) * scale * z / focal_px - pose[0, 3]
            dy = (y - size / 2) * scale * z / focal_px - pose[1, 3]
            for k in range(3):
                points[count, k] = pose[0, k] * dx + pose[1, k] * dy + pose[2, k] * (z - pose[2, 3])
            pixels[count, 0], pixels[count, 1], pixels[count, 2], pixels[count, 3] = left, top, x, y
            count += 1
    return pixels[:count], points[:count]


@kernel
def _match(
    expected: Floats,
    known: Array,
    seen: Floats,
    pixels: Array,
    points: Floats,
    pose: Floats,
    focal_px: float,
    scale: int,
    least_sigma: float,
) -> Floats:
    rows = np.zeros((2 * len(points), COLUMNS))
    size = len(seen)
    patch = np.zeros((4, _WIDTH * _WIDTH), np.float32)
    window = np.zeros(_WIDTH * _WIDTH, np.float32)
    for number in range(len(points)):
        rows[2 * number, SIGMA] = np.inf
        left, top = pixels[number, 0], pixels[number, 1]
        count, contrast, xx, xy, yy = _normalise(expected, known, left, top, patch)
        if contrast < _FLAT or xx + yy < 0.03:  # Flat, or a mere ramp, which fits anywhere.
            correlation, _, _, spread = _compare(seen, float(left), float(top), patch, count, window)
            rows[2 * number, BELIEF] = (
                correlation > 0.7 and spread < 2 * contrast if contrast > _RAMP else np.nan
            )
            continue
        px, py, pz = points[number, 0], points[number, 1], points[number, 2]
        zoom = focal_px / scale / max(pose[2, 0] * px + pose[2, 1] * py + pose[2, 2] * pz + pose[2, 3], 0.01)
        u = zoom * (pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] * pz + pose[0, 3])
        v = zoom * (pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] * pz + pose[1, 3])
        to_left, to_top = size / 2 + left - pixels[number, 2], size / 2 + top - pixels[number, 3]
        damping, correlation = 0.03 * (xx + yy), 0.0
        determinant = (xx + damping) * (yy + damping) - xy * xy
        for _ in range(5):
            if not (0 <= u + to_left < size - _WIDTH - 1 and 0 <= v + to_top < size - _WIDTH - 1):
                correlation = 0.0
                break
            correlation, along_x, along_y, spread = _compare(
                seen, u + to_left, v + to_top, patch, count, window
            )
            if spread < 0.2 * contrast:
                correlation = 0.0
                break
            gain = 1 / (max(correlation, 0.6) * determinant)
            du = gain * ((yy + damping) * along_x - xy * along_y)
            dv = gain * ((xx + damping) * along_y - xy * along_x)
            stride = np.sqrt(du * du + dv * dv)
            u, v = u - du / max(1.0, stride), v - dv / max(1.0, stride)
            if stride < 0.1:
                break
        angle = 0.5 * np.arctan2(2 * xy, xx - yy)
        for k in range(2):
            row = 2 * number + k
            nx, ny = np.cos(angle + k * np.pi / 2), np.sin(angle + k * np.pi / 2)
            sharpness = nx * nx * xx + 2 * nx * ny * xy + ny * ny * yy + 1e-6
            rows[row, 0], rows[row, 1], rows[row, 2] = px, py, pz
            rows[row, DIRECTION], rows[row, DIRECTION + 1] = nx, ny
            rows[row, PLACE] = scale * (nx * u + ny * v)
            rows[row, BELIEF] = min(1.0, max(0.0, (correlation - 0.55) / 0.3))
            rows[row, SIGMA] = scale * np.sqrt(least_sigma**2 + 0.25 * (1.03 - correlation**2) / sharpness)
    return rows


@kernel
def _normalise(
    expected: Floats, known: Array, left: int, top: int, patch: Floats
) -> tuple[float, float, float, float, float]:
    """Fill `patch` with the mask, the values at unit length, and their slopes beyond brightness and contrast.

    Returns the number of known pixels, their standard deviation, and the slopes' products xx, xy and yy.
    """
    for y in range(top, top + _WIDTH):
        for x in range(left, left + _WIDTH):
            k, weight = (y - top) * _WIDTH + x - left, np.float32(known[y, x])
            patch[0, k], patch[1, k] = weight, weight * expected[y, x]
            patch[2, k] = weight * 0.5 * (expected[y, x + 1] - expected[y, x - 1])
            patch[3, k] = weight * 0.5 * (expected[y + 1, x] - expected[y - 1, x])
    count = _product(patch, 0, 0)
    for part in range(1, 4):
        _subtract(patch, part, 0, _product(patch, part, 0) / count)
    norm = np.sqrt(_product(patch, 1, 1)) + 1e-6
    for part in range(1, 4):
        _subtract(patch, part, part, 1 - 1 / norm)
    for part in range(2, 4):
        _subtract(patch, part, 1, _product(patch, part, 1))
    return count, norm / np.sqrt(count), _product(patch, 2, 2), _product(patch, 2, 3), _product(patch, 3, 3)


@kernel
def _product(patch: Floats, first: int, second: int) -> float:
    total = np.float32(0)
    for k in range(_WIDTH * _WIDTH):
        total += patch[first, k] * patch[second, k]
    return float(total)


@kernel
def _subtract(patch: Floats, part: int, other: int, times: float) -> None:
    for k in range(_WIDTH * _WIDTH):
        patch[part, k] -= times * patch[other, k]


@kernel
def _compare(
    seen: Floats, x: float, y: float, patch: Floats, count: float, window: Floats
) -> tuple[float, float, float, float]:
    """The correlations of the window at this corner with the patch and with its slopes, and its spread."""
    left, top = int(x), int(y)
    right, below = np.float32(x - left), np.float32(y - top)
    for j in range(_WIDTH):
        above, under = seen[top + j, left:], seen[top + j + 1, left:]
        for i in range(_WIDTH):
            upper = above[i] + right * (above[i + 1] - above[i])
            lower = under[i] + right * (under[i + 1] - under[i])
            window[j * _WIDTH + i] = upper + below * (lower - upper)
    total = squares = alike = along_x = along_y = np.float32(0)
    for k in range(_WIDTH * _WIDTH):
        value = (window[k] - window[_WIDTH * _WIDTH // 2]) * patch[0, k]
        total, squares, alike = total + value, squares + value * value, alike + value * patch[1, k]
        along_x, along_y = along_x + value * patch[2, k], along_y + value * patch[3, k]
    norm = np.sqrt(max(float(squares - total * total / count), 1e-6))
    return alike / norm, along_x / norm, along_y / norm, norm / np.sqrt(count)
