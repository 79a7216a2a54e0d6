"""A real Dask scheduler and two worker processes, on loopback."""

import os
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from gazecast.analysis.core import jobs
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.experiments.experiment import run_experiment
from gazecast.analysis.dpm.parameters import ExperimentParameters


@pytest.fixture
def cluster(tmp_path):
    """Each worker has a cache of its own, as on another machine."""
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=0, **local) as scheduler, Client(scheduler, set_as_default=False) as client:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--nthreads", "1"]
        command += [
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = {
            name: subprocess.Popen(
                [*command, "--name", name],
                env=os.environ | {"GAZECAST_CACHE": str(tmp_path / name)},
                cwd=tmp_path,
                stderr=subprocess.DEVNULL,
            )
            for name in ("one", "other")
        }
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(
    keys, key_experiment, key_result, empty_cache, cluster, tmp_path, monkeypatch
):
    client, workers = cluster
    parameters, killed_at = ExperimentParameters(cluster=client.scheduler.address), []

    def kill_one_at_work(fraction, _):
        if not killed_at and len(list(tmp_path.glob("one/results/*.npz"))) >= 3:
            workers["one"].kill()
            killed_at.append(fraction)

    monkeypatch.setattr("gazecast.analysis.dpm.experiments.jobs.train", None)  # Nothing trains here.
    experiment = read_experiment(key_experiment)
    assert run_experiment(keys, experiment, parameters, kill_one_at_work).table.equals(key_result.table)
    assert killed_at[0] < 0.9 and len(client.nthreads()) == 1
    assert run_experiment(keys, experiment).table.equals(key_result.table)

    monkeypatch.setattr(jobs, "code_digest", lambda: "other code")
    with pytest.raises(GazecastError, match="another version"):
        run_experiment(keys, read_experiment("main"), parameters.changed(conditions=["DPM"]))


def test_an_address_that_is_none_gets_a_message(keys, empty_cache):
    with pytest.raises(GazecastError, match="No Dask scheduler answers at nonsense://"):
        run_experiment(keys, read_experiment("main"), ExperimentParameters(cluster="nonsense://"))
