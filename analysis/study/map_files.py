"""Files with one value per vertex or face: pooled gaze and imported saliency."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_npy
from gazecast.analysis.geometry.mesh_file import MeshFile

SUFFIXES = (".csv", ".txt", ".npy")


def read_levels(path: Path, mesh_file: MeshFile) -> Floats:
    """A map of levels, such as saliency, on the welded vertices. NaN is unknown."""
    values, per_face = _read(path, mesh_file)
    return mesh_file.weld_levels(values, per_face=per_face)


def read_dwell(path: Path, mesh_file: MeshFile) -> Floats:
    """A map of dwell per element, as dwell at the welded vertices. NaN is unknown."""
    values, per_face = _read(path, mesh_file)
    if (values < 0).any():
        raise FileError(path, f"value {np.argmax(values < 0) + 1} is negative, which dwell cannot be")
    return mesh_file.weld_amounts(values, per_face=per_face)


def _read(path: Path, mesh_file: MeshFile) -> tuple[Floats, bool]:
    vertices, faces = len(mesh_file.file_vertices), mesh_file.face_count
    says_per_face = False
    if path.suffix.lower() == ".npy":
        values = np.atleast_1d(read_npy(path).squeeze()).astype(float)
        if values.ndim != 1 or np.isinf(values).any():
            raise FileError(path, f"expected one finite number or NaN per row; its shape is {values.shape}")
    else:
        from gazecast.analysis.files.tables import read_column

        table = read_column(path, ["value", "face_value"])
        says_per_face = "face_value" in table
        values = table.numbers("face_value" if says_per_face else "value", allow_missing=True)
        if len(values) not in (vertices, faces) and table.empty_lines.size + len(values) in (vertices, faces):
            # Spreadsheets save an unknown value as an empty line.
            values = np.insert(values, np.searchsorted(table.lines, table.empty_lines), np.nan)
    if len(values) != faces and (says_per_face or len(values) != vertices):
        raise FileError(
            path,
            f"it has {len(values):,} {'face ' * says_per_face}values, "
            f"but its mesh has {vertices:,} vertices and {faces:,} faces",
        )
    return values, says_per_face or len(values) != vertices
