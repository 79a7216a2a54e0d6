"""Laying the model of Pupil's head-pose tracker onto the stage.

Its origin is whichever marker it saw first, which differs between recordings. It lists a marker's corners
anticlockwise from the bottom left of the official AprilTag.
"""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length, unit
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.tracking.pose.markers import Layout, is_printed_by_gazecast, seems_turned

Motion = tuple[Floats, Floats]
"""A rotation, and the shift that follows it."""

_OPENCV_ORDER = [1, 0, 3, 2]
"""Pupil's corners as `Layout` has them. OpenCV's top left is the official tag's bottom right."""


def model_to_stage(path: Path | None, stage: Layout, marker_mm: float, heads: Floats) -> Motion:
    """The motion that takes the model, in millimetres, onto the stage's markers or else its own lowest id.

    `heads` are the camera's rotations (n, 3, 3) in the model. They tell which way up a lone marker is.
    """
    if path is None:
        return np.eye(3), np.zeros(3)
    table = read_table(path, ["marker_id"])
    if not len(table):
        return np.eye(3), np.zeros(3)
    ids = table.numbers("marker_id")
    names = [f"vert_{corner}_{axis}" for corner in range(4) for axis in "xyz"]
    corners = marker_mm * table.numbers(*names).clip(-1e9, 1e9).reshape(-1, 4, 3)
    sides = length(corners - np.roll(corners, 1, axis=1)) / marker_mm
    diagonals = length(corners[:, :2] - corners[:, 2:]) / marker_mm / np.sqrt(2)
    table.refuse((np.abs(np.hstack([sides, diagonals]) - 1) > 0.2).any(axis=1), "it is no square of side 1")
    _, own, staged = np.intersect1d(ids, stage.ids, return_indices=True)
    seen = corners[own][:, _OPENCV_ORDER]
    if len(own) > 1 and (motion := _onto_several(seen, stage, staged, marker_mm / 2)):
        return motion
    if len(own) == 1 and (motion := _onto_one(seen[0], stage, staged[0], heads)):
        return motion
    if len(own) > 1 and stage.either_way:
        cause = (
            f"its markers do not lie as the stage's table says, if their side is marker_mm = {marker_mm:g}"
        )
        raise FileError(path, cause)
    return _onto_itself(corners[np.argmin(ids)], int(ids.min()), heads)


def _onto_several(seen: Floats, stage: Layout, rows: Ints, slack_mm: float) -> Motion | None:
    centres = stage.corners[rows].mean(axis=1)
    # Centres hold whichever way up each marker is, but those on one line leave a turn about it open.
    if len(rows) >= 3 and np.linalg.svd(centres - centres.mean(axis=0), compute_uv=False)[1] > slack_mm:
        motion, worst_mm = _fit(seen.mean(axis=1), centres)
    else:
        fits = [_fit(seen, way.corners[rows]) for way in stage.ways()]
        motion, worst_mm = min(fits, key=lambda fit: fit[1])
    return motion if worst_mm < slack_mm else None


def _onto_one(seen: Floats, stage: Layout, row: int, heads: Floats) -> Motion | None:
    """Any marker fits any other, so the sheet's is only taken for it if the head is then upright."""
    motion, _ = _fit(seen, stage.corners[row])
    if not seems_turned(motion[0] @ heads, stage.normals[row]):
        return motion
    return _fit(seen, stage.turned().corners[row])[0] if stage.either_way else None


def _onto_itself(corners: Floats, marker_id: int, heads: Floats) -> Motion:
    """The marker's bottom left corner is the origin, x runs along its lower edge, and z comes out of it."""
    origin, right, _, up = corners
    across, outward = unit(right - origin), unit(np.cross(right - origin, up - origin))
    turn = np.array([across, np.cross(outward, across), outward])
    if is_printed_by_gazecast(marker_id) and seems_turned(turn @ heads, np.array([0.0, 0.0, 1.0])):
        turn, origin = turn * [[-1], [-1], [1]], corners[2]
    return turn, -turn @ origin


def _fit(seen: Floats, wanted: Floats) -> tuple[Motion, float]:
    """The rigid motion that takes the first points closest to the second, and the largest distance left."""
    from scipy.spatial.transform import Rotation

    seen, wanted = seen.reshape(-1, 3), wanted.reshape(-1, 3)
    turn = Rotation.align_vectors(wanted - wanted.mean(axis=0), seen - seen.mean(axis=0))[0].as_matrix()
    shift = wanted.mean(axis=0) - turn @ seen.mean(axis=0)
    return (turn, shift), float(length(seen @ turn.T + shift - wanted).max())
