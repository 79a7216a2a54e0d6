"""Where a mesh stands in the world."""

import numpy as np
from pydantic import PositiveFloat

from gazecast.analysis.core.arrays import Floats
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
