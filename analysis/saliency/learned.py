"""The learned model. In each view, gaze falls on the picture in proportion to exp(weights · features).

Each view's gaze is carried to the surface that it shows, and the views are added.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.saliency.features import FAMILIES, FAMILY_OF, KIND_OF, Sight, sight_of
from gazecast.analysis.saliency.weights import Weights

VISIBILITY = "visibility"
"""The part of a prediction that needs no weights: how much of the pictures a place takes up."""
PART_TITLES = {VISIBILITY: "Visibility", **{key: family.title for key, family in FAMILIES.items()}}
STRAY_SHARE = 0.02  # Of gaze, spread evenly, so that no place is ruled out.

_OF_SHAPE, _OF_PICTURE, _OF_VIEWPOINT = (kind == KIND_OF for kind in ("shape", "picture", "viewpoint"))


class Prediction:
    """`density` on the patches, in no particular unit, for one set of weights."""

    def __init__(self, sight: Sight, weights: Floats) -> None:
        self._sight, weights = sight, weights.astype(np.float32)
        self._starts = sight.glimpse_counts.cumsum() - sight.glimpse_counts
        pull = (sight.shape @ weights[_OF_SHAPE])[sight.patch] + sight.picture @ weights[_OF_PICTURE]
        glimpsed = np.exp(pull.clip(-30, 30)) * sight.projection
        self._in_view = glimpsed / self._per_glimpse(self._per_view(glimpsed * sight.glimpse_areas))
        stay = sight.view_shares * np.exp((sight.viewpoint @ weights[_OF_VIEWPOINT]).clip(-30, 30))
        self._added = self._in_view * self._per_glimpse(stay / stay.sum())
        self.density = self._per_patch(self._added)

    def gradient(self, by_density: Floats) -> Floats:
        """From the gradient by `density` of a loss that ignores its scale, that by the weights."""
        sight, by_weights = self._sight, np.empty(len(KIND_OF))
        by_pull = by_density[sight.patch] * self._added
        by_view = self._per_view(by_pull)
        by_pull -= self._in_view * sight.glimpse_areas * self._per_glimpse(by_view)
        by_weights[_OF_SHAPE] = self._per_patch(by_pull) @ sight.shape
        by_weights[_OF_PICTURE] = by_pull @ sight.picture
        by_weights[_OF_VIEWPOINT] = by_view @ sight.viewpoint
        return by_weights

    def _per_view(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self._starts))

    def _per_glimpse(self, values: Floats) -> Floats:
        return np.repeat(values, self._sight.glimpse_counts)

    def _per_patch(self, values: Floats) -> Floats:
        return np.bincount(self._sight.patch, values, len(self._sight.patches)).astype(np.float32)


def relative_density(sight: Sight, weights: Floats) -> Floats:
    """On the patches, as a multiple of the mean."""
    density = Prediction(sight, weights).density.astype(float)
    return np.asarray((1 - STRAY_SHARE) * density * sight.patches.areas.sum() + STRAY_SHARE)


@single_threaded_blas()
def learned_map(viewing: Viewing, model: Weights, part: str = "", progress: Progress = silent) -> Floats:
    """The predicted gaze density at the vertices as a multiple of its mean, or one part's contribution.

    A contribution is log₂ of the prediction over the prediction without that part.
    """
    weights, _ = model.for_mesh(viewing.mesh)

    def compute() -> cache.Arrays:
        sight = sight_of(viewing, progress)
        if not part:
            return {"map": sight.patches.at_vertices(relative_density(sight, weights))}
        with_it, without = map(sight.patches.at_vertices, _with_and_without(sight, weights, part))
        return {"map": np.log2(with_it / without)}

    seen = viewing.mesh.digest, viewing.up, viewing.eyes, viewing.shares
    return cache.stored(("learned", *seen, weights, part), compute)["map"]


@dataclass(frozen=True, eq=False)
class Contributions:
    parts: list[str]
    """The keys of the table's rows."""
    table: pl.DataFrame
    """`gaze_moved_percent` is the share of the predicted gaze that lands elsewhere without the feature."""


@single_threaded_blas()
def contributions(viewing: Viewing, model: Weights, progress: Progress = silent) -> Contributions:
    """How much each family of features shapes the prediction on this object, the largest first."""
    weights, _ = model.for_mesh(viewing.mesh)
    sight = sight_of(viewing, progress)
    moved = {
        part: 50
        * np.average(np.abs(np.subtract(*_with_and_without(sight, weights, part))), 0, sight.patches.areas)
        for part in PART_TITLES
    }
    parts = sorted(moved, key=lambda part: -moved[part])
    meanings = {VISIBILITY: "How often and how squarely a place is seen."} | {
        key: family.meaning for key, family in FAMILIES.items()
    }
    rows = [(PART_TITLES[part], float(moved[part]), meanings[part]) for part in parts]
    return Contributions(
        parts, pl.DataFrame(rows, ["feature", "gaze_moved_percent", "meaning"], orient="row")
    )


def _with_and_without(sight: Sight, weights: Floats, part: str) -> tuple[Floats, Floats]:
    if part == VISIBILITY:
        return relative_density(sight, 0 * weights), np.ones(len(sight.patches))
    return relative_density(sight, weights), relative_density(sight, weights * (part != FAMILY_OF))
