"""One steady time line from a tracker's own timestamps."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, typical_interval_s
from gazecast.analysis.core.errors import GazecastError

BACKWARD_JUMP_S = 0.5
"""Samples arrive out of order by less than this. A longer step back means that the clock was set."""
FORWARD_JUMP_S = 60.0
"""A shorter step forward is a gap in the data."""
LONGEST_PAUSE_S = 86_400.0
"""The same for a clock that nothing sets during a recording, as a rule."""
_FEWEST_IN_PIECE = 5
_MOST_PIECES = 200
_LATEST_S = 1e20


@dataclass(frozen=True, eq=False)
class Clock:
    """The tracker's time in pieces between jumps. Each row of `pieces` is its first time, last time and shift.

    Times are counted from `base` ticks, which keeps every digit of a time in nanoseconds.
    """

    pieces: Floats
    base: int = 0
    tick_s: float = 1.0

    @classmethod
    def of(
        cls, ticks: Array, tick_s: float = 1.0, frame_ticks: Array | None = None, *, settable: bool = True
    ) -> "Clock":
        """The clock of a stream in file order.

        A long gap is a jump only if the clock is `settable`, as Pupil Capture's is, and no frames lie in it.
        """
        base = int(ticks[len(ticks) // 2]) if ticks.dtype.kind in "iu" and len(ticks) else 0
        times = (ticks - base) * tick_s
        times = times[np.abs(times) < _LATEST_S]
        if not len(times):
            raise GazecastError("it has no valid time")
        interval = typical_interval_s(np.sort(times))
        if 0 < interval < 1e-5 or (interval >= 0.5 and len(times) > 2 * _FEWEST_IN_PIECE):
            raise GazecastError(
                f"its samples would be {interval:.3g} s apart; check the time column and its unit"
            )
        frames = np.sort((frame_ticks - base) * tick_s) if frame_ticks is not None else np.zeros(0)
        runs = _runs(times, frames, settable)
        interval = typical_interval_s(np.sort(max(runs, key=len)))
        spans = np.array([(run.min(), run.max()) for run in runs])
        starts = np.cumsum([0, *(np.diff(spans)[:-1, 0] + interval)])
        return cls(np.column_stack([spans, starts - spans[:, 0]]), base, tick_s)

    @property
    def duration_s(self) -> float:
        return float(self.pieces[-1, 1:].sum())

    @property
    def jumps_s(self) -> Floats:
        """How far the tracker's clock was set at each jump."""
        return -np.diff(self.pieces[:, 2])

    @property
    def start_s(self) -> float:
        """The tracker's time at the recording's zero."""
        return float(self.base * self.tick_s - self.pieces[0, 2])

    def seconds(self, ticks: Array) -> Floats:
        """Recording time for the tracker's times, given in the order in which they were written."""
        times = (ticks - self.base) * self.tick_s
        first, last, shift = self.pieces.T
        if len(shift) == 1 or not len(times):
            return np.asarray(times + shift[0])
        # Where a clock that was set back shows a time twice, the order tells which one is meant.
        known = np.isfinite(times)
        stepped_back = np.zeros(len(times), bool)
        stepped_back[known] = np.diff(_steady(times[known]), prepend=-np.inf) < -BACKWARD_JUMP_S
        turn, piece_turn = np.cumsum(stepped_back), np.cumsum([0, *(self.jumps_s < 0)])
        best, result = np.full(len(times), np.inf), np.full(len(times), np.nan)
        for piece in range(len(shift)):
            outside = np.maximum(0, np.maximum(first[piece] - times, times - last[piece]))
            cost = outside + BACKWARD_JUMP_S * np.minimum(2, np.abs(turn - piece_turn[piece]))
            result, best = np.where(cost < best, times + shift[piece], result), np.fmin(best, cost)
        return result

    def from_tracker_s(self, times_s: Floats) -> Floats:
        """Recording time for seconds on the tracker's clock."""
        return self.seconds(times_s / self.tick_s)


def _steady(times: Floats) -> Floats:
    """The times, with each stray one replaced by its neighbours' median."""
    from scipy.ndimage import median_filter

    if len(times) < 10 * _FEWEST_IN_PIECE:
        return times
    return np.asarray(median_filter(times, 2 * _FEWEST_IN_PIECE - 1, mode="mirror"))


def _joined_across_pauses(runs: list[Floats]) -> list[Floats]:
    groups = [[runs[0]]]
    for earlier, later in pairwise(runs):
        if 0 < later.min() - earlier.max() <= LONGEST_PAUSE_S:
            groups[-1].append(later)
        else:
            groups.append([later])
    return [np.concatenate(group) for group in groups]


def _runs(times: Floats, frames: Floats, settable: bool) -> list[Floats]:
    """The times between jumps, without strays."""

    def split(values: Floats) -> list[Floats]:
        steps = np.diff(values)
        filmed = (
            np.diff(np.searchsorted(frames, values)) > steps if len(frames) else np.zeros(len(steps), bool)
        )
        jumps = (steps < -BACKWARD_JUMP_S) | ((steps > FORWARD_JUMP_S) & ~filmed)
        return np.split(values, np.flatnonzero(jumps)[: 50 * _MOST_PIECES] + 1)

    runs = split(times)
    if len(runs) == 1:
        return runs
    if len(runs) > max(3, len(times) / 20) or len(runs) > 50 * _MOST_PIECES:  # The rows were shuffled.
        runs = split(np.sort(times))
    else:
        runs = split(times[np.abs(times - _steady(times)) <= BACKWARD_JUMP_S])
    runs = [run for run in runs if len(run) >= _FEWEST_IN_PIECE] or [max(runs, key=len)]
    if not settable:
        runs = _joined_across_pauses(runs)
    if len(runs) > _MOST_PIECES:
        raise GazecastError(f"its time jumps {len(runs) - 1:,} times; check the time column and its unit")
    in_order = sorted(runs, key=np.min)
    seam_s = 3 * typical_interval_s(np.sort(max(runs, key=len)))
    if all(0 <= later.min() - earlier.max() <= seam_s for earlier, later in pairwise(in_order)):
        return [np.concatenate(in_order)]  # Blocks of one unbroken recording, saved in another order.
    return runs
