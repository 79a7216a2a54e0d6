"""How much noisier one side's gaze may be than the other's, judged by how sharp the spots in it are.

An error counts by its length on the object, so the same tracker is worse from farther away. Lengths are given as the
angles that they make at one distance for both sides.

Noise of s on both fixations of a pair acts as a Gaussian kernel of √(h² + 2s²) in place of h. Two differences among
three kernels tell a spot's width by their ratio, whatever its share of the gaze and the level of the rest.
"""

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, divide, dot, length, unit
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.stats import shares
from gazecast.analysis.stats.crossed import Interval, observer_mean
from gazecast.analysis.stats.pvalues import ALPHA

_KERNELS_DEG = np.array([0.6, 1.3, 2.6])
_BIN_DEG, _BINS = 0.1, 150
_MOST_FIXATIONS = 1000  # Of one side on one object, since every pair is measured.
_STEPS = 41


def viewing_distance(gaze: ObjectGaze) -> float:
    return float(np.median(length(gaze.points.point - gaze.fixations.eye)[gaze.points.landed]))


def pair_distances(
    gaze: ObjectGaze, sample: shares.Sample, distance: float, rng: np.random.Generator
) -> Floats:
    """For each observer, a histogram of the gaps to others' fixations with a like view, as seen from `distance`."""
    rows = rng.permutation(len(gaze))[:_MOST_FIXATIONS]
    eyes, directions, observer = (
        gaze.fixations.eye[rows],
        gaze.fixations.direction[rows],
        sample.observer[rows],
    )
    # Misses count too, or a noisy tracker would seem sharp on thin parts.
    middle = gaze.points.point[gaze.points.landed].mean(axis=0)
    reached = np.where(gaze.points.landed[rows, None], gaze.points.point[rows], middle)
    points = eyes + dot(reached - eyes, directions)[:, None] * directions
    squares = scipy.spatial.distance.cdist(points, points, "sqeuclidean")
    along = directions @ points.T - (directions * points).sum(axis=1)[:, None]
    angles_deg = np.degrees(np.sqrt((squares - along**2).clip(0)) / distance)
    weights = shares.alike(unit(middle - eyes)) * (observer[:, None] != observer)
    cells = observer[:, None] * (_BINS + 1) + np.minimum(angles_deg / _BIN_DEG, _BINS).astype(int)
    return np.bincount(cells.ravel(), weights.ravel(), sample.count * (_BINS + 1)).reshape(sample.count, -1)


def plausible_blurs_deg(a: Floats, b: Floats, most_deg: Floats) -> Floats:
    """From two sides' `pair_distances`: the most noise on A, and on B, with which it could be as sharp as the other."""
    plain = _contrasts(a, 0), _contrasts(b, 0)
    on_a, on_b = np.linspace(most_deg, 0, _STEPS).T
    largest = [
        next((blur for blur in on_a if _may_be_alike(_contrasts(a, blur), plain[1])), np.nan),
        next((blur for blur in on_b if _may_be_alike(plain[0], _contrasts(b, blur))), np.nan),
    ]
    return most_deg if np.isnan(largest).all() else np.nan_to_num(largest)


def _may_be_alike(a: Floats, b: Floats) -> bool:
    """Fieller's test that two sides' `_contrasts` have the same ratio."""
    (narrow_a, wide_a), (narrow_b, wide_b) = ([observer_mean(one).value for one in side] for side in (a, b))
    of_a = observer_mean(a[0] * wide_b - a[1] * narrow_b, of_pairs=True)
    of_b = observer_mean(b[0] * wide_a - b[1] * narrow_a, of_pairs=True)
    difference, value = of_a - of_b, narrow_a * wide_b - narrow_b * wide_a
    return not Interval.students(value, difference.variance, difference.freedom).p < ALPHA


def _contrasts(histograms: Floats, blur_deg: float) -> Floats:
    """For each observer, the narrow kernel less the middle one, and the middle one less the wide one."""
    variances, angles_deg = (
        _KERNELS_DEG[:, None] ** 2 + 2 * blur_deg**2,
        (np.arange(_BINS + 1) + 0.5) * _BIN_DEG,
    )
    kernels = np.exp(-(angles_deg**2) / (2 * variances)) / variances
    return divide(-np.diff(kernels, axis=0) @ histograms.T, histograms.sum(axis=1), np.nan)
