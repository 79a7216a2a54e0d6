"""Commands as data, from which the menus, the toolbar and the list of shortcuts are made."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton

from gazecast.analysis.files.input import entry_named
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.theme import icon

ICON_ONLY = " "
MENUS = ("&File", "&Edit", "&View", "&Recordings", "&Analysis", "&GazeDPM", "&Help")


@dataclass(frozen=True)
class Command:
    menu: str
    """One of `MENUS`, without the ampersand."""
    title: str
    run: Callable[[], object]
    shortcut: str = ""
    icon: str = ""
    """A Material Design icon's name."""
    toolbar: str = ""
    """Its label in the toolbar, if it is to stand there, or `ICON_ONLY`."""
    needs: Callable[[Study], bool] | None = None
    """With this, it is enabled only while a study is open for which it holds."""
    is_on: Callable[[], bool] | None = None
    """With this, it is a switch."""
    starts_group: bool = False
    dock: str = ""
    """The key of the dock that it opens, if a restart may run it to open that dock again."""


def any_study(study: Study) -> bool:
    return True


def has_fixations(study: Study) -> bool:
    return len(study.fixations) > 0


def has_gaze(study: Study) -> bool:
    return has_fixations(study) or bool(study.files.gaze_maps)


def names_recordings(study: Study) -> bool:
    return "recordings" in study.settings.tracking or entry_named(study.path, "recordings").is_dir()


class CommandBars:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.menus: dict[str, QMenu] = {title[1:]: window.menuBar().addMenu(title) for title in MENUS}
        self.toolbar = window.addToolBar("Toolbar")
        self.toolbar.setObjectName("toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(18, 18))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)  # Or a right click could hide it for good.
        self.actions: dict[Command, QAction] = {}

    def add(self, *commands: Command) -> None:
        for command in commands:
            action = self.actions[command] = QAction(
                command.title, self._window, checkable=bool(command.is_on)
            )
            action.setShortcut(QKeySequence(command.shortcut))
            title = command.title.rstrip("…")
            action.setToolTip(f"{title} ({command.shortcut})" if command.shortcut else title)
            action.triggered.connect(lambda *_, command=command: command.run())
            if command.icon:
                action.setIcon(icon(command.icon))
                action.setIconVisibleInMenu(not command.is_on)
            if command.starts_group:
                self.menus[command.menu].addSeparator()
            self.menus[command.menu].addAction(action)
            if command.toolbar:
                action.setIconText(command.toolbar)
                if command.starts_group:
                    self.toolbar.addSeparator()
                self.toolbar.addAction(action)
                if command.toolbar == ICON_ONLY and isinstance(
                    tool := self.toolbar.widgetForAction(action), QToolButton
                ):
                    tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def run(self, title: str) -> None:
        """As from its menu, where it may be disabled."""
        next(action for command, action in self.actions.items() if command.title == title).trigger()

    def refresh(self, study: Study | None) -> None:
        for command, action in self.actions.items():
            if command.needs:
                action.setEnabled(study is not None and command.needs(study))
            if command.is_on:
                action.setChecked(command.is_on())
        for menu in self.menus.values():
            menu.menuAction().setVisible(not menu.isEmpty())
