"""The dock that trains and evaluates, in the background."""

from collections.abc import Callable
from functools import partial

import polars as pl
from matplotlib.figure import Figure
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QScrollArea, QStackedWidget

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.progress import Progress, steps
from gazecast.analysis.dpm import library
from gazecast.analysis.dpm.evaluation import Evaluation, evaluate
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.parameters import TrainingParameters
from gazecast.analysis.dpm.training import titled, train
from gazecast.viewer.plots.dpm_curves import draw_objective, draw_precision_recall
from gazecast.viewer.qt.dpm.choices import Choice, DetectorChoice
from gazecast.viewer.qt.dpm.start import start_page
from gazecast.viewer.qt.dpm.workbench import Workbench
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.widgets import ShortLabel, button, column, holding, icon_button, label, row

_TRAINING, _EVALUATING = "dpm train", "dpm evaluate"
_SELDOM_CHANGED = ("hog", "drop_first", "gaze_channel", "gaze_scale", "cost")


class TrainingView(QStackedWidget):
    _round_done = Signal(object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._jobs = bench, bench.services.jobs
        self.evaluation: Evaluation | None = None
        self._source, self.label = ShortLabel(), Choice("Class", 8)
        self.form = ParameterForm(TrainingParameters(), folded=_SELDOM_CHANGED)
        self.train_button = button("Train", lambda: self.train(self.label.currentText()))
        self.evaluate_button = button("Evaluate", self.evaluate)
        self.result = ResultView(bench.services, "gazedpm", self.evaluate)
        self.objective, self.curves = (
            self.result.add_plot("Objective"),
            self.result.add_plot("Precision and recall"),
        )
        self.table = self.result.add_table(empty="Not evaluated yet. Press Evaluate.")

        form = QScrollArea(widgetResizable=True)
        form.setFrameShape(QScrollArea.Shape.NoFrame)
        form.setWidget(holding(column(self.form, None)))
        opener = icon_button("folder-open-outline", "Open another data set…", bench.ask_dataset)
        source = row(self._source, opener, grow=self._source)
        inputs = holding(
            column(
                source, row(label("Class"), self.label, grow=self.label), form, self.train_button, grow=form
            )
        )
        inputs.setFixedWidth(self.form.minimumSizeHint().width() + 24)
        outputs = column(
            row(DetectorChoice(bench), self.evaluate_button, None, margin=2), self.result, grow=self.result
        )
        self.addWidget(start_page(bench, "Training needs a data set.", single_images=False))
        self.addWidget(holding(row(inputs, outputs, margin=6, grow=outputs)))

        self._round_done.connect(self._plot_objective)
        bench.images_changed.connect(self._follow_dataset)
        bench.detector_changed.connect(self._follow_detector)
        self._jobs.cancelled.connect(self._cancelled)
        self._follow_dataset()

    def train(self, class_name: str, then: Callable[[], object] = lambda: None) -> None:
        """Train a GazeDPM and the plain DPM to compare it with, or only the latter, and evaluate them."""
        dataset, parameters = self._bench.dataset, self.form.parameters
        assert dataset
        kinds = ["GazeDPM", "DPM"] if parameters.gaze else ["DPM"]
        histories: dict[str, Floats] = {}

        def report(kind: str, history: Floats) -> None:
            histories[kind] = history
            self._round_done.emit(dict(histories))

        def work(progress: Progress) -> list[Model]:
            models = []
            for kind, share in steps(kinds, progress):
                own = parameters.changed(gaze=kind == "GazeDPM")
                models.append(
                    train(
                        dataset, class_name, own, titled(share, f"{kind}: "), on_round=partial(report, kind)
                    )
                )
                library.keep(models[-1])
            return models

        def done(models: list[Model]) -> None:
            self.train_button.setEnabled(True)
            self._bench.add_models(models)
            self.evaluate(then)

        self._jobs.cancel(_EVALUATING)
        self._jobs.start(_TRAINING, "Training", work, done, self._failed, owner=self, outlives_study=True)
        self.label.setCurrentText(class_name)
        self.train_button.setEnabled(False)
        self._say(
            f"Training {' and '.join(kinds)} for {class_name}…",
            "A cancelled training goes on from its last round.",
        )
        self._plot_objective({})
        self.result.tabs.setCurrentWidget(self.objective)

    def evaluate(self, then: Callable[[], object] = lambda: None) -> None:
        dataset, models = self._bench.dataset, self._bench.detector.models
        assert dataset

        def done(evaluation: Evaluation) -> None:
            tested = (
                f"{counted(evaluation.images, 'test image')} with {counted(evaluation.objects, 'object')}."
            )
            self._say(evaluation.verdict, " ".join([tested, *evaluation.notes]), evaluation)
            self.result.tabs.setCurrentWidget(self.curves)
            then()

        self._say(f"Evaluating on {dataset.title}…")
        work = partial(evaluate, models, dataset, None)
        self._jobs.start(
            _EVALUATING,
            "Evaluating",
            work,
            done,
            lambda message: self._say("Not evaluated.", message),
            owner=self,
            outlives_study=True,
        )

    def _follow_dataset(self) -> None:
        if dataset := self._bench.dataset:
            self._source.setText(f"{dataset.title}: {counted(len(dataset.samples), 'image')}")
            self.label.offer(list(dataset.box_counts), self._bench.detector.label)
            self.setCurrentIndex(1)
        self._follow_detector()

    def _follow_detector(self) -> None:
        self._jobs.cancel(_EVALUATING)
        if _TRAINING not in self._jobs.running:
            models = self._bench.detector.models
            self._say("Train a class, or evaluate the chosen detector.", models[-1].description)
            self._plot_objective({model.kind: model.training.history for model in models if model.training})
            self.result.tabs.setCurrentWidget(self.objective)

    def _cancelled(self, key: str) -> None:
        if key == _TRAINING:
            self._failed("Train again to go on from the last finished round.", "Cancelled.")
        elif key == _EVALUATING and self.result.verdict.text().startswith("Evaluating"):
            self._follow_detector()

    def _failed(self, message: str, verdict: str = "Not trained.") -> None:
        self.train_button.setEnabled(True)
        self._say(verdict, message)

    def _say(self, verdict: str, caption: str = "", evaluation: Evaluation | None = None) -> None:
        """The curves and the table always belong to the sentence above them."""
        self.evaluation = evaluation
        self.result.verdict.setText(verdict)
        self.result.caption.setText(caption)
        self.curves.plot(
            partial(draw_precision_recall, evaluation=evaluation)
            if evaluation
            else _waiting("Not evaluated yet")
        )
        self.table.set_table(evaluation.table if evaluation else pl.DataFrame())

    def _plot_objective(self, histories: dict[str, Floats]) -> None:
        self.objective.plot(
            partial(draw_objective, histories=histories) if histories else _waiting("No rounds to show")
        )


def _waiting(text: str) -> Callable[[Figure], object]:
    return lambda figure: figure.text(0.5, 0.5, text, ha="center", alpha=0.6)
