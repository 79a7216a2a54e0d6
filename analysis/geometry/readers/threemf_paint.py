"""The colours of a 3MF file: base materials, and the colour groups and textures of the materials extension."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.overlap import blends, locate
from gazecast.analysis.geometry.readers.bodies import Body
from gazecast.analysis.geometry.readers.paint import Coat, Material, Wrap, joined_coats
from gazecast.analysis.geometry.readers.polygons import Damaged
from gazecast.analysis.geometry.readers.threemf_package import Key, Object, Package, local_name

_WRAPS: dict[str, Wrap] = {"mirror": "mirror", "clamp": "clamp", "none": "clamp"}
_PROPERTIES = ("pid", "p1", "p2", "p3")


class Printed(NamedTuple):
    """Triangles of an object, where the build puts them."""

    key: Key
    rows: Array | slice
    """Which of the object's triangles."""
    is_mirrored: bool
    whole: Body
    rest: Body
    """What cutting has left of `whole`."""
    part: str


def threemf_coat(package: Package, printed: Sequence[Printed]) -> Coat:
    group_at = functools.cache(lambda key: _group(package, key))
    coat_of = functools.cache(lambda key: _object_coat(package.objects[key], key.file, group_at))
    return joined_coats([_placed_coat(coat_of(one.key), one) for one in printed])


def _placed_coat(coat: Coat, printed: Printed) -> Coat:
    source = np.arange(len(coat.material))[printed.rows]
    blend = None
    if printed.rest is not printed.whole:
        whole, points = printed.whole, printed.rest.vertices[printed.rest.triangles]
        nearest = locate(Mesh(whole.vertices, whole.triangles), points.mean(axis=1)).triangle
        blend = blends(points, whole.vertices[whole.triangles[nearest]])
        source = source[nearest]

    def carried(values: Floats | None) -> Floats | None:
        if values is None:
            return None
        corners = values.reshape(len(coat.material), 3, -1)[source, :: -1 if printed.is_mirrored else 1]
        return (corners if blend is None else blend @ corners).reshape(3 * len(source), -1)

    return coat._replace(
        material=coat.material[source],
        parts=[printed.part],
        part=coat.part[source],
        uvs=carried(coat.uvs),
        colours=carried(coat.colours),
    )


def _object_coat(found: Object, file: str, group_at: Callable[[Key], Coat]) -> Coat:
    assert found.mesh is not None
    coat = Coat.of_one(len(found.mesh.triangles), Material())
    group_id, indices = _properties(found)
    materials = [Material()]
    notes: list[str] = []
    material = coat.material.copy()
    uvs, colours = (np.full((len(material), 3, width), np.nan, np.float32) for width in (2, 3))
    for number in np.unique(group_id[group_id >= 0]):
        group, faces = group_at(Key(file, str(number))), np.flatnonzero(group_id == number)
        if not len(group.material):
            continue
        if indices[faces].max() >= len(group.material):
            raise Damaged(f"a triangle uses an entry that its group of colours {number} does not have")
        material[faces] = len(materials) + group.material[indices[faces, 0]]
        materials += group.materials
        notes += group.notes
        for target, values in ((uvs, group.uvs), (colours, group.colours)):
            if values is not None:
                target[faces] = values[indices[faces]]
    return Coat(
        materials, material, coat.parts, coat.part, uvs.reshape(-1, 2), colours.reshape(-1, 3), tuple(notes)
    )


def _properties(found: Object) -> tuple[Ints, Ints]:
    """For each triangle, the id of its group of colours or -1, and each corner's entry in it."""
    if found.triangle_rows:
        rows = pl.Series("row", found.triangle_rows.decode("latin-1").split("<")[1:]).to_frame()
        table = rows.select(
            pl.col("row").str.extract(rf"\s{name}\s*=\s*.(\d+)").alias(name) for name in _PROPERTIES
        )
    else:
        triangles = found.element.findall("{*}mesh/{*}triangles/{*}triangle")
        cells = {name: [triangle.get(name) for triangle in triangles] for name in _PROPERTIES}
        table = pl.DataFrame(cells, dict.fromkeys(_PROPERTIES, pl.String))
    first = pl.col("p1").fill_null(int(found.element.get("pindex", 0)))
    numbers = (
        table.cast(pl.UInt32, strict=False)
        .cast(pl.Int64)
        .select(
            pl.col("pid").fill_null(int(found.element.get("pid", -1))),
            first,
            pl.col("p2").fill_null(first),
            pl.col("p3").fill_null(first),
        )
        .to_numpy()
    )
    return numbers[:, 0], numbers[:, 1:]


def _group(package: Package, key: Key) -> Coat:
    """A group of colours, with one row of material, uvs and colours for each of its entries."""
    resource = package.colour_resources.get(key, Element("unknown"))
    match local_name(resource):
        case "basematerials":
            materials = [
                Material(base.get("name") or f"material {index}", _rgb(base.get("displaycolor", "")))
                for index, base in enumerate(resource)
            ]
            return Coat.of_one(0, Material())._replace(
                materials=materials, material=np.arange(len(materials))
            )
        case "colorgroup":
            colours = [_rgb(one.get("color", "")) or (np.nan,) * 3 for one in resource]
            return Coat.of_one(len(colours), Material())._replace(colours=np.array(colours))
        case "texture2dgroup":
            uvs = np.array([(one.get("u"), one.get("v")) for one in resource], float)
            texture = package.colour_resources.get(
                Key(key.file, resource.get("texid", "")), Element("unknown")
            )
            return _textured(package, texture, uvs)
        case "multiproperties":
            return _top_layer(package, key.file, resource)
    return Coat.of_one(0, Material())


def _textured(package: Package, texture: Element, uvs: Floats) -> Coat:
    name = texture.get("path", "").lstrip("/")
    if not package.has(name):
        note = f"Its texture '{name}' is missing: it was looked for inside the archive."
        return Coat.of_one(len(uvs), Material())._replace(notes=(note,))
    across, up = (_WRAPS.get(texture.get(f"tilestyle{axis}", ""), "repeat") for axis in "uv")
    material = Material(name.rpartition("/")[2], image=name, content=package.read(name), wrap=(across, up))
    return Coat.of_one(len(uvs), material)._replace(uvs=uvs)


def _top_layer(package: Package, file: str, layers: Element) -> Coat:
    ids = layers.get("pids", "").split()
    if local_name(package.colour_resources.get(Key(file, ids[-1]), layers)) == "multiproperties":
        raise Damaged("its layers of colours refer to layers, or to nothing")
    top = _group(package, Key(file, ids[-1]))
    # Indices that an entry leaves off are zero.
    entries = [int([*one.get("pindices", "").split(), *"0" * len(ids)][len(ids) - 1]) for one in layers]
    return top._replace(
        material=top.material[entries],
        uvs=None if top.uvs is None else top.uvs[entries],
        colours=None if top.colours is None else top.colours[entries],
        notes=(*top.notes, "Of its layers of colours, only the top one is shown."),
    )


def _rgb(text: str) -> tuple[float, ...] | None:
    """From '#RRGGBB' or '#RRGGBBAA'."""
    digits = text.strip().removeprefix("#")
    return tuple(level / 255 for level in bytes.fromhex(digits[:6])) if len(digits) >= 6 else None
