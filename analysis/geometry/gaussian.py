"""Gaussian-weighted means over the points within 2σ, in time linear in the number of points.

Points are binned into cells 2σ wide. Where they are dense, those that share a small part of a cell act
as one source at their centroid, so that no point has more than a few hundred sources.
"""

import math

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import bounds_of

_PARTS = 8  # Per cell and axis: sources are at most σ/4 wide.
_MOST_CELLS_PER_AXIS = 160
_POINTS_PER_RUN = 192  # Consecutive points of a cell lie close together, and share one list of sources.


def gaussian_mean(
    points: Floats, values: Floats, weights: Floats, sigma: float, at: Floats | None = None
) -> Floats:
    """At each point, Σ w·g·value / Σ w·g over the points within 2σ, g being the Gaussian of distance.

    With `at`, the means are those at these other places, and NaN where no point is within 2σ.
    """
    low, high = bounds_of(points if at is None else np.vstack([points, at]))
    cell_size = max(2 * sigma, float(max(high - low)) / _MOST_CELLS_PER_AXIS)
    shape = ((high - low) / cell_size).astype(np.int64) + 4  # An empty margin spares checks at the borders.
    in_cells, order, starts = _sort_into_cells(_uniform(points), low, cell_size, shape)
    # Centred and scaled, since the sums are taken in single precision.
    level = float(np.median(values[:: len(values) // 1000 + 1]))
    scale = float(np.abs(values - level).max()) or 1.0
    relative = (weights / weights.mean() + 1e-9).astype(np.float32)
    sources, source_starts = _merge(
        in_cells, ((values - level) / scale).astype(np.float32), relative, order, starts
    )
    if at is not None:
        in_cells, order, starts = _sort_into_cells(_uniform(at), low, cell_size, shape)
    means = _sum_sources(in_cells, order, starts, sources, source_starts, shape, 2 * sigma / cell_size)
    return means * scale + level


def _uniform(points: Floats) -> Floats:
    """In one layout, so that the kernel is compiled once."""
    uniform = np.ascontiguousarray(points, float).view()
    uniform.flags.writeable = False
    return uniform


@kernel
def _sort_into_cells(places: Floats, low: Floats, cell_size: float, shape: Ints) -> tuple[Floats, Ints, Ints]:
    """The places measured in cells, their order cell by cell, and where each cell starts in that order."""
    points = np.empty((len(places), 3), np.float32)
    cells = np.empty(len(points), np.int32)
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 2, np.int32)
    for point in range(len(points)):
        for axis in range(3):
            points[point, axis] = (places[point, axis] - low[axis]) / cell_size + 1
        x, y, z = int(points[point, 0]), int(points[point, 1]), int(points[point, 2])
        cells[point] = (x * shape[1] + y) * shape[2] + z
        starts[cells[point] + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    order = np.empty(len(points), np.int32)
    for point in range(len(points)):
        order[starts[cells[point] + 1]] = point
        starts[cells[point] + 1] += 1
    return points, order, starts[:-1]


@kernel
def _merge(points: Floats, values: Floats, weights: Floats, order: Ints, starts: Ints) -> tuple[Floats, Ints]:
    """Sources as rows x, y, z, weight, weight times value, width; and where each cell's sources start."""
    sources = np.empty((len(points), 6), np.float32)
    source_starts = np.zeros(len(starts), np.int32)
    slot_of_part, part_of_slot = np.full(_PARTS**3, -1), np.empty(_PARTS**3, np.int64)
    sums = np.zeros((_PARTS**3, 6))
    count = 0
    for cell in range(len(starts) - 1):
        slots = 0
        for at in range(starts[cell], starts[cell + 1]):
            point, part = order[at], 0
            for axis in range(3):
                part = part * _PARTS + int(points[point, axis] * _PARTS) % _PARTS
            if slot_of_part[part] < 0:
                slot_of_part[part], part_of_slot[slots] = slots, part
                slots += 1
            slot, weight = slot_of_part[part], float(weights[point])
            for axis in range(3):
                sums[slot, axis] += weight * points[point, axis]
                sums[slot, 5] += weight * points[point, axis] * points[point, axis]
            sums[slot, 3] += weight
            sums[slot, 4] += weight * values[point]
        for slot in range(slots):
            variance = sums[slot, 5] / sums[slot, 3]
            for axis in range(3):
                sources[count, axis] = sums[slot, axis] / sums[slot, 3]
                variance -= (sums[slot, axis] / sums[slot, 3]) ** 2
            sources[count, 3], sources[count, 4] = sums[slot, 3], sums[slot, 4]
            sources[count, 5] = math.sqrt(6 * max(variance, 1e-12))  # Of a square with this variance.
            for column in range(6):
                sums[slot, column] = 0.0
            slot_of_part[part_of_slot[slot]] = -1
            count += 1
        source_starts[cell + 1] = count
    return sources[:count], source_starts


@kernel
def _sum_sources(
    points: Floats,
    order: Ints,
    starts: Ints,
    sources: Floats,
    source_starts: Ints,
    shape: Ints,
    radius: float,
) -> Floats:
    means = np.empty(len(points))
    near = np.zeros((6, 27 * _PARTS**3 + 32), np.float32)
    xs, ys, zs, weights, amounts, sharpness = near[0], near[1], near[2], near[3], near[4], near[5]
    zero, half, one, per_radius = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1 / radius)
    origin, reach = np.empty(3, np.float32), np.empty(3, np.float32)
    cell = last = 0
    while last < len(points):
        while starts[cell + 1] <= last:
            cell += 1
        first, last = last, min(last + _POINTS_PER_RUN, starts[cell + 1])
        for axis in range(3):
            low = high = points[order[first], axis]
            for at in range(first, last):
                low, high = min(low, points[order[at], axis]), max(high, points[order[at], axis])
            origin[axis], reach[axis] = half * (low + high), half * (high - low) * per_radius
        count = 0
        for column in range(9):
            middle = cell + ((column // 3 - 1) * shape[1] + column % 3 - 1) * shape[2]
            for source in range(source_starts[middle - 1], source_starts[middle + 2]):
                gap_squared = zero
                for axis in range(3):
                    offset = (sources[source, axis] - origin[axis]) * per_radius
                    near[axis, count] = offset
                    gap = max(abs(offset) - reach[axis], zero)
                    gap_squared += gap * gap
                width = sources[source, 5] * per_radius
                weights[count], amounts[count] = sources[source, 3], sources[source, 4]
                sharpness[count] = half / width
                count += (
                    gap_squared < one + width
                )  # Otherwise it reaches none of the run, and is overwritten.
        while count % 32:  # Whole SIMD blocks.
            weights[count] = amounts[count] = 0.0
            count += 1
        for at in range(first, last):
            point = order[at]
            x = (points[point, 0] - origin[0]) * per_radius
            y = (points[point, 1] - origin[1]) * per_radius
            z = (points[point, 2] - origin[2]) * per_radius
            total_weight, total = zero, zero
            for source in range(count):
                dx, dy, dz = xs[source] - x, ys[source] - y, zs[source] - z
                squared = dx * dx + dy * dy + dz * dz
                # A wide source on the rim counts by the share of it that lies inside.
                inside = half + (one - squared) * sharpness[source]
                inside = inside if inside > zero else zero
                inside = inside if inside < one else one
                # exp(-2·squared) as the fourth power of a cubic, which SIMD can do: within 0.1%.
                root = one + squared * (
                    np.float32(-0.49935) + squared * (np.float32(0.12134) + squared * np.float32(-0.01546))
                )
                gaussian = inside * (root * root) * (root * root)
                total_weight += gaussian * weights[source]
                total += gaussian * amounts[source]
            means[point] = total / total_weight
    return means
