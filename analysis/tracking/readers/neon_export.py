"""Neon's and Invisible's gaze as Pupil Cloud, Neon Player or pl-rec-export saves it."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.files.input import entry_named
from gazecast.analysis.files.numbers import MISSING
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.readers import common, neon
from gazecast.analysis.tracking.readers.common import optional
from gazecast.analysis.tracking.readers.events import events_of, first_column
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_core import ANNOTATION_BOOKKEEPING
from gazecast.analysis.tracking.readers.pupil_folder import (
    Folder,
    find_lens,
    glasses_of,
    person,
    read_side_table,
)
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, PupilSize, Recording, directions_of, tidy

_NANOSECONDS, _SECONDS = "timestamp [ns]", "timestamp [s]"
_PIXELS, _ANGLES = ("gaze x [px]", "gaze y [px]"), ("azimuth [deg]", "elevation [deg]")
_PLAYER_FILES = ("gaze_positions.csv", "calibration.json", "export_info.csv")
_DIAMETERS = ("pupil diameter left [mm]", "pupil diameter right [mm]", "pupil diameter [mm]")


def is_export(table: Table) -> bool:
    if _NANOSECONDS in table:
        return _PIXELS[0] in table or _ANGLES[0] in table
    # Neon Player 4.0 wrote seconds. Other trackers' tables have such columns too, but then give screen pixels.
    return _SECONDS in table and _PIXELS[0] in table and table.path.stem.lower() == "gaze_positions"


def read(table: Table, folder: Folder, options: ReadOptions) -> Recording:
    """The recording without its notes and unused files, which the folder gathers."""
    if not len(table):
        raise FileError(table.path, "it has a header but no samples")
    if len(names := set(table.texts("recording id", allow_empty=True)) - {""}) > 1:
        raise FileError(table.path, f"it mixes {len(names)} recordings; download the Timeseries Data instead")
    in_ns = _NANOSECONDS in table
    ticks = _nanoseconds(table) if in_ns else table.numbers(_SECONDS, allow_missing=True)
    folders = [folder, *_recording_around(folder)]
    info = next(filter(None, (own.about("info.json") for own in folders)), {})
    films = (in_ns and neon.scene_films(folders[-1])) or _exported_film(folder, in_ns)
    clock = Clock.of(
        ticks, 1e-9 if in_ns else 1.0, np.concatenate([ticks[:0], *films.values()]), settable=False
    )
    lens = find_lens(folders, options.camera, None)
    directions, outside = _directions(table, lens, options, folder)
    blinks = _blinks(folder, clock)
    lost = {
        common.NOT_WORN: _not_worn(table),
        common.BLINK: _is_filled(table, "blink id") | neon.during(blinks, clock.seconds(ticks)),
        common.OUTSIDE_LENS: outside,
    }
    eye_states, fixations = folder.table("3d_eye_states"), None
    if path := folder.table("fixations"):
        with optional(path, folder.notes):
            fixations = _spans(path, clock)
    from_player = any(entry_named(folder.path, name).is_file() for name in _PLAYER_FILES)
    glasses = glasses_of(folders[-1], info)
    source = "Neon Player" if from_player else "Pupil Cloud"
    return Recording(
        table.path,
        f"{glasses} ({source} export)" if glasses else f"{source} export",
        clock,
        tidy(clock, ticks, directions, lost),
        lens,
        common.scene_video(films, clock, folder.notes),
        events=_events(folder, clock),
        vendor_fixations=fixations,
        read_pupil_sizes=lambda: _pupil_sizes(eye_states, clock, blinks) if eye_states else None,
        observer=person(info.get("wearer_name") or folders[-1].about("wearer.json").get("name")),
        start_unix_s=clock.start_s if in_ns else None,
    )


def _recording_around(folder: Folder) -> list[Folder]:
    """Neon Player 4 and 5 export to RECORDING/neon_player/exports/NNN, without the lens or the bare video."""
    above = folder.path.resolve().parents
    if len(above) > 2 and (above[0].name, above[1].name) == ("exports", "neon_player"):
        return [Folder(above[2], folder.notes)]
    return []


def _nanoseconds(table: Table, name: str = _NANOSECONDS) -> Array:
    cells = table.require(name)
    # A spreadsheet shows 1.7E+18, and saves what it shows. Fourteen digits still hold a tenth of a millisecond.
    rounded = cells.str.contains(r"^\d[.,]?\d{0,12}[eE]").to_numpy()
    if rounded.sum() > len(table) / 2:
        table.refuse(
            rounded, f"{name} was rounded to {{}}, as spreadsheets do; use the original export", name
        )
    return table.integers(name)


def _seconds(table: Table, clock: Clock, edge: str = "") -> Floats:
    """A time column of a table beside the gaze, as recording time."""
    if clock.tick_s < 1:
        return clock.seconds(_nanoseconds(table, f"{edge} {_NANOSECONDS}".strip()))
    names = (f"{edge} {_SECONDS}".strip(), f"{edge} timestamp".strip())
    return clock.seconds(table.numbers(first_column(table, *names) or names[0]))


def _directions(
    table: Table, lens: Lens | None, options: ReadOptions, folder: Folder
) -> tuple[Floats, Bools]:
    """The vendor's angles, unless the user names another lens. Also which pixels lie outside the lens's field."""
    if _ANGLES[0] in table and not (options.camera and _PIXELS[0] in table):
        return directions_of(table.numbers(*_ANGLES, allow_missing=True)), np.zeros(len(table), bool)
    if lens is None:
        cause = (
            "its gaze is in pixels, and angles need the lens: copy the recording's scene_camera.json, "
            "calibration.json or calibration.bin beside it, or name a camera file"
        )
        raise FileError(table.path, "; ".join([cause, *folder.notes]))
    pixels = table.numbers(*_PIXELS, allow_missing=True)
    directions = lens.rays(pixels)
    return directions, np.isnan(directions[:, 0]) & np.isfinite(pixels).all(axis=1)


def _not_worn(table: Table) -> Bools:
    if "worn" not in table:
        return np.zeros(len(table), bool)
    cells = table.require("worn").str.to_lowercase()
    if cells.is_in(["true", "false"]).any():
        return (cells == "false").to_numpy()
    return np.asarray(table.numbers("worn", allow_missing=True) < 0.5)


def _is_filled(table: Table, name: str) -> Bools:
    if name not in table:
        return np.zeros(len(table), bool)
    return ~table.require(name).str.to_lowercase().is_in(MISSING).to_numpy()


def _exported_film(folder: Folder, in_ns: bool) -> dict[Path, Array]:
    """scene.mp4 is the camera's own picture, and world.mp4 Player's drawing on it. Cloud's has any name."""
    videos = [film for film in common.videos_in(folder.path) if not film.stem.lower().startswith("eye")]
    named = [film for stem in ("scene", "world") for film in videos if film.stem.lower() == stem]
    if not named and len(videos) > 1:
        names = listed(film.name for film in videos)
        folder.notes.append(f"any of {names} could be the scene video; rename the right one to scene.mp4")
        return {}
    for film in named or videos:
        with optional(film, folder.notes):
            ticks = folder.frame_ticks(film.stem, "world")
            if (ticks.dtype.kind == "i") != in_ns:
                raise FileError(film, "its frame times are not on the clock of the gaze")
            if film.stem.lower() == "world":
                folder.notes.append(f"whatever Neon Player has drawn on {film.name} may hide markers")
            return {folder.use(film): ticks}
    return {}


def _spans(path: Path, clock: Clock) -> Floats:
    table = read_side_table(path)
    start_s, end_s = (_seconds(table, clock, edge) for edge in ("start", "end"))
    return np.column_stack([start_s, end_s - start_s])


def _blinks(folder: Folder, clock: Clock) -> Floats | None:
    if not (path := folder.table("blinks")) or path.stat().st_size <= len("\r\n"):
        return None  # A table without rows may be saved without its header too.
    try:
        return _spans(path, clock)
    except FileError as error:
        raise FileError(path, f"{error.cause}. Export it again, or remove it to go without") from error


def _events(folder: Folder, clock: Clock) -> tuple[Event, ...]:
    """Neon Player 4 and 5 call them annotations, and give them a duration."""
    if path := folder.table("annotations") or folder.table("events"):
        with optional(path, folder.notes):
            marks = read_side_table(path)
            time_s = _seconds(marks, clock)
            duration_s = (
                marks.numbers("duration [ms]", allow_missing=True) / 1000
                if "duration [ms]" in marks
                else None
            )
            return events_of(marks, time_s, duration_s, without=("type", *ANNOTATION_BOOKKEEPING))
    return ()


def _pupil_sizes(path: Path, clock: Clock, blinks: Floats | None) -> PupilSize | None:
    table = read_side_table(path)
    if not (names := [name for name in _DIAMETERS if name in table]) or not len(table):
        return None
    diameters = np.column_stack([table.numbers(name, allow_missing=True) for name in names])
    ticks = _nanoseconds(table) if clock.tick_s < 1 else table.numbers(_SECONDS)
    diameters[neon.during(blinks, clock.seconds(ticks))] = np.nan
    return PupilSize.of_eyes(clock, ticks, diameters, "mm")
