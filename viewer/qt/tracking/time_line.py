"""A recording's time line: a ruler with a playhead, over a lane that subclasses fill. The wheel zooms."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF, QWheelEvent
from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.arrays import Floats
from gazecast.viewer.state.colours import VERMILION

RULER_PX, _MARGIN_PX = 22, 8
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_TICK_APART_PX, _SHORTEST_SHOWN_S = 70, 1.0


def clock_text(time_s: float) -> str:
    return f"{time_s:.2f} s"


class TimeLine(QWidget):
    sought = Signal(float)

    def __init__(self, height_px: int) -> None:
        super().__init__(mouseTracking=True)
        self.setMinimumHeight(height_px)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.duration_s, self.time_s = 1.0, 0.0
        self.shown_s = 0.0, 1.0

    @property
    def lane(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN_PX, RULER_PX, -_MARGIN_PX, -1)

    def set_duration(self, duration_s: float) -> None:
        self.duration_s = max(duration_s, 0.01)
        self.shown_s = 0.0, self.duration_s
        self.update()

    def set_time(self, time_s: float) -> None:
        self.time_s, (first_s, last_s) = time_s, self.shown_s
        if not first_s <= time_s <= last_s:
            self._show(time_s - (last_s - first_s) / 2, last_s - first_s)
        self.update()

    def zoom_to(self, start_s: float, end_s: float) -> None:
        margin_s = max(0.05 * (end_s - start_s), _SHORTEST_SHOWN_S / 2)
        self._show(start_s - margin_s, end_s - start_s + 2 * margin_s)

    def x_of(self, time_s: float) -> float:
        first_s, last_s = self.shown_s
        return self.lane.left() + (time_s - first_s) / (last_s - first_s) * self.lane.width()

    def time_at(self, x: float) -> float:
        first_s, last_s = self.shown_s
        time_s = first_s + (x - self.lane.left()) / self.lane.width() * (last_s - first_s)
        return min(max(time_s, 0.0), self.duration_s)

    def column_times_s(self) -> Floats:
        """The time at each edge of the lane's columns of pixels."""
        return np.linspace(*self.shown_s, max(2, round(self.lane.width()) + 1))

    def paint_lane(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.lane, self.palette().base())
            painter.save()
            painter.setClipRect(self.lane)
            self.paint_lane(painter)
            painter.restore()
            self._paint_ruler(painter)
            x = self.x_of(self.time_s)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(VERMILION))
            painter.setBrush(QColor(VERMILION))
            painter.drawLine(QPointF(x, RULER_PX), QPointF(x, self.height()))
            head = [QPointF(x - 5, RULER_PX - 8), QPointF(x + 5, RULER_PX - 8), QPointF(x, RULER_PX)]
            painter.drawPolygon(QPolygonF(head))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.sought.emit(self.time_at(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.sought.emit(self.time_at(event.position().x()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        (first_s, last_s), about_s = self.shown_s, self.time_at(event.position().x())
        span_s = max((last_s - first_s) * 0.998 ** event.angleDelta().y(), _SHORTEST_SHOWN_S)
        share = (about_s - first_s) / (last_s - first_s) + event.angleDelta().x() / 1200
        self._show(about_s - share * span_s, span_s)

    def _show(self, first_s: float, span_s: float) -> None:
        span_s = min(span_s, self.duration_s)
        first_s = min(max(first_s, 0.0), self.duration_s - span_s)
        self.shown_s = first_s, first_s + span_s
        self.update()

    def _paint_ruler(self, painter: QPainter) -> None:
        first_s, last_s = self.shown_s
        least_s = _TICK_APART_PX * (last_s - first_s) / max(self.lane.width(), 1)
        step_s = next((step for step in _TICKS_S if step >= least_s), least_s)
        painter.setPen(self.palette().placeholderText().color())
        painter.drawRect(self.lane)
        for tick_s in np.arange(np.ceil(first_s / step_s), last_s / step_s + 1e-9) * step_s:
            x, text = self.x_of(tick_s), f"{tick_s + 0.0:g} s"
            painter.drawLine(QPointF(x, RULER_PX - 6), QPointF(x, RULER_PX))
            if x + 3 + self.fontMetrics().horizontalAdvance(text) < self.width():
                painter.drawText(QPointF(x + 3, RULER_PX - 7), text)
