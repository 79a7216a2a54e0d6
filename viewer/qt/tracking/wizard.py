"""The import wizard. It edits a draft of the study. Only trials and keyframes are saved before its last button."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractSpinBox, QDialog, QMessageBox, QStackedWidget

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.drafts import save_draft, with_settings
from gazecast.analysis.tracking.importing.importer import Imported, import_study
from gazecast.viewer.qt.commands import names_recordings
from gazecast.viewer.qt.jobs import JobStatus
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking.importing import show_import
from gazecast.viewer.qt.tracking.outline_page import OutlinePage
from gazecast.viewer.qt.tracking.page import WizardPage
from gazecast.viewer.qt.tracking.placement_page import PlacementPage
from gazecast.viewer.qt.tracking.pose_page import PosePage
from gazecast.viewer.qt.tracking.recordings_page import RecordingsPage
from gazecast.viewer.qt.tracking.simple_pages import CalibrationPage, ImportPage, MeshesPage
from gazecast.viewer.qt.tracking.trials_page import TrialsPage
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.tracking.wording import WizardBanner
from gazecast.viewer.qt.widgets import button, column, label, name_list, row
from gazecast.viewer.state.settings_edit import SettingsEdit

_PAGES: tuple[type[WizardPage], ...] = (
    RecordingsPage,
    MeshesPage,
    TrialsPage,
    CalibrationPage,
    PosePage,
    PlacementPage,
    OutlinePage,
    ImportPage,
)
_UNDO, _REDO = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo


class Wizard(QDialog):
    def __init__(self, services: Services) -> None:
        super().__init__(services.dialog_parent)
        self.setWindowTitle("Import recordings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._services, self.banner = services, WizardBanner()
        self.state = WizardState(self, services, self.banner)
        self._heading, self._advice = label(role="title"), label(role="muted", wrap=True)
        self.pages = [kind(self.state) for kind in _PAGES]
        self.steps, self._stack = name_list(), QStackedWidget()
        self.steps.setFixedWidth(130)
        self.steps.setSpacing(3)
        for page in self.pages:
            self.steps.addItem(page.title)
            self._stack.addWidget(page)
        self.back_button = button("Back", lambda: self._step(-1))
        self.next_button = button("Next", self._next)
        self._simulated = label("Simulated data", "badge")
        body = column(
            row(self._heading, None, self._simulated),
            self._advice,
            self.banner,
            self._stack,
            grow=self._stack,
        )
        middle = row(self.steps, body, grow=body)
        middle.setSpacing(14)
        buttons = row(
            JobStatus(services.jobs), None, button("Cancel", self.reject), self.back_button, self.next_button
        )
        self.setLayout(column(middle, buttons, margin=12, grow=middle))
        self.steps.currentRowChanged.connect(self._enter)
        self.state.started.connect(self._enter)
        self.state.poses_changed.connect(self._number_steps)
        self.state.page_wanted.connect(self._show_anew)
        self._connect_undo()
        self.finished.connect(self._stop_jobs)
        services.closing.connect(self.accept)
        self.resize(QSize(1180, 720).boundedTo(services.dialog_parent.size() - QSize(40, 60)))
        self.steps.setCurrentRow(0)

    def reject(self) -> None:
        """Placing meshes is work, which a slip onto Esc must not throw away."""
        kinds = QMessageBox.StandardButton
        draft, original = self.state.draft, self.state.original
        if draft and original and (draft.settings, draft.objects) != (original.settings, original.objects):
            question = (
                "Only trials, starts and corrections are saved before you import. Discard your other choices?"
            )
            if (
                QMessageBox.question(self, "Import recordings", question, kinds.Discard | kinds.Cancel)
                != kinds.Discard
            ):
                return
        if self.state.has_saved and original and len(original.recorded):
            _remind_to_import(self._services, original.path)
        super().reject()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A number's box would keep Ctrl+Z for its own text, just after a placement was typed into it."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            return event.matches(_UNDO) or event.matches(_REDO)
        return False

    def _connect_undo(self) -> None:
        QShortcut(_UNDO, self, lambda: self._page.undo())
        QShortcut(_REDO, self, lambda: self._page.redo())
        for spin in self.findChildren(QAbstractSpinBox):
            spin.installEventFilter(self)

    @property
    def _page(self) -> WizardPage:
        return self.pages[self._stack.currentIndex()]

    def _show_anew(self, page: WizardPage) -> None:
        if page is self._page:
            self._enter()
        else:
            self.steps.setCurrentRow(self.pages.index(page))

    def _step(self, way: int) -> None:
        step = self.steps.currentRow() + way
        while not self.pages[step].is_needed:
            step += way
        self.steps.setCurrentRow(step)

    def _number_steps(self) -> None:
        number = 0
        for step, page in enumerate(self.pages):
            is_listed = page.is_needed or step == self.steps.currentRow()
            number += is_listed
            self.steps.item(step).setText(f"{number}  {page.title}")
            self.steps.setRowHidden(step, not is_listed)

    def _enter(self) -> None:
        step = self.steps.currentRow()
        page = self.pages[step]
        if self._page is not page:
            self._page.leave()
        self._stop_jobs(but="wizard open")
        self.banner.hide()
        self._number_steps()
        self._heading.setText(page.title)
        self._simulated.setVisible(self.state.draft is not None and self.state.draft.settings.simulated)
        self._advice.setText(page.advice)
        self._stack.setCurrentWidget(page)
        page.setEnabled(self.state.draft is not None or step == 0)
        self.steps.setEnabled(self.state.draft is not None)
        self.next_button.setEnabled(self.state.draft is not None)
        self.back_button.setEnabled(step > 0)
        self.next_button.setText("Import" if page is self.pages[-1] else "Next")
        if self.state.draft is not None:
            page.enter()

    def _next(self) -> None:
        is_last = self._page is self.pages[-1]
        for page in self.pages if is_last else [self._page]:
            if page.missing():
                self.steps.setCurrentRow(self.pages.index(page))
                self.state.complain(page.missing())
                return
        if is_last:
            self._import()
        else:
            self._step(1)

    def _import(self) -> None:
        draft, original, detection = self.state.draft, self.state.original, self.state.detection
        assert draft is not None and original is not None

        def run(progress: Progress) -> Imported:
            if not draft.objects:
                raise GazecastError("Add the meshes first.")
            study = self.state.original = save_draft(draft, original)
            if detection != study.resolve(FixationParameters):
                study = study.save_parameters(detection)
            return import_study(study, None, progress, replace=True)

        def finish(result: Imported) -> None:
            self.accept()
            show_import(self._services, result)
            _remember_placements(self._services, original, draft)

        self._stop_jobs()
        self._services.jobs.start(
            "wizard import", "Importing", run, finish, self.state.complain, owner=self, outlives_study=True
        )

    def _stop_jobs(self, *_: object, but: str = "") -> None:
        for key in list(self._services.jobs.running):
            if key.startswith(("wizard", "columns")) and key != but:
                self._services.jobs.cancel(key)


def _remember_placements(services: Services, original: Study, draft: Study) -> None:
    """So that the window's Ctrl+Z reaches them after the import too."""

    def apply(own: SettingsEdit) -> None:
        services.session.open(own.applied_to(services.study))

    placed = with_settings(original, placements=draft.settings.placements)
    if (edit := SettingsEdit.between(original.settings, placed.settings)).values:
        services.undo.add("Place the meshes", partial(apply, edit.reversed()), partial(apply, edit))


def _remind_to_import(services: Services, folder: Path) -> None:
    """The study is read first, since reading its changed files later would take the reminder away."""

    def remind(study: Study) -> None:
        services.session.open(study)
        notice = "The fixations do not have your changes yet: choose Recordings › Import again."
        services.banner.say(notice, "notice")

    services.jobs.start("open", "Opening", lambda _: open_study(folder), remind, owner=services)


def open_wizard(services: Services, first: type[WizardPage] = RecordingsPage) -> None:
    """Go on with the open study if it has recordings or no gaze yet. Otherwise the user chooses a folder."""
    wizard, study = Wizard(services), services.session.study
    if (
        study
        and study.path.is_dir()
        and (names_recordings(study) or not (len(study.fixations) or study.files.gaze_maps))
    ):
        wizard.state.start_in(study.path)
    wizard.steps.setCurrentRow(_PAGES.index(first))
    wizard.open()


def mark_trials(services: Services) -> None:
    open_wizard(services, TrialsPage)


def review_outlines(services: Services) -> None:
    open_wizard(services, OutlinePage)
