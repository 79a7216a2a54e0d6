"""Plots of samples and fixations, calibration errors, trials and data quality."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazecast.analysis.core.arrays import Floats, angle_deg
from gazecast.analysis.tracking.eye.detection import Detection
from gazecast.analysis.tracking.eye.validation import Validated
from gazecast.analysis.tracking.recording.model import angles_of
from gazecast.viewer.plots.style import Draw
from gazecast.viewer.state.colours import BLUE, GREEN, GREY, ORANGE, VERMILION

MOST_CALIBRATIONS = 12
_MOST_SAMPLES = 20_000


def labelled(draw: Draw, simulated: bool) -> Draw:
    """The drawing, marked if its data are simulated."""

    def marked(figure: Figure) -> None:
        draw(figure)
        figure.text(0.995, 0.01, "simulated", color=GREY, ha="right", va="bottom")

    return marked if simulated else draw


def draw_fixations(
    figure: Figure, found: Detection, vendor: Floats | None = None, span_s: tuple[float, float] | None = None
) -> None:
    """Samples and fixations in the visual field, as in Wang et al.'s Figure 2, and over time."""
    times = found.samples.time_s
    start_s, end_s = span_s or (times[0], times[-1])
    part = found.samples.between(start_s, end_s + 1e-9)
    every = len(part) // _MOST_SAMPLES + 1
    time_s, angles = part.time_s[::every], angles_of(part.values[::every])
    spans = np.column_stack([found.onset_s, found.duration_s])
    shown = _overlaps(spans, start_s, end_s)
    centres = angles_of(found.directions[shown])
    field, trace = figure.subplots(1, 2, width_ratios=(1, 2.3))
    field.plot(*angles.T, ".", color=GREEN, ms=2, alpha=0.6, mew=0)
    field.plot(*centres.T, color=VERMILION, lw=0.4, alpha=0.5)
    sizes = 30 + 120 * spans[shown, 1].clip(0, 1.5)
    field.scatter(
        centres[:, 0], centres[:, 1], sizes, facecolor="none", edgecolor=VERMILION, zorder=3, lw=1.4
    )
    field.set(xlabel="horizontal (°)", ylabel="vertical (°)")
    field.set_aspect("equal", adjustable="datalim")
    for column, (colour, name) in enumerate(((BLUE, "horizontal"), (ORANGE, "vertical"))):
        trace.plot(time_s, angles[:, column], ".", color=colour, ms=2.2, mew=0, label=name)
    across = trace.get_xaxis_transform()
    trace.broken_barh(
        spans[shown].tolist(), (0, 1), transform=across, color=VERMILION, alpha=0.16, lw=0, label="fixation"
    )
    if vendor is not None:
        theirs = vendor[_overlaps(vendor, start_s, end_s)].tolist()
        style = {"facecolor": GREY, "edgecolor": figure.get_facecolor(), "label": "tracker's own"}
        trace.broken_barh(theirs, (0.95, 0.05), transform=across, **style)
    trace.set(xlabel="time (s)", ylabel="angle (°)", xlim=(start_s, max(end_s, start_s + 0.01)))
    figure.legend(loc="outside upper right", ncols=4, markerscale=4, columnspacing=1, handlelength=1.2)


def draw_calibrations(figure: Figure, results: Mapping[str, Validated], limit_deg: float) -> None:
    """For each calibration, its targets and the gaze that it gave for them."""
    titles = list(results)[:MOST_CALIBRATIONS]
    if not titles:
        return
    width, height = figure.get_size_inches()
    rows = int(np.clip(round(np.sqrt(1.3 * len(titles) * height / width)), 1, len(titles)))
    grid = figure.subplots(rows, -(-len(titles) // rows), squeeze=False).ravel()
    for axes, title in zip(grid, titles, strict=False):
        _draw_errors(axes, results[title], title, limit_deg)
    for axes in grid[len(titles) :]:
        axes.set_axis_off()
    more = f" · the first {len(titles)} of {len(results)}" if len(results) > len(titles) else ""
    figure.supxlabel(f"degrees · + target, ● gaze, orange beyond {limit_deg:g}°{more}", size="medium")


def draw_quality(figure: Figure, trials: pl.DataFrame, limit_deg: float) -> None:
    """One dot for each trial, by observer. Excluded trials are grey crosses."""
    measures = {
        "accuracy_deg": "accuracy (°)",
        "precision_deg": "precision (°)",
        "data_loss": "data loss (%)",
    }
    measures = {name: title for name, title in measures.items() if trials[name].count()} or {
        "fixations": "fixations"
    }
    observers = trials["observer"].unique(maintain_order=True).to_list()
    place = trials["observer"].cast(pl.Enum(observers)).to_physical().to_numpy()
    place = place + np.random.default_rng(0).uniform(-0.15, 0.15, len(trials))
    out, every = trials["excluded"].to_numpy(), len(observers) * len(measures) // 40 + 1
    for axes, (name, title) in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures.items(), strict=True
    ):
        values = trials[name].cast(float).to_numpy() * (100 if name == "data_loss" else 1)
        axes.plot(place[~out], values[~out], "o", color=BLUE, ms=4, alpha=0.7, mew=0, clip_on=False)
        axes.plot(place[out], values[out], "x", color=GREY, ms=4, clip_on=False)
        if name == "accuracy_deg":
            axes.axhline(limit_deg, color=VERMILION, lw=0.8, ls="--")
        axes.set_xticks(
            range(0, len(observers), every), observers[::every], rotation=90 * (len(observers) > 5)
        )
        axes.set(title=title, xlim=(-0.5, len(observers) - 0.5), ylim=(0, 1.1 * axes.get_ylim()[1]))


def _overlaps(spans: Floats, start_s: float, end_s: float) -> Floats:
    return np.asarray((spans[:, 0] <= end_s) & (spans.sum(axis=1) >= start_s))


def _draw_errors(axes: Axes, result: Validated, title: str, limit_deg: float) -> None:
    if result.accuracy_deg is None:
        axes.set_title(f"{title}\nno result")
        axes.set_axis_off()
        return
    truth, gaze = angles_of(result.truth), angles_of(result.gaze)
    beyond = angle_deg(result.truth, result.gaze) > limit_deg
    axes.plot(*np.stack([truth, gaze]).transpose(2, 0, 1), color=GREY, lw=0.8)
    axes.plot(*truth.T, "+", color=GREY, ms=7)
    axes.scatter(
        gaze[:, 0], gaze[:, 1], s=14, color=np.where(beyond, VERMILION, BLUE).tolist(), zorder=3, lw=0
    )
    verdict = "failed" if result.fault(limit_deg) else "passed"
    axes.set_title(f"{title}\n{result.accuracy_deg:.2f}°, {verdict}")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.1)
