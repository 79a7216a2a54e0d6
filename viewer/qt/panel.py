"""The widgets around one 3D view: its title, which chooses the map, and its colour bar."""

from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QPaintEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import (
    QComboBox,
    QMenu,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
    QWidgetAction,
)

from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.qt.legend import Legend
from gazecast.viewer.qt.selectors import SelectionEditor
from gazecast.viewer.qt.widgets import ShortLabel, column, holding, icon_button, label, row, tip
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.maps import grouped_maps, map_titles
from gazecast.viewer.state.session import Session

_INDENT = "    "


class _UnderHeadings(QStyledItemDelegate):
    """Rows without a map's name are the headings of groups."""

    def initStyleOption(self, option: Any, index: QModelIndex | QPersistentModelIndex) -> None:
        super().initStyleOption(option, index)
        is_heading = index.data(Qt.ItemDataRole.UserRole) is None
        option.font.setBold(is_heading)
        option.text = option.text if is_heading else _INDENT + option.text


class _MapChooser(QComboBox):
    """In a narrow view the title loses its middle, since titles differ most at their ends."""

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        field = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideMiddle, field.width() - 2
        )
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class PanelFrame:
    """A header and a footer that lie over the 3D widget, with the view between them."""

    def __init__(self, parent: QWidget, session: Session, index: int) -> None:
        self._session, self._index = session, index
        self.maps = _MapChooser(
            maxVisibleItems=40, sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents
        )
        self._groups: dict[str, dict[str, str]] = {}
        self._model = QStandardItemModel(self.maps)
        self.maps.setModel(self._model)
        self.maps.setItemDelegate(_UnderHeadings(self.maps))
        self.maps.setMinimumWidth(90)
        self.maps.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.maps.setProperty("role", "map")
        self.maps.activated.connect(self._choose_map)
        self.filter = icon_button(
            "filter-variant", "Other trials, observers or times for this view", self._edit_selection
        )
        self._close = icon_button("close", "Close this view", lambda: session.remove_panel(index))
        self._caption = ShortLabel("muted", Qt.AlignmentFlag.AlignHCenter)
        title = row(None, self.maps, self.filter, self._close, None)
        title.setSpacing(1)
        layout = column(title, self._caption)
        layout.setContentsMargins(6, 8, 6, 0)
        layout.setSpacing(2)
        self.legend = Legend()
        self._header, self._footer = holding(layout, "scene"), holding(column(self.legend), "scene")
        for part in (self._header, self._footer):
            part.setParent(parent)
            part.setCursor(Qt.CursorShape.ArrowCursor)
            part.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

    @property
    def height_px(self) -> int:
        """Of the header and the footer together."""
        return self._header.sizeHint().height() + self.legend.height()

    @property
    def _is_current(self) -> bool:
        """A frame stays on screen until the views are drawn anew, also when its view has been closed."""
        return self._index < len(self._session.look.panels)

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
        self._list_maps(
            grouped_maps(content.study, map_titles(content.study) | {name: panel.map.title or "No map"}), name
        )
        self.maps.setToolTip(tip(f"{panel.map.title}. Click to choose another map."))
        self.filter.setVisible(
            len(content.study.fixations) > 0 and name in ("gaze", "difference", "preference")
        )
        self._close.setVisible(len(content.panels) > 1)
        caption = panel.caption
        if panel.problem:  # The legend gives the cause.
            is_narrowed = content.look.choice(self._index).selection != Selection()
            caption = f"No map: choose {'other trials or times' if is_narrowed else 'another one above'}"
        self._caption.setText(caption)
        self._caption.setToolTip(tip(caption) if caption else "")
        self.legend.set_panel(panel)

    def _list_maps(self, groups: dict[str, dict[str, str]], name: str) -> None:
        if groups != self._groups:
            self._groups = groups
            self._model.clear()
            for group, titles in groups.items():
                heading = QStandardItem(group)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                self._model.appendRow(heading)
                for key, text in titles.items():
                    self.maps.addItem(text, key)
            self.maps.view().setMinimumWidth(self.maps.view().sizeHintForColumn(0) + 8)
        self.maps.setCurrentIndex(self.maps.findData(name))

    def _choose_map(self) -> None:
        if not self._is_current:
            return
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
        if self._session.study is None or not self._is_current:
            return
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
        if not self._is_current:
            return
        look = self._session.look
        self._session.look = look.with_panel(
            self._index, look.panels[self._index].changed(selection=selection)
        )
