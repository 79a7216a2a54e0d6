"""OBJ.

Of the libraries tried only libigl keeps an OBJ file's vertex order, and it loses the numbering of faces.
"""

import re

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.core.errors import joined
from gazecast.analysis.geometry.readers.paint import Coat, Material, Paint, as_fractions
from gazecast.analysis.geometry.readers.polygons import Polygons
from gazecast.analysis.geometry.readers.text import numbers_in, points_in, split_lines, whole_numbers_in

_NOTES = {
    "p": "Its points ('p') are left out: they have no surface.",
    "l": "Its lines ('l') are left out: they have no surface.",
    "curv": "Its curves ('curv') are left out: they have no surface.",
    "surf": "Its free-form surfaces ('surf') are left out. To include them, export them as polygons.",
}
_WORDS_WITH_COLOUR = 6
# The rest of a line as it is written, since names such as 'Material #2' hold spaces and hashes.
_NAME = pl.col("text").str.replace(r"^\s*\S+", "").str.strip_chars()


def read_obj(data: bytes) -> Polygons:
    lines = split_lines(re.sub(rb"\\\r?\n", b" ", data))
    lines = lines.with_columns(pl.col("words").list.slice(1), keyword=pl.col("words").list.first())
    vertices, faces = lines.filter(keyword="v"), lines.filter(keyword="f")
    points = points_in(vertices)
    counts = faces["words"].list.len().to_numpy().astype(int)
    first_numbers = pl.col("words").list.eval(pl.element().str.split_exact("/", 0).struct[0])
    corners = _indices(whole_numbers_in(faces.with_columns(first_numbers)), vertices, faces, counts)
    keywords = set(lines["keyword"].unique())
    notes = tuple(note for keyword, note in _NOTES.items() if keyword in keywords)
    libraries = _names(lines, "mtllib") if "mtllib" in keywords else ()
    has_colours = bool((vertices["words"].list.len() >= _WORDS_WITH_COLOUR).any())

    def coat() -> Coat:
        material_names, material = _in_force(lines, "usemtl", faces)
        colours = as_fractions(numbers_in(vertices, (3, 4, 5)))[corners] if has_colours else None
        materials = [Material(name) for name in material_names]
        return Coat(materials, material, *_parts(lines, faces), _uvs(lines, faces, counts), colours)

    material_names = _names(lines, "usemtl") if "usemtl" in keywords else ()
    paint = Paint(coat, has_colours or bool(libraries), libraries, material_names)
    return Polygons(points, corners, counts, notes, paint=paint)


def _indices(numbers: Ints, targets: pl.DataFrame, faces: pl.DataFrame, counts: Ints) -> Ints:
    """From 0. The file counts from 1, or backwards from the last of the `targets` read so far."""
    if not (numbers < 0).any():
        return numbers - 1
    earlier = np.repeat(np.searchsorted(targets["line"].to_numpy(), faces["line"].to_numpy()), counts)
    return np.where(numbers < 0, earlier + numbers, numbers - 1)


def _names(lines: pl.DataFrame, keyword: str) -> tuple[str, ...]:
    names = lines.filter(keyword=keyword).select(_NAME).to_series()
    return tuple(filter(None, names.unique(maintain_order=True)))


def _in_force(lines: pl.DataFrame, keyword: str, faces: pl.DataFrame) -> tuple[list[str], Ints]:
    """The names that a keyword gives, and which of them holds for each face. Before the first, '' holds."""
    statements = lines.filter(keyword=keyword)
    given = ["", *statements.select(_NAME).to_series()]
    rank = {name: index for index, name in enumerate(dict.fromkeys(given))}
    latest = np.searchsorted(statements["line"].to_numpy(), faces["line"].to_numpy())
    return list(rank), np.take([rank[name] for name in given], latest)


def _parts(lines: pl.DataFrame, faces: pl.DataFrame) -> tuple[list[str], Ints]:
    """Objects ('o'), with their groups ('g') where these divide them."""
    (objects, object_of), (groups, group_of) = _in_force(lines, "o", faces), _in_force(lines, "g", faces)
    pairs, part = np.unique(object_of * len(groups) + group_of, return_inverse=True)
    group_counts = np.bincount(pairs // len(groups))
    is_one_object = np.count_nonzero(group_counts) == 1
    names = []
    for owner, group in zip(*np.divmod(pairs, len(groups)), strict=True):
        if group_counts[owner] == 1:
            names.append(objects[owner] or groups[group])
        elif is_one_object:
            names.append(groups[group] or objects[owner])
        else:
            names.append(joined(objects[owner], groups[group], by=" "))
    return names, part


def _uvs(lines: pl.DataFrame, faces: pl.DataFrame, counts: Ints) -> Floats | None:
    places = lines.filter(keyword="vt")
    if places.is_empty():
        return None
    second = faces["words"].explode().str.split_exact("/", 1).struct[1]
    indices = _indices(second.cast(pl.Int64, strict=False).fill_null(0).to_numpy(), places, faces, counts)
    uvs = np.vstack([np.nan_to_num(numbers_in(places, (0, 1))), [np.nan, np.nan]])
    return uvs[np.where((indices >= 0) & (indices < len(places)), indices, -1)]
