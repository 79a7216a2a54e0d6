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
from gazecast.analysis.geometry.poses import FACING_STAGE, PoseTrack
from gazecast.analysis.tracking.readers import common, exports
from gazecast.analysis.tracking.readers.columns import guess_columns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import Event, Recording, Samples, as_gaze, directions_of, tidy

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "100ns": 1e-7, "ns": 1e-9}
MM_IN = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_IN_HEAD = {"right": (1, 0, 0), "left": (-1, 0, 0), "down": (0, 1, 0), "up": (0, -1, 0)}
_IN_HEAD |= {"forward": (0, 0, 1), "back": (0, 0, -1)}
_MARKED = "marked as invalid, or low confidence"


class UnmappedColumns(FileError):
    """The header does not say what the columns mean, so the user has to."""


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    given = options.columns or Columns()
    table = read_table(path)
    if given.time and given.time not in table and not exports.is_export(table):
        table = read_table(path, [given.time])
    # A study's mapping is for its tables, and must not spoil the exports beside them.
    return exports.from_table(table, options) if exports.is_export(table) else from_table(table, options)


def from_table(table: Table, options: ReadOptions) -> Recording:
    path, columns = table.path, mapping_for(table, options.columns or Columns())
    if not len(table):
        raise FileError(path, "it has a header but no samples")
    whole = table.cells[column_key(columns.time)].cast(pl.Int64, strict=False)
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
    time_s = clock.seconds(ticks)
    recording = Recording(
        path,
        "Table of "
        + ("gaze angles" if columns.angles else "rays" if columns.direction else "pupil positions"),
        clock,
        gaze,
        poses=_poses(table, columns, time_s),
        events=_events(table, columns, time_s),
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
        guessed = {name: value for name, value in guessed.items() if name.startswith("time")}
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


def _to_head(axes: str) -> Floats:
    return np.array([_IN_HEAD[word] for word in axes.split()], float).T


def _to_stage(axes: str, mirror: str) -> Floats:
    """World coordinates stay as they are, unless they are left-handed."""
    left_handed = np.linalg.det(_to_head(axes)) < 0
    return np.diag([-1.0 if left_handed and axis == mirror else 1.0 for axis in "xyz"])


def _good(table: Table, name: str, mark: str, min_confidence: float) -> Bools:
    if name not in table:
        table.texts(name)  # Raises, listing the columns.
    cells = table.cells[column_key(name)].str.to_lowercase()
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
    turn = _to_head(columns.axes)
    if columns.space == "world":
        turn = FACING_STAGE @ _to_stage(columns.axes, columns.mirror)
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


def _poses(table: Table, columns: Columns, time_s: Floats) -> PoseTrack | None:
    from scipy.spatial.transform import Rotation

    if columns.space == "world":
        return PoseTrack.fixed(np.zeros(3))
    if not columns.head_rotation:
        return None
    values = table.numbers(*columns.head_rotation, allow_missing=True)
    kind = columns.head_rotation_kind
    known = np.isfinite(values).all(axis=1) & ((length(values) > 0) | (values.shape[1] == 3))
    if not known.any():
        return None
    if kind == "unity-euler":  # About z, then x, then y.
        turns = Rotation.from_euler("zxy", values[known][:, [2, 0, 1]], degrees=True)
    elif kind == "rotation-vector":
        turns = Rotation.from_rotvec(values[known])
    else:
        turns = Rotation.from_quat(values[known], scalar_first=kind == "wxyz")
    to_stage = _to_stage(columns.head_axes, columns.mirror)
    positions = np.zeros((known.sum(), 3))
    if columns.head_position:
        positions = (
            table.numbers(*columns.head_position, allow_missing=True)[known] * MM_IN[columns.head_unit]
        )
    rotations = to_stage @ turns.as_matrix() @ _to_head(columns.head_axes).T
    return PoseTrack.cleaned(time_s[known], rotations, positions @ to_stage)


def _events(table: Table, columns: Columns, time_s: Floats) -> tuple[Event, ...]:
    """One event for each run of rows with the same label, view and condition."""
    rows = np.argsort(time_s, kind="stable")[: np.isfinite(time_s).sum()]
    if not columns.label or not len(rows):
        return ()
    names = (columns.label, "view", "condition")
    texts = np.column_stack(
        [table.texts(name, allow_empty=name != columns.label or name in table) for name in names]
    )
    texts, times = texts[rows], time_s[rows]
    starts = np.flatnonzero(np.append(True, (texts[1:] != texts[:-1]).any(axis=1)))
    ends = np.append(starts[1:], len(rows)) - 1
    return tuple(
        Event(
            float(times[start]),
            label,
            float(times[end] - times[start]) + 1e-6,
            {"view": view, "condition": case},
        )
        for start, end, (label, view, case) in zip(starts, ends, texts[starts].tolist(), strict=True)
        if label
    )


def _film(path: Path, clock: Clock, notes: list[str]) -> dict[Path, Array]:
    """A video with the table's name. Without a file of frame times, it starts with the first sample."""
    for film in common.videos_in(path.parent):
        if film.stem == path.stem:
            with common.optional(film, notes):
                if (stamps := entry_named(path.parent, f"{path.stem}_timestamps.npy")).is_file():
                    return {film: read_npy(stamps).ravel()}
                return {film: (video.own_times_s(film) + clock.start_s) / clock.tick_s}
    return {}
