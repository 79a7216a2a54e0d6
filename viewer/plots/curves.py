"""Curves with bands, in one panel or several."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gazecast.viewer.plots.rows import row_names, say, shortened
from gazecast.viewer.state.colours import CATEGORIES
from gazecast.viewer.state.headings import spelled_out

_SMALLEST_PANEL_INCHES = 1.2, 0.8
_MARGINS_INCHES = 0.5, 0.7


def draw_curves(
    figure: Figure,
    table: pl.DataFrame,
    *,
    x: str,
    value: str,
    by: str = "",
    panel: str = "",
    low: str = "",
    high: str = "",
    chance: str = "",
    x_label: str = "",
    label: str = "",
    steps: bool = False,
) -> None:
    """A curve for each group of rows, with a band around it. Of more panels than fit, the first are drawn."""
    if table.is_empty():
        say(figure.subplots(), "There is nothing to draw.")
        return
    table = table.with_columns(name=pl.Series(row_names(table, by)), panel=pl.Series(row_names(table, panel)))
    parts = table.partition_by("panel")
    panels = _panels(figure, len(parts))
    names = pl.concat(parts[: len(panels)])["name"].unique(maintain_order=True).to_list()
    share_a_legend = len(names) <= len(CATEGORIES) - 1 or len(panels) == 1
    for axes, part in zip(panels, parts, strict=False):
        own = names if share_a_legend else part["name"].unique(maintain_order=True).to_list()
        add_curves(axes, part, own, x=x, value=value, low=low, high=high, chance=chance, steps=steps)
        axes.set_title(shortened(part["panel"][0]), loc="left", pad=3)
        if not share_a_legend:
            axes.legend(fontsize="small", handlelength=0.8, labelspacing=0.1, borderpad=0)
    rest = (
        f"\nFirst {len(panels)} of {len(parts)} panels; choose objects for others"
        if len(panels) < len(parts)
        else ""
    )
    # The figure's own label below is taken by the note of a saved plot.
    columns = panels[0].get_gridspec().ncols  # type: ignore[union-attr]
    panels[min(len(panels) - 1, (len(panels) - 1) // columns * columns + (columns - 1) // 2)].set_xlabel(
        x_label or spelled_out(x)
    )
    figure.supylabel(label or spelled_out(value), size="medium")
    add_legend(figure, names if share_a_legend else [], rest.strip())


def add_curves(
    axes: Axes,
    table: pl.DataFrame,
    names: Sequence[str],
    *,
    x: str,
    value: str,
    low: str = "",
    high: str = "",
    chance: str = "",
    steps: bool = False,
) -> None:
    """One for each `name` in the table, in the colour of its place among `names`."""
    for part in table.partition_by("name"):
        part, name = part.sort(x), part["name"][0]
        colour, across = _colour(names.index(name)), part[x].to_numpy()
        style: dict[str, Any] = (
            {"drawstyle": "steps-post"} if steps else {"marker": "o" if len(part) == 1 else ""}
        )
        axes.plot(across, part[value].to_numpy(), color=colour, linewidth=1.2, label=shortened(name), **style)
        if low:
            bounds = part[low].to_numpy(), part[high].to_numpy()
            axes.fill_between(
                across, *bounds, color=colour, alpha=0.18, linewidth=0, step="post" if steps else None
            )
        if chance:
            axes.plot(across, part[chance].to_numpy(), ":", color=colour, linewidth=1)


def add_legend(figure: Figure, names: Sequence[str], title: str = "") -> None:
    lines = [
        Line2D([], [], color=_colour(at), label=shortened(name)) for at, name in enumerate(names) if name
    ]
    if lines or title:
        widest = max((len(str(line.get_label())) for line in lines), default=1)
        columns = max(1, int(figure.get_figwidth() / (0.35 + 0.065 * widest)))
        figure.legend(
            handles=lines, title=title, title_fontsize="small", loc="outside upper center", ncols=columns,
            handlelength=1, columnspacing=1,
        )  # fmt: skip


def _colour(number: int) -> str:
    return CATEGORIES[number % len(CATEGORIES)]


def _panels(figure: Figure, wanted: int) -> list[Axes]:
    """As many as fit, on shared scales."""
    room = figure.get_size_inches() - _MARGINS_INCHES
    most_columns, most_rows = (max(1, int(one)) for one in room / _SMALLEST_PANEL_INCHES)
    count = min(wanted, most_columns * most_rows)
    squarish = max(1, round(math.sqrt(count * abs(room[0] / room[1]) / 1.4)))
    columns = min(most_columns, count, max(squarish, math.ceil(count / most_rows)))
    rows = math.ceil(count / columns)
    grid: list[Axes] = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for spare in range(count, len(grid)):
        grid[spare].remove()
        grid[spare - columns].tick_params(labelbottom=True)
    return grid[:count]
