"""Pupil Neon's native folder: pairs of `.raw` and `.time` files, in one or several parts."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import entry_named, read_bytes, read_text, visible_entries
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import damage_named, optional
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, Recording, tidy

_SCENE_PX = (1600, 1200)
_GAZE = [("x", "<f4"), ("y", "<f4")]
_FIXATION = 1


def read(folder: Path, options: ReadOptions, progress: Progress) -> Recording:
    notes: list[str] = []
    # The 200 Hz files are computed afterwards, from every frame of the eye cameras.
    dense = entry_named(folder, "gaze_200hz.raw")
    parts = [dense] if dense.is_file() and dense.stat().st_size else _parts(folder, "gaze", ".raw")
    streams = [_gaze_part(part, notes) for part in parts]
    if not sum(len(ticks) for ticks, _, _ in streams):
        raise FileError(folder, "its gaze stream is empty")
    ticks, pixels, worn = (np.concatenate(pieces) for pieces in zip(*streams, strict=True))
    films: dict[Path, Array] = {}
    for film in _parts(folder, "Neon Scene Camera v1", ".mp4"):
        with optional(film, notes):
            films[film] = _values(film.with_suffix(".time"), "<i8")
    clock = Clock.of(ticks, 1e-9, np.concatenate([np.zeros(0, np.int64), *films.values()]))
    lens = common.find_lens([folder], options, _SCENE_PX, notes) or _scene_lens(folder)
    directions = lens.rays(pixels)
    time_s, blinking = clock.seconds(ticks), np.zeros(len(ticks), bool)
    if (blinks := _spans(folder, "blinks", clock, notes)) is not None:
        begun, ended = np.sort(blinks[:, 0]), np.sort(blinks.sum(axis=1))
        blinking = np.searchsorted(begun, time_s, "right") > np.searchsorted(ended, time_s)
    outside = np.isnan(directions[:, 0]) & np.isfinite(pixels).all(axis=1)
    lost = {common.NOT_WORN: ~worn, common.BLINK: blinking, common.OUTSIDE_LENS: outside}
    video = common.scene_video(films, clock, notes)
    events, fixations = _events(folder, clock, notes), _spans(folder, "fixations", clock, notes)
    gaze = tidy(clock, ticks, directions, lost)
    return Recording(folder, "Pupil Neon", clock, gaze, lens, video, None, events, fixations, tuple(notes))


def _parts(folder: Path, stream: str, suffix: str) -> list[Path]:
    """A stream's files by part number, so that ps10 follows ps9."""
    pattern = re.compile(rf"{stream} ps(\d+){re.escape(suffix)}", re.IGNORECASE)
    numbered = {
        int(hit[1]): entry for entry in visible_entries(folder) if (hit := pattern.fullmatch(entry.name))
    }
    return [numbered[number] for number in sorted(numbered)]


def _values(path: Path, layout: Any) -> Array:
    data, dtype = read_bytes(path), np.dtype(layout)
    return np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def _layout(folder: Path, stream: str, otherwise: Any) -> Any:
    if not (path := entry_named(folder, f"{stream}.dtype")).is_file():
        return otherwise
    with damage_named(path):
        return np.dtype(ast.literal_eval(read_text(path).strip()))


def _gaze_part(path: Path, notes: list[str]) -> tuple[Ints, Floats, Bools]:
    ticks = _values(path.with_suffix(".time"), "<i8")
    gaze = _values(path, _layout(path.parent, "gaze", _GAZE))
    count = min(len(ticks), len(gaze))
    if len(ticks) != len(gaze):
        notes.append(f"{path.name} has {len(gaze):,} samples for {len(ticks):,} times; {count:,} were read")
    worn = np.ones(count, bool)
    if (flags := entry_named(path.parent, path.name.lower().replace("gaze", "worn"))).is_file():
        known = _values(flags, "u1")[:count]
        worn[: len(known)] = known > 0
    return ticks[:count], np.column_stack([gaze["x"], gaze["y"]])[:count].astype(float), worn


def _scene_lens(folder: Path) -> Lens:
    path = entry_named(folder, "calibration.bin")
    if not path.is_file():
        raise FileError(folder, "its gaze is in pixels, and angles need calibration.bin or scene_camera.json")
    with damage_named(path):
        values = np.frombuffer(read_bytes(path), "<f8", 17, offset=7)  # After the version and the serial.
        return Lens.checked(values[:9], values[9:], _SCENE_PX)


def _spans(folder: Path, stream: str, clock: Clock, notes: list[str]) -> Floats | None:
    """Onsets and durations of the blinks or fixations that the phone found."""
    layout = _layout(folder, stream, None)
    if layout is not None and (parts := _parts(folder, stream, ".raw")):
        with optional(parts[0], notes):
            rows = np.concatenate([_values(part, layout) for part in parts])
            rows = rows[rows["event_type"] == _FIXATION] if stream == "fixations" else rows
            start, end = rows["start_timestamp_ns"], rows["end_timestamp_ns"]
            return np.column_stack([clock.seconds(start), (end - start) * 1e-9])
    return None


def _events(folder: Path, clock: Clock, notes: list[str]) -> tuple[Event, ...]:
    if (path := entry_named(folder, "event.txt")).is_file():
        with optional(path, notes):
            times = clock.seconds(_values(path.with_suffix(".time"), "<i8"))
            labels = read_text(path).splitlines()
            return tuple(Event(float(time), label) for time, label in zip(times, labels, strict=False))
    return ()
