"""Histograms of oriented gradients and the image resizing of voc-release5.

Images are planes (3, height, width) and features are planes (channel, row, column).
"""

import functools
import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.dpm.model import COMPACT_CHANNELS, HARMONICS, HOG_CHANNELS, ORIENTATIONS

# A vertical gradient lies exactly between two orientations, so its last bit picks the bin. These loops
# therefore run in double precision, in a fixed order, and fuse just the operations that the reference fuses.
_exact_kernel = numba.njit(nogil=True, cache=True, error_model="numpy")

_COSINES = (1.0, 0.9397, 0.7660, 0.5, 0.1736, -0.1736, -0.5, -0.7660, -0.9397)
_SINES = (0.0, 0.3420, 0.6428, 0.8660, 0.9848, 0.9848, 0.8660, 0.6428, 0.3420)


def rounded(value: float) -> int:
    """Halves go up, where Python's `round` goes to the even neighbour."""
    return math.floor(value + 0.5)


def planes_of(image: Array) -> Array:
    """An RGB image (height, width, 3) as planes."""
    return np.ascontiguousarray(image.transpose(2, 0, 1))


def shrink(planes: Array, scale: float) -> Floats:
    """The planes resized by averaging over areas. The scale is between 0.5 and 1."""
    channels, height, width = planes.shape
    shrunk = np.empty((channels, rounded(height * scale), rounded(width * scale)))
    _shrink(planes, shrunk)
    return shrunk


def hog(planes: Floats, *cells_px: int) -> list[Floats]:
    """The 32 channels for each cell size. They lack the outermost cell of each side."""
    magnitude, orientation = np.empty(planes.shape[1:], np.float32), np.empty(planes.shape[1:], np.uint8)
    _gradients(planes, magnitude, orientation)
    features = []
    for cell_px in cells_px:
        rows, columns = rounded(planes.shape[1] / cell_px), rounded(planes.shape[2] / cell_px)
        histograms = np.zeros((2 * ORIENTATIONS, rows + 2, columns + 2), np.float32)
        _vote(magnitude, orientation, cell_px, histograms)
        channels = np.zeros((HOG_CHANNELS, max(rows - 2, 0), columns + 2), np.float32)
        _normalise(histograms.reshape(len(histograms), -1), columns + 2, channels.reshape(HOG_CHANNELS, -1))
        features.append(channels[:, :, : max(columns - 2, 0)])
    return features


@functools.cache
def compact_basis() -> Floats:
    """Orthonormal rows (compact channel, HOG channel): two per harmonic, the mean, and truncation.

    The two phases of a harmonic lie 45° to either side of its axis of symmetry, so a flip swaps them.
    """
    angles = np.pi / ORIENTATIONS * np.arange(3 * ORIENTATIONS) - np.pi / 2
    basis = np.zeros((COMPACT_CHANNELS, HOG_CHANNELS))
    for pair, harmonic in zip(basis[:-2].reshape(-1, 2, HOG_CHANNELS), HARMONICS, strict=True):
        count = (2 if harmonic % 2 else 3) * ORIENTATIONS  # Unsigned channels hold no odd harmonic.
        pair[:, :count] = np.cos(harmonic * angles[:count] + [[np.pi / 4], [-np.pi / 4]])
        pair[:, 2 * ORIENTATIONS :] *= 2  # Each unsigned channel sums two signed ones.
    basis[-2, :-1] = np.repeat([1, 2, 2], [2 * ORIENTATIONS, ORIENTATIONS, 4])
    basis[-1, -1] = 1
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True), np.float32)


def compacted(features: Floats) -> Floats:
    compact = np.zeros((COMPACT_CHANNELS, *features.shape[1:]), np.float32)
    if compact.size:
        flat = np.ascontiguousarray(features).reshape(HOG_CHANNELS, -1)
        _combine(compact_basis(), flat, compact.reshape(COMPACT_CHANNELS, -1))
    return compact


def in_full_channels(weights: Floats) -> Floats:
    """The filter (channel, row, column) that gives the same scores on all 32 channels and gaze."""
    if len(weights) >= HOG_CHANNELS:
        return weights
    image = np.einsum("kc,kyx->cyx", compact_basis(), weights[:COMPACT_CHANNELS])
    return np.concatenate([image, weights[COMPACT_CHANNELS:]])


@kernel
def _combine(basis: Floats, features: Floats, combined: Floats) -> None:
    for start in range(0, features.shape[1], 512):  # A stretch of all channels fits the first cache.
        for row in range(len(basis)):
            target = combined[row, start : start + 512]
            for channel in range(len(features)):
                weight, source = basis[row, channel], features[channel, start : start + 512]
                for at in range(len(target) if weight else 0):
                    target[at] += weight * source[at]


@intrinsic  # type: ignore[untyped-decorator]
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once."""
    double = numba.float64
    return double(double, double, double), lambda context, builder, signature, values: builder.fma(*values)


@_exact_kernel  # type: ignore[untyped-decorator]
def _overlaps(size: int, new_size: int) -> tuple[Ints, Floats]:
    """For each new pixel, the three old ones that it may cover and their shares."""
    sources, shares = np.zeros((new_size, 3), np.uint32), np.zeros((new_size, 3))
    scale, span = new_size / size, size / new_size
    for pixel in range(new_size):
        start = pixel * span
        end = start + span
        first, last = math.ceil(start), math.floor(end)
        used = 0
        for source in range(first - 1, last + 1):
            covered = first - start if source < first else end - last if source == last else 1.0
            if covered > 1e-3:
                sources[pixel, used], shares[pixel, used] = source, covered * scale
                used += 1
    return sources, shares


@_exact_kernel  # type: ignore[untyped-decorator]
def _shrink(planes: Array, shrunk: Floats) -> None:
    rows, row_shares = _overlaps(planes.shape[1], shrunk.shape[1])
    columns, shares = _overlaps(planes.shape[2], shrunk.shape[2])
    line = np.empty(planes.shape[2])
    for channel in range(len(planes)):
        plane = planes[channel]
        for y in range(shrunk.shape[1]):
            above, middle, below = plane[rows[y, 0]], plane[rows[y, 1]], plane[rows[y, 2]]
            a, b, c = row_shares[y, 0], row_shares[y, 1], row_shares[y, 2]
            for x in range(len(line)):
                line[x] = _fused(c, below[x], _fused(b, middle[x], a * above[x]))
            target = shrunk[channel, y]
            for x in range(len(target)):
                left_two = _fused(shares[x, 1], line[columns[x, 1]], shares[x, 0] * line[columns[x, 0]])
                target[x] = _fused(shares[x, 2], line[columns[x, 2]], left_two)


@_exact_kernel  # type: ignore[untyped-decorator]
def _gradients(planes: Floats, magnitude: Floats, orientation: Ints) -> None:
    """The strongest colour's gradient. The outermost pixels get values that nothing reads."""
    width = np.uint64(planes.shape[2])
    one = np.uint64(1)
    colours = planes.reshape(3, -1)
    magnitudes, orientations = magnitude.reshape(-1), orientation.reshape(-1)
    for above in range(max(colours.shape[1] - 2 * planes.shape[2], 0)):
        at = np.uint64(above) + width
        dx, dy, energy = 0.0, 0.0, 0.0
        for colour in range(3):
            across = colours[colour, at + one] - colours[colour, at - one]
            down = colours[colour, at + width] - colours[colour, at - width]
            if across * across + down * down > energy:
                dx, dy, energy = across, down, across * across + down * down
        best, best_projection = 0, 0.0
        for index in range(ORIENTATIONS):
            projection = _COSINES[index] * dx + _SINES[index] * dy
            if abs(projection) > best_projection:
                best, best_projection = index if projection > 0 else index + ORIENTATIONS, abs(projection)
        magnitudes[at], orientations[at] = np.sqrt(np.float32(energy)), best


@kernel
def _vote(magnitude: Floats, orientation: Ints, cell_px: int, histograms: Floats) -> None:
    """Share each gradient among its four nearest cells. The histograms have a spare cell all round."""
    height, width = magnitude.shape
    _, rows, columns = histograms.shape
    count = max((columns - 2) * cell_px - 2, 0)
    sources, cells = np.empty(count, np.uint32), np.empty(count, np.uint32)
    shares = np.empty(count, np.float32)
    for x in range(count):
        position = (x + 1.5) / cell_px + 0.5
        sources[x], cells[x], shares[x] = min(x + 1, width - 2), int(position), position - int(position)
    bins = histograms.reshape(-1)
    plane, row, one = np.uint64(rows * columns), np.uint64(columns), np.uint64(1)
    for y in range(1, (rows - 2) * cell_px - 1):
        position = (y + 0.5) / cell_px + 0.5
        start, lower_share = np.uint64(int(position) * columns), np.float32(position - int(position))
        strengths, directions = magnitude[min(y, height - 2)], orientation[min(y, height - 2)]
        for x in range(count):
            at = start + cells[x] + directions[sources[x]] * plane
            right = strengths[sources[x]] * shares[x]
            left = strengths[sources[x]] - right
            bins[at] += left - left * lower_share
            bins[at + one] += right - right * lower_share
            bins[at + row] += left * lower_share
            bins[at + row + one] += right * lower_share


@kernel
def _normalise(histograms: Floats, stride: int, channels: Floats) -> None:
    """Planes are flat here, which makes every loop long enough for SIMD."""
    count = channels.shape[1]
    if count == 0:
        return
    energy = np.zeros(histograms.shape[1] + 2, np.float32)
    for index in range(ORIENTATIONS):
        forward, backward = histograms[index], histograms[index + ORIENTATIONS]
        for at in range(len(forward)):
            energy[at] += (forward[at] + backward[at]) ** 2
    norms = np.empty(count + stride + 1, np.float32)
    upper, lower = energy[stride + 1 :], energy[2 * stride + 1 :]
    for at in range(len(norms)):
        block = upper[at] + upper[at + 1] + lower[at] + lower[at + 1]
        norms[at] = np.float32(1) / np.sqrt(block + np.float32(1e-4))
    blocks = norms[stride + 1 :], norms[1:], norms[stride:], norms[0:]
    cap, half, texture = np.float32(0.2), np.float32(0.5), np.float32(0.2357)
    for index in range(ORIENTATIONS):
        forward = histograms[index, 2 * stride + 2 :]
        backward = histograms[index + ORIENTATIONS, 2 * stride + 2 :]
        signed, opposite = channels[index], channels[index + ORIENTATIONS]
        unsigned = channels[index + 2 * ORIENTATIONS]
        for block in range(4):
            norm, total = blocks[block], channels[3 * ORIENTATIONS + block]
            for at in range(count):
                a, b = forward[at] * norm[at], backward[at] * norm[at]
                both = a + b if a + b < cap else cap
                a, b = a if a < cap else cap, b if b < cap else cap
                signed[at] += half * a
                opposite[at] += half * b
                unsigned[at] += half * both
                total[at] += texture * (a + b)
