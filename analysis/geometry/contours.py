"""What a mesh covers in an eye's picture, found from its contours. That is many times as quick as a ray for each cell.

The number of layers of surface in a direction changes only at a contour: an edge at which the surface turns from the
eye, or ends.
"""

import math
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import twin_edges


class Contours(NamedTuple):
    ends: Floats
    """Both ends of each edge, from the eye: shape (n, 2, 3)."""
    layers: Ints
    """How many more layers lie on its one side than on the other."""

    def polar_cover(self, frame: Floats, reach_rad: float, sectors: int, rings: int) -> Bools:
        """Whether the mesh covers the middle of each cell, about the frame's last axis. None of it may lie behind."""
        return _polar_cover(self.ends @ frame.T, self.layers, reach_rad, sectors, rings)


def contours(mesh: Mesh, eye: Floats) -> Contours:
    edges = cache.remembered(("edges and planes", mesh), lambda: _edges(mesh))
    place = ((eye - mesh.centre) / mesh.diagonal).astype(np.float32)
    rows, layers = _turning(edges["planes"], edges["one"], edges["other"], place)
    triangle, corner = np.divmod(edges["side"][rows], 3)
    ends = mesh.triangles[triangle[:, None], (corner[:, None] + [0, 1]) % 3]
    return Contours(mesh.vertices[ends] - eye, layers)


def _edges(mesh: Mesh) -> cache.Arrays:
    """Each edge as a side of one triangle, with the other, which is a spare last one where the surface ends."""
    one, other = twin_edges(mesh)
    opposed = mesh.triangles.take(one) != mesh.triangles.take(other)
    across = np.full(mesh.triangles.size, len(mesh.triangles), np.uint32)
    across[one[opposed]] = other[opposed] // 3
    is_listed = np.ones(len(across), bool)
    is_listed[other[opposed]] = False
    side = np.flatnonzero(is_listed).astype(np.uint32)
    planes = _planes(mesh.vertices, mesh.triangles, mesh.triangle_vectors, mesh.centre, mesh.diagonal)
    return {"side": side, "one": side // 3, "other": across[side], "planes": planes}


@kernel
def _planes(vertices: Floats, triangles: Ints, vectors: Floats, centre: Floats, diagonal: float) -> Floats:
    """A column for each triangle: its normal, and that times a corner. Lengths are in diagonals, from the centre."""
    planes = np.empty((4, len(triangles)), np.float32)
    for triangle in range(len(triangles)):
        offset = 0.0
        for axis in range(3):
            planes[axis, triangle] = vectors[triangle, axis] / diagonal**2
            offset += vectors[triangle, axis] * (vertices[triangles[triangle, 0], axis] - centre[axis])
        planes[3, triangle] = offset / diagonal**3
    return planes


@kernel
def _turning(planes: Floats, one: Ints, other: Ints, eye: Floats) -> tuple[Ints, Ints]:
    """The edges whose two triangles do not show the eye the same side."""
    facing = np.zeros(planes.shape[1] + 1, np.int8)
    xs, ys, zs, offsets, x, y, z = planes[0], planes[1], planes[2], planes[3], eye[0], eye[1], eye[2]
    for triangle in range(len(xs)):
        facing[triangle] = (
            1 if xs[triangle] * x + ys[triangle] * y + zs[triangle] * z > offsets[triangle] else -1
        )
    rows, layers, count = np.empty(len(one), np.int32), np.empty(len(one), np.int8), 0
    for edge in range(len(one)):
        here, there = facing[one[edge]], facing[other[edge]]
        if here != there:
            rows[count], layers[count] = edge, here - there
            count += 1
    return rows[:count].copy(), layers[:count].copy()


@kernel
def _polar_cover(ends: Floats, layers: Ints, reach_rad: float, sectors: int, rings: int) -> Bools:
    changes = np.zeros((sectors, rings + 1), np.int32)
    sector_rad = 2 * math.pi / sectors
    middles_rad = (np.arange(sectors) + 0.5) * sector_rad
    cosines, sines = np.cos(middles_rad), np.sin(middles_rad)
    for edge in range(len(ends)):
        ax, ay, az = ends[edge, 0, 0], ends[edge, 0, 1], ends[edge, 0, 2]
        bx, by, bz = ends[edge, 1, 0], ends[edge, 1, 1], ends[edge, 1, 2]
        start_rad, stop_rad = math.atan2(ay, ax), math.atan2(by, bx)
        # Edges that meet round their common end alike, so no sector's middle line slips between them.
        start, stop = math.ceil(start_rad / sector_rad - 0.5), math.ceil(stop_rad / sector_rad - 0.5)
        if abs(stop_rad - start_rad) > math.pi:
            stop += sectors if stop_rad < start_rad else -sectors
        for sector in range(min(start, stop), max(start, stop)):
            x, y = cosines[sector % sectors], sines[sector % sectors]
            before, beyond = abs(ax * y - ay * x), abs(bx * y - by * x)
            along = before / (before + beyond + 1e-300)
            aside = (ax + along * (bx - ax)) * x + (ay + along * (by - ay)) * y
            ring = math.ceil(math.atan2(aside, az + along * (bz - az)) / reach_rad * rings - 0.5)
            changes[sector % sectors, min(max(ring, 0), rings)] += layers[edge] * (1 if stop > start else -1)
    covered = np.empty((sectors, rings), np.bool_)
    for sector in range(sectors):
        count = 0
        for ring in range(rings, 0, -1):
            count += changes[sector, ring]
            covered[sector, ring - 1] = count != 0
    return covered
