"""The wizard's first page: the study's folder and its recordings."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTableWidget, QTableWidgetItem

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.chain import chains
from gazecast.analysis.tracking.importing.marking import rename_observer
from gazecast.analysis.tracking.importing.settings import (
    located,
    name_within,
    recording_paths,
    tracking_settings,
    trial_table_path,
    with_tracking,
)
from gazecast.analysis.tracking.importing.sources import Source, sources
from gazecast.analysis.tracking.importing.trial_table import rows_of_no_recording
from gazecast.analysis.tracking.readers import find_recordings
from gazecast.analysis.tracking.recording.model import Recording
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.qt.tracking.columns import ask_columns
from gazecast.viewer.qt.tracking.name_box import NameDelegate
from gazecast.viewer.qt.tracking.page import WizardPage
from gazecast.viewer.qt.tracking.picture import PictureView
from gazecast.viewer.qt.tracking.samples import about
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.widgets import Gate, ShortLabel, button, column, holding, label, row, tip


class _Found(NamedTuple):
    source: Source
    recording: Recording | None
    failure: str = ""


class RecordingsPage(WizardPage):
    title = "Recordings"
    advice = (
        "Choose a folder for the study, then add a tracker's recording, a folder of many, or tables of samples. "
        "Recordings stay where they are. Double-click an observer to rename them."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self._found: list[_Found] = []
        self._observers: list[str] = []
        self._folder = ShortLabel()
        self._folder.setText("none yet: choose a new, empty folder or an existing study")
        self.table = QTableWidget(0, 4)
        self.table.setHorizontalHeaderLabels(["Observer", "Recording", "Tracker", "Holds"])
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.setStyleSheet("QTableView::item { padding-right: 14px }")
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.itemSelectionChanged.connect(self._preview)
        self.table.itemChanged.connect(self._rename)
        self.table.setItemDelegateForColumn(0, NameDelegate(self, lambda: self._observers))
        self.picture, self.about = PictureView(), QPlainTextEdit(readOnly=True)
        self.picture.set_picture(None, "Choose the study's folder first")
        self._columns_button = button("Columns…", self._map_columns)
        remove = button("Remove", self._remove)
        self._buttons_until_read, self._table_until_read = (
            Gate(remove, self._columns_button),
            Gate(self.table),
        )
        self._own_lens_button = button("", lambda: self.change(camera=None))
        self._own_lens_button.hide()
        lens_buttons = self._own_lens_button, button("Lens file…", self._choose_lens)
        lens_buttons[1].setToolTip(tip("For recordings that do not hold their scene camera's lens."))
        adding = [button("Add a folder…", self._add_folder), button("Add files…", self._add_tables)]
        tools = row(*adding, remove, None, *lens_buttons, self._columns_button)
        preview = row(self.picture, self.about)
        body = column(tools, self.table, preview)
        for part in (self.table, preview):
            body.setStretchFactor(part, 1)
        self._body = holding(body)
        self._body.setEnabled(False)
        place = row(
            label("Study folder:"), self._folder, button("Choose…", self._choose_folder), grow=self._folder
        )
        self.setLayout(column(place, self._body, grow=self._body))

    def refresh(self) -> None:
        if self._folder.text() != str(self.draft.path):
            self._show([], [])
        self._folder.setText(str(self.draft.path))
        self._body.setEnabled(True)
        lens = tracking_settings(self.draft).camera
        self._own_lens_button.setText(f"Stop using {Path(lens).name[-30:]}".replace("&", "&&"))
        self._own_lens_button.setVisible(bool(lens))
        self._table_until_read.close()
        self._read()

    def _read(self) -> None:
        def failed(message: str) -> None:
            self._show(self._found, self._observers)  # So that what was last added can be removed again.
            self.state.complain(message)

        self._buttons_until_read.close()
        self.work("Reading the recordings", _read_all, lambda found: self._show(*found), failed)

    def add(self, paths: list[Path]) -> None:
        if empty := [path for path in paths if not find_recordings(path)]:
            self.state.complain(f"{empty[0]} holds no tracker's recording and no table of samples.")
        elif paths:
            self.state.banner.hide()
            names = [name_within(self.draft.path, path.resolve()) for path in paths]
            self.change(recordings=list(dict.fromkeys(self._entries() + names)))

    def _entries(self) -> list[str]:
        settings = tracking_settings(self.draft)
        stated = "recordings" in settings.model_fields_set
        return [
            name for name in settings.recordings if stated or find_recordings(located(self.draft.path, name))
        ]

    def _choose_folder(self) -> None:
        if folder := actions.ask_folder(self, "Choose the study's folder"):
            self.state.start_in(folder)

    def _add_folder(self) -> None:
        if folder := actions.ask_folder(self, "Add a recording, or a folder of recordings"):
            self.add([folder])

    def _add_tables(self) -> None:
        self.add(
            actions.ask_files(self, "Add tables of samples, or zipped recordings", actions.RECORDING_FILES)
        )

    def _remove(self) -> None:
        if rows := {index.row() for index in self.table.selectionModel().selectedRows()}:
            kept = [found.source for at, found in enumerate(self._found) if at not in rows]
            if shared := {self._found[at].source.path for at in rows} & {source.path for source in kept}:
                self.state.complain(
                    f"{min(shared).name} holds other recordings too. Remove all of them, "
                    "or exclude this observer under Data quality after the import."
                )
                return
            files = dict.fromkeys(name_within(self.draft.path, source.path) for source in kept)
            # Named one by one, they must keep the observers that their folders gave them.
            self.change(recordings=list(files), observers={s.name: s.observer for s in kept} or None)

    def _rename(self, item: QTableWidgetItem) -> None:
        """The rows stay the same, so the table stays open for the next name."""
        recording = self._found[item.row()].source.name
        names = tracking_settings(self.draft).observers | {recording: item.text().strip()[:250]}
        given = {own: name for own, name in names.items() if name}
        self.state.draft = with_tracking(self.draft, observers=given or None)
        self._read()
        with contextlib.suppress(GazecastError):  # The Trials page reports a damaged table.
            for source in sources(self.draft):
                if source.name == recording:
                    rename_observer(self.draft, source)

    def _map_columns(self) -> None:
        given = tracking_settings(self.draft).read_options(self.draft.path).columns
        ask_columns(
            self,
            self.state.services.jobs,
            self._found[self.table.currentRow()].source.path,
            given,
            lambda chosen: self.change(
                columns=chosen.model_dump(mode="json", exclude_unset=True), columns_file=None
            ),
        )

    def _choose_lens(self) -> None:
        kinds = "Lens files (*.json *.intrinsics *.bin)"
        if paths := actions.ask_files(self, "Choose the scene camera's lens file", kinds):
            self.change(camera=name_within(self.draft.path, paths[0].resolve()))

    def _show(self, found: list[_Found], observers: list[str]) -> None:
        self._found, self._observers, current = found, observers, self.table.currentRow()
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(found))
            for line, (source, recording, failure) in enumerate(found):
                cells = (
                    (recording.tracker, _contents(recording)) if recording else ("cannot be read", failure)
                )
                for place, text in enumerate((source.observer, source.name, *cells)):
                    item = QTableWidgetItem(text if len(text) < 50 or place != 1 else f"…{text[-48:]}")
                    if place:
                        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    self.table.setItem(line, place, item)
            self.table.selectRow(min(max(current, 0), len(found) - 1))
        self._buttons_until_read.open()
        self._table_until_read.open()
        self._preview()

    def _preview(self) -> None:
        def show(text: str, picture: Array | None = None) -> None:
            self.about.setPlainText(text)
            self.picture.set_picture(picture, "No scene video" if self._found else "No recordings yet")

        found = self._found[at] if 0 <= (at := self.table.currentRow()) < len(self._found) else None
        self._columns_button.setEnabled(found is not None and found.source.path.is_file())
        if found is None or (recording := found.recording) is None:
            self.state.services.jobs.cancel("wizard picture")
            show(found.failure if found else "")
        else:
            self.work(
                "Reading",
                lambda *_: (about(recording), _still(recording)),
                lambda both: show(*both),
                show,
                "picture",
            )


def _read_all(draft: Study, progress: Progress) -> tuple[list[_Found], list[str]]:
    """Also the names by which the study's recordings and tables know observers."""
    found = [
        _Found(source, None, chain) if isinstance(chain, str) else _Found(source, chain.recording)
        for source, chain, _ in (chains(draft, progress) if recording_paths(draft) else ())
    ]
    observers = [own.source.observer for own in found]
    if table := trial_table_path(draft):
        observers += rows_of_no_recording(table, [own.source for own in found])
    if draft.participants:
        observers += map(str, draft.participants.ids.get("observer", ()))
    return found, observers


def _contents(recording: Recording) -> str:
    gaze = f"gaze {recording.gaze.valid.mean():.0%} valid" if recording.gaze else "pupil positions only"
    video = "video" if recording.video else "no video"
    return f"{recording.duration_s:.0f} s, {gaze}, {video}, {len(recording.events)} events"


def _still(recording: Recording) -> Array | None:
    with contextlib.suppress(GazecastError):
        if video := recording.video:
            return video.picture(3 * len(video.time_s) // 4)
    return None
