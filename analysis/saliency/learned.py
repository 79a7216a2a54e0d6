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
from gazecast.analysis.saliency.features import FAMILIES, FAMILY_OF, Sight, sight_of
from gazecast.analysis.saliency.prediction import STRAY_SHARE, predicted_density
from gazecast.analysis.saliency.weights import Weights

VISIBILITY = "visibility"
"""The part of a prediction that needs no weights: how much of the pictures a place takes up."""
PART_TITLES = {VISIBILITY: "Visibility", **{key: family.title for key, family in FAMILIES.items()}}


def relative_density(sight: Sight, weights: Floats) -> Floats:
    """On the patches, as a multiple of the mean."""
    density = predicted_density(sight, weights)
    return np.asarray((1 - STRAY_SHARE) * density * sight.patches.areas.sum() + STRAY_SHARE)


@single_threaded_blas()
def learned_map(viewing: Viewing, model: Weights, part: str = "", progress: Progress = silent) -> Floats:
    """The predicted gaze density at the vertices as a multiple of its mean, or one part's contribution.

    A contribution is log₂ of the prediction over the prediction without that part.
    """
    if viewing.viewpoints:  # The front plays no part, so models that differ only in that share their map.
        model = model.without_front()
    weights, _ = model.for_mesh(viewing.mesh)

    def compute() -> cache.Arrays:
        sight = sight_of(viewing, progress)
        if not part:
            return {"map": sight.patches.at_vertices(relative_density(sight, weights))}
        with_it, without = map(sight.patches.at_vertices, _with_and_without(sight, weights, part))
        return {"map": np.log2(with_it / without)}

    seen = viewing.mesh.digest, viewing.up, viewing.eyes, viewing.shares
    return cache.stored(("learned", *seen, weights + 0.0, part), compute)["map"]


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
