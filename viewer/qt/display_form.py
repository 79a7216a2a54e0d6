"""The controls for how maps look: their colours, sliders, and the limits of each scale on show."""

from functools import partial

from PySide6.QtCore import QLocale, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QSizePolicy, QSlider, QWidget

from gazecast.analysis.core.errors import GazecastError
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import ShortLabel, column, label, row, tip
from gazecast.viewer.state.appearance import COLOUR_MAPS, Appearance, Limits
from gazecast.viewer.state.colours import ColourScale, scale_name
from gazecast.viewer.state.content import PanelContent
from gazecast.viewer.state.look import MOST_PANELS

_SLIDERS = {"opacity_percent": 100, "threshold_percent": 95, "shading_percent": 100}
_RETRY_MS = 15


class DisplayForm(QWidget):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._session, self._jobs = services.session, services.jobs
        self._grid = QGridLayout(self)
        self._grid.setSpacing(5)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(1, 1)
        self.colours = QComboBox()
        self.colours.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for name in COLOUR_MAPS:
            self.colours.addItem(name.capitalize(), name)
        self.colours.currentIndexChanged.connect(lambda: self._change(colours=self.colours.currentData()))
        self._grid.addWidget(self.colours, self._titled_row("colours", self.colours), 1, 1, 2)
        self.sliders = {name: self._add_slider(name, most) for name, most in _SLIDERS.items()}
        self.limits = [LimitsRow(services) for _ in range(MOST_PANELS)]
        for limits in self.limits:
            self._grid.addWidget(limits, self._grid.rowCount(), 0, 1, 3)
        self._slid: dict[str, float] = {}
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._apply_slid)
        services.closing.connect(self._retry.stop)
        self._session.events.look.connect(self._show_values)
        self._session.events.content.connect(self._show_scales)
        self._show_values()
        self._show_scales()

    def _titled_row(self, name: str, editor: QWidget) -> int:
        field, at = Appearance.model_fields[name], self._grid.rowCount()
        self._grid.addWidget(label((field.title or name).capitalize()), at, 0)
        editor.setObjectName(name)
        editor.setToolTip(tip(field.description or ""))
        return at

    def _add_slider(self, name: str, most: int) -> QSlider:
        slider = _Slider(Qt.Orientation.Horizontal)
        slider.setMaximum(most)
        slider.setSingleStep(5)
        slider.setMinimumWidth(40)
        number, at = label("0%", "muted"), self._titled_row(name, slider)
        number.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        number.setFixedWidth(number.fontMetrics().horizontalAdvance("100%"))
        slider.valueChanged.connect(lambda value: number.setText(f"{value}%"))
        slider.valueChanged.connect(partial(self._slide, name))
        self._grid.addWidget(slider, at, 1)
        self._grid.addWidget(number, at, 2)
        return slider

    def _slide(self, name: str, value: int) -> None:
        if name in self._slid or value != round(getattr(self._session.look.appearance, name)):
            self._slid[name] = value
            self._apply_slid()

    def _apply_slid(self) -> None:
        """Each change would cancel the job of the one before, and nothing would show until the slider stops."""
        if "content" in self._jobs.running:
            self._retry.start()
        elif self._slid:
            slid, self._slid = self._slid, {}
            self._change(**slid)

    def _change(self, **changes: object) -> None:
        look = self._session.look
        self._session.look = look.changed(appearance=look.appearance.changed(**changes))

    def _show_values(self) -> None:
        appearance = self._session.look.appearance
        with QSignalBlocker(self.colours):
            self.colours.setCurrentIndex(self.colours.findData(appearance.colours))
        for name, slider in self.sliders.items():
            if name not in self._slid:
                slider.setValue(round(getattr(appearance, name)))

    def _show_scales(self) -> None:
        content = self._session.content
        scales: dict[str, PanelContent] = {}
        for panel in content.panels if content else ():
            if panel.map.quantity:
                scales.setdefault(scale_name(panel.map), panel)
        panels = iter(scales.values())
        for limits in self.limits:
            limits.show_panel(next(panels, None))


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # The wheel scrolls the dock.


class LimitsRow(QWidget):
    """The ends of one scale. An empty field follows the values, and shows in grey where that has put it."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services, self._session, self._name = services, services.session, ""
        self._title = ShortLabel("muted")
        self._title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.low, self.high = QLineEdit(), QLineEdit()
        for field in (self.low, self.high):
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            field.editingFinished.connect(self._apply)
        fields = row(self.low, label("to"), self.high, grow=self.low)
        fields.setStretchFactor(self.high, 1)
        lines = column(self._title, fields)
        lines.setSpacing(2)
        self.setLayout(lines)

    def show_panel(self, panel: PanelContent | None) -> None:
        self.setVisible(panel is not None)
        if panel is None:
            return
        name = scale_name(panel.map)
        is_typing = name == self._name and (self.low.isModified() or self.high.isModified())
        self._name = name
        self._title.setText(f"Limits: {panel.map.title}")
        self._title.setToolTip(tip(f"{panel.map.title}: {panel.map.quantity}"))
        self.low.setEnabled(not panel.map.signed)  # Its scale is symmetric.
        self._show_automatic(panel.scale, f"{panel.map.title}, in {panel.map.quantity}")
        if not is_typing:
            self._show_typed()

    def _show_automatic(self, scale: ColourScale, about: str) -> None:
        for field, end, value in ((self.low, "lower", scale.low), (self.high, "upper", scale.high)):
            field.setPlaceholderText(f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}")
            field.setToolTip(tip(f"The {end} limit of {about}. Leave it empty to follow the values."))

    def _show_typed(self) -> None:
        limits = self._session.look.limits.get(self._name, Limits())
        for field, value in ((self.low, limits.low), (self.high, limits.high)):
            field.setText("" if value is None else f"{value:.10g}")
            field.setCursorPosition(0)

    def _apply(self) -> None:
        if not (self.low.isModified() or self.high.isModified()):
            return
        look = self._session.look
        try:
            limits = Limits(low=_number(self.low.text()), high=_number(self.high.text()))
        except GazecastError as error:
            self._services.announce(str(error))
        else:
            others = {name: kept for name, kept in look.limits.items() if name != self._name}
            self._session.look = look.changed(
                limits=others if limits == Limits() else others | {self._name: limits}
            )
        self._show_typed()


def _number(text: str) -> float | None:
    if not text.strip():
        return None
    value, is_number = QLocale.c().toDouble(text.replace(",", ".").replace("−", "-"))
    if not is_number:
        raise GazecastError(f"A colour limit must be a number, and '{text}' is none.")
    return float(value)
