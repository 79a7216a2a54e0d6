"""The formats of recordings: the names that give each away, and the module that reads it."""

import importlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast, runtime_checkable

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files import names

if TYPE_CHECKING:
    from gazecast.analysis.tracking.readers.options import ReadOptions
    from gazecast.analysis.tracking.recording.model import Recording

TABLE_SUFFIXES = (*names.TABLE_SUFFIXES, ".txt")


class Reader(Protocol):
    def read(self, path: Path, options: "ReadOptions", progress: Progress, /) -> "Recording": ...


@runtime_checkable
class ReaderOfSeveral(Protocol):
    """A reader of files that may hold several people."""

    def observers(self, path: Path, options: "ReadOptions", /) -> list[str]: ...


@dataclass(frozen=True)
class Format:
    """Names are in lower case, and `*` stands for any text."""

    module: str
    in_folder: tuple[str, ...] = ()
    """The files that make a folder a recording, the best first."""
    alone: tuple[str, ...] = ()
    """The files that are a recording wherever they lie."""
    reads_folder: bool = False
    """Whether the folder is the tracker's own. Otherwise it is the user's, and the reader gets the file."""

    @property
    def reader(self) -> Reader:
        """Loaded on demand, since telling a recording from a mesh must be quick."""
        return cast(Reader, importlib.import_module(f"{__package__}.{self.module}"))

    def main_file(self, listing: list[Path]) -> Path | None:
        """The best sign of this format among a folder's entries."""
        for sign in self.in_folder:
            first, *further = sign.split("/")
            found = _named(listing, first)
            for part in further:
                found = [entry for inner in found for entry in _named(entries(inner), part)]
            if found:
                return found[0]
        return None


_PUPIL_STREAMS = ("gaze.pldata", "pupil.pldata", "notify.pldata", "info.player.json")
_ARIA_GAZE = ("personalized_eye_gaze.csv", "general_eye_gaze.csv", "generalized_eye_gaze.csv")
_EXPORTS = tuple(
    stem + suffix for stem in ("gaze", "gaze_positions", "pupil_positions") for suffix in names.TABLE_SUFFIXES
)
BIDS = Format("bids", alone=("*_physio.tsv", "*_physio.tsv.gz"))
TABLE = Format(
    "table",
    (*_EXPORTS, *_ARIA_GAZE, *(f"eye_gaze/{name}" for name in _ARIA_GAZE)),
    (*(f"*{suffix}" for suffix in TABLE_SUFFIXES), "*.csv.gz", "*.tsv.gz"),
)
# The first that matches reads the path.
FORMATS = (
    Format(
        "pupil_core",
        (*_PUPIL_STREAMS, "pupil_data", "pupil_positions", "gaze_positions.npy"),
        reads_folder=True,
    ),
    Format("neon", ("gaze ps1.raw", "gaze_200hz.raw", "gaze ps1.time"), reads_folder=True),
    Format("tobii", ("gazedata.gz", "gazedata", "recording.g3"), reads_folder=True),
    Format("tobii_2", ("livedata.json*", "segments/*/livedata.json*"), reads_folder=True),
    BIDS,
    Format("unread", alone=("*.asc", "*.edf", "*.idf", "*.vrs")),
    TABLE,
)


def format_of(path: Path) -> Format | None:
    if path.is_dir():
        listing = entries(path)
        return next((own for own in FORMATS if own.main_file(listing)), None)
    name = path.name.lower()
    fitting = (
        own for own in FORMATS if any(fnmatchcase(name, sign) for sign in (*own.in_folder, *own.alone))
    )
    return next(fitting, None)


def entries(folder: Path) -> list[Path]:
    """A folder's entries without those that systems leave, and none if it cannot be listed."""
    try:
        return sorted(
            entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX"))
        )
    except OSError:
        return []


def _named(paths: list[Path], sign: str) -> list[Path]:
    return [path for path in paths if fnmatchcase(path.name.lower(), sign)]
