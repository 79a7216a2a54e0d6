"""The dock that shows samples and fixations, and follows the detector's sliders."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QPlainTextEdit, QScrollBar, QSlider, QWidget

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.core.errors import GazecastError, NotComputable, counted, joined
from gazecast.analysis.core.progress import Progress, steps
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import Detection, FixationParameters, detect_fixations
from gazecast.analysis.tracking.importing.description import describe, gaze_of
from gazecast.analysis.tracking.importing.tracing import trace
from gazecast.analysis.tracking.readers import observers_in, read_recording
from gazecast.analysis.tracking.readers.mapping import UnmappedColumns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.recording.model import Recording, Samples
from gazecast.viewer.plots.tracking import draw_fixations, labelled
from gazecast.viewer.qt.docks import CENTRE
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking import actions, calibrations
from gazecast.viewer.qt.tracking.columns import ask_columns
from gazecast.viewer.qt.tracking.importing import import_again
from gazecast.viewer.qt.widgets import Gate, button, column, holding, label, row, tip

_SPANS_S = (2, 5, 10, 30, 120)
_TICKS_PER_S = 10


@dataclass(frozen=True, eq=False)
class Stretch:
    """Samples to show: a whole recording, or one trial as the import sees it."""

    title: str
    gaze: Samples
    about: str
    simulated: bool
    vendor: Floats | None = None


class DetectorControls(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.parameters = FixationParameters()
        self.detector = QComboBox()
        self.detector.addItem("Adaptive detector", "adaptive")
        self.detector.addItem("The paper's detector", "paper")
        self.detector.currentIndexChanged.connect(lambda: self._edit(detector=self.detector.currentData()))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.addWidget(self.detector, 0, 0, 1, 3)
        self.sliders: dict[str, QSlider] = {}
        self._values = {}
        # Each slider's title, and its range and step in thousandths of the parameter's unit.
        ranges = {"radius_deg": ("Radius ρ", 100, 3000, 50), "min_duration_s": ("Shortest τ", 20, 400, 10)}
        for line, (name, (title, low, high, step)) in enumerate(
            (ranges | {"max_gap_s": ("Gap", 0, 300, 5)}).items(), 1
        ):
            slider = self.sliders[name] = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(low, high)
            slider.setSingleStep(step)
            slider.setPageStep(5 * step)
            slider.setToolTip(tip(FixationParameters.model_fields[name].description or ""))
            slider.valueChanged.connect(
                lambda at, name=name, step=step: self._edit(**{name: round(at / step) * step / 1000})
            )
            self._values[name] = label()
            self._values[name].setMinimumWidth(self.fontMetrics().horizontalAdvance("000 ms"))
            for place, widget in enumerate((label(title), slider, self._values[name])):
                grid.addWidget(widget, line, place)
        self.set_parameters(self.parameters)

    def set_parameters(self, parameters: FixationParameters) -> None:
        self.parameters = parameters
        with QSignalBlocker(self.detector):
            self.detector.setCurrentIndex(self.detector.findData(parameters.detector))
        for name, slider in self.sliders.items():
            value = parameters.shortest_s if name == "min_duration_s" else getattr(parameters, name)
            with QSignalBlocker(slider):
                slider.setValue(round(1000 * value))
            self._values[name].setText(f"{value:g}°" if name == "radius_deg" else f"{1000 * value:g} ms")
        for widget in (self.sliders["radius_deg"], self._values["radius_deg"]):
            widget.setEnabled(parameters.detector == "paper")

    def _edit(self, **changes: object) -> None:
        self.set_parameters(self.parameters.changed(**changes))
        self.changed.emit()


class SamplesView(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._stretches: list[Stretch] = []
        self._action: Callable[[], object] = lambda: None
        self.found: Detection | None = None
        self.chooser, self.span, self.controls = QComboBox(), QComboBox(), DetectorControls()
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for seconds in _SPANS_S:
            self.span.addItem(f"{seconds} s at a time", seconds)
        self.span.setCurrentIndex(2)
        self.position = QScrollBar(Qt.Orientation.Horizontal)
        self.action_button, self.summary = (
            button("", lambda: self._action()),
            label(role="verdict", wrap=True),
        )
        self.result = ResultView(services, "fixations", lambda: None, self.span)
        self.result.verdict.hide()
        self.result.caption.hide()
        self.canvas, self.table = self.result.add_plot("Plot"), self.result.add_table()
        self.about = QPlainTextEdit(readOnly=True)
        self.result.tabs.addTab(self.about, "Recording")
        self._until_found = Gate(self.table, self.result.tabs.cornerWidget(), self.position)
        self.dropped = label(role="muted", wrap=True)
        side = holding(
            column(
                self.chooser, self.controls, self.summary, self.dropped, None, self.action_button, margin=6
            )
        )
        side.setFixedWidth(250)
        plots = column(self.result, self.position, grow=self.result)
        self.setLayout(row(side, plots, grow=plots))
        self.chooser.currentIndexChanged.connect(self._choose)
        self.controls.changed.connect(self._detect)
        self.span.currentIndexChanged.connect(self._draw)
        self.position.valueChanged.connect(self._draw)

    def present(self, stretches: list[Stretch], verb: str, action: Callable[[], object]) -> None:
        """Show these, with one button whose title is `verb`."""
        self._stretches, self._action = stretches, action
        self.action_button.setText(verb)
        self.action_button.setVisible(bool(verb))
        with QSignalBlocker(self.chooser):
            self.chooser.clear()
            self.chooser.addItems([stretch.title for stretch in stretches])
        self._choose()

    @property
    def _stretch(self) -> Stretch:
        return self._stretches[self.chooser.currentIndex()]

    def _choose(self) -> None:
        self.found = None
        self._until_found.close()
        self.position.setValue(0)
        self.about.setPlainText(self._stretch.about)
        self._detect()

    def _detect(self) -> None:
        gaze, parameters = self._stretch.gaze, self.controls.parameters
        self._services.jobs.start(
            "samples",
            "Finding fixations",
            lambda _: detect_fixations(gaze, parameters),
            self._show,
            owner=self,
            outlives_study=True,
        )

    def _show(self, found: Detection) -> None:
        self.found = found
        self._until_found.open()
        self.summary.setText(found.summary())
        count = sum(found.samples.dropped.values())
        dropped = [f"{counted(count, 'sample')} dropped; the Recording tab says why"] if count else []
        self.dropped.setText(" ".join(f"{remark}." for remark in (*dropped, *found.remarks())))
        self.table.set_table(found.table)
        self._draw()

    def _draw(self) -> None:
        if (found := self.found) is not None:
            span_s, total_s, vendor = (
                self.span.currentData(),
                float(found.samples.time_s[-1]),
                self._stretch.vendor,
            )
            with QSignalBlocker(self.position):
                self.position.setRange(0, max(0, int(np.ceil((total_s - span_s) * _TICKS_PER_S))))
                self.position.setPageStep(span_s * _TICKS_PER_S)
            self.position.setVisible(total_s > span_s)
            start_s = self.position.value() / _TICKS_PER_S
            shown_s = start_s, min(total_s, start_s + span_s)
            self.canvas.plot(
                labelled(
                    lambda figure: draw_fixations(figure, found, vendor, shown_s), self._stretch.simulated
                )
            )


def about(recording: Recording) -> str:
    facts = [f"{name}: {fact}" for name, fact in describe(recording).items()]
    notes = [
        remark[0].upper() + remark[1:] if " " in remark[:12] else remark for remark in recording.remarks()
    ]
    return "\n".join([recording.tracker, *facts, "", *notes]).strip()


def ask_recording(services: Services) -> None:
    if folder := actions.ask_folder(services.dialog_parent, "Open a tracker's recording"):
        show_recording(services, folder)


def ask_table(services: Services) -> None:
    if files := actions.ask_files(services.dialog_parent, "Open a table of samples", actions.RECORDING_FILES):
        show_recording(services, files[0])


def show_recording(services: Services, path: Path, columns: Columns | None = None) -> None:
    def map_columns() -> None:
        ask_columns(
            services.dialog_parent,
            services.jobs,
            path,
            columns,
            lambda chosen: show_recording(services, path, chosen),
        )

    def read(progress: Progress) -> tuple[Recording, list[Stretch]] | None:
        stretches = []
        try:
            people = observers_in(path, ReadOptions(columns=columns), progress) or [""]
            for person, share in steps(people, progress):
                recording = read_recording(path, ReadOptions(columns=columns, observer=person), share)
                if recording.tracker.startswith("Table") and recording.gaze is None and columns is None:
                    return None  # Pupil positions need a scale.
                title, vendor = person if len(people) > 1 else path.name, recording.vendor_fixations
                stretches.append(
                    Stretch(title, gaze_of(recording), about(recording), recording.simulated, vendor)
                )
        except UnmappedColumns:
            return None
        return recording, stretches

    def show(found: tuple[Recording, list[Stretch]] | None) -> None:
        if found is None:
            map_columns()
        elif found[0].tracker.startswith("Table"):
            _dock(services).present(found[1], "Columns…", map_columns)
        else:
            verb = "Calibrations" if vars(found[0]).get("screen_calibrations") else ""
            _dock(services).present(found[1], verb, lambda: calibrations.show_path(services, path))

    services.jobs.start("recording", f"Reading {path.name}", read, show, owner=services, outlives_study=True)


def show_study(services: Services) -> None:
    study = services.study

    def show(stretches: list[Stretch]) -> None:
        parameters = study.resolve(FixationParameters)  # If it fails, no empty dock is left.
        view = _dock(services)
        view.controls.set_parameters(parameters)

        def apply() -> None:
            if services.study.path != study.path:
                raise GazecastError(f"These trials belong to {study.name}, which is no longer open.")
            services.session.open(services.study.save_parameters(view.controls.parameters))
            import_again(services)

        view.present(stretches, "Import with these settings", apply)

    services.jobs.start(
        "recording", "Reading the recordings", lambda progress: _trials(study, progress), show, owner=services
    )


def _trials(study: Study, progress: Progress) -> list[Stretch]:
    stretches, causes = [], []
    for traced in trace(study, progress):
        causes += [traced.failure, *(record.problem for record, _ in traced.trials)]
        for record, gaze in traced.trials:
            if gaze is not None:
                repeat = "" if record.trial == "1" else f"trial {record.trial}"
                title = joined(record.observer, record.object, record.view, record.condition, repeat)
                where = f"{record.recording}, from {record.start_s:.2f} s to {record.end_s:.2f} s."
                text = [
                    where,
                    "The motion of head and objects is taken out, so a spot that is followed stands still.",
                ]
                stretches.append(
                    Stretch(
                        title,
                        gaze.steadied,
                        "\n".join([*text, "", *traced.dropped]),
                        study.settings.simulated,
                    )
                )
    if not stretches:
        raise NotComputable(f"No trial has gaze: {next(filter(None, causes), 'there are no trials')}.")
    return stretches


def _dock(services: Services) -> SamplesView:
    view = services.docks.widget("samples")
    view = view if isinstance(view, SamplesView) else SamplesView(services)
    services.docks.show("samples", "Samples and fixations", view, CENTRE)
    return view
