"""The failures that a user is told about in one message."""

from collections.abc import Iterable
from pathlib import Path


class GazecastError(ValueError):
    """A failure whose message is complete and meant for the user."""


class FileError(GazecastError):
    """A file cannot be read or written. The message names the file and the cause."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = Path(path)
        self.cause = cause

    def __reduce__(self) -> tuple[object, ...]:
        """So that it arrives whole from another process."""
        return type(self), (self.path, self.cause)


class NotComputable(GazecastError):
    """The data are sound but do not support what was asked."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: quoted, and cut short when there are many."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest if quoted else "none"


def joined(*parts: str | None, by: str = " · ") -> str:
    """The parts that are not empty, in one text."""
    return by.join(part for part in parts if part)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
