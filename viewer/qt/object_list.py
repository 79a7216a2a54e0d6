"""The list of a study's objects, each with a small picture."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QIcon, QImage, QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.theme import icon
from gazecast.viewer.qt.widgets import tip

_TILE_PICTURE_PX, _ROW_PICTURE_PX = 50, 34
_NARROWEST_TILE_PX, _WIDEST_TILE_PX = 56, 90
_PADDING_PX = 10
_PAUSE_MS = 150


class ObjectList(QListWidget):
    """Short names stand under their pictures, in tiles, and long ones beside them.

    Only the pictures in sight are made, one at a time, and never while the views wait for theirs.
    """

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._study = services, services.session.study
        self._lacking: set[str] = set()
        self._name_px, self._is_compact = 0, False
        self.setUniformItemSizes(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QListWidget::item { padding: 2px 0; border-radius: 4px; }")
        self._soon = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._soon.timeout.connect(self._draw_next)
        self.verticalScrollBar().valueChanged.connect(lambda _: self._soon.start())
        services.session.events.content.connect(self._draw_next)

    def set_study(self, study: Study) -> None:
        """If it is the same one read again, the pictures stay until new ones have come."""
        is_same = self._study is not None and (self._study.path, self._study.objects) == (
            study.path,
            study.objects,
        )
        self._study, self._lacking = study, set(study.objects)
        self._is_compact = len(study.fixations) > 0
        if not is_same:
            with QSignalBlocker(self):
                self.clear()
                waiting = icon("cube-outline")
                for name in study.objects:
                    QListWidgetItem(waiting, name, self).setToolTip(tip(name))
        self._name_px = max(map(self.fontMetrics().horizontalAdvance, study.objects)) + _PADDING_PX
        self._arrange()
        self._soon.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()
        self._soon.start()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._soon.start()

    def _arrange(self) -> None:
        room_px = self.width() - 2 * self.frameWidth() - self.verticalScrollBar().sizeHint().width() - 2
        if are_tiles := self._name_px <= _WIDEST_TILE_PX:
            across = max(1, room_px // max(self._name_px, _NARROWEST_TILE_PX))
            picture_px = _TILE_PICTURE_PX
            cell = QSize(room_px // across, picture_px + self.fontMetrics().height() + _PADDING_PX)
        else:
            across, picture_px, cell = 1, _ROW_PICTURE_PX, QSize(room_px, _ROW_PICTURE_PX + 4)
        self.setViewMode(QListWidget.ViewMode.IconMode if are_tiles else QListWidget.ViewMode.ListMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setIconSize(QSize(picture_px, picture_px))
        self.setGridSize(cell)
        for at in range(self.count()):
            self.item(at).setSizeHint(cell)
        self.verticalScrollBar().setSingleStep(cell.height() // 3)
        # Few objects leave their room to the observers.
        all_px = -(-self.count() // across) * cell.height() + 6
        self.setMinimumHeight(cell.height() + 6)
        self.setMaximumHeight(all_px if self._is_compact else max(all_px, self.screen().size().height()))

    def _draw_next(self) -> None:
        jobs, study = self._services.jobs, self._study
        if study is None or not self._lacking or "thumbnail" in jobs.running or not self.isVisible():
            return
        if "content" in jobs.running:
            self._soon.start()
            return
        items = (self.item(at) for at in range(self.count()))
        in_sight = (
            item.text() for item in items if self.visualItemRect(item).intersects(self.viewport().rect())
        )
        if (name := next((name for name in in_sight if name in self._lacking), None)) is None:
            return

        def work(_: Progress) -> Array:
            from gazecast.viewer.state.thumbnails import thumbnail

            return thumbnail(study, name)

        def show(picture: QIcon, problem: str = "") -> None:
            if study is self._study:
                self._lacking.discard(name)
                item = self.item(study.objects.index(name))
                item.setIcon(picture)
                item.setToolTip(tip(problem or name))
            self._draw_next()

        # It outlives its study, so that its end starts the next study's pictures.
        jobs.start(
            "thumbnail", "", work, lambda pixels: show(_as_icon(pixels)),
            lambda problem: show(icon("alert-outline"), problem), owner=self, outlives_study=True, quiet=True,
        )  # fmt: skip


def _as_icon(pixels: Array) -> QIcon:
    height, width, _ = pixels.shape
    image = QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888_Premultiplied).copy()
    made, picture = QIcon(), QPixmap.fromImage(image)
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Qt would tint the chosen one.
        made.addPixmap(picture, mode)
    return made
