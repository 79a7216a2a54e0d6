"""An experiment's results: gains with their intervals, a grid like the paper's Table 1, and its Figure 6."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from gazecast.analysis.core.parameters import unit_of
from gazecast.analysis.dpm.experiments.conditions import Condition
from gazecast.analysis.dpm.experiments.experiment import MEAN, ExperimentResult
from gazecast.viewer.state.colours import BLUE, CATEGORIES, GREY, VERMILION

_NAME_LETTERS = 34
_ROW_MM = 4.6


def draw_gains(figure: FigureBase, result: ExperimentResult) -> None:
    axes, rows = figure.subplots(), np.arange(len(result.entries))
    summary = 100 * result.summary["ap", "gain", "gain_low", "gain_high", "paper_ap"].to_numpy()
    ap, gain, low, high, paper = summary.T
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, low, high, color=BLUE, linewidth=2)
    axes.plot(np.nan_to_num(gain), rows, "o", color=BLUE, markersize=5, label="Here, with its 95% interval")
    if np.isfinite(paper_gain := paper - paper[result.reference]).any():
        style = {"color": VERMILION, "markerfacecolor": "none", "markersize": 5}
        axes.plot(paper_gain, rows, "D", label="The paper, on all of POET", **style)  # type: ignore[arg-type]
    axes.set_xlabel(f"{result.measure}: points gained over {result.entries[result.reference].name}")
    _name_rows(axes, result)
    values = axes.secondary_yaxis("right")
    values.set_ticks(rows, [f"{own:.1f}" for own in ap])
    values.set_ylabel("AP (%)")
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)


def draw_by_class(figure: FigureBase, result: ExperimentResult) -> None:
    """AP as numbers, on the colour of its gain."""
    axes, ap = figure.subplots(), 100 * result.ap.T
    gain = ap - ap[result.reference]
    top = max(float(np.abs(gain).max()), 1.0)
    image = axes.imshow(gain, cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto")
    for (row, column), value in np.ndenumerate(ap) if ap.size <= 400 else ():
        colour = "white" if abs(gain[row, column]) > 0.6 * top else "black"
        weight = "bold" if result.classes[column] == MEAN else "normal"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour, weight=weight)
    names = [name[:14] for name in result.classes]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_title("AP (%)")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    _name_rows(axes, result)
    figure.colorbar(image, label="Points gained", fraction=0.04, pad=0.02)


def draw_series(figure: FigureBase, result: ExperimentResult) -> None:
    """A panel per varied quantity, with a line per series. Single conditions are levels across them."""
    ap, low, high = 100 * result.summary["ap", "ap_low", "ap_high"].to_numpy().T
    panels: dict[str, dict[str, list[int]]] = {}
    for row, entry in enumerate(result.entries):
        if entry.series:
            field = Condition.model_fields[entry.varied]
            title = f"{field.title} ({unit})" if (unit := unit_of(field).strip()) else str(field.title)
            panels.setdefault(title, {}).setdefault(entry.series, []).append(row)
    singles = [row for row, entry in enumerate(result.entries) if not entry.series][:6]
    grid, colours = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], cycle(CATEGORIES)
    for axes, (title, series) in zip(grid, panels.items(), strict=True):
        for (name, rows), colour in zip(series.items(), colours, strict=False):
            values = [getattr(result.entries[row].condition, result.entries[row].varied) for row in rows]
            axes.plot(values, ap[rows], "o-", color=colour, markersize=4, label=name[:_NAME_LETTERS])
            axes.fill_between(values, low[rows], high[rows], color=colour, alpha=0.1, linewidth=0)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=isinstance(values[0], int)))
        axes.set_xlabel(title)
    for row, dashes in zip(singles, ("-", "--", ":", "-.", (0, (6, 3)), (0, (1, 4))), strict=False):
        for axes in grid:
            name = result.entries[row].name[:_NAME_LETTERS] if axes is grid[0] else ""
            axes.axhline(ap[row], color=GREY, linestyle=dashes, linewidth=1.1, label=name)
    grid[0].set_ylabel(f"{result.measure} (%)")
    handles = [pair for axes in grid for pair in zip(*axes.get_legend_handles_labels(), strict=True)]
    grid[-1].legend(*zip(*handles, strict=True), loc="upper left", bbox_to_anchor=(1.02, 1))


def has_series(result: ExperimentResult) -> bool:
    return any(entry.series for entry in result.entries)


def draw_experiment(figure: Figure, result: ExperimentResult) -> None:
    """All plots that the result supports, one above the other."""
    heights_mm = experiment_heights_mm(result)
    parts = figure.subfigures(len(heights_mm), squeeze=False, height_ratios=list(heights_mm.values()))
    for part, draw in zip(parts[:, 0], heights_mm, strict=True):
        draw(part, result)
    figure.suptitle(result.title)


def experiment_heights_mm(
    result: ExperimentResult,
) -> dict[Callable[[FigureBase, ExperimentResult], None], float]:
    rows_mm = 22 + _ROW_MM * min(len(result.entries), 60)
    plots = (
        (draw_by_class, rows_mm, len(result.classes) > 1),
        (draw_gains, rows_mm, True),
        (draw_series, 60, has_series(result)),
    )
    return {draw: height_mm for draw, height_mm, applies in plots if applies}


def _name_rows(axes: Axes, result: ExperimentResult) -> None:
    axes.set_yticks(range(len(result.entries)), [entry.name[:_NAME_LETTERS] for entry in result.entries])
    axes.set_ylim(len(result.entries) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
