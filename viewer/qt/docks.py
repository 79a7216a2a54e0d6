"""Where the docks go. Each kind has a pane of its own, so results never hide the controls or squeeze the views.

Study | 3D views | results | Controls
      | timeline           |

A dock in the centre stands in for the two middle columns.
"""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QMainWindow, QMenu, QSplitter, QWidget

from gazecast.viewer.qt.pane import Dock, Pane
from gazecast.viewer.qt.widgets import button, column, holding, icon_button
from gazecast.viewer.state.session import Session
from gazecast.viewer.state.workspace import Area, OpenDock

LEFT: Area = "left"
CONTROLS: Area = "controls"
RIGHT: Area = "right"
BOTTOM: Area = "bottom"
CENTRE: Area = "centre"
APART: Area = "apart"
"""In a second window."""

_SIDES = (LEFT, CONTROLS)
_SMALLEST_PX = {LEFT: 170, CONTROLS: 170, RIGHT: 330, BOTTOM: 110}
_RESULT_SHARE = 0.31  # Of the window's width.
_WITHOUT_STUDY = ("dpm-", "shortcuts")  # How the keys begin of docks to which no study matters.


@runtime_checkable
class Result(Protocol):
    """A widget that can be made again from plain JSON, by the function under its key in `Docks.reopeners`."""

    def remembered(self) -> dict[str, Any]: ...


class Docks(QObject):
    changed = Signal()

    def __init__(self, window: QMainWindow, session: Session, banner: QWidget, stage: QWidget) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._study_path: Path | None = None
        self._docks: dict[str, Dock] = {}
        self._of_this_study: set[str] = set()
        self._ranks = itertools.count(1)
        self._asked_height_px: dict[Dock, int] = {}
        self.sizes_px: dict[Area, int] = {}
        """The widths, and the bottom pane's height, that the user has dragged."""
        self.reopeners: dict[str, Callable[[dict[str, Any]], object]] = {}
        """By key, what opens a dock again after a restart."""
        self.returning: dict[str, tuple[int, OpenDock]] = {}
        """Docks that are on their way back, each with its rank among the tabs."""
        self.panes = {area: self._new_pane(area) for area in (*_SMALLEST_PX, CENTRE, APART)}
        self._lay_out(banner, stage)
        self.menu = QMenu("Docks", window)
        self.menu.aboutToShow.connect(self._fill_menu)
        session.events.study.connect(self._follow_study)

    def get(self, key: str) -> Dock | None:
        return self._docks.get(key)

    def widget(self, key: str) -> QWidget | None:
        return self._docks[key].widget() if key in self._docks else None

    def is_open(self, key: str) -> bool:
        """In front or behind another."""
        return key in self._docks and self._docks[key] in self.panes[self._docks[key].area].docks

    def show(self, key: str, title: str, widget: QWidget, area: Area = RIGHT) -> Dock:
        """Show a widget in the dock with this key, where the user last left it. It replaces an earlier one."""
        if (dock := self._docks.get(key)) is None:
            dock = self._docks[key] = Dock(key, title, area, self._window)
            dock.raise_wanted.connect(partial(self._raise, dock))
            dock.close_wanted.connect(partial(self._close, dock))
        dock.set_widget(widget)
        self._of_this_study.add(key)
        if key in self.returning and not self.is_open(key):
            dock.rank, left_as = self.returning.pop(key)
            dock.area = left_as.area if left_as.area in (CENTRE, APART) else dock.home
            self.panes[dock.area].add(dock)
            if left_as.in_front:
                self.panes[dock.area].bring_forward(dock)
            self._arrange()
        else:
            self._raise(dock)
        return dock

    def expect(self, left_as: OpenDock) -> None:
        """When this dock is next shown it takes its old place, and comes to the front only if it was there."""
        self.returning[left_as.key] = next(self._ranks), left_as

    def set_height(self, dock: Dock, height_px: int) -> None:
        """What a dock under the views would like. It gets no more than the views can spare."""
        self._asked_height_px[dock] = height_px
        self._arrange()

    def toggle(self, key: str) -> None:
        dock = self._docks[key]
        (self._close if dock.isVisible() else self._raise)(dock)

    def move(self, dock: Dock, area: Area) -> None:
        self.panes[dock.area].remove(dock)
        dock.area = area
        self._raise(dock)

    @property
    def shows_views(self) -> bool:
        return self.panes[CENTRE].front is self._views

    def show_views(self) -> None:
        self.panes[CENTRE].bring_forward(self._views)
        self._arrange()

    def reset(self) -> None:
        """As at the first start: the study, the views and the controls."""
        self.sizes_px.clear()
        self.returning.clear()
        for dock in self._docks.values():
            self._close(dock)
            dock.area = dock.home
        for dock in self._docks.values():
            if dock.home in _SIDES:
                self._raise(dock)

    def opened(self) -> list[OpenDock]:
        """What a restart needs to know of the open docks, in the order of their tabs."""
        found = []
        for dock in sorted(self._docks.values(), key=lambda dock: dock.rank):
            if self.is_open(dock.key):
                state: dict[str, Any] = (
                    shown.remembered() if isinstance(shown := dock.widget(), Result) else {}
                )
                in_front = self.panes[dock.area].front is dock
                found.append(OpenDock(key=dock.key, area=dock.area, in_front=in_front, state=state))
        return found

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._share_room()
        return False

    def _new_pane(self, area: Area) -> Pane:
        def with_front(action: Callable[[Dock], object]) -> Callable[[], object]:
            return lambda: (front := self.panes[area].front) and action(front)

        def mover(icon: str, tooltip: str, target: Area | None) -> QWidget:
            return icon_button(icon, tooltip, with_front(lambda dock: self.move(dock, target or dock.home)))

        tools: list[QWidget] = []
        if area == CENTRE:
            self._put_back = mover("arrow-collapse", "Put it back beside the views", None)
            tools += [button("Back to the 3D views", self.show_views), self._put_back]
        if area == RIGHT:
            tools.append(mover("arrow-expand", "Enlarge it to the centre", CENTRE))
        if area in (RIGHT, CENTRE):
            tools.append(mover("open-in-new", "Move it to a second window", APART))
        if area == APART:
            tools.append(mover("dock-window", "Put it back in the main window", None))
        tools.append(icon_button("close", "Close it", with_front(self._close)))
        if area == CENTRE:
            self._centre_tools = tools
        return Pane(*tools)

    def _lay_out(self, banner: QWidget, stage: QWidget) -> None:
        panes, across, down = self.panes, Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._beside = self._splitter(across, stage, stage, panes[RIGHT])
        self._below = self._splitter(down, self._beside, self._beside, panes[BOTTOM])
        self._views = Dock("views", "3D views", CENTRE, self._window)
        self._views.set_widget(self._below)
        self._views.raise_wanted.connect(self.show_views)
        panes[CENTRE].add(self._views)
        middle = column(banner, panes[CENTRE], grow=panes[CENTRE])
        middle.setSpacing(0)
        centre = holding(middle)
        self._columns = self._splitter(across, centre, panes[LEFT], centre, panes[CONTROLS])
        for area, size_px in _SMALLEST_PX.items():
            (panes[area].setMinimumHeight if area == BOTTOM else panes[area].setMinimumWidth)(size_px)
        panes[APART].setParent(self._window, Qt.WindowType.Tool)
        panes[APART].setWindowTitle("Gazecast")
        panes[APART].resize(820, 620)
        self._window.setCentralWidget(self._columns)
        self._columns.installEventFilter(self)
        self._arrange()

    def _splitter(self, orientation: Qt.Orientation, growing: QWidget, *parts: QWidget) -> QSplitter:
        splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
        for index, part in enumerate(parts):
            splitter.addWidget(part)
            splitter.setStretchFactor(index, int(part is growing))
        splitter.splitterMoved.connect(partial(self._keep_sizes, splitter))
        return splitter

    def _keep_sizes(self, splitter: QSplitter, *_: int) -> None:
        for area, pane in self.panes.items():
            if pane.parent() is splitter and pane.isVisible():
                self.sizes_px[area] = pane.height() if area == BOTTOM else pane.width()

    def _raise(self, dock: Dock) -> None:
        if not self.is_open(dock.key):
            dock.rank = next(self._ranks)
            self.panes[dock.area].add(dock)
        self.panes[dock.area].bring_forward(dock)
        if dock.area in (RIGHT, BOTTOM) or (dock.area in _SIDES and not self._sides_apply):
            self.panes[CENTRE].bring_forward(self._views)
        self._arrange()

    def _close(self, dock: Dock) -> None:
        if self.is_open(dock.key):
            self.panes[dock.area].remove(dock)
            self._arrange()

    @property
    def _sides_apply(self) -> bool:
        front = self.panes[CENTRE].front
        return front is None or not front.key.startswith(_WITHOUT_STUDY)

    def _arrange(self) -> None:
        centre = self.panes[CENTRE]
        for area, pane in self.panes.items():
            pane.setVisible(bool(pane.docks) and (area not in _SIDES or self._sides_apply))
        centre.header.setVisible(len(centre.docks) > 1)
        for tool in self._centre_tools:
            is_of_use = tool is not self._put_back or (
                centre.front is not None and centre.front.home != CENTRE
            )
            tool.setVisible(not self.shows_views and is_of_use)
        self._share_room()
        self.changed.emit()

    def _share_room(self) -> None:
        """The middle gets what the panes around it leave, and those give way before the views get too small."""
        left, controls, right, bottom = (self._size_px(area) for area in (LEFT, CONTROLS, RIGHT, BOTTOM))
        self._beside.refresh()
        self._below.refresh()
        self.panes[CENTRE].setMinimumSize(self._below.minimumSizeHint().width(), 200)
        middle = self._columns.width() - left - controls
        self._columns.setSizes([left, max(middle, 1), controls])
        self._beside.setSizes([max(middle - right, 1), right])
        self._below.setSizes([max(self._below.height() - bottom, 1), bottom])

    def _size_px(self, area: Area) -> int:
        pane = self.panes[area]
        if pane.isHidden() or pane.front is None or (shown := pane.front.widget()) is None:
            return 0
        wanted = shown.sizeHint()
        if area == BOTTOM:
            height_px = self._asked_height_px.get(
                pane.front, wanted.height() + pane.header.sizeHint().height()
            )
            return self.sizes_px.get(area, min(height_px, self._window.height() // 2))
        return self.sizes_px.get(
            area, round(_RESULT_SHARE * self._window.width()) if area == RIGHT else wanted.width()
        )

    def _follow_study(self) -> None:
        """Docks speak of the study that they were opened for."""
        path = self._session.study.path if self._session.study else None
        if path == self._study_path:
            return
        self._study_path = path
        self.returning.clear()
        for dock in self._docks.values():
            if dock.home not in _SIDES and not dock.key.startswith(_WITHOUT_STUDY):
                self._close(dock)
                self._of_this_study.discard(dock.key)
                if isinstance(dock.widget(), Result):
                    dock.set_widget(None)  # It would keep the closed study in memory.
        self.show_views()

    def _fill_menu(self) -> None:
        self.menu.clear()
        for key, dock in self._docks.items():
            if key in self._of_this_study:
                action = self.menu.addAction(dock.title.replace("&", "&&"))
                action.setCheckable(True)
                action.setChecked(self.is_open(key))
                action.triggered.connect(dock.close_wanted if self.is_open(key) else dock.raise_wanted)
