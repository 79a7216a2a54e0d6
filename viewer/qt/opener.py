"""Opening studies, remembering them, and reading them again when their files change."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.study.study import Study, file_state, open_study

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window

_RECENT_COUNT = 10
_WATCH_MS = 1500


class Opener:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._seen = ""
        self._watch = QTimer(window, interval=_WATCH_MS)
        self._watch.timeout.connect(self._look_for_changes)
        self._watch.start()

    def open(self, path: Path | None) -> None:
        """Open a study, a mesh or a recording, or the demo for None. On failure the open study stays."""
        self._window.banner.hide()
        self._window.jobs.start(
            "open",
            "Opening",
            lambda progress: _read(path or demo_folder(progress)),
            self._show,
            owner=self._window,
            outlives_study=True,
        )

    def recent(self) -> list[Path]:
        names = self._window.preferences.value("recent", [], list)
        return [Path(name) for name in names if Path(name).exists()] if isinstance(names, list) else []

    def stop(self) -> None:
        self._watch.stop()

    def _show(self, found: tuple[Study, str] | Path) -> None:
        window = self._window
        if isinstance(found, Path):
            from gazecast.viewer.qt.tracking import open_recording

            open_recording(window, found)
            return
        study, self._seen = found
        others = [str(path) for path in self.recent() if path != study.path]
        window.preferences.setValue("recent", [str(study.path), *others][:_RECENT_COUNT])
        if window.session.study and window.session.study.path != study.path:
            cache.forget()
        window.session.open(study)
        if slips := naming_slips(study):
            window.banner.say(" ".join(slips[:3]))

    def _look_for_changes(self) -> None:
        window, study = self._window, self._window.session.study
        if study is None or {"open", "watch"} & window.jobs.running.keys():
            return

        def reread(_: Progress) -> tuple[Study, str] | Path | None:
            if (now := _disk_state(study)) == self._seen:
                return None
            self._seen = now  # A file that stays broken is reported once.
            return _read(study.path)

        def show(found: tuple[Study, str] | Path | None) -> None:
            if isinstance(found, tuple) and window.session.study is study:
                self._seen = found[1]
                if (found[0].fingerprint, found[0].settings) != (study.fingerprint, study.settings):
                    window.banner.hide()
                    window.session.open(found[0])
                    window.announce("The study's files changed and were read again")
            elif found is not None:
                self._seen = ""

        def complain(message: str) -> None:
            window.show_error(f"The study changed on disk, and what is shown is out of date. {message}")

        window.jobs.start("watch", "", reread, show, complain, owner=window, quiet=True)


def _read(path: Path) -> tuple[Study, str] | Path:
    """The study with the state of its files, or the path itself if it is a recording."""
    try:
        study = open_study(path.resolve())
    except FileError:
        from gazecast.analysis.tracking.readers import is_recording

        if is_recording(path):
            return path
        raise
    study.resolve(HeatMapParameters)  # A bad value is reported now, as a failure to open.
    return study, _disk_state(study)


def _disk_state(study: Study) -> str:
    files = study.input_paths()
    folders = (
        [study.path, *visible_entries(study.path), *{file.parent for file in files}]
        if study.path.is_dir()
        else []
    )
    return cache.digest([file_state(file) for file in files], sorted(map(visible_entries, folders)))
