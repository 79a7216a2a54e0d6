"""Fixations on a picture, and their density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.arrays import Array, Floats, Texts

_SAMPLES_PER_SIGMA = 8
_REACH_SIGMAS = 3


@dataclass(frozen=True, eq=False)
class ImageFixations:
    observer: Texts
    position_px: Floats
    """Rows of x and y, from the top left."""
    duration_s: Floats
    onset_s: Floats
    """NaN where unknown."""

    @classmethod
    def none(cls) -> "ImageFixations":
        return cls(np.zeros(0, str), np.zeros((0, 2)), np.zeros(0), np.zeros(0))

    @classmethod
    def joined(cls, groups: Sequence["ImageFixations"]) -> "ImageFixations":
        columns = zip(*(vars(group).values() for group in [cls.none(), *groups]), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.duration_s)

    def __getitem__(self, rows: Array) -> "ImageFixations":
        return ImageFixations(*(column[rows] for column in vars(self).values()))


def fixation_density(fixations: ImageFixations, size: tuple[int, int], sigma_percent: float) -> Floats:
    """Gaussians weighted by duration, over their maximum: (1, row, column), covering the image.

    The grid is only as fine as σ needs. Fixations far outside the image are left out, since dividing by
    the maximum could blow their tails up to a peak.
    """
    height, width = size
    sigma_px = sigma_percent / 100 * height
    beyond_px = np.maximum(np.maximum(-fixations.position_px, fixations.position_px - [width, height]), 0)
    near = fixations[np.hypot(*beyond_px.T) <= _REACH_SIGMAS * sigma_px]

    def profiles(extent_px: int, centres_px: Floats) -> Floats:
        count = min(extent_px, math.ceil(extent_px / sigma_px * _SAMPLES_PER_SIGMA))
        samples_px = (np.arange(count) + 0.5) * extent_px / count
        return np.asarray(np.exp(-0.5 * ((samples_px - centres_px[:, None]) / sigma_px) ** 2))

    across, down = profiles(width, near.position_px[:, 0]), profiles(height, near.position_px[:, 1])
    density = np.einsum("fy,fx->yx", down * near.duration_s[:, None], across)
    return np.asarray(density / (density.max() or 1), np.float32)[None]
