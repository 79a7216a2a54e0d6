"""What tells the objects of a scene apart: their names, and a ring round the foot of the chosen one."""

from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import VTK_FONT_FILE

from gazecast.analysis.core.arrays import Bools, Floats, dot, frame_towards, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.scene.marks import Labels
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import LIGHT, rgb
from gazecast.viewer.state.content import Content, PanelContent
from gazecast.viewer.state.fonts import font_file_for
from gazecast.viewer.state.framing import outline_of

_NAME_GAP = 0.05  # In diagonals.
_RING_SIDES = 64
_SAMPLES = 1500  # Vertices that stand for an object when it may hide a name.
_SAMPLE_RADIUS = 0.035  # In diagonals: enough to close the gaps between them.


class Captions:
    def __init__(self, renderer: Any) -> None:
        self._labels, self._ring = Labels(renderer), Shape(renderer, lighting=False)
        self.theme = LIGHT
        self._names: list[str] = []
        self._chosen, self._offsets, self._circle = "", np.zeros((0, 3)), np.zeros((0, 3))
        self._centres = self._places = np.zeros((0, 3))
        self._meshes: list[Mesh] = []

    def show(self, content: Content, panel: PanelContent, *, with_names: bool) -> None:
        in_scene = len(panel.exhibits) > 1
        self._chosen = content.title if in_scene else ""
        self._names = [exhibit.name for exhibit in panel.exhibits] if in_scene and with_names else []
        transforms = np.array([exhibit.transform for exhibit in panel.exhibits])
        self._meshes = [exhibit.surface.mesh for exhibit in panel.exhibits]
        if self._names:
            self._centres = np.array([exhibit.surface.mesh.centre for exhibit in panel.exhibits])
            self._offsets = name_places(content, panel) - transformed(transforms, self._centres)
        is_set_apart = self._chosen == content.object_name
        self._circle = (
            _foot_circle(content.surface.mesh, content.home.up) if is_set_apart else np.zeros((0, 3))
        )
        self.place(transforms)
        self.restyle()

    def place(self, transforms: Floats) -> None:
        """Each name stays above its object, however that turns."""
        places = transformed(transforms, self._centres) + self._offsets if self._names else np.zeros((0, 3))
        self._places, self._transforms = places, transforms
        # VTK would take a pair of dollar signs for a formula.
        self._styles = self._labels.set_texts([name.replace("$", "\\$") for name in self._names], places)

    def hide_names_behind(self, camera: Camera) -> None:
        """Text is drawn over everything, and would seem to name what hides its object."""
        if self._names:
            self._labels.show_only(_in_sight(self._places, self._meshes, self._transforms, camera))

    def restyle(self) -> None:
        self._ring.set_segments(self._circle[:-1], self._circle[1:], rgb(self.theme.accent))
        for at, name in enumerate(self._names):
            style, is_chosen = self._styles[at], name == self._chosen
            style.SetFontFamily(VTK_FONT_FILE)  # VTK's own fonts lack most alphabets.
            style.SetFontFile(str(font_file_for(name, "bold" if is_chosen else "normal")))
            style.SetVerticalJustificationToBottom()
            style.SetColor(*rgb(self.theme.accent if is_chosen else self.theme.muted) / 255)

    def resize(self, side_px: int) -> None:
        self._ring.style.line_width = max(2.0, 0.006 * side_px)
        self._labels.resize(max(12, round(0.032 * side_px)))


def name_places(content: Content, panel: PanelContent) -> Floats:
    """Just above each exhibit."""
    up, places = np.array(content.home.up), []
    for exhibit in panel.exhibits:
        mesh = exhibit.surface.mesh
        centre = transformed(exhibit.transform, mesh.centre)
        height = ((transformed(exhibit.transform, outline_of(mesh)) - centre) @ up).max()
        places.append(centre + (height + _NAME_GAP * mesh.diagonal) * up)
    return np.array(places)


def names_in_sight(content: Content, panel: PanelContent, camera: Camera) -> Bools:
    """For each exhibit, whether no other stands in front of its name."""
    meshes = [exhibit.surface.mesh for exhibit in panel.exhibits]
    transforms = np.array([exhibit.transform for exhibit in panel.exhibits])
    return _in_sight(name_places(content, panel), meshes, transforms, camera)


def _in_sight(places: Floats, meshes: list[Mesh], transforms: Floats, camera: Camera) -> Bools:
    """Without rays, since the first picture must not wait for a ray caster."""
    eye, in_sight = np.array(camera.position), np.ones(len(places), bool)
    directions, distances = unit(places - eye), length(places - eye)
    for at, (mesh, transform) in enumerate(zip(meshes, transforms, strict=True)):
        some = mesh.vertices[:: len(mesh) // _SAMPLES + 1]
        offsets = some @ transform[:3, :3].T + (transform[:3, 3] - eye)
        along = offsets @ directions.T
        is_on_line = dot(offsets, offsets)[:, None] - along**2 < (_SAMPLE_RADIUS * mesh.diagonal) ** 2
        hides = (is_on_line & (along > 0) & (along < distances)).any(axis=0)
        hides[at] = False
        in_sight &= ~hides
    return in_sight


def _foot_circle(mesh: Mesh, up: tuple[float, float, float]) -> Floats:
    frame = frame_towards(np.array(up), np.eye(3)[np.argmin(np.abs(up))])
    local = (outline_of(mesh) - mesh.centre) @ frame.T
    radius, turn = length(local * [1, 1, 0]).max(), np.linspace(0, 2 * np.pi, _RING_SIDES + 1)
    circle = np.column_stack(
        [radius * np.cos(turn), radius * np.sin(turn), np.full(len(turn), local[:, 2].min())]
    )
    return np.asarray(mesh.centre + circle @ frame)
