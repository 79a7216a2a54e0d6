"""The markers to print, as a true-to-scale PDF."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch, Rectangle
from matplotlib.path import Path as Outline

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.output import suffix_among, write_bytes
from gazecast.analysis.tracking.pose.markers import (
    RIG_FIRST_ID,
    RIG_TARGETS,
    SHEET_CENTRES,
    SHEET_MARKER_MM,
    Family,
    white_cells,
)
from gazecast.viewer.plots.style import MM_PER_INCH, plot_style

PAPER_MM = {"a4": (297.0, 210.0), "a3": (420.0, 297.0), "letter": (279.4, 215.9), "tabloid": (431.8, 279.4)}
_MARGIN_MM, _FOOTER_MM = 10.0, 29.0
_SMALLEST_MM = 15.0
_CARDS_ACROSS, _CARDS_DOWN = 3, 2
_GUIDE = "#8a8a8a"


def marker_pages(family: Family, side_mm: float, paper: str) -> list[Figure]:
    """The stage sheet, and then the pages of the rig's cards."""
    width, height = PAPER_MM[paper]
    # The sheet is 6.25 sides wide and 4.25 high.
    largest_mm = int(min((width - 2 * _MARGIN_MM) / 6.25, (height - _MARGIN_MM - _FOOTER_MM) / 4.25))
    if not _SMALLEST_MM <= side_mm <= largest_mm:
        raise GazecastError(
            f"On {paper.title()} paper, markers must be {_SMALLEST_MM:g} to {largest_mm} mm wide."
        )
    about = f"{family}, {side_mm:g} mm"
    sheet = _page(
        paper,
        f"Stage sheet ({about}). Fold back along the dashed line, and stand it upright behind the object.",
    )
    for number, (x, y) in enumerate(np.array(SHEET_CENTRES) * side_mm / SHEET_MARKER_MM):
        _marker(sheet, family, number, width / 2 + x, _FOOTER_MM + y, side_mm)
    sheet.plot([_MARGIN_MM, width - _MARGIN_MM], [_FOOTER_MM] * 2, color=_GUIDE, lw=0.5, dashes=(6, 4))
    sheet.plot(width / 2, _FOOTER_MM, "+", color=_GUIDE, ms=9, mew=0.7)
    sheet.text(width / 2, _FOOTER_MM - 3, "origin", color=_GUIDE, ha="center", va="top", size=7)
    pages, per_page = [sheet], _CARDS_ACROSS * _CARDS_DOWN
    card_width, card_height = 1.5 * side_mm, 2 * side_mm
    for target in range(RIG_TARGETS):
        if not target % per_page:
            pages.append(
                _page(
                    paper, f"Calibration rig ({about}). Cut out the cards, and fix them at different depths."
                )
            )
        down, across = divmod(target % per_page, _CARDS_ACROSS)
        left, top = (
            width / 2 + (across - _CARDS_ACROSS / 2) * card_width,
            height - _MARGIN_MM - down * card_height,
        )
        x, y, axes = left + card_width / 2, top - card_width / 2, pages[-1]
        axes.add_patch(Rectangle((left, top), card_width, -card_height, fill=False, color=_GUIDE, lw=0.4))
        _marker(axes, family, RIG_FIRST_ID + target, x, y, side_mm)
        axes.add_patch(Circle((x, y), side_mm / 28, color="#f02020", lw=0))
        axes.text(
            x,
            y - 0.95 * side_mm,
            str(target + 1),
            ha="center",
            va="center",
            size=0.8 * side_mm,
            color="black",
        )
    return [figure for axes in pages if isinstance(figure := axes.figure, Figure)]


def write_marker_sheets(
    path: Path, family: Family = "tag36h11", side_mm: float = SHEET_MARKER_MM, paper: str = "a4"
) -> int:
    """Write the PDF, and return its number of pages."""
    suffix_among(path, (".pdf",))
    with plot_style():
        pages = marker_pages(family, side_mm, paper)
        with PdfPages(content := io.BytesIO(), metadata={"Title": "Gazecast markers"}) as pdf:
            for page in pages:
                pdf.savefig(page)
    write_bytes(path, content.getvalue())
    return len(pages)


def _page(paper: str, advice: str) -> Axes:
    """Axes in millimetres over a whole page, with a ruler that shows a wrong scale."""
    width, height = PAPER_MM[paper]
    axes = Figure(figsize=(width / MM_PER_INCH, height / MM_PER_INCH)).add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    ticks = 15 + np.arange(0, 101, 10)
    axes.plot(ticks[[0, -1]], [10, 10], color="black", lw=0.6)
    axes.vlines(ticks, 10, 12.5, color="black", lw=0.6)
    axes.text(
        119,
        10,
        "This ruler must measure 100 mm. Print at 100%, not 'fit to page', on matt paper.",
        color="black",
    )
    axes.text(15, 16.5, advice, color="black")
    return axes


def _marker(axes: Axes, family: Family, number: int, x: float, y: float, side_mm: float) -> None:
    """One path for all black cells, so that no hairlines show between them."""
    white = white_cells(family, number)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    cells = (np.argwhere(~white)[:, None, ::-1] + square) / len(white) - 0.5
    outline = Outline.make_compound_path_from_polys(cells * [side_mm, -side_mm] + [x, y])
    axes.add_patch(PathPatch(outline, facecolor="black", lw=0, snap=False))
