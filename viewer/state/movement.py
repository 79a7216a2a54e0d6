"""Objects and eyes at any moment of a replay, in the chosen object's frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, divide
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.arrangement import poses_of

_STEP_S = 0.02  # So short that matrices can be blended: at a turn a second, they shrink by 0.2%.
_MOST_MATRICES = 400_000  # 50 MB.


@dataclass(frozen=True, eq=False)
class Paths:
    """Several poses over time. They are worked out beforehand, since a frame has no time to do so for each trial."""

    matrices: Floats
    """Shape (steps, distinct paths, 4, 4), from an object's frame to the world. Still objects need one step."""
    path_of: Ints
    end_s: float

    @staticmethod
    def of(study: Study, shown: Sequence[tuple[str, TrialKey]], end_s: float) -> "Paths":
        """For each object in a trial."""
        staging = study.staging
        causes = [(name, key.object, key.view, staging.motion.track_for(name, key)) for name, key in shown]
        examples = dict(zip(causes, shown, strict=True))
        numbers = {cause: number for number, cause in enumerate(examples)}
        moving = any(staging.moves(name, key) for name, key in examples.values())
        count = min(round(end_s / _STEP_S), _MOST_MATRICES // len(examples)) + 2 if moving else 1
        time_s = np.linspace(0, end_s, count)
        matrices = np.zeros((count, len(examples), 4, 4))
        for at, (name, key) in enumerate(examples.values()):
            matrices[:, at] = poses_of(study, name, key, time_s)
        return Paths(matrices, np.array([numbers[cause] for cause in causes], int), end_s)

    def over_time(self, index: int) -> Floats:
        return self.matrices[:, self.path_of[index]]

    def at(self, time_s: float) -> Floats:
        """Shape (objects in trials, 4, 4)."""
        place = np.interp(time_s, [0, self.end_s], [0, len(self.matrices) - 1])
        before, after = self.matrices[int(place)], self.matrices[int(np.ceil(place))]
        return np.asarray((before + place % 1 * (after - before))[self.path_of])


class Heads:
    """Each observer's eye in the world, gliding from the middle of one fixation to that of the next."""

    def __init__(self, fixations: Fixations, eyes: Floats, trials: list[Ints]) -> None:
        self._eyes, self._middle_s = eyes, fixations.middle_s
        self._before, self._after = np.arange(len(eyes)), np.arange(len(eyes))
        for rows in trials:
            self._before[rows[1:]], self._after[rows[:-1]] = rows[:-1], rows[1:]

    def at(self, rows: Ints, time_s: float) -> Floats:
        """`rows` are the fixations under way, or the last that were."""
        middle_s = self._middle_s[rows]
        other = np.where(time_s > middle_s, self._after[rows], self._before[rows])
        share = np.clip(divide(time_s - middle_s, self._middle_s[other] - middle_s), 0, 1)
        return np.asarray(self._eyes[rows] + share[:, None] * (self._eyes[other] - self._eyes[rows]))
