"""The widget that the 3D views are drawn on."""

from typing import Any

from PySide6.QtOpenGLWidgets import QOpenGLWidget
from pyvistaqt import QtInteractor


class Canvas(QtInteractor):  # type: ignore[misc]
    """It draws only after `update`, or at a new size.

    Qt also repaints it whenever a widget on top changes, as a button under the mouse does. That would cost a software
    renderer a whole frame.
    """

    _is_outdated = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.setUpdateBehavior(QOpenGLWidget.UpdateBehavior.PartialUpdate)  # Keeps the last picture.

    def update(self, *arguments: Any) -> None:
        self._is_outdated = True
        super().update(*arguments)

    def initializeGL(self) -> None:
        self._is_outdated = True
        super().initializeGL()

    def resizeGL(self, width: int, height: int) -> None:
        self._is_outdated = True
        super().resizeGL(width, height)

    def paintGL(self) -> None:
        if self._is_outdated:
            super().paintGL()
            self._is_outdated = False
