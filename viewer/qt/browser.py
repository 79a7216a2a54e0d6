"""The study browser: objects, views, conditions and observers."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QWidget

from gazecast.analysis.gaze.overview import summary
from gazecast.viewer.qt.selectors import SelectionEditor
from gazecast.viewer.qt.widgets import ShortLabel, column, label, name_list
from gazecast.viewer.state.session import Session


class Browser(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._title, self._summary = ShortLabel("title"), label(role="muted", wrap=True)
        self.objects = name_list()
        self.objects.currentTextChanged.connect(lambda name: setattr(session, "object_name", name))
        self.selection = SelectionEditor(with_window=False)
        self.selection.changed.connect(lambda chosen: session.select(**dict(chosen)))
        self._gaze_heading = label("Gaze of", "heading")
        layout = column(self._title, self._summary, label("Objects", "heading"), margin=8)
        layout.addWidget(self.objects, 1)
        layout.addWidget(self._gaze_heading)
        layout.addWidget(self.selection, 1)
        self.setLayout(layout)
        session.events.study.connect(self._show_study)
        session.events.object_name.connect(self._show_choice)
        session.events.look.connect(self._show_choice)

    def sizeHint(self) -> QSize:
        return QSize(205, 500)

    def _show_study(self) -> None:
        if (study := self._session.study) is None:
            return
        self._title.setText(study.name)
        self._summary.setText(summary(study))
        with QSignalBlocker(self.objects):
            self.objects.clear()
            self.objects.addItems(study.objects)
        self.selection.set_ids(study.fixations)
        for part in (self._gaze_heading, self.selection):
            part.setVisible(len(study.fixations) > 0)
        self._show_choice()

    def _show_choice(self) -> None:
        flags = Qt.MatchFlag.MatchFixedString | Qt.MatchFlag.MatchCaseSensitive
        with QSignalBlocker(self.objects):
            for item in self.objects.findItems(self._session.object_name, flags):
                self.objects.setCurrentItem(item)
        self.selection.set_selection(self._session.look.selection)
