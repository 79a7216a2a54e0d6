"""Files with one value per vertex or face: pooled gaze and imported saliency."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, divide, sum_by
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import read_bytes, read_npy
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.surface import Field, Surface

if TYPE_CHECKING:
    from gazecast.analysis.files.tables import Table

_VALUE_HEADERS = ("value", "face_value", "density", "saliency", "dwell", "dwell_s")
_MOST_GAZE_IN_CAVITIES = 0.05  # More than smoothing would carry through a wall: people were inside.


class MapFile(NamedTuple):
    values: Floats
    """In the order of the mesh file's vertices or faces. NaN is unknown."""
    per_face: bool
    is_density: bool
    unused_columns: list[str]


def read_levels(path: Path, surface: Surface) -> Field:
    """A map of levels, such as saliency."""
    return Field(surface, _interpolated(read_map(path, surface.file), surface), "level")


def read_gaze(path: Path, surface: Surface) -> Field:
    """A pooled map: dwell per vertex or face, or a density if its header says so."""
    found, file = read_map(path, surface.file), surface.file
    if (found.values < 0).any():
        raise FileError(path, f"value {np.argmax(found.values < 0) + 1} is negative, which dwell cannot be")
    if found.is_density:
        return Field(surface, _interpolated(found, surface), "density")
    if found.per_face:
        density = surface.from_faces(divide(found.values, _face_areas(file)))
    else:
        density = surface.from_welded(file.mesh.density(file.weld_amounts(found.values, per_face=False)))
    return Field(surface, density * surface.mesh.vertex_areas, "amount")


def gaze_lies_inside(path: Path, file: MeshFile) -> bool:
    """Whether a pooled map has gaze on surface that cannot be seen from outside, as that of a room has."""
    outside, whole = Surface.of(file), Surface.of(file, seen_from_inside=True)
    if len(outside.mesh) == len(whole.mesh):
        return False
    kept, total = (np.nansum(read_gaze(path, surface).as_kind("amount")) for surface in (outside, whole))
    return bool(kept < (1 - _MOST_GAZE_IN_CAVITIES) * total)


def read_map(path: Path, file: MeshFile) -> MapFile:
    counts = len(file.file_vertices), file.face_count
    key = ("map file", path.suffix.lower(), cache.digest(read_bytes(path)), counts)
    arrays = cache.stored(key, lambda: _parse(path, *counts)._asdict())
    flags = bool(arrays["per_face"]), bool(arrays["is_density"])
    return MapFile(arrays["values"], *flags, arrays["unused_columns"].tolist())


def _face_areas(file: MeshFile) -> Floats:
    return sum_by(file.file_face, file.mesh.triangle_areas, file.face_count)


def _interpolated(found: MapFile, surface: Surface) -> Floats:
    if found.per_face:
        return surface.from_faces(found.values)
    return surface.from_welded(surface.file.weld_levels(found.values, per_face=False))


def _parse(path: Path, vertices: int, faces: int) -> MapFile:
    if path.suffix.lower() == ".npy":
        values = np.atleast_1d(read_npy(path).squeeze()).astype(float)
        if values.ndim != 1 or np.isinf(values).any():
            raise FileError(path, f"expected one finite number or NaN per row; its shape is {values.shape}")
        found = MapFile(values, False, False, [])
    else:
        found = _parse_table(path, vertices, faces)
    if np.isnan(found.values).all():
        raise FileError(path, "it has no values")
    count = len(found.values)
    if count != faces and (found.per_face or count != vertices):
        held = f"{count:,} face values" if found.per_face else f"{count:,} values"
        raise FileError(path, f"it has {held}, but its mesh has {vertices:,} vertices and {faces:,} faces")
    return found._replace(per_face=found.per_face or count != vertices)


def _parse_table(path: Path, vertices: int, faces: int) -> MapFile:
    from gazecast.analysis.files.tables import read_column

    table = read_column(path, _VALUE_HEADERS)
    header, *rivals = (name for name in _VALUE_HEADERS if name in table)
    if rivals:
        raise FileError(path, f"it has the columns {listed([header, *rivals])}; keep the one that is the map")
    values, per_face = table.numbers(header, allow_missing=True), header == "face_value" or "face" in table
    if index := next((name for name in ("face", "vertex") if name in table), None):
        numbers = table.numbers(index)
        # A map of only some elements leaves the others unknown, or for dwell unvisited.
        rest = np.nan if header in ("saliency", "density") else 0.0
        values = _indexed(table, numbers, values, faces if per_face else vertices, rest)
    elif table.index is not None and len(values) in (vertices, faces):
        numbers = table.index.cast(float, strict=False).to_numpy()
        table.refuse(
            np.isnan(numbers), "its first column, which has no name, is no index of vertices or faces"
        )
        values = _indexed(table, numbers, values, len(values), np.nan)
    elif len(values) not in (vertices, faces) and table.empty_lines.size + len(values) in (vertices, faces):
        # Spreadsheets save an unknown value as an empty line.
        values = np.insert(values, np.searchsorted(table.lines, table.empty_lines), np.nan)
    return MapFile(values, per_face, header == "density", table.unread())


def _indexed(table: "Table", numbers: Floats, values: Floats, count: int, rest: float) -> Floats:
    """Values put in the order of their index, which counts from 0, or from 1 if it ends at `count` as R's does."""
    if len(numbers) and numbers.min() >= 1 and numbers.max() == count:
        numbers = numbers - 1
    cause = f"its index must be a whole number from 0 to {count - 1:,}"
    table.refuse((numbers < 0) | (numbers >= count) | (numbers % 1 != 0), cause)
    places = numbers.astype(int)
    is_first = np.zeros(len(places), bool)
    is_first[np.unique(places, return_index=True)[1]] = True
    table.refuse(~is_first, "its index is that of an earlier row")
    ordered = np.full(count, rest)
    ordered[places] = values
    return ordered
