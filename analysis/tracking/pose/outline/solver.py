"""The pose that best explains measurements, many of which are wrong.

A measurement is one row. It says that a point of the shape appears at one of a few places along one
direction of the view. The outline and the patches inside it both give such rows.
"""

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.parallel import kernel

CHOICES = 3
POINT, DIRECTION = 0, 3
"""The first columns of the point on the shape, and of the unit direction in the view."""
PLACE, BELIEF = 5, 5 + CHOICES
"""Of each choice: direction · pixel, counted from the view's middle, and how far to believe it, 0 to 1."""
SIGMA = 5 + 2 * CHOICES
"""The standard deviation of a right choice, in pixels."""
COLUMNS = SIGMA + 1

_STRAY = 0.25
"""The belief that none of a row's choices is right."""
_ROUNDS = 5


@kernel
def solve(
    rows: Floats, start: Floats, focal_px: float, wide_px: float, narrow_px: float, stiffness: Floats
) -> tuple[Floats, Floats]:
    """The pose and its 6×6 information, by reweighted Gauss-Newton steps.

    Choices count as far as they lie within a tolerance, which shrinks from `wide_px` to `narrow_px`.
    `stiffness` is the inverse variance that ties each number of the step to `start`.
    """
    pose, moved, slope = start.copy(), np.zeros(6), np.zeros(6)
    information = np.zeros((6, 6))
    for round_ in range(_ROUNDS):
        tolerance = wide_px * (narrow_px / wide_px) ** min(1.0, round_ / (_ROUNDS - 2))
        information[:] = 0
        pull = -stiffness * moved
        for row in range(len(rows)):
            place = _place(rows, row, pose, focal_px, slope)
            total, offset = 0.0, 0.0
            for choice in range(CHOICES):
                miss = rows[row, PLACE + choice] - place
                weight = rows[row, BELIEF + choice] / (1 + 0.25 * (miss / tolerance) ** 2) ** 3
                total, offset = total + weight, offset + weight * miss
            precision = 1 / ((total + _STRAY) * rows[row, SIGMA] ** 2)
            for i in range(6):
                pull[i] += precision * offset * slope[i]
                for j in range(6):
                    information[i, j] += precision * total * slope[i] * slope[j]
        step = _solved(information, stiffness, pull)
        moved += step
        _move(pose, step)
    return pose, information


@kernel
def agreement(rows: Floats, pose: Floats, focal_px: float, tolerance_px: float) -> Floats:
    """For each row, the belief in the choice that this pose bears out, 0 to 1."""
    agreed, slope = np.zeros(len(rows)), np.zeros(6)
    for row in range(len(rows)):
        place = _place(rows, row, pose, focal_px, slope)
        for choice in range(CHOICES):
            miss = (rows[row, PLACE + choice] - place) / tolerance_px
            agreed[row] = max(agreed[row], rows[row, BELIEF + choice] / (1 + miss**4))
    return agreed


@kernel
def _place(rows: Floats, row: int, pose: Floats, focal_px: float, slope: Floats) -> float:
    """Where the pose puts the row's point along its direction. `slope` is filled with the derivatives."""
    px, py, pz = rows[row, POINT], rows[row, POINT + 1], rows[row, POINT + 2]
    x = pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] * pz
    y = pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] * pz
    z = pose[2, 0] * px + pose[2, 1] * py + pose[2, 2] * pz
    depth = max(z + pose[2, 3], 0.01)
    gx, gy = rows[row, DIRECTION] * focal_px / depth, rows[row, DIRECTION + 1] * focal_px / depth
    place = gx * (x + pose[0, 3]) + gy * (y + pose[1, 3])
    gz = -place / depth
    slope[0], slope[1], slope[2] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
    slope[3], slope[4], slope[5] = gx, gy, gz
    return float(place)


@kernel
def _solved(information: Floats, stiffness: Floats, pull: Floats) -> Floats:
    """Gaussian elimination. Calling LAPACK from a kernel would take seconds more to compile."""
    matrix, step = information.copy(), pull.copy()
    for i in range(6):
        matrix[i, i] += stiffness[i]
    for i in range(6):
        for j in range(6):
            if j != i:
                factor = matrix[j, i] / matrix[i, i]
                step[j] -= factor * step[i]
                for k in range(6):
                    matrix[j, k] -= factor * matrix[i, k]
    for i in range(6):
        step[i] /= matrix[i, i]
    return step


@kernel
def _move(pose: Floats, step: Floats) -> None:
    """Turn each axis of the pose by Rodrigues' formula, and shift it."""
    angle = np.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2) + 1e-12
    kx, ky, kz, cosine, sine = step[0] / angle, step[1] / angle, step[2] / angle, np.cos(angle), np.sin(angle)
    for axis in range(3):
        x, y, z = pose[0, axis], pose[1, axis], pose[2, axis]
        along = (kx * x + ky * y + kz * z) * (1 - cosine)
        pose[0, axis] = x * cosine + (ky * z - kz * y) * sine + kx * along
        pose[1, axis] = y * cosine + (kz * x - kx * z) * sine + ky * along
        pose[2, axis] = z * cosine + (kx * y - ky * x) * sine + kz * along
        pose[axis, 3] += step[3 + axis]
