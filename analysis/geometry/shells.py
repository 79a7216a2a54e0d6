"""A surface's arrays for drawing, in several degrees of detail, with the object's own colours."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats, Ints, dot, length, sum_by, unit
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.geometry.cutting import Cut, cut_small
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.overlap import blends, locate
from gazecast.analysis.geometry.reduction import cell_size_for, clusters_in_cells
from gazecast.analysis.geometry.skin import Skin, load_skin
from gazecast.analysis.geometry.surface import Surface

SKETCH_VERTICES = 7000
_CREASE_COSINE = np.cos(np.radians(35))
_SAME_UV, _SAME_COLOUR = 2e-5, 1.0
_SMALLEST_TEXTURE_PX = 256
_SAMPLES = 20_000  # Triangles from which a mean colour or a texel's size is taken.


@dataclass(frozen=True, eq=False)
class Shell:
    """Triangles ready to be drawn. A vertex has several points where normals or own colours jump."""

    points: Floats
    normals: Floats
    triangles: Ints
    skin: Floats
    """For each point: its place in the texture (2 columns), its own colour from 0 to 255 (3), or nothing (0)."""
    source: Ints
    """For each point, the vertex of the analysis mesh whose value it takes, or the three that it lies between."""
    weights: Floats
    """Of those three. It has no columns if there is one."""
    cell_size: float
    """The size of the smallest detail that is kept. Zero if all is."""


class Texture(NamedTuple):
    pixels: Array
    """Rows of red, green and blue bytes, from the bottom."""
    texel_size: float
    """On the surface."""


@dataclass(frozen=True, eq=False)
class Shells:
    mesh: Mesh
    levels: tuple[Shell, ...]
    """From the coarsest to the full one. Each has about four times the vertices of the one before."""
    textures: tuple[Texture, ...]
    """From the smallest to the file's own, if it has one."""
    mean_colour: Array | None
    """None if the object has no colours of its own."""
    is_solid: bool
    """Whether it is closed and faces outwards, so that no triangle's back is seen from outside."""
    notes: tuple[str, ...]
    """Which of its colours could not be read."""

    @property
    def sketch(self) -> Shell:
        return self.levels[0]

    @property
    def full(self) -> Shell:
        return self.levels[-1]

    def shell_for(self, detail: float) -> Shell:
        """The coarsest that keeps details of this size."""
        return next(shell for shell in self.levels if shell.cell_size <= detail)

    def texture_for(self, detail: float) -> Texture:
        return next((one for one in self.textures if one.texel_size <= detail), self.textures[-1])


def shells_of(surface: Surface) -> Shells:
    skin = load_skin(surface.file)
    key = "shells", surface.mesh, skin

    def assemble() -> Shells:
        arrays = cache.stored(key, lambda: _arrays(surface, skin))
        levels = tuple(
            Shell(**{name: arrays[f"{name}{at}"] for name in _PARTS}, cell_size=float(size))
            for at, size in enumerate(arrays["cell_sizes"])
        )
        welded = surface.file.mesh
        return Shells(
            surface.mesh,
            levels,
            _textures(welded, skin),
            None if skin.is_plain else _mean_colour(welded, skin),
            bool(arrays["is_solid"]),
            skin.notes,
        )

    texture_bytes = 0 if skin.texture is None else 2 * skin.texture.nbytes
    return cache.remembered(("assembled", *key), assemble, 200 * len(surface.mesh) + texture_bytes)


_PARTS = "points", "normals", "triangles", "skin", "source", "weights"


class _Wedges(NamedTuple):
    """A mesh's vertices, split along the seams of its own colours."""

    of_corner: Ints
    """Shape (triangles, 3)."""
    vertex: Ints
    skin: Floats


def _arrays(surface: Surface, skin: Skin) -> cache.Arrays:
    mesh, cut = surface.mesh, surface.refinement.nesting
    source, weights = np.arange(len(mesh), dtype=np.int32), np.zeros((len(mesh), 0))
    if cut is None and not skin.is_plain:
        # The analysis mesh's triangles cross the seams, so the file's own are drawn, cut small enough for a map.
        cut = cut_small(surface.file.mesh)
        _, source, weights = locate(mesh, cut.mesh.vertices)
        mesh = cut.mesh
    wedges = _wedges(mesh, surface, cut, skin)
    counts = itertools.takewhile(
        lambda count: 1.5 * count < len(mesh), (SKETCH_VERTICES * 4**at for at in itertools.count())
    )
    cell_sizes = [*(cell_size_for(mesh, count) for count in counts), 0.0]
    arrays = {"cell_sizes": np.array(cell_sizes), "is_solid": np.array(_is_solid(mesh))}
    levels = in_threads(
        lambda size: _reduced(mesh, wedges, size) if size else _creased(mesh, wedges), cell_sizes
    )
    for at, (points, normals, triangles, own, vertex) in enumerate(levels):
        parts = points, normals.astype(np.float32), triangles.astype(np.int32), own.astype(np.float32)
        parts_of_map = source[vertex], weights[vertex].astype(np.float32)
        arrays |= {f"{name}{at}": part for name, part in zip(_PARTS, parts + parts_of_map, strict=True)}
    return arrays


def _wedges(mesh: Mesh, surface: Surface, cut: Cut | None, skin: Skin) -> _Wedges:
    corners = skin.colours if skin.uvs is None else skin.uvs
    if corners is None or cut is None:
        return _Wedges(mesh.triangles, np.arange(len(mesh)), np.zeros((len(mesh), 0), np.float32))
    corners = corners.astype(np.float32, copy=False)
    if not surface.is_as_welded:
        welded = surface.file.mesh
        weights = blends(mesh.vertices[mesh.triangles], welded.vertices[welded.triangles[cut.parent]])
        corners = weights.astype(np.float32) @ corners[cut.parent]
    corners, vertex = corners.reshape(-1, corners.shape[2]), mesh.triangles.ravel()
    tolerance = _SAME_COLOUR if skin.uvs is None else _SAME_UV
    usual = np.zeros((len(mesh), corners.shape[1]), np.float32)
    usual[vertex] = corners
    odd = np.flatnonzero(length(corners - usual[vertex]) > tolerance)
    steps = np.round(corners[odd] / tolerance).astype(np.int64)
    kind = np.ravel_multi_index(tuple(steps.clip(0).T), tuple(steps.max(axis=0, initial=0) + 1))
    _, first, wedge = np.unique(kind * len(mesh) + vertex[odd], return_index=True, return_inverse=True)
    of_corner = vertex.copy()
    of_corner[odd] = len(mesh) + wedge
    return _Wedges(
        of_corner.reshape(-1, 3),
        np.concatenate([np.arange(len(mesh)), vertex[odd[first]]]),
        np.vstack([usual, corners[odd[first]]]),
    )


def _creased(mesh: Mesh, wedges: _Wedges) -> tuple[Array, ...]:
    """Smooth normals, except that a triangle at a sharp edge gets a corner of its own there."""
    facing = unit(mesh.triangle_vectors).astype(np.float32)
    normals = mesh.normals.astype(np.float32)
    triangle, corner = np.nonzero(np.einsum("tci,ti->tc", normals[mesh.triangles], facing) < _CREASE_COSINE)
    triangles, count = wedges.of_corner.copy(), len(wedges.vertex)
    wedge = np.concatenate([np.arange(count), triangles[triangle, corner]])
    triangles[triangle, corner] = count + np.arange(len(triangle))
    vertex, normals = wedges.vertex[wedge], np.vstack([normals[wedges.vertex], facing[triangle]])
    return mesh.vertices[vertex], normals, triangles, wedges.skin[wedge], vertex


def _reduced(mesh: Mesh, wedges: _Wedges, cell_size: float) -> tuple[Array, ...]:
    """Each cluster of vertices becomes one point for each side of the seams that run through it.

    A triangle that is left thus stays within its own piece of the texture, which is drawn at any resolution.
    """
    cluster, centres = clusters_in_cells(mesh, cell_size)
    areas, merged = mesh.vertex_areas + 1e-9 * mesh.vertex_areas.mean(), cluster[mesh.triangles]
    inside = merged == np.roll(merged, -1, axis=1)
    piece = cluster
    if len(wedges.vertex) > len(mesh):
        ends = wedges.of_corner[inside], np.roll(wedges.of_corner, -1, axis=1)[inside]
        links = scipy.sparse.coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(wedges.vertex),) * 2)
        _, piece = scipy.sparse.csgraph.connected_components(links, directed=False)
    count, weights = piece.max() + 1, areas[wedges.vertex, None]
    sums = sum_by(piece, np.hstack([weights, weights * wedges.skin]), count)
    central_last = np.argsort(-length(mesh.vertices - centres[cluster]))
    central, cluster_of_piece = np.zeros(len(centres), int), np.zeros(count, int)
    np.put(central, cluster[central_last], central_last)
    cluster_of_piece[piece] = cluster[wedges.vertex]
    normals = unit(sum_by(cluster, mesh.normals * areas[:, None], len(centres)))
    # Triangles that have come to lie back to back both stay, so that a solid stays closed.
    used, triangles = np.unique(piece[wedges.of_corner[~inside.any(axis=1)]], return_inverse=True)
    own, skin = cluster_of_piece[used], sums[used, 1:] / sums[used, :1]
    return centres[own], normals[own], triangles.reshape(-1, 3), skin, central[own]


def _is_solid(mesh: Mesh) -> bool:
    tails, heads = mesh.triangles.astype(np.int64), np.roll(mesh.triangles, -1, axis=1).astype(np.int64)
    forwards, backwards = np.sort(tails * len(mesh) + heads, None), np.sort(heads * len(mesh) + tails, None)
    volume = dot(mesh.vertices[tails[:, 0]] - mesh.centre, mesh.triangle_vectors).sum()
    return bool(np.array_equal(forwards, backwards) and volume > 0)


def _some_triangles(mesh: Mesh) -> Ints:
    """Evenly by area."""
    totals = np.cumsum(mesh.triangle_areas)
    return np.asarray(np.searchsorted(totals, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * totals[-1]))


def _mean_colour(welded: Mesh, skin: Skin) -> Array:
    anywhere_inside = np.random.default_rng(0).dirichlet(np.ones(3), _SAMPLES)
    colours = skin.at(_some_triangles(welded), anywhere_inside)
    return np.asarray(colours.mean(axis=0).round().astype(np.uint8))


def _textures(welded: Mesh, skin: Skin) -> tuple[Texture, ...]:
    """Halved again and again. Handing a large one to a software renderer takes tenths of a second."""
    if skin.texture is None or skin.uvs is None:
        return ()
    triangles = _some_triangles(welded)
    (a, b), (c, d) = (skin.uvs[triangles, 1:] - skin.uvs[triangles, :1]).transpose(1, 2, 0)
    texels = 0.5 * np.abs(a * d - b * c) * skin.texture[..., 0].size
    sizes = np.sqrt(welded.triangle_areas[triangles][texels > 0] / texels[texels > 0])
    # Where the texture is stretched most, it must still look sharp.
    texel_size = float(np.quantile(sizes, 0.9)) if len(sizes) else np.inf
    image = Image.fromarray(skin.texture).transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    textures = [Texture(np.asarray(image), texel_size)]
    while min(image.size) >= 2 * _SMALLEST_TEXTURE_PX:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
        textures.append(Texture(np.asarray(image), 2 * textures[-1].texel_size))
    return tuple(reversed(textures))
