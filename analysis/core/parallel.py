"""Compiled loops, and threads to run them in."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import threadpoolctl

from gazecast.analysis.core.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_blas_lock, _blas_users = threading.Lock(), 0
_blas_limit: Any = None


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @functools.cached_property
    def compiled(self) -> Any:
        import numba

        namespace = self.function.__globals__
        code = self.function.__code__
        comprehensions = [part for part in code.co_consts if isinstance(part, type(code))]
        for name in {name for part in (code, *comprehensions) for name in part.co_names}:
            if isinstance(callee := namespace.get(name), _Kernel):
                namespace[name] = callee.compiled
        # Reordered sums let loops use SIMD. NaN and infinity keep their meaning.
        fastmath = {"reassoc", "contract", "nsz", "arcp"}
        return numba.njit(nogil=True, cache=True, fastmath=fastmath, error_model="numpy")(self.function)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(function: Function) -> Function:
    """Compile with numba at the first call, so that a cached result never pays for importing it.

    A kernel may call only kernels of its own module: numba's cache does not notice edits elsewhere.
    """
    return cast(Function, _Kernel(function))


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent, message: str = ""
) -> list[Result]:
    """`work` applied to each item, on all cores. Numba's own parallel mode aborts when two jobs overlap."""
    pool = ThreadPoolExecutor(CORES)
    try:
        results: list[Result] = []
        for result in pool.map(work, items) if len(items) > 1 else map(work, items):
            results.append(result)
            progress(len(results) / len(items), message)
        return results
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """For work on small matrices, where BLAS's threads gain nothing and, on a busy machine, lose tenfold."""
    global _blas_users, _blas_limit
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit = _blas().limit(limits=1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:  # The limit holds for the whole process, so the last job to end lifts it.
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.restore_original_limits()


@functools.cache
def _blas() -> Any:
    """Finding the loaded libraries takes milliseconds, so it is done once. NumPy's is always among them."""
    import numpy  # noqa: F401

    return threadpoolctl.ThreadpoolController()


def spans(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover 0…count."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
