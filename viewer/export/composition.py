"""A whole page: the grid of pictures, the plots below it, and the largest text that fits."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress, silent
from gazecast.viewer.export.cells import Cell, Wording, cell_of, headings_of
from gazecast.viewer.export.grid import EDGE_MM, Grid, panel_letters, write_letter
from gazecast.viewer.export.lettering import Line, NoRoom, fitted, height_mm, line_mm, sizes_to_try, small_pt
from gazecast.viewer.export.sheet import Box, Sheet
from gazecast.viewer.plots.style import MM_PER_INCH, plot_style
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.figure_spec import Page
from gazecast.viewer.state.look import panel_grid

if TYPE_CHECKING:
    from gazecast.viewer.export.plot_panels import PlotPanel

MOST_PIXELS = 150_000_000
_NARROWEST_PLOT_MM = 80.0
_PLOT_GAP_MM = 3.0
_SIMULATED = "Simulated data"


@dataclass(frozen=True, eq=False)
class Composition:
    """All of a figure but its pictures."""

    sheet: Sheet
    boxes: dict[Cell, Box]
    font_pt: float


def compose(
    table: Sequence[Sequence[Cell]],
    plots: "Sequence[PlotPanel]",
    page: Page,
    wording: Wording,
    progress: Progress = silent,
) -> Composition:
    """At the page's font size, or else at the largest below it that fits. If none does, it raises `NoRoom`."""
    *larger, smallest = sizes_to_try(page.font_pt)
    for font_pt in larger:
        progress(0.0, "Laying out the figure")
        with contextlib.suppress(NoRoom), plot_style(font_pt=font_pt, font=page.font):
            return _composed(table, plots, page, wording, font_pt)
    with plot_style(font_pt=smallest, font=page.font):
        return _composed(table, plots, page, wording, smallest)


def video_frame(
    content: Content, width_px: int, height_px: int
) -> tuple[Array, list[tuple[int, int, int, int]]]:
    """A frame's headings and colour bars as RGB bytes, and each view's left, top, width and height in pixels."""
    columns = panel_grid(len(content.panels))[1]
    # The frame is laid out as a page, large enough for its text.
    mm_per_px = max(100 / height_px, 45 * columns / width_px)
    page = Page(
        width_mm=mm_per_px * width_px, height_mm=mm_per_px * height_px, letters=False, columns=columns
    )
    # Cells this narrow take all the height that there is, and their objects have room to turn.
    cells = [cell_of(content, at, content.home, 0.01) for at in range(len(content.panels))]
    composed = compose([cells], [], page, Wording())
    composed.sheet.figure.set_dpi(MM_PER_INCH / mm_per_px * (1 + 1e-6))  # Its size in pixels is rounded down.
    canvas = FigureCanvasAgg(composed.sheet.figure)
    with plot_style():
        canvas.draw()  # type: ignore[no-untyped-call]
    boxes = np.round(np.array([composed.boxes[cell] for cell in cells]) / mm_per_px).astype(int)
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    return pixels[:height_px, :width_px, :3], [tuple(box) for box in boxes.tolist()]


def _composed(
    table: Sequence[Sequence[Cell]],
    plots: "Sequence[PlotPanel]",
    page: Page,
    wording: Wording,
    font_pt: float,
) -> Composition:
    headings = headings_of(table)
    page = page.changed(letters=page.letters and len(table) * len(table[0]) + len(plots) > 1)
    footer = []
    if table[0][0].content.study.settings.simulated:
        footer = fitted(_SIMULATED, small_pt(font_pt), page.width_mm, muted=True)
    places = _plot_places(plots, page.width_mm, line_mm(font_pt))
    below_mm = max((box.top + box.height for box in places), default=0.0) + height_mm(footer)
    room_mm = page.height_mm - EDGE_MM - below_mm if page.height_mm else None
    grid = Grid(table, headings, wording, page, font_pt, room_mm)
    whole_mm = page.height_mm or EDGE_MM + grid.height_mm + below_mm
    if page.width_mm * whole_mm * (page.dpi / MM_PER_INCH) ** 2 > MOST_PIXELS:
        raise GazecastError(f"The figure would have over {MOST_PIXELS:,} pixels; lower its size or dpi.")
    sheet, letters = Sheet(page.width_mm, whole_mm, page.dpi), panel_letters()
    boxes = grid.draw(sheet, letters)
    for panel, box in zip(plots, places, strict=True):
        box = box._replace(top=EDGE_MM + grid.height_mm + box.top)
        _draw_plot(sheet, panel, box, wording, font_pt, next(letters) if page.letters else "")
    sheet.write(footer, page.width_mm - EDGE_MM, whole_mm - height_mm(footer), "right", style="italic")
    return Composition(sheet, boxes, font_pt)


def _plot_places(plots: "Sequence[PlotPanel]", width_mm: float, heading_mm: float) -> list[Box]:
    """Each plot's box with its heading, counted from below the grid. Two stand side by side where they can."""
    places: list[Box] = []
    side_by_side, top = (2 if width_mm >= 2 * _NARROWEST_PLOT_MM else 1), _PLOT_GAP_MM / 2
    for start in range(0, len(plots), side_by_side):
        row = plots[start : start + side_by_side]
        own_mm = (width_mm - EDGE_MM - (len(row) - 1) * _PLOT_GAP_MM) / len(row)
        tall_mm = heading_mm + max(panel.height_mm(own_mm) for panel in row)
        places += [
            Box(EDGE_MM + at * (own_mm + _PLOT_GAP_MM), top, own_mm, tall_mm) for at in range(len(row))
        ]
        top += tall_mm + _PLOT_GAP_MM / 2
    return places


def _draw_plot(
    sheet: Sheet, panel: "PlotPanel", box: Box, wording: Wording, font_pt: float, letter: str
) -> None:
    from gazecast.viewer.export.plot_panels import laid_out, place

    title: list[Line] = fitted(wording(panel.title), font_pt, box.width - 2 * line_mm(font_pt))
    sheet.write(title, box.middle[0], box.top)
    write_letter(sheet, letter, font_pt, box.left, box.top)
    heading_mm = max(height_mm(title), line_mm(font_pt))
    box = box._replace(top=box.top + heading_mm, height=box.height - heading_mm)
    place(sheet, laid_out(panel, wording, box.width, box.height), box)
