"""One dock for each analysis."""

from typing import Any

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.saliency.models import OTHER_OBSERVERS, model_titles
from gazecast.analysis.stats import comparison, consistency, permutation, scores, sweep
from gazecast.analysis.study.fixations import distinct
from gazecast.analysis.study.study import Study
from gazecast.viewer.plots import statistics as plots
from gazecast.viewer.qt.forms import Choices
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.statistics.base import AnalysisDock
from gazecast.viewer.qt.widgets import icon_button
from gazecast.viewer.state.evidence import null_panels, pair_panels
from gazecast.viewer.state.maps import MapChoice


def _testable_models(study: Study) -> Choices:
    others = {OTHER_OBSERVERS: permutation.OTHERS_TITLE} if len(study.fixations) else {}
    return {"model": model_titles(study) | others}


def _first_row(dock: AnalysisDock) -> int:
    """The row of the object on screen, or else the first."""
    objects = dock.result.table["object"].to_list()
    return int(objects.index(dock.session.object_name)) if dock.session.object_name in objects else 0


class ConsistencyDock(AnalysisDock):
    key, title, kind = "consistency", "Consistency test", consistency.ConsistencyParameters
    explanation = (
        "Do observers look at the same places on an object, more than their gaze on other objects would?"
    )
    analyse = staticmethod(consistency.consistency_test)

    def __init__(self, services: Services, study: Study, result: consistency.ConsistencyResult) -> None:
        super().__init__(services, study, result)
        self.trials = self.add_rows_plot("Trials", plots.draw_trials)
        self.matrix = self.add_plot("Observers")
        self.matrix.setToolTip("Click a pair to see their sequences and the mock one")
        self.matrix.on_click(self._choose_pair)
        self.add_rows_plot("Effects", plots.draw_effects)
        self.table = self.add_result_table()
        self.row = _first_row(self)
        self.matrix.plot(lambda figure: plots.draw_pairs(figure, result, self.row))

    def choose_row(self, row: int) -> None:
        super().choose_row(row)
        self.matrix.plot(self.matrix.drawing)

    def _choose_pair(self, event: Any) -> None:
        n, m, pairs = round(event.ydata), round(event.xdata), self.result.pairs[self.row]
        if self.is_open_study and pairs and n != m and event.inaxes is self.matrix.figure.axes[0]:
            name, view = self.result.table["object", "view"].row(self.row)
            self.session.show(name, pair_panels(self.result, self.row, n, m), view)


class PermutationDock(AnalysisDock):
    key, title, kind = "permutation", "Permutation test", permutation.PermutationParameters
    explanation = "Is a map higher where people look than an unrelated map of the same kind would be?"
    analyse = staticmethod(permutation.permutation_test)
    hidden = ("pooled_sigma_percent",)

    def __init__(self, services: Services, study: Study, result: permutation.PermutationResult) -> None:
        self.on_mesh = icon_button(
            "cube-scan", "Show the map beside a permuted and a surrogate one", self._show_null_maps
        )
        super().__init__(services, study, result, self.on_mesh)
        self.overview = self.add_rows_plot("Overview", plots.draw_p_values)
        self.nulls = self.add_plot("Nulls")
        self.table = self.add_result_table()
        self.row = _first_row(self)
        self.nulls.plot(lambda figure: plots.draw_nulls(figure, result, self.row))

    @classmethod
    def choices(cls, study: Study) -> Choices:
        return _testable_models(study)

    def choose_row(self, row: int) -> None:
        super().choose_row(row)
        self.nulls.plot(self.nulls.drawing)
        if any(panel.name == "surrogate" for panel in self.session.look.panels):
            self._show_null_maps()

    def _show_null_maps(self) -> None:
        name, view = self.result.table["object", "view"].row(self.row)
        if self.is_open_study:
            self.session.show(name, null_panels(self.result.parameters, view), view)


class ScoresDock(AnalysisDock):
    key, title, kind = "scores", "Scores", scores.ScoreParameters
    explanation = "How well does a model predict gaze, beside a simple baseline and the other observers?"
    analyse = staticmethod(scores.score_model)

    def __init__(self, services: Services, study: Study, result: scores.ScoreResult) -> None:
        super().__init__(services, study, result)
        self.add_plot("Scores").plot(lambda figure: plots.draw_scores(figure, result))
        self.add_table("Means").set_table(result.summary)
        self.table = self.add_result_table()

    @classmethod
    def choices(cls, study: Study) -> Choices:
        return {"model": model_titles(study)}


class SweepDock(AnalysisDock):
    key, title, kind = "sweep", "Sweep", sweep.SweepParameters
    explanation = (
        "Runs a test again with one parameter changed at a time, to show whether its verdict depends on it."
    )
    analyse = staticmethod(sweep.sweep)
    hidden = (
        "pooled_sigma_percent",
        "sigma_deg",
        "permutations",
        "surrogates",
        "relabellings",
        "object",
        "cone_deg",
        "rule",
    )

    def __init__(self, services: Services, study: Study, result: sweep.SweepResult) -> None:
        super().__init__(services, study, result)
        self.add_rows_plot("Verdicts", plots.draw_sweep)
        self.table = self.add_result_table()

    @classmethod
    def choices(cls, study: Study) -> Choices:
        return _testable_models(study)


class ComparisonDock(AnalysisDock):
    key, title, kind = "compare", "Compare groups", comparison.ComparisonParameters
    explanation = (
        "Where do two conditions, views or groups of observers look differently? Name each side's members. "
        "Observers who are on both sides are paired."
    )
    analyse = staticmethod(comparison.compare)
    hidden = ("pooled_sigma_percent", "equal_observers", "cone_deg", "rule")

    def __init__(self, services: Services, study: Study, result: comparison.ComparisonResult) -> None:
        super().__init__(services, study, result)
        self.table = self.add_result_table()
        self.choose_row(_first_row(self))

    @classmethod
    def first_parameters(cls, services: Services) -> Parameters:
        """The observers chosen in the browser against the rest, or else the first two conditions."""
        parameters, fixations = super().first_parameters(services), services.study.fixations
        chosen, conditions = services.session.look.selection.observer, distinct(fixations.condition)
        if "a" in parameters.model_fields_set:
            return parameters
        if chosen or len(conditions) < 2:
            return parameters.changed(by="observer", a=chosen or distinct(fixations.observer)[::2])
        return parameters.changed(a=conditions[:1], b=conditions[1:2])

    def choose_row(self, row: int) -> None:
        parameters: comparison.ComparisonParameters = self.result.parameters
        options = parameters.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        panels = (
            *(MapChoice(selection=side) for side in parameters.selections()),
            MapChoice(name="contrast", options=options),
        )
        if self.is_open_study:
            self.session.look = self.session.look.changed(selection=Selection())
            self.session.show(self.result.table["object"][row], panels)


DOCKS: dict[str, type[AnalysisDock]] = {
    dock.key: dock for dock in (ConsistencyDock, PermutationDock, ScoresDock, SweepDock, ComparisonDock)
}
