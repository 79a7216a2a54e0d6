"""A ruler to scrub on, above a row of fixations for each trial."""

import numpy as np
from matplotlib.ticker import MaxNLocator
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QToolTip, QWidget

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import joined
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.study.hits import HIT_NAMES
from gazecast.viewer.qt.widgets import tip
from gazecast.viewer.state.colours import HIT_COLOURS
from gazecast.viewer.state.columns import trial_description, trial_names
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.landings import Landings
from gazecast.viewer.state.playback import end_of
from gazecast.viewer.state.session import Session

_RULER_PX, _MARGIN_PX, _TALLEST_ROW_PX, _CLICK_PX = 20, 16, 26, 4
_NAME_WIDTHS_PX = 54, 170
_ELSEWHERE_ALPHA = 80


class Timeline(QWidget):
    scrubbed = Signal(float)
    window_chosen = Signal(float, object)
    """Start and end in seconds. An end of None is the whole trial."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._gaze: ObjectGaze | None = None
        self._landings: Landings | None = None
        self._trials: list[Ints] = []
        self.lane_names: list[str] = []
        self._names_px = _NAME_WIDTHS_PX[0]
        self._end_s, self._backdrop = 1.0, QPixmap()
        self._backdrop_key: tuple[object, ...] = ()
        self._pressed: QPointF | None = None
        self._dragged_s: tuple[float, float] | None = None
        self.time_s: float | None = None
        self.setMinimumHeight(70)
        for signal in (session.events.selected_row, session.events.theme):
            signal.connect(self._repaint)

    def sizeHint(self) -> QSize:
        return QSize(600, 170)

    def set_content(self, content: Content) -> None:
        gaze, self._landings = content.whole_trials, content.landings
        self._gaze, self._trials, self._end_s = gaze, gaze.fixations.trials(), end_of(gaze) or 1.0
        self.lane_names = trial_names(gaze.fixations, self._trials)
        widest_px = self.fontMetrics().horizontalAdvance(max(self.lane_names, key=len, default=""))
        self._names_px = int(np.clip(0.85 * widest_px + 16, *_NAME_WIDTHS_PX))
        self._backdrop_key = ()
        self.update()

    def clear(self) -> None:
        self._gaze, self._landings, self._trials, self.lane_names = None, None, [], []
        self.update()

    def x_of(self, time_s: float) -> float:
        return self._names_px + time_s / self._end_s * (self.width() - self._names_px - _MARGIN_PX)

    def box_of(self, trial: int, row: int) -> QRectF:
        assert self._gaze is not None
        onset_s, duration_s = self._gaze.fixations.onset_s[row], self._gaze.fixations.duration_s[row]
        left, right = self.x_of(max(onset_s, 0)), self.x_of(onset_s + duration_s)
        return QRectF(
            left, _RULER_PX + (trial + 0.1) * self._row_px, max(right - left, 1), 0.8 * self._row_px
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._gaze is None:
            return
        theme, selection = self._session.theme, self._session.look.selection
        if self._backdrop_key != (key := (self.width(), self.height(), theme)):
            self._backdrop, self._backdrop_key = self._paint_backdrop(self._gaze), key
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            start_s, end_s = self._dragged_s or (selection.start_s, selection.end_s or self._end_s)
            veil = QColor(theme.window)
            veil.setAlpha(190)
            for left, right in ((0, start_s), (min(end_s, self._end_s), self._end_s)):
                painter.fillRect(
                    QRectF(QPointF(self.x_of(left), _RULER_PX), QPointF(self.x_of(right), self.height())),
                    veil,
                )
            painter.setPen(QPen(QColor(theme.text), 2))
            for row in np.flatnonzero(self._gaze.rows == self._session.selected_row):
                trial = next(at for at, rows in enumerate(self._trials) if row in rows)
                painter.drawRect(self.box_of(trial, int(row)))
            if self.time_s is not None:
                painter.setPen(QPen(QColor(theme.accent), 2))
                painter.drawLine(
                    QPointF(self.x_of(self.time_s), 0), QPointF(self.x_of(self.time_s), self.height())
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and self._pressed.y() < _RULER_PX:
            self.scrubbed.emit(self._time_at(event.position()))
        elif self._pressed is not None and abs(event.position().x() - self._pressed.x()) > _CLICK_PX:
            ends = round(self._time_at(self._pressed), 2), round(self._time_at(event.position()), 2)
            self._dragged_s = min(ends), max(ends)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragged_s and self._dragged_s[1] > self._dragged_s[0]:
            self.window_chosen.emit(*self._dragged_s)
        elif self._gaze is not None and self._pressed is not None and self._pressed.y() >= _RULER_PX:
            row = self._fixation_at(event.position())
            self._session.selected_row = None if row is None else int(self._gaze.rows[row])
        self._pressed = self._dragged_s = None
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.window_chosen.emit(0.0, None)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tip(self.text_at(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def text_at(self, position: QPointF) -> str:
        """A fixation with its trial, a trial with its factors, or else how the timeline works."""
        gaze, landings, lane = self._gaze, self._landings, int((position.y() - _RULER_PX) // self._row_px)
        if gaze and landings and (row := self._fixation_at(position)) is not None:
            timing = (
                f"{gaze.fixations.onset_s[row]:.2f} s, for {1000 * gaze.fixations.duration_s[row]:.0f} ms"
            )
            target = f" on {landings.object[row]}" if gaze.elsewhere[row] else ""
            return joined(
                timing, HIT_NAMES[landings.hit[row]] + target, trial_description(gaze.fixations, row)
            )
        if gaze and position.x() < self._names_px and 0 <= lane < len(self._trials):
            return trial_description(gaze.fixations, self._trials[lane][0])
        return "Drag on the ruler to scrub, or below it to set the time window. Double-click to clear the window."

    @property
    def _row_px(self) -> float:
        return min((self.height() - _RULER_PX - 2) / max(len(self._trials), 1), _TALLEST_ROW_PX)

    def _repaint(self) -> None:
        self.update()

    def _time_at(self, position: QPointF) -> float:
        return float(np.interp(position.x(), [self.x_of(0), self.x_of(self._end_s)], [0, self._end_s]))

    def _fixation_at(self, position: QPointF) -> int | None:
        trial = int((position.y() - _RULER_PX) // self._row_px)
        rows = self._trials[trial].tolist() if 0 <= trial < len(self._trials) else []
        return next(
            (
                row
                for row in rows
                if self.box_of(trial, row).left() <= position.x() <= self.box_of(trial, row).right()
            ),
            None,
        )

    def _paint_backdrop(self, gaze: ObjectGaze) -> QPixmap:
        assert self._landings is not None
        theme, picture = self._session.theme, QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(QColor(theme.base))
        colours, font = [QColor(colour) for colour in HIT_COLOURS.values()], self.font()
        pale = [QColor(colour.red(), colour.green(), colour.blue(), _ELSEWHERE_ALPHA) for colour in colours]
        font.setPointSizeF(0.85 * font.pointSizeF())
        with QPainter(picture) as painter:
            painter.setFont(font)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(QRectF(0, 0, self.width(), _RULER_PX), QColor(theme.window))
            painter.setPen(QColor(theme.muted))
            for time_s in MaxNLocator(max(self.width() // 70, 2), steps=[1, 2, 5, 10]).tick_values(
                0, self._end_s
            ):
                if time_s <= self._end_s:
                    painter.drawText(
                        QRectF(self.x_of(time_s) - 30, 0, 60, _RULER_PX - 4),
                        Qt.AlignmentFlag.AlignCenter,
                        f"{time_s:g} s",
                    )
                    painter.drawLine(
                        QPointF(self.x_of(time_s), _RULER_PX - 4), QPointF(self.x_of(time_s), _RULER_PX)
                    )
            every = int(np.ceil(painter.fontMetrics().height() / self._row_px))
            for trial, rows in enumerate(self._trials):
                for row in rows.tolist():
                    painter.fillRect(
                        self.box_of(trial, row),
                        (pale if gaze.elsewhere[row] else colours)[self._landings.hit[row]],
                    )
                if trial % every == 0:
                    name = painter.fontMetrics().elidedText(
                        self.lane_names[trial], Qt.TextElideMode.ElideMiddle, self._names_px - 8
                    )
                    middle = _RULER_PX + (trial + 0.5) * self._row_px
                    painter.drawText(
                        QRectF(0, middle - 10, self._names_px - 6, 20),
                        Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                        name,
                    )
        return picture
