"""Detections beside the fixation density, as in Figure 4 of the GazeDPM paper."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.dpm.evaluation import FALSE, IGNORED, TRUE
from gazecast.analysis.dpm.inspection import Findings, Inspection
from gazecast.viewer.state.colours import GREY, SKY, YELLOW

# Green and red as in the paper, bright enough for photographs. The line tells them apart without colour.
TRUE_COLOUR, FALSE_COLOUR = "#1fe08a", "#ff5c38"
_STYLES: dict[int | None, dict[str, Any]] = {
    TRUE: {"color": TRUE_COLOUR, "label": "True positive"},
    FALSE: {"color": FALSE_COLOUR, "linestyle": (0, (3, 1.2)), "label": "False positive"},
    IGNORED: {"color": GREY, "label": "Ignored (difficult)"},
    None: {"color": YELLOW, "label": "Detection"},
}
_TRUTH: dict[str, Any] = {"color": "white", "linewidth": 1, "linestyle": ":", "label": "Object"}
_PART: dict[str, Any] = {"color": SKY, "linewidth": 0.9, "label": "Part"}
_MOST_SIDE_PX = 1000


def draw_detections(
    figure: Figure,
    inspection: Inspection,
    threshold: float,
    *,
    parts: bool = True,
    chosen: tuple[str, int] = ("", 0),
) -> None:
    """Parts show on each model's best detection, or on the one `chosen` by the model's kind and its index."""
    panels = figure.subplots(1, len(inspection.findings) + bool(inspection.fixations), squeeze=False)[0]
    figure.set_layout_engine("compressed", w_pad=0.02, h_pad=0.02)
    legend: dict[str, dict[str, Any]] = {}
    for axes, findings in zip(panels, inspection.findings, strict=False):
        _photograph(axes, inspection.image, findings.kind)
        boxes = [(box, _TRUTH) for box in inspection.truth]
        index = chosen[1] if chosen[0] == findings.kind else 0
        for box, style in boxes + _labelled_boxes(axes, findings, threshold, index, parts):
            (x, y), (width, height) = box[:2] - 1, box[2:] - box[:2] + 1
            axes.add_artist(Rectangle((x, y), width, height, fill=False, **_edged(style)))
            legend[style["label"]] = style
    if inspection.fixations:
        axes, size = panels[-1], (len(inspection.image), inspection.image.shape[1])
        _photograph(
            axes, inspection.image, "Fixation density" + (" (simulated)" if inspection.simulated else "")
        )
        extent = (0, size[1], size[0], 0)
        axes.imshow(
            inspection.density,
            cmap="magma",
            vmin=0,
            vmax=1,
            alpha=0.7,
            extent=extent,
            interpolation="bilinear",
        )
        axes.scatter(
            *inspection.fixations.position_px.T, s=9, color="white", edgecolor="black", linewidth=0.4
        )
    handles = [Line2D([], [], **_edged(style)) for _, style in sorted(legend.items(), reverse=True)]
    # An empty legend still takes its room, so that the pictures hold still while the threshold moves.
    figure.legend(
        handles=handles or [Line2D([], [], alpha=0, label=" ")], loc="outside lower center", ncols=5
    )


def _labelled_boxes(
    axes: Axes, findings: Findings, threshold: float, chosen: int, parts: bool
) -> list[tuple[Floats, dict[str, Any]]]:
    """Write the scores, and return the boxes with their styles, the best last."""
    found = findings.detections
    if found is None or not (found.scores > threshold).any():
        text = textwrap.fill(findings.reason, 32) or "Nothing above the threshold"
        backing = {"facecolor": "black", "alpha": 0.65, "linewidth": 0}
        axes.text(
            0.5,
            0.06,
            text,
            transform=axes.transAxes,
            ha="center",
            color="white",
            bbox=backing,
            in_layout=False,
        )
        return []
    boxes = []
    for index in np.flatnonzero(found.scores > threshold)[::-1]:
        style = _STYLES[None if findings.outcomes is None else int(findings.outcomes[index])]
        if parts and index == chosen:
            boxes += [(box, _PART) for box in found.filter_boxes[index, 1:]]
        boxes.append((found.boxes[index], style | {"linewidth": 2.2 if index == chosen else 1.3}))
        axes.annotate(
            f"{index + 1}: {found.scores[index]:.3f}".replace("-", "−"),
            tuple(found.boxes[index, :2]),
            (2, -2),
            textcoords="offset points",
            va="top",
            color="black",
            size="small",
            bbox={"facecolor": style["color"], "linewidth": 0, "pad": 1},
            clip_on=True,
            in_layout=False,
        )
    return boxes


def _photograph(axes: Axes, image: Array, title: str) -> None:
    height, width = image.shape[:2]
    step = math.ceil(max(height, width) / _MOST_SIDE_PX)
    axes.imshow(image[::step, ::step], extent=(0, width, height, 0))
    axes.set(title=title, xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def _edged(style: dict[str, Any]) -> dict[str, Any]:
    """With a dark edge, so that the line shows on any ground."""
    edge = withStroke(linewidth=style.get("linewidth", 1.3) + 1, foreground="black", alpha=0.6)
    return style | {"path_effects": [edge]}
