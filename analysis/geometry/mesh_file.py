"""A mesh as its file numbers it, beside the welded surface that analyses use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.arrays import Floats, Ints, divide, sum_by
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.readers.polygons import Damaged, triangulate, validate
from gazecast.analysis.geometry.welding import oriented, weld

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb", ".3mf")


@dataclass(frozen=True, eq=False)
class MeshFile:
    """`mesh` is the welded surface. The other fields translate between it and the file."""

    mesh: Mesh
    file_vertices: Floats
    file_triangles: Ints
    face_count: int
    welded_vertex: Ints
    """For each vertex of the file, its welded vertex, or -1 if no face uses it."""
    file_vertex: Ints
    """For each welded vertex, the first vertex of the file that lies there."""
    file_face: Ints
    """For each welded triangle, its face in the file."""
    paths: tuple[Path, ...] = ()
    """Every file that was read, starting with the mesh file itself."""
    notes: tuple[str, ...] = ()
    """A sentence for each thing in the file that was left out or changed."""
    units: str = ""
    """Either "mm", or empty where the format does not say or files do not keep to it."""
    up: str = ""
    """The axis that points up, "y" or "z", or empty where the format does not say."""

    def in_file_order(self, values: Floats) -> Floats:
        """Values on the welded surface, one per vertex of the file. Unused vertices get zero."""
        return np.where(self.welded_vertex >= 0, values[self.welded_vertex], 0.0)

    def weld_levels(self, values: Floats, *, per_face: bool) -> Floats:
        """Levels such as saliency on the welded vertices: means of the known values that meet there."""
        known = np.isfinite(values)
        weights = self._face_areas() * known if per_face else known.astype(float)
        total = self._gather(np.where(known, values, 0.0) * weights, per_face)
        return divide(total, self._gather(weights, per_face), np.nan)

    def weld_amounts(self, values: Floats, *, per_face: bool) -> Floats:
        """Amounts such as dwell on the welded vertices: sums, and NaN where nothing is known."""
        known = np.isfinite(values)
        total = self._gather(np.where(known, values, 0.0), per_face)
        return np.where(self._gather(known.astype(float), per_face) > 0, total, np.nan)

    def _face_areas(self) -> Floats:
        return sum_by(self.file_face, self.mesh.triangle_areas, self.face_count)

    def _gather(self, amounts: Floats, per_face: bool) -> Floats:
        if per_face:
            per_area = divide(amounts, self._face_areas())[self.file_face]
            return self.mesh.share_among_corners(per_area * self.mesh.triangle_areas)
        used = self.welded_vertex >= 0
        return sum_by(self.welded_vertex[used], amounts[used], len(self.mesh))


def load_mesh(path: Path | str, part: str = "") -> MeshFile:
    """Read a PLY, OBJ, STL, OFF, GLB or 3MF file. Raises `FileError` with the cause if it is damaged."""
    path = Path(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise FileError(path, f"it is not a mesh of a known kind ({', '.join(MESH_SUFFIXES)})")
    if part:
        raise FileError(path, f"it has no part named '{part}'; its named parts are none")
    data = read_bytes(path)
    arrays = dict(cache.stored(("mesh", path.suffix.lower(), cache.digest(data)), lambda: _parse(path, data)))
    mesh = Mesh(arrays.pop("vertices"), arrays.pop("triangles"))
    units, up = {".3mf": ("mm", "z"), ".glb": ("", "y")}.get(path.suffix.lower(), ("", ""))
    face_count = int(arrays.pop("face_count"))
    return MeshFile(mesh, face_count=face_count, paths=(path,), notes=(), units=units, up=up, **arrays)


def _parse(path: Path, data: bytes) -> cache.Arrays:
    from gazecast.analysis.geometry.readers import ply, scenes, text

    readers = ply.read_ply, text.read_obj, scenes.read_stl, text.read_off, scenes.read_glb, scenes.read_3mf
    suffix = path.suffix.lower()
    if not data.strip():
        raise FileError(path, "the file is empty")
    try:
        with np.errstate(all="ignore"):  # Damaged bytes can be any number. Validation follows.
            polygons = readers[MESH_SUFFIXES.index(suffix)](data)
            polygons = polygons._replace(vertices=np.ascontiguousarray(polygons.vertices, dtype=float))
        validate(polygons)
    except Damaged as error:
        raise FileError(path, str(error)) from error
    except Exception as error:  # Trimesh reports damage through errors of any type.
        raise FileError(path, f"it is not a sound {suffix[1:].upper()} file ({error})") from error
    limits.check_limit(path, len(polygons.vertices), limits.VERTICES, "vertices")
    limits.check_limit(path, len(polygons.corner_counts), limits.FACES, "faces")
    triangles, face = triangulate(polygons)
    mesh, welded_vertex, source = weld(polygons.vertices, triangles)
    if not mesh.triangle_areas.any():
        raise FileError(path, "its faces have no area")
    file_vertex = np.zeros(len(mesh) + 1, dtype=np.int32)
    np.put(file_vertex, welded_vertex[::-1], np.arange(len(welded_vertex))[::-1])
    return {
        "vertices": mesh.vertices,
        "triangles": oriented(mesh).triangles,
        "file_vertices": polygons.vertices,
        "file_triangles": triangles,
        "face_count": np.array(len(polygons.corner_counts)),
        "welded_vertex": welded_vertex,
        "file_vertex": file_vertex[:-1],
        "file_face": face[source].astype(np.int32),
    }
