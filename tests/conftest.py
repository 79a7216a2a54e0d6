import os
from pathlib import Path

import pytest
from hypothesis import settings

from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.study import open_study
from gazecast.cli.app import main
from gazecast.viewer.display import has_display

pytest_plugins = ["dpm_fixtures", "saliency_fixtures", "tracking_fixtures"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test touches the user's cache, demo or window settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("GAZECAST_CACHE", "GAZECAST_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("GAZECAST_DATA"):
        pytest.skip("GAZECAST_DATA does not name the folder of real data")
    return Path(os.environ["GAZECAST_DATA"])


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory, private_folders):
    """A coarse simulated study of four objects. It is shared: copy it before changing it."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder, objects=["bust", "cat", "pebble", "teapot"], cell_mm=2.6)
    return open_study(folder)


@pytest.fixture
def gazecast(capsys):
    """Runs a command in this process and returns what it printed. A failure raises SystemExit(message)."""

    def run(*arguments):
        main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


@pytest.fixture
def ui(qtbot, tmp_path_factory, monkeypatch):
    """An empty window of 1366 × 768, and ways to work it as a user does."""
    if not has_display():
        pytest.skip("window tests need a display: run scripts/test")
    from driver import Driver

    # Outside tmp_path, which is often a study: there the settings would be an unused file.
    monkeypatch.setenv("GAZECAST_HOME", str(tmp_path_factory.mktemp("home")))
    driver = Driver(qtbot, monkeypatch)
    yield driver
    driver.window.close()
    driver.window.deleteLater()
