"""A small pinhole picture aimed at the object, cut from a frame through the recording's own lens."""

from functools import cache

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.rigid import aimed_at, distance_of
from gazecast.analysis.tracking.recording.lens import Lens

SIZE_PX = 224
RADIUS_PX = 80
"""Of the object's bounding sphere in a view. The rest is room to move."""
LEVELS = 3
"""Pixel i of level l lies at pixel i·2^l of the view."""
_MOST_ENLARGED = 1.5
_SMALL_RADIUS_PX = 64
"""Only an object smaller than this in the frame is enlarged: it would hold too few patches."""
_WIDEST_SINE = 0.6
"""A pinhole serves badly beyond some 37° from its axis. A nearer object is cut off there."""
_CELL_PX = 16


class Frame:
    """One RGB picture with its lens."""

    def __init__(self, picture: Array, lens: Lens) -> None:
        self.lens = lens
        self.size_px = picture.shape[1], picture.shape[0]
        self._halved = [np.ascontiguousarray(picture)]

    def reduced(self, widest_px: int) -> Array:
        """The picture, halved until it is no wider than this."""
        return self._level(max(0, int(np.ceil(np.log2(self.size_px[0] / widest_px)))))

    def cut(self, turn: Floats, focal_px: float, size_px: int) -> tuple[Array, Array]:
        """The RGB picture of a pinhole camera turned from this one, and which pixels the frame holds (255)."""
        knots = _knots(size_px)
        rays = np.dstack([knots / focal_px, np.ones(knots.shape[:2])]) @ turn
        pixels = self.lens.project(rays)
        steps = np.hypot(*np.diff(pixels[len(pixels) // 2], axis=0).T)
        steps = steps[np.isfinite(steps)]
        # Sampling a frame that is much finer than the view would alias.
        level = int(np.log2(max(1.0, 0.9 * steps.mean() / _CELL_PX))) if len(steps) else 0
        picture = self._level(level)
        pixels = np.where(np.isfinite(pixels), (pixels + 0.5) / 2**level - 0.5, -1e5).astype(np.float32)
        return _resample(picture, pixels, size_px)

    def _level(self, level: int) -> Array:
        while len(self._halved) <= level:
            last = self._halved[-1]
            even = last[: last.shape[0] // 2 * 2, : last.shape[1] // 2 * 2]
            self._halved.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return self._halved[level]


class View:
    """The surroundings of a pose. `turn @ pose` takes a pose from the camera to the view."""

    def __init__(self, frame: Frame, pose: Floats) -> None:
        self.turn, self.focal_px = aim(pose, frame.lens)
        picture, self.inside = frame.cut(self.turn, self.focal_px, SIZE_PX)
        self.pictures = pyramid(picture)
        self.greys = pyramid(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32))


def aim(pose: Floats, lens: Lens) -> tuple[Floats, float]:
    """The turn and the focal length of the view of this pose."""
    distance = distance_of(pose)
    sine, direction = 1 / distance, pose[:, 3] / distance
    if sine > _WIDEST_SINE:  # Of an object that overfills the view, keep what the camera faces.
        share = min(1.0, (sine - _WIDEST_SINE) / 0.25)
        sine, direction = _WIDEST_SINE, (1 - share) * direction + [0, 0, share]
    focal_px = RADIUS_PX * np.sqrt(1 - sine**2) / sine
    enlarged_px = np.clip(
        focal_px * _SMALL_RADIUS_PX / RADIUS_PX, lens.focal_px, _MOST_ENLARGED * lens.focal_px
    )
    return aimed_at(direction), float(min(focal_px, enlarged_px))


def pyramid(picture: Array) -> list[Array]:
    levels = [picture]
    while len(levels) < LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


@cache
def _knots(size_px: int) -> Floats:
    """The lens is evaluated only on this coarse grid."""
    offsets = np.arange(0, size_px + 1, _CELL_PX) - size_px / 2
    return np.dstack(np.meshgrid(offsets, offsets))


@kernel
def _resample(picture: Array, knots: Floats, size: int) -> tuple[Array, Array]:
    """Bilinear in both the knots and the picture, in whole numbers. OpenCV's maps take several times as long."""
    height, width = picture.shape[:2]
    source, stride = picture.ravel(), np.uint64(3 * width)
    cut, inside = np.empty(size * size * 3, np.uint8), np.empty((size, size), np.uint8)
    for y in range(size):
        row, below = y // _CELL_PX, y % _CELL_PX / _CELL_PX
        for cell in range(size // _CELL_PX):
            u = knots[row, cell, 0] * (1 - below) + knots[row + 1, cell, 0] * below
            v = knots[row, cell, 1] * (1 - below) + knots[row + 1, cell, 1] * below
            du = (knots[row, cell + 1, 0] * (1 - below) + knots[row + 1, cell + 1, 0] * below - u) / _CELL_PX
            dv = (knots[row, cell + 1, 1] * (1 - below) + knots[row + 1, cell + 1, 1] * below - v) / _CELL_PX
            for step in range(_CELL_PX):
                x = cell * _CELL_PX + step
                free_u, free_v = int(256 * (u + step * du)), int(256 * (v + step * dv))
                at_u, at_v = min(max(free_u, 0), 256 * width - 257), min(max(free_v, 0), 256 * height - 257)
                inside[y, x] = 255 if at_u == free_u and at_v == free_v else 0
                right, down = at_u & 255, at_v & 255
                for channel in range(3):
                    at = np.uint64(3 * ((at_v >> 8) * width + (at_u >> 8)) + channel)
                    upper = source[at] * (256 - right) + source[at + np.uint64(3)] * right
                    lower = source[at + stride] * (256 - right) + source[at + stride + np.uint64(3)] * right
                    cut[np.uint64(3 * (y * size + x) + channel)] = (
                        upper * (256 - down) + lower * down + 32768
                    ) >> 16
    return cut.reshape(size, size, 3), inside
