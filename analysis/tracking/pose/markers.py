"""Square markers, and where they stand on the stage.

OpenCV draws AprilTags, and so Gazecast prints them, turned by 180° from the official pictures.
"""

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, dot, unit
from gazecast.analysis.core.errors import FileError, GazecastError, listed
from gazecast.analysis.files.tables import Table, read_table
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
_SMALLEST_MM, _LARGEST_MM = 1e-3, 1e6
_LYING = 0.7
"""A marker whose normal has more of y lies flat, within about 45°."""
_CLEARLY, _NEARLY_ALWAYS = 0.5, 0.9
_GEOMETRY_WORDS = re.compile(r"^(rot|size|side|width|yaw|pitch|roll|angle|quat|[rq][xyzw]$)")


@dataclass(frozen=True, eq=False)
class Layout:
    """Markers that are fixed to each other: their ids, and corners of shape (n, 4, 3) in millimetres."""

    family: Family
    ids: Ints
    corners: Floats
    either_way: bool = False
    """Whether the markers may also be turned by 180°, because it is not known who drew them."""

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

    @property
    def normals(self) -> Floats:
        """The way that each marker faces."""
        top_left, top_right, _, bottom_left = np.swapaxes(self.corners, 0, 1)
        return unit(np.cross(bottom_left - top_left, top_right - top_left))

    def turned(self) -> "Layout":
        """The layout with each marker turned by 180° about its own centre."""
        return replace(self, corners=np.roll(self.corners, 2, axis=1))

    def ways(self) -> list["Layout"]:
        """How the markers may really stand, the likelier way first."""
        ways = [self, self.turned()] if self.either_way else [self]
        return [replace(way, either_way=False) for way in ways]


def seems_turned(heads: Floats, normals: Floats) -> bool:
    """Whether a lone marker is turned by 180°, judged by the head's rotations (n, 3, 3) on the stage under it.

    It is if nearly all of them are upside down or, for a marker that lies flat, face the stage's front from behind.
    """
    right, up = heads[..., 0], -heads[..., 1]
    turned_up = 2 * dot(up, normals)[..., None] * normals - up
    upside_down = turned_up[..., 1] - up[..., 1] > _CLEARLY
    odd = np.where(np.abs(normals[..., 1]) > _LYING, right[..., 0] < -_CLEARLY, upside_down)
    return len(odd) > 0 and bool(odd.mean() >= _NEARLY_ALWAYS)


def is_printed_by_gazecast(marker_id: int) -> bool:
    return marker_id < len(SHEET_CENTRES) or RIG_FIRST_ID <= marker_id < RIG_FIRST_ID + RIG_TARGETS


def read_layout(path: Path, family: Family, side_mm: float) -> Layout:
    """A table of `id, x, y, z` for each marker's centre, with optional `size` and `rot_x, rot_y, rot_z`.

    AprilTags are taken to be the official ones, and the pictures then show whether they are.
    """
    table = read_table(path, ["id"])
    if not len(table):
        raise FileError(path, "it lists no marker")
    ids = table.numbers("id")
    centres = np.column_stack([_measure(table, axis, "mm") for axis in "xyz"])
    sides = _measure(table, "size", "mm", side_mm)
    turns = np.column_stack([_measure(table, f"rot_{axis}", "deg", 0.0) for axis in "xyz"])
    if unknown := [name for name in table.unread() if _GEOMETRY_WORDS.match(name)]:
        known = "size in millimetres, and rot_x, rot_y and rot_z in degrees"
        raise FileError(path, f"{listed(unknown)} would be left unused; a marker may have {known}")
    table.refuse(~np.isin(ids, np.arange(family_size(family))), f"{family} has no marker {{}}", "id")
    is_first = np.isin(np.arange(len(ids)), np.unique(ids, return_index=True)[1])
    table.refuse(~is_first, "marker {} is listed twice", "id")
    table.refuse(sides < _SMALLEST_MM, "size must be positive")
    table.refuse(np.abs([*centres.T, sides]).max(axis=0) > _LARGEST_MM, "its lengths must be in millimetres")
    corners = [
        Placement(rotation_deg=tuple(turn), translation=tuple(centre), scale=side).to_world(SQUARE)
        for turn, centre, side in zip(turns, centres, sides, strict=True)
    ]
    layout = Layout(family, ids.astype(int), np.array(corners), either_way=family.startswith("tag"))
    # A table that turns every tag by 180° describes official tags in OpenCV's terms already.
    in_opencv_terms = (turns[:, 2] % 360 == 180).all()
    return layout.turned() if layout.either_way and not in_opencv_terms else layout


def _measure(table: Table, name: str, unit_name: str, otherwise: float | None = None) -> Floats:
    """A column whose header may state its unit."""
    name = f"{name}_{unit_name}" if f"{name}_{unit_name}" in table else name
    return table.numbers(name) if name in table or otherwise is None else np.full(len(table), otherwise)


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
