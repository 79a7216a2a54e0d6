"""A figure's pictures as a table, the scales that they share, and the headings that tell them apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gazecast.analysis.core.errors import joined
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import scale_for, scale_name
from gazecast.viewer.state.content import Content, PanelContent


@dataclass(frozen=True, eq=False)
class Cell:
    content: Content
    panel: PanelContent
    camera: Camera
    aspect: float
    """The width per height that its picture wants."""
    labels: tuple[str, ...]
    """All that a title of its own would say."""
    bar: object
    """Equal in cells that share a colour bar. None where there is no map."""


@dataclass
class Wording:
    """The user's words for the automatic texts. It notes which texts a figure has."""

    own: Mapping[str, str] = field(default_factory=dict)
    own_title: str | None = None
    automatic: dict[str, None] = field(default_factory=dict)
    automatic_title: str = ""

    def title(self, text: str) -> str:
        self.automatic_title = text
        return self.own.get(text, text) if self.own_title is None else self.own_title

    def __call__(self, text: str) -> str:
        if text:
            self.automatic[text] = None
        return self.own.get(text, text)


@dataclass(frozen=True)
class Headings:
    title: str
    columns: list[str]
    rows: list[str]
    notes: dict[Cell, str]
    """What holds for one picture only."""


def cell_of(content: Content, at: int, camera: Camera, aspect: float, name: str = "", side: str = "") -> Cell:
    """The picture of the content's panel `at`. Its labels hold the object's `name` and the `side`, if given."""
    panel = content.panels[at]
    details = [part for part in panel.caption.split(" · ") if part != f"scene {name}"]
    labels = tuple(filter(None, (name, panel.map.title, side, *details)))
    bar = (scale_name(panel.map), panel.scale) if panel.map.quantity else None
    return Cell(content, panel, camera, aspect, labels, bar)


def on_shared_scales(contents: Sequence[Content]) -> list[Content]:
    """With one scale for all maps of one quantity, or of one model, on all the objects."""
    look = contents[0].look
    if not look.appearance.shared_scale:
        return list(contents)
    panels = [panel for content in contents for panel in content.panels]
    maps = [exhibit.map for panel in panels for exhibit in panel.exhibits if exhibit.map.quantity]
    scales = {
        name: scale_for(
            [one for one in maps if scale_name(one) == name], look.appearance, look.limits.get(name)
        )
        for name in {scale_name(one) for one in maps}
    }

    def shared(panel: PanelContent) -> PanelContent:
        scale = scales.get(scale_name(panel.map), panel.scale)
        return panel if scale == panel.scale else panel.with_scale(scale)

    return [replace(content, panels=[shared(panel) for panel in content.panels]) for content in contents]


def headings_of(table: Sequence[Sequence[Cell]]) -> Headings:
    """Each label is said once, as high up as it holds: for all pictures, a column, a row, or one picture."""
    title = _common([cell for row in table for cell in row], but=())
    columns = [_common(column, but=title) for column in zip(*table, strict=True)]
    rows = [_common(row, but=title) for row in table]
    notes = {
        cell: joined(*_common([cell], but=[*title, *of_row, *of_column]))
        for row, of_row in zip(table, rows, strict=True)
        for cell, of_column in zip(row, columns, strict=True)
    }
    return Headings(joined(*title), [joined(*one) for one in columns], [joined(*one) for one in rows], notes)


def _common(cells: Sequence[Cell], but: Iterable[str]) -> list[str]:
    shared = set.intersection(*(set(cell.labels) for cell in cells)).difference(but)
    return [label for label in cells[0].labels if label in shared]
