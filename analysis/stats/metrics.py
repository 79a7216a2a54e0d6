"""Saliency scores on a surface. Maps are densities, and every mean is weighted by area.

With equal areas these are the definitions of the MIT benchmark and of pysaliency.
"""

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.parallel import kernel

# The benchmark guards each pixel's mass by 2e-16. As a multiple of the mean, a guard is the same on every mesh.
_LEAST_DENSITY = 1e-12


def mean(values: Floats, areas: Floats) -> float:
    return float(values @ areas / areas.sum())


def standardised(values: Floats, areas: Floats) -> Floats:
    centred = values - mean(values, areas)
    return np.asarray(centred * (1 / np.sqrt(mean(centred**2, areas))))


def masses(density: Floats, areas: Floats) -> Floats:
    """Each vertex's share of a density that is nowhere negative."""
    return np.asarray(density * areas * (1 / (density @ areas)))


def correlation(model: Floats, human: Floats, areas: Floats) -> float:
    return mean(standardised(model, areas) * standardised(human, areas), areas)


def similarity(model: Floats, human: Floats, areas: Floats) -> float:
    return float(np.minimum(masses(model, areas), masses(human, areas)).sum())


def kl_divergence(model: Floats, human: Floats, areas: Floats) -> float:
    """In nats, with the human map as the reference."""
    return float(masses(human, areas) @ bits_gained(human, model, areas) * np.log(2))


def nss(model: Floats, gaze: Floats, areas: Floats) -> float:
    """`gaze` is the fixations or the dwell at each vertex."""
    return float(np.average(standardised(model, areas), weights=gaze))


def ranks(model: Floats, values: Floats, negatives: Floats) -> Floats:
    """For each of `values`, the chance that it is above the model at a place drawn from `negatives`.

    A tie counts half.
    """
    levels, level = np.unique(values, return_inverse=True)
    drawn = np.flatnonzero(negatives)
    below = _weights_below(levels.astype(float), model[drawn].astype(float), negatives[drawn].astype(float))
    return np.asarray(below[level] / negatives.sum())


@kernel
def _weights_below(levels: Floats, values: Floats, weights: Floats) -> Floats:
    """For each of the ascending levels, the weight of the values below it, and half that of those at it."""
    steps = np.zeros(len(levels) + 1)
    for at in range(len(values) if len(levels) else 0):
        # A bisection without branches, for the last level that is not above the value.
        low, size = 0, len(levels)
        while size > 1:
            half = size // 2
            low += half * (levels[low + half] <= values[at])
            size -= half
        steps[low + (levels[low] < values[at])] += weights[at] / 2
        steps[low + (levels[low] <= values[at])] += weights[at] / 2
    return np.cumsum(steps)


def auc(model: Floats, gaze: Floats, negatives: Floats) -> float:
    """The chance that a fixated place is rated above one drawn from `negatives`."""
    fixated = np.flatnonzero(gaze)
    return float(np.average(ranks(model, model[fixated], negatives), weights=gaze[fixated]))


def bits_gained(model: Floats, baseline: Floats, areas: Floats) -> Floats:
    """At each place, the bits that the model saves over the baseline on a fixation there."""
    ours, theirs = (
        values * (areas.sum() / (values @ areas)) + _LEAST_DENSITY for values in (model, baseline)
    )
    return np.asarray(np.log2(ours / theirs))


def information_gain(model: Floats, baseline: Floats, gaze: Floats, areas: Floats) -> float:
    """Bits per fixation that the model saves over the baseline."""
    return float(np.average(bits_gained(model, baseline, areas), weights=gaze))
