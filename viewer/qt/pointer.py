"""The mouse over the 3D views: moving the camera, reading values and picking."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from gazecast.analysis.core.arrays import Floats, length
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import RayCaster, ray_caster
from gazecast.viewer.qt.jobs import Jobs
from gazecast.viewer.qt.stage import Stage
from gazecast.viewer.state.session import Session

_ORBIT_DEG_PER_PX = 0.4
_CLICK_PX = 4
_PICK_RADIUS = 0.05  # In the camera's units of place.
_KEYS = (QEvent.Type.KeyPress, QEvent.Type.KeyRelease)


class Pick(NamedTuple):
    point: Floats
    triangle: int
    """Of the fine mesh."""


class Pointer(QObject):
    """Takes the place of VTK's own interaction, whose keys would close or restyle the scene."""

    read = Signal(str)
    """The values under the pointer, or nothing."""
    released = Signal()

    def __init__(self, stage: Stage, session: Session, jobs: Jobs) -> None:
        super().__init__(stage)
        self._stage, self._session, self._jobs = stage, session, jobs
        self.brush: Callable[[Pick | None, bool], object] | None = None
        """While set, it gets the surface under the pointer and whether the left button is down."""
        self._caster: tuple[Mesh, RayCaster] | None = None
        self._pressed_at = self._last = QPointF()
        stage.plotter.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.read.emit("")
        if not isinstance(event, QMouseEvent | QWheelEvent):
            return event.type() in _KEYS
        if (camera := self._session.camera) is None or self._session.content is None:
            return True
        left = Qt.MouseButton.LeftButton
        if isinstance(event, QWheelEvent):
            self._stage.keep_moving()
            self._session.camera = camera.zoomed(1.0015 ** event.angleDelta().y())
        elif event.type() == QEvent.Type.MouseButtonRelease:
            self.released.emit()
            if not self.brush and (event.position() - self._pressed_at).manhattanLength() < _CLICK_PX:
                self._select_fixation(event.position())
        elif event.type() == QEvent.Type.MouseButtonDblClick and not self.brush:
            if pick := self.pick(event.position()):
                self._session.camera = camera.panned(*camera.project(pick.point[None])[0])
        elif self.brush and event.buttons() in (left, Qt.MouseButton.NoButton):
            self.brush(self.pick(event.position()), event.buttons() == left)
        elif event.type() == QEvent.Type.MouseButtonPress:
            self._pressed_at = event.position()
        elif event.buttons():
            self._drag(event)
        else:
            self.read.emit(self._values_at(event.position()))
        self._last = event.position()
        return True

    def pick(self, position: QPointF) -> Pick | None:
        """The surface under a position. Nothing, until the ray caster has been built in the background."""
        content, camera, place = self._session.content, self._session.camera, self._place(position)
        if content is None or camera is None or place is None:
            return None
        mesh = content.surface.mesh
        if self._caster is None or self._caster[0] is not mesh:
            if "pointer" not in self._jobs.running:
                self._jobs.start(
                    "pointer",
                    "",
                    lambda _: (mesh, ray_caster(mesh)),
                    self._keep_caster,
                    owner=self,
                    quiet=True,
                )
            return None
        hits = self._caster[1].cast(np.array(camera.position), camera.ray(*place)[None])
        return Pick(hits.point[0], int(hits.triangle[0])) if hits.triangle[0] >= 0 else None

    def _keep_caster(self, caster: tuple[Mesh, RayCaster]) -> None:
        self._caster = caster
        self.read.emit(self._values_at(self._last))

    def _place(self, position: QPointF) -> tuple[float, float] | None:
        for view in self._stage.rectangles:
            if self._session.camera and view.contains(position.toPoint()):
                offset = (position - view.toRectF().center()) / self._session.camera.scale_px(
                    view.width(), view.height()
                )
                return offset.x(), -offset.y()
        return None

    def _drag(self, event: QMouseEvent) -> None:
        camera, step, view = self._session.camera, event.position() - self._last, self._stage.rectangles[0]
        assert camera is not None
        self._stage.keep_moving()
        if (
            event.buttons() & Qt.MouseButton.MiddleButton
            or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            or (event.buttons() & Qt.MouseButton.RightButton and not self.brush)
        ):
            step /= camera.scale_px(view.width(), view.height())
            self._session.camera = camera.panned(-step.x(), step.y())
        else:
            self._session.camera = camera.orbited(-_ORBIT_DEG_PER_PX * step.x(), _ORBIT_DEG_PER_PX * step.y())

    def _values_at(self, position: QPointF) -> str:
        content, pick = self._session.content, self.pick(position)
        if content is None or pick is None:
            return ""
        mesh = content.surface.mesh
        corners = mesh.triangles[pick.triangle]
        vertex = corners[np.argmin(length(mesh.vertices[corners] - pick.point))]
        parts = [
            "({:.4g}, {:.4g}, {:.4g})".format(*pick.point / content.study.surface(content.object_name).scale)
        ]
        for shown in (panel.map for panel in content.panels if panel.map.quantity):
            value = "" if np.isnan(shown.values[vertex]) else f"{shown.values[vertex]:.4g}"
            unit = f" {shown.quantity}" if " per " in shown.quantity else ""
            parts.append(f"{shown.title}: {value + unit if value else shown.gap}")
        return "     ".join(parts)

    def _select_fixation(self, position: QPointF) -> None:
        content, camera, place = self._session.content, self._session.camera, self._place(position)
        if content is None or camera is None or place is None:
            return
        gaze = content.gaze[content.gaze.points.landed]
        distances = length(camera.project(gaze.points.point) - place)
        near = np.flatnonzero(distances < _PICK_RADIUS)
        near = near[
            ray_caster(content.surface.mesh).visible(gaze.points.point[near], np.array(camera.position))
        ]
        self._session.selected_row = int(gaze.rows[near[np.argmin(distances[near])]]) if len(near) else None
