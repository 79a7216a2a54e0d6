"""A dock, and the pane that shows one of its docks at a time under a row of their names."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QHideEvent, QMouseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QStackedWidget, QToolButton, QWidget

from gazecast.viewer.qt.widgets import column, holding, row
from gazecast.viewer.state.workspace import Area

_TAB_GAP_PX = 2


class Dock(QWidget):
    """A widget with a name. Where it lacks room it scrolls, so that it never pushes the window off the screen."""

    visibilityChanged = Signal(bool)
    raise_wanted = Signal()
    close_wanted = Signal()

    def __init__(self, key: str, title: str, home: Area, parent: QWidget) -> None:
        super().__init__(parent)
        self.hide()
        self.key, self.title = key, title
        self.home = self.area = home
        self.rank = 0
        """Its place among the tabs."""
        self._holder = Holder()
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setFrameShape(QFrame.Shape.NoFrame)
        scrolling.setWidget(self._holder)
        self.setLayout(column(scrolling))

    def widget(self) -> QWidget | None:
        return self._holder.content

    def set_widget(self, widget: QWidget | None) -> None:
        """An earlier one is deleted."""
        self._holder.hold(widget)

    def raise_(self) -> None:
        self.raise_wanted.emit()

    def close(self) -> bool:
        self.close_wanted.emit()
        return True

    def showEvent(self, event: QShowEvent) -> None:
        self.visibilityChanged.emit(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.visibilityChanged.emit(False)


class Holder(QWidget):
    """It has no layout, through which wrapping text would make a scroll area grant the preferred height."""

    def __init__(self) -> None:
        super().__init__()
        self.content: QWidget | None = None

    def hold(self, widget: QWidget | None) -> None:
        if widget is self.content:
            return
        if self.content is not None:
            self.content.hide()
            self.content.deleteLater()
        self.content = widget
        if widget is not None:
            widget.setParent(self)
            widget.setGeometry(self.rect())
            widget.show()
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        if self.content is None:
            return QSize()
        return self.content.minimumSizeHint().expandedTo(self.content.minimumSize())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        elif event.type() == QEvent.Type.Resize and self.content is not None:
            self.content.setGeometry(self.rect())
        return super().event(event)


class Tab(QToolButton):
    def __init__(self, dock: Dock, parent: QWidget) -> None:
        super().__init__(parent)
        self.setCheckable(True)
        self.setText(dock.title.replace("&", "&&"))
        self.setProperty("role", "tab")
        self.dock = dock
        self.clicked.connect(dock.raise_wanted)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.MiddleButton:
            self.dock.close()
        else:
            super().mouseReleaseEvent(event)


class _TabRows(QWidget):
    """Tabs that go on in another row, so that no name is ever cut short."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.tabs: list[Tab] = []

    def arrange(self) -> None:
        left = top = height = 0
        for tab in self.tabs:
            size = tab.sizeHint()
            if left and left + size.width() > self.width():
                left, top = 0, height + _TAB_GAP_PX
            tab.setGeometry(left, top, size.width(), size.height())
            left, height = left + size.width() + _TAB_GAP_PX, top + size.height()
        self.setFixedHeight(height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()


class Pane(QWidget):
    def __init__(self, *tools: QWidget) -> None:
        super().__init__()
        self._rows, self._stack = _TabRows(), QStackedWidget()
        self._by_last_use: list[Dock] = []
        buttons = row(*tools)
        buttons.setSpacing(0)
        header = row(self._rows, column(buttons, None), grow=self._rows)
        header.setContentsMargins(4, 3, 2, 3)
        self.header = holding(header, "header")
        self.header.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        layout = column(self.header, self._stack, grow=self._stack)
        layout.setSpacing(0)
        self.setLayout(layout)

    @property
    def tabs(self) -> list[Tab]:
        return self._rows.tabs

    @property
    def docks(self) -> list[Dock]:
        return [tab.dock for tab in self.tabs]

    @property
    def front(self) -> Dock | None:
        return self._by_last_use[-1] if self._by_last_use else None

    def add(self, dock: Dock) -> None:
        """Behind the others."""
        self._by_last_use.insert(0, dock)
        self._stack.addWidget(dock)
        self.tabs.append(tab := Tab(dock, self._rows))
        self.tabs.sort(key=lambda one: one.dock.rank)
        tab.show()
        self._show_front()

    def remove(self, dock: Dock) -> None:
        self._by_last_use.remove(dock)
        tab = self.tabs.pop(self.docks.index(dock))
        tab.hide()
        tab.deleteLater()
        self._show_front()
        self._stack.removeWidget(dock)
        dock.hide()

    def bring_forward(self, dock: Dock) -> None:
        self._by_last_use.remove(dock)
        self._by_last_use.append(dock)
        self._show_front()

    def closeEvent(self, event: QCloseEvent) -> None:
        """As a window of its own."""
        for dock in self.docks:
            dock.close()

    def _show_front(self) -> None:
        if self.front:
            self._stack.setCurrentWidget(self.front)
        for tab in self.tabs:
            tab.setChecked(tab.dock is self.front and len(self.tabs) > 1)
        self._rows.arrange()
