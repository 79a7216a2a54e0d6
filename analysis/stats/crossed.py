"""Means and differences whose intervals treat observers as a sample, and objects as another.

The variance over both follows Obuchowski and Rockette (1995): the scatter of the objects' estimates, plus the
covariance that they have from sharing observers. In a complete design that is the two-way analysis of variance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide
from gazecast.analysis.stats.pvalues import ALPHA


class Interval(NamedTuple):
    """A value, its 95% interval, and the two-sided p of its being zero. What is unknown is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    @staticmethod
    def students(value: float, variance: float, freedom: float) -> "Interval":
        if not (freedom > 0 and variance >= 0):
            return Interval(value)
        if variance == 0:
            return Interval(value, value, value, 1.0 if value == 0 else math.nan)
        error = math.sqrt(variance)
        margin = error * float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2))
        p = 2 * float(scipy.special.stdtr(freedom, -abs(value) / error))
        return Interval(value, value - margin, value + margin, p)

    def widened(self, others: Sequence["Interval"]) -> "Interval":
        """This value, with an interval and a p that hold whichever of them all is the right one."""
        values, lows, highs, ps = np.array([self, *others]).T
        agree = (values > 0).all() or (values < 0).all()
        p = float(ps.max()) if agree or np.isnan(ps).any() else 1.0
        return Interval(self.value, float(lows.min()), float(highs.max()), p)

    def columns(self, name: str) -> dict[str, object]:
        return {name: self.value, "low": self.low, "high": self.high, "p": self.p}


@dataclass(frozen=True, eq=False)
class Estimate:
    """A number from a sample of observers. The arrays have an entry for each observer of the study."""

    value: float
    errors: Floats
    """Each observer's part in its sampling error. Their squares add up to its variance."""
    present: Bools
    freedom: float
    least_variance: float = 0.0
    """What chance alone would give. A few observers can agree by luck, as when none of them looks at a small region."""

    @property
    def variance(self) -> float:
        return max(float(self.errors @ self.errors), self.least_variance)

    @property
    def interval(self) -> Interval:
        return Interval.students(self.value, self.variance, self.freedom)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired for those who are in both. Without any, it is Welch's test."""
        freedom = min(self.freedom, other.freedom)
        if freedom > 0 and not (self.present & other.present).any():
            freedom = _satterthwaite([self.variance, other.variance], [self.freedom, other.freedom])
        return Estimate(
            self.value - other.value,
            self.errors - other.errors,
            self.present | other.present,
            freedom,
            self.least_variance + other.least_variance,
        )


def observer_mean(values: Floats, weights: Floats | None = None, *, of_pairs: bool = False) -> Estimate:
    """The mean of one value for each observer, which is NaN for those who have none.

    With `of_pairs`, each value is that observer's mean over their pairs with the others, so it moves the others' too.
    """
    weights = np.isfinite(values) * (1.0 if weights is None else weights)
    shares, present = divide(weights, weights.sum()), weights > 0
    count, known = int(present.sum()), np.where(present, values, 0.0)
    mean = float(shares @ known) if count else math.nan
    if count < (3 if of_pairs else 2):
        return Estimate(mean, np.zeros(len(values)), present, 0.0)
    errors = divide(shares * (known - mean), np.sqrt(1 - shares))
    if of_pairs:
        errors *= 2 * (count - 1) / (count - 2)  # As leaving out one observer at a time gives.
    return Estimate(mean, errors, present, 1 / float(shares @ shares) - 1)


def by_observer(values: Floats, weights: Floats, observer: Ints, count: int) -> Floats:
    """Each of `count` observers' weighted mean of their values, or NaN."""
    totals = np.bincount(observer, np.where(weights > 0, values * weights, 0.0), count)
    return divide(totals, np.bincount(observer, weights, count), np.nan)


def averaged(parts: Sequence[Estimate]) -> Estimate:
    """The mean of fixed things, such as an object's views. Observers may be in any of them."""
    present = np.any([part.present for part in parts], axis=0)
    freedom_each = np.mean([part.freedom / max(part.present.sum(), 1) for part in parts])
    return Estimate(
        float(np.mean([part.value for part in parts])),
        np.mean([part.errors for part in parts], axis=0),
        present,
        float(freedom_each * present.sum()),
        sum(part.least_variance for part in parts) / len(parts) ** 2,
    )


def over_both(objects: Sequence[Estimate], common_error: float = 0.0) -> Interval:
    """The mean of one estimate for each object, for new observers on new objects.

    One object stands for itself, and without observers' errors this is Student's interval over the objects.
    `common_error` is the standard deviation of an error that they all share, which no number of them averages out.
    """
    mean, count = averaged(objects), len(objects)
    if count == 1:
        return Interval.students(mean.value, mean.variance + common_error**2, mean.freedom)
    of_objects = float(np.var([one.value for one in objects], ddof=1)) / count
    if mean.freedom == 0:
        return Interval.students(mean.value, of_objects + common_error**2, count - 1)
    within = sum(float(one.errors @ one.errors) for one in objects) / count**2
    covariance = (float(mean.errors @ mean.errors) - within) * count / (count - 1)
    # Neither sample can make the mean surer than the other alone says.
    variance = max(of_objects + covariance, of_objects, mean.variance)
    freedom = float(divide(variance**2, of_objects**2 / (count - 1) + mean.variance**2 / mean.freedom))
    return Interval.students(
        mean.value, variance + common_error**2, max(freedom, min(count - 1, mean.freedom))
    )


def sampled(objects: Sequence[Estimate]) -> str:
    """What `over_both` takes as samples."""
    if not any(one.freedom > 0 for one in objects):
        return "objects"
    return "observers and objects" if len(objects) > 1 else "observers"


def wilson_band(share: Floats, count: Floats | float) -> tuple[Floats, Floats]:
    """The 95% interval of a share of so many independent cases. It has a width at 0 and at 1 too."""
    z2 = divide(float(scipy.special.ndtri(1 - ALPHA / 2)) ** 2, count, np.nan)
    margin = np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return (share + z2 / 2 - margin) / (1 + z2), (share + z2 / 2 + margin) / (1 + z2)


def _satterthwaite(variances: Sequence[float], freedoms: Sequence[float]) -> float:
    spread = sum(variance**2 / freedom for variance, freedom in zip(variances, freedoms, strict=True))
    return sum(variances) ** 2 / spread if spread else min(freedoms)
