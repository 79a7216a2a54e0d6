"""Which map a panel asks for, and what it gets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pydantic

from gazecast.analysis.core.arrays import Bools, Floats
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.surface import Field, Surface
from gazecast.analysis.study.selection import Selection

EVIDENCE = ("sequence", "tested", "permuted", "surrogate", "contrast")
"""Maps that a test's dock puts into the views."""


class MapChoice(Record):
    """A map by its name, such as 'gaze', 'preference', 'shape' or a model's, and the fixations that it is made from.

    >>> MapChoice(name="gaze", selection=Selection(where="group=expert"))
    """

    name: str = "gaze"
    selection: Selection = Selection()
    automatic: bool = False
    """Whether 'gaze' gives way to 'preference' where the chosen gaze comes from more than one side."""
    model: str = "lee"
    """The model that 'difference' subtracts."""
    options: dict[str, Any] = pydantic.Field(default_factory=dict)
    """For the maps in `EVIDENCE`: the parameters of their test."""


@dataclass(frozen=True, eq=False)
class SurfaceMap:
    """A field with what a legend needs."""

    title: str
    field: Field
    gap: str = "unknown"
    """What NaN means."""
    signed: bool = False
    has_outliers: bool = False
    """Whether a colour scale should end at a high percentile and not at the maximum."""
    gaze: ObjectGaze | None = None
    """The fixations behind it."""
    is_scanpath: bool = False
    """Whether its fixations are one sequence, to be joined and numbered."""
    outlined: Bools | None = None
    """Vertices to draw a border around."""
    seen: Bools | None = None
    """Vertices outside this are drawn as a gap, though their value is zero."""
    caption: str = ""
    """Said below the title, in place of the selection."""
    chance: float = 0.0
    """The value that chance gives, if there is one. A colour scale runs from zero to at least twice that."""
    stands_in: str = ""
    """This map's name, if it is shown in place of an automatic choice."""

    @classmethod
    def plain(cls, title: str, surface: Surface, **more: Any) -> Self:
        """The bare shape."""
        return cls(title, Field(surface, np.zeros(len(surface.mesh)), "level"), **more)

    @property
    def quantity(self) -> str:
        """What the values are, with their unit. Empty for the bare shape."""
        return self.field.unit

    @cached_property
    def values(self) -> Floats:
        """As they are drawn: NaN where there is a gap."""
        return self.field.values if self.seen is None else np.where(self.seen, self.field.values, np.nan)
