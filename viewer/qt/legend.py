"""The colour bar under a 3D view."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPalette, QPixmap
from PySide6.QtWidgets import QWidget

from gazecast.viewer.state.content import PanelContent

_BAR_HEIGHT_PX = 10
_LONGEST_BAR_PX = 320


class Legend(QWidget):
    """The scale with its unit and the colour of no value, or else why there is no map."""

    def __init__(self) -> None:
        super().__init__()
        self.panel: PanelContent | None = None
        self._picture = QPixmap()
        self._picture_key: tuple[object, ...] = ()
        self.setFixedHeight(_BAR_HEIGHT_PX + 2 * self.fontMetrics().height() + 12)

    def set_panel(self, panel: PanelContent) -> None:
        self.panel, self._picture_key = panel, ()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.panel is None:
            return
        # It lies on the 3D views, and so is painted with each of their frames.
        key = self.size(), self.devicePixelRatioF(), self.palette().cacheKey()
        if key != self._picture_key:
            self._picture, self._picture_key = self._drawn(self.panel), key
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)

    def _drawn(self, panel: PanelContent) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            painter.setPen(self.palette().color(QPalette.ColorRole.WindowText))
            if panel.problem:
                flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(8, 0, -8, 0), flags, panel.problem)
            elif panel.map.quantity:
                self._paint_scale(painter, panel)
        return picture

    def _paint_scale(self, painter: QPainter, panel: PanelContent) -> None:
        scale, line = panel.scale, self.fontMetrics().height()
        width = min(_LONGEST_BAR_PX, self.width() - 56)
        bar = QRectF((self.width() - width) / 2, 2, width, _BAR_HEIGHT_PX)
        table = scale.bar(panel.base_colour).tobytes()
        painter.drawImage(bar, QImage(table, 256, 1, QImage.Format.Format_RGB888))
        for value, text in scale.ticks(4 if width > 260 else 2).items():
            x = round(bar.left() + width * (value - scale.low) / (scale.high - scale.low))
            painter.drawLine(x, round(bar.bottom()), x, round(bar.bottom()) + 2)
            painter.drawText(QRectF(x - 50, bar.bottom() + 3, 100, line), Qt.AlignmentFlag.AlignHCenter, text)
        painter.setPen(self.palette().color(QPalette.ColorRole.PlaceholderText))
        if scale.clipped:
            painter.drawText(bar.adjusted(width + 3, -6, 14, 5), Qt.AlignmentFlag.AlignVCenter, "+")
        below = QRectF(bar.left() - 20, bar.bottom() + line + 4, width + 40, line)
        if not panel.has_gap:
            painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, panel.map.quantity)
            return
        painter.drawText(below, Qt.AlignmentFlag.AlignRight, panel.map.gap)
        left = below.right() - self.fontMetrics().horizontalAdvance(panel.map.gap) - 15
        painter.fillRect(
            QRectF(left, below.center().y() - 5, 10, 10),
            QColor(*scale.gap_colour(panel.base_colour).tolist()),
        )
        room = round(left - below.left()) - 6
        painter.drawText(
            below, self.fontMetrics().elidedText(panel.map.quantity, Qt.TextElideMode.ElideRight, room)
        )
