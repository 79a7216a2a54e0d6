"""The base colours of a glTF file. The shape loads whatever is wrong with them, so they are validated apart."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AliasChoices, AliasPath, Field

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.geometry.readers.bodies import Body
from gazecast.analysis.geometry.readers.gltf_data import Accessors
from gazecast.analysis.geometry.readers.gltf_schema import Index, Part, Primitive, entry, extension
from gazecast.analysis.geometry.readers.paint import (
    Coat,
    Material,
    Paint,
    Wrap,
    joined_coats,
    srgb_from_linear,
)

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}


def _either(metallic: str, specular: str) -> Any:
    """A field of the usual material, or of the older one in which many scans were published."""
    older = AliasPath("extensions", "KHR_materials_pbrSpecularGlossiness", specular)
    return Field(validation_alias=AliasChoices(older, AliasPath("pbrMetallicRoughness", metallic)))


class _Transform(Part):
    offset: tuple[float, float] = (0, 0)
    rotation: float = 0
    scale: tuple[float, float] = (1, 1)
    tex_coord: Index | None = None


class _TextureUse(Part):
    index: Index
    tex_coord: Index = 0
    transform: Annotated[_Transform, extension("KHR_texture_transform"), Field(default_factory=_Transform)]


class _Material(Part):
    name: str | None = None
    factor: Annotated[tuple[float, ...], _either("baseColorFactor", "diffuseFactor")] = (1, 1, 1, 1)
    texture: Annotated[_TextureUse | None, _either("baseColorTexture", "diffuseTexture")] = None


class _Texture(Part):
    sampler: Index | None = None
    source: Index | None = None
    other_source: Annotated[Index, extension("EXT_texture_webp", "KHR_texture_basisu", key=("source",))] = 0


class _Sampler(Part):
    wrap_s: int = 0
    wrap_t: int = 0


class _Image(Part):
    name: str | None = None
    uri: str = ""
    buffer_view: Index | None = None

    @property
    def is_linked(self) -> bool:
        return bool(self.uri) and not self.uri.startswith("data:")


class Placed(NamedTuple):
    primitive: Primitive
    body: Body
    part: str


def gltf_paint(accessors: Accessors, placed: Sequence[Placed], corners: Ints) -> Paint:
    """`corners` are those of all the bodies, joined."""
    primitives = {id(one.primitive): one.primitive for one in placed}
    is_coloured = any(one.material is not None or "COLOR_0" in one.attributes for one in primitives.values())

    def coat() -> Coat:
        material_at = functools.cache(lambda index: _material(accessors, index))
        on_vertices = {
            key: _vertex_coat(accessors, one, *material_at(one.material)) for key, one in primitives.items()
        }
        coats, first_corner, first_vertex = [], 0, 0
        for primitive, (vertices, triangles, transforms), part in placed:
            own, face_count = on_vertices[id(primitive)], len(triangles) * len(transforms)
            vertex = (corners[first_corner:][: 3 * face_count].astype(int) - first_vertex) % len(vertices)
            coats.append(
                Coat.of_one(face_count, own.materials[0], part)._replace(
                    uvs=None if own.uvs is None else own.uvs.take(vertex, axis=0),
                    colours=None if own.colours is None else own.colours.take(vertex, axis=0),
                    notes=own.notes,
                )
            )
            first_corner += 3 * face_count
            first_vertex += len(vertices) * len(transforms)
        return joined_coats(coats)

    return Paint(coat, is_coloured, _links(accessors, list(primitives.values())))


def _links(accessors: Accessors, primitives: list[Primitive]) -> tuple[str, ...]:
    document = accessors.document
    try:
        if not any(_Image.model_validate(image).is_linked for image in document.images or ()):
            return ()
        indices = dict.fromkeys(primitive.material for primitive in primitives)
        materials = [_material(accessors, index)[0] for index in indices]
    except (ValueError, TypeError, LookupError):  # Reading the coat fails likewise, and says why.
        return ()
    return tuple(dict.fromkeys(one.image for one in materials if one.image and one.content is None))


def _material(accessors: Accessors, index: int | None) -> tuple[Material, _TextureUse | None]:
    document = accessors.document
    if index is None:
        return Material(), None
    given = _Material.model_validate(entry(document.materials or [], index, "material"))
    factor = given.factor[:3]
    material = Material(
        given.name or f"material {index}", tuple(srgb_from_linear(np.array(factor))), tint=factor
    )
    if given.texture is None:
        return material, None
    texture = _Texture.model_validate(entry(document.textures or [], given.texture.index, "texture"))
    source = texture.other_source if texture.source is None else texture.source
    image = _Image.model_validate(entry(document.images or [], source, "image"))
    if texture.sampler is not None:
        sampler = _Sampler.model_validate(entry(document.samplers or [], texture.sampler, "sampler"))
        material = material._replace(
            wrap=(_WRAPS.get(sampler.wrap_s, "repeat"), _WRAPS.get(sampler.wrap_t, "repeat"))
        )
    if image.is_linked:
        return material._replace(image=image.uri), given.texture
    content = accessors.buffer(image.uri) if image.buffer_view is None else accessors.view(image.buffer_view)
    return material._replace(image=image.name or f"image {source}", content=content.tobytes()), given.texture


def _vertex_coat(
    accessors: Accessors, primitive: Primitive, material: Material, use: _TextureUse | None
) -> Coat:
    """With a row of uvs and colours for each vertex of the primitive."""
    kinds, uv_name = {"POSITION": "VEC3"}, ""
    if use is not None:
        uv_name = f"TEXCOORD_{use.tex_coord if use.transform.tex_coord is None else use.transform.tex_coord}"
    if uv_name in primitive.attributes:
        kinds[uv_name] = "VEC2"
    if "COLOR_0" in primitive.attributes:
        kinds["COLOR_0"] = entry(
            accessors.document.accessors, primitive.attributes["COLOR_0"], "accessor"
        ).type
    attributes, _ = accessors.read_primitive(primitive, kinds)
    coat = Coat.of_one(0, material)
    if use is not None and uv_name in attributes:
        coat = coat._replace(uvs=_transformed(attributes[uv_name], use.transform))
    if "COLOR_0" not in attributes:
        return coat
    linear = attributes["COLOR_0"][:, :3] * material.tint
    if use is not None and (linear == linear[0]).all():
        return coat._replace(materials=[material._replace(tint=tuple(linear[0]))])
    if coat.uvs is not None:
        coat = coat._replace(notes=("Its vertex colours are not used where it has a texture.",))
    return coat._replace(colours=srgb_from_linear(linear).astype(np.float32))


def _transformed(uvs: Floats, transform: _Transform) -> Floats:
    """From the image's bottom left. glTF counts from the top left."""
    cos, sin = np.cos(transform.rotation), np.sin(transform.rotation)
    moved = (uvs.astype(float) * transform.scale) @ [[cos, -sin], [sin, cos]] + transform.offset
    return np.column_stack([moved[:, 0], 1 - moved[:, 1]]).astype(np.float32)
