"""What GazeDPM's docks share, the data set and the detectors, and the ways to get them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from gazecast.analysis.core.cache import digest
from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.dpm import library
from gazecast.analysis.dpm.dataset import Dataset, Sample
from gazecast.analysis.dpm.dataset_files import read_dataset, read_image_fixations
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.images import IMAGE_SUFFIXES
from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.dpm.parameters import StudyDetectorParameters, StudyImageParameters
from gazecast.viewer.qt.docks import CENTRE
from gazecast.viewer.qt.forms import ParameterDialog
from gazecast.viewer.qt.services import Services

_TITLES = {
    "filters": "Filters",
    "detections": "Detections",
    "training": "Train and evaluate",
    "experiments": "Experiments",
}
_STUDY_EXPLANATION = (
    "Each trial becomes an image, with the object's outline as its box and the fixations projected into it. "
    "A DPM and a GazeDPM then learn to find one object among the others."
)


class Workbench(QObject):
    detector_changed = Signal()
    images_changed = Signal()

    def __init__(self, services: Services, build_view: Callable[[str, "Workbench"], QWidget]) -> None:
        """`build_view` makes the content of the dock with a name."""
        super().__init__(services)
        self._build_view = build_view
        self.services = services
        self.detectors = library.known_detectors()
        self.detector = self.detectors[0]
        self.dataset: Dataset | None = None
        self.loose: Sample | None = None
        """An image opened by itself, whose boxes are unknown."""

    def show(self, name: str) -> Any:
        """Raise a dock, and return its content."""
        key = f"dpm-{name}"
        content = self.services.docks.widget(key)
        dock = self.services.docks.show(key, _TITLES[name], content or self._build_view(name, self), CENTRE)
        return dock.widget()

    def choose(self, title: str) -> None:
        self.detector = next(detector for detector in self.detectors if detector.title == title)
        self.detector_changed.emit()

    def add_models(self, models: Sequence[Model]) -> None:
        self.detectors = library.with_models(self.detectors, models)
        self.choose(library.title_of(models[-1]))

    def ask_models(self) -> None:
        def opened(models: list[Model]) -> None:
            self.add_models(models)
            self.show("filters")

        kinds = "Models (*.npz *.mat)"
        if names := QFileDialog.getOpenFileNames(self.services.dialog_parent, "Open models", filter=kinds)[0]:
            self.services.jobs.start(
                "dpm models",
                "Reading",
                lambda _: [load_model(name) for name in names],
                opened,
                owner=self,
                outlives_study=True,
            )

    def ask_dataset(self) -> None:
        def opened() -> None:
            docks = (
                self.services.docks.get(f"dpm-{name}") for name in ("detections", "training", "experiments")
            )
            if not any(dock and dock.isVisible() for dock in docks):
                self.show("detections")

        if folder := QFileDialog.getExistingDirectory(
            self.services.dialog_parent, "Open POET, or a folder with boxes.csv"
        ):
            self._load(lambda progress: read_dataset(Path(folder), progress), opened)

    def ask_image(self) -> None:
        kinds = f"Images ({' '.join(f'*{suffix}' for suffix in IMAGE_SUFFIXES)});;All files (*)"
        if not (
            name := QFileDialog.getOpenFileName(self.services.dialog_parent, "Open an image", filter=kinds)[0]
        ):
            return
        path, question = Path(name), "Open its fixations (x, y, duration_s), or cancel to go without"
        table = QFileDialog.getOpenFileName(
            self.services.dialog_parent, question, str(path.parent), "Tables (*.csv *.txt *.tsv)"
        )[0]

        def opened(fixations: ImageFixations) -> None:
            self.loose = Sample(path.stem, path, (), np.zeros((0, 4)), np.zeros(0, bool), fixations)
            self.images_changed.emit()
            self.show("detections")

        def read(_: Progress) -> ImageFixations:
            return read_image_fixations(Path(table), path) if table else ImageFixations.none()

        self.services.jobs.start(
            "dpm image", "Reading the fixations", read, opened, owner=self, outlives_study=True
        )

    def ask_study(self) -> None:
        from gazecast.analysis.tracking.importing.study_links import has_recordings

        study = self.services.study
        viewed = [name for name in study.objects if len(study.rows_of(name))]
        if not viewed:
            self.services.show_error("The open study has no single fixations to project into images.")
            return

        def run(chosen: StudyDetectorParameters) -> None:
            from gazecast.analysis.dpm.from_study import write_study_dataset

            pictures = StudyImageParameters(**chosen.model_dump(exclude={"object"}))
            key = digest(study.fingerprint, study.settings.tracking, study.settings.simulated, pictures)
            name = "".join(letter if letter.isalnum() else "-" for letter in study.name[:40])
            if chosen.source == "frames":
                name += "-frames"
            folder = library.own_folder("datasets") / key[:12] / name

            def make(progress: Progress) -> Dataset:
                if not folder.exists():
                    write_study_dataset(study, folder, pictures, progress)
                return read_dataset(folder)

            self._load(
                make, lambda: self.show("training").train(chosen.object, then=lambda: self.show("detections"))
            )

        shown = self.services.session.object_name
        sources = {"rendered": "Rendered views"} | (
            {"frames": "Scene frames"} if has_recordings(study) else {}
        )
        ParameterDialog(
            self.services.dialog_parent,
            "Train on this study",
            _STUDY_EXPLANATION,
            StudyDetectorParameters(object=shown if shown in viewed else viewed[0]),
            run,
            names=["object", "source", "trials", "seed"],
            choices={"object": {name: name for name in viewed}, "source": sources},
            verb="Train",
        )

    def _load(self, read: Callable[[Progress], Dataset], then: Callable[[], object]) -> None:
        def done(dataset: Dataset) -> None:
            self.dataset, self.loose = dataset, None
            self.images_changed.emit()
            self.services.announce(f"{counted(len(dataset.samples), 'image')} in {dataset.folder}")
            then()

        self.services.jobs.start(
            "dpm data set", "Reading the data set", read, done, owner=self, outlives_study=True
        )
