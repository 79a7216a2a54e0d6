"""Atomic writes."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.temporaries import remove_abandoned, temporary_in


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path that replaces `path` when the block succeeds. An earlier file stays whole."""
    target = path.resolve()
    remove_abandoned()
    try:
        if target.exists() and not target.is_file():
            raise FileError(path, "cannot be written (it exists and is not a plain file)")
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary_in(target.parent, path) as temporary:
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        raise FileError(path, f"cannot be written ({error.strerror or error})") from error


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def suffix_among(path: Path, suffixes: tuple[str, ...]) -> str:
    """The path's suffix in lower case, which must be one of those that can be written."""
    if path.suffix.lower() not in suffixes:
        raise FileError(path, f"the name must end in {' or '.join(suffixes)}")
    return path.suffix.lower()


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A draft folder whose content appears at `path` when the block succeeds. Nothing is overwritten."""
    target = path.resolve()
    remove_abandoned()
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise FileError(path, "it exists and is not an empty folder; choose a new one")
        # An existing folder may be someone's working directory, so it stays.
        with temporary_in(target if target.exists() else target.parent, path) as draft:
            draft.mkdir(parents=True)
            yield draft
            if draft.parent == target:
                for entry in draft.iterdir():
                    entry.rename(target / entry.name)
            else:
                draft.rename(target)
    except OSError as error:
        raise FileError(path, f"cannot be written ({error.strerror or error})") from error
