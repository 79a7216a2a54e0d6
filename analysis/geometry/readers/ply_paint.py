"""The colours and textures of a PLY file, under the names that scanners, MeshLab and Blender give them."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.files.input import decoded
from gazecast.analysis.geometry.readers.paint import Coat, Material, Paint, as_fractions
from gazecast.analysis.geometry.readers.polygons import Polygons

Columns: TypeAlias = Callable[[str, str], Array]
"""An element's property. A list's items come end to end, and its lengths are under '<name> count'."""

_COLOURS = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))


def ply_paint(
    polygons: Polygons, header: bytes, names: Mapping[str, Collection[str]], column: Columns
) -> tuple[Paint | None, dict[str, list[str]]]:
    """Given each element's property names: the paint, if any, and the properties that it uses."""

    def present(element: str, *choices: tuple[str, ...]) -> list[str]:
        return list(next((choice for choice in choices if set(choice) <= set(names.get(element, ()))), ()))

    images = [
        decoded(name) for name in re.findall(rb"(?im)^\s*comment\s+TextureFile:?[ \t]+(\S.*?)\s*$", header)
    ]
    vertex_colours, face_colours = present("vertex", *_COLOURS), present("face", *_COLOURS)
    vertex_uvs = present("vertex", *_UVS) if images else []
    face_uvs = present("face", ("texcoord", "texnumber"), ("texcoord",)) if images else []

    def rgb(element: str, channels: list[str]) -> Floats:
        values = np.column_stack([column(element, channel) for channel in channels])
        return values / np.float32(255) if values.itemsize == 1 else as_fractions(values)

    def coat() -> Coat:
        coat = Coat.of_one(len(polygons.corner_counts), Material())
        if vertex_colours:
            coat = coat._replace(
                colours=rgb("vertex", vertex_colours).take(polygons.corners.astype(int), axis=0)
            )
        # MeshLab writes both kinds, and fills the one that was never painted with one colour.
        if face_colours and (coat.colours is None or (coat.colours == coat.colours[0]).all()):
            coat = coat._replace(colours=np.repeat(rgb("face", face_colours), polygons.corner_counts, axis=0))
        if face_uvs:
            coat = coat._replace(uvs=_listed_uvs(polygons, column))
        elif vertex_uvs:
            uvs = np.column_stack([column("vertex", name) for name in vertex_uvs])
            coat = coat._replace(uvs=uvs[polygons.corners.astype(int)])
        number = column("face", "texnumber").astype(int) if "texnumber" in face_uvs else coat.material
        return coat._replace(
            materials=[*(Material(image, image=image) for image in images), Material()],
            material=np.where((number >= 0) & (number < len(images)), number, len(images)),
        )

    used = {"vertex": vertex_colours + vertex_uvs, "face": face_colours + face_uvs}
    return Paint(coat, True, tuple(images)) if images or vertex_colours or face_colours else None, used


def _listed_uvs(polygons: Polygons, column: Columns) -> Floats:
    """A face whose list does not hold two numbers for each corner has none."""
    counts = column("face", "texcoord count").astype(int)
    is_mapped = counts == 2 * polygons.corner_counts
    uvs = np.full((len(polygons.corners), 2), np.nan, np.float32)
    listed = column("face", "texcoord")[np.repeat(is_mapped, counts)]
    uvs[np.repeat(is_mapped, polygons.corner_counts)] = listed.reshape(-1, 2)
    return uvs
