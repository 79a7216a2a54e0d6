"""The buttons that give the mouse to a region tool, with that tool's setting."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QRadioButton, QSlider, QSpinBox, QToolButton, QWidget

from gazecast.viewer.qt.regions.tools import Brush, Canvas, Fill, Lasso, RegionTool
from gazecast.viewer.qt.widgets import column, holding, icon_button, label, row, tip

_BUTTONS = {
    "turn": ("cursor-default-outline", "Drag to turn the object, as usual."),
    "brush": ("brush", "Drag over the surface that you see."),
    "lasso": ("lasso", "Draw a line round a part of the object."),
    "fill": ("format-color-fill", "Click to take the surface up to its creases."),
}
_GESTURES = {"brush": "drag", "lasso": "draw a loop", "fill": "click"}


class Toolbox(QWidget):
    changed = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        brush, lasso, fill = Brush(canvas), Lasso(canvas), Fill(canvas)
        self._tools: dict[str, RegionTool] = {"brush": brush, "lasso": lasso, "fill": fill}
        self.buttons, group = {name: self._button(name) for name in _BUTTONS}, QButtonGroup(self)
        for made in self.buttons.values():
            group.addButton(made)
        self.add, self.erase = QRadioButton("Add"), QRadioButton("Erase")
        self.add.setChecked(True)
        self.size_percent = QSlider(Qt.Orientation.Horizontal)
        self.size_percent.setRange(1, 20)
        self.size_percent.setValue(brush.radius_percent)
        self.through = QCheckBox("Right through the object")
        self.through.setToolTip(tip("Also take what the camera cannot see, such as the back."))
        self.crease_deg = QSpinBox(minimum=1, maximum=170, value=fill.crease_deg, singleStep=5, suffix="°")
        self.size_percent.valueChanged.connect(lambda value: setattr(brush, "radius_percent", value))
        self.through.toggled.connect(lambda is_on: setattr(lasso, "through", is_on))
        self.crease_deg.valueChanged.connect(lambda value: setattr(fill, "crease_deg", value))
        self._settings = {
            "turn": label("Choose a tool to mark a region.", "muted"),
            "brush": holding(row(label("Size"), self.size_percent, grow=self.size_percent)),
            "lasso": self.through,
            "fill": holding(row(label("Stop at creases over"), self.crease_deg, None)),
        }
        settings = holding(row(*self._settings.values()))
        settings.setFixedHeight(self.crease_deg.sizeHint().height())
        self.setLayout(
            column(row(*self.buttons.values(), None), row(self.add, self.erase, settings, grow=settings))
        )
        group.buttonToggled.connect(lambda _, is_on: self._follow() if is_on else None)
        self.erase.toggled.connect(self._follow)
        self.choose("turn")

    @property
    def name(self) -> str:
        return next(name for name, made in self.buttons.items() if made.isChecked())

    @property
    def tool(self) -> RegionTool | None:
        return self._tools.get(self.name)

    @property
    def is_in_sight(self) -> bool:
        return not self.buttons[self.name].visibleRegion().isEmpty()

    def choose(self, name: str) -> None:
        self.buttons[name].setChecked(True)

    def instruction(self, region: str) -> str:
        if self.tool is None:
            return ""
        effect = "erase from" if self.erase.isChecked() else "add to"
        return f"{self.name.title()}: {_GESTURES[self.name]} to {effect} “{region[:30]}” · right-drag to turn"

    def _button(self, name: str) -> QToolButton:
        made = icon_button(*_BUTTONS[name])
        made.setText(name.title())
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        made.setCheckable(True)
        return made

    def _follow(self) -> None:
        for name, setting in self._settings.items():
            setting.setVisible(name == self.name)
        for mode in (self.add, self.erase):
            mode.setEnabled(self.tool is not None)
        self.changed.emit()
