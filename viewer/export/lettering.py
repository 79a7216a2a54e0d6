"""Text that is measured and wrapped to its room, in millimetres. Use it inside `plot_style`."""

import re
from typing import NamedTuple

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from gazecast.analysis.core.errors import GazecastError
from gazecast.viewer.plots.style import MM_PER_INCH, SMALLEST_PT

MM_PER_PT = MM_PER_INCH / 72
_LINE_SPACING = 1.25


class NoRoom(GazecastError):
    """A figure whose text would have to be too small to print."""

    @classmethod
    def for_text(cls, text: str, room_mm: float, remedy: str = "") -> "NoRoom":
        return cls(
            f"'{text}' does not fit into {max(room_mm, 0):.0f} mm, even at {SMALLEST_PT:g} pt. "
            f"{remedy or 'Shorten it, put fewer pictures side by side, or make the figure wider'}."
        )


class Line(NamedTuple):
    text: str
    size_pt: float
    muted: bool = False

    @property
    def height_mm(self) -> float:
        return line_mm(self.size_pt)


def line_mm(size_pt: float) -> float:
    return _LINE_SPACING * MM_PER_PT * size_pt


def height_mm(lines: list[Line]) -> float:
    return sum(line.height_mm for line in lines)


def small_pt(font_pt: float) -> float:
    return max(round(0.85 * font_pt * 2) / 2, SMALLEST_PT)


def width_mm(text: str, size_pt: float) -> float:
    font = FontProperties(size=size_pt)
    return MM_PER_PT * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def wrapped(text: str, size_pt: float, room_mm: float, *, muted: bool = False) -> list[Line]:
    """Broken after spaces, hyphens and underscores, but not in "2 s". A word longer than the room sticks out."""
    lines: list[str] = []
    for word in re.split(r"(?<=[ _-])(?!(?<=\d )s\b)", " ".join(text.split())):
        if lines and width_mm((lines[-1] + word).strip(), size_pt) <= room_mm:
            lines[-1] += word
        elif word.strip():
            lines.append(word)
    return [Line(line.strip(" ·"), size_pt, muted) for line in lines if line.strip(" ·")]


def fitted(
    text: str, size_pt: float, room_mm: float, *, most_lines: int = 3, muted: bool = False
) -> list[Line]:
    """Wrapped, or else `NoRoom`."""
    lines = wrapped(text, size_pt, room_mm, muted=muted)
    if len(lines) > most_lines or any(width_mm(line.text, size_pt) > room_mm for line in lines):
        raise NoRoom.for_text(text, room_mm)
    return lines


def heading(text: str, font_pt: float, room_mm: float) -> list[Line]:
    """What follows the first ' · ' goes below, in smaller type."""
    first, _, rest = text.partition(" · ")
    return fitted(first, font_pt, room_mm) + fitted(
        rest, small_pt(font_pt), room_mm, most_lines=5, muted=True
    )


def sizes_to_try(font_pt: float) -> list[float]:
    """From the wanted size down to the smallest, since all of a figure's text shrinks together."""
    sizes = [max(font_pt, SMALLEST_PT)]
    while sizes[-1] > SMALLEST_PT:
        sizes.append(max(round(0.9 * sizes[-1] * 2) / 2, SMALLEST_PT))
    return sizes
