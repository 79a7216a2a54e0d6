"""Zipped recordings, unpacked into the cache since videos and tables are read from real files."""

import contextlib
import os
import shutil
import stat
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from gazecast.analysis.core import cache, limits
from gazecast.analysis.core.errors import Cancelled, FileError
from gazecast.analysis.core.folders import cache_folder
from gazecast.analysis.core.output import new_folder
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import decoded

MOST_BYTES = 20_000_000_000
MOST_FILES = 20_000
# Videos do not shrink and tables about tenfold, so a large archive that grows more is not a recording.
_MOST_GROWTH = 100
_PIECE_BYTES = 1 << 22
_IN_UTF_8 = 0x800


@contextlib.contextmanager
def unpacked(path: Path, progress: Progress) -> Iterator[Path]:
    """The folder with the archive's content. An error in the block names its file as part of the archive."""
    status = path.stat()
    key = cache.digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ino)
    folder = cache_folder() / "unpacked" / key / (path.stem.strip(". ") or "recording")
    if not folder.is_dir():
        try:
            _unpack(path, folder, progress)
        except FileError:
            if not folder.is_dir():  # Else another process was quicker.
                raise
        _trim(folder.parent)
    with contextlib.suppress(OSError):
        os.utime(folder.parent)
    try:
        yield folder
    except FileError as error:
        if not error.path.is_relative_to(folder):
            raise
        raise FileError(path / error.path.relative_to(folder), error.cause) from error


def _unpack(path: Path, folder: Path, progress: Progress) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_limit(path, len(archive.infolist()), MOST_FILES, "files")
            # PowerShell writes backslashes, also at the end of a folder's name.
            files = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
            members = {_safe_name(path, entry): entry for entry in files}
            total, done = sum(entry.file_size for entry in members.values()), 0
            most = min(MOST_BYTES, max(limits.UNPACKED_BYTES, _MOST_GROWTH * path.stat().st_size))
            limits.check_limit(path, total, most, "bytes when unpacked")
            with new_folder(folder) as draft:
                for name, entry in members.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(entry) as source, (draft / name).open("wb") as target:
                        while piece := source.read(_PIECE_BYTES):
                            done += target.write(piece)
                            progress(done / total, f"Unpacking {path.name}")
    except Cancelled:
        raise
    except FileError as error:
        raise FileError(
            path, error.cause if error.path == path else f"its unpacked copy {error.cause}"
        ) from error
    except Exception as error:  # The zip parser and its decompressors raise errors of many types.
        raise FileError(path, f"it is not a zip file, or it is damaged ({str(error)[:200]})") from error


def _safe_name(path: Path, entry: zipfile.ZipInfo) -> PurePosixPath:
    """Colons become dashes: Windows would take them for a drive, and Pupil Cloud puts them in names."""
    text = entry.filename
    if not entry.flag_bits & _IN_UTF_8:  # macOS writes UTF-8 without saying so.
        text = decoded(text.encode("cp437"), "cp437")
    name = PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/").replace(":", "-"))
    if name.is_absolute() or not all(part.strip(". ") for part in name.parts):
        raise FileError(path, f"its entry '{entry.filename[:100]}' would lie outside it")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise FileError(path, f"its entry '{name}' is a link")
    if entry.flag_bits & 1:
        raise FileError(path, "it is locked with a password; unpack it first")
    return name


def _trim(newest: Path) -> None:
    """Delete the copies that were used longest ago, beyond the size limit."""
    kept_bytes = 0
    with contextlib.suppress(OSError):
        for copy in sorted(newest.parent.iterdir(), key=lambda copy: -copy.stat().st_mtime):
            kept_bytes += sum(file.stat().st_size for file in copy.rglob("*"))
            if kept_bytes > MOST_BYTES and copy != newest:
                shutil.rmtree(copy)
