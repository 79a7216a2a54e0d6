"""What lies over the 3D views to find one's way by: the mesh file's axes, and a scale bar."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from gazecast.analysis.geometry.upright import AXES, Axis, axis_vector
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import BLUE, GREEN, VERMILION
from gazecast.viewer.state.session import Session
from gazecast.viewer.state.sides import camera_along

_COLOURS = {"x": VERMILION, "y": GREEN, "z": BLUE}
_ARM_PX, _TIP_PX = 24, 8
_LONGEST_BAR_PX = 110


class Gizmo(QWidget):
    """A click on the tip of an axis looks from there."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, visible=False)
        self._session = session
        self.tips: dict[Axis, QPointF] = {}
        """From the farthest to the nearest."""
        side_px = 2 * (_ARM_PX + _TIP_PX + 2)
        self.setFixedSize(side_px, side_px)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("The mesh file's axes. Click one to look from there, and again for the other side.")

    def follow(self, camera: Camera) -> None:
        frame, middle = camera.frame, QRectF(self.rect()).center()
        seen = {axis: frame @ axis_vector(axis) for axis in AXES}
        tips = {
            axis: middle + QPointF(seen[axis][0], -seen[axis][1]) * _ARM_PX
            for axis in sorted(AXES, key=lambda axis: -seen[axis][2])
        }
        if tips != self.tips:
            self.tips = tips
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(10)
            font.setBold(True)
            painter.setFont(font)
            for axis, tip in self.tips.items():
                colour, is_positive = QColor(_COLOURS[axis[-1]]), len(axis) == 1
                painter.setPen(QPen(colour, 2 if is_positive else 1))
                if not is_positive:
                    painter.setBrush(QColor(self._session.theme.scene))
                    painter.drawEllipse(tip, _TIP_PX - 2, _TIP_PX - 2)
                    continue
                painter.drawLine(QRectF(self.rect()).center(), tip)
                painter.setBrush(colour)
                painter.drawEllipse(tip, _TIP_PX - 1, _TIP_PX - 1)
                painter.setPen(Qt.GlobalColor.white)
                box = QRectF(tip.x() - _TIP_PX, tip.y() - _TIP_PX, 2 * _TIP_PX, 2 * _TIP_PX)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, axis.upper())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        session = self._session
        hit = [
            axis for axis, tip in self.tips.items() if QLineF(tip, event.position()).length() <= _TIP_PX + 2
        ]
        if hit and session.content:
            session.camera = camera_along(session.content, axis_vector(hit[-1]), session.camera)


class ScaleBar(QWidget):
    """It is true at the depth of the point that the camera turns about."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, visible=False)
        self._session = session
        self.text, self.length_px = "", 0.0
        self.setFixedSize(_LONGEST_BAR_PX + 30, self.fontMetrics().height() + 8)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def follow(self, length_per_px: float, units: str, view_width_px: int) -> None:
        longest = length_per_px * min(_LONGEST_BAR_PX, max(view_width_px / 4, 20))
        power = 10.0 ** math.floor(math.log10(longest))
        length = power * max((step for step in (2, 5) if step * power <= longest), default=1)
        number = np.format_float_positional(length, 1, fractional=False, trim="-")
        shown = f"{number} {units or ('unit' if length == 1 else 'units')}", round(length / length_per_px, 1)
        if shown != (self.text, self.length_px):
            self.text, self.length_px = shown
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, level = self._session.theme, self.height() - 4
        with QPainter(self) as painter:
            # A backing keeps it readable where the object passes behind it.
            backing = QColor(theme.scene)
            backing.setAlpha(190)
            width_px = max(self.length_px, self.fontMetrics().horizontalAdvance(self.text))
            painter.fillRect(QRectF(0, 0, width_px + 6, self.height()), backing)
            painter.fillRect(QRectF(3, level, self.length_px, 2), QColor(theme.muted))
            painter.setPen(QColor(theme.muted))
            painter.drawText(self.rect().adjusted(3, 0, 0, 0), Qt.AlignmentFlag.AlignTop, self.text)
