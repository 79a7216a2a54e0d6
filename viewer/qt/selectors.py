"""The widget that chooses trials, by their columns and their observers, and a time window."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import folded
from gazecast.analysis.study.selection import TRIAL_KEY, Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.pickers import ColumnPickers
from gazecast.viewer.qt.widgets import column, name_list
from gazecast.viewer.state.columns import trial_rows, values_by_column


class SelectionEditor(QWidget):
    """Edits a `Selection`: the browser's, which has its own list of scenes and no time window, or one view's."""

    changed = Signal(object)

    def __init__(self, *, for_one_view: bool = False) -> None:
        super().__init__()
        self.selection, self._for_one_view = Selection(), for_one_view
        self._trials = Fixations.none()
        """One fixation of each."""
        self.columns = ColumnPickers("as in the browser" if for_one_view else "all")
        self.columns.picked.connect(self._choose_values)
        self.observers = name_list(QListWidget.SelectionMode.ExtendedSelection)
        self.observers.setToolTip("Hold Ctrl or Shift to choose several observers")
        self.observers.itemSelectionChanged.connect(self._choose_observers)
        self.window_form = ParameterForm(self.selection, ["start_s", "end_s"])
        self.window_form.changed.connect(
            lambda chosen: self._change(self.selection.changed(start_s=chosen.start_s, end_s=chosen.end_s))
        )
        self.setLayout(column(self.columns, self.observers, self.window_form, grow=self.observers))
        self.window_form.setVisible(for_one_view)

    def set_study(self, study: Study) -> None:
        columns = (
            values_by_column(study)
            if self._for_one_view or not study.scenes
            else values_by_column(study, "scene")
        )
        everyone = "The browser's observers" if self._for_one_view else "All observers"
        with QSignalBlocker(self.observers):
            self.observers.clear()
            self.observers.addItems([everyone, *columns.pop("observer")])
        self._mark_excluded(study)
        self.columns.offer(columns)
        self._trials = study.fixations[trial_rows(study)[0]]

    def set_selection(self, selection: Selection) -> None:
        """Show a selection without announcing it. Observers who have none of its trials are not listed."""
        self.selection, chosen, columns = selection, selection.chosen, self._trials.columns
        self.window_form.set_parameters(selection)
        self.columns.set_chosen(chosen)
        taken = np.ones(len(self._trials), bool)
        for name in chosen.keys() & columns.keys() - {"observer"}:
            taken &= np.isin(columns[name], chosen[name])
        listed = {*self._trials.observer[taken], *selection.observer}
        with QSignalBlocker(self.observers):
            for at in range(self.observers.count()):
                item = self.observers.item(at)
                item.setHidden(at > 0 and item.text() not in listed)
                item.setSelected(item.text() in selection.observer if at else not selection.observer)

    def _mark_excluded(self, study: Study) -> None:
        excluded = {folded(rule.observer) for rule in study.settings.exclusions if len(rule.named) == 1}
        for item in map(self.observers.item, range(1, self.observers.count())):
            if folded(item.text()) in excluded:
                font = item.font()
                font.setStrikeOut(True)
                item.setFont(font)
                item.setToolTip("Excluded. View › Participants and trials takes them back in.")

    def _choose_values(self) -> None:
        values = {name: one.values for name, one in self.columns.pickers.items()}
        self._change(self.selection.choosing(values | {TRIAL_KEY: ()}))

    def _choose_observers(self) -> None:
        rows = sorted(index.row() for index in self.observers.selectedIndexes())
        observers = tuple(self.observers.item(at).text() for at in rows if at)
        self._change(self.selection.choosing({"observer": observers, TRIAL_KEY: ()}))

    def _change(self, selection: Selection) -> None:
        self.selection = selection
        self.changed.emit(selection)
