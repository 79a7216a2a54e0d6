"""Where the object's edge lies along short lines across its outline (after Stoiber et al. 2022).

The colour histograms say which edges lead from the object to its surroundings, and the picture's own
gradient says exactly where. So a white print before a pale wall is still held by its faint edge.
"""

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.solver import BELIEF, CHOICES, COLUMNS, DIRECTION, PLACE, SIGMA

_REACH = 7
"""Samples on each side of the outline at which an edge is looked for."""
_SIDE = 4
"""Samples on each side of an edge whose colours are judged."""
_FAINT = 7.0
"""The step in colour, over two samples, that is half believed. Noise and compression stay below it."""


@kernel
def measure_lines(
    outline: Floats, pose: Floats, focal_px: float, picture: Array, owned: Floats, inside: Array, scale: int
) -> Floats:
    """One row for each point of the outline. A line that leaves the frame has an infinite sigma.

    `picture` and `owned`, the chance that each pixel is the object's, are reduced by `scale`.
    """
    rows = np.zeros((len(outline), COLUMNS))
    half, size = _REACH + _SIDE, len(picture)
    samples = np.zeros((2 * half + 1, 4))
    steps, beliefs = np.zeros(2 * half + 1), np.zeros(2 * half + 1)
    for line in range(len(outline)):
        px, py, pz, nx, ny = (
            outline[line, 0],
            outline[line, 1],
            outline[line, 2],
            outline[line, 5],
            outline[line, 6],
        )
        rows[line, 0], rows[line, 1], rows[line, 2] = px, py, pz
        rows[line, DIRECTION], rows[line, DIRECTION + 1], rows[line, SIGMA] = nx, ny, np.inf
        zoom = focal_px / max(pose[2, 0] * px + pose[2, 1] * py + pose[2, 2] * pz + pose[2, 3], 0.01)
        u = zoom * (pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] * pz + pose[0, 3])
        v = zoom * (pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] * pz + pose[1, 3])
        x, y = u / scale + size / 2, v / scale + size / 2
        if not (2 <= x < size - 3 and 2 <= y < size - 3):
            continue
        if not inside[int((y + 2 * ny) * scale), int((x + 2 * nx) * scale)]:
            continue
        rows[line, SIGMA] = scale
        _sample(picture, owned, x - half * nx, y - half * ny, nx, ny, samples)
        for k in range(1, 2 * half):
            ahead, behind = samples[k + 1], samples[k - 1]
            steps[k] = _contrast(ahead[0] - behind[0], ahead[1] - behind[1], ahead[2] - behind[2])
        for k in range(_SIDE, 2 * half + 1 - _SIDE):
            beliefs[k] = 0.0
            if steps[k] > 1 and steps[k] >= steps[k - 1] and steps[k] > steps[k + 1]:
                offset = k - half
                across = _step_along(picture, x + offset * nx, y + offset * ny, -ny, nx)
                beliefs[k] = _belief(samples, k, steps[k], across)
        for choice in range(CHOICES):
            best = 0
            for k in range(_SIDE, 2 * half + 1 - _SIDE):
                if beliefs[k] > beliefs[best]:
                    best = k
            if best == 0:
                break
            bend = steps[best - 1] - 2 * steps[best] + steps[best + 1]
            peak = best - half + 0.5 * (steps[best - 1] - steps[best + 1]) / bend
            rows[line, PLACE + choice] = nx * u + ny * v + scale * peak
            rows[line, BELIEF + choice] = beliefs[best]
            beliefs[best] = 0.0
    return rows


@kernel
def _belief(samples: Floats, k: int, step: float, across: float) -> float:
    """High for a clear edge that runs along the outline, with the object's colours on its inner side only."""
    within, beyond = 0.0, 0.0
    for offset in range(1, _SIDE + 1):
        share = (0.15, 0.35, 0.3, 0.2)[offset - 1]  # The nearest sample is a mixture of both sides.
        within, beyond = within + share * samples[k - offset, 3], beyond + share * samples[k + offset, 3]
    clear = step**2 / (step**2 + _FAINT**2)
    aligned = (step**2 / (step**2 + across**2)) ** 2
    coloured = min(1.0, 0.04 + 2 * within) * min(1.0, max(0.08, 0.6 + 0.7 * (within - beyond)))
    return float(clear * aligned * coloured)


@kernel
def _sample(picture: Array, owned: Floats, x: float, y: float, dx: float, dy: float, samples: Floats) -> None:
    last = len(picture) - 1.001
    for k in range(len(samples)):
        at_x, at_y = min(max(x + k * dx, 0.0), last), min(max(y + k * dy, 0.0), last)
        for channel in range(3):
            samples[k, channel] = _colour(picture, at_x, at_y, channel)
        samples[k, 3] = owned[int(at_y + 0.5), int(at_x + 0.5)]


@kernel
def _step_along(picture: Array, x: float, y: float, dx: float, dy: float) -> float:
    last = len(picture) - 2.001
    x, y = min(max(x, 1.0), last), min(max(y, 1.0), last)
    red = _colour(picture, x + dx, y + dy, 0) - _colour(picture, x - dx, y - dy, 0)
    green = _colour(picture, x + dx, y + dy, 1) - _colour(picture, x - dx, y - dy, 1)
    blue = _colour(picture, x + dx, y + dy, 2) - _colour(picture, x - dx, y - dy, 2)
    return _contrast(red, green, blue)


@kernel
def _contrast(red: float, green: float, blue: float) -> float:
    """The size of a difference in colour. Video keeps brightness twice as sharp as hue, so that counts more."""
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return float(np.sqrt(luma**2 + 0.12 * ((red - luma) ** 2 + (blue - luma) ** 2)))


@kernel
def _colour(picture: Array, x: float, y: float, channel: int) -> float:
    column, row = np.uint32(x), np.uint32(y)
    right, below = x - column, y - row
    upper = (1 - right) * picture[row, column, channel] + right * picture[row, column + 1, channel]
    lower = (1 - right) * picture[row + 1, column, channel] + right * picture[row + 1, column + 1, channel]
    return float(upper + below * (lower - upper))
