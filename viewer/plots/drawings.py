"""The drawings that an analysis's `Plot` can name."""

from collections.abc import Callable

from matplotlib.figure import Figure

from gazecast.analysis.stats.analysis import Plot, Result
from gazecast.viewer.plots import generic, leaderboard, statistics

_OF_A_TABLE: dict[str, Callable[..., None]] = {
    "intervals": generic.draw_intervals,
    "dots": generic.draw_dots,
    "curves": generic.draw_curves,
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
}
_A_LINE_PER_ROW = ("intervals", "trials", "effects", "p-values", "sweep", "ranking")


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
    if plot.drawing in _A_LINE_PER_ROW and plot.drawing != "sweep":
        return 115, min(28 + 3.6 * len(getattr(result, plot.of)), 400)
    return 115, 90
