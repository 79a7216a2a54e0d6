"""What every analysis does in the window: ask, run in the background, show, and notice when it is stale."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.catalogue import Entry
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.stats.analysis import Plot, Result, analysis_of
from gazecast.analysis.stats.runs import remember_run
from gazecast.analysis.study.study import Study
from gazecast.viewer.plots.drawings import draw, follows_the_rows
from gazecast.viewer.qt.forms import ParameterDialog
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.statistics.lists import choices_for, follow_column, lists_for
from gazecast.viewer.qt.widgets import button, follow
from gazecast.viewer.state.columns import values_by_column
from gazecast.viewer.state.glossary import WHEN_EMPTY
from gazecast.viewer.state.headings import Wording

_FOR_FIXATIONS_ONLY = {"rule", "cone_deg", "sigma_deg", "condition", "where", "window_s", "end_s", "over"}
_SELDOM_CHANGED = {
    "rule", "cone_deg", "seed", "sigma_deg", "pooled_sigma_percent", "weight", "equal_observers", "relabellings",
    "permutations", "surrogates", "adjust", "over", "threshold_p", "most_blur_deg", "noise_deg", "step_s",
    "radii_deg", "min_durations_s", "from_scratch", "start_s", "end_s",
}  # fmt: skip
_NOT_SWEPT = {"consistency": ("model", "adjust", "over"), "permutation": ("delta_deg", "deltas_deg")}
_NO_ROWS = "No trial gives this table a row. Press Settings… to choose other objects, trials or times."


class Runner:
    """Asks for one analysis's parameters, and runs it."""

    def __init__(
        self, services: Services, entry: Entry, dock: "Callable[[Runner, Study, Any], AnalysisDock]"
    ) -> None:
        self.services, self.entry, self.analysis, self._dock = services, entry, analysis_of(entry), dock
        self.key = entry.section

    def ask(self) -> ParameterDialog[Any]:
        study, kind = self.services.study, self.analysis.parameters
        parameters = self.next_parameters()
        left_out = set(self.analysis.hidden)
        if not study.files.gaze_maps:
            left_out.add("pooled_sigma_percent")
        if not len(study.fixations):
            left_out |= _FOR_FIXATIONS_ONLY
        lists = lists_for(study, kind)
        # Where a list has nothing to choose between, its row would only be in the way.
        left_out |= {name for name, one in lists.items() if one.is_idle and not getattr(parameters, name)}
        declared = [name for base in kind.__mro__ for name in inspect.get_annotations(base)]
        own_first = [name for name in dict.fromkeys(declared) if name in kind.model_fields]
        names = [name for name in own_first if name not in left_out]
        dialog = ParameterDialog(
            self.services.dialog_parent,
            self.entry.title,
            self.analysis.question,
            parameters,
            self.run,
            names=names,
            choices=choices_for(study, self.analysis),
            lists=lists,
            folded=_SELDOM_CHANGED,
        )
        if self.entry.name == "sweep":

            def follow_test(chosen: Any) -> None:
                dialog.form.show_only(name for name in names if name not in _NOT_SWEPT[chosen.test])

            follow_test(parameters)
            dialog.form.changed.connect(follow_test)
        if {"by", "a", "b"} <= kind.model_fields.keys():
            follow_column(dialog.form, values_by_column(study))
        return dialog

    @property
    def earlier(self) -> "AnalysisDock | None":
        """The dock of its last run on the open study."""
        dock = self.services.docks.widget(self.key)
        return (
            dock if isinstance(dock, AnalysisDock) and dock.study.path == self.services.study.path else None
        )

    def next_parameters(self) -> Parameters:
        return self.earlier.updated_parameters() if self.earlier else self.first_parameters()

    def first_parameters(self) -> Parameters:
        """The study's defaults, with what the controls say."""
        return self.services.study.resolve(self.analysis.parameters, self.services.session.look.parameters)

    def run(self, parameters: Parameters) -> None:
        study = self.services.study

        def work(progress: Progress) -> Result:
            result = self.analysis.run(study, parameters, progress)
            remember_run(study, result)
            return result

        self.services.jobs.start(
            self.key, self.entry.title, work, partial(self.show, study), owner=self.services
        )

    def show(self, study: Study, result: Any) -> None:
        dock = self._dock(self, study, result)
        dock.lead_the_views()
        self.services.docks.show(self.key, self.entry.title, dock)

    def reopen(self, state: Mapping[str, Any]) -> None:
        """Bring back a dock from its `remembered` state, and leave the views as they are."""
        study, parameters = self.services.study, self.analysis.parameters(**state["parameters"])
        chosen_row, tab = int(state["row"]), int(state["tab"])

        def show(result: Any) -> None:
            dock = self._dock(self, study, result)
            dock.row = chosen_row if 0 <= chosen_row < len(result.table) else 0
            dock.tabs.setCurrentIndex(tab)
            self.services.docks.show(self.key, self.entry.title, dock)

        work = partial(self.analysis.run, study, parameters)
        self.services.jobs.start(self.key, self.entry.title, work, show, owner=self.services)


class AnalysisDock(ResultView):
    """A result with the plots and tables that its analysis declares. A subclass adds links to the scene."""

    def __init__(self, runner: Runner, study: Study, result: Any, *tools: QWidget) -> None:
        super().__init__(runner.services, runner.entry.section, self._run_again, *tools)
        self.runner, self.session, self.study, self.result = runner, runner.services.session, study, result
        self._controls = self._controls_now()
        area_unit = study.surface(result.table["object"][0]).area_unit if "more_in" in result.table else ""
        self.wording = Wording(runner.entry.name, result.parameters, study.fixations.factors, area_unit)
        self.settings_button = button("Settings…", runner.ask)
        self.settings_button.setToolTip("Run it with other settings")
        self.beside_caption.addWidget(self.settings_button, 0, Qt.AlignmentFlag.AlignTop)
        shown = self.session.object_name
        objects = result.table["object"].to_list() if "object" in result.table else []
        self.row: int = objects.index(shown) if shown in objects else 0
        next_step = "" if result.computed else " Press Settings… to choose other objects or trials."
        self.verdict.setText(result.verdict + next_step)
        self.caption.setText(result.caption)
        self.plots = {plot.title: self._add_declared(plot) for plot in runner.analysis.plots}
        self.add_own_plots()
        self.table = self.add_table(empty=_NO_ROWS)
        self.table.set_table(result.table)
        self.table.row_chosen.connect(self.choose_row)
        for sheet in runner.analysis.sheets:
            view = self.add_table(sheet.title, WHEN_EMPTY.get(sheet.attribute, _NO_ROWS))
            view.set_table(getattr(result, sheet.attribute))
        if not result.computed:  # Its plots are empty, and its table has each row's reason.
            self.tabs.setCurrentWidget(self.table)
        for signal in (self.session.events.study, self.session.events.look):
            follow(self, signal, self._check_inputs)
        self._check_inputs()

    def add_own_plots(self) -> None:
        """For plots that follow the chosen row."""

    def lead_the_views(self) -> None:
        """For a result that puts maps of its own into the views when it arrives."""

    def remembered(self) -> dict[str, object]:
        """With the defaults too, since the study's may change. A summary leaves unset ones to each of its tests."""
        is_summary = self.runner.analysis.from_results is not None
        parameters = self.result.parameters.model_dump(mode="json", exclude_unset=is_summary)
        return {"parameters": parameters, "row": self.row, "tab": self.tabs.currentIndex()}

    def updated_parameters(self) -> Parameters:
        """This result's parameters, with the controls that have been changed since."""
        moved = {name: value for name, value in self._controls_now().items() if value != self._controls[name]}
        parameters: Parameters = self.result.parameters
        return parameters.changed(**moved)

    @property
    def is_open_study(self) -> bool:
        return self.session.study is not None and self.session.study.fingerprint == self.study.fingerprint

    def choose_row(self, row: int) -> None:
        self.row = row
        if self.is_open_study and (cells := self.result.table.row(row, named=True)).get("object"):
            if cells["object"] in self.study.scenes:
                self.session.show_scene(cells["object"])
            elif cells["object"] in self.study.objects:
                self.session.show(cells["object"], None, cells.get("view") or "", cells.get("scene") or "")

    def _add_declared(self, plot: Plot) -> PlotCanvas:
        canvas, last_row = self.add_plot(plot.title), len(self.result.table) - 1
        canvas.plot(partial(draw, plot=plot, result=self.result))
        if follows_the_rows(plot):
            canvas.setToolTip("Click a row to show it in the views")
            canvas.on_click(lambda event: self.choose_row(min(max(round(event.ydata), 0), last_row)))
        return canvas

    def _controls_now(self) -> dict[str, object]:
        fields = self.runner.analysis.parameters.model_fields
        return {name: value for name, value in self.session.look.parameters if name in fields}

    def _check_inputs(self) -> None:
        if not self.is_open_study:
            same_folder = self.session.study is not None and self.session.study.path == self.study.path
            self.stale.say(
                "Out of date: the study has changed."
                if same_folder
                else f"Out of date: this is of {self.study.name}."
            )
        elif self.updated_parameters() != self.result.parameters:
            self.stale.say("Out of date: the controls have changed.")
        else:
            self.stale.hide()

    def _run_again(self) -> None:
        if self._services.study.path == self.study.path:
            self.runner.run(self.updated_parameters())
        else:
            self.runner.ask()
