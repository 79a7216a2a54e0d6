"""One simulated observer's session: where the head is, and what the eye looks at, over time."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Floats, angle_deg, dot, frame_towards, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.tracking.pose.markers import RIG_TARGETS

HEAD_MM = np.array([0.0, 150.0, 800.0])
_LOOK_S, _SACCADE_S, _PAUSE_S = 0.55, 0.03, 0.3
_RIG_DEPTHS_MM = (-20, 230, 100, 240, 220, 40, 250, -10, 90, 250, -20, 150)


class Noise(NamedTuple):
    error_deg: float = 0.5
    """The mean angle by which the tracker misses each look, at a calibration target as at the object."""
    jitter_deg: float = 0.05
    """The standard deviation of single samples."""
    blinks_per_s: float = 0.15
    grain: float = 1.0
    """The standard deviation of the video's grey levels."""


NO_NOISE = Noise(0, 0, 0, 0)


class Shown(NamedTuple):
    """An object as it stands on the stage, with the points that attract gaze."""

    name: str
    view: str
    mesh: Mesh
    spots: Floats


class Gazed(NamedTuple):
    start_s: float
    end_s: float
    point: Floats
    error_deg: Floats
    """How far the tracker misses it, sideways and upward."""


def rig_targets() -> Floats:
    """Four columns and three rows as the observer sees them, at many depths."""
    rows, columns = np.divmod(np.arange(RIG_TARGETS), 4)
    slopes = np.column_stack([(columns - 1.5) * 0.15, (1 - rows) * 0.15 - 0.1, -np.ones(RIG_TARGETS)])
    return np.asarray(HEAD_MM + slopes * (HEAD_MM[2] - np.array(_RIG_DEPTHS_MM))[:, None])


@dataclass
class Session:
    """Add calibrations and trials in the order in which they happen."""

    rng: np.random.Generator
    noise: Noise
    head_movement: float = 1.0
    end_s: float = _PAUSE_S
    looks: list[Gazed] = field(default_factory=list)
    annotations: list[dict[str, Any]] = field(default_factory=list)
    scenes: list[tuple[float, Shown | None]] = field(default_factory=list)
    """From when on each object is on the stage. None stands for the rig."""
    planted: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.eye_mm = self.rng.normal((32, 18, -24), 3)
        self._waves = self.rng.uniform((0.15, 0), (0.5, 2 * np.pi), (6, 2))

    def head(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The scene camera's axes, as columns, and its position. It sways by some 2° and 1 cm."""
        sway = self.head_movement * np.sin(
            2 * np.pi * self._waves[:, 0] * time_s[:, None] + self._waves[:, 1]
        )
        turns = Rotation.from_euler("xyz", [174, 0, 0] + sway[:, :3] * [1.5, 2.5, 1], degrees=True)
        return turns.as_matrix(), HEAD_MM + sway[:, 3:] * [12, 6, 10]

    def eye(self, time_s: Floats) -> Floats:
        rotations, positions = self.head(time_s)
        return np.asarray(positions + rotations @ self.eye_mm)

    def calibrate(self) -> None:
        self.scenes.append((self.end_s - _PAUSE_S / 2, None))
        for label in ("calibration", "validation"):
            for number, target in enumerate(rig_targets(), 1):
                self.annotations.append(
                    {"label": f"{label} {number}", "timestamp": self.end_s, "duration": _LOOK_S}
                )
                self._look(self.end_s + 0.12, self.end_s + _LOOK_S + 0.12 - _SACCADE_S, target)
                self.end_s += _LOOK_S
        self.end_s += _PAUSE_S

    def show(self, shown: Shown, trial_s: float) -> None:
        start_s = time_s = self.end_s
        self.scenes.append((start_s - _PAUSE_S / 2, shown))
        mark = {"label": "trial", "object": shown.name, "view": shown.view}
        self.annotations.append(mark | {"timestamp": start_s, "duration": trial_s})
        candidates, weights = self._attractions(shown)
        while (left_s := start_s + trial_s - time_s) > 0.1:
            duration_s = 0.15 + self.rng.gamma(4, 0.045)
            duration_s = left_s if left_s - duration_s < 0.2 else duration_s
            eye = self.eye(np.array([time_s + duration_s / 2]))[0]
            apart = angle_deg(candidates - eye, self.looks[-1].point - eye) > 2.0 if self.looks else 1
            point = self.rng.choice(candidates, p=weights * apart / (weights * apart).sum())
            look = self._look(time_s, time_s + duration_s, point)
            row = {
                "object": shown.name,
                "view": shown.view,
                "onset_s": time_s - start_s,
                "duration_s": duration_s,
            }
            places = zip(("x", "y", "z", "eye_x", "eye_y", "eye_z"), (*point, *eye), strict=True)
            self.planted.append(row | dict(places) | {"error_deg": float(np.hypot(*look.error_deg))})
            time_s += duration_s + _SACCADE_S
        self.end_s = start_s + trial_s + _PAUSE_S

    def measured_gaze(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The line of sight in the camera's frame as the tracker measures it, and how far away the point is."""
        knots = np.array([look[:2] for look in self.looks]).ravel()
        values = np.repeat([[*look.point, *look.error_deg] for look in self.looks], 2, axis=0)
        path = np.column_stack([np.interp(time_s, knots, column) for column in values.T])
        sights = path[:, :3] - self.eye(time_s)
        errors = np.radians(path[:, 3:] + self.rng.normal(0, self.noise.jitter_deg, (len(time_s), 2)))
        sideways = frame_towards(sights, np.array([0.0, 1.0, 0.0]))[:, :2]
        directions = unit(unit(sights) + np.einsum("nk,nki->ni", errors, sideways))
        return np.einsum("nij,ni->nj", self.head(time_s)[0], directions), np.sqrt(dot(sights, sights))

    def _look(self, start_s: float, end_s: float, point: Floats) -> Gazed:
        spread_deg = self.noise.error_deg / np.sqrt(
            np.pi / 2
        )  # Per axis, for this mean of a Rayleigh length.
        self.looks.append(Gazed(start_s, end_s, point, self.rng.normal(0, spread_deg, 2)))
        return self.looks[-1]

    def _attractions(self, shown: Shown) -> tuple[Floats, Floats]:
        """Visible points of the surface, and their pull. The planted spots draw most looks."""
        mesh = shown.mesh
        drawn = self.rng.choice(len(mesh), 400)
        facing = drawn[dot(mesh.normals[drawn], unit(HEAD_MM - mesh.vertices[drawn])) > 0.4]
        points = np.vstack([shown.spots, mesh.vertices[facing]])
        pulls = np.append(
            np.full(len(shown.spots), 3 / max(1, len(shown.spots))), np.full(len(facing), 1 / len(facing))
        )
        return points, pulls * ray_caster(mesh).visible(points, self.eye(np.array([self.end_s]))[0])
