"""A map as a coloured mesh: the file's own, in its order, or the analysis mesh if the file's is too coarse."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.output import replacing, suffix_among
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.surface import Field
from gazecast.viewer.state.colours import ColourScale, map_colours, scale_for
from gazecast.viewer.state.map_choice import SurfaceMap

COLOURED_SUFFIXES = (".ply", ".glb")


def write_coloured_mesh(
    path: Path, shown: SurfaceMap, scale: ColourScale | None = None, *, simulated: bool = False
) -> None:
    """PLY also holds each vertex's number, as the property `value`."""
    scale, surface = scale or scale_for([shown]), shown.field.surface
    if surface.is_coarse:
        vertices, triangles = surface.refinement.fine.vertices, surface.mesh.triangles
        values, drawn = shown.field.values, shown.values
    else:
        vertices, triangles = surface.file.file_vertices, surface.file.file_triangles
        values, drawn = shown.field.in_file_order(), Field(surface, shown.values, "level").in_file_order()
    colours = map_colours(shown, scale, drawn)
    source = "Gazecast, simulated data" if simulated else "Gazecast"
    note = f"{source}: colours run from {scale.low:.6g} to {scale.high:.6g}"
    if suffix_among(path, COLOURED_SUFFIXES) == ".ply":
        channels = dict(zip(("red", "green", "blue"), colours.T, strict=True))
        columns = channels | {"value": values.astype(np.float32)}
        content = ply_bytes(vertices, triangles, comment=note, **columns)
    else:
        import trimesh

        # glTF's colours are linear.
        linear = np.round(255 * ((colours / 255 + 0.055) / 1.055) ** 2.4).astype(np.uint8)
        content = trimesh.Trimesh(
            vertices,
            triangles,
            vertex_colors=linear,
            metadata={"note": note},
            process=False,
        ).export(file_type="glb")
    with replacing(path) as temporary:
        temporary.write_bytes(content)
