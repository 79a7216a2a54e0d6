"""Plots and tables for docks, and the frame that an analysis's result is shown in."""

from collections.abc import Callable
from typing import Any

import polars as pl
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView, QTabWidget, QWidget

from gazecast.analysis.files.tables import cell_text, filled_columns, table_text, write_table
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH, save_plot
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import (
    Banner,
    button,
    column,
    copy_picture,
    holding,
    icon_button,
    label,
    row,
)

Index = QModelIndex | QPersistentModelIndex


class _FrameModel(QAbstractTableModel):
    def __init__(self, table: pl.DataFrame, parent: QWidget) -> None:
        super().__init__(parent)
        self._table = table

    def rowCount(self, parent: Index | None = None) -> int:
        return self._table.height

    def columnCount(self, parent: Index | None = None) -> int:
        return self._table.width

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and self._table.dtypes[index.column()].is_numeric():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return (
            cell_text(self._table[index.row(), index.column()])
            if role == Qt.ItemDataRole.DisplayRole
            else None
        )

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        # While a view changes models, its header still asks for the earlier one's columns.
        # An IndexError here would be a segfault in PySide.
        if not 0 <= section < self._table.width:
            return None
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._table.columns[section] if is_title else None


class TableView(QTableView):
    """A read-only table whose rows can be chosen and copied."""

    row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self.table = pl.DataFrame()
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.clicked.connect(lambda index: self.row_chosen.emit(index.row()))
        self.activated.connect(lambda index: self.row_chosen.emit(index.row()))

    def set_table(self, table: pl.DataFrame) -> None:
        """Columns that hold nothing are not shown."""
        self.table, earlier = table, self.model()
        self.setModel(_FrameModel(filled_columns(table), self))
        if earlier:
            earlier.deleteLater()
        self.resizeColumnsToContents()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            rows = sorted(index.row() for index in self.selectionModel().selectedRows())
            QApplication.clipboard().setText(table_text(self.table[rows] if rows else self.table, "\t"))
        else:
            super().keyPressEvent(event)


class ResultView(QWidget):
    """A verdict, the parameters behind it, and tabs of plots and tables that can be exported."""

    def __init__(
        self, services: Services, name: str, run_again: Callable[[], object], *tools: QWidget
    ) -> None:
        super().__init__()
        self._services, self._name = services, name
        self.simulated = services.session.study is not None and services.session.study.settings.simulated
        self.stale = Banner(button("Run again", run_again), closable=False)
        self.verdict, self.caption = label(role="verdict", wrap=True), label(role="muted", wrap=True)
        self.tabs = QTabWidget(documentMode=True)
        export = icon_button("tray-arrow-down", "Export this plot or table…", self._export)
        self.tabs.setCornerWidget(
            holding(row(*tools, icon_button("content-copy", "Copy this plot or table", self._copy), export))
        )
        self.setLayout(column(self.stale, self.verdict, self.caption, self.tabs, margin=6, grow=self.tabs))

    def show_tabs(self, visible: bool) -> None:
        """Hidden tabs keep their room, so that the text stays at the top."""
        policy = self.tabs.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.tabs.setSizePolicy(policy)
        self.tabs.setVisible(visible)

    def add_plot(self, title: str) -> PlotCanvas:
        canvas = PlotCanvas(self._services)
        self.tabs.addTab(canvas, title)
        return canvas

    def add_table(self, title: str = "Table") -> TableView:
        table = TableView()
        self.tabs.addTab(table, title)
        return table

    def _copy(self) -> None:
        shown = self.tabs.currentWidget()
        if isinstance(shown, TableView):
            QApplication.clipboard().setText(table_text(shown.table, "\t"))
        elif shown is not None:
            copy_picture(shown, simulated=self.simulated)

    def _export(self) -> None:
        shown, name = (
            self.tabs.currentWidget(),
            f"{self._name}-{self.tabs.tabText(self.tabs.currentIndex())}".lower(),
        )
        if isinstance(shown, TableView):
            self._services.export(name, (".csv",), lambda path, _: write_table(path, shown.table))
        elif isinstance(shown, PlotCanvas) and (drawing := shown.drawing):
            width_mm, height_mm = (shown.figure.get_size_inches() * MM_PER_INCH).clip(90)
            note = self.caption.text()
            if self.simulated:
                note += " · simulated data"
            self._services.export(
                name,
                FIGURE_SUFFIXES,
                lambda path, _: save_plot(drawing, path, (width_mm, height_mm), note=note),
            )
