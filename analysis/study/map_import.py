"""Takes a gaze map from elsewhere into a study, whatever its name and its headings."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.core.output import write_bytes
from gazecast.analysis.files.input import entry_named, read_bytes
from gazecast.analysis.files.tables import Table, read_table, table_text
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.study.folder import files_in
from gazecast.analysis.study.map_files import read_map
from gazecast.analysis.study.study import Study, open_study

_INDEX_WORDS = {"vertex", "vertices", "face", "faces", "triangle", "index", "id"}
_GEOMETRY = {"x", "y", "z", "nx", "ny", "nz"}
_AMOUNT_WORDS = {"dwell", "count", "counts", "duration"}


class ForeignMap(NamedTuple):
    columns: dict[str, Floats]
    """Those that may be gaze, by heading, in the order of the mesh file's vertices or faces."""
    per_face: bool


def read_foreign_map(path: Path, file: MeshFile) -> ForeignMap:
    """A table with a row for each vertex or face, or else any map that a study's folder takes."""
    counts = len(file.file_vertices), file.face_count
    table = _headed_table(path)
    if table is not None and len(table) in counts:
        found = _from_table(table, *counts)
    elif table is not None and not {"vertex", "face"} & set(table.cells.columns):
        cause = f"it has {len(table):,} rows, but the mesh has {counts[0]:,} vertices and {counts[1]:,} faces"
        raise FileError(path, cause)
    else:
        plain = read_map(path, file)
        found = ForeignMap({"density" if plain.is_density else "value": plain.values}, plain.per_face)
    gaze = {name: values for name, values in found.columns.items() if (values > 0).any()}
    gaze = {name: values for name, values in gaze.items() if not (values < 0).any()}
    if not gaze:
        raise FileError(path, "no column can be gaze, which is never negative and somewhere above zero")
    return found._replace(columns=gaze)


def says_density(heading: str) -> bool | None:
    """Whether a heading names gaze per area or an amount of it. None if it does not tell."""
    words = set(heading.split("_"))
    return True if "density" in words else False if words & _AMOUNT_WORDS else None


def folder_for_maps(study: Study, object_name: str) -> Study:
    """The study that can hold an object's map. For a single mesh, that is the folder in which it lies."""
    mesh = study.files.meshes[object_name]
    if not study.path.is_dir():
        study = open_study(mesh.parent.parent if mesh.parent.name.lower() == "meshes" else mesh.parent)
    if study.files.meshes.get(object_name) != mesh:
        raise FileError(mesh, "the study around it takes its meshes from meshes/; move it there first")
    if len(study.rows_of(object_name)):
        raise GazecastError(f"'{object_name}' has fixations, which would be used in place of a gaze map.")
    return study


@dataclass(frozen=True)
class MapAddition:
    """A map for `gaze_maps/`. One that is there already moves out of its way, and is never lost."""

    path: Path
    content: bytes
    earlier: Path | None
    kept_as: Path | None

    @classmethod
    def of(
        cls, folder: Path, object_name: str, values: Floats, *, per_face: bool, is_density: bool
    ) -> "MapAddition":
        table = pl.DataFrame(
            {
                "face" if per_face else "vertex": np.arange(len(values)),
                "density" if is_density else "value": values,
            }
        )
        earlier, kept_as = files_in(folder).gaze_maps.get(object_name), None
        if earlier:
            names = (folder / f"earlier-{earlier.stem}-{number}{earlier.suffix}" for number in count(1))
            kept_as = next(name for name in names if not name.exists())
        path = entry_named(folder, "gaze_maps") / f"{object_name}.csv"
        return cls(path, table_text(table).encode(), earlier, kept_as)

    def apply(self) -> None:
        if self.path.exists() and not (
            self.earlier and self.earlier.exists() and self.path.samefile(self.earlier)
        ):
            raise FileError(self.path, "another map has been put there since")
        _move(self.earlier, self.kept_as)
        try:
            write_bytes(self.path, self.content)
        except FileError:
            _move(self.kept_as, self.earlier)
            raise

    def take_back(self) -> None:
        if read_bytes(self.path) != self.content:
            raise FileError(self.path, "it has been changed since")
        try:
            self.path.unlink()
        except OSError as error:
            raise FileError(self.path, f"cannot be removed ({error.strerror})") from error
        _move(self.kept_as, self.earlier)


def _move(source: Path | None, target: Path | None) -> None:
    if source and target:
        if target.exists():
            raise FileError(target, "it is in the way")
        try:
            source.rename(target)
        except OSError as error:
            raise FileError(source, f"cannot be moved ({error.strerror})") from error


def _headed_table(path: Path) -> Table | None:
    """None for a bare list of numbers, also below a title, and for what is no table."""
    try:
        table = read_table(path)
    except FileError:
        return None
    words = [name for name in table.cells.columns if name[0].isalpha() and (table.cells[name] != "").any()]
    return table if len(words) > 1 else None


def _from_table(table: Table, vertices: int, faces: int) -> ForeignMap:
    columns = {name: _numbers(table, name) for name in table.cells.columns if name not in _GEOMETRY}
    numeric = {name: values for name, values in columns.items() if isinstance(values, np.ndarray)}
    first = table.cells.columns[0]
    numbering = [
        name
        for name, values in numeric.items()
        if (name == first or _INDEX_WORDS & set(name.split("_"))) and _order(values) is not None
    ]
    for name in {"vertex", "face"} & (set(columns) - set(numbering)):
        raise FileError(table.path, f"its column '{name}' must number every row once, from 0 or from 1")
    if len(numeric) == len(numbering):
        faults = (fault for fault in columns.values() if isinstance(fault, FileError))
        raise next(faults, FileError(table.path, "it has no column of values"))
    if numbering:
        order = _order(numeric[min(numbering, key=lambda name: not _INDEX_WORDS & set(name.split("_")))])
    else:
        order = None if table.index is None else _order(table.index.cast(float, strict=False).to_numpy())
    return ForeignMap(
        {
            name: values if order is None else values[order]
            for name, values in numeric.items()
            if name not in numbering
        },
        len(table) != vertices or (vertices == faces and bool({"face", "face_value"} & set(columns))),
    )


def _numbers(table: Table, name: str) -> Floats | FileError:
    try:
        return table.numbers(name, allow_missing=True)
    except FileError as error:
        return error


def _order(index: Floats) -> Ints | None:
    """The rows in the order of an index that counts them from 0 or 1. None if it is no such index."""
    order = np.argsort(index)
    counts_rows = index[order[0]] in (0, 1) and (np.diff(index[order]) == 1).all()
    return order if counts_rows else None
