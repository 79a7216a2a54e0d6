"""The centre of the window: one to six linked 3D views."""

import math
import time
from typing import Any

from PySide6.QtCore import QRect, QSize, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.arrays import Floats
from gazecast.viewer.qt.canvas import Canvas
from gazecast.viewer.qt.gizmo import Gizmo, ScaleBar
from gazecast.viewer.qt.panel import PanelFrame
from gazecast.viewer.qt.placard import Placard
from gazecast.viewer.qt.widgets import label
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.look import MOST_PANELS
from gazecast.viewer.state.session import Session

_SMOOTH_FRAME_S = 1 / 100  # A machine that draws full detail this quickly needs no reduced mesh.
_REST_MS = 180
_SMALLEST = QSize(480, 340)
_PATIENCE_MS = 400  # A shorter wait needs no word.


class Stage(QWidget):
    drawn = Signal()
    """The views have been filled anew, so whatever was added to them must be too."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.plotter = Canvas(self, multi_samples=0, shape=(1, MOST_PANELS), border=False, lighting="none")
        self.plotter.setAcceptDrops(False)
        self._awaits_fitting = False
        self.setMinimumSize(_SMALLEST)
        self.views: list[View] = []
        """The views in use, in reading order."""
        self.frames: list[PanelFrame] = []
        self.rectangles: list[QRect] = []
        self.far_points: Floats | None = None
        """Points away from the mesh, such as eyes, that must not be clipped."""
        self._spare_views: list[View] = []
        self._full_frame_s, self._frame_started, self.moving = 1.0, 0.0, False
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._come_to_rest)
        self.gizmo, self.scale_bar = Gizmo(self, session), ScaleBar(self, session)
        self.loading, self.placard = label(role="floating"), Placard(self)
        self.loading.setParent(self)
        self.loading.hide()
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self.loading.show)
        for renderer in self.plotter.renderers:
            renderer.SetDraw(False)
        self._show_views(1)
        for event in ("StartEvent", "EndEvent"):
            self.plotter.render_window.AddObserver(event, self._time_frame)
        session.events.content.connect(self.show_content)
        session.events.camera.connect(self._aim)
        session.events.theme.connect(self._paint_background)
        session.events.selected_row.connect(self._mark_selected)

    def sizeHint(self) -> QSize:
        return QSize(900, 600)

    def redraw(self) -> None:
        """Draw once the event loop is free, however often this is called until then."""
        self.plotter.update()
        if self.rectangles and (content := self._session.content) and (camera := self.views[0].camera):
            box, units = self.rectangles[0], content.panels[0].map.field.surface.units
            self.gizmo.follow(camera)
            self.scale_bar.follow(camera.length_per_px(box.width(), box.height()), units, box.width())

    def say_loading(self, text: str) -> None:
        """What is on its way while the earlier picture stays. The empty text ends it."""
        if not text:
            self._patience.stop()
            self.loading.hide()
            return
        self.loading.setText(text)
        self.loading.adjustSize()
        self._place_overlays()
        if not self._patience.isActive():
            self._patience.start()

    def keep_moving(self) -> None:
        """Trade detail for speed until the calls stop."""
        self._rest.start()
        if self._full_frame_s > _SMOOTH_FRAME_S:
            self._set_moving(True)

    def shut_down(self) -> None:
        self._rest.stop()
        self._patience.stop()
        self.plotter.render_window.RemoveObservers("StartEvent")
        self.plotter.render_window.RemoveObservers("EndEvent")
        self.plotter.close()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The plotter draws a whole frame whenever it is resized, and a dock that opens resizes several times."""
        if not self.isVisible():
            self._fit_plotter()
        elif not self._awaits_fitting:
            self._awaits_fitting = True
            QTimer.singleShot(0, self, self._fit_plotter)

    def show_content(self) -> None:
        if (content := self._session.content) is None:
            self._show_views(1)
            self.views[0].clear()
            self._arrange()
            return
        self._show_views(len(content.panels))
        while len(self.frames) < len(content.panels):
            self.frames.append(PanelFrame(self, self._session, len(self.frames)))
            self.placard.raise_()
        for view, frame, panel in zip(self.views, self.frames, content.panels, strict=False):
            view.show(content, panel)
            frame.show(content)
        self._mark_selected()
        self._arrange()
        self.drawn.emit()

    def _fit_plotter(self) -> None:
        self._awaits_fitting = False
        if self.plotter.size() != self.size() and self.plotter.render_window is not None:
            if self._session.content:
                self.keep_moving()
            self._arrange()
            self.plotter.setGeometry(self.rect())

    def _show_views(self, count: int) -> None:
        while len(self._spare_views) < count:
            self._spare_views.append(View(self.plotter.renderers[len(self._spare_views)]))
        self.views = self._spare_views[:count]
        for view in self._spare_views:
            view.renderer.SetDraw(view in self.views)
        self._paint_background()

    def _arrange(self) -> None:
        width, height = max(self.width(), 1), max(self.height(), 1)
        content = self._session.content
        frames = self.frames[: len(self.views)] if content else []
        frame_px = frames[0].height_px if frames else 0
        # A single object counts as square, or the views would be rearranged from one object to the next.
        aspect = content.home.aspect if content and len(content.panels[0].exhibits) > 1 else 1.0
        rows, columns = _grid(len(self.views), width, height, frame_px, aspect)
        self.rectangles = []
        for index, view in enumerate(self.views):
            at_row, at = divmod(index, columns)
            across = min(columns, len(self.views) - at_row * columns)  # A short last row fills the width.
            left, right = (width * edge // across for edge in (at, at + 1))
            top, bottom = (height * edge // rows for edge in (at_row, at_row + 1))
            cell = QRect(left, top, right - left, bottom - top)
            inner = frames[index].place(cell) if frames else cell
            self.rectangles.append(inner)
            view.renderer.SetViewport(
                left / width, 1 - (inner.bottom() + 1) / height, right / width, 1 - inner.top() / height
            )
        for frame in self.frames[len(frames) :]:
            frame.place(None)
        self._place_overlays()
        self._aim()

    def _place_overlays(self) -> None:
        first = self.rectangles[0] if self.rectangles else self.rect()
        self.gizmo.move(self.width() - self.gizmo.width() - 4, first.top())
        self.scale_bar.move(8, first.bottom() - self.scale_bar.height() - 2)
        self.loading.move((self.width() - self.loading.width()) // 2, first.top() + 4)
        self.placard.setGeometry(self.rect())
        for part in (self.gizmo, self.scale_bar):
            part.setVisible(self._session.content is not None)

    def _aim(self) -> None:
        if camera := self._session.camera:
            for view, rectangle in zip(self.views, self.rectangles, strict=False):
                # Qt counts logical pixels, VTK physical ones.
                size = rectangle.size() * self.devicePixelRatioF()
                view.look_through(camera, size.width(), size.height(), self.far_points)
        self.redraw()

    def _mark_selected(self) -> None:
        if self._session.content:
            for view in self.views:
                view.select(self._session.content, self._session.selected_row)
            self.redraw()

    def _paint_background(self) -> None:
        for view in self.views:
            view.set_theme(self._session.theme)
        self._set_moving(self.moving)

    def _come_to_rest(self) -> None:
        """A finer texture, and then each large new shell, gets a frame. At once they stall a software renderer."""
        bodies = [body for view in self.views for body in view.bodies]
        sharpened = [body.sharpen_texture() for body in bodies]
        if any(sharpened) or any(body.sharpen_shell() for body in bodies[:-1]):
            self.redraw()
            self._rest.start()
        else:
            self._set_moving(False)

    def _set_moving(self, moving: bool) -> None:
        self.moving = moving
        for view in self.views:
            view.set_moving(moving)
            view.renderer.SetUseFXAA(not moving)
        self.redraw()

    def _time_frame(self, _: Any, event: str) -> None:
        if event == "StartEvent":
            self._frame_started = time.perf_counter()
        elif not self.moving:
            self._full_frame_s = time.perf_counter() - self._frame_started


def _grid(count: int, width_px: int, height_px: int, frame_px: int, aspect: float) -> tuple[int, int]:
    """The rows and columns in which objects come out largest, when each view loses `frame_px` of its height."""

    def object_px(grid: tuple[int, int]) -> float:
        rows, columns = grid
        return min(height_px / rows - frame_px, width_px / columns / aspect)

    return max(((rows, math.ceil(count / rows)) for rows in range(1, count + 1)), key=object_px)
