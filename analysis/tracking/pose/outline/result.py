"""An object's poses over a stretch of video."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, divide
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.geometry.poses import PoseTrack, rotate
from gazecast.analysis.tracking.pose.outline.view import SIZE_PX

_COVER_CELL_PX = 4
_COVER_CELLS = SIZE_PX // _COVER_CELL_PX
COVER_BYTES = _COVER_CELLS**2 // 8


@dataclass(frozen=True, eq=False)
class ObjectTrack:
    """One row for each frame. Where the object is out of view or the fit is doubtful, poses are NaN.

    camera point = rotation · mesh point + translation, with x right, y down, z forward, in the mesh's units.
    """

    frame: Ints
    time_s: Floats
    rotations: Floats
    translations: Floats
    quality: Floats
    """How much of the object's outline and inside the picture bears out, 0 to 1. Zero where nothing fitted."""
    error_deg: Floats
    """The estimated mean angle at the camera between the surface's points and where the pose puts them."""
    turn_unknown: Bools
    """Where the outline is right, but the object may be turned into another pose that looks the same."""
    unfitted_keyframes: Bools
    """Where a keyframe was given that the picture does not bear out. It was not used."""
    view_turns: Floats
    view_focals_px: Floats
    covers: Array
    """For `covered`: a coarse mask of each frame's view, as bits."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def found(self) -> Bools:
        return np.asarray(np.isfinite(self.translations[:, 0]))

    def camera_path(self) -> PoseTrack:
        """The camera's poses in the mesh's frame, which can be interpolated to the times of gaze samples."""
        to_mesh = self.rotations.transpose(0, 2, 1)
        return PoseTrack.cleaned(self.time_s, to_mesh, -rotate(to_mesh, self.translations))

    def covered(self, time_s: Floats, points: Floats) -> Bools:
        """Whether something, such as a hand, hides the object there in the frame nearest to each time.

        `points` (n, 3) are in the camera's frame: where gaze meets the mesh, or `lens.rays(pixels)`.
        """
        if not len(self):
            return np.zeros(len(time_s), bool)
        rows = np.searchsorted((self.time_s[1:] + self.time_s[:-1]) / 2, time_s)
        seen = rotate(self.view_turns[rows], points)
        pixels = divide(seen[:, :2], seen[:, 2:], np.nan) * self.view_focals_px[rows, None] + SIZE_PX / 2
        inside = self.found[rows] & (seen[:, 2] > 0) & ((pixels >= -1) & (pixels < SIZE_PX - 1)).all(axis=1)
        x, y = (np.where(inside[:, None], pixels + 1, 0) // _COVER_CELL_PX).astype(int).T
        byte, bit = np.divmod(y * _COVER_CELLS + x, 8)
        return np.asarray(inside & (self.covers[rows, byte] >> (7 - bit) & 1 > 0))

    def arrays(self) -> Arrays:
        """For the cache. `ObjectTrack(**arrays)` is the inverse."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def packed_cover(covered: Array) -> Array:
    """A mask of a view, at any resolution, as one row of `ObjectTrack.covers`."""
    cells = cv2.resize(covered * np.uint8(255), (_COVER_CELLS, _COVER_CELLS), interpolation=cv2.INTER_AREA)
    return np.packbits(cells > 100)
