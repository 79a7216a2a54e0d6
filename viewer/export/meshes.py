"""A map as a coloured mesh, with the vertices in the order of the input file."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.output import replacing, suffix_among
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.viewer.state.colours import ColourScale, map_colours, scale_for
from gazecast.viewer.state.maps import SurfaceMap

COLOURED_SUFFIXES = (".ply", ".glb")


def write_coloured_mesh(
    path: Path,
    mesh_file: MeshFile,
    shown: SurfaceMap,
    scale: ColourScale | None = None,
    *,
    simulated: bool = False,
) -> None:
    """PLY also holds each vertex's number, as the property `value`."""
    scale = scale or scale_for([shown], "magma")
    values = mesh_file.in_file_order(shown.values)
    drawn = shown.detail if len(shown.detail) == len(shown.values) else shown.values
    colours = map_colours(shown, scale, mesh_file.in_file_order(drawn))
    note = f"Gazecast{', simulated data' * simulated}: colours run from {scale.low:.6g} to {scale.high:.6g}"
    if suffix_among(path, COLOURED_SUFFIXES) == ".ply":
        channels = dict(zip(("red", "green", "blue"), colours.T, strict=True))
        columns = channels | {"value": values.astype(np.float32)}
        content = ply_bytes(mesh_file.file_vertices, mesh_file.file_triangles, comment=note, **columns)
    else:
        import trimesh

        linear = np.round(255 * ((colours / 255 + 0.055) / 1.055) ** 2.4).astype(
            np.uint8
        )  # As glTF defines them.
        content = trimesh.Trimesh(
            mesh_file.file_vertices,
            mesh_file.file_triangles,
            vertex_colors=linear,
            metadata={"note": note},
            process=False,
        ).export(file_type="glb")
    with replacing(path) as temporary:
        temporary.write_bytes(content)
