"""The fields of one trial, and the dialog that assigns events to objects."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QScrollArea,
    QWidget,
)

from gazecast.analysis.core.errors import counted
from gazecast.analysis.study.settings import PlacementRule
from gazecast.analysis.tracking.importing.proposals import SHORTEST_TRIAL_S, Ending
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.viewer.qt.tracking.name_box import NameBox
from gazecast.viewer.qt.widgets import column, holding, label, row

_MOST_LABELS = 200
_ENDINGS: dict[Ending, str] = {
    "event": "until the next event",
    "assigned": "until the next event that has an object",
    "length": "for a fixed time",
}


def _seconds() -> QDoubleSpinBox:
    spin = QDoubleSpinBox(decimals=2, suffix=" s", singleStep=0.1, maximum=1e6)
    spin.setKeyboardTracking(False)
    return spin


class TrialForm(QWidget):
    edited = Signal(object, object)
    """The trial as it was, and as it should be."""

    def __init__(self) -> None:
        super().__init__()
        self._trial: Trial | None = None
        self._scenes: dict[str, tuple[str, ...]] = {}
        self.object, self.start, self.end = QComboBox(), _seconds(), _seconds()
        self.view, self.condition = NameBox("none"), NameBox("none")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Object", self.object)
        form.addRow("View", self.view)
        form.addRow("Condition", self.condition)
        form.addRow("From, to", row(self.start, self.end))
        self.object.textActivated.connect(
            lambda name: self._edit(object=name, members=self._scenes.get(name, ()))
        )
        self.view.settled.connect(lambda: self._edit(view=self.view.name))
        self.condition.settled.connect(lambda: self._edit(condition=self.condition.name))
        self.start.valueChanged.connect(lambda time_s: self._edit(start_s=time_s))
        self.end.valueChanged.connect(lambda time_s: self._edit(end_s=time_s))

    def offer(self, objects: Sequence[str], scenes: dict[str, tuple[str, ...]]) -> None:
        chosen, self._scenes = self.object.currentText(), scenes
        self.object.clear()
        self.object.addItems([*objects, *scenes])
        self.object.setCurrentText(chosen)

    def offer_ids(self, trials: Sequence[Trial], placements: Sequence[PlacementRule]) -> None:
        self.view.offer([*(trial.view for trial in trials), *(rule.view or "" for rule in placements)])
        self.condition.offer(trial.condition for trial in trials)

    def show_trial(self, trial: Trial | None, room: tuple[float, float]) -> None:
        """Without a trial, the object, view and condition are those of the next that is marked."""
        self._trial = None
        for spin in (self.start, self.end):
            spin.setEnabled(trial is not None)
            spin.clear()
        if trial is None and self.object.currentIndex() < 0:
            self.object.setCurrentIndex(0)
        if trial:
            self.object.setPlaceholderText(trial.object)
            self.object.setCurrentIndex(self.object.findText(trial.object))
            self.view.setEditText(trial.view)
            self.condition.setEditText(trial.condition)
            with QSignalBlocker(self.start), QSignalBlocker(self.end):
                self.start.setRange(min(room[0], trial.start_s), trial.end_s - SHORTEST_TRIAL_S)
                self.end.setRange(trial.start_s + SHORTEST_TRIAL_S, max(room[1], trial.end_s))
                self.start.setValue(trial.start_s)
                self.end.setValue(trial.end_s)
        self._trial = trial

    def new_trial(self, start_s: float, end_s: float) -> Trial:
        name = self.object.currentText() or self.object.itemText(0)
        view, condition = self.view.name, self.condition.name
        return Trial(name, view, condition, start_s, end_s, members=self._scenes.get(name, ()))

    def _edit(self, **changes: Any) -> None:
        if (old := self._trial) and (new := replace(old, **changes)) != old:
            self.edited.emit(old, new)


class EventsDialog(QDialog):
    """`assign` gets each label's object, what ends a trial, a fixed length, and whether all recordings are meant."""

    def __init__(
        self,
        parent: QWidget,
        labels: Counter[str],
        names: Sequence[str],
        length_s: float,
        recordings: int,
        assign: Callable[[dict[str, str], Ending, float, bool], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Trials from events")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.objects = {text: QComboBox() for text in list(labels)[:_MOST_LABELS]}
        form = QFormLayout()
        for text, combo in self.objects.items():
            combo.addItem("starts no trial", "")
            for name in names:
                combo.addItem(name, name)
            form.addRow(label(f"{text[:50]}  ({labels[text]:,}×)"), combo)
        listing = QScrollArea(widgetResizable=True)
        listing.setWidget(holding(form))
        listing.setMinimumSize(460, min(form.sizeHint().height() + 6, 340))
        self.ending, self.length = QComboBox(), _seconds()
        self.ending.addItems(list(_ENDINGS.values()))
        self.length.setMinimum(SHORTEST_TRIAL_S)
        self.length.setValue(length_s)
        self.length.hide()
        self.ending.currentTextChanged.connect(
            lambda text: self.length.setVisible(text == _ENDINGS["length"])
        )
        self.everywhere = QCheckBox(f"In all {counted(recordings, 'recording')}")
        self.everywhere.setChecked(True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText("Mark the trials")
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        advice = "Say which object appeared at which event. An event with a duration of its own keeps it."
        if len(labels) > _MOST_LABELS:
            advice += f" These are the first {_MOST_LABELS} of {len(labels):,} labels."
        lasting = row(label("A trial lasts"), self.ending, self.length, None)
        parts = label(advice, wrap=True), listing, lasting, self.everywhere, buttons
        self.setLayout(column(*parts, margin=14, grow=listing))
        self.everywhere.setVisible(recordings > 1)

        def finish() -> None:
            objects = {text: combo.currentData() for text, combo in self.objects.items()}
            ending = list(_ENDINGS)[self.ending.currentIndex()]
            assign(objects, ending, self.length.value(), self.everywhere.isChecked())

        self.accepted.connect(finish)
        self.open()
