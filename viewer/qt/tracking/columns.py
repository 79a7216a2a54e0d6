"""The dialog in which the user says what a table's columns mean."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np
from pydantic import ValidationError
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QGridLayout, QLineEdit, QScrollArea, QWidget

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parameters import explain
from gazecast.analysis.files.names import column_key
from gazecast.analysis.files.tables import Table
from gazecast.analysis.tracking.importing.description import describe
from gazecast.analysis.tracking.readers.columns import read_columns, write_columns
from gazecast.analysis.tracking.readers.mapping import completed, mapping_for
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.readers.table import from_table, sample_table
from gazecast.analysis.tracking.readers.table_people import people_of
from gazecast.analysis.tracking.recording.model import angles_of
from gazecast.viewer.qt import widgets
from gazecast.viewer.qt.jobs import Jobs
from gazecast.viewer.qt.results import TableView
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.qt.tracking.name_box import NameBox
from gazecast.viewer.qt.widgets import button, column, holding, label, row
from gazecast.viewer.state.headings import VerbatimWording

_AXES = {
    "right up back": "right, up, back (OpenGL)",
    "right up forward": "right, up, forward (Unity, left-handed)",
    "left up forward": "left, up, forward (SRanipal, Tobii)",
    "right down forward": "right, down, forward (OpenCV)",
    "right down back": "right, down, back (Tobii's display frame)",
    "forward right up": "forward, right, up (Unreal, left-handed)",
}
_OPTIONS = {"": "not known", "xyz": "xyz (a quaternion without w)"}
_KINDS = {"angles": "gaze angles", "direction": "rays", "pupil": "pupil positions"}
# Each field's title, the kinds of table it serves, and for columns how many there are across and down.
_FIELDS: dict[str, tuple[str, str, tuple[int, int] | None]] = {
    "time": ("Time", "", (1, 1)),
    "time_unit": ("Time unit", "", None),
    "angles": ("Horizontal, vertical\n(second eye below)", "angles", (2, 2)),
    "angle_unit": ("Angle unit", "angles", None),
    "pupil": ("Pupil x, y\n(right eye below)", "pupil", (2, 2)),
    "pupil_deg_per_unit": ("Rough degrees per unit", "pupil", None),
    "y_points": ("y points", "angles pupil", None),
    "direction": ("Direction x, y, z\n(second eye below)", "direction", (3, 2)),
    "origin": ("Origin x, y, z", "direction", (3, 2)),
    "origin_unit": ("Origin unit", "direction", None),
    "axes": ("x, y, z point", "direction", None),
    "space": ("Rays are fixed to the", "direction", None),
    "valid": ("Validity or confidence", "", (2, 1)),
    "valid_value": ("Value that means valid", "", None),
    "label": ("Object shown", "", (1, 1)),
    "observer": ("Observer", "", (1, 1)),
    "pupil_size": ("Pupil diameter", "", (2, 1)),
    "pupil_size_unit": ("Diameter unit", "size", None),
    "head_rotation": ("Head rotation", "", (4, 1)),
    "head_rotation_kind": ("Rotation as", "head", None),
    "head_position": ("Head position", "head", (3, 1)),
    "head_unit": ("Position unit", "head", None),
    "head_axes": ("Head x, y, z point", "head", None),
    "mirror": ("If left-handed, negate", "head direction", None),
    "object_position": ("Object position", "head direction", (3, 1)),
    "object_rotation": ("Object rotation", "head direction", (4, 1)),
    "object_rotation_kind": ("Object rotation as", "object", None),
}
# The kinds of field that are shown once this role has a column.
_OPENED_BY = {"head_rotation": "head", "pupil_size": "size", "object_rotation": "object"}


class ColumnsDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        table: Table,
        given: Columns | None,
        use: Callable[[Columns], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Columns of {table.path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._jobs, self._table, self.columns = jobs, table, Columns()
        self._offered_column = ""
        self.kind, self._form = self._combo(_KINDS), QFormLayout()
        self._form.addRow("The table holds", self.kind)
        self.editors = {name: self._editors_for(name) for name in _FIELDS}
        self._rows = {}
        for name, (title, _, shape) in _FIELDS.items():
            grid = QGridLayout()
            grid.setContentsMargins(0, 0, 0, 0)
            for place, editor in enumerate(self.editors[name]):
                grid.addWidget(editor, *divmod(place, shape[0] if shape else 1))
            self._rows[name] = holding(grid)
            self._form.addRow(title, self._rows[name])
        rows = TableView(VerbatimWording())
        rows.set_table(table.cells.head(20))
        rows.setFixedHeight(120)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(holding(self._form))
        self.cause = label(wrap=True)
        self.outcome = label(role="verdict", wrap=True)
        self.use_button, self._save_button = button("Use", self.accept), button("Save mapping…", self._save)
        buttons = row(
            button("Load mapping…", self._load),
            self._save_button,
            None,
            button("Cancel", self.reject),
            self.use_button,
        )
        self.setLayout(column(self.cause, rows, scroll, self.outcome, buttons, margin=12, grow=scroll))
        self.accepted.connect(lambda: use(self.columns))
        self.finished.connect(lambda: jobs.cancel("columns"))
        self.resize(800, 660)
        self.set_mapping(given or Columns())
        self.open()

    def set_mapping(self, given: Columns) -> None:
        """Show a mapping as the header completes it. What has no field here is kept as it is."""
        stated = given.model_dump(exclude_unset=True)
        self._kept = {name: value for name, value in stated.items() if name not in _FIELDS}
        try:
            values = mapping_for(self._table, given).model_dump(exclude_unset=True)
            self.cause.hide()
        except FileError as error:
            values = completed(self._table, stated)
            self.cause.setText(f"Gazecast asks because {error.cause.rpartition('; ')[0] or error.cause}.")
            self.cause.show()
        # Left empty, these mean "none", which the header must not overrule.
        self._declinable = {"valid", "object_position", *filter(values.get, values)}
        with QSignalBlocker(self.kind):
            self.kind.setCurrentIndex(next((at for at, kind in enumerate(_KINDS) if values.get(kind)), 0))
        for name, editors in self.editors.items():
            value = values.get(name, Columns.model_fields[name].default)
            parts = [*value, *[""] * len(editors)] if isinstance(value, tuple | list) else [value or ""]
            for editor, part in zip(editors, parts, strict=False):
                with QSignalBlocker(editor):
                    if isinstance(editor, QLineEdit):
                        editor.setText(str(part))
                        continue
                    if isinstance(editor, NameBox):
                        editor.setEditText(str(part))
                        continue
                    if name.endswith("axes") and editor.findData(part) < 0:
                        editor.addItem(part, part)
                    editor.setCurrentIndex(
                        max(0, editor.findData(column_key(part) if _FIELDS[name][2] else part))
                    )
        self._preview()

    def _combo(self, titles: dict[str, str]) -> QComboBox:
        combo = QComboBox(minimumContentsLength=8)
        combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for value, title in titles.items():
            combo.addItem(title, value)
        combo.currentIndexChanged.connect(self._preview)
        return combo

    def _editors_for(self, name: str) -> list[QComboBox | QLineEdit]:
        if shape := _FIELDS[name][2]:
            names = {"": "—"} | {own: own for own in self._table.cells.columns}
            return [self._combo(names) for _ in range(shape[0] * shape[1])]
        if name == "valid_value":
            box = NameBox("optional")
            box.editTextChanged.connect(self._preview)
            return [box]
        if name == "pupil_deg_per_unit":
            line = QLineEdit(placeholderText="optional")
            line.textChanged.connect(self._preview)
            return [line]
        options = get_args(Columns.model_fields[name].annotation)
        return [
            self._combo(
                _AXES
                if name.endswith("axes")
                else {option: _OPTIONS.get(option, option) for option in options}
            )
        ]

    def _preview(self) -> None:
        active = {kind for role, kind in _OPENED_BY.items() if any(map(_value, self.editors[role]))}
        active.add(self.kind.currentData())
        self._offer_valid_values()
        values = dict(self._kept)
        for name, (_, kinds, shape) in _FIELDS.items():
            shown = not kinds or bool(active & set(kinds.split()))
            self._form.setRowVisible(self._rows[name], shown)
            if shown and (parts := [part for editor in self.editors[name] if (part := _value(editor))]):
                values[name] = tuple(parts) if shape and shape != (1, 1) else parts[0]
            elif shown and name in self._declinable:
                values[name] = Columns.model_fields[name].default
        self._jobs.cancel("columns")
        if not values.get("time") or not values.get(self.kind.currentData()):
            self._say(f"Choose the columns of the time and of the {self.kind.currentText()}.")
            return
        if values.get("pupil_deg_per_unit"):
            values["pupil_deg_per_unit"] = values["pupil_deg_per_unit"].replace(",", ".")
        try:
            self.columns = columns = Columns(**values)
        except ValidationError as error:
            self._say(explain(error))
            return
        table = self._table
        self._jobs.start(
            "columns",
            "",
            lambda _: _outcome(table, columns),
            lambda text: self._say(text, True),
            self._say,
            owner=self,
            outlives_study=True,
            quiet=True,
        )

    def _offer_valid_values(self) -> None:
        (box,), validity = self.editors["valid_value"], _value(self.editors["valid"][0])
        if isinstance(box, NameBox) and validity != self._offered_column:
            self._offered_column = validity
            box.offer(self._table.cells[validity].head(100_000).unique().head(20) if validity else ())

    def _say(self, text: str, usable: bool = False) -> None:
        self.outcome.setText(text.removeprefix(f"{self._table.path}: "))
        self.use_button.setEnabled(usable)
        self._save_button.setEnabled(usable)

    def _save(self) -> None:
        if path := widgets.ask_save_path(self, f"{self._table.path.stem}-columns", (".toml",)):
            write_columns(path, self.columns)

    def _load(self) -> None:
        if paths := actions.ask_files(self, "Load a column mapping", "Mappings (*.toml)"):
            self.set_mapping(read_columns(paths[0]))


def ask_columns(
    parent: QWidget, jobs: Jobs, path: Path, given: Columns | None, use: Callable[[Columns], object]
) -> None:
    jobs.start(
        "columns table",
        f"Reading {path.name}",
        lambda _: sample_table(path),
        lambda table: ColumnsDialog(parent, jobs, table, given, use),
        owner=parent,
        outlives_study=True,
    )


def _value(editor: QComboBox | QLineEdit) -> str:
    if isinstance(editor, NameBox):
        return editor.name
    return editor.text().strip() if isinstance(editor, QLineEdit) else str(editor.currentData())


def _outcome(table: Table, columns: Columns) -> str:
    """Figures from which a wrong unit or axis is plain."""
    people = list(people_of(table, mapping_for(table, columns)))
    recording = from_table(table, ReadOptions(columns=columns, observer=people[0] if people else ""))
    facts = describe(recording)
    streams = [fact for name, fact in facts.items() if name.startswith(("Gaze", "Pupil")) and fact != "none"]
    text = f"{facts['Duration']}; {streams[0] if streams else 'no valid sample'}."
    if len(people) > 1:
        text = f"{len(people)} recordings. The first, {people[0]}: {text}"
    if (gaze := recording.gaze) is None or not gaze.valid.any():
        return text
    (left, low), (right, high) = np.percentile(angles_of(gaze.values[gaze.valid]), [5, 95], axis=0)
    return (
        f"{text} Most gaze lies {left:.0f}° to {right:.0f}° rightward and {low:.0f}° to {high:.0f}° upward."
    )
