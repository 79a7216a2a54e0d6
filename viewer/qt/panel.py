"""The widgets around one 3D view: its title, which chooses the map, and its colour bar."""

from PySide6.QtCore import QRect, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QWidget, QWidgetAction

from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.qt.legend import Legend
from gazecast.viewer.qt.selectors import SelectionEditor
from gazecast.viewer.qt.widgets import ShortLabel, column, holding, icon_button, label, row, tip
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.maps import map_titles
from gazecast.viewer.state.session import Session


class PanelFrame:
    """A header and a footer that lie over the 3D widget, with the view between them."""

    def __init__(self, parent: QWidget, session: Session, index: int) -> None:
        self._session, self._index = session, index
        self.maps = QComboBox(
            maxVisibleItems=30, sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents
        )
        self.maps.setToolTip("The map in this view")
        self.maps.setMinimumWidth(90)
        self.maps.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.maps.setStyleSheet("font-weight: 600")
        self.maps.activated.connect(self._choose_map)
        self.filter = icon_button(
            "filter-variant", "Other trials, observers or times for this view", self._edit_selection
        )
        self._close = icon_button("close", "Close this view", lambda: session.remove_panel(index))
        self._caption = ShortLabel("muted", Qt.AlignmentFlag.AlignHCenter)
        layout = column(row(None, self.maps, self.filter, self._close, None), self._caption)
        layout.setContentsMargins(6, 8, 6, 0)
        layout.setSpacing(2)
        self.legend = Legend()
        self._header, self._footer = holding(layout, "scene"), holding(column(self.legend), "scene")
        for part in (self._header, self._footer):
            part.setParent(parent)
            part.setCursor(Qt.CursorShape.ArrowCursor)
            part.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

    def place(self, cell: QRect | None) -> QRect:
        """Take the top and the bottom of a cell, or hide. Returns what is left for the view."""
        for part in (self._header, self._footer):
            part.setVisible(cell is not None)
        if cell is None:
            return QRect()
        top, bottom = self._header.sizeHint().height(), self.legend.height()
        self._header.setGeometry(cell.left(), cell.top(), cell.width(), top)
        self._footer.setGeometry(cell.left(), cell.bottom() + 1 - bottom, cell.width(), bottom)
        return cell.adjusted(0, top, 0, -bottom)

    def show(self, content: Content) -> None:
        panel = content.panels[self._index]
        name = panel.map.stands_in or content.look.panels[self._index].name
        with QSignalBlocker(self.maps):
            self.maps.clear()
            for key, title in (map_titles(content.study) | {name: panel.map.title}).items():
                self.maps.addItem(title, key)
            self.maps.setCurrentIndex(self.maps.findData(name))
        self.filter.setVisible(
            len(content.study.fixations) > 0 and name in ("gaze", "difference", "preference")
        )
        self._close.setVisible(len(content.panels) > 1)
        self._caption.setText(panel.caption)
        self._caption.setToolTip(tip(panel.caption) if panel.caption else "")
        self.legend.set_panel(panel)

    def _choose_map(self) -> None:
        look, name = self._session.look, self.maps.currentData()
        # A difference is taken against the model that stands beside it.
        beside = [panel.name for at, panel in enumerate(look.panels) if at != self._index] + [
            look.panels[self._index].name
        ]
        model = next(
            (other for other in beside if self._session.study and other in model_titles(self._session.study)),
            "lee",
        )
        self._session.look = look.with_panel(
            self._index, look.panels[self._index].changed(name=name, model=model, automatic=False)
        )

    def _edit_selection(self) -> None:
        assert self._session.study is not None
        editor = SelectionEditor(for_one_view=True)
        editor.set_study(self._session.study)
        editor.set_selection(self._session.look.panels[self._index].selection)
        editor.changed.connect(self._choose_selection)
        menu = QMenu(self.filter)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        action = QWidgetAction(menu)
        action.setDefaultWidget(holding(column(label("In this view only", "heading"), editor, margin=8)))
        menu.addAction(action)
        editor.setMinimumWidth(230)
        menu.popup(self.filter.mapToGlobal(self.filter.rect().bottomLeft()))

    def _choose_selection(self, selection: Selection) -> None:
        look = self._session.look
        self._session.look = look.with_panel(
            self._index, look.panels[self._index].changed(selection=selection)
        )
