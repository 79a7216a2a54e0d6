"""The replay's controls and clock."""

import time

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QLabel, QWidget

from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, steps
from gazecast.viewer.qt.replay.timeline import Timeline
from gazecast.viewer.qt.replay.video import SceneVideo
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.theme import icon
from gazecast.viewer.qt.widgets import ShortLabel, column, icon_button, label, row
from gazecast.viewer.scene.replay import ReplayLayer
from gazecast.viewer.scene.view import View
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import HIT_COLOURS
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.playback import HOLDS, VANTAGES, Playback, end_of

_SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
_TICK_MS = 12


class Player(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session, self._stage = services, services.session, services.stage
        self.time_s: float | None = None
        """None while the views show their finished maps."""
        self._aimed: Camera | None = None
        """The camera that the vantage last gave, or None if it is to be given anew."""
        self._look_before: Look | None = None
        self.playbacks: list[Playback] = []
        self._layers: dict[View, ReplayLayer] = {}
        self._clock, self._ticked_at = (
            QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer),
            0.0,
        )
        self._clock.timeout.connect(self._tick)
        self.timeline, self.video = Timeline(self._session), SceneVideo(services)
        self.timeline.scrubbed.connect(self.seek)
        self.timeline.window_chosen.connect(self._choose_window)
        self.play_button = icon_button("play", "Play or pause (Space)", self.toggle)
        self.loop = icon_button("repeat", "Loop")
        self.loop.setCheckable(True)
        self.speed, self.vantage, self.hold = QComboBox(), QComboBox(), QComboBox()
        for speed in _SPEEDS:
            self.speed.addItem(f"{speed:g}×", speed)
        self.speed.setCurrentIndex(_SPEEDS.index(1.0))
        for vantage, title in VANTAGES.items():
            self.vantage.addItem(title, vantage)
        for hold, title in HOLDS.items():
            self.hold.addItem(title, hold)
        self.hold.setToolTip("What stands still in the picture")
        for choice in (self.vantage, self.hold):
            choice.currentIndexChanged.connect(lambda: self.seek(self.time_s or self._span_s[0], aim=True))
        self._time = label(role="muted")
        self._time.setMinimumWidth(50)
        self.stop_button = icon_button("stop", "Stop, and show the finished map", self.stop)
        back, on = (
            icon_button("skip-previous", "Previous fixation (,)", lambda: self.step(-1)),
            icon_button("skip-next", "Next fixation (.)", lambda: self.step(1)),
        )
        swatches = (
            f'<span style="color:{colour}">■</span>&nbsp;{name}' for name, colour in HIT_COLOURS.items()
        )
        key, self._pale_key = QLabel("&nbsp; ".join(swatches)), ShortLabel("muted")
        self._pale_key.setText("  faint: on another object")
        controls = row(
            back,
            self.play_button,
            on,
            self.stop_button,
            self.loop,
            self.speed,
            self.vantage,
            self.hold,
            self._time,
            None,
            key,
            self._pale_key,
        )
        controls.setSpacing(3)
        self.setLayout(column(controls, self.timeline, margin=4, grow=self.timeline))
        self._stage.drawn.connect(self._follow_content)
        self._session.events.content.connect(self._end_without_content)
        self._session.events.selected_row.connect(self._go_to_selected)
        services.closing.connect(self._clock.stop)
        self._follow_content()

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    @property
    def film_settings(self) -> dict[str, object]:
        """What a video takes over from a replay that is on screen."""
        return (
            {}
            if self.time_s is None
            else {
                "vantage": self.vantage.currentData(),
                "hold": self.hold.currentData(),
                "speed": self.speed.currentData(),
            }
        )

    def toggle(self) -> None:
        start_s, end_s = self._span_s
        if not self.playing and (self.time_s is None or self.time_s >= end_s):
            self.seek(start_s)
        self._set_playing(not self.playing)

    def stop(self) -> None:
        self._set_playing(False)
        if self.time_s is not None:
            self.time_s = self.timeline.time_s = self._stage.far_points = None
            self._time.clear()
            for layer in self._layers.values():
                layer.hide()
            if (content := self._session.content) and self.playbacks and self._session.camera == self._aimed:
                self._session.camera = content.home
            self._stage.show_content()
        before, look, self._look_before = self._look_before, self._session.look, None
        if before and before.with_dwell().panels == look.panels:
            self._session.look = look.changed(panels=before.panels)

    def step(self, direction: int) -> None:
        """To the onset of the next or the previous fixation."""
        self._set_playing(False)
        if content := self._session.content:
            onsets_s, now_s = (
                np.unique(content.gaze.fixations.onset_s),
                -1.0 if self.time_s is None else self.time_s,
            )
            beyond = onsets_s[direction * (onsets_s - now_s) > 0][::direction]
            if len(beyond):
                self.seek(float(beyond[0]))

    def seek(self, time_s: float, *, aim: bool = False) -> None:
        starting, self.time_s, self.timeline.time_s = self.time_s is None, time_s, time_s
        self._time.setText(f"{time_s:.2f} s")
        self.timeline.update()
        if starting or aim:
            self._aimed = None
        if self.playbacks:
            self._draw(time_s)
        elif "replay" not in self._services.jobs.running:
            self._prepare()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._services.dialog_parent.isVisible() and not event.spontaneous():
            self.stop()

    @property
    def _span_s(self) -> tuple[float, float]:
        content, selection = self._session.content, self._session.look.selection
        return selection.start_s, min(
            selection.end_s or np.inf, end_of(content.whole_trials) if content else 0.0
        )

    def _set_playing(self, playing: bool) -> None:
        self._ticked_at = time.perf_counter()
        self._clock.start() if playing else self._clock.stop()
        self.play_button.setIcon(icon("pause" if playing else "play"))

    def _tick(self) -> None:
        earlier, self._ticked_at = self._ticked_at, time.perf_counter()
        if self.playbacks and self.time_s is not None:
            (start_s, end_s), time_s = (
                self._span_s,
                self.time_s + min(self._ticked_at - earlier, 0.25) * self.speed.currentData(),
            )
            if time_s >= end_s and not self.loop.isChecked():
                self._set_playing(False)
            self.seek(start_s if time_s >= end_s and self.playing else min(time_s, end_s))

    @single_threaded_blas()
    def _draw(self, time_s: float) -> None:
        vantage, hold = self.vantage.currentData(), self.hold.currentData()
        self._stage.keep_moving()
        for view, playback in zip(self._stage.views, self.playbacks, strict=True):
            playback.seek(time_s)
            if view not in self._layers:
                self._layers[view] = ReplayLayer(view)
            self._layers[view].draw(playback, hold, from_eye=vantage == "eye")
        first = self.playbacks[0]
        if self._aimed is None or (vantage == "eye" and self._session.camera == self._aimed):
            self._stage.far_points = None if vantage == "eye" else first.gaze.fixations.eye
            self._aimed = self._session.camera = first.camera(vantage, hold)
        self._stage.redraw()
        self.video.show_time(first, time_s)

    def _end_without_content(self) -> None:
        if self._session.content is None:
            self.playbacks, self._look_before = [], None
            self.stop()
            self.timeline.clear()

    def _follow_content(self) -> None:
        if (content := self._session.content) is None:
            return
        self.timeline.set_content(content)
        self._pale_key.setVisible(bool(content.whole_trials.elsewhere.any()))
        self.hold.setVisible(content.object_name in content.study.staging.motion.objects)
        if self.playbacks and self.playbacks[0].content is not content:
            earlier, self.playbacks = self.playbacks[0].content, []
            if (earlier.home, earlier.from_eye) != (content.home, content.from_eye):
                self._aimed = None
            for layer in self._layers.values():
                layer.hide()
        if self.time_s is not None:
            self._prepare()

    def _prepare(self) -> None:
        if (content := self._session.content) is None:
            return
        if any(panel.map.stands_in for panel in content.panels):  # Only dwell can build up.
            self._look_before = self._look_before or self._session.look
            self._session.look = self._session.look.with_dwell()
            return

        def work(progress: Progress) -> list[Playback]:
            return [
                Playback(content, index, share)
                for index, share in steps(range(len(content.panels)), progress)
            ]

        def ready(playbacks: list[Playback]) -> None:
            if content is self._session.content:
                self.playbacks, first = playbacks, playbacks[0]
                if first.object_moves and not first.moves_alike:
                    self._services.announce(
                        f"The object moves as it did for {first.lead.observer}; each eye keeps its own place around it"
                    )
                if self.time_s is not None:
                    self.seek(self.time_s)

        self._services.jobs.start("replay", "Preparing the replay", work, ready, owner=self)

    def _choose_window(self, start_s: float, end_s: float | None) -> None:
        self.stop()
        self._session.select(start_s=start_s, end_s=end_s)

    def _go_to_selected(self) -> None:
        content, row = self._session.content, self._session.selected_row
        if content and self.time_s is not None and row is not None:
            self._set_playing(False)
            self.seek(float(content.study.fixations.onset_s[row]))
