"""An object's track, put together from stretches that are each tracked once and then kept.

Keyframes have stretches of their own, which are laid over the rest. So a correction leaves the rest as it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, length
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.tracking.pose.outline.api import (
    Keyframe,
    LearnedLook,
    ObjectTrack,
    Shape,
    refine,
    snap,
    track_object,
)
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo

PIECE_FRAMES = 900
"""The most work that an interruption can undo."""
REACH_FRAMES = 120
"""On each side of a keyframe. It reaches further for as long as it changes the track."""
_UNBROKEN_FRAMES = 3
"""After a longer step between poses, the object was lost and found again."""
_SAME_POSE_RADII = 0.1
_TRIED_SHARES = (0.5, 0.15, 0.85)
_SURE_QUALITY = 0.5
_OF_THE_LOOK = "look."


@dataclass(frozen=True, eq=False)
class Footage:
    """One object in one video, with what is known about it beforehand."""

    shape: Shape
    video: SceneVideo
    lens: Lens
    look: LearnedLook
    keyframes: tuple[Keyframe, ...] = ()

    def track(self, frames: range, progress: Progress = silent) -> ObjectTrack:
        """The object in these frames, with the keyframes in and near them heeded."""
        share = 0.5 if self._near(frames) else 1.0
        pieces: list[ObjectTrack] = []
        footage = self
        for own, part in steps(_pieces(frames), portion(progress, 0, share)):
            before = pieces[-1] if pieces else None
            piece, look = footage._continued(before, own, own.start, part, keep_look=own.stop < frames.stop)
            pieces.append(piece)
            footage = replace(self, look=look)
        return self.corrected(_joined(pieces), portion(progress, share, 1))

    def refined(
        self, frames: range, rotations: Floats, translations: Floats, progress: Progress = silent
    ) -> ObjectTrack:
        """The same with a rough pose for each frame, or NaN, and without the keyframes."""

        def piece(own: range, part: Progress) -> ObjectTrack:
            rows = slice(own.start - frames.start, own.stop - frames.start)
            rough = rotations[rows], translations[rows]

            def compute() -> cache.Arrays:
                seen = self.shape, self.video, self.lens
                return refine(*seen, own, *rough, look=self.look, progress=part)[0].arrays()

            return ObjectTrack(**cache.stored(("refined stretch", *self._key, own, *rough), compute))

        return _joined([piece(own, part) for own, part in steps(_pieces(frames), progress)])

    def bears_out(self, frames: range, rotations: Floats, translations: Floats) -> bool:
        """Whether the object is near its rough pose in any of a few frames. Seeking it in all would take long."""
        centres = self.lens.project(rotations @ self.shape.centre + translations)
        rows = np.flatnonzero(((centres > 0) & (centres < self.video.size_px)).all(axis=1))
        tried = rows[(np.array(_TRIED_SHARES) * len(rows)).astype(int)] if len(rows) else rows
        return any(
            snap(self.shape, picture, self.lens, rotations[row], translations[row], self.look).quality
            >= _SURE_QUALITY
            for row in tried
            for _, picture in self.video.frames(frames[row : row + 1], colour=True)
        )

    def corrected(self, track: ObjectTrack, progress: Progress = silent) -> ObjectTrack:
        """Each frame as it follows from the nearest keyframe that leads to it without a loss."""
        if not len(track):
            return track
        frames = range(track.frame[0], track.frame[-1] + 1)
        columns = {name: column.copy() for name, column in track.arrays().items()}
        nearest = np.full(len(track), np.inf)
        for keyframe, part in steps(self._near(frames), progress):
            for stretch, led_to in self._following(keyframe, track, part):
                inside = np.flatnonzero((stretch.frame >= frames.start) & (stretch.frame < frames.stop))
                rows = stretch.frame[inside] - frames.start
                distance = np.where(led_to, np.abs(stretch.frame - keyframe.frame), np.inf)[inside]
                fills_gap = stretch.found[inside] & np.isnan(columns["translations"][rows, 0])
                taken = (distance < nearest[rows]) | fills_gap
                unfitted = columns["unfitted_keyframes"][rows] | stretch.unfitted_keyframes[inside]
                for name, column in stretch.arrays().items():
                    columns[name][rows[taken]] = column[inside[taken]]
                columns["unfitted_keyframes"][rows] = unfitted
                nearest[rows] = np.minimum(nearest[rows], distance)
        return ObjectTrack(**columns)

    def radii_apart(self, poses: tuple[Floats, Floats], others: tuple[Floats, Floats]) -> Floats:
        """The mean distance of the surface's points between two poses, or two series of them."""
        points = self.shape.centre + self.shape.radius * self.shape.samples[::10]
        apart = points @ np.swapaxes(poses[0] - others[0], -1, -2) + (poses[1] - others[1])[..., None, :]
        return np.asarray(length(apart).mean(axis=-1) / self.shape.radius)

    def around(self, keyframe: Keyframe) -> range:
        return range(
            max(0, keyframe.frame - REACH_FRAMES),
            min(len(self.video.time_s), keyframe.frame + REACH_FRAMES + 1),
        )

    def stretch(
        self, frames: range, keyframes: Sequence[Keyframe], progress: Progress, *, keep_look: bool = False
    ) -> tuple[ObjectTrack, LearnedLook]:
        """One run of the tracker. A look can take megabytes, so what it learned is kept only on request."""

        def compute() -> cache.Arrays:
            seen = self.shape, self.video, self.lens
            track, look = track_object(*seen, frames, keyframes=keyframes, look=self.look, progress=progress)
            learned = look.arrays() if keep_look else {}
            return track.arrays() | {_OF_THE_LOOK + name: array for name, array in learned.items()}

        arrays = dict(cache.stored(("tracked stretch", *self._key, frames, keyframes, keep_look), compute))
        learned = {
            name.removeprefix(_OF_THE_LOOK): arrays.pop(name)
            for name in list(arrays)
            if name.startswith(_OF_THE_LOOK)
        }
        return ObjectTrack(**arrays), LearnedLook.from_arrays(learned) if keep_look else self.look

    @property
    def _key(self) -> tuple[object, ...]:
        return self.shape, self.video, self.lens, self.look

    def _near(self, frames: range) -> list[Keyframe]:
        reach = range(frames.start - REACH_FRAMES, frames.stop + REACH_FRAMES)
        return sorted((own for own in self.keyframes if own.frame in reach), key=lambda own: own.frame)

    def _continued(
        self,
        before: ObjectTrack | None,
        frames: range,
        shared: int,
        progress: Progress,
        keep_look: bool = False,
    ) -> tuple[ObjectTrack, LearnedLook]:
        """These frames, from the pose that the stretch `before` has in the frame that both share."""
        if before is None or not before.found[row := shared - before.frame[0]]:
            return self.stretch(frames, (), progress, keep_look=keep_look)
        handed = Keyframe(shared, before.rotations[row], before.translations[row])
        track, look = self.stretch(frames, [handed], progress, keep_look=keep_look)
        # The tracker takes a keyframe's turn for certain, and its failure for the user's.
        unknown = track.turn_unknown | (track.found & before.turn_unknown[row])
        return replace(track, turn_unknown=unknown, unfitted_keyframes=np.zeros(len(track), bool)), look

    def _following(
        self, keyframe: Keyframe, track: ObjectTrack, progress: Progress
    ) -> Iterator[tuple[ObjectTrack, Bools]]:
        """The keyframe's stretch, and further ones while `track` differs, each with the frames that it leads to."""
        first = self.stretch(self.around(keyframe), [keyframe], progress)[0]
        yield first, (first_led_to := _led_to(first, keyframe.frame))
        others = [own.frame for own in self.keyframes]
        for edge, direction in ((0, -1), (-1, 1)):
            stretch, led_to = first, first_led_to
            while led_to[edge] and track.frame[0] < (shared := int(stretch.frame[edge])) < track.frame[-1]:
                has_passed_another = any(
                    0 < (own - keyframe.frame) / (shared - keyframe.frame) <= 1 for own in others
                )
                if has_passed_another or self._agree(stretch, track, shared):
                    break
                far = int(np.clip(shared + direction * 2 * REACH_FRAMES, track.frame[0], track.frame[-1]))
                frames = range(min(shared, far), max(shared, far) + 1)
                stretch = self._continued(stretch, frames, shared, portion(progress, 1, 1))[0]
                yield stretch, (led_to := _led_to(stretch, shared))

    def _agree(self, stretch: ObjectTrack, track: ObjectTrack, frame: int) -> bool:
        own, other = frame - stretch.frame[0], frame - track.frame[0]
        poses = (
            (stretch.rotations[own], stretch.translations[own]),
            (track.rotations[other], track.translations[other]),
        )
        settles_turn = track.turn_unknown[other] and not stretch.turn_unknown[own]
        return bool(self.radii_apart(*poses) < _SAME_POSE_RADII and not settles_turn)


def _pieces(frames: range) -> list[range]:
    """Each begins with the last frame of the one before."""
    starts = range(frames.start, max(frames.start + 1, frames.stop - 1), PIECE_FRAMES)
    return [range(start, min(frames.stop, start + PIECE_FRAMES + 1)) for start in starts]


def _joined(pieces: Sequence[ObjectTrack]) -> ObjectTrack:
    first, *later = (piece.arrays() for piece in pieces)
    return ObjectTrack(
        **{name: np.concatenate([first[name], *(own[name][1:] for own in later)]) for name in first}
    )


def _led_to(track: ObjectTrack, frame: int) -> Bools:
    """The frames that were followed from this one without a loss."""
    led_to, row = np.zeros(len(track), bool), frame - track.frame[0]
    if track.found[row] and not track.unfitted_keyframes[row]:
        led_to[next(run for run in runs_of(track.found, _UNBROKEN_FRAMES) if row in run)] = True
    return led_to


def runs_of(chosen: Bools, longest_step: int) -> list[Ints]:
    """The chosen rows, split wherever two are further apart."""
    rows = np.flatnonzero(chosen)
    return np.split(rows, np.flatnonzero(np.diff(rows) > longest_step) + 1) if len(rows) else []
