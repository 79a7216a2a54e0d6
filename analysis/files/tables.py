"""The one reader and writer of tables.

The reader takes any separator, letter case and decimal mark, empty rows and a title above the header.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Bools, Floats, Ints, Texts
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.output import write_text
from gazecast.analysis.files.input import decoded, read_text
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import (
    MISSING,
    decimal_mark,
    looks_numeric,
    may_hold_thousands,
    parse_numbers,
)
from gazecast.analysis.files.workbook import sheet_texts

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_LINES = 60
_LONGEST_TEXT = 250
_HEAD_BYTES = 100_000
_NO_SEPARATOR = "\x1f"
# A spreadsheet runs a cell that starts like this. A leading apostrophe keeps it text.
_FORMULA = r"'*[=+\-@\t\r]"

HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Table:
    """Cells as text under their `column_key`, and the line of the file that each row came from."""

    path: Path
    cells: pl.DataFrame
    lines: Ints
    separator: str
    empty_lines: Ints
    other_sheets: tuple[str, ...] = ()
    """The sheets of a workbook that hold something else."""
    index: pl.Series | None = None
    """The cells of a first column without a name, as R and pandas write their index."""
    read: set[str] = field(default_factory=set)
    """The columns that have been asked for, in this table or in a selection of its rows."""

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self.cells.columns

    def unread(self) -> list[str]:
        """The columns that nothing has asked for so far."""
        return [name for name in self.cells.columns if name not in self.read]

    def rows(self, chosen: Bools | Ints) -> "Table":
        """The table with only these rows."""
        if chosen.dtype == bool and chosen.all():
            return self
        numbers = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        index = None if self.index is None else self.index.gather(numbers)
        return replace(self, cells=self.cells[numbers], lines=self.lines[numbers], index=index)

    def texts(self, name: str, *, allow_empty: bool = False, cut: bool = False) -> Texts:
        """A column as text. With `allow_empty`, an absent column is all empty. `cut` shortens long cells."""
        if allow_empty and name not in self:
            return np.full(len(self), "")
        column = self.require(name).str.replace(f"^'({_FORMULA})", "$1").str.normalize("NFC")
        if not allow_empty:
            self.refuse((column == "").to_numpy(), f"{name} is empty")
        if cut:
            column = column.str.head(_LONGEST_TEXT)
        too_long = (column.str.len_chars() > _LONGEST_TEXT).to_numpy()
        self.refuse(too_long, f"{name} is longer than {_LONGEST_TEXT} characters")
        return column.to_numpy().astype(str)

    def numbers(self, *names: str, allow_missing: bool = False) -> Floats:
        """One column as shape (n,), or several as (n, k). Missing cells are errors, or else NaN."""
        columns = [self._numbers(name, allow_missing) for name in names]
        return columns[0] if len(names) == 1 else np.column_stack(columns)

    def integers(self, name: str) -> Ints:
        """A column of whole numbers with every digit kept, as times in nanoseconds need."""
        exact = self.require(name).cast(pl.Int64, strict=False)
        if not exact.has_nulls():
            return exact.to_numpy()
        numbers = self.numbers(name)
        self.refuse(np.abs(numbers) >= 2.0**63, f"{name} is '{{}}', which is too large", name)
        return np.round(numbers).astype(np.int64)

    def refuse(self, bad_rows: Bools, cause: str, column: str | None = None) -> None:
        """Raise for the first bad row, naming its line. `{}` in the cause stands for its cell."""
        if bad_rows.any():
            row = int(np.argmax(bad_rows))
            cause = cause.replace("{}", self.require(column)[row][:40]) if column else cause
            others = f" (and {bad_rows.sum() - 1:,} more rows)" if bad_rows.sum() > 1 else ""
            raise FileError(self.path, f"line {self.lines[row]}: {cause}{others}")

    def require(self, name: str) -> pl.Series:
        """A column's cells as they were written. It counts as read."""
        if name not in self:
            raise FileError(self.path, f"it has no column '{name}'; it has {listed(self.cells.columns, 20)}")
        if f"{column_key(name)}#2" in self.cells.columns:
            raise FileError(self.path, f"the header names '{name}' more than once")
        self.read.add(column_key(name))
        return self.cells[column_key(name)]

    @cached_property
    def _decimal_mark(self) -> str | None:
        if _is_workbook(self.path):
            return "."
        return decimal_mark(self.cells) or {";": ",", _NO_SEPARATOR: ","}.get(self.separator)

    @cached_property
    def _has_commas(self) -> bool:
        return any(column.str.contains(",", literal=True).any() for column in self.cells.get_columns())

    def _numbers(self, name: str, allow_missing: bool) -> Floats:
        column = self.require(name)
        values = column.cast(pl.Float64, strict=False)
        if values.has_nulls() or (self.separator != "," and column.str.contains(r"^-?\d+\.\d{3}$").any()):
            mark = decimal_mark(column.to_frame())
            if mark is None and not (self._decimal_mark == "," and may_hold_thousands(column)):
                mark = self._decimal_mark
            if mark is None:
                cause = (
                    f"{name} is '{{}}', whose comma may mark decimals or thousands; save it without either"
                )
                self.refuse(column.str.contains(r"^-?\d+,\d{3}$").to_numpy(), cause, name)
            # Only commas elsewhere in the table make 1.234 a thousand.
            if mark == "," and not self._has_commas:
                mark = "."
            values = parse_numbers(column, mark or ".")
            unreadable = values.is_null() & ~column.str.to_lowercase().is_in(MISSING)
            self.refuse(unreadable.to_numpy(), f"{name} is '{{}}', which is not a number", name)
        numbers = values.to_numpy(writable=True)
        self.refuse(np.isinf(numbers), f"{name} is infinite")
        if not allow_missing:
            self.refuse(np.isnan(numbers), f"{name} has no value")
        return numbers


def read_table(
    path: Path,
    required: Sequence[str] = (),
    *,
    allow_repeats: bool = False,
    is_header: HeaderTest | None = None,
) -> Table:
    """A table whose header names the required columns. With none required, the widest row of words heads it.

    With `allow_repeats`, a name that the header has twice is an error only if that column is read.
    A row whose column keys pass `is_header` comes before any other, and so does its sheet.
    """
    wanted = [column_key(name) for name in required]
    text, other_sheets = _text_of(path, wanted, is_header)
    line, separator, names = _best_header(_head(text), wanted, is_header)
    if missing := [name for name, key in zip(required, wanted, strict=True) if key not in names]:
        found = listed(filter(None, names), 20)
        raise FileError(path, f"the header lacks {listed(missing, 20)}; line {line + 1} has {found}")
    if allow_repeats:
        seen = Counter[str]()
        for at, name in enumerate(names):
            seen[name] += 1
            if name and seen[name] > 1:
                names[at] = f"{name}#{seen[name]}"
    return replace(_parse(path, text, line + 1, separator, names), other_sheets=other_sheets)


def header_of(path: Path, is_header: HeaderTest | None = None) -> list[str]:
    """The column keys that `read_table` would find, from the start of a text file alone."""
    if path.suffix.lower() in (".xlsx", ".gz"):
        return read_table(path, allow_repeats=True, is_header=is_header).cells.columns
    try:
        with path.open("rb") as file:
            start = file.read(_HEAD_BYTES)
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror})") from error
    return _best_header(_head(_normalised(path, decoded(start))), (), is_header)[2]


def read_headless(path: Path, names: Sequence[str]) -> Table:
    """A table whose columns are named elsewhere. A header that it has all the same is skipped."""
    text, keys = _text_of(path, ())[0], [column_key(name) for name in names]
    line, separator, found = _best_header(_head(text), keys)
    if set(keys) <= set(found):
        return _parse(path, text, line + 1, separator, found)
    rows = [row for row in _head(text) if row.strip()]
    fitting = (mark for mark in ("\t", *SEPARATORS) if rows[-1].count(mark) >= len(keys) - 1)
    return _parse(path, text, 0, next(fitting, "\t"), keys)


def read_column(path: Path, headers: Sequence[str]) -> Table:
    """A table with one of these columns, or a bare list of numbers, which takes the first name."""
    text, _ = _text_of(path, ())
    head = _head(text)
    line, separator, names = _best_header(head, headers)
    if separator == " " and not any(re.search(r"\d +[-\d.]", row) for row in head[line + 1 :]):
        # The spaces are those of a heading such as 'Fixation density', which stands for the word that it holds.
        _, separator, names = _best_header(head[line : line + 1], ())
        names = [next((word for word in headers if word in name.split("_")), name) for name in names]
    if set(names) & set(headers):
        return _parse(path, text, line + 1, separator if len(names) > 1 else _NO_SEPARATOR, names)
    for at, row in enumerate(head):
        if indexed := re.fullmatch(r'(?:"")?([,;\t])[^,;\t]+', row):  # R calls the column x, and pandas 0.
            return _parse(path, text, at + 1, indexed[1], ["", headers[0]])
        if looks_numeric(row.strip(' \t",;')):
            break
    first = next((at for at, row in enumerate(head) if looks_numeric(row.strip(' \t",;'))), None)
    if first is None:
        raise FileError(path, f"expected one number per line, or a column named {listed(headers)}")
    table = _parse(path, re.sub(r"(?m)[,;\t]+$", "", text), first, _NO_SEPARATOR, [headers[0]])
    before_comma = table.cells.to_series().str.extract(r"^(\d+),\d+$").cast(pl.Int64, strict=False)
    if len(table) > 3 and (before_comma.diff().slice(1) == 1).fill_null(False).all():
        raise FileError(path, f"it seems to have an index column; add a header that names '{headers[0]}'")
    return table


def table_text(table: pl.DataFrame, separator: str = ",") -> str:
    """CSV in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    guarded = pl.col(pl.String).str.replace(f"^({_FORMULA})", "'$1").replace("", None)
    return table.with_columns(guarded).write_csv(separator=separator)


def write_table(path: Path, table: pl.DataFrame) -> None:
    write_text(path, table_text(table))


def filled_columns(table: pl.DataFrame) -> pl.DataFrame:
    """The table without the columns that hold nothing, for people to read."""
    blank = table.select((pl.all().is_null() | pl.all().cast(pl.String).eq("")).all())
    return table.drop(name for name in table.columns if len(table) and blank[name].item())


def cell_text(value: object) -> str:
    """A result's cell for people to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return "" if value is None else str(value)


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _head(text: str) -> list[str]:
    return [line[0] for line in islice(re.finditer(r"(?m)^.*", text), HEADER_SEARCH_LINES)]


def _text_of(
    path: Path, wanted: Sequence[str], is_header: HeaderTest | None = None
) -> tuple[str, tuple[str, ...]]:
    """A file's text. Of a workbook, that of the one sheet that can be meant, and the others' names."""
    if not _is_workbook(path):
        return _normalised(path, read_text(path)), ()
    sheets = sheet_texts(path) or {"": ""}
    headers = {name: _best_header(_head(text), wanted, is_header)[2] for name, text in sheets.items()}
    fitting = [name for name in sheets if set(wanted) <= set(headers[name])]
    fitting = [name for name in fitting if is_header and is_header(headers[name])] or fitting
    named = [name for name in fitting if column_key(name) == column_key(path.stem)]
    chosen, *rivals = named or fitting or list(sheets)[:1]
    if rivals:
        cause = (
            f"it has the sheets {listed([chosen, *rivals])}; keep one, or name the right one '{path.stem}'"
        )
        raise FileError(path, cause)
    return _normalised(path, sheets[chosen]), tuple(name for name in sheets if name != chosen)


def _normalised(path: Path, text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if not text.strip():
        raise FileError(path, "the file is empty")
    if "\0" in text:
        raise FileError(path, "it is not a text table; save it as CSV")
    limits.check_limit(path, text.count("\n"), limits.TABLE_ROWS, "rows")
    return text


def _best_header(
    head: list[str], wanted: Sequence[str], is_header: HeaderTest | None = None
) -> tuple[int, str, list[str]]:
    """The line, separator and column keys that match most wanted names, or else hold most words."""
    candidates = []
    for line, row in enumerate(head):
        for separator in SEPARATORS:
            row = row[:100_000].strip(" ")
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
            names = [column_key(cell) for cell in cells]
            words = sum(any(map(str.isalpha, cell)) and not looks_numeric(cell.strip()) for cell in cells)
            # Spaces separate the words of a title too, so they count only with a wanted name.
            matches = len(set(wanted) & set(names)) - 0.5 * (separator == " ")
            candidates.append(((matches, words, len(names), -line), (line, separator, names)))
    ranked = [header for _, header in sorted(candidates, key=lambda candidate: candidate[0], reverse=True)]
    return next((header for header in ranked if is_header and is_header(header[2])), ranked[0])


def _parse(path: Path, text: str, skipped_lines: int, separator: str, names: list[str]) -> Table:
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise FileError(path, f"the header names {listed(sorted(repeated))} more than once")
    body = "".join(text.split("\n", skipped_lines)[skipped_lines:])
    if separator == " ":
        body = re.sub(r"(?m)^ +| +(?= |$)", "", body)
    keys = [name or f"#{position}" for position, name in enumerate([*names, ""])]
    try:
        cells = pl.read_csv(
            f"{separator.join(keys)}\n{body}".encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        ).select(pl.all().fill_null("").str.strip_chars())
    except pl.exceptions.PolarsError as error:
        raise FileError(path, "its rows cannot be told apart; look for a stray quotation mark") from error
    filled = cells.select(pl.any_horizontal(pl.all() != "")).to_series()
    # A comment, but not a spreadsheet's error such as #DIV/0!.
    comment = cells.select(pl.first().str.contains("^#([^A-Z]|$)") & pl.nth(1).eq("")).to_series()
    kept = filled & ~comment
    lines, empty_lines = (np.flatnonzero(rows.to_numpy()) + skipped_lines + 1 for rows in (kept, ~filled))
    cells = cells.filter(kept)
    index = cells.to_series() if not names[0] and (cells.to_series() != "").any() else None
    table = Table(path, cells.select(filter(None, names)), lines, separator, empty_lines, index=index)
    table.refuse(
        (cells[keys[-1]] != "").to_numpy(),
        "it has more cells than the header; a decimal comma or a comma in a name needs quotation marks",
    )
    return table
