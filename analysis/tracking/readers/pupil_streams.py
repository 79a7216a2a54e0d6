"""Pupil Core's samples, from native files and exports alike.

A row of gaze holds time, confidence, the place in the scene picture and the 3D point, which is NaN in 2D mapping.
A row of pupil data holds time, confidence, the place in the eye picture, the eye's id, the 3D model's normal,
whether the 3D detector wrote it, and that detector's diameter: millimetres in 3D, and pixels in 2D.
"""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, frame_towards, length
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.tracking.readers.common import LOW_CONFIDENCE, OUTSIDE_LENS
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import PupilSize, Samples, as_gaze, tidy

EYES = ("right", "left")
"""By Pupil's eye id."""
TIME, CONFIDENCE, PLACE = 0, 1, slice(2, 4)
POINT, GAZE_WIDTH = slice(4, 7), 7
EYE, NORMAL, IS_3D, DIAMETER, PUPIL_WIDTH = 4, slice(5, 8), 8, 9, 10
NEAREST_GAZE_MM = 40.0


def confident(rows: Floats, min_confidence: float) -> Bools:
    """At a confidence of 0 the position means nothing, whatever the user's limit."""
    return np.asarray((rows[:, CONFIDENCE] >= min_confidence) & (rows[:, CONFIDENCE] > 0))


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
    """Gaze towards each row's 3D point, or else through its place in the scene picture."""
    low = ~confident(rows, min_confidence)
    points = rows[:, POINT].copy()
    flat = ~np.isfinite(points).all(axis=1) & np.isfinite(rows[:, PLACE]).all(axis=1) & ~low
    # Diverging lines of sight meet behind the camera, on the same line through it.
    behind = points[:, 2] < 0
    points[behind] *= -1
    lost = {LOW_CONFIDENCE: low, "the gaze point lies at the camera": points[:, 2] < NEAREST_GAZE_MM}
    if mirrored := int((behind & ~low & (points[:, 2] >= NEAREST_GAZE_MM)).sum()):
        notes.append(f"{counted(mirrored, 'gaze point')} behind the camera were turned to the front")
    if flat.any() and (lens is not None or not np.isfinite(points).any()):
        points[flat] = norm_rays(rows[flat, PLACE], lens, path)
        lost[OUTSIDE_LENS] = flat & np.isnan(points[:, 0])
    # Capture holds a sample back while it waits for the other eye's.
    if late := int((np.diff(clock.seconds(rows[:, TIME])) < 0).sum()):
        notes.append(f"{counted(late, 'sample')} were out of order and were sorted")
    return as_gaze(tidy(clock, rows[:, TIME], points, lost))


def eye_model_gaze(rows: Floats, clock: Clock, min_confidence: float, notes: list[str]) -> Samples | None:
    """Where the better eye's 3D model points, counted from its median. It needs no calibration."""
    normals = rows[:, NORMAL]
    good = confident(rows, min_confidence) & (length(normals) > 0.5)
    number = _better_eye(rows, good)
    own = (rows[:, EYE] == number) & np.isfinite(normals[:, 0])
    if not (good & own).any():
        return None
    up = np.array([0.0, -1.0 if number else 1.0, 0.0])  # The right eye's camera is upside down.
    to_head = frame_towards(np.median(normals[good & own], axis=0), up) * [[1], [-1], [1]]
    notes.append(
        f"angles are the {EYES[number]} eye's own, from its median: good for fixations, not for mapping them"
    )
    return as_gaze(tidy(clock, rows[own, TIME], normals[own] @ to_head.T, {LOW_CONFIDENCE: ~good[own]}))


def pupil_samples(rows: Floats, clock: Clock, min_confidence: float) -> dict[str, Samples]:
    """Each eye's pupil in its camera's picture.

    Where both detectors ran on a frame, the 2D one counts: the 3D one's ellipse has passed through a model.
    """
    eyes, is_3d, good = {}, rows[:, IS_3D] > 0, confident(rows, min_confidence)
    for number, eye in enumerate(EYES):
        kept = rows[:, EYE] == number
        modelled = np.flatnonzero(kept & is_3d)
        kept[modelled] = ~np.isin(rows[modelled, TIME], rows[kept & ~is_3d, TIME])
        if kept.any():
            lost = {LOW_CONFIDENCE: ~good[kept]}
            eyes[eye] = tidy(clock, rows[kept, TIME], rows[kept, PLACE], lost, bounded=False)
    return eyes


def pupil_sizes(rows: Floats, clock: Clock, min_confidence: float) -> PupilSize | None:
    """The better eye's diameter: in millimetres from the 3D model, or else in pixels.

    Each eye has a scale of its own, so a mean of both would jump whenever one is lost.
    """
    good, is_3d = confident(rows, min_confidence) & (rows[:, DIAMETER] > 0), rows[:, IS_3D] > 0
    if not good.any():
        return None
    in_mm = bool((good & is_3d).any())
    own = is_3d == in_mm
    own &= rows[:, EYE] == _better_eye(rows, good & own)
    diameters = np.where(good[own], rows[own, DIAMETER], np.nan)
    return PupilSize.of_eyes(clock, rows[own, TIME], diameters[:, None], "mm" if in_mm else "px")


def _better_eye(rows: Floats, good: Bools) -> int:
    return int((good & (rows[:, EYE] == 1)).sum() > (good & (rows[:, EYE] == 0)).sum())
