"""File › Add a gaze map: another lab's values, on the chosen object."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QRadioButton

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.ids import spelled_as
from gazecast.analysis.study.map_import import (
    ForeignMap,
    MapAddition,
    folder_for_maps,
    read_foreign_map,
    says_density,
)
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.qt.opener import Opener
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import column, label


def offer_map(
    services: Services, opener: Opener, path: Path, failed: Callable[[str], object] | None = None
) -> None:
    """Read the file, and ask what its values are. `failed` hears why it is no map of the chosen object."""
    shown, name = services.study, services.session.object_name

    def read(_: Progress) -> tuple[Study, ForeignMap]:
        return folder_for_maps(shown, name), read_foreign_map(path, shown.file_of(name))

    def ask(found: tuple[Study, ForeignMap]) -> None:
        study, foreign = found
        MapDialog(services, path, study, name, foreign, partial(add, study, foreign)).open()

    def add(study: Study, foreign: ForeignMap, heading: str, is_density: bool) -> None:
        def save(_: Progress) -> MapAddition:
            addition = MapAddition.of(
                study.path, name, foreign.columns[heading], per_face=foreign.per_face, is_density=is_density
            )
            addition.apply()
            _keep_choices(shown, study, name)
            return addition

        def saved(addition: MapAddition) -> None:
            opener.open(study.path, show=partial(_show, services, name, addition))

        # Quiet, since a cancel could come after the file was written.
        services.jobs.start("add map", "", save, saved, owner=services, quiet=True)

    services.banner.hide()
    services.jobs.start("read map", f"Reading {path.name}", read, ask, failed, owner=services)


def _keep_choices(shown: Study, study: Study, name: str) -> None:
    """What was chosen for a single mesh, whose part decides which vertex is which."""
    chosen, saved = shown.choices_for(name), study.choices_for(name)
    key = spelled_as(name, study.settings.meshes) or name
    wanted = {"part": chosen.part, "up": chosen.up or saved.up}
    if changed := [field for field, value in wanted.items() if value != getattr(saved, field)]:
        study.save_settings({("meshes", key, field): wanted[field] or None for field in changed})


def _show(services: Services, name: str, addition: MapAddition, study: Study) -> None:
    def replay(step: Callable[[], None]) -> None:
        step()
        session.open(open_study(study.path))

    session = services.session
    session.open(study)
    session.object_name = name
    services.undo.add(
        f"Add a gaze map to {name}", partial(replay, addition.take_back), partial(replay, addition.apply)
    )
    kept = f"; the earlier map is now {addition.kept_as.name}" if addition.kept_as else ""
    services.announce(f"Saved in {addition.path}{kept}")


class MapDialog(QDialog):
    def __init__(
        self,
        services: Services,
        path: Path,
        study: Study,
        name: str,
        foreign: ForeignMap,
        add: Callable[[str, bool], object],
    ) -> None:
        super().__init__(services.dialog_parent)
        self.setWindowTitle("Add a gaze map")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        element, count = "face" if foreign.per_face else "vertex", len(next(iter(foreign.columns.values())))
        self.columns = QComboBox()
        for heading in foreign.columns:
            self.columns.addItem(heading.replace("_", " "), heading)
        self.density = QRadioButton("Gaze per area: a finished heat map, which is shown as it is")
        self.amount = QRadioButton(f"Time or fixations on each {element}, still to be smoothed")
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._add = buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._add.setText("Add")
        fate = "It replaces the present map, which is kept. " if name in study.files.gaze_maps else ""
        rows = QFormLayout()
        rows.addRow("Column", self.columns)
        rows.addRow("It holds", column(self.density, self.amount))
        found = label(f"{path.name} has {count:,} values, one for each {element} of {name}.", wrap=True)
        saved = label(f"{fate}A copy is saved in {study.path / 'gaze_maps'}.", "muted", wrap=True)
        self.setLayout(column(found, rows, saved, buttons, margin=12))
        for meaning in (self.density, self.amount):
            meaning.toggled.connect(lambda: self._add.setEnabled(True))
        self.columns.currentIndexChanged.connect(self._follow_heading)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: add(self.columns.currentData(), self.density.isChecked()))
        self._follow_heading()

    def _follow_heading(self) -> None:
        """The two give different pictures, so nothing is assumed where the heading does not tell."""
        is_density = says_density(self.columns.currentData())
        for meaning, is_meant in ((self.density, is_density is True), (self.amount, is_density is False)):
            meaning.setAutoExclusive(False)
            meaning.setChecked(is_meant)
        for meaning in (self.density, self.amount):
            meaning.setAutoExclusive(True)
        self._add.setEnabled(is_density is not None)
