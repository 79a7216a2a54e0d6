"""What several readers need: errors that name the file, lens files and scene videos."""

import ast
import contextlib
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.files.input import entry_named, read_bytes, read_text, visible_entries
from gazecast.analysis.tracking.readers.formats import entries
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording import video
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo, VideoPart

NOT_WORN, LOW_CONFIDENCE, BLINK = "the glasses were not worn", "low confidence", "a blink"
OUTSIDE_LENS = "outside the lens's field"
# Lenses, and the tables that an import looks for.
_READ_ELSEWHERE = (
    r"(?i)scene_camera\.json|world\.intrinsics|(.*_)?poses\.\w+|.*_trials\.\w+|.*_timestamps\.npy"
)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, SyntaxError, OverflowError, RecursionError)


@contextlib.contextmanager
def damage_named(path: Path) -> Iterator[None]:
    """Turn whatever a malformed file raises into an error that names it."""
    try:
        yield
    except FileError:
        raise
    except GazecastError as error:
        raise FileError(path, str(error)) from error
    except KeyError as error:
        raise FileError(path, f"it is damaged: the entry {error} is missing") from error
    except (*_MALFORMED, EOFError, OSError, zlib.error, msgpack.UnpackException) as error:
        raise FileError(path, f"it is damaged ({str(error)[:200] or type(error).__name__})") from error


@contextlib.contextmanager
def optional(path: Path, notes: list[str]) -> Iterator[None]:
    """Read something that the gaze does not depend on. Damage to it becomes a note."""
    try:
        with damage_named(path):
            yield
    except FileError as error:
        notes.append(f"{error.path.name} was left out: {error.cause}")


def read_json(path: Path) -> Any:
    with damage_named(path):
        return json.loads(read_text(path))


def unix_time_s(text: str) -> float | None:
    """The time of an ISO 8601 date that has a zone."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def unused_files(folder: Path, used: Sequence[Path], below: str = "") -> tuple[str, ...]:
    """The rest of a folder. A folder of which nothing was used is named once."""
    names: list[str] = []
    for entry in entries(folder):
        if any(entry in path.parents for path in used):
            names += unused_files(entry, used, f"{below}{entry.name}/")
        elif entry not in used and not re.fullmatch(_READ_ELSEWHERE, entry.name):
            names.append(f"{below}{entry.name}/" if entry.is_dir() else below + entry.name)
    return tuple(names)


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, strict_map_key=False)


def read_lens(path: Path, size_px: tuple[int, int] | None = None) -> Lens:
    """A Pupil `.intrinsics` file, at this resolution if it has several, or a JSON file like Pupil Cloud's."""
    with damage_named(path):
        if path.suffix.lower() == ".json":
            entry = read_json(path)
            if "scene_camera_matrix" in entry:  # Neon Player's calibration.json.
                entry = {name.removeprefix("scene_"): value for name, value in entry.items()}
            entry.setdefault("dist_coefs", entry.get("distortion_coefficients", []))
            size = entry.get("resolution")
        else:
            stored = unpack(read_bytes(path))
            entries = {ast.literal_eval(key): value for key, value in stored.items() if key != "version"}
            size = size_px if size_px in entries else next(iter(entries), None)
            if len(entries) > 1 and size != size_px:
                raise FileError(
                    path, "it has lenses for several resolutions, and no video shows which applies"
                )
            entry = entries[size]
        if entry.get("cam_type") == "dummy":
            raise FileError(path, "it holds a placeholder, not a measured lens; calibrate the scene camera")
        return Lens.checked(
            entry["camera_matrix"], entry["dist_coefs"], size, entry.get("cam_type") == "fisheye"
        )


def find_lens(
    folders: Sequence[Path], options: ReadOptions, size_px: tuple[int, int] | None, notes: list[str]
) -> Lens | None:
    """The lens that the user named, or else the first lens file in these folders."""
    if options.camera:
        return read_lens(Path(options.camera), size_px)
    for folder in folders:
        for name in ("scene_camera.json", "world.intrinsics"):
            if (path := entry_named(folder, name)).is_file():
                with optional(path, notes):
                    return read_lens(path, size_px)
    return None


def videos_in(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if entry.suffix.lower() in video.SUFFIXES]


def size_of(films: Sequence[Path]) -> tuple[int, int] | None:
    for film in films:
        with contextlib.suppress(FileError):  # `scene_video` reports it.
            return video.frame_size(film)
    return None


def scene_video(films: dict[Path, Array], clock: Clock, notes: list[str]) -> SceneVideo | None:
    """The readable ones of these files, each with its frames' times on the tracker's clock."""
    parts = []
    if films:
        times = clock.seconds(np.concatenate(list(films.values())))
        ends = np.cumsum([len(ticks) for ticks in films.values()])
        for path, time_s in zip(films, np.split(times, ends[:-1]), strict=True):
            with optional(path, notes):
                video.frame_size(path)  # Fails for a file that cannot be read.
                if np.isfinite(time_s).any():
                    parts.append(VideoPart(path, time_s))
    if not parts:
        notes.append("there is no scene video, so markers cannot give the head's pose")
    return SceneVideo(tuple(parts)) if parts else None
