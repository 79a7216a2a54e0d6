"""The time line on which trials are drawn, moved and resized, over the recording's gaze and events."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen

from gazecast.analysis.tracking.importing.proposals import SHORTEST_TRIAL_S, room_around
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.recording.model import Event, Recording, angles_of
from gazecast.viewer.qt.tracking.picture import polygon_of
from gazecast.viewer.qt.tracking.time_line import TimeLine
from gazecast.viewer.state.colours import BLUE, GREEN, GREY, ORANGE, PURPLE

_OBJECT_COLOURS = (BLUE, GREEN, "#a8507f", "#a86f00", "#5b5fc7", "#3d7f8c")
_GRIP_PX, _EVENTS_PX, _BAR_PX = 6, 18, 34
_MOST_DOTS = 2500


class _Drag(NamedTuple):
    part: Literal["new", "start", "end", "whole"]
    trial: Trial | None
    from_s: float


class TrialLine(TimeLine):
    drawn = Signal(float, float)
    moved = Signal(object, object)
    """A trial, and the same at other times."""
    chosen = Signal(object)
    delete_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(120)
        self.trials: list[Trial] = []
        self.proposed: list[Trial] = []
        self.current: Trial | None = None
        self.names: Sequence[str] = ()
        """Each has its colour."""
        self._events: list[Event] = []
        self._gaze_s, self._gaze_heights = np.zeros(0), np.zeros((0, 2))
        self._drag: _Drag | None = None
        self._span: tuple[float, float] | None = None

    def set_recording(self, recording: Recording) -> None:
        self._events = sorted((own for own in recording.events if own.is_timed), key=lambda own: own.time_s)
        self._gaze_s, self._gaze_heights = np.zeros(0), np.zeros((0, 2))
        if (gaze := recording.gaze) and gaze.valid.any():
            angles = angles_of(gaze.values[gaze.valid])
            low, high = np.quantile(angles, [0.005, 0.995])
            self._gaze_s = gaze.time_s[gaze.valid]
            self._gaze_heights = ((angles - low) / max(high - low, 1.0)).clip(0, 1)

    def bar_of(self, start_s: float, end_s: float) -> QRectF:
        left = self.x_of(start_s)
        return QRectF(left, self.lane.top() + 3, max(self.x_of(end_s) - left, 2), _BAR_PX)

    def paint_lane(self, painter: QPainter) -> None:
        self._paint_gaze(painter)
        self._paint_events(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        dragged = self._drag.trial if self._drag else None
        for trial in self.trials:
            span = self._span if trial is dragged and self._span else (trial.start_s, trial.end_s)
            self._paint_trial(painter, trial, *span)
        for trial in self.proposed:
            self._paint_trial(painter, trial, trial.start_s, trial.end_s, is_proposed=True)
        if self._span and dragged is None:
            self._paint_trial(painter, Trial("", "", "", *self._span), *self._span, is_proposed=True)
        elif not (self.trials or self.proposed):
            painter.setPen(self.palette().placeholderText().color())
            painter.drawText(
                self.bar_of(*self.shown_s), Qt.AlignmentFlag.AlignCenter, "Drag here to mark a trial"
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag, self._span = self._drag_from(event.position()), None
        if self._drag:
            self.chosen.emit(self._drag.trial)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            shapes, drag = Qt.CursorShape, self._drag_from(event.position())
            cursors = {"new": shapes.IBeamCursor, "whole": shapes.OpenHandCursor}
            self.setCursor(cursors.get(drag.part, shapes.SizeHorCursor) if drag else shapes.ArrowCursor)
        elif (drag := self._drag) is None:
            super().mouseMoveEvent(event)
        elif self._span or abs(event.position().x() - self.x_of(drag.from_s)) > 3:
            self._span = self._dragged(drag, event.position().x())
            follows_start = drag.part in ("start", "whole") or self._span[0] < drag.from_s == self._span[1]
            self.sought.emit(self._span[0 if follows_start else 1])
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, span, self._drag, self._span = self._drag, self._span, None, None
        if drag and span and span[1] - span[0] >= SHORTEST_TRIAL_S - 1e-9:
            if drag.trial:
                self.moved.emit(drag.trial, replace(drag.trial, start_s=span[0], end_s=span[1]))
            else:
                self.drawn.emit(*span)
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_wanted.emit()
        else:
            super().keyPressEvent(event)

    def _drag_from(self, position: QPointF) -> _Drag | None:
        """On the ruler there is none: that only seeks."""
        if position.y() < self.lane.top():
            return None
        x, time_s = position.x(), self.time_at(position.x())
        inside = [trial for trial in self.trials if trial.start_s <= time_s <= trial.end_s]
        for trial in inside or self.trials:
            left, right = self.x_of(trial.start_s), self.x_of(trial.end_s)
            grip_px = min(_GRIP_PX, (right - left) / 3) if inside else _GRIP_PX / 2
            if min(abs(x - left), abs(x - right)) <= grip_px:
                return _Drag("start" if abs(x - left) < abs(x - right) else "end", trial, time_s)
        return _Drag("whole", inside[0], time_s) if inside else _Drag("new", None, time_s)

    def _dragged(self, drag: _Drag, x: float) -> tuple[float, float]:
        """Edges cling to events, and stop at other trials."""
        trial, others = drag.trial, [own for own in self.trials if own is not drag.trial]
        within_s = (trial.start_s + trial.end_s) / 2 if trial else drag.from_s
        first_s, last_s = room_around(within_s, others, self.duration_s)

        def edge_at(x: float) -> float:
            near = [own.time_s for own in self._events if abs(self.x_of(own.time_s) - x) < _GRIP_PX]
            time_s = min(near, key=lambda own: abs(self.x_of(own) - x), default=round(self.time_at(x), 2))
            return min(max(time_s, first_s), last_s)

        if trial is None:
            start_s, end_s = sorted((edge_at(self.x_of(drag.from_s)), edge_at(x)))
            return start_s, end_s
        if drag.part == "start":
            return min(edge_at(x), trial.end_s - SHORTEST_TRIAL_S), trial.end_s
        if drag.part == "end":
            return trial.start_s, max(edge_at(x), trial.start_s + SHORTEST_TRIAL_S)
        shift_s = round(self.time_at(x) - drag.from_s, 2)
        shift_s = min(max(shift_s, first_s - trial.start_s), last_s - trial.end_s)
        return trial.start_s + shift_s, trial.end_s + shift_s

    def _paint_trial(
        self, painter: QPainter, trial: Trial, start_s: float, end_s: float, *, is_proposed: bool = False
    ) -> None:
        place = self.names.index(trial.object) if trial.object in self.names else len(self.names)
        colour, bar = QColor(_OBJECT_COLOURS[place % len(_OBJECT_COLOURS)]), self.bar_of(start_s, end_s)
        tint, ink = QColor(colour.red(), colour.green(), colour.blue(), 35), self.palette().text().color()
        painter.fillRect(QRectF(bar.topLeft(), QPointF(bar.right(), self.lane.bottom())), tint)
        painter.setBrush(tint if is_proposed else colour)
        if is_proposed:
            painter.setPen(QPen(colour, 1.5, Qt.PenStyle.DashLine))
        else:
            painter.setPen(QPen(ink, 2) if trial is self.current else QPen(self.palette().base(), 1))
        painter.drawRoundedRect(bar, 4, 4)
        room = bar.intersected(self.lane).adjusted(4, 0, -4, 0)
        title = f"{trial.object} {trial.view}".strip()
        painter.setPen(ink if is_proposed else QColor("white"))
        text = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, round(room.width()))
        painter.drawText(room, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_gaze(self, painter: QPainter) -> None:
        """Its horizontal and vertical angle, which show where a task began even without a video."""
        box = self.lane.adjusted(0, _BAR_PX + 8, 0, -_EVENTS_PX)
        first, last = np.searchsorted(self._gaze_s, self.shown_s)
        rows = slice(first, last, (last - first) // _MOST_DOTS + 1)
        x = np.interp(self._gaze_s[rows], self.shown_s, (box.left(), box.right()))
        for heights, colour in zip(self._gaze_heights[rows].T, (GREY, PURPLE), strict=True):
            painter.setPen(QPen(QColor(colour), 1.3))
            painter.drawPoints(polygon_of(np.column_stack([x, box.bottom() - heights * box.height()])))

    def _paint_events(self, painter: QPainter) -> None:
        bottom, free_from = self.lane.bottom(), -np.inf
        for event in self._events:
            if self.shown_s[0] - 0.05 <= event.time_s <= self.shown_s[1]:
                x, text = self.x_of(event.time_s), event.label[:30]
                painter.setPen(QPen(QColor(ORANGE), 2))
                painter.drawLine(QLineF(x, bottom - (_EVENTS_PX if x > free_from else 3), x, bottom))
                if x > free_from:
                    painter.setPen(self.palette().placeholderText().color())
                    painter.drawText(QPointF(x + 4, bottom - 5), text)
                    free_from = x + self.fontMetrics().horizontalAdvance(text) + 8
