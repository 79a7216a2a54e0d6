"""Widgets that choose observers, views, conditions and a time window."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QListWidget, QSizePolicy, QWidget

from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.widgets import column, name_list


class SelectionEditor(QWidget):
    """Edits a `Selection`. `everything` words the entry that chooses no id, such as 'All {}s'."""

    changed = Signal(object)

    def __init__(self, everything: str = "All {}s", *, with_window: bool = True) -> None:
        super().__init__()
        self.selection, self._everything = Selection(), everything
        self.combos = {"view": QComboBox(), "condition": QComboBox()}
        self._rows = QFormLayout()
        for name, combo in self.combos.items():
            combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            combo.setAccessibleName(name)
            combo.currentIndexChanged.connect(lambda _, name=name: self._choose(name))
            self._rows.addRow(combo)
        self.observers = name_list(QListWidget.SelectionMode.ExtendedSelection)
        self.observers.setToolTip("Hold Ctrl or Shift to choose several observers")
        self.observers.itemSelectionChanged.connect(self._choose_observers)
        self.window_form = ParameterForm(self.selection, ["start_s", "end_s"])
        self.window_form.changed.connect(
            lambda chosen: self._change(start_s=chosen.start_s, end_s=chosen.end_s)
        )
        self.setLayout(column(self._rows, self.observers, self.window_form, grow=self.observers))
        self.window_form.setVisible(with_window)

    def set_ids(self, fixations: Fixations) -> None:
        for name, combo in self.combos.items():
            ids = distinct(getattr(fixations, name))
            with QSignalBlocker(combo):
                combo.clear()
                combo.addItem(self._everything.format(name), None)
                for id in ids:
                    combo.addItem(f"{name.capitalize()}: {id or '(none)'}", id)
            self._rows.setRowVisible(combo, len(ids) > 1)
        with QSignalBlocker(self.observers):
            self.observers.clear()
            self.observers.addItems([self._everything.format("observer"), *distinct(fixations.observer)])
        self.set_selection(self.selection)

    def set_selection(self, selection: Selection) -> None:
        """Show a selection without announcing it."""
        self.selection = selection
        self.window_form.set_parameters(selection)
        for name, combo in self.combos.items():
            ids = getattr(selection, name)
            with QSignalBlocker(combo):
                combo.setCurrentIndex(max(0, combo.findData(ids[0])) if ids else 0)
        with QSignalBlocker(self.observers):
            for at in range(self.observers.count()):
                item = self.observers.item(at)
                item.setSelected(item.text() in selection.observer if at else not selection.observer)

    def _choose(self, name: str) -> None:
        combo = self.combos[name]
        self._change(**{name: (combo.currentData(),) if combo.currentIndex() > 0 else ()})

    def _choose_observers(self) -> None:
        rows = sorted(index.row() for index in self.observers.selectedIndexes())
        self._change(observer=tuple(self.observers.item(at).text() for at in rows if at))

    def _change(self, **changes: object) -> None:
        self.selection = self.selection.changed(**changes)
        self.changed.emit(self.selection)
