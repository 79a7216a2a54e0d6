"""What the import wizard and its pages work on."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.drafts import draft_in
from gazecast.analysis.tracking.importing.settings import tracking_settings
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Banner


class WizardState(QObject):
    started = Signal()
    """A study's folder has been read, so there is a draft."""

    def __init__(self, parent: QObject, services: Services, banner: Banner) -> None:
        super().__init__(parent)
        self.services, self.banner = services, banner
        self.draft: Study | None = None
        self.original: Study | None = None
        self.detection = FixationParameters()

    def start_in(self, folder: Path) -> None:
        def read(_: Progress) -> tuple[Study, FixationParameters]:
            draft = draft_in(folder)
            tracking_settings(draft)
            return draft, draft.resolve(FixationParameters)

        def begin(found: tuple[Study, FixationParameters]) -> None:
            self.draft = self.original = found[0]
            self.detection = found[1]
            self.started.emit()

        self.services.jobs.start(
            "wizard open", "Opening", read, begin, self.complain, owner=self, outlives_study=True
        )

    def complain(self, message: str) -> None:
        self.banner.say(message, "error")
