"""From one frame to the next, and from a rough pose to an exact one."""

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.tracking.pose.outline import search
from gazecast.analysis.tracking.pose.outline.colours import Palette
from gazecast.analysis.tracking.pose.outline.fitting import SURE, USABLE, Fit, Guess, finish, fit
from gazecast.analysis.tracking.pose.outline.learning import Lesson
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.rigid import (
    apart,
    distance_of,
    motion_between,
    moved,
    step_between,
    stepped,
)
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.view import Frame

_MOMENTUM = np.array([1.0, 1.0, 1.0, 0.7, 0.7, 0.7, 0.5])
"""How much of the last motion is expected again: least of what is measured with most noise."""
_SMALL_TILT_RAD, _TILT_RAD = 0.1, 0.25
_SLIPPED, _FALLEN = 0.88, 0.72
"""Shares of the recent quality, below which other poses are tried: close ones, and then far ones."""
_FAST = 0.2
"""In radii per frame. From here on, a poor fit is put down to blur."""
_LEAP_RAD = 0.5
_CLEARLY_BETTER = 0.02
_LEARNING_INTERVAL, _LEARNING_TURN = 8, 0.1
"""The look is taught after this many frames, or a turn by this many radians."""


class Follower:
    """Carries a fitted pose on through neighbouring frames, in either direction of time."""

    def __init__(self, shape: Shape, lesson: Lesson, time_s: float) -> None:
        self.turn_lost = False
        """Whether a symmetric shape may have leapt into one of its other poses."""
        self._shape = shape
        self._pose, self._time_s, self._velocity = lesson.fit.pose, time_s, np.zeros(7)
        self._palette, self._previous = lesson.palette(), lesson.snapshot
        self._recent_quality = lesson.fit.quality
        self._taught_pose, self._untaught = self._pose, 0

    def step(self, frame: Frame, time_s: float, look: LearnedLook) -> tuple[Lesson | None, LearnedLook]:
        """The fit in this frame, if it is usable, and the look with what it has taught."""
        elapsed_s = time_s - self._time_s
        expected = moved(self._pose, _MOMENTUM * self._velocity * elapsed_s)
        palette = self._palette._replace(cover=look.palette(self._palette.around).cover)
        fast = distance_of(expected - self._pose) > _FAST
        best = fit(frame, self._shape, look, Guess(expected, palette, self._previous))
        if fast and best.quality < SURE:
            best = _better(
                best, [fit(frame, self._shape, look, Guess(expected, palette, self._previous, True))]
            )
        if best.shown < 0.25 or not best.drawing.depth.any():
            return None, look
        if best.quality < _SLIPPED * self._recent_quality and not best.scene.finest:
            best = _better(best, _tilted(best, self._shape, look, _TILT_RAD))
        elif best.pattern_decides and self._untaught == _LEARNING_INTERVAL - 1:
            # A flat face can slip into a tilt so slowly that the quality never drops.
            best = _better(best, _tilted(best, self._shape, look, _SMALL_TILT_RAD))
        floor = max(USABLE, _FALLEN * self._recent_quality)
        if best.quality < floor and not fast:  # The light may have changed at a stroke.
            best = _better(best, [fit(frame, self._shape, look, Guess(expected, None, self._previous))])
        if best.quality < floor:
            best = _better(best, self._searched(frame, look, expected, palette, fast))
        if best.quality < USABLE:
            return None, look
        lesson = Lesson(best)
        if self._shape.symmetric and not best.pattern_decides:
            self.turn_lost |= bool(np.linalg.norm(step_between(expected, best.pose)[:3]) > _LEAP_RAD)
        if elapsed_s:
            kept = self._velocity[3:]
            self._velocity = motion_between(self._pose, best.pose) / elapsed_s
            if best.scene.finest:
                self._velocity[3:] = kept
        self._pose, self._time_s = best.pose, time_s
        self._palette, self._previous = lesson.palette(), lesson.snapshot
        self._recent_quality += 0.2 * (best.grade - self._recent_quality)
        self._untaught += 1
        turned = np.linalg.norm(step_between(self._taught_pose, best.pose)[:3])
        if best.grade >= SURE and (self._untaught >= _LEARNING_INTERVAL or turned > _LEARNING_TURN):
            self._taught_pose, self._untaught, look = best.pose, 0, lesson.taught(look)
        return lesson, look

    def _searched(
        self, frame: Frame, look: LearnedLook, expected: Floats, palette: Palette, fast: bool
    ) -> list[Fit]:
        centres = search.around(expected) + search.by_colour(frame, look, [distance_of(self._pose)], 1)[0]
        centres.append(self._pose[:, 3])
        poses = search.outline_matches(
            frame, self._shape, centres, palette, search.Effort(25, 4), near=(self._pose, 65)
        )
        fits = search.best_fits(frame, self._shape, look, poses, palette)
        if fast and not (fits and fits[0].quality >= SURE):
            return search.best_fits(
                frame,
                self._shape,
                look,
                [_carried(expected, pose) for pose in poses[:3]],
                palette,
                blurred=True,
            )
        return fits


def settle(frame: Frame, shape: Shape, look: LearnedLook, pose: Floats) -> Lesson:
    """Fit from a pose that is nearly right, learning this frame's colours on the way."""
    palette = None
    for _ in range(3):
        lesson = Lesson(fit(frame, shape, look, Guess(pose, palette), rough=False))
        pose, palette = lesson.fit.pose, lesson.palette(afresh=True)
        palette = palette._replace(cover=lesson.taught(look).palette(palette.around).cover)
    return Lesson(fit(frame, shape, look, Guess(pose, palette), rough=False))


def snap(frame: Frame, shape: Shape, look: LearnedLook, rough: Floats) -> Lesson:
    """Fit from a pose that may be off by some 30° and by half the object's size."""
    near = settle(frame, shape, look, rough)
    palette = near.palette()
    poses = [fit(frame, shape, look, Guess(rough)).pose]
    for colours in (palette, None):
        effort = search.Effort(100, 10)
        poses += search.outline_matches(
            frame, shape, search.around(rough, 2), colours, effort, near=(rough, 45)
        )

    def merit(one: Fit) -> float:
        """The outline counts double, as a pattern may not be known yet. Among equals, the user's pose decides."""
        return one.quality + one.outline_support - 0.2 * apart(one.pose, rough)

    fits = sorted(search.best_fits(frame, shape, look, poses, None), key=merit, reverse=True)
    others = [settle(frame, shape, look, other.pose) for other in fits[:5]]
    return max(near, *others, key=lambda lesson: merit(lesson.fit))


def _tilted(first: Fit, shape: Shape, look: LearnedLook, angle_rad: float) -> list[Fit]:
    """An outline hardly changes as the object tilts towards the camera or away, so the fit can miss that."""
    drawn = first.drawing.depth > 0
    to_centre = np.array([0, 0, first.view_pose[2, 3] - first.drawing.depth[drawn].mean()])
    turns = list(angle_rad * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]))
    if first.pattern is not None:  # A flat face looks nearly the same when it is tilted as far the other way.
        facing = unit(np.median(first.drawing.surface[drawn][::8, :3], axis=0))
        turns.append(2 * np.cross(facing, [0, 0, -1]))
    # About the visible surface, which then stays where it is in the picture.
    poses = [
        stepped(first.view_pose, np.append(turn, cv2.Rodrigues(turn)[0] @ to_centre - to_centre)) for turn in turns
    ]
    best = max(
        (finish(first.scene, shape, look, pose, rounds=1) for pose in poses), key=lambda other: other.quality
    )
    return [finish(first.scene, shape, look, best.view_pose, rounds=3)]


def _carried(pose: Floats, to: Floats) -> Floats:
    """The first pose, swept to the direction of the second as a turn of the head would."""
    return moved(pose, motion_between(pose, to) * [1, 1, 1, 0, 0, 0, 0])


def _better(first: Fit, others: list[Fit]) -> Fit:
    return others[0] if others and others[0].quality > first.quality + _CLEARLY_BETTER else first
