"""What the window offers to features and docks, so that none of them needs to know it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMainWindow, QWidget

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.commands import CommandBars
from gazecast.viewer.qt.docks import Docks
from gazecast.viewer.qt.export_process import ExportProcess
from gazecast.viewer.qt.jobs import Jobs
from gazecast.viewer.qt.pointer import Pointer
from gazecast.viewer.qt.stage import Stage
from gazecast.viewer.qt.undo import UndoStack
from gazecast.viewer.qt.widgets import Banner, ask_save_path
from gazecast.viewer.state.session import Session


class Services(QObject):
    """It lives as long as the window, so it is the owner of jobs that have no widget yet."""

    closing = Signal()
    announced = Signal(str)
    refresh_wanted = Signal()

    def __init__(self, window: QMainWindow, session: Session) -> None:
        super().__init__(window)
        self.dialog_parent: QWidget = window
        self.session = session
        self.jobs = Jobs(window, session)
        self.exporter = ExportProcess()
        self.commands = CommandBars(window)
        self.banner = Banner()
        self.stage = Stage(session)
        self.docks = Docks(window, session, self.banner, self.stage)
        self.undo = UndoStack(self, session)
        self.undo.failed.connect(lambda message: self.banner.say(message, "error", lasting=True))
        self.pointer = Pointer(self.stage, session, self.jobs)
        self._exported_to: dict[Path, Path] = {}

    @property
    def study(self) -> Study:
        if self.session.study is None:
            raise GazecastError("Open a study first.")
        return self.session.study

    def refresh(self) -> None:
        """Compute the views again, after a change that the session does not hold."""
        self.refresh_wanted.emit()

    def announce(self, message: str) -> None:
        self.announced.emit(message)

    def show_error(self, message: str) -> None:
        self.banner.say(message, "error")

    def ask_export_path(self, suggestion: str, suffixes: tuple[str, ...], about: str = "") -> Path | None:
        path = ask_save_path(self.dialog_parent, suggestion, suffixes, about, self._export_folder())
        if path and self.session.study:
            from gazecast.analysis.tracking.importing.outputs import refuse_as_output

            refuse_as_output(self.session.study, path)
            self._exported_to[self.session.study.path] = path.parent
        return path

    def export(
        self,
        suggestion: str,
        suffixes: tuple[str, ...],
        write: Callable[[Path, Progress], object],
        about: str = "",
    ) -> Path | None:
        """Ask for a file, and write it in the background. `about` says what it holds, before and after."""
        if path := self.ask_export_path(suggestion, suffixes, about):
            self.jobs.start(
                f"export {path}",
                f"Writing {path.name}",
                lambda progress: write(path, progress),
                lambda _: self.announce(f"Wrote {about} to {path}" if about else f"Wrote {path}"),
                owner=self,
                outlives_study=True,
            )
        return path

    def _export_folder(self) -> Path:
        """Where the study's last export went, or else beside it: inside, a file would count as unused input."""
        study = self.session.study
        if study and study.path in self._exported_to:
            return self._exported_to[study.path]
        is_users = study and not study.path.is_relative_to(user_folder().resolve())
        return study.path.parent if study and is_users else Path.home()
