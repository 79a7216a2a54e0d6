"""Where a mesh stands in the world."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.parameters import Record

Triple = tuple[float, float, float]


class Placement(Record):
    """world = rotation · (scale · mesh) + translation.

    `rotation_deg` turns the mesh about the world's x, then y, then z axis, counter-clockwise when the
    axis points at the viewer.
    """

    rotation_deg: Triple = (0.0, 0.0, 0.0)
    translation: Triple = (0.0, 0.0, 0.0)
    scale: PositiveFloat = 1.0

    @property
    def rotation(self) -> Floats:
        # SciPy's Rotation would add a fifth of a second to the window's start.
        matrix = np.eye(3)
        for axis, angle in enumerate(np.radians(self.rotation_deg)):
            turn = np.array(
                [[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]]
            )
            matrix = np.roll(turn, axis, axis=(0, 1)) @ matrix
        return matrix

    def to_world(self, points: Floats) -> Floats:
        return np.asarray(self.scale * points @ self.rotation.T + self.translation)

    def to_mesh(self, points: Floats) -> Floats:
        return np.asarray((points - self.translation) @ self.rotation / self.scale)

    def directions_to_mesh(self, directions: Floats) -> Floats:
        return np.asarray(directions @ self.rotation)


@dataclass(frozen=True, eq=False)
class Poses:
    """An object at each of n moments: world = rotation · (scale · object) + translation.

    The *object* frame is that of its `Surface`: the file's axes, at the size of the print.
    """

    rotation: Floats
    """Shape (n, 3, 3)."""
    translation: Floats
    scale: Floats
    """One, except in a view that shows the object at another size than usual."""
    known: Bools
    """False in a gap of the object's motion, where the nearest known pose stands in."""

    @staticmethod
    def still(count: int) -> "Poses":
        """The identity at each moment."""
        return Poses(
            np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3)), np.ones(count), np.ones(count, bool)
        )

    def __getitem__(self, rows: Bools | Ints | slice) -> "Poses":
        return Poses(self.rotation[rows], self.translation[rows], self.scale[rows], self.known[rows])

    def to_world(self, points: Floats) -> Floats:
        """One point for each moment, or one for all."""
        return np.asarray(self.scale[:, None] * self.directions_to_world(points) + self.translation)

    def to_object(self, points: Floats) -> Floats:
        return np.asarray(self.directions_to_object(points - self.translation) / self.scale[:, None])

    def directions_to_world(self, directions: Floats) -> Floats:
        return np.asarray(np.einsum("...ij,...j->...i", self.rotation, directions))

    def directions_to_object(self, directions: Floats) -> Floats:
        return np.asarray(np.einsum("...ji,...j->...i", self.rotation, directions))

    @property
    def matrices(self) -> Floats:
        """Shape (n, 4, 4), from the object frame to the world."""
        matrices = np.tile(np.eye(4), (len(self.scale), 1, 1))
        matrices[:, :3, :3] = self.scale[:, None, None] * self.rotation
        matrices[:, :3, 3] = self.translation
        return matrices
