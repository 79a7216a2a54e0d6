"""A texture in which every place on a surface has a pixel of its own, so that a map can be painted into it."""

import math
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import Mesh

_MARGIN_PX = 4  # Painted around the triangles, since viewers blend neighbouring pixels.
_SAME_PLACE = 0.015  # In diagonals.
_SHARED_AREA = 0.001  # Scans have a few folded or collapsed uvs, which no picture shows.
_SMALLEST_SQUARE_PX = 4


class Texels(NamedTuple):
    uvs: Floats
    """(triangles, 3, 2), from the image's bottom left."""
    triangle: Ints
    """(height, width), the top row first: the triangle that each pixel shows, or -1."""
    weights: Floats
    """(height, width, 3): of that triangle's corners."""


def texels_as_mapped(mesh: Mesh, uvs: Floats, width: int, height: int) -> Texels | None:
    """None if distant places share pixels, as on a mirrored or repeated texture."""
    texels = _rasterised(uvs, width, height)
    columns, rows = np.minimum(
        _in_pixels(uvs, width, height).mean(axis=1).astype(int), [width - 1, height - 1]
    ).T
    middles, shown = mesh.vertices[mesh.triangles].mean(axis=1), texels.triangle[rows, columns]
    is_shared = (shown < 0) | (length(middles[shown] - middles) > _SAME_PLACE * mesh.diagonal)
    return None if mesh.triangle_areas @ is_shared > _SHARED_AREA * mesh.triangle_areas.sum() else texels


def texels_in_squares(triangle_count: int, side_px: int) -> Texels | None:
    """Each triangle in a square of its own. None if there are too many for that."""
    across = math.ceil(math.sqrt(triangle_count))
    square_px = side_px // across
    if square_px < _SMALLEST_SQUARE_PX:
        return None
    origins = square_px * np.column_stack(np.divmod(np.arange(triangle_count), across))
    corners = 1 + (square_px - 2) * np.array([[0, 0], [1, 0], [0, 1]])
    side_px = across * square_px
    return _rasterised((origins[:, None] + corners) / side_px, side_px, side_px)


def _in_pixels(uvs: Floats, width: int, height: int) -> Floats:
    return np.asarray(np.clip(uvs.astype(float), 0, 1) * [width, -height] + [0, height])


def _rasterised(uvs: Floats, width: int, height: int) -> Texels:
    return Texels(uvs, *_nearest_triangles(_in_pixels(uvs, width, height), width, height))


@kernel
def _nearest_triangles(corners_px: Floats, width: int, height: int) -> tuple[Ints, Floats]:
    nearest = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 3), np.float32)
    gaps_px = np.full((height, width), _MARGIN_PX, np.float32)
    shares, heights_px = np.empty(3), np.empty(3)
    for triangle in range(len(corners_px)):
        xs, ys = corners_px[triangle, :, 0], corners_px[triangle, :, 1]
        twice_area = (xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])
        if abs(twice_area) < 1e-9:
            continue
        for corner in range(3):
            one, other = (corner + 1) % 3, (corner + 2) % 3
            heights_px[corner] = abs(twice_area) / math.hypot(xs[one] - xs[other], ys[one] - ys[other])
        for row in range(max(int(ys.min()) - _MARGIN_PX, 0), min(int(ys.max()) + _MARGIN_PX + 1, height)):
            for column in range(
                max(int(xs.min()) - _MARGIN_PX, 0), min(int(xs.max()) + _MARGIN_PX + 1, width)
            ):
                x, y, gap_px, total = column + 0.5, row + 0.5, 0.0, 0.0
                for corner in range(3):
                    one, other = (corner + 1) % 3, (corner + 2) % 3
                    share = ((xs[one] - x) * (ys[other] - y) - (xs[other] - x) * (ys[one] - y)) / twice_area
                    gap_px = max(gap_px, -share * heights_px[corner])
                    shares[corner] = max(share, 0.0)
                    total += shares[corner]
                if gap_px < gaps_px[row, column]:
                    gaps_px[row, column], nearest[row, column] = gap_px, triangle
                    for corner in range(3):
                        weights[row, column, corner] = shares[corner] / total
    return nearest, weights
