"""Forms and dialogs, derived from a `Parameters` class."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from PySide6.QtCore import QLocale, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QSizePolicy,
    QWidget,
)

from gazecast.analysis.core.parameters import Parameters, explain, unit_of
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.qt.pickers import ColumnPickers, Picker
from gazecast.viewer.qt.widgets import column, label, tip

Chosen = TypeVar("Chosen", bound=Parameters)
Choices = Mapping[str, Mapping[str, str]]
"""For a text field: its possible values, with their titles."""
Lists = Mapping[str, Picker | ColumnPickers]
"""For a field of several texts, or of clauses such as 'group=expert': the widget to pick them from."""


class _Editor(NamedTuple):
    widget: QWidget
    get: Callable[[], object]
    set: Callable[[Any], object]
    edited: Any


class ParameterForm(QWidget, Generic[Chosen]):
    """One row for each named field, or for all. `changed` carries valid parameters after each edit."""

    changed = Signal(object)

    def __init__(
        self,
        parameters: Chosen,
        names: Iterable[str] = (),
        choices: Choices | None = None,
        lists: Lists | None = None,
    ) -> None:
        super().__init__()
        self.parameters = parameters
        fields = type(parameters).model_fields
        self._layout = QFormLayout(
            self, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow
        )
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._editors = {
            name: _list_editor(lists[name])
            if lists and name in lists
            else _editor(fields[name], (choices or {}).get(name))
            for name in names or fields
        }
        for name, editor in self._editors.items():
            title = fields[name].title or name
            title = title[0].upper() + title[1:] if title[0].isascii() else title
            editor.widget.setObjectName(name)
            editor.widget.setToolTip(tip(fields[name].description or ""))
            if isinstance(editor.widget, QCheckBox):
                editor.widget.setText(title)
                self._layout.addRow(editor.widget)
            else:
                self._layout.addRow(title, editor.widget)
            editor.edited.connect(lambda *_, name=name: self._edited(name))
        self.problem = label(role="muted", wrap=True)
        self._layout.addRow(self.problem)
        self.set_parameters(parameters)

    def set_parameters(self, parameters: Chosen) -> None:
        """Show other values without announcing them."""
        self.parameters = parameters
        self._touched: set[str] = set()
        self._say("")
        for name, editor in self._editors.items():
            with QSignalBlocker(editor.widget):
                editor.set(getattr(parameters, name))

    def show_only(self, names: Iterable[str]) -> None:
        for name, editor in self._editors.items():
            self._layout.setRowVisible(editor.widget, name in names)

    def _edited(self, name: str) -> None:
        # Only what the user touched is read back: a spin box would round the other values.
        self._touched.add(name)
        try:
            self.parameters = self.parameters.changed(
                **{name: self._editors[name].get() for name in self._touched}
            )
        except ValidationError as error:
            self._say(explain(error))
        else:
            self._say("")
            self.changed.emit(self.parameters)

    def _say(self, problem: str) -> None:
        self.problem.setText(problem)
        self._layout.setRowVisible(self.problem, bool(problem))


class ParameterDialog(QDialog, Generic[Chosen]):
    """Asks for parameters without blocking, and hands them to `run`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        explanation: str,
        parameters: Chosen,
        run: Callable[[Chosen], object],
        *,
        names: Sequence[str] = (),
        choices: Choices | None = None,
        lists: Lists | None = None,
        verb: str = "Run",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self.form = ParameterForm(parameters, names, choices, lists)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText(verb)
        buttons.accepted.connect(lambda: None if self.form.problem.text() else self.accept())
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: run(self.form.parameters))
        self.setLayout(column(label(explanation, wrap=True), self.form, None, buttons, margin=14))
        self.open()


def _list_editor(lists: Picker | ColumnPickers) -> _Editor:
    if isinstance(lists, Picker):
        return _Editor(lists, lambda: lists.values, lists.set_values, lists.picked)
    return _Editor(
        lists,
        lambda: lists.chosen,
        lambda where: lists.set_chosen(Selection(where=where).chosen),
        lists.picked,
    )


def _editor(field: FieldInfo, choices: Mapping[str, str] | None) -> _Editor:
    kind = field.annotation
    if choices is not None or get_origin(kind) is Literal:
        combo = QComboBox()
        for value, title in (choices or {value: value for value in get_args(kind)}).items():
            combo.addItem(str(title), value)
        return _Editor(
            combo,
            combo.currentData,
            lambda value: combo.setCurrentIndex(combo.findData(value)),
            combo.currentIndexChanged,
        )
    if kind is bool:
        box = QCheckBox()
        return _Editor(box, box.isChecked, box.setChecked, box.toggled)
    if get_origin(kind) is tuple:
        items = QLineEdit(placeholderText="all, or a list with commas")
        return _Editor(
            items,
            lambda: [item.strip() for item in items.text().split(",") if item.strip()],
            lambda values: items.setText(
                ", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in values)
            ),
            items.textChanged,
        )
    if {int, float} & {kind, *get_args(kind)}:
        return _number_editor(field)
    line = QLineEdit()
    return _Editor(
        line,
        lambda: line.text() or field.default,
        lambda value: line.setText(str(value or "")),
        line.textChanged,
    )


class _Number(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def valueFromText(self, text: str) -> float:
        return super().valueFromText(text.replace(",", "."))

    def validate(self, text: str, position: int) -> Any:
        return super().validate(text.replace(",", "."), position)


def _number_editor(field: FieldInfo) -> _Editor:
    kinds = {field.annotation, *get_args(field.annotation)}
    whole, optional = int in kinds, type(None) in kinds
    bounds = {
        name: getattr(rule, name)
        for rule in field.metadata
        for name in ("ge", "gt", "le", "lt")
        if hasattr(rule, name)
    }
    size = (
        abs(field.default)
        if isinstance(field.default, int | float) and field.default
        else bounds.get("ge") or 1
    )
    step = max(10 ** math.floor(math.log10(abs(size) / 3)), whole)
    low = bounds.get("ge", bounds.get("gt", -1e9))
    spin = _Number(decimals=0 if whole else 6, suffix=unit_of(field), singleStep=step)
    spin.setKeyboardTracking(False)
    spin.setLocale(QLocale.c())
    # An optional number has one more step at its low end, which stands for None.
    if optional and "ge" in bounds:
        low -= step
    spin.setRange(low, bounds.get("le", bounds.get("lt", 1e9)))
    spin.setSpecialValueText("auto" if optional else "")
    spin.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    spin.setMinimumWidth(90)

    def value() -> float | None:
        return (
            None
            if optional and spin.value() == spin.minimum()
            else int(spin.value())
            if whole
            else spin.value()
        )

    return _Editor(
        spin,
        value,
        lambda number: spin.setValue(spin.minimum() if number is None else number),
        spin.valueChanged,
    )
