"""Drop-down lists for the docks."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox

from gazecast.viewer.qt.dpm.workbench import Workbench


class Choice(QComboBox):
    """A list whose longest entry does not widen the dock."""

    def __init__(self, name: str, letters: int) -> None:
        super().__init__(minimumContentsLength=letters)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setAccessibleName(name)
        self.setToolTip(name)

    def offer(self, entries: Sequence[str], chosen: str) -> None:
        """Replace the entries without announcing it. If `chosen` is not among them, the first is."""
        with QSignalBlocker(self):
            self.clear()
            self.addItems(entries)
            self.setCurrentText(chosen)
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 600))


class DetectorChoice(Choice):
    """All of these show the workbench's one chosen detector."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__("Detector", 21)
        self._bench = bench
        self._follow()
        bench.detector_changed.connect(self._follow)
        self.currentTextChanged.connect(bench.choose)

    def _follow(self) -> None:
        self.offer([detector.title for detector in self._bench.detectors], self._bench.detector.title)
