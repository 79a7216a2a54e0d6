"""Pupil Core's samples, from native files and exports alike."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, frame_towards, length
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.tracking.readers.common import LOW_CONFIDENCE, OUTSIDE_LENS
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Samples, as_gaze, tidy

EYES = ("right", "left")
"""By Pupil's eye id."""
_NEAREST_GAZE_MM = 40.0


def norm_rays(norm_positions: Floats, lens: Lens | None, path: Path) -> Floats:
    """Directions for positions in the scene picture, which count from its bottom left corner."""
    if lens is None or lens.size_px is None:
        raise FileError(
            path,
            "its gaze is in 2D, and angles need the scene camera's lens with its resolution; "
            "copy the recording's world.intrinsics beside it, or name a camera file",
        )
    return lens.rays((norm_positions * [1, -1] + [0, 1]) * lens.size_px)


def gaze_samples(
    rows: Floats, clock: Clock, lens: Lens | None, min_confidence: float, path: Path, notes: list[str]
) -> Samples:
    """Gaze from rows of time, confidence, 2D position and 3D point, the last being NaN in 2D mapping."""
    low = ~(rows[:, 1] >= min_confidence) | (rows[:, 1] == 0)
    points = rows[:, 4:7].copy()
    flat = ~np.isfinite(points).all(axis=1) & np.isfinite(rows[:, 2:4]).all(axis=1) & ~low
    # Diverging lines of sight meet behind the camera, on the same line through it.
    behind = points[:, 2] < 0
    points[behind] *= -1
    lost = {LOW_CONFIDENCE: low, "the gaze point lies at the camera": points[:, 2] < _NEAREST_GAZE_MM}
    if mirrored := int((behind & ~low & (points[:, 2] >= _NEAREST_GAZE_MM)).sum()):
        notes.append(f"{counted(mirrored, 'gaze point')} behind the camera were turned to the front")
    if flat.any() and (lens is not None or not np.isfinite(points).any()):
        points[flat] = norm_rays(rows[flat, 2:4], lens, path)
        lost[OUTSIDE_LENS] = flat & np.isnan(points[:, 0])
    return as_gaze(tidy(clock, rows[:, 0], points, lost))


def eye_model_gaze(rows: Floats, clock: Clock, min_confidence: float, notes: list[str]) -> Samples | None:
    """Where the better eye's 3D model points, counted from its median. It needs no calibration."""
    good = (rows[:, 1] >= min_confidence) & (rows[:, 1] > 0) & (length(rows[:, 5:8]) > 0.5)
    number = int((good & (rows[:, 4] == 1)).sum() > (good & (rows[:, 4] == 0)).sum())
    own = (rows[:, 4] == number) & np.isfinite(rows[:, 5])
    if not (good & own).any():
        return None
    up = np.array([0.0, -1.0 if number else 1.0, 0.0])  # The right eye's camera is upside down.
    to_head = frame_towards(np.median(rows[good & own, 5:8], axis=0), up) * [[1], [-1], [1]]
    notes.append(
        f"angles are the {EYES[number]} eye's own, from its median: good for fixations, not for mapping them"
    )
    return as_gaze(tidy(clock, rows[own, 0], rows[own, 5:8] @ to_head.T, {LOW_CONFIDENCE: ~good[own]}))


def pupil_samples(rows: Floats, is_3d: Bools, clock: Clock, min_confidence: float) -> dict[str, Samples]:
    """Each eye's pupil from rows of time, confidence, 2D position, eye id and the 3D model's normal.

    Where both detectors ran on a frame, the 2D one counts: the 3D one's ellipse has passed through a model.
    """
    eyes = {}
    for number, eye in enumerate(EYES):
        own = rows[:, 4] == number
        twin = is_3d & np.isin(rows[:, 0], rows[own & ~is_3d, 0])
        if len(kept := rows[own & ~twin]):
            low = ~(kept[:, 1] >= min_confidence) | (kept[:, 1] == 0)
            eyes[eye] = tidy(clock, kept[:, 0], kept[:, 2:4], {LOW_CONFIDENCE: low}, bounded=False)
    return eyes
