"""What the wizard's pages share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QMessageBox, QWidget

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.settings import PlacementRule
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.drafts import with_settings
from gazecast.analysis.tracking.importing.settings import TrackingSettings, tracking_settings, with_tracking
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.viewer.qt.forms import Choices, ParameterForm
from gazecast.viewer.qt.tracking.wizard_state import WizardState

Result = TypeVar("Result")


def recording_title(source: Source) -> str:
    return f"{source.observer} ({source.name[-40:]})" if source.shares_observer else source.observer


class WizardPage(QWidget):
    title: ClassVar[str]
    advice: ClassVar[str]

    def __init__(self, state: WizardState) -> None:
        super().__init__()
        self.state = state
        self.forms: list[ParameterForm[TrackingSettings]] = []

    @property
    def draft(self) -> Study:
        assert self.state.draft is not None
        return self.state.draft

    @property
    def is_needed(self) -> bool:
        """The wizard passes over a page that is not."""
        return True

    def enter(self) -> None:
        """The page is about to be shown, for a draft that other pages may have changed."""
        for form in self.forms:
            form.set_parameters(tracking_settings(self.draft))
        self.refresh()

    def leave(self) -> None:
        """Another page is about to be shown."""

    def missing(self) -> str:
        """What must still be given on this page, as a sentence. The wizard does not go past it until then."""
        return ""

    def undo(self) -> None:
        self.state.history.undo()

    def redo(self) -> None:
        self.state.history.redo()

    def wants_kept(self, what: str) -> bool:
        return QMessageBox.question(self, self.title, f"Keep {what}?") == QMessageBox.StandardButton.Yes

    def refresh(self) -> None:
        """Work out the preview."""
        raise NotImplementedError

    def change(self, **values: Any) -> None:
        """Change `[tracking]` in the draft. None removes a value."""
        self.state.draft = with_tracking(self.draft, **values)
        self.refresh()

    def settings_form(
        self, names: Sequence[str], choices: Choices | None = None
    ) -> ParameterForm[TrackingSettings]:
        def edited(settings: TrackingSettings) -> None:
            now = tracking_settings(self.draft)
            self.change(**{n: getattr(settings, n) for n in names if getattr(settings, n) != getattr(now, n)})

        def state_as_shown(name: str) -> None:
            """Some files need a number to be stated, even where it is the default."""
            if name in typed and name not in self.draft.settings.tracking:
                self.change(**{name: getattr(form.parameters, name)})

        form, typed = ParameterForm(TrackingSettings(), names, choices), set[str]()
        for combo in form.findChildren(QComboBox):  # There is room here to show every choice whole.
            combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            combo.setMinimumWidth(combo.sizeHint().width())
        for spin in form.findChildren(QAbstractSpinBox):
            name = spin.objectName()
            for line in spin.findChildren(QLineEdit):
                line.textEdited.connect(lambda _, name=name: typed.add(name))
            spin.editingFinished.connect(partial(state_as_shown, name))
        form.changed.connect(edited)
        self.forms.append(form)
        return form

    def work(
        self,
        message: str,
        work: Callable[[Study, Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
        key: str = "preview",
    ) -> None:
        """Run `work` on the draft as it is now, in the background."""
        draft, state = self.draft, self.state
        state.services.jobs.start(
            f"wizard {key}",
            message,
            lambda progress: work(draft, progress),
            done,
            failed or state.complain,
            owner=self,
            outlives_study=True,
        )


class PlacingPage(WizardPage):
    """A page on which the meshes in the list `subject` are placed."""

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self.subject = QComboBox()

    def remember(self, title: str, undo: Callable[[], object], redo: Callable[[], object]) -> None:
        """Record a step for Ctrl+Z, which also comes back to this page and its present subject."""

        number = self.subject.currentIndex()

        def replay(action: Callable[[], object]) -> None:
            action()
            with QSignalBlocker(self.subject):
                self.subject.setCurrentIndex(number)
            self.state.page_wanted.emit(self)

        self.state.history.add(title, partial(replay, undo), partial(replay, redo))

    def place(self, title: str, rules: Sequence[PlacementRule]) -> None:
        """Give the draft these placements, as a step of undo."""

        def use(own: Sequence[PlacementRule]) -> None:
            self.state.draft = with_settings(self.draft, placements=own)

        earlier = self.draft.settings.placements
        use(rules)
        if tuple(rules) != tuple(earlier):
            self.remember(title, partial(use, earlier), partial(use, rules))
