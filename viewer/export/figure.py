"""Publishable figures: objects by maps by sides, and plots. The 3D views are pictures, and all else stays vector."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from matplotlib.text import Text
from PIL import Image

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.core.errors import GazecastError, NotComputable, joined, listed
from gazecast.analysis.core.output import suffix_among
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.viewer.export.cells import Cell, Wording, cell_of, on_shared_scales
from gazecast.viewer.export.composition import Composition, compose
from gazecast.viewer.export.lettering import MM_PER_PT, NoRoom, small_pt, width_mm
from gazecast.viewer.export.sheet import Box, Sheet
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH, SMALLEST_PT, plot_style, save_figure
from gazecast.viewer.scene.captions import name_places, names_in_sight
from gazecast.viewer.scene.marks import scanpath
from gazecast.viewer.scene.offscreen import Studio, studio
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import BLUE, LIGHT, scale_name
from gazecast.viewer.state.content import Content, Exhibit, PanelContent, prepare, subject_named
from gazecast.viewer.state.figure_cameras import cameras_for
from gazecast.viewer.state.figure_spec import FigureSpec
from gazecast.viewer.state.fonts import missing_signs
from gazecast.viewer.state.framing import outline_of

_LARGEST_RENDER_PX = 6000
_STEEP = 0.7  # The sine of a camera's elevation from which a name above an object would lie on it.
_ASPECTS = 0.7, 3.0  # A narrower cell has no room for its heading, and a wider one squeezes its neighbours.


@dataclass(frozen=True)
class Preview:
    wording: Wording
    notes: list[str]
    png: bytes = b""
    """Empty if the text cannot fit. The note then says what would help."""
    height_mm: float = 0.0
    font_pt: float = 0.0


def write_figure(study: Study, spec: FigureSpec, path: Path | str, progress: Progress = silent) -> list[str]:
    """Write a figure as PNG, TIFF, PDF or SVG, by the path's suffix. It needs no display.

    Each of the spec's objects or scenes gets each of its maps from each of its sides, under row and column headings,
    with one colour bar for each scale. The size is the page's, in millimetres. Text shrinks to fit, but never under
    6 pt: a figure that would need that is a `GazecastError`, which says what would help. In PDF and SVG all but the 3D
    pictures stays vector. On failure an earlier file stays whole.

    It returns notes on what differs from the spec, such as smaller text or a heading that replaced nothing.

    >>> spec = FigureSpec(objects=("cat",), look=Look(), sides=("front", "left", "back"), page=Page(width_mm=89))
    >>> write_figure(study, spec, "figure.pdf")
    """
    path = Path(path)
    suffix_among(path, FIGURE_SUFFIXES)
    refuse_as_output(study, path)
    wording = Wording(spec.headings, spec.title)
    with _drawn(study, spec, wording, portion(progress, 0, 0.9)) as drawn:
        progress(0.9, "Writing the figure")
        save_figure(
            drawn.sheet.figure, path, spec.page.dpi, transparent=spec.page.background == "transparent"
        )
    notes, texts = _notes(drawn, spec), list(filter(None, [wording.automatic_title, *wording.automatic]))
    if unused := [text for text in spec.headings if text not in texts]:
        notes.append(f"There is no heading {listed(unused)} to replace; there are {listed(texts, 30)}.")
    scales = {scale_name(cell.panel.map): None for cell in drawn.boxes if cell.panel.map.quantity}
    if unused := [name for name in spec.look.limits if name not in scales]:
        notes.append(f"The limits for {listed(unused)} have no effect; the scales are {listed(scales)}.")
    return notes


def preview_figure(study: Study, spec: FigureSpec, progress: Progress = silent) -> Preview:
    wording = Wording(spec.headings, spec.title)
    try:
        with _drawn(study, spec, wording, progress) as drawn, io.BytesIO() as file:
            drawn.sheet.figure.savefig(
                file,
                format="png",
                dpi=spec.page.dpi,
                transparent=spec.page.background == "transparent",
                pil_kwargs={"compress_level": 1},
            )
            return Preview(
                wording, _notes(drawn, spec), file.getvalue(), drawn.sheet.height_mm, drawn.font_pt
            )
    except NoRoom as error:  # The user may shorten the text, and so needs to know it.
        return Preview(wording, [str(error)])


def photograph(
    stage: Studio,
    content: Content,
    panel: PanelContent,
    camera: Camera,
    size_px: tuple[int, int],
    *,
    with_text: bool = False,
) -> Array:
    """Rendered at twice the size and reduced, which smooths edges on any renderer."""
    factor = min(2, _LARGEST_RENDER_PX / max(size_px))
    stage.view.show(content, panel, with_text=with_text)
    large = stage.photograph(camera, round(size_px[0] * factor), round(size_px[1] * factor))
    return np.asarray(Image.fromarray(large).reduce(2)) if factor == 2 else large


@contextlib.contextmanager
def _drawn(study: Study, spec: FigureSpec, wording: Wording, progress: Progress) -> Iterator[Composition]:
    """The figure, within the style that saving it needs."""
    if spec.page.font.casefold() not in map(str.casefold, font_manager.get_font_names()):
        raise GazecastError(
            f"The font '{spec.page.font}' was not found; choose another, such as DejaVu Sans."
        )
    table = _table(_contents(study, spec, portion(progress, 0, 0.4)), spec)
    plots, is_part = [], any(spec.look.choice(at).selection.chosen for at in range(len(spec.look.panels)))
    for choice, share in steps(spec.plots, portion(progress, 0.4, 0.6)):
        from gazecast.viewer.export.plot_panels import plot_panel

        plots.append(plot_panel(study, choice, share, beside_a_part=is_part))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # A note names them all at once.
        drawn = compose(table, plots, spec.page, wording, portion(progress, 0.6, 0.65))
        with plot_style(font_pt=drawn.font_pt, font=spec.page.font):
            _add_pictures(drawn, spec.page.dpi, portion(progress, 0.65, 1))
            yield drawn


def _add_pictures(drawn: Composition, dpi: int, progress: Progress) -> None:
    with studio() as stage:
        for cell, _ in steps(list(drawn.boxes), progress, "Drawing the pictures"):
            box = drawn.boxes[cell]
            width_px, height_px = (max(1, round(mm / MM_PER_INCH * dpi)) for mm in box[2:])
            pixels = photograph(stage, cell.content, cell.panel, cell.camera, (width_px, height_px))
            drawn.sheet.picture(pixels, box)
            _write_on_picture(drawn.sheet, cell, box, small_pt(drawn.font_pt))


def _contents(study: Study, spec: FigureSpec, progress: Progress) -> list[Content]:
    names = list(dict.fromkeys(subject_named(study, name) for name in spec.objects))
    contents = [
        prepare(study, name, spec.look, share, strict=True)
        for name, share in steps(names, progress, "Drawing {}")
    ]
    if len(contents) == 1 and all(panel.problem for panel in contents[0].panels):
        raise NotComputable(contents[0].panels[0].problem)
    # Where one object's gaze gave way to preference, the others' follows, or they could not share a scale.
    if stand_ins := {
        at: one.map.stands_in for own in contents for at, one in enumerate(own.panels) if one.map.stands_in
    }:
        look = spec.look
        for at, name in stand_ins.items():
            look = look.with_panel(at, look.panels[at].changed(name=name, automatic=False))
        contents = [
            prepare(study, own.title, look, portion(progress, 1, 1), strict=True) if len(own.gaze) else own
            for own in contents
        ]
    return on_shared_scales(contents)


def _table(contents: list[Content], spec: FigureSpec) -> list[list[Cell]]:
    """One object has its maps in rows and its sides in columns. Several have a column, or a row, each."""
    sides, by_object = list(dict.fromkeys(spec.sides)), []
    for content in contents:
        own = content.home
        if saved := spec.cameras.get(content.title):
            own = saved.scaled(content.study.surface(content.object_name).scale)
        name, cells = content.title if len(contents) > 1 else "", []
        seen_from = list(zip(sides, cameras_for(content, sides, own), strict=True))
        for at, (side, camera) in itertools.product(range(len(content.panels)), seen_from):
            label = "" if sides == ["camera"] else "Own view" if side == "camera" else side.capitalize()
            cells.append(cell_of(content, at, camera, float(np.clip(camera.aspect, *_ASPECTS)), name, label))
        by_object.append(cells)
    if len(contents) > 1:
        return (
            by_object
            if spec.page.objects_in == "rows"
            else [list(row) for row in zip(*by_object, strict=True)]
        )
    (cells,) = by_object
    return (
        [cells[at : at + len(sides)] for at in range(0, len(cells), len(sides))]
        if len(sides) > 1
        else [cells]
    )


def _write_on_picture(sheet: Sheet, cell: Cell, box: Box, size_pt: float) -> None:
    """A scene's names and a scanpath's numbers, as text."""
    content, panel = cell.content, cell.panel

    def on_page(places: Floats) -> Iterator[tuple[int, float, float]]:
        """The number of each of the camera's places that is in the picture, and where it is on the page."""
        unit_mm = min(box.height, box.width / cell.camera.aspect) / 2
        for at, (right, up) in enumerate(unit_mm * places):
            if abs(right) <= box.width / 2 and abs(up) <= box.height / 2:
                yield at, box.middle[0] + right, box.middle[1] - up

    if len(panel.exhibits) > 1:
        places, in_sight = _name_places(cell)
        written: list[tuple[float, float, float]] = []
        nearest_first = sorted(on_page(places), key=lambda place: _depth(cell, panel.exhibits[place[0]]))
        for at, x, y in nearest_first:
            name = panel.exhibits[at].name
            half_mm = width_mm(name, size_pt) / 2
            x = min(max(x, box.left + half_mm), box.left + box.width - half_mm)
            is_taken = any(
                abs(x - other_x) < half_mm + other_half_mm and abs(y - other_y) < MM_PER_PT * size_pt
                for other_x, other_y, other_half_mm in written
            )
            if is_taken or not in_sight[at]:
                continue
            written.append((x, y, half_mm))
            colour = LIGHT.accent if name == content.title else LIGHT.muted
            sheet.axes.text(x, y, name, ha="center", va="bottom", size=size_pt, color=colour)
    if panel.map.is_scanpath and panel.map.gaze:
        points, numbers = scanpath(panel.map.gaze, content.surface.mesh)
        disc = {"boxstyle": "circle,pad=0.15", "facecolor": BLUE, "edgecolor": "white", "linewidth": 0.4}
        for at, x, y in on_page(cell.camera.project(points)):
            sheet.axes.text(
                x, y, str(numbers[at]), ha="center", va="center", color="white", size=size_pt, bbox=disc
            )


def _depth(cell: Cell, exhibit: Exhibit) -> float:
    return float(transformed(exhibit.transform, exhibit.surface.mesh.centre) @ cell.camera.frame[2])


def _name_places(cell: Cell) -> tuple[Floats, Bools]:
    """Just above each object in the picture, and whether no other hides that place."""
    content, panel, camera = cell.content, cell.panel, cell.camera
    if abs(camera.frame[2] @ content.home.up) < _STEEP:
        return camera.project(name_places(content, panel)), names_in_sight(content, panel, camera)
    outlines = [
        camera.project(transformed(one.transform, outline_of(one.surface.mesh))) for one in panel.exhibits
    ]
    places = [((own[:, 0].min() + own[:, 0].max()) / 2, own[:, 1].max()) for own in outlines]
    return np.array(places), np.ones(len(places), bool)


def _notes(drawn: Composition, spec: FigureSpec) -> list[str]:
    notes = [
        joined(cell.content.title, cell.panel.problem, by=": ") for cell in drawn.boxes if cell.panel.problem
    ]
    notes += [note for cell in drawn.boxes for note in cell.content.colour_notes]
    texts = drawn.sheet.figure.findobj(Text)
    if missing := missing_signs(
        "".join(text.get_text() for text in texts), drawn.sheet.axes.title.get_fontfamily()
    ):
        notes.append(f"The font lacks {listed(missing)}; choose one that has all of the text's signs.")
    if spec.page.font_pt < SMALLEST_PT:
        notes.append(f"The text is set at {SMALLEST_PT:g} pt, the smallest that journals accept.")
    elif drawn.font_pt < spec.page.font_pt:
        notes.append(
            f"The text is set at {drawn.font_pt:g} pt, since it does not fit at {spec.page.font_pt:g} pt."
        )
    return list(dict.fromkeys(notes))
