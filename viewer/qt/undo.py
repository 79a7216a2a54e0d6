"""The window's one history of undo. It is cleared when another study opens."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.study.settings import read_settings
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.session import Session
from gazecast.viewer.state.settings_edit import SettingsEdit

_MOST_STEPS = 200


class Step(QUndoCommand):
    """Something that has been done already, with the functions that take it back and do it again."""

    def __init__(
        self, stack: "UndoStack", title: str, undo: Callable[[], object], redo: Callable[[], object]
    ) -> None:
        super().__init__(title)
        self._stack, self.take_back, self.do_again = stack, undo, redo
        self._is_done = True

    def undo(self) -> None:
        self._replay(self.take_back, "undone")
        self._is_done = False

    def redo(self) -> None:
        if not self._is_done:  # Qt also calls this when the step is pushed.
            self._replay(self.do_again, "redone")
            self._is_done = True

    def _replay(self, action: Callable[[], object], verb: str) -> None:
        self._stack.replaying = True
        try:
            action()
        except GazecastError as error:
            self.setObsolete(True)  # Qt drops it, so that the steps before it stay within reach.
            self._stack.failed.emit(f"“{self.text()}” cannot be {verb}. {error}")
        finally:
            self._stack.replaying = False


class UndoStack(QUndoStack):
    failed = Signal(str)

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session, self._study_path = session, None if session.study is None else session.study.path
        self.replaying = False
        """Whether a step is being undone or redone. What changes meanwhile is no step of its own."""
        self.setUndoLimit(_MOST_STEPS)
        session.events.study.connect(self._follow_study)

    def add(self, title: str, undo: Callable[[], object], redo: Callable[[], object]) -> Step:
        """Record what has just been done. A function that raises a `GazecastError` refuses, and drops the step."""
        step = Step(self, title, undo, redo)
        if not self.replaying:
            self.push(step)
        return step

    def save_settings(self, title: str, save: Callable[[Study], Study]) -> None:
        """Let `save` write into the open study's `study.toml`, show the result, and record the step."""
        study = self._session.study
        assert study is not None
        before = read_settings(study.settings_path)
        saved = save(study)
        edit = SettingsEdit.between(before, read_settings(study.settings_path))
        self._session.open(saved)
        if edit.values:
            self.add(title, partial(self._apply, edit.reversed()), partial(self._apply, edit))

    def _apply(self, edit: SettingsEdit) -> None:
        assert self._session.study is not None
        self._session.open(edit.applied_to(self._session.study))

    def _follow_study(self) -> None:
        path = None if self._session.study is None else self._session.study.path
        if path != self._study_path:
            self._study_path = path
            self.clear()
