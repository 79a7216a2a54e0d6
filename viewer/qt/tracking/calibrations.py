"""The calibrations' table beside the plot of their errors."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from gazecast.analysis.core.errors import counted
from gazecast.analysis.tracking.importing.review import CalibrationReview, calibrations_in, study_calibrations
from gazecast.viewer.plots.tracking import draw_calibrations, labelled
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.tracking.actions import show_below

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window


class CalibrationView(ResultView):
    def __init__(self, window: "Window") -> None:
        super().__init__(window, "calibration", lambda: None)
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
        more = [f"And {counted(len(failures) - 3, 'more recording')}."] * (len(failures) > 3)
        self.caption.setText(" ".join(failures[:3] + more))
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


def show_study(window: "Window") -> None:
    study = window.study
    window.jobs.start(
        "calibrations",
        "Calibrating",
        lambda progress: study_calibrations(study, progress),
        lambda r: _show(window, r),
        owner=window,
    )


def show_path(window: "Window", path: Path) -> None:
    window.jobs.start(
        "calibrations",
        "Calibrating",
        lambda progress: calibrations_in(path, None, progress),
        lambda r: _show(window, r),
        owner=window,
        outlives_study=True,
    )


def _show(window: "Window", review: CalibrationReview) -> None:
    view = window.docks.widget("calibrations")
    view = view if isinstance(view, CalibrationView) else CalibrationView(window)
    view.present(review)
    show_below(window, "calibrations", "Calibrations", view)
