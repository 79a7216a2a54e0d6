"""The feature pyramid of an image and its gaze maps.

Level 0 has cells of 4 pixels, and each `interval` levels double them. Positions count cells from the
image's corner, so the first feature, which follows the dropped border cell, is at 1.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.cache import digest, file_state
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.hog import compacted, hog, planes_of, shrink
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model import CELL_PX

NO_MAPS = np.zeros((0, 1, 1), np.float32)
_SHARE_SCALE = 12


class ImageLevel(NamedTuple):
    hog: Floats
    cell_px: Floats
    """A cell's width and height in the full image."""


@dataclass(frozen=True, eq=False)
class Level:
    index: int
    hog: Floats
    gaze: Floats

    def windows(self, corners: Ints, shape: tuple[int, ...]) -> Floats:
        """The features (window, channel, row, column) under filters with these (x, y) corners."""
        found = np.zeros((len(corners), len(self.hog) + len(self.gaze), *shape), np.float32)
        found[:, len(self.hog) - 1] = 1  # truncation
        corners = np.ascontiguousarray(corners, np.int64)
        _cut(self.hog, corners, found, 0)
        _cut(self.gaze, corners, found, len(self.hog))
        return found


class FeatureStore:
    """Image features that several models share, by the image's content.

    When it is full it takes no more. Every model goes through the images in turn, so evicting the oldest
    would always drop what is needed next.
    """

    def __init__(self, size_bytes: int) -> None:
        self.free_bytes = size_bytes
        self.levels: dict[tuple[str, int, int], ImageLevel] = {}
        self._images: dict[tuple[object, ...], Array] = {}

    def image(self, path: Path) -> Array:
        key = file_state(path)
        if (image := self._images.get(key)) is None:
            image = read_image(path)
            if image.nbytes <= self.free_bytes:
                self.free_bytes -= image.nbytes
                self._images[key] = image
        return image

    def offer(self, key: tuple[str, int, int], level: ImageLevel) -> None:
        if level.hog.nbytes <= self.free_bytes:
            self.free_bytes -= level.hog.nbytes
            self.levels[key] = level


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB image with its gaze maps (channel, row, column), which cover it at any resolution."""

    image: Array
    maps: Floats
    as_shares: bool = False
    """Whether filters see the root of each cell's share of the maps, and not their mean in it."""
    store: FeatureStore | None = None
    compact: bool = False
    """Whether filters see the compact HOG channels."""

    @classmethod
    def plain(cls, image: Array) -> "Picture":
        return cls(image, NO_MAPS)

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.image.shape[0], self.image.shape[1]

    def flipped(self) -> "Picture":
        return replace(self, image=self.image[:, ::-1], maps=self.maps[:, :, ::-1])

    def level_count(self, interval: int) -> int:
        """Levels end where the image is five cells across, but there are always two octaves."""
        coarse = 1 + math.floor(math.log(min(self.size) / (5 * CELL_PX)) / math.log(2 ** (1 / interval)))
        return interval + max(coarse, interval)

    def octaves(self, step: int, interval: int, wanted: Collection[int] | None = None) -> Iterator[Level]:
        """The levels step, step + interval and so on. Only these need each other, so they make one job."""
        indices = range(step, self.level_count(interval), interval)
        chosen = [index for index in indices if wanted is None or index in wanted]
        for index, (features, cell_px) in zip(chosen, self._shared_levels(chosen, interval), strict=True):
            yield Level(index, features, self.gaze_features(cell_px, cell_px, features.shape[1:]))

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

    def gaze_features(self, corner_px: Floats, cell_px: Floats, shape: tuple[int, ...]) -> Floats:
        """What filters see of the maps in such a grid.

        The roots of the shares have the same norm on every level. A filter then scores highest where its
        window matches the gaze in size as well as in place; mean densities favour small windows on a peak.
        """
        means = self.gaze_in(corner_px, cell_px, shape)
        if not (self.as_shares and self._gaze_mass_px):
            return means
        shares = np.maximum(means, 0) * np.float32(cell_px.prod() / self._gaze_mass_px)
        return np.asarray(_SHARE_SCALE * np.sqrt(shares))

    def _shared_levels(self, chosen: list[int], interval: int) -> Iterator[ImageLevel]:
        if self.store is None:
            yield from self._image_levels(chosen, interval)
            return
        kept = {index: self.store.levels.get((self._content, interval, index)) for index in chosen}
        made = self._image_levels([index for index in chosen if kept[index] is None], interval)
        for index, level in kept.items():
            if level is None:
                self.store.offer((self._content, interval, index), level := next(made))
            yield level

    def _image_levels(self, chosen: list[int], interval: int) -> Iterator[ImageLevel]:
        """The chosen levels, which lie whole octaves apart."""
        if not chosen:
            return
        step = chosen[0] % interval
        planes = shrink(self._planes, 1 / (2 ** (1 / interval)) ** step)

        def levels_of(*cells_px: int) -> Iterator[ImageLevel]:
            for cell_px, features in zip(cells_px, hog(planes, *cells_px), strict=True):
                yield ImageLevel(
                    compacted(features) if self.compact else features,
                    cell_px * np.array(self.size[::-1]) / planes.shape[:0:-1],
                )

        if first_two := [CELL_PX // (2 - index // interval) for index in chosen if index < 2 * interval]:
            yield from levels_of(*first_two)
        for index in range(step + 2 * interval, chosen[-1] + 1, interval):
            planes = shrink(planes, 0.5)
            if index in chosen:
                yield from levels_of(CELL_PX)

    @cached_property
    def _content(self) -> str:
        return digest(self.image, self.compact)

    @cached_property
    def _gaze_mass_px(self) -> float:
        return float(self.maps.mean(axis=(1, 2), dtype=float).sum()) * self.size[0] * self.size[1]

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
