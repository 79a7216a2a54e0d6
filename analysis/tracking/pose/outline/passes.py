"""Which frames are tracked from which: both ways from each keyframe, and from wherever the object is found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.tracking.pose.outline.finding import find_again, find_anywhere
from gazecast.analysis.tracking.pose.outline.fitting import SURE
from gazecast.analysis.tracking.pose.outline.following import Follower, snap
from gazecast.analysis.tracking.pose.outline.frames import Frames
from gazecast.analysis.tracking.pose.outline.learning import Lesson
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.result import packed_cover
from gazecast.analysis.tracking.pose.outline.rigid import apart
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.shutter import Shutter

_MISSES = 2
"""Frames in a row that may fail before the object counts as lost."""
_FIRST_WAIT_S, _LONGEST_WAIT_S, _BLIND_WAIT_S = 0.3, 1.0, 10.0
"""Between searches. What lies before a find is tracked backwards, so waiting loses only brief glimpses."""
_BLIND_FRAMES = 6
_SAME_POSE = 0.1


@dataclass(frozen=True, eq=False)
class Entry:
    """What is kept of one frame's fit."""

    pose: Floats
    information: Floats
    quality: float
    turn_unknown: bool
    view_turn: Floats
    view_focal_px: float
    cover: Array


class Passes:
    """Fills `entries`, one for each frame, and improves `look`. `hints` are rough poses, as from markers."""

    def __init__(
        self, frames: Frames, shape: Shape, look: LearnedLook, hints: Mapping[int, Floats], progress: Progress
    ) -> None:
        self.look, self.shutter = look, Shutter(frames.lens)
        self.entries: list[Entry | None] = [None] * len(frames)
        self.unfitted_keyframes = np.zeros(len(frames), bool)
        self._frames, self._shape, self._hints, self._progress = frames, shape, hints, progress
        self._visited = np.zeros(len(frames), bool)
        self._keyframes: set[int] = set()
        self._last: Floats | None = None

    def run(self, keyframes: Mapping[int, Floats]) -> None:
        if not (count := len(self._frames)):
            return
        starts = {}
        if (keyframes or self._hints) and self.look.turn_unknown:
            self.look = replace(self.look, snapshots=(), turn_unknown=False)
        for index, rough in sorted(keyframes.items()):
            self._report(index, "Fitting the start")
            frame = self._frames(index)
            if frame and (lesson := snap(frame, self._shape, self.look, rough)).fit.can_start:
                starts[index], self.look = lesson, lesson.taught(self.look)
                self._keyframes.add(index)
                self._enter(index, lesson, turn_unknown=False)
            else:
                self.unfitted_keyframes[index] = True
        for index, lesson in starts.items():
            self._spread(index, lesson, turn_unknown=False)
            self._search(index, min((later for later in starts if later > index), default=count))
        if not (self.look.frames or self._hints):
            self._search_blindly()
        if self.look.frames or self._hints:
            self._search(0, count)

    def _search(self, start: int, stop: int) -> None:
        """Look for the object now and then in the frames that no pass has been to."""
        time_s = self._frames.time_s
        attempt, due_s = 0, -np.inf
        for index in range(start, stop):
            if self._visited[index]:
                attempt, due_s = 0, time_s[index] + _FIRST_WAIT_S
            elif time_s[index] >= due_s or index == len(time_s) - 1:
                self._report(index, "Looking for the object")
                self._find(index, attempt)
                due_s = time_s[index] + min(_LONGEST_WAIT_S, _FIRST_WAIT_S * (1 + attempt // 8))
                attempt += 1
            self._visited[index] = True

    def _find(self, index: int, attempt: int) -> None:
        frame = self._frames(index)
        if frame is None:
            return
        if index in self._hints:
            lesson = snap(frame, self._shape, self.look, self._hints[index])
            if lesson.fit.grade >= SURE:
                self._start(index, lesson, turn_unknown=False)
        elif self.look.frames:
            check = partial(self._report, index, "Looking for the object")
            if found := find_again(frame, self._shape, self.look, self._last, attempt, check):
                guessed = self._shape.symmetric and found.fit.pattern is None
                self._start(index, found, turn_unknown=guessed or self.look.turn_unknown)

    def _search_blindly(self) -> None:
        """Try frames all over the video, ever closer together, until one shows the object."""
        time_s = self._frames.time_s
        tries = _BLIND_FRAMES + int((time_s[-1] - time_s[0]) / _BLIND_WAIT_S)
        golden = (np.arange(tries) * (np.sqrt(5) - 1) / 2 % 1 * len(time_s)).astype(int)
        for index in dict.fromkeys(golden.tolist()):
            check = partial(self._progress, 0.0, "Searching for the object")
            frame = self._frames(index)
            if frame and (found := find_anywhere(frame, self._shape, self.look, check)):
                self.look = replace(self.look, turn_unknown=self._shape.symmetric)
                self._start(index, found, turn_unknown=self._shape.symmetric)
                return

    def _start(self, index: int, lesson: Lesson, *, turn_unknown: bool) -> None:
        self.look = lesson.taught(self.look)
        self._enter(index, lesson, turn_unknown=turn_unknown)
        self._spread(index, lesson, turn_unknown=turn_unknown)

    def _spread(self, index: int, lesson: Lesson, *, turn_unknown: bool) -> None:
        for direction in (-1, 1):
            self._follow(index, lesson, direction, turn_unknown)

    def _follow(self, start: int, first: Lesson, direction: int, turn_unknown: bool) -> None:
        """Until the object is lost, a keyframe is reached, or an earlier pass has done as well."""
        time_s = self._frames.time_s
        follower, misses, outdone = Follower(self._shape, first, time_s[start]), 0, 0
        self._last = first.fit.pose
        for index in range(start + direction, len(time_s) if direction > 0 else -1, direction):
            if index in self._keyframes or misses > _MISSES or outdone > _MISSES:
                break
            self._report(index, "Tracking the object")
            self._visited[index] = True
            if (frame := self._frames(index)) is None:
                continue
            lesson, self.look = follower.step(frame, time_s[index], self.look)
            misses = 0 if lesson else misses + 1
            if lesson is None:
                continue
            if lesson.fit.grade >= SURE:
                self._last = lesson.fit.pose
            if self._improves(index, lesson, start, turn_unknown):
                self._enter(index, lesson, turn_unknown=turn_unknown)
                outdone = 0
            else:
                outdone += 1

    def _improves(self, index: int, lesson: Lesson, start: int, turn_unknown: bool) -> bool:
        old = self.entries[index]
        if old is None:
            return True
        if apart(old.pose, lesson.fit.pose) > _SAME_POSE:
            nearest = min(self._keyframes, key=lambda keyframe: abs(keyframe - index), default=None)
            if nearest == start or (old.turn_unknown and not turn_unknown):  # A correction has the last word.
                return True
        return lesson.fit.grade > old.quality + 0.01

    def _enter(self, index: int, lesson: Lesson, *, turn_unknown: bool) -> None:
        fit, view = lesson.fit, lesson.fit.scene.view
        turn_unknown = turn_unknown or (len(self._shape.round_axes) > 0 and not self.look.patterned)
        quality = max(fit.grade, SURE) if index in self._keyframes else fit.grade
        self.entries[index] = Entry(
            fit.pose,
            fit.information,
            quality,
            turn_unknown,
            view.turn,
            view.focal_px,
            packed_cover(lesson.covered),
        )
        self._visited[index] = True
        neighbour = next(
            filter(None, self.entries[max(0, index - 1) : index] + self.entries[index + 1 : index + 2]), None
        )
        if neighbour:
            self.shutter.consider(index, fit, neighbour.pose)

    def _report(self, index: int, message: str) -> None:
        self._progress(np.count_nonzero(self._visited) / len(self._visited), message)
