"""The dock that shows a DPM's and a GazeDPM's detections side by side."""

from functools import partial
from pathlib import Path

import polars as pl
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QSlider, QSplitter, QStackedWidget

from gazecast.analysis.dpm.dataset import Sample
from gazecast.analysis.dpm.inspection import Inspection, inspect
from gazecast.analysis.files.tables import write_table
from gazecast.viewer.export.dpm import save_detections
from gazecast.viewer.plots.dpm_detections import draw_detections
from gazecast.viewer.plots.style import FIGURE_SUFFIXES
from gazecast.viewer.qt.dpm.choices import Choice, DetectorChoice
from gazecast.viewer.qt.dpm.start import start_page
from gazecast.viewer.qt.dpm.workbench import Workbench
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.widgets import Banner, Gate, column, holding, icon_button, label, row

_STEPS_PER_SCORE = 200
_LOWEST_SCORE = -1.1


class DetectionsView(QStackedWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._samples: list[Sample] = []
        self._chosen = ("", 0)
        self.inspection: Inspection | None = None
        self.detector, self.image = DetectorChoice(bench), Choice("Image", 18)
        self.slider, self._threshold_text = QSlider(Qt.Orientation.Horizontal), label()
        self.slider.setMinimumWidth(70)
        self.slider.setAccessibleName("Threshold")
        self.parts = QCheckBox("Parts")
        self.parts.setChecked(True)
        self.notice, self.canvas, self.table = (
            Banner(closable=False),
            PlotCanvas(bench.services),
            TableView(),
        )
        export = icon_button("tray-arrow-down", "Export this figure or table…", self._export)
        self._until_detected = Gate(export, self.table)
        tools = row(
            self.detector,
            icon_button("chevron-left", "Previous image", lambda: self._step(-1)),
            self.image,
            icon_button("chevron-right", "Next image", lambda: self._step(1)),
            self._threshold_text,
            self.slider,
            self.parts,
            export,
            grow=self.slider,
        )
        split = QSplitter(Qt.Orientation.Vertical)
        split.addWidget(self.canvas)
        split.addWidget(self.table)
        split.setSizes([750, 250])
        self.addWidget(start_page(bench, "Detections need images."))
        self.addWidget(holding(column(tools, self.notice, split, margin=6, grow=split)))
        bench.detector_changed.connect(self._follow_detector)
        bench.images_changed.connect(self._list_images)
        self.image.currentIndexChanged.connect(self._detect)
        self.slider.valueChanged.connect(lambda: self._filter(same_image=True))
        self.parts.toggled.connect(self._draw)
        self.table.row_chosen.connect(self._choose_row)
        self._follow_detector()

    @property
    def threshold(self) -> float:
        return self.slider.value() / _STEPS_PER_SCORE

    def _follow_detector(self) -> None:
        own = self._bench.detector.models[-1].threshold
        with QSignalBlocker(self.slider):
            ends = min(_LOWEST_SCORE, own), own + 0.4
            self.slider.setRange(*(round(_STEPS_PER_SCORE * score) for score in ends))
            self.slider.setValue(round(_STEPS_PER_SCORE * own))
        self._list_images()

    def _list_images(self) -> None:
        """Test images with the class come first, since they say most about a model."""
        bench, wanted = self._bench, self._bench.detector.label
        trained = {
            name for model in bench.detector.models if model.training for name in model.training.images
        }
        entries = [(False, False, f"{bench.loose.name}", bench.loose)] if bench.loose else []
        for sample in bench.dataset.samples if bench.dataset else ():
            is_known, is_negative = sample.name in trained, not len(sample.boxes_of(wanted)[0])
            title = f"{sample.name} · no {wanted}" if is_negative else f"{sample.name} · {wanted}"
            if is_known:
                title += " · trained on"
            entries.append((is_known, is_negative, title, sample))
        entries.sort(key=lambda entry: entry[:2])
        self._samples = [entry[3] for entry in entries]
        self.image.offer([entry[2] for entry in entries], "")
        self.setCurrentIndex(bool(entries))
        self._detect()

    def _step(self, by: int) -> None:
        self.image.setCurrentIndex((self.image.currentIndex() + by) % self.image.count())

    def _detect(self) -> None:
        self._until_detected.close()
        if not self._samples:
            return
        sample, models = self._samples[self.image.currentIndex()], self._bench.detector.models
        dataset = self._bench.dataset if sample is not self._bench.loose else None
        # Where nobody has marked the class, a detection is neither true nor false.
        annotated = bool(dataset and models[0].label.casefold() in map(str.casefold, dataset.box_counts))
        self._bench.services.jobs.start(
            "dpm detect",
            f"Detecting in {sample.name}",
            lambda progress: inspect(
                models, sample, annotated, bool(dataset and dataset.simulated), progress
            ),
            self._take,
            self._fail,
            owner=self,
            outlives_study=True,
        )

    def _take(self, inspection: Inspection) -> None:
        self.inspection, self._chosen = inspection, ("", 0)
        self._until_detected.open()
        self.notice.hide()
        best = [own.detections.scores.max(initial=-1) for own in inspection.findings if own.detections]
        self.slider.setMaximum(
            max(self.slider.maximum(), round(_STEPS_PER_SCORE * max(best, default=-1)) + 1)
        )
        self._filter()

    def _fail(self, message: str) -> None:
        self.inspection = None
        self.notice.say(message, "error")
        self._filter()

    def _filter(self, *, same_image: bool = False) -> None:
        self._threshold_text.setText(f"Threshold {self.threshold:+.3f}".replace("-", "−"))
        table = self.inspection.table(self.threshold) if self.inspection else pl.DataFrame()
        if not same_image or len(table) != len(self.table.table):  # Most steps of the slider change nothing.
            self.table.set_table(table, empty="Nothing scores above the threshold. Lower it to see more.")
            self._draw()

    def _choose_row(self, index: int) -> None:
        self._chosen = self.table.table[index, "model"], self.table.table[index, "rank"] - 1
        self._draw()

    def _draw(self) -> None:
        if self.inspection is None:
            self.canvas.plot(None)
            return
        shown = partial(draw_detections, inspection=self.inspection, threshold=self.threshold)
        self.canvas.plot(partial(shown, parts=self.parts.isChecked(), chosen=self._chosen))

    def _export(self) -> None:
        if (inspection := self.inspection) is None:
            return
        table, threshold, parts = self.table.table, self.threshold, self.parts.isChecked()

        def write(path: Path, _: object) -> None:
            if path.suffix.lower() == ".csv":
                write_table(path, table)
            else:
                save_detections(inspection, threshold, path, parts=parts)

        name = f"{self._samples[self.image.currentIndex()].name}-detections"
        self._bench.services.export(name, (*FIGURE_SUFFIXES, ".csv"), write)
