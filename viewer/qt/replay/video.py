"""The scene video of the trial that is being replayed."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QImage

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.progress import Progress
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Picture
from gazecast.viewer.state.playback import Playback

if TYPE_CHECKING:
    from gazecast.analysis.tracking.pose.overlay import TrialVideo


class SceneVideo:
    """Opens its dock when a single trial with a video is replayed. Frames that come too late are skipped."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.picture: Picture | None = None
        self._trial: tuple[str, ...] = ()
        self._video: TrialVideo | None = None
        self._wanted_s = 0.0

    def show_time(self, playback: Playback, time_s: float) -> None:
        study, fixations, self._wanted_s = playback.content.study, playback.gaze.fixations, time_s
        key = fixations.key(0) if len(playback.trials) == 1 else None
        if (trial := (str(study.path), study.fingerprint, *(key or ()))) == self._trial:
            self._fetch()
            return
        self._trial, self._video = trial, None
        self._services.jobs.cancel("video")
        if self.picture:
            self.picture.show_image(
                QImage(), "This trial has no video." if key else "Choose one trial to see their video."
            )
        if key:

            def find(progress: Progress) -> "TrialVideo | None":
                from gazecast.analysis.tracking.importing.study_links import has_recordings, trial_video

                return trial_video(study, key, progress) if has_recordings(study) else None

            self._services.jobs.start(
                "video", "Opening the scene video", find, self._open, owner=self._services
            )

    def _open(self, video: "TrialVideo | None") -> None:
        self._video = video
        if video is not None and self.picture is None:
            self.picture = Picture("Opening the scene video…")
            self._services.docks.show("scene-video", "Scene video", self.picture)
        self._fetch()

    def _fetch(self) -> None:
        video, time_s = self._video, self._wanted_s
        if video is None or self.picture is None or "video" in self._services.jobs.running:
            return

        def show(frame: Array) -> None:
            assert self.picture is not None
            height, width, _ = frame.shape
            self.picture.show_image(
                QImage(frame.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
            )
            if self._wanted_s != time_s:
                self._fetch()

        self._services.jobs.start(
            "video",
            "",
            lambda _: np.ascontiguousarray(video.annotated_frame(time_s)),
            show,
            owner=self.picture,
            quiet=True,
        )
