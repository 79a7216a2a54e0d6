"""Colour histograms that tell the object from what lies around it (Bibby and Reid 2008).

The bins are brightness by two hues. Shading and exposure move a colour along the first only, so the
histograms are blurred most there.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.parallel import kernel

_BRIGHTNESSES, _HUES = 16, 24
BINS = _BRIGHTNESSES * _HUES * _HUES
_UNSEEN = 0.05 / BINS


class Palette(NamedTuple):
    """Histograms of the object's colours, of those around it, and of what has been seen to cover it."""

    own: Floats
    around: Floats
    cover: Floats

    def owned(self, bins: Ints) -> Floats:
        """The chance that each pixel is the object's. A colour that is new to both probably is not."""
        return _looked_up((self.own + _UNSEEN / 2) / (self.own + self.around + 1.5 * _UNSEEN), bins)

    def covering(self, bins: Ints) -> Floats:
        """The chance that each pixel is of the kind that covers the object, as a hand is."""
        return _looked_up(self.cover / (self.cover + 2 * self.own + self.around + 20 * _UNSEEN), bins)


def bins_of(picture: Array) -> Ints:
    """The histogram bin of each RGB pixel."""
    return _bins(picture, _bin_table())


def histogram(bins: Ints, weights: Array | None = None) -> Floats:
    """Blurred, and summing to one unless it is empty."""
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), BINS).astype(np.float32)
    return _blurred(counts, _blur(_BRIGHTNESSES, 0.8), _blur(_HUES, 0.55))


def _blurred(counts: Floats, brightness: Floats, hue: Floats) -> Floats:
    cube = (brightness @ counts.reshape(_BRIGHTNESSES, -1)).reshape(_BRIGHTNESSES, _HUES, _HUES)
    blurred = (hue @ cube @ hue).ravel()
    return np.asarray(blurred / max(blurred.sum(), 1e-9))


def in_any_light(colours: Floats) -> Floats:
    """Spread over the brightnesses and hues that another exposure or white balance would give."""
    brightness, hue = _blur(_BRIGHTNESSES, 4.0), _blur(_HUES, 1.1)
    return _blurred(colours, brightness, hue)


def blended(old: Floats, new: Floats, share: float) -> Floats:
    if not old.any():
        return new
    return old + np.float32(share) * (new - old) if new.any() else old


def grown(mask: Array, by_px: int) -> Array:
    """A mask of 0 and 1, grown by this much, or shrunk if it is negative."""
    square = np.ones((2 * abs(by_px) + 1,) * 2, np.uint8)
    return (cv2.dilate if by_px > 0 else cv2.erode)(mask.view(np.uint8), square)


@cache
def skin() -> Floats:
    """A broad histogram of skin, light and dark, for as long as no hand has been seen."""
    red, green, blue = np.meshgrid(
        np.linspace(60, 240, 16), np.linspace(0.64, 0.84, 8), np.linspace(0.76, 0.96, 8)
    )
    return histogram(
        bins_of(np.stack([red, red * green, red * green * blue], -1).astype(np.uint8).reshape(1, -1, 3))
    )


@kernel
def _bins(picture: Array, table: Ints) -> Ints:
    bins: Ints = np.empty(picture.shape[:2], np.uint16)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            red, green, blue = picture[y, x, 0] >> 2, picture[y, x, 1] >> 2, picture[y, x, 2] >> 2
            bins[y, x] = table[np.uint32(red << 12 | green << 6 | blue)]
    return bins


@kernel
def _looked_up(table: Floats, bins: Ints) -> Floats:
    values: Floats = np.empty(bins.shape, np.float32)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            values[y, x] = table[bins[y, x]]
    return values


@cache
def _bin_table() -> Ints:
    red, green, blue = np.indices((64, 64, 64)).reshape(3, -1) * 4 + 1.5
    total = red + green + blue
    brightness = np.sqrt(total / 765) * _BRIGHTNESSES
    # The added constant keeps the noise of dark pixels from passing for a hue.
    hues = np.array([red - green, (red + green) / 2 - blue]) / (total + 45)
    # Bins are finest near grey, where a white print must be told from a pale table.
    first, second = (
        ((np.arcsinh(hues / 0.05) / np.arcsinh(14) + 1) * _HUES / 2).astype(int).clip(0, _HUES - 1)
    )
    return np.asarray((brightness.astype(int) * _HUES + first) * _HUES + second, np.int16)


@cache
def _blur(count: int, sigma: float) -> Floats:
    offsets = np.subtract.outer(np.arange(count), np.arange(count)) / sigma
    return np.where(np.abs(offsets) < 4, np.exp(-0.5 * offsets**2), 0).astype(np.float32)
