"""A model's filters, a row per view, as in Table 2 of the GazeDPM paper."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.dpm.hog import in_full_channels
from gazecast.analysis.dpm.model import ORIENTATIONS, REACH_CELLS, Model, View
from gazecast.viewer.state.colours import GREY

_GLYPH_PX = 15


@dataclass(frozen=True)
class _Column:
    title: str
    pictures: list[Floats]
    """One per row."""
    colours: str
    has_parts: bool = False
    scale_ends: tuple[str, str] | None = None


def draw_filters(figure: Figure, model: Model, *, mirror_images: bool = False) -> None:
    """Of a vote, the first member. `model.members` has each as a model of its own."""
    rows = list(range(0, len(model.components), 1 if mirror_images else 2))
    views = [model.components[row] for row in rows]
    columns = _columns(model, rows)
    heights = [view.shape[0] for view in views]
    width = max(view.shape[1] for view in views)
    grid = figure.subplots(len(rows), len(columns), squeeze=False, height_ratios=heights)
    figure.set_layout_engine("compressed", w_pad=0.02, h_pad=0.02)
    for column, panels in zip(columns, grid.T, strict=True):
        top = max(float(np.nanmax(np.abs(picture))) for picture in column.pictures) or 1.0
        for axes, view, picture in zip(panels, views, column.pictures, strict=True):
            height, own_width = view.shape
            shown = axes.imshow(
                picture,
                cmap=column.colours,
                vmin=-top if column.colours == "RdBu_r" else 0,
                vmax=top,
                extent=(0, own_width, height, 0),
            )
            axes.set(xlim=((own_width - width) / 2, (own_width + width) / 2), xticks=[], yticks=[])
            axes.spines[:].set_visible(False)
            if column.has_parts:
                _outline_parts(axes, view)
        panels[0].set_title(column.title)
        if column.scale_ends:
            bar = figure.colorbar(
                shown, cax=panels[-1].inset_axes((0.08, -0.11, 0.84, 0.05)), location="bottom"
            )
            bar.set_ticks(
                shown.get_clim(), labels=[end.format(top) for end in column.scale_ends], size="small"
            )
            bar.ax.tick_params(length=0)
            bar.outline.set_linewidth(0.4)
            for text, side in zip(bar.ax.get_xticklabels(), ("left", "right"), strict=True):
                text.set(horizontalalignment=side)
    for axes, row in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(f"Comp. {row + 1}")


def filters_aspect(model: Model) -> float:
    """The height of the panels over their width, without mirror images."""
    shapes = model.root_shapes[::2]
    return float(shapes[:, 0].sum() / shapes[:, 1].max() / len(_columns(model, [0])))


def glyphs(weights: Floats) -> Floats:
    """Each cell as strokes along the edges that it likes, as bright as their weights."""
    by_orientation = in_full_channels(weights)[: 3 * ORIENTATIONS].reshape(
        3, ORIENTATIONS, *weights.shape[1:]
    )
    liking = np.maximum(by_orientation.max(axis=0), 0)
    y, x = np.mgrid[:_GLYPH_PX, :_GLYPH_PX] - _GLYPH_PX // 2
    angles = np.pi / ORIENTATIONS * np.arange(ORIENTATIONS)[:, None, None]
    strokes = np.clip(1.2 - np.abs(x * np.cos(angles) + y * np.sin(angles)), 0, 1) * (
        np.hypot(x, y) < _GLYPH_PX / 2
    )
    cells = (liking[:, :, None, :, None] * strokes[:, None, :, None, :]).max(axis=0)
    return np.asarray(cells.reshape(weights.shape[1] * _GLYPH_PX, -1))


def _columns(model: Model, rows: list[int]) -> list[_Column]:
    views, training = [model.components[row] for row in rows], model.training
    channels = range(model.gaze_channels)
    names = [(f" {channel + 1}" if len(channels) > 1 else "") for channel in channels]
    columns = []
    for channel in channels if training else ():
        assert training
        overall = [training.mean_density[channel]] * len(rows)
        given = [training.view_densities[row // 2][channel, :, :: -1 if row % 2 else 1] for row in rows]
        for title, pictures in (("overall", overall), ("given comp.", given)):
            columns.append(
                _Column(f"Density{names[channel]},\n{title}", pictures, "magma", False, ("0", "{:.2f}"))
            )
    columns.append(_Column("Gradient\nroot", [glyphs(view.root) for view in views], "gray"))
    if model.part_count:
        pictures = [_assembled(view, [glyphs(part) for part in view.parts], np.fmax) for view in views]
        columns.append(_Column("Gradient\nparts", [np.nan_to_num(own) for own in pictures], "gray", True))
    for channel in channels:
        at, ends = views[0].image_channels + channel, ("repels", "attracts")
        columns.append(
            _Column(f"Gaze{names[channel]}\nroot", [v.root[at] for v in views], "RdBu_r", False, ends)
        )
        if model.part_count:
            # Where parts overlap, a fixation counts for each of them.
            pictures = [_assembled(v, list(v.parts[:, at]), lambda a, b: np.nan_to_num(a) + b) for v in views]
            columns.append(_Column(f"Gaze{names[channel]}\nparts", pictures, "RdBu_r", True, ends))
    if model.part_count:
        pictures = [_assembled(view, _move_costs(view), np.fmin) for view in views]
        columns.append(_Column("Deformation\ncost", pictures, "viridis", True, ("0", "{:.2g}")))
    return columns


def _assembled(view: View, pictures: list[Floats], merge: Callable[[Floats, Floats], Floats]) -> Floats:
    """The parts' pictures at their anchors, and NaN between them."""
    height, width = pictures[0].shape
    per_cell = height // view.parts.shape[2]
    canvas = np.full(2 * per_cell * np.array(view.shape), np.nan)
    for (x, y), picture in zip(view.anchors * per_cell, pictures, strict=True):
        canvas[y : y + height, x : x + width] = merge(canvas[y : y + height, x : x + width], picture)
    return canvas


def _move_costs(view: View) -> list[Floats]:
    """For each part, the cost of moving its centre to each point of its reach."""
    rows, columns = (np.linspace(REACH_CELLS, -REACH_CELLS, 4 * cells) for cells in view.parts.shape[2:])
    return [
        np.polyval([*cost[:2], 0], columns) + np.polyval([*cost[2:], 0], rows)[:, None]
        for cost in view.deformation
    ]


def _outline_parts(axes: Axes, view: View) -> None:
    height, width = np.array(view.parts.shape[2:]) / 2
    for x, y in view.anchors / 2:
        axes.add_artist(Rectangle((x, y), width, height, fill=False, edgecolor=GREY, linewidth=0.6))
