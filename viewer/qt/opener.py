"""Opening studies, remembering them, and reading them again when their files change."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSettings, QTimer

from gazecast.analysis.core import cache
from gazecast.analysis.core.allocator import return_free_memory
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.simulator.scenario_names import Scenario
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.qt.services import Services

_RECENT_COUNT = 10
_WATCH_MS = 1500


class Opener:
    def __init__(
        self, services: Services, preferences: QSettings, open_recording: Callable[[Path], object]
    ) -> None:
        self._services, self._preferences, self._open_recording = services, preferences, open_recording
        self._seen = ""
        self._watch = QTimer(services, interval=_WATCH_MS)
        self._watch.timeout.connect(self._look_for_changes)
        self._watch.start()

    def open(
        self,
        path: Path | None,
        scenario: Scenario | None = None,
        *,
        show: Callable[[Study], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Open a study, a mesh or a recording; for None, the demo or a scenario. On failure the open study stays."""
        self._services.banner.hide()
        self._services.jobs.start(
            "open",
            f"Opening {path.name if path else 'a simulated study'}",
            lambda progress: _read(path or demo_folder(progress, scenario=scenario)),
            lambda found: self._show(found, show or self._services.session.open),
            failed,
            owner=self._services,
            outlives_study=True,
        )

    def recent(self) -> list[Path]:
        """Also those that are out of reach now, as on a drive that is unplugged."""
        names = self._preferences.value("recent", [], list)
        return [Path(str(name)) for name in names] if isinstance(names, list) else []

    def stop(self) -> None:
        self._watch.stop()

    def _show(self, found: tuple[Study, str] | Path, show: Callable[[Study], object]) -> None:
        services = self._services
        if isinstance(found, Path):
            self._open_recording(found)
            return
        study, self._seen = found
        others = [str(path) for path in self.recent() if path != study.path]
        self._preferences.setValue("recent", [str(study.path), *others][:_RECENT_COUNT])
        if services.session.study and services.session.study.path != study.path:
            cache.forget()
            services.jobs.start(
                "memory",
                "",
                lambda _: return_free_memory(),
                lambda _: None,
                owner=services,
                outlives_study=True,
                quiet=True,
            )
        show(study)

    def _look_for_changes(self) -> None:
        services, study = self._services, self._services.session.study
        if study is None or {"open", "watch"} & services.jobs.running.keys():
            return

        def read_again(_: Progress) -> tuple[Study, str] | Path | None:
            if (now := _disk_state(study)) == self._seen:
                return None
            self._seen = now  # A file that stays broken is reported once.
            return _read(study.path)

        def show(found: tuple[Study, str] | Path | None) -> None:
            if isinstance(found, tuple) and services.session.study is study:
                self._seen = found[1]
                reread = _with_unsaved_choices(found[0], study)
                if _essence(reread) != _essence(study):
                    if not services.banner.lasting:
                        services.banner.hide()
                    services.session.open(reread)
                    services.announce("The study's files changed and were read again")
            elif found is not None:
                self._seen = ""

        def complain(message: str) -> None:
            services.show_error(f"The study changed on disk, and what is shown is out of date. {message}")

        services.jobs.start("watch", "", read_again, show, complain, owner=services, quiet=True)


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


def _with_unsaved_choices(study: Study, earlier: Study) -> Study:
    """A single mesh has no settings, so what was chosen for it would be lost whenever it is saved again."""
    return study if study.path.is_dir() else dataclasses.replace(study, settings=earlier.settings)


def _essence(study: Study) -> object:
    return study.fingerprint, study.settings, study.notes


def _disk_state(study: Study) -> str:
    files = study.input_paths()
    folders = (
        [study.path, *visible_entries(study.path), *{file.parent for file in files}]
        if study.path.is_dir()
        else []
    )
    return cache.digest([file_state(file) for file in files], sorted(map(visible_entries, folders)))
