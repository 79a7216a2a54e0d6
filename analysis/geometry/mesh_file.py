"""A mesh as its file numbers it, beside the welded surface that analyses use."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, divide, sum_by
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.readers.paint import Coat, Material
from gazecast.analysis.geometry.readers.polygons import (
    Damaged,
    Polygons,
    check_mesh_size,
    triangulate,
    validate,
)
from gazecast.analysis.geometry.welding import oriented, weld

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb", ".gltf", ".3mf")
_GLTF_SUFFIXES = (".glb", ".gltf")
# glTF is in metres by its specification, but exports are at any scale.
_UNITS = {".3mf": "mm"}
_UP = {".3mf": "z", ".glb": "y", ".gltf": "y"}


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
    """The files that hold its shape, starting with the mesh file itself."""
    notes: tuple[str, ...] = ()
    """A sentence for each thing in the file that was left out or changed."""
    units: str = ""
    """Either "mm", or empty where the format does not say or files do not keep to it."""
    up: str = ""
    """The axis that points up, "y" or "z", or empty where the format does not say."""
    parts: tuple[str, ...] = ()
    """Every name that `part` can take, or none if the file holds one object."""
    part: str = ""
    content_digest: str = ""
    """Of the files that hold its shape, and of `part`."""
    is_coloured: bool = False
    """Whether the file has colours or materials, which `load_skin` reads."""
    links: tuple[str, ...] = ()
    """The files that its colours need, as it spells them."""
    material_names: tuple[str, ...] = ()
    """The materials that an OBJ file takes from those."""

    def in_file_order(self, values: Floats) -> Floats:
        """Values on the welded surface, one per vertex of the file. Unused vertices get zero."""
        if len(values) != len(self.mesh):
            raise GazecastError(
                f"There are {len(values):,} values, but the welded mesh has {len(self.mesh):,} vertices."
            )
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
    """Read a PLY, OBJ, STL, OFF, glTF, GLB or 3MF file.

    `part` names the one object to take from a 3MF plate or a glTF scene. Without it, all are taken.
    Raises `FileError` with the cause if the file is damaged or has no such part.

    The result's `mesh` has `vertices` of shape (n, 3) and `triangles` of shape (m, 3). Lengths are the file's
    own, or millimetres for 3MF.

    >>> load_mesh("plate.3mf", part="Vase").mesh.vertices
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise FileError(path, f"it is not a mesh of a known kind ({', '.join(MESH_SUFFIXES)})")
    data, linked, paths, digest = _read_files(path, part)
    just_made: list[Mesh] = []  # It knows its triangles' areas already.

    def compute() -> cache.Arrays:
        mesh, arrays = _welded(path, read_polygons(path, data, linked, part))
        just_made.append(mesh)
        return arrays

    arrays = dict(cache.stored(("mesh", digest), compute))
    stored = Mesh(arrays.pop("vertices"), arrays.pop("triangles"))
    return MeshFile(
        just_made[0] if just_made else stored,
        face_count=int(arrays.pop("face_count")),
        paths=paths,
        notes=tuple(arrays.pop("notes").tolist()),
        parts=tuple(arrays.pop("parts").tolist()),
        part=part,
        content_digest=digest,
        is_coloured=bool(arrays.pop("is_coloured")),
        links=tuple(arrays.pop("links").tolist()),
        material_names=tuple(arrays.pop("material_names").tolist()),
        units=_UNITS.get(suffix, ""),
        up=_UP.get(suffix, ""),
        **arrays,
    )


def read_coat(file: MeshFile) -> Coat:
    """The file's colours and groups, read anew, with rows for the triangles of `mesh` and their corners."""
    path = file.paths[0]
    data, linked, _, digest = _read_files(path, file.part)
    if digest != file.content_digest:
        raise FileError(path, "it has changed since it was opened")
    polygons = read_polygons(path, data, linked, file.part)
    if polygons.paint is None:
        return Coat.of_one(len(file.file_face), Material())
    with _blamed_on(path):
        coat = polygons.paint.coat()
        corner = _file_corners(file, polygons)
        return coat._replace(
            material=coat.material[file.file_face],
            part=coat.part[file.file_face],
            uvs=None if coat.uvs is None else coat.uvs.take(corner, axis=0),
            colours=None if coat.colours is None else coat.colours.take(corner, axis=0),
        )


def _file_corners(file: MeshFile, polygons: Polygons) -> Ints:
    """For each corner of the welded triangles, the corner of its face in the file that lies there."""
    stride = len(file.mesh) + 1
    faces = np.repeat(np.arange(file.face_count), polygons.corner_counts)
    keys = faces * stride + file.welded_vertex[polygons.corners]
    wanted = file.file_face.astype(np.int64)[:, None] * stride + file.mesh.triangles
    order = np.argsort(keys, kind="stable")
    return order[np.searchsorted(keys[order], wanted.ravel())]


def _read_files(path: Path, part: str) -> tuple[bytes, dict[str, bytes], tuple[Path, ...], str]:
    """A mesh file's bytes, those of its buffers by URI, the paths of all, and their digest."""
    data = read_bytes(path)
    if not data or data.isspace():
        raise FileError(path, "the file is empty")
    linked_paths = _linked_paths(path, data)
    linked = {uri: read_bytes(linked_path) for uri, linked_path in linked_paths.items()}
    digest = cache.digest(path.suffix.lower(), part, data, *linked.values())
    return data, linked, (path, *linked_paths.values()), digest


def read_polygons(path: Path, data: bytes, linked: dict[str, bytes], part: str) -> Polygons:
    """The valid faces in a file's `data`, before welding. `linked` holds the files it refers to, by URI."""
    with _blamed_on(path):
        polygons = _parse(path.suffix.lower(), data, linked, part)
        check_mesh_size(len(polygons.vertices), len(polygons.corner_counts))
        polygons = polygons._replace(vertices=np.ascontiguousarray(polygons.vertices, dtype=float))
        validate(polygons)
    return polygons


@contextlib.contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # Damaged bytes can be any number. Validation follows.
            yield
    except (Damaged, FileError) as error:
        raise FileError(path, str(error)) from error
    except Exception as error:  # The libraries report damage through errors of any type.
        raise FileError(path, f"it is not a sound {path.suffix[1:].upper()} file ({error})") from error


def _linked_paths(path: Path, data: bytes) -> dict[str, Path]:
    if path.suffix.lower() not in _GLTF_SUFFIXES:
        return {}
    from gazecast.analysis.geometry.readers.gltf_data import linked_paths

    with _blamed_on(path):
        return linked_paths(data, path.parent)


def _parse(suffix: str, data: bytes, linked: dict[str, bytes], part: str) -> Polygons:
    from gazecast.analysis.geometry.readers import gltf, obj, ply, stl, text, threemf

    if suffix in _GLTF_SUFFIXES:
        return gltf.read_gltf(data, linked, part)
    if suffix == ".3mf":
        return threemf.read_3mf(data, part)
    if part:
        raise Damaged(f"it has no part '{part}': only 3MF and glTF files have parts to choose from")
    readers = {".ply": ply.read_ply, ".obj": obj.read_obj, ".stl": stl.read_stl, ".off": text.read_off}
    return readers[suffix](data)


def _welded(path: Path, polygons: Polygons) -> tuple[Mesh, cache.Arrays]:
    triangles, face = triangulate(polygons)
    mesh, welded_vertex, source = weld(polygons.vertices, triangles)
    if not mesh.triangle_areas.any():
        raise FileError(path, "its faces have no area")
    file_vertex = np.zeros(len(mesh) + 1, dtype=np.int32)
    np.put(file_vertex, welded_vertex[::-1], np.arange(len(welded_vertex))[::-1])
    mesh, paint = oriented(mesh), polygons.paint
    return mesh, {
        "vertices": mesh.vertices,
        "triangles": mesh.triangles,
        "file_vertices": polygons.vertices,
        "file_triangles": triangles,
        "face_count": np.array(len(polygons.corner_counts)),
        "welded_vertex": welded_vertex,
        "file_vertex": file_vertex[:-1],
        "file_face": face[source].astype(np.int32),
        "notes": np.array(polygons.notes, dtype=str),
        "parts": np.array(polygons.parts, dtype=str),
        "is_coloured": np.array(paint is not None and paint.is_coloured),
        "links": np.array(paint.links if paint else (), dtype=str),
        "material_names": np.array(paint.material_names if paint else (), dtype=str),
    }
