"""Where the head is on the stage over time."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, divide, dot, typical_interval_s, unit

FACING_STAGE = np.diag([1.0, -1.0, -1.0])
"""The rotation of an upright head that looks along the stage's -z. It is its own inverse."""


@dataclass(frozen=True, eq=False)
class PoseTrack:
    """Poses at increasing times, such that stage point = rotation · head point + position."""

    time_s: Floats
    rotations: Floats
    positions: Floats
    still: bool = False
    """Whether the one pose holds at all times, as on a chin rest."""

    @classmethod
    def fixed(cls, position: Floats) -> "PoseTrack":
        return cls(np.zeros(1), FACING_STAGE[None], np.asarray(position, float)[None], still=True)

    @classmethod
    def cleaned(cls, time_s: Floats, rotations: Floats, positions: Floats) -> "PoseTrack":
        """A track from rows in any order, without the repeated and the incomplete ones."""
        known = np.flatnonzero(np.isfinite(time_s + rotations.sum(axis=(1, 2)) + positions.sum(axis=1)))
        rows = known[np.unique(time_s[known], return_index=True)[1]]
        return cls(time_s[rows], rotations[rows], positions[rows])

    @classmethod
    def of_matrices(cls, time_s: Floats, matrices: Floats) -> "PoseTrack":
        """From (n, 4, 4), without those that are NaN."""
        return cls.cleaned(time_s, matrices[:, :3, :3], matrices[:, :3, 3])

    def __len__(self) -> int:
        return len(self.time_s)

    def at(self, time_s: Floats, max_gap_s: float) -> tuple[Floats, Floats]:
        """Rotations (n, 3, 3) and positions (n, 3), and NaN within losses longer than `max_gap_s`."""
        from scipy.spatial.transform import Rotation

        rotations, positions = np.full((len(time_s), 3, 3), np.nan), np.full((len(time_s), 3), np.nan)
        if self.still:
            rotations[:], positions[:] = self.rotations, self.positions
        elif len(self) and len(time_s):
            after = np.searchsorted(self.time_s, time_s)
            before, after = np.maximum(after - 1, 0), np.minimum(after, len(self) - 1)
            gap_s, interval_s = self.time_s[after] - self.time_s[before], typical_interval_s(self.time_s)
            interval_s = min(interval_s, 0.2)
            share = divide(time_s - self.time_s[before], gap_s)
            bridged = (gap_s > 0) & (gap_s <= max_gap_s + 1.5 * interval_s)
            share = np.where(bridged, share, np.round(share))
            nearest_s = np.minimum(np.abs(time_s - self.time_s[before]), np.abs(time_s - self.time_s[after]))
            known = bridged | (nearest_s <= interval_s / 2 + 1e-9)
            if known.any():
                before, after, share = before[known], after[known], share[known, None]
                used = slice(before.min(), after.max() + 1)
                turns = Rotation.from_matrix(self.rotations[used]).as_quat()
                first, second = turns[before - used.start], turns[after - used.start]
                second = np.where(dot(first, second)[:, None] < 0, -second, second)
                rotations[known] = Rotation.from_quat(unit(first + share * (second - first))).as_matrix()
                positions[known] = (1 - share) * self.positions[before] + share * self.positions[after]
        return rotations, positions


def rotate(rotations: Floats, vectors: Floats) -> Floats:
    """Each vector turned by its own rotation."""
    return np.asarray(np.einsum("...ij,...j->...i", rotations, vectors))


def as_matrices(rotations: Floats, positions: Floats) -> Floats:
    """Shape (..., 4, 4). A pose that is not known is NaN throughout."""
    matrices = np.zeros((*positions.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = rotations, positions, 1
    return np.where(is_known(matrices)[..., None, None], matrices, np.nan)


def is_known(matrices: Floats) -> Bools:
    return np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))


def inverted(matrices: Floats) -> Floats:
    back = np.swapaxes(matrices[..., :3, :3], -1, -2)
    return as_matrices(back, -rotate(back, matrices[..., :3, 3]))


def to_head(rotations: Floats, positions: Floats, points: Floats) -> Floats:
    """Stage points in the head frame."""
    return rotate(np.swapaxes(rotations, -1, -2), points - positions)
