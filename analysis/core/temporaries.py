"""Temporary files and folders that do not outlast a killed run for good.

A temporary lies beside its target, which can be anywhere. So a note of it stands in the user's folder while it is in
use, and a later run on the same machine removes what the notes of ended processes name.
"""

import contextlib
import os
import platform
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import user_folder

_PREFIX = ".gazecast-"


@contextlib.contextmanager
def temporary_in(folder: Path, meant: Path) -> Iterator[Path]:
    """A new path in the folder, which stands in for `meant`. Whatever lies there when the block ends is removed."""
    path = folder / f"{_PREFIX}{os.getpid()}-{secrets.token_hex(6)}{meant.suffix}"
    note = _notes_folder() / path.name
    with contextlib.suppress(OSError):  # A read-only home must not stop a write elsewhere.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(os.fsencode(folder))
    try:
        yield path
    except FileError as error:  # Users know the file by its own name.
        if not error.path.is_relative_to(path):
            raise
        raise FileError(meant / error.path.relative_to(path), error.cause) from error
    finally:
        _remove(path, note)


def remove_abandoned() -> None:
    """Remove the temporaries of processes that have ended."""
    with contextlib.suppress(OSError):
        for note in _notes_folder().glob(f"{_PREFIX}[0-9]*-*"):
            import psutil

            if not psutil.pid_exists(int(note.name.split("-")[1])):
                with contextlib.suppress(OSError):  # Another run may have been quicker.
                    _remove(Path(os.fsdecode(note.read_bytes())) / note.name, note)


def _notes_folder() -> Path:
    """One for each machine: a home can be shared, and a process id means nothing elsewhere."""
    return user_folder() / "unfinished" / platform.node()


def _remove(path: Path, note: Path) -> None:
    with contextlib.suppress(OSError):  # The note then stays, for another try.
        if path.is_dir():
            shutil.rmtree(path)
        elif path.exists():
            path.unlink()
        note.unlink(missing_ok=True)
