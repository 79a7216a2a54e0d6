"""Plots of regions, time courses, reliability and the whole study's effects."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gazecast.analysis.stats.first_look import FirstLook
from gazecast.analysis.stats.model_comparison import ModelComparison, score_title
from gazecast.analysis.stats.overall import WholeStudy
from gazecast.analysis.stats.region_comparison import MEASURE_TITLES, RegionComparison
from gazecast.analysis.stats.reliability import Reliability
from gazecast.analysis.stats.time_course import TimeCourse
from gazecast.analysis.stats.visit_results import VisitResult
from gazecast.viewer.plots import generic
from gazecast.viewer.plots.curves import add_curves, add_legend, draw_curves
from gazecast.viewer.plots.rows import say
from gazecast.viewer.state.colours import BLUE, GREY, ORANGE, SKY

_PLACE = "scene,object,region"
_COURSES = {"agreement": "Agreement of two observers", "auc": "Model's AUC"}


def draw_whole_study(figure: Figure, result: WholeStudy) -> None:
    """A strip for each headline: the objects as dots, and below them the study's effect with its interval."""
    panels, scatter = figure.subplots(len(result.headlines), squeeze=False)[:, 0], np.random.default_rng(0)
    for axes, (measure, title) in zip(panels, result.headlines.items(), strict=True):
        effects = result.by_object.filter(measure=measure)["effect"].to_numpy()
        effect, low, high = result.table.filter(measure=measure)["effect", "low", "high"].to_numpy()[0]
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.plot(effects, 1 + scatter.uniform(-0.25, 0.25, len(effects)), ".", color=SKY, label="objects")
        axes.plot([low, high], [0, 0], color=BLUE, linewidth=2)
        axes.plot(effect, 0, "D", color=BLUE, markersize=5, label="the study, with its 95% interval")
        axes.set(ylim=(-0.6, 1.6), yticks=[])
        axes.set_title(title, loc="left", pad=2)
        axes.spines["left"].set_visible(False)
    figure.legend(
        handles=panels[0].get_legend_handles_labels()[0],
        loc="outside upper center",
        ncols=2,
        handletextpad=0,
        borderpad=0,
    )


def draw_model_differences(figure: Figure, result: ModelComparison) -> None:
    score = result.parameters.score
    label = (
        f"Difference in {score_title(score)}; shaded: the study's 95% interval\n{' − '.join(result.titles)}"
    )
    generic.draw_intervals(
        figure, result.table, by="object", value="difference", low="low", high="high", label=label
    )
    mean, low, high = result.summary.filter(score=score)["difference", "low", "high"].to_numpy()[0]
    figure.axes[0].axvline(mean, color=ORANGE, linewidth=1)
    if np.isfinite(low):
        figure.axes[0].axvspan(low, high, color=ORANGE, alpha=0.18, linewidth=0, zorder=0)


def draw_region_dwell(figure: Figure, result: VisitResult) -> None:
    if "dwell_s" in result.table:
        timed = result.table.drop_nulls("dwell_s")
        generic.draw_dots(figure, timed, by="object,region", value="dwell_s", label="Dwell in a trial (s)")
    else:
        generic.draw_intervals(
            figure,
            result.table,
            by="object,region",
            value="dwell_share",
            mark="area_share",
            label="Share of the pooled dwell",
        )


def draw_region_differences(figure: Figure, result: RegionComparison) -> None:
    used = result.parameters
    label = f"Difference in {MEASURE_TITLES[used.measure]}\n{' − '.join(used.titles)}"
    generic.draw_intervals(
        figure, result.table, by=_PLACE, value="difference", low="low", high="high", label=label
    )


def draw_region_observers(figure: Figure, result: RegionComparison) -> None:
    label = MEASURE_TITLES[result.parameters.measure].capitalize()
    generic.draw_dots(figure, result.by_observer, by=_PLACE, value="value", split="side", label=label)


def draw_first_looks(figure: Figure, result: FirstLook) -> None:
    _draw_places(figure, result.curves, value="looked", label="Trials with a look so far", steps=True)


def draw_share_course(figure: Figure, result: TimeCourse) -> None:
    shares = result.table.filter(measure="share")
    if shares.is_empty():
        say(figure.subplots(), "Paint a region, or put objects in a scene, to follow its share of gaze.")
    else:
        _draw_places(figure, shares, value="value", label="Share of dwell (dotted: chance)", chance="chance")


def draw_time_course(figure: Figure, result: TimeCourse) -> None:
    parts = {
        label: rows for name, label in _COURSES.items() if len(rows := result.table.filter(measure=name))
    }
    panels = figure.subplots(max(len(parts), 1), sharex=True, squeeze=False)[:, 0]
    sides = result.table["side"].fill_null("").unique(maintain_order=True).to_list()
    for axes, (label, rows) in zip(panels, parts.items(), strict=False):
        named = rows.with_columns(name=pl.col("side").fill_null(""))
        add_curves(axes, named, sides, x="time_s", value="value", low="low", high="high", chance="chance")
        axes.set_title(label, loc="left")
    panels[0].set_ylim(bottom=0)
    panels[-1].set_xlabel("Time in the trial (s); 95% bands; dotted: chance")
    add_legend(figure, sides)


def draw_reliability(figure: Figure, result: Reliability) -> None:
    axes, curve, target = figure.subplots(), result.curve, result.parameters.target
    count, low, high = (curve[name].to_numpy() for name in ("observers", "low", "high"))
    axes.fill_between(count, low, high, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(count, curve["reliability"], color=BLUE, label="expected, with its 95% band")
    axes.plot(
        count,
        curve["split_half"].to_numpy(),
        "o",
        color=ORANGE,
        markersize=3.5,
        label="split halves, corrected",
    )
    axes.axhline(target, color=GREY, linewidth=0.8, linestyle="--")
    if (needed := result.summary["needed"][0]) is not None and needed <= np.max(count):
        axes.vlines(needed, 0, target, color=GREY, linewidth=0.8, linestyle="--")
        axes.annotate(f"{needed} reach {target:g}", (needed, target / 2), (4, 0), textcoords="offset points")
    axes.set(xlabel="Observers of each object and view", ylabel="Reliability", ylim=(0, 1))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside upper center", ncols=2, handlelength=1, columnspacing=1)


def place_panels(table: pl.DataFrame) -> tuple[pl.DataFrame, str, str]:
    """The table, and its columns that name the panels and the curves: places have a panel each only with sides."""
    is_region = pl.col("region").is_not_null()
    table = table.with_columns(
        whole=pl.when(is_region).then("object").otherwise("scene"),
        place=pl.when(is_region).then("region").otherwise("object"),
    )
    return (table, "whole,place", "side") if table["side"].count() else (table, "whole", "place")


def _draw_places(
    figure: Figure, table: pl.DataFrame, *, value: str, label: str, chance: str = "", steps: bool = False
) -> None:
    table, panel, by = place_panels(table)
    draw_curves(
        figure, table, x="time_s", value=value, low="low", high="high", by=by, panel=panel,
        x_label="Time in the trial (s)", label=label, chance=chance, steps=steps,
    )  # fmt: skip
    for axes in figure.axes:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(0, 1.02 if steps else None)
