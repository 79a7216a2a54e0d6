"""One style for every plot, in a dock or in a file."""

import contextlib
import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.output import suffix_among, write_bytes
from gazecast.viewer.state.colours import CATEGORIES, LIGHT, Theme
from gazecast.viewer.state.fonts import font_families

Draw: TypeAlias = Callable[[Figure], object]
"""Draws a result into an empty figure. It takes its colours from Matplotlib's current settings."""

FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".tif", ".tiff")
MM_PER_INCH = 25.4
SMALLEST_PT = 6.0  # What journals accept in print.
_SCREEN_DPI = 100
_drawing = threading.RLock()  # Matplotlib's settings are global, so threads take turns.


@contextlib.contextmanager
def plot_style(theme: Theme = LIGHT, font_pt: float = 8, font: str = "DejaVu Sans") -> Iterator[None]:
    settings: Any = {
        "font.size": font_pt,
        "font.family": list(font_families(font)),
        "axes.titlesize": "medium",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.prop_cycle": cycler(color=CATEGORIES),
        "legend.frameon": False,
        "text.parse_math": False,  # Users' ids may hold dollar signs.
        "pdf.fonttype": 42,  # Text stays text in vector files.
        "svg.fonttype": "none",
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], theme.base),
        **dict.fromkeys(
            ["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], theme.text
        ),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], theme.muted),
    }
    with _drawing, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")  # A dock squeezed very small.
        yield


def rendered(draw: Draw, theme: Theme, size_px: tuple[int, int], density: float) -> tuple[Figure, Array]:
    """A plot for the screen, and its RGBA pixels. `density` is the screen's pixels per logical pixel."""
    with plot_style(theme):
        size_inches = size_px[0] / _SCREEN_DPI, size_px[1] / _SCREEN_DPI
        canvas = FigureCanvasAgg(figure := Figure(size_inches, _SCREEN_DPI * density, layout="constrained"))
        draw(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        return figure, np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def save_figure(figure: Figure, path: Path, dpi: float, *, transparent: bool = False) -> None:
    """Write a figure atomically, in the format of the path's suffix. Call it inside `plot_style`."""
    suffix = suffix_among(path, FIGURE_SUFFIXES)
    options: dict[str, Any] = {"pil_kwargs": {"compression": "tiff_lzw"}} if suffix.startswith(".tif") else {}
    content = (
        io.BytesIO()
    )  # On a full disk, Matplotlib's PDF writer hides the cause behind an error of its own.
    figure.savefig(content, format=suffix[1:], dpi=dpi, transparent=transparent, **options)
    write_bytes(path, content.getvalue())


def plotted(draw: Draw, size_mm: tuple[float, float], note: str = "") -> Figure:
    """A plot for print, with a note in small type below it. Call it inside `plot_style`."""
    figure = Figure(figsize=(size_mm[0] / MM_PER_INCH, size_mm[1] / MM_PER_INCH), layout="constrained")
    draw(figure)
    if note := note.strip(" ·"):
        figure.supxlabel(textwrap.fill(note, round(0.8 * size_mm[0])), size=SMALLEST_PT, color=LIGHT.muted)
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), SMALLEST_PT))
    return figure


def save_plot(
    draw: Draw, path: Path, size_mm: tuple[float, float] = (180, 100), dpi: float = 300, note: str = ""
) -> None:
    with plot_style():
        save_figure(plotted(draw, size_mm, note), path, dpi)
