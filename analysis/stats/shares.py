"""A place's share of gaze, against chance and between two sides. Observers are the sample, never their fixations.

All arrays have an entry for each fixation. `inside` is 1 where it lies in the place, or the chance that it does.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, groups
from gazecast.analysis.stats.crossed import Estimate, by_observer, observer_mean

# Eyes this far apart, seen from the object, have much the same parts of it in view.
ALIKE_DEG = 10.0
_LEAST_EXPOSURE = 1e-4  # A place that was thought hidden can still be hit, at its rim.


@dataclass(frozen=True, eq=False)
class Sample:
    """Whose the fixations are."""

    observer: Ints
    count: int
    """Of the study's observers."""
    correlation: float = 0.0
    """Between two of an observer's fixations lying in the place."""

    def equally(self, weights: Floats) -> Floats:
        """The weights scaled so that each observer's add up to 1."""
        return divide(weights, np.bincount(self.observer, weights, self.count)[self.observer])

    def mean(self, values: Floats, weights: Floats, chance: Floats | None = None) -> Estimate:
        """The weighted mean. For values that vary as draws with this `chance` do, its variance is at least theirs."""
        totals = np.bincount(self.observer, weights, self.count)
        found = observer_mean(by_observer(values, weights, self.observer, self.count), totals)
        if chance is None:
            return found
        shares = divide(weights, weights.sum())
        errors = shares * np.sqrt((chance * (1 - chance)).clip(0))
        together = np.bincount(self.observer, errors)
        least = (1 - self.correlation) * errors @ errors + self.correlation * together @ together
        # Where nobody looked, one fixation more is still well possible.
        least = max(least, (shares @ shares) ** 2)
        return dataclasses.replace(found, least_variance=float(least))


def beyond_chance(sample: Sample, inside: Floats, weights: Floats, exposure: Floats) -> Estimate:
    """The mean observer's share of gaze in a place, less its share of what they had in view."""
    return sample.mean(inside - exposure, sample.equally(weights), exposure)


def share_difference(
    samples: Sequence[Sample], inside: Floats, weights: Floats, exposure: Floats, in_a: Bools
) -> Estimate:
    """Side A's share less side B's, beyond what the place's exposure to each explains. Each side has a sample."""
    expected = _expected(inside, weights, exposure)
    a, b = (
        sample.mean(inside - expected, weights * side, expected)
        for sample, side in zip(samples, (in_a, ~in_a), strict=True)
    )
    return a - b


def alike(directions: Floats) -> Floats:
    """For each pair of unit directions, 1 if they are the same, falling to 0 as they part."""
    return np.asarray(np.exp((directions @ directions.T - 1) / np.radians(ALIKE_DEG) ** 2))


def balanced(weights: Floats, in_a: Bools, view: Ints, likeness: Floats, step: Ints | None = None) -> Floats:
    """Weights under which both sides saw the object alike: the overlap weights of Li, Morgan and Zaslavsky (2018).

    Each side's are scaled to a sum of 1, and then by the other side's part in the gaze from like views, at the same
    `step` of the trial. What one side alone saw drops out. They add up to 1 if the sides' views are the same.
    """
    step = np.zeros(len(weights), int) if step is None else step
    side = in_a.astype(int)
    weights = divide(weights, np.bincount(side, weights, 2)[side])
    masses = np.zeros((2, len(likeness), step.max(initial=0) + 1))
    np.add.at(masses, (side, view, step), weights)
    near = likeness @ masses
    return np.asarray(weights * divide(near[1 - side, view, step], near.sum(axis=0)[view, step]))


def not_yet_seen(inside: Floats, trial: Ints) -> tuple[Floats, Ints]:
    """The chance that no earlier fixation of its trial lay in the place, and how many there were. Rows are in order."""
    unseen, step = np.ones(len(inside)), np.zeros(len(inside), int)
    for rows in groups(trial):
        unseen[rows[1:]], step[rows] = np.cumprod(1 - inside[rows[:-1]]), np.arange(len(rows))
    return unseen, step


def _expected(inside: Floats, weights: Floats, exposure: Floats) -> Floats:
    """Each fixation's chance of the place, if that multiplies the odds of its exposure by the same for everyone."""
    share = float(divide(weights @ inside, weights.sum()))
    if not 1e-9 < share < 1 - 1e-9:
        return np.full(len(inside), round(share))
    odds = scipy.special.logit(exposure.clip(_LEAST_EXPOSURE, 1 - _LEAST_EXPOSURE))
    shift = scipy.optimize.brentq(
        lambda shift: np.average(scipy.special.expit(odds + shift), weights=weights) - share, -40, 40
    )
    return np.asarray(scipy.special.expit(odds + shift))
