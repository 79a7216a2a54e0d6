"""A plot in a dock. Matplotlib needs tenths of a second for one, so it draws in the background."""

from collections.abc import Callable
from typing import Any

from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gazecast.analysis.core.arrays import Array
from gazecast.viewer.plots.style import Draw, rendered
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import follow


class PlotCanvas(QWidget):
    """Shows what a `Draw` function draws, in the window's theme. The function must not touch widgets."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self.setMinimumSize(220, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._session, self._jobs, self._key = services.session, services.jobs, f"plot {id(self)}"
        self.drawing: Draw | None = None
        self.figure = Figure()
        """The one on screen."""
        self._image, self._outdated = QImage(), False
        self._clicked: Callable[[Any], object] = lambda event: None
        follow(self, self._session.events.theme, lambda: self.plot(self.drawing))

    def plot(self, drawing: Draw | None) -> None:
        """A hidden canvas draws when it is next shown."""
        self.drawing, self._outdated = drawing, True
        if drawing is None or not self.isVisible():
            self._image = QImage()
        self.update()

    def on_click(self, clicked: Callable[[Any], object]) -> None:
        """Call back with Matplotlib's event for each click inside some axes."""
        self._clicked = clicked

    def sizeHint(self) -> QSize:
        return QSize(640, 480)

    def resizeEvent(self, event: Any) -> None:
        self._outdated = True  # A plot chooses its arrangement and font size by the room that it has.

    def paintEvent(self, event: QPaintEvent) -> None:
        self._render()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self._session.theme.base)
            painter.drawImage(self.rect(), self._image)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._image.isNull() and event.button() == Qt.MouseButton.LeftButton:
            x, y = event.position().x() / self.width(), 1 - event.position().y() / self.height()
            click = MouseEvent(
                "button_press_event", self.figure.canvas, *self.figure.transFigure.transform((x, y))
            )
            if click.inaxes:
                self._clicked(click)

    def _render(self) -> None:
        """One picture at a time. While a slider moves, each finished one shows before the next starts."""
        if not self._outdated or self.drawing is None or self._key in self._jobs.running:
            return
        drawing, theme, self._outdated = self.drawing, self._session.theme, False
        size_px, density = (self.width(), self.height()), self.devicePixelRatioF()
        self._jobs.start(
            self._key,
            "",
            lambda _: rendered(drawing, theme, size_px, density),
            self._show,
            owner=self,
            outlives_study=True,
            quiet=True,
        )

    def _show(self, picture: tuple[Figure, Array]) -> None:
        if self.drawing is not None:
            self.figure, pixels = picture
            height, width = pixels.shape[:2]
            self._image = QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888).copy()
            self._render()
            self.update()
