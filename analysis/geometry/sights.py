"""What many eyes see inside their cones, from a small part of the rays that a test of every vertex takes.

A cluster has up to two sides for an eye: the vertices that face it, and those that face away, which can be seen on
an open surface. One ray probes each side. Only where the probes of neighbours disagree, at the edge of a shadow, is
each vertex tested.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.clusters import MOST_MEMBERS, Clusters, clusters_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import Viewpoint, in_plain_sight

_FRONT, _BACK = 0, 1
_ABSENT, _HIDDEN, _SEEN = 0, 1, 2
# The rows of `found`, with a column for each member of a cluster: its solid angle and its cosine squared, both
# negative if it faces away, and a number that is positive if it is surely no contour.
_ANGLE, _LEANING, _CLEARANCE = 0, 1, 2
_FAINT = 0.05  # Of the weight of a vertex that lies on the axis and faces the eye.
_TINY = np.float32(1e-24)

Triple: TypeAlias = tuple[float, float, float]
Fans: TypeAlias = tuple[Ints, Ints, Floats]


class Sight(NamedTuple):
    """The vertices that one eye sees. Many are kept, so it leaves the mesh's clusters to the cache."""

    eye: Floats
    """In diagonals, from the mesh's centre."""
    lit: Ints
    """The clusters of which something is seen."""
    words: Ints
    """For each of those, one bit for each member that is seen."""

    def write_solid_angles(self, clusters: Clusters, angles: Floats) -> None:
        """Fill an array of float32 with what `solid_angles` gives for each vertex."""
        angles.fill(0)
        _write_solid_angles(clusters, self.eye, self.lit, self.words, angles)

    def solid_angles(self, clusters: Clusters) -> Floats:
        angles = np.empty(len(clusters.vertex), np.float32)
        self.write_solid_angles(clusters, angles)
        return angles


def sights_in_cones(
    mesh: Mesh, viewpoints: Array, axes: Floats, half_angle_rad: float, sharp_within_rad: float
) -> list[Sight]:
    """For each viewpoint, what it sees of the clusters that touch a cone about its axis.

    At a shadow's edge, a vertex counts as hidden, which saves its ray, if it lies near or beyond `sharp_within_rad`
    of the axis or is seen almost edge-on. From a right angle on, all are tested.
    """
    clusters = clusters_of(mesh)
    eyes = (np.array([viewpoint.eye for viewpoint in viewpoints]) - mesh.centre) / mesh.diagonal
    cones = np.hstack([eyes, axes]).astype(np.float32)

    def test(owners: Ints, vertices: Ints) -> Bools:
        return in_plain_sight(mesh, vertices, viewpoints, owners)

    probes = _probes(clusters, cones, half_angle_rad)
    owner, cluster, side, vertex = probes.T
    states = np.full((len(cones), len(clusters.bounds), 2), _ABSENT, np.uint8)
    states[owner, cluster, side] = np.where(test(owner, vertex), _SEEN, _HIDDEN)
    words, doubts = _settle(clusters, cones, sharp_within_rad, probes, states)
    _admit(words, doubts, test(doubts[:, 0], doubts[:, 3]))
    lit = (np.flatnonzero(row).astype(np.int32) for row in words)
    return [Sight(eye, own, row[own]) for eye, own, row in zip(cones[:, :3], lit, words, strict=True)]


def whole_sight(mesh: Mesh, viewpoint: Viewpoint) -> Sight:
    """With far fewer rays than `visible_vertices` takes. A shadow smaller than a cluster may be missed."""
    return cache.remembered(
        ("sight", mesh, viewpoint),
        lambda: sights_in_cones(mesh, np.array([viewpoint]), np.eye(3)[:1], math.pi, math.pi)[0],
        is_dear=True,
    )


def visible_by_clusters(mesh: Mesh, viewpoint: Viewpoint) -> Bools:
    packed = cache.remembered(
        ("visible by clusters", mesh, viewpoint),
        lambda: np.packbits(whole_sight(mesh, viewpoint).solid_angles(clusters_of(mesh)) > 0),
        is_dear=True,
    )
    return np.unpackbits(packed, count=len(mesh)).view(bool)


@kernel
def _probes(clusters: Clusters, cones: Floats, half_angle_rad: float) -> Ints:
    """Rows of cone, cluster, side and vertex: one for each side of each cluster that touches each cone."""
    bounds, first, members, vertices = clusters.bounds, clusters.first, clusters.members, clusters.vertex
    middle, is_closed = clusters.middle, clusters.is_closed
    fans = clusters.first_in_fan, clusters.fans, clusters.triangle_vectors
    probes, count = np.empty((2 * len(cones) * len(bounds), 4), np.int32), 0
    cosine, sine = math.cos(half_angle_rad), math.sin(half_angle_rad)
    found = np.empty((3, MOST_MEMBERS), np.float32)
    for owner in range(len(cones)):
        eye, axis = _triple(cones, owner, 0), _triple(cones, owner, 3)
        is_outside = _dot(eye, eye) > 0.5**2
        for cluster in range(len(bounds)):
            to_eye, radius = _minus(eye, _triple(bounds, cluster, 0)), bounds[cluster, 7]
            if not _touches(to_eye, radius, axis, cosine, sine):
                continue
            front = back = -1
            only = _only_side(to_eye, radius, _triple(bounds, cluster, 3), bounds[cluster, 6])
            if only == _FRONT:
                front = middle[cluster]
            elif only == _BACK:
                back = middle[cluster]
            else:  # The vertices that lean most to either side: a ray that grazes the surface proves little.
                start, size = first[cluster], first[cluster + 1] - first[cluster]
                _project(members, start, size, eye, found)
                _mend_contours(members, vertices, fans, start, size, eye, found)
                most = least = 0.0
                for bit in range(size):
                    if found[_LEANING, bit] > most:
                        most, front = found[_LEANING, bit], vertices[start + bit]
                    elif found[_LEANING, bit] < least:
                        least, back = found[_LEANING, bit], vertices[start + bit]
            if is_outside and is_closed[cluster]:
                back = -1
            for side in range(2):
                vertex = front if side == _FRONT else back
                if vertex >= 0:
                    probes[count, 0], probes[count, 1] = owner, cluster
                    probes[count, 2], probes[count, 3] = side, vertex
                    count += 1
    return probes[:count]


@kernel
def _settle(
    clusters: Clusters, cones: Floats, sharp_within_rad: float, probes: Ints, states: Ints
) -> tuple[Ints, Ints]:
    """For each cone and cluster the members that are surely seen, and rows of cone, cluster, bit and vertex to test."""
    bounds, first, members, vertices = clusters.bounds, clusters.first, clusters.members, clusters.vertex
    first_neighbour, neighbours = clusters.first_neighbour, clusters.neighbours
    fans = clusters.first_in_fan, clusters.fans, clusters.triangle_vectors
    cosine, sine = math.cos(sharp_within_rad), math.sin(sharp_within_rad)
    words, found = np.zeros((len(cones), len(bounds)), np.uint64), np.empty((3, MOST_MEMBERS), np.float32)
    doubts, count = (
        np.empty((MOST_MEMBERS * len(probes), 4), np.int32),
        0,
    )  # Only the rows in use take memory.
    for probe in range(len(probes)):
        owner, cluster, side = probes[probe, 0], probes[probe, 1], probes[probe, 2]
        eye, axis, radius = _triple(cones, owner, 0), _triple(cones, owner, 3), bounds[cluster, 7]
        to_eye = _minus(eye, _triple(bounds, cluster, 0))
        is_seen, is_on_edge = states[owner, cluster, side] == _SEEN, False
        for at in range(first_neighbour[cluster], first_neighbour[cluster + 1]):
            is_on_edge |= states[owner, neighbours[at], side] == (_HIDDEN if is_seen else _SEEN)
        if not (_touches(to_eye, radius, axis, cosine, sine) if is_on_edge else is_seen):
            continue
        start, size = first[cluster], first[cluster + 1] - first[cluster]
        if (
            not is_on_edge
            and _only_side(to_eye, radius, _triple(bounds, cluster, 3), bounds[cluster, 6]) == side
        ):
            words[owner, cluster] = ~np.uint64(0) >> np.uint64(MOST_MEMBERS - size)
            continue
        _project(members, start, size, eye, found)
        _mend_contours(members, vertices, fans, start, size, eye, found)
        for bit in range(size):
            if (found[_ANGLE, bit] > 0) != (side == _FRONT):
                continue
            if is_on_edge:
                at = start + bit
                to_member = _minus(eye, (members[0, at], members[1, at], members[2, at]))
                if cosine > 0 and _is_faint(to_member, axis, sine, found[_LEANING, bit]):
                    continue
                doubts[count, 0], doubts[count, 1] = owner, cluster
                doubts[count, 2], doubts[count, 3] = bit, vertices[start + bit]
                count += 1
            else:
                words[owner, cluster] |= np.uint64(1) << np.uint64(bit)
    return words, doubts[:count]


@kernel
def _admit(words: Ints, doubts: Ints, seen: Bools) -> None:
    for row in range(len(doubts)):
        words[doubts[row, 0], doubts[row, 1]] |= np.uint64(seen[row]) << np.uint64(doubts[row, 2])


@kernel
def _write_solid_angles(clusters: Clusters, place: Floats, lit: Ints, words: Ints, angles: Floats) -> None:
    members, first, vertices = clusters.members, clusters.first, clusters.vertex
    fans = clusters.first_in_fan, clusters.fans, clusters.triangle_vectors
    eye, found = (place[0], place[1], place[2]), np.empty((3, MOST_MEMBERS), np.float32)
    for at in range(len(lit)):
        start, size, word = first[lit[at]], first[lit[at] + 1] - first[lit[at]], words[at]
        _project(members, start, size, eye, found)
        _mend_contours(members, vertices, fans, start, size, eye, found)
        for bit in range(np.uint64(size)):
            is_seen = np.float32(word >> bit & np.uint64(1))
            angles[np.uint32(vertices[np.uint64(start) + bit])] = is_seen * abs(found[_ANGLE, bit])


@kernel
def _project(members: Floats, start: int, size: int, eye: Triple, found: Floats) -> None:
    """Fill `found` for a cluster's members, taking each as flat. Unsigned indices let the loop use SIMD."""
    for bit in range(np.uint64(size)):
        at = np.uint64(start) + bit
        to_eye = _minus(eye, (members[0, at], members[1, at], members[2, at]))
        normal = members[3, at], members[4, at], members[5, at]
        distance = np.sqrt(_dot(to_eye, to_eye) + _TINY)
        projected = _dot(to_eye, normal) / distance
        found[_ANGLE, bit] = projected / (distance * distance)
        found[_LEANING, bit] = projected * abs(projected) / (_dot(normal, normal) + _TINY)
        found[_CLEARANCE, bit] = abs(projected) - members[6, at]


@kernel
def _mend_contours(
    members: Floats, vertices: Ints, fans: Fans, start: int, size: int, eye: Triple, found: Floats
) -> None:
    """Where a member's triangles face both ways, only those that face the eye count."""
    first_in_fan, triangles, vectors = fans
    for bit in range(np.uint64(size)):
        if found[_CLEARANCE, bit] > 0:
            continue
        at = np.uint64(start) + bit
        to_eye, front = _minus(eye, (members[0, at], members[1, at], members[2, at])), np.float32(0)
        for corner in range(first_in_fan[vertices[at]], first_in_fan[vertices[at] + 1]):
            triangle = np.uint32(triangles[np.uint64(corner)])
            vector = vectors[triangle, 0], vectors[triangle, 1], vectors[triangle, 2]
            front += np.maximum(np.float32(_dot(to_eye, vector)), np.float32(0))
        if front > 0:
            squared = _dot(to_eye, to_eye) + _TINY
            found[_ANGLE, bit] = front / (3 * squared * np.sqrt(squared))
            found[_LEANING, bit] = max(found[_LEANING, bit], _TINY)


@kernel
def _touches(to_eye: Triple, radius: float, axis: Triple, cosine: float, sine: float) -> bool:
    """Whether a sphere may touch a cone with this half angle."""
    return bool(cosine <= 0 or _aside(to_eye, axis) * cosine + _dot(to_eye, axis) * sine <= radius)


@kernel
def _aside(to_eye: Triple, axis: Triple) -> float:
    """A point's distance from a cone's axis."""
    along = _dot(to_eye, axis)
    across = _minus(to_eye, (along * axis[0], along * axis[1], along * axis[2]))
    return math.sqrt(_dot(across, across))


@kernel
def _is_faint(to_eye: Triple, axis: Triple, sine: float, leaning: float) -> bool:
    """Whether a vertex lies so near the cone's rim, or is seen at such a slant, that it is not worth a ray."""
    inward = 1 - _aside(to_eye, axis) ** 2 / (_dot(to_eye, to_eye) * sine**2)
    return bool(inward <= 0 or inward**4 * abs(leaning) < _FAINT**2)


@kernel
def _only_side(to_eye: Triple, radius: float, normal: Triple, waviness: float) -> int:
    """The side that all of a cluster's triangles turn to the eye, or -1."""
    along = _dot(to_eye, normal)
    if abs(along) - radius <= waviness * (math.sqrt(_dot(to_eye, to_eye)) + radius):
        return -1
    return _FRONT if along > 0 else _BACK


@kernel
def _triple(table: Floats, row: int, column: int) -> Triple:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@kernel
def _minus(one: Triple, other: Triple) -> Triple:
    return one[0] - other[0], one[1] - other[1], one[2] - other[2]


@kernel
def _dot(one: Triple, other: Triple) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
