"""STL, GLB and 3MF, through trimesh with its processing turned off."""

import io
import struct
import zipfile
from typing import Any

import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.geometry.readers.polygons import Damaged, Polygons, validate

_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_stl(data: bytes) -> Polygons:
    """Three vertices per triangle, as the file lists them."""
    from trimesh.exchange import stl

    announced = struct.unpack_from("<I", data, 80)[0] if len(data) >= _STL_HEADER_BYTES else 0
    binary_bytes = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * announced
    if announced and 0 <= len(data) - binary_bytes < _STL_TRIANGLE_BYTES:  # Some programs pad the end.
        loaded = stl.load_stl_binary(io.BytesIO(data[:binary_bytes]))
    elif b"\0" in data[:1000] or b"solid" not in data[:100].lower():
        raise Damaged(
            f"its header announces {announced:,} triangles, which does not fit its {len(data):,} bytes"
        )
    elif b"endsolid" not in data[-1000:].lower().rpartition(b"endfacet")[2]:
        raise Damaged("it is cut short: 'endsolid' is missing")
    else:
        loaded = stl.load_stl_ascii(io.BytesIO(data))
    bodies = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return _joined([(body["vertices"], body["faces"], np.eye(4)) for body in bodies])


def read_glb(data: bytes) -> Polygons:
    from trimesh.exchange import gltf

    if data[:4] != b"glTF" or int.from_bytes(data[8:12], "little") > len(data):
        raise Damaged("it is not a GLB file, or is cut short")
    if b"KHR_draco_mesh_compression" in data or b"EXT_meshopt_compression" in data:
        raise Damaged("its meshes are compressed; export it again without compression")
    return _placed_meshes(gltf.load_glb(io.BytesIO(data), skip_materials=True))


def read_3mf(data: bytes) -> Polygons:
    from trimesh.exchange import threemf

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > limits.UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {unpacked:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}")
    return _placed_meshes(threemf.load_3MF(io.BytesIO(data)))


def _placed_meshes(loaded: dict[str, Any]) -> Polygons:
    """Every placed copy of every mesh, in the order in which the file defines the meshes."""
    from trimesh.scene.transforms import SceneGraph

    graph = SceneGraph(base_frame=loaded.get("base_frame", "world"))
    for edge in loaded["graph"]:
        graph.update(**edge)
    return _joined(
        [
            (body["vertices"], body["faces"], graph[node][0])
            for name, body in loaded["geometry"].items()
            if body.get("faces") is not None
            for node in graph.geometry_nodes.get(name, [])
        ]
    )


def _joined(bodies: list[tuple[Floats, Ints, Floats]]) -> Polygons:
    if not bodies:
        raise Damaged("it holds no faces")
    if (count := sum(len(body[0]) for body in bodies)) > limits.VERTICES:
        raise Damaged(f"it holds {count:,} vertices, and the limit is {limits.VERTICES:,}")
    all_vertices, all_triangles, offset = [], [], 0
    for vertices, faces, transform in bodies:
        triangles = np.asarray(faces, dtype=np.int64).reshape(-1, 3)
        validate(Polygons.from_triangles(vertices, triangles))
        mirrored = np.linalg.det(transform[:3, :3]) < 0
        all_vertices.append(vertices @ transform[:3, :3].T + transform[:3, 3])
        all_triangles.append(offset + (triangles[:, ::-1] if mirrored else triangles))
        offset += len(vertices)
    return Polygons.from_triangles(np.concatenate(all_vertices), np.concatenate(all_triangles))
