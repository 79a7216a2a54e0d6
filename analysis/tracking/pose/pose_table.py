"""Head poses from a table: Pupil Player's head-pose export, Tag Aligner's, or the user's own."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, length, unit
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.tracking.pose.markers import Layout
from gazecast.analysis.tracking.readers.events import first_column
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.analysis.tracking.recording.table_times import recording_times

PUPIL_POSES, PUPIL_MODEL = "head_pose_tracker_poses.csv", "head_pose_tracker_model.csv"


def find_pose_table(recording_path: Path) -> Path | None:
    """A pose table in the recording or its latest export, or beside a table of samples."""
    folder = recording_path if recording_path.is_dir() else recording_path.parent
    names = (
        ["poses.csv", "aligned_poses.csv"]
        if recording_path.is_dir()
        else [f"{recording_path.stem}_poses.csv"]
    )
    places = [entry_named(folder, name) for name in (*names, PUPIL_POSES)]
    places += [entry_named(export, PUPIL_POSES) for export in reversed(visible_entries(folder / "exports"))]
    return next(filter(Path.is_file, places), None)


def read_poses(
    path: Path, recording: Recording, stage: Layout, marker_mm: float | None, clock: str
) -> PoseTrack:
    """Poses from camera to stage. Pupil's lengths are marker sides, and any other table's millimetres."""
    from scipy.spatial.transform import Rotation

    table = read_table(path, ["rotation_x", "rotation_y", "rotation_z"])
    time = first_column(table, "time_s", "timestamp", "timestamp_ns", "start_timestamp")
    if time is None:
        raise FileError(
            path, f"it needs a column 'time_s' or 'timestamp'; it has {listed(table.cells.columns, 20)}"
        )
    time_s = recording_times(table, time, recording, clock)
    positions = table.numbers(*(f"translation_{axis}" for axis in "xyz"), allow_missing=True)
    turns = table.numbers(
        *(f"rotation_{axis}" for axis in "xyzw"[: 3 + ("rotation_w" in table)]), allow_missing=True
    )
    known = np.isfinite(turns).all(axis=1) & (turns.any(axis=1) | positions.any(axis=1))
    if turns.shape[1] == 4:
        known &= length(turns) > 0
    if not known.any():
        raise FileError(path, "it holds no pose")
    rotations = (Rotation.from_quat if turns.shape[1] == 4 else Rotation.from_rotvec)(
        turns[known]
    ).as_matrix()
    positions = positions[known]
    if path.name.lower() == PUPIL_POSES or all(
        name in table for name in ("pitch", "yaw", "roll", "timestamp")
    ):
        if marker_mm is None:
            raise FileError(
                path, "its lengths are marker sides; set marker_mm to the printed side in millimetres"
            )
        turn, shift = _model_to_stage(entry_named(path.parent, PUPIL_MODEL), stage, marker_mm)
        rotations, positions = turn @ rotations, marker_mm * positions @ turn.T + shift
    return PoseTrack.cleaned(time_s[known], rotations, positions)


def _model_to_stage(path: Path, stage: Layout, marker_mm: float) -> tuple[Floats, Floats]:
    """Pupil's origin is whichever marker it saw first, which differs between recordings.

    So its model is laid onto the stage's markers, or else onto its own marker with the lowest id.
    """
    from scipy.spatial.transform import Rotation

    if not path.is_file():
        return np.eye(3), np.zeros(3)
    table = read_table(path, ["marker_id"])
    ids = table.integers("marker_id")
    names = [f"vert_{corner}_{axis}" for corner in range(4) for axis in "xyz"]
    corners = marker_mm * table.numbers(*names).reshape(-1, 4, 3)
    _, own, staged = np.intersect1d(ids, stage.ids, return_indices=True)
    if len(own) >= 3:
        seen, wanted = corners[own].mean(axis=1), stage.corners[staged].mean(axis=1)
        around = wanted - wanted.mean(axis=0)
        if np.linalg.svd(around, compute_uv=False)[1] > marker_mm / 2:
            turn = Rotation.align_vectors(around, seen - seen.mean(axis=0))[0].as_matrix()
            shift = wanted.mean(axis=0) - turn @ seen.mean(axis=0)
            if length(seen @ turn.T + shift - wanted).max() < marker_mm / 2:
                return turn, shift
    if not len(ids):
        return np.eye(3), np.zeros(3)
    origin, right, _, up = corners[np.argmin(ids)]
    across, outward = unit(right - origin), unit(np.cross(right - origin, up - origin))
    turn = np.array([across, np.cross(outward, across), outward])
    return turn, -turn @ origin
