"""Saliency scores on a surface. Maps are densities, and every mean is weighted by area.

With equal areas these are the definitions of the MIT benchmark and of pysaliency.
"""

from typing import Literal

import numpy as np

from gazecast.analysis.core.arrays import Floats, sum_by

# The benchmark guards each pixel's mass by 2e-16. As a multiple of the mean, a guard is the same on every mesh.
_LEAST_DENSITY = 1e-12
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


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
    below = sum(
        sum_by(np.searchsorted(levels, model[drawn], side), negatives[drawn], len(levels) + 1).cumsum()
        for side in _SIDES
    )
    return np.asarray(np.asarray(below)[level] / (2 * negatives.sum()))


def auc(model: Floats, gaze: Floats, negatives: Floats) -> float:
    """The chance that a fixated place is rated above one drawn from `negatives`."""
    fixated = np.flatnonzero(gaze)
    return float(np.average(ranks(model, model[fixated], negatives), weights=gaze[fixated]))


def bits_gained(model: Floats, baseline: Floats, areas: Floats) -> Floats:
    """At each place, the bits that the model saves over the baseline on a fixation there."""
    ours, theirs = (
        values / np.average(values, weights=areas) + _LEAST_DENSITY for values in (model, baseline)
    )
    return np.asarray(np.log2(ours / theirs))


def information_gain(model: Floats, baseline: Floats, gaze: Floats, areas: Floats) -> float:
    """Bits per fixation that the model saves over the baseline."""
    return float(np.average(bits_gained(model, baseline, areas), weights=gaze))
