"""The plot of what each feature contributes to a learned model. A row is drawn at its number as y."""

import polars as pl
from matplotlib.figure import Figure

from gazecast.viewer.state.colours import BLUE, ORANGE


def draw_contributions(figure: Figure, table: pl.DataFrame, chosen: int | None = None) -> None:
    axes, rows = figure.subplots(), range(len(table))
    colours = [ORANGE if row == chosen else BLUE for row in rows]
    axes.bar_label(axes.barh(rows, table["gaze_moved_percent"], color=colours), fmt="%.0f%%", padding=2)
    axes.set_yticks(rows, table["feature"])
    axes.set(xlabel="Predicted gaze that it moves (%)", ylim=(len(table) - 0.5, -0.5))
    axes.margins(x=0.12)
    axes.tick_params(axis="y", length=0)
