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
_STEADY = 0.08
"""In radii. While predictions are as good as this, the coarse steps are skipped."""
_LEAP_RAD, _FARTHEST_TURN_DEG = 0.5, 65.0
"""Turns from one frame to the next: one that breaks the path, and the largest that is looked for."""
_TWIN_RAD = np.pi / 4
"""A symmetric shape that is turned further than this from its start may show another side that fits as well."""
_LEAST_SHOWN = 0.25
"""The share of the outline that must lie in the frame."""
_BEYOND_DOUBT = 0.62
"""A quality that no wrong pose nearby has reached."""
_CLEARLY_BETTER = 0.02
"""The quality by which another pose must lead, so that noise does not switch between them."""
_LEARNING_INTERVAL, _LEARNING_TURN = 8, 0.1
"""The look is taught after this many frames, or when a pattern has turned by this many radians."""


class Follower:
    """Carries a fitted pose on through neighbouring frames, in either direction of time."""

    def __init__(self, shape: Shape, lesson: Lesson, time_s: float) -> None:
        self.leapt = False
        """Whether the last fit is turned far from what was expected, so that it may not continue the path."""
        self._shape, self._last, self._time_s = shape, lesson, time_s
        self._velocity, self._palette = np.zeros(7), lesson.palette()
        self._recent_quality, self._steady = lesson.fit.quality, False
        self._taught_pose, self._untaught = lesson.fit.pose, 0

    def step(self, frame: Frame, time_s: float, look: LearnedLook) -> tuple[Lesson | None, LearnedLook]:
        """The fit in this frame, if it is usable, and the look with what it has taught."""
        elapsed_s, before = time_s - self._time_s, self._last.fit.pose
        expected = moved(before, _MOMENTUM * self._velocity * elapsed_s)
        best = self._best_fit(frame, look, expected)
        if best.quality < USABLE or best.shown < _LEAST_SHOWN:
            self._steady = False
            return None, look
        self.leapt = bool(np.linalg.norm(step_between(expected, best.pose)[:3]) > _LEAP_RAD)
        if elapsed_s:
            measured = slice(3 if best.scene.finest else 7)  # Through blur, only the direction is.
            self._velocity[measured] = motion_between(before, best.pose)[measured] / elapsed_s
        self._last, self._time_s = Lesson(best), time_s
        self._recent_quality += 0.2 * (best.grade - self._recent_quality)
        self._steady = best.grade >= SURE and apart(expected, best.pose) < _STEADY and not look.patterned
        self._untaught += 1
        if not self._steady or self._untaught % 2 == 0:
            self._palette = self._last.palette()
        turned = np.linalg.norm(step_between(self._taught_pose, best.pose)[:3])
        if best.grade >= SURE and (
            self._untaught >= _LEARNING_INTERVAL or (look.patterned and turned > _LEARNING_TURN)
        ):
            self._taught_pose, self._untaught, look = best.pose, 0, self._last.taught(look)
        return self._last, look

    def _best_fit(self, frame: Frame, look: LearnedLook, expected: Floats) -> Fit:
        """Ever more costly ways are tried, for as long as the fit is worse than those before it."""
        shape, slipped = self._shape, _SLIPPED * self._recent_quality
        palette = self._palette._replace(cover=look.palette(self._palette.around).cover)
        if self._steady:
            best = fit(frame, shape, look, Guess(expected, palette), rough=False)
            if best.quality > slipped and apart(expected, best.pose) < _STEADY:
                return best
        guess = Guess(expected, palette, self._last.snapshot)
        best = fit(frame, shape, look, guess)
        fast = distance_of(expected - self._last.fit.pose) > _FAST
        if fast and best.quality < SURE:
            best = _better(best, [fit(frame, shape, look, guess._replace(blurred=True))])
        if best.shown < _LEAST_SHOWN:
            return best
        if best.quality < slipped and not best.scene.finest:
            best = _better(best, _tilted(best, shape, _TILT_RAD))
        elif best.pattern_decides and self._untaught == _LEARNING_INTERVAL - 1:
            # A flat face can slip into a tilt so slowly that the quality never drops.
            best = _better(best, _tilted(best, shape, _SMALL_TILT_RAD))
        fallen = max(USABLE, _FALLEN * self._recent_quality)
        if best.quality < fallen and not fast:  # The light may have changed at a stroke.
            best = _better(best, [fit(frame, shape, look, guess._replace(palette=None))])
        if best.quality < fallen:
            best = _better(best, self._searched(frame, look, expected, palette, fast))
        return best

    def _searched(
        self, frame: Frame, look: LearnedLook, expected: Floats, palette: Palette, fast: bool
    ) -> list[Fit]:
        before = self._last.fit.pose
        centres = [
            *search.around(expected),
            before[:, 3],
            *search.by_colour(frame, look, [distance_of(before)], 1)[0],
        ]
        near = before, _FARTHEST_TURN_DEG
        poses = search.outline_matches(frame, self._shape, centres, palette, search.Effort(25, 4), near=near)
        fits = search.best_fits(frame, self._shape, look, poses, palette)
        if fast and not (fits and fits[0].quality >= SURE):
            carried = [_carried(expected, pose) for pose in poses[:3]]
            return search.best_fits(frame, self._shape, look, carried, palette, blurred=True)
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
    if near.fit.quality > _BEYOND_DOUBT and apart(near.fit.pose, rough) < 2 * _STEADY:
        return near
    palette = near.palette()
    poses = [fit(frame, shape, look, Guess(rough)).pose]
    for colours in (palette, None):
        effort = search.Effort(100, 10)
        poses += search.outline_matches(
            frame, shape, search.around(rough, 2), colours, effort, near=(rough, 45)
        )

    def merit(one: Fit) -> float:
        """The outline counts double, as a pattern may not be known yet. Among equals, the user's pose decides."""
        twin = shape.symmetric and np.linalg.norm(step_between(rough, one.pose)[:3]) > _TWIN_RAD
        return one.quality + one.outline_support - 0.2 * apart(one.pose, rough) - float(twin)

    fits = sorted(search.best_fits(frame, shape, look, poses, None), key=merit, reverse=True)
    others = [settle(frame, shape, look, other.pose) for other in fits[:5]]
    return max(near, *others, key=lambda lesson: merit(lesson.fit))


def _tilted(first: Fit, shape: Shape, angle_rad: float) -> list[Fit]:
    """An outline hardly changes as the object tilts towards the camera or away, so the fit can miss that."""
    drawn = first.drawing.depth > 0
    to_centre = np.array([0, 0, first.view_pose[2, 3] - first.drawing.depth[drawn].mean()])
    turns = list(angle_rad * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]))
    if first.pattern is not None:  # A flat face looks nearly the same when it is tilted as far the other way.
        facing = unit(np.median(first.drawing.surface[drawn][::8, :3], axis=0))
        turns.append(2 * np.cross(facing, [0, 0, -1]))
    # About the visible surface, which then stays where it is in the picture.
    poses = [
        stepped(first.view_pose, np.append(turn, cv2.Rodrigues(turn)[0] @ to_centre - to_centre))
        for turn in turns
    ]
    best = max(
        (finish(first.scene, shape, pose, rounds=1) for pose in poses), key=lambda other: other.quality
    )
    return [finish(first.scene, shape, best.view_pose, rounds=3)]


def _carried(pose: Floats, to: Floats) -> Floats:
    """The first pose, swept to the direction of the second as a turn of the head would."""
    return moved(pose, motion_between(pose, to) * [1, 1, 1, 0, 0, 0, 0])


def _better(first: Fit, others: list[Fit]) -> Fit:
    return others[0] if others and others[0].quality > first.quality + _CLEARLY_BETTER else first
