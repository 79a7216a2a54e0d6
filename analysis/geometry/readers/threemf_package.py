"""A 3MF archive and its model files, as the 3MF Consortium's core and production specifications have them.

Lengths come out in millimetres. lib3mf takes five times as long to hand over a large mesh, and knows nothing
of the slicers' volumes.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.errors import listed
from gazecast.analysis.geometry.readers.bodies import IDENTITY, Body
from gazecast.analysis.geometry.readers.polygons import Damaged, check_size

_MILLIMETRES = {
    "micron": 0.001,
    "millimeter": 1,
    "centimeter": 10,
    "inch": 25.4,
    "foot": 304.8,
    "meter": 1000,
}
_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing/"
_PATH = f"{{{_SCHEMAS}production/2015/06}}path"
# Extensions that are applied, or that leave the shape as it is.
_HARMLESS = tuple(_SCHEMAS + name for name in ("core/", "production/", "material/", "trianglesets/"))
_COLOUR_RESOURCES = ("basematerials", "colorgroup", "texture2d", "texture2dgroup", "multiproperties")
_PAINT = (b"paint_color=", b"mmu_segmentation=")
_OBJECT_CONTENTS = ("mesh", "vertices", "triangles", "components", "metadatagroup", "settings")
_SHAPES_NOT_READ = ("beamlattice", "booleanshape", "displacementmesh", "levelset", "mirrormesh")
_EXPORT_AGAIN = "export the object from the program that made it as STL, or as a 3MF of plain triangles"
_ROWS = {"vertices": ("vertex", ("x", "y", "z")), "triangles": ("triangle", ("v1", "v2", "v3"))}
_FEWEST_TABLE_ROWS = 200  # Below this, starting the CSV reader takes longer than parsing the XML.
_LIFTED = "gazecast-table"
# What is not lifted out as a table costs about 500 bytes of memory for each element.
_MOST_ELEMENTS = 8_000_000


class Key(NamedTuple):
    """An object's address. Each model file numbers its objects by itself."""

    file: str
    id: str


class Use(NamedTuple):
    """A build item or a component: an object, and its place."""

    key: Key
    transform: Floats
    printable: bool = True
    part_number: str = ""


@dataclass
class Object:
    name: str
    type: str
    mesh: Body | None
    components: list[Use]
    settings: dict[str, str]
    """Its metadata, where Cura keeps the settings of one object."""
    unread: list[str]
    """The tags of what extensions have added to it."""
    element: Element
    triangle_rows: bytes
    """The XML of its triangles, if they were lifted out of `element`."""


class _Table(NamedTuple):
    numbers: Array
    rows: bytes


@dataclass
class Package:
    archive: zipfile.ZipFile
    members: dict[str, str]
    """The archive's names by their `plain_name`."""
    root: str = ""
    objects: dict[Key, Object] = field(default_factory=dict)
    """In the order of their definition: the root file first, and the others as they are referred to."""
    build: list[Use] = field(default_factory=list)
    colour_resources: dict[Key, Element] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, name: str) -> bytes:
        return self.archive.read(self.members[plain_name(name)])

    def has(self, name: str) -> bool:
        return plain_name(name) in self.members

    def object(self, key: Key) -> Object:
        if not self.has(key.file):
            raise Damaged(f"its build uses {key.file}, which the archive lacks; save the project again")
        if key not in self.objects:
            raise Damaged(f"its build uses object {key.id}, which {key.file} does not define")
        unread = self.objects[key].unread
        if shapes := [tag for tag in unread if tag in _SHAPES_NOT_READ]:
            raise Damaged(
                f"its object {key.id} is a {listed(shapes)}, which Gazecast does not read; {_EXPORT_AGAIN}"
            )
        self.notes += [f"Its '{tag}' is not used." for tag in unread]
        return self.objects[key]


def plain_name(name: str) -> str:
    """Names within a package are the same in any letter case, with or without percent escapes."""
    return unquote(name).replace("\\", "/").strip("/").lower()


def read_package(data: bytes) -> Package:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise Damaged("it is not a 3MF archive, or is cut short") from error
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > limits.UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {unpacked:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}")
    package = Package(archive, {plain_name(name): name for name in archive.namelist()})
    package.root = _root_file(package)
    files, seen = [package.root], {package.root}
    for file in files:
        for use in _read_model(package, file):
            if use.key.file not in seen and package.has(use.key.file):
                files.append(use.key.file)
                seen.add(use.key.file)
    return package


def parse_xml(content: bytes, name: str) -> tuple[Element, dict[str, str]]:
    """The root element, and the namespaces by their prefixes."""
    check_size(content.count(b"<"), _MOST_ELEMENTS, f"XML tags in {name}")
    if b"<!ENTITY" in content:
        raise Damaged(f"its {name} defines XML entities, which 3MF forbids")
    namespaces: dict[str, str] = {}
    try:
        events = ElementTree.iterparse(io.BytesIO(content), ["start-ns"])
        for _, (prefix, uri) in events:
            namespaces.setdefault(prefix, uri)
    except ElementTree.ParseError as error:
        raise Damaged(f"its {name} is not sound XML ({str(error).partition(':')[0]})") from error
    return events.root, namespaces  # type: ignore[attr-defined]


def _file_named(package: Package, name: str) -> str:
    """The archive's own spelling of a name, if it has such a file."""
    return package.members.get(plain_name(name), name.lstrip("/"))


def _root_file(package: Package) -> str:
    name = "3D/3dmodel.model"
    if package.has("_rels/.rels"):
        links = parse_xml(package.read("_rels/.rels"), "_rels/.rels")[0]
        targets = (
            link.get("Target", "") for link in links if link.get("Type") == f"{_SCHEMAS}2013/01/3dmodel"
        )
        name = next(targets, name)
    if not package.has(name):
        raise Damaged(f"the archive lacks its model, {name.lstrip('/')}")
    return _file_named(package, name)


def _read_model(package: Package, file: str) -> list[Use]:
    """Adds a model file's objects to the package, and returns all that it refers to."""
    content = package.read(file)
    outline, tables = _lift_tables(content)
    model, namespaces = parse_xml(outline, file)
    required = [namespaces.get(prefix, prefix) for prefix in model.get("requiredextensions", "").split()]
    if unknown := [uri for uri in required if not uri.startswith(_HARMLESS)]:
        raise Damaged(
            f"it requires the 3MF extension {listed(unknown)}, which Gazecast does not read and which may "
            f"change the shape; {_EXPORT_AGAIN}"
        )
    unit = model.get("unit", "millimeter")
    if (scale := _MILLIMETRES.get(unit.strip().lower().removesuffix("s"))) is None:
        raise Damaged(f"its unit '{unit}' is none of {listed(_MILLIMETRES)}")
    if scale != 1:
        package.notes.append(f"Its unit is the {unit}; lengths are converted to millimetres.")
    if any(mark in content for mark in _PAINT):
        package.notes.append("The colours that were painted on it in the slicer are not used.")
    uses = []
    for resource in model.iterfind("{*}resources/*"):
        kind, key = local_name(resource), Key(file, resource.get("id", "").strip())
        if kind in _COLOUR_RESOURCES:
            package.colour_resources[key] = resource
            continue
        if kind != "object":
            package.notes.append(f"Its '{kind}' is not used.")
            continue
        if key in package.objects:
            raise Damaged(f"its {file} defines object {key.id} twice")
        components = [
            _use(package, file, one, scale) for one in resource.iterfind("{*}components/{*}component")
        ]
        package.objects[key] = _object(resource, components, tables, scale)
        uses += components
    if file == package.root:  # The production specification has the other files' builds ignored.
        package.build = [_use(package, file, item, scale) for item in model.iterfind("{*}build/{*}item")]
        uses += package.build
    return uses


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _use(package: Package, file: str, element: Element, scale: float) -> Use:
    transform = IDENTITY.copy()
    if text := element.get("transform", "").strip():
        try:
            transform[:3] = np.array(text.split(), dtype=float).reshape(4, 3).T
        except ValueError as error:
            raise Damaged(f"its transform '{text[:80]}' is not twelve numbers") from error
        transform[:3, 3] *= scale
    key = Key(_file_named(package, element.get(_PATH) or file), element.get("objectid", "").strip())
    printable = element.get("printable", "1").lower() not in ("0", "false")
    return Use(key, transform, printable, element.get("partnumber", ""))


def _object(element: Element, components: list[Use], tables: list[_Table], scale: float) -> Object:
    mesh, rows = None, b""
    if (found := element.find("{*}mesh")) is not None:
        (vertices, _), (triangles, rows) = (_table(found, name, tables) for name in _ROWS)
        mesh = Body(vertices * scale, triangles) if len(triangles) else None
    entries = [*element.iterfind("{*}metadatagroup/{*}metadata"), *element.iterfind("{*}settings/{*}setting")]
    settings = {entry.get("name") or entry.get("key", ""): (entry.text or "").strip() for entry in entries}
    tags = map(local_name, [*element, *element.iterfind("{*}mesh/*")])
    unread = [tag for tag in dict.fromkeys(tags) if tag not in _OBJECT_CONTENTS]
    name, kind = element.get("name", ""), element.get("type", "model").lower()
    return Object(name, kind, mesh, components, settings, unread, element, rows)


def _table(mesh: Element, name: str, tables: list[_Table]) -> _Table:
    """A mesh's vertices or triangles, (n, 3)."""
    if (lifted := mesh.find(f"{{*}}{name}[@{_LIFTED}]")) is not None:
        return tables[int(lifted.attrib[_LIFTED])]
    tag, columns = _ROWS[name]
    texts = [row.get(column, "") for row in mesh.iterfind(f"{{*}}{name}/{{*}}{tag}") for column in columns]
    numbers = pl.Series(texts, dtype=pl.String).str.strip_chars().cast(_number_type(name), strict=False)
    if numbers.has_nulls():
        row = numbers.is_null().arg_true()[0] // 3
        raise Damaged(f"its {tag} {row} (from 0) lacks a number for one of {listed(columns)}")
    return _Table(numbers.to_numpy().reshape(-1, 3), b"")


def _number_type(name: str) -> pl.DataType:
    return pl.Float64() if name == "vertices" else pl.Int32()


def _lift_tables(content: bytes) -> tuple[bytes, list[_Table]]:
    """Takes the long, regular lists of vertices and triangles out of the XML, and leaves their numbers.

    Any other list stays where it is, for the XML parser, which is several times slower.
    """
    opening = re.compile(rb"<(vertices|triangles)>")
    pieces: list[bytes] = []
    tables: list[_Table] = []
    copied = searched = 0
    while found := opening.search(content, searched):
        if (searched := content.find(b"</%s>" % found[1], found.end())) < 0:
            break
        rows = content[found.end() : searched]
        if (table := _regular_table(rows, found[1].decode())) is not None:
            pieces += [content[copied : found.end() - 1], f' {_LIFTED}="{len(tables)}">'.encode()]
            tables.append(_Table(table, rows))
            copied = searched
    return b"".join([*pieces, content[copied:]]), tables


def _regular_table(rows: bytes, name: str) -> Array | None:
    """The numbers of rows that all start like `<vertex x="1" y="2" z="3"`, read as CSV with `"` between cells."""
    tag, columns = _ROWS[name]
    row_count = rows.count(b"<")
    check_size(row_count, limits.VERTICES if name == "vertices" else limits.FACES, name)
    if row_count < _FEWEST_TABLE_ROWS:
        return None
    lines = rows.translate(bytes.maketrans(b">\n\r\t", b"\n   ")).rstrip()
    labels = {"a": f"<{tag} {columns[0]}=", "b": f"{columns[1]}=", "c": f"{columns[2]}="}
    schema: dict[str, pl.DataType] = {}
    for label, column in zip(labels, columns, strict=True):
        schema |= {label: pl.String(), column: _number_type(name)}
    try:
        table = pl.read_csv(
            lines,
            has_header=False,
            separator='"',
            quote_char=None,
            schema=schema,
            truncate_ragged_lines=True,
            extra_columns="ignore",
        )
    except pl.exceptions.PolarsError:
        return None
    if len(table) != row_count or table.null_count().sum_horizontal().item():
        return None
    for label, text in labels.items():
        if not (table[label].unique().str.strip_chars() == text).all():
            return None
    return table.select(columns).to_numpy(order="c")
