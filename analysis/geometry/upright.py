"""Which way is up in a mesh file that nothing places."""

from typing import Literal, NamedTuple, TypeAlias, cast, get_args

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import MeshFile

Axis: TypeAlias = Literal["x", "y", "z", "-x", "-y", "-z"]
AXES: tuple[Axis, ...] = get_args(Axis)

_BASE_THICKNESS = 0.002  # In diagonals: how far a base's corners may lie from the lowest point.
_BASE_TILT_RAD = np.radians(6)
_SMALLEST_BASE = 0.025  # Of the bounding box's footprint.
_UNMISTAKABLE_BASE = 0.1  # Files seldom have another axis up than y or z, so that takes this much.
_CLEARLY_MORE = 1.5
_FROM_BASE = "guessed from its flat base"
_RELIEF_DEPTH = 0.25  # Of the shorter other side. A thinner object is looked at along that axis.


class Upright(NamedTuple):
    axis: Axis
    reason: str

    @property
    def note(self) -> str:
        return f"{self.axis} is up ({self.reason})"


def axis_spelling(typed: object) -> object:
    """'+Z' as 'z'."""
    return typed.strip().lower().lstrip("+") if isinstance(typed, str) else typed


def axis_vector(axis: Axis) -> Floats:
    return np.asarray(np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1))


def upright(file: MeshFile) -> Upright:
    """By the format's specification, or else the side with a flat base, or else y."""
    if file.up:
        return Upright(cast(Axis, file.up), "as its format specifies")
    mesh = file.mesh
    shares = cache.stored(("bases", mesh.digest), lambda: {"shares": _base_shares(mesh)})["shares"]
    base = dict(zip(AXES, shares, strict=True))
    starts_at_zero = dict(zip("xyz", np.abs(mesh.bounds[0]) <= _BASE_THICKNESS * mesh.diagonal, strict=True))
    has_base = {axis: share >= _SMALLEST_BASE for axis, share in base.items()}
    # Slicers and CAD programs put the bottom at zero.
    if starts_at_zero["z"] and not starts_at_zero["y"] and not _is_relief(mesh, 2):
        if has_base["z"]:
            return Upright("z", _FROM_BASE)
        if not has_base["y"]:
            return Upright("z", "guessed from its resting on z = 0")
    if has_base["y"] and starts_at_zero["y"] and not starts_at_zero["z"]:
        return Upright("y", _FROM_BASE)
    # Small flat spots at both ends, as a car has, are no base.
    is_lone_or_large = base["z"] > min(_CLEARLY_MORE * base["-z"], _UNMISTAKABLE_BASE)
    if has_base["z"] and is_lone_or_large and base["z"] > _CLEARLY_MORE * base["y"]:
        return Upright("z", _FROM_BASE)
    if has_base["y"] and not has_base["z"]:
        return Upright("y", _FROM_BASE)
    if sum(has_base.values()) == 1 and shares.max() >= _UNMISTAKABLE_BASE:
        return Upright(AXES[shares.argmax()], _FROM_BASE)
    return Upright("y", "assumed")


def _is_relief(mesh: Mesh, along: int) -> bool:
    sides = np.ptp(mesh.bounds, axis=0)
    narrowest = np.delete(sides, along).min()
    return bool(sides[along] <= _RELIEF_DEPTH * narrowest or narrowest == 0)


def _base_shares(mesh: Mesh) -> Floats:
    """For each of `AXES` as up, the share of the footprint on which the object would rest."""
    sides, shares = np.ptp(mesh.bounds, axis=0), np.zeros(len(AXES))
    for at, axis in enumerate(AXES):
        along = "xyz".index(axis[-1])
        if _is_relief(mesh, along):
            continue
        height = mesh.vertices @ axis_vector(axis)
        is_low = height <= height.min() + _BASE_THICKNESS * mesh.diagonal
        touching = np.flatnonzero(is_low.take(mesh.triangles[:, 0]))
        resting = mesh.triangle_vectors[touching[is_low[mesh.triangles[touching]].all(axis=1)]]
        # A gently curved side, such as the back of a car, is as low but not level.
        is_level = np.abs(unit(resting)[:, along]) > np.cos(_BASE_TILT_RAD)
        shares[at] = np.abs(resting[is_level, along]).sum() / np.delete(sides, along).prod()
    return shares
