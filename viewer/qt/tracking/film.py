"""A scene video that follows a time line, with the buttons that play it."""

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.analysis.tracking.recording.video import FrameCursor
from gazecast.viewer.qt.jobs import Jobs
from gazecast.viewer.qt.theme import icon
from gazecast.viewer.qt.tracking.picture import PictureView
from gazecast.viewer.qt.tracking.time_line import TimeLine, clock_text
from gazecast.viewer.qt.widgets import holding, icon_button, label, row


class Film(QObject):
    shown = Signal()
    """Another frame is on the screen."""

    def __init__(self, parent: QWidget, jobs: Jobs, view: PictureView, line: TimeLine) -> None:
        super().__init__(parent)
        self._jobs, self._view, self._line = jobs, view, line
        self._key = f"film {id(self)}"
        self.recording: Recording | None = None
        self._cursor: FrameCursor | None = None
        self.frame = -1
        self.picture: Array | None = None
        self._played_at_s = 0.0
        self._timer = QTimer(self, interval=20)
        self._timer.timeout.connect(self._advance)
        self.play_button, self._clock = icon_button("play", "Play (Space)", self._toggle), label(role="muted")
        self._clock.setMinimumWidth(self._clock.fontMetrics().horizontalAdvance("000.00 s, frame 00,000"))
        back = icon_button("chevron-left", "One frame back (←)", lambda: self._step(-1))
        forth = icon_button("chevron-right", "One frame on (→)", lambda: self._step(1))
        self.controls = holding(row(back, self.play_button, forth, self._clock))
        self.controls.setEnabled(False)
        line.sought.connect(self.go_to)
        for widget in (view, line):
            for key, button in (("Left", back), ("Space", self.play_button), ("Right", forth)):
                shortcut = QShortcut(QKeySequence(key), widget, context=Qt.ShortcutContext.WidgetShortcut)
                shortcut.activated.connect(button.click)

    @property
    def time_s(self) -> float:
        return self._line.time_s

    def open(self, recording: Recording | None, message: str = "") -> None:
        """Without a recording or its video, the message is shown."""
        if recording is not None and recording is self.recording:
            return
        self._jobs.cancel(self._key)
        self.recording, self.frame, self.picture = recording, -1, None
        self._cursor = FrameCursor(recording.video) if recording and recording.video else None
        self._view.set_picture(None, "" if self._cursor else message)
        self._line.set_duration(recording.duration_s if recording else 1.0)
        self.controls.setEnabled(self._cursor is not None)
        self.go_to(0.0)

    def go_to(self, time_s: float) -> None:
        self.pause()
        self._seek(time_s)

    def pause(self) -> None:
        self._timer.stop()
        self.play_button.setIcon(icon("play"))

    def _toggle(self) -> None:
        if self._timer.isActive():
            self.pause()
            return
        if self.time_s >= self._line.duration_s:
            self._seek(0.0)
        self._played_at_s = time.monotonic()
        self.play_button.setIcon(icon("pause"))
        self._timer.start()

    def _advance(self) -> None:
        before_s, self._played_at_s = self._played_at_s, time.monotonic()
        self._seek(min(self.time_s + self._played_at_s - before_s, self._line.duration_s))
        if self.time_s >= self._line.duration_s or not self._view.isVisible():
            self.pause()

    def _step(self, frames: int) -> None:
        if self.recording and (video := self.recording.video):
            number = min(max(video.frame_at(self.time_s) + frames, 0), len(video.time_s) - 1)
            self.go_to(float(video.time_s[number]))

    def _seek(self, time_s: float) -> None:
        self._line.set_time(time_s)
        self._clock.setText(clock_text(time_s))
        if self.recording and self.recording.video and (cursor := self._cursor):
            number = self.recording.video.frame_at(time_s)
            self._clock.setText(f"{clock_text(time_s)}, frame {number:,}")
            # A frame on its way is let through, or nothing would show during a drag.
            running = self._jobs.running.get(self._key)
            if number != self.frame and (running is None or running.cancelled):
                self._jobs.start(
                    self._key,
                    "",
                    lambda _: cursor.picture(number),
                    lambda picture: self._show(number, picture),
                    lambda message: self._show(number, None, message),
                    owner=self,
                    outlives_study=True,
                    quiet=True,
                )

    def _show(self, number: int, picture: Array | None, message: str = "") -> None:
        self.frame, self.picture = number, picture
        self._view.set_picture(picture, message)
        self.shown.emit()
        self._seek(self.time_s)
