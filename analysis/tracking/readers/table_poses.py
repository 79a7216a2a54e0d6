"""Frames of reference in a table of samples, and its poses of the head and of objects."""

import numpy as np

from gazecast.analysis.core.arrays import Floats, length
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.tables import Table
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.tracking.readers.options import Columns, Names, ObjectColumns, RotationKind

MM_IN = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_IN_HEAD = {"right": (1, 0, 0), "left": (-1, 0, 0), "down": (0, 1, 0), "up": (0, -1, 0)}
_IN_HEAD |= {"forward": (0, 0, 1), "back": (0, 0, -1)}
# Logs round a quaternion to as few as two decimals.
_UNIT_TOLERANCE = 0.1


def to_head(axes: str) -> Floats:
    """The matrix that takes coordinates with these axes to the head frame."""
    return np.array([_IN_HEAD[word] for word in axes.split()], float).T


def is_left_handed(axes: str) -> bool:
    return bool(np.linalg.det(to_head(axes)) < 0)


def to_stage(columns: Columns) -> Floats:
    """World coordinates stay as they are, unless they are left-handed."""
    mirrored = columns.mirror if is_left_handed(columns.world_axes) else ""
    return np.diag([-1.0 if axis == mirrored else 1.0 for axis in "xyz"])


def head_poses(table: Table, columns: Columns, time_s: Floats) -> PoseTrack | None:
    if columns.space == "world":
        return PoseTrack.fixed(np.zeros(3))
    if not columns.head_rotation:
        return None
    mirror = to_stage(columns)
    turns = _rotations(table, columns.head_rotation, columns.head_rotation_kind)
    positions = _positions(table, columns.head_position) * MM_IN[columns.head_unit]
    track = PoseTrack.cleaned(time_s, mirror @ turns @ to_head(columns.head_axes).T, positions @ mirror)
    return track if len(track) else None


def object_poses(table: Table, columns: Columns, time_s: Floats) -> dict[str, PoseTrack]:
    """From each mesh to the stage. An engine mirrors a mesh as it imports it, so the mirror applies twice."""
    objects = dict(columns.objects)
    if columns.object_position or columns.object_rotation:
        objects[""] = ObjectColumns(position=columns.object_position, rotation=columns.object_rotation)
    mirror, tracks = to_stage(columns), {}
    for name, own in objects.items():
        turns = _rotations(table, own.rotation, columns.object_rotation_kind)
        positions = _positions(table, own.position) * MM_IN[columns.object_unit or columns.world_unit]
        tracks[name] = PoseTrack.cleaned(time_s, mirror @ turns @ mirror, positions @ mirror)
    return {name: track for name, track in tracks.items() if len(track)}


def _positions(table: Table, names: Names) -> Floats:
    return table.numbers(*names, allow_missing=True) if names else np.zeros((len(table), 3))


def _rotations(table: Table, names: Names, kind: RotationKind) -> Floats:
    """Shape (rows, 3, 3), and NaN where a row has none."""
    from scipy.spatial.transform import Rotation

    if not names:
        return np.tile(np.eye(3), (len(table), 1, 1))
    values = table.numbers(*names, allow_missing=True)
    known = (np.abs(values) < 1e9).all(axis=1)
    if kind in ("xyzw", "wxyz"):
        known &= length(values) > 1e-9
    values, matrices = values[known], np.full((len(table), 3, 3), np.nan)
    if not known.any():
        return matrices
    if kind == "xyz":
        values = np.column_stack([values, np.sqrt(np.maximum(0, 1 - length(values) ** 2))])
    if kind == "unity-euler":  # About z, then x, then y.
        turns = Rotation.from_euler("zxy", values[:, [2, 0, 1]], degrees=True)
    elif kind == "rotation-vector":
        turns = Rotation.from_rotvec(values)
    elif abs(np.median(length(values)) - 1) > _UNIT_TOLERANCE:
        raise FileError(table.path, f"{listed(names)} hold no quaternion; check the rotation's kind")
    else:
        turns = Rotation.from_quat(values, scalar_first=kind == "wxyz")
    matrices[known] = turns.as_matrix()
    return matrices
