"""The window's docks, and their remembered layout."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QTabWidget, QWidget

LEFT, RIGHT, BOTTOM = (
    Qt.DockWidgetArea.LeftDockWidgetArea,
    Qt.DockWidgetArea.RightDockWidgetArea,
    Qt.DockWidgetArea.BottomDockWidgetArea,
)
_NARROW = ("browser", "controls")
_NARROW_PX = 205
_RESULT_SHARE = 0.36  # Of the window's width.


class Docks:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._docks: dict[str, QDockWidget] = {}
        self._homes: dict[str, Qt.DockWidgetArea] = {}
        self.menu = QMenu("Docks", window)
        window.setCorner(Qt.Corner.BottomLeftCorner, LEFT)
        window.setCorner(Qt.Corner.BottomRightCorner, RIGHT)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self._narrowing = QTimer(window, singleShot=True)  # Its connections end with the window.
        self._narrowing.timeout.connect(self._narrow_controls)

    def get(self, key: str) -> QDockWidget | None:
        return self._docks.get(key)

    def widget(self, key: str) -> QWidget | None:
        return self._docks[key].widget() if key in self._docks else None

    def show(self, key: str, title: str, widget: QWidget, area: Qt.DockWidgetArea = RIGHT) -> QDockWidget:
        """Show a widget in the dock with this key, where the user last left it. It replaces an earlier one."""
        dock = self._docks.get(key)
        is_opening = dock is None or not dock.toggleViewAction().isChecked()
        if dock is None:
            dock = self._docks[key] = QDockWidget(title, self._window)
            dock.setObjectName(key)
            dock.setWidget(widget)
            self._homes[key] = area
            self.menu.addAction(dock.toggleViewAction())
            dock.toggleViewAction().toggled.connect(self._narrowing.start)
            if not self._window.restoreDockWidget(dock):
                self._send_home(key)
        elif (earlier := dock.widget()) is not widget:
            dock.setWidget(widget)
            if earlier is not None:
                earlier.deleteLater()
        dock.show()
        dock.raise_()
        QTimer.singleShot(0, dock, dock.raise_)  # A dock restored into a tab group has no tab until then.
        if is_opening and key not in _NARROW:
            QTimer.singleShot(0, dock, lambda: self._widen(dock))
        return dock

    def set_height(self, dock: QDockWidget, height_px: int) -> None:
        self._window.resizeDocks([dock], [height_px], Qt.Orientation.Vertical)

    def reset(self) -> None:
        """Put every dock back where it first opened."""
        shown = [key for key, dock in self._docks.items() if dock.isVisible() or key in _NARROW]
        for dock in self._docks.values():
            dock.setFloating(False)
            self._window.removeDockWidget(dock)
        for key in self._docks:
            self._send_home(key)
            self._docks[key].setVisible(key in shown)

    def _widen(self, dock: QDockWidget) -> None:
        """A result that comes back as a tab beside the controls would get their width."""
        width_px = round(_RESULT_SHARE * self._window.width())
        if (
            self._window.dockWidgetArea(dock) == RIGHT
            and not dock.isFloating()
            and dock.width() < 0.8 * width_px
        ):
            self._window.resizeDocks([dock], [width_px], Qt.Orientation.Horizontal)

    def _narrow_controls(self) -> None:
        """When the last result beside them closes, the room goes back to the views."""
        beside = [
            key
            for key, dock in self._docks.items()
            if dock.toggleViewAction().isChecked() and self._window.dockWidgetArea(dock) == RIGHT
        ]
        if beside == ["controls"]:
            self._window.resizeDocks([self._docks["controls"]], [_NARROW_PX], Qt.Orientation.Horizontal)

    def _send_home(self, key: str) -> None:
        window, dock, area = self._window, self._docks[key], self._homes[key]
        there = [
            other
            for other in self._docks.values()
            if other is not dock and window.dockWidgetArea(other) == area and not other.isFloating()
        ]
        window.addDockWidget(area, dock)
        if there:
            window.tabifyDockWidget(there[-1], dock)
        dock.show()
        if area == BOTTOM:
            self.set_height(dock, round(0.34 * window.height()))
        else:
            width = _NARROW_PX if key in _NARROW else round(_RESULT_SHARE * window.width())
            window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)
