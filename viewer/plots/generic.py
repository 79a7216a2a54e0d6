"""Plots that suit any table. An analysis names the columns; `by` may name several, with commas."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from gazecast.viewer.plots.curves import add_legend
from gazecast.viewer.plots.rows import label_rows, row_names, shortened
from gazecast.viewer.state.colours import BLUE, CATEGORIES, GREY, ORANGE, SKY
from gazecast.viewer.state.headings import spelled_out

_MARKS = {"exposure": "by chance: its share of the picture", "area_share": "its share of the area"}


def draw_intervals(
    figure: Figure,
    table: pl.DataFrame,
    *,
    by: str,
    value: str,
    low: str = "",
    high: str = "",
    mark: str = "",
    label: str = "",
) -> None:
    """A line for each row, with its value, the interval around it, and a `mark` to compare it with."""
    axes, rows = figure.subplots(), np.arange(len(table))
    axes.axvline(0, color=GREY, linewidth=0.8)
    if low:
        axes.hlines(rows, table[low].to_numpy(), table[high].to_numpy(), color=SKY)
    axes.plot(table[value].to_numpy(), rows, "o", color=BLUE, markersize=3.5)
    if mark:
        axes.plot(
            table[mark].to_numpy(),
            rows,
            "|",
            color=ORANGE,
            markersize=7,
            mew=1.5,
            label=_MARKS.get(mark, spelled_out(mark)),
        )
        figure.legend(loc="outside upper center", handletextpad=0, borderpad=0)
    axes.set_xlabel(label or spelled_out(value))
    label_rows(axes, row_names(table, by), table["p_adjusted"].to_list() if "p_adjusted" in table else None)


def draw_dots(
    figure: Figure, table: pl.DataFrame, *, by: str, value: str, split: str = "", label: str = ""
) -> None:
    """A line for each group of rows, with their values as dots and their mean as a bar; one for each of `split`."""
    table = table.with_columns(
        name=pl.Series(row_names(table, by), dtype=pl.String),
        side=pl.Series(row_names(table, split), dtype=pl.String),
    )
    names, sides = (table[column].unique(maintain_order=True).to_list() for column in ("name", "side"))
    axes, scatter, height = figure.subplots(), np.random.default_rng(0), 0.75 / max(len(sides), 1)
    for (name, side), part in table.group_by("name", "side", maintain_order=True):
        values, colour = part[value].drop_nulls().to_numpy(), CATEGORIES[sides.index(side) % len(CATEGORIES)]
        y = names.index(name) + height * (sides.index(side) - (len(sides) - 1) / 2)
        axes.barh(y, values.mean() if len(values) else 0, height, color=colour, alpha=0.3)
        axes.plot(
            values, y + height * scatter.uniform(-1, 1, len(values)) / 3, ".", color=colour, markersize=3
        )
    axes.set_xlabel(f"{label or spelled_out(value)}, and the mean")
    add_legend(figure, sides)
    label_rows(axes, names)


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
    figure.colorbar(image, ax=axes, label=label or spelled_out(value))
