"""Carrying values between two meshes of one surface whose triangles do not lie in one another."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, length
from gazecast.analysis.geometry.mesh import Mesh

_ON_SURFACE = 2e-4  # In diagonals.
_BALANCING_ROUNDS = 20


class Location(NamedTuple):
    triangle: Ints
    corners: Ints
    weights: Floats
    """Of the corners. All are zero for a point that is not on the mesh."""

    def interpolate(self, values: Floats) -> Floats:
        return dot(np.where(self.weights > 0, values[self.corners], 0.0), self.weights)


def locate(mesh: Mesh, points: Floats) -> Location:
    import igl

    squared, triangle, nearest = igl.point_mesh_squared_distance(
        np.array(points), np.array(mesh.vertices), mesh.triangles.astype(np.int64)
    )
    corners = mesh.triangles[triangle]
    to_corners = mesh.vertices[corners] - nearest[:, None]
    opposite_areas = length(np.cross(np.roll(to_corners, 1, axis=1), np.roll(to_corners, 2, axis=1)))
    weights = divide(opposite_areas, opposite_areas.sum(axis=1, keepdims=True), 1 / 3)
    is_on_mesh = squared < (_ON_SURFACE * mesh.diagonal) ** 2
    return Location(triangle, corners, np.where(is_on_mesh[:, None] & (weights > 1e-12), weights, 0.0))


def blends(points: Floats, corners: Floats) -> Floats:
    """(n, k, 3): the weights of n triangles' corners (n, 3, 3) at k points (n, k, 3) in or near each."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = np.cross(normals[:, None], np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1))
    starts = dot(np.roll(corners, -1, axis=1) - corners[:, :1], inward)
    areas = np.maximum((points - corners[:, :1]) @ inward.mT - starts[:, None], 0)
    return divide(areas, areas.sum(axis=2, keepdims=True), 1 / 3)


def shared_areas(one: Mesh, one_in_other: Location, other: Mesh, other_in_one: Location) -> Any:
    """The sparse matrix of the area that each vertex of `one` shares with each of `other`.

    Its rows and columns add up to the vertices' areas, so that a constant stays one and a total is kept.
    """
    shared = _sampled(one, one_in_other, other) + _sampled(other, other_in_one, one).T
    rows = np.ones(len(one))
    for _ in range(_BALANCING_ROUNDS):
        columns = divide(other.vertex_areas, shared.T @ rows)
        rows = divide(one.vertex_areas, shared @ columns)
    return scipy.sparse.diags_array(rows) @ shared @ scipy.sparse.diags_array(columns)


def weighted_means(shared: Any, values: Floats) -> Floats:
    """For each row, the mean of the known values of its columns: NaN if most are unknown, and zero without any."""
    known = np.isfinite(values)
    means = divide(shared @ np.where(known, values, 0.0), shared @ (1.0 * known))
    return np.where(shared @ (1.0 * ~known) > shared @ (1.0 * known), np.nan, means)


def _sampled(mesh: Mesh, location: Location, target: Mesh) -> Any:
    """The shared areas as the vertices of `mesh` sample them, which counts where they lie closer than the target's."""
    areas, target_areas = mesh.vertex_areas, location.interpolate(target.vertex_areas)
    trust = divide(target_areas**3, target_areas**3 + areas**3)
    amounts = location.weights * (areas * trust)[:, None]
    places = np.repeat(np.arange(len(mesh)), 3), location.corners.ravel()
    return scipy.sparse.csr_array((amounts.ravel(), places), shape=(len(mesh), len(target)))
