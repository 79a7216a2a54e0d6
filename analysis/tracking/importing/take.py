"""A recording within its study: what the stages of the import start from."""

from functools import cached_property
from pathlib import Path

from gazecast.analysis.core import cache
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.files.names import TABLE_SUFFIXES
from gazecast.analysis.study.ids import spelled_as
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.labels import Vocabulary
from gazecast.analysis.tracking.importing.settings import located, tracking_settings, trial_table_path
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.trial_table import TrialRows, rows_for
from gazecast.analysis.tracking.importing.trials import Schedule, Trial, schedule_of
from gazecast.analysis.tracking.pose.markers import Layout, read_layout
from gazecast.analysis.tracking.pose.pose_table import find_pose_table
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Event, Recording
from gazecast.analysis.tracking.recording.video import SceneVideo

_PLAYERS_FILES = (
    "offline_data/gaze*",
    "offline_data/gaze-mappings/*",
    ".neon_player/settings.json",
    "neon_player/offline_data/gaze_mappers.msgpack",
)


def kept_recording(path: Path, options: ReadOptions, progress: Progress = silent) -> Recording:
    """The recording, read again only when one of its files has changed."""
    folder = path if path.is_dir() else path.parent
    corrections = [file for pattern in _PLAYERS_FILES for file in folder.glob(pattern)]
    states = [
        file_state(file) for file in (path, *visible_entries(folder), *corrections, Path(options.camera))
    ]
    return cache.remembered(
        ("recording", str(path), states, options), lambda: read_recording(path, options, progress)
    )


class Take:
    """One recording, read with its study's settings."""

    def __init__(self, study: Study, source: Source, progress: Progress = silent) -> None:
        self.study, self.source, self.settings = study, source, tracking_settings(study)
        options = self.settings.read_options(study.path, source.member)
        self.recording = kept_recording(source.path, options, progress)

    @cached_property
    def own_trial_table(self) -> Path | None:
        """NAME_trials beside the recording, or beside its unpacked copy."""
        for path in dict.fromkeys((self.source.path, self.recording.path)):
            tables = {
                entry.stem[: -len("_trials")]: entry
                for entry in visible_entries(path.parent)
                if entry.stem.lower().endswith("_trials") and entry.suffix.lower() in TABLE_SUFFIXES
            }
            stems = {entry.stem for entry in visible_entries(path.parent)} if tables else set()
            for stem, table in tables.items():
                if spelled_as(stem, stems, loose=True) == path.stem:
                    return table
        return None

    @cached_property
    def trial_rows(self) -> TrialRows | None:
        own = self.own_trial_table
        if (path := own or trial_table_path(self.study)) is None:
            return None
        return rows_for(path, self.source, self.recording, self.settings, is_own=own is not None)

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """A trial table's rows take the place of the recording's own trials, and of its looks if it has any."""
        if self.trial_rows is None:
            return self.recording.events
        rows = self.trial_rows.events
        return rows if any(map(is_look, rows)) else (*rows, *filter(is_look, self.recording.events))

    @cached_property
    def schedule(self) -> Schedule:
        return schedule_of(self.events, Vocabulary.of(self.study), self.settings.trial_s)

    @property
    def trials(self) -> list[Trial]:
        return self.schedule.trials

    @cached_property
    def stage(self) -> Layout:
        settings = self.settings
        if settings.stage in ("upright", "flat"):
            return Layout.sheet(settings.family, settings.marker_mm, flat=settings.stage == "flat")
        return read_layout(located(self.study.path, settings.stage), settings.family, settings.marker_mm)

    @cached_property
    def pose_table(self) -> Path | None:
        """Beside or in the recording, or in its unpacked copy."""
        return find_pose_table(self.source.path) or find_pose_table(self.recording.path)

    def camera(self) -> tuple[SceneVideo, Lens]:
        """The scene video, and the lens at its resolution."""
        from gazecast.analysis.tracking.pose.marker_pose import video_lens

        video, lens = self.recording.video, self.recording.lens
        if video is None:
            raise NotComputable("it has no scene video in which to find markers or objects")
        if lens is None:
            raise NotComputable(
                "its scene camera's lens is unknown; name a lens file as 'camera' in [tracking]"
            )
        return video, video_lens(video, lens)
