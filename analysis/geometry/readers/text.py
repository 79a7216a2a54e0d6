"""Files whose lines are vertices and faces: OFF, and what OBJ and PLY share with it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.files.input import decoded
from gazecast.analysis.geometry.readers.polygons import Damaged, Polygons


def read_off(data: bytes) -> Polygons:
    lines = split_lines(data)
    first = " ".join(lines["words"][0]) if len(lines) else ""
    if "OFF" not in first.upper():
        raise Damaged("it does not start with 'OFF'")
    sizes, lines = first.upper().partition("OFF")[2].split(), lines[1:]
    if not sizes and len(lines):
        sizes, lines = list(lines["words"][0]), lines[1:]
    if len(sizes) < 2 or not all(size.isdecimal() for size in sizes):
        raise Damaged("its header does not give the numbers of vertices and faces")
    vertex_count, face_count = int(sizes[0]), int(sizes[1])
    if len(lines) != vertex_count + face_count:
        raise Damaged(
            f"its header announces {vertex_count:,} vertices and {face_count:,} faces, "
            f"but {len(lines):,} lines follow"
        )
    corners, counts = counted_lists_in(lines[vertex_count:])
    return Polygons(points_in(lines[:vertex_count]), corners, counts)


def counted_lists_in(lines: pl.DataFrame) -> tuple[Ints, Ints]:
    """Items and counts of lines that start with a count and that many whole numbers. More may follow."""
    counts = whole_numbers_in(lines.with_columns(pl.col("words").list.head(1)))
    _refuse(lines, (counts < 0) | (counts >= lines["words"].list.len().to_numpy()), "lacks some corners")
    return whole_numbers_in(
        lines.with_columns(pl.col("words").list.slice(1, pl.lit(pl.Series(counts))))
    ), counts


def split_lines(data: bytes) -> pl.DataFrame:
    """The words of each line that has any, with the line's number and text."""
    text = decoded(data).replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series("text", [text]).str.split("\n").explode().to_frame().with_row_index("line", 1)
    words = pl.col("text").str.replace(r"#.*", "").str.replace_all("\t", " ", literal=True).str.split(" ")
    lines = lines.with_columns(words=words.list.filter(pl.element() != ""))
    return lines.filter(pl.col("words").list.len() > 0)


def numbers_in(lines: pl.DataFrame, positions: Sequence[int]) -> Floats:
    """A column for each of these positions in a line. NaN where there is no number."""
    words = (pl.col("words").list.get(axis, null_on_oob=True).alias(str(axis)) for axis in positions)
    points = lines.select(word.str.replace(",", ".", literal=True) for word in words)
    return points.cast(pl.Float64, strict=False).to_numpy(order="c")


def points_in(lines: pl.DataFrame, positions: Sequence[int] = (0, 1, 2)) -> Floats:
    numbers = numbers_in(lines, positions)
    _refuse(lines, np.asarray(np.isnan(numbers).any(axis=1)), "is not a vertex of three numbers")
    return numbers


def whole_numbers_in(lines: pl.DataFrame) -> Ints:
    words = lines.select("line", "words").explode("words")
    numbers = words["words"].cast(pl.Int64, strict=False)
    _refuse(words, numbers.is_null().to_numpy(), "is not a face of whole numbers")
    return numbers.to_numpy()


def _refuse(lines: pl.DataFrame, bad: Ints, cause: str) -> None:
    if bad.any():
        raise Damaged(f"line {lines['line'][int(np.argmax(bad))]} {cause}")
