"""Fixations on a picture, and their density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, Texts, groups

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

    @property
    def viewings(self) -> list[Ints]:
        """Each observer's rows."""
        return groups(np.unique(self.observer, return_inverse=True)[1])

    @property
    def elapsed_s(self) -> Floats:
        """The onsets or, where one is unknown, the durations of the observer's earlier rows."""
        elapsed_s = self.onset_s.copy()
        for rows in self.viewings:
            if np.isnan(elapsed_s[rows]).any():
                elapsed_s[rows] = self.duration_s[rows].cumsum() - self.duration_s[rows]
        return elapsed_s

    def without_first(self) -> "ImageFixations":
        """Less each observer's first fixation, unless it is their only one."""
        elapsed_s, keep = self.elapsed_s, np.ones(len(self), bool)
        for rows in self.viewings:
            keep[rows[elapsed_s[rows].argmin()]] = len(rows) == 1
        return self[keep]


def fixation_density(
    fixations: ImageFixations, size: tuple[int, int], sigma_percent: float, shares: Floats | None = None
) -> Floats:
    """Gaussians weighted by duration, over their maximum: (channel, row, column), covering the image.

    `shares` (fixation, channel) splits each fixation among several channels, which then sum to that one.
    The grid is only as fine as σ needs. Fixations far outside the image are left out, since dividing by
    the maximum could blow their tails up to a peak.
    """
    height, width = size
    sigma_px = sigma_percent / 100 * height
    beyond_px = np.maximum(np.maximum(-fixations.position_px, fixations.position_px - [width, height]), 0)
    near_s = fixations.duration_s * (np.hypot(*beyond_px.T) <= _REACH_SIGMAS * sigma_px)
    weights = near_s[:, None] * (1 if shares is None else shares)

    def profiles(extent_px: int, centres_px: Floats) -> Floats:
        count = min(extent_px, math.ceil(extent_px / sigma_px * _SAMPLES_PER_SIGMA))
        samples_px = (np.arange(count) + 0.5) * extent_px / count
        return np.asarray(np.exp(-0.5 * ((samples_px - centres_px[:, None]) / sigma_px) ** 2))

    across, down = profiles(width, fixations.position_px[:, 0]), profiles(height, fixations.position_px[:, 1])
    density = np.einsum("fcy,fx->cyx", weights[:, :, None] * down[:, None], across)
    return np.asarray(density / (density.sum(axis=0).max() or 1), np.float32)
