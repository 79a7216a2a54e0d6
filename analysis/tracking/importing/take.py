"""A recording within its study: what the stages of the import start from."""

from functools import cached_property
from pathlib import Path

from gazecast.analysis.core import cache
from gazecast.analysis.core.cache import file_state
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.settings import located, tracking_settings
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.pose.markers import Layout, read_layout
from gazecast.analysis.tracking.pose.pose_table import find_pose_table
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Recording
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
            raise NotComputable("it has no scene video in which to find markers")
        if lens is None:
            raise NotComputable(
                "its scene camera's lens is unknown; name a lens file as 'camera' in [tracking]"
            )
        return video, video_lens(video, lens)
