"""A table of trials as its author wrote it, so that a change to one row leaves everything else as it was."""

import csv
import functools
import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import read_text
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import decimal_mark
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.files.workbook import sheet_texts

Row: TypeAlias = list[str]

_key_of = functools.lru_cache(1024)(column_key)
_OWN_HEADER = ("observer", "recording", "object", "view", "condition", "start_s", "end_s")


@dataclass
class Sheet:
    """Columns are named by their `column_key`."""

    header: Row = field(default_factory=lambda: list(_OWN_HEADER))
    rows: list[Row] = field(default_factory=list)
    """Comments and empty rows too."""
    title: list[Row] = field(default_factory=list)
    """What stands above the header."""
    separator: str = ","
    decimal_mark: str = "."

    @staticmethod
    def read(path: Path) -> "Sheet":
        table = read_table(path)
        if path.suffix.lower() == ".xlsx":
            text = next(text for name, text in sheet_texts(path).items() if name not in table.other_sheets)
        else:
            text = read_text(path)
        lines = io.StringIO(text, newline=None)
        rows = list(csv.reader(lines, delimiter=table.separator, skipinitialspace=True))
        for at, row in enumerate(rows):
            if list(filter(None, map(column_key, row))) == table.cells.columns:
                mark = decimal_mark(table.cells) or ("," if table.separator == ";" else ".")
                return Sheet(row, rows[at + 1 :], rows[:at], table.separator, mark)
        raise FileError(path, "its header cannot be found; save it as plain CSV")

    @property
    def columns(self) -> list[str]:
        return list(map(_key_of, self.header))

    @property
    def entries(self) -> list[Row]:
        """The rows that are neither empty nor comments."""
        return [row for row in self.rows if any(cell.strip() for cell in row) and not _is_comment(row)]

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self.columns), None)

    def cell(self, row: Row, name: str) -> str:
        return dict(zip(self.columns, row, strict=False)).get(name, "").strip()

    def put(self, row: Row, name: str, text: str) -> None:
        """Set a cell. Its column is added if there is something to put in it."""
        if name not in self.columns:
            if not text:
                return
            self.header.append(name)
            for other in self.entries:
                other += [""] * (len(self.header) - len(other))
        row += [""] * (len(self.header) - len(row))
        row[self.columns.index(name)] = text

    def put_text(self, row: Row, name: str, text: str) -> None:
        """As `put`, with the apostrophe that keeps a spreadsheet from running it as a formula."""
        self.put(row, name, re.sub(r"^(?='*[=+\-@])", "'", text))

    def put_number(self, row: Row, name: str, value: float) -> None:
        """As `put`, with the table's own decimal mark."""
        text = f"{round(value, 4) + 0.0:.4f}".rstrip("0").rstrip(".")
        self.put(row, name, text.replace(".", self.decimal_mark))

    def replace(self, row: Row, *others: Row) -> None:
        at = next(at for at in reversed(range(len(self.rows))) if self.rows[at] is row)
        self.rows[at : at + 1] = others

    def text(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.separator, lineterminator="\n")
        writer.writerows([*self.title, self.header, *self.rows])
        return text.getvalue()


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"\s*#([^A-Z]|$)", row[0])) and not "".join(row[1:2]).strip()
