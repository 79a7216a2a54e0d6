"""The table that every dock shows: headings in words, sorted by a click, and never empty without a reason."""

from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QTableView

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import joined
from gazecast.analysis.files.tables import table_text
from gazecast.analysis.study.ids import ranks
from gazecast.viewer.qt.widgets import tip
from gazecast.viewer.state.glossary import Term
from gazecast.viewer.state.headings import Wording, text_of

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_HEADING_LETTERS = 13
_LONG_CELL_LETTERS = 40
# The usual empty box cannot be seen in the dark theme.
_STYLE = """
QTableView::item { padding: 0 3px; }
QTableView::indicator:unchecked { width: 12px; height: 12px; border: 1px solid #8b919c; border-radius: 2px; }
"""


class FrameModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.terms = pl.DataFrame(), list[Term]()
        self.order: Ints = np.zeros(0, int)
        """The table's row at each place on screen."""
        self._sorted_by, self._descending = "", False

    def fill(self, table: pl.DataFrame, terms: list[Term]) -> None:
        self.beginResetModel()
        self.table, self.terms = table, terms
        self.order = self._sorted_rows()
        self.endResetModel()

    def value(self, index: Index) -> Any:
        return self.table[int(self.order[index.row()]), index.column()]

    def holds(self, index: Index) -> bool:
        """While a table is replaced, Qt may still ask for the earlier one's cells. An error would crash PySide."""
        return 0 <= index.row() < self.table.height and 0 <= index.column() < self.table.width

    def rowCount(self, parent: Index | None = None) -> int:
        return self.table.height

    def columnCount(self, parent: Index | None = None) -> int:
        return self.table.width

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole, Role.TextAlignmentRole) or not self.holds(index):
            return None
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column()) | Qt.AlignmentFlag.AlignVCenter
        text = text_of(self.value(index), self.table.columns[index.column()], self.terms[index.column()])
        if role == Role.ToolTipRole:
            return tip(text) if len(text) > _LONG_CELL_LETTERS else None
        return text

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < self.table.width:
            return None
        term = self.terms[section]
        if role == Role.DisplayRole:
            # Qt's own arrow would lie on the last letters of a heading at the right.
            arrow = " ↓" if self._descending else " ↑"
            return _in_two_lines(term.title) + (arrow if section == self.sorted_column else "")
        if role == Role.ToolTipRole:
            exported = f"In exported files: {self.table.columns[section]}"
            return tip(
                joined(term.meaning, exported if term.title != self.table.columns[section] else "", by=" ")
            )
        if role == Role.TextAlignmentRole:
            return self._alignment(section) | Qt.AlignmentFlag.AlignBottom
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """The chosen rows stay chosen. A column of -1 restores the table's own order."""
        self._sorted_by = self.table.columns[column] if 0 <= column < self.table.width else ""
        self._descending = order == Qt.SortOrder.DescendingOrder
        self.layoutAboutToBeChanged.emit()
        earlier, self.order = self.order, self._sorted_rows()
        places, held = np.argsort(self.order)[earlier].tolist(), self.persistentIndexList()
        self.changePersistentIndexList(held, [self.createIndex(places[at.row()], at.column()) for at in held])
        self.layoutChanged.emit()
        if self.table.width:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, self.table.width - 1)

    @property
    def sorted_column(self) -> int:
        return self.table.columns.index(self._sorted_by) if self._sorted_by in self.table else -1

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        is_number = self.table.to_series(column).dtype.is_numeric()
        return Qt.AlignmentFlag.AlignRight if is_number else Qt.AlignmentFlag.AlignLeft

    def _sorted_rows(self) -> Ints:
        """Blanks come last, and 'p2' before 'p10'."""
        if self._sorted_by not in self.table:
            return np.arange(self.table.height)
        cells = self.table[self._sorted_by]
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            keys = cells.cast(pl.Float64).to_numpy()
        else:
            texts = cells.cast(pl.String, strict=False).fill_null("")
            numbers = texts.cast(pl.Float64, strict=False)
            is_blank = (texts == "").to_numpy()
            is_numeric = numbers.null_count() == is_blank.sum()
            keys = np.where(is_blank, np.nan, numbers if is_numeric else ranks(texts.to_numpy().astype(str)))
        return np.argsort(-keys if self._descending else keys, kind="stable")


def _in_two_lines(title: str) -> str:
    """A long heading breaks before its unit, or else near its middle."""
    if len(title) <= _HEADING_LETTERS or " " not in title:
        return title
    spaces = [at for at, letter in enumerate(title) if letter == " "]
    at = title.rindex(" (") if " (" in title else min(spaces, key=lambda at: abs(2 * at - len(title)))
    return f"{title[:at]}\n{title[at + 1 :]}"


class TableView(QTableView):
    """A table whose rows can be sorted, chosen and copied. Rows are numbered as in `table`, however it is sorted."""

    row_chosen = Signal(int)

    def __init__(self, wording: Wording | None = None, model: FrameModel | None = None) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.table, self.wording, self.empty_text = pl.DataFrame(), wording or Wording(), ""
        self.frame = model or FrameModel()
        self.frame.setParent(self)
        self.setModel(self.frame)
        self.setAlternatingRowColors(True)
        self.setStyleSheet(_STYLE)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setResizeContentsPrecision(20)
        # With the table's, each paint would ask every chosen row whether its whole column is chosen.
        header.setSelectionModel(QItemSelectionModel(self.frame, self))
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        header.setSectionsClickable(True)
        header.sortIndicatorChanged.connect(self._sort)
        for signal in (self.clicked, self.activated):
            signal.connect(lambda index: self.row_chosen.emit(int(self.frame.order[index.row()])))

    def set_table(self, table: pl.DataFrame, empty: str = "") -> None:
        """Columns that hold nothing are not shown. `empty` says why there may be no rows, and what to do."""
        self.table, self.empty_text = table, empty or self.empty_text
        shown = self.wording.shown(table)
        self.frame.fill(shown, [self.wording.term(name) for name in shown.columns])
        header = self.horizontalHeader()
        header.setSortIndicator(self.frame.sorted_column, header.sortIndicatorOrder())
        header.setVisible(len(shown) > 0)
        self.resizeColumnsToContents()

    def chosen_rows(self) -> list[int]:
        """In the order on screen."""
        is_chosen = np.zeros(len(self.frame.order), bool)
        for span in self.selectionModel().selection().toList():
            is_chosen[span.top() : span.bottom() + 1] = True
        return list(self.frame.order[is_chosen].tolist())

    def selectRow(self, row: int) -> None:
        for place in np.flatnonzero(self.frame.order == row):
            super().selectRow(int(place))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            rows = self.chosen_rows()
            QApplication.clipboard().setText(table_text(self.table[rows] if rows else self.table, "\t"))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.table.is_empty():
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                room = self.viewport().rect().adjusted(24, 0, -24, 0)
                painter.drawText(room, flags, self.empty_text or "There are no rows to show yet.")

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        self.frame.sort(column, order)
        if column >= 0:
            wanted_px = self.horizontalHeader().sectionSizeHint(column)
            self.setColumnWidth(column, max(self.columnWidth(column), wanted_px))
