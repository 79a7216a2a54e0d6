"""What says what a figure's colours mean: colour bars and swatches. Lengths are millimetres."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Polygon

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.geometry.skin import CLAY
from gazecast.viewer.export.lettering import Line, NoRoom, fitted, height_mm, line_mm, width_mm
from gazecast.viewer.export.sheet import HAIRLINE_PT, Box, Sheet
from gazecast.viewer.state.colours import LIGHT, ColourScale
from gazecast.viewer.state.content import PanelContent

_LONGEST_BAR_LINES = 14  # In heights of a line of its text.


def base_colour(panels: Sequence[PanelContent]) -> Array:
    """The surface on which a bar is drawn: that of the objects, or clay if they differ."""
    colours = np.unique([panel.base_colour for panel in panels], axis=0)
    return np.asarray(colours[0] if len(colours) == 1 else CLAY)


class Swatches:
    """Named colours, side by side as far as they fit."""

    def __init__(self, colours: Mapping[str, Any], size_pt: float, room_mm: float) -> None:
        self._colours, self._size_pt, self._line_mm = colours, size_pt, line_mm(size_pt)
        self._lines: list[list[str]] = []
        for name in filter(None, colours):
            if self._width_mm([name]) > room_mm:
                raise NoRoom.for_text(name, room_mm)
            if self._lines and self._width_mm([*self._lines[-1], name]) <= room_mm:
                self._lines[-1].append(name)
            else:
                self._lines.append([name])
        self.height_mm = len(self._lines) * self._line_mm

    def draw(self, sheet: Sheet, middle: float, top: float) -> None:
        side = 0.6 * self._line_mm
        for names in self._lines:
            left = middle - self._width_mm(names) / 2
            for name in names:
                sheet.rectangle(Box(left, top + side / 3, side, side), self._colours[name])
                sheet.write([Line(name, self._size_pt)], left + 1.4 * side, top, "left")
                left += self._width_mm([name]) + self._line_mm / 2
            top += self._line_mm

    def _width_mm(self, names: list[str]) -> float:
        entries = sum(0.84 * self._line_mm + width_mm(name, self._size_pt) for name in names)
        return entries + (len(names) - 1) * self._line_mm / 2


class ColourBar:
    """A scale with its ticks, and below them its label and the colour of no value."""

    def __init__(
        self, scale: ColourScale, base: Array, label: str, gap: str, size_pt: float, room_mm: float
    ) -> None:
        self._scale, self._colours, self._size_pt = scale, scale.bar(base) / 255, size_pt
        self._line_mm, self._room_mm = line_mm(size_pt), room_mm
        self._length_mm = min(room_mm - 2 * self._line_mm, _LONGEST_BAR_LINES * self._line_mm)
        self._ticks = self._ticks_that_fit()
        self._label = fitted(label, size_pt, room_mm)
        self._gap = Swatches({gap: scale.gap_colour(base) / 255}, size_pt, room_mm)
        # Where there is room on both sides of the bar, the swatch needs no line of its own.
        self._gap_mm = width_mm(gap, size_pt) + 2.6 * self._line_mm
        self._gap_is_beside = self._length_mm + 2 * self._gap_mm <= room_mm
        below_mm = 0.0 if self._gap_is_beside else self._gap.height_mm
        self.height_mm = 2.1 * self._line_mm + height_mm(self._label) + below_mm

    def draw(self, sheet: Sheet, middle: float, top: float) -> None:
        bar = Box(
            middle - self._length_mm / 2, top + 0.2 * self._line_mm, self._length_mm, 0.6 * self._line_mm
        )
        right, bottom = bar.left + bar.width, bar.top + bar.height
        # Each step reaches under the next ones, or a PDF's viewer would show seams between them.
        starts = np.linspace(bar.left, right, len(self._colours), endpoint=False)
        steps = [
            [(x, bar.top), (end, bar.top), (end, bottom), (x, bottom)]
            for x, end in zip(starts, np.minimum(starts + bar.width / 16, right), strict=True)
        ]
        sheet.axes.add_collection(
            PolyCollection(steps, facecolors=self._colours, linewidths=0), autolim=False
        )
        sheet.rectangle(bar, "none")
        if self._scale.clipped:
            self._draw_tip(sheet, bar, right, right + bar.height, self._colours[-1])
        if self._scale.clipped and self._scale.name == "signed":
            self._draw_tip(sheet, bar, bar.left, bar.left - bar.height, self._colours[0])
        marks = [[(middle + x, bottom), (middle + x, bottom + 0.2 * self._line_mm)] for x in self._ticks]
        sheet.axes.add_collection(
            LineCollection(marks, colors=LIGHT.muted, linewidths=HAIRLINE_PT), autolim=False
        )
        for x, text in self._ticks.items():
            sheet.write([Line(text, self._size_pt)], middle + x, top + 1.05 * self._line_mm)
        sheet.write(self._label, middle, top + 2.1 * self._line_mm)
        if self._gap_is_beside:
            self._gap.draw(sheet, right + self._gap_mm / 2, top)
        else:
            self._gap.draw(sheet, middle, top + self.height_mm - self._gap.height_mm)

    def _draw_tip(self, sheet: Sheet, bar: Box, x: float, tip: float, colour: Array) -> None:
        """It says that some values lie beyond this end."""
        corners = [(x, bar.top), (tip, bar.middle[1]), (x, bar.top + bar.height)]
        sheet.axes.add_artist(
            Polygon(corners, facecolor=colour, edgecolor=LIGHT.muted, linewidth=HAIRLINE_PT)
        )

    def _ticks_that_fit(self) -> dict[float, str]:
        """Their labels by their distance from the bar's middle. A scale cannot be read from fewer than two."""
        scale = self._scale
        many = scale.ticks(4)
        choices = (
            many,
            scale.ticks(2),
            scale.ticks(1),
            *(dict(list(many.items())[: n : n - 1]) for n in (4, 3)),
        )
        for ticks in choices:
            placed = {
                self._length_mm * ((value - scale.low) / (scale.high - scale.low) - 0.5): text
                for value, text in ticks.items()
            }
            halves = [(x, width_mm(text, self._size_pt) / 2) for x, text in placed.items()]
            are_apart = all(
                a + u + self._line_mm / 2 <= b - v for (a, u), (b, v) in itertools.pairwise(halves)
            )
            if len(placed) > 1 and are_apart and all(abs(x) + u <= self._room_mm / 2 for x, u in halves):
                return placed
        remedy = "Put fewer pictures side by side, share the scale, or make the figure wider"
        raise NoRoom.for_text(f"the colour bar {' '.join(many.values())}", self._room_mm, remedy)
