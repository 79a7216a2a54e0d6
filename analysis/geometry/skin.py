"""An object's own colours, and the groups into which its file sorts its faces."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, groups
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import MeshFile, read_coat
from gazecast.analysis.geometry.overlap import locate
from gazecast.analysis.geometry.readers.paint import Coat, Material, as_bytes
from gazecast.analysis.geometry.skin_files import SkinFiles, skin_files
from gazecast.analysis.geometry.surface import Surface

CLAY = (228, 224, 217)
"""The colour of surface that has none of its own."""

_NEUTRAL_LEVELS = 8  # A colour whose channels differ by no more is a grey.
_MOST_MASK_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Skin:
    """How a file colours `MeshFile.mesh`, at each corner of its triangles. All colours are sRGB.

    It has either `colours`, or a `texture` with `uvs`, or neither.
    """

    colours: Ints | None = None
    """uint8 (triangles, 3, 3)."""
    uvs: Floats | None = None
    """float32 (triangles, 3, 2), from 0 to 1, with the origin at the texture's bottom left."""
    texture: Ints | None = None
    """uint8 (height, width, 3), the top row first. It holds all of the file's textures and plain colours."""
    paths: tuple[Path, ...] = ()
    """The material libraries and images that were read."""
    notes: tuple[str, ...] = ()
    """A sentence for each of them that is missing or unreadable."""
    digest: str = "plain"
    """Changes whenever the colours may have."""

    @property
    def is_plain(self) -> bool:
        return self.colours is None and self.texture is None

    def at(self, triangle: Ints, barycentric: Floats) -> Ints:
        """uint8 (k, 3): the colours at k points, given each one's triangle and its corners' weights (k, 3)."""
        if self.colours is not None:
            return as_bytes(np.einsum("kc,kcx->kx", barycentric, self.colours[triangle]) / 255)
        if self.uvs is not None and self.texture is not None:
            return _sampled(self.texture, np.einsum("kc,kcx->kx", barycentric, self.uvs[triangle]))
        return np.full((len(triangle), 3), CLAY, np.uint8)

    def at_vertices(self, mesh: Mesh) -> Ints:
        """uint8 (n, 3), for the mesh that the skin belongs to. On a border, it is the colour of one side."""
        corner = np.zeros(len(mesh), int)
        corner[mesh.triangles.ravel()] = np.arange(mesh.triangles.size)
        return self.at(corner // 3, np.eye(3)[corner % 3])


def load_skin(file: MeshFile) -> Skin:
    """The colours of a mesh, read at the first call. What cannot be read is left bare and named in `notes`.

    >>> load_skin(load_mesh("scan.obj")).texture
    """
    if not file.is_coloured:
        return Skin()
    files = skin_files(file)
    key = ("skin", file.content_digest, files.notes, [cache.file_state(path) for path in files.paths])

    def assemble() -> Skin:
        arrays = dict(cache.stored(key, lambda: _painted(file, files)))
        notes = (*files.notes, *arrays.pop("notes").tolist())
        return Skin(paths=files.paths, notes=notes, digest=cache.digest(*key), **arrays)

    try:
        return cache.remembered(("assembled", *key), assemble)
    except FileError as error:
        return Skin(paths=files.paths, notes=(*files.notes, f"Its colours are not shown: {error}"))


def skin_notes(file: MeshFile) -> tuple[str, ...]:
    """What is wrong with the other files that the colours need. A mesh that names none is not read for this."""
    return load_skin(file).notes if file.links else ()


def vertex_colours(surface: Surface) -> Ints | None:
    """uint8 (n, 3): the object's own colour at each vertex of `surface.mesh`, or None if it has none."""
    skin = load_skin(surface.file)
    if skin.is_plain:
        return None

    def compute() -> Ints:
        coarse, fine = surface.refinement.coarse, surface.refinement.fine
        if surface.is_as_welded:
            return skin.at_vertices(coarse)
        location = locate(coarse, fine.vertices)
        return skin.at(location.triangle, location.weights)

    return cache.remembered(("vertex colours", skin, surface.refinement.fine), compute)


def face_groups(file: MeshFile) -> dict[str, dict[str, Bools]]:
    """Under "parts" and "materials", if the file has at least two: for each name, a mask of `mesh`'s triangles."""

    def compute() -> dict[str, dict[str, Bools]]:
        coat = read_coat(file)
        kinds = {
            "parts": (coat.parts, coat.part),
            "materials": ([material.name for material in coat.materials], coat.material),
        }
        found = {}
        for kind, (names, labels) in kinds.items():
            used = np.unique(labels)
            if len(used) * len(labels) > _MOST_MASK_BYTES:
                raise FileError(file.paths[0], f"its {len(used):,} {kind} are too many to make regions of")
            masks: dict[str, Bools] = {}
            for label in used:
                masks[names[label]] = masks.get(names[label], False) | (labels == label)
            if len(masks) > 1:
                found[kind] = {name or "unnamed": mask for name, mask in masks.items()}
        return found

    return cache.remembered(("face groups", file.content_digest), compute)


def _painted(file: MeshFile, files: SkinFiles) -> cache.Arrays:
    from gazecast.analysis.geometry import atlas

    coat = read_coat(file)
    coat = coat._replace(materials=[files.materials.get(own.name, own) for own in coat.materials])
    notes, tiles = list(coat.notes), []
    textured = _textured_triangles(coat, files)
    # Many large textures would fill the memory before they are packed.
    longest_px = min(atlas.LONGEST_SIDE_PX, int(2 * atlas.LONGEST_SIDE_PX / np.sqrt(len(textured) or 1)))
    is_bare = np.ones(len(coat.material), bool)
    uvs = np.broadcast_to(np.nan, (len(is_bare), 3, 2)) if coat.uvs is None else coat.uvs.reshape(-1, 3, 2)
    for material, candidates in textured.items():
        triangles = candidates[np.isfinite(uvs[candidates]).all(axis=(1, 2))]
        if not len(triangles):
            notes.append(
                f"Its texture '{material.image}' is not shown: its faces have no texture coordinates."
            )
            continue
        try:
            content = (
                read_bytes(files.images[material.image]) if material.content is None else material.content
            )
            tiles.append(atlas.textured_tile(content, material, triangles, uvs[triangles], longest_px))
            is_bare[triangles] = False
        except Exception:  # Pillow reports damage through errors of many types.
            notes.append(
                f"Its texture '{material.image}' cannot be read: it is damaged, too large, or of a rare kind. "
                "Save it again as PNG or JPEG."
            )
    arrays = {"notes": np.array(list(dict.fromkeys(notes)), str)}
    bare = np.flatnonzero(is_bare)
    colours = _corner_colours(coat, bare)
    if tiles:
        swatches = atlas.swatch_tile(colours, bare) if len(bare) else None
        arrays["texture"], arrays["uvs"] = atlas.packed(tiles, swatches, len(is_bare))
    elif not _says_nothing(colours):
        arrays["colours"] = colours
    return arrays


def _textured_triangles(coat: Coat, files: SkinFiles) -> dict[Material, Ints]:
    """The triangles of each texture that is at hand. Materials that differ only in name count as one."""
    textured = defaultdict(list)
    for triangles in groups(coat.material):
        material = coat.materials[coat.material[triangles[0]]]
        if material.content is not None or material.image in files.images:
            textured[material._replace(name="", colour=None)].append(triangles)
    return {material: np.concatenate(pieces) for material, pieces in textured.items()}


def _corner_colours(coat: Coat, triangles: Ints) -> Ints:
    """The corners' own colours, or else their material's. One that stands beside a texture is a mere factor."""
    clay = np.divide(CLAY, 255)
    plain = np.array([clay if own.image or own.colour is None else own.colour for own in coat.materials])
    colours = plain.astype(np.float32)[coat.material[triangles], None]
    if coat.colours is not None:
        own = coat.colours.reshape(-1, 3, 3)[triangles]
        colours = np.where(np.isnan(own), colours, own)
    return np.ascontiguousarray(np.broadcast_to(as_bytes(np.nan_to_num(colours)), (len(triangles), 3, 3)))


def _says_nothing(colours: Ints) -> bool:
    """Programs give an object that nobody has coloured one grey all over."""
    first = colours[0, 0]
    return bool((np.ptp(first) <= _NEUTRAL_LEVELS or tuple(first) == CLAY) and (colours == first).all())


def _sampled(texture: Ints, uvs: Floats) -> Ints:
    """Between the four nearest pixels, as a graphics card does it."""
    height, width, _ = texture.shape
    x = np.clip(uvs[:, :1] * width - 0.5, 0, width - 1).astype(np.float32)
    y = np.clip((1 - uvs[:, 1:]) * height - 0.5, 0, height - 1).astype(np.float32)
    left, top = x.astype(int).ravel(), y.astype(int).ravel()
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down, pixels = x % 1, y % 1, texture.reshape(-1, 3)

    def along(row: Ints) -> Floats:
        one, other = pixels.take(row * width + left, axis=0), pixels.take(row * width + right, axis=0)
        return np.asarray((1 - across) * one + across * other)

    return as_bytes(((1 - down) * along(top) + down * along(bottom)) / 255)
