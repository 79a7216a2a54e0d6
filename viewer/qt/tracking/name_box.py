"""Picking an id from those that are in use, or typing a new one."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from gazecast.analysis.study.ids import distinct

_MOST_NAMES = 200


class NameBox(QComboBox):
    settled = Signal()
    """A name was picked, or the typing of one has ended."""

    def __init__(self, placeholder: str = "", parent: QWidget | None = None) -> None:
        super().__init__(parent, editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        line = QLineEdit(placeholderText=placeholder, maxLength=250)
        self.setLineEdit(line)
        if completer := self.completer():  # Completing in the line would turn a new 'p1' into 'p10'.
            completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        line.editingFinished.connect(self.settled)
        self.activated.connect(self.settled)

    @property
    def name(self) -> str:
        return " ".join(self.currentText().split())

    def offer(self, names: Iterable[str]) -> None:
        text = self.currentText()
        with QSignalBlocker(self):
            self.clear()
            self.addItems(distinct([name for name in set(names) if name])[:_MOST_NAMES])
            self.setCurrentIndex(-1)
            self.setEditText(text)


class NameDelegate(QStyledItemDelegate):
    """Edits a table's cell in a `NameBox`."""

    def __init__(self, parent: QWidget, names: Callable[[], Iterable[str]]) -> None:
        super().__init__(parent)
        self._names = names

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QWidget:
        box = NameBox(parent=parent)
        box.setMinimumWidth(140)
        box.offer(self._names())
        return box
