"""Background work with progress and cancel. Results and errors arrive on the GUI thread."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget
from shiboken6 import isValid

from gazecast.analysis.core.errors import Cancelled, GazecastError
from gazecast.analysis.core.progress import Progress, stop_signals
from gazecast.viewer.qt.widgets import ShortLabel, icon_button, row
from gazecast.viewer.state.session import Session

Result = TypeVar("Result")


@dataclass(eq=False)
class Job:
    key: str
    message: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]
    failed: Callable[[str], object]
    owner: QObject
    study_path: Path | None
    """Of the study that the job belongs to, if it belongs to one."""
    quiet: bool
    fraction: float = 0.0
    cancelled: bool = False
    obsolete: bool = False
    """Replaced by a newer job, or left behind by its study. Nobody hears of its end."""
    thread: threading.Thread = field(init=False)

    def report(self, fraction: float, message: str) -> None:
        if self.cancelled or not isValid(self.owner):
            raise Cancelled
        self.fraction, self.message = fraction, message or self.message


class Jobs(QObject):
    """One job runs per key. A new one cancels it and takes its place, so the last request always wins.

    A job ends unheard when its owner is deleted or its study is closed.
    """

    failed = Signal(str)
    cancelled = Signal(str)
    """The key of a job that was cancelled and not replaced."""
    started = Signal(str)
    ended = Signal(str)
    """The key of a job that has ended in whatever way, once its result has been delivered."""
    _finished = Signal(object, object, object)

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.running: dict[str, Job] = {}
        self._waiting: dict[str, Job] = {}
        self._finished.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        session.events.study.connect(self._drop_jobs_of_closed_study)

    @property
    def idle(self) -> bool:
        return not self.running

    def start(
        self,
        key: str,
        message: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
        *,
        owner: QObject,
        outlives_study: bool = False,
        quiet: bool = False,
    ) -> None:
        """Run `work(progress)` in a thread, then `done(result)` here.

        `owner` is what `done` and `failed` touch, usually a widget. The job belongs to the open study unless
        it `outlives_study`, as the writing of a file does. A `quiet` job shows no progress.
        """
        study_path = None if outlives_study else self._open_path
        job = Job(key, message, work, done, failed or self.failed.emit, owner, study_path, quiet)
        if earlier := self.running.get(key):
            earlier.cancelled = earlier.obsolete = True
            self._waiting[key] = job
        else:
            self._launch(job)

    def cancel(self, key: str | None = None) -> None:
        """Cancel the job with this key, or all that show progress. Its result is never delivered."""
        for job in self.running.values():
            if key == job.key or (key is None and not job.quiet):
                job.cancelled, job.obsolete = True, False
                self._waiting.pop(job.key, None)

    def shut_down(self) -> None:
        for key in self.running:
            self.cancel(key)
        for job in self.running.values():
            job.thread.join()
        self.running.clear()

    @property
    def _open_path(self) -> Path | None:
        return self._session.study.path if self._session.study else None

    def _drop_jobs_of_closed_study(self) -> None:
        for job in (*self.running.values(), *self._waiting.values()):
            if job.study_path not in (None, self._open_path):
                job.cancelled = job.obsolete = True

    def _launch(self, job: Job) -> None:
        def run() -> None:
            stop_signals.set((lambda: job.cancelled,))  # Heard also between two reports of progress.
            try:
                self._finished.emit(job, job.work(job.report), None)
            except Exception as error:
                self._finished.emit(job, None, error)

        self.running[job.key] = job
        job.thread = threading.Thread(target=run, name=job.key)
        job.thread.start()
        self.started.emit(job.key)

    def _finish(self, job: Job, result: object, error: Exception | None) -> None:
        if self.running.pop(job.key, None) is not job:
            return
        job.thread.join()  # So that the job, and the widgets that it holds, are never freed in that thread.
        successor = self._waiting.pop(job.key, None)
        if successor and not successor.cancelled:
            self._launch(successor)
        try:
            if not job.obsolete and isValid(job.owner):
                self._deliver(job, result, error)
        finally:
            if job.key not in self.running:
                self.ended.emit(job.key)

    def _deliver(self, job: Job, result: object, error: Exception | None) -> None:
        if job.cancelled:
            self.cancelled.emit(job.key)
        elif error is None:
            job.done(result)
        else:
            job.failed(message_for(error))


def message_for(error: BaseException) -> str:
    if isinstance(error, GazecastError):
        return str(error)
    logging.getLogger("gazecast").error("Unexpected error", exc_info=error)
    return (
        f"Something went wrong inside Gazecast ({type(error).__name__}: {error}). Your files are unchanged."
    )


class JobStatus(QWidget):
    """The oldest running job's progress, with a button that cancels it. Brief jobs never show."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(visible=False)
        self._jobs = jobs
        self._seen: list[Job] = []
        self._message = ShortLabel("muted", Qt.AlignmentFlag.AlignRight)
        self._message.setMaximumWidth(380)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedWidth(150)
        self.cancel_button = icon_button("close-circle", "Cancel (Esc)", self.cancel)
        self.cancel_button.setStyleSheet("padding: 0")
        self.setLayout(row(self._message, self._bar, self.cancel_button))
        timer = QTimer(self, interval=120)
        timer.timeout.connect(self._refresh)
        timer.start()

    def cancel(self) -> None:
        """Each call takes the next job, even while an earlier one is still winding down."""
        for job in self._jobs.running.values():
            if not job.quiet and (job.obsolete or not job.cancelled):
                self._jobs.cancel(job.key)
                return

    def _refresh(self) -> None:
        running = [job for job in self._jobs.running.values() if not job.quiet]
        lasting, self._seen = any(job in self._seen for job in running), running
        self.setVisible(lasting)
        if lasting:
            job = running[0]
            message = "Cancelling…" if job.cancelled and not job.obsolete else job.message
            if len(running) > 1:
                message += f" (+{len(running) - 1} more)"
            self._message.setText(message)
            self._bar.setValue(round(1000 * job.fraction))
