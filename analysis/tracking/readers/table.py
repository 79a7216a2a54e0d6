"""Any table of gaze angles, rays or pupil positions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.errors import FileError, counted
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import entry_named, read_npy
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.numbers import loose_numbers
from gazecast.analysis.files.tables import Table, header_of, read_table
from gazecast.analysis.tracking.readers import common, exports
from gazecast.analysis.tracking.readers.columns import gaze_columns, may_name_people
from gazecast.analysis.tracking.readers.events import marks, showings
from gazecast.analysis.tracking.readers.layouts import layout_of, matching
from gazecast.analysis.tracking.readers.mapping import mapping_for
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.readers.table_clock import start_of, ticks_of
from gazecast.analysis.tracking.readers.table_gaze import EyeColumns
from gazecast.analysis.tracking.readers.table_people import people_of, rows_of
from gazecast.analysis.tracking.readers.table_poses import head_poses, object_poses
from gazecast.analysis.tracking.readers.table_rows import sample_rows, timeless_rows, with_vectors_split
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import BACKWARD_JUMP_S, Clock
from gazecast.analysis.tracking.recording.model import Event, Recording


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    table = _kept_table(path, options) if options.observer else sample_table(path, options.columns)
    # A study's mapping is for its tables, and must not spoil the exports beside them.
    return exports.from_table(table, options) if exports.is_export(table) else from_table(table, options)


def observers(path: Path, options: ReadOptions) -> list[str]:
    if not (options.columns and (options.columns.observer or options.columns.recording)):
        names = header_of(path, _names_gaze)
        if _names_gaze(names) and not may_name_people(names):  # Spares a long table a second parsing.
            return []
    table = _kept_table(path, options)
    if exports.is_export(table):
        return []
    return list(people_of(*_timed_rows(table, options)))


def holds_samples(path: Path) -> bool:
    """Whether the header shows, without a mapping, that this is a table of samples."""
    try:
        return _names_gaze(header_of(path, _names_gaze))
    except FileError:
        return False


def sample_table(path: Path, given: Columns | None = None) -> Table:
    def is_header(names: Sequence[str]) -> bool:
        return _names_gaze(names) or bool(given and given.time and column_key(given.time) in names)

    table = read_table(path, allow_repeats=True, is_header=is_header)
    if given and given.time and given.time not in table and not exports.is_export(table):
        if layout_of(table.cells.columns).screen:
            mapping_for(table, Columns())  # Its format is the better cause.
        table = read_table(path, [given.time], allow_repeats=True)
    return with_vectors_split(table)


def from_table(whole: Table, options: ReadOptions) -> Recording:
    whole, columns = _timed_rows(replace(whole, read=set()), options, notes := list[str]())
    observer, whole = rows_of(whole, columns, options.observer)
    table = whole.rows(sample_rows(whole, columns, notes))
    ticks, tick_s = ticks_of(table, columns)
    clock = Clock.of(ticks, tick_s, settable=False)
    time_s = clock.seconds(ticks)
    time_s[(time_s < -BACKWARD_JUMP_S) | (time_s > clock.duration_s + BACKWARD_JUMP_S)] = np.nan  # Strays.
    if late := int((np.diff(time_s) < 0).sum()):
        notes.append(f"the rows were sorted, since their time steps back in {counted(late, 'place')}")
    eyes = EyeColumns(table, columns, clock, ticks, options.min_confidence)
    pupils, sizes, gaze = eyes.pupils(), eyes.pupil_size(), None
    if has_gaze := bool(columns.angles or columns.direction):
        gaze = eyes.gaze(notes)
    elif columns.pupil_deg_per_unit:
        gaze = eyes.rough_gaze(max(pupils.values(), key=lambda eye: eye.valid.sum()))
        notes.append("angles are pupil positions on a rough scale: good for fixations, not for mapping them")
    else:
        notes.append("there are only pupil positions, so gaze needs a calibration or pupil_deg_per_unit")
    if columns.head_rotation and columns.head_rotation_kind == "xyz":
        notes.append("the head's rotation is a quaternion without w, which is taken to be positive")
    kind = "gaze angles" if columns.angles else "rays" if columns.direction else "pupil positions"
    start = start_of(table, columns, clock, time_s)
    recording = Recording(
        table.path,
        layout_of(table.cells.columns).name or f"Table of {kind}",
        clock,
        gaze,
        poses=head_poses(table, columns, time_s),
        object_poses=object_poses(table, columns, time_s),
        gaze_is_rough=not has_gaze,
        read_pupils=lambda: pupils,
        read_pupil_sizes=lambda: sizes,
        observer=observer,
        start_unix_s=start.unix_s,
        start_text=start.text,
    )
    if films := _film(table, columns, clock, time_s, notes):
        lens = common.find_lens([table.path.parent], options, common.size_of(list(films)), notes)
        recording = replace(recording, lens=lens, video=common.scene_video(films, clock, notes))
    # Last, since whatever has not been read may be a factor of the trials.
    events = _events(whole, table, columns, clock, time_s)
    unused = [f"column '{name}'" for name in table.unread()] + [
        f"sheet '{name}'" for name in table.other_sheets
    ]
    return replace(recording, events=events, notes=tuple(notes), unused=tuple(unused))


def _names_gaze(names: Sequence[str]) -> bool:
    return bool(layout_of(names).name or gaze_columns(names))


def _kept_table(path: Path, options: ReadOptions) -> Table:
    """A file of several people is parsed once for all of them."""
    status = path.stat()
    key = ("table of samples", str(path.resolve()), status.st_size, status.st_mtime_ns, repr(options.columns))
    table = cache.remembered(key, lambda: sample_table(path, options.columns), 4 * status.st_size)
    return replace(table, path=path, read=set())


def _timed_rows(table: Table, options: ReadOptions, notes: list[str] | None = None) -> tuple[Table, Columns]:
    """The mapping, and the table without the rows that repeat its header, as joined files have them."""
    columns = mapping_for(table, options.columns or Columns())
    if not len(table):
        raise FileError(table.path, "it has a header but no samples")
    if columns.observer and 0 < (count := (timeless := timeless_rows(table, columns)).sum()) < len(table) / 2:
        table = table.rows(~timeless)
        if notes is not None:
            notes.append(f"rows with words in place of a time were skipped: {count:,}")
    return table, columns


def _events(
    whole: Table, samples: Table, columns: Columns, clock: Clock, time_s: Floats
) -> tuple[Event, ...]:
    events: tuple[Event, ...] = ()
    if columns.event:
        timed = whole.rows(~timeless_rows(whole, columns))
        events += marks(
            timed, columns.event, clock.seconds(ticks_of(timed, columns)[0]), columns.event_separator
        )
    if columns.label:
        names = samples.cells.columns
        not_factors = matching(layout_of(names).not_factors, names)
        events += showings(samples, columns.label, time_s, without=not_factors)
    return events


def _film(
    table: Table, columns: Columns, clock: Clock, time_s: Floats, notes: list[str]
) -> dict[Path, Array]:
    """A video with the table's name. Unless something gives its times, it starts with the first sample."""
    path = table.path
    for film in common.videos_in(path.parent):
        if film.stem == path.stem:
            with common.optional(film, notes):
                if (stamps := entry_named(path.parent, f"{path.stem}_timestamps.npy")).is_file():
                    return {film: read_npy(stamps).ravel()}
                start_s = clock.start_s
                if columns.video_time:
                    leads_s = time_s - loose_numbers(table.require(columns.video_time)) * clock.tick_s
                    start_s += float(np.median(known)) if len(known := leads_s[np.isfinite(leads_s)]) else 0
                return {film: (video.own_times_s(film) + start_s) / clock.tick_s}
    return {}
