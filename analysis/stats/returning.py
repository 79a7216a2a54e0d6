"""How far observers return to places of their own, which makes many fixations tell no more than a few."""

from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, divide

MOST_FIXATIONS = 600  # Every pair is measured.


class Gaps(NamedTuple):
    """The distances between pairs of fixations, in order. They are infinite between objects."""

    own: Floats
    """Of one observer."""
    others: Floats

    @staticmethod
    def of(points: Floats, on_object: Ints, observer: Ints) -> "Gaps":
        one, other = np.triu_indices(len(points), 1)
        gaps = np.where(on_object[one] == on_object[other], scipy.spatial.distance.pdist(points), np.inf)
        is_own = observer[one] == observer[other]
        return Gaps(np.sort(gaps[is_own]), np.sort(gaps[~is_own]))

    def correlation(self, share: float) -> float:
        """Between two of an observer's fixations lying in a place, for any place that holds this share of gaze.

        The place itself cannot tell: if it is nobody's own, they all look alike there.
        """
        others = self.others[np.isfinite(self.others)]
        if not (len(self.own) and len(others)):
            return float(np.isfinite(self.own).mean()) if len(self.own) else 0.0
        radius = others[min(int(min(share, 1 - share) * len(self.others)), len(others) - 1)]
        own, by_chance = (np.searchsorted(gaps, radius, "right") / len(gaps) for gaps in self)
        return max(float(divide(own - by_chance, 1 - by_chance)), 0.0)
