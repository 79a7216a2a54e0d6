"""Tracking a rigid object in a scene video from its mesh.

Poses take the mesh to the camera (x right, y down, z forward), in the mesh's units:

    shape = prepare(mesh)
    start = snap(shape, video.picture(0), lens, rotation, translation)
    track, look = track_object(shape, video, lens, keyframes=[Keyframe(0, start.rotation, start.translation)])
    other_track, look = track_object(shape, other_video, other_lens, look=look)
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, unit
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.tracking.pose.outline import following
from gazecast.analysis.tracking.pose.outline.assembly import assemble
from gazecast.analysis.tracking.pose.outline.drawing import draw
from gazecast.analysis.tracking.pose.outline.finding import (
    better_turned,
    can_start,
    find_again,
    find_anywhere,
)
from gazecast.analysis.tracking.pose.outline.frames import Frames
from gazecast.analysis.tracking.pose.outline.learning import Lesson
from gazecast.analysis.tracking.pose.outline.look import LearnedLook
from gazecast.analysis.tracking.pose.outline.passes import Passes
from gazecast.analysis.tracking.pose.outline.result import ObjectTrack
from gazecast.analysis.tracking.pose.outline.rigid import distance_of
from gazecast.analysis.tracking.pose.outline.shape import Shape, shape_of
from gazecast.analysis.tracking.pose.outline.templates import templates_of
from gazecast.analysis.tracking.pose.outline.view import SIZE_PX, Frame, aim
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo

__all__ = [
    "Keyframe", "LearnedLook", "ObjectTrack", "Shape", "Snapped",
    "find", "outline_pixels", "prepare", "refine", "snap", "track_object",
]  # fmt: skip


class Keyframe(NamedTuple):
    """A start or a correction: about where the object is in one frame of the video."""

    frame: int
    rotation: Floats
    translation: Floats


class Snapped(NamedTuple):
    rotation: Floats
    translation: Floats
    quality: float
    fits: bool
    """Whether the picture bears the pose out well enough to track from it."""
    look: LearnedLook
    """With what this frame has taught, if the pose fits."""


def prepare(mesh: Mesh) -> Shape:
    """Reduce the mesh and draw its outline from all sides. The result is cached."""
    shape = shape_of(mesh)
    templates_of(shape)
    return shape


def snap(
    shape: Shape,
    picture: Array,
    lens: Lens,
    rotation: Floats,
    translation: Floats,
    look: LearnedLook | None = None,
) -> Snapped:
    """Move a rough pose onto the object in one RGB picture. It may be off by 30° and by half the object."""
    look, frame, rough = (
        look or LearnedLook(),
        _frame(picture, lens),
        _rough_pose(shape, rotation, translation),
    )
    with single_threaded_blas():
        lesson = following.snap(frame, shape, look, rough)
        if found := better_turned(frame, shape, look, lesson, rough):
            return _snapped(shape, found, look, fits=True)
        return _snapped(shape, lesson, look, fits=can_start(lesson, look, rough))


def find(
    shape: Shape, picture: Array, lens: Lens, look: LearnedLook | None = None, progress: Progress = silent
) -> Snapped | None:
    """Search one RGB picture for the object. This takes a second or two."""
    look, frame = look or LearnedLook(), _frame(picture, lens)

    def check() -> None:
        progress(0.0, "Searching for the object")

    with single_threaded_blas():
        lesson = find_again(frame, shape, look, None, 0, check) if look.frames else None
        if lesson is None and (lesson := find_anywhere(frame, shape, look, check)) and not look.frames:
            look = replace(look, turn_unknown=shape.symmetric)
        return None if lesson is None else _snapped(shape, lesson, look, fits=True)


def track_object(
    shape: Shape,
    video: SceneVideo,
    lens: Lens,
    frames: range | None = None,
    *,
    keyframes: Sequence[Keyframe] = (),
    look: LearnedLook | None = None,
    progress: Progress = silent,
) -> tuple[ObjectTrack, LearnedLook]:
    """The object's pose in successive `frames` (by default all), and its look with what they have taught.

    Tracking runs both ways from each keyframe within `frames`. Wherever else the object is in view, it is
    found by its look; with neither a keyframe nor a look, by its shape alone.
    """
    frames = range(len(video.time_s)) if frames is None else frames
    starts = {
        frames.index(key.frame): _rough_pose(shape, key.rotation, key.translation)
        for key in keyframes
        if key.frame in frames
    }
    return _run(shape, video, lens, frames, starts, {}, look, progress)


def refine(
    shape: Shape,
    video: SceneVideo,
    lens: Lens,
    frames: range,
    rotations: Floats,
    translations: Floats,
    *,
    look: LearnedLook | None = None,
    progress: Progress = silent,
) -> tuple[ObjectTrack, LearnedLook]:
    """Track with the help of rough poses, as from markers: one for each of `frames`, NaN where there is none.

    The result has gaps where the object itself is not seen well; the rough poses are not copied into them.
    They do settle the turn of a round object.
    """
    given = np.isfinite(rotations).all(axis=(1, 2)) & np.isfinite(translations).all(axis=1)
    hints = {int(row): shape.inner_pose(rotations[row], translations[row]) for row in np.flatnonzero(given)}
    hints = {row: pose for row, pose in hints.items() if pose[2, 3] > 0}
    track, look = _run(shape, video, lens, frames, {}, hints, look, progress)
    return _turned_as(shape, track, rotations, given & track.turn_unknown), look


def outline_pixels(shape: Shape, lens: Lens, rotation: Floats, translation: Floats) -> list[Floats]:
    """The object's outline in the picture, as lines of pixels (n, 2) to draw."""
    pose = shape.inner_pose(rotation, translation)
    if not np.isfinite(pose).all() or distance_of(pose) == 0:
        return []
    turn, focal_px = aim(pose, lens)
    fine_px, size_px = 3 * focal_px, 3 * SIZE_PX
    mask = draw(shape, turn @ pose, fine_px, size_px, spacing_px=size_px, shaded=False).depth > 0
    lines = []
    for loop in cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        closed = np.vstack([loop[::3, 0], loop[:1, 0]])
        pixels = lens.project(
            np.column_stack([(closed - size_px / 2) / fine_px, np.ones(len(closed))]) @ turn
        )
        drawable = np.flatnonzero(
            np.isfinite(pixels[:, 0]) & ((closed > 0) & (closed < size_px - 1)).all(axis=1)
        )
        lines += [
            pixels[run]
            for run in np.split(drawable, np.flatnonzero(np.diff(drawable) > 1) + 1)
            if len(run) > 2
        ]
    return lines


def _run(
    shape: Shape,
    video: SceneVideo,
    lens: Lens,
    numbers: range,
    starts: Mapping[int, Floats],
    hints: Mapping[int, Floats],
    look: LearnedLook | None,
    progress: Progress,
) -> tuple[ObjectTrack, LearnedLook]:
    if numbers.step != 1 or numbers.start < 0 or numbers.stop > len(video.time_s):
        raise GazecastError(f"The frames must be successive ones among the video's {len(video.time_s):,}.")
    frames = Frames(video, _sized(lens, video.size_px), numbers)
    with contextlib.closing(frames), single_threaded_blas():
        passes = Passes(frames, shape, look or LearnedLook(), hints, progress)
        passes.run(starts)
        return assemble(shape, np.array(numbers, int), frames.time_s, passes), passes.look


def _sized(lens: Lens, size_px: tuple[int, int]) -> Lens:
    try:
        return lens.for_video(size_px)
    except ValueError as error:
        raise GazecastError(f"The lens does not fit the video: {error}.") from error


def _frame(picture: Array, lens: Lens) -> Frame:
    return Frame(picture, _sized(lens, (picture.shape[1], picture.shape[0])))


def _rough_pose(shape: Shape, rotation: Floats, translation: Floats) -> Floats:
    pose = shape.inner_pose(np.asarray(rotation, float), np.asarray(translation, float))
    if not (np.isfinite(pose).all() and pose[2, 3] > 0):
        raise GazecastError(
            "The start must put the object before the camera: x is right, y down and z forward."
        )
    return pose


def _snapped(shape: Shape, lesson: Lesson, look: LearnedLook, *, fits: bool) -> Snapped:
    fit = lesson.fit
    return Snapped(*shape.outer_poses(fit.pose), fit.quality, fits, lesson.taught(look) if fits else look)


def _turned_as(shape: Shape, track: ObjectTrack, rotations: Floats, rows: Array) -> ObjectTrack:
    """Turn a round object about its own axis, in these rows, until it is nearest to the given rotations."""
    if not len(shape.round_axes):
        return track
    turned, translations = track.rotations.copy(), track.translations.copy()
    pivot = shape.centre + shape.radius * shape.middle
    for row in np.flatnonzero(rows):
        difference = turned[row].T @ rotations[row]
        if len(shape.round_axes) == 1:
            axis = unit(shape.round_axes[0])
            sine = axis @ (difference - difference.T)[[2, 0, 1], [1, 2, 0]]
            angle = np.arctan2(sine, np.trace(difference) - axis @ difference @ axis)
            difference = cv2.Rodrigues(angle * axis)[0]
        translations[row] += turned[row] @ (pivot - difference @ pivot)
        turned[row] = turned[row] @ difference
    return replace(
        track, rotations=turned, translations=translations, turn_unknown=track.turn_unknown & ~rows
    )
