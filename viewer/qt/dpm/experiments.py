"""The dock that runs an experiment and compares its conditions."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QStackedWidget

from gazecast.analysis.core.errors import counted, listed
from gazecast.analysis.core.output import write_text
from gazecast.analysis.dpm.experiments.definition import Experiment, read_experiment, shipped_experiments
from gazecast.analysis.dpm.experiments.experiment import ExperimentResult, classes_for, run_experiment
from gazecast.analysis.dpm.parameters import ExperimentParameters
from gazecast.analysis.files.input import read_text
from gazecast.viewer.plots.dpm_experiment import draw_by_class, draw_gains, draw_series, has_series
from gazecast.viewer.qt.dpm.choices import Choice
from gazecast.viewer.qt.dpm.start import start_page
from gazecast.viewer.qt.dpm.workbench import Workbench
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.widgets import ShortLabel, button, column, holding, icon_button, label, row

_JOB = "dpm experiment"
_INPUTS_PX = 270
_RESUMES = "Finished jobs are kept, so a cancelled run goes on from where it was."


class ExperimentView(QStackedWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._jobs = bench, bench.services.jobs
        self._paths = {read_experiment(path).title: path for path in shipped_experiments().values()}
        self.shown: ExperimentResult | None = None
        self._source, self.experiment = ShortLabel(), Choice("Experiment", 12)
        self.form = ParameterForm(ExperimentParameters())
        self.run_button, self.reference = button("Run", self.run), Choice("Gains over", 16)
        self.result = ResultView(bench.services, "experiment", self.run, label("Gains over"), self.reference)
        self.gains, self.by_class, self.series = map(self.result.add_plot, ("Gains", "By class", "Series"))
        self.table = self.result.add_table()

        other_data = icon_button("folder-open-outline", "Open another data set…", bench.ask_dataset)
        files = row(button("Open file…", self._open), button("Save a copy…", self._save_copy))
        source = row(self._source, other_data, grow=self._source)
        inputs = holding(column(source, self.experiment, files, self.form, self.run_button, None))
        inputs.setFixedWidth(_INPUTS_PX)
        self.addWidget(start_page(bench, "An experiment needs a data set.", single_images=False))
        self.addWidget(holding(row(inputs, self.result, margin=6, grow=self.result)))

        self.experiment.offer(list(self._paths), "")
        self.experiment.currentTextChanged.connect(self._describe)
        self.reference.currentTextChanged.connect(
            lambda name: self.shown and self._show(self.shown.against(name))
        )
        bench.images_changed.connect(self._describe)
        self._jobs.cancelled.connect(lambda key: self._say("Cancelled.", _RESUMES) if key == _JOB else None)
        self._describe()

    def run(self) -> None:
        """The file is read again, so that it can be edited between runs."""
        assert self._bench.dataset
        experiment = self._chosen()
        work = partial(run_experiment, self._bench.dataset, experiment, self.form.parameters)
        self._jobs.start(
            _JOB,
            "Experiment",
            work,
            self._show,
            lambda message: self._say("Not run.", message),
            owner=self,
            outlives_study=True,
        )
        self._say(f"Running: {experiment.title}", _RESUMES)

    def _chosen(self) -> Experiment:
        return read_experiment(self._paths[self.experiment.currentText()])

    def _describe(self) -> None:
        if dataset := self._bench.dataset:
            self._source.setText(f"{dataset.title}: {counted(len(dataset.samples), 'image')}")
            self.setCurrentIndex(1)
        if dataset and _JOB not in self._jobs.running:
            experiment = self._chosen()
            names = listed((entry.name for entry in experiment.entries), 30)
            classes = listed(classes_for(dataset, experiment), 12)
            plan = f"Conditions: {names}.\n\nClasses: {classes}.\n\nRun trains and tests a detector for each pair."
            self._say(experiment.title, plan)

    def _say(self, verdict: str, caption: str, shown: ExperimentResult | None = None) -> None:
        self.shown = shown
        self.result.verdict.setText(verdict)
        self.result.caption.setText(caption)
        self.result.show_tabs(shown is not None)

    def _show(self, shown: ExperimentResult) -> None:
        self._say(shown.verdict, f"{shown.title} · {shown.caption}", shown)
        self.result.simulated = shown.simulated
        self.reference.offer([entry.name for entry in shown.entries], shown.entries[shown.reference].name)
        for canvas, draw, applies in (
            (self.gains, draw_gains, True),
            (self.by_class, draw_by_class, len(shown.classes) > 1),
            (self.series, draw_series, has_series(shown)),
        ):
            self.result.tabs.setTabVisible(self.result.tabs.indexOf(canvas), applies)
            canvas.plot(partial(draw, result=shown) if applies else None)
        self.table.set_table(shown.table)

    def _open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open an experiment", filter="Experiments (*.toml)")[0]:
            self.add_file(Path(name))

    def _save_copy(self) -> None:
        source = self._paths[self.experiment.currentText()]
        if path := self._bench.services.ask_export_path(source.stem, (".toml",)):
            write_text(path, read_text(source))
            self.add_file(path)
            self._bench.services.announce(f"Wrote {path}. Edit it, then press Run.")

    def add_file(self, path: Path) -> None:
        title = f"{path.name}: {read_experiment(path).title}"
        self._paths[title] = path
        self.experiment.offer(list(self._paths), title)
        self._describe()
