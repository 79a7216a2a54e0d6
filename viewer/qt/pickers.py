"""Lists to pick values from: those of one column, or of any number of columns."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import (
    QComboBox,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from gazecast.viewer.qt.widgets import column, tip

Picked = tuple[str, ...]
_BOX_PX = 26
_STYLE = """
QComboBox { combobox-popup: 0; }
QAbstractItemView::indicator:unchecked { width: 12px; height: 12px; border: 1px solid #8b919c; border-radius: 2px; }
"""
_TICK = Qt.ItemDataRole.CheckStateRole


def add_groups(combo: QComboBox, groups: Mapping[str, Mapping[str, str]]) -> None:
    """Add titles by value, each group under a heading that cannot be chosen."""
    model = combo.model()
    assert isinstance(model, QStandardItemModel)
    for group, titles in groups.items():
        if group and len(groups) > 1:
            heading, font = QStandardItem(group.upper()), combo.font()
            font.setBold(True)
            font.setPointSizeF(0.8 * combo.fontInfo().pointSizeF())
            heading.setFont(font)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            model.appendRow(heading)
        for value, title in titles.items():
            combo.addItem(str(title), value)


class Picker(QComboBox):
    """A click on a value picks it alone, and one on its box adds or drops it. The first entry picks none."""

    picked = Signal(object)

    def __init__(self, nothing: str = "all", title: str = "") -> None:
        super().__init__(maxVisibleItems=26)
        self._nothing, self._title = nothing, title
        self.values: Picked = ()
        self._titles: dict[str, str] = {}
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(120)
        self.setAccessibleName(title)
        self.setToolTip(tip("Click a value, or tick the boxes of several."))
        self.setItemDelegate(QStyledItemDelegate(self))  # The usual one draws no boxes.
        self.setStyleSheet(_STYLE)
        self.view().viewport().installEventFilter(self)
        self.activated.connect(lambda at: self._pick((self.itemData(at),) if at else ()))

    @property
    def offered(self) -> list[str]:
        return list(self._titles)

    @property
    def is_idle(self) -> bool:
        """Whether it offers just one value, which is no choice."""
        return len(self.offered) == 1

    @property
    def summary(self) -> str:
        text = ", ".join(self._titles.get(value, value) for value in self.values) or self._nothing
        return f"{self._title}: {text}" if self._title else text

    def offer(self, values: Sequence[str]) -> None:
        self.offer_groups({"": {value: value or "(blank)" for value in values}})

    def offer_groups(self, groups: Mapping[str, Mapping[str, str]]) -> None:
        """Titles by value, under each group's heading."""
        self.clear()
        self.addItem(self._nothing)
        add_groups(self, groups)
        self._titles = {value: title for titles in groups.values() for value, title in titles.items()}
        self.set_values(self.values)

    def set_values(self, values: Sequence[str]) -> None:
        """Show a choice without announcing it."""
        self.values = tuple(values)
        for at in range(1, self.count()):
            if (value := self.itemData(at)) is not None:
                state = Qt.CheckState.Checked if value in values else Qt.CheckState.Unchecked
                self.setItemData(at, state, _TICK)
        self.setCurrentIndex(max(self.findData(values[0]), 0) if values else 0)
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or event.type() != QEvent.Type.MouseButtonRelease:
            return False
        at = self.view().indexAt(event.position().toPoint()).row()
        if self.itemData(at) is None or (event.position().x() > _BOX_PX and not event.modifiers()):
            return False
        ticked = set(self.values) ^ {self.itemData(at)}
        self._pick(tuple(value for value in self.offered if value in ticked))
        return True  # So that the list stays open.

    def paintEvent(self, event: QPaintEvent) -> None:
        option, font = QStyleOptionComboBox(), self.font()
        self.initStyleOption(option)
        font.setBold(bool(self.values and self._title))
        painter = QStylePainter(self)
        with painter:
            painter.setFont(font)
            room_px = self.width() - _BOX_PX - 4
            option.currentText = painter.fontMetrics().elidedText(
                self.summary, Qt.TextElideMode.ElideRight, room_px
            )
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def _pick(self, values: Picked) -> None:
        self.set_values(values)
        self.picked.emit(values)


class ColumnPickers(QWidget):
    """A list for each of the first few columns and for any in use. The others wait in one more list."""

    picked = Signal(object)
    """The values picked, for each column that has any."""

    def __init__(self, nothing: str = "all", at_first: int = 3) -> None:
        super().__init__()
        self._nothing, self._at_first = nothing, at_first
        self._columns: Mapping[str, Sequence[str]] = {}
        self.pickers: dict[str, Picker] = {}
        self.more = QComboBox(placeholderText="More columns…", maxVisibleItems=20)
        self.more.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.more.textActivated.connect(self._add_and_open)
        self._rows = column(self.more)
        self._rows.setSpacing(4)
        self.setLayout(self._rows)

    @property
    def chosen(self) -> dict[str, Picked]:
        return {name: picker.values for name, picker in self.pickers.items() if picker.values}

    @property
    def is_idle(self) -> bool:
        return not self.pickers

    def offer(self, columns: Mapping[str, Sequence[str]]) -> None:
        """Each column's values. One with a single value shows only if it is picked."""
        if columns == self._columns:
            return
        self._columns = columns
        for picker in self.pickers.values():
            picker.hide()
            picker.deleteLater()
        self.pickers = {}
        varying = self._waiting()
        # A list of further columns would take the same room as its only entry.
        self._add(varying if len(varying) == self._at_first + 1 else varying[: self._at_first])

    def set_chosen(self, chosen: Mapping[str, Picked]) -> None:
        """Show a choice without announcing it."""
        if absent := [name for name in chosen if name in self._columns and name not in self.pickers]:
            self._add(absent)
        for name, picker in self.pickers.items():
            picker.set_values(chosen.get(name, ()))

    def _waiting(self) -> list[str]:
        return [
            name for name, values in self._columns.items() if len(values) > 1 and name not in self.pickers
        ]

    def _add(self, names: Collection[str]) -> None:
        for name in names:
            picker = self.pickers[name] = Picker(self._nothing, name.replace("_", " "))
            picker.offer(self._columns[name])
            picker.picked.connect(lambda _: self.picked.emit(self.chosen))
            self._rows.insertWidget(self._rows.count() - 1, picker)
        self.more.clear()
        self.more.addItems(self._waiting())
        self.more.setCurrentIndex(-1)
        self.more.setVisible(self.more.count() > 0)

    def _add_and_open(self, name: str) -> None:
        self._add([name])
        self.pickers[name].show()
        self._rows.activate()
        self.pickers[name].showPopup()
