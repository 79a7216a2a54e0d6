"""Times until something happens, where in some trials it never does."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide
from gazecast.analysis.stats.crossed import wilson_band


class Waits(NamedTuple):
    """One entry for each trial."""

    time_s: Floats
    """Of the event, or else of the trial's end."""
    happened: Bools
    observer: Ints

    def only(self, trials: Bools) -> "Waits":
        return Waits(*(column[trials] for column in self))

    @property
    def censored(self) -> "scipy.stats.CensoredData":
        return scipy.stats.CensoredData.right_censored(self.time_s, ~self.happened)


class Curve(NamedTuple):
    time_s: Floats
    share: Floats
    """Of the trials in which it has happened by then."""
    low: Floats
    high: Floats

    def halfway_s(self, shares: Floats) -> float:
        """When these of its shares reach a half: NaN if they never do."""
        reached = self.time_s[shares >= 0.5 - 1e-12]
        return float(reached[0]) if len(reached) else math.nan


def kaplan_meier(waits: Waits, start_s: float) -> Curve:
    """From `start_s` to the last wait. The 95% band counts each observer once, however many trials they had."""
    time_s = np.unique([start_s, *waits.time_s[waits.happened], waits.time_s.max()])
    share = scipy.stats.ecdf(waits.censored).cdf.evaluate(time_s)
    lost = np.searchsorted(np.sort(waits.time_s[~waits.happened]), time_s)
    # Peto's effective size of the sample, which shrinks as trials end.
    at_risk = len(waits.time_s) - np.searchsorted(np.sort(waits.time_s), time_s)
    before = 1 - np.append(0, share[:-1])
    trials = np.where(lost > 0, divide(at_risk, before), len(waits.time_s))
    return Curve(
        time_s, share, *wilson_band(share, trials * len(np.unique(waits.observer)) / len(waits.time_s))
    )
