"""A button in the status bar that counts the input which has no effect, and the dock that lists it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QToolButton

from gazecast.analysis.core.errors import counted
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.study.folder import MAP_SUFFIXES
from gazecast.viewer.qt.commands import has_gaze
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.theme import icon
from gazecast.viewer.qt.widgets import tip

_NOTES_IN_TOOLTIP = 3
_MAP_HINT = "To show a file of gaze values on the object, choose File › Add a gaze map…"


class NotesButton(QToolButton):
    def __init__(self, services: Services) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._services, self._session = services, services.session
        self.notes: list[str] = []
        self._of_study: list[str] = []
        self.setIcon(icon("alert-circle-outline"))
        self.setStyleSheet("padding: 1px 4px")
        self.hide()
        self.clicked.connect(self.show_dock)
        services.docks.reopeners["notes"] = lambda _: self.show_dock()
        self._session.events.study.connect(self._follow_study)
        self._session.events.content.connect(self._refresh)

    def show_dock(self) -> None:
        docks = self._services.docks
        docks.show("notes", "Notes", docks.widget("notes") or QPlainTextEdit(readOnly=True))
        self._refresh()

    def _follow_study(self) -> None:
        def keep(notes: list[str]) -> None:
            self._of_study = notes
            self._refresh()

        study, self._of_study = self._services.study, []
        self._services.jobs.start("notes", "", lambda _: naming_slips(study), keep, owner=self, quiet=True)

    def _refresh(self) -> None:
        self.notes, content = list(self._of_study), self._session.content
        if content and content.study is self._session.study:
            for name, notes in content.mesh_notes.items():
                self.notes += [f"{content.study.files.meshes[name].name}: {note}" for note in notes]
        self.setVisible(bool(self.notes))
        self.setText(counted(len(self.notes), "note"))
        self.setToolTip(tip(" ".join(self.notes[:_NOTES_IN_TOOLTIP])))
        if isinstance(page := self._services.docks.widget("notes"), QPlainTextEdit):
            lines = self.notes or ["Nothing in the study or the mesh on show is left unused."]
            page.setPlainText("\n\n".join([*lines, _MAP_HINT] if self._may_name_a_map() else lines))

    def _may_name_a_map(self) -> bool:
        study = self._session.study
        names_table = any(f"{suffix}'" in note.lower() for note in self._of_study for suffix in MAP_SUFFIXES)
        return names_table and study is not None and not has_gaze(study)
