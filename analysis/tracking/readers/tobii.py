"""Tobii Pro Glasses 3: gzipped lines of JSON. Glasses 2 share its frame and its camera model."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Array, Floats, length
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import damage_named, optional
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, PupilSize, Recording, Samples, as_gaze, tidy

_NONE_2D, _NONE_3D = (np.nan,) * 2, (np.nan,) * 3
_LEFT_UP_FORWARD = np.diag([-1.0, -1.0, 1.0])
_LONGEST_LINE = 100_000
_FURTHEST_MM = 1e9


@dataclass(frozen=True, eq=False)
class SceneCamera:
    """The lens, and the rotation and shift that take Tobii's frame to the camera's."""

    lens: Lens
    turn: Floats
    shift: Floats


def read(folder: Path, options: ReadOptions, progress: Progress) -> Recording:
    notes: list[str] = []
    path = stream_file(folder, "gazedata")
    with damage_named(path):
        rows = np.array(
            [_row(line) for line in json_lines(path, notes, progress) if line.get("type") == "gaze"], float
        )
    if not len(rows):
        raise FileError(path, "its gaze stream is empty")
    ticks, flat, points, eyes = rows[:, 0], rows[:, 1:3], rows[:, 3:6], rows[:, 6:12].reshape(-1, 2, 3)
    diameters = rows[:, 12:]
    films = {}
    for film in common.videos_in(folder):
        if film.stem.lower() == "scenevideo":
            with optional(film, notes):
                films[film] = video.own_times_s(film)
    clock = Clock.of(ticks, 1.0, settable=False)
    camera, created_s = None, None
    if (description := entry_named(folder, "recording.g3")).is_file():
        with optional(description, notes):
            about = common.read_json(description)
            created_s = common.unix_time_s(str(about.get("created", "")))
            camera = scene_camera(about["scenecamera"]["camera-calibration"], points, flat)
    else:
        notes.append("recording.g3 is missing, so the scene camera's lens is unknown")
    return Recording(
        folder,
        "Tobii Pro Glasses 3",
        clock,
        gaze_rays(clock, ticks, points, eyes, camera, notes),
        common.find_lens([folder], options, None, notes) or (camera.lens if camera else None),
        common.scene_video(films, clock, notes),
        events=_events(folder, clock, notes),
        notes=tuple(notes),
        read_pupil_sizes=lambda: PupilSize.of_eyes(clock, ticks, diameters, "mm"),
        unused=common.unused_files(folder, [path, description, stream_file(folder, "eventdata"), *films]),
        start_unix_s=None if created_s is None else created_s + clock.start_s,
    )


def gaze_rays(
    clock: Clock, ticks: Array, points: Floats, eyes: Floats, camera: SceneCamera | None, notes: list[str]
) -> Samples:
    """Rays in the camera's frame from gaze points (n, 3) and the eyes' places (n, 2, 3) in Tobii's."""
    turn, shift = (camera.turn, camera.shift) if camera else (_LEFT_UP_FORWARD, np.zeros(3))
    # The vergence point's depth is noisy. Seen from between the eyes, its direction is not.
    seen = np.isfinite(eyes.sum(axis=2))
    centres = [np.median(eyes[seen[:, eye], eye], axis=0) for eye in (0, 1) if seen[:, eye].any()]
    origin = np.mean(centres, axis=0) if centres else np.zeros(3)
    if single := int((seen.sum(axis=1) == 1).sum()):
        notes.append(f"{counted(single, 'sample')} rest on one eye")
    directions = (np.where(np.abs(points) < _FURTHEST_MM, points, np.nan) - origin) @ turn.T
    lost = {"the tracker found no eye": np.isnan(points[:, 0]), "behind the camera": directions[:, 2] <= 0}
    origins = np.broadcast_to(turn @ origin + shift, points.shape)
    return as_gaze(tidy(clock, ticks, directions, lost, origins))


def stream_file(folder: Path, name: str) -> Path:
    unpacked = entry_named(folder, name)
    return unpacked if unpacked.is_file() else entry_named(folder, f"{name}.gz")


def json_lines(path: Path, notes: list[str], progress: Progress = silent) -> Iterator[Any]:
    if not path.is_file():
        raise FileError(path, "the file is missing")
    size, unpacked, count, unreadable = path.stat().st_size, 0, 0, 0
    with path.open("rb") as file:
        text = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        try:
            while line := text.readline(_LONGEST_LINE):
                unpacked, count = unpacked + len(line), count + 1
                if len(line) == _LONGEST_LINE or unreadable > 10_000:
                    raise FileError(path, "it does not hold one JSON object a line")
                if not count % 5000:
                    limits.check_limit(path, unpacked, limits.UNPACKED_BYTES, "bytes or more")
                    progress(file.tell() / size, f"Reading {path.name}")
                try:
                    yield json.loads(line)
                except ValueError:
                    unreadable += 1
        except EOFError:
            notes.append(f"{path.name} breaks off; all before that was read")
    if unreadable:
        notes.append(f"{counted(unreadable, 'line')} of {path.name} could not be read")


def _row(line: Any) -> tuple[float, ...]:
    data = line.get("data") or {}
    left, right = (data.get(eye, {}).get("gazeorigin", _NONE_3D) for eye in ("eyeleft", "eyeright"))
    diameters = (data.get(eye, {}).get("pupildiameter", np.nan) for eye in ("eyeleft", "eyeright"))
    gaze = *data.get("gaze2d", _NONE_2D), *data.get("gaze3d", _NONE_3D)
    return line["timestamp"], *gaze, *left, *right, *diameters


def scene_camera(camera: Any, points: Floats, flat: Floats) -> SceneCamera:
    """The camera of a calibration as recording.g3 holds it.

    The file does not say which way its rotation and position apply, so the samples decide: the right
    reading projects each 3D gaze point onto its 2D twin.
    """
    (fx, fy), (cx, cy), radial = (
        camera["focal-length"],
        camera["principal-point"],
        camera["radial-distortion"],
    )
    distortion = [*radial[:2], *camera["tangential-distortion"], *radial[2:]]
    lens = Lens.checked([fx, camera.get("skew", 0), cx, 0, fy, cy, 0, 0, 1], distortion, camera["resolution"])
    rotation = np.array(camera.get("rotation", np.eye(3)), float).reshape(3, 3)
    position = np.array(camera.get("position", np.zeros(3)), float).reshape(3)
    turns = [flip @ turn for flip in (np.eye(3), _LEFT_UP_FORWARD) for turn in (rotation, rotation.T)]
    readings = [(turn, shift) for turn in turns for shift in (position, -turn @ position)]
    rows = np.flatnonzero((np.abs(np.column_stack([points, flat])) < 1e9).all(axis=1))
    rows = rows[:: max(1, len(rows) // 500)]

    def error_px(reading: tuple[Floats, Floats]) -> float:
        pixels = lens.project(points[rows] @ reading[0].T + reading[1])
        return float(np.median(np.nan_to_num(length(pixels - flat[rows] * camera["resolution"]), nan=1e9)))

    return SceneCamera(lens, *(min(readings, key=error_px) if len(rows) else (_LEFT_UP_FORWARD, np.zeros(3))))


def _events(folder: Path, clock: Clock, notes: list[str]) -> tuple[Event, ...]:
    events = []
    if (path := stream_file(folder, "eventdata")).is_file():
        with optional(path, notes):
            lines = [line for line in json_lines(path, notes) if line.get("type") == "event"]
            times = clock.seconds(np.array([line["timestamp"] for line in lines], float))
            for time_s, line in zip(times, lines, strict=True):
                details = line["data"].get("object")
                fields = details.items() if isinstance(details, dict) else ()
                texts = {key.lower(): str(value) for key, value in fields}
                events.append(Event(float(time_s), str(line["data"].get("tag", "")), 0.0, texts))
    return tuple(events)
