"""Opening the user's files, with errors that name them."""

import contextlib
import gzip
import io
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_limit(path, path.stat().st_size, limits.FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror})") from error


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252. A `.gz` file is unpacked."""
    return decoded(_unpacked(path) if path.suffix.lower() == ".gz" else read_bytes(path))


def decoded(content: bytes, legacy: str = "windows-1252") -> str:
    if not content:  # The library would log that it failed.
        return ""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", legacy]).unicode_markup or ""


def _unpacked(path: Path) -> bytes:
    """The size is found first, in little memory, since a small file can unpack to any size."""
    packed, size = read_bytes(path), 0
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            while piece := file.read(1 << 22):
                limits.check_limit(path, size := size + len(piece), limits.UNPACKED_BYTES, "bytes or more")
        return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(path, f"it is not a gzip file, or it is damaged ({error})") from error


def read_npy(path: Path) -> Array:
    """A NumPy file of numbers. Mapping it first exposes a header that lies about the size."""
    try:
        limits.check_limit(path, path.stat().st_size, limits.FILE_BYTES, "bytes")
        array = np.lib.format.open_memmap(path, mode="r")
    except FileError:
        raise
    except Exception as error:  # NumPy's header parser raises errors of many types.
        raise FileError(path, f"it is not a readable NumPy array of numbers ({error})") from error
    if array.dtype.kind not in "biuf":
        raise FileError(path, f"it holds {array.dtype} values, not numbers")
    return np.array(array)


@contextlib.contextmanager
def npz_arrays(path: Path, kind: str, most_bytes: int) -> Iterator[dict[str, Array]]:
    """The arrays of one of Gazecast's files. Whatever goes wrong in the block means that it is damaged."""
    content = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            limits.check_limit(
                path, sum(entry.file_size for entry in archive.infolist()), most_bytes, "bytes"
            )
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
        yield arrays
    except FileError:
        raise
    except Exception as error:  # The zip and NumPy parsers raise errors of many types.
        raise FileError(path, f"it is not {kind}, or it is damaged ({error})") from error


def check_version(path: Path, version: object, newest: int) -> None:
    """Refuse a file from a later release. A version that is no number is left to the file's own checks."""
    if isinstance(version, int) and version > newest:
        raise FileError(path, f"it has format version {version}, which needs a newer Gazecast")


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries without the hidden and lock files that systems and spreadsheets leave."""
    try:
        entries = sorted(folder.iterdir()) if folder.is_dir() else []
    except OSError as error:
        raise FileError(folder, f"cannot be read ({error.strerror})") from error
    return [entry for entry in entries if not entry.name.startswith((".", "~$"))]


def caseless(name: str) -> str:
    """A name without letter case. macOS stores 'ä' as two characters, which here become one."""
    return unicodedata.normalize("NFC", name).lower()


def entry_named(folder: Path, name: str) -> Path:
    """`folder / name` as it is spelled on disk, whether or not it exists."""
    exact = folder / name
    spelled = (entry for entry in visible_entries(folder) if caseless(entry.name) == caseless(name))
    return exact if exact.exists() else next(spelled, exact)
