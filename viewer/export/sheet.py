"""A page to draw on, in millimetres from its top left corner."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gazecast.analysis.core.arrays import Array
from gazecast.viewer.export.lettering import Line
from gazecast.viewer.plots.style import MM_PER_INCH
from gazecast.viewer.state.colours import LIGHT

_BASELINE = 0.76  # Of a line's height, from its top.
HAIRLINE_PT = 0.4


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


class Sheet:
    def __init__(self, width_mm: float, height_mm: float, dpi: float) -> None:
        self.height_mm = height_mm
        self.figure = Figure(figsize=(width_mm / MM_PER_INCH, height_mm / MM_PER_INCH), dpi=dpi)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width_mm), ylim=(height_mm, 0))
        self.axes.set_axis_off()

    def write(self, lines: list[Line], x: float, top: float, align: str = "center", **style: Any) -> None:
        for line in lines:
            y = top + _BASELINE * line.height_mm
            self.axes.text(x, y, line.text, ha=align, **_style_of(line), **style)
            top += line.height_mm

    def write_upwards(self, lines: list[Line], left: float, y: float) -> None:
        """Turned to be read from below, and centred on `y`."""
        for line in lines:
            x = left + _BASELINE * line.height_mm
            self.axes.text(
                x, y, line.text, ha="center", rotation=90, rotation_mode="anchor", **_style_of(line)
            )
            left += line.height_mm

    def picture(self, pixels: Array, box: Box) -> None:
        extent = box.left, box.left + box.width, box.top + box.height, box.top
        self.axes.imshow(pixels, extent=extent, aspect="auto", interpolation="none")

    def rectangle(self, box: Box, colour: Any) -> None:
        patch = Rectangle(
            box[:2], box.width, box.height, edgecolor=LIGHT.muted, linewidth=HAIRLINE_PT, zorder=2
        )
        patch.set_facecolor(colour)
        self.axes.add_artist(patch)


def _style_of(line: Line) -> dict[str, Any]:
    return {"size": line.size_pt, "color": LIGHT.muted if line.muted else LIGHT.text}
