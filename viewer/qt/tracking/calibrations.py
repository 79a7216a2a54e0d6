"""The calibrations' table beside the plot of their errors."""

from pathlib import Path

import polars as pl

from gazecast.analysis.core.errors import counted
from gazecast.analysis.tracking.importing.review import CalibrationReview, calibrations_in, study_calibrations
from gazecast.viewer.plots.tracking import draw_calibrations, labelled
from gazecast.viewer.qt.docks import CENTRE
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking.wording import in_wizard_words


class CalibrationView(ResultView):
    def __init__(self, services: Services) -> None:
        super().__init__(services, "calibration", lambda: None)
        self.canvas, self.table = self.add_plot("Errors"), self.add_table()
        self._review: CalibrationReview | None = None
        self.table.row_chosen.connect(self._draw)

    def present(self, review: CalibrationReview | None, otherwise: str = "") -> None:
        """Without a review, `otherwise` says why."""
        self._review = review
        table = review.table if review else pl.DataFrame()
        self.table.set_table(table)
        self.canvas.plot(None)
        self.tabs.setVisible(review is not None)
        self.verdict.setText(review.verdict() if review else "")
        failures = [f"{name}: {cause}." for name, cause in review.failures.items()] if review else [otherwise]
        caption = " ".join(failures[:3])
        if len(failures) > 3:
            caption += f" And {counted(len(failures) - 3, 'more recording')}."
        self.caption.setText(in_wizard_words(caption))
        self.caption.setVisible(bool(failures))
        self._draw(0)

    def _draw(self, first_row: int) -> None:
        """The plot starts at the chosen row, so that each of many calibrations can be seen."""
        if review := self._review:
            results = dict(list(review.titled.items())[first_row:])
            self.canvas.plot(
                labelled(
                    lambda figure: draw_calibrations(figure, results, review.limit_deg), review.simulated
                )
            )


def show_study(services: Services) -> None:
    study = services.study
    services.jobs.start(
        "calibrations",
        "Calibrating",
        lambda progress: study_calibrations(study, progress),
        lambda r: _show(services, r),
        owner=services,
    )


def show_path(services: Services, path: Path) -> None:
    services.jobs.start(
        "calibrations",
        "Calibrating",
        lambda progress: calibrations_in(path, None, progress),
        lambda r: _show(services, r),
        owner=services,
        outlives_study=True,
    )


def _show(services: Services, review: CalibrationReview) -> None:
    view = services.docks.widget("calibrations")
    view = view if isinstance(view, CalibrationView) else CalibrationView(services)
    view.present(review)
    services.docks.show("calibrations", "Calibrations", view, CENTRE)
