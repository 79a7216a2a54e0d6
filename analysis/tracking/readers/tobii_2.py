"""Tobii Pro Glasses 2: segments, each with one JSON object for every value of every sample."""

import gzip
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.tracking.readers import common, tobii
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import Event, PupilSize, Recording

_TICK_S = 1e-6
_WIDTHS = {"gp3": 3, "gp": 2, "pc": 3, "pd": 1, "vts": 1}
_EYES = ("left", "right")
_CAMERA_ENTRY = 300
_CAMERA = struct.Struct("<4x3f9f2ff2f3f3f2h")
# The camera is described at the start of a file that then holds every sample again.
_CAMERA_SEARCH_BYTES = 20_000_000


class _Streams:
    """Each kind of value with its times. A status other than 0 says that the value is not to be used."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self.marks: list[tuple[int, str]] = []

    def add(self, line: dict[str, Any]) -> None:
        if kind := next((kind for kind in _WIDTHS if kind in line), None):
            values = [line[kind]] if _WIDTHS[kind] == 1 else line[kind]
            if float(line.get("s", 0)) != 0:
                values = [np.nan] * _WIDTHS[kind]
            self._rows[kind, line.get("eye", "")].append((line["ts"], *values))
        elif "type" in line and "ts" in line:
            self.marks.append((line["ts"], f"{line['type']} {line.get('tag', '')}".strip()))
        elif "sig" in line:
            self.marks.append((line["ts"], f"sync {line.get('dir', '')} {line['sig']}"))

    def events(self, clock: Clock) -> tuple[Event, ...]:
        times_s = clock.seconds(np.array([tick for tick, _ in self.marks], float))
        return tuple(Event(float(at), label) for at, (_, label) in zip(times_s, self.marks, strict=True))

    def stream(self, kind: str, eye: str = "") -> tuple[Ints, Floats]:
        rows = np.array(self._rows[kind, eye], float).reshape(-1, 1 + _WIDTHS[kind])
        rows = rows[np.abs(rows[:, 0]) < 2**53]
        return rows[:, 0].astype(np.int64), rows[:, 1:]

    def at(self, ticks: Ints, kind: str, eye: str = "") -> Floats:
        """The values of these samples, and NaN where one has none."""
        own, values = self.stream(kind, eye)
        found = np.full((len(ticks), _WIDTHS[kind]), np.nan)
        if len(own):
            order = np.argsort(own)
            rows = order[np.searchsorted(own[order], ticks).clip(max=len(own) - 1)]
            found[own[rows] == ticks] = values[rows[own[rows] == ticks]]
        return found


def read(folder: Path, options: ReadOptions, progress: Progress) -> Recording:
    notes: list[str] = []
    below = sorted(visible_entries(entry_named(folder, "segments")), key=lambda own: own.name.zfill(9))
    segments = [own for own in below or [folder] if tobii.stream_file(own, "livedata.json").is_file()]
    streams, films, used = _Streams(), dict[Path, Array](), list[Path]()
    for at, segment in enumerate(segments):
        used.append(path := tobii.stream_file(segment, "livedata.json"))
        earlier = len(streams.stream("vts")[0])
        with common.damage_named(path):
            for line in tobii.json_lines(
                path, notes, portion(progress, at / len(segments), (at + 1) / len(segments))
            ):
                streams.add(line)
            sync_ticks, video_ticks = (part[earlier:] for part in streams.stream("vts"))
        if (film := entry_named(segment, "fullstream.mp4")).is_file():
            with common.optional(film, notes):
                films[film] = _frame_ticks(film, sync_ticks, video_ticks[:, 0])
    ticks, points = streams.stream("gp3")
    if not len(ticks):
        raise FileError(used[0] if used else folder, "it has no 3D gaze points")
    clock = Clock.of(ticks, _TICK_S, settable=False)
    camera = None
    if (path := tobii.stream_file(segments[0], "et.tslv")).is_file():
        used.append(path)
        with common.optional(path, notes):
            camera = tobii.scene_camera(_camera(path), points, streams.at(ticks, "gp"))
    else:
        notes.append("et.tslv.gz is missing, so the scene camera's lens is unknown")
    eyes = np.stack([streams.at(ticks, "pc", eye) for eye in _EYES], axis=1)
    diameters = np.hstack([streams.at(ticks, "pd", eye) for eye in _EYES])
    observer = _stated(entry_named(folder, "participant.json"), ("pa_info", "Name"), notes, used)
    start = _stated(entry_named(segments[0], "segment.json"), ("seg_t_start",), notes, used)
    return Recording(
        folder,
        "Tobii Pro Glasses 2",
        clock,
        tobii.gaze_rays(clock, ticks, points, eyes, camera, notes),
        common.find_lens([folder], options, None, notes) or (camera.lens if camera else None),
        common.scene_video(films, clock, notes),
        events=streams.events(clock),
        notes=tuple(notes),
        read_pupil_sizes=lambda: PupilSize.of_eyes(clock, ticks, diameters, "mm"),
        observer=observer,
        unused=common.unused_files(folder, [*used, *films]),
        start_unix_s=common.unix_time_s(start),
    )


def _frame_ticks(film: Path, sync_ticks: Ints, video_ticks: Floats) -> Floats:
    """About once a minute, the stream says which time in the video belongs to which of its own."""
    known = np.flatnonzero(np.isfinite(video_ticks))
    if not len(known):
        raise FileError(film, "the gaze stream does not say when it began")
    known = known[np.argsort(video_ticks[known])]
    own = video.own_times_s(film) / _TICK_S
    return np.asarray(own + np.interp(own, video_ticks[known], (sync_ticks - video_ticks)[known]))


def _camera(path: Path) -> dict[str, Any]:
    """The scene camera, under the names that Glasses 3 uses. Each entry has a type, a status and a length."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content, at = file.read(_CAMERA_SEARCH_BYTES), 0
    while at + 8 + _CAMERA.size <= len(content):
        kind, _, size = struct.unpack_from("<hhI", content, at)
        if kind == _CAMERA_ENTRY:
            values = _CAMERA.unpack_from(content, at + 8)
            return {
                "position": values[:3],
                "rotation": values[3:12],
                "focal-length": values[12:14],
                "skew": values[14],
                "principal-point": values[15:17],
                "radial-distortion": values[17:20],
                "tangential-distortion": values[20:22],
                "resolution": values[23:],
            }
        at += 8 + size + -size % 4
    raise FileError(path, "it does not describe the scene camera")


def _stated(path: Path, keys: tuple[str, ...], notes: list[str], used: list[Path]) -> str:
    """The text under these nested keys of a JSON file that may be absent."""
    if path.is_file():
        with common.optional(path, notes):
            value = common.read_json(path)
            for key in keys:
                value = value.get(key) if value else None
            if value:
                used.append(path)
                return str(value).strip()
    return ""
