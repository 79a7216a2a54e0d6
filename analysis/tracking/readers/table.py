"""Any table of gaze angles, rays or pupil positions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import ValidationError

from gazecast.analysis.core.arrays import Array, Bools, Floats, divide, length, unit
from gazecast.analysis.core.errors import FileError, counted, listed
from gazecast.analysis.core.parameters import explain
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import entry_named, read_npy
from gazecast.analysis.files.tables import Table, column_key, read_table
from gazecast.analysis.geometry.poses import FACING_STAGE
from gazecast.analysis.tracking.readers import common, exports
from gazecast.analysis.tracking.readers.columns import guess_columns
from gazecast.analysis.tracking.readers.events import showings
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.readers.table_people import people_of, rows_of
from gazecast.analysis.tracking.readers.table_poses import MM_IN, head_poses, object_poses, to_head, to_stage
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import (
    PupilSize,
    Recording,
    Samples,
    as_gaze,
    directions_of,
    tidy,
)

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "100ns": 1e-7, "ns": 1e-9}
_MARKED = "marked as invalid, or low confidence"


class UnmappedColumns(FileError):
    """The header does not say what the columns mean, so the user has to."""


def _table(path: Path, options: ReadOptions) -> Table:
    given = options.columns or Columns()
    table = read_table(path)
    if given.time and given.time not in table and not exports.is_export(table):
        table = read_table(path, [given.time])
    return table


def observers(path: Path, options: ReadOptions) -> list[str]:
    table = _table(path, options)
    if exports.is_export(table):
        return []
    return list(people_of(table, mapping_for(table, options.columns or Columns())))


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    table = _table(path, options)
    # A study's mapping is for its tables, and must not spoil the exports beside them.
    return exports.from_table(table, options) if exports.is_export(table) else from_table(table, options)


def from_table(table: Table, options: ReadOptions) -> Recording:
    path, columns = table.path, mapping_for(table, options.columns or Columns())
    if not len(table):
        raise FileError(path, "it has a header but no samples")
    observer, table = rows_of(table, columns, options.observer)
    whole = table.require(columns.time).cast(pl.Int64, strict=False)
    ticks = table.numbers(columns.time, allow_missing=True) if whole.has_nulls() else whole.to_numpy()
    clock = Clock.of(ticks, SECONDS_IN[columns.time_unit])
    good = [_good(table, name, columns.valid_value, options.min_confidence) for name in columns.valid]
    notes: list[str] = []
    pupils = _pupils(table, columns, clock, ticks, good)
    gaze = _gaze(table, columns, clock, ticks, good, notes) if columns.angles or columns.direction else None
    if gaze is None and columns.pupil_deg_per_unit:
        gaze = _rough_gaze(max(pupils.values(), key=lambda eye: eye.valid.sum()), columns)
        notes.append("angles are pupil positions on a rough scale: good for fixations, not for mapping them")
    elif gaze is None:
        notes.append("there are only pupil positions, so gaze needs a calibration or pupil_deg_per_unit")
    time_s, sizes = clock.seconds(ticks), None
    if columns.pupil_size:
        eyes = _per_eye(table, columns.pupil_size, 1)
        eyes = np.where(_usable(eyes, good), eyes[..., 0], np.nan)
        sizes = PupilSize.of_eyes(clock, ticks, eyes, columns.pupil_size_unit)
    recording = Recording(
        path,
        "Table of "
        + ("gaze angles" if columns.angles else "rays" if columns.direction else "pupil positions"),
        clock,
        gaze,
        poses=head_poses(table, columns, time_s),
        object_poses=object_poses(table, columns, time_s),
        events=showings(table, columns.label, time_s) if columns.label else (),
        unused=tuple(f"column '{name}'" for name in table.unread()),
        observer=observer,
        read_pupil_sizes=lambda: sizes,
        read_pupils=lambda: pupils,
        gaze_is_rough=not (columns.angles or columns.direction),
    )
    if films := _film(path, clock, notes):
        lens = common.find_lens([path.parent], options, common.size_of(list(films)), notes)
        recording = replace(recording, lens=lens, video=common.scene_video(films, clock, notes))
    return replace(recording, notes=tuple(notes))


def mapping_for(table: Table, given: Columns) -> Columns:
    """The user's mapping, completed from the header."""
    stated, guessed = given.model_dump(exclude_unset=True), guess_columns(table)
    if stated.keys() & {"angles", "direction", "pupil"}:
        kept = ("time", "observer", "pupil_size", "object_")
        guessed = {name: value for name, value in guessed.items() if name.startswith(kept)}
    if column_key(given.time) not in ("", guessed.get("time")):
        guessed = {name: value for name, value in guessed.items() if not name.startswith("time")}
        guessed |= {"time_unit": "s"} if column_key(given.time).endswith("_s") else {}
    values = guessed | stated
    try:
        columns = Columns(**values)
    except ValidationError as error:
        raise UnmappedColumns(
            table.path, f"its columns do not make a whole mapping: {explain(error)}"
        ) from error
    if not columns.time or not (columns.angles or columns.direction or columns.pupil):
        raise UnmappedColumns(
            table.path,
            f"its columns ({listed(table.cells.columns, 12)}) are not recognised; "
            "name them time_s, x_deg and y_deg, or give a column mapping",
        )
    if "time_unit" not in values:
        raise UnmappedColumns(
            table.path,
            f"the unit of '{columns.time}' is not stated; name it time_s or time_ms, or give a column mapping",
        )
    return columns


def _good(table: Table, name: str, mark: str, min_confidence: float) -> Bools:
    cells = table.require(name).str.to_lowercase()
    if mark:
        return (cells.str.replace(r"[.,]0+$", "") == mark.lower()).to_numpy()
    if cells.is_in(["true", "valid", "yes"]).any():
        return cells.is_in(["true", "valid", "yes"]).to_numpy()
    confidence = table.numbers(name, allow_missing=True)
    return np.asarray((confidence >= min_confidence) & (confidence > 0))


def _per_eye(table: Table, names: tuple[str, ...], width: int) -> Floats:
    """Shape (samples, eyes, width)."""
    return table.numbers(*names, allow_missing=True).reshape(len(table), -1, width)


def _usable(values: Floats, good: list[Bools]) -> Bools:
    """For each sample and eye, whether its flags allow it."""
    flags = np.column_stack(good) if good else np.ones((len(values), 1), bool)
    if flags.shape[1] > values.shape[1]:
        return np.asarray(flags.any(axis=1, keepdims=True))
    return np.broadcast_to(flags, values.shape[:2])


def _both_eyes(values: Floats, seen: Bools) -> Floats:
    """The eyes' mean. A lone eye is moved by its usual offset from that mean, or each wink would be a saccade."""
    if (both := seen.all(axis=1)).any():
        values = values - np.median(values[both] - values[both].mean(axis=1, keepdims=True), axis=0)
    return divide(np.where(seen[..., None], values, 0).sum(axis=1), seen.sum(axis=1)[:, None], np.nan)


def _gaze(
    table: Table, columns: Columns, clock: Clock, ticks: Array, good: list[Bools], notes: list[str]
) -> Samples:
    turn = to_head(columns.axes)
    if columns.space == "world":
        turn = FACING_STAGE @ to_stage(columns)
    if columns.angles:
        angles = _per_eye(table, columns.angles, 2) * [1, 1 if columns.y_points == "up" else -1]
        angles = np.degrees(angles) if columns.angle_unit == "rad" else angles
        angles[np.abs(angles).max(axis=-1) > 360] = np.nan  # Placeholders such as -9999.
        rays = directions_of(angles.reshape(-1, 2)).reshape(len(table), -1, 3)
    else:
        rays = unit(_per_eye(table, columns.direction, 3)) @ turn.T
    usable = _usable(rays, good)
    seen = usable & (length(rays) > 0)
    origins = None
    if columns.origin:
        places = _per_eye(table, columns.origin, 3) @ turn.T * MM_IN[columns.origin_unit]
        origins = _both_eyes(places, _usable(places, list(seen.T)) & np.isfinite(places).all(axis=-1))
    if seen.shape[1] == 2 and (single := int((seen.sum(axis=1) == 1).sum())):
        notes.append(f"{counted(single, 'sample')} rest on one eye")
    return as_gaze(tidy(clock, ticks, _both_eyes(rays, seen), {_MARKED: usable.sum(axis=1) == 0}, origins))


def _pupils(
    table: Table, columns: Columns, clock: Clock, ticks: Array, good: list[Bools]
) -> dict[str, Samples]:
    if not columns.pupil:
        return {}
    places = _per_eye(table, columns.pupil, 2)
    usable = _usable(places, good)
    eyes = ("left", "right") if places.shape[1] == 2 else ("only",)
    return {eye: tidy(clock, ticks, places[:, at], {_MARKED: ~usable[:, at]}) for at, eye in enumerate(eyes)}


def _rough_gaze(pupil: Samples, columns: Columns) -> Samples:
    centre = np.median(pupil.values[pupil.valid], axis=0) if pupil.valid.any() else 0
    angles = (pupil.values - centre) * [1, 1 if columns.y_points == "up" else -1]
    return replace(pupil, values=directions_of(angles * (columns.pupil_deg_per_unit or 1)))


def _film(path: Path, clock: Clock, notes: list[str]) -> dict[Path, Array]:
    """A video with the table's name. Without a file of frame times, it starts with the first sample."""
    for film in common.videos_in(path.parent):
        if film.stem == path.stem:
            with common.optional(film, notes):
                if (stamps := entry_named(path.parent, f"{path.stem}_timestamps.npy")).is_file():
                    return {film: read_npy(stamps).ravel()}
                return {film: (video.own_times_s(film) + clock.start_s) / clock.tick_s}
    return {}
