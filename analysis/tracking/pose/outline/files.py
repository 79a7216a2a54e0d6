"""What the `track` command reads and writes: a lone video, and tables of poses."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.tracking.pose.outline.api import Keyframe, ObjectTrack
from gazecast.analysis.tracking.recording.video import SceneVideo, VideoPart, own_times_s

_TRANSLATION = [f"translation_{axis}" for axis in "xyz"]
_ROTATION = [f"rotation_{axis}" for axis in "xyz"]
_ASSUMED_RATE_HZ = 30.0
_MOST_FRAMES = 1_000_000


def lone_video(path: Path) -> tuple[SceneVideo, str | None]:
    """A video file with its own times from 0, and a note if it has none, so that a rate was assumed."""
    time_s = own_times_s(path)
    if len(time_s):
        return SceneVideo((VideoPart(path, time_s - time_s[0]),)), None
    endless = SceneVideo((VideoPart(path, np.arange(_MOST_FRAMES) / _ASSUMED_RATE_HZ),))
    count = max((number + 1 for number, _ in endless.frames(range(_MOST_FRAMES))), default=0)
    if not count:
        raise FileError(path, "it holds no frame")
    note = f"{path.name} gives its frames no times; time_s assumes {_ASSUMED_RATE_HZ:g} frames a second."
    return SceneVideo((VideoPart(path, endless.time_s[:count]),)), note


def read_start(path: Path, video: SceneVideo) -> Keyframe:
    """The first row of a table of poses: at its `frame`, or else its `time_s`, or else the first frame."""
    table = read_table(path, _TRANSLATION + _ROTATION)
    if not len(table):
        raise FileError(path, "it holds no pose")
    first, last = table.rows(np.array([0])), len(video.time_s) - 1
    if "rotation_w" in first:
        raise FileError(path, "its rotation is a quaternion; give a rotation vector in radians")
    translation, turn = first.numbers(*_TRANSLATION)[0], first.numbers(*_ROTATION)[0]
    if np.linalg.norm(turn) > 2 * np.pi + 1e-3:
        raise FileError(path, "its rotation is more than a whole turn; give a rotation vector in radians")
    frame = 0
    if "frame" in first:
        frame = int(first.integers("frame")[0])
        if not 0 <= frame <= last:
            raise FileError(path, f"its frame is {frame:,}, but the video has frames 0 to {last:,}")
    elif "time_s" in first:
        time_s = float(first.numbers("time_s")[0])
        if not -0.1 <= time_s <= video.time_s[last] + 0.1:
            raise FileError(path, f"its time_s is {time_s:g}, but the video lasts {video.time_s[last]:.1f} s")
        frame = video.frame_at(time_s)
    return Keyframe(frame, Rotation.from_rotvec(turn).as_matrix(), translation)


def pose_table(track: ObjectTrack) -> pl.DataFrame:
    """One row for each frame. A gap has a quality but no pose."""
    turns = np.full((len(track), 3), np.nan)
    if track.found.any():
        turns[track.found] = Rotation.from_matrix(track.rotations[track.found]).as_rotvec()
    poses = dict(zip(_TRANSLATION + _ROTATION, (*track.translations.T, *turns.T), strict=True))
    columns = {
        "frame": track.frame,
        "time_s": track.time_s.round(6),
        **poses,
        "quality": track.quality.round(3),
    }
    return pl.DataFrame(columns).fill_nan(None)
