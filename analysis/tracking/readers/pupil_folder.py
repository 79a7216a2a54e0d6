"""A folder of Pupil Labs' software: which of its files were used, and those that all its formats share."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.input import entry_named, read_bytes, read_npy, visible_entries
from gazecast.analysis.files.names import column_key, table_named
from gazecast.analysis.files.tables import Table, read_table
from gazecast.analysis.tracking.readers import common
from gazecast.analysis.tracking.readers.common import damage_named, optional
from gazecast.analysis.tracking.readers.events import first_column
from gazecast.analysis.tracking.readers.pose_files import pose_files
from gazecast.analysis.tracking.recording.lens import Lens

NEON, INVISIBLE = "Pupil Neon", "Pupil Invisible"
SCENE_PX = {NEON: (1600, 1200), INVISIBLE: (1088, 1080)}
# Of a device's own calibration, a Player's copy and a stock lens, the first is best.
_LENS_FILES = ("scene_camera.json", "calibration.json", "calibration.bin", "world.intrinsics")
# Invisible's calibration.bin starts with a serial of 5 bytes, and Neon's with a version and a serial of 6.
_INVISIBLE_CALIBRATION_BYTES = 213
_FURTHEST_CENTRE = 0.1
"""A lens's axis meets the picture within this share of its size from the middle."""


class Folder:
    """Whatever is asked for through this counts as used. `notes` says what is odd or missing."""

    def __init__(self, path: Path, notes: list[str] | None = None) -> None:
        self.path = path
        self.notes = [] if notes is None else notes
        self._used: set[Path] = set()

    def use(self, path: Path) -> Path:
        self._used.add(path)
        return path

    def file(self, *names: str) -> Path | None:
        """The first of these files that exists, in any letter case."""
        found = next(filter(Path.is_file, (entry_named(self.path, name) for name in names)), None)
        return found and self.use(found)

    def table(self, stem: str) -> Path | None:
        found = table_named(self.path, stem)
        return found and self.use(found)

    def parts(self, stream: str, suffixes: Sequence[str]) -> list[Path]:
        """The files 'STREAM ps1', 'STREAM ps2' and so on, where `stream` is a pattern. ps10 follows ps9."""
        numbered = [
            (int(hit[1]), entry)
            for entry in visible_entries(self.path)
            if (hit := re.fullmatch(rf"{stream} ps(\d+)", entry.stem, re.IGNORECASE))
            and entry.suffix.lower() in suffixes
        ]
        return [self.use(entry) for _, entry in sorted(numbered)]

    def about(self, *names: str) -> dict[str, Any]:
        """The first of these JSON files, on which no gaze depends. Empty if it is missing or damaged."""
        if path := self.file(*names):
            with optional(path, self.notes):
                return dict(common.read_json(path))
        return {}

    def frame_ticks(self, *stems: str) -> Array:
        """A video's frame times from the first STEM_timestamps file: whole nanoseconds, or else seconds."""
        for stem in stems:
            if path := self.table(f"{stem}_timestamps"):
                self.file(f"{stem}_timestamps.npy")  # The same times.
                return _listed_ticks(read_side_table(path))
            if path := self.file(f"{stem}_timestamps.npy"):
                return _ticks(read_npy(path).ravel())
        raise FileError(self.path / f"{stems[0]}_timestamps", "the video's frame times are missing")

    def unused(self) -> tuple[str, ...]:
        """The other files, and as a whole each folder of which nothing was used."""
        used = self._used | set(pose_files(self.path))
        entered = {folder for path in used for folder in path.parents}

        def within(folder: Path) -> list[str]:
            names = []
            for entry in visible_entries(folder):
                if entry in entered:
                    names += within(entry)
                elif entry not in used:
                    names.append(entry.relative_to(self.path).as_posix() + ("/" if entry.is_dir() else ""))
            return names

        return tuple(within(self.path))


def find_lens(folders: Sequence[Folder], camera: str, size_px: tuple[int, int] | None) -> Lens | None:
    """The lens in the file `camera`, or else in the first sound lens file of these folders."""
    if camera:
        return _read_lens(Path(camera), size_px)
    for folder in folders:
        for path in filter(None, map(folder.file, _LENS_FILES)):
            with optional(path, folder.notes):
                return _read_lens(path, size_px)
    return None


def glasses_of(folder: Folder, info: dict[str, Any]) -> str | None:
    """`NEON` or `INVISIBLE`, where the folder or its info.json tells."""
    names = [entry.name.lower() for entry in visible_entries(folder.path)]
    calibration = entry_named(folder.path, "calibration.bin")
    if "glasses_serial_number" in info or any(name.startswith(("pi world", "pi left")) for name in names):
        return INVISIBLE
    if calibration.is_file():
        return INVISIBLE if calibration.stat().st_size == _INVISIBLE_CALIBRATION_BYTES else NEON
    return NEON if "module_serial_number" in info or "calibration.json" in names else None


def read_side_table(path: Path, required: Sequence[str] = ()) -> Table:
    """A table beside the gaze. Nothing reads its ids, so a spreadsheet's row of sums would pass for data."""
    table = read_table(path, required)
    if not (ids := first_column(table, "section id", "recording id", "index", "id")):
        return table
    return table.rows(~table.cells[column_key(ids)].str.contains(r"(?i)^(total|sum)\b").to_numpy())


def person(name: object) -> str:
    """A wearer's name as typed on any keyboard, in one spelling."""
    return " ".join(unicodedata.normalize("NFC", str(name or "")).split())


def _read_lens(path: Path, size_px: tuple[int, int] | None) -> Lens:
    if path.suffix.lower() == ".bin":
        content = read_bytes(path)
        glasses, start = (INVISIBLE, 5) if len(content) == _INVISIBLE_CALIBRATION_BYTES else (NEON, 7)
        with damage_named(path):
            values = np.frombuffer(content, "<f8", 9 + 8, offset=start)
            return Lens.checked(values[:9], values[9:], SCENE_PX[glasses])
    with damage_named(path):
        entry = common.read_json(path) if path.suffix.lower() == ".json" else {}
        if "scene_camera_matrix" in entry:  # Neon Player's copy of calibration.bin.
            lens = Lens.checked(entry["scene_camera_matrix"], entry["scene_distortion_coefficients"], None)
        else:
            lens = common.read_lens(path, size_px)
    # The vendor's JSON files state no resolution, without which a shrunk video would be misread.
    for size in SCENE_PX.values():
        if lens.size_px is None and np.abs(lens.matrix[:2, 2] / size - 0.5).max() < _FURTHEST_CENTRE:
            return replace(lens, size_px=size)
    return lens


def _listed_ticks(table: Table) -> Array:
    name = first_column(table, "timestamp [ns]", "timestamps [seconds]", "timestamp [s]", "timestamp")
    name = name or "timestamp [ns]"
    ticks = _ticks(table.numbers(name))
    return table.integers(name) if ticks.dtype.kind == "i" else ticks


def _ticks(times: Array) -> Array:
    """Players have saved nanoseconds since 1970 under several names and types; their size gives them away."""
    in_ns = len(times) > 0 and bool(((times > 1e15) & (times < 9e18)).all())
    return times.astype(np.int64 if in_ns else float)
