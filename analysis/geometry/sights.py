"""What many eyes see inside their cones, from a small part of the rays that a test of every vertex takes.

A cluster has up to two sides for an eye: the vertices that face it, and those that face away, which can be seen on
an open surface. One ray probes each side. Only where the probes of neighbours disagree, at the edge of a shadow, is
each vertex tested.
"""

import math
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.clusters import MOST_MEMBERS, Clusters, clusters_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import Viewpoint, in_plain_sight

_FRONT, _BACK = 0, 1
_ABSENT, _HIDDEN, _SEEN, _ON_EDGE = 0, 1, 2, 3


class Sight(NamedTuple):
    """The vertices that one eye sees."""

    clusters: Clusters
    eye: Floats
    """In diagonals, from the mesh's centre."""
    lit: Ints
    """The clusters of which something is seen."""
    words: Ints
    """For each of those, one bit for each member that is seen."""

    def write_solid_angles(self, angles: Floats) -> None:
        """Fill an array of float32 with what `solid_angles` gives for each vertex."""
        angles.fill(0)
        _write_solid_angles(self.clusters, self.eye, self.lit, self.words, angles)

    def visible(self) -> Bools:
        angles = np.empty(len(self.clusters.vertex), np.float32)
        self.write_solid_angles(angles)
        return angles > 0


def sights_in_cones(
    mesh: Mesh, viewpoints: Array, axes: Floats, half_angle_rad: float, sharp_within_rad: float
) -> list[Sight]:
    """For each viewpoint, what it sees of the clusters that touch a cone about its axis.

    Beyond `sharp_within_rad` of the axis, a cluster at a shadow's edge counts as hidden, which saves its rays.
    """
    clusters = clusters_of(mesh)
    eyes = (np.array([viewpoint.eye for viewpoint in viewpoints]) - mesh.centre) / mesh.diagonal
    cones = np.hstack([eyes, axes])

    def test(owners: Ints, vertices: Ints) -> Bools:
        return in_plain_sight(mesh, vertices, viewpoints, owners)

    probes = _probes(clusters, cones, half_angle_rad)
    owner, cluster, side, vertex = probes.T
    states = np.full((len(cones), len(clusters.bounds), 2), _ABSENT, np.uint8)
    states[owner, cluster, side] = np.where(test(owner, vertex), _SEEN, _HIDDEN)
    words, doubts = _settle(clusters, cones, sharp_within_rad, probes, states)
    owner, cluster, bit, vertex = doubts.T
    seen = test(owner, vertex)
    np.add.at(words, (owner[seen], cluster[seen]), np.uint64(1) << bit[seen].astype(np.uint64))
    lit = (np.flatnonzero(row).astype(np.int32) for row in words)
    return [Sight(clusters, eye, own, row[own]) for eye, own, row in zip(eyes, lit, words, strict=True)]


def visible_by_clusters(mesh: Mesh, viewpoint: Viewpoint) -> Bools:
    """As `visible_vertices`, with far fewer rays on a large mesh. A shadow smaller than a cluster may be missed."""

    def cast() -> Array:
        return np.packbits(
            sights_in_cones(mesh, np.array([viewpoint]), np.eye(3)[:1], math.pi, math.pi)[0].visible()
        )

    packed = cache.remembered(("visible by clusters", mesh, viewpoint), cast)
    return np.unpackbits(packed, count=len(mesh)).view(bool)


@kernel
def _probes(clusters: Clusters, cones: Floats, half_angle_rad: float) -> Ints:
    """Rows of cone, cluster, side and vertex: one for each side of each cluster that touches each cone."""
    bounds, first, members = clusters.bounds, clusters.first, clusters.members
    probes, count = np.empty((2 * len(cones) * len(bounds), 4), np.int32), 0
    cosine, sine = math.cos(half_angle_rad), math.sin(half_angle_rad)
    projected = np.empty(MOST_MEMBERS, np.float32)
    for owner in range(len(cones)):
        is_outside = cones[owner, 0] ** 2 + cones[owner, 1] ** 2 + cones[owner, 2] ** 2 > 0.5**2
        for cluster in range(len(bounds)):
            if not _touches(bounds, cluster, cones, owner, cosine, sine):
                continue
            front = back = -1
            only = _only_side(bounds, cluster, cones, owner)
            if only == _FRONT:
                front = clusters.middle[cluster]
            elif only == _BACK:
                back = clusters.middle[cluster]
            else:  # The vertices that lean most to either side: a ray that grazes the surface proves little.
                _project(clusters, cluster, cones[owner], projected)
                most = least = 0.0
                for member in range(first[cluster], first[cluster + 1]):
                    area = projected[member - first[cluster]]
                    squared = members[member, 3] ** 2 + members[member, 4] ** 2 + members[member, 5] ** 2
                    leaning = area * abs(area) / (squared + 1e-30)
                    if leaning > most:
                        most, front = leaning, clusters.vertex[member]
                    elif leaning < least:
                        least, back = leaning, clusters.vertex[member]
            if is_outside and clusters.is_closed[cluster]:
                back = -1
            for side, vertex in ((_FRONT, front), (_BACK, back)):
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
    bounds, first = clusters.bounds, clusters.first
    cosine, sine = math.cos(sharp_within_rad), math.sin(sharp_within_rad)
    verdicts, doubted = np.empty(len(probes), np.uint8), 0
    for probe in range(len(probes)):
        owner, cluster, side = probes[probe, 0], probes[probe, 1], probes[probe, 2]
        verdicts[probe] = states[owner, cluster, side]
        opposite = _HIDDEN if verdicts[probe] == _SEEN else _SEEN
        for at in range(clusters.first_neighbour[cluster], clusters.first_neighbour[cluster + 1]):
            if states[owner, clusters.neighbours[at], side] == opposite:
                is_near = _touches(bounds, cluster, cones, owner, cosine, sine)
                verdicts[probe] = _ON_EDGE if is_near else _HIDDEN
                doubted += first[cluster + 1] - first[cluster]
                break
    words, doubts = np.zeros((len(cones), len(bounds)), np.uint64), np.empty((doubted, 4), np.int32)
    projected, count = np.empty(MOST_MEMBERS, np.float32), 0
    for probe in range(len(probes)):
        if verdicts[probe] == _HIDDEN:
            continue
        owner, cluster, side = probes[probe, 0], probes[probe, 1], probes[probe, 2]
        size = first[cluster + 1] - first[cluster]
        if verdicts[probe] == _SEEN and _only_side(bounds, cluster, cones, owner) == side:
            words[owner, cluster] = ~np.uint64(0) >> np.uint64(MOST_MEMBERS - size)
            continue
        _project(clusters, cluster, cones[owner], projected)
        for bit in range(size):
            if (projected[bit] > 0) != (side == _FRONT):
                continue
            if verdicts[probe] == _SEEN:
                words[owner, cluster] |= np.uint64(1) << np.uint64(bit)
            else:
                doubts[count, 0], doubts[count, 1] = owner, cluster
                doubts[count, 2], doubts[count, 3] = bit, clusters.vertex[first[cluster] + bit]
                count += 1
    return words, doubts[:count]


@kernel
def _write_solid_angles(clusters: Clusters, eye: Floats, lit: Ints, words: Ints, angles: Floats) -> None:
    projected = np.empty(MOST_MEMBERS, np.float32)
    members, first, vertex = clusters.members, clusters.first, clusters.vertex
    ex, ey, ez = np.float32(eye[0]), np.float32(eye[1]), np.float32(eye[2])
    for at, cluster in enumerate(lit):
        _project(clusters, cluster, eye, projected)
        for bit in range(first[cluster + 1] - first[cluster]):
            if words[at] >> np.uint64(bit) & np.uint64(1):
                member = first[cluster] + bit
                x, y, z = ex - members[member, 0], ey - members[member, 1], ez - members[member, 2]
                squared = max(x * x + y * y + z * z, np.float32(1e-12))
                angles[vertex[member]] = abs(projected[bit]) / (squared * math.sqrt(squared))


@kernel
def _project(clusters: Clusters, cluster: int, eye: Floats, projected: Floats) -> None:
    """Each member's projected area times its distance: of its triangles that face the eye, else negative."""
    members, start, vectors = clusters.members, clusters.first[cluster], clusters.triangle_vectors
    ex, ey, ez = np.float32(eye[0]), np.float32(eye[1]), np.float32(eye[2])
    for member in range(start, clusters.first[cluster + 1]):
        x, y, z = ex - members[member, 0], ey - members[member, 1], ez - members[member, 2]
        area = x * members[member, 3] + y * members[member, 4] + z * members[member, 5]
        if area * area <= members[member, 6] * members[member, 6] * (x * x + y * y + z * z):  # A contour.
            vertex, front = clusters.vertex[member], np.float32(0)
            for at in range(clusters.first_in_fan[vertex], clusters.first_in_fan[vertex + 1]):
                triangle = clusters.fans[at]
                part = x * vectors[triangle, 0] + y * vectors[triangle, 1] + z * vectors[triangle, 2]
                front += max(part, np.float32(0))
            if front > 0:
                area = front / np.float32(3)
        projected[member - start] = area


@kernel
def _touches(bounds: Floats, cluster: int, cones: Floats, owner: int, cosine: float, sine: float) -> bool:
    """Whether a cluster's bounding sphere may touch a cone with this half angle."""
    along = squared = 0.0
    for axis in range(3):
        offset = bounds[cluster, axis] - cones[owner, axis]
        along += offset * cones[owner, 3 + axis]
        squared += offset * offset
    aside = math.sqrt(max(squared - along * along, 0.0))
    return bool(cosine <= 0 or aside * cosine - along * sine <= bounds[cluster, 7])


@kernel
def _only_side(bounds: Floats, cluster: int, cones: Floats, owner: int) -> int:
    """The side that all of a cluster's triangles turn to the eye, or -1."""
    along = squared = 0.0
    for axis in range(3):
        offset = cones[owner, axis] - bounds[cluster, axis]
        along += offset * bounds[cluster, 3 + axis]
        squared += offset * offset
    radius = bounds[cluster, 7]
    if abs(along) - radius <= bounds[cluster, 6] * (math.sqrt(squared) + radius):
        return -1
    return _FRONT if along > 0 else _BACK
