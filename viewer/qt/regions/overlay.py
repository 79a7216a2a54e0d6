"""What lies over the 3D views while a tool has the mouse."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QMargins, QObject, QPointF, QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from gazecast.viewer.qt.stage import Stage

_PADDING = QMargins(10, 3, 10, 3)


class ToolOverlay(QWidget):
    """A frame and a sentence that name the tool, and the tool's own line: the brush's ring or the lasso."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, visible=False)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._stage, self._line, self._colour = stage, list[QPointF](), QColor()
        self.text = ""
        stage.installEventFilter(self)

    def name_tool(self, text: str, colour: str) -> None:
        """Without a text, it hides."""
        self.text, self._colour = text, QColor(colour)
        self.setGeometry(self._stage.rect())
        self.setVisible(bool(text))
        self.raise_()
        self.update()

    def set_line(self, points: Sequence[QPointF]) -> None:
        self._line = list(points)
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.setGeometry(self._stage.rect())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        accent = self.palette().highlight().color()
        with QPainter(self) as painter:
            painter.setPen(QPen(accent, 4))
            painter.drawRect(self.rect())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for pen in (QPen(QColor("#101010"), 3.5), QPen(self._colour, 1.5)):
                painter.setPen(pen)
                painter.drawPolygon(self._line)
            self._draw_text(painter, accent)

    def _draw_text(self, painter: QPainter, accent: QColor) -> None:
        top = self._stage.rectangles[0].top() if self._stage.rectangles else 0
        room = QRect(0, top + 4, self.width(), self.height()).adjusted(16, 0, -16, 0)
        flags = Qt.AlignmentFlag.AlignHCenter.value | Qt.TextFlag.TextWordWrap.value
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(accent)
        painter.drawRoundedRect(painter.fontMetrics().boundingRect(room, flags, self.text) + _PADDING, 5, 5)
        painter.setPen(self.palette().highlightedText().color())
        painter.drawText(room, flags, self.text)
