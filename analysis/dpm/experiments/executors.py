"""Running an experiment's jobs, with one store of image features for each process."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from gazecast.analysis.core import jobs as executor
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import CORES
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.dpm.experiments.jobs import Job, Split
from gazecast.analysis.dpm.pyramid import FeatureStore

_JOB_BYTES = 1_500_000_000
_LEAST_IMAGES_FOR_PROCESSES = 100  # With fewer, a job is over before a process has started.
_THREADS = 2  # Each uses all cores. The second fills the gaps between the first one's steps.


@dataclass(frozen=True, eq=False)
class _WithStore:
    job: Job
    store: FeatureStore | int | None
    """The store, or the size in bytes of a local worker's own. A cluster's worker finds that out itself."""

    @property
    def folder(self) -> Path:
        return self.job.split.training.folder

    def key(self) -> tuple[object, ...]:
        return self.job.key()

    def run(self, progress: Progress) -> Arrays:
        store = self.store if isinstance(self.store, FeatureStore) else _worker_store(self.store)
        return self.job.run(store, progress)

    def on_worker(self) -> "_WithStore":
        training, test = self.job.split.training, self.job.split.test
        return _WithStore(replace(self.job, split=Split.of(training, training.samples, test)), None)


def run_jobs(jobs: Sequence[Job], cluster: str, progress: Progress) -> list[Arrays | NotComputable]:
    """Each job's result, or the reason why its images cannot give one."""
    free_bytes = psutil.virtual_memory().available
    workers = min(CORES, len(jobs), free_bytes // _JOB_BYTES)
    image_count = max((len(job.split.training.samples) + len(job.split.test) for job in jobs), default=0)
    in_processes = workers > 1 and image_count >= _LEAST_IMAGES_FOR_PROCESSES
    at_once = workers if in_processes else min(_THREADS, CORES)
    store_bytes = (free_bytes - at_once * _JOB_BYTES) // 2
    store = None if cluster else store_bytes // workers if in_processes else FeatureStore(store_bytes)
    stocked = [_WithStore(job, store) for job in jobs]
    return executor.run_jobs(
        stocked, cluster, progress, at_once=at_once, tolerated=(NotComputable,), in_processes=in_processes
    )


@functools.cache
def _worker_store(size_bytes: int | None) -> FeatureStore:
    if size_bytes is None:
        from distributed import get_worker

        # Dask pauses a worker at 80% of its limit.
        size_bytes = int(0.4 * ((get_worker().memory_manager.memory_limit or 0) - _JOB_BYTES))
    return FeatureStore(size_bytes)
