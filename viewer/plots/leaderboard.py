"""Plots of the leaderboard. Each row of its table is drawn at that row's number as y."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazecast.analysis.evaluation.leaderboard import Leaderboard
from gazecast.viewer.plots.rows import shortened
from gazecast.viewer.plots.statistics import SCORE_TITLES
from gazecast.viewer.state.colours import BLUE, GREEN, GREY, ORANGE, SKY

_COLOURS = {"ceiling": GREEN, "learned": BLUE, "geometric": SKY, "imported": ORANGE, "baseline": GREY}


def draw_ranking(figure: Figure, board: Leaderboard, chosen: int | None = None) -> None:
    axes, by = figure.subplots(), board.parameters.by
    for y, row in enumerate(board.table.iter_rows(named=True)):
        if row[by] is None:
            continue
        colour, each = _COLOURS[row["kind"]], board.by_object.filter(model=row["model"])[by].to_numpy()
        axes.plot(each, np.full(len(each), y), "|", color=colour, alpha=0.4, markersize=5)
        if row["low"] is not None:
            axes.hlines(y, row["low"], row["high"], color=colour, linewidth=2.2)
        axes.plot(row[by], y, "o", color=colour, markersize=5, label=row["kind"])
        if row["kind"] == "ceiling":
            axes.axvline(row[by], color=colour, linewidth=0.8, linestyle=":")
    if len(baselines := board.table.filter(kind="baseline").drop_nulls("rank")):
        axes.axvline(baselines[by][0], color=GREY, linewidth=0.8, linestyle=":")
    if chosen is not None:
        axes.axhspan(chosen - 0.5, chosen + 0.5, color=GREY, alpha=0.2, linewidth=0)
    axes.set_xlabel(f"{SCORE_TITLES[by]}\nMean, 95% interval and single objects")
    axes.locator_params(axis="x", nbins=5)
    _label_models(axes, board.table)
    means = axes.secondary_yaxis("right")
    means.set_ticks(range(len(board.table)), ["n/a" if v is None else f"{v:z.2f}" for v in board.table[by]])
    means.tick_params(length=0)
    means.spines["right"].set_visible(False)
    kinds = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(
        kinds.values(), kinds, loc="outside upper center", ncols=5, handletextpad=0, columnspacing=0.6
    )


def draw_by_object(figure: Figure, board: Leaderboard) -> None:
    """Each object is drawn at its number in `board.objects` as x."""
    axes, by = figure.subplots(), board.parameters.by
    scores = [board.by_object.filter(model=model)[by].to_numpy() for model in board.table["model"]]
    image = axes.imshow(np.array(scores), aspect="auto", cmap="viridis_r" if by == "kl" else "viridis")
    every = len(board.objects) // 30 + 1
    axes.set_xticks(
        range(0, len(board.objects), every),
        [shortened(name, 18) for name in board.objects[::every]],
        rotation=90,
    )
    _label_models(axes, board.table)
    figure.colorbar(image, label=SCORE_TITLES[by], location="top", aspect=30)


def _label_models(axes: Axes, table: pl.DataFrame) -> None:
    """A model without a rank says on how many objects it was scored."""
    names = [
        f"{shortened(title)} (on {count})"
        if rank is None and 0 < count < max(table["objects"])
        else shortened(title, 36)
        for rank, title, count in table["rank", "title", "objects"].rows()
    ]
    axes.set_yticks(range(len(table)), names)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
