"""From the bytes of a glTF or GLB file to arrays: its buffers, their compression, and its accessors."""

import base64
import json
import struct
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import numpy as np
from pydantic import ValidationError

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.geometry.readers import meshopt
from gazecast.analysis.geometry.readers.gltf_schema import Accessor, Document, Draco, Primitive, Span, entry
from gazecast.analysis.geometry.readers.polygons import Damaged, check_size

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_GLB_HEADER_BYTES, _CHUNK_HEADER_BYTES = 12, 8
_VERSION_1 = "it is not glTF 2; open it in the program that made it and export it as glTF 2"


def parse(data: bytes) -> tuple[Document, Array]:
    """The document, and the bytes of a GLB file's own buffer. Either kind may have either ending."""
    text, own = _glb_chunks(data) if data[:4] == b"glTF" else (data, np.zeros(0, np.uint8))
    try:
        content = json.loads(text.decode("utf-8-sig", "replace").rstrip("\0"))
        version = str(content.get("asset", {}).get("version", "2"))
    except (ValueError, AttributeError) as error:
        raise Damaged(f"it is not a glTF or GLB file, or is cut short ({error})") from error
    if not version.startswith("2"):
        raise Damaged(_VERSION_1)
    try:
        return Document.model_validate(content), own
    except ValidationError as error:
        first = error.errors()[0]
        raise Damaged(
            f"its entry {'.'.join(map(str, first['loc']))} is not valid ({first['msg']})"
        ) from error


def _glb_chunks(data: bytes) -> tuple[bytes, Array]:
    end = int.from_bytes(data[8:12], "little")
    if not _GLB_HEADER_BYTES < end <= len(data):
        raise Damaged("it is cut short")
    if data[4] != 2:
        raise Damaged(_VERSION_1)
    chunks: dict[bytes, Array] = {}
    at = _GLB_HEADER_BYTES
    # The document comes first and the buffer second. Readers are to pass over any further chunks.
    while len(chunks) < 2 and at + _CHUNK_HEADER_BYTES <= len(data):
        size, kind = struct.unpack_from("<I4s", data, at)
        at += _CHUNK_HEADER_BYTES + size
        if at > len(data) or kind in chunks:
            raise Damaged("it is cut short, or its chunks are damaged")
        chunks[kind] = np.frombuffer(data, np.uint8, size, at - size)
    return bytes(chunks.get(b"JSON", b"")), chunks.get(b"BIN\0", np.zeros(0, np.uint8))


def linked_paths(data: bytes, folder: Path) -> dict[str, Path]:
    """The files that hold the document's buffers, by URI. Images are not among them."""
    uris = [buffer.uri for buffer in parse(data)[0].buffers if buffer.uri and not buffer.is_fallback]
    paths = {uri: _path_of(uri, folder) for uri in uris if not uri.startswith("data:")}
    check_size(sum(path.stat().st_size for path in paths.values()), limits.FILE_BYTES, "bytes in other files")
    return paths


def _path_of(uri: str, folder: Path) -> Path:
    for spelling in (unquote(uri), uri):  # Not every program escapes a percent sign.
        relative = PureWindowsPath(spelling)  # It takes both kinds of slash.
        path = folder
        outside = bool(relative.anchor) or "://" in uri or ".." in relative.parts
        if not outside:
            for name in relative.parts:
                path = entry_named(path, name)
        if outside or not path.resolve().is_relative_to(folder.resolve()):
            raise Damaged(
                f"it refers to '{uri[:200]}', which is not beside or below it; export it as one GLB file"
            )
        if path.is_file():
            return path
    raise Damaged(f"its shape is in '{unquote(uri)}', which is missing; copy that file along with it")


class Accessors:
    """Reads a document's arrays. Buffers are decoded when first needed, and plain data are not copied."""

    def __init__(self, document: Document, own: Array, linked: Mapping[str, bytes]) -> None:
        self.document = document
        self._own, self._linked = own, linked
        self._buffers: dict[int, Array] = {}
        self._views: dict[int, Array] = {}
        self._unpacked_bytes = 0

    def count(self, index: int) -> int:
        return entry(self.document.accessors, index, "accessor").count

    def read(self, index: int, kind: str) -> Array:
        """One row per element, of the `kind` that its use demands, such as VEC3."""
        accessor = entry(self.document.accessors, index, "accessor")
        if accessor.type != kind or accessor.component_type not in _COMPONENTS:
            raise Damaged(f"its accessor {index} does not hold the {kind} numbers that are needed there")
        component, width = np.dtype(_COMPONENTS[accessor.component_type]), _WIDTHS[kind]
        if accessor.buffer_view is None:
            self._count_unpacked(accessor.count * width * component.itemsize)
            rows = np.zeros((accessor.count, width), component)
        else:
            rows = self._rows(accessor.buffer_view, accessor.byte_offset, (accessor.count, width), component)
        if (sparse := accessor.sparse) is not None:
            where, what = sparse.indices, sparse.values
            place_type = np.dtype(_COMPONENTS[where.component_type])
            places = self._rows(where.buffer_view, where.byte_offset, (sparse.count, 1), place_type).ravel()
            if (places >= len(rows)).any():
                raise Damaged(f"its sparse accessor {index} changes elements that it does not have")
            rows = rows.copy()
            rows[places] = self._rows(what.buffer_view, what.byte_offset, (sparse.count, width), component)
        return _normalised(rows, accessor)

    def read_primitive(self, primitive: Primitive, kinds: dict[str, str]) -> tuple[dict[str, Floats], Ints]:
        """The attributes that `kinds` names, and the indices of the corners."""
        packed, corners = self._draco(primitive, primitive.draco) if primitive.draco else ({}, None)
        attributes = {
            name: packed[name] if name in packed else self.read(primitive.attributes[name], kind)
            for name, kind in kinds.items()
        }
        if corners is None:
            corners = self._corners(primitive, len(attributes["POSITION"]))
        return attributes, corners.ravel()

    def _corners(self, primitive: Primitive, vertex_count: int) -> Ints:
        if primitive.indices is None:
            return np.arange(vertex_count)
        corners = self.read(primitive.indices, "SCALAR")
        if corners.dtype.kind == "f":
            raise Damaged("the corners of its faces are not whole numbers")
        return corners

    def _draco(self, primitive: Primitive, draco: Draco) -> tuple[dict[str, Floats], Ints]:
        import DracoPy  # type: ignore[import-not-found]

        content = self.view(draco.buffer_view).tobytes()
        try:
            decoded = DracoPy.decode(content)
            corners = np.asarray(decoded.faces)
            size_bytes = corners.nbytes + decoded.points.nbytes
        except Exception as error:  # DracoPy raises errors of many types.
            raise Damaged("its Draco-compressed data are damaged") from error
        self._count_unpacked(size_bytes)
        attributes = {}
        for name, key in draco.attributes.items():
            if name in primitive.attributes and (found := decoded.get_attribute_by_unique_id(key)):
                accessor = entry(self.document.accessors, primitive.attributes[name], "accessor")
                attributes[name] = _normalised(found["data"], accessor)
        if "POSITION" in draco.attributes and "POSITION" not in attributes:
            raise Damaged("its Draco-compressed data hold no positions")
        return attributes, corners

    def _rows(self, view: int, offset: int, shape: tuple[int, int], component: np.dtype[np.generic]) -> Array:
        content, row_bytes = self.view(view), shape[1] * component.itemsize
        stride = self.document.buffer_views[view].byte_stride or row_bytes
        if stride < row_bytes or offset + (shape[0] - 1) * stride + row_bytes > len(content):
            raise Damaged(
                f"its buffer view {view} is too short for the {shape[0]:,} elements said to be in it"
            )
        return np.ndarray(shape, component, content.data, offset, (stride, component.itemsize))

    def view(self, index: int) -> Array:
        if index not in self._views:
            view = entry(self.document.buffer_views, index, "buffer view")
            if (packed := view.meshopt) is None:
                self._views[index] = self._bytes(view)
            else:
                self._count_unpacked(packed.count * packed.byte_stride)
                self._views[index] = meshopt.decode(
                    self._bytes(packed), packed.count, packed.byte_stride, packed.mode, packed.filter
                )
        return self._views[index]

    def _bytes(self, span: Span) -> Array:
        uri = entry(self.document.buffers, span.buffer, "buffer").uri
        if span.buffer not in self._buffers:
            self._buffers[span.buffer] = self.buffer(uri) if uri else self._own
        content = self._buffers[span.buffer][span.byte_offset :][: span.byte_length]
        if len(content) < span.byte_length or (span.buffer > 0 and not uri):
            name = f"'{unquote(uri)}'" if uri in self._linked and uri else span.buffer
            raise Damaged(f"its buffer {name} is cut short, or belongs to another file")
        return content

    def buffer(self, uri: str) -> Array:
        if uri.startswith("data:"):
            return np.frombuffer(base64.b64decode(uri.partition(",")[2] + "=="), np.uint8)
        return np.frombuffer(self._linked.get(uri, b""), np.uint8)

    def _count_unpacked(self, size_bytes: int) -> None:
        self._unpacked_bytes += size_bytes
        check_size(self._unpacked_bytes, limits.UNPACKED_BYTES, "bytes when unpacked")


def _normalised(rows: Array, accessor: Accessor) -> Array:
    """Whole numbers that are marked as normalised stand for 0…1, or -1…1 if they have a sign."""
    component = np.dtype(_COMPONENTS[accessor.component_type])  # DracoPy gives even whole numbers as floats.
    if accessor.normalized and component.kind in "iu":
        return np.asarray(np.maximum(rows.astype(float) / np.iinfo(component).max, -1.0))
    return rows
