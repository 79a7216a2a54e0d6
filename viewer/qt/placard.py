"""What stands in place of the 3D views while they have nothing to show: why, and what to do next."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gazecast.viewer.qt.widgets import button, column, holding, label, row


class Placard(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, visible=False)
        self.setProperty("role", "scene")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.title, self.advice = label(role="title", wrap=True), label(role="muted", wrap=True)
        for text in (self.title, self.advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._buttons = holding(row())
        self._row = row(None, self._buttons, None, margin=8)
        self.setLayout(column(None, self.title, self.advice, self._row, None, margin=24))

    @property
    def message(self) -> str:
        return "" if self.isHidden() else self.title.text()

    def say(self, title: str, advice: str, offers: Mapping[str, Callable[[], object]]) -> None:
        if title == self.message:
            return
        self.title.setText(title)
        self.advice.setText(advice)
        earlier, self._buttons = self._buttons, holding(row(*(button(*offer) for offer in offers.items())))
        self._row.replaceWidget(earlier, self._buttons)
        earlier.hide()
        earlier.deleteLater()
        self.show()
        self.raise_()
