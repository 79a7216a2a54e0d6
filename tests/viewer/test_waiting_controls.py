"""Every enabled control is worked while its jobs are held back, half done, or have failed."""

import logging
import shutil

import pytest
from PySide6 import QtWidgets as w
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from random_use.hands import controls_in
from shiboken6 import isValid

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.jobs import Jobs

LEFT = Qt.MouseButton.LeftButton


class HeldJobs:
    """From `hold` on, a job counts as running but does no work until it is let go."""

    def __init__(self, ui, monkeypatch):
        self._ui, self._jobs, self._monkeypatch = ui, ui.window.jobs, monkeypatch
        self._launch, self._held = Jobs._launch, []

    def hold(self):
        self._monkeypatch.setattr(Jobs, "_launch", self._keep)

    def let_go(self, *, failing=False):
        """Only those held so far. Any that they lead to are held in turn."""
        w.QApplication.processEvents()
        going, self._held = self._held, []
        for job in going:
            if failing or job.cancelled:
                job.work = _fail
            self._launch(self._jobs, job)
        self._ui.qtbot.waitUntil(lambda: not set(going) & set(self._jobs.running.values()), timeout=180_000)

    def give_up(self):
        for _ in range(10):
            for key in self._jobs.running:
                self._jobs.cancel(key)
            self.let_go()
            if not self._held:
                return

    def end(self):
        self._monkeypatch.setattr(Jobs, "_launch", self._launch)
        self.give_up()

    def _keep(self, job):
        self._jobs.running[job.key] = job
        self._held.append(job)
        self._jobs.started.emit(job.key)


def _fail(_):
    raise GazecastError("It failed.")


@pytest.fixture
def held(ui, monkeypatch, caplog):
    """Dialogs that would block are cancelled. An error in a slot fails the test through pytest-qt."""
    monkeypatch.setattr(w.QFileDialog, "exec", lambda _: 0)
    monkeypatch.setattr(w.QFileDialog, "getExistingDirectory", lambda *_, **__: "")
    monkeypatch.setattr(w.QFileDialog, "getOpenFileName", lambda *_, **__: ("", ""))
    monkeypatch.setattr(w.QFileDialog, "getOpenFileNames", lambda *_, **__: ([], ""))
    monkeypatch.setattr(w.QMessageBox, "question", lambda *_: w.QMessageBox.StandardButton.No)
    jobs = HeldJobs(ui, monkeypatch)
    yield jobs
    jobs.end()
    assert not [record.exc_info for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def work_all(holder):
    """Lists come first, since a chosen row enables buttons. Returns how many controls were worked."""
    top, worked = holder.window(), []
    w.QApplication.processEvents()
    while waiting := [own for own in controls_in(top) if holder.isAncestorOf(own) and own not in worked]:
        worked.append(min(waiting, key=lambda own: not isinstance(own, w.QAbstractItemView)))
        work(worked[-1])
        for dialog in top.findChildren(w.QDialog):
            if isValid(dialog) and dialog.isVisible():
                dialog.reject()
    return len(worked)


def work(control):
    if isinstance(control, w.QToolButton) and control.menu():
        for action in control.menu().actions():
            action.trigger()
    elif isinstance(control, w.QAbstractButton):
        control.click()
    elif isinstance(control, w.QComboBox | w.QAbstractSpinBox | w.QAbstractSlider | w.QLineEdit):
        for key in (Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_Up):
            QTest.keyClick(control, key)
    elif isinstance(control, w.QAbstractItemView) and not isinstance(control, w.QHeaderView):
        first = control.visualRect(control.model().index(0, 0))
        QTest.mouseClick(control.viewport(), LEFT, pos=first.center())
    else:
        QTest.mouseClick(control, LEFT)


def work_at_each_stage(held, begin, rounds):
    """`begin` starts the jobs, and returns the widget that waits for them."""
    worked = 0
    for finished, failing in [*((count, False) for count in range(rounds + 1)), (1, True)]:
        holder = begin()
        for _ in range(finished):
            held.let_go(failing=failing)
        worked += work_all(holder)
        held.give_up()
    return worked


def entering(wizard, step):
    def enter():
        wizard.state.page_wanted.emit(wizard.pages[step])
        return wizard.pages[step]

    return enter


def test_the_wizards_pages(ui, held, chin_rest, tmp_path):
    ui.open(chin_rest)
    held.hold()
    ui.action("Recordings", "Import wizard").trigger()
    wizard = ui.dialog()
    assert work_all(wizard.pages[0]) == 1  # Only “Choose…”.
    (empty := tmp_path / "empty").mkdir()
    for folder in (chin_rest, empty):  # The second meets the lists of the first.
        for step in range(len(wizard.pages)):
            wizard.state.start_in(folder)
            held.let_go()
            held.give_up()
            work_at_each_stage(held, entering(wizard, step), 3 if step == 5 else 1)
    assert not list(empty.iterdir())


def test_the_pages_with_a_video(ui, held, raw):
    ui.open(raw)
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    held.hold()
    for step in (2, 6):
        assert work_at_each_stage(held, entering(wizard, step), 2)


def test_a_placement_cannot_be_typed_before_it_would_be_heard(ui, held, chin_rest):
    ui.open(chin_rest)
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    held.hold()
    page = entering(wizard, 5)()
    for _ in range(3):  # The trials, the video, the picture.
        assert not page.shift[0].isEnabled()
        held.let_go()
    page.shift[0].stepUp()
    assert page.placement.translation[0] == 1
    page.shift[0].selectAll()
    QTest.keyClicks(page.shift[0], "25")
    held.let_go()  # The picture of the first number must not wipe the second.
    QTest.keyClick(page.shift[0], Qt.Key.Key_Return)
    assert page.placement.translation[0] == 25


def docks_of_commands(ui):
    """The study's check is left out, since it opens only with its result."""
    commands = ui.window.commands.actions.items()
    docks = {own.dock: action for own, action in commands if own.dock not in ("", "check")}
    titles = {"painting": "Regions of interest", "contributions": "Feature contributions"}
    return docks | {key: ui.action("Analysis", title) for key, title in titles.items()}


@pytest.mark.parametrize("follows_another", [False, True])
def test_the_docks(ui, held, small_demo, tmp_path, follows_another):
    study, docks = open_study(shutil.copytree(small_demo.path, tmp_path / "study")), ui.window.docks
    if follows_another:
        ui.open(shutil.copytree(small_demo.path, tmp_path / "earlier"))
        for action in docks_of_commands(ui).values():
            action.trigger()
            ui.wait()
    held.hold()
    ui.session.open(study)
    assert not any(limits.isVisible() for limits in docks.widget("controls").display.limits)
    for key, action in docks_of_commands(ui).items():
        action.trigger()
        tables = docks.widget(key).findChildren(w.QTableView)
        assert not any(table.isVisible() and table.model().rowCount() for table in tables), key
        work_all(docks.widget(key))
    docks.show_views()
    assert work_all(docks.widget("controls")) and work_all(docks.widget("browser"))
    held.let_go(failing=True)
    for key, action in docks_of_commands(ui).items():
        action.trigger()
        work_all(docks.widget(key))


def test_the_docks_of_samples_and_detections(ui, held, chin_rest, keys, monkeypatch):
    ui.open(chin_rest)
    held.hold()
    monkeypatch.setattr(w.QFileDialog, "getExistingDirectory", lambda *_: str(keys.folder))
    ui.action("GazeDPM", "Open data set").trigger()
    held.let_go()
    for menu, title, key in (
        ("Recordings", "Samples and fixations", "samples"),
        ("GazeDPM", "Detections", "dpm-detections"),
        ("GazeDPM", "Train and evaluate", "dpm-training"),
        ("GazeDPM", "Experiments", "dpm-experiments"),
    ):
        ui.action(menu, title).trigger()
        if key == "samples":
            held.let_go()
        for _ in range(2):
            assert work_all(ui.window.docks.widget(key))
            held.let_go(failing=True)
        held.give_up()
