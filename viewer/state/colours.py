"""Colour scales for maps, and the colours of the two themes."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import matplotlib
import numpy as np
from matplotlib.ticker import MaxNLocator

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.viewer.state.map_choice import SurfaceMap

ColourMap: TypeAlias = Literal["magma", "viridis", "plasma", "cividis"]

PLASTER = (226, 220, 208)
NO_VALUE = (150, 156, 166)
# Okabe and Ito's colours, which stay apart in every kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW = CATEGORIES = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442",
)  # fmt: skip
GREY = "#9aa0a8"
HIT_COLOURS = {"direct": "#35d6e8", "cone": ORANGE, "miss": "#7d838d"}
REGION_COLOURS = (GREEN, SKY, YELLOW, "#ffffff", ORANGE, BLUE, PURPLE)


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


@dataclass(frozen=True)
class ColourScale:
    name: str
    low: float
    high: float
    clipped: bool = False
    """Whether some values lie beyond the ends."""

    @property
    def table(self) -> Array:
        """256 rows of red, green and blue bytes."""
        return _table(self.name)[:256]

    def ticks(self, most_steps: int) -> dict[float, str]:
        """Round values within the scale, and their labels."""
        values = MaxNLocator(most_steps + 1, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        slack = 1e-9 * (self.high - self.low)
        inside = (float(value) + 0.0 for value in values if self.low - slack <= value <= self.high + slack)
        return {value: f"{value:.6g}".replace("e-0", "e-").replace("-", "−") for value in inside}

    def colours(self, values: Floats) -> Array:
        index = np.clip((values - self.low) * (255 / (self.high - self.low)) + 0.5, 0, 255)
        return _table(self.name).take(np.where(np.isnan(index), 256, index).astype(np.intp), axis=0)


def scale_for(maps: Sequence[SurfaceMap], colour_map: ColourMap) -> ColourScale:
    """One scale that suits all these maps. Signed maps get a diverging one, centred at zero."""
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
    low, high = min(lows, default=0.0), max(highs, default=0.0)
    clipped = high < max(extremes, default=0.0)
    if maps[0].chance:  # Stretched over the whole scale, a flat map's noise would look like a finding.
        return ColourScale(colour_map, 0.0, max(high, 2 * maps[0].chance), clipped)
    if maps[0].signed:
        return ColourScale("coolwarm", -(high or 1.0), high or 1.0, clipped)
    return ColourScale(colour_map, low, high if high > low else low + max(1.0, abs(low)), clipped)


def map_colours(shown: SurfaceMap, scale: ColourScale, values: Floats) -> Array:
    """Colours for some of the map's values. A map of nothing is plain plaster."""
    return scale.colours(values) if shown.quantity else np.tile(np.array(PLASTER, np.uint8), (len(values), 1))


def rgb(colour: str) -> Array:
    """'#rrggbb' as three bytes."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def region_colour(index: int) -> str:
    return REGION_COLOURS[index % len(REGION_COLOURS)]


def tinted(colours: Array, masks: Iterable[Bools], tints: Iterable[str] | None = None) -> Array:
    """The colours with each mask's vertices half mixed with its tint, or with its colour as a region."""
    mixed = colours.copy()
    for mask, tint in zip(
        masks, map(region_colour, itertools.count()) if tints is None else tints, strict=False
    ):
        mixed[mask] = mixed[mask] // 2 + rgb(tint) // 2
    return mixed


@functools.cache
def _table(name: str) -> Array:
    # The darkest part of these maps would hide the shading, and with it the shape.
    start = {"magma": 0.27, "viridis": 0.14, "cividis": 0.12, "plasma": 0.08}.get(name, 0.0)
    colours = matplotlib.colormaps[name](np.linspace(start, 1, 256), bytes=True)[:, :3]
    return np.vstack([colours, NO_VALUE]).astype(np.uint8)
