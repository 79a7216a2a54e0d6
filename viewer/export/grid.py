"""The layout of a figure's or a video frame's pictures, with their headings and keys. Lengths are millimetres."""

import itertools
import math
import string
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gazecast.analysis.core.errors import joined
from gazecast.viewer.export.cells import Cell, Headings, Wording
from gazecast.viewer.export.keys import ColourBar, Swatches, base_colour
from gazecast.viewer.export.lettering import (
    Line,
    NoRoom,
    fitted,
    heading,
    height_mm,
    line_mm,
    small_pt,
    wrapped,
)
from gazecast.viewer.export.sheet import Box, Sheet
from gazecast.viewer.state.colours import region_colour
from gazecast.viewer.state.figure_spec import Page

EDGE_MM = 0.4
_GAP_MM = 1.2
_SMALLEST_PICTURE_MM = 5.0
_NARROWEST_COLUMN_MM = 21.0  # Unless the page asks for more columns.
_LEAST_SHARE = 0.8  # Of the mean column's width, so that a thin picture has room for its heading.
_TALL_PAGE_MM = 170.0  # Pictures stop growing where together they would be taller,
_TALL_PICTURE_MM = 25.0, 95.0  # but each may be as tall as the first, and none is taller than the second.


@dataclass(frozen=True)
class _Key:
    drawing: ColourBar | Swatches
    middle: float
    below: float


@dataclass(frozen=True)
class _Row:
    """One line of pictures on the page. A table that is too wide goes on below itself."""

    heading: str
    cells: list[Cell]
    spans: list[tuple[float, float]]
    """Each cell's left and width."""
    above: list[list[Line]]
    keys: list[_Key]
    above_mm: float

    @property
    def text_mm(self) -> float:
        below_mm = max((key.below + key.drawing.height_mm for key in self.keys), default=0.0)
        return self.above_mm + below_mm + _GAP_MM


class Grid:
    """Raises `NoRoom` if its text does not fit at this size. `room_mm` is its height, if that is fixed."""

    def __init__(
        self,
        table: Sequence[Sequence[Cell]],
        headings: Headings,
        wording: Wording,
        page: Page,
        font_pt: float,
        room_mm: float | None,
    ) -> None:
        self._table, self._headings, self._wording = table, headings, wording
        self._page, self._font_pt, self._room_mm = page, font_pt, room_mm
        self._title = fitted(wording.title(headings.title), font_pt, page.width_mm - 2 * EDGE_MM)
        self._title_mm = height_mm(self._title) + _GAP_MM / 2 if self._title else 0.0
        wanted = [max(cell.aspect for cell in column) for column in zip(*table, strict=True)]
        self._aspects = [max(aspect, _LEAST_SHARE * sum(wanted) / len(wanted)) for aspect in wanted]
        self._bands = self._split_columns()
        # Row headings that need more lines leave less for the pictures, and so have less room themselves.
        gutter_mm = 0.0
        while True:
            self._arrange(EDGE_MM + gutter_mm)
            self._row_headings = [self._row_heading(row) for row in self._rows]
            if (needed_mm := max(map(height_mm, self._row_headings))) <= gutter_mm:
                break
            gutter_mm = needed_mm + _GAP_MM / 2

    @property
    def height_mm(self) -> float:
        return self._title_mm + sum(row.text_mm + self._row_mm for row in self._rows)

    def draw(self, sheet: Sheet, letters: Iterator[str]) -> dict[Cell, Box]:
        """Draw all but the pictures, and return their places."""
        sheet.write(self._title, (self._left_mm + self._page.width_mm - EDGE_MM) / 2, EDGE_MM)
        boxes, top = {}, EDGE_MM + self._title_mm
        for row, row_heading in zip(self._rows, self._row_headings, strict=True):
            picture_top = top + row.above_mm + (self._row_mm - self._picture_mm) / 2
            sheet.write_upwards(row_heading, EDGE_MM, picture_top + self._picture_mm / 2)
            for cell, (left, width), above in zip(row.cells, row.spans, row.above, strict=True):
                boxes[cell] = Box(left, picture_top, width, self._picture_mm)
                sheet.write(above, left + width / 2, picture_top - row.above_mm)
                if self._page.letters:
                    write_letter(sheet, next(letters), self._font_pt, left, picture_top - row.above_mm)
            for key in row.keys:
                key.drawing.draw(sheet, key.middle, picture_top + self._picture_mm + key.below)
            top += row.text_mm + self._row_mm
        return boxes

    def _split_columns(self) -> list[range]:
        count = len(self._aspects)
        if not (side_by_side := self._page.columns):
            fitting = max(1, int((self._page.width_mm - line_mm(self._font_pt)) / _NARROWEST_COLUMN_MM))
            side_by_side = math.ceil(count / math.ceil(count / fitting))
        return [range(start, min(start + side_by_side, count)) for start in range(0, count, side_by_side)]

    def _arrange(self, left_mm: float) -> None:
        """Columns are as wide as their pictures want, and all pictures have one height."""
        self._left_mm, width_mm = left_mm, self._page.width_mm - EDGE_MM - left_mm
        filling_mm = min(
            (width_mm - (len(band) - 1) * _GAP_MM) / sum(self._aspects[at] for at in band)
            for band in self._bands
        )
        if filling_mm * min(self._aspects) < _SMALLEST_PICTURE_MM:
            raise NoRoom("The figure has no room for its pictures. Put fewer side by side, or make it wider.")
        placed = [(band, at) for band in self._bands for at in range(len(self._table))]
        in_order = [self._table[at][column] for band, at in placed for column in band]
        self._rows = [self._row(band, at, filling_mm, width_mm, in_order) for band, at in placed]
        if self._room_mm is None:
            low_mm, high_mm = _TALL_PICTURE_MM
            tallest_mm = min(max(_TALL_PAGE_MM / len(self._rows), low_mm), high_mm)
            self._row_mm = min(filling_mm, max(tallest_mm, tallest_mm * self._page.width_mm / 190))
        else:
            text_mm = self._title_mm + sum(row.text_mm for row in self._rows)
            self._row_mm = (self._room_mm - text_mm) / len(self._rows)
            if (missing_mm := (_SMALLEST_PICTURE_MM - self._row_mm) * len(self._rows)) > 0:
                raise NoRoom(
                    f"The figure has no room for its pictures. Make it at least {math.ceil(missing_mm)} mm taller, "
                    "or leave its height open."
                )
        self._picture_mm = min(self._row_mm, filling_mm)

    def _row(self, band: range, at: int, filling_mm: float, width_mm: float, in_order: list[Cell]) -> _Row:
        cells = [self._table[at][column] for column in band]
        widths = [filling_mm * self._aspects[column] for column in band]
        left = self._left_mm + (width_mm - sum(widths) - (len(band) - 1) * _GAP_MM) / 2
        lefts = itertools.accumulate((width + _GAP_MM for width in widths), initial=left)
        spans = list(zip(lefts, widths, strict=False))
        above = [
            self._above(cell, self._headings.columns[column] if at == 0 else "", width)
            for cell, column, width in zip(cells, band, widths, strict=True)
        ]
        above_mm = max(*map(height_mm, above), line_mm(self._font_pt) if self._page.letters else 0.0)
        keys = self._keys(cells, spans, in_order)
        return _Row(self._wording(self._headings.rows[at]), cells, spans, above, keys, above_mm)

    def _above(self, cell: Cell, column_heading: str, width_mm: float) -> list[Line]:
        size_pt = small_pt(self._font_pt)
        room_mm = width_mm - 1.6 * line_mm(self._font_pt) if self._page.letters else width_mm
        note = self._wording(self._headings.notes[cell])
        problem = wrapped(
            self._wording(textwrap.shorten(cell.panel.problem, 110)), size_pt, room_mm, muted=True
        )
        return [
            *heading(self._wording(column_heading), self._font_pt, room_mm),
            *fitted(note, size_pt, room_mm, most_lines=5, muted=True),
            *problem,
        ]

    def _row_heading(self, row: _Row) -> list[Line]:
        """It may reach a little beyond its pictures, into the lines above and below them."""
        room_mm = self._row_mm + 2 * min(row.above_mm, row.text_mm - row.above_mm)
        try:
            return heading(row.heading, self._font_pt, room_mm)
        except NoRoom:
            remedy = "Shorten it, or make the pictures taller: a larger figure, or fewer side by side"
            raise NoRoom.for_text(row.heading, room_mm, remedy) from None

    def _keys(self, cells: list[Cell], spans: list[tuple[float, float]], in_order: list[Cell]) -> list[_Key]:
        """Each key stands once, below the last of the pictures that it explains."""
        keys, size_pt = [], small_pt(self._font_pt)
        several_bars = len({cell.bar for cell in in_order} - {None}) > 1
        for run, middle, room_mm in self._runs(cells, spans, [cell.bar for cell in cells]):
            sharing = [cell for cell in in_order if cell.bar == run[0].bar]
            if run[0].bar is not None and sharing[-1] in run:
                panels = [cell.panel for cell in sharing]
                # A bar below just its own pictures needs no name.
                titles = {panel.map.title for panel in panels}
                is_apart = several_bars and len(titles) == 1 and not self._stands_by(sharing, run)
                label = self._wording(
                    joined(titles.pop() if is_apart else "", panels[0].map.quantity, by=": ")
                )
                gap = self._wording(next((panel.map.gap for panel in panels if panel.has_gap), ""))
                bar = ColourBar(panels[0].scale, base_colour(panels), label, gap, size_pt, room_mm)
                keys.append(_Key(bar, middle, _GAP_MM / 2))
        below_mm = max((key.below + key.drawing.height_mm for key in keys), default=0.0)
        for run, middle, room_mm in self._runs(cells, spans, [list(cell.content.regions) for cell in cells]):
            names = list(run[0].content.regions)
            if names and [cell for cell in in_order if list(cell.content.regions) == names][-1] in run:
                colours = {self._wording(name): region_colour(at) for at, name in enumerate(names)}
                keys.append(_Key(Swatches(colours, size_pt, room_mm), middle, below_mm))
        return keys

    def _stands_by(self, sharing: list[Cell], run: list[Cell]) -> bool:
        """Whether these cells are just the run, or the columns above it."""
        columns = [column for column in zip(*self._table, strict=True) if set(column) & set(run)]
        return set(sharing) in (set(run), {cell for column in columns for cell in column})

    def _runs(
        self, cells: list[Cell], spans: list[tuple[float, float]], kinds: Sequence[object]
    ) -> Iterator[tuple[list[Cell], float, float]]:
        """Neighbours of one kind, with the middle and the width of the room below them."""
        for _, group in itertools.groupby(range(len(cells)), key=lambda at: kinds[at]):
            run = list(group)
            left, right = spans[run[0]][0], sum(spans[run[-1]])
            yield [cells[at] for at in run], (left + right) / 2, right - left


def panel_letters() -> Iterator[str]:
    """a to z, then aa to zz, and so on."""
    return (letter * count for count in itertools.count(1) for letter in string.ascii_lowercase)


def write_letter(sheet: Sheet, letter: str, font_pt: float, left: float, top: float) -> None:
    sheet.write([Line(letter, font_pt)], left, top, "left", weight="bold")
