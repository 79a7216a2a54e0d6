"""Files with a label for each vertex or face of a mesh file, as other programs and people save them."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints, Texts
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import caseless, read_npy
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import loose_numbers
from gazecast.analysis.files.tables import Table, header_of, read_headless, read_table

MOST_LABELS = 250
_SUFFIXES_OF_COUNTING = ("", "s", "_id", "_index", "_idx", "_number")
_LABEL_HEADERS = tuple(
    word + suffix
    for word in ("label", "region", "aoi", "roi", "segment", "part", "class", "face_label", "vertex_label")
    for suffix in (*_SUFFIXES_OF_COUNTING, "_name")
)
_INDEX_HEADERS = {
    word + suffix: element
    for word, element in (("vertex", "vertex"), ("point", "vertex"), ("face", "face"), ("triangle", "face"))
    for suffix in _SUFFIXES_OF_COUNTING
} | dict.fromkeys(("index", "idx", "id", "unnamed_0"), "")
_NO_LABEL = ("", "-1", "na", "nan", "n/a", "#n/a", "none", "null", "-")
_MOST_TITLE_LINES = 5


class Labels(NamedTuple):
    """A vertex or face that has several labels is listed once for each, and one that has none is left out."""

    per_face: bool
    elements: Ints
    """Vertices or faces, counted from 0 in the mesh file's order."""
    numbers: Ints
    """For each of those, the place of its label in `names`."""
    names: list[str]
    notes: list[str]


class _Rows(NamedTuple):
    labels: Texts
    stated_index: Floats | None = None
    element: str = ""
    """'vertex' or 'face', if the file says which."""
    notes: tuple[str, ...] = ()


def read_labels(path: Path, vertex_count: int, face_count: int) -> Labels:
    """Read a table, a bare list or a `.npy` file. The counts are those of the mesh file."""
    counts = {"vertex": vertex_count, "face": face_count}
    if path.suffix.lower() == ".npy":
        values = np.atleast_1d(read_npy(path).squeeze())
        if values.ndim != 1:
            raise FileError(path, f"expected one label per row; its shape is {values.shape}")
        rows = _Rows(values.astype(float).astype(str))
    elif _is_header(header_of(path, _is_header)):
        rows = _under_header(read_table(path, is_header=_is_header), counts)
    else:
        rows = _with_bare_index(path) or _bare_list(path, counts)
    element, elements, notes = _elements(path, rows, counts)
    order = np.argsort(elements, kind="stable")
    names, numbers = _named(path, rows.labels[order])
    return Labels(
        element == "face", elements[order][numbers >= 0], numbers[numbers >= 0], names, [*rows.notes, *notes]
    )


def _is_header(names: Sequence[str]) -> bool:
    """Strict, since a row of labels such as 'left part' or '7,face' must not pass for one."""
    named = [name for name in names if name]
    if any(name.isdigit() for name in named):
        return False
    has_index, has_label = (
        any(name in known for name in named) for known in (_INDEX_HEADERS, _LABEL_HEADERS)
    )
    return (has_index and has_label) or (has_label and (len(named) == 1 or "x" in named)) or _is_pair(named)


def _is_pair(names: Sequence[str]) -> bool:
    """An index, and a column of any other name."""
    return len(names) == 2 and names[0] in _INDEX_HEADERS and names[0] != "face"


def _under_header(table: Table, counts: dict[str, int]) -> _Rows:
    columns = table.cells.columns
    header, *rivals = [name for name in columns if name in _LABEL_HEADERS] or columns[1:]
    if rivals:
        raise FileError(
            table.path, f"it has the columns {listed([header, *rivals])}; keep the one with the labels"
        )
    labels, index = table.texts(header, allow_empty=True), None
    element = next((word for word in counts if header.startswith(f"{word}_")), "")
    if indices := sorted(
        (name for name in columns if name in _INDEX_HEADERS), key=lambda n: not _INDEX_HEADERS[n]
    ):
        index, element = table.numbers(indices[0]), _INDEX_HEADERS[indices[0]] or element
    elif table.index is not None:
        index = loose_numbers(table.index)
    else:
        labels = _with_empty_lines(labels, table.lines, table.empty_lines, counts)
    unused = [f"These columns are not used: {listed(table.unread())}."] if table.unread() else []
    return _Rows(labels, index, element, tuple(unused))


def _with_bare_index(path: Path) -> _Rows | None:
    """Two columns without a header, or under whatever R, pandas or a person wrote above them."""
    with contextlib.suppress(FileError):
        table = read_headless(path, ["index", "label"])
        index, labels = loose_numbers(table.require("index")), table.texts("label", allow_empty=True)
        if len(table) > 1 and np.isfinite(index[-2:]).all():
            first = int(np.argmax(np.isfinite(index)))
            if len(np.unique(index[first:])) > (len(table) - first) / 2 and (labels[first:] != "").any():
                return _Rows(labels[first:], index[first:])
    return None


def _bare_list(path: Path, counts: dict[str, int]) -> _Rows:
    table = read_headless(path, ["label"])
    labels = np.char.rstrip(table.texts("label", allow_empty=True), ",;")
    is_number = np.isfinite(loose_numbers(pl.Series(labels[:_MOST_TITLE_LINES], dtype=pl.String)))
    # A title or a header is text that comes first and never again, and without which the count is right.
    for first in range(min(_MOST_TITLE_LINES, len(labels))):
        empty_lines = table.empty_lines[table.empty_lines > (table.lines[first - 1] if first else 0)]
        rest = _with_empty_lines(labels[first:], table.lines[first:], empty_lines, counts)
        if len(rest) in counts.values():
            if first and column_key(labels[first - 1]) in _INDEX_HEADERS:
                raise FileError(path, f"it has the column '{labels[first - 1]}', but none headed 'label'")
            notes = [f"{listed(labels[:first])} is taken as a heading, not as a label."] if first else []
            return _Rows(rest, notes=tuple(notes))
        if is_number[first] or (labels[first] and labels[first] in labels[first + 1 :]):
            break
    return _Rows(labels)


def _with_empty_lines(labels: Texts, lines: Ints, empty_lines: Ints, counts: dict[str, int]) -> Texts:
    """A spreadsheet saves a missing label as an empty line. Such lines count only if they make the count right."""
    if len(labels) not in counts.values() and len(labels) + len(empty_lines) in counts.values():
        return np.insert(labels, np.searchsorted(lines, empty_lines), "")
    return labels


def _elements(path: Path, rows: _Rows, counts: dict[str, int]) -> tuple[str, Ints, list[str]]:
    """Whether the rows are of vertices or of faces, and the one that each row is of."""
    index = np.arange(len(rows.labels)) if rows.stated_index is None else rows.stated_index
    if not len(index):
        raise FileError(path, "it has no labels")
    if (is_bad := ~((index >= 0) & (index % 1 == 0))).any():
        raise FileError(
            path, f"the index of row {np.argmax(is_bad) + 1:,} is not a whole number from 0 upwards"
        )
    count, first, last = len(np.unique(index)), int(index.min()), int(index.max())
    mesh_has = f"its mesh has {counts['vertex']:,} vertices and {counts['face']:,} faces"
    if first <= 1 and last - first + 1 == count:  # A whole list, from 0 or, as R and MATLAB count, from 1.
        fitting = [word for word, own in counts.items() if own == count and rows.element in ("", word)]
        if not fitting:
            raise FileError(
                path, f"it has {count:,} {rows.element + ' ' if rows.element else ''}labels, but {mesh_has}"
            )
        if len(fitting) > 1:
            raise FileError(
                path, f"{mesh_has}; add an index column headed 'vertex' or 'face' to say which is meant"
            )
        return fitting[0], index.astype(int) - first, []
    if not rows.element:
        cause = (
            f"it has {count:,} labels, but {mesh_has}; to list only some, head their index 'vertex' or 'face'"
        )
        raise FileError(path, cause)
    if last >= counts[rows.element]:
        raise FileError(path, f"it names {rows.element} {last:,}, but {mesh_has}, which count from 0")
    note = f"The file lists {count:,} of {counts[rows.element]:,}, and its {rows.element} index is counted from 0."
    return rows.element, index.astype(int), [note]


def _named(path: Path, labels: Texts) -> tuple[list[str], Ints]:
    """The different labels, and each row's place among them or -1. '2.0' is '2', and letter case does not count."""
    spellings, first_rows, spelling_of_row = np.unique(labels, return_index=True, return_inverse=True)
    values = loose_numbers(pl.Series(spellings, dtype=pl.String))
    is_label = np.array([caseless(text) not in _NO_LABEL for text in spellings]) & (values != -1)
    if not is_label.any():
        raise FileError(path, "all of its labels are empty")
    order = np.argsort(first_rows)
    if np.isfinite(values[is_label]).all():
        if (is_fraction := is_label & (np.nan_to_num(values, posinf=0, neginf=0) % 1 != 0)).any():
            raise FileError(
                path, f"it holds values such as {spellings[is_fraction][0]}, not names or whole numbers"
            )
        spellings, order = np.array([f"{value + 0.0:.0f}" for value in values]), np.argsort(values)
    names: dict[str, str] = {}
    for text in spellings[order[is_label[order]]]:
        names.setdefault(caseless(text), str(text))
    if len(names) > MOST_LABELS:
        raise FileError(path, f"it has {len(names):,} different labels; at most {MOST_LABELS} can be regions")
    places = {key: place for place, key in enumerate(names)}
    numbers = np.where(is_label, [places.get(caseless(text), -1) for text in spellings], -1)
    return list(names.values()), numbers[spelling_of_row]
