"""Publishable figures: a grid of objects by maps. The 3D views are pictures, and all else stays vector."""

import dataclasses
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
from PIL import Image

from gazecast.analysis.arrays import Array
from gazecast.analysis.errors import GazecastError, NotComputable
from gazecast.analysis.files.output import suffix_among
from gazecast.analysis.progress import Progress, portion, silent, steps
from gazecast.analysis.study.study import Study
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH, plot_style, save_figure
from gazecast.viewer.scene.marks import scanpath
from gazecast.viewer.scene.offscreen import Studio, studio
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import BLUE, LIGHT
from gazecast.viewer.state.content import Content, PanelContent, prepare
from gazecast.viewer.state.figure_spec import FigureSpec
from gazecast.viewer.state.look import panel_grid

MOST_PIXELS = 150_000_000
_LARGEST_RENDER_PX = 6000
_MM_PER_PT = MM_PER_INCH / 72


def write_figure(study: Study, spec: FigureSpec, path: Path | str, progress: Progress = silent) -> None:
    """Write the figure as PNG, TIFF, PDF or SVG, by the path's suffix."""
    path = Path(path)
    suffix_among(path, FIGURE_SUFFIXES)
    study.refuse_as_output(path)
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


def draw_figure(study: Study, spec: FigureSpec, progress: Progress = silent) -> Figure:
    """The figure, laid out in millimetres. Call it inside `plot_style`."""
    objects = [study.object_named(name) for name in spec.objects]
    page, grid = spec.page, _Grid.of(spec, study.settings.simulated)
    if grid.width_mm * grid.height_mm * (page.dpi / MM_PER_INCH) ** 2 > MOST_PIXELS:
        raise GazecastError(f"The figure would have over {MOST_PIXELS:,} pixels; lower its size or dpi.")
    figure = Figure(figsize=(grid.width_mm / MM_PER_INCH, grid.height_mm / MM_PER_INCH), dpi=page.dpi)
    with studio() as stage:
        for name, share in steps(objects, progress, "Drawing {}"):
            content = prepare(study, name, spec.look, share, strict=True)
            if len(objects) == 1 and all(panel.problem for panel in content.panels):
                raise NotComputable(content.panels[0].problem)
            camera = spec.cameras.get(name, content.home)
            for at, panel in enumerate(content.panels):
                row, column = grid.cell(objects.index(name), at)
                picture = _picture(stage, content, panel, camera, grid, page.dpi)
                axes = figure.add_axes(grid.picture_box(row, column))
                _draw_picture(axes, picture, content, panel, camera)
                letter = _letter(row * grid.columns + column) if page.letters else ""
                _draw_heading(axes, grid, letter, name if len(objects) > 1 else "", panel)
                if panel.map.quantity:
                    _draw_legend(figure.add_axes(grid.legend_box(row, column)), panel, grid)
    if study.settings.simulated:
        figure.text(
            0.995,
            0.8 / grid.height_mm,
            "Simulated data",
            ha="right",
            va="bottom",
            color=LIGHT.muted,
            style="italic",
            size="small",
        )
    return figure


@dataclasses.dataclass(frozen=True)
class _Grid:
    """Cells of a heading, a picture and a legend. Lengths are millimetres."""

    rows: int
    columns: int
    by_columns: bool
    width_mm: float
    line_mm: float
    picture_mm: float
    footer_mm: float

    @classmethod
    def of(cls, spec: FigureSpec, simulated: bool) -> "_Grid":
        page, objects, maps = spec.page, len(spec.objects), len(spec.look.panels)
        by_columns = objects > 1 and page.objects_in == "columns"
        rows, columns = (
            (maps, objects) if by_columns else (objects, maps) if objects > 1 else panel_grid(maps)
        )
        line_mm = 1.25 * page.font_pt * _MM_PER_PT
        grid = cls(rows, columns, by_columns, page.width_mm, line_mm, 0.0, line_mm * simulated)
        picture_mm = (page.height_mm - grid.height_mm) / rows if page.height_mm else 0.94 * grid.cell_mm
        if picture_mm < 5:
            raise GazecastError(
                "The figure has no room for its pictures; make it larger or its font smaller."
            )
        return dataclasses.replace(grid, picture_mm=picture_mm)

    @property
    def cell_mm(self) -> float:
        return self.width_mm / self.columns

    @property
    def row_mm(self) -> float:
        return self.picture_mm + 6.2 * self.line_mm

    @property
    def height_mm(self) -> float:
        return self.rows * self.row_mm + self.footer_mm

    @property
    def letters_per_line(self) -> int:
        return max(6, int(self.cell_mm / (0.47 * self.line_mm)))

    def cell(self, object_index: int, panel_index: int) -> tuple[int, int]:
        if self.by_columns:
            return panel_index, object_index
        return divmod(object_index * self.columns + panel_index, self.columns)

    def picture_box(self, row: int, column: int) -> tuple[float, float, float, float]:
        return self._box(row, column, 0.0, 2.4 * self.line_mm, self.cell_mm, self.picture_mm)

    def legend_box(self, row: int, column: int) -> tuple[float, float, float, float]:
        width_mm = min(0.7 * self.cell_mm, 55)
        top_mm = 2.7 * self.line_mm + self.picture_mm
        return self._box(row, column, (self.cell_mm - width_mm) / 2, top_mm, width_mm, 0.55 * self.line_mm)

    def _box(
        self, row: int, column: int, left: float, top: float, width: float, height: float
    ) -> tuple[float, float, float, float]:
        bottom = self.height_mm - row * self.row_mm - top - height
        return (
            (column * self.cell_mm + left) / self.width_mm,
            bottom / self.height_mm,
            width / self.width_mm,
            height / self.height_mm,
        )


def _picture(
    stage: Studio, content: Content, panel: PanelContent, camera: Camera, grid: _Grid, dpi: float
) -> Array:
    """Rendered at twice the size and reduced, which smooths edges on any renderer."""
    size = [max(1, round(side_mm / MM_PER_INCH * dpi)) for side_mm in (grid.cell_mm, grid.picture_mm)]
    factor = min(2, _LARGEST_RENDER_PX / max(size))
    stage.view.show(
        content.surface, panel, with_points=content.look.appearance.fixation_points, with_numbers=False
    )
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
    axes.set_axis_off()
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


def _draw_heading(axes: Axes, grid: _Grid, letter: str, object_name: str, panel: PanelContent) -> None:
    def write(text: str, lines_up: float, **style: Any) -> None:
        above = 1 + lines_up * grid.line_mm / grid.picture_mm
        fit = min(1.0, max(0.7, grid.letters_per_line / max(len(text) * 1.05, 1)))
        size = fit * grid.line_mm / (1.25 * _MM_PER_PT)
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

    write(f"{f'({letter}) ' * bool(letter)}{panel.map.title}", 1.4)
    write(" · ".join(filter(None, [object_name, panel.caption])), 0.4, color=LIGHT.muted)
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


def _draw_legend(axes: Axes, panel: PanelContent, grid: _Grid) -> None:
    scale, shown = panel.scale, panel.map
    colours = ScalarMappable(Normalize(scale.low, scale.high), ListedColormap(scale.table / 255))
    extend = ("both" if shown.signed else "max") if scale.clipped else "neither"
    bar = axes.figure.colorbar(colours, cax=axes, orientation="horizontal", extend=extend)
    bar.outline.set_visible(False)
    ticks = scale.ticks(3 if grid.letters_per_line > 36 else 2)
    bar.set_ticks(list(ticks), labels=list(ticks.values()), size="small")
    axes.tick_params(length=1.5, pad=1, width=0.4)
    has_gap = bool(np.isnan(shown.detail).any())
    label = f"{shown.quantity}; grey: {shown.gap}" if has_gap else shown.quantity
    fit = min(1.0, grid.letters_per_line / (0.9 * len(label)))
    bar.set_label(
        label, size=0.83 * fit * grid.line_mm / (1.25 * _MM_PER_PT), labelpad=1.5, color=LIGHT.muted
    )


def _letter(index: int) -> str:
    rounds, position = divmod(index, 26)
    return string.ascii_lowercase[position] * (rounds + 1)
