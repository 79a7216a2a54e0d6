"""The main window. It lays out the views and the docks, and hands its services to the features."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.viewer.qt import dpm, menus, publishing, regions, replay, saliency, statistics, tracking
from gazecast.viewer.qt.browser import Browser
from gazecast.viewer.qt.controls import Controls
from gazecast.viewer.qt.docks import APART, CONTROLS, LEFT
from gazecast.viewer.qt.jobs import JobStatus
from gazecast.viewer.qt.look_steps import LookSteps
from gazecast.viewer.qt.notes import NotesButton
from gazecast.viewer.qt.opener import Opener
from gazecast.viewer.qt.resume import Resume, save_workspace
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.theme import application_icon, apply_theme
from gazecast.viewer.qt.widgets import ShortLabel, label
from gazecast.viewer.state.colours import DARK, LIGHT
from gazecast.viewer.state.content import Content, prepare
from gazecast.viewer.state.session import Session, camera_after

# Each `install(services)` adds its commands. A feature imports its docks and analyses when they are used.
FEATURES = (publishing, statistics, saliency, replay, regions, tracking, dpm)
_HINT = "Drag to turn · right-drag to move · wheel to zoom · drop a study or a mesh to open it"
_PATIENCE = "The first time takes longest. Esc cancels."
_FIRST_STEPS = ("Open study…", "Open mesh…", "Import wizard…", "Open the demo")
_ANNOUNCE_MS = 8000


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.preferences = QSettings(str(user_folder() / "window.ini"), QSettings.Format.IniFormat)
        prefers_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.session = Session(theme=DARK if self.preferences.value("dark", prefers_dark, bool) else LIGHT)
        apply_theme(self.session.theme)
        self.setWindowTitle("Gazecast")
        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        self.services = services = Services(self, self.session)
        self.jobs, self.commands, self.docks = services.jobs, services.commands, services.docks
        self.banner, self.stage = services.banner, services.stage
        self._look_steps = LookSteps(services.undo, self.session)
        self.opener = Opener(services, self.preferences, partial(tracking.open_recording, services))
        self.browser = Browser(services)
        self.docks.show("browser", "Study", self.browser, LEFT)
        self.docks.show("controls", "Controls", Controls(services, self._save_defaults), CONTROLS)
        self._build_status_bar()
        self._warning = ""
        menus.install(services, self.opener)
        for feature in FEATURES:
            feature.install(services)
        menus.install_last(services, self.job_status.cancel, self.close)
        self._connect()
        self.resume = Resume(self, services, self.opener)

    @property
    def settled(self) -> bool:
        """Whether all work is done and on screen."""
        return self.jobs.idle and not self._refresh.isActive() and not self.stage.moving

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        menus.open_dropped(self.services, self.opener, paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        workspace = self.resume.workspace() if self.isVisible() else None
        self.resume.stop()
        self.preferences.sync()
        self.services.closing.emit()
        self.docks.panes[APART].hide()
        self.hide()
        self.session.events.block()
        self.services.undo.clear()
        self.services.undo.blockSignals(True)
        self._refresh.stop()
        self.opener.stop()
        self.jobs.shut_down()
        if workspace:
            save_workspace(workspace)
        self.services.exporter.close()
        self.stage.shut_down()

    def _build_status_bar(self) -> None:
        self.readout, self.job_status = ShortLabel("muted"), JobStatus(self.jobs)
        self._simulated = label("Simulated data", "badge")
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(8, 0, 4, 0)
        self.statusBar().addWidget(self.readout, 1)
        self.statusBar().addPermanentWidget(self.job_status)
        self.notes = NotesButton(self.services)
        self.statusBar().addPermanentWidget(self.notes)
        self.statusBar().addPermanentWidget(self._simulated)
        self.notes.hide()
        self._simulated.hide()

    def _connect(self) -> None:
        events = self.session.events
        self._refresh = QTimer(self, singleShot=True, interval=0)  # Several changes at once need one job.
        self._refresh.timeout.connect(self._prepare_content)
        self.services.refresh_wanted.connect(self._refresh.start)
        self.services.announced.connect(lambda message: self.statusBar().showMessage(message, _ANNOUNCE_MS))
        for signal in (events.study, events.object_name, events.look):
            signal.connect(self._follow_session)
        events.theme.connect(self._follow_theme)
        self.jobs.failed.connect(self.services.show_error)
        self.jobs.cancelled.connect(lambda key: self._fall_back() if key == "content" else None)
        self.services.pointer.read.connect(lambda values: self.readout.setText(values or _HINT))
        self.docks.changed.connect(self._follow_docks)  # Also when another study has closed them.
        for job_signal in (self.jobs.started, self.jobs.ended):
            job_signal.connect(self._explain_views)
        self._follow_docks()
        self._explain_views("open")

    def _explain_views(self, job_key: str) -> None:
        """Say so while they are empty, or would pass for the study that is being opened."""
        if job_key not in ("open", "content"):
            return
        placard, session, running = self.stage.placard, self.session, self.jobs.running
        study, content = session.study, session.content
        is_loading = "content" in running or self._refresh.isActive()
        self.stage.say_loading(f"Loading {session.object_name}…" if is_loading else "")
        if study and content and content.study.path == study.path:
            placard.hide()
        elif "open" in running:
            placard.say(
                f"{running['open'].message}…", _PATIENCE, {"Cancel": lambda: self.jobs.cancel("open")}
            )
        elif is_loading:
            cancel = {"Cancel": lambda: self.jobs.cancel("content")}
            placard.say(f"Loading {session.object_name}…", _PATIENCE, cancel)
        elif study:
            advice = "Try again, or choose another object in the Study dock."
            placard.say(f"{session.object_name} is not shown", advice, {"Try again": self.services.refresh})
        else:
            offers = {title: partial(self.commands.run, title) for title in _FIRST_STEPS}
            placard.say("No study is open", "Drop a study's folder, a mesh or a recording here.", offers)

    def _follow_session(self) -> None:
        self._refresh.start()
        self.commands.refresh(study := self.session.study)
        if study:
            self.setWindowTitle(f"{self.session.object_name} — {study.name} — Gazecast")
            self._simulated.setVisible(study.settings.simulated)

    def _follow_docks(self) -> None:
        self.commands.refresh(self.session.study)
        has_study = self.session.study is not None
        self.readout.setText(_HINT if has_study and self.docks.shows_views else "")
        for key in ("browser", "controls"):
            if widget := self.docks.widget(key):
                widget.setEnabled(has_study)

    def _follow_theme(self) -> None:
        apply_theme(self.session.theme)
        self.preferences.setValue("dark", self.session.theme is DARK)
        self.commands.refresh(self.session.study)

    def _prepare_content(self) -> None:
        study, name, look = self.services.study, self.session.object_name, self.session.look

        def work(progress: Progress) -> tuple[Content, str]:
            return prepare(study, name, look, progress), miss_warning(study, name, look.parameters) or ""

        def failed(message: str) -> None:
            self._warning = message
            self.services.show_error(message)
            self._fall_back()

        self.jobs.start(
            "content", f"Loading {name}", work, lambda found: self._show_content(*found), failed, owner=self
        )

    def _show_content(self, content: Content, warning: str) -> None:
        earlier = self.session.content
        self.session.camera = camera_after(self.session.camera, earlier, content)
        self.stage.keep_moving()  # A control may still be moving: the new colours first, the detail after.
        self.session.content = content
        if warning:
            self.banner.say(warning)
        elif self.banner.message == self._warning:
            self.banner.hide()
        self._warning = warning

    def _fall_back(self) -> None:
        """The chosen maps will not come. What is on screen must not pass for them."""
        shown = self.session.content
        if shown and shown.study is self.session.study:
            self._look_steps.put_back(shown.object_name, shown.look)
            self._refresh.stop()
        else:
            self.session.content = None

    def _save_defaults(self) -> None:
        parameters = self.session.look.parameters
        self.services.undo.save_settings("Save the defaults", lambda study: study.save_parameters(parameters))
        self.services.announce(f"Saved in {self.services.study.settings_path}")
