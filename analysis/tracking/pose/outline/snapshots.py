"""Pictures of the object whose pose is known, and how they would look from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.tracking.pose.outline.drawing import Drawing
from gazecast.analysis.tracking.pose.outline.patches import Expected
from gazecast.analysis.tracking.pose.outline.rigid import side_seen

_SAME_DEPTH = 0.06
"""In radii. A point further than this behind what a snapshot shows was hidden in it."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    grey: Array
    depth: Floats
    """Zero where the object is not to be seen."""
    pose: Floats
    """From the shape to the snapshot's own view."""
    focal_px: float

    @cached_property
    def side(self) -> Floats:
        return side_seen(self.pose)

    @cached_property
    def area(self) -> float:
        """Of what it shows, in squared radii."""
        return float((self.depth**2).sum()) / self.focal_px**2

    @cached_property
    def features(self) -> tuple[Floats, Floats]:
        """The points of the shape at which it has SIFT features, and their descriptors."""
        pixels, descriptors = features_of(self.grey, (self.depth > 0).view(np.uint8))
        columns, rows = pixels.round().astype(int).T
        rays = np.column_stack([(pixels - len(self.grey) / 2) / self.focal_px, np.ones(len(pixels))])
        return (rays * self.depth[rows, columns, None] - self.pose[:, 3]) @ self.pose[:, :3], descriptors


def features_of(grey: Array, mask: Array | None = None) -> tuple[Floats, Floats]:
    """The pixels and descriptors of SIFT features (Lowe 2004)."""
    detector = cv2.SIFT.create(2000, 3, 0.02, 10, 1.6, True)
    found, descriptors = detector.detectAndCompute(grey, mask)
    if not found:
        return np.zeros((0, 2)), np.zeros((0, 128), np.float32)
    return np.array([feature.pt for feature in found]), descriptors


def expected_from(snapshots: Sequence[Snapshot], drawing: Drawing) -> Expected:
    """Each pixel of the drawing from the first snapshot that shows its point."""
    grey, known = np.zeros(drawing.depth.shape, np.float32), np.zeros(drawing.depth.shape, np.uint8)
    for snapshot in snapshots:
        turn = snapshot.pose[:, :3] @ drawing.pose[:, :3].T
        shift = snapshot.pose[:, 3] - turn @ drawing.pose[:, 3]
        _warp(
            drawing.depth,
            drawing.focal_px,
            turn,
            shift,
            snapshot.grey,
            snapshot.depth,
            snapshot.focal_px,
            grey,
            known,
        )
    return Expected(drawing, grey, known)


@kernel
def _warp(
    depth: Floats,
    focal_px: float,
    turn: Floats,
    shift: Floats,
    old_grey: Array,
    old_depth: Floats,
    old_focal_px: float,
    grey: Floats,
    known: Array,
) -> None:
    size, old_size = len(depth), len(old_depth)
    for row in range(size):
        for column in range(size):
            z = depth[row, column]
            if z == 0 or known[row, column]:
                continue
            x, y = (column - size / 2) * z / focal_px, (row - size / 2) * z / focal_px
            old_z = turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * z + shift[2]
            zoom = old_focal_px / max(old_z, 0.01)
            u = old_size / 2 + zoom * (turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * z + shift[0])
            v = old_size / 2 + zoom * (turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * z + shift[1])
            if not (0 <= u < old_size - 1 and 0 <= v < old_size - 1):
                continue
            if abs(old_depth[int(v + 0.5), int(u + 0.5)] - old_z) > _SAME_DEPTH:
                continue
            i, j = int(u), int(v)
            upper = (i + 1 - u) * old_grey[j, i] + (u - i) * old_grey[j, i + 1]
            lower = (i + 1 - u) * old_grey[j + 1, i] + (u - i) * old_grey[j + 1, i + 1]
            grey[row, column], known[row, column] = upper + (v - j) * (lower - upper), 1
