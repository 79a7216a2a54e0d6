"""What the `track` command reads and writes: a lone video, and tables of poses."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.tables import Table, read_table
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
    rate_hz = _avi_rate_hz(path)
    endless = SceneVideo((VideoPart(path, np.arange(_MOST_FRAMES) / (rate_hz or _ASSUMED_RATE_HZ)),))
    count = max((number + 1 for number, _ in endless.frames(range(_MOST_FRAMES))), default=0)
    if not count:
        raise FileError(path, "it holds no frame")
    note = f"{path.name} gives its frames no times; time_s assumes {_ASSUMED_RATE_HZ:g} frames a second."
    return SceneVideo((VideoPart(path, endless.time_s[:count]),)), None if rate_hz else note


def _avi_rate_hz(path: Path) -> float | None:
    """An AVI file states one rate for all its frames. A bare stream states none."""
    import av

    try:
        with av.open(str(path.absolute()), format="avi", metadata_errors="replace") as container:
            return float(container.streams.video[0].average_rate or 0) or None
    except av.FFmpegError:
        return None


def undecodable(video: SceneVideo, stretches: Iterable[Ints], progress: Progress) -> Ints:
    """The frames of these stretches that the file has no picture for."""
    lacking: list[int] = []
    for stretch in stretches:
        wanted, decoded = range(stretch[0], stretch[-1] + 1), set()
        for number, _ in video.frames(wanted):
            progress(number / len(video.time_s), "Checking the video")
            decoded.add(number)
        lacking += [number for number in wanted if number not in decoded]
    return np.array(lacking, int)


def read_start(path: Path, video: SceneVideo) -> tuple[Keyframe, str | None]:
    """The first pose in a table, and a note if there are more. Gaps, as `track` writes them, may precede it."""
    table = read_table(path, _TRANSLATION + _ROTATION)
    posed = np.flatnonzero(
        ~np.isnan(table.numbers(*_TRANSLATION, *_ROTATION, allow_missing=True)).all(axis=1)
    )
    if not len(posed):
        raise FileError(path, "it holds no pose")
    first = table.rows(posed[:1])
    if "rotation_w" in first:
        raise FileError(path, "its rotation is a quaternion; give a rotation vector in radians")
    translation, turn = first.numbers(*_TRANSLATION)[0], first.numbers(*_ROTATION)[0]
    if np.linalg.norm(turn) > 2 * np.pi + 1e-3:
        raise FileError(path, "its rotation is more than a whole turn; give a rotation vector in radians")
    frame = _frame_of(first, video)
    if frame is None and posed[0]:
        raise FileError(path, f"line {first.lines[0]} has the first pose, but no frame or time_s")
    note = f"Of the {len(posed):,} poses in {path.name}, only the first is used." if len(posed) > 1 else None
    return Keyframe(frame or 0, Rotation.from_rotvec(turn).as_matrix(), translation), note


def _frame_of(row: Table, video: SceneVideo) -> int | None:
    def filled(name: str) -> bool:
        return name in row and bool(np.isfinite(row.numbers(name, allow_missing=True)[0]))

    last = len(video.time_s) - 1
    if filled("frame"):
        frame = int(row.integers("frame")[0])
        if not 0 <= frame <= last:
            raise FileError(row.path, f"its frame is {frame:,}, but the video has frames 0 to {last:,}")
        return frame
    if filled("time_s"):
        time_s, end_s = float(row.numbers("time_s")[0]), video.time_s[last]
        if not -0.1 <= time_s <= end_s + 0.1:
            raise FileError(row.path, f"its time_s is {time_s:g}, but the video lasts {end_s:.1f} s")
        return video.frame_at(time_s)
    return None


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
