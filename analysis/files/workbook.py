"""The sheets of an Excel workbook as comma-separated text."""

import csv
import io
import re
import zipfile
from pathlib import Path

from gazecast.analysis.core import limits
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_bytes

MOST_CELLS = 50_000_000
_MOST_UNPACKED_BYTES = 1_000_000_000
# Excel holds 15 digits, so a longer whole number has been rounded and is better shown as such.
_LARGEST_EXACT = 1e15


def sheet_texts(path: Path) -> dict[str, str]:
    """Each sheet that holds something, by its name. A line of the text is a row of the sheet."""
    from python_calamine import CalamineWorkbook

    content = read_bytes(path)
    try:
        _check_size(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = sheet.to_python(skip_empty_area=False)
    except (FileError, KeyboardInterrupt):
        raise
    except BaseException as error:  # The parser's panics are no `Exception`.
        raise FileError(path, f"it is not an Excel workbook, or it is damaged or locked ({error})") from error
    texts = {}
    for name, rows in sheets.items():
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
        if text.getvalue().strip(',\n" '):
            texts[name] = text.getvalue()
    return texts


def _check_size(path: Path, content: bytes) -> None:
    """The parser makes room for the whole rectangle of a sheet, however few of its cells are filled."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        limits.check_limit(path, size, _MOST_UNPACKED_BYTES, "bytes when unpacked")
        for name in archive.namelist():
            sheet = archive.read(name)
            rows = max(map(int, set(re.findall(rb"\br=[\"'][A-Za-z]*(\d+)", sheet))), default=0)
            letters = set(re.findall(rb"\br=[\"']([A-Za-z]+)\d", sheet))
            columns = max(map(_column_number, letters), default=1)
            # A writer may leave the places out, and the cells then follow each other.
            lines = re.split(rb"<(?:\w+:)?row\b", sheet)
            if len(lines) > 1 and re.search(rb"<(?:\w+:)?(?:c|row)\b(?![^>]*\br=)", sheet):
                rows += len(lines)
                columns += max(len(re.findall(rb"<(?:\w+:)?c\b", line)) for line in lines)
            limits.check_limit(path, rows * columns, MOST_CELLS, "cells in one sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return str(int(value))
    return " ".join(str(value).splitlines())
