"""The docks that rank models and fit one."""

from collections.abc import Mapping
from typing import Any

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.evaluation.fitting import FitResult, free_name
from gazecast.analysis.saliency.models import OTHER_OBSERVERS
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.plots.leaderboard import draw_ranking
from gazecast.viewer.qt.statistics.base import AnalysisDock, Runner
from gazecast.viewer.state.map_choice import MapChoice


class LeaderboardDock(AnalysisDock):
    def add_own_plots(self) -> None:
        self.plots["Objects"].setToolTip("Click a cell to show that model on that object")
        self.plots["Objects"].on_click(self._choose_cell)

    def choose_row(self, row: int) -> None:
        self._show(row, self.session.object_name)

    def _choose_cell(self, event: Any) -> None:
        if event.inaxes is self.plots["Objects"].figure.axes[0]:
            self._show(round(event.ydata), self.result.objects[round(event.xdata)])

    def _show(self, row: int, object_name: str) -> None:
        model = self.result.table["model"][row]
        if not self.is_open_study or model == OTHER_OBSERVERS:
            return
        self.plots["Ranking"].plot(lambda figure: draw_ranking(figure, self.result, row))
        scored = self.result.by_object.filter(model=model).drop_nulls("cc")["object"].to_list()
        if scored and object_name not in scored:
            object_name = scored[0]
        views = self.session.look.selection.view if object_name == self.session.object_name else ()
        self.session.show(object_name, (MapChoice(), MapChoice(name=model)), views[0] if views else "")


class FitRunner(Runner):
    def next_parameters(self) -> Parameters:
        return super().next_parameters().changed(name=free_name(self.services.study), replace=False)

    def reopen(self, state: Mapping[str, Any]) -> None:
        """A fit writes a model, so it never runs unasked."""

    def show(self, study: Study, result: FitResult) -> None:
        session, with_model = self.services.session, open_study(study.path)
        self.services.announce(f"Saved {result.path}")
        session.open(with_model)
        session.show(session.object_name, (MapChoice(), MapChoice(name=result.name)))
        super().show(with_model, result)


class FitDock(AnalysisDock):
    def choose_row(self, row: int) -> None:
        name, view = self.result.table["object", "view"].row(row)
        if self.is_open_study:
            self.session.show(name, (MapChoice(), MapChoice(name=self.result.name)), view)

    def _run_again(self) -> None:
        """A second fit needs another name, or leave to replace the first."""
        self.runner.ask()
