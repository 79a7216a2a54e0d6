"""The CSV exports of Pupil Labs' software: telling them apart, and reading Pupil Player's."""

import functools
from dataclasses import replace

import numpy as np

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.tracking.readers import common, neon_export, pupil_core, pupil_streams
from gazecast.analysis.tracking.readers.common import optional
from gazecast.analysis.tracking.readers.events import events_of, first_column
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_corrections import apply_manual_correction
from gazecast.analysis.tracking.readers.pupil_folder import Folder, find_lens, read_side_table
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.model import Event, Recording

# Pupil Player has renamed its time column twice.
_TIME_NAMES = ("gaze_timestamp", "pupil_timestamp", "timestamp", "world_timestamp")
_MAIN_FILES = ("gaze", "gaze_positions", "pupil_positions")
_TIMESERIES = "download the Timeseries Data + Scene Video instead"
# Exports that hold no direction of gaze, by a column that only they have: what each is, and what to do.
_MAPPED = {
    "gaze detected on surface": ("a Pupil Cloud enrichment", "on a flat surface", _TIMESERIES),
    "gaze detected in reference image": ("a Pupil Cloud enrichment", "in a reference image", _TIMESERIES),
    "gaze on face": ("a Pupil Cloud enrichment", "on or off faces", _TIMESERIES),
    "on_surf": ("Pupil Player's surface export", "on a flat surface", "open gaze_positions.csv instead"),
}


def is_export(table: Table) -> bool:
    """Whether this table is one of the exports, whatever its file is called."""
    return _is_player_export(table) or neon_export.is_export(table) or bool(first_column(table, *_MAPPED))


def from_table(table: Table, options: ReadOptions) -> Recording:
    folder = Folder(table.path.parent)
    folder.use(table.path)
    if neon_export.is_export(table):
        recording = neon_export.read(table, folder, options)
    elif _is_player_export(table):
        recording = _player(table, folder, options)
    else:
        kind, where, advice = _MAPPED[first_column(table, *_MAPPED) or ""]
        cause = f"it is {kind} ({counted(len(table), 'sample')} {where}), which has no directions of gaze"
        raise FileError(table.path, f"{cause}; {advice}")
    # A renamed table may lie among other people's, which are no part of its recording.
    files = folder.unused() if table.path.stem.lower() in _MAIN_FILES else ()
    columns = [f"column '{name}'" for name in table.unread()]
    sheets = [f"sheet '{name}'" for name in table.other_sheets]
    return replace(recording, notes=tuple(dict.fromkeys(folder.notes)), unused=(*files, *columns, *sheets))


def _is_player_export(table: Table) -> bool:
    is_timed = first_column(table, *_TIME_NAMES) is not None
    return is_timed and "norm_pos_x" in table and first_column(table, "confidence", "world_index") is not None


def _player(table: Table, folder: Folder, options: ReadOptions) -> Recording:
    notes, min_confidence = folder.notes, options.min_confidence
    is_gaze = first_column(table, "diameter", "eye_id", "id") is None
    pupil_path = folder.table("pupil_positions") if is_gaze else table.path
    if is_gaze and not len(table) and pupil_path:
        return _player(read_table(pupil_path), folder, options)
    # The recording's own video has no gaze drawn over the markers.
    above = folder.path.resolve().parent
    folders = [Folder(above.parent, notes), folder] if above.name == "exports" else [folder]
    films = next(filter(None, map(pupil_core.world_films, folders)), {})
    info = pupil_core.core_info(folders[0])
    lens = find_lens(folders, options.camera, common.size_of(list(films)))

    @functools.cache
    def pupil_rows() -> Floats:
        if pupil_path is None:
            return np.zeros((0, pupil_streams.PUPIL_WIDTH))
        return _pupil_rows(read_table(pupil_path))

    rows = (
        np.hstack([_shared_columns(table), _vectors(table, "gaze_point_3d")])
        if is_gaze
        else _pupil_rows(table)
    )
    if not len(rows):
        raise FileError(table.path, "it has a header but no samples")
    clock = Clock.of(rows[:, pupil_streams.TIME], 1.0, np.concatenate([[], *films.values()]))
    if is_gaze:
        apply_manual_correction(rows, lens, min_confidence, table.path, notes)
    else:
        notes.append("there are only pupil positions, so an import needs a calibration")
    return Recording(
        table.path,
        f"{pupil_core.tracker_of(info)} (export)",
        clock,
        pupil_streams.gaze_samples(rows, clock, lens, min_confidence, table.path, notes)
        if is_gaze
        else pupil_streams.eye_model_gaze(rows, clock, min_confidence, notes),
        lens,
        common.scene_video(films, clock, notes),
        events=_annotations(folder, clock),
        vendor_fixations=_own_fixations(folder, clock),
        gaze_is_rough=not is_gaze,
        read_pupils=lambda: pupil_streams.pupil_samples(pupil_rows(), clock, min_confidence),
        read_pupil_sizes=lambda: pupil_streams.pupil_sizes(pupil_rows(), clock, min_confidence),
        start_unix_s=pupil_core.start_unix_s(info, clock),
    )


def _shared_columns(table: Table) -> Floats:
    """Time, confidence and place. The first Neon Player wrote no confidence."""
    time = table.numbers(first_column(table, *_TIME_NAMES) or _TIME_NAMES[1], allow_missing=True)
    confidence = _column(table, "confidence", 1.0)
    table.refuse(confidence > 1.01, "confidence is {}, but must lie between 0 and 1", "confidence")
    return np.column_stack([time, confidence, table.numbers("norm_pos_x", "norm_pos_y", allow_missing=True)])


def _column(table: Table, name: str, otherwise: float = np.nan) -> Floats:
    return table.numbers(name, allow_missing=True) if name in table else np.full(len(table), otherwise)


def _vectors(table: Table, name: str) -> Floats:
    """Three columns that only 3D mapping fills."""
    names = [f"{name}_{axis}" for axis in "xyz"]
    if first_column(table, *names) is None:
        return np.full((len(table), 3), np.nan)
    return table.numbers(*names, allow_missing=True)


def _pupil_rows(table: Table) -> Floats:
    eye = table.numbers("id" if "id" in table else "eye_id", allow_missing=True)
    is_3d = np.char.find(np.char.lower(table.texts("method", allow_empty=True)), "3d") >= 0
    diameter = np.where(is_3d, _column(table, "diameter_3d"), _column(table, "diameter"))
    return np.column_stack(
        [_shared_columns(table), eye, _vectors(table, "circle_3d_normal"), is_3d, diameter]
    )


def _annotations(folder: Folder, clock: Clock) -> tuple[Event, ...]:
    if path := folder.table("annotations"):
        with optional(path, folder.notes):
            marks = read_side_table(path, ["timestamp", "label"])
            time_s = clock.seconds(marks.numbers("timestamp"))
            return events_of(marks, time_s, without=pupil_core.ANNOTATION_BOOKKEEPING)
    return ()


def _own_fixations(folder: Folder, clock: Clock) -> Floats | None:
    if path := folder.table("fixations"):
        with optional(path, folder.notes):
            onset, duration_ms = (
                read_side_table(path, ["start_timestamp"]).numbers("start_timestamp", "duration").T
            )
            return np.column_stack([clock.seconds(onset), duration_ms / 1000])
    return None
