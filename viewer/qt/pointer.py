"""The mouse over the 3D views: moving the camera, reading values and picking."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from gazecast.analysis.core.arrays import Floats, length, unit
from gazecast.analysis.geometry.raycast import RayCaster, ray_caster
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.viewer.qt.jobs import Jobs
from gazecast.viewer.qt.stage import Stage
from gazecast.viewer.scene.body import Body
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.session import Session

_ORBIT_DEG_PER_PX = 0.4
_CLICK_PX = 4
_PICK_RADIUS = 0.05  # In the camera's units of place.
_TOOL_HINT = "Right-drag to turn · Shift-drag to move · wheel to zoom"
_KEYS = (QEvent.Type.KeyPress, QEvent.Type.KeyRelease)


class Pick(NamedTuple):
    view: View
    body: Body
    point: Floats
    """In that body's own frame."""
    triangle: int
    """Of the fine mesh."""

    @property
    def is_on_chosen(self) -> bool:
        return self.body is self.view.bodies[0]


class Tool(Protocol):
    """Something that takes over the left button."""

    def move(self, position: QPointF, is_down: bool) -> None: ...

    def release(self, position: QPointF) -> None: ...

    def abandon(self) -> None:
        """The mouse has gone elsewhere, perhaps while it was down."""


class Pointer(QObject):
    """Takes the place of VTK's own interaction, whose keys would close or restyle the scene."""

    read = Signal(str)
    """The values under the pointer, how to turn the object while a tool has the mouse, or nothing."""

    def __init__(self, stage: Stage, session: Session, jobs: Jobs) -> None:
        super().__init__(stage)
        self._stage, self._session, self._jobs = stage, session, jobs
        self.tool: Tool | None = None
        self._may_keep_tool: Callable[[], bool] = bool
        self._tool_is_down = False
        self._casters: dict[str, RayCaster] = {}
        self._waiting: Callable[[], object] | None = None
        self._pressed_at = self._last = QPointF()
        stage.plotter.installEventFilter(self)

    def hand_to(self, tool: Tool | None, may_keep: Callable[[], bool]) -> None:
        """Give the left button to a tool, or with None to the camera. `may_keep` is asked before each event."""
        self._abandon_tool()
        self.tool, self._may_keep_tool = tool, may_keep
        self._stage.plotter.setCursor(Qt.CursorShape.CrossCursor if tool else Qt.CursorShape.ArrowCursor)
        self.read.emit(_TOOL_HINT if tool else "")
        if tool:
            self._has_casters()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.read.emit(_TOOL_HINT if self.tool else "")
            self._abandon_tool()
        if not isinstance(event, QMouseEvent | QWheelEvent):
            return event.type() in _KEYS
        if (camera := self._session.camera) is None or self._session.content is None:
            return True
        if isinstance(event, QWheelEvent):
            self._abandon_tool()
            self._stage.keep_moving()
            self._session.camera = camera.zoomed(1.0015 ** event.angleDelta().y())
        elif self.tool and self._may_keep_tool():
            self._use_tool(self.tool, event)
        elif event.type() == QEvent.Type.MouseButtonRelease:
            if (event.position() - self._pressed_at).manhattanLength() < _CLICK_PX:
                self.once_ready(functools.partial(self._click, event.position()))
        elif event.type() == QEvent.Type.MouseButtonDblClick:
            if (pick := self.pick(event.position())) and pick.view.camera:
                point = transformed(pick.body.transform, pick.point)
                self._session.camera = camera.panned(*pick.view.camera.project(point[None])[0])
        elif event.type() == QEvent.Type.MouseButtonPress:
            self._pressed_at = event.position()
        elif event.buttons():
            self._drag(event)
        else:
            self._hover(event.position())
        self._last = event.position()
        return True

    def _use_tool(self, tool: Tool, event: QMouseEvent) -> None:
        """Only a press of the left button alone starts it. Other drags move the camera."""
        if event.type() == QEvent.Type.MouseButtonRelease:
            was_down, self._tool_is_down = self._tool_is_down, False
            if was_down:
                tool.release(event.position())
        elif event.type() != QEvent.Type.MouseMove:
            self._abandon_tool()
            is_plain = not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._tool_is_down = is_plain and event.buttons() == Qt.MouseButton.LeftButton
            if self._tool_is_down:
                tool.move(event.position(), True)
        elif event.buttons() and not self._tool_is_down:
            self._drag(event)
        else:
            if self._tool_is_down and not event.buttons():  # Something else took the release.
                self._abandon_tool()
            tool.move(event.position(), self._tool_is_down)

    def _abandon_tool(self) -> None:
        self._tool_is_down = False
        if self.tool:
            self.tool.abandon()

    def view_at(self, position: QPointF) -> View | None:
        boxes = zip(self._stage.views, self._stage.rectangles, strict=False)
        return next((view for view, box in boxes if box.contains(position.toPoint())), None)

    def places_of(self, view: View, positions: Sequence[QPointF]) -> Floats:
        """Positions on the screen as places in a view's picture."""
        centre, scale = self._picture_of(view)
        return np.asarray((np.array([(at.x(), at.y()) for at in positions]) - centre) / scale)

    def positions_of(self, view: View, places: Floats) -> list[QPointF]:
        centre, scale = self._picture_of(view)
        return [QPointF(x, y) for x, y in centre + places * scale]

    def _picture_of(self, view: View) -> tuple[Floats, Floats]:
        """Its middle on the screen, and the pixels per unit of place, rightwards and upwards."""
        box, camera = self._stage.rectangles[self._stage.views.index(view)].toRectF(), self._session.camera
        assert camera is not None
        scale_px = camera.scale_px(box.width(), box.height())
        return np.array([box.center().x(), box.center().y()]), np.array([scale_px, -scale_px])

    def pick(self, position: QPointF) -> Pick | None:
        """The foremost surface under a position. Nothing, until the ray casters have been built in the background."""
        if (found := self._place(position)) is None or not self._has_casters():
            return None
        (view, place), picks = found, {}
        if (camera := view.camera) is None:
            return None
        for body in view.bodies:
            inverse = np.linalg.inv(body.transform)
            eye, direction = (
                transformed(inverse, np.array(camera.position)),
                inverse[:3, :3] @ camera.ray(*place),
            )
            hits = self._casters[body.mesh.digest].cast(eye, unit(direction)[None])
            if hits.triangle[0] >= 0:
                distance = float(length(transformed(body.transform, hits.point[0]) - camera.position))
                picks[distance] = Pick(view, body, hits.point[0], int(hits.triangle[0]))
        return picks[min(picks)] if picks else None

    def once_ready(self, act: Callable[[], object]) -> None:
        """Act on a click as soon as `pick` can answer, unless the views show something else by then."""
        shown = self._session.content, self._session.camera, self.tool

        def attempt() -> None:
            now = self._session.content, self._session.camera, self.tool
            if not all(map(operator.is_, shown, now)):
                return
            if self._has_casters():
                act()
            else:
                self._waiting = attempt

        attempt()

    def _has_casters(self) -> bool:
        meshes = {body.mesh.digest: body.mesh for view in self._stage.views for body in view.bodies}
        if meshes.keys() <= self._casters.keys():
            return True
        if "pointer" not in self._jobs.running:
            self._jobs.start(
                "pointer",
                "",
                lambda _: {digest: ray_caster(mesh) for digest, mesh in meshes.items()},
                self._keep_casters,
                owner=self,
                quiet=True,
            )
        return False

    def _keep_casters(self, casters: dict[str, RayCaster]) -> None:
        self._casters, waiting, self._waiting = casters, self._waiting, None
        if waiting:
            waiting()
        elif not self.tool:
            self._hover(self._last)

    def _place(self, position: QPointF) -> tuple[View, tuple[float, float]] | None:
        """The view at a position, and the place in its picture."""
        if self._session.camera is None or (view := self.view_at(position)) is None:
            return None
        right, up = self.places_of(view, [position])[0]
        return view, (right, up)

    def _drag(self, event: QMouseEvent) -> None:
        camera, step, view = self._session.camera, event.position() - self._last, self._stage.rectangles[0]
        assert camera is not None
        self._stage.keep_moving()
        if (
            event.buttons() & Qt.MouseButton.MiddleButton
            or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            or (event.buttons() & Qt.MouseButton.RightButton and not self.tool)
        ):
            step /= camera.scale_px(view.width(), view.height())
            self._session.camera = camera.panned(-step.x(), step.y())
        else:
            self._session.camera = camera.orbited(-_ORBIT_DEG_PER_PX * step.x(), _ORBIT_DEG_PER_PX * step.y())

    def _hover(self, position: QPointF) -> None:
        pick = self.pick(position)
        can_choose = pick is not None and not pick.is_on_chosen
        self._stage.plotter.setCursor(
            Qt.CursorShape.PointingHandCursor if can_choose else Qt.CursorShape.ArrowCursor
        )
        self.read.emit(self._values_at(pick) if pick else "")

    def _values_at(self, pick: Pick) -> str:
        if (content := self._session.content) is None:
            return ""
        name, mesh = pick.body.exhibit.name, pick.body.mesh
        corners = mesh.triangles[pick.triangle]
        vertex = corners[np.argmin(length(mesh.vertices[corners] - pick.point))]
        place = "({:.4g}, {:.4g}, {:.4g})".format(*pick.point / pick.body.exhibit.map.field.surface.scale)
        parts = [f"{name} {place}" if len(pick.view.bodies) > 1 else place]
        maps = (exhibit.map for panel in content.panels for exhibit in panel.exhibits if exhibit.name == name)
        for shown in (shown for shown in maps if shown.quantity):
            value = shown.values[vertex]
            number = f"{value:.4g} {shown.quantity}" if " per " in shown.quantity else f"{value:.4g}"
            parts.append(f"{shown.title}: {shown.gap if np.isnan(value) else number}")
        return "     ".join(parts)

    def _click(self, position: QPointF) -> None:
        """It chooses another object, or a fixation on the chosen one."""
        if (pick := self.pick(position)) and not pick.is_on_chosen:
            self._session.object_name = pick.body.exhibit.name
        elif found := self._place(position):
            self._select_fixation(*found)

    def _select_fixation(self, view: View, place: tuple[float, float]) -> None:
        content, camera = self._session.content, view.camera
        if content is None or camera is None:
            return
        gaze = content.gaze[content.gaze.points.landed]
        distances = length(camera.project(gaze.points.point) - place)
        near = np.flatnonzero(distances < _PICK_RADIUS)
        viewpoint = Viewpoint(np.array(camera.position), view.surroundings())
        near = near[viewpoint.sees(content.surface.mesh, gaze.points.point[near])]
        self._session.selected_row = int(gaze.rows[near[np.argmin(distances[near])]]) if len(near) else None
