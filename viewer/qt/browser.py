"""The study browser: scenes, objects, and whose gaze is shown."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from gazecast.analysis.gaze.overview import summary
from gazecast.viewer.qt.object_list import ObjectList
from gazecast.viewer.qt.selectors import SelectionEditor
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.statistics import open_roster
from gazecast.viewer.qt.widgets import ShortLabel, column, holding, icon_button, label, name_list, row, tip

_MOST_SCENE_ROWS = 4


class Browser(QScrollArea):
    def __init__(self, services: Services) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._session = session = services.session
        self._title, self._summary = ShortLabel("title"), label(role="muted", wrap=True)
        self.scenes, self.objects = name_list(), ObjectList(services)
        self.scenes.currentRowChanged.connect(
            lambda at: session.show_scene(self.scenes.item(at).text() if at > 0 else "")
        )
        self.objects.currentTextChanged.connect(lambda name: setattr(session, "object_name", name))
        self.selection = SelectionEditor()
        self.selection.changed.connect(lambda chosen: session.select(**dict(chosen)))
        self._scene_heading = label("Scenes", "heading")
        layout = column(self._title, self._summary, self._scene_heading, self.scenes, margin=8)
        layout.addWidget(label("Objects", "heading"))
        layout.addWidget(self.objects, 3)
        self.table_button = icon_button(
            "table-account", "Participants and trials", partial(open_roster, services)
        )
        self._gaze_heading = holding(row(label("Gaze of", "heading"), None, self.table_button))
        layout.addWidget(self._gaze_heading)
        layout.addWidget(self.selection, 2)
        self.setWidget(holding(layout))
        for part in (self._scene_heading, self.scenes):
            part.hide()
        session.events.study.connect(self._show_study)
        session.events.object_name.connect(self._show_choice)
        session.events.look.connect(self._show_choice)

    def sizeHint(self) -> QSize:
        return QSize(205, 500)

    def _show_study(self) -> None:
        if (study := self._session.study) is None:
            return
        self._title.setText(study.name)
        self._title.setToolTip(tip(study.name))
        self._summary.setText(summary(study))
        self.objects.set_study(study)
        with QSignalBlocker(self.scenes):
            self.scenes.clear()
            self.scenes.addItems(["All scenes", *study.scenes])
        for at, members in enumerate(study.scenes.values(), 1):
            self.scenes.item(at).setToolTip(tip(", ".join(members)))
        row_px, has_fixations = self.scenes.sizeHintForRow(0), len(study.fixations) > 0
        self.scenes.setFixedHeight(row_px * min(self.scenes.count(), _MOST_SCENE_ROWS) + 6)
        self.selection.set_study(study)
        for part in (self._scene_heading, self.scenes):
            part.setVisible(bool(study.scenes))
        self._gaze_heading.setVisible(has_fixations)
        self.selection.setVisible(has_fixations)
        self._show_choice()

    def _show_choice(self) -> None:
        flags, session = Qt.MatchFlag.MatchFixedString | Qt.MatchFlag.MatchCaseSensitive, self._session
        with QSignalBlocker(self.objects), QSignalBlocker(self.scenes):
            for item in self.objects.findItems(session.object_name, flags):
                self.objects.setCurrentItem(item)
            self.scenes.setCurrentRow(0)
            for item in self.scenes.findItems(session.scene, flags):
                self.scenes.setCurrentItem(item)
        self.selection.set_selection(session.look.selection)
