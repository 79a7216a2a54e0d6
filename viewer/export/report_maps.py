"""The report's maps. Only the 3D pictures are images: headings and colour bars are the page's own."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import joined
from gazecast.analysis.core.parallel import spans
from gazecast.analysis.core.progress import Progress, portion, steps
from gazecast.analysis.study.by_object import each_object, objects_at_once
from gazecast.analysis.study.study import Study
from gazecast.viewer.export.figure import photograph
from gazecast.viewer.scene.offscreen import Studio
from gazecast.viewer.state.colours import ColourScale, over
from gazecast.viewer.state.content import Content, PanelContent, prepare
from gazecast.viewer.state.figure_cameras import cameras_for
from gazecast.viewer.state.look import Look

_PICTURE_PX = 360
_WHITE = 255, 255, 255
_BAR_STEPS = 18
_BAR_LETTERS = 18  # That fit below the narrowest bar.


@dataclass(frozen=True)
class MapPicture:
    title: str
    caption: str
    source: str
    """A data URI."""
    quantity: str
    """Empty where there is no map, and so no bar."""
    bar: list[str]
    """Its colours, evenly spaced."""
    ticks: dict[float, str]
    """By their place along the bar, in percent."""
    clipped: bool
    gap: str
    gap_colour: str


def map_pictures(
    stage: Studio, study: Study, names: Sequence[str], look: Look, progress: Progress
) -> dict[str, list[MapPicture]]:
    """By object. The arrays of only a few objects are held at a time."""

    @cache.passing()
    def prepared(name: str, share: Progress) -> Content:
        return prepare(study, name, look, share, strict=True)

    def of_some(some: Sequence[str], share: Progress) -> dict[str, list[MapPicture]]:
        contents = each_object(study, some, prepared, portion(share, 0, 0.6))
        return {one.title: _pictures_of(stage, one) for one, _ in steps(contents, portion(share, 0.6, 1))}

    pictures: dict[str, list[MapPicture]] = {}
    for span, share in steps(spans(len(names), objects_at_once(study, names)), progress):
        pictures |= of_some(names[span], share)
    return pictures


@cache.passing()
def _pictures_of(stage: Studio, content: Content) -> list[MapPicture]:
    (camera,) = cameras_for(content, ["camera"], content.home)
    size_px = _PICTURE_PX, round(_PICTURE_PX / max(camera.aspect, 1))
    return [
        _described(
            panel,
            photograph(stage, content, panel, camera, size_px, with_text=True),
            content.colour_notes if panel is content.panels[0] else (),
        )
        for panel in content.panels
    ]


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _described(panel: PanelContent, pixels: Array, notes: Sequence[str]) -> MapPicture:
    with io.BytesIO() as file:
        Image.fromarray(over(pixels, _WHITE)).save(file, "webp", quality=90, method=2)
        source = data_uri("image/webp", file.getvalue())
    scale = panel.scale
    colours = scale.bar(panel.base_colour)[np.linspace(0, 255, _BAR_STEPS).astype(int)]
    return MapPicture(
        panel.map.title,
        joined(panel.problem or panel.caption, *notes),
        source,
        panel.map.quantity,
        [_css(colour) for colour in colours],
        {
            round(100 * (value - scale.low) / (scale.high - scale.low), 1): text
            for value, text in _ticks(scale).items()
        },
        scale.clipped,
        panel.map.gap if panel.has_gap else "",
        _css(scale.gap_colour(panel.base_colour)),
    )


def _ticks(scale: ColourScale) -> dict[float, str]:
    ticks = scale.ticks(2)
    if len("".join(ticks.values())) <= _BAR_LETTERS:
        return ticks
    return {value: text for value, text in ticks.items() if value in (min(ticks), 0, max(ticks))}


def _css(colour: Array) -> str:
    return f"#{colour.astype(np.uint8).tobytes().hex()}"
