"""The camera that all views share, in the object's frame."""

from typing import Self

import numpy as np

from gazecast.analysis.core.arrays import Floats, frame_towards, length, unit
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.geometry.placement import Triple

_MARGIN = 1.1
_STEEPEST_DEG = 89.0


class Camera(Record):
    position: Triple
    target: Triple
    up: Triple
    """The axis that the camera orbits about."""
    angle_deg: float
    """The height of a box that every picture holds whole, as an angle. Places are given in halves of it."""
    aspect: float = 1.0
    """That box's width per height."""

    @classmethod
    def facing(cls, points: Floats, centre: Floats, position: Floats, up: Floats) -> Self:
        """A camera at `position` whose box holds the points, also while they turn about their centre."""
        seen = (points - position) @ frame_towards(centre - position, up).T
        half_width, half_height = (np.abs(seen[:, :2]) / np.maximum(seen[:, 2:], 1e-12)).max(axis=0)
        half_width = max(half_width, length(np.cross(points - centre, up)).max() / length(centre - position))
        half_height = max(half_height, 0.6 * half_width)
        angle_deg = min(np.degrees(2 * np.arctan(_MARGIN * half_height)), 100.0)
        aspect = max(half_width / half_height, 0.3)
        return cls(
            position=tuple(position),
            target=tuple(centre),
            up=tuple(up),
            angle_deg=angle_deg,
            aspect=aspect,
        )

    @classmethod
    def holding(cls, points: Floats, position: Floats, up: Floats, towards: Floats) -> Self:
        """A camera at `position` whose box holds these points, which lie roughly towards a place."""
        draft = cls(position=tuple(position), target=tuple(towards), up=tuple(up), angle_deg=90)
        places = draft.project(points)
        aim = draft.ray(*(places.min(axis=0) + places.max(axis=0)) / 2)
        draft = draft._with(target=position + draft.distance * aim)
        half_width, half_height = _MARGIN * np.abs(draft.project(points)).max(axis=0)
        return draft.changed(
            angle_deg=np.degrees(2 * np.arctan(half_height)), aspect=half_width / half_height
        )

    def scale_px(self, width_px: float, height_px: float) -> float:
        """Pixels per unit of place in a picture of this size."""
        return max(min(height_px, width_px / self.aspect), 1) / 2

    def field_of_view_deg(self, width_px: float, height_px: float) -> float:
        """From the top to the bottom of such a picture."""
        return float(
            np.degrees(2 * np.arctan(self._half_height * height_px / 2 / self.scale_px(width_px, height_px)))
        )

    @property
    def frame(self) -> Floats:
        """Rows right, up and forward."""
        return frame_towards(np.subtract(self.target, self.position), np.array(self.up))

    @property
    def distance(self) -> float:
        return float(length(np.subtract(self.target, self.position)))

    @property
    def is_sound(self) -> bool:
        """Whether it gives a picture. One that was read from a file may not."""
        across = length(np.cross(np.subtract(self.target, self.position), self.up))
        return bool(across > 0 and 0 < self.angle_deg < 180 and self.aspect > 0)

    def length_per_px(self, width_px: float, height_px: float) -> float:
        """At the depth of the target, in a picture of this size."""
        return self.distance * self._half_height / self.scale_px(width_px, height_px)

    def scaled(self, factor: float) -> Self:
        """The same view of an object that is this many times as large."""
        return self._with(position=factor * np.array(self.position), target=factor * np.array(self.target))

    def transformed(self, matrix: Floats) -> Self:
        """The same view in another frame, which a 4 × 4 matrix leads into."""
        turn, shift = matrix[:3, :3], matrix[:3, 3]
        return self._with(
            position=turn @ self.position + shift, target=turn @ self.target + shift, up=unit(turn @ self.up)
        )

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
        """Moved sideways, in units of place."""
        shift = self.distance * self._half_height * (np.array([right, up]) @ self.frame[:2])
        return self._with(position=self.position + shift, target=self.target + shift)

    def zoomed(self, factor: float) -> Self:
        """With a narrower field of view. The position stays, so an observer's view remains theirs."""
        angle_deg = np.degrees(2 * np.arctan(self._half_height / factor))
        return self.model_copy(update={"angle_deg": float(np.clip(angle_deg, 0.05, 120))})

    def ray(self, right: float, up: float) -> Floats:
        """The direction through a place in the picture, counted from its middle."""
        return unit(np.array([right * self._half_height, up * self._half_height, 1.0]) @ self.frame)

    def project(self, points: Floats) -> Floats:
        """The inverse of `ray`: each point's place (right, up)."""
        seen = (points - self.position) @ self.frame.T
        return np.asarray(seen[:, :2] / (seen[:, 2:] * self._half_height))

    @property
    def _half_height(self) -> float:
        return float(np.tan(np.radians(self.angle_deg / 2)))

    def _with(self, **vectors: Floats) -> Self:
        return self.model_copy(update={name: tuple(vector.tolist()) for name, vector in vectors.items()})
