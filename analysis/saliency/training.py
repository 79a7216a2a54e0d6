"""Fitting the learned model's weights, with features and penalty chosen by nested validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, divide, is_constant
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.saliency.features import FAMILY_OF, KIND_OF, Sight
from gazecast.analysis.saliency.patches import gaussian_weights
from gazecast.analysis.saliency.prediction import Glimpses, Sparse, loss_and_gradient

_PROBES = 1500
_GAZE_SIGMA, _PATCH_SIGMAS = 0.015, 0.75  # In diagonals, and in patch sizes.
_CURVATURE = (
    1.5  # The loss curves about this many times as the features' covariance. It only guides the search.
)
_FLAT = 0.01  # A search ends at this slope, from which the loss could fall by about 0.00005 more.
_BLOCKS = 5
_MOST_FOLDS = (
    6 * _BLOCKS
)  # More shapes are left out several at a time, or the work would grow with their square.

FEATURE_SETS = {
    "all": np.ones(len(KIND_OF), bool),
    "local": ~np.isin(FAMILY_OF, ["protrusion", "spectrum", "symmetry"]),
    "picture": KIND_OF != "shape",
}


class Setting(NamedTuple):
    features: str
    """The set whose weights may leave their start."""
    penalty: float
    """On the squared distance from the start, against the loss summed over shapes."""


SETTINGS = [Setting(features, penalty) for features in FEATURE_SETS for penalty in (10.0, 2.5, 0.6)]
_UNVALIDATED = Setting("all", 2.5)


@dataclass(frozen=True, eq=False)
class Example:
    """One object in one view, with its gaze density at probes that are spread evenly over it."""

    glimpses: Glimpses
    to_probes: Sparse
    """It smooths values on their patches as the gaze was smoothed."""
    gaze: Floats
    covariance: Floats
    """Of the features. It knows nothing of the gaze."""

    @staticmethod
    def of(sight: Sight, mesh: Mesh, density: Floats) -> "Example | None":
        """From a density at the vertices of a fine mesh, NaN where unknown. None if there is nothing to learn."""
        patches, known = sight.patches, np.isfinite(density)
        probes = patches.centres[patches.spaced(_PROBES)]
        points = patches.stance.from_mesh(mesh.vertices)
        amount, coverage = (
            gaussian_mean(points, values, mesh.vertex_areas, _GAZE_SIGMA, at=probes)
            for values in (np.where(known, density, 0), 1.0 * known)
        )
        kept = coverage > 0.5
        if is_constant(gaze := (amount[kept] / coverage[kept]).clip(0)):
            return None
        weights = (
            gaussian_weights(probes[kept], patches.centres, _PATCH_SIGMAS * float(patches.size))
            * patches.areas
        )
        glimpses = Glimpses.of(sight)
        matrix = (scipy.sparse.diags_array(divide(1.0, weights.sum(axis=1))) @ weights).tocsr()[
            :, glimpses.patches
        ]
        to_probes = (
            matrix.indptr.astype(np.uint32),
            matrix.indices.astype(np.uint32),
            matrix.data.astype(np.float32),
        )
        return Example(glimpses, to_probes, gaze / gaze.sum(), glimpses.covariance())

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """With its gradient."""
        return loss_and_gradient(
            self.glimpses, self.to_probes, self.gaze, weights.astype(np.float32, copy=False)
        )


Shape = Sequence[Example]
"""The examples that are left out together. They count as much as those of any other shape."""


class Trained(NamedTuple):
    overall: Floats
    setting: Setting
    left_out: Floats
    """A row for each shape. Neither these weights nor their setting saw its gaze."""


def train(shapes: Sequence[Shape], start: Floats, progress: Progress) -> Trained:
    block = np.arange(len(shapes)) % _BLOCKS
    blocks = list(range(block.max() + 1))

    fitted: dict[tuple[tuple[int, ...], Setting], Floats] = {}

    def validate(held_out: tuple[int, ...]) -> Floats:
        """For each setting and held-out shape, the loss of a fit to the other blocks."""
        losses, held = np.zeros((len(SETTINGS), len(shapes))), np.isin(block, held_out)
        rest, weights = [shapes[index] for index in np.flatnonzero(~held).tolist()], start
        for row, setting in enumerate(SETTINGS):
            weights = fitted[held_out, setting] = fit_weights(rest, start, setting, weights)
            losses[row, held] = [
                _loss([shapes[index]], weights)[0] for index in np.flatnonzero(held).tolist()
            ]
        return losses

    splits = [held for size in (1, 2) if size < len(blocks) for held in combinations(blocks, size)]
    validated = in_threads(validate, splits, portion(progress, 0, 0.85), "Choosing features and penalty")
    losses = dict(zip(splits, validated, strict=True))

    def choose(excluded: tuple[int, ...]) -> Setting:
        """By validation over the other blocks, in which the excluded one is neither fitted nor scored."""
        scored = ~np.isin(block, excluded)
        inner = [
            found[:, scored].sum(axis=1)
            for held, found in losses.items()
            if len(held) == len(excluded) + 1 and set(excluded) <= set(held)
        ]
        return SETTINGS[int(np.argmin(sum(inner)))] if inner else _UNVALIDATED

    fold = np.arange(len(shapes)) % _MOST_FOLDS

    def without(left_out: int | None) -> Floats:
        """The search begins at the fit without this fold's whole block, which saw none of its gaze either."""
        held_out = () if left_out is None else (left_out % _BLOCKS,)
        rest, setting = (
            [shapes[index] for index in np.flatnonzero(fold != left_out).tolist()],
            choose(held_out),
        )
        return fit_weights(rest, start, setting, fitted.get((held_out, setting), start))

    overall, *by_fold = in_threads(
        without, [None, *range(fold.max() + 1)], portion(progress, 0.85, 1), "Fitting without each object"
    )
    return Trained(overall, choose(()), np.array(by_fold)[fold])


def fit_weights(shapes: Sequence[Shape], start: Floats, setting: Setting, guess: Floats) -> Floats:
    """The weights near `start` with the least loss. The search begins at `guess`."""
    if not shapes:
        return start
    free, penalty = FEATURE_SETS[setting.features], setting.penalty / len(shapes)
    # Along these directions the loss curves about equally, which halves the steps of the search.
    covariance = np.mean([example.covariance for shape in shapes for example in shape], axis=0)
    curvature = _CURVATURE * covariance[np.ix_(free, free)] + 2 * penalty * np.eye(free.sum())
    directions = np.zeros((free.sum(), len(start)))
    directions[:, free] = np.linalg.inv(np.linalg.cholesky(curvature))
    origin = np.where(free, guess, start)

    def objective(steps: Floats) -> tuple[float, Floats]:
        weights = origin + steps @ directions
        (loss, gradient), change = _loss(shapes, weights), weights - start
        return float(loss + penalty * change @ change), directions @ (gradient + 2 * penalty * change)

    options = {"maxiter": 60, "gtol": _FLAT, "norm": 2}
    found = scipy.optimize.minimize(
        objective, np.zeros(len(directions)), jac=True, method="BFGS", options=options
    )
    return np.asarray(origin + found.x @ directions)


def _loss(shapes: Sequence[Shape], weights: Floats) -> tuple[float, Floats]:
    """The mean over the shapes, with its gradient."""
    weights = weights.astype(np.float32)
    losses, gradients = zip(*(example.loss(weights) for shape in shapes for example in shape), strict=True)
    shares = np.array([1 / (len(shapes) * len(shape)) for shape in shapes for _ in shape])
    return float(shares @ losses), shares @ gradients
