"""Changing cells of a user's text table, and not one other byte of it."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import write_bytes
from gazecast.analysis.files.input import read_bytes
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.tables import _FORMULA, Table

_LINE_END = r"\r\n|\r|\n"
_NUMBER = r"-?\d+([.,]\d+)?"


@dataclass(frozen=True)
class FileEdit:
    """A file's bytes from `start` on are `old`, and become `new`. It fits only the content that it was made for."""

    path: Path
    start: int
    old: bytes
    new: bytes
    digests: tuple[str, str]
    """Of the whole content before and after. No content stands for no file."""

    @classmethod
    def between(cls, path: Path, before: bytes, after: bytes) -> "FileEdit":
        start = _shared_length(before, after)
        tail = _shared_length(before[start:][::-1], after[start:][::-1])
        old, new = (content[start : len(content) - tail] for content in (before, after))
        return cls(path, start, old, new, (cache.digest(before), cache.digest(after)))

    def reversed(self) -> "FileEdit":
        return FileEdit(self.path, self.start, self.new, self.old, (self.digests[1], self.digests[0]))

    def write(self) -> None:
        refuse_unwritable(self.path)
        present = content_of(self.path)
        if cache.digest(present) != self.digests[0]:
            raise FileError(self.path, "it has been changed elsewhere since")
        if content := present[: self.start] + self.new + present[self.start + len(self.old) :]:
            write_bytes(self.path, content)
        else:
            self.path.unlink()


def content_of(path: Path) -> bytes:
    return read_bytes(path) if path.exists() else b""


def refuse_unwritable(path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        cause = "saving would lose a workbook's formulas and formats; edit it in your spreadsheet, or save it as CSV"
        raise FileError(path, cause)
    for place in filter(Path.exists, (path, path.resolve().parent)):
        if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise FileError(place, "it is read-only; copy the study to edit it")


def with_cells(
    table: Table,
    content: bytes,
    column: str,
    value: str,
    rows: Sequence[int],
    new_rows: Sequence[Mapping[str, str]] = (),
) -> bytes:
    """The `content` that `table` was read from, with a value in these of its rows and in further ones at its end.

    A column that it lacks is added after the last. `new_rows` give their other cells by column.
    """
    separator, decoding = table.separator, UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoding.unicode_markup or "", decoding.original_encoding or "utf-8"
    if separator == " ":
        raise FileError(table.path, "its columns are parted by spaces; save it as CSV to edit it here")
    if separator != "," and re.fullmatch(_NUMBER, value) and _has_decimal_commas(table):
        value = value.replace(".", ",")
    title, records = _records(table, text)
    header = _cells_of(records[0], separator)
    keys = [column_key(cell) for cell in header]
    first_line = len(re.findall(_LINE_END, title)) + 1
    if column not in keys:
        for at in (0, *(table.lines - first_line).tolist()):
            records[at] = _with_cell(records[at], separator, len(keys), "" if at else column)
        keys.append(column)
    cell = _written(value, separator)
    for at in (table.lines[list(rows)] - first_line).tolist():
        records[at] = _with_cell(records[at], separator, keys.index(column), cell)
    line_end = next(iter(re.findall(_LINE_END, records[0])), "\n")
    if new_rows and not records[-1].endswith(("\r", "\n")):
        records[-1] += line_end
    for row in new_rows:
        cells = (cell if key == column else _written(row.get(key, ""), separator) for key in keys)
        records.append(separator.join(cells) + line_end)
    try:
        byte_order_mark = content[: len(content) - len(text.encode(encoding))]
        if byte_order_mark + text.encode(encoding) != content:
            raise FileError(table.path, "its letters would not survive; save it as CSV UTF-8 to edit it here")
        return byte_order_mark + "".join([title, *records]).encode(encoding)
    except UnicodeEncodeError as error:
        cause = f"its encoding ({encoding}) lacks '{error.object[error.start]}'; save it as CSV UTF-8"
        raise FileError(table.path, cause) from error


def _records(table: Table, text: str) -> tuple[str, list[str]]:
    """What stands above the header, and then the header and each row with its line end. A row may span lines."""
    for line in re.finditer(r"[^\r\n]+", text):
        if list(filter(None, map(column_key, _cells_of(line[0], table.separator)))) == table.cells.columns:
            body, cell = text[line.start() :], _cell_pattern(table.separator)
            if '"' not in body:
                return text[: line.start()], io.StringIO(body, newline="").readlines()
            record = rf"{cell}(?:{re.escape(table.separator)}{cell})*+(?:{_LINE_END}|\Z)"
            return text[: line.start()], list(filter(None, re.findall(record, body)))
    raise FileError(table.path, "its header cannot be edited here; save it again as CSV")


def _cell_pattern(separator: str) -> str:
    return rf'(?:"[^"]*+")*+[^{re.escape(separator)}\r\n]*+'


def _cells_of(record: str, separator: str) -> list[str]:
    """As they are written, with their quotation marks."""
    record = record.rstrip("\r\n")
    if '"' not in record:
        return record.split(separator)
    return re.findall(f"({_cell_pattern(separator)}){re.escape(separator)}", record + separator)


def _with_cell(record: str, separator: str, position: int, cell: str) -> str:
    cells = _cells_of(record, separator)
    cells += [""] * (position + 1 - len(cells))
    cells[position] = cell
    return separator.join(cells) + record[len(record.rstrip("\r\n")) :]


def _written(value: str, separator: str) -> str:
    """Quoted where it must be, and never a formula. A negative number is none."""
    if not re.fullmatch(_NUMBER, value):
        value = re.sub(f"^({_FORMULA})", r"'\1", value)
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow([value] if value else [])
    return line.getvalue().removesuffix("\r\n")


def _has_decimal_commas(table: Table) -> bool:
    """Where no number tells, semicolons do: they part the columns where the comma marks decimals."""
    columns = table.cells.get_columns()
    if any(cells.str.contains(r"^-?\d+,\d+$").any() for cells in columns):
        return True
    return table.separator == ";" and not any(cells.str.contains(r"^-?\d+\.\d+$").any() for cells in columns)


def _shared_length(one: bytes, other: bytes) -> int:
    """Of the start that both have in common."""
    count = min(len(one), len(other))
    differs = np.frombuffer(one, np.uint8, count) != np.frombuffer(other, np.uint8, count)
    return int(differs.argmax()) if differs.any() else count
