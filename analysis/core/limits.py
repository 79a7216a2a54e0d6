"""Sizes past which input is refused. Each is well above real use."""

from pathlib import Path

from gazecast.analysis.core.errors import FileError

FILE_BYTES = 2_000_000_000
UNPACKED_BYTES = 2_000_000_000
VERTICES = 30_000_000
FACES = 40_000_000
TABLE_ROWS = 30_000_000
VIDEO_PIXELS = 40_000_000  # of one frame


def check_limit(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise FileError(path, f"it holds {count:,} {what}, and the limit is {limit:,}")
