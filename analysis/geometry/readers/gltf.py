"""glTF 2.0 and GLB: the triangles of a scene, as a viewer shows it before any animation.

Trimesh misplaces quantised, sparse, instanced and skinned meshes without an error, and has no meshopt.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, unit
from gazecast.analysis.core.errors import counted, listed
from gazecast.analysis.geometry.readers import bodies
from gazecast.analysis.geometry.readers import gltf_schema as schema
from gazecast.analysis.geometry.readers.bodies import IDENTITY, Body
from gazecast.analysis.geometry.readers.gltf_data import Accessors, parse
from gazecast.analysis.geometry.readers.gltf_paint import Placed, gltf_paint
from gazecast.analysis.geometry.readers.gltf_schema import Document, Node, Primitive, Scene, entry
from gazecast.analysis.geometry.readers.polygons import (
    Damaged,
    Polygons,
    check_mesh_size,
    check_size,
)

_APPLIED = (schema.DRACO, *schema.MESHOPT, schema.INSTANCING, schema.VISIBILITY, "KHR_mesh_quantization")
# Extensions whose names hold one of these words change how a surface looks, and not where it is.
_OF_APPEARANCE = ("_materials_", "_texture_", "_lights_", "_techniques_", "_xmp")


class _Visit(NamedTuple):
    """A node where the scene puts it."""

    lineage: tuple[int, ...]
    """The nodes from the scene's root down to this one."""
    transform: Floats
    visible: bool

    @property
    def node(self) -> int:
        return self.lineage[-1]


def read_gltf(data: bytes, linked: Mapping[str, bytes], part: str) -> Polygons:
    """Primitives come in the order in which the file defines them, each once for every time it is placed."""
    document, own = parse(data)
    notes = _check_extensions(document)
    everything, shown, parts = _choose(document, part, notes)
    accessors = Accessors(document, own, linked)
    surfaces = _surfaces(accessors, shown, notes)
    transform_of = {visit.node: visit.transform for visit in everything}
    names = _node_names(
        document, [visit for visit in everything if document.nodes[visit.node].mesh is not None]
    )
    placed = [
        Placed(primitive, body, names[visit.node])
        for primitive, visits in surfaces
        for visit, body in zip(visits, _bodies(accessors, primitive, visits, transform_of), strict=True)
    ]
    attributes = [name for primitive, _ in surfaces for name in primitive.attributes]
    if custom := sorted({name for name in attributes if name.startswith("_")}):
        notes.append(f"Its vertex attributes {listed(custom)} are not used.")
    if document.animations:
        notes.append("Its animations are not used: the object is taken as it stands before them.")
    if any("_lights_" in name for name in document.extensions_used):
        notes.append("Its lights are not used.")
    if document.cameras:
        notes.append("Its cameras are not used.")
    polygons = bodies.joined([one.body for one in placed], notes)
    return polygons._replace(parts=parts, paint=gltf_paint(accessors, placed, polygons.corners))


def _check_extensions(document: Document) -> list[str]:
    def unknown(names: list[str]) -> list[str]:
        others = [name for name in names if name not in _APPLIED]
        return [name for name in others if not any(word in name for word in _OF_APPEARANCE)]

    if required := unknown(document.extensions_required):
        raise Damaged(
            f"it requires the glTF extension {listed(required)}, which Gazecast does not know and which may "
            "change the shape; export it again without, or as PLY or STL"
        )
    optional = unknown(document.extensions_used)
    return [f"Its optional extension {listed(optional)} is not used."] if optional else []


def _choose(
    document: Document, part: str, notes: list[str]
) -> tuple[list[_Visit], list[_Visit], tuple[str, ...]]:
    """All nodes of the scene, those whose meshes are taken, and the parts if there is a choice."""
    scenes = document.scenes or [_scene_of_everything(document)]
    scene = entry(scenes, document.scene, "scene")
    scene_names = bodies.told_apart([one.name or f"scene {index}" for index, one in enumerate(scenes)])
    everything = list(_walk(document, scene))
    holders = [visit for visit in everything if document.nodes[visit.node].mesh is not None]
    names = _node_names(document, holders)
    choices = (*names.values(), *(scene_names if len(scenes) > 1 else []))
    parts = choices if len(holders) > 1 or len(scenes) > 1 else ()
    if part:
        name = bodies.name_meant(part, choices)
        if name in names.values():
            holders = [visit for visit in holders if any(names.get(node) == name for node in visit.lineage)]
        else:
            everything = list(_walk(document, scenes[scene_names.index(name)]))
            holders = [visit for visit in everything if document.nodes[visit.node].mesh is not None]
        notes.append(f"Only its part '{name}' is taken.")
        return everything, [visit for visit in holders if visit.visible] or holders, parts
    shown = [visit for visit in holders if visit.visible]
    if len(objects := sorted({visit.node for visit in shown})) > 1:
        notes.append(bodies.choice_note([names[node] for node in objects]))
    if hidden := [names[visit.node] for visit in holders if not visit.visible]:
        notes.append(f"Left out as hidden: {listed(hidden)}.")
    if len(scenes) > 1:
        others = [name for name in scene_names if name != scene_names[document.scene]]
        notes.append(f"Left out as another scene: {listed(others)}. To take one, name it as the part.")
    placed = {document.nodes[visit.node].mesh for visit in holders}
    if unplaced := [mesh.name or index for index, mesh in enumerate(document.meshes) if index not in placed]:
        notes.append(f"Left out as not in the scene: mesh {listed(unplaced)}.")
    return everything, shown, parts


def _scene_of_everything(document: Document) -> Scene:
    """For a file with no scene: its root nodes, or else its meshes as they are."""
    if not document.nodes:
        document.nodes = [Node(mesh=index) for index in range(len(document.meshes))]
    children = {child for node in document.nodes for child in node.children}
    return Scene(nodes=[index for index in range(len(document.nodes)) if index not in children])


def _walk(document: Document, scene: Scene) -> Iterator[_Visit]:
    """Depth first, the last child first. This is the order of a mesh's copies, which users' maps index."""
    waiting = [(root, _Visit((), IDENTITY, True)) for root in dict.fromkeys(scene.nodes)]
    count = len(waiting)
    local_transforms = _local_transforms(document.nodes)
    while waiting:
        index, parent = waiting.pop()
        node = entry(document.nodes, index, "node")
        if index in parent.lineage:
            raise Damaged(f"its node {index} contains itself")
        count += len(node.children)
        check_size(count, bodies.MOST_PLACEMENTS, "placed nodes or more")
        check_size(len(parent.lineage), bodies.DEEPEST_NESTING, "levels of nodes or more")
        transform = parent.transform @ local_transforms[index]
        visit = _Visit((*parent.lineage, index), transform, parent.visible and node.visible)
        waiting.extend((child, visit) for child in dict.fromkeys(node.children))
        yield visit


def _node_names(document: Document, holders: list[_Visit]) -> dict[int, str]:
    """The nodes that can be chosen: those with a mesh, and the named groups above them."""
    names = {}
    for index in sorted({node for visit in holders for node in visit.lineage}):
        node = document.nodes[index]
        if node.mesh is not None:
            mesh = entry(document.meshes, node.mesh, "mesh")
            names[index] = node.name or mesh.name or f"node {index}"
        elif node.name:
            names[index] = node.name
    return dict(zip(names, bodies.told_apart(list(names.values())), strict=True))


def _local_transforms(nodes: list[Node]) -> Floats:
    transforms = _composed(
        np.reshape([node.translation for node in nodes], (-1, 3)),
        np.reshape([node.rotation for node in nodes], (-1, 4)),
        np.reshape([node.scale for node in nodes], (-1, 3)),
    )
    for index, node in enumerate(nodes):
        if node.matrix is not None:
            transforms[index] = np.reshape(node.matrix, (4, 4)).T @ transforms[index]
    return transforms


def _composed(translations: Floats, rotations_xyzw: Floats, scales: Floats) -> Floats:
    """(n, 4, 4) matrices that scale, then rotate, then translate."""
    quaternions = unit(rotations_xyzw.astype(float))
    crossing = np.cross(np.eye(3), quaternions[:, None, :3])  # As a matrix, the cross product with (x, y, z).
    turns = np.eye(3) + 2 * quaternions[:, 3, None, None] * crossing + 2 * crossing @ crossing
    transforms = np.tile(IDENTITY, (len(turns), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = turns * scales[:, None, :], translations
    return transforms


def _surfaces(
    accessors: Accessors, shown: list[_Visit], notes: list[str]
) -> list[tuple[Primitive, list[_Visit]]]:
    """The primitives that have faces, each with its nodes. Their size is checked before any is decoded."""
    document = accessors.document
    visits_of = defaultdict(list)
    for visit in shown:
        visits_of[document.nodes[visit.node].mesh or 0].append(visit)
    surfaces, faceless, vertex_count, face_count, placement_count = [], 0, 0, 0, 0
    for mesh, visits in sorted(visits_of.items()):
        copies = sum(_copy_count(accessors, document.nodes[visit.node]) for visit in visits)
        for primitive in entry(document.meshes, mesh, "mesh").primitives:
            points = (
                accessors.count(primitive.attributes["POSITION"]) if "POSITION" in primitive.attributes else 0
            )
            corners = points if primitive.indices is None else accessors.count(primitive.indices)
            if primitive.mode < schema.TRIANGLES or not points or corners < 3:
                faceless += 1
            elif copies:
                surfaces.append((primitive, visits))
                vertex_count += copies * points
                face_count += copies * (corners // 3 if primitive.mode == schema.TRIANGLES else corners - 2)
                placement_count += len(visits)
    check_mesh_size(vertex_count, face_count)
    check_size(placement_count, bodies.MOST_PLACEMENTS, "placed primitives")
    if faceless and not surfaces:
        raise Damaged(
            "it holds points or lines but no faces; gaze needs a surface, so mesh the point cloud first"
        )
    if faceless:
        notes.append(f"Left out as having no surface: {counted(faceless, 'set')} of points or lines.")
    return surfaces


def _copy_count(accessors: Accessors, node: Node) -> int:
    counts = {accessors.count(index) for index in node.instances.values()} or {1}
    if len(counts) > 1:
        raise Damaged("the lists that place a node's instances differ in length")
    return counts.pop()


def _bodies(
    accessors: Accessors, primitive: Primitive, visits: list[_Visit], transform_of: dict[int, Floats]
) -> Iterator[Body]:
    document = accessors.document
    kinds = {"POSITION": "VEC3"}
    if any(document.nodes[visit.node].skin is not None for visit in visits):
        kinds |= {name: "VEC4" for name in primitive.attributes if name.startswith(("JOINTS_", "WEIGHTS_"))}
    attributes, corners = accessors.read_primitive(primitive, kinds)
    triangles = _triangles(corners, schema.TRIANGLES if primitive.draco else primitive.mode)
    for visit in visits:
        node, vertices = document.nodes[visit.node], attributes["POSITION"]
        weights = node.weights or document.meshes[node.mesh or 0].weights
        for weight, target in zip(weights, primitive.targets, strict=False):
            if weight and "POSITION" in target:
                vertices = vertices + weight * accessors.read(target["POSITION"], "VEC3").astype(float)
        if (
            node.skin is not None and "JOINTS_0" in attributes
        ):  # The joints place it, and its own node does not.
            yield Body(_skinned(accessors, node.skin, vertices, attributes, transform_of), triangles)
        else:
            yield Body(vertices, triangles, visit.transform @ _instances(accessors, node))


def _triangles(corners: Ints, mode: int) -> Ints:
    if mode == schema.FAN:
        return np.column_stack([corners[1:-1], corners[2:], np.full(len(corners) - 2, corners[0])])
    if mode == schema.STRIP:
        triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
        triangles[1::2] = triangles[1::2, ::-1]
        return triangles
    if len(corners) % 3:
        raise Damaged(f"one of its meshes lists {len(corners):,} corners, which do not make whole triangles")
    return corners.reshape(-1, 3)


def _instances(accessors: Accessors, node: Node) -> Floats:
    """(copies, 4, 4), within the node."""
    if not node.instances:
        return IDENTITY[None]
    count = _copy_count(accessors, node)
    check_size(count, bodies.MOST_PLACEMENTS, "instances of one mesh")

    def column(name: str, default: tuple[int, ...]) -> Floats:
        if name in node.instances:
            return accessors.read(node.instances[name], f"VEC{len(default)}")
        return np.tile(default, (count, 1))

    return _composed(
        column("TRANSLATION", (0, 0, 0)), column("ROTATION", (0, 0, 0, 1)), column("SCALE", (1, 1, 1))
    )


def _skinned(
    accessors: Accessors,
    index: int,
    vertices: Floats,
    attributes: dict[str, Floats],
    transform_of: dict[int, Floats],
) -> Floats:
    """Each vertex at the weighted mean of where its joints carry it."""
    skin = entry(accessors.document.skins, index, "skin")
    if not transform_of.keys() >= set(skin.joints):
        raise Damaged(f"its skin {index} has joints that are not in the scene")
    joints = np.array([transform_of[joint] for joint in skin.joints])
    if skin.inverse_bind_matrices is not None:
        joints = (
            joints @ accessors.read(skin.inverse_bind_matrices, "MAT4").reshape(-1, 4, 4).mT[: len(joints)]
        )
    points = np.column_stack([vertices, np.ones(len(vertices))])
    total = np.zeros_like(points)
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        weights = attributes[name.replace("JOINTS", "WEIGHTS")]
        for joint, weight in zip(attributes[name].T, weights.T, strict=True):
            total += weight[:, None] * np.matvec(joints[joint.astype(int)], points)
    total = np.where(total[:, 3:] > 0, total, points)  # A vertex that no joint carries stays.
    return np.asarray(total[:, :3] / total[:, 3:])
