"""A rolling shutter exposes the rows one after another, so a fit gives the pose at its own rows' time.

While the head turns, that is a degree from the pose at the frame's time, taken to be the middle row's.
No recording states its readout time. It is measured from how a moving object is sheared.
"""

import heapq
from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.tracking.pose.outline import solver
from gazecast.analysis.tracking.pose.outline.fitting import Fit
from gazecast.analysis.tracking.recording.lens import Lens

_READOUTS_S = np.arange(0, 0.0351, 0.0025)
_KEPT = 60
_SLOWEST = 0.08
"""In radii per frame. A slower object is not sheared by a measurable amount."""
_LEAST_GAIN = 0.01
"""The share by which a readout time must fit better than none."""
_LOOSE = np.full(6, 1.0)


class _Sample(NamedTuple):
    worth: float
    frame: int
    rows: Floats
    turn: Floats
    focal_px: float
    view_pose: Floats


class Shutter:
    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._samples: list[_Sample] = []

    def consider(self, frame: int, fit: Fit, neighbour: Floats) -> None:
        """Keep the measurements of the frames that are both fast and well fitted."""
        speed = float(np.linalg.norm((fit.pose[:, 3] - neighbour[:, 3])[:2]))
        if speed > _SLOWEST and all(sample.frame != frame for sample in self._samples):
            view = fit.scene.view
            sample = _Sample(
                min(speed, 0.5) * fit.quality, frame, fit.rows, view.turn, view.focal_px, fit.view_pose
            )
            (heapq.heappush if len(self._samples) < _KEPT else heapq.heappushpop)(self._samples, sample)

    def readout_s(self, velocities: Floats) -> float:
        """The time from the top row to the bottom one. `velocities` (frames, 3) are those of the centre."""
        totals = np.zeros(len(_READOUTS_S))
        for _, frame, rows, turn, focal_px, pose in self._samples:
            velocity = turn @ velocities[frame]
            if not np.isfinite(velocity).all():
                continue
            points = rows[:, : solver.DIRECTION] @ pose[:, :3].T + pose[:, 3]
            lateness = self.lateness(points @ turn) - self.lateness(pose[:, 3] @ turn)
            drift_px = (
                rows[:, solver.DIRECTION : solver.PLACE] @ velocity[:2] * focal_px / points[:, 2] * lateness
            )
            for number, readout_s in enumerate(_READOUTS_S):
                steadied = rows.copy()
                steadied[:, solver.PLACE : solver.BELIEF] -= readout_s * drift_px[:, None]
                fitted, _ = solver.solve(steadied, pose, focal_px, 2.0, 1.0, _LOOSE)
                totals[number] += solver.agreement(steadied, fitted, focal_px, 1.0) @ (
                    1 / rows[:, solver.SIGMA] ** 2
                )
        return float(_READOUTS_S[totals.argmax()]) if totals.max() > (1 + _LEAST_GAIN) * totals[0] else 0.0

    def lateness(self, points: Floats) -> Floats:
        """When points of the camera's frame are exposed: from -0.5 at the top row to 0.5 at the bottom."""
        assert self._lens.size_px is not None
        rows = self._lens.project(unit(points))[..., 1]
        return np.asarray(np.nan_to_num(rows / self._lens.size_px[1] - 0.5).clip(-0.5, 0.5))
