"""What an eye can see of an object, past the object itself and its neighbours in a scene."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, dot, groups, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.shadows import has_picture, unshadowed

# Eyes this close, in radians seen from the object, see the same surface: 0.2°, or 2.5 mm at 70 cm.
SAME_VIEWPOINT = 0.0035
_FEW_VIEWPOINTS, _FEW_RAYS = 8, 1_500_000
_MEANS_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The other objects of a scene, as they stand at one moment."""

    meshes: tuple[Mesh, ...] = ()
    transforms: Floats = field(default_factory=lambda: np.zeros((0, 4, 4)))
    """For each of them, the matrix from this object's frame into its own."""

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.meshes, self.transforms)

    def hide(self, points: Floats, eyes: Floats) -> Bools:
        """Whether one of them lies between each point and its eye. One eye may serve all."""
        hidden = np.zeros(len(points), bool)
        for mesh, transform in zip(self.meshes, self.transforms, strict=True):
            turn, shift = transform[:3, :3].T, transform[:3, 3]
            hidden |= ~ray_caster(mesh).visible(points @ turn + shift, eyes @ turn + shift)
        return hidden


ALONE = Surroundings()


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """An eye in the object's frame, and what else stood there."""

    eye: Floats
    surroundings: Surroundings = ALONE

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.eye, self.surroundings)

    def sees(self, mesh: Mesh, points: Floats) -> Bools:
        """Which of these points of the mesh are in plain sight."""
        return self.past_neighbours(points, ray_caster(mesh).visible(points, self.eye))

    def past_neighbours(self, points: Floats, visible: Bools) -> Bools:
        """Takes from `visible` the points that another object hides."""
        if self.surroundings.meshes:
            visible[visible] = ~self.surroundings.hide(points[visible], self.eye)
        return visible


def visible_vertices(mesh: Mesh, viewpoint: Viewpoint) -> Bools:
    def cast() -> Floats:
        if has_picture(mesh, viewpoint.eye):
            return np.packbits(viewpoint.past_neighbours(mesh.vertices, unshadowed(mesh, viewpoint.eye)))
        return np.packbits(viewpoint.sees(mesh, mesh.vertices))

    packed = cache.remembered(("visible", mesh, viewpoint), cast, is_dear=True)
    return np.unpackbits(packed, count=len(mesh)).view(bool)


def can_test_all(mesh: Mesh, viewpoint_count: int) -> bool:
    """Whether a ray from so many viewpoints to every vertex takes too little time to be worth saving."""
    return viewpoint_count <= _FEW_VIEWPOINTS or viewpoint_count * len(mesh) <= _FEW_RAYS


def in_plain_sight(mesh: Mesh, vertices: Ints, viewpoints: Array, owners: Ints) -> Bools:
    """Whether each of these vertices is seen from the viewpoint whose number stands beside it in `owners`."""
    eyes = np.array([viewpoint.eye for viewpoint in viewpoints])
    visible = ray_caster(mesh).visible_pairs(mesh.vertices, vertices, eyes, owners)
    surroundings = np.array([viewpoint.surroundings for viewpoint in viewpoints])
    labels = _labels(surroundings)
    for alike in groups(labels):
        if (around := surroundings[alike[0]]).meshes:
            rows = np.flatnonzero(visible & (labels[owners] == labels[alike[0]]))
            visible[rows] = ~around.hide(mesh.vertices[vertices[rows]], eyes[owners[rows]])
    return visible


def nearby_eyes(mesh: Mesh, eyes: Floats, tolerance: float, kinds: Ints | int = 0) -> list[tuple[int, Ints]]:
    """Groups of eyes at practically one place and of one kind, each as its middle row and all its rows."""
    offsets = eyes - mesh.centre
    # Cells of equal effect on the rays: in the eye's direction, and in the object's apparent radius.
    cells = np.round(np.column_stack([unit(offsets), _nearness(mesh, offsets)]) / tolerance) + 0.0
    labels = np.unique(
        np.column_stack([cells, np.broadcast_to(kinds, len(eyes))]), axis=0, return_inverse=True
    )[1]
    return [(int(rows[np.lexsort(eyes[rows].T)[len(rows) // 2]]), rows) for rows in groups(labels)]


def shared_viewpoints(
    mesh: Mesh, eyes: Floats, surroundings: Array, tolerance: float = SAME_VIEWPOINT
) -> Array:
    """For each eye, with its `Surroundings`, the `Viewpoint` that stands for it and for those like it."""
    shared = np.empty(len(eyes), object)
    for middle, rows in nearby_eyes(mesh, eyes, tolerance, _labels(surroundings)):
        shared[rows] = Viewpoint(eyes[middle], surroundings[middle])
    return shared


def few_viewpoints(mesh: Mesh, viewpoints: Array, most: int) -> Array:
    """For each of these viewpoints, one of at most `most` of them that stands for it (k-means)."""
    labels = _labels(viewpoints)
    distinct = viewpoints[np.unique(labels, return_index=True)[1]]
    if len(distinct) <= most:
        return viewpoints
    places, counts = _places(mesh, distinct), np.bincount(labels)
    # Starting from places far apart keeps a side that was seen only once.
    centres, gaps = [], length(places - places.mean(axis=0))
    for _ in range(most):
        centres.append(places[np.argmax(gaps)])
        to_latest = length(places - centres[-1])
        gaps = np.minimum(gaps, to_latest) if len(centres) > 1 else to_latest
    means = np.array(centres)
    for _ in range(_MEANS_ROUNDS):
        members = groups(np.argmin(dot(means, means) - 2 * places @ means.T, axis=1))
        means = np.array([np.average(places[rows], 0, counts[rows]) for rows in members])
    chosen = np.empty(len(distinct), object)
    for rows, mean in zip(members, means, strict=True):
        chosen[rows] = distinct[rows[np.argmin(length(places[rows] - mean))]]
    return chosen[labels]


def _places(mesh: Mesh, viewpoints: Array) -> Floats:
    """Coordinates, roughly in radians, in which near viewpoints see the same."""
    offsets = np.array([viewpoint.eye for viewpoint in viewpoints]) - mesh.centre
    neighbours: dict[tuple[int, str], Floats] = {}
    for row, viewpoint in enumerate(viewpoints):
        around = viewpoint.surroundings
        for position, (other, transform) in enumerate(zip(around.meshes, around.transforms, strict=True)):
            if (position, other.digest) not in neighbours:
                neighbours[position, other.digest] = np.zeros((len(viewpoints), 3))
            centre = np.linalg.solve(transform, np.append(other.centre, 1))[:3]
            neighbours[position, other.digest][row] = unit(centre - mesh.centre)
    return np.column_stack([unit(offsets), _nearness(mesh, offsets), *neighbours.values()])


def _nearness(mesh: Mesh, offsets: Floats) -> Floats:
    """The object's apparent radius from eyes this far from its centre."""
    return np.asarray(mesh.diagonal / 2 / np.maximum(length(offsets), 1e-6 * mesh.diagonal))


def by_viewpoint(viewpoints: Array) -> list[tuple[Viewpoint, Ints]]:
    """Each distinct one of these viewpoints, with the rows that have it."""
    return [(viewpoints[rows[0]], rows) for rows in groups(_labels(viewpoints))]


def _labels(items: Array) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(item.digest, len(numbers)) for item in items], int)
