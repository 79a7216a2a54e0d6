"""The dock of accuracy, precision and data loss, in which observers and trials are excluded."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
from PySide6.QtWidgets import QLineEdit

from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.settings import Exclusion
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.calibration import LIMIT_DEG
from gazecast.analysis.tracking.importing import quality
from gazecast.viewer.plots.tracking import draw_quality, labelled
from gazecast.viewer.qt.docks import CENTRE
from gazecast.viewer.qt.forms import ParameterDialog
from gazecast.viewer.qt.results import ResultView, TableView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import button, follow


class Limits(Parameters):
    accuracy_deg: float = parameter(
        LIMIT_DEG, "Worst accuracy", "In the last validation.", unit="°", gt=0, le=90
    )
    loss_percent: float = parameter(25.0, "Most data lost", "Of a trial's samples.", unit="%", ge=0, le=100)


class QualityView(ResultView):
    def __init__(self, services: Services) -> None:
        reason = QLineEdit(placeholderText="Reason (optional)", maxLength=200)
        exclude, include = (
            button("Exclude", lambda: self._exclude()),
            button("Include", lambda: self._include()),
        )
        by_limits = button("Exclude by limits…", lambda: self._ask_limits())
        super().__init__(services, "quality", lambda: None, reason, exclude, include, by_limits)
        self.reason, self.exclude_button, self.include_button, self.limits_button = (
            reason,
            exclude,
            include,
            by_limits,
        )
        reason.setFixedWidth(140)
        self.observers, self.trials = self.add_table("Observers"), self.add_table("Trials")
        for view in (self.observers, self.trials):
            view.selectionModel().selectionChanged.connect(self._enable)
        self.canvas = self.add_plot("Plot")
        self.tabs.currentChanged.connect(self._enable)
        self._study_path: Path | None = None
        follow(self, services.session.events.study, self.refresh)

    def refresh(self) -> None:
        study = self._services.study
        if study.path != self._study_path:
            self._study_path = study.path
            self._clear()

        def measure(_: object) -> tuple[pl.DataFrame, pl.DataFrame]:
            return quality.observer_quality(study), quality.trial_quality(study)

        limit_deg = study.settings.tracking.get("limit_deg")
        limit_deg = limit_deg if isinstance(limit_deg, int | float) else LIMIT_DEG
        self._services.jobs.start(
            "quality", "Reading the quality", measure, lambda found: self._show(*found, limit_deg), owner=self
        )

    def _clear(self) -> None:
        for view in (self.observers, self.trials):
            view.set_table(pl.DataFrame(), "Reading the trials…")
        self.canvas.plot(None)
        self.verdict.clear()
        self.caption.clear()
        self.limits_button.setEnabled(False)
        self._enable()

    def _show(self, observers: pl.DataFrame, trials: pl.DataFrame, limit_deg: float) -> None:
        for view, table in ((self.observers, observers), (self.trials, trials)):
            scrolled = view.verticalScrollBar().value()
            view.set_table(table, "There are no trials yet. Recordings › Import wizard makes them.")
            view.verticalScrollBar().setValue(scrolled)
        drawing = labelled(
            lambda figure: draw_quality(figure, trials, limit_deg), self._services.study.settings.simulated
        )
        self.canvas.plot(drawing if len(trials) else None)
        sizes = f"{counted(len(observers), 'observer')}, {counted(len(trials), 'trial')}"
        verdict = f"{sizes}: {trials['excluded'].sum():,} excluded"
        if failed := trials["problem"].count():
            verdict += f", {failed:,} not imported"
        self.verdict.setText(verdict)
        measured = bool(trials["data_loss"].count())
        self.limits_button.setEnabled(measured)
        caption = "Choose rows to exclude them from every analysis, or to take them back in."
        if not measured:
            caption += " Accuracy, precision and data loss are known only for imported recordings."
        self.caption.setText(caption)
        self._enable()

    def _chosen(self) -> list[Exclusion]:
        view = self.tabs.currentWidget()
        if not isinstance(view, TableView) or not view.chosen_rows():
            return []
        rows = view.table[view.chosen_rows()]
        ids = rows.select(TRIAL_IDS if view is self.trials else "observer")
        return [Exclusion(**row, reason=self.reason.text().strip()) for row in ids.iter_rows(named=True)]

    def _enable(self) -> None:
        for widget in (self.exclude_button, self.include_button):
            widget.setEnabled(bool(self._chosen()))

    def _exclude(self) -> None:
        self._save("Exclude", quality.excluding, self._chosen())

    def _include(self) -> None:
        self._save("Include", quality.including, self._chosen())

    def _save(
        self, verb: str, change: Callable[[Study, list[Exclusion]], Study], rules: list[Exclusion]
    ) -> None:
        subject = counted(len(rules), "observer" if rules[0].object is None else "trial")
        self._services.undo.save_settings(f"{verb} {subject}", lambda study: change(study, rules))

    def _ask_limits(self) -> None:
        def apply(limits: Limits) -> None:
            study = self._services.study
            if rules := quality.over_limits(study, limits.accuracy_deg, limits.loss_percent / 100):
                self._save("Exclude", quality.excluding, rules)
            self._services.announce(f"Excluded {counted(len(rules), 'more trial')}")

        explanation = "Excludes each trial that is beyond either limit. Any of them can be taken back in."
        ParameterDialog(
            self._services.dialog_parent, "Exclude by limits", explanation, Limits(), apply, verb="Exclude"
        )


def show_quality(services: Services) -> None:
    view = services.docks.widget("quality")
    view = view if isinstance(view, QualityView) else QualityView(services)
    services.docks.show("quality", "Data quality", view, CENTRE)
    view.refresh()
