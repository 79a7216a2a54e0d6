"""Which way is up in a mesh file that nothing places."""

from typing import Literal, NamedTuple, TypeAlias, cast, get_args

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import MeshFile

Axis: TypeAlias = Literal["x", "y", "z", "-x", "-y", "-z"]
AXES: tuple[Axis, ...] = get_args(Axis)

_BASE_THICKNESS = 0.002  # In diagonals: how far a base's corners may lie from the lowest point.
_SMALLEST_BASE = 0.03  # Of the bounding box's footprint.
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
    bases = {axis: share for axis, share in zip(AXES, shares, strict=True) if share >= _SMALLEST_BASE}
    if "y" in bases and "z" in bases:
        # A box could stand on either. Slicers and CAD programs put the base at zero.
        on_zero = np.abs(mesh.bounds[0]) <= _BASE_THICKNESS * mesh.diagonal
        if on_zero[2] and not on_zero[1]:
            return Upright("z", "guessed from its flat base")
        if bases["z"] <= 1.5 * bases["y"]:
            return Upright("y", "assumed")
    usual: tuple[Axis, ...] = ("z", "y")
    for axis in (*usual, *bases) if len(bases) == 1 else usual:
        if axis in bases:
            return Upright(axis, "guessed from its flat base")
    return Upright("y", "assumed")


def _base_shares(mesh: Mesh) -> Floats:
    """For each of `AXES` as up, the share of the footprint on which the object would rest."""
    sides, shares = np.ptp(mesh.bounds, axis=0), np.zeros(len(AXES))
    for at, axis in enumerate(AXES):
        along = "xyz".index(axis[-1])
        across = np.delete(sides, along)
        if sides[along] <= _RELIEF_DEPTH * across.min() or across.min() == 0:
            continue
        height = mesh.vertices @ axis_vector(axis)
        is_low = height <= height.min() + _BASE_THICKNESS * mesh.diagonal
        resting = is_low[mesh.triangles].all(axis=1)
        shares[at] = np.abs(mesh.triangle_vectors[resting, along]).sum() / across.prod()
    return shares
