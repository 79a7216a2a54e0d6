"""A study's recordings, and whose they are."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.study.ids import distinct, folded, in_one_case
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import read_log
from gazecast.analysis.tracking.importing.settings import (
    located,
    name_within,
    recording_paths,
    tracking_settings,
)
from gazecast.analysis.tracking.readers import observers_in

_NUMBERED = r"\d{3}"


@dataclass(frozen=True)
class Source:
    """One recording of one observer."""

    name: str
    """Its path as `study.toml` would give it. Within a file of several, as in 'recordings/all.tsv/anna'."""
    path: Path
    observer: str
    member: str = ""
    """What selects it in its file."""
    shares_observer: bool = False
    """Whether the observer has other recordings."""
    everyone: tuple[str, ...] = ()
    """The observers of all recordings."""

    def is_called(self, name: str) -> bool:
        """Whether a name in a table or setting means this recording: the end of its path, or its file's stem."""
        ending = "/" + folded(name).replace("\\", "/").removeprefix("./").strip("/")
        own = "/" + folded(self.name)
        return own.endswith(ending) or own.removesuffix(folded(self.path.suffix)).endswith(ending)

    def cause_of(self, error: GazecastError) -> str:
        """The message without the recording's own path, which stands beside it."""
        if not isinstance(error, FileError):
            return str(error)
        return error.cause if error.path == self.path else f"{error.path.name}: {error.cause}"


def sources(study: Study, progress: Progress = silent) -> list[Source]:
    """The study's recordings. Names that differ only in letter case are one observer's."""
    found = []
    for (path, root), share in steps(recording_paths(study), progress, "Looking through the recordings"):
        found += [_renamed(study, source) for source in _sources_in(study, path, root, share)]
    if not found:
        return []
    observers = in_one_case(np.array([source.observer for source in found])).tolist()
    counts, everyone = Counter(observers), tuple(distinct(observers))
    return [
        replace(source, observer=observer, shares_observer=counts[observer] > 1, everyone=everyone)
        for source, observer in zip(found, observers, strict=True)
    ]


def is_present(study: Study, name: str) -> bool:
    """Whether the file or folder of a recording with this `Source.name` is there."""
    path = located(study.path, name)
    return path.exists() or any(parent.is_file() for parent in path.parents)


def _sources_in(study: Study, path: Path, root: Path, progress: Progress) -> list[Source]:
    name, members = name_within(study.path, path), _members(study, path, progress)
    if len(members) > 1:
        return [
            Source(f"{name}/{member.replace(' / ', '/')}", path, _person(root, path, member), member)
            for member in members
        ]
    observer = _by_path(root, path)
    # A lab may record everyone under one profile, so a folder's or an archive's own name counts.
    is_named_within = members and path.is_file() and path.suffix.lower() != ".zip"
    if is_named_within and not _was_imported_as(study, name, observer):
        observer = members[0]
    return [Source(name, path, observer, members[0] if members else "")]


def _members(study: Study, path: Path, progress: Progress) -> list[str]:
    try:
        options = tracking_settings(study).read_options(study.path)
        if not path.is_file():
            return observers_in(path, options, progress)
        key = ("observers", str(path), cache.file_state(path), options)
        return cache.remembered(key, lambda: observers_in(path, options, progress))
    except GazecastError:  # Reading the recording will report it.
        return []


def _was_imported_as(study: Study, name: str, observer: str) -> bool:
    return any((trial.recording, trial.observer) == (name, observer) for trial in read_log(study).trials)


def _renamed(study: Study, source: Source) -> Source:
    names = tracking_settings(study).observers
    given = [names.get(source.name), *(person for name, person in names.items() if source.is_called(name))]
    return replace(source, observer=next(filter(None, given), source.observer))


def _person(root: Path, path: Path, member: str) -> str:
    """An archive's numbered recordings are named as they would be in its unpacked folder."""
    inner = PurePosixPath(member.replace(" / ", "/"))
    if path.suffix.lower() == ".zip" and re.fullmatch(_NUMBERED, inner.name):
        return _by_path(root, path.with_suffix("") / inner)
    return member.partition(" / ")[0]


def _by_path(root: Path, path: Path) -> str:
    """The recording's name. Pupil Capture numbers recordings within a folder named for a person or a day."""
    if path.is_file():
        return Path(path.name.removesuffix(".gz")).stem
    path = path.resolve() if path.name in ("", "..") else path
    if path.parent.name == "exports":
        path = path.parent.parent
    if not re.fullmatch(_NUMBERED, path.name) or path.parent.name.lower() == "recordings":
        return path.name
    by_day = re.fullmatch(r"\d{4}[_-]\d\d[_-]\d\d", path.parent.name)
    # Numbered folders straight below the named one may as well be observers, who must not be merged.
    return f"{path.parent.name}-{path.name}" if by_day or path.parent == root else path.parent.name
