"""The table of participants or of trials, whose cells can be edited and whose rows can be ticked."""

from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import QAbstractItemModel, QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.ids import distinct
from gazecast.viewer.qt.tables import FrameModel, Index, Role, TableView
from gazecast.viewer.state.roster import INCLUDED, RosterWording

_MOST_SUGGESTIONS = 200
_TICKS = {0.0: Qt.CheckState.Unchecked, 1.0: Qt.CheckState.Checked}
_EDITABLE_PX = 84


def suggest(combo: QComboBox, values: pl.Series) -> None:
    """List the values in use, beside which any other can be typed."""
    combo.clear()
    combo.setEditable(True)
    combo.setCompleter(None)  # type: ignore[arg-type]  # It would turn a typed '2' into '25'.
    combo.addItems(distinct(values.filter(values != "").unique().head(_MOST_SUGGESTIONS).to_list()))
    combo.setCurrentIndex(-1)


class _RosterModel(FrameModel):
    edited = Signal(int, str, object)
    """The row, the column, and the text or the tick that it is to have."""

    def __init__(self) -> None:
        super().__init__()
        self.editable: tuple[str, ...] = ()

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags, name = super().flags(index), self.table.columns[index.column()] if self.holds(index) else ""
        if name == INCLUDED:
            return flags | Qt.ItemFlag.ItemIsUserCheckable
        return flags | Qt.ItemFlag.ItemIsEditable if name in self.editable else flags

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not self.holds(index):
            return None
        if self.table.columns[index.column()] == INCLUDED:
            is_tick = role == Role.CheckStateRole
            return _TICKS.get(self.value(index), Qt.CheckState.PartiallyChecked) if is_tick else None
        if role == Role.ForegroundRole and self.table[int(self.order[index.row()]), INCLUDED] == 0:
            return QApplication.palette().color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text)
        return super().data(index, Role.DisplayRole if role == Role.EditRole else role)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if not self.holds(index):
            return False
        wanted = Qt.CheckState(value) == Qt.CheckState.Checked if role == Role.CheckStateRole else value
        self.edited.emit(int(self.order[index.row()]), self.table.columns[index.column()], wanted)
        return True


class _ValueEditor(QStyledItemDelegate):
    def __init__(self, table: "RosterView") -> None:
        super().__init__(table)
        self._frame = table.frame

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        combo = QComboBox(parent)
        suggest(combo, self._frame.table.to_series(index.column()))
        return combo

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox) and (line := editor.lineEdit()):
            editor.setCurrentText(index.data())
            line.selectAll()

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, QComboBox) and editor.currentText().strip() != index.data():
            model.setData(index, editor.currentText().strip())


class RosterView(TableView):
    def __init__(self) -> None:
        self.roster = _RosterModel()
        super().__init__(RosterWording(), self.roster)
        self.setItemDelegate(_ValueEditor(self))
        triggers = QTableView.EditTrigger
        self.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed | triggers.AnyKeyPressed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

    def show_rows(self, rows: pl.DataFrame, editable: tuple[str, ...]) -> None:
        """While the rows are the same ones, the chosen ones stay chosen and a cell that is being typed stays open."""
        ids = list(TRIAL_IDS) if "object" in rows else ["observer"]
        are_same = set(ids) <= set(self.table.columns) and rows.select(ids).equals(self.table.select(ids))
        self.roster.editable, shown = editable, self.wording.shown(rows)
        if are_same and shown.columns == self.roster.table.columns:
            self.table, self.roster.table = rows, shown
            self.viewport().update()
            return
        chosen, scrolled = self.chosen_rows() if are_same else [], self.verticalScrollBar().value()
        self.set_table(rows)
        for at, name in enumerate(shown.columns):
            if name in editable:
                self.setColumnWidth(at, max(self.columnWidth(at), _EDITABLE_PX))
        if are_same:
            self._choose(chosen)
            self.verticalScrollBar().setValue(scrolled)

    def show_early(self, rows: list[int], column: str, value: str | float) -> None:
        """Show an edit while it is being saved."""
        cells = self.table[column].clone().scatter(rows, value)
        self.show_rows(self.table.with_columns(cells), self.roster.editable)

    def _choose(self, rows: list[int]) -> None:
        is_chosen = np.isin(self.roster.order, rows)
        edges, spans = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False)), QItemSelection()
        for start, end in edges.reshape(-1, 2).tolist():
            spans.select(
                self.roster.index(start, 0), self.roster.index(end - 1, self.roster.columnCount() - 1)
            )
        self.selectionModel().select(spans, QItemSelectionModel.SelectionFlag.ClearAndSelect)
