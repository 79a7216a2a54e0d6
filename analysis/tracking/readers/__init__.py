"""Readers for trackers' files. Each format is recognised from the files that are present."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.tracking.readers.formats import (
    BIDS,
    TABLE,
    TABLE_SUFFIXES,
    ReaderOfSeveral,
    entries,
    format_of,
)

if TYPE_CHECKING:
    from gazecast.analysis.tracking.readers.options import ReadOptions
    from gazecast.analysis.tracking.recording.model import Recording

__all__ = [
    "TABLE_SUFFIXES",
    "enclosing_recording",
    "evident_recordings",
    "find_recordings",
    "is_recording",
    "is_source_data",
    "observers_in",
    "read_recording",
]

_SEARCH_DEPTH = 4
_STUDY_TABLES = ("fixations", "trials", "participants", "motion")
_COMPANION = r"(?i)(^|_)(poses|trials)$"


def is_recording(path: Path) -> bool:
    """Whether this is a tracker's folder, one of its main files, a zip file, or a table that may hold samples."""
    if path.is_dir():
        return format_of(path) is not None and not _is_study(path)
    return (
        path.is_file() and path.stem.lower() != "fixations" and (_is_zip(path) or format_of(path) is not None)
    )


def enclosing_recording(path: Path) -> Path | None:
    """The tracker's own folder that this path is, or lies in. A folder with a mere gaze.csv is the user's."""
    folders = filter(Path.is_dir, (path.resolve(), *path.resolve().parents))
    return next((folder for folder in folders if (own := format_of(folder)) and own.reads_folder), None)


def is_source_data(path: Path) -> bool:
    """Whether this is an existing file of a tracker's folder or export, or a study's own table."""
    if _is_study(path.parent):
        return path.is_file() and path.stem.lower() in _STUDY_TABLES
    return path.is_file() and format_of(path.parent) is not None


def find_recordings(path: Path, depth: int = _SEARCH_DEPTH) -> list[Path]:
    """The recording at this path, or else those below it. A recording's own exports do not count again."""
    if is_recording(path):
        return [path]
    if not depth or not path.is_dir():
        return []
    listing = entries(path)
    found = [below for entry in listing if entry.is_dir() for below in find_recordings(entry, depth - 1)]
    files = [entry for entry in listing if entry.is_file() and is_recording(entry)]
    # An archive beside its unpacked folder is the same recording.
    holding = {folder for below in found for folder in (below, *below.parents)}
    files = [file for file in files if not (_is_zip(file) and file.with_suffix("") in holding)]
    # Other tables beside trackers' folders describe them, as Pupil Cloud's sections.csv does.
    if any(below.is_dir() or format_of(below) is BIDS for below in found + files):
        files = [file for file in files if _is_evident(file)]
    return sorted(found + files)


def evident_recordings(folder: Path) -> list[Path]:
    """The recordings below a folder that is no study, without the tables that need a mapping."""
    return [] if _is_study(folder) else [path for path in find_recordings(folder) if _is_evident(path)]


def observers_in(path: Path, options: "ReadOptions | None" = None, progress: Progress = silent) -> list[str]:
    """The names that `ReadOptions.observer` takes for this file. It is empty if the file names no one.

    A person with several recordings in the file is listed for each, as 'anna / first'.
    """
    from gazecast.analysis.tracking.readers.archive import unpacked
    from gazecast.analysis.tracking.readers.common import damage_named
    from gazecast.analysis.tracking.readers.options import ReadOptions

    if _is_zip(path):
        with unpacked(path, progress) as folder:
            inside = _zipped_recordings(folder)
            return list(inside) if len(inside) > 1 else observers_in(inside[""], options)
    if (own := format_of(path)) is None or not path.exists():
        return observers_in(_only_recording(path), options) if path.is_dir() else []
    if not isinstance(own.reader, ReaderOfSeveral):
        return []
    with damage_named(path):
        return own.reader.observers(own.main_file(entries(path)) or path, options or ReadOptions())


def read_recording(
    path: Path | str, options: "ReadOptions | None" = None, progress: Progress = silent
) -> "Recording":
    """Read a tracker's folder or file, a zip file of one, or a table of samples. The recording is not written to.

    Times are seconds from its first sample, and lengths are millimetres. `gaze_of` gives its gaze.

    >>> read_recording("export.tsv", ReadOptions(observer="anna")).remarks()
    """
    from gazecast.analysis.tracking.readers.common import damage_named
    from gazecast.analysis.tracking.readers.options import ReadOptions

    path, options = Path(path), options or ReadOptions()
    if not path.exists():
        raise FileError(path, "there is no such file or folder")
    if _is_zip(path):
        return _read_zipped(path, options, progress)
    if path.is_dir() and format_of(path) is None:
        return read_recording(_only_recording(path), options, progress)
    own = format_of(path) or TABLE
    progress(0.0, f"Reading {path.name}")
    with damage_named(path):
        if own.reads_folder:
            return own.reader.read(path if path.is_dir() else path.parent, options, progress)
        if file := own.main_file(entries(path)):
            return _with_folder(own.reader.read(file, options, progress), file, path)
        return own.reader.read(path, options, progress)


def _with_folder(recording: "Recording", file: Path, folder: Path) -> "Recording":
    """The recording of a table as that of its folder. Pupil's exports account for their folders themselves."""
    from gazecast.analysis.tracking.readers.common import unused_files

    if not recording.tracker.startswith(("Pupil", "Neon")):
        used = [file, *(part.path for part in recording.video.parts)] if recording.video else [file]
        recording = replace(recording, unused=(*unused_files(folder, used), *recording.unused))
    return replace(recording, path=folder)


def _only_recording(folder: Path) -> Path:
    inside = find_recordings(folder)
    inside = [path for path in inside if path.suffix.lower() != ".txt" or _is_evident(path)] or inside
    if len(inside) > 1:
        raise FileError(
            folder, f"it holds {len(inside)} recordings; name one of {listed(p.name for p in inside)}"
        )
    if not inside:
        raise FileError(folder, "it holds no tracker's recording and no table of samples")
    return inside[0]


def _read_zipped(path: Path, options: "ReadOptions", progress: Progress) -> "Recording":
    from gazecast.analysis.tracking.readers.archive import unpacked
    from gazecast.analysis.tracking.readers.common import unused_files

    with unpacked(path, progress) as folder:
        inside = _zipped_recordings(folder)
        if len(inside) == 1:
            recording = read_recording(inside[""], options, progress)
        elif (name := options.observer) in inside:
            recording = read_recording(inside[name], options.model_copy(update={"observer": ""}), progress)
            recording = replace(recording, observer=name.partition(" / ")[0])
        else:
            raise FileError(
                path, f"it holds {len(inside)} recordings; choose an observer among {listed(inside)}"
            )
        films = [part.path for part in recording.video.parts] if recording.video else []
        beside = unused_files(folder, [*inside.values(), *films])
        if format_of(recording.path) is BIDS:  # Its reader has accounted for the files of its run.
            beside = ()
        return replace(recording, unused=(*recording.unused, *beside))


def _zipped_recordings(folder: Path) -> dict[str, Path]:
    """The recordings of an unpacked archive, by what tells their paths apart."""
    if _is_study(folder) or any(map(_is_study, entries(folder))):
        raise FileError(folder, "it holds a study; unpack it first")
    found = [
        path for path in find_recordings(folder) if not (_is_zip(path) or re.search(_COMPANION, path.stem))
    ]
    found = [path for path in found if path.suffix.lower() != ".txt" or _is_evident(path)] or found
    if not found:
        raise FileError(folder, "it holds no tracker's recording and no table of samples")
    if len(found) == 1:
        return {"": found[0]}
    shared = Path(os.path.commonpath(found))
    names = [(path.with_suffix("") if path.is_file() else path).relative_to(shared) for path in found]
    if len(set(names)) < len(names):
        names = [path.relative_to(shared) for path in found]
    return {" / ".join(name.parts): path for name, path in zip(names, found, strict=True)}


def _is_evident(path: Path) -> bool:
    """Whether a path that may be a recording is one beyond doubt. Of a BIDS run, only its first eye is."""
    own = format_of(path)
    if own is BIDS:
        from gazecast.analysis.tracking.readers import bids

        return bids.leads_its_run(path)
    if own is TABLE and path.is_file():
        from gazecast.analysis.tracking.readers import table

        return table.holds_samples(path)
    return path.suffix.lower() != ".vrs"


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _is_study(folder: Path) -> bool:
    return any(entry.name.lower() in ("meshes", "study.toml") for entry in entries(folder))
