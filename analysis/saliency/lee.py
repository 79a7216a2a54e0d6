"""Mesh saliency after Lee, Varshney and Jacobs (2005): centre-surround differences of mean curvature."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.parallel import in_threads, kernel
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.facets import is_all_facets
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh

EPSILON = 0.003  # In diagonals of the bounding box.
SCALES = (2, 3, 4, 5, 6)  # In epsilons.
_PRECISION = 1e-4  # Of a scale's range. Less is rounding, which must not rank the points of a plane.
_RIPPLE, _PROMINENT = 0.1, 0.3  # Of a scale's range. Between these, a peak counts in part.


@dataclass(frozen=True, eq=False)
class LeeSaliency:
    saliency: Floats
    scales: Floats
    """One row for each of `SCALES`, from 0 to 1, before weighting."""


def lee_saliency(mesh: Mesh, *, by_area: bool = True, progress: Progress = silent) -> LeeSaliency:
    """Compute Lee's saliency at the n vertices of a mesh: `saliency` of shape (n,) and `scales` (5, n), without a unit.

    The Gaussian means weight each vertex by its area, so that the result does not depend on how
    the surface is cut. `by_area=False` counts vertices equally, as the paper does.

    >>> lee_saliency(study.surface("cat").mesh).saliency
    """
    return LeeSaliency(
        **cache.stored(("lee", mesh.digest, by_area), lambda: _compute(mesh, by_area, progress))
    )


def _compute(mesh: Mesh, by_area: bool, progress: Progress) -> cache.Arrays:
    progress(0.0, "Curvature")
    curvature, areas = mean_curvature(mesh)
    weights = areas if by_area else np.ones(len(mesh))
    epsilon = EPSILON * mesh.diagonal
    widths = sorted({*SCALES, *(2 * scale for scale in SCALES)}, reverse=True)
    smoothed = in_threads(
        lambda width: gaussian_mean(mesh.vertices, curvature, weights, width * epsilon),
        widths,
        portion(progress, 0.2, 0.9),
        "Mesh saliency",
    )
    mean_at = dict(zip(widths, smoothed, strict=True))
    scales = np.zeros((len(SCALES), len(mesh)), np.float32)
    saliency = np.zeros(len(mesh))
    mean_peak = _mean_prominent_peak if is_all_facets(mesh) else _mean_peak
    for row, scale in enumerate(SCALES):
        contrast = np.abs(mean_at[scale] - mean_at[2 * scale])
        if np.ptp(contrast) > _rounding_noise(mesh, scale * epsilon):
            scales[row] = (contrast - contrast.min()) / np.ptp(contrast)
            scales[row, scales[row] < _PRECISION] = 0
            saliency += scales[row] * (1 - mean_peak(scales[row], mesh)) ** 2
    return {"saliency": saliency, "scales": scales}


def _mean_peak(values: Floats, mesh: Mesh) -> float:
    """Of the local maxima other than the highest."""
    peaks = np.sort(values[_local_maxima(values, mesh.triangles)])[:-1]
    return float(peaks.mean()) if len(peaks) else 0.0


def _mean_prominent_peak(values: Floats, mesh: Mesh) -> float:
    """The same for a faceted shape. Its edges give level ridges, on which rounding would place any number of maxima."""
    edges = np.column_stack([mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()])
    highest_first = edges[np.argsort(-np.minimum(*values[edges.T]))]
    counts = np.interp(_prominence(values, highest_first), (_RIPPLE, _PROMINENT), (0, 1))
    counts[values.argmax()] = 0
    return float(counts @ values / max(counts.sum(), 1))


@kernel
def _prominence(values: Floats, edges: Ints) -> Floats:
    """How far one must descend from each vertex to reach a higher one. The edges come highest first."""
    prominence, summit = values.copy(), np.arange(len(values))
    for edge in range(len(edges)):
        one, other = edges[edge, 0], edges[edge, 1]
        level = min(values[one], values[other])
        while summit[one] != one:
            summit[one] = summit[summit[one]]
            one = summit[one]
        while summit[other] != other:
            summit[other] = summit[summit[other]]
            other = summit[other]
        if values[one] < values[other] or (values[one] == values[other] and one > other):
            one, other = other, one
        if one != other:
            summit[other], prominence[other] = one, values[other] - level
    return prominence


def _rounding_noise(mesh: Mesh, sigma: float) -> float:
    """The curvature contrast that rounding the coordinates can give a plane: to six digits, or to float32."""
    corners = mesh.bounds
    single = (corners == corners.astype(np.float32)).all()
    rounding = max(1e-6 * mesh.diagonal, 1.2e-7 * np.abs(corners).max() if single else 0.0)
    return float(8 * rounding / max(sigma**2, mesh.triangle_areas.sum() / len(mesh)))


@kernel
def _local_maxima(values: Floats, triangles: Ints) -> Bools:
    """Vertices above zero that no neighbour exceeds."""
    is_peak = values > 0
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        highest = max(values[a], values[b], values[c])
        is_peak[a] &= values[a] == highest
        is_peak[b] &= values[b] == highest
        is_peak[c] &= values[c] == highest
    return is_peak
