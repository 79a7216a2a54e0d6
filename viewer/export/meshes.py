"""A map as a coloured mesh: a translucent layer on the object's own colours or on clay, as in the window."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gazecast.analysis.core.arrays import Floats, Ints, dot, unit
from gazecast.analysis.core.output import suffix_among, write_bytes
from gazecast.analysis.core.parallel import spans
from gazecast.analysis.geometry.atlas import LONGEST_SIDE_PX
from gazecast.analysis.geometry.cutting import cut_small
from gazecast.analysis.geometry.facets import is_all_facets
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.overlap import blends, locate
from gazecast.analysis.geometry.readers.paint import as_bytes, linear_from_srgb
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.skin import CLAY, Skin, load_skin, vertex_colours
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.geometry.texels import texels_as_mapped, texels_in_squares
from gazecast.viewer.state.colours import ColourScale, map_colours, scale_for
from gazecast.viewer.state.map_choice import SurfaceMap

COLOURED_SUFFIXES = (".ply", ".glb")
_LEAST_SIDE_PX = 1024  # A smaller texture is enlarged, so that it can carry the map.
_PIXELS_AT_ONCE = 500_000
# Without these, viewers take a surface for metal, and draw it dark.
_MATT = {"metallicFactor": 0.0, "roughnessFactor": 0.8, "doubleSided": True}


def write_coloured_mesh(
    path: Path,
    shown: SurfaceMap,
    scale: ColourScale | None = None,
    *,
    simulated: bool = False,
    own_colours: bool = True,
) -> None:
    """With colours at the file's vertices, in its order, or at the analysis mesh's if the file is too coarse.

    PLY also holds each vertex's number, as the property `value`. A textured object's GLB has the map in its texture.
    """
    scale = scale or scale_for([shown])
    skin = load_skin(shown.field.surface.file) if own_colours else Skin()
    source = "Gazecast, simulated data" if simulated else "Gazecast"
    note = f"{source}: colours run from {scale.low:.6g} to {scale.high:.6g}"
    if suffix_among(path, COLOURED_SUFFIXES) == ".ply":
        mesh, colours, values = _on_vertices(shown, scale, skin)
        columns = dict(zip(("red", "green", "blue"), colours.T, strict=True)) | {
            "value": values.astype(np.float32)
        }
        content = ply_bytes(mesh.vertices, mesh.triangles, comment=note, **columns)
    else:
        model = _with_texture(shown, scale, skin)
        if model is None:
            model = _with_vertex_colours(*_on_vertices(shown, scale, skin)[:2])
        model.metadata["note"] = note
        content = model.export(file_type="glb")
    write_bytes(path, content)


def _on_vertices(shown: SurfaceMap, scale: ColourScale, skin: Skin) -> tuple[Mesh, Ints, Floats]:
    """The mesh to write, and the colour and the value at each of its vertices."""
    surface, file = shown.field.surface, shown.field.surface.file
    if surface.is_coarse:
        own = None if skin.is_plain else vertex_colours(surface)
        colours = map_colours(shown, scale, shown.values, CLAY if own is None else own)
        return surface.refinement.fine, colours, shown.field.values
    drawn = Field(surface, shown.values, "level").in_file_order()
    colours = map_colours(shown, scale, drawn, skin.at_vertices(file.mesh)[file.welded_vertex])
    return Mesh(file.file_vertices, file.file_triangles), colours, shown.field.in_file_order()


def _with_vertex_colours(mesh: Mesh, colours: Ints) -> Any:
    import trimesh

    visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(**_MATT))
    linear = as_bytes(linear_from_srgb(colours / 255))
    visual.vertex_attributes["color"] = np.pad(linear, [(0, 0), (0, 1)], constant_values=255)
    return trimesh.Trimesh(mesh.vertices, mesh.triangles, visual=visual, process=False)


def _with_texture(shown: SurfaceMap, scale: ColourScale, skin: Skin) -> Any:
    """None unless the object has a texture that can carry the map."""
    import trimesh

    if skin.texture is None or skin.uvs is None:
        return None
    surface = shown.field.surface
    coarse, fine = surface.refinement.coarse, surface.refinement.fine
    mesh, _, _, parent = cut_small(
        coarse
    )  # Unlike the analysis mesh, it never crosses a seam of the texture.
    values = shown.values if surface.is_as_welded else locate(fine, mesh.vertices).interpolate(shown.values)
    in_parent = blends(mesh.vertices[mesh.triangles], coarse.vertices[coarse.triangles[parent]])
    own_uvs = in_parent @ skin.uvs[parent]

    height, width, _ = skin.texture.shape
    size_px = max(width, _LEAST_SIDE_PX), max(height, _LEAST_SIDE_PX)
    texels = texels_as_mapped(mesh, own_uvs, *size_px) or texels_in_squares(
        len(parent), min(2 * max(size_px), LONGEST_SIDE_PX)
    )
    if texels is None:
        return None
    image = np.array(Image.fromarray(skin.texture).resize(texels.triangle.shape[::-1]))
    covered = np.flatnonzero(texels.triangle >= 0)
    for span in spans(len(covered), _PIXELS_AT_ONCE):
        pixels = covered[span]
        triangle, weights = texels.triangle.ravel()[pixels], texels.weights.reshape(-1, 3)[pixels]
        own = skin.at(parent[triangle], np.vecmat(weights, in_parent[triangle]))
        drawn = dot(weights, values[mesh.triangles[triangle]])
        image.reshape(-1, 3)[pixels] = map_colours(shown, scale, drawn, own)

    # A vertex is written once for each place that it has in the texture.
    vertex, uvs = mesh.triangles.ravel(), texels.uvs.reshape(-1, 2)
    places = np.round(uvs * (2**16 - 1)).astype(np.int64)
    keys = vertex.astype(np.int64) << 32 | places[:, 0] << 16 | places[:, 1]
    _, first, corners = np.unique(keys, return_index=True, return_inverse=True)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(image), **_MATT)
    return trimesh.Trimesh(
        mesh.vertices[vertex[first]],
        corners.reshape(-1, 3),
        vertex_normals=None if is_all_facets(coarse) else _smooth_normals(coarse, parent, in_parent)[first],
        visual=trimesh.visual.TextureVisuals(uv=uvs[first], material=material),
        process=False,
    )


def _smooth_normals(coarse: Mesh, parent: Ints, in_parent: Floats) -> Floats:
    """At each corner of the triangles that were cut from `coarse`."""
    return unit(in_parent @ coarse.normals[coarse.triangles[parent]]).reshape(-1, 3)
