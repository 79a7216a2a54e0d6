"""The layout of a figure or a video frame."""

import dataclasses

from matplotlib.figure import Figure

from gazecast.analysis.core.errors import GazecastError
from gazecast.viewer.plots.style import MM_PER_INCH
from gazecast.viewer.state.colours import LIGHT
from gazecast.viewer.state.figure_spec import FigureSpec
from gazecast.viewer.state.look import panel_grid

_LINE_MM_PER_PT = 1.25 * MM_PER_INCH / 72


@dataclasses.dataclass(frozen=True)
class Grid:
    """Cells of a heading, a picture and a legend. Lengths are millimetres."""

    rows: int
    columns: int
    by_columns: bool
    lettered: bool
    width_mm: float
    line_mm: float
    picture_mm: float
    footer_mm: float
    """Room for saying that the data are simulated."""

    @classmethod
    def of(cls, spec: FigureSpec, simulated: bool) -> "Grid":
        page, objects, maps = spec.page, len(spec.objects), len(spec.look.panels)
        by_columns = objects > 1 and page.objects_in == "columns"
        rows, columns = (
            (maps, objects) if by_columns else (objects, maps) if objects > 1 else panel_grid(maps)
        )
        line_mm = page.font_pt * _LINE_MM_PER_PT
        grid = cls(
            rows,
            columns,
            by_columns,
            page.letters and rows * columns > 1,
            page.width_mm,
            line_mm,
            0.0,
            line_mm if simulated else 0.0,
        )
        picture_mm = (page.height_mm - grid.height_mm) / rows if page.height_mm else 0.94 * grid.cell_mm
        if picture_mm < 5:
            raise GazecastError(
                "The figure has no room for its pictures; make it larger or its font smaller."
            )
        return dataclasses.replace(grid, picture_mm=picture_mm)

    @property
    def font_pt(self) -> float:
        return self.line_mm / _LINE_MM_PER_PT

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

    def blank_figure(self, dpi: float) -> Figure:
        figure = Figure(figsize=(self.width_mm / MM_PER_INCH, self.height_mm / MM_PER_INCH), dpi=dpi)
        if self.footer_mm:
            figure.text(
                0.995,
                0.8 / self.height_mm,
                "Simulated data",
                ha="right",
                va="bottom",
                color=LIGHT.muted,
                style="italic",
                size="small",
            )
        return figure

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
