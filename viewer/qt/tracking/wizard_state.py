"""What the import wizard and its pages work on."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.drafts import draft_in
from gazecast.analysis.tracking.importing.settings import tracking_settings, with_tracking
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking.actions import first_few
from gazecast.viewer.qt.undo import UndoStack
from gazecast.viewer.qt.widgets import Banner
from gazecast.viewer.state.session import Session


class WizardState(QObject):
    started = Signal()
    """A study's folder has been read, so there is a draft."""
    poses_changed = Signal()
    page_wanted = Signal(object)

    def __init__(self, parent: QObject, services: Services, banner: Banner) -> None:
        super().__init__(parent)
        self.services, self.banner = services, banner
        self.draft: Study | None = None
        self.original: Study | None = None
        self.detection = FixationParameters()
        self.poses = {"markers", "mesh"}
        """What gives the recordings' poses, as far as is known. Other pages are needed for each."""
        self.history = UndoStack(self, Session())  # The window's session outlives the wizard.
        """Of the placing of meshes."""
        self.history.failed.connect(self.complain)
        self.has_saved = False
        """Whether trials or keyframes were changed, which do not wait for the import."""

    @property
    def refines(self) -> bool:
        return self.draft is None or tracking_settings(self.draft).refine

    def use_poses(self, poses: set[str]) -> None:
        self.poses = poses
        self.poses_changed.emit()

    def saved(self, draft: Study) -> None:
        """Go on with a draft whose latest changes to `[tracking]` are on the disk already."""
        assert self.draft is not None and self.original is not None
        old, new = self.draft.settings.tracking, draft.settings.tracking
        changes = {name: new.get(name) for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
        self.draft, self.original, self.has_saved = draft, with_tracking(self.original, **changes), True

    def start_in(self, folder: Path) -> None:
        def read(_: Progress) -> tuple[Study, FixationParameters]:
            draft = draft_in(folder)
            tracking_settings(draft)
            return draft, draft.resolve(FixationParameters)

        def begin(found: tuple[Study, FixationParameters]) -> None:
            self.draft = self.original = found[0]
            self.detection = found[1]
            self.history.clear()
            if (pose := tracking_settings(found[0]).pose) != "auto":
                self.use_poses({pose})
            self.started.emit()

        self.services.jobs.start(
            "wizard open", "Opening", read, begin, self.complain, owner=self, outlives_study=True
        )

    def report(self, problems: list[str]) -> None:
        self.banner.hide()
        if problems:
            self.banner.say(first_few(problems, 3))

    def complain(self, message: str) -> None:
        self.banner.say(message, "error")
