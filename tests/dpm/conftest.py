import pytest
from dpm_scenes import QUICK, write_keys

from gazecast.analysis.dpm.dataset_files import read_dataset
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
def poet(data):
    return read_dataset(data / "poet")
