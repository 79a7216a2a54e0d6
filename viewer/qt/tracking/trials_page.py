"""The wizard's page on which trials are marked beside the video."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QTabWidget

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import GazecastError, counted
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing import proposals
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.marking import Edit, marked_trials, save_edits
from gazecast.analysis.tracking.importing.settings import name_within, tracking_settings, trial_table_path
from gazecast.analysis.tracking.importing.trials import Numbering, Trial
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.qt.tracking.film import Film
from gazecast.viewer.qt.tracking.page import WizardPage, recording_title
from gazecast.viewer.qt.tracking.picture import PictureView
from gazecast.viewer.qt.tracking.trial_editor import EventsDialog, TrialForm
from gazecast.viewer.qt.tracking.trial_line import TrialLine
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.widgets import Gate, ShortLabel, button, column, holding, label, row, tip

_CLOCKS = {
    "auto": "whichever fits",
    "recording": "from the recording's start",
    "tracker": "on the tracker's clock",
}
_RING_DEG = 1.0
_GAZE = "#ff3c3c"


@dataclass
class _Marked:
    chain: Chain
    trials: list[Trial]
    problem: str = ""


_Changes = list[tuple[_Marked, list[Edit]]]


class TrialsPage(WizardPage):
    title = "Trials"
    advice = (
        "Drag on the time line to mark when an object was shown, or use a button. Drag a trial or its edges to "
        "change it. Events that name a mesh, such as 'owl front', are trials already."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self._marked: list[_Marked] = []
        self._unreadable: list[str] = []
        self._undoing: list[_Changes] = []
        self.recording, self.video, self.line = QComboBox(), PictureView(), TrialLine()
        self.film = Film(self, state.services.jobs, self.video, self.line)
        self.form, self.table, self._source = TrialForm(), TableView(), ShortLabel("muted")
        self._whole_button = button("Whole recording", self._take_whole)
        self._events_button = button("From events…", self._ask_events)
        self._in_view_button = button("Where in view", self._find_in_view)
        self._accept_button = button("", self._accept_proposed)
        self._delete_button = button("Delete", self._delete)
        self._undo_button = button("Undo", self.undo)
        self._own_table_button = button("Stop using it", lambda: self.change(trials=None))
        self._others_button = button("", self._take_others_whole)
        self._proposal = holding(row(self._accept_button, button("Dismiss", lambda: self._propose([]))))
        self._lay_out()
        for waiting in (self._proposal, self._others_button):
            waiting.hide()
        markers = self._whole_button, self._events_button, self._in_view_button, self._others_button
        self._until_listed = Gate(self.recording, self.line, self.form, self._proposal, *markers)
        self.recording.currentIndexChanged.connect(self._open)
        self.film.shown.connect(self._draw_gaze)
        self.line.drawn.connect(lambda *span: self._edit([Edit(None, self.form.new_trial(*span))]))
        self.line.moved.connect(lambda old, new: self._edit([Edit(old, new)]))
        self.form.edited.connect(lambda old, new: self._edit([Edit(old, new)]))
        self.line.chosen.connect(self._choose)
        self.line.delete_wanted.connect(self._delete)
        self.table.row_chosen.connect(self._go_to_row)

    def _lay_out(self) -> None:
        self._whole_button.setToolTip(tip("Make the recording one trial of the object chosen on the right."))
        self._events_button.setToolTip(tip("Say which of the recording's events showed which object."))
        self._in_view_button.setToolTip(tip("Search the video for each mesh. This takes a while."))
        self.recording.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._form_heading = label(role="heading")
        heading = row(self._form_heading, None, self._undo_button, self._delete_button)
        forms = self.settings_form(["trial_s", "table_clock"], {"table_clock": _CLOCKS})
        advice = (
            "A table has the columns observer, object, start_s and, if you like, end_s, view, condition, trial "
            "and any factors."
        )
        tools = row(button("Use a table…", self._choose_table), self._own_table_button, None)
        tabs = QTabWidget(documentMode=True)
        tabs.addTab(holding(column(heading, self.form, self.table, margin=4, grow=self.table)), "Trials")
        tabs.addTab(holding(column(label(advice, "muted", wrap=True), tools, forms, None, margin=4)), "Table")
        tabs.setFixedWidth(350)
        buttons = self._whole_button, self._events_button, self._in_view_button
        self._main = column(row(self.recording, *buttons, grow=self.recording), self.video, grow=self.video)
        self._upper = row(self._main, tabs, grow=self._main)
        below = row(self.film.controls, self._proposal, self._others_button, None, self._source)
        self._layout = column(self._upper, below, self.line, grow=self._upper)
        self.setLayout(self._layout)

    @property
    def _current(self) -> _Marked | None:
        return self._marked[at] if 0 <= (at := self.recording.currentIndex()) < len(self._marked) else None

    def refresh(self) -> None:
        def failed(message: str) -> None:
            self._list([], [message])

        self._marked, self._undoing = [], []
        self._until_listed.close()
        for needs_trials in (self._undo_button, self._delete_button):
            needs_trials.setEnabled(False)
        self.table.set_table(pl.DataFrame(), "Finding the trials…")
        self.form.offer(self.draft.objects, self.draft.scenes)
        self.line.names = [*self.draft.objects, *self.draft.scenes]
        self.work("Finding the trials", _find_trials, lambda found: self._list(*found), failed)

    def leave(self) -> None:
        self.film.pause()
        if self.line.proposed and self.wants_kept("the dashed trials"):
            self._accept_proposed()
        self._propose([])

    def _list(self, marked: list[_Marked], unreadable: list[str]) -> None:
        self._marked, self._unreadable, at = marked, unreadable, self.recording.currentIndex()
        with QSignalBlocker(self.recording):
            self.recording.clear()
            self.recording.addItems([""] * len(marked))
            self.recording.setCurrentIndex(at if 0 <= at < len(marked) else 0)
        self._until_listed.open()
        self._open()

    def _open(self) -> None:
        recording = current.chain.recording if (current := self._current) else None
        self.state.services.jobs.cancel("wizard in view")
        self.video.curves = {}
        without = "This recording has no scene video. The time line shows its gaze and its events."
        self.film.open(recording, without if recording else "There are no recordings yet.")
        has_video = bool(recording and recording.video)
        self._layout.setStretchFactor(self.line, int(not has_video))
        if recording:
            self.line.set_recording(recording)
        can_mark = bool(recording and self.draft.objects)
        for widget in (self.line, self.form, self._whole_button):
            widget.setEnabled(can_mark)
        self._events_button.setEnabled(can_mark and any(own.chain.recording.events for own in self._marked))
        self._in_view_button.setEnabled(can_mark and has_video)
        self._propose([])
        self._show(None)

    def _show(self, near_s: float | None) -> None:
        """Bring everything up to date, with the trial that starts at this time chosen."""
        trials = self.line.trials = self._current.trials if self._current else []
        for at, own in enumerate(self._marked):
            count = counted(len(own.trials), "trial") if own.trials else "no trials yet"
            self.recording.setItemText(at, f"{recording_title(own.chain.source)}: {count}")
        self.table.set_table(_table_of(self._marked), "No trials yet. Drag on the time line to mark one.")
        self.form.offer_ids(
            [trial for own in self._marked for trial in own.trials], self.draft.settings.placements
        )
        self._others_button.hide()
        self._undo_button.setEnabled(bool(self._undoing))
        self._own_table_button.setVisible(bool(tracking_settings(self.draft).trials))
        try:
            path = (self._current and self._current.chain.own_trial_table) or trial_table_path(self.draft)
        except GazecastError:
            path = None
        self._source.setText(f"Trials are kept in {path.name}" if path else "Marks are saved as trials.csv")
        problems = [*self._unreadable, *(own.problem for own in self._marked if own.problem)]
        self.state.report(problems if self.draft.objects else ["Add the meshes first", *problems])
        near = [trial for trial in trials if near_s is not None and abs(trial.start_s - near_s) < 0.01]
        self._choose(near[0] if near else None)

    def _choose(self, trial: Trial | None) -> None:
        self.line.current = trial
        others = [own for own in self.line.trials if own is not trial]
        middle_s = (trial.start_s + trial.end_s) / 2 if trial else 0.0
        self.form.show_trial(trial, proposals.room_around(middle_s, others, self.line.duration_s))
        self._form_heading.setText("This trial" if trial else "The next trial")
        self._delete_button.setEnabled(trial is not None)
        everyones = [own for marked in self._marked for own in marked.trials]
        if rows := [at for at, own in enumerate(everyones) if own is trial]:
            self.table.selectRow(rows[0])
        self.line.update()

    def _go_to_row(self, number: int) -> None:
        at, trial = [(at, trial) for at, own in enumerate(self._marked) for trial in own.trials][number]
        self.recording.setCurrentIndex(at)
        self._choose(trial)
        self.film.go_to(trial.start_s)

    def _draw_gaze(self) -> None:
        if (recording := self.film.recording) and recording.video:
            ring = gaze_ring(recording, self.film.frame, _RING_DEG)
            self.video.curves = {_GAZE: [] if ring is None else [ring]}

    def _edit(self, edits: list[Edit]) -> None:
        if self._current:
            self._save([(self._current, edits)])

    def _save(self, changes: _Changes, *, is_undoing: bool = False) -> None:
        """A table of trials is small, so it is written at once, and no edit can overtake another."""
        edits = [(marked.chain, own) for marked, own in changes if own]
        starts_s = [
            new.start_s for marked, own in changes if marked is self._current for _, new in own if new
        ]
        try:
            self.state.saved(save_edits(self.draft, edits, [own.chain for own in self._marked]))
            for marked, _ in changes:
                found = _marked_of(Chain(self.draft, marked.chain.source))
                marked.chain, marked.trials, marked.problem = found.chain, found.trials, found.problem
        except GazecastError as error:
            self._show(self.line.current.start_s if self.line.current else None)
            self.state.complain(f"The change is not saved. {error}")
            return
        if edits and not is_undoing:
            self._undoing.append([(own, [Edit(b, a) for a, b in reversed(done)]) for own, done in changes])
        self._show(starts_s[-1] if starts_s else None)

    def undo(self) -> None:
        if self._undoing:
            self._save(self._undoing.pop(), is_undoing=True)

    def redo(self) -> None:
        """Trials have no redo, and the key must not act on another page."""

    def _delete(self) -> None:
        if self.line.current:
            self._edit([Edit(self.line.current, None)])

    def _take_whole(self) -> None:
        whole = self.form.new_trial(0.0, self.line.duration_s)
        self._edit([*(Edit(trial, None) for trial in self.line.trials), Edit(None, whole)])
        if self.line.trials and (others := sum(not own.trials for own in self._marked)):
            self._others_button.setText(f"Do the same in the {counted(others, 'recording')} without trials")
            self._others_button.show()

    def _take_others_whole(self) -> None:
        self._save(
            [
                (own, [Edit(None, self.form.new_trial(0.0, own.chain.recording.duration_s))])
                for own in self._marked
                if not own.trials
            ]
        )

    def _ask_events(self) -> None:
        def assign(objects: dict[str, str], end: proposals.Ending, length_s: float, everywhere: bool) -> None:
            chosen = [own for own in self._marked if everywhere or own is self._current]
            changes = [
                (own, _added(proposals.trials_at_events(own.chain, objects, end, length_s), own.trials))
                for own in chosen
            ]
            self._save(changes)
            if not any(edits for _, edits in changes):
                self.state.banner.say("No trial was added: choose events whose time no other trial takes up.")

        labels = proposals.event_labels([own.chain.recording for own in self._marked])
        length_s = tracking_settings(self.draft).trial_s
        EventsDialog(self, labels, self.line.names, length_s, len(self._marked), assign)

    def _find_in_view(self) -> None:
        def found(trials: list[Trial]) -> None:
            self._propose(proposals.fitted_among(trials, self.line.trials))
            if not trials:
                self.state.banner.say(
                    "No mesh was found in the video. Give each a start on the Outline page."
                )
            elif not self.line.proposed:
                self.state.banner.say("Wherever a mesh is in view, there is a trial already.", "notice")

        if self._current is None:
            return
        source = self._current.chain.source
        self.work(
            "Looking for the objects",
            lambda draft, progress: proposals.trials_in_view(Chain(draft, source), progress),
            found,
            key="in view",
        )

    def _propose(self, trials: list[Trial]) -> None:
        self.line.proposed = trials
        self.line.update()
        self._accept_button.setText(f"Accept {counted(len(trials), 'dashed trial')}")
        self._proposal.setVisible(bool(trials))

    def _accept_proposed(self) -> None:
        self._edit(_added(self.line.proposed, self.line.trials))
        self._propose([])

    def _choose_table(self) -> None:
        if paths := actions.ask_files(self, "Choose the table of trials", actions.TABLES):
            self.change(trials=name_within(self.draft.path, paths[0].resolve()))


def gaze_ring(recording: Recording, frame: int, radius_deg: float) -> Floats | None:
    """The pixels of a circle about the tracker's own gaze in a frame of the video."""
    video, gaze, lens = recording.video, recording.gaze, recording.lens
    if not (video and gaze and lens) or recording.gaze_is_rough:
        return None
    near = gaze.between(video.time_s[frame] - 0.02, video.time_s[frame] + 0.02)
    if not near.valid.any():
        return None
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.radians(radius_deg) * np.column_stack([np.cos(turns), np.sin(turns), np.zeros(len(turns))])
    with contextlib.suppress(ValueError):  # The import reports a lens that does not fit the video.
        return lens.resized(video.size_px).project(near.values[near.valid].mean(axis=0) + ring)
    return None


def _added(proposed: Sequence[Trial], present: Sequence[Trial]) -> list[Edit]:
    return [Edit(None, trial) for trial in proposals.fitted_among(proposed, present)]


def _find_trials(draft: Study, progress: Progress) -> tuple[list[_Marked], list[str]]:
    """Also why some recordings cannot be read."""
    marked, unreadable = [], []
    for source, chain, _ in chains(draft, progress):
        if isinstance(chain, str):
            unreadable.append(f"{source.name}: {chain}")
        else:
            marked.append(_marked_of(chain))
    return marked, unreadable


def _marked_of(chain: Chain) -> _Marked:
    """Having no trials yet is no problem on this page."""
    source = chain.source
    try:
        trials = marked_trials(chain)
    except GazecastError as error:
        return _Marked(chain, [], f"{source.name}: {source.cause_of(error)}")
    with contextlib.suppress(GazecastError):
        if chain.schedule.unknown_objects:
            return _Marked(chain, trials, f"{source.name}: {chain.trial_remarks()[0]}")
    return _Marked(chain, trials)


def _table_of(marked: Sequence[_Marked]) -> pl.DataFrame:
    rows, numbering = [], Numbering()
    for own in marked:
        observer = own.chain.source.observer
        for trial in own.trials:
            ids = numbering.numbered(trial, observer).key(observer)._asdict()
            span = {"start_s": round(trial.start_s, 2) + 0.0, "end_s": round(trial.end_s, 2)}
            cells = {"observer": observer, "object": trial.object} | span | ids
            rows.append(cells | {name: value for name, value in trial.factors.items() if name not in cells})
    return pl.DataFrame(rows, infer_schema_length=None)
