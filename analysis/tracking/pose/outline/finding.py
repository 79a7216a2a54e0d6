"""When to believe that the object has been found, and how hard to look for it."""

from collections.abc import Callable

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.tracking.pose.outline import search
from gazecast.analysis.tracking.pose.outline.colours import Palette
from gazecast.analysis.tracking.pose.outline.fitting import Fit
from gazecast.analysis.tracking.pose.outline.following import settle
from gazecast.analysis.tracking.pose.outline.learning import Lesson
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.rigid import apart, distance_of, motion_between
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.view import Frame

FOUND = 0.54
"""Out of thousands of poses some fit by chance, so a find needs a higher quality than a step does."""
_LEAD = 0.06
"""By this much it must beat every other pose."""
_ANOTHER_POSE = 0.7
"""In radii. Fits closer than this are one pose, which tracking will settle."""
_STARTING, _STARTING_OUTLINE, _STRAYED_OUTLINE = 0.42, 0.5, 0.65
"""What a start needs: this quality or, if a pattern spoils its shading, this share of its outline."""
_SHARED_COLOURS = 0.2
"""A symmetric shape that has more of its colours than this in common with its surroundings is not found blindly."""
_SHOWN = 0.6
"""The share of its outline that must lie in the frame."""
_SIZE_STEPS = ((-1, 0, 1), (-1, 0, 1), (-3, -2, 0, 2, 3))
"""From the last distance, for successive attempts. Each fourth attempt takes other distances yet."""


def can_start(start: Lesson, look: LearnedLook, rough: Floats) -> bool:
    """A pose that the user gave needs less proof than a find, unless the fit has strayed from it."""
    fit = start.fit
    strayed = apart(fit.pose, rough) > _ANOTHER_POSE
    quality, outline = (FOUND, _STRAYED_OUTLINE) if strayed else (_STARTING, _STARTING_OUTLINE)
    by_outline = fit.quality > 0 and fit.outline_support >= outline and start.taught(look).patterned
    return fit.quality >= quality or by_outline


def better_turned(
    frame: Frame, shape: Shape, look: LearnedLook, start: Lesson, rough: Floats
) -> Lesson | None:
    """The object in the start's place, if it fits clearly better turned otherwise: a back can pass for a front."""
    if shape.symmetric or look.patterned:
        return None
    palette, centres = start.palette(), [start.fit.pose[:, 3], *search.around(rough)]
    poses = search.outline_matches(frame, shape, centres, palette, search.Effort(100, 10))
    others = [pose for pose in poses if apart(pose, start.fit.pose) > _ANOTHER_POSE]
    found = _believed(frame, shape, look, others, palette)
    return found if found and _rivals(found.fit, start.fit, -_LEAD) else None


def find_again(
    frame: Frame,
    shape: Shape,
    look: LearnedLook,
    last: Floats | None,
    attempt: int,
    check: Callable[[], None],
) -> Lesson | None:
    """Look where the learned colours or pattern are. Successive attempts try other distances and light."""
    if look.patterned and (found := _believed(frame, shape, look, search.by_pattern(frame, look), None)):
        return found
    if look.patterned and shape.symmetric:  # Its outline would not say which side is seen.
        return None
    distance = look.distance if last is None else distance_of(last)
    if attempt % 4 < len(_SIZE_STEPS):
        distances = distance * search.SIZE_STEP ** np.array(_SIZE_STEPS[attempt % 4])
    else:
        distances = np.append(search.all_distances(frame)[attempt // 4 % 3 :: 3], distance)
    sought = look.in_any_light() if attempt % 3 == 1 else look
    centres, palette = search.by_colour(frame, sought, distances.tolist(), 2)
    # People face what they look at.
    centres += [np.array([0, 0, near]) for near in (distances if attempt % 4 < 2 else [distance])]
    poses = search.outline_matches(frame, shape, centres, palette, search.Effort(100, 8), check=check)
    found = _believed(frame, shape, look, poses, palette)
    if found and shape.symmetric and last is not None:
        return _least_turned(frame, shape, look, found, last)
    return found


def find_anywhere(frame: Frame, shape: Shape, look: LearnedLook, check: Callable[[], None]) -> Lesson | None:
    """Look by the shape alone: first in the middle of the picture, then everywhere, which takes a second."""
    distances = search.all_distances(frame)
    centres, palette = search.by_colour(frame, search.central_look(frame), distances.tolist(), 2)
    centres += [np.array([0, 0, distance]) for distance in distances]
    central = search.outline_matches(frame, shape, centres, palette, search.Effort(400, 30), check=check)
    if (found := _believed(frame, shape, look, central, palette)) and _distinct(shape, found):
        return found
    poses = search.outline_matches(
        frame, shape, search.everywhere(frame), None, search.Effort(1200, 60), check=check
    )
    if (found := _believed(frame, shape, look, poses, None)) and _distinct(shape, found):
        return found
    if look.frames or shape.symmetric:  # The outline of a box or a ball alone fits too much else.
        return None
    # Paint spoils the shading, so a painted object must be known by its outline.
    found = _believed(frame, shape, LearnedLook(pattern=1.0), central + poses, None)
    return found if found and found.taught(look).patterned else None


def _distinct(shape: Shape, found: Lesson) -> bool:
    """Rails and shelves bear out a box's few straight edges, but seldom enclose a colour of their own."""
    palette = found.palette(afresh=True)
    return not shape.symmetric or float(np.minimum(palette.own, palette.around).sum()) < _SHARED_COLOURS


def _believed(
    frame: Frame, shape: Shape, look: LearnedLook, poses: list[Floats], palette: Palette | None
) -> Lesson | None:
    fits = search.best_fits(frame, shape, look, poses, palette)
    if not fits or fits[0].quality < FOUND - 0.15:
        return None
    lessons = [
        settle(frame, shape, look, fit.pose)
        for fit in fits[:3]
        if fit is fits[0] or _rivals(fit, fits[0], 0.15)
    ]
    best = max(lessons, key=lambda lesson: lesson.fit.quality)
    if best.fit.quality < FOUND or best.fit.shown < _SHOWN:
        return None
    if not shape.symmetric and any(_rivals(lesson.fit, best.fit, _LEAD) for lesson in lessons):
        return None
    return best


def _least_turned(frame: Frame, shape: Shape, look: LearnedLook, found: Lesson, last: Floats) -> Lesson:
    """Of the poses in which a symmetric shape fits as well, the likeliest: that nearest to the last one."""

    def turn(fit: Fit) -> float:
        return float(np.linalg.norm(motion_between(last, fit.pose)[3:6]))

    palette, near = found.palette(), (last, min(90.0, float(np.degrees(turn(found.fit)))))
    poses = search.outline_matches(
        frame, shape, [found.fit.pose[:, 3]], palette, search.Effort(40, 4), near=near
    )
    fits = [found.fit, *search.best_fits(frame, shape, look, poses, palette)]
    return Lesson(min((fit for fit in fits if fit.quality > found.fit.quality - _LEAD), key=turn))


def _rivals(other: Fit, best: Fit, lead: float) -> bool:
    return other.quality > best.quality - lead and apart(other.pose, best.pose) > _ANOTHER_POSE
