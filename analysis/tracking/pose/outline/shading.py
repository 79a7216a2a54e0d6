"""How a plain object would look in the light of this very frame.

Light from afar makes brightness nearly a quadratic in the normal (Ramamoorthi and Hanrahan 2001). Fitted
to the frame, that draws the object's inner edges and relief from the mesh alone, so it cannot drift.
"""

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.drawing import Drawing

_TERMS = 10
_STRIDE_PX = 3
_RIDGE = np.diag([1e-6, 0.003, 0.003, 0.003, 0.01, 0.01, 0.01, 0.01, 0.01, 0.001])
"""Holds back the terms that a few flat faces leave open, the quadratic ones most."""


def shaded(drawing: Drawing, grey: Floats, weights: Floats) -> Floats:
    """The drawing in the light that best explains the pixels of `grey`, each by its weight."""
    terms, values, trust = _samples(drawing.surface, drawing.depth, grey, weights)
    light, robust = np.zeros(_TERMS), trust
    for _ in range(2 if len(values) else 0):
        weighted = terms.T * robust
        light = np.linalg.solve(weighted @ terms + (robust.sum() + 1) * _RIDGE, weighted @ values)
        misses = (values - terms @ light) ** 2
        robust = trust / (1 + misses / (1 + misses @ robust / (robust.sum() + 1e-6)))
    picture = _lit(drawing.surface, drawing.depth, light)
    mask = (drawing.depth > 0).astype(np.float32)
    # As soft as a lens makes it, without letting the empty surroundings in.
    return np.asarray(cv2.GaussianBlur(picture, (5, 5), 0.9) / (cv2.GaussianBlur(mask, (5, 5), 0.9) + 1e-6))


@kernel
def _terms(surface: Floats, y: int, x: int) -> tuple[float, ...]:
    nx, ny, nz, sky = surface[y, x, 0], surface[y, x, 1], surface[y, x, 2], surface[y, x, 3]
    return (
        1.0, 1.0 * nx, 1.0 * ny, nz + 0.7, 1.0 * nx * ny, 1.0 * nx * nz, 1.0 * ny * nz,
        1.0 * nx * nx - ny * ny, nz * nz - 0.5, sky - 1.0,
    )  # fmt: skip


@kernel
def _samples(surface: Floats, depth: Floats, grey: Floats, weights: Array) -> tuple[Floats, Floats, Floats]:
    most = (len(depth) // _STRIDE_PX + 1) ** 2
    terms, values, trust, count = np.empty((most, _TERMS)), np.empty(most), np.empty(most), 0
    for y in range(2, len(depth) - 2, _STRIDE_PX):
        for x in range(2, len(depth) - 2, _STRIDE_PX):
            if min(depth[y, x], depth[y - 2, x], depth[y + 2, x], depth[y, x - 2], depth[y, x + 2]) > 0:
                own = _terms(surface, y, x)
                for k in range(_TERMS):
                    terms[count, k] = own[k]
                values[count], trust[count] = grey[y, x], weights[y, x]
                count += 1
    return terms[:count], values[:count], trust[:count]


@kernel
def _lit(surface: Floats, depth: Floats, light: Floats) -> Floats:
    picture = np.zeros(depth.shape, np.float32)
    for y in range(len(depth)):
        for x in range(len(depth)):
            if depth[y, x] > 0:
                own, total = _terms(surface, y, x), 0.0
                for k in range(_TERMS):
                    total += light[k] * own[k]
                picture[y, x] = total
    return picture
