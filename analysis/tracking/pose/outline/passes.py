"""Which frames are tracked from which: both ways from each keyframe, and from wherever the object is found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, typical_interval_s
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.tracking.pose.outline.finding import (
    better_turned,
    can_start,
    find_again,
    find_anywhere,
)
from gazecast.analysis.tracking.pose.outline.fitting import SURE
from gazecast.analysis.tracking.pose.outline.following import Follower, snap
from gazecast.analysis.tracking.pose.outline.frames import Frames
from gazecast.analysis.tracking.pose.outline.learning import Lesson
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.result import packed_cover
from gazecast.analysis.tracking.pose.outline.rigid import apart, distance_of
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.shutter import Shutter

LONGEST_DOUBT_S = 6.0
"""A pass that has not been sure for this long has ended."""
_MISSES = 2
"""Frames in a row that may fail before the object counts as lost."""
_FIRST_WAIT_S, _LONGEST_WAIT_S, _BLIND_WAIT_S = 0.3, 1.0, 15.0
"""Between searches. What lies before a find is tracked backwards, so waiting loses only brief glimpses."""
_BLIND_FRAMES = 6
_SAME_POSE, _ELSEWHERE = 0.1, 1.5
"""In radii."""
_BETTER, _CLEARLY_BETTER = 0.01, 0.08
"""By how much a fit must beat an earlier one of the same pose, and a sure one of another pose."""


@dataclass(frozen=True, eq=False)
class Entry:
    """What is kept of one frame's fit."""

    pose: Floats
    information: Floats
    quality: float
    turn_unknown: bool
    stretch: int
    """The frame from which it was tracked without a leap."""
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
        self._snapshots_searched = math.inf
        self._done = 0.0

    def run(self, keyframes: Mapping[int, Floats]) -> None:
        if not (count := len(self._frames)):
            return
        starts, finds = {}, {}
        if (keyframes or self._hints) and self.look.turn_unknown:
            self.look = replace(self.look, snapshots=(), turn_unknown=False)
        for index, rough in sorted(keyframes.items()):
            self._report("Fitting the start")
            frame = self._frames(index)
            if frame is None:
                self.unfitted_keyframes[index] = True
                continue
            lesson = snap(frame, self._shape, self.look, rough)
            if found := better_turned(frame, self._shape, self.look, lesson, rough):
                finds[index], self.unfitted_keyframes[index] = found, True
            elif can_start(lesson, self.look, rough):
                starts[index], self.look = lesson, lesson.taught(self.look)
                self._keyframes.add(index)
                entry = self._entry(lesson, index, turn_unknown=False)
                self._enter(index, replace(entry, quality=max(entry.quality, SURE)), lesson)
            else:
                self.unfitted_keyframes[index] = True
        for index, lesson in starts.items():
            for direction in (-1, 1):
                self._follow(index, lesson, direction, turn_unknown=False)
            self._search(index, min((later for later in starts if later > index), default=count))
        for index, found in finds.items():
            if self.entries[index] is None:
                self._start(index, found, turn_unknown=False)
        if self.look.frames or self._hints:
            self._search(0, count)
        if not self._hints and self._search_blindly():
            self._search(0, count)
        # A gap may show a side of the pattern that was learned only later.
        if len(self.look.snapshots) > self._snapshots_searched:
            self._reopen_gaps()
            self._search(0, count)

    def _search(self, start: int, stop: int) -> None:
        """Look for the object now and then in the frames that no pass has been to."""
        time_s = self._frames.time_s
        attempt, due_s = 0, -np.inf
        for index in range(start, stop):
            if self._visited[index]:
                attempt, due_s = 0, time_s[index] + _FIRST_WAIT_S
            elif time_s[index] >= due_s or index == len(time_s) - 1:
                self._report("Looking for the object")
                self._find(index, attempt)
                due_s = time_s[index] + min(_LONGEST_WAIT_S, _FIRST_WAIT_S * (1 + attempt // 8))
                attempt += 1
            self._visited[index] = True

    def _find(self, index: int, attempt: int) -> None:
        frame = self._frames(index)
        if frame is None:
            return
        if index in self._hints:
            pixel = frame.lens.project(self._hints[index][:, 3])
            if not ((pixel > 0) & (pixel < frame.size_px)).all():
                return
            lesson = snap(frame, self._shape, self.look, self._hints[index])
            if lesson.fit.grade >= SURE:
                self._start(index, lesson, turn_unknown=False)
        elif self.look.frames:
            self._snapshots_searched = min(self._snapshots_searched, len(self.look.snapshots))
            check = partial(self._report, "Looking for the object")
            if found := find_again(frame, self._shape, self.look, self._last, attempt, check):
                guessed = self._shape.symmetric and found.fit.pattern is None
                self._start(index, found, turn_unknown=guessed or self.look.turn_unknown)

    def _search_blindly(self) -> bool:
        """Search long gaps by the shape alone: the colours may be unknown, or those of another light."""
        if self.look.patterned and self._shape.symmetric:
            return False
        lost = np.flatnonzero([entry is None for entry in self.entries])
        tries = int(len(lost) * typical_interval_s(self._frames.time_s) / _BLIND_WAIT_S)
        if not any(self.entries):
            tries += min(_BLIND_FRAMES, 1 + len(lost) // 8)
        # The golden ratio spreads any number of tries evenly, so the first few already cover the video.
        spread = (np.arange(tries) * (np.sqrt(5) - 1) / 2 % 1 * len(lost)).astype(int)
        for index in dict.fromkeys(lost[spread].tolist()):
            frame = self._frames(index)
            check = partial(self._report, "Searching for the object")
            if frame and (found := find_anywhere(frame, self._shape, self.look, check)):
                if not self.look.frames:
                    self.look = replace(self.look, turn_unknown=self._shape.symmetric)
                # Its colours here are not the learned ones, so this frame must weigh more than usual.
                self.look = replace(self.look, frames=min(self.look.frames, 3))
                self._reopen_gaps()
                self._start(index, found, turn_unknown=self._shape.symmetric)
                return True
        return False

    def _start(self, index: int, lesson: Lesson, *, turn_unknown: bool) -> None:
        """Track both ways from a find, unless it leads back to a frame in which the object was elsewhere."""
        before = self.entries.copy(), self.look, self._last
        self.look = lesson.taught(self.look)
        self._enter(index, self._entry(lesson, index, turn_unknown), lesson)
        if self._follow(index, lesson, -1, turn_unknown):
            self._follow(index, lesson, 1, turn_unknown)
        else:
            self.entries, self.look, self._last = before

    def _follow(self, start: int, first: Lesson, direction: int, turn_unknown: bool) -> bool:
        """Until the object is lost, a keyframe is reached, or an earlier pass has done as well.

        Returns False if it stopped because it has been following something else than that pass did.
        """
        time_s = self._frames.time_s
        follower, misses, outdone = Follower(self._shape, first, time_s[start]), 0, 0
        self._last, sure, stretch = first.fit.pose, start, start
        self._visited[start] = True
        for index in range(start + direction, len(time_s) if direction > 0 else -1, direction):
            doubtful_s = abs(time_s[index - direction] - time_s[sure])
            if index in self._keyframes or max(misses, outdone) > _MISSES or doubtful_s > LONGEST_DOUBT_S:
                break
            self._report("Tracking the object")
            if (frame := self._frames(index)) is None:
                continue
            lesson, self.look = follower.step(frame, time_s[index], self.look)
            misses = 0 if lesson else misses + 1
            if lesson is None:
                continue
            if lesson.fit.grade >= SURE:
                # Doubtful frames at a pass's end may be clinging to something else, so they are still searched.
                self._visited[min(sure, index) : max(sure, index) + 1] = True
                self._last, sure = lesson.fit.pose, index
            if follower.leapt:
                stretch = index
                turn_unknown |= self._shape.symmetric and not lesson.fit.pattern_decides
            old, new = self.entries[index], self._entry(lesson, stretch, turn_unknown)
            if old is None or self._corrects(start, index, old, new) or _improves(old, new):
                self._enter(index, new, lesson)
                outdone = 0
            elif old.quality >= SURE and distance_of(old.pose - new.pose) > _ELSEWHERE:
                return False
            else:
                outdone += 1
        return True

    def _corrects(self, start: int, index: int, old: Entry, new: Entry) -> bool:
        """Whether a keyframe has the last word on a frame where an earlier pass found another pose."""
        if start not in self._keyframes or apart(old.pose, new.pose) < _SAME_POSE:
            return False
        nearest = min(self._keyframes, key=lambda keyframe: abs(keyframe - index))
        return nearest == start or (old.turn_unknown and not new.turn_unknown)

    def _entry(self, lesson: Lesson, stretch: int, turn_unknown: bool) -> Entry:
        fit, view = lesson.fit, lesson.fit.scene.view
        turn_unknown |= len(self._shape.round_axes) > 0 and not self.look.patterned
        cover = packed_cover(lesson.covered)
        return Entry(
            fit.pose, fit.information, fit.grade, turn_unknown, stretch, view.turn, view.focal_px, cover
        )

    def _enter(self, index: int, entry: Entry, lesson: Lesson) -> None:
        self.entries[index] = entry
        for neighbour in filter(None, self.entries[max(0, index - 1) : index + 2]):
            self.shutter.consider(index, lesson.fit, neighbour.pose)

    def _reopen_gaps(self) -> None:
        self._visited = np.array([entry is not None and entry.quality >= SURE for entry in self.entries])

    def _report(self, message: str) -> None:
        self._done = max(self._done, float(np.count_nonzero(self._visited) / len(self._visited)))
        self._progress(self._done, message)


def _improves(old: Entry, new: Entry) -> bool:
    if old.quality < SURE or apart(old.pose, new.pose) < _SAME_POSE:
        return new.quality > old.quality + _BETTER
    if distance_of(old.pose - new.pose) > _ELSEWHERE or (new.turn_unknown and not old.turn_unknown):
        return False
    return new.quality > old.quality + _CLEARLY_BETTER
