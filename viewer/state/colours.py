"""Colour scales for maps, and the colours of the two themes.

A *layer* has a row of red, green, blue and opacity bytes for each vertex, and is laid `over` the object's surface.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.geometry.skin import CLAY
from gazecast.viewer.state.appearance import Appearance, Limits
from gazecast.viewer.state.map_choice import SurfaceMap

_VEIL = (104, 124, 156, 140)  # Over what has no value: cool and dull, as no colour scale is.
# Okabe and Ito's colours, which stay apart in every kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW = CATEGORIES = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442",
)  # fmt: skip
GREY = "#9aa0a8"
# Hits and regions lie on the heat, so they keep clear of yellow and red.
HIT_COLOURS = {"direct": "#35d6e8", "cone": "#9163f0", "miss": "#7d838d"}
REGION_COLOURS = (GREEN, BLUE, PURPLE, SKY, "#5e3c99", "#8ab800", "#404040")


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    scene: str
    border: str
    text: str
    muted: str
    accent: str
    selected: str


LIGHT = Theme("#f3f4f6", "#ffffff", "#ffffff", "#d5d9df", "#1d2330", "#5d6675", "#1a66d1", "#dbe8fb")
DARK = Theme("#23262d", "#1a1c21", "#15171b", "#393e48", "#e4e7ec", "#9ba3b1", "#6aa9ff", "#2b4468")


# These darken as they rise, so that they stay in order when their low end fades into a light surface.
_RAMPS = {
    "heat": ("#ffdf3d", "#fda521", "#f4661b", "#d4202c", "#8f0045"),
    "ice": ("#7df0dc", "#2cc4e0", "#1a8fe0", "#2f55cf", "#3a1a96"),
    "signed": ("#123f94", "#2f7fd0", "#7cc0ea", "#e4e0d9", "#f9a870", "#e0502e", "#9c0a2c"),
}
# The darkest part of these maps would hide the shading, and with it the shape.
_DARK_ENDS = {"magma": 0.27, "viridis": 0.14, "cividis": 0.12, "plasma": 0.08}
_FADE_SHARE = 0.42  # Of the scale, over which a map goes from clear to its full opacity.
_SIGNED_FADE_SHARE = 0.25  # Its colours are pale around zero as it is.
_EDGE_SHARE = 0.05  # The width of a threshold's edge. A sharp one would show the triangles.
_TINT_OPACITY = 0.5


@dataclass(frozen=True)
class ColourScale:
    """Equal scales draw equal values alike, and can share a colour bar."""

    name: str
    low: float
    high: float
    clipped: bool = False
    """Whether some values lie beyond the upper end, or beyond either if it is signed."""
    opacity: float = 1.0
    threshold: float = 0.0
    fade: bool = False

    @property
    def table(self) -> Array:
        """What a colour bar shows: 256 rows of red, green and blue bytes, as they look on clay."""
        return self.bar(CLAY)

    def bar(self, base: Array | Sequence[int]) -> Array:
        """The same on a surface of another colour."""
        return over(self._layer_table[:256], base)

    def gap_colour(self, base: Array | Sequence[int] = CLAY) -> Array:
        """How surface without a value looks."""
        return np.asarray(over(self._layer_table[256:], base)[0])

    def ticks(self, most_steps: int) -> dict[float, str]:
        """Round values within the scale, and their labels."""
        values = MaxNLocator(most_steps + 1, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        slack = 1e-9 * (self.high - self.low)
        inside = (float(value) + 0.0 for value in values if self.low - slack <= value <= self.high + slack)
        return {value: f"{value:.6g}".replace("e-0", "e-").replace("-", "−") for value in inside}

    def layer(self, values: Floats) -> Array:
        index = np.clip((values - self.low) * (255 / (self.high - self.low)) + 0.5, 0, 255)
        return self._layer_table.take(np.where(np.isnan(index), 256, index).astype(np.intp), axis=0)

    @cached_property
    def _layer_table(self) -> Array:
        """256 steps of the scale, and then the gap."""
        strength = np.abs(np.linspace(-1, 1, 256)) if self.name == "signed" else np.linspace(0, 1, 256)
        opacity = np.full(256, self.opacity)
        if self.fade:
            rise = np.minimum(strength / (_SIGNED_FADE_SHARE if self.name == "signed" else _FADE_SHARE), 1)
            opacity *= rise**2 * (3 - 2 * rise)
        if self.threshold:
            opacity *= np.clip((strength - self.threshold) / _EDGE_SHARE, 0, 1)
        steps = np.column_stack([_ramp(self.name), 255 * opacity])
        gap = np.multiply(_VEIL, (1, 1, 1, self.opacity))
        return np.vstack([steps, gap]).round().astype(np.uint8)


def scale_name(shown: SurfaceMap) -> str:
    """Maps with the same name here can share a scale and its limits. Each model's saliency has a range of its own."""
    return shown.title if shown.quantity == "saliency" else shown.quantity


def scale_for(
    maps: Sequence[SurfaceMap], appearance: Appearance | None = None, limits: Limits | None = None
) -> ColourScale:
    """One scale that suits all these maps. It is clear at its low end, at chance, or for signed maps at zero."""
    appearance, limits = appearance or Appearance(), limits or Limits()
    low, high, largest = _range_of(maps)
    if maps[0].chance:  # Stretched over the whole scale, a flat map's noise would look like a finding.
        low, high = maps[0].chance, max(high, 2 * maps[0].chance)
    low, high = low if limits.low is None else limits.low, high if limits.high is None else limits.high
    if maps[0].signed:
        high = abs(high) or 1.0
        low = -high
    elif high <= low and limits.high is None:
        high = low + max(1.0, abs(low))
    elif high <= low:
        low = 0.0 if high > 0 else high - max(1.0, abs(high))
    return ColourScale(
        "signed" if maps[0].signed else appearance.colours,
        low,
        high,
        high < largest,
        appearance.opacity_percent / 100,
        appearance.threshold_percent / 100,
        appearance.fade,
    )


def _range_of(maps: Sequence[SurfaceMap]) -> tuple[float, float, float]:
    """The ends that suit the values, and the largest value."""
    lows, highs, extremes = [], [], []
    for shown in maps:
        known = shown.values[np.isfinite(shown.values)]
        known = np.abs(known) if shown.signed else known
        if len(known) == 0:
            continue
        share = (0.97 if shown.signed else 0.997) if shown.has_outliers else 1.0
        low, high = np.quantile(known[:: len(known) // 50_000 + 1], [1 - share, share])
        extremes.append(float(known.max()))
        lows.append(float(low if known.min() < 0 or known.min() > extremes[-1] / 2 else 0.0))
        highs.append(float(high) if shown.has_outliers and high > lows[-1] else extremes[-1])
    return min(lows, default=0.0), max(highs, default=0.0), max(extremes, default=0.0)


def map_layer(shown: SurfaceMap, scale: ColourScale, values: Floats) -> Array:
    """The layer for some of the map's values. That of the bare shape is clear."""
    return scale.layer(values) if shown.quantity else np.zeros((len(values), 4), np.uint8)


def over(layer: Array, base: Array | Sequence[int] = CLAY) -> Array:
    """Red, green and blue bytes of a layer (..., 4) on one colour, or on one for each row. As in the views, in sRGB."""
    opacity = layer[..., 3:] / np.float32(255)
    return np.asarray(opacity * layer[..., :3] + (1 - opacity) * np.asarray(base) + 0.5).astype(np.uint8)


def blended(corners: Array, weights: Floats) -> Array:
    """A layer between the corners (n, 3, 4) of triangles. A clear corner lends no colour."""
    shares = weights * corners[..., 3]
    opacity = shares.sum(axis=1, keepdims=True)
    colours = np.einsum("nc,ncx->nx", shares, corners[..., :3]) / np.maximum(opacity, 1e-6)
    return np.hstack([colours, opacity]).round().astype(np.uint8)


def map_colours(
    shown: SurfaceMap, scale: ColourScale, values: Floats, base: Array | Sequence[int] = CLAY
) -> Array:
    """Some of the map's values as they look on the surface."""
    return over(map_layer(shown, scale, values), base)


def rgb(colour: str) -> Array:
    """'#rrggbb' as three bytes."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def region_colour(index: int) -> str:
    return REGION_COLOURS[index % len(REGION_COLOURS)]


def tinted(
    layer: Array, masks: Iterable[Bools], tints: Iterable[str] | None = None, opacity: float = _TINT_OPACITY
) -> Array:
    """The layer with a tint on top at each mask's vertices: the given one, or its colour as a region."""
    mixed = layer.copy()
    for mask, tint in zip(
        masks, map(region_colour, itertools.count()) if tints is None else tints, strict=False
    ):
        rows = np.flatnonzero(mask)
        below = (1 - opacity) * mixed[rows, 3:] / 255
        colours = (opacity * rgb(tint) + below * mixed[rows, :3]) / (opacity + below)
        mixed[rows] = np.column_stack([colours, 255 * (opacity + below)]).round()
    return mixed


@functools.cache
def _ramp(name: str) -> Array:
    steps = np.linspace(_DARK_ENDS.get(name, 0.0), 1, 256)
    if name in _RAMPS:
        return LinearSegmentedColormap.from_list(name, _RAMPS[name])(steps, bytes=True)[:, :3]
    return matplotlib.colormaps[name](steps, bytes=True)[:, :3]
