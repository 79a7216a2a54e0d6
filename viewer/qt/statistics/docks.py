"""The analyses whose docks do more than show their plots and tables."""

from typing import Any

from gazecast.analysis.core.catalogue import Entry
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.stats.comparison import ComparisonParameters, columns_to_compare
from gazecast.analysis.stats.sides import two_valued_columns
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.plots import statistics as plots
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.statistics.base import AnalysisDock, Runner
from gazecast.viewer.qt.statistics.lists import first_sides
from gazecast.viewer.qt.statistics.model_docks import FitDock, FitRunner, LeaderboardDock
from gazecast.viewer.qt.widgets import icon_button
from gazecast.viewer.state.evidence import null_panels, pair_panels
from gazecast.viewer.state.map_choice import MapChoice


class ConsistencyDock(AnalysisDock):
    def add_own_plots(self) -> None:
        self.matrix = self.add_plot("Observers")
        self.matrix.setToolTip("Click a pair to see their sequences and the mock one")
        self.matrix.on_click(self._choose_pair)
        self.matrix.plot(lambda figure: plots.draw_pairs(figure, self.result, self.row))

    def choose_row(self, row: int) -> None:
        super().choose_row(row)
        self.matrix.plot(self.matrix.drawing)

    def _choose_pair(self, event: Any) -> None:
        n, m, pairs = round(event.ydata), round(event.xdata), self.result.pairs[self.row]
        if self.is_open_study and pairs and n != m and event.inaxes is self.matrix.figure.axes[0]:
            name, view, *scene = self.result.cases[self.row]
            self.session.show(name, pair_panels(self.result, self.row, n, m), view, *scene)


class PermutationDock(AnalysisDock):
    def __init__(self, runner: Runner, study: Study, result: Any) -> None:
        self.on_mesh = icon_button(
            "cube-scan", "Show the map beside a permuted and a surrogate one", self._show_null_maps
        )
        super().__init__(runner, study, result, self.on_mesh)

    def add_own_plots(self) -> None:
        self.nulls = self.add_plot("Chance")
        self.nulls.plot(lambda figure: plots.draw_nulls(figure, self.result, self.row))

    def choose_row(self, row: int) -> None:
        super().choose_row(row)
        self.nulls.plot(self.nulls.drawing)
        if any(panel.name == "surrogate" for panel in self.session.look.panels):
            self._show_null_maps()

    def _show_null_maps(self) -> None:
        cells = self.result.table.row(self.row, named=True)
        if self.is_open_study:
            scene = cells.get("scene") if self.study.scenes else ""
            self.session.show(
                cells["object"],
                null_panels(self.result.parameters, cells["view"], scene),
                cells["view"],
                scene or "",
            )


class ComparisonRunner(Runner):
    def first_parameters(self) -> Parameters:
        """A factor's first two values. In a study without factors, the chosen observers against the rest."""
        parameters, study = super().first_parameters(), self.services.study
        if "a" in parameters.model_fields_set:
            return parameters
        chosen = self.services.session.look.selection.observer
        if chosen and not study.fixations.factors:
            return parameters.changed(by="observer", a=chosen)
        values = {name: distinct(study.fixations.columns[name]) for name in columns_to_compare(study)}
        fewest = min(values, key=lambda name: (name == "observer", len(values[name])), default="observer")
        by = next(iter(two_valued_columns(study)), fewest)
        return parameters.changed(by=by, **first_sides(by, values.get(by, [])))


class ComparisonDock(AnalysisDock):
    def lead_the_views(self) -> None:
        self.choose_row(self.row)

    def choose_row(self, row: int) -> None:
        self.row = row
        parameters: ComparisonParameters = self.result.parameters
        options = parameters.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        panels = (
            *(MapChoice(selection=side) for side in parameters.selections()),
            MapChoice(name="contrast", options=options),
        )
        if self.is_open_study:
            self.session.look = self.session.look.changed(selection=Selection())
            self.session.show(self.result.table["object"][row], panels)


_SPECIAL: dict[str, tuple[type[Runner], type[AnalysisDock]]] = {
    "consistency": (Runner, ConsistencyDock),
    "permutation": (Runner, PermutationDock),
    "compare": (ComparisonRunner, ComparisonDock),
    "leaderboard": (Runner, LeaderboardDock),
    "fit": (FitRunner, FitDock),
}


def runner_for(services: Services, entry: Entry) -> Runner:
    runner, dock = _SPECIAL.get(entry.name, (Runner, AnalysisDock))
    return runner(services, entry, dock)
