"""Running an experiment's jobs, with one store of image features for each machine."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from gazecast.analysis.core import jobs as executor
from gazecast.analysis.core.cache import Arrays
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.dpm.experiments.jobs import Job, Split
from gazecast.analysis.dpm.pyramid import FeatureStore

_LOCAL_JOBS = 2  # Each uses all cores. The second fills the gaps between the first one's steps.
_JOB_BYTES = 2_000_000_000


@dataclass(frozen=True, eq=False)
class _WithStore:
    job: Job
    store: FeatureStore | None
    """None on the way to a worker."""

    @property
    def folder(self) -> Path:
        return self.job.split.training.folder

    def key(self) -> tuple[object, ...]:
        return self.job.key()

    def run(self, progress: Progress) -> Arrays:
        return self.job.run(_worker_store() if self.store is None else self.store, progress)

    def on_worker(self) -> "_WithStore":
        training, test = self.job.split.training, self.job.split.test
        return _WithStore(replace(self.job, split=Split.of(training, training.samples, test)), None)


def run_jobs(jobs: Sequence[Job], cluster: str, progress: Progress) -> list[Arrays | NotComputable]:
    """Each job's result, or the reason why its images cannot give one."""
    spare_bytes = psutil.virtual_memory().available - _LOCAL_JOBS * _JOB_BYTES
    store = None if cluster else FeatureStore(spare_bytes // 3)
    stocked = [_WithStore(job, store) for job in jobs]
    return executor.run_jobs(stocked, cluster, progress, at_once=_LOCAL_JOBS, tolerated=(NotComputable,))


@functools.cache
def _worker_store() -> FeatureStore:
    from distributed import get_worker

    # Dask pauses a worker at 80% of its limit.
    return FeatureStore(int(0.4 * ((get_worker().memory_manager.memory_limit or 0) - _JOB_BYTES)))
