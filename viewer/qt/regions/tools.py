"""The brush, the lasso and the fill. Each turns the mouse into vertices of the chosen object."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF

from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.geometry.brush import brushed
from gazecast.analysis.geometry.creases import patch_around
from gazecast.viewer.qt.pointer import Pick, Pointer
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.lasso import lassoed

_LONGEST_JOIN = 0.15  # In diagonals. A longer step of the pointer has crossed a gap, and is not joined.
_RING = np.array([[np.cos(turn), np.sin(turn)] for turn in np.linspace(0, 2 * np.pi, 40, endpoint=False)])


class Canvas(NamedTuple):
    """What the tools work on."""

    pointer: Pointer
    set_line: Callable[[list[QPointF]], object]
    paint: Callable[[Ints], object]
    finish_stroke: Callable[[], object]
    paint_when_found: Callable[[Callable[[], Ints]], object]
    """A whole stroke, whose vertices are found in the background."""


class RegionTool:
    """A `Tool` of the pointer."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas

    def move(self, position: QPointF, is_down: bool) -> None:
        pass

    def release(self, position: QPointF) -> None:
        pass

    def abandon(self) -> None:
        self.canvas.set_line([])

    def _on_chosen(self, position: QPointF) -> Pick | None:
        pick = self.canvas.pointer.pick(position)
        return pick if pick and pick.is_on_chosen else None


class Brush(RegionTool):
    radius_percent = 4
    """Of the object's diagonal."""
    _last_point: Floats | None = None

    def move(self, position: QPointF, is_down: bool) -> None:
        pick = self._on_chosen(position)
        earlier, self._last_point = self._last_point, pick.point if pick and is_down else None
        if pick is None or (camera := pick.view.camera) is None:
            self.canvas.set_line([])
            return
        mesh = pick.body.mesh
        radius = self.radius_percent / 100 * mesh.diagonal
        ring = camera.project(pick.point + radius * _RING @ camera.frame[:2])
        self.canvas.set_line(self.canvas.pointer.positions_of(pick.view, ring))
        if is_down:
            if earlier is None or length(pick.point - earlier) > _LONGEST_JOIN * mesh.diagonal:
                earlier = pick.point
            eye, others = np.array(camera.position), pick.view.surroundings()
            self.canvas.paint(brushed(mesh, earlier, pick.point, radius, eye, others))

    def release(self, position: QPointF) -> None:
        self._last_point = None
        self.canvas.finish_stroke()

    def abandon(self) -> None:
        super().abandon()
        self.release(QPointF())


class Lasso(RegionTool):
    through = False

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._view: View | None = None
        self._line: list[QPointF] = []

    def move(self, position: QPointF, is_down: bool) -> None:
        self._view = (self._view or self.canvas.pointer.view_at(position)) if is_down else None
        if self._view:
            self._line.append(position)
            self.canvas.set_line(self._line)

    def release(self, position: QPointF) -> None:
        view, line, through = self._view, self._line, self.through
        self.abandon()
        if len(line) < 3 or view is None or view is not self.canvas.pointer.view_at(line[0]):
            return
        if view.bodies and (camera := view.camera):
            mesh, others, outline = (
                view.bodies[0].mesh,
                view.surroundings(),
                self.canvas.pointer.places_of(view, line),
            )
            self.canvas.paint_when_found(lambda: lassoed(mesh, camera, outline, others, through=through))

    def abandon(self) -> None:
        super().abandon()
        self._view, self._line = None, []


class Fill(RegionTool):
    crease_deg = 30

    def release(self, position: QPointF) -> None:
        self.canvas.pointer.once_ready(lambda: self._fill_at(position))

    def _fill_at(self, position: QPointF) -> None:
        if pick := self._on_chosen(position):
            mesh, triangle, crease_deg = pick.body.mesh, pick.triangle, self.crease_deg
            self.canvas.paint_when_found(lambda: patch_around(mesh, triangle, crease_deg))
