"""Someone turns prints in their hand, and now and then looks away.

The room's frame is the head's at rest: x right, y down, z forward, in millimetres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Floats, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.simulator.clay import Clay
from gazecast.analysis.simulator.demo import sculpt

COLOURS = {"white": (0.9, 0.9, 0.88), "grey": (0.3, 0.3, 0.31), "coloured": (0.04, 0.25, 0.7)}
"""The share of red, green and blue light that each filament gives back."""
RADIUS_MM = 75.0
PAUSE_S = 1.2
"""Between trials, while the head is turned away and the next print is picked up."""
_AWAY_DEG, _AWAY_S, _HEAD_TURN_S = 75.0, 0.6, 0.4


@dataclass(frozen=True, eq=False)
class Print:
    """A mesh about its own centre, within `RADIUS_MM` of it, with y up."""

    name: str
    mesh: Mesh
    colour: tuple[float, float, float]
    painted: bool = False
    """Whether it is covered in blots of other colours."""
    spots: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """The points that attract gaze."""


def printed(name: str, colour: str, cell_mm: float = 1.8) -> Print:
    """One of the demo's sculptures in one of `COLOURS`."""
    mesh, spots, pulls = sculpt(name, cell_mm)
    scale = RADIUS_MM / length(mesh.vertices).max()
    scaled = Mesh((mesh.vertices * scale).astype(np.float32), mesh.triangles)
    return Print(name, scaled, COLOURS[colour], spots=scale * spots[pulls[:, 0] >= 1])


@cache
def hand() -> Mesh:
    """A right hand that holds a print at the origin from below, with its fingers before it."""
    clay = Clay(3.0)
    # Modelled at half size and with y up, to fit the clay's block.
    clay.limb([(66, 6, 34, 14), (48, 34, 14, 12), (38, 50, 8, 15)])
    for number in range(4):
        knuckle = (36 - 5 * number, 68 - 8.5 * number, 20)
        clay.limb(
            [
                (*knuckle, 5.5),
                (20 - 5 * number, 76 - 9 * number, 32, 4.6),
                (5 - 3 * number, 80 - 9 * number, 31, 4),
            ],
            1,
        )
    clay.limb([(40, 56, 0, 8), (34, 78, -14, 5.5), (22, 92, -20, 4.5)], 2)
    fired = clay.fire()
    vertices = (fired.vertices - [0, 85, 0]) * [2, -2, -2]
    forearm = (vertices[:, 1:2] - 110).clip(0) * [1.2, 2.0, -1.2]  # Drawn out until it leaves the picture.
    return Mesh(vertices + forearm, fired.triangles)


class HandHeld:
    """One trial for each print. All methods take times of any length and give one pose for each."""

    def __init__(
        self, prints: Sequence[Print], trial_s: float, rng: np.random.Generator, *, looks_away: bool = True
    ) -> None:
        self.prints, self.trial_s, self.rng = prints, trial_s, rng
        self.starts_s = np.arange(len(prints)) * (trial_s + PAUSE_S)
        self.end_s = float(self.starts_s[-1] + trial_s)
        self.away_s = list(self.starts_s[1:] - PAUSE_S / 2)
        """The middle of each look away."""
        if looks_away:
            self.away_s += list(self.starts_s + trial_s * rng.uniform(0.45, 0.55, len(prints)))
        self._sides = rng.choice([-1, 1], len(self.away_s))
        self._hertz = rng.uniform(0.6, 1.4, (16, 1)) * [0.17, 0.43, 1.3]
        self._phases = rng.uniform(0, 2 * np.pi, (16, 3))
        self._spin_deg_s = rng.choice([-1, 1]) * rng.uniform(35, 55)

    def trial_at(self, time_s: float) -> int:
        return max(0, int(np.searchsorted(self.starts_s - PAUSE_S / 2, time_s)) - 1)

    def away(self, time_s: Floats) -> Floats:
        """How far the head is turned away, from -1 to 1."""
        offsets_s = np.abs(np.subtract.outer(time_s, self.away_s))
        share = ((_AWAY_S / 2 + _HEAD_TURN_S - offsets_s) / _HEAD_TURN_S).clip(0, 1)
        return np.asarray((share**2 * (3 - 2 * share)) @ self._sides)

    def head(self, time_s: Floats) -> Floats:
        """Rotations from the camera to the room."""
        angles = self._wander(time_s, 0, 3) * [5, 3, 2]
        angles[:, 0] += _AWAY_DEG * self.away(time_s)
        return np.asarray(Rotation.from_euler("YXZ", angles, degrees=True).as_matrix())

    def held(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Rotations and translations from the print to the room."""
        angles = self._wander(time_s, 3, 6) * [28, 22, 30] + [180, 0, 0]
        angles[:, 2] += self._spin_deg_s * time_s
        rotations = Rotation.from_euler("XZY", angles, degrees=True).as_matrix()
        return rotations, self._wander(time_s, 6, 9) * [35, 20, 45] + [0, 15, 430]

    def holding(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Rotations and translations from the hand to the room. It shifts its grip all the time."""
        grip = self._wander(time_s, 9, 13)
        rotations = Rotation.from_euler("zy", grip[:, :2] * [22, 10], degrees=True).as_matrix()
        return rotations, self.held(time_s)[1] + grip[:, [2, 3, 3]] * [7, 5, 0] + [0, 2, 0]

    def light(self, time_s: float) -> tuple[Floats, float]:
        """The direction towards the lamp, and the exposure. Both drift, and the camera reacts to a look away."""
        drift = self._wander(np.array([time_s]), 13, 16)[0]
        exposure = (1 + 0.22 * drift[2]) * (1 - 0.3 * abs(self.away(np.array([time_s - 0.35]))[0]))
        return unit(np.array([-0.45 + 0.35 * drift[0], -0.65 + 0.15 * drift[1], -0.6])), float(exposure)

    def pose(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The truth: rotations and translations from the print to the camera."""
        to_camera = np.swapaxes(self.head(time_s), 1, 2)
        rotations, translations = self.held(time_s)
        return to_camera @ rotations, np.einsum("nij,nj->ni", to_camera, translations)

    def _wander(self, time_s: Floats, first: int, end: int) -> Floats:
        """Smooth signals of about unit size: a slow sway, a quicker one and a tremor."""
        waves = np.sin(2 * np.pi * self._hertz[first:end] * time_s[:, None, None] + self._phases[first:end])
        return np.asarray(waves @ [0.85, 0.35, 0.05])
