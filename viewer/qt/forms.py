"""Forms and dialogs, derived from a `Parameters` class."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from PySide6.QtCore import QEvent, QLocale, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLayout,
    QLineEdit,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from gazecast.analysis.core.parameters import Parameters, explain, unit_of, words_of
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.qt.pickers import ColumnPickers, Picker, add_groups
from gazecast.viewer.qt.theme import icon
from gazecast.viewer.qt.widgets import column, label, tip

Chosen = TypeVar("Chosen", bound=Parameters)
Titles = Mapping[str, str]
Choices = Mapping[str, Titles | Mapping[str, Titles]]
"""For a text field: its possible values with their titles, or groups of those under headings."""
Lists = Mapping[str, Picker | ColumnPickers]
"""For a field of several texts, or of clauses such as 'group=expert': the widget to pick them from."""
_DIALOG_PX = 420
_AROUND_FORM_PX = 180  # For a dialog's title, explanation and buttons.


class _Editor(NamedTuple):
    widget: QWidget
    get: Callable[[], object]
    set: Callable[[Any], object]
    edited: Any


class ParameterForm(QWidget, Generic[Chosen]):
    """One row for each named field, or for all. `changed` carries valid parameters after each edit.

    The `folded` fields come last, behind a button, unless one of them differs from its default.
    """

    changed = Signal(object)

    def __init__(
        self,
        parameters: Chosen,
        names: Iterable[str] = (),
        choices: Choices | None = None,
        lists: Lists | None = None,
        folded: Collection[str] = (),
    ) -> None:
        super().__init__()
        self.parameters = parameters
        fields = type(parameters).model_fields
        self._shown = sorted(names or fields, key=lambda name: name in folded)
        self._folded = [name for name in self._shown if name in folded]
        self._layout = QFormLayout(
            self, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow
        )
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._editors = {
            name: _list_editor(lists[name])
            if lists and name in lists
            else _editor(fields[name], (choices or {}).get(name))
            for name in self._shown
        }
        self.more = QToolButton(self)
        self.more.setText("More settings")
        self.more.setCheckable(True)
        self.more.setVisible(bool(self._folded))
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.setStyleSheet("QToolButton:checked { background: transparent; }")
        for name, editor in self._editors.items():
            if [name] == self._folded[:1]:
                self._layout.addRow(self.more)
            title = fields[name].title or name
            title = title[0].upper() + title[1:] if title[0].isascii() else title
            if isinstance(editor.widget, QLineEdit) and (unit := unit_of(fields[name]).strip()):
                title += f" ({unit})"
            editor.widget.setObjectName(name)
            editor.widget.setToolTip(tip(_help_of(fields[name])))
            if isinstance(editor.widget, QCheckBox):
                editor.widget.setText(title)
                self._layout.addRow(editor.widget)
            else:
                self._layout.addRow(heading := label(title), editor.widget)
                heading.setToolTip(editor.widget.toolTip())
            editor.edited.connect(lambda *_, name=name: self._edited(name))
        self.problem = label(role="muted", wrap=True)
        self._layout.addRow(self.problem)
        if self._folded:
            self.more.setChecked(
                any(getattr(parameters, name) != fields[name].default for name in self._folded)
            )
            self.more.toggled.connect(self._show_rows)
            self._show_rows()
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
        self._shown = list(names)
        self._show_rows()

    def _show_rows(self) -> None:
        is_open = self.more.isChecked()
        self.more.setIcon(icon("chevron-down" if is_open else "chevron-right"))
        for name, editor in self._editors.items():
            self._layout.setRowVisible(
                editor.widget, name in self._shown and (is_open or name not in self._folded)
            )

    def _edited(self, name: str) -> None:
        # Only what the user touched is read back: a spin box would round the other values.
        self._touched.add(name)
        try:
            self.parameters = self.parameters.changed(
                **{name: self._editors[name].get() for name in self._touched}
            )
        except ValidationError as error:
            self._say(explain(error, type(self.parameters).model_fields))
        else:
            self._say("")
            self.changed.emit(self.parameters)

    def _say(self, problem: str) -> None:
        self.problem.setText(problem)
        self._layout.setRowVisible(self.problem, bool(problem))


class _WithinScreen(QScrollArea):
    """As high as its form, or as the screen allows."""

    def __init__(self, form: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._form = form
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(form)
        if rows := form.layout():  # Or new rows would squeeze the others until the dialog has grown.
            rows.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)

    def sizeHint(self) -> QSize:
        wanted, most_px = self._form.sizeHint(), self.screen().availableGeometry().height() - _AROUND_FORM_PX
        bar_px = self.verticalScrollBar().sizeHint().width() if wanted.height() > most_px else 0
        return QSize(wanted.width() + bar_px, min(wanted.height(), most_px))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().viewportEvent(event)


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
        folded: Collection[str] = (),
        verb: str = "Run",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form = ParameterForm(parameters, names, choices, lists, folded)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.button(kinds.Ok).setText(verb)
        buttons.accepted.connect(lambda: None if self.form.problem.text() else self.accept())
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: run(self.form.parameters))
        text = label(explanation, wrap=True)
        text.setFixedWidth(_DIALOG_PX)
        layout = column(text, _WithinScreen(self.form), buttons, margin=14)
        layout.setSpacing(12)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)  # It shrinks again with its rows.
        self.setLayout(layout)
        self.open()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """It grows downwards, which would take its buttons off a small screen."""
        super().resizeEvent(event)
        room, frame = self.screen().availableGeometry(), self.frameGeometry()
        if self.isVisible() and frame.bottom() > room.bottom():
            self.move(frame.left(), max(room.top(), room.bottom() + 1 - frame.height()))


def _list_editor(lists: Picker | ColumnPickers) -> _Editor:
    if isinstance(lists, Picker):
        return _Editor(lists, lambda: lists.values, lists.set_values, lists.picked)
    return _Editor(
        lists,
        lambda: lists.chosen,
        lambda where: lists.set_chosen(Selection(where=where).chosen),
        lists.picked,
    )


def _help_of(field: FieldInfo) -> str:
    """The help of the command's option, without what concerns only typing it."""
    text = re.sub(r"; may be repeated", "", field.description or "")
    for code, words in words_of(field).items():
        text = re.sub(rf"(^|(?<=\. )){re.escape(code)}:", f"“{words}”:", text)
    return text


def _editor(field: FieldInfo, choices: Mapping[str, Any] | None) -> _Editor:
    kind = field.annotation
    if choices is not None or get_origin(kind) is Literal:
        combo = QComboBox(maxVisibleItems=30)
        combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        combo.setMinimumContentsLength(6)
        titles = choices or {value: words_of(field).get(value, value) for value in get_args(kind)}
        is_grouped = any(isinstance(title, Mapping) for title in titles.values())
        add_groups(combo, titles if is_grouped else {"": titles})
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
        items = QLineEdit(placeholderText="a list, with commas")
        return _Editor(
            items,
            lambda: _items_in(items.text()),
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


def _items_in(text: str) -> list[str]:
    """Commas part them, except in '0,5; 1,5' or '0,5 1,5', where they mark decimals."""
    parts = [part.rstrip(",") for part in text.replace(";", " ").split()]
    if len(parts) > 1 and all(re.fullmatch(r"\d+(,\d+)?", part) for part in parts):
        return [part.replace(",", ".") for part in parts]
    return [item.strip() for item in re.split("[,;]", text) if item.strip()]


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
