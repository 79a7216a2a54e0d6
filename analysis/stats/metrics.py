"""Saliency scores on a surface. Maps are densities, and every mean is weighted by area.

With equal areas these are the definitions of the MIT benchmark and of pysaliency.
"""

import numpy as np

from gazecast.analysis.core.arrays import Floats, sum_by

_EPSILON = 2.2204e-16  # The benchmark's guard against dividing by zero.


def standardised(values: Floats, areas: Floats) -> Floats:
    centred = values - np.average(values, weights=areas)
    return np.asarray(centred / np.sqrt(np.average(centred**2, weights=areas)))


def masses(density: Floats, areas: Floats) -> Floats:
    """Each vertex's share of a density that is nowhere negative."""
    return np.asarray(density * areas / (density @ areas))


def correlation(model: Floats, human: Floats, areas: Floats) -> float:
    return float(np.average(standardised(model, areas) * standardised(human, areas), weights=areas))


def similarity(model: Floats, human: Floats, areas: Floats) -> float:
    return float(np.minimum(masses(model, areas), masses(human, areas)).sum())


def kl_divergence(model: Floats, human: Floats, areas: Floats) -> float:
    """In nats, with the human map as the reference."""
    reference = masses(human, areas)
    return float(reference @ np.log(_EPSILON + reference / (masses(model, areas) + _EPSILON)))


def nss(model: Floats, gaze: Floats, areas: Floats) -> float:
    """`gaze` is the fixations or the dwell at each vertex."""
    return float(np.average(standardised(model, areas), weights=gaze))


def auc(model: Floats, gaze: Floats, negatives: Floats) -> float:
    """The chance that a fixated place is rated above one drawn from `negatives`. A tie counts half."""
    fixated = np.flatnonzero(gaze)
    levels, level = np.unique(model[fixated], return_inverse=True)
    up_to = np.append(0, sum_by(level, gaze[fixated], len(levels)).cumsum()) / gaze.sum()
    below = (
        up_to[np.searchsorted(levels, model, "left")] + up_to[np.searchsorted(levels, model, "right")]
    ) / 2
    return float(1 - np.average(below, weights=negatives))


def information_gain(model: Floats, baseline: Floats, gaze: Floats, areas: Floats) -> float:
    """Bits per fixation that the model saves over the baseline."""
    ratio = (masses(model, areas) + _EPSILON) / (masses(baseline, areas) + _EPSILON)
    return float(np.average(np.log2(ratio), weights=gaze))
