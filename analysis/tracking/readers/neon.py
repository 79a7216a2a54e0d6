"""The native folder of Neon or Pupil Invisible: pairs of `.raw` and `.time` files, in one or several parts."""

import ast
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import entry_named, read_bytes, read_text
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import damage_named, optional
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_corrections import neon_player_offset
from gazecast.analysis.tracking.readers.pupil_folder import (
    NEON,
    SCENE_PX,
    Folder,
    find_lens,
    glasses_of,
    person,
)
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import Event, PupilSize, Recording, tidy

# The layouts of recordings from before the `.dtype` files.
_GAZE = [("x", "<f4"), ("y", "<f4")]
_DIAMETERS = ("pupil_diameter_left_mm", "pupil_diameter_right_mm")
_EYE_STATE = {"names": _DIAMETERS, "formats": ("<f4", "<f4"), "offsets": (0, 28), "itemsize": 56}
_FIXATION = 1


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    folder = Folder(path)
    info, notes = folder.about("info.json"), folder.notes
    glasses = glasses_of(folder, info) or NEON
    ticks, pixels, worn = _gaze(folder)
    if options.post_hoc:
        pixels += neon_player_offset(folder) * SCENE_PX[glasses]
    films = scene_films(folder)
    clock = Clock.of(ticks, 1e-9, np.concatenate([np.zeros(0, np.int64), *films.values()]), settable=False)
    lens = find_lens([folder], options.camera, SCENE_PX[glasses])
    if lens is None:
        cause = "its gaze is in pixels, and angles need calibration.bin or Pupil Cloud's scene_camera.json"
        raise FileError(path, "; ".join([cause, *notes]))
    directions, blinks = lens.rays(pixels), _spans(folder, "blinks", clock)
    lost = {
        common.NOT_WORN: ~worn,
        common.BLINK: during(blinks, clock.seconds(ticks)),
        common.OUTSIDE_LENS: np.isnan(directions[:, 0]) & np.isfinite(pixels).all(axis=1),
    }
    eye_states = _stream_files(folder, "eye_state")
    folder.file("eye_state.dtype")

    def pupil_sizes() -> PupilSize | None:
        if not eye_states:
            return None
        with damage_named(eye_states[0][0]):
            own_ticks, states = _joined(folder, eye_states, _layout(folder, "eye_state", _EYE_STATE))
            diameters = np.column_stack([states[name] for name in _DIAMETERS]).astype(float)
        diameters[during(blinks, clock.seconds(own_ticks))] = np.nan
        return PupilSize.of_eyes(clock, own_ticks, diameters, "mm")

    fixations = None
    with optional(path / "fixations ps1.raw", notes):
        fixations = _spans(folder, "fixations", clock)
    return Recording(
        path,
        glasses,
        clock,
        tidy(clock, ticks, directions, lost),
        lens,
        common.scene_video(films, clock, notes),
        events=_events(folder, clock),
        vendor_fixations=fixations,
        read_pupil_sizes=pupil_sizes,
        observer=person(folder.about("wearer.json").get("name") or info.get("wearer_name")),
        start_unix_s=clock.start_s,
        notes=tuple(notes),
        unused=folder.unused(),
    )


def scene_films(folder: Folder) -> dict[Path, Array]:
    """The scene video's files with their frames' times in nanoseconds."""
    films = {}
    for film in folder.parts(r"(?:Neon Scene Camera|PI world) v\d+", video.SUFFIXES):
        with optional(film, folder.notes):
            films[film] = _values(_times_file(folder, film), "<i8")
    return films


def during(spans: Floats | None, time_s: Floats) -> Bools:
    """Which times lie in one of these rows of onset and duration."""
    if spans is None:
        return np.zeros(len(time_s), bool)
    begun, ended = np.sort(spans[:, 0]), np.sort(spans.sum(axis=1))
    return np.asarray(np.searchsorted(begun, time_s, "right") > np.searchsorted(ended, time_s))


def _gaze(folder: Folder) -> tuple[Ints, Floats, Bools]:
    """Times, pixels, and whether the glasses were worn."""
    files = _stream_files(folder, "gaze")
    ticks, gaze = _joined(folder, files, _layout(folder, "gaze", _GAZE))
    if not len(ticks):
        raise FileError(folder.path, "its gaze stream is empty")
    with damage_named(files[0][0]):
        return ticks, np.column_stack([gaze["x"], gaze["y"]]).astype(float), _worn(folder, ticks)


def _worn(folder: Folder, ticks: Ints) -> Bools:
    """The flags have no times but the gaze's. Dense gaze may come with only the phone's flags."""
    files = [
        (flags, times)
        for flags in _raw_files(folder, "worn")
        if (times := folder.file(f"gaze{flags.stem[len('worn') :]}.time"))
    ]
    folder.file("worn.dtype")
    flag_ticks, flags = _joined(folder, files, "u1")
    if not len(flags):
        return np.ones(len(ticks), bool)
    order = np.argsort(flag_ticks, kind="stable")
    latest = (np.searchsorted(flag_ticks[order], ticks, "right") - 1).clip(0)
    # Far from any flag, nothing is known against the sample.
    return np.asarray((flags[order][latest] > 0) | (np.abs(ticks - flag_ticks[order][latest]) > 1e8))


def _raw_files(folder: Folder, stream: str) -> list[Path]:
    """The 200 Hz file, which Pupil Cloud computes from every frame of the eye cameras, or else the phone's."""
    dense = entry_named(folder.path, f"{stream}_200hz.raw")
    return [folder.use(dense)] if dense.is_file() and dense.stat().st_size else folder.parts(stream, [".raw"])


def _stream_files(folder: Folder, stream: str) -> list[tuple[Path, Path]]:
    return [(raw, _times_file(folder, raw)) for raw in _raw_files(folder, stream)]


def _times_file(folder: Folder, path: Path) -> Path:
    return folder.use(entry_named(folder.path, f"{path.stem}.time"))


def _joined(folder: Folder, files: list[tuple[Path, Path]], layout: Any) -> tuple[Ints, Array]:
    """The times and values of a stream's parts. A recording that broke off has more of one than of the other."""
    all_ticks, all_values = [np.zeros(0, np.int64)], [np.zeros(0, layout)]
    for raw, times in files:
        ticks, values = _values(times, "<i8"), _values(raw, layout)
        count = min(len(ticks), len(values))
        if len(ticks) != len(values):
            folder.notes.append(
                f"{raw.name} has {len(values):,} samples for {len(ticks):,} times; {count:,} were read"
            )
        all_ticks.append(ticks[:count])
        all_values.append(values[:count])
    return np.concatenate(all_ticks), np.concatenate(all_values)


def _values(path: Path, layout: Any) -> Array:
    content, dtype = read_bytes(path), np.dtype(layout)
    return np.frombuffer(content, dtype, len(content) // dtype.itemsize)


def _layout(folder: Folder, stream: str, otherwise: Any) -> Any:
    if not (path := folder.file(f"{stream}.dtype")):
        return otherwise
    with damage_named(path):
        layout = np.dtype(ast.literal_eval(read_text(path).strip()))
    if (
        not layout.itemsize
        or not layout.names
        or any(layout[name].kind not in "iuf" for name in layout.names)
    ):
        raise FileError(path, "it is damaged: it must list named numbers")
    return layout


def _spans(folder: Folder, stream: str, clock: Clock) -> Floats | None:
    """Onsets and durations of the blinks or fixations that the phone found."""
    if not (files := _stream_files(folder, stream)):
        return None
    if (layout := _layout(folder, stream, None)) is None:
        raise FileError(
            files[0][0], f"it cannot be read without {stream}.dtype; restore that, or remove this"
        )
    with damage_named(files[0][0]):
        rows = np.concatenate([_values(raw, layout) for raw, _ in files])
        rows = rows[rows["event_type"] == _FIXATION] if stream == "fixations" else rows
        start, end = rows["start_timestamp_ns"], rows["end_timestamp_ns"]
        return np.column_stack([clock.seconds(start), (end - start) * 1e-9])


def _events(folder: Folder, clock: Clock) -> tuple[Event, ...]:
    if any((folder.path / ".neon_player").rglob("events.json")) or (folder.path / "neon_player").is_dir():
        folder.notes.append("events that were edited in Neon Player are read only from its export")
    if path := folder.file("event.txt"):
        with optional(path, folder.notes):
            times = clock.seconds(_values(_times_file(folder, path), "<i8"))
            labels = read_text(path).rstrip().splitlines()
            if len(labels) != len(times):  # A blank line takes no time.
                labels = [label for label in labels if label.strip()]
            if len(labels) != len(times):
                raise FileError(path, f"it has {len(labels):,} events for {len(times):,} times in event.time")
            return tuple(Event(float(time), label.strip()) for time, label in zip(times, labels, strict=True))
    return ()
