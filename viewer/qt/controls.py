"""The controls of the maps. Each applies at once."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from gazecast.viewer.qt.display_form import DisplayForm
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.mesh_choices import MeshChoicesForm
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import button, column, holding, label

_SWITCHES = "fade", "own_colours", "shared_scale", "regions", "fixation_points", "whole_scene"


class Controls(QScrollArea):
    def __init__(self, services: Services, save_defaults: Callable[[], object]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        session = services.session
        self._session, look = session, session.look
        self._window = ParameterForm(look.selection, ["start_s", "end_s"])
        self._heat = ParameterForm(look.parameters, ["sigma_deg", "weight", "equal_observers"])
        self._pooled = ParameterForm(look.parameters, ["pooled_sigma_percent"])
        self._mapping = ParameterForm(look.parameters, ["rule", "cone_deg"])
        self._appearance = ParameterForm(look.appearance, _SWITCHES)
        self.display = DisplayForm(services)
        self._forms: dict[str, list[ParameterForm[Any]]] = {
            "selection": [self._window],
            "parameters": [self._heat, self._pooled, self._mapping],
            "appearance": [self._appearance],
        }
        for field, forms in self._forms.items():
            for form in forms:
                form.changed.connect(
                    lambda chosen, field=field: setattr(
                        session, "look", session.look.changed(**{field: chosen})
                    )
                )
        titled: dict[str, ParameterForm[Any]] = {
            "Time window": self._window,
            "Heat map": self._heat,
            "Pooled gaze": self._pooled,
            "Ray to surface": self._mapping,
        }
        self._sections = {
            form: holding(column(label(title, "heading"), form)) for title, form in titled.items()
        }
        self._save = button("Save as the study's defaults", save_defaults)
        self.mesh = MeshChoicesForm(services)
        display = label("Display", "heading"), self.display, self._appearance
        mesh = label("Mesh", "heading"), self.mesh
        self.setWidget(holding(column(*display, *self._sections.values(), *mesh, None, self._save, margin=8)))
        session.events.content.connect(self._show_switches)
        session.events.study.connect(self._show_relevant)
        session.events.look.connect(self._show_values)

    def sizeHint(self) -> QSize:
        return QSize(215, 400)

    def minimumSizeHint(self) -> QSize:
        return QSize(205, 100)

    def _show_values(self) -> None:
        for field, forms in self._forms.items():
            for form in forms:
                form.set_parameters(getattr(self._session.look, field))

    def _show_relevant(self) -> None:
        if study := self._session.study:
            has_rays = len(study.fixations) > 0
            for form, section in self._sections.items():
                section.setVisible(bool(study.files.gaze_maps) if form is self._pooled else has_rays)
            self._save.setVisible(has_rays or bool(study.files.gaze_maps))

    def _show_switches(self) -> None:
        if content := self._session.content:
            exhibits = [exhibit for panel in content.panels for exhibit in panel.exhibits]
            applies = {
                "own_colours": any(exhibit.surface.mean_colour is not None for exhibit in exhibits),
                "fixation_points": len(content.study.fixations) > 0,
                "whole_scene": bool(content.study.scenes),
            }
            self._appearance.show_only([name for name in _SWITCHES if applies.get(name, True)])
