"""An object's track in a recording, from the study's starts and corrections."""

import contextlib
from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import typical_interval_s
from gazecast.analysis.core.errors import GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.keyframes import keyframes_of
from gazecast.analysis.tracking.importing.settings import StoredKeyframe
from gazecast.analysis.tracking.importing.sources import sources
from gazecast.analysis.tracking.importing.stretches import REACH_FRAMES, Footage, runs_of
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.pose.outline.api import Keyframe, LearnedLook, ObjectTrack, prepare

_SEARCHED_TRIALS = 3
_LEAST_SHARE_FOUND = 0.5
"""Of a trial. A search that holds the object for less may have taken something else for it."""
_LONGEST_GLANCE_S, _SHORTEST_SHOWING_S = 2.0, 1.0


def object_track(
    take: Take, object_name: str, span: tuple[float, float] | None = None, progress: Progress = silent
) -> ObjectTrack:
    """The object's pose in each frame of the recording, or of a span in seconds. All work is kept on disk."""
    look = study_look(take.study, object_name, portion(progress, 0, 0.2))
    footage = footage_of(take, object_name, look)
    frames = footage.video.frames_between(*span) if span else range(len(footage.video.time_s))
    return footage.track(frames, portion(progress, 0.2, 1))


def spans_in_view(track: ObjectTrack) -> list[tuple[float, float]]:
    """The start and end, in seconds, of each showing of the object. A glance away does not end one."""
    if len(track) < 2:
        return []
    runs = runs_of(track.found, round(_LONGEST_GLANCE_S / typical_interval_s(track.time_s)))
    spans = [(float(track.time_s[run[0]]), float(track.time_s[run[-1]])) for run in runs]
    return [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= _SHORTEST_SHOWING_S]


def footage_of(take: Take, object_name: str, look: LearnedLook) -> Footage:
    video, lens = take.camera()
    keyframes = keyframes_of(take.study, object_name, take.source)
    for keyframe in keyframes:
        if keyframe.frame >= len(video.time_s):
            raise NotComputable(
                f"its keyframe of '{object_name}' is for frame {keyframe.frame:,}, "
                f"but its video has {len(video.time_s):,} frames"
            )
    shape, starts = prepare(take.study.file_of(object_name).mesh), tuple(map(for_tracker, keyframes))
    for start in starts:
        if (start.rotation @ shape.centre + start.translation)[2] <= 0:
            raise NotComputable(
                f"its keyframe for frame {start.frame:,} puts '{object_name}' behind the camera; "
                "x is right, y down and z forward"
            )
    return Footage(shape, video, lens, look, starts)


def for_tracker(keyframe: StoredKeyframe) -> Keyframe:
    rotation = Rotation.from_rotvec(keyframe.rotation).as_matrix()
    return Keyframe(keyframe.frame, rotation, np.array(keyframe.translation))


def study_look(study: Study, object_name: str, progress: Progress = silent) -> LearnedLook:
    """What all recordings know of the object: its look around its start, or else where a search first finds it.

    No recording learns from another beyond this, so the order in which they are tracked does not matter.
    A recording with a fault is passed over: its import reports that.
    """
    progress = portion(progress, 0, 1, f"Learning the look of {object_name}")
    for stored in keyframes_of(study, object_name):
        for take in _takes(study, stored.recording):
            with contextlib.suppress(GazecastError):
                footage, start = footage_of(take, object_name, LearnedLook()), for_tracker(stored)
                track, look = footage.stretch(footage.around(start), [start], progress, keep_look=True)
                if not track.unfitted_keyframes.any():
                    return look
    for _, (footage, frames) in zip(range(_SEARCHED_TRIALS), _showings(study, object_name), strict=False):
        with contextlib.suppress(GazecastError):
            track, look = footage.stretch(frames[: 2 * REACH_FRAMES], (), progress, keep_look=True)
            if track.found.mean() >= _LEAST_SHARE_FOUND:
                return look
    return LearnedLook()


def _showings(study: Study, object_name: str) -> Iterator[tuple[Footage, range]]:
    for take in _takes(study):
        with contextlib.suppress(GazecastError):
            for trial in take.trials:
                if object_name in trial.objects:
                    footage = footage_of(take, object_name, LearnedLook())
                    if frames := footage.video.frames_between(trial.start_s, trial.end_s):
                        yield footage, frames


def _takes(study: Study, name: str = "") -> Iterator[Take]:
    for source in sources(study):
        if not name or source.is_called(name):
            with contextlib.suppress(GazecastError):
                yield Take(study, source)
