"""The wizard's page on which each object's track is reviewed, started and corrected."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QListWidget, QStackedWidget

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing import keyframes, track_review
from gazecast.analysis.tracking.importing.object_tracks import for_tracker
from gazecast.analysis.tracking.importing.settings import StoredKeyframe, tracking_settings
from gazecast.analysis.tracking.importing.take import Take
from gazecast.analysis.tracking.importing.track_review import Review, Subject
from gazecast.analysis.tracking.pose.outline.api import Snapped, find, prepare, snap
from gazecast.viewer.qt.tracking.film import Film
from gazecast.viewer.qt.tracking.mesh_view import LOOSE, OUTLINE, MeshView
from gazecast.viewer.qt.tracking.page import PlacingPage, recording_title
from gazecast.viewer.qt.tracking.quality_line import TURN_UNKNOWN, QualityLine, quality_legend
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.widgets import Gate, ShortLabel, button, column, holding, label, name_list, row, tip
from gazecast.viewer.state.held_mesh import HeldMesh

_GESTURES = (
    "Drag inside the ring to move the mesh.\n"
    "Drag outside it to turn the mesh.\n"
    "Drag the ring to tilt it.\n"
    "The wheel brings it nearer or further."
)


_ABOUT_KEYFRAMES = (
    "An object's first placing is its start for all recordings. Later ones correct the frames around them."
)


class _Opened(NamedTuple):
    take: Take
    ahead: HeldMesh


class OutlinePage(PlacingPage):
    title = "Outline"
    advice = (
        "Play each recording: the outline should hug the object. Where it is missing or wrong, place the mesh "
        "in one clear frame."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self._subjects: list[Subject] = []
        self._opened: _Opened | None = None
        self.review: Review | None = None
        self._placed_in = -1
        self.video, self.line = MeshView(), QualityLine()
        self.film = Film(self, state.services.jobs, self.video, self.line)
        self.verdict, self.status = label(role="verdict", wrap=True), label(role="verdict", wrap=True)
        self.frame_note, self.keyframes = ShortLabel("muted"), name_list()
        self.size_mm = QDoubleSpinBox(decimals=1, minimum=0.1, maximum=1e6, suffix=" mm")
        self.size_mm.setKeyboardTracking(False)
        self.snapping = QCheckBox("Snap when I let go")
        self.snapping.setChecked(True)
        self._place_button = button("Place the mesh in this frame", self._take_in_hand)
        self._track_button = button("Track", self._track)
        self._gap_button = button("Go to a gap", self._go_to_gap)
        self._remove_button = button("Remove", self._remove)
        self.keep_button = button("Keep and track", self._keep)
        self._lay_out()
        self._until_listed, self._until_opened = Gate(self.subject), Gate(self._side, self.video, self.line)
        self.subject.currentIndexChanged.connect(self._open)
        self.film.shown.connect(self._draw)
        self.video.grabbed.connect(self._loosen)
        self.video.let_go.connect(self._snap)
        self.snapping.toggled.connect(self._snap)
        self.keyframes.itemClicked.connect(self._go_to_keyframe)
        self.keyframes.currentRowChanged.connect(lambda at: self._remove_button.setEnabled(at >= 0))
        self.size_mm.valueChanged.connect(self._resize)
        state.services.jobs.cancelled.connect(self._note_cancelled)

    def _lay_out(self) -> None:
        self.subject.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.size_mm.setToolTip(
            tip("Of the real object. A video cannot tell its size; distances and areas need it.")
        )
        self.keyframes.setSelectionMode(QListWidget.SelectionMode.SingleSelection)
        self._keyframe_note = label(_ABOUT_KEYFRAMES, "muted", wrap=True)
        reviewing = column(
            self.verdict,
            self._track_button,
            self._place_button,
            button("Search this frame", self._search),
            row(label("Starts and corrections", "heading"), None, self._remove_button),
            self._keyframe_note,
            self.keyframes,
            row(label("Longest side"), self.size_mm, grow=self.size_mm),
            grow=self.keyframes,
        )
        placing = column(
            label("Put the mesh roughly on the object", "heading"),
            label(_GESTURES, wrap=True),
            self.snapping,
            button("Search this frame", self._search),
            self.status,
            None,
            row(button("Discard", self._put_back), self.keep_button),
        )
        placing.setSpacing(10)
        self._side = QStackedWidget()
        self._side.addWidget(holding(reviewing))
        self._side.addWidget(holding(placing))
        self._side.setFixedWidth(280)
        main = column(self.subject, self.video, grow=self.video)
        upper = row(main, self._side, grow=main)
        upper.setSpacing(12)
        below = row(self.film.controls, self.frame_note, self._gap_button, grow=self.frame_note)
        self.setLayout(column(upper, below, self.line, quality_legend(), grow=upper))

    @property
    def is_needed(self) -> bool:
        poses = self.state.poses
        return "mesh" in poses or ("markers" in poses and self.state.refines)

    @property
    def _key(self) -> Subject:
        return self._subjects[self.subject.currentIndex()]

    @property
    def _stored(self) -> list[StoredKeyframe]:
        return keyframes.keyframes_of(self.draft, self._key.object, self._key.source)

    def refresh(self) -> None:
        self._clear()
        self._until_listed.close()
        self.work("Finding the trials", track_review.subjects, self._list)

    def leave(self) -> None:
        self.film.pause()
        if (
            self.video.in_hand
            and self.keep_button.isEnabled()
            and self.wants_kept("the mesh that you placed")
        ):
            self._keep()
        self._put_back()

    def _clear(self) -> None:
        for key in ("open outline", "track", "snap"):
            self.state.services.jobs.cancel(f"wizard {key}")
        self._opened = self.review = None
        self._until_opened.close()
        self.verdict.clear()
        self.keyframes.clear()
        self.line.tracks, self.line.keyframes_s = (), ()
        self._put_back()

    def _list(self, subjects: list[Subject]) -> None:
        self._subjects, at = subjects, self.subject.currentIndex()
        with QSignalBlocker(self.subject):
            self.subject.clear()
            self.subject.addItems([_title(own) for own in subjects])
            self.subject.setCurrentIndex(at if 0 <= at < len(subjects) else 0)
        if subjects:
            self._until_listed.open()
            self._open()
        else:
            self.film.open(None, "An outline needs a mesh, and a recording with a scene video.")

    def _open(self) -> None:
        def read(draft: Study, _: Progress) -> _Opened:
            take = Take(draft, subject.source)
            video, lens = take.camera()
            ahead = HeldMesh.ahead(prepare(draft.file_of(subject.object).mesh), lens, video.size_px[1])
            (
                ahead.outline(),
                ahead.ghost(),
            )  # The first drawing loads its kernels, which the window must not wait for.
            return _Opened(take, ahead)

        def show(opened: _Opened) -> None:
            self._opened = opened
            self._until_opened.open()
            self.film.open(opened.take.recording)
            if subject.trials:
                self.line.zoom_to(subject.trials[0].start_s, subject.trials[-1].end_s)
                self.film.go_to(subject.trials[0].start_s + 0.1)
            else:
                self.line.zoom_to(0.0, self.line.duration_s)
            with QSignalBlocker(self.size_mm):
                self.size_mm.setValue(track_review.longest_side_mm(self.draft, subject.object))
            self._track()

        subject = self._key
        self._clear()
        self.work("Preparing the mesh", read, show, lambda why: self.film.open(None, why), key="open outline")

    def _track(self) -> None:
        def failed(message: str) -> None:
            self._note_cancelled("wizard track")
            self.state.complain(message)

        subject, self.review = self._key, None
        self.verdict.setText("Tracking… You can place the mesh meanwhile.")
        self._track_button.hide()
        self._list_keyframes()
        self._draw()
        self.work(
            f"Tracking {subject.object}",
            lambda draft, progress: track_review.review(draft, subject, progress),
            self._show,
            failed,
            key="track",
        )

    def _note_cancelled(self, key: str) -> None:
        if key == "wizard track" and self._opened and self.review is None:
            self.verdict.setText("Not tracked yet.")
            self._track_button.show()

    def _show(self, review: Review) -> None:
        self.review = review
        self.verdict.setText(review.verdict())
        self.subject.setItemText(
            self.subject.currentIndex(), f"{_title(self._key)}: {review.found:.0%} tracked"
        )
        self._list_keyframes()
        self._draw()

    def _list_keyframes(self) -> None:
        assert self._opened is not None
        time_s, stored = self._opened.take.camera()[0].time_s, self._stored
        start = keyframes.keyframes_of(self.draft, self._key.object)[:1]
        self.keyframes.clear()
        for own in stored:
            text = f"{'Start' if own in start else 'Correction'} in frame {own.frame:,}"
            is_unfitted = self.review is not None and own.frame in self.review.unfitted_frames
            self.keyframes.addItem(f"{text}: does not fit" if is_unfitted else text)
        self._remove_button.setEnabled(False)
        self.line.keyframes_s = [time_s[own.frame] for own in stored if own.frame < len(time_s)]
        self.line.tracks = self.review.tracks if self.review else ()
        self.line.update()

    def _draw(self) -> None:
        """A mesh in hand stays where it is when the frame changes, but must snap anew."""
        self._gap_button.setEnabled(bool(self.review and self.review.gaps_s))
        if self.video.in_hand:
            if self._placed_in != self.film.frame:
                self._loosen()
                self._snap()
            return
        seen = self.review.at(self.film.frame) if self.review else None
        self.frame_note.setText(self.review.describe(self.film.frame) if self.review else "")
        if seen and seen.is_found and self._opened and self.film.picture is not None:
            mesh = replace(self._opened.ahead, rotation=seen.rotation, translation=seen.translation)
            self.video.show_mesh(mesh, TURN_UNKNOWN if seen.turn_unknown else OUTLINE)
        else:
            self.video.show_mesh(None)

    def _go_to_gap(self) -> None:
        if self.review and (gaps_s := self.review.gaps_s):
            self.film.go_to(
                next((time_s for time_s in gaps_s if time_s > self.film.time_s + 1e-6), gaps_s[0])
            )

    def _go_to_keyframe(self) -> None:
        if (at := self.keyframes.currentRow()) < len(self.line.keyframes_s):
            self.film.go_to(float(self.line.keyframes_s[at]))

    def _take_in_hand(self) -> None:
        """From the nearest pose that is known."""
        assert self._opened is not None
        mesh = self._opened.ahead
        nearest = self.review.nearest_found(self.film.frame) if self.review else None
        if known := nearest or next(map(for_tracker, self._stored), None):
            moved = replace(mesh, rotation=known.rotation, translation=known.translation)
            is_seen = nearest is None or nearest.frame == self.film.frame or _is_well_inside(moved)
            mesh = moved if is_seen and np.isfinite(moved.centre_px).all() else mesh
        self.film.pause()
        self._side.setCurrentIndex(1)
        self.frame_note.clear()
        self.video.show_mesh(mesh, LOOSE, in_hand=True)
        self._loosen()

    def _loosen(self) -> None:
        self.state.services.jobs.cancel("wizard snap")
        self._placed_in = self.film.frame
        self.video.show_mesh(self.video.mesh, LOOSE, in_hand=True)
        self.keep_button.setEnabled(False)
        self.status.clear()

    def _put_back(self) -> None:
        self.state.services.jobs.cancel("wizard snap")
        self._side.setCurrentIndex(0)
        self.video.show_mesh(None)
        self._draw()

    def _snap(self) -> None:
        mesh, picture = self.video.mesh, self.film.picture
        if mesh and picture is not None and self.video.in_hand and self.snapping.isChecked():
            failure = "It does not fit yet. Bring its size and its turn closer to the object's."
            self.work(
                "Snapping",
                lambda *_: snap(mesh.shape, picture, mesh.lens, mesh.rotation, mesh.translation),
                lambda snapped: self._settle(snapped, failure),
                key="snap",
            )

    def _search(self) -> None:
        if not self.video.in_hand:
            self._take_in_hand()
        self.film.pause()
        self._loosen()
        mesh, picture = self.video.mesh, self.film.picture
        if mesh and picture is not None:
            self.status.setText("Searching…")
            self.work(
                "Searching",
                lambda _, progress: find(mesh.shape, picture, mesh.lens, None, progress),
                lambda found: self._settle(
                    found, "It was not found here. Drag it there, or try another frame."
                ),
                key="snap",
            )

    def _settle(self, snapped: Snapped | None, failure: str) -> None:
        if snapped and snapped.fits and (mesh := self.video.mesh):
            fitted = replace(mesh, rotation=snapped.rotation, translation=snapped.translation)
            self.video.show_mesh(fitted, OUTLINE, in_hand=True)
            self.keep_button.setEnabled(True)
            self.status.setText("It snapped into place. Keep it if it faces the way the object does.")
        else:
            self.status.setText(failure)

    def _keep(self) -> None:
        mesh, subject = self.video.mesh, self._key
        assert mesh is not None
        pose = mesh.rotation, mesh.translation
        self._store(
            keyframes.add_keyframe,
            keyframes.keyframe_at(subject.source, subject.object, self.film.frame, *pose),
        )

    def _remove(self) -> None:
        self._store(keyframes.remove_keyframe, self._stored[self.keyframes.currentRow()])

    def _store(self, edit: Callable[[Study, StoredKeyframe], Study], keyframe: StoredKeyframe) -> None:
        def restore(present: Sequence[StoredKeyframe], wanted: Sequence[StoredKeyframe]) -> None:
            self.state.saved(keyframes.restore_keyframes(self.draft, present, wanted))

        before = tracking_settings(self.draft).keyframes
        try:
            self.state.saved(edit(self.draft, keyframe))
        except GazecastError as error:
            self.state.complain(f"The change is not saved. {error}")
        else:
            after = tracking_settings(self.draft).keyframes
            steps = partial(restore, after, before), partial(restore, before, after)
            self.remember(f"Place {keyframe.object}", *steps)
            for at, subject in enumerate(self._subjects):  # A start changes every recording's track.
                if subject.object == keyframe.object:
                    self.subject.setItemText(at, _title(subject))
            self._put_back()
            self._track()

    def _resize(self, side_mm: float) -> None:
        rules = track_review.sized_rules(self.draft, self._key.object, side_mm)
        self.place(f"Resize {self._key.object}", rules)


def _title(subject: Subject) -> str:
    return f"{subject.object} in {recording_title(subject.source)}"


def _is_well_inside(mesh: HeldMesh) -> bool:
    """An object that has left the picture was last seen at its edge, where it is hard to take hold of."""
    off_centre_px = np.abs(mesh.centre_px - mesh.lens.matrix[:2, 2])
    return bool((off_centre_px < 0.9 * mesh.lens.matrix[:2, 2]).all())
