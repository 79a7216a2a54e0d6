"""Fitting the learned model's weights, with features and penalty chosen by nested validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, divide, is_constant
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.saliency.features import FAMILY_OF, KIND_OF, Sight
from gazecast.analysis.saliency.learned import STRAY_SHARE, Prediction
from gazecast.analysis.saliency.patches import gaussian_weights

_PROBES = 1500
_GAZE_SIGMA, _PATCH_SIGMAS = 0.015, 0.75  # In diagonals, and in patch sizes.
_LIKELIHOOD_SHARE = 0.5  # Correlation alone heeds only the peaks.
_BLOCKS = 5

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

    sight: Sight
    to_probes: Any
    """A sparse matrix that smooths values on the patches as the gaze was smoothed."""
    gaze: Floats

    @staticmethod
    def of(sight: Sight, mesh: Mesh, density: Floats) -> "Example | None":
        """From a density at the vertices of a fine mesh, NaN where unknown. None if there is nothing to learn."""
        patches, known = sight.patches, np.isfinite(density)
        probes = patches.centres[patches.spaced(_PROBES)]
        points, nothing = np.vstack([patches.stance.from_mesh(mesh.vertices), probes]), np.zeros(_PROBES)
        areas = np.append(mesh.vertex_areas, nothing)
        amount, coverage = (
            gaussian_mean(points, np.append(values, nothing), areas, _GAZE_SIGMA)[-_PROBES:]
            for values in (np.where(known, density, 0), known)
        )
        kept = coverage > 0.5
        if is_constant(gaze := (amount[kept] / coverage[kept]).clip(0)):
            return None
        weights = (
            gaussian_weights(probes[kept], patches.centres, _PATCH_SIGMAS * float(patches.size))
            * patches.areas
        )
        to_probes = scipy.sparse.diags_array(divide(1.0, weights.sum(axis=1))) @ weights
        return Example(sight, to_probes.tocsr().astype(np.float32), gaze / gaze.sum())

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Minus the correlation and a share of the log likelihood, with its gradient."""
        prediction = Prediction(self.sight, weights)
        values = (self.to_probes @ prediction.density).astype(float) + 1e-12
        centred, gaze = values - values.mean(), self.gaze - self.gaze.mean()
        size, gaze = np.linalg.norm(centred) + 1e-4 * values.mean(), gaze / np.linalg.norm(gaze)
        correlation = centred @ gaze / size
        floored = values + STRAY_SHARE * values.mean()
        likelihood = self.gaze @ np.log(floored / floored.mean())
        by_floored = self.gaze / floored - 1 / floored.sum()
        by_values = (gaze - correlation * centred / size) / size
        by_values += _LIKELIHOOD_SHARE * (by_floored + STRAY_SHARE * by_floored.mean())
        gradient = prediction.gradient(by_values.astype(np.float32) @ self.to_probes)
        return -float(correlation + _LIKELIHOOD_SHARE * likelihood), -gradient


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

    def validate(held_out: tuple[int, ...]) -> Floats:
        """For each setting and held-out shape, the loss of a fit to the other blocks."""
        losses, held = np.zeros((len(SETTINGS), len(shapes))), np.isin(block, held_out)
        rest, weights = [shapes[index] for index in np.flatnonzero(~held).tolist()], start
        for row, setting in enumerate(SETTINGS):
            weights = fit_weights(rest, start, setting, weights)
            losses[row, held] = [_loss(shapes[index], weights)[0] for index in np.flatnonzero(held).tolist()]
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

    fits = [(shapes, choose(()))] + [
        ([*shapes[:index], *shapes[index + 1 :]], choose((int(block[index]),)))
        for index in range(len(shapes))
    ]
    overall, *left_out = in_threads(
        lambda fit: fit_weights(fit[0], start, fit[1], start),
        fits,
        portion(progress, 0.85, 1),
        "Fitting without each object",
    )
    return Trained(overall, fits[0][1], np.array(left_out))


def fit_weights(shapes: Sequence[Shape], start: Floats, setting: Setting, guess: Floats) -> Floats:
    """The weights near `start` with the least loss. The search begins at `guess`."""
    if not shapes:
        return start
    free, weights = FEATURE_SETS[setting.features], start.copy()

    def objective(change: Floats) -> tuple[float, Floats]:
        weights[free] = start[free] + change
        loss, gradient = _mean([_loss(shape, weights) for shape in shapes])
        penalty = setting.penalty / len(shapes)
        return float(loss + penalty * change @ change), gradient[free] + 2 * penalty * change

    options = {"maxiter": 60, "ftol": 5e-5}
    found = scipy.optimize.minimize(
        objective, (guess - start)[free], jac=True, method="L-BFGS-B", options=options
    )
    weights[free] = start[free] + found.x
    return weights


def _loss(shape: Shape, weights: Floats) -> tuple[float, Floats]:
    return _mean([example.loss(weights) for example in shape])


def _mean(parts: list[tuple[float, Floats]]) -> tuple[float, Floats]:
    losses, gradients = zip(*parts, strict=True)
    return float(np.mean(losses)), np.mean(gradients, axis=0)
