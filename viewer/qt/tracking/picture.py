"""A picture with curves and numbered points over it, which can be zoomed, moved and clicked."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from gazecast.analysis.core.arrays import Array, Floats

_BACKGROUND, _TEXT, _POINT = "#2b2f36", "#c9ced6", "#ffb000"


def image_of(pixels: Array) -> QImage:
    """From rows of RGB or RGBA."""
    height, width, depth = pixels.shape
    kind = QImage.Format.Format_RGB888 if depth == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.tobytes(), width, height, width * depth, kind).copy()


def polygon_of(points: Floats) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in points.tolist()])


class PictureView(QWidget):
    """Positions are pixels of the picture, counted from the centre of its top left one."""

    clicked = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(160, 140)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._image, self._message = QImage(), ""
        self._shown = QRectF()
        self._pressed: QPointF | None = None
        self._dragged = False
        self.curves: dict[str, list[Floats]] = {}
        """Closed curves by their colour."""
        self.points: dict[int, Floats] = {}

    def set_picture(self, pixels: Array | None, message: str = "") -> None:
        """Rows of RGB or RGBA. Without them, the message is shown."""
        size, self._message = self._image.size(), message
        self._image = QImage() if pixels is None else image_of(pixels)
        if self._image.size() != size:
            self._shown = QRectF(self._image.rect())
        self.update()

    def zoom_to(self, points: Floats) -> None:
        points = points[np.isfinite(points).all(axis=1)].clip(0, (self._image.width(), self._image.height()))
        if len(points) and (size := np.ptp(points, axis=0)).min() > 10:
            self._shown = QRectF(*(points.min(axis=0) - 0.15 * size), *(1.3 * size))
            self.update()

    def placing(self) -> QTransform:
        """From the picture's pixels to the widget's."""
        scale = min(self.width() / max(self._shown.width(), 1), self.height() / max(self._shown.height(), 1))
        centre = self._shown.center()
        moved = QTransform.fromTranslate(self.width() / 2, self.height() / 2).scale(scale, scale)
        return moved.translate(0.5 - centre.x(), 0.5 - centre.y())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(_BACKGROUND))
            if self._image.isNull():
                painter.setPen(QColor(_TEXT))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 12, -12, -12), flags, self._message)
                return
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            placing = self.placing()
            painter.drawImage(placing.mapRect(QRectF(self._image.rect()).translated(-0.5, -0.5)), self._image)
            for colour, curves in self.curves.items():
                painter.setPen(QPen(QColor(colour), 1.6))
                for curve in curves:
                    if np.isfinite(curve).all():
                        painter.drawPolygon(placing.map(polygon_of(curve)))
            painter.setPen(QPen(QColor(_POINT), 2))
            for number, point in self.points.items():
                if np.isfinite(point).all():
                    centre = placing.map(QPointF(*point))
                    painter.drawEllipse(centre, 4, 4)
                    painter.drawText(centre + QPointF(7, -5), str(number))

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = 0.998 ** event.angleDelta().y()
        if 20 < self._shown.width() * factor < 2 * self._image.width():
            about = self.placing().inverted()[0].map(event.position())
            self._shown = QRectF(
                about + (self._shown.topLeft() - about) * factor, self._shown.size() * factor
            )
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and (
            self._dragged or (event.position() - self._pressed).manhattanLength() > 4
        ):
            self._shown.translate((self._pressed - event.position()) / self.placing().m11())
            self._pressed, self._dragged = event.position(), True
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = self.placing().inverted()[0].map(event.position())
        if not self._dragged and self._image.rect().contains(point.toPoint()):
            self.clicked.emit(point.x(), point.y())
        self._pressed = None
