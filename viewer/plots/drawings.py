"""The drawings that an analysis's `Plot` can name."""

import math
from collections.abc import Callable

from matplotlib.figure import Figure

from gazecast.analysis.stats.analysis import Plot, Result
from gazecast.viewer.plots import curves, generic, leaderboard, questions, statistics

_OF_A_TABLE: dict[str, Callable[..., None]] = {
    "intervals": generic.draw_intervals,
    "dots": generic.draw_dots,
    "curves": curves.draw_curves,
    "grid": generic.draw_grid,
}
_OF_A_RESULT: dict[str, Callable[..., None]] = {
    "trials": statistics.draw_trials,
    "effects": statistics.draw_effects,
    "p-values": statistics.draw_p_values,
    "scores": statistics.draw_scores,
    "sweep": statistics.draw_sweep,
    "ranking": leaderboard.draw_ranking,
    "models-by-object": leaderboard.draw_by_object,
    "region-dwell": questions.draw_region_dwell,
    "region-differences": questions.draw_region_differences,
    "region-observers": questions.draw_region_observers,
    "first-looks": questions.draw_first_looks,
    "time-course": questions.draw_time_course,
    "share-course": questions.draw_share_course,
    "whole-study": questions.draw_whole_study,
    "model-differences": questions.draw_model_differences,
    "reliability": questions.draw_reliability,
}
_A_LINE_PER_ROW = (
    "intervals",
    "trials",
    "effects",
    "p-values",
    "sweep",
    "ranking",
    "region-differences",
    "model-differences",
)


def draw(figure: Figure, plot: Plot, result: Result) -> None:
    if plot.drawing in _OF_A_TABLE:
        _OF_A_TABLE[plot.drawing](figure, getattr(result, plot.of), **plot.options)
    else:
        _OF_A_RESULT[plot.drawing](figure, result, **plot.options)


def follows_the_rows(plot: Plot) -> bool:
    """Whether a place's y is a row's number in the result's main table."""
    return plot.of == "table" and plot.drawing in _A_LINE_PER_ROW


def print_size_mm(plot: Plot, result: Result) -> tuple[float, float]:
    if plot.drawing == "scores":
        return 200, 75
    if plot.drawing == "sweep":
        rows = result.table.select("^(object|view|scene)$").n_unique()
        return 115, min(38 + 3.6 * rows, 400)
    if plot.drawing in _A_LINE_PER_ROW:
        return 115, min(28 + 3.6 * len(getattr(result, plot.of)), 400)
    if plot.drawing in ("first-looks", "share-course"):
        table, panel, _ = questions.place_panels(getattr(result, plot.of))
        panels = len(table.drop_nulls("whole").unique(panel.split(",")))
        return 115, min(max(30 + 26 * math.ceil(panels / 3), 90 if panels else 20), 400)
    return 115, 90


def panel_height_mm(plot: Plot, result: Result, width_mm: float) -> float:
    """As a panel of a figure, which gives it a width."""
    if plot.drawing == "scores":
        return 55 if width_mm > 130 else 90
    if plot.drawing in ("models-by-object", "dots", "region-dwell", "region-observers"):
        return 90
    if plot.drawing in (*_A_LINE_PER_ROW, "first-looks", "share-course"):
        return print_size_mm(plot, result)[1]
    return 65
