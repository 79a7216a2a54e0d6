"""The figure dialog's lists: what to show, and the words to show it with."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLayout, QLineEdit, QScrollArea, QSizePolicy, QWidget

from gazecast.viewer.qt.widgets import column, holding, label, tip


class Ticks(QWidget):
    """Boxes to tick. `toggled` carries a box's number and its new state."""

    toggled = Signal(int, bool)

    def __init__(self, columns: int = 1) -> None:
        super().__init__()
        self.boxes: list[QCheckBox] = []
        self._columns, self._grid = columns, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)

    def offer(self, titles: Sequence[str]) -> None:
        for box in self.boxes:
            box.hide()
            box.deleteLater()
        self.boxes = [QCheckBox(title.replace("&", "&&")) for title in titles]
        for at, box in enumerate(self.boxes):
            box.setToolTip(tip(titles[at]))
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.clicked.connect(lambda is_ticked, at=at: self.toggled.emit(at, is_ticked))
            line, place = divmod(at, self._columns)
            # The last takes the rest of its line.
            self._grid.addWidget(box, line, place, 1, self._columns - place if box is self.boxes[-1] else 1)

    def set_ticked(self, numbers: Collection[int]) -> None:
        for at, box in enumerate(self.boxes):
            box.setChecked(at in numbers)


class Scroller(QScrollArea):
    """It takes the colour of the tab that it lies on."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)

    def hold(self, layout: QLayout) -> None:
        self.setWidget(content := holding(layout))
        content.setAutoFillBackground(False)


class TextFields(Scroller):
    """A field for each of a figure's automatic texts. `edited` carries that text and the user's."""

    edited = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}

    def offer(self, texts: Sequence[str], own: Mapping[str, str]) -> None:
        # The same fields stay, since the user may be typing in one.
        if list(texts) != list(self.fields):
            self.fields = {text: self._field(text) for text in texts}
            self.hold(column(*self.fields.values(), None))
        for text, field in self.fields.items():
            if field.text() != own.get(text, text):
                field.setText(own.get(text, text))
                field.setCursorPosition(0)

    def _field(self, text: str) -> QLineEdit:
        field = QLineEdit(placeholderText=f"Left out: {text}")
        field.setToolTip(tip(f"In place of “{text}”"))
        field.setAccessibleName(text)
        field.textEdited.connect(lambda own: self.edited.emit(text, own))
        return field


def titled(title: str, *parts: QWidget) -> list[QWidget]:
    return [label(title, "heading"), *parts]
