"""A mesh as small connected clusters of vertices, each of which an eye mostly sees whole or not at all."""

import math
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, dot
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import Mesh

MOST_MEMBERS = 64  # One bit for each in a word.
_DISCS = 1200  # No cluster reaches farther than a disc with this part of the surface.
_ANY_SIDE = 2.0  # In place of a sine, where normals differ by a right angle or more.


class Clusters(NamedTuple):
    """Cluster c has the members `first[c]` to `first[c + 1]`. Lengths are in diagonals, from the mesh's centre."""

    first: Ints
    vertex: Ints
    """For each member, its vertex of the mesh."""
    members: Floats
    """A column for each member: its place (3), its normal times its area (3), and that area times its waviness.

    The waviness is the sine of the largest angle between the normal and those of the triangles around it.
    """
    bounds: Floats
    """For each cluster: its centre (3), normal (3), waviness and radius."""
    middle: Ints
    """For each cluster, the vertex nearest to its centre."""
    is_closed: Bools
    """For each cluster, whether it is part of a solid, whose inside no eye outside can see."""
    first_neighbour: Ints
    neighbours: Ints
    first_in_fan: Ints
    fans: Ints
    """The triangles around each vertex of the mesh."""
    triangle_vectors: Floats


def clusters_of(mesh: Mesh) -> Clusters:
    def build() -> Clusters:
        places = (mesh.vertices - mesh.centre) / mesh.diagonal
        vectors = (mesh.triangle_vectors / mesh.diagonal**2).astype(np.float32)
        reach = math.sqrt(mesh.triangle_areas.sum() / (math.pi * _DISCS)) / mesh.diagonal
        first_in_fan, fans, is_inner = _fans(mesh.triangles, len(mesh))
        first, vertex, first_neighbour, neighbours = _grow(places, mesh.triangles, first_in_fan, fans, reach)
        members, bounds, middle = _describe(places, vectors, first_in_fan, fans, first, vertex)
        part = _parts(first_neighbour, neighbours)
        part_of_member = np.repeat(part, np.diff(first))
        volumes = np.bincount(part_of_member, dot(members[:, :3], members[:, 3:6]))
        is_solid = (np.bincount(part_of_member, ~is_inner[vertex]) == 0) & (volumes > 0)
        return Clusters(
            first,
            vertex,
            np.ascontiguousarray(members.T),
            bounds,
            middle,
            is_solid[part],
            first_neighbour,
            neighbours,
            first_in_fan,
            fans,
            vectors,
        )

    return cache.remembered(("clusters", mesh), build)


@kernel
def _fans(triangles: Ints, vertex_count: int) -> tuple[Ints, Ints, Bools]:
    """The triangles around each vertex, and whether they close around it, all wound alike."""
    first = np.zeros(vertex_count + 1, np.int64)
    for vertex in triangles.ravel():
        first[vertex + 1] += 1
    for vertex in range(vertex_count):
        first[vertex + 1] += first[vertex]
    filled, fans = first.copy(), np.empty(triangles.size, np.int32)
    balance = np.zeros(
        vertex_count, np.int64
    )  # In a closed fan, each neighbour comes once before and once after.
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[triangle, corner]
            fans[filled[vertex]] = triangle
            filled[vertex] += 1
            balance[vertex] += triangles[triangle, (corner + 1) % 3] - triangles[triangle, (corner + 2) % 3]
    return first, fans, balance == 0


@kernel
def _parts(first_neighbour: Ints, neighbours: Ints) -> Ints:
    """For each cluster, the first cluster of its connected part."""
    part = np.full(len(first_neighbour) - 1, -1)
    waiting = np.empty(len(part), np.int64)
    for seed in range(len(part)):
        if part[seed] >= 0:
            continue
        part[seed], waiting[0], count = seed, seed, 1
        while count:
            count -= 1
            cluster = waiting[count]
            for at in range(first_neighbour[cluster], first_neighbour[cluster + 1]):
                if part[neighbours[at]] < 0:
                    part[neighbours[at]], waiting[count] = seed, neighbours[at]
                    count += 1
    return part


@kernel
def _grow(
    places: Floats, triangles: Ints, first_in_fan: Ints, fans: Ints, reach: float
) -> tuple[Ints, Ints, Ints, Ints]:
    """Grow a cluster, breadth first, from each vertex that has none. Also returns which clusters touch."""
    cluster_of, order = np.full(len(places), -1, np.int32), np.empty(len(places), np.int32)
    first, count, filled = np.zeros(len(places) + 1, np.int64), 0, 0
    for seed in range(len(places)):
        if cluster_of[seed] >= 0:
            continue
        cluster_of[seed], order[filled] = count, seed
        member, filled, full = filled, filled + 1, filled + MOST_MEMBERS
        while member < filled < full:
            for at in range(first_in_fan[order[member]], first_in_fan[order[member] + 1]):
                for corner in range(3):
                    other = triangles[fans[at], corner]
                    if cluster_of[other] < 0 and filled < full and _apart(places, seed, other) < reach:
                        cluster_of[other], order[filled] = count, other
                        filled += 1
            member += 1
        count += 1
        first[count] = filled
    first_neighbour, neighbours = np.zeros(count + 1, np.int64), np.empty(2 * len(fans), np.int32)
    listed_for, filled = np.full(count, -1), 0
    for cluster in range(count):
        listed_for[cluster] = cluster
        for vertex in order[first[cluster] : first[cluster + 1]]:
            for at in range(first_in_fan[vertex], first_in_fan[vertex + 1]):
                for corner in range(3):
                    other = cluster_of[triangles[fans[at], corner]]
                    if listed_for[other] != cluster:
                        listed_for[other], neighbours[filled] = cluster, other
                        filled += 1
        first_neighbour[cluster + 1] = filled
    return first[: count + 1].copy(), order, first_neighbour, neighbours[:filled].copy()


@kernel
def _apart(places: Floats, one: int, other: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (places[one, axis] - places[other, axis]) ** 2
    return math.sqrt(squared)


@kernel
def _describe(
    places: Floats, vectors: Floats, first_in_fan: Ints, fans: Ints, first: Ints, order: Ints
) -> tuple[Floats, Floats, Ints]:
    """The `members`, `bounds` and `middle` of `Clusters`."""
    members, bounds = np.zeros((len(order), 7), np.float32), np.zeros((len(first) - 1, 8), np.float32)
    middle = np.zeros(len(bounds), np.int32)
    for cluster in range(len(bounds)):
        own, bound = range(first[cluster], first[cluster + 1]), bounds[cluster]
        for member in own:
            vertex, row = order[member], members[member]
            fan = fans[first_in_fan[vertex] : first_in_fan[vertex + 1]]
            for axis in range(3):
                row[axis] = places[vertex, axis]
                for triangle in fan:
                    row[3 + axis] += vectors[triangle, axis] / 3
                bound[axis] += row[axis] / len(own)
                bound[3 + axis] += row[3 + axis]
            row[6] = _waviness(row[3], row[4], row[5], vectors, fan) * _norm(row[3], row[4], row[5])
        area, nearest = max(_norm(bound[3], bound[4], bound[5]), 1e-30), np.inf
        for axis in range(3):
            bound[3 + axis] /= area
        for member in own:
            vertex, row = order[member], members[member]
            fan = fans[first_in_fan[vertex] : first_in_fan[vertex + 1]]
            bound[6] = max(bound[6], _waviness(bound[3], bound[4], bound[5], vectors, fan))
            distance = _norm(row[0] - bound[0], row[1] - bound[1], row[2] - bound[2])
            bound[7] = max(bound[7], distance)
            if distance < nearest:
                nearest, middle[cluster] = distance, vertex
    return members, bounds, middle


@kernel
def _waviness(x: float, y: float, z: float, vectors: Floats, fan: Ints) -> float:
    """The sine of the largest angle between a vector and the normals of these triangles."""
    least = 1.0
    for triangle in fan:
        along = squared = 0.0
        for axis, part in enumerate((x, y, z)):
            along += np.float64(vectors[triangle, axis]) * part
            squared += np.float64(vectors[triangle, axis]) ** 2
        if squared > 0 and along <= 0:
            return _ANY_SIDE
        if squared > 0:
            least = min(least, along * along / (squared * _squared(x, y, z)))
    return math.sqrt(1 - least)


@kernel
def _squared(x: float, y: float, z: float) -> float:
    return np.float64(x) ** 2 + np.float64(y) ** 2 + np.float64(z) ** 2


@kernel
def _norm(x: float, y: float, z: float) -> float:
    return math.sqrt(_squared(x, y, z))
