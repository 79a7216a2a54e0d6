"""CSV exports: Pupil Player's, and Pupil Cloud's or Neon Player's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import optional
from gazecast.analysis.tracking.readers.events import events_of
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_core import world_films
from gazecast.analysis.tracking.readers.pupil_streams import eye_model_gaze, gaze_samples, pupil_samples
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import Recording, Samples, directions_of, tidy

_NANOSECONDS = "timestamp [ns]"
# Pupil Player has renamed its time column twice.
_TIME_NAMES = ("gaze_timestamp", "pupil_timestamp", "timestamp", "world_timestamp")


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    from gazecast.analysis.tracking.readers import table as any_table

    names = ("gaze.csv", "gaze_positions.csv", "pupil_positions.csv")
    file = next(filter(Path.is_file, (entry_named(path, name) for name in names)), path)
    recording = any_table.read(file, options, progress)
    return replace(recording, path=path)


def is_export(table: Table) -> bool:
    """Whether this table is one of the exports, whatever its file is called."""
    if _NANOSECONDS in table:
        return "gaze x [px]" in table or "azimuth [deg]" in table
    return "norm_pos_x" in table and "confidence" in table and any(name in table for name in _TIME_NAMES)


def from_table(table: Table, options: ReadOptions) -> Recording:
    return _cloud(table, options) if _NANOSECONDS in table else _player(table, options)


def _beside(table: Table, name: str) -> Path:
    return entry_named(table.path.parent, name)


def _player(table: Table, options: ReadOptions) -> Recording:
    folder, notes = table.path.parent, list[str]()
    is_gaze = "diameter" not in table and "eye_id" not in table and "id" not in table
    pupil_path = _beside(table, "pupil_positions.csv") if is_gaze else table.path
    if is_gaze and not len(table) and pupil_path.is_file():
        return _player(read_table(pupil_path), options)
    # The recording's own video has no gaze drawn over the markers.
    above = folder.resolve().parent
    folders = [above.parent, folder] if above.name == "exports" else [folder]
    films = next(filter(None, (world_films(place, notes) for place in folders)), {})
    rows = _player_rows(table)
    clock = Clock.of(rows[:, 0], 1.0, np.concatenate([[], *films.values()]))
    lens = common.find_lens(folders, options, common.size_of(list(films)), notes)
    gaze: Samples | None
    if is_gaze:
        points = _vectors(table, "gaze_point_3d")
        gaze = gaze_samples(np.hstack([rows, points]), clock, lens, options.min_confidence, table.path, notes)
    else:
        notes.append("there are only pupil positions, so an import needs a calibration")
        gaze = eye_model_gaze(_pupil_rows(table)[0], clock, options.min_confidence, notes)
    recording = Recording(table.path, "Pupil Core (export)", clock, gaze, lens, gaze_is_rough=not is_gaze)
    if (path := _beside(table, "annotations.csv")).is_file():
        with optional(path, notes):
            marks = read_table(path, ["timestamp", "label"])
            events = events_of(marks, clock.seconds(marks.numbers("timestamp")))
            recording = replace(recording, events=events)
    if (path := _beside(table, "fixations.csv")).is_file():
        with optional(path, notes):
            onset, duration_ms = (
                read_table(path, ["start_timestamp"]).numbers("start_timestamp", "duration").T
            )
            fixations = np.column_stack([clock.seconds(onset), duration_ms / 1000])
            recording = replace(recording, vendor_fixations=fixations)
    if pupil_path.is_file():
        recording = replace(
            recording,
            read_pupils=lambda: pupil_samples(
                *_pupil_rows(read_table(pupil_path)), clock, options.min_confidence
            ),
        )
    return replace(recording, video=common.scene_video(films, clock, notes), notes=tuple(notes))


def _player_rows(table: Table) -> Floats:
    time = next((name for name in _TIME_NAMES if name in table), _TIME_NAMES[1])
    if not len(table):
        raise FileError(table.path, "it has a header but no samples")
    return table.numbers(time, "confidence", "norm_pos_x", "norm_pos_y", allow_missing=True)


def _vectors(table: Table, name: str) -> Floats:
    """Three columns that only 3D mapping fills."""
    if f"{name}_x" not in table:
        return np.full((len(table), 3), np.nan)
    return table.numbers(*(f"{name}_{axis}" for axis in "xyz"), allow_missing=True)


def _pupil_rows(table: Table) -> tuple[Floats, Bools]:
    eye = table.numbers("id" if "id" in table else "eye_id", allow_missing=True)
    is_3d = np.char.find(table.texts("method", allow_empty=True), "3d") >= 0
    return np.column_stack([_player_rows(table), eye, _vectors(table, "circle_3d_normal")]), is_3d


def _cloud(table: Table, options: ReadOptions) -> Recording:
    folder, notes = table.path.parent, list[str]()
    if (
        "recording id" in table
        and len(names := set(table.texts("recording id", allow_empty=True)) - {""}) > 1
    ):
        raise FileError(table.path, f"it mixes {len(names)} recordings; download the Timeseries Data instead")
    films: dict[Path, Array] = {}
    if len(videos := common.videos_in(folder)) == 1:
        with optional(videos[0], notes):
            films[videos[0]] = read_table(_beside(table, "world_timestamps.csv")).integers(_NANOSECONDS)
    ticks = table.integers(_NANOSECONDS)
    clock = Clock.of(ticks, 1e-9, next(iter(films.values()), None))
    lens = common.find_lens([folder], options, None, notes)
    if "azimuth [deg]" in table:
        directions = directions_of(table.numbers("azimuth [deg]", "elevation [deg]", allow_missing=True))
    elif lens:
        directions = lens.rays(table.numbers("gaze x [px]", "gaze y [px]", allow_missing=True))
    else:
        raise FileError(table.path, "its gaze is in pixels, and angles need scene_camera.json beside it")
    lost = {
        common.NOT_WORN: np.isin(
            np.char.lower(table.texts("worn", allow_empty=True)), ["0", "0.0", "0,0", "false"]
        ),
        common.BLINK: ~np.isin(np.char.lower(table.texts("blink id", allow_empty=True)), ["", "nan", "na"]),
    }
    recording = Recording(table.path, "Pupil Cloud export", clock, tidy(clock, ticks, directions, lost), lens)
    if (path := _beside(table, "events.csv")).is_file():
        with optional(path, notes):
            marks = read_table(path, [_NANOSECONDS, "name"])
            recording = replace(
                recording, events=events_of(marks, clock.seconds(marks.integers(_NANOSECONDS)))
            )
    if (path := _beside(table, "fixations.csv")).is_file():
        with optional(path, notes):
            own = read_table(path, [f"start {_NANOSECONDS}"])
            start, end = (clock.seconds(own.integers(f"{edge} {_NANOSECONDS}")) for edge in ("start", "end"))
            recording = replace(recording, vendor_fixations=np.column_stack([start, end - start]))
    return replace(recording, video=common.scene_video(films, clock, notes), notes=tuple(notes))
