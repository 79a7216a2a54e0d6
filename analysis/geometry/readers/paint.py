"""How a file colours and groups its faces, in one form for all formats."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints

Wrap: TypeAlias = Literal["repeat", "mirror", "clamp"]
Rgb: TypeAlias = tuple[float, ...]


class Material(NamedTuple):
    name: str = ""
    colour: Rgb | None = None
    """sRGB from 0 to 1, for faces that have neither a texture nor colours at their corners."""
    image: str = ""
    """The texture's name, as the file spells it."""
    content: bytes | None = None
    """The texture's bytes, unless it is a file of its own."""
    tint: Rgb = (1.0, 1.0, 1.0)
    """Factors on the texture's linear light."""
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    uv_scale: tuple[float, float] = (1.0, 1.0)
    uv_offset: tuple[float, float] = (0.0, 0.0)


class Coat(NamedTuple):
    """Rows follow the faces of `Polygons`, or its corners. Materials and parts without a name form no group."""

    materials: Sequence[Material]
    material: Ints
    """For each face."""
    parts: Sequence[str]
    part: Ints
    """For each face."""
    uvs: Floats | None = None
    """(corners, 2) from the image's bottom left. NaN where a corner has none."""
    colours: Floats | None = None
    """(corners, 3) sRGB from 0 to 1. NaN where a corner has none."""
    notes: tuple[str, ...] = ()

    @staticmethod
    def of_one(face_count: int, material: Material, part: str = "") -> "Coat":
        first = np.zeros(face_count, np.int32)
        return Coat([material], first, [part], first)


class Paint(NamedTuple):
    """What a reader knows about colours without decoding them."""

    coat: Callable[[], Coat]
    is_coloured: bool
    """False if the coat holds nothing but groups."""
    links: tuple[str, ...] = ()
    """The other files that it needs, as it spells them: material libraries for OBJ, and otherwise images."""
    material_names: tuple[str, ...] = ()
    """The materials to look up in those libraries."""


def joined_coats(coats: Sequence[Coat]) -> Coat:
    """Coats of triangles, end to end."""
    materials: dict[Material, int] = {}
    parts: dict[str, int] = {}
    material, part = [], []
    for coat in coats:
        material.append(
            np.take([materials.setdefault(m, len(materials)) for m in coat.materials], coat.material)
        )
        part.append(np.take([parts.setdefault(name, len(parts)) for name in coat.parts], coat.part))

    def stacked(arrays: list[Floats | None], width: int) -> Floats | None:
        if all(array is None for array in arrays):
            return None
        filled = [
            np.full((3 * len(coat.part), width), np.nan, np.float32) if array is None else array
            for coat, array in zip(coats, arrays, strict=True)
        ]
        return np.concatenate(filled, dtype=np.float32)

    return Coat(
        list(materials),
        np.concatenate(material),
        list(parts),
        np.concatenate(part),
        stacked([coat.uvs for coat in coats], 2),
        stacked([coat.colours for coat in coats], 3),
        tuple(dict.fromkeys(note for coat in coats for note in coat.notes)),
    )


def as_fractions(colours: Floats) -> Floats:
    """Colours that are written from 0 to 1, to 255 or to 65,535, as fractions."""
    highest = np.nanmax(colours, initial=0)
    full = 1 if highest < 1.5 else 255 if highest < 256 else 65535
    return np.asarray(colours.astype(np.float32) / full)


def linear_from_srgb(srgb: Floats) -> Floats:
    """Both run from 0 to 1."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(linear: Floats) -> Floats:
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def as_bytes(fractions: Floats) -> Ints:
    return np.asarray(np.clip(255 * fractions + 0.5, 0, 255).astype(np.uint8))
