"""How much noisier one side's tracking may be than the other's, judged by how sharp the spots in their gaze are.

Noise of s on both fixations of a pair acts as a Gaussian kernel of √(h² + 2s²) in place of h. Two differences among
three kernels tell a spot's width by their ratio, whatever its share of the gaze and the level of the rest.
"""

import numpy as np

from gazecast.analysis.core.arrays import Floats, divide, length
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.stats import shares
from gazecast.analysis.stats.crossed import Interval, observer_mean
from gazecast.analysis.stats.pvalues import ALPHA

_KERNELS_DEG = np.array([0.6, 1.3, 2.6])
_BIN_DEG, _BINS = 0.1, 150
_MOST_FIXATIONS = 1000  # Of one side on one object, since every pair is measured.
_STEPS = 21


def pair_distances(gaze: ObjectGaze, sample: shares.Sample, rng: np.random.Generator) -> Floats:
    """For each observer, a histogram of the angles from their fixations to those of others with a like view."""
    histogram = np.zeros((sample.count, _BINS + 1))
    if not gaze.points.landed.any():
        return histogram
    rows = rng.permutation(len(gaze))[:_MOST_FIXATIONS]
    eyes, directions, observer = (
        gaze.fixations.eye[rows],
        gaze.fixations.direction[rows],
        sample.observer[rows],
    )
    # Misses count too, or a noisy tracker would seem sharp on thin parts.
    depths = length(gaze.points.point - gaze.fixations.eye)
    depths = np.where(gaze.points.landed, depths, np.nanmedian(depths))[rows]
    points = eyes + depths[:, None] * directions
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    along = directions @ points.T - (directions * points).sum(axis=1)[:, None]
    angles_deg = np.degrees(np.sqrt((squares - along**2).clip(0)) / depths[:, None])
    weights = shares.alike(directions) * (observer[:, None] != observer)
    cells = observer[:, None] * (_BINS + 1) + np.minimum(angles_deg / _BIN_DEG, _BINS).astype(int)
    return histogram + np.bincount(cells.ravel(), weights.ravel(), histogram.size).reshape(histogram.shape)


def plausible_blurs_deg(a: Floats, b: Floats, most_deg: float) -> tuple[float, float]:
    """From two sides' `pair_distances`: the most noise on A, and on B, with which it could be as sharp as the other."""
    blurs_deg = np.linspace(-most_deg, most_deg, 2 * _STEPS - 1)
    possible = [not _differ(a, b, blur_deg).p < ALPHA for blur_deg in blurs_deg]
    if not any(possible):
        return most_deg, most_deg
    return max(float(blurs_deg[possible].max()), 0.0), max(float(-blurs_deg[possible].min()), 0.0)


def _differ(a: Floats, b: Floats, blur_deg: float) -> Interval:
    """Fieller's test of equal ratios, with A blurred by a positive amount and B by a negative one."""
    sides = _contrasts(a, max(blur_deg, 0)), _contrasts(b, max(-blur_deg, 0))
    (narrow_a, wide_a), (narrow_b, wide_b) = ([observer_mean(one).value for one in side] for side in sides)
    of_a = observer_mean(sides[0][0] * wide_b - sides[0][1] * narrow_b, of_pairs=True)
    of_b = observer_mean(sides[1][0] * wide_a - sides[1][1] * narrow_a, of_pairs=True)
    difference = of_a - of_b
    return Interval.students(narrow_a * wide_b - narrow_b * wide_a, difference.variance, difference.freedom)


def _contrasts(histograms: Floats, blur_deg: float) -> Floats:
    """For each observer, the narrow kernel less the middle one, and the middle one less the wide one."""
    variances, angles_deg = (
        _KERNELS_DEG[:, None] ** 2 + 2 * blur_deg**2,
        (np.arange(_BINS + 1) + 0.5) * _BIN_DEG,
    )
    kernels = np.exp(-(angles_deg**2) / (2 * variances)) / variances
    return divide(-np.diff(kernels, axis=0) @ histograms.T, histograms.sum(axis=1), np.nan)
