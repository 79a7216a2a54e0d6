"""The camera that all views share, in the mesh frame."""

from typing import Self

import numpy as np

from gazecast.analysis.arrays import Floats, frame_towards, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Triple
from gazecast.analysis.parameters import Record

_MARGIN = 1.1
_STEEPEST_DEG = 89.0


class Camera(Record):
    position: Triple
    target: Triple
    up: Triple
    """The axis that the camera orbits about."""
    angle_deg: float
    """The field of view across the picture's shorter side."""

    @classmethod
    def framing(cls, points: Floats, target: Floats, position: Floats, up: Floats) -> Self:
        """A camera at `position` whose field of view just holds the points."""
        seen = (points - position) @ frame_towards(target - position, up).T
        half_width = (np.abs(seen[:, :2]).max(axis=1) / np.maximum(seen[:, 2], 1e-12)).max()
        angle_deg = min(np.degrees(2 * np.arctan(_MARGIN * half_width)), 100.0)
        return cls(position=tuple(position), target=tuple(target), up=tuple(up), angle_deg=angle_deg)

    @classmethod
    def facing(cls, mesh: Mesh, position: Floats, up: Floats) -> Self:
        return cls.framing(mesh.vertices[:: len(mesh) // 20_000 + 1], mesh.centre, position, up)

    @property
    def frame(self) -> Floats:
        """Rows right, up and forward."""
        return frame_towards(np.subtract(self.target, self.position), np.array(self.up))

    @property
    def distance(self) -> float:
        return float(length(np.subtract(self.target, self.position)))

    def orbited(self, right_deg: float, up_deg: float) -> Self:
        """Moved around the target, as on a turntable."""
        up, (right, _, forward) = unit(np.array(self.up)), self.frame
        elevation = np.radians(
            np.clip(
                np.degrees(np.arcsin(np.clip(-forward @ up, -1, 1))) + up_deg, -_STEEPEST_DEG, _STEEPEST_DEG
            )
        )
        level = np.cos(np.radians(right_deg)) * np.cross(right, up) + np.sin(np.radians(right_deg)) * right
        away = np.cos(elevation) * level + np.sin(elevation) * up
        return self._with(position=self.target + self.distance * away)

    def panned(self, right: float, up: float) -> Self:
        """Moved sideways, by halves of the picture's shorter side."""
        shift = self.distance * self._half_width * (np.array([right, up]) @ self.frame[:2])
        return self._with(position=self.position + shift, target=self.target + shift)

    def zoomed(self, factor: float) -> Self:
        """With a narrower field of view. The position stays, so an observer's view remains theirs."""
        angle_deg = np.degrees(2 * np.arctan(self._half_width / factor))
        return self.model_copy(update={"angle_deg": float(np.clip(angle_deg, 0.05, 120))})

    def ray(self, right: float, up: float) -> Floats:
        """The direction through a place in the picture, in halves of its shorter side from the middle."""
        return unit(np.array([right * self._half_width, up * self._half_width, 1.0]) @ self.frame)

    def project(self, points: Floats) -> Floats:
        """The inverse of `ray`: each point's place (right, up)."""
        seen = (points - self.position) @ self.frame.T
        return np.asarray(seen[:, :2] / (seen[:, 2:] * self._half_width))

    @property
    def _half_width(self) -> float:
        return float(np.tan(np.radians(self.angle_deg / 2)))

    def _with(self, **vectors: Floats) -> Self:
        return self.model_copy(update={name: tuple(vector.tolist()) for name, vector in vectors.items()})
