"""The docks that rank models and fit one."""

from typing import Any

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.evaluation.fitting import FitParameters, FitResult, fit_model, free_name
from gazecast.analysis.evaluation.leaderboard import Leaderboard, LeaderboardParameters, leaderboard
from gazecast.analysis.saliency.models import OTHER_OBSERVERS
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.plots.leaderboard import draw_by_object, draw_ranking
from gazecast.viewer.qt.forms import Choices, ParameterDialog
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.statistics.base import AnalysisDock
from gazecast.viewer.state.maps import MapChoice


class LeaderboardDock(AnalysisDock):
    key, title, kind = "leaderboard", "Leaderboard", LeaderboardParameters
    explanation = "Which model predicts this study's gaze best, and does it beat the simple baselines?"
    analyse = staticmethod(leaderboard)

    def __init__(self, services: Services, study: Study, result: Leaderboard) -> None:
        super().__init__(services, study, result)
        self.chosen: int | None = None
        self.ranking = self.add_rows_plot(
            "Ranking", lambda figure, _: draw_ranking(figure, result, self.chosen)
        )
        self.ranking.setToolTip("Click a row to show that model beside the gaze")
        self.objects = self.add_plot("Objects")
        self.objects.plot(lambda figure: draw_by_object(figure, result))
        self.objects.setToolTip("Click a cell to show that model on that object")
        self.objects.on_click(self._choose_cell)
        self.table = self.add_result_table()
        self.add_table("By object").set_table(result.by_object)

    @classmethod
    def choices(cls, study: Study) -> Choices:
        scores = {"cc": "Correlation", "nss": "NSS", "auc": "AUC", "sim": "Similarity", "kl": "KL divergence"}
        rays = {"sauc": "Shuffled AUC"} if len(study.fixations) else {}
        pooled = {"cc_reference": "Reference correlation"} if study.gaze_map_paths else {}
        return {"by": scores | {"ig": "Information gain"} | rays | pooled}

    def choose_row(self, row: int) -> None:
        self._show(row, self.session.object_name)

    def _choose_cell(self, event: Any) -> None:
        if event.inaxes is self.objects.figure.axes[0]:
            self._show(round(event.ydata), self.result.objects[round(event.xdata)])

    def _show(self, row: int, object_name: str) -> None:
        model = self.result.table["model"][row]
        if not self.is_open_study or model == OTHER_OBSERVERS:
            return
        self.chosen = row
        self.ranking.plot(self.ranking.drawing)
        scored = self.result.by_object.filter(model=model).drop_nulls("cc")["object"].to_list()
        if scored and object_name not in scored:
            object_name = scored[0]
        views = self.session.look.selection.view if object_name == self.session.object_name else ()
        self.session.show(object_name, (MapChoice(), MapChoice(name=model)), views[0] if views else "")


class FitDock(AnalysisDock):
    key, title, kind = "fit", "Fit a model", FitParameters
    explanation = (
        "Fits the learned model to this study's gaze, and saves it in the study's models folder. "
        "Each object is then predicted by a fit that left it out."
    )
    hidden = ("credit", "seed", "pooled_sigma_percent")

    def __init__(self, services: Services, study: Study, result: FitResult) -> None:
        super().__init__(services, study, result)
        self.table = self.add_result_table()

    @classmethod
    def ask(cls, services: Services) -> ParameterDialog[Any]:
        dialog = super().ask(services)
        dialog.form.set_parameters(
            dialog.form.parameters.changed(name=free_name(services.study), replace=False)
        )
        return dialog

    @classmethod
    def run(cls, services: Services, parameters: Parameters) -> None:
        study = services.study

        def work(progress: Progress) -> tuple[Study, FitResult]:
            result = fit_model(study, study.resolve(FitParameters, parameters), progress)
            return open_study(study.path), result

        def show(done: tuple[Study, FitResult]) -> None:
            with_model, result = done
            services.announce(f"Saved {result.path}")
            if services.study.path == study.path:
                services.session.open(with_model)
                services.session.show(
                    services.session.object_name, (MapChoice(), MapChoice(name=result.name))
                )
            services.docks.show(cls.key, cls.title, cls(services, with_model, result))

        services.jobs.start(cls.key, "Fitting", work, show, owner=services)

    def choose_row(self, row: int) -> None:
        name, view = self.result.table["object", "view"].row(row)
        if self.is_open_study:
            self.session.show(name, (MapChoice(), MapChoice(name=self.result.name)), view)

    def _run_again(self) -> None:
        """A second fit needs another name, or leave to replace the first."""
        self.ask(self._services)
