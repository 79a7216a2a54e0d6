"""Saves edits of a study's tables and exclusions in the background, in order, and puts each on the undo stack."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from PySide6.QtCore import QObject, Signal

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.cell_edits import FileEdit
from gazecast.analysis.study.factor_edits import replay
from gazecast.analysis.study.settings import read_settings
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.qt.services import Services
from gazecast.viewer.state.columns import trial_rows, values_by_column
from gazecast.viewer.state.settings_edit import SettingsEdit

Edit: TypeAlias = FileEdit | SettingsEdit


class _Waiting(NamedTuple):
    title: str
    folder: Path
    save: Callable[[], Edit]


class StudyEdits(QObject):
    """It belongs to the window, so that closing a dock loses no edit."""

    refused = Signal()

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._services, self._waiting = services, deque[_Waiting]()
        services.closing.connect(self._save_the_rest)

    @classmethod
    def of(cls, services: Services) -> "StudyEdits":
        return services.findChild(cls) or cls(services)

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def save_table(self, title: str, save: Callable[[Path], FileEdit]) -> None:
        folder = self._services.study.path
        self._add(_Waiting(title, folder, partial(save, folder)))

    def save_settings(self, title: str, save: Callable[[Study], Study]) -> None:
        study = self._services.study

        def work() -> SettingsEdit:
            before = read_settings(study.settings_path)
            save(study)
            return SettingsEdit.between(before, read_settings(study.settings_path))

        self._add(_Waiting(title, study.path, work))

    def _add(self, edit: _Waiting) -> None:
        self._waiting.append(edit)
        if len(self._waiting) == 1:
            self._start()

    def _start(self) -> None:
        _, folder, save = self._waiting[0]
        self._services.announce("Saving…")
        # Quiet, since a cancel could come after the file was written.
        self._services.jobs.start(
            "edit", "", lambda _: (save(), _read(folder)), self._saved, self._failed,
            owner=self, outlives_study=True, quiet=True,
        )  # fmt: skip

    def _saved(self, found: tuple[Edit, Study]) -> None:
        services, (edit, study), title = self._services, found, self._next().title
        services.announce(f"Saved in {edit.path if isinstance(edit, FileEdit) else study.settings_path}")
        if services.study.path == study.path:
            services.undo.add(title, partial(self._replay, edit.reversed()), partial(self._replay, edit))
            services.jobs.cancel("read again")
            services.session.open(study)

    def _failed(self, message: str) -> None:
        self._services.show_error(f"“{self._next().title}” was not saved. {message}")
        self._services.announce("")
        self.refused.emit()

    def _next(self) -> _Waiting:
        """Start the next edit, and return the one that has ended."""
        ended = self._waiting.popleft()
        if self._waiting:
            self._start()
        return ended

    def _replay(self, edit: Edit) -> None:
        services, study = self._services, self._services.study
        if isinstance(edit, FileEdit):
            replay(edit)
        else:
            edit.applied_to(study)

        def work(_: Progress) -> Study:
            return _read(study.path)

        services.jobs.start("read again", "", work, services.session.open, owner=self, quiet=True)

    def _save_the_rest(self) -> None:
        """The window closes, and would drop the edits that wait behind the running one."""
        if running := self._services.jobs.running.get("edit"):
            running.thread.join()
        for edit in list(self._waiting)[1:]:
            try:
                edit.save()
            except GazecastError as error:
                logging.getLogger("gazecast").warning("“%s” was not saved. %s", edit.title, error)
        self._waiting.clear()


def _read(folder: Path) -> Study:
    """With what the docks will ask for, so that the window need not wait for it."""
    study = open_study(folder)
    values_by_column(study), trial_rows(study), study.included
    return study
