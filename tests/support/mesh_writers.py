"""Small 3MF and glTF files, written from the specifications and without the product's code."""

import base64
import json
import struct
import zipfile

import DracoPy
import numpy as np

SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing/"
BOX_TRIANGLES = np.array(
    [
        0,
        1,
        3,
        0,
        3,
        2,
        4,
        6,
        7,
        4,
        7,
        5,
        0,
        4,
        5,
        0,
        5,
        1,
        2,
        3,
        7,
        2,
        7,
        6,
        0,
        2,
        6,
        0,
        6,
        4,
        1,
        5,
        7,
        1,
        7,
        3,
    ]
).reshape(-1, 3)


def box(low=(0, 0, 0), high=(10, 20, 30)):
    xs, ys, zs = zip(low, high, strict=True)
    return np.array([(x, y, z) for x in xs for y in ys for z in zs], float), BOX_TRIANGLES


def volume_of(loaded):
    """Signed, from the file's own triangles, so that it also tests their winding."""
    return np.linalg.det(loaded.file_vertices[loaded.file_triangles]).sum() / 6


def mesh_object(number, shape=None, attributes="", extra=""):
    vertices, triangles = shape or box()
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in vertices.tolist())
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>\n' for a, b, c in triangles.tolist())
    mesh = f"<mesh><vertices>{points}</vertices><triangles>{faces}</triangles></mesh>"
    return f'<object id="{number}" {attributes}>{extra}{mesh}</object>'


def use(tag, number, shift=(0, 0, 0), attributes="", turn="1 0 0 0 1 0 0 0 1"):
    return f'<{tag} objectid="{number}" transform="{turn} {" ".join(map(str, shift))}" {attributes}/>'


def item(*arguments, **options):
    return use("item", *arguments, **options)


def component(*arguments, **options):
    return use("component", *arguments, **options)


def group(number, *components, attributes="", extra=""):
    return (
        f'<object id="{number}" {attributes}>{extra}<components>{"".join(components)}</components></object>'
    )


def model(objects, build="", attributes=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<model xmlns="{SCHEMAS}core/2015/02" '
        f'xmlns:p="{SCHEMAS}production/2015/06" {attributes}>'
        f"<resources>{objects}</resources><build>{build}</build></model>"
    )


def write_3mf(path, root, others=None):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in ({"3D/3dmodel.model": root} | (others or {})).items():
            archive.writestr(name, content)
    return path


class Gltf:
    """A document under construction. `content` is its JSON, to be changed freely."""

    def __init__(self, shape=None):
        self.content = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": [], "meshes": []}
        self.content |= {"scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}
        self.buffer = b""
        self.primitive = self.add_mesh(shape or box())

    def view(self, content, **fields):
        self.buffer += bytes(-len(self.buffer) % 4)
        views = self.content["bufferViews"]
        views.append({"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(content), **fields})
        self.buffer += content
        return len(views) - 1

    def accessor(self, rows, dtype="f4", **fields):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        component_type = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}[dtype]
        kind = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[rows.shape[1]]
        about = {"componentType": component_type, "count": len(rows), "type": kind}
        self.content["accessors"].append({"bufferView": self.view(rows.tobytes())} | about | fields)
        return len(self.content["accessors"]) - 1

    def primitive_of(self, shape):
        position, indices = self.accessor(shape[0]), self.accessor(np.ravel(shape[1]), "u4")
        return {"attributes": {"POSITION": position}, "indices": indices}

    def add_mesh(self, *shapes):
        self.content["meshes"].append({"primitives": [self.primitive_of(shape) for shape in shapes]})
        return self.content["meshes"][-1]["primitives"][0]

    def write(self, path, uri=None):
        """A GLB file, or a .gltf file that holds its buffer or names it by `uri`."""
        buffer = {"byteLength": len(self.buffer)}
        if path.suffix == ".gltf":
            buffer["uri"] = (
                uri or f"data:application/octet-stream;base64,{base64.b64encode(self.buffer).decode()}"
            )
        content = json.dumps({"buffers": [buffer]} | self.content).encode()
        if path.suffix == ".glb":
            chunks = [(b"JSON", content + b" " * (-len(content) % 4)), (b"BIN\0", self.buffer)]
            body = b"".join(struct.pack("<I", len(chunk)) + kind + chunk for kind, chunk in chunks)
            content = b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body
        path.write_bytes(content)
        return path


def draco_gltf(vertices, triangles, preserve_order=True):
    gltf = Gltf((vertices, triangles))
    packed = DracoPy.encode(vertices, triangles, preserve_order=preserve_order, quantization_bits=20)
    draco = {"bufferView": gltf.view(packed), "attributes": {"POSITION": 0}}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf.content["accessors"]:
        del accessor["bufferView"]
    return gltf
