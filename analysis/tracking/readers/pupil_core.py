"""Pupil Core's native folder, from version 0.9.4 on, and Neon's or Invisible's once a Player has converted it."""

import functools
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import read_bytes, visible_entries
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.tracking.readers import common, pldata, pupil_corrections, pupil_streams
from gazecast.analysis.tracking.readers.common import damage_named, optional, unpack
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.readers.pupil_folder import INVISIBLE, NEON, Folder, find_lens, person
from gazecast.analysis.tracking.readers.pupil_streams import GAZE_WIDTH, PLACE, POINT, TIME
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, Recording, ScreenCalibration, tidy

CALIBRATION_CONFIDENCE = 0.8
SIMULATOR = "Gazecast simulator"
ANNOTATION_BOOKKEEPING = (
    "topic",
    "subject",
    "record",
    "timestamp_unix",
    "added_in_capture",
    "added_in_player",
)
_CONVERT = (
    "Drop a copy of the folder on Pupil Player, which converts it, and open that copy. "
    "Do so only if you trust its source"
)
_OR_RECORDED = "For the gaze that was recorded, set post_hoc = false or move offline_data away"
_LONGEST_OVERLAP_S = 0.5
"""Neighbouring mappers share the samples of about one scene frame."""


class _Streams:
    """The folder's streams by name, whichever generation of files holds them."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        """The stream's file, which now counts as used, as does the copy of its times beside it."""
        if path := self.folder.file(f"{name}.pldata"):
            self.folder.file(f"{name}_timestamps.npy")
        return path or self._bundle_path or self.folder.path / f"{name}.pldata"

    def samples(self, name: str, progress: Progress = silent, topic: str = "") -> Iterable[pldata.Packed]:
        path = self.path(name)
        if path == self._bundle_path:
            return list(getattr(self._bundle, name, ()))
        return pldata.packed_samples(path, self.folder.notes, progress, topic) if path.is_file() else ()

    def entries(self, name: str, topic: str = "") -> Iterable[Any]:
        return (unpack(bytes(packed)) for packed in self.samples(name, topic=topic))

    @functools.cached_property
    def _bundle_path(self) -> Path | None:
        if any(entry.suffix == ".pldata" for entry in visible_entries(self.folder.path)):
            return None
        return self.folder.file("pupil_data", "pupil_positions", "gaze_positions.npy")

    @functools.cached_property
    def _bundle(self) -> pldata.Bundle:
        path = self._bundle_path
        assert path is not None
        if path.suffix == ".npy":
            raise FileError(path, f"it dates from before Pupil Capture 0.5. {_CONVERT}")
        content = read_bytes(path)
        if content[:1] in (b"\x80", b"(", b"}"):
            raise FileError(path, f"it is a Python pickle, which can run code when read. {_CONVERT}")
        return msgspec.msgpack.decode(content, type=pldata.Bundle)


def read(path: Path, options: ReadOptions, progress: Progress) -> Recording:
    folder = Folder(path)
    streams, notes, min_confidence = _Streams(folder), folder.notes, options.min_confidence
    info = core_info(folder)
    films = world_films(folder)
    lens = find_lens([folder], options.camera, common.size_of(list(films)))
    gaze_rows = _post_hoc_gaze(folder, lens, options, progress) if options.post_hoc else None
    if gaze_rows is None:
        with damage_named(streams.path("gaze")):
            gaze_rows = pldata.gaze_rows(streams.samples("gaze", progress))
        if options.post_hoc:
            gaze_rows[:, PLACE] += pupil_corrections.neon_player_offset(folder) * [1, -1]
    pupil_path, notify_path = _pupil_path(streams, options), streams.path("notify")

    @functools.cache
    def pupil_rows() -> Floats:
        with damage_named(pupil_path):
            if pupil_path.parent == path:
                return pldata.pupil_rows(streams.samples("pupil"))
            return pldata.pupil_rows(pldata.packed_samples(pupil_path, notes))

    is_rough = not len(gaze_rows)
    if is_rough and not len(pupil_rows()):
        raise FileError(path, "its gaze and pupil streams are empty or missing")
    ticks = (pupil_rows() if is_rough else gaze_rows)[:, TIME]
    clock = Clock.of(ticks, 1.0, np.concatenate([[], *films.values()]))
    if is_rough:
        notes.append("the gaze stream is empty, so an import needs a calibration of the pupil positions")
        gaze = pupil_streams.eye_model_gaze(pupil_rows(), clock, min_confidence, notes)
    else:
        gaze = pupil_streams.gaze_samples(gaze_rows, clock, lens, min_confidence, path, notes)

    def screen_calibrations() -> list[ScreenCalibration]:
        with damage_named(notify_path):
            return _screen_calibrations(streams.samples("notify", topic="calibration"), clock, lens, path)

    return Recording(
        path,
        tracker_of(info),
        clock,
        gaze,
        lens,
        common.scene_video(films, clock, notes),
        events=_annotations(streams, clock),
        vendor_fixations=_own_fixations(streams, clock),
        gaze_is_rough=is_rough,
        simulated=info.get("recording_software_name") == SIMULATOR,
        read_pupils=lambda: pupil_streams.pupil_samples(pupil_rows(), clock, min_confidence),
        read_pupil_sizes=lambda: pupil_streams.pupil_sizes(pupil_rows(), clock, min_confidence),
        read_screen_calibrations=screen_calibrations,
        start_unix_s=start_unix_s(info, clock),
        observer=person(_pairs(folder, "user_info.csv").get("name")),
        notes=tuple(dict.fromkeys(notes)),
        unused=folder.unused(),
    )


def core_info(folder: Folder) -> dict[str, Any]:
    """info.player.json, or the same facts from the info.csv of versions before 1.16."""
    if info := folder.about("info.player.json"):
        return info
    old = _pairs(folder, "info.csv")
    return {f"start_time_{clock}_s": old.get(f"start time ({clock})") for clock in ("system", "synced")}


def tracker_of(info: dict[str, Any]) -> str:
    software = str(info.get("recording_software_name")).lower()
    return NEON if "neon" in software else INVISIBLE if "invisible" in software else "Pupil Core"


def start_unix_s(info: dict[str, Any], clock: Clock) -> float | None:
    """Pupil's clock has any epoch, but both it and the computer's were noted when the recording began."""
    try:
        system_s, synced_s = (float(info[f"start_time_{name}_s"]) for name in ("system", "synced"))
    except (KeyError, TypeError, ValueError):
        return None
    start_s = clock.start_s - synced_s + system_s
    return start_s if system_s > 0 and 0 < start_s < 1e11 else None


def world_films(folder: Folder) -> dict[Path, Array]:
    """The scene video's files with their frames' times in seconds."""
    films = {}
    for film in common.videos_in(folder.path):
        if re.fullmatch(r"world(_\d+)?", film.stem, re.IGNORECASE):
            with optional(film, folder.notes):
                ticks = folder.frame_ticks(film.stem)
                films[folder.use(film)] = ticks.astype(float)
    return films


def _pairs(folder: Folder, name: str) -> dict[str, str]:
    if path := folder.file(name):
        with optional(path, folder.notes):
            table = read_table(path, ["key", "value"])
            keys, values = (table.texts(column, allow_empty=True, cut=True) for column in ("key", "value"))
            return dict(zip(np.char.lower(keys).tolist(), values.tolist(), strict=True))
    return {}


def _pupil_path(streams: _Streams, options: ReadOptions) -> Path:
    """The recorded pupil data, or else what Pupil Player has since found in the eye videos."""
    folder, recorded = streams.folder, streams.path("pupil")
    later = folder.path / "offline_data" / "offline_pupil.pldata"
    if options.post_hoc and later.is_file() and not (recorded.is_file() and recorded.stat().st_size):
        folder.notes.append("pupil positions come from Pupil Player's post-hoc detection")
        folder.use(later.with_name("offline_pupil_timestamps.npy"))
        return folder.use(later)
    return recorded


def _post_hoc_gaze(
    folder: Folder, lens: Lens | None, options: ReadOptions, progress: Progress
) -> Floats | None:
    """The gaze of the mappers that are switched on in Pupil Player. It is what the user saw there."""
    if not (listing := folder.path / pupil_corrections.MAPPERS).is_file():
        return None
    mapped: list[tuple[str, Floats]] = []
    try:
        with damage_named(folder.use(listing)):
            mappers = unpack(read_bytes(listing))["data"]
            # An entry has the id and name first, the manual correction at 6 and 7, and its switch at 8.
            active = [own for own in mappers if len(own) > pupil_corrections.NEON_MAPPER_ENTRIES and own[8]]
            for mapper in active:
                if len(rows := _mapped_rows(folder, mapper, progress)):
                    folder.notes.append(f"gaze comes from Pupil Player's post-hoc mapper '{mapper[1]}'")
                    mapped.append((mapper[1], rows))
                    if any(mapper[6:8]):
                        _correct(rows, lens, options, folder)
    except FileError as error:
        raise FileError(error.path, f"{error.cause}. {_OR_RECORDED}") from error
    mapped.sort(key=lambda named: named[1][0, TIME])
    for (name, rows), (next_name, next_rows) in pairwise(mapped):
        if rows[-1, TIME] - next_rows[0, TIME] > _LONGEST_OVERLAP_S:
            cause = f"the gaze mappers '{name}' and '{next_name}' are both on for the same time"
            raise FileError(listing, f"{cause}; switch one off in Pupil Player")
    return np.concatenate([rows for _, rows in mapped]) if mapped else None


def _correct(rows: Floats, lens: Lens | None, options: ReadOptions, folder: Folder) -> None:
    if np.isnan(rows[:, POINT]).all():
        return  # In 2D mapping, the places that Player has shifted are all that there is.
    if lens is None or lens.size_px is None:
        cause = "its gaze has a manual correction from Pupil Player, which needs the scene camera's lens"
        raise FileError(folder.path, f"{cause}; restore world.intrinsics, or name a camera file")
    pupil_corrections.apply_manual_correction(rows, lens, options.min_confidence, folder.path, folder.notes)


def _mapped_rows(folder: Folder, mapper: list[Any], progress: Progress) -> Floats:
    """A mapper's file is named after it and ends with its id. One that has not run has no gaze."""
    key, name, status = mapper[0], mapper[1], mapper[9] if len(mapper) > 9 else ""
    mappings = folder.path / "offline_data" / "gaze-mappings"
    for path in visible_entries(mappings):
        if path.name.endswith(f"{key}.pldata"):
            folder.use(path.with_name(f"{path.stem}_timestamps.npy"))
            with damage_named(folder.use(path)):
                return pldata.gaze_rows(pldata.packed_samples(path, folder.notes, progress))
    if "success" in status.lower():
        raise FileError(
            mappings, f"the gaze of the post-hoc mapper '{name}' is missing; map it again in Pupil Player"
        )
    return np.zeros((0, GAZE_WIDTH))


def _annotations(streams: _Streams, clock: Clock) -> tuple[Event, ...]:
    """Pupil Player's copy holds the recorded annotations as the user has edited them."""
    for name in ("annotation_player", "annotation", "notify"):
        with optional(streams.path(name), streams.folder.notes):
            entries = streams.entries(name, topic="annotation")
            if found := [entry for entry in entries if "label" in entry and "timestamp" in entry]:
                times = clock.seconds(np.array([entry["timestamp"] for entry in found], float))
                return tuple(map(_event, times.tolist(), found))
            continue
        break  # The file is damaged, and an older copy must not pass for it.
    return ()


def _event(time_s: float, entry: dict[Any, Any]) -> Event:
    own = ("label", "timestamp", "duration", *ANNOTATION_BOOKKEEPING)
    fields = {
        str(key).lower(): str(value) for key, value in entry.items() if key not in own and value is not None
    }
    return Event(time_s, str(entry["label"]), float(entry.get("duration") or 0), fields)


def _own_fixations(streams: _Streams, clock: Clock) -> Floats | None:
    with optional(streams.path("fixations"), streams.folder.notes):
        if rows := pldata.fixation_rows(streams.samples("fixations")):
            onsets, durations_ms = np.array(rows).T
            return np.column_stack([clock.seconds(onsets), durations_ms / 1000])
    return None


def _screen_calibrations(
    notices: Iterable[pldata.Packed], clock: Clock, lens: Lens | None, path: Path
) -> list[ScreenCalibration]:
    found: dict[float, ScreenCalibration] = {}  # Some versions announce a calibration twice.
    for packed in notices:
        notice = msgspec.msgpack.decode(packed, type=pldata.Notice)
        notice = notice.calib_data or notice
        if not (references := notice.ref_list):
            continue
        if has_depth := references[0].mm_pos is not None:
            # A headset gives its targets with y up.
            places = np.array([reference.mm_pos for reference in references], float) * [1, -1, 1]
        else:
            seen = np.array([reference.norm_pos for reference in references], float)
            places = pupil_streams.norm_rays(seen, lens, path)
        times = np.array([reference.timestamp for reference in references])
        pupils = pupil_streams.pupil_samples(
            pldata.pupil_rows(notice.pupil_list), clock, CALIBRATION_CONFIDENCE
        )
        found[times[0]] = ScreenCalibration(tidy(clock, times, places, bounded=False), pupils, has_depth)
    return list(found.values())
