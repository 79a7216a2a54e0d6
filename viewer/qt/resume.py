"""Returning, after a restart, to the study, the views, the camera and the docks as they were left."""

import contextlib
import dataclasses
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMainWindow

from gazecast.analysis.core.cache import digest
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.docks import CONTROLS, LEFT
from gazecast.viewer.qt.opener import Opener
from gazecast.viewer.qt.services import Services
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.workspace import LeftStudy, OpenDock, Workspace, read_workspace, write_workspace

_FIRST_SIZE = QSize(1600, 950)
_FRAME = QSize(24, 64)  # Room for any window manager's border and title.
_SAVE_MS = 20_000


class Resume:
    def __init__(self, window: QMainWindow, services: Services, opener: Opener) -> None:
        self._window, self._services, self._opener = window, services, opener
        self._complaint = ""
        try:
            self._stored = read_workspace()
        except FileError as error:
            self._stored = Workspace()
            self._complaint = f"The window starts afresh, because {error.path} {error.cause}."
        self._awaited: LeftStudy | None = None
        """While it is being opened."""
        self._timer = QTimer(window, interval=_SAVE_MS)
        self._timer.timeout.connect(self._save_meanwhile)
        self._timer.start()
        services.session.events.content.connect(self._finish)
        services.jobs.ended.connect(lambda key: services.docks.returning.pop(key, None))
        self._place_window()

    def begin(self, path: Path | None) -> None:
        """Open `path`, or else the last study, or else the demo. The last study comes back as it was left."""
        left = self._stored.study
        if left is None or (path is not None and str(path.resolve()) != left.path):
            self._opener.open(path)
        else:
            self._awaited = left
            # Should this study bring the program down, the next start must not try it again.
            self._stored = self._stored.changed(study=None)
            self._save_quietly(self._stored)
            self._opener.open(Path(left.path), show=self._show, failed=self._give_up)
        if self._complaint:
            self._say(self._complaint)

    def workspace(self) -> Workspace:
        docks = self._services.docks
        study = self._services.session.study
        left: LeftStudy | None
        if self._awaited and (study is None or str(study.path) == self._awaited.path):
            left, opened = self._awaited, self._stored.docks
        else:
            left = self._left_study()
            opened = (*docks.opened(), *(left_as for _, left_as in docks.returning.values()))
        geometry = bytes(self._window.saveGeometry().data()).hex()
        return Workspace(geometry=geometry, sizes_px=docks.sizes_px, docks=opened, study=left)

    def stop(self) -> None:
        self._timer.stop()

    def _place_window(self) -> None:
        window, docks = self._window, self._services.docks
        room = QGuiApplication.primaryScreen().availableSize() - _FRAME
        if not window.restoreGeometry(QByteArray.fromHex(self._stored.geometry.encode())):
            window.resize(room.boundedTo(_FIRST_SIZE))
            if window.size() != _FIRST_SIZE:
                window.setWindowState(Qt.WindowState.WindowMaximized)
        docks.sizes_px.update(self._stored.sizes_px)
        if self._stored.docks is not None:
            for area in {LEFT, CONTROLS} - {dock.area for dock in self._stored.docks}:
                for dock in docks.panes[area].docks:
                    dock.close()

    def _left_study(self) -> LeftStudy | None:
        session = self._services.session
        if (study := session.study) is None:
            return None
        return LeftStudy(
            path=str(study.path),
            object_name=session.object_name,
            look=session.look.model_dump(mode="json", exclude_unset=True),
            camera=session.camera,
            framed=_framed(session.content) if session.content else "",
            mesh_choices={} if study.path.is_dir() else study.settings.meshes,
        )

    def _save_meanwhile(self) -> None:
        """So that a crash or a power cut loses little."""
        if not self._awaited and (now := self.workspace()) != self._stored:
            self._stored = now
            self._save_quietly(now)

    def _save_quietly(self, workspace: Workspace) -> None:
        self._services.jobs.start(
            "workspace",
            "",
            lambda _: save_workspace(workspace),
            lambda _: None,
            owner=self._services,
            outlives_study=True,
            quiet=True,
        )

    def _show(self, study: Study) -> None:
        left = self._awaited
        assert left is not None
        if left.mesh_choices:
            study = dataclasses.replace(study, settings=study.settings.changed(meshes=left.mesh_choices))
        try:
            look = Look.model_validate(left.look)
        except ValueError:
            look = Look.first(study)
            self._say("The views could not be set as they were left, so they start afresh.")
        self._services.session.resume(study, left.object_name, look)

    def _give_up(self, message: str) -> None:
        self._awaited = None
        self._say(
            f"The last study cannot be opened. {message.removesuffix('.')}. Has it moved, or is its drive unplugged?"
        )

    def _finish(self) -> None:
        """Once the first picture stands."""
        session = self._services.session
        if session.content is None or self._awaited is None:
            return
        left, self._awaited = self._awaited, None
        if str(session.content.study.path) != left.path:
            return
        if left.camera and left.camera.is_sound and left.framed == _framed(session.content):
            session.camera = left.camera
        for dock in self._stored.docks or ():
            self._reopen(dock)

    def _reopen(self, left_as: OpenDock) -> None:
        services, docks, key = self._services, self._services.docks, left_as.key
        if key not in docks.reopeners:
            return
        docks.expect(left_as)
        try:
            docks.reopeners[key](left_as.state)
        except (ValueError, KeyError, TypeError):
            self._say(f"The dock '{key}' could not be opened as it was left.")
        if key not in services.jobs.running:
            docks.returning.pop(key, None)

    def _say(self, sentence: str) -> None:
        self._services.banner.say(sentence, "notice", lasting=True)


def save_workspace(workspace: Workspace) -> None:
    with contextlib.suppress(FileError):  # A full or read-only home folder only costs this convenience.
        write_workspace(workspace)


def _framed(content: Content) -> str:
    return digest(content.object_name, content.surface.mesh.digest, content.upright)
