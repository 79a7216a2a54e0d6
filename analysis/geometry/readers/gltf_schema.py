"""The parts of a glTF 2.0 document that decide a shape, under the specification's names in snake case."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, NonNegativeInt
from pydantic.alias_generators import to_camel

from gazecast.analysis.geometry.readers.polygons import Damaged

Item = TypeVar("Item")
Index = NonNegativeInt

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
INSTANCING = "EXT_mesh_gpu_instancing"
VISIBILITY = "KHR_node_visibility"
TRIANGLES, STRIP, FAN = 4, 5, 6


def extension(*names: str, key: tuple[str, ...] = ()) -> Any:
    """Marks a field that is stored under `extensions`, by any of these names."""
    return Field(validation_alias=AliasChoices(*(AliasPath("extensions", name, *key) for name in names)))


def entry(items: list[Item], index: int, kind: str) -> Item:
    if index >= len(items):
        raise Damaged(f"it refers to {kind} {index}, which it does not define")
    return items[index]


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)


class Buffer(Part):
    uri: str | None = None
    is_fallback: Annotated[bool, extension(*MESHOPT, key=("fallback",))] = False


class Span(Part):
    buffer: Index
    byte_offset: Index = 0
    byte_length: Index
    byte_stride: Index = 0


class MeshoptSpan(Span):
    count: Index
    mode: str
    filter: str = "NONE"


class BufferView(Span):
    meshopt: Annotated[MeshoptSpan | None, extension(*MESHOPT)] = None


class SparseValues(Part):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(SparseValues):
    component_type: Literal[5121, 5123, 5125]


class Sparse(Part):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(Part):
    buffer_view: Index | None = None
    byte_offset: Index = 0
    component_type: int
    normalized: bool = False
    count: Index
    type: str
    sparse: Sparse | None = None


class Draco(Part):
    buffer_view: Index
    attributes: dict[str, Index]


class Primitive(Part):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Any = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: list[dict[str, Index]] = []
    draco: Annotated[Draco | None, extension(DRACO)] = None


class Mesh(Part):
    name: str | None = None
    primitives: list[Primitive] = []
    weights: list[float] = []


class Node(Part):
    name: str | None = None
    children: list[Index] = []
    mesh: Index | None = None
    skin: Index | None = None
    weights: list[float] = []
    matrix: Annotated[list[float], Field(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: tuple[float, float, float] = (1, 1, 1)
    instances: Annotated[dict[str, Index], extension(INSTANCING, key=("attributes",))] = {}
    visible: Annotated[bool, extension(VISIBILITY, key=("visible",))] = True


class Skin(Part):
    joints: list[Index]
    inverse_bind_matrices: Index | None = None


class Scene(Part):
    name: str | None = None
    nodes: list[Index] = []


class Document(Part):
    extensions_used: list[str] = []
    extensions_required: list[str] = []
    buffers: list[Buffer] = []
    buffer_views: list[BufferView] = []
    accessors: list[Accessor] = []
    meshes: list[Mesh] = []
    nodes: list[Node] = []
    skins: list[Skin] = []
    scenes: list[Scene] = []
    scene: Index = 0
    materials: Any = None
    textures: Any = None
    images: Any = None
    samplers: Any = None
    animations: Any = None
    cameras: Any = None
