"""The dock of participants and trials, in which they are sorted, edited, excluded and chosen for the views."""

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QTabWidget,
    QWidget,
)

from gazecast.analysis.core.errors import GazecastError, counted, joined
from gazecast.analysis.study.factor_edits import new_column, set_for_observers, set_for_trials
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.tracking.importing.quality import excluding, including
from gazecast.viewer.qt.roster_table import RosterView, suggest
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.study_edits import StudyEdits
from gazecast.viewer.qt.widgets import button, column, follow, label, row
from gazecast.viewer.state.map_choice import EVIDENCE
from gazecast.viewer.state.roster import (
    INCLUDED,
    RosterTable,
    matching,
    roster_of,
    selection_of,
    trial_keys,
)

KEY = "roster"
_HINT = "Choose rows to see their gaze."
_NO_GAZE = "This study has no fixations, so it has no participants or trials. The import wizard makes them."
_CHOOSING_MS = 60  # A drag over many rows is one choice.


class Roster(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._edits = services, StudyEdits.of(services)
        self.people, self.trials = RosterView(), RosterView()
        self._tables: dict[RosterView, RosterTable] = {}
        self._is_filling = False
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.people, "Participants")
        self.tabs.addTab(self.trials, "Trials")
        self.search = QLineEdit(placeholderText="Find rows, such as p01 cat", clearButtonEnabled=True)
        self.reason = QLineEdit(placeholderText="Reason (optional)", maxLength=200)
        self.new_button = button("New column…", self._ask_column)
        self.set_button = button("Set a value…", self._ask_value)
        self.set_button.setToolTip("Give all chosen rows the same value")
        self.exclude_button = button("Exclude", lambda: self._use(self.view, self.view.chosen_rows(), False))
        self.include_button = button("Include", lambda: self._use(self.view, self.view.chosen_rows(), True))
        self.status = label(role="muted", wrap=True)
        self.setLayout(
            column(
                row(self.search, self.new_button, self.set_button, grow=self.search),
                self.tabs,
                self.status,
                row(self.reason, self.exclude_button, self.include_button, grow=self.reason),
                margin=6,
                grow=self.tabs,
            )
        )
        self._choosing = QTimer(self, singleShot=True, interval=_CHOOSING_MS)
        self._choosing.timeout.connect(self._show_gaze)
        for view in (self.people, self.trials):
            view.empty_text = "Reading the trials…"
            view.roster.edited.connect(partial(self._edited, view))
            view.selectionModel().selectionChanged.connect(self._follow_rows)
        self.tabs.currentChanged.connect(self._describe)
        self.search.textChanged.connect(self._fill)
        self._edits.refused.connect(self._read)
        follow(self, services.session.events.study, self._read)
        self._describe()
        self._read()

    @property
    def view(self) -> RosterView:
        return self.trials if self.tabs.currentIndex() else self.people

    def remembered(self) -> dict[str, object]:
        """With this, the dock lets go of it when another study opens."""
        return {}

    def _read(self) -> None:
        study = self._services.study

        def show(tables: tuple[RosterTable, RosterTable]) -> None:
            if self._edits.is_idle:  # Otherwise it would hide the edits that are still being saved.
                self._tables = dict(zip((self.people, self.trials), tables, strict=True))
                self._fill()

        self._services.jobs.start(KEY, "Listing the trials", lambda _: roster_of(study), show, owner=self)

    def _fill(self) -> None:
        self._is_filling = True
        for view, table in self._tables.items():
            view.empty_text = "No row has all these words. Clear the search." if len(table.rows) else _NO_GAZE
            view.show_rows(matching(table.rows, self.search.text()), table.editable)
        self._is_filling = False
        self._describe()

    def _describe(self) -> None:
        view, chosen = self.view, self.view.chosen_rows()
        for widget in (self.exclude_button, self.include_button, self.reason):
            widget.setEnabled(bool(chosen))
        self.set_button.setEnabled(bool(chosen and view.roster.editable))
        self.new_button.setEnabled(len(view.table) > 0)
        excluded = int((view.table[INCLUDED] == 0).sum()) if len(view.table) else 0
        counts = joined(
            _counted(view.table),
            f"{excluded:,} excluded" if excluded else "",
            f"{len(chosen):,} chosen" if chosen else "",
            by=", ",
        )
        if view is self.trials and (shown := view.table[chosen]["object"].n_unique() if chosen else 0) > 1:
            hint = f"They are on {shown} objects, and the views show those on one."
        elif chosen and view.table[chosen][INCLUDED].max() == 0:
            hint = "Excluded gaze is not shown. Include takes it back in."
        elif view.roster.editable:
            hint = "Double-click a value to edit it." if chosen else _HINT
        else:
            hint = "New column… adds one to fill in." if chosen else _HINT
        self.status.setText(f"{counts}. {hint}" if len(view.table) else "")

    def _follow_rows(self) -> None:
        if not self._is_filling:
            self._describe()
            self._choosing.start()

    def _show_gaze(self) -> None:
        session, study, view = self._services.session, self._services.study, self.view
        chosen, shown = view.table[view.chosen_rows()], session.object_name
        if view is self.people or chosen.is_empty():
            observers = tuple(chosen["observer"]) if len(chosen) else ()
            selection = Selection(observer=observers).choosing(
                {"scene": (session.scene,) if session.scene else ()}
            )
        else:
            # The object on show stays if it can, since a change of object would lose the camera.
            names = chosen["object"].unique(maintain_order=True).to_list()
            name = next((one for one in names if shown in study.scenes.get(one, (one,))), names[0])
            members = study.scenes.get(name, (name,))
            shown = shown if shown in members else members[0]
            selection = selection_of(study, self._tables[view].rows, chosen.filter(object=name))
        if shown in study.objects:
            window = session.look.selection
            with session.together():
                session.object_name = shown
                if len(chosen) and any(panel.name in EVIDENCE for panel in session.look.panels):
                    session.show_first_maps()  # A test's views have trials of their own.
                session.select(**dict(selection.changed(start_s=window.start_s, end_s=window.end_s)))

    def _edited(self, view: RosterView, at: int, name: str, value: str | bool) -> None:
        if isinstance(value, bool):
            self._use(view, [at], value)
        else:
            self._save(f"Set {name} of {_title_of(view.table[at])}", view.table[at], name, value)
            view.show_early([at], name, value)

    def _use(self, view: RosterView, chosen: list[int], is_used: bool) -> None:
        rows, reason = view.table[chosen], self.reason.text().strip()
        ids = (
            [key._asdict() for key in trial_keys(rows)] if "object" in rows else rows[["observer"]].to_dicts()
        )
        change = including if is_used else excluding
        self._edits.save_settings(
            f"{'Include' if is_used else 'Exclude'} {_title_of(rows)}",
            lambda study: change(study, [Exclusion(**named, reason=reason) for named in ids]),
        )
        view.show_early(chosen, INCLUDED, float(is_used))

    def _save(self, title: str, rows: pl.DataFrame, name: str, value: str) -> None:
        if "object" in rows:
            save = partial(set_for_trials, column=name, trials=trial_keys(rows), value=value)
        else:
            save = partial(set_for_observers, column=name, observers=rows["observer"].to_list(), value=value)
        self._edits.save_table(title, save)

    def _ask_column(self) -> None:
        name, view = QLineEdit(maxLength=60), self.view
        of_trials = view is self.trials

        def add() -> None:
            key = new_column(self._services.study, name.text(), of_trials=of_trials)
            self._save(f"Add the column {key}", view.table.clear(), key, "")

        file = "trials.csv" if of_trials else "participants.csv"
        about = f"It is saved in {file}. Once it has values, you can select and compare by it."
        _Question(self, "New column", about, {"Name": name}, "Add", add)

    def _ask_value(self) -> None:
        view, names, value = self.view, QComboBox(), QComboBox()
        rows = view.table[view.chosen_rows()]
        table, current = self._tables[view].rows, view.currentIndex().column()
        names.currentTextChanged.connect(lambda name: suggest(value, table[name]))
        names.addItems(view.roster.editable)
        names.setCurrentText(view.roster.table.columns[current])

        def save() -> None:
            name = names.currentText()
            self._save(f"Set {name} of {_title_of(rows)}", rows, name, value.currentText())

        about = f"For {_title_of(rows)}. Pick a value, or type a new one."
        _Question(self, "Set a value", about, {"Column": names, "Value": value}, "Set", save)
        value.setFocus()


def _counted(rows: pl.DataFrame) -> str:
    return counted(len(rows), "trial" if "object" in rows else "participant")


def _title_of(rows: pl.DataFrame) -> str:
    ids = [name for name in ("observer", "object") if name in rows]
    return joined(*rows.select(ids).row(0)) if len(rows) == 1 else _counted(rows)


class _Question(QDialog):
    """It stays open with the reason if `act` refuses."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        explanation: str,
        fields: Mapping[str, QWidget],
        verb: str,
        act: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(380)
        self._act, self.message, form = act, label(explanation, wrap=True), QFormLayout()
        for name, field in fields.items():
            form.addRow(name, field)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText(verb)
        buttons.accepted.connect(self._try)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(self.message, form, buttons, margin=14))
        self.open()

    def _try(self) -> None:
        try:
            self._act()
        except GazecastError as error:
            self.message.setText(str(error))
        else:
            self.accept()


def show_roster(services: Services) -> None:
    view = services.docks.widget(KEY)
    view = view if isinstance(view, Roster) else Roster(services)
    services.docks.show(KEY, "Participants", view)
