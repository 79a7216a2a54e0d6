"""Plots that suit any table. An analysis names the columns; `by` may name several, with commas."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from gazecast.viewer.plots.rows import label_rows, shortened
from gazecast.viewer.state.colours import BLUE, GREY, SKY


def draw_intervals(
    figure: Figure,
    table: pl.DataFrame,
    *,
    by: str,
    value: str,
    low: str = "",
    high: str = "",
    label: str = "",
) -> None:
    """A line for each row, with its value and the interval around it."""
    axes, rows = figure.subplots(), np.arange(len(table))
    axes.axvline(0, color=GREY, linewidth=0.8)
    if low:
        axes.hlines(rows, table[low].to_numpy(), table[high].to_numpy(), color=SKY)
    axes.plot(table[value].to_numpy(), rows, "o", color=BLUE, markersize=3.5)
    axes.set_xlabel(label or value)
    label_rows(axes, _names(table, by), table["p_adjusted"].to_list() if "p_adjusted" in table else None)


def draw_dots(figure: Figure, table: pl.DataFrame, *, by: str, value: str, label: str = "") -> None:
    """A line for each group of rows, with their values as dots and their mean as a bar."""
    axes, parts = (
        figure.subplots(),
        table.with_columns(name=pl.Series(_names(table, by))).partition_by("name"),
    )
    scatter = np.random.default_rng(0)
    for y, part in enumerate(parts):
        values = part[value].drop_nulls().to_numpy()
        axes.barh(y, values.mean() if len(values) else 0, 0.75, color=BLUE, alpha=0.3)
        axes.plot(values, y + scatter.uniform(-0.25, 0.25, len(values)), ".", color=BLUE, markersize=3)
    axes.set_xlabel(f"{label or value}, and the mean")
    label_rows(axes, [part["name"][0] for part in parts])


def draw_curves(
    figure: Figure,
    table: pl.DataFrame,
    *,
    x: str,
    value: str,
    by: str = "",
    low: str = "",
    high: str = "",
    x_label: str = "",
    label: str = "",
) -> None:
    """A curve for each group of rows, with a band around it."""
    axes = figure.subplots()
    for part in (
        table.with_columns(name=pl.Series(_names(table, by)))
        .sort(x, maintain_order=True)
        .partition_by("name")
    ):
        (line,) = axes.plot(part[x], part[value], label=shortened(part["name"][0]))
        if low:
            bounds = part[low].to_numpy(), part[high].to_numpy()
            axes.fill_between(part[x], *bounds, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(xlabel=x_label or x, ylabel=label or value)
    if by:
        figure.legend(loc="outside upper center", ncols=3, handlelength=1)


def draw_grid(
    figure: Figure, table: pl.DataFrame, *, down: str, across: str, value: str, label: str = ""
) -> None:
    """The sum of the values for each pair of two columns' entries."""
    axes = figure.subplots()
    rows, columns = (table[name].unique().sort().to_list() for name in (down, across))
    sums = np.zeros((max(len(rows), 1), max(len(columns), 1)))
    for row, column, amount in table[down, across, value].iter_rows():
        sums[rows.index(row), columns.index(column)] += amount
    image = axes.imshow(sums, cmap="Blues", vmin=0, aspect="auto")
    for (y, x), amount in np.ndenumerate(sums) if sums.size <= 100 else ():
        colour = "white" if amount > 0.6 * sums.max() else "#1d2330"
        axes.text(x, y, f"{amount:g}", ha="center", va="center", color=colour)
    axes.set_yticks(range(len(rows)), map(shortened, rows))
    axes.set_xticks(range(len(columns)), map(shortened, columns), rotation=90 if len(columns) > 5 else 0)
    axes.set(ylabel=down.capitalize(), xlabel=across.capitalize())
    figure.colorbar(image, ax=axes, label=label or value)


def _names(table: pl.DataFrame, by: str) -> list[str]:
    """Each row's name. A column that is the same throughout adds nothing, unless it is the last."""
    columns = [name for name in by.split(",") if name in table]
    telling = [name for name in columns if table[name].n_unique() > 1] or columns[-1:]
    if not telling:
        return [""] * len(table)
    return [
        " · ".join(str(cell) for cell in row if cell not in (None, ""))
        for row in table.select(telling).rows()
    ]
