"""Keeps a long session or analysis from holding memory that it has freed. Only glibc's allocator needs this.

It gives each new thread one of eight pools per core, and each pool keeps what its threads have freed. Every job is a
new thread, so the process would grow with each study until all pools were as large as the largest job.
"""

import ctypes
import platform
import sys

_M_ARENA_MAX = -8  # From malloc.h.
_POOLS = 2
_LARGE_BYTES, _GROWTH_BYTES = 1_800_000_000, 150_000_000
_trimmed_bytes = 0

_glibc = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None


def share_pools() -> None:
    """Before any thread starts."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, _POOLS)


def return_free_memory() -> None:
    """To the system. It may take tenths of a second."""
    if _glibc:
        _glibc.malloc_trim(0)


def curb_growth() -> None:
    """Return free memory whenever a large process has grown by some more. Pages that are used again cost time."""
    import psutil

    global _trimmed_bytes
    process = psutil.Process()
    _trimmed_bytes = min(_trimmed_bytes, size_bytes := process.memory_info().rss)
    if size_bytes > max(_LARGE_BYTES, _trimmed_bytes + _GROWTH_BYTES):
        return_free_memory()
        _trimmed_bytes = process.memory_info().rss
