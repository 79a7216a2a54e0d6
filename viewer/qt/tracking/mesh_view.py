"""A video frame with an object's outline, in which the mesh can be taken in hand."""

from typing import Literal

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent

from gazecast.analysis.core.arrays import Floats, length
from gazecast.viewer.qt.tracking.picture import PictureView, image_of, polygon_of
from gazecast.viewer.state.held_mesh import HeldMesh

OUTLINE, LOOSE = "#00dcff", "#ffd23f"
_RING_RADII, _RING_GRIP_PX = 1.15, 9
_WHEEL_REST_MS = 350

_Grip = Literal["move", "turn", "roll"]


class MeshView(PictureView):
    """While no mesh is in hand, the mouse zooms and moves the picture."""

    grabbed = Signal()
    let_go = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.mesh: HeldMesh | None = None
        self.in_hand, self._colour = False, OUTLINE
        self._outline: list[Floats] = []
        self._ghost, self._ghost_box = QImage(), QRectF()
        self._grip: _Grip | None = None
        self._last_px = np.zeros(2)
        self._wheel_rest = QTimer(self, singleShot=True, interval=_WHEEL_REST_MS)
        self._wheel_rest.timeout.connect(self.let_go)

    def show_mesh(self, mesh: HeldMesh | None, colour: str = OUTLINE, *, in_hand: bool = False) -> None:
        self.mesh, self._colour, self.in_hand = mesh, colour, in_hand and mesh is not None
        self._outline, self._ghost = mesh.outline() if mesh else [], QImage()
        if mesh and in_hand:
            pixels, box = mesh.ghost()
            self._ghost, self._ghost_box = image_of(pixels), QRectF(*box)
        else:
            self._grip = None
            self._wheel_rest.stop()
            self.unsetCursor()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        placing = self.placing()
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            if self.mesh and self.in_hand:
                painter.setOpacity(1.0 if self._colour == LOOSE else 0.45)
                painter.drawImage(placing.mapRect(self._ghost_box), self._ghost)
                painter.setOpacity(1.0)
                radius = _RING_RADII * self.mesh.radius_px * placing.m11()
                for pen in (QPen(QColor(0, 0, 0, 110), 4), QPen(QColor("white"), 2, Qt.PenStyle.DashLine)):
                    painter.setPen(pen)
                    painter.drawEllipse(placing.map(QPointF(*self.mesh.centre_px)), radius, radius)
            painter.setPen(QPen(QColor(self._colour), 2))
            for line in self._outline:
                painter.drawPolyline(placing.map(polygon_of(line)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.in_hand:
            super().mousePressEvent(event)
            return
        self._last_px = self._pixel(event)
        is_left = event.button() == Qt.MouseButton.LeftButton
        self._grip = self._grip_at(self._last_px) if is_left else "turn"
        self._wheel_rest.stop()
        self.grabbed.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not (self.mesh and self.in_hand):
            super().mouseMoveEvent(event)
            return
        pixel = self._pixel(event)
        if self._grip is None:
            shapes = Qt.CursorShape
            cursors = {
                "move": shapes.SizeAllCursor,
                "turn": shapes.OpenHandCursor,
                "roll": shapes.CrossCursor,
            }
            self.setCursor(cursors[self._grip_at(pixel)])
            return
        if self._grip == "move":
            mesh = self.mesh.moved(pixel - self._last_px)
        elif self._grip == "turn":
            mesh = self.mesh.turned(pixel - self._last_px)
        else:
            mesh = self.mesh.rolled(self._last_px, pixel)
        self._last_px = pixel
        self.show_mesh(mesh, LOOSE, in_hand=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self.in_hand:
            super().mouseReleaseEvent(event)
        elif self._grip:
            self._grip = None
            self.let_go.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not (self.mesh and self.in_hand) or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self.grabbed.emit()
        self.show_mesh(self.mesh.nearer(1.0005 ** event.angleDelta().y()), LOOSE, in_hand=True)
        self._wheel_rest.start()

    def _pixel(self, event: QMouseEvent) -> Floats:
        point = self.placing().inverted()[0].map(event.position())
        return np.array([point.x(), point.y()])

    def _grip_at(self, pixel: Floats) -> _Grip:
        assert self.mesh is not None
        outside_px = length(pixel - self.mesh.centre_px) - _RING_RADII * self.mesh.radius_px
        if abs(outside_px) * self.placing().m11() <= _RING_GRIP_PX:
            return "roll"
        return "turn" if outside_px > 0 else "move"
