"""The wizard's pages for meshes, calibration and the import itself."""

import contextlib
from dataclasses import replace

import numpy as np
import polars as pl
from PySide6.QtWidgets import QPlainTextEdit

from gazecast.analysis.core.arrays import Array
from gazecast.analysis.core.errors import GazecastError, counted, listed
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.study.fixations import TRIAL_IDS
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.eye.looks import is_look
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.drafts import with_meshes
from gazecast.analysis.tracking.importing.import_log import is_foreign
from gazecast.analysis.tracking.importing.importer import preview_import
from gazecast.analysis.tracking.importing.quality import MEASURES
from gazecast.analysis.tracking.importing.review import CalibrationReview, study_calibrations
from gazecast.analysis.tracking.pose.overlay import portrait
from gazecast.analysis.tracking.pose.placing import is_placed
from gazecast.analysis.tracking.recording.model import Event
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.qt.tracking.calibrations import CalibrationView
from gazecast.viewer.qt.tracking.page import WizardPage
from gazecast.viewer.qt.tracking.picture import PictureView
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.tracking.wording import in_wizard_words
from gazecast.viewer.qt.widgets import button, column, label, name_list, row


class MeshesPage(WizardPage):
    title = "Meshes"
    advice = (
        "Add the files that the objects were printed from. A file's name is its object's name, by which "
        "trials refer to it. New files are copied into the study when you import."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self.names, self.picture, self.facts = name_list(), PictureView(), label(role="muted")
        self.names.setFixedWidth(220)
        self._remove_button = button("Remove", self._remove)
        self._remove_button.setToolTip(
            "Only a mesh that was added here. The study's own files are never deleted."
        )
        self.names.currentRowChanged.connect(self._preview)
        shown = column(self.picture, self.facts, grow=self.picture)
        self.setLayout(
            row(
                column(row(button("Add meshes…", self._add), self._remove_button), self.names),
                shown,
                grow=shown,
            )
        )

    def refresh(self) -> None:
        self.state.services.jobs.cancel("wizard preview")
        self.names.clear()
        self.names.addItems(self.draft.objects)
        self.picture.set_picture(None, "No meshes yet")
        self.facts.clear()
        self._remove_button.setEnabled(False)
        self.names.setCurrentRow(0)

    def _add(self) -> None:
        def done(draft: Study) -> None:
            self.state.draft = draft
            self.state.banner.hide()
            self.refresh()

        if paths := actions.ask_files(
            self, "Add meshes", f"Meshes ({' '.join(f'*{kind}' for kind in MESH_SUFFIXES)})"
        ):
            self.work("Reading the meshes", lambda draft, _: with_meshes(draft, paths), done, key="meshes")

    def _remove(self) -> None:
        name = self.draft.objects[self.names.currentRow()]
        kept = {other: path for other, path in self.draft.files.meshes.items() if other != name}
        self.state.draft = replace(self.draft, files=replace(self.draft.files, meshes=kept))
        self.refresh()

    def _preview(self, at: int) -> None:
        own = self.state.original.objects if self.state.original else []
        self._remove_button.setEnabled(
            0 <= at < len(self.draft.objects) and self.draft.objects[at] not in own
        )

        def draw(draft: Study, _: Progress) -> tuple[Array, str]:
            mesh = draft.file_of(draft.objects[at]).mesh
            size = " × ".join(f"{side:.4g}" for side in np.ptp(mesh.bounds, axis=0))
            facts = f"{len(mesh):,} vertices; {size} in the file's units; seen along −z with y up"
            return portrait(mesh, Placement(), mesh.centre, 560)[0], facts

        def show(found: tuple[Array, str]) -> None:
            self.picture.set_picture(found[0])
            self.facts.setText(found[1])

        if 0 <= at < len(self.draft.objects):
            self.work("Drawing the mesh", draw, show)


class CalibrationPage(WizardPage):
    title = "Calibration"
    advice = (
        "Events such as 'calibration 1' and 'validation 1' mark looks at the rig's cards. "
        "Each trial uses the last calibration before it. Without any, the tracker's own gaze is used."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self.view = CalibrationView(state.services)
        sources = {
            "auto": "the rig, if it was used",
            "calibration": "a calibration",
            "tracker": "the tracker's own",
        }
        choices = self.settings_form(["gaze", "eye", "limit_deg"], {"gaze": sources})
        self.cards = self.settings_form(["family", "marker_mm"])
        body = self._body = column(self.view, None)
        forms = row(choices, self.cards, None)
        forms.setSpacing(30)
        self.setLayout(column(forms, body, grow=body))

    def refresh(self) -> None:
        def show(found: tuple[bool, CalibrationReview | None, str]) -> None:
            self.cards.setVisible(found[0])
            self.view.present(*found[1:])
            self._body.setStretchFactor(self.view, 100 if found[1] else 0)

        self.work("Calibrating", _calibrate, show, lambda message: show((False, None, message)))


def _calibrate(draft: Study, progress: Progress) -> tuple[bool, CalibrationReview | None, str]:
    """Whether anyone looked at the rig, and the calibrations or else why there are none."""
    read = [chain for _, chain, _ in chains(draft, portion(progress, 0, 0.1)) if not isinstance(chain, str)]
    has_looks = any(is_look(event) for chain in read for event in _events_of(chain))
    try:
        return has_looks, study_calibrations(draft, portion(progress, 0.1, 1), refit=False), ""
    except GazecastError as error:
        with contextlib.suppress(GazecastError):
            if read and not has_looks and all(chain.uses_tracker_gaze for chain in read):
                return (
                    False,
                    None,
                    "Nobody looked at a rig, so the tracker's own gaze is used. Go on with Next.",
                )
        return has_looks, None, str(error)


def _events_of(chain: Chain) -> tuple[Event, ...]:
    try:
        return chain.events
    except GazecastError:
        return chain.recording.events


class ImportPage(WizardPage):
    title = "Import"
    advice = (
        "This is what the import will give. Import saves your choices in study.toml and writes fixations.csv."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        titles = {"detector": {"adaptive": "adaptive", "paper": "the paper's"}}
        self.form = ParameterForm(state.detection, choices=titles)
        self.form.changed.connect(self._detect_with)
        self.verdict, self.table = label(role="verdict", wrap=True), TableView()
        self.table.empty_text = "Each trial is listed here once it has been worked out."
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFixedHeight(6 * self.fontMetrics().lineSpacing())
        self.notes.hide()
        self.setLayout(column(row(self.form, None), self.verdict, self.table, self.notes, grow=self.table))

    def enter(self) -> None:
        self.form.set_parameters(self.state.detection)
        self._detect_with(self.state.detection)

    def refresh(self) -> None:
        detection = self.state.detection
        self.verdict.setText("Working…")

        def failed(message: str) -> None:
            self._show("", pl.DataFrame(), [], [])
            self.state.complain(message)

        self.work(
            "Importing",
            lambda draft, progress: _try(draft, detection, progress),
            lambda r: self._show(*r),
            failed,
        )

    def _detect_with(self, detection: FixationParameters) -> None:
        self.state.detection = detection
        shown = set(FixationParameters.model_fields)
        if detection.detector != "paper":
            shown.remove("radius_deg")
        self.form.show_only(shown)
        self.refresh()

    def _show(self, verdict: str, table: pl.DataFrame, problems: list[str], notes: list[str]) -> None:
        lines = [*problems[3:], *notes]  # The banner has the first problems.
        self.notes.setPlainText("\n".join(map(in_wizard_words, lines)))
        self.notes.setVisible(bool(lines))
        self.verdict.setText(verdict)
        self.table.set_table(table, "No trial can be imported yet. The message above says why.")
        self.state.report(problems)


def _try(
    draft: Study, detection: FixationParameters, progress: Progress
) -> tuple[str, pl.DataFrame, list[str], list[str]]:
    stated = FixationParameters(**detection.model_dump())
    result = preview_import(draft, stated, portion(progress, 0, 0.8))
    problems, count = result.problems(), len(result.study.fixations)
    notes = [*result.additions, *result.unused]
    if is_foreign(draft):
        problems.insert(0, "fixations.csv was not written by an import, and will be kept under another name")
    table = pl.DataFrame(
        [
            record.model_dump(include={*TRIAL_IDS, *MEASURES, "fixations", "problem"})
            for record in result.trials
        ],
        infer_schema_length=None,
    )
    if not count:
        return "No fixations were found.", table, problems, notes
    on_object = map_fixations(result.study, None, portion(progress, 0.8, 1))["hit"] != "miss"
    landed = pl.DataFrame({name: getattr(result.study.recorded, name) for name in TRIAL_IDS}).with_columns(
        on_object=on_object
    )
    table = table.join(landed.group_by(TRIAL_IDS).sum(), on=TRIAL_IDS, how="left", maintain_order="left")
    share = landed["on_object"].sum() / count
    staging = result.study.staging
    unplaced = [
        f"{name} {record.view}".strip()
        for record in result.trials
        for name in staging.objects_in(record.object)
        if not (is_placed(draft, name, record.view, record.object) or staging.moves(name, record.key))
    ]
    if unplaced and share < 0.7:
        problems.append(
            f"Few fixations land, and there is no placement yet for {listed(dict.fromkeys(unplaced))}"
        )
    trials = sum(bool(record.fixations) for record in result.trials)
    table = table.select(
        *TRIAL_IDS, "fixations", "on_object", pl.exclude(*TRIAL_IDS, "fixations", "on_object")
    )
    return (
        f"{counted(count, 'fixation')} in {counted(trials, 'trial')}; {share:.0%} land on their object.",
        table,
        problems,
        notes,
    )
