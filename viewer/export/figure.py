"""Publishable figures: a grid of objects by maps. The 3D views are pictures, and all else stays vector."""

import contextlib
import io
import string
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined
from gazecast.analysis.core.output import suffix_among
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.viewer.export.grid import Grid
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH, plot_style, save_figure
from gazecast.viewer.scene.captions import name_places
from gazecast.viewer.scene.marks import scanpath
from gazecast.viewer.scene.offscreen import Studio, studio
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import BLUE, LIGHT, region_colour
from gazecast.viewer.state.content import Content, PanelContent, prepare, subject_named
from gazecast.viewer.state.figure_spec import FigureSpec

MOST_PIXELS = 150_000_000
_LARGEST_RENDER_PX = 6000


def write_figure(study: Study, spec: FigureSpec, path: Path | str, progress: Progress = silent) -> None:
    """Write a figure as PNG, TIFF, PDF or SVG, by the path's suffix. It needs no display.

    Each of the spec's objects or scenes gets each of its maps, with a heading and a colour bar. The size is the page's,
    in millimetres. In PDF and SVG all but the 3D pictures stays vector. On failure an earlier file stays whole.

    >>> spec = FigureSpec(objects=("cat", "bust"), look=Look.first(study), page=Page(width_mm=89, dpi=600))
    >>> write_figure(study, spec, "figure.pdf")
    """
    path = Path(path)
    suffix_among(path, FIGURE_SUFFIXES)
    refuse_as_output(study, path)
    with plot_style(font_pt=spec.page.font_pt):
        figure = draw_figure(study, spec, portion(progress, 0, 0.9))
        progress(0.9, "Writing the figure")
        save_figure(figure, path, spec.page.dpi, transparent=spec.page.background == "transparent")


def figure_png(study: Study, spec: FigureSpec, progress: Progress = silent) -> bytes:
    with plot_style(font_pt=spec.page.font_pt), io.BytesIO() as file:
        transparent = spec.page.background == "transparent"
        draw_figure(study, spec, progress).savefig(
            file, format="png", dpi=spec.page.dpi, transparent=transparent
        )
        return file.getvalue()


def draw_figure(
    study: Study, spec: FigureSpec, progress: Progress = silent, stage: Studio | None = None
) -> Figure:
    """The figure, laid out in millimetres. Call it inside `plot_style`."""
    objects = [subject_named(study, name) for name in spec.objects]
    page, grid = spec.page, Grid.of(spec, study.settings.simulated)
    if grid.width_mm * grid.height_mm * (page.dpi / MM_PER_INCH) ** 2 > MOST_PIXELS:
        raise GazecastError(f"The figure would have over {MOST_PIXELS:,} pixels; lower its size or dpi.")
    figure = grid.blank_figure(page.dpi)
    with contextlib.nullcontext(stage) if stage else studio() as stage:
        for name, share in steps(objects, progress, "Drawing {}"):
            content = prepare(study, name, spec.look, share, strict=True)
            if len(objects) == 1 and all(panel.problem for panel in content.panels):
                raise NotComputable(content.panels[0].problem)
            camera = (
                spec.cameras[name].scaled(study.surface(content.object_name).scale)
                if name in spec.cameras
                else content.home
            )
            for axes, panel in zip(frame_panels(figure, grid, content, objects), content.panels, strict=True):
                _draw_picture(
                    axes, _picture(stage, content, panel, camera, grid, page.dpi), content, panel, camera
                )
    return figure


def frame_panels(figure: Figure, grid: Grid, content: Content, objects: list[str]) -> list[Axes]:
    """Draw the headings and legends of one object's panels, and return the empty axes for their pictures."""
    pictures = []
    for at, panel in enumerate(content.panels):
        row, column = grid.cell(objects.index(content.title), at)
        axes = figure.add_axes(grid.picture_box(row, column))
        axes.set_axis_off()
        letter = _letter(row * grid.columns + column) if grid.lettered else ""
        _draw_heading(axes, grid, letter, content.title if len(objects) > 1 else "", panel)
        if panel.map.quantity:
            _draw_legend(figure.add_axes(grid.legend_box(row, column)), panel, grid)
        pictures.append(axes)
    if content.regions:
        patches = [
            Patch(facecolor=region_colour(at), edgecolor=LIGHT.muted, linewidth=0.3)
            for at in range(len(content.regions))
        ]
        pictures[0].legend(
            patches, list(content.regions), loc="upper left", fontsize="small", handlelength=1, borderpad=0
        )
    return pictures


def _picture(
    stage: Studio, content: Content, panel: PanelContent, camera: Camera, grid: Grid, dpi: float
) -> Array:
    """Rendered at twice the size and reduced, which smooths edges on any renderer."""
    size = [max(1, round(side_mm / MM_PER_INCH * dpi)) for side_mm in (grid.cell_mm, grid.picture_mm)]
    factor = min(2, _LARGEST_RENDER_PX / max(size))
    stage.view.show(content, panel, with_text=False)
    large = stage.photograph(camera, round(size[0] * factor), round(size[1] * factor))
    return np.asarray(Image.fromarray(large).reduce(2)) if factor == 2 else large


def _draw_picture(axes: Axes, picture: Array, content: Content, panel: PanelContent, camera: Camera) -> None:
    half_height, half_width = np.array(picture.shape[:2]) / (2 * camera.scale_px(*picture.shape[1::-1]))
    axes.imshow(
        picture,
        extent=(-half_width, half_width, -half_height, half_height),
        aspect="auto",
        interpolation="none",
    )
    if len(panel.exhibits) > 1:
        for exhibit, (x, y) in zip(panel.exhibits, camera.project(name_places(content, panel)), strict=True):
            is_chosen = exhibit.name == content.title
            style = {"color": LIGHT.accent, "weight": "bold"} if is_chosen else {"color": LIGHT.muted}
            axes.text(x, y, exhibit.name, None, ha="center", va="bottom", size="small", clip_on=True, **style)
    if panel.map.is_scanpath and panel.map.gaze:
        points, numbers = scanpath(panel.map.gaze, content.surface.mesh)
        for (x, y), number in zip(camera.project(points), numbers, strict=True):
            disc = {"boxstyle": "circle,pad=0.15", "facecolor": BLUE, "edgecolor": "white", "linewidth": 0.4}
            axes.text(
                x,
                y,
                str(number),
                ha="center",
                va="center",
                color="white",
                size="small",
                bbox=disc,
                clip_on=True,
            )


def _draw_heading(axes: Axes, grid: Grid, letter: str, object_name: str, panel: PanelContent) -> None:
    def write(text: str, lines_up: float, **style: Any) -> None:
        above = 1 + lines_up * grid.line_mm / grid.picture_mm
        fit = min(1.0, max(0.7, grid.letters_per_line / max(len(text) * 1.05, 1)))
        size = fit * grid.font_pt
        most = round(grid.letters_per_line / fit)
        axes.text(
            0.5,
            above,
            text if len(text) <= most else f"{text[: most - 1]}…",
            transform=axes.transAxes,
            ha="center",
            size=size,
            **style,
        )

    write(f"({letter}) {panel.map.title}" if letter else panel.map.title, 1.4)
    is_named = f"scene {object_name}" in panel.caption.split(" · ")
    write(panel.caption if is_named else joined(object_name, panel.caption), 0.4, color=LIGHT.muted)
    if panel.problem:
        wrapped = textwrap.fill(panel.problem, grid.letters_per_line, max_lines=3)
        axes.text(
            0.5,
            -0.01,
            wrapped,
            transform=axes.transAxes,
            ha="center",
            va="top",
            color=LIGHT.muted,
            size="small",
        )


def _draw_legend(axes: Axes, panel: PanelContent, grid: Grid) -> None:
    scale, shown = panel.scale, panel.map
    colours = ScalarMappable(Normalize(scale.low, scale.high), ListedColormap(scale.table / 255))
    extend = ("both" if shown.signed else "max") if scale.clipped else "neither"
    bar = axes.figure.colorbar(colours, cax=axes, orientation="horizontal", extend=extend)
    bar.outline.set_visible(False)
    ticks = scale.ticks(3 if grid.letters_per_line > 36 else 2)
    bar.set_ticks(list(ticks), labels=list(ticks.values()), size="small")
    axes.tick_params(length=1.5, pad=1, width=0.4)
    label = f"{shown.quantity}; grey: {shown.gap}" if panel.has_gap else shown.quantity
    fit = min(1.0, grid.letters_per_line / (0.9 * len(label)))
    bar.set_label(label, size=0.83 * fit * grid.font_pt, labelpad=1.5, color=LIGHT.muted)


def _letter(index: int) -> str:
    rounds, position = divmod(index, 26)
    return string.ascii_lowercase[position] * (rounds + 1)
