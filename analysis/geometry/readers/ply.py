"""PLY, as text or binary.

The libraries tried either reorder vertices, lose the numbering of faces with mixed corner counts,
or return part of a damaged file without an error.
"""

import re
import struct
from typing import NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.errors import listed
from gazecast.analysis.geometry.readers.ply_paint import Columns, ply_paint
from gazecast.analysis.geometry.readers.polygons import Damaged, Polygons
from gazecast.analysis.geometry.readers.text import counted_lists_in, points_in, split_lines

_TYPES = {
    **dict(
        zip(["char", "uchar", "short", "ushort", "int", "uint", "float", "double"], "bBhHiIfd", strict=True)
    ),
    **{np.dtype(code).name: code for code in "bBhHiIfd"},
    "int64": "q",
    "uint64": "Q",
}
_CORNERS = "vertex_indices"
_SHAPE = {"vertex": ("x", "y", "z", "nx", "ny", "nz"), "face": (_CORNERS, "nx", "ny", "nz")}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    item_type: str
    count_type: str  # Empty unless the property is a list.


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def read_ply(data: bytes) -> Polygons:
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data[:1_000_000])
    if not data.lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(b"ply") or end is None:
        raise Damaged("it has no complete PLY header")
    is_text, elements = _parse_header(data[: end.start()].decode("latin-1"))
    names = {element.name: [field.name for field in element.properties] for element in elements}
    if not {"x", "y", "z"} <= set(names.get("vertex", [])):
        raise Damaged("it holds no vertices with x, y and z")
    body = memoryview(data)[end.end() :]
    polygons, column = _read_text(data, elements) if is_text else _read_binary(body, elements)
    paint, painted = ply_paint(polygons, data[: end.start()], names, column)
    return polygons._replace(notes=_unused(elements, painted), paint=paint)


def ply_bytes(vertices: Floats, triangles: Ints, *, comment: str = "", **columns: Array) -> bytes:
    """A binary PLY file, with further properties of the vertices as named columns."""
    exact = np.float32 if (vertices == vertices.astype(np.float32)).all() else np.float64
    columns = dict(zip("xyz", vertices.astype(exact).T, strict=True)) | columns
    rows = np.rec.fromarrays(
        list(columns.values()), [(name, column.dtype) for name, column in columns.items()]
    )
    faces = np.zeros(len(triangles), dtype=[("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    names = {code: name for name, code in reversed(_TYPES.items())}
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *([f"comment {comment}"] if comment else []),
        f"element vertex {len(rows)}",
        *(f"property {names[column.dtype.char]} {name}" for name, column in columns.items()),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode("ascii", "replace") + rows.tobytes() + faces.tobytes()


def _parse_header(header: str) -> tuple[bool, list[_Element]]:
    encoding = ""
    elements: list[_Element] = []

    def type_of(name: str) -> str:
        return _BYTE_ORDERS[encoding] + _TYPES[name]

    for line in header.splitlines():
        try:
            match line.lower().split():
                case ["format", name, _]:
                    encoding = name
                case ["element", name, rows] if rows.isdecimal():
                    elements.append(_Element(name, int(rows), []))
                case ["property", "list", count_type, item_type, name]:
                    name = _CORNERS if name == "vertex_index" else name
                    elements[-1].properties.append(_Property(name, type_of(item_type), type_of(count_type)))
                case ["property", item_type, name]:
                    elements[-1].properties.append(_Property(name, type_of(item_type), ""))
                case ["element" | "property", *_]:
                    raise KeyError(line)
        except LookupError as error:
            raise Damaged(f"its header line '{line[:60]}' is not valid") from error
    return encoding == "ascii", [element for element in elements if element.properties]


def _unused(elements: list[_Element], painted: dict[str, list[str]]) -> tuple[str, ...]:
    notes = []
    for element in elements:
        used = [*_SHAPE.get(element.name, ()), *painted.get(element.name, ())]
        names = [field.name for field in element.properties if field.name not in used]
        if names and element.rows:
            notes.append(f"Its {element.name} properties {listed(names)} are not used.")
    return tuple(notes)


def _read_text(data: bytes, elements: list[_Element]) -> tuple[Polygons, Columns]:
    """Row by row, since some programs write more on a line than their header announces."""
    lines = split_lines(data)
    lines = lines[lines["words"].list.last().str.ends_with("end_header").arg_true()[0] + 1 :]
    if len(lines) != sum(element.rows for element in elements):
        lines = _one_row_per_line(lines, elements)
    vertices, corners, counts = np.zeros((0, 3)), np.zeros(0, int), np.zeros(0, int)
    found = {}
    for element in elements:
        if len(lines) < element.rows:
            raise _cut_short(element)
        rows, lines = lines[: element.rows], lines[element.rows :]
        found[element.name] = element, rows
        names = [field.name for field in element.properties]
        if element.name == "vertex":
            vertices = points_in(rows, [names.index(axis) for axis in "xyz"])
        elif element.name == "face" and _CORNERS in names and element.rows:
            corners, counts = counted_lists_in(_from_property(element, rows, names.index(_CORNERS)))
    if len(lines):
        raise Damaged("it holds more rows than its header announces")
    return Polygons(vertices, corners, counts), lambda element, name: _text_column(*found[element], name)


def _from_property(element: _Element, rows: pl.DataFrame, position: int) -> pl.DataFrame:
    """The rows without the words of the properties before this one."""
    for earlier in element.properties[:position]:
        items = pl.col("words").list.first().cast(pl.Int64) if earlier.count_type else 0
        rows = rows.with_columns(pl.col("words").list.slice(items + 1))
    return rows


def _text_column(element: _Element, rows: pl.DataFrame, name: str) -> Array:
    position = [field.name for field in element.properties].index(name.removesuffix(" count"))
    field, words = element.properties[position], pl.col("words")
    cells = words.list.first()
    if field.count_type and field.name == name:
        cells = words.list.slice(1, cells.cast(pl.Int64)).explode(empty_as_null=False)
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64)
    values = _from_property(element, rows, position).select(numbers).to_series().to_numpy()
    return values.astype(np.uint8) if field.item_type.endswith("B") else values


def _one_row_per_line(lines: pl.DataFrame, elements: list[_Element]) -> pl.DataFrame:
    """Mends line breaks that do not fall between rows: RealSense puts a vertex's colour on a second line.

    The lines come back as they are unless their words are exactly those that the header announces.
    """
    words = lines.explode("words", empty_as_null=False)
    if sum(element.rows for element in elements) > len(words):
        return lines
    numbers = words["words"].cast(pl.UInt32, strict=False).fill_null(len(words)).to_numpy()
    starts_row, at = np.zeros(len(words), dtype=bool), 0
    try:
        for element in elements:
            for _ in range(element.rows):
                starts_row[at] = True
                for field in element.properties:
                    at += 1 + int(numbers[at]) if field.count_type else 1
    except IndexError:
        return lines
    if at != len(words):
        return lines
    rows = words.with_columns(row=np.cumsum(starts_row)).group_by("row", maintain_order=True)
    return rows.agg(pl.col("line").first(), "words").drop("row")


def _read_binary(body: memoryview, elements: list[_Element]) -> tuple[Polygons, Columns]:
    offset = 0
    found: dict[str, dict[str, Array]] = {}
    for element in elements:
        found[element.name], offset = _read_element(body, offset, element)
    if bytes(body[offset:]).strip(b"\0 \r\n"):
        raise Damaged("it holds more data than its header announces")
    nothing, face = np.zeros(0, int), found.get("face", {})
    vertices = np.stack([found["vertex"].get(axis, nothing) for axis in "xyz"], axis=1, dtype=float)
    counts = face.get(f"{_CORNERS} count", nothing).astype(int)
    return Polygons(vertices, face.get(_CORNERS, nothing), counts), lambda element, name: found[element][name]


def _cut_short(element: _Element) -> Damaged:
    return Damaged(f"it ends before the {element.rows:,} {element.name} rows that its header announces")


def _read_element(body: memoryview, offset: int, element: _Element) -> tuple[dict[str, Array], int]:
    """Columns by name, with each list's lengths under '<name> count', and where the element ends."""
    cut_short = _cut_short(element)
    if element.rows > len(body) - offset:
        raise cut_short
    try:
        first, _ = _walk_rows(body, offset, element._replace(rows=min(element.rows, 1)))
        # Usually every row is laid out like the first, and the whole element is one array.
        layout = np.dtype([(name, values.dtype, values.shape) for name, values in first.items()])
        end = offset + element.rows * layout.itemsize
        if element.rows and end <= len(body):
            rows = np.frombuffer(body, layout, element.rows, offset)
            if all((rows[name] == first[name]).all() for name in first if name.endswith(" count")):
                return {name: _flat(rows[name]) for name in first}, end
        if element.rows and not any(count_type for _, _, count_type in element.properties):
            raise cut_short
        return _walk_rows(body, offset, element)
    except (struct.error, OverflowError, ValueError) as error:
        raise cut_short from error


def _flat(column: Array) -> Array:
    """A column's numbers end to end. NumPy copies whole cells several times faster than the numbers in them."""
    if column.shape[1] < 2:
        return column.reshape(-1)
    cells = column.view(f"V{column.shape[1] * column.itemsize}")
    return np.ascontiguousarray(cells).view(column.dtype).ravel()


def _walk_rows(body: memoryview, offset: int, element: _Element) -> tuple[dict[str, Array], int]:
    pieces: dict[tuple[str, str], list[memoryview]] = {}
    for _ in range(element.rows):
        for name, item_type, count_type in element.properties:
            count = 1
            if count_type:
                count = int(struct.unpack_from(count_type, body, offset)[0])
                start, offset = offset, offset + struct.calcsize(count_type)
                pieces.setdefault((f"{name} count", count_type), []).append(body[start:offset])
            start, offset = offset, offset + count * struct.calcsize(item_type)
            if not start <= offset <= len(body):
                raise ValueError("a row runs past the end")
            pieces.setdefault((name, item_type), []).append(body[start:offset])
    return {name: np.frombuffer(b"".join(parts), kind) for (name, kind), parts in pieces.items()}, offset
