"""The dock in which regions are marked and measured."""

import itertools
from collections.abc import Callable
from functools import partial

import polars as pl
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import QListWidgetItem, QWidget

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import GazecastError, counted, listed
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.stats.visit_results import VisitResult
from gazecast.analysis.study.region_exchange import ImportedRegions, overwritten
from gazecast.viewer.qt.pane import Holder
from gazecast.viewer.qt.regions.exchange import ExportButton, ImportButton
from gazecast.viewer.qt.regions.overlay import ToolOverlay
from gazecast.viewer.qt.regions.toolbox import Toolbox
from gazecast.viewer.qt.regions.tools import Canvas
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import column, follow, icon_button, label, name_list, row
from gazecast.viewer.state.colours import region_colour, tinted
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.region_editor import RegionEdit, RegionEditor

_HINT = "Every change is saved, and Ctrl+Z takes it back. Double-click a name to change it."
_NAME = Qt.ItemDataRole.UserRole


class RegionsDock(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session = services, services.session
        self.editor: RegionEditor | None = None
        self._study_path = services.study.path
        self._stroke_numbers = itertools.count()
        self.overlay = ToolOverlay(services.stage)
        self.toolbox = Toolbox(
            Canvas(
                services.pointer,
                self.overlay.set_line,
                self._paint,
                self._finish_stroke,
                self._paint_when_found,
            )
        )
        self.names = name_list()
        self.names.setFixedHeight(5 * self.fontMetrics().height() + 16)
        self.add_button = icon_button("plus", "New region", self.add)
        self._remove = icon_button(
            "delete-outline",
            "Delete this region",
            lambda: self._edit(lambda editor: editor.remove(self._current)),
        )
        for made, text in ((self.add_button, "New"), (self._remove, "Delete")):
            made.setText(text)
            made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.import_button, self.export_button = ImportButton(services, self._merge), ExportButton(services)
        self._hint = label(_HINT, "muted", wrap=True)
        self._hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.results = ResultView(services, "regions", self._measure)
        self._tables = [
            self.results.add_table("Means"),
            self.results.add_table("Per observer"),
            self.results.add_table("Transitions", empty="Nobody's gaze moved into or out of a region."),
        ]
        buttons = row(self.add_button, self._remove, None, self.import_button, self.export_button)
        editing = column(self.toolbox, self.names, buttons, self._hint, margin=6)
        results = Holder()  # Or its wrapping text would claim the room of the list and the buttons.
        results.hold(self.results)
        self.setLayout(column(editing, results, grow=results))
        self.names.itemChanged.connect(self._rename)
        self.names.currentRowChanged.connect(self._name_tool)
        self.toolbox.changed.connect(self._hand_over_mouse)
        services.stage.drawn.connect(self._follow_content)
        follow(self, self._session.events.study, self._follow_study)
        follow(self, self._session.events.look, self._follow_look)

    def begin(self) -> None:
        """Show the regions, and take up the brush if there are none yet."""
        self._show_regions()
        if self.editor and not self.editor.regions and self.toolbox.tool is None:
            self.toolbox.choose("brush")

    def add(self) -> None:
        self._edit(RegionEditor.add)
        self.names.setCurrentRow(self.names.count() - 1)
        if self.toolbox.tool is None:
            self.toolbox.choose("brush")
        self.toolbox.add.setChecked(True)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_content()

    def hideEvent(self, event: QHideEvent) -> None:
        self.toolbox.choose("turn")

    @property
    def _current(self) -> str:
        item = self.names.currentItem()
        return str(item.data(_NAME)) if item else "Region 1"

    def _show_regions(self) -> None:
        look = self._session.look
        self._session.look = look.changed(appearance=look.appearance.changed(regions=True))

    def _follow_look(self) -> None:
        if not self._session.look.appearance.regions:  # Paint would not be seen.
            self.toolbox.choose("turn")

    def _follow_study(self) -> None:
        if self._study_path != (path := self._services.study.path):
            self._study_path = path
            self.toolbox.choose("turn")
            self.editor = None
            self._list_regions()
            self._show_measures("")

    def _follow_content(self) -> None:
        content, editor = self._session.content, self.editor
        if editor and content and editor.in_stroke and _is_of(editor, content):
            self._tint()
            return
        self._finish_stroke()
        self.editor = None
        if content is not None and content.study is self._session.study and self.isVisible():
            try:
                self.editor = RegionEditor(
                    content.study, content.object_name, partial(_record, self._services)
                )
            except GazecastError as error:
                self._services.show_error(str(error))
            self._measure()
        self._list_regions()

    def _hand_over_mouse(self) -> None:
        self._services.pointer.hand_to(self.toolbox.tool, self._may_keep_mouse)
        self._name_tool()
        if self.toolbox.tool:
            self._show_regions()

    def _may_keep_mouse(self) -> bool:
        if not self.toolbox.is_in_sight:
            self.toolbox.choose("turn")
        return self.toolbox.tool is not None

    def _name_tool(self) -> None:
        colour = region_colour(max(self.names.currentRow(), 0))
        self.overlay.name_tool(self.toolbox.instruction(self._current), colour)

    def _paint(self, vertices: Ints) -> None:
        if self.editor:
            self.editor.paint(self._current, vertices, erase=self.toolbox.erase.isChecked())
            self._tint()

    def _tint(self) -> None:
        content, stage = self._session.content, self._services.stage
        if content and self.editor:
            stage.keep_moving()
            for view, panel in zip(stage.views, content.panels, strict=True):
                view.bodies[0].set_layer(tinted(panel.layer, self.editor.regions.values()))
            stage.redraw()

    @property
    def _stroke_title(self) -> str:
        return f"{'Erase from' if self.toolbox.erase.isChecked() else 'Paint'} {self._current}"

    def _finish_stroke(self) -> None:
        if self.editor and self.editor.in_stroke:
            self._edit(lambda editor: editor.finish_stroke(self._stroke_title))

    def _paint_when_found(self, find: Callable[[], Ints]) -> None:
        if (editor := self.editor) is None:
            return
        name, erase, title = self._current, self.toolbox.erase.isChecked(), self._stroke_title

        def paint(vertices: Ints, now: RegionEditor) -> None:
            if now.object_name == editor.object_name and now.mesh.digest == editor.mesh.digest:
                now.paint(name, vertices, erase=erase)
                now.finish_stroke(title)

        self._services.jobs.start(
            f"stroke {next(self._stroke_numbers)}",
            "Marking the region",
            lambda _: find(),
            lambda vertices: self._edit(partial(paint, vertices)),
            owner=self,
        )

    def _merge(self, object_name: str, found: ImportedRegions) -> None:
        def merge(editor: RegionEditor) -> None:
            if editor.object_name != object_name or any(
                len(mask) != len(editor.mesh) for mask in found.regions.values()
            ):
                raise GazecastError("The object changed while its regions were read. Import them again.")
            editor.catch_up()
            replaced = overwritten(editor.regions, found.regions)
            editor.merge(found.regions)
            self._services.announce(f"Imported {counted(len(found.regions), 'region')}")
            notes = (
                [f"{listed(replaced)} replaced what had that name; Ctrl+Z brings it back."]
                if replaced
                else []
            )
            if notes := notes + found.notes:
                self._services.banner.say(" ".join(notes), "notice")

        self.toolbox.choose("turn")
        self._show_regions()
        self._edit(merge)

    def _rename(self, item: QListWidgetItem) -> None:
        old, new = item.data(_NAME), item.text()
        # The list is filled anew, which must wait until the item is let go.
        QTimer.singleShot(0, self, lambda: self._edit(lambda editor: editor.rename(old, new)))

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
        editor, current = self.editor, max(self.names.currentRow(), 0)
        names = list(editor.regions) if editor else []
        items = [self.names.item(at) for at in range(self.names.count())]
        # A list that is right already is left alone, since a name in it may be being typed.
        if [(item.text(), item.data(_NAME)) for item in items] != [(name, name) for name in names]:
            with QSignalBlocker(self.names):
                self.names.clear()
                for at, name in enumerate(names):
                    item = QListWidgetItem(name, self.names)
                    item.setData(_NAME, name)
                    item.setData(Qt.ItemDataRole.DecorationRole, QColor(region_colour(at)))
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                self.names.setCurrentRow(min(current, len(names) - 1))
        for needs_regions in (self._remove, self.export_button):
            needs_regions.setEnabled(bool(names))
        for needs_object in (self.add_button, self.import_button):
            needs_object.setEnabled(editor is not None)
        hint = _HINT
        if editor and editor.path.exists() and not editor.path.is_relative_to(editor.study.path):
            hint += f" The regions cannot go into the study, and are kept in {editor.path.parent}."
        self._hint.setText(hint)
        self._name_tool()

    def _show_measures(self, verdict: str, caption: str = "", *tables: pl.DataFrame) -> None:
        self.results.verdict.setText(verdict)
        self.results.caption.setText(caption)
        self.results.simulated = self._services.study.settings.simulated
        self.results.show_tabs(bool(tables))
        for view, table in itertools.zip_longest(self._tables, tables):
            view.set_table(pl.DataFrame() if table is None else table)

    def _measure(self) -> None:
        study, look = self._services.study, self._session.look

        def show_result(result: VisitResult) -> None:
            self._show_measures(
                result.verdict, result.caption, result.summary, result.table, result.transitions
            )
            has_trials = "observer" in result.table
            self.results.tabs.setTabText(0, "Means" if has_trials else "Shares")
            self._tables[0].setColumnHidden(0, len(study.objects) == 1)
            for tab in (1, 2):
                self.results.tabs.setTabVisible(tab, has_trials)

        self._services.jobs.start(
            "painting",
            "Measuring regions",
            lambda progress: measure_regions(study, look.parameters, look.selection, progress),
            show_result,
            self._show_measures,
            owner=self,
        )


def _is_of(editor: RegionEditor, content: Content) -> bool:
    edited = editor.study.path, editor.object_name, editor.mesh.digest
    return edited == (content.study.path, content.object_name, content.surface.mesh.digest)


def _record(services: Services, edit: RegionEdit) -> None:
    def apply(own: RegionEdit) -> None:
        own.apply_to(services.study)
        services.session.object_name = own.object_name  # So that the change is seen.
        services.refresh()

    services.undo.add(edit.title, partial(apply, edit.reversed()), partial(apply, edit))
