"""Readers for trackers' files. Each format is recognised from the files that are present."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress, silent

if TYPE_CHECKING:
    from gazecast.analysis.tracking.readers.options import ReadOptions
    from gazecast.analysis.tracking.recording.model import Recording

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
# Each reader's module with the files that give its format away. The first that matches reads the folder.
_SIGNS = {
    "pupil_core": (
        *("gaze.pldata", "pupil.pldata", "notify.pldata", "info.player.json"),
        *("pupil_data", "pupil_positions", "gaze_positions.npy"),
    ),
    "neon": ("gaze ps1.raw", "gaze_200hz.raw", "gaze ps1.time"),
    "tobii": ("gazedata.gz", "gazedata", "recording.g3"),
    "exports": ("gaze.csv", "gaze_positions.csv", "pupil_positions.csv"),
}
_SEARCH_DEPTH = 4


def is_recording(path: Path) -> bool:
    """Whether this is a tracker's folder, one of its main files, or a table that may hold samples."""
    if path.is_dir():
        return _format_of(path) is not None and not _is_study(path)
    if path.name.lower() == "fixations.csv":
        return False
    return path.is_file() and (path.suffix.lower() in TABLE_SUFFIXES or _signed_format(path) is not None)


def enclosing_recording(path: Path) -> Path | None:
    """The tracker's own folder that this path is, or lies in. A folder with a mere gaze.csv is the user's."""
    folders = (path.resolve(), *path.resolve().parents)
    return next((folder for folder in folders if _format_of(folder) not in (None, "exports")), None)


def is_source_data(path: Path) -> bool:
    """Whether this is an existing file of a tracker's folder or export, or a study's own table."""
    if _is_study(path.parent):
        return path.is_file() and path.name.lower() in ("fixations.csv", "trials.csv")
    return path.is_file() and _format_of(path.parent) is not None


def find_recordings(path: Path, depth: int = _SEARCH_DEPTH) -> list[Path]:
    """The recording at this path, or else those below it. A recording's own exports do not count again."""
    if is_recording(path):
        return [path]
    if not depth or not path.is_dir():
        return []
    entries = [entry for entry in _entries(path) if not entry.name.startswith((".", "~$", "__MACOSX"))]
    found = [below for entry in entries if entry.is_dir() for below in find_recordings(entry, depth - 1)]
    # Tables beside trackers' folders describe them, as Pupil Cloud's sections.csv does.
    if any(below.is_dir() for below in found):
        return found
    return sorted(found + [entry for entry in entries if entry.is_file() and is_recording(entry)])


def read_recording(
    path: Path | str, options: "ReadOptions | None" = None, progress: Progress = silent
) -> "Recording":
    """Read a tracker's folder or file, or a table of samples. Nothing is written."""
    from gazecast.analysis.tracking.readers.common import damage_named
    from gazecast.analysis.tracking.readers.options import ReadOptions

    if not (path := Path(path)).exists():
        raise FileError(path, "there is no such file or folder")
    module = _format_of(path) if path.is_dir() else _signed_format(path) or "table"
    if module is None:
        inside = find_recordings(path)
        if len(inside) == 1:
            return read_recording(inside[0], options, progress)
        known = "Pupil Core, Neon, Pupil Cloud or Tobii Glasses 3"
        raise FileError(
            path,
            f"it holds {len(inside)} recordings; name one" if inside else f"it is no recording of {known}",
        )
    if module == "exports":
        return _read_export(path, options or ReadOptions(), progress)
    reader = importlib.import_module(f"{__name__}.{module}")
    progress(0.0, f"Reading {path.name}")
    source = path if module == "table" or path.is_dir() else path.parent
    with damage_named(path):
        recording: Recording = reader.read(source, options or ReadOptions(), progress)
    return recording


def observers_in(path: Path, options: "ReadOptions | None" = None) -> list[str]:
    """The names that `ReadOptions.observer` takes for this file. It is empty if the file names no one.

    A person with several recordings in the file is listed for each, as 'anna / first'.
    """
    from gazecast.analysis.tracking.readers import table
    from gazecast.analysis.tracking.readers.options import ReadOptions

    if path.is_dir() or path.suffix.lower() not in TABLE_SUFFIXES:
        return []
    return table.observers(path, options or ReadOptions())


def _read_export(path: Path, options: "ReadOptions", progress: Progress) -> "Recording":
    from gazecast.analysis.files.input import entry_named
    from gazecast.analysis.tracking.readers import table
    from gazecast.analysis.tracking.readers.common import damage_named

    file = next(filter(Path.is_file, (entry_named(path, name) for name in _SIGNS["exports"])), path)
    with damage_named(path):
        return replace(table.read(file, options, progress), path=path)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _format_of(folder: Path) -> str | None:
    names = {entry.name.lower() for entry in _entries(folder)}
    return next((module for module, signs in _SIGNS.items() if names.intersection(signs)), None)


def _signed_format(file: Path) -> str | None:
    return next((module for module, signs in _SIGNS.items() if file.name.lower() in signs), None)


def _is_study(folder: Path) -> bool:
    return any(entry.name.lower() in ("meshes", "study.toml") for entry in _entries(folder))
