import pytest
from dpm_scenes import QUICK, write_keys

from gazecast.analysis.core import cache
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.experiments.experiment import run_experiment
from gazecast.analysis.dpm.training import train


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """A simulated data set. It is shared: copy it before changing it."""
    return read_dataset(write_keys(tmp_path_factory.mktemp("sets") / "keys"))


@pytest.fixture(scope="session")
def key_models(keys):
    """The plain DPM and the GazeDPM."""
    return [train(keys, "key", QUICK.changed(gaze=gaze)) for gaze in (False, True)]


@pytest.fixture(scope="session")
def key_vote(keys):
    return train(keys, "key", QUICK.changed(members=3))


@pytest.fixture(scope="session")
def key_experiment(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "keys.toml"
    path.write_text("""
        defaults = {clusters = 1, parts = 3, members = 1}
        conditions = [
            {name = "DPM", gaze = false},
            {name = "GazeDPM"},
            {name = "Late", late = true},
            {name = "Mean map", maps = "mean"},
            {name = "First", first = [1, 2]},
            {name = "Vote", vote = ["DPM", "gazedpm"]},
        ]
    """)
    return path


@pytest.fixture(scope="session")
def key_result(keys, key_experiment):
    return run_experiment(keys, read_experiment(key_experiment))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZECAST_CACHE", str(tmp_path / "cache"))
    cache.forget()


@pytest.fixture(scope="session")
def poet(data):
    return read_dataset(data / "poet")
