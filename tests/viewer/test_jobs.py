import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel
from shiboken6 import isValid

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.stats import consistency
from gazecast.analysis.study.study import open_study
from gazecast.viewer.state.region_editor import RegionEditor


@pytest.fixture
def other_study(small_demo, tmp_path):
    return open_study(shutil.copytree(small_demo.path, tmp_path / "other"))


@pytest.fixture
def gate():
    """Work waits for it, so that the test decides when a job ends."""
    event = threading.Event()
    yield event
    event.set()


def start_held_jobs(ui, gate, **options):
    """One that succeeds, one that fails and one that waits for its key. Returns what they deliver."""
    heard = []

    def succeed(_):
        gate.wait()
        return "result"

    def fail(_):
        gate.wait()
        raise GazecastError("failure")

    for key, work in (("good", succeed), ("bad", fail), ("twice", succeed), ("twice", succeed)):
        ui.window.jobs.start(key, "", work, heard.append, heard.append, **options)
    return heard


def test_regions_that_lose_their_table_with_the_study_do_not_crash(ui, small_demo, other_study):
    editor = RegionEditor(other_study, "bust")
    editor.paint("all", np.arange(len(editor.mesh)))
    editor.finish_stroke()
    ui.open(other_study.path)
    ui.menu("Analysis", "Regions of interest")
    results = ui.window.docks.widget("painting").results
    assert results.tabs.currentWidget().model().columnCount() > 0
    ui.open(small_demo.path)
    ui.menu("Analysis", "Regions of interest")
    assert "nothing to measure" in results.verdict.text()
    assert results.tabs.currentWidget().model().columnCount() == 0


def test_an_analysis_of_a_closed_study_opens_no_dock(ui, small_demo, other_study, gate, monkeypatch):
    analyse = consistency.consistency_test

    def held(study, parameters, _):
        gate.wait()
        return analyse(study, parameters)

    monkeypatch.setattr(consistency, "ANALYSIS", replace(consistency.ANALYSIS, run=held))
    ui.open(small_demo.path)
    ui.menu("Analysis", "Consistency test")
    ui.dialog().accept()
    assert "consistency" in ui.window.jobs.running
    of_study = start_held_jobs(ui, gate, owner=ui.window)
    ui.window.opener.open(other_study.path)
    ui.qtbot.waitUntil(lambda: ui.session.study.path == other_study.path, timeout=60_000)
    gate.set()
    ui.wait()
    assert ui.window.docks.get("consistency") is None
    assert of_study == [] and ui.window.banner.message == ""
    assert ui.session.content.study.path == other_study.path


@pytest.mark.parametrize("outlives_study", [False, True])
def test_jobs_that_are_still_wanted_deliver(ui, small_demo, other_study, gate, outlives_study):
    """A study that is read again stays open."""
    ui.open(small_demo.path)
    heard = start_held_jobs(ui, gate, owner=ui.window, outlives_study=outlives_study)
    ui.session.open(other_study if outlives_study else open_study(small_demo.path))
    gate.set()
    ui.wait()
    assert sorted(heard) == ["failure", "result", "result"]


def test_a_deleted_widget_hears_nothing(ui, gate):
    widget = QLabel()
    ui.window.docks.show("test", "Test", widget)
    heard = start_held_jobs(ui, gate, owner=widget)
    ui.window.docks.show("test", "Test", QLabel())
    ui.qtbot.waitUntil(lambda: not isValid(widget))
    gate.set()
    ui.wait()
    assert heard == []
