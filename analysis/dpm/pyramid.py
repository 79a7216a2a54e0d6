"""The feature pyramid of an image and its gaze maps.

Level 0 has cells of 4 pixels, and each `interval` levels double them. Positions count cells from the
image's corner, so the first feature, which follows the dropped border cell, is at 1.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazecast.analysis.arrays import Array, Floats, Ints
from gazecast.analysis.dpm.hog import hog, planes_of, shrink
from gazecast.analysis.dpm.model import CELL_PX, HOG_CHANNELS, TRUNCATION
from gazecast.analysis.parallel import kernel


@dataclass(frozen=True, eq=False)
class Level:
    index: int
    hog: Floats
    gaze: Floats

    def windows(self, corners: Ints, shape: tuple[int, ...]) -> Floats:
        """The features (window, channel, row, column) under filters with these (x, y) corners."""
        found = np.zeros((len(corners), HOG_CHANNELS + len(self.gaze), *shape), np.float32)
        found[:, TRUNCATION] = 1
        corners = np.ascontiguousarray(corners, np.int64)
        _cut(self.hog, corners, found, 0)
        _cut(self.gaze, corners, found, HOG_CHANNELS)
        return found


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB image with its gaze maps (channel, row, column), which cover it at any resolution."""

    image: Array
    maps: Floats

    @classmethod
    def plain(cls, image: Array) -> "Picture":
        return cls(image, np.zeros((0, 1, 1)))

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.image.shape[0], self.image.shape[1]

    def flipped(self) -> "Picture":
        return Picture(self.image[:, ::-1], self.maps[:, :, ::-1])

    def level_count(self, interval: int) -> int:
        """Levels end where the image is five cells across, but there are always two octaves."""
        coarse = 1 + math.floor(math.log(min(self.size) / (5 * CELL_PX)) / math.log(2 ** (1 / interval)))
        return interval + max(coarse, interval)

    def octaves(self, step: int, interval: int, wanted: Collection[int] | None = None) -> Iterator[Level]:
        """The levels step, step + interval and so on. Only these need each other, so they make one job."""
        indices = range(step, self.level_count(interval), interval)
        chosen = [index for index in indices if wanted is None or index in wanted]
        if not chosen:
            return
        planes = shrink(self._planes, 1 / (2 ** (1 / interval)) ** step)
        first_two = {
            index: CELL_PX // (2 if index < interval else 1) for index in indices[:2] if index in chosen
        }
        if first_two:
            for (index, cell), features in zip(
                first_two.items(), hog(planes, *first_two.values()), strict=True
            ):
                yield self._level(index, features, cell, planes)
        for index in range(step + 2 * interval, chosen[-1] + 1, interval):
            planes = shrink(planes, 0.5)
            if index in chosen:
                yield self._level(index, hog(planes, CELL_PX)[0], CELL_PX, planes)

    def levels(self, interval: int, wanted: Collection[int] | None = None) -> dict[int, Level]:
        return {
            level.index: level for step in range(interval) for level in self.octaves(step, interval, wanted)
        }

    def gaze_in(self, corner_px: Floats, cell_px: Floats, shape: tuple[int, ...]) -> Floats:
        """The maps' means in a grid of cells, given by its 0-based (x, y) corner. Outside, they are zero."""
        means = np.empty((len(self.maps), *shape), np.float32)
        if len(self.maps):
            per_px = self.maps.shape[2] / self.size[1], self.maps.shape[1] / self.size[0]
            _area_means(self._summed_maps, corner_px * per_px, cell_px * per_px, means)
        return means

    def _level(self, index: int, features: Floats, cell: int, planes: Floats) -> Level:
        cell_px = np.array([cell * self.size[1] / planes.shape[2], cell * self.size[0] / planes.shape[1]])
        return Level(index, features, self.gaze_in(cell_px, cell_px, features.shape[1:]))

    @cached_property
    def _planes(self) -> Array:
        return planes_of(self.image)

    @cached_property
    def _summed_maps(self) -> Floats:
        summed = self.maps.cumsum(axis=1, dtype=float).cumsum(axis=2)
        return np.pad(summed, ((0, 0), (1, 0), (1, 0)))


def cell_size_px(levels: Ints | int, interval: int) -> Floats:
    return np.asarray(CELL_PX / 2 * 2 ** (levels / interval))


@kernel
def _cut(features: Floats, corners: Ints, found: Floats, first_channel: int) -> None:
    channels, rows, columns = features.shape
    for window in range(len(corners)):
        left, top = corners[window, 0] - 1, corners[window, 1] - 1
        for channel in range(channels):
            for y in range(max(-top, 0), min(found.shape[2], rows - top)):
                for x in range(max(-left, 0), min(found.shape[3], columns - left)):
                    found[window, first_channel + channel, y, x] = features[channel, top + y, left + x]


@kernel
def _area_means(summed: Floats, corner: Floats, cell: Floats, means: Floats) -> None:
    """A summed-area table is bilinear between its entries, so this is exact for cells of any size."""
    channels, rows, columns = means.shape
    height, width = summed.shape[1] - 1, summed.shape[2] - 1
    sums = np.empty((rows + 1, columns + 1))
    for channel in range(channels):
        for row in range(rows + 1):
            y = min(max(corner[1] + row * cell[1], 0.0), height)
            top = min(int(y), height - 1)
            upper, lower = summed[channel, top], summed[channel, top + 1]
            for column in range(columns + 1):
                x = min(max(corner[0] + column * cell[0], 0.0), width)
                left = min(int(x), width - 1)
                above = upper[left] + (x - left) * (upper[left + 1] - upper[left])
                below = lower[left] + (x - left) * (lower[left + 1] - lower[left])
                sums[row, column] = above + (y - top) * (below - above)
        for row in range(rows):
            for column in range(columns):
                strips = (
                    sums[row + 1, column + 1] - sums[row, column + 1],
                    sums[row + 1, column] - sums[row, column],
                )
                means[channel, row, column] = (strips[0] - strips[1]) / (cell[0] * cell[1])
