"""Head poses from a table: Pupil Player's head-pose export, Tag Aligner's, or the user's own."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, length
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.geometry.poses import FACING_STAGE, PoseTrack
from gazecast.analysis.tracking.pose.markers import Layout
from gazecast.analysis.tracking.pose.pupil_model import model_to_stage
from gazecast.analysis.tracking.readers.events import first_column
from gazecast.analysis.tracking.readers.pose_files import is_pupil_poses, pose_files, pupil_model_beside
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.analysis.tracking.recording.table_times import recording_times

_MM_IN = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_FURTHEST_IN_METRES = 15.0
"""A head that never gets further from the origin was measured in metres: no one watches from 15 cm."""


def find_pose_table(recording_path: Path) -> Path | None:
    """A pose table in the recording or its latest export, or beside a table of samples."""
    return next(iter(pose_files(recording_path)), None)


def read_poses(
    path: Path, recording: Recording, stage: Layout, marker_mm: float | None, clock: str, unit: str = "auto"
) -> PoseTrack:
    """Poses from the scene camera to the stage, in millimetres and recording time.

    Pupil's lengths are marker sides of `marker_mm`, and Tag Aligner's are in `unit`: 'mm', 'cm', 'm' or 'auto'.
    Any other table's are millimetres. A unit in the header, as in 'translation_x [m]', comes before these.
    `clock` is as for `recording_times`.
    """
    table = read_table(path, ["rotation_x", "rotation_y", "rotation_z"])
    stated = next((name for name in _MM_IN if f"translation_x_{name}" in table), "")
    positions = table.numbers(*(f"translation_{axis} {stated}".strip() for axis in "xyz"), allow_missing=True)
    known, rotations = _rotations(table, positions)
    positions = positions[known]
    if "start_timestamp" in table and "end_timestamp" in table:
        if "rotation_w" not in table:
            cause = "it holds Reference Image Mapper's poses, whose scale is arbitrary"
            raise FileError(path, f"{cause}; put Tag Aligner's aligned_poses.csv in its place")
        # Tag Aligner's world has OpenCV's axes: x to the right, y down, and z into the wall that bears the tag.
        positions = positions * _MM_IN[stated or _tag_aligner_unit(path, positions, unit)] @ FACING_STAGE
        return PoseTrack.cleaned(
            _video_times(table, recording, clock)[known], FACING_STAGE @ rotations, positions
        )
    time = first_column(table, "time_s", "timestamp", "timestamp_ns", "timestamp_s", "start_timestamp")
    if time is None:
        found = listed(table.cells.columns, 20)
        raise FileError(path, f"it needs a column 'time_s' or 'timestamp'; it has {found}")
    is_pupils = time.startswith("timestamp") and all(name in table for name in ("pitch", "yaw", "roll"))
    if stated:
        positions = positions * _MM_IN[stated]
    elif is_pupils or is_pupil_poses(path):
        if marker_mm is None:
            cause = "its lengths are marker sides; set marker_mm to the printed side in millimetres"
            raise FileError(path, cause)
        turn, shift = model_to_stage(pupil_model_beside(path), stage, marker_mm, rotations)
        rotations, positions = turn @ rotations, marker_mm * positions @ turn.T + shift
    return PoseTrack.cleaned(recording_times(table, time, recording, clock)[known], rotations, positions)


def _rotations(table: Table, positions: Floats) -> tuple[Bools, Floats]:
    """Which rows hold a pose, and their rotation matrices. A row of zeros is a tracker's way to say none."""
    from scipy.spatial.transform import Rotation

    is_quaternion = "rotation_w" in table
    turns = table.numbers(
        *(f"rotation_{axis}" for axis in ("xyzw" if is_quaternion else "xyz")), allow_missing=True
    )
    known = np.asarray(np.isfinite(np.hstack([turns, positions])).all(axis=1))
    known &= turns.any(axis=1) if is_quaternion else turns.any(axis=1) | positions.any(axis=1)
    if not known.any():
        raise FileError(table.path, "it holds no pose")
    sizes = np.where(known, length(turns.clip(-1e9, 1e9)), 1)
    if is_quaternion:
        table.refuse(np.abs(sizes - 1) > 0.1, "rotation_x, y, z and w are no quaternion of length 1")
        return known, Rotation.from_quat(turns[known]).as_matrix()
    table.refuse(
        sizes > 4 * np.pi, "rotation_x, y and z must be a rotation vector in radians, not in degrees"
    )
    return known, Rotation.from_rotvec(turns[known]).as_matrix()


def _tag_aligner_unit(path: Path, positions: Floats, unit: str) -> str:
    """Its lengths are in whatever unit it was given the tags' sizes in, which the table does not say."""
    if unit != "auto":
        return unit
    if (furthest := float(length(positions).max())) > _FURTHEST_IN_METRES:
        raise FileError(
            path,
            f"its lengths are in the unit that Tag Aligner was given, and reach {furthest:,.0f}; "
            "set pose_unit to 'mm', 'cm' or 'm' in [tracking], or head the columns like 'translation_x [mm]'",
        )
    return "m"


def _video_times(table: Table, recording: Recording, clock: str) -> Floats:
    """Tag Aligner counts seconds in Pupil Cloud's video, which begins with the recording, before its gaze."""
    time_s = table.numbers("start_timestamp", allow_missing=True)
    starts_s = [event.time_s for event in recording.events if event.label == "recording.begin"]
    if recording.video:
        starts_s.append(float(np.nanmin(recording.video.time_s)))
    if clock == "auto" and starts_s and not (time_s > 1e8).any():
        return time_s + starts_s[0]
    return recording_times(table, "start_timestamp", recording, clock)
