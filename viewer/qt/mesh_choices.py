"""The control for what a mesh file leaves open: which way is up, and which of its objects is meant."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QFormLayout, QSizePolicy, QWidget

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.upright import AXES
from gazecast.analysis.study.ids import spelled_as
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Gate, label, tip


class MeshChoicesForm(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session = services, services.session
        self.up, self.reason = QComboBox(), label(role="muted", wrap=True)
        self.up.setToolTip(
            tip("The axis of this object's mesh file that points up. Cameras and models follow it.")
        )
        self.up.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.up.addItem("automatic", None)
        for axis in AXES:
            self.up.addItem(axis, axis)
        self.up.activated.connect(lambda: self._choose("up", self.up.currentData()))
        self.part = QComboBox()
        self.part.setToolTip(
            tip(
                "The object to take from a file that holds several. A model sees all that is taken as one shape."
            )
        )
        self.part.setSizePolicy(self.up.sizePolicy())
        self.part.activated.connect(lambda: self._choose("part", self.part.currentData()))
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.addRow("Up", self.up)
        self._rows.addRow(self.reason)
        self._rows.addRow("Part", self.part)
        self._rows.setRowVisible(self.part, False)
        self._until_shown = Gate(self)
        for signal in (self._session.events.content, self._session.events.object_name):
            signal.connect(self._show)

    def _show(self) -> None:
        content = self._session.content
        if content is None or content.object_name != self._session.object_name:
            self._until_shown.close()
            self.reason.clear()
        else:
            self._until_shown.open()
            study, upright = content.study, content.upright
            self.up.setCurrentIndex(max(self.up.findData(study.choices_for(content.object_name).up), 0))
            self.reason.setText(upright.note if upright else "as it was placed")
            parts, taken = (
                study.surface(content.object_name).file.parts,
                study.choices_for(content.object_name).part,
            )
            self.part.clear()
            for part in ("", *parts):
                self.part.addItem(part or "whole file", part)
            self.part.setCurrentIndex(max(self.part.findData(spelled_as(taken, parts)), 0))
            self._rows.setRowVisible(self.part, len(parts) > 1 or bool(taken))

    def _choose(self, field: str, value: str | None) -> None:
        study, name = self._services.study, self._session.object_name
        key = spelled_as(name, study.settings.meshes) or name
        title = f"Choose the {'up axis' if field == 'up' else field} of {name}"
        try:
            self._services.undo.save_settings(
                title, lambda present: present.save_settings({("meshes", key, field): value or None})
            )
            self._services.announce(f"Saved in {study.settings_path}")
        except FileError:
            earlier = getattr(study.choices_for(name), field)
            self._keep(name, field, value)
            self._services.undo.add(
                title, *(partial(self._keep, name, field, one) for one in (earlier, value))
            )
            cause = "the study cannot be written" if study.path.is_dir() else "a single mesh has no settings"
            self._services.announce(f"Kept only while this stays open: {cause}")

    def _keep(self, name: str, field: str, value: str | None) -> None:
        self._session.study = self._services.study.with_mesh_choices(name, **{field: value})
