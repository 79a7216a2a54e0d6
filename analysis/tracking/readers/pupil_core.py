"""Pupil Core's native folder, from version 0.9.4 on."""

import functools
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import entry_named, read_bytes, read_npy, visible_entries
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import damage_named, optional, unpack
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_streams import (
    eye_model_gaze,
    gaze_samples,
    norm_rays,
    pupil_samples,
)
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, Recording, Samples, ScreenCalibration, tidy

CALIBRATION_CONFIDENCE = 0.8
SIMULATOR = "Gazecast simulator"
_NO_POINT = (np.nan,) * 3
_OLD_NAMES = {"gaze": "gaze_positions", "pupil": "pupil_positions", "notify": "notifications"}
_CONVERT = (
    "Drop a copy of the folder on Pupil Player, which converts it, and open that copy. "
    "Do so only if you trust its source"
)


class _Streams:
    """The folder's streams by name, whichever generation of files holds them."""

    def __init__(self, folder: Path, notes: list[str]) -> None:
        self.folder, self.notes = folder, notes

    def __call__(self, name: str, progress: Progress = silent, topic: str = "") -> Iterable[Any]:
        path = entry_named(self.folder, f"{name}.pldata")
        if path.is_file():
            return _pldata(path, self.notes, progress, topic)
        return list(self._bundle.get(_OLD_NAMES.get(name, name), ()))

    @functools.cached_property
    def _bundle(self) -> Any:
        if any(entry.suffix == ".pldata" for entry in visible_entries(self.folder)):
            return {}
        for name in ("pupil_data", "pupil_positions", "gaze_positions.npy"):
            if (path := entry_named(self.folder, name)).is_file():
                data = read_bytes(path)
                if name.endswith(".npy"):
                    raise FileError(path, f"it dates from before Pupil Capture 0.5. {_CONVERT}")
                if data[:1] in (b"\x80", b"(", b"}"):
                    raise FileError(path, f"it is a Python pickle, which can run code when read. {_CONVERT}")
                with damage_named(path):
                    return dict(unpack(data))
        return {}


def read(folder: Path, options: ReadOptions, progress: Progress) -> Recording:
    notes: list[str] = []
    streams = _Streams(folder, notes)
    gaze_rows = _post_hoc_gaze(folder, notes, progress) if options.post_hoc else np.zeros((0, 7))
    if not len(gaze_rows):
        with damage_named(folder / "gaze.pldata"):
            gaze_rows = _gaze_rows(streams("gaze", progress))

    @functools.cache
    def pupil_rows() -> tuple[Floats, Bools]:
        with damage_named(folder / "pupil.pldata"):
            return _pupil_rows(streams("pupil"))

    if not len(gaze_rows):
        notes.append("the gaze stream is empty, so an import needs a calibration of the pupil positions")
        if not len(pupil_rows()[0]):
            raise FileError(folder, "its gaze and pupil streams are empty or missing")
    films = world_films(folder, notes)
    ticks = (gaze_rows if len(gaze_rows) else pupil_rows()[0])[:, 0]
    clock = Clock.of(ticks, 1.0, np.concatenate([[], *films.values()]))
    lens = common.find_lens([folder], options, common.size_of(list(films)), notes)
    gaze = (
        gaze_samples(gaze_rows, clock, lens, options.min_confidence, folder, notes)
        if len(gaze_rows)
        else eye_model_gaze(pupil_rows()[0], clock, options.min_confidence, notes)
    )

    def screen_calibrations() -> list[ScreenCalibration]:
        with damage_named(folder / "notify.pldata"):
            notices = [notice for notice in streams("notify", topic="calibration") if "ref_list" in notice]
            return _screen_calibrations(notices, clock, lens, folder)

    video = common.scene_video(films, clock, notes)
    events, fixations = _annotations(streams, clock), _own_fixations(streams, clock)
    return Recording(
        *(folder, "Pupil Core", clock, gaze, lens, video, None, events, fixations),
        notes=tuple(dict.fromkeys(notes)),
        gaze_is_rough=not len(gaze_rows),
        simulated=(about := folder / "info.player.json").is_file()
        and SIMULATOR.encode() in read_bytes(about),
        read_pupils=lambda: pupil_samples(*pupil_rows(), clock, options.min_confidence),
        read_screen_calibrations=screen_calibrations,
    )


def world_films(folder: Path, notes: list[str]) -> dict[Path, Array]:
    """The scene video's files with their frames' times."""
    films = {}
    for film in common.videos_in(folder):
        if re.fullmatch(r"world(_\d+)?", film.stem, re.IGNORECASE):
            with optional(film, notes):
                films[film] = (
                    read_npy(entry_named(folder, f"{film.stem}_timestamps.npy")).ravel().astype(float)
                )
    return films


def _pldata(path: Path, notes: list[str], progress: Progress, topic: str = "") -> Iterator[Any]:
    data = read_bytes(path)
    pairs = msgpack.Unpacker(io.BytesIO(data), strict_map_key=False, max_buffer_size=len(data) + 1)
    whole_bytes = 0
    for count, (own_topic, packed) in enumerate(pairs):
        whole_bytes = pairs.tell()
        if not count % 20_000:
            progress(whole_bytes / len(data), f"Reading {path.name}")
        if topic in own_topic:
            yield unpack(packed)
    if whole_bytes < len(data):
        notes.append(f"{path.name} breaks off within a sample; all before it was read")


def _gaze_rows(samples: Iterable[Any]) -> Floats:
    rows = [
        (s["timestamp"], s["confidence"], *s["norm_pos"], *(s.get("gaze_point_3d") or _NO_POINT))
        for s in samples
    ]
    return np.array(rows, float).reshape(len(rows), 7)


def _pupil_rows(samples: Iterable[Any]) -> tuple[Floats, Bools]:
    rows = [
        (
            s["timestamp"],
            s["confidence"],
            *s["norm_pos"],
            s.get("id", 0),
            *normal,
            "3d" in s.get("method", ""),
        )
        for s in samples
        for normal in [s["circle_3d"]["normal"] if "circle_3d" in s else _NO_POINT]
    ]
    table = np.array(rows, float).reshape(len(rows), 9)
    return table[:, :8], table[:, 8] > 0


def _post_hoc_gaze(folder: Path, notes: list[str], progress: Progress) -> Floats:
    """The gaze of the mappers that are switched on in Pupil Player. It is what the user saw there."""
    listing, parts = folder / "offline_data" / "gaze_mappers.msgpack", [np.zeros((0, 7))]
    if listing.is_file():
        with optional(listing, notes):
            active = {mapper[0]: mapper[1] for mapper in unpack(read_bytes(listing))["data"] if mapper[8]}
            for path in visible_entries(listing.parent / "gaze-mappings"):
                name = next(
                    (name for key, name in active.items() if path.name.endswith(f"{key}.pldata")), None
                )
                if name is not None and len(rows := _gaze_rows(_pldata(path, notes, progress))):
                    parts.append(rows)
                    notes.append(f"gaze comes from Pupil Player's post-hoc mapper '{name}'")
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")] if len(parts) > 2 else rows


def _annotations(streams: _Streams, clock: Clock) -> tuple[Event, ...]:
    """Pupil Player's copy holds the recorded annotations as the user has edited them."""
    found: list[Any] = []
    for name in ("annotation_player", "annotation", "notify"):
        with optional(streams.folder / f"{name}.pldata", streams.notes):
            entries = streams(name, topic="annotation")
            found = [entry for entry in entries if "label" in entry and "timestamp" in entry]
        if found:
            break
    times = clock.seconds(np.array([entry["timestamp"] for entry in found], float))
    return tuple(
        Event(
            float(time_s),
            str(entry["label"]),
            float(entry.get("duration") or 0),
            {str(key).lower(): str(value) for key, value in entry.items() if value is not None},
        )
        for time_s, entry in zip(times, found, strict=True)
    )


def _own_fixations(streams: _Streams, clock: Clock) -> Floats | None:
    with optional(streams.folder / "fixations.pldata", streams.notes):
        # Capture reports a fixation again each time that it grows.
        last = {entry["id"]: (entry["timestamp"], entry["duration"] / 1000) for entry in streams("fixations")}
        if last:
            rows = np.array(list(last.values()), float)
            return np.column_stack([clock.seconds(rows[:, 0]), rows[:, 1]])
    return None


def _screen_calibrations(
    notices: list[Any], clock: Clock, lens: Lens | None, folder: Path
) -> list[ScreenCalibration]:
    found: dict[float, ScreenCalibration] = {}  # Newer versions announce a calibration twice.
    for notice in notices:
        if references := notice["ref_list"]:
            has_depth = "mm_pos" in references[0]
            places = np.array([ref["mm_pos" if has_depth else "norm_pos"] for ref in references], float)
            times = np.array([ref["timestamp"] for ref in references], float)
            targets: Samples = tidy(
                clock, times, places if has_depth else norm_rays(places, lens, folder), bounded=False
            )
            pupils = pupil_samples(*_pupil_rows(notice["pupil_list"]), clock, CALIBRATION_CONFIDENCE)
            found[times[0]] = ScreenCalibration(targets, pupils, has_depth)
    return list(found.values())
