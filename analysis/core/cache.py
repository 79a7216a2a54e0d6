"""Results kept by the content of their inputs, in memory and in the user's cache folder."""

import contextlib
import dataclasses
import datetime
import functools
import os
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np
import xxhash
from cachetools import LRUCache
from pydantic import BaseModel

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import cache_folder
from gazecast.analysis.core.output import replacing
from gazecast.analysis.core.progress import POLL_S, stop_if_cancelled

Value = TypeVar("Value")
Arrays: TypeAlias = dict[str, Array]

MEMORY_BYTES, DEAR_BYTES = 1_200_000_000, 500_000_000
DISK_BYTES = 4_000_000_000

_memory: LRUCache[str, tuple[Any, int]] = LRUCache(MEMORY_BYTES, getsizeof=lambda entry: entry[1])
_dear: LRUCache[str, tuple[Any, int]] = LRUCache(DEAR_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()
_turns: "weakref.WeakValueDictionary[str, threading.RLock]" = weakref.WeakValueDictionary()
_passing: ContextVar[list[str] | None] = ContextVar("passing", default=None)


def digest(*inputs: object) -> str:
    """A hash of the inputs' content. A type whose content it cannot see is a `TypeError`."""
    state = xxhash.xxh3_128()
    for item in inputs:
        _absorb(state, item)
    return state.hexdigest()


def _absorb(state: xxhash.xxh3_128, item: object) -> None:
    # Arrays, bytes and plain values are hashed as `import.json` has stored them.
    if isinstance(item, np.ndarray) and item.dtype != object:
        state.update(f"{item.dtype.str}{item.shape}".encode())
        state.update(np.ascontiguousarray(item).data)
    elif isinstance(item, bytes):
        state.update(item)
    elif item is None or isinstance(item, str | int | float | np.generic | range | PurePath | datetime.date):
        state.update(repr(item).encode())
    elif isinstance(known := getattr(item, "digest", None), str):
        state.update(known.encode())
    else:
        state.update(f"{type(item).__name__}(".encode())
        for part in _parts_of(item):
            _absorb(state, part)
        state.update(b")")
    state.update(b"\0")


def _parts_of(item: object) -> Iterable[object]:
    if isinstance(item, tuple | list | np.ndarray | BaseModel):
        return item
    if isinstance(item, Mapping):
        return item.items()
    if dataclasses.is_dataclass(item):
        return (getattr(item, field.name) for field in dataclasses.fields(item))
    raise TypeError(f"A {type(item).__name__} cannot be part of a cache key.")


def remembered(
    inputs: tuple[object, ...], compute: Callable[[], Value], size_bytes: int = 0, *, is_dear: bool = False
) -> Value:
    """The result for these inputs, kept in memory. Without `size_bytes`, it weighs as its arrays do.

    What `is_dear` takes long for its size. It has room of its own, so that large meshes do not push it out.
    A thread that asks for what another is computing waits for that.
    """
    key = digest(*inputs)
    with _turn_at(key):
        with _lock:
            entry = _memory.get(key) or _dear.get(key)
        if entry is None:
            stop_if_cancelled()
            value = compute()
            entry = value, min(MEMORY_BYTES, 1000 + (size_bytes or _array_bytes(value, set())))
            with _lock:
                (_dear if is_dear and entry[1] < DEAR_BYTES // 10 else _memory)[key] = entry
                if (passing_keys := _passing.get()) is not None:
                    passing_keys.append(key)
    return cast(Value, entry[0])


@contextlib.contextmanager
def _turn_at(key: str) -> Iterator[None]:
    with _lock:
        turn = _turns.setdefault(key, threading.RLock())
    while not turn.acquire(timeout=POLL_S):
        stop_if_cancelled()
    try:
        yield
    finally:
        turn.release()


class cached_property(Generic[Value]):
    """As that of `functools`, which before Python 3.12 lets only one thread compute it, over all instances."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return cast(Value, self)
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


@contextlib.contextmanager
def passing() -> Iterator[None]:
    """What this thread computes in the block leaves the memory with it, unless it is dear."""
    keys: list[str] = []
    token = _passing.set(keys)
    try:
        yield
    finally:
        _passing.reset(token)
        with _lock:
            for key in keys:
                _memory.pop(key, None)


def stored(inputs: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
    """The arrays for these inputs, kept in memory and on disk. They are shared, and so read-only."""

    def load_or_compute() -> Arrays:
        if (arrays := on_disk(inputs)) is None:
            arrays = {name: np.asarray(array) for name, array in compute().items()}
            _save(_path_of(inputs), arrays)
        for array in arrays.values():
            array.flags.writeable = False
        return arrays

    return remembered(inputs, load_or_compute)


def file_state(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return (str(path),)
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def on_disk(inputs: tuple[object, ...]) -> Arrays | None:
    """What `stored` has kept for these inputs, if anything."""
    return _load(_path_of(inputs))


def forget() -> None:
    """Empty the cache in memory."""
    with _lock:
        _memory.clear()
        _dear.clear()


def _array_bytes(value: object, counted: set[int]) -> int:
    """A part that it holds twice counts once."""
    if id(value) in counted:
        return 0
    counted.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple):
        return sum(_array_bytes(part, counted) for part in value if isinstance(part, np.ndarray))
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(_array_bytes(part, counted) for part in list(parts.values()))


@functools.cache
def code_digest() -> str:
    """Part of every stored key, so that no result outlives the code that made it."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _path_of(inputs: tuple[object, ...]) -> Path:
    return cache_folder() / "results" / f"{digest(code_digest(), *inputs)}.npz"


def _load(path: Path) -> Arrays | None:
    try:
        with zipfile.ZipFile(path) as archive:  # Its checksums expose a damaged entry.
            names = archive.comment.decode().split()
            arrays = {name: np.lib.format.read_array(archive.open(name)) for name in names}
        os.utime(path)
    except Exception:  # Whatever is wrong with an entry, computing it again is the cure.
        return None
    return arrays or None


def _save(path: Path, arrays: Arrays) -> None:
    with contextlib.suppress(FileError, OSError):  # A full or read-only cache only costs time.
        with replacing(path, durable=False) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            archive.comment = " ".join(arrays).encode()
            for name, array in arrays.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        _trim(path.parent)


@functools.cache
def _trim(folder: Path) -> None:
    """Once per run, delete the least recently used entries beyond the size limit."""
    kept_bytes = 0
    entries = [(entry.stat(), entry) for entry in folder.iterdir()]
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
        kept_bytes += status.st_size
        if kept_bytes > DISK_BYTES:
            entry.unlink(missing_ok=True)
