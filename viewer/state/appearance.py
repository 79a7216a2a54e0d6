"""How maps are laid on the objects."""

from typing import Literal, Self, TypeAlias, get_args

from pydantic import model_validator

from gazecast.analysis.core.parameters import Parameters, Record, parameter

ColourMap: TypeAlias = Literal["heat", "ice", "magma", "viridis", "plasma", "cividis"]
COLOUR_MAPS: tuple[ColourMap, ...] = get_args(ColourMap)


class Appearance(Parameters):
    """A map is a translucent layer on the object's own colours, or on light clay.

    >>> Appearance(colours="viridis", opacity_percent=100, fade=False)  # A map that covers the object.
    """

    colours: ColourMap = parameter(
        "heat", "colours", "Each runs in order of lightness. Use ice on red or yellow objects."
    )
    opacity_percent: float = parameter(
        90.0, "opacity", "How much the map's high values cover the object.", unit="%", ge=0, le=100
    )
    threshold_percent: float = parameter(
        0.0,
        "threshold",
        "Leave the surface bare below this share of the colour scale.",
        unit="%",
        ge=0,
        le=95,
    )
    shading_percent: float = parameter(
        70.0,
        "shading",
        "The depth of the shadows. At 0, colours are as in the colour bar.",
        unit="%",
        ge=0,
        le=100,
    )
    fade: bool = parameter(True, "fade low values", "Let low values fade into the surface.")
    own_colours: bool = parameter(
        True, "object's own colours", "Show the mesh file's texture or colours in place of clay."
    )
    shared_scale: bool = parameter(True, "shared scale", "One colour scale for all gaze maps.")
    fixation_points: bool = parameter(False, "fixation points", "Mark each fixation on the gaze maps.")
    whole_scene: bool = parameter(
        True, "whole scene", "Show the other objects of the scene around the object."
    )
    regions: bool = parameter(False, "regions", "Tint the painted regions of interest.")


class Limits(Record):
    """The ends of a colour scale, in the map's unit. One that is left out follows the values.

    A signed map's scale is symmetric about zero, and takes only `high`.

    >>> Look(limits={"s per mm²": Limits(high=0.05)})
    """

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("the lower limit must be below the upper one")
        return self
