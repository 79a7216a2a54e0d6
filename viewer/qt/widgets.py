"""Small widgets and layout helpers. Labels show text as it is, never as markup."""

import html
from collections.abc import Callable
from pathlib import Path

from psygnal import SignalInstance
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from gazecast.viewer.qt.theme import icon

Part = QWidget | QLayout | None


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """`role` is one of heading, muted, verdict, title and badge."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


class ShortLabel(QLabel):
    """One line that ends in an ellipsis when there is no room, and never widens the window."""

    def __init__(self, role: str = "", alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__(
            textFormat=Qt.TextFormat.PlainText, alignment=alignment | Qt.AlignmentFlag.AlignVCenter
        )
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class Picture(QWidget):
    """An image fitted into the room that there is, or a message while there is none."""

    def __init__(self, message: str) -> None:
        super().__init__()
        self.setMinimumSize(200, 120)
        self.show_image(QImage(), message)

    def show_image(self, image: QImage, message: str = "") -> None:
        self.image, self._message = image, message
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("#6b7280"))
            painter.setPen(Qt.GlobalColor.white)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._message)
            target = self.rect()
            target.setSize(
                self.image.size().scaled(self.size() - QSize(16, 16), Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(self.rect().center())
            if not self.image.isNull():
                # The painter's own smoothing skips pixels when it shrinks, which breaks small text.
                size_px, smooth = (
                    target.size() * self.devicePixelRatioF(),
                    Qt.TransformationMode.SmoothTransformation,
                )
                painter.drawImage(target, self.image.scaled(size_px, mode=smooth))


class Gate:
    """Controls that act on what a job delivers. They are disabled until it is there, and while it is replaced."""

    def __init__(self, *controls: QWidget) -> None:
        self._controls = controls
        self._focused: QWidget | None = None
        self.close()

    def close(self) -> None:
        focused = QApplication.focusWidget()
        for control in self._controls:
            if focused and control.isAncestorOf(focused):
                self._focused = focused
                focused.clearFocus()  # Qt would hand the keys to the next control, which may be Cancel.
            control.setEnabled(False)

    def open(self) -> None:
        for control in self._controls:
            control.setEnabled(True)
        focused, self._focused = self._focused, None
        if focused and isValid(focused) and QApplication.focusWidget() is None:
            focused.setFocus()


def follow(widget: QWidget, signal: SignalInstance, slot: Callable[[], object]) -> None:
    """Connect to one of the session's signals for as long as a widget that may be deleted exists."""
    signal.connect(slot)
    widget.destroyed.connect(lambda: signal.disconnect(slot))


def copy_picture(widget: QWidget, *, simulated: bool) -> None:
    """Put a picture of a widget on the clipboard."""
    picture = widget.grab()
    if simulated:
        with QPainter(picture) as painter:
            painter.setPen(Qt.GlobalColor.gray)
            painter.drawText(widget.rect().adjusted(4, 0, 0, 0), "Simulated data")
    QApplication.clipboard().setPixmap(picture)


def tip(text: str) -> str:
    """A tooltip that wraps, and in which the text stays text."""
    return f"<qt>{html.escape(text)}</qt>"


def button(text: str, pressed: Callable[[], object]) -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.clicked.connect(lambda: pressed())
    return made


def icon_button(icon_name: str, tooltip: str, pressed: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(icon_name))
    made.setToolTip(tooltip)
    made.setAccessibleName(tooltip)
    if pressed:
        made.clicked.connect(lambda: pressed())
    return made


def name_list(mode: QListWidget.SelectionMode = QListWidget.SelectionMode.SingleSelection) -> QListWidget:
    made = QListWidget()
    made.setSelectionMode(mode)
    made.setUniformItemSizes(True)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return made


def row(*parts: Part, margin: int = 0, grow: Part = None) -> QBoxLayout:
    """Parts side by side. None stands for stretch, and `grow` takes the spare room."""
    return _filled(QHBoxLayout(), parts, margin, grow)


def column(*parts: Part, margin: int = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, grow)


def holding(layout: QLayout, role: str = "") -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    made.setProperty("role", role)
    return made


def ask_save_path(
    parent: QWidget, suggestion: str, suffixes: tuple[str, ...], about: str = "", folder: Path = Path()
) -> Path | None:
    """Ask for a file of one of these kinds. The suggestion may hold users' ids: it is made a plain name."""
    name = "".join(letter if letter.isalnum() or letter in "- " else "_" for letter in suggestion)
    dialog = QFileDialog(
        parent,
        f"Export {about}".strip(),
        str(folder / name),
        ";;".join(f"{kind[1:].upper()} (*{kind})" for kind in suffixes),
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(chosen.split()[0].lower()))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


class Banner(QFrame):
    """A message across the top of its parent, which never blocks the window."""

    def __init__(self, *extra: QWidget, closable: bool = True) -> None:
        super().__init__()
        self.hide()
        self.lasting = False
        self._text = label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        closer = [icon_button("close", "Dismiss", self.hide)] if closable else []
        self.setLayout(row(self._text, *extra, *closer, margin=6, grow=self._text))

    @property
    def message(self) -> str:
        return "" if self.isHidden() else self._text.text()

    def say(self, text: str, role: str = "warning", *, lasting: bool = False) -> None:
        """`role` is notice, warning or error. A `lasting` message stays true when the study's files change."""
        self.lasting = lasting
        self._text.setText(text[:1500])
        self.setProperty("role", role)
        self.setStyleSheet("")  # Applies the role's style.
        self.style().polish(self)
        self.style().polish(self._text)
        self.show()


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, grow: Part) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout
