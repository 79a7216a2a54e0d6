"""Compiled loops, and threads to run them in."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar, cast

import threadpoolctl

from gazecast.analysis.core.progress import (
    POLL_S,
    Progress,
    portion,
    silent,
    steps,
    stop_if_cancelled,
    stop_signals,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_blas_lock, _blas_users = threading.Lock(), 0
_blas_limits: dict[bool, Any] = {}
_own_cores: ContextVar[int] = ContextVar("own cores")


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
        stop_if_cancelled()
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
    if len(items) > 1:
        return side_by_side(lambda item, _: work(item), items, portion(progress, 0, 1, message))
    results = [work(item) for item in items]
    if results:
        progress(1.0, message)
    return results


def side_by_side(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    progress: Progress,
    most: int = sys.maxsize,
) -> list[Result]:
    """As `in_threads`, for long work that reports its own progress, on at most so many items at a time.

    Workers share the cores among the threads that they start in turn. Only the calling thread calls `progress`.
    """
    cores, stop = _own_cores.get(CORES), threading.Event()
    threads = max(1, min(cores, most, len(items)))
    fractions, messages = [0.0] * len(items), [""] * len(items)

    def run(at: int) -> Result:
        def note(fraction: float, message: str) -> None:
            fractions[at], messages[at] = fraction, message or messages[at]
            stop_if_cancelled()

        _own_cores.set(cores // threads)
        stop_signals.set((*stop_signals.get(), stop.is_set))
        stop_if_cancelled()
        result = work(items[at], note)
        fractions[at] = 1.0
        return result

    if cores == 1 and stop_signals.get():  # A worker with a single core needs no further thread.
        return [work(item, share) for item, share in steps(items, progress)]
    pool, results = ThreadPoolExecutor(threads), list[Result]()
    try:
        for at, future in enumerate([pool.submit(copy_context().run, run, at) for at in range(len(items))]):
            while len(results) == at:
                stop_if_cancelled()
                if wait([future], POLL_S).done:
                    results.append(future.result())
                progress((at + fractions[at]) / len(items), messages[at])
        return results
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """For work on small matrices, where BLAS's threads gain nothing and, on a busy machine, lose tenfold."""
    global _blas_users
    with _blas_lock:
        if (with_scipy := "scipy.linalg" in sys.modules) not in _blas_limits:
            _blas_limits[with_scipy] = _blas(with_scipy).limit(limits=1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:  # The limit holds for the whole process, so the last job to end lifts it.
            _blas_users -= 1
            while _blas_users == 0 and _blas_limits:
                _blas_limits.popitem()[1].restore_original_limits()


@functools.cache
def _blas(with_scipy: bool) -> Any:
    """Finding the loaded libraries takes milliseconds. So it is done once with NumPy's, and once with SciPy's too."""
    import numpy  # noqa: F401

    return threadpoolctl.ThreadpoolController()


def spans(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover 0…count."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
