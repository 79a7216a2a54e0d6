"""Results' plots as panels of a figure. They stay vector, and are drawn as in their docks."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined, listed
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.stats.analysis import Plot, Result, analysis_of, entry_named
from gazecast.analysis.stats.cases import CaseParameters
from gazecast.analysis.study.regions import regions_path
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.export.cells import Wording
from gazecast.viewer.export.lettering import NoRoom, wrapped
from gazecast.viewer.export.sheet import Box, Sheet
from gazecast.viewer.plots.drawings import draw, panel_height_mm
from gazecast.viewer.plots.style import MM_PER_INCH, SMALLEST_PT, plotted
from gazecast.viewer.state.figure_spec import PlotChoice

_MEASURING_DPI = 200
_NARROWEST_AXES_MM = 6.0
_RESULT_BYTES = 20_000_000  # A guess, for the cache.


class PlotPanel(NamedTuple):
    title: str
    plot: Plot
    result: Result

    def height_mm(self, width_mm: float) -> float:
        return panel_height_mm(self.plot, self.result, width_mm)


def plot_panel(
    study: Study, choice: PlotChoice, progress: Progress, *, beside_a_part: bool = False
) -> PlotPanel:
    """Run the plot's analysis. The result is remembered, since a preview asks again after each change.

    Its title names its trials if they are only some, or if it stands beside maps of only a part of them.
    """
    entry = entry_named(choice.analysis)
    analysis = analysis_of(entry)
    plots = [plot for plot in analysis.plots if choice.plot.casefold() in ("", plot.title.casefold())]
    if not plots:
        wanted = f"plot '{choice.plot}'" if choice.plot else "plot"
        raise GazecastError(
            f"'{entry.name}' has no {wanted}; it has {listed(one.title for one in analysis.plots)}."
        )
    parameters = study.resolve(analysis.parameters, analysis.parameters(**choice.parameters))
    painted = [cache.file_state(regions_path(study, name)) for name in study.objects]
    result = cache.remembered(
        ("result", entry.name, study.fingerprint, study.settings.parameters, painted, parameters),
        lambda: analysis.run(study, parameters, progress),
        _RESULT_BYTES,
    )
    if not result.computed:
        raise NotComputable(f"{entry.title}: {result.verdict}")
    selection = parameters.selection if isinstance(parameters, CaseParameters) else parameters
    trials = selection.whole_trials.caption() if isinstance(selection, Selection) else ""
    return PlotPanel(joined(entry.title, trials or ("all trials" if beside_a_part else "")), plots[0], result)


def laid_out(panel: PlotPanel, wording: Wording, width_mm: float, height_mm: float) -> Figure:
    """The plot at this size, or `NoRoom` if some of its text would collide or be cut off."""
    figure = plotted(partial(draw, plot=panel.plot, result=panel.result), (width_mm, height_mm))
    figure.set_dpi(_MEASURING_DPI)
    FigureCanvasAgg(figure)
    labels = [text for axes in figure.axes for text in (axes.xaxis.label, axes.yaxis.label)]
    for label in labels:
        label.set_text(wording(label.get_text()))
    _narrow_legends(figure)
    figure.draw_without_rendering()
    if _wrap_labels(figure) | _thin_ticks(figure):
        figure.draw_without_rendering()
    figure.set_layout_engine("none")
    if fault := _crowding(figure):
        raise NoRoom(
            f"The plot of '{panel.title}' does not fit into {width_mm:.0f} × {height_mm:.0f} mm, even at "
            f"{SMALLEST_PT:g} pt: {fault}. Make the figure wider, or run the analysis on fewer objects or rows."
        )
    return figure


def place(sheet: Sheet, plot: Figure, box: Box) -> None:
    bottom = sheet.height_mm - box.top - box.height
    corners_mm = np.array([[box.left, bottom], [box.left + box.width, bottom + box.height]])
    plot.bbox_inches.set_points(corners_mm / MM_PER_INCH)
    plot.patch.set_visible(False)
    for mesh in plot.findobj(QuadMesh):
        if mesh.get_rasterized():  # A colour bar's, which would be rasterised at the wrong place.
            mesh.set(rasterized=False, edgecolor="face")
    sheet.figure.add_artist(_Inset(plot))


class _Inset(Artist):
    """One figure within another. A `SubFigure` will not do: plots measure, and lay out, a whole figure."""

    def __init__(self, plot: Figure) -> None:
        super().__init__()
        self._plot = plot

    def draw(self, renderer: Any) -> None:
        assert self.figure is not None
        self._plot.set_dpi(self.figure.dpi)
        self._plot.draw(renderer)


def _narrow_legends(figure: Figure) -> None:
    """Give a legend that is wider than the plot more lines."""
    for legend in list(figure.legends):
        handles, texts = list(filter(None, legend.legend_handles)), legend.get_texts()
        labels, columns = [text.get_text() for text in texts], len(texts)
        while columns > 1 and legend.get_window_extent().width > figure.bbox.width:
            legend.remove()
            columns -= 1
            legend = figure.legend(
                handles, labels, loc="outside upper center", ncols=columns, fontsize=texts[0].get_fontsize(),
                title=legend.get_title().get_text(), handlelength=1, columnspacing=1,
            )  # fmt: skip


def _wrap_labels(figure: Figure) -> bool:
    """Break the labels below the axes where they would leave the plot. Says whether any had to be."""
    any_broken = False
    for label in (axes.xaxis.label for axes in figure.axes):
        box = label.get_window_extent()
        middle = (box.x0 + box.x1) / 2
        room_px = 2 * min(middle, figure.bbox.width - middle)
        if label.get_text() and box.width > room_px:
            room_mm, size_pt = 0.95 * room_px / figure.dpi * MM_PER_INCH, float(label.get_fontsize())
            parts = label.get_text().splitlines()
            label.set_text("\n".join(line.text for part in parts for line in wrapped(part, size_pt, room_mm)))
            any_broken = True
    return any_broken


def _thin_ticks(figure: Figure) -> bool:
    """Drop every second number of an x axis whose numbers touch. Says whether any had to be."""
    any_thinned = False
    for axes in figure.axes:
        if isinstance(axes.xaxis.get_major_locator(), FixedLocator):  # Names, of which none may go.
            continue
        low, high = sorted(axes.get_xlim())
        ticks = [tick for tick in axes.xaxis.get_major_ticks() if low <= tick.get_loc() <= high]
        boxes = [
            tick.label1.get_window_extent().padded(figure.dpi / 72)
            for tick in ticks
            if tick.label1.get_visible()
        ]
        if len(boxes) > 2 and any(a.overlaps(b) for a, b in itertools.pairwise(boxes)):
            axes.set_xticks([tick.get_loc() for tick in ticks[::2]])
            any_thinned = True
    return any_thinned


def _crowding(figure: Figure) -> str:
    """The first thing that a reader would stumble over, if there is any."""
    slack_px = figure.dpi / 72
    page = figure.bbox.padded(slack_px)
    texts: Sequence[Text] = list(_drawn_texts(figure))
    boxes = [text.get_window_extent().padded(0, -slack_px) for text in texts]
    for text, box in zip(texts, boxes, strict=True):
        if not (page.contains(*box.min) and page.contains(*box.max)):
            return f"'{text.get_text()}' is cut off"
    for (one, a), (other, b) in itertools.combinations(zip(texts, boxes, strict=True), 2):
        if a.fully_overlaps(b):
            return f"'{one.get_text()}' runs into '{other.get_text()}'"
    widest_px = max(axes.get_window_extent().width for axes in figure.axes)
    return (
        "its text leaves no room for the data"
        if widest_px / figure.dpi * MM_PER_INCH < _NARROWEST_AXES_MM
        else ""
    )


def _drawn_texts(figure: Figure) -> Iterator[Text]:
    """Matplotlib also keeps labels for ticks that it does not draw."""
    undrawn = set()
    for axes in (one for own in figure.axes for one in (own, *own.child_axes)):
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            for tick in (*axis.get_major_ticks(), *axis.get_minor_ticks()):
                place = tick.get_loc()
                if not (axes.axison and axis.get_visible() and place is not None and low <= place <= high):
                    undrawn |= {tick.label1, tick.label2}
    return (
        text
        for text in figure.findobj(Text)
        if text.get_visible() and text.get_text() and text not in undrawn
    )
