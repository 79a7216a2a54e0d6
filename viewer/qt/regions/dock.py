"""The dock in which regions are painted and measured."""

from collections.abc import Callable

import numpy as np
import polars as pl
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QListWidgetItem, QSlider, QWidget

from gazecast.analysis.core.arrays import Floats, length
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.geometry.brush import brushed
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.stats.visit_results import VisitResult
from gazecast.viewer.qt.pointer import Pick
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import column, icon_button, label, name_list, row
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.state.colours import region_colour, rgb, tinted
from gazecast.viewer.state.region_editor import RegionEditor

_LONGEST_JOIN = 0.15  # In diagonals. A longer step of the pointer has crossed a gap, and is not joined.
_HINT = "Drag to paint, right-drag to turn. Double-click a name to change it. Every stroke is saved."


class RegionsDock(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session = services, services.session
        self._editors: dict[tuple[object, ...], RegionEditor] = {}
        self.editor: RegionEditor | None = None
        self._last_point: Floats | None = None
        self._ring = Shape(services.stage.views[0].renderer, lighting=False, line_width=2)
        self.names = name_list()
        self.names.setMaximumHeight(110)
        self.names.itemChanged.connect(self._rename)
        self.tools = {
            "turn": icon_button("cursor-default-outline", "Turn the object"),
            "paint": icon_button("brush", "Paint"),
            "erase": icon_button("eraser", "Erase"),
        }
        group = QButtonGroup(self)
        for tool in self.tools.values():
            tool.setCheckable(True)
            group.addButton(tool)
        self.tools["turn"].setChecked(True)
        group.buttonToggled.connect(lambda *_: self._arm())
        self.size_percent = QSlider(Qt.Orientation.Horizontal)
        self.size_percent.setRange(1, 20)
        self.size_percent.setValue(4)
        self.size_percent.setToolTip("The brush's radius")
        self.add_button = icon_button("plus", "New region", self.add)
        self._remove = icon_button(
            "delete-outline",
            "Delete this region",
            lambda: self._edit(lambda editor: editor.remove(self._current())),
        )
        self._undo, self._redo = (
            icon_button("undo", "Undo (Ctrl+Z)", self.undo),
            icon_button("redo", "Redo (Ctrl+Shift+Z)", self.redo),
        )
        self._hint = label(_HINT, "muted", wrap=True)
        self.results = ResultView(services, "regions", self._measure)
        self._tables = [self.results.add_table(title) for title in ("Means", "Per observer", "Transitions")]
        tools = row(
            *self.tools.values(),
            self.size_percent,
            self._undo,
            self._redo,
            self.add_button,
            self._remove,
            grow=self.size_percent,
        )
        self.setLayout(column(tools, self.names, self._hint, self.results, margin=6, grow=self.results))
        services.stage.drawn.connect(self._follow_content)
        services.pointer.released.connect(self._finish_stroke)

    def begin(self) -> None:
        """Show the regions, and take up the brush if there are none yet."""
        look = self._session.look
        self._session.look = look.changed(appearance=look.appearance.changed(regions=True))
        if self.editor and not self.editor.regions:
            self.tools["paint"].setChecked(True)

    def add(self) -> None:
        self._edit(RegionEditor.add)
        self.names.setCurrentRow(self.names.count() - 1)
        self.tools["paint"].setChecked(True)

    def undo(self) -> None:
        self._edit(RegionEditor.undo)

    def redo(self) -> None:
        self._edit(RegionEditor.redo)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_content()

    def hideEvent(self, event: QHideEvent) -> None:
        self.put_brush_down()

    def put_brush_down(self) -> None:
        self._finish_stroke()
        self.tools["turn"].setChecked(True)

    def _follow_content(self) -> None:
        self._finish_stroke()
        content, self.editor = self._session.content, None
        if content is not None and self.isVisible():
            key = content.study.path, content.object_name, content.surface.mesh.digest
            self._editors = {other: kept for other, kept in self._editors.items() if other[0] == key[0]}
            if key not in self._editors:
                self._editors[key] = RegionEditor(content.study, content.object_name)
            self.editor = self._editors[key]
            self._list_regions()
            self._measure()

    def _arm(self) -> None:
        painting = not self.tools["turn"].isChecked()
        self._services.pointer.brush = self._brush if painting else None
        self._services.stage.plotter.setCursor(
            Qt.CursorShape.CrossCursor if painting else Qt.CursorShape.ArrowCursor
        )
        self._ring.show(False)
        if painting:
            self.begin()

    def _current(self) -> str:
        return (
            str(self.names.currentItem().data(Qt.ItemDataRole.UserRole)) if self.names.count() else "Region 1"
        )

    def _brush(self, pick: Pick | None, is_down: bool) -> None:
        content, editor, stage = self._session.content, self.editor, self._services.stage
        camera = pick.view.camera if pick else None
        earlier, self._last_point = self._last_point, pick.point if pick and is_down else None
        if pick is None or content is None or camera is None or editor is None:
            self._ring.show(False)
            stage.redraw()
            return
        radius, turn = self.size_percent.value() / 100 * editor.mesh.diagonal, np.linspace(0, 2 * np.pi, 41)
        right, up, forward = camera.frame
        circle = pick.point + radius * (np.outer(np.cos(turn), right) + np.outer(np.sin(turn), up) - forward)
        self._ring.set_segments(circle[:-1], circle[1:], rgb(region_colour(max(self.names.currentRow(), 0))))
        if is_down:
            joined = (
                earlier is not None and length(pick.point - earlier) < _LONGEST_JOIN * editor.mesh.diagonal
            )
            start = earlier if joined and earlier is not None else pick.point
            vertices = brushed(
                editor.mesh, start, pick.point, radius, np.array(camera.position), pick.view.surroundings()
            )
            editor.paint(self._current(), vertices, erase=self.tools["erase"].isChecked())
            for view, panel in zip(stage.views, content.panels, strict=True):
                view.bodies[0].set_layer(tinted(panel.layer, editor.regions.values()))
        stage.keep_moving()
        stage.redraw()

    def _finish_stroke(self) -> None:
        self._last_point = None
        if self.editor and self.editor.in_stroke:
            self._edit(RegionEditor.finish_stroke)

    def _rename(self, item: QListWidgetItem) -> None:
        old, new = item.data(Qt.ItemDataRole.UserRole), item.text()
        QTimer.singleShot(
            0, self, lambda: self._edit(lambda editor: editor.rename(old, new))
        )  # Once the item is let go.

    def _edit(self, change: Callable[[RegionEditor], object]) -> None:
        if self.editor is None:
            return
        try:
            change(self.editor)
        except GazecastError as error:
            self._services.show_error(str(error))
        self._list_regions()
        self._services.refresh()

    def _list_regions(self) -> None:
        assert self.editor is not None
        regions, current = self.editor.regions, max(self.names.currentRow(), 0)
        if self.names.state() != self.names.State.EditingState:
            with QSignalBlocker(self.names):
                self.names.clear()
                for at, name in enumerate(regions):
                    item = QListWidgetItem(name, self.names)
                    item.setData(Qt.ItemDataRole.UserRole, name)
                    item.setData(Qt.ItemDataRole.DecorationRole, QColor(region_colour(at)))
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                self.names.setCurrentRow(min(current, len(regions) - 1))
        for button, enabled in (
            (self._undo, self.editor.can_undo),
            (self._redo, self.editor.can_redo),
            (self._remove, bool(regions)),
        ):
            button.setEnabled(enabled)
        hint, path = _HINT, self.editor.path
        if path.exists() and not path.is_relative_to(self.editor.study.path):
            hint += f" They cannot go into the study, and are kept in {path.parent}."
        self._hint.setText(hint)

    def _measure(self) -> None:
        study, look = self._services.study, self._session.look

        def show(result: VisitResult | str) -> None:
            found = (
                [pl.DataFrame()] * 3
                if isinstance(result, str)
                else [result.summary, result.table, result.transitions]
            )
            self.results.verdict.setText(result if isinstance(result, str) else result.verdict)
            self.results.caption.setText("" if isinstance(result, str) else result.caption)
            for view, table in zip(self._tables, found, strict=True):
                view.set_table(table)

        self._services.jobs.start(
            "painting",
            "Measuring regions",
            lambda progress: measure_regions(study, look.parameters, look.selection, progress),
            show,
            show,
            owner=self,
        )
