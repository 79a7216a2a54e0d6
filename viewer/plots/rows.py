"""Labels for plots with one line per row of a table. Such a plot has the row's number as its y."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes

from gazecast.analysis.stats.pvalues import ALPHA, p_text

_SMALLEST_ROW_PT = 6.6  # Holds text of 6 pt.


def label_rows(axes: Axes, names: Sequence[str], adjusted_p: Sequence[float | None] | None = None) -> None:
    """Name the rows, top to bottom, in as large a font as fits. Of too many, only some are named."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    room_pt = (figure.get_figheight() - 0.85) * 72 / max(len(names), 1)
    every = max(1, int(np.ceil(_SMALLEST_ROW_PT / max(room_pt, 0.01))))
    size = min(matplotlib.rcParams["font.size"], 0.92 * room_pt * every)
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
    place: dict[str, Any] = {"va": "center", "transform": axes.get_yaxis_transform(), "size": size}
    # Plain text in place of ticks, which cost several times as much to lay out.
    for y in range(0, len(names), every):
        axes.text(-0.012, y, shortened(names[y]), ha="right", **place)
        if adjusted_p is not None:
            p = adjusted_p[y]
            axes.text(
                1.012, y, p_text(p) or "untested", weight="bold" if p and p < ALPHA else "normal", **place
            )
    if adjusted_p is not None:
        axes.text(1.012, 1.0, "Adjusted p", transform=axes.transAxes, va="bottom", size=max(6, 0.83 * size))


def row_names(table: pl.DataFrame, by: str) -> list[str]:
    """From the columns that `by` names, with commas. One that is the same throughout adds nothing, unless all are."""
    columns = [name for name in by.split(",") if name in table and table[name].count()]
    telling = [name for name in columns if table[name].n_unique() > 1] or columns[-1:]
    if not telling:
        return [""] * len(table)
    return [
        " · ".join(str(cell) for cell in row if cell not in (None, ""))
        for row in table.select(telling).rows()
    ]


def say(axes: Axes, text: str) -> None:
    """A sentence in place of a plot."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 45), ha="center", va="center")


def shortened(name: str, most: int = 26) -> str:
    """It keeps its end, by which long names often differ."""
    return name if len(name) <= most else f"{name[: most - 11]}…{name[-10:]}"
