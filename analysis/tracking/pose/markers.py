"""Square markers, and where they stand on the stage."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.geometry.placement import Placement

Family: TypeAlias = Literal[
    "tag36h11", "tag25h9", "aruco4x4", "aruco5x5", "aruco6x6", "aruco7x7", "aruco-original"
]

SHEET_MARKER_MM = 40.0
SHEET_CENTRES = [(-105, 30), (-105, 90), (-105, 150), (-35, 150), (35, 150), (105, 150), (105, 90), (105, 30)]
"""Of markers 0 to 7, in millimetres from the cross at the middle of the sheet's base line."""
RIG_TARGETS = 12
RIG_FIRST_ID = 21
"""The marker on the rig's target 1."""
SQUARE = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])
"""A marker's corners in OpenCV's order, clockwise from the top left, in its own frame and sides."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Markers that are fixed to each other: their ids, and corners of shape (n, 4, 3) in millimetres."""

    family: Family
    ids: Ints
    corners: Floats

    @classmethod
    def single(cls, family: Family, marker_id: int, side_mm: float) -> "Layout":
        return cls(family, np.array([marker_id]), SQUARE[None] * side_mm)

    @classmethod
    def sheet(cls, family: Family, side_mm: float, *, flat: bool = False) -> "Layout":
        """The printed stage sheet: upright behind the object, or flat with its top away from the observer."""
        centres = np.pad(np.array(SHEET_CENTRES) / SHEET_MARKER_MM, ((0, 0), (0, 1)))
        placed = Placement(rotation_deg=(-90 if flat else 0, 0, 0), scale=side_mm)
        return cls(family, np.arange(len(centres)), placed.to_world(centres[:, None] + SQUARE))

    @property
    def key(self) -> tuple[object, ...]:
        return self.family, self.ids, self.corners


def read_layout(path: Path, family: Family, side_mm: float) -> Layout:
    """A table of `id, x, y, z` for each marker's centre, with optional `size` and `rot_x, rot_y, rot_z`."""
    table = read_table(path, ["id", "x", "y", "z"])
    if not len(table):
        raise GazecastError(f"{path}: it lists no marker")
    ids, centres = table.integers("id"), table.numbers("x", "y", "z")
    sides = table.numbers("size") if "size" in table else np.full(len(ids), side_mm)
    turns = np.column_stack([table.numbers(f"rot_{a}") if f"rot_{a}" in table else 0 * sides for a in "xyz"])
    table.refuse((ids < 0) | (ids >= family_size(family)), f"{family} has no marker {{}}", "id")
    table.refuse(
        ~np.isin(np.arange(len(ids)), np.unique(ids, return_index=True)[1]), "marker {} is listed twice", "id"
    )
    table.refuse(sides <= 0, "size must be positive")
    corners = [
        Placement(rotation_deg=tuple(turn), translation=tuple(centre), scale=side).to_world(SQUARE)
        for turn, centre, side in zip(turns, centres, sides, strict=True)
    ]
    return Layout(family, ids, np.array(corners))


@functools.cache
def dictionary(family: Family) -> Any:
    import cv2

    if family.startswith("tag"):
        name = f"APRILTAG_{family[3:]}"
    else:
        name = "ARUCO_ORIGINAL" if family == "aruco-original" else f"{family[5:].upper()}_250"
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))


def family_size(family: Family) -> int:
    return len(dictionary(family).bytesList)


@functools.cache
def white_cells(family: Family, marker_id: int) -> Bools:
    """The marker's picture, one value a cell, with its black border."""
    if not 0 <= marker_id < family_size(family):
        raise GazecastError(f"The family {family} has no marker {marker_id}.")
    codes = dictionary(family)
    return np.asarray(codes.generateImageMarker(marker_id, codes.markerSize + 2) > 0)
