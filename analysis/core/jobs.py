"""Running jobs on this machine or on a Dask cluster. Finished jobs are stored here, and never run again."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

from gazecast.analysis.core.cache import Arrays, code_digest, digest, on_disk, stored
from gazecast.analysis.core.errors import Cancelled, FileError, GazecastError
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.core.workers import Workers

Failure = TypeVar("Failure", bound=GazecastError)


class Job(Protocol):
    """Work that can be sent to another machine, which must see its files at the same paths."""

    @property
    def folder(self) -> Path:
        """Where its files are."""

    def key(self) -> tuple[object, ...]:
        """All that the result depends on."""

    def run(self, progress: Progress) -> Arrays: ...

    def on_worker(self) -> "Job":
        """The same job, without what it remembers of its files."""


Submit: TypeAlias = Callable[[Job, Progress], Future[Arrays]]

_CONNECT_S = 10


def run_jobs(
    jobs: Sequence[Job],
    cluster: str,
    progress: Progress,
    *,
    at_once: int,
    tolerated: tuple[type[Failure], ...],
    in_processes: bool = False,
) -> list[Arrays | Failure]:
    """Each job's result, or its `tolerated` failure. Without a cluster's address, `at_once` of them run here,
    in threads or `in_processes`.
    """
    inputs = [job.key() for job in jobs]
    keys = [digest(*own) for own in inputs]
    results: dict[str, Arrays | Failure] = {
        key: found for key, own in zip(keys, inputs, strict=True) if (found := on_disk(own))
    }
    waiting = {
        key: (job, own) for key, job, own in zip(keys, jobs, inputs, strict=True) if key not in results
    }
    fractions, started, stopped = dict.fromkeys(waiting, 0.0), time.monotonic(), False

    def report(key: str, fraction: float, message: str) -> None:
        if stopped:
            raise Cancelled
        fractions[key] = fraction

    if cluster and waiting:
        executor = _on_cluster(cluster)
    elif in_processes and len(waiting) > 1:
        executor = _in_processes(min(at_once, len(waiting)))
    else:
        executor = _in_threads(at_once)
    with executor as submit:
        try:
            running = {submit(job, functools.partial(report, key)): key for key, (job, _) in waiting.items()}
            while running:
                for future in wait(running, 0.2, FIRST_COMPLETED).done:
                    key = running.pop(future)
                    try:
                        results[key] = stored(waiting[key][1], future.result)
                    except tolerated as error:
                        results[key] = error
                    fractions[key] = 1.0
                done = sum(fractions.values()) / len(fractions)
                left = _time_left(done, time.monotonic() - started)
                progress(done, f"{len(results)} of {len(results) + len(running)} jobs done{left}")
        finally:
            stopped = True
    return [results[key] for key in keys]


def _time_left(done: float, elapsed_s: float) -> str:
    if elapsed_s < 10 or not 0 < done < 1:
        return ""
    hours, minutes = divmod(max(round(elapsed_s * (1 - done) / done / 60), 1), 60)
    return f", about {f'{hours} h ' if hours else ''}{minutes} min left"


@contextlib.contextmanager
def _in_threads(at_once: int) -> Iterator[Submit]:
    pool = ThreadPoolExecutor(at_once)
    try:
        yield lambda job, progress: pool.submit(job.run, progress)
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _in_processes(at_once: int) -> Iterator[Submit]:
    workers, pool = Workers(at_once), ThreadPoolExecutor(at_once)
    try:
        yield lambda job, progress: pool.submit(workers.run, job.run, progress)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        pool.shutdown()
        workers.close()


@contextlib.contextmanager
def _on_cluster(address: str) -> Iterator[Submit]:
    try:
        from distributed import Client
    except ImportError as error:
        raise GazecastError("Running on a cluster needs Dask: pip install 'gazecast[cluster]'") from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GazecastError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        executor = client.get_executor(pure=False)
        try:
            yield lambda job, _: executor.submit(_run_on_worker, job, code_digest(), digest(*job.key()))
        finally:
            executor.shutdown(wait=False)


def _run_on_worker(job: Job, expected_code: str, expected_key: str) -> Arrays:
    """The result will be stored under the client's key, so the worker must have the same code and files."""
    if code_digest() != expected_code:
        raise GazecastError("A worker of the cluster has another version of Gazecast.")
    try:
        job = job.on_worker()
        key = digest(*job.key())
    except FileError as error:
        raise GazecastError(f"A worker of the cluster cannot read its input: {error}") from error
    if key != expected_key:
        raise GazecastError(f"A worker of the cluster sees other files in {job.folder}.")
    return job.run(silent)
