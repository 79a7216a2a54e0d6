"""One 3D view: a coloured surface, its marks, the lights and the camera."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyvista as pv

from gazecast.analysis.core.arrays import Array, Floats, Ints
from gazecast.analysis.geometry.shells import Shells
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.scene.marks import Marks
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import rgb, tinted
from gazecast.viewer.state.content import Content, PanelContent

# White light only, so that shading changes a colour's brightness and never its hue.
_MATTE = {"ambient": 0.26, "diffuse": 0.8, "specular": 0.16, "specular_power": 14}
_LIGHTS = (((-0.55, 0.7, 1.0), 0.8), ((0.9, -0.1, 0.55), 0.3))

Painter: TypeAlias = Callable[[Ints], Array]


class View:
    def __init__(self, renderer: Any) -> None:
        self.renderer = renderer
        self.surface: Shells | None = None
        self._full, self._sketch = Shape(renderer, **_MATTE), Shape(renderer, **_MATTE)
        self.marks = Marks(renderer)
        self._paint: Painter = np.zeros_like
        self._outdated: set[Shape] = set()
        self._moving = False
        renderer.SetUseOIT(False)  # Its extra passes would halve the frame rate of a software renderer.
        renderer.RemoveAllLights()
        for position, intensity in _LIGHTS:
            renderer.AddLight(pv.Light(position=position, light_type="camera light", intensity=intensity))

    def show(self, content: Content, panel: PanelContent, *, with_numbers: bool = True) -> None:
        surface, with_points = content.surface, content.look.appearance.fixation_points
        if surface is not self.surface:
            self.surface = surface
            self._full.set_shell(surface.full)
            self._sketch.set_shell(surface.sketch)
        self.set_colours(tinted(panel.colours, content.regions.values()))
        shown = panel.map
        self.marks.set_points(shown.gaze if with_points and not shown.is_scanpath else None, surface.mesh)
        self.marks.set_scanpath(
            shown.gaze if shown.is_scanpath else None, surface.mesh, with_numbers=with_numbers
        )
        self.marks.set_outline(shown.outlined, surface.mesh)

    def clear(self) -> None:
        self.surface = None
        for prop in self.renderer.GetViewProps():
            prop.SetVisibility(False)

    def set_colours(self, colours: Array | Painter) -> None:
        """One colour for each vertex of the fine mesh, or a function that colours just the vertices drawn."""
        self._paint = colours if callable(colours) else lambda vertices: colours.take(vertices, axis=0)
        self._outdated = {self._full, self._sketch}
        self.set_moving(self._moving)

    def set_moving(self, moving: bool) -> None:
        """In motion the reduced shell stands in for the full one."""
        self._moving = moving
        if self.surface is not None:
            shape, shell = (self._sketch, self.surface.sketch) if moving else (self._full, self.surface.full)
            if shape in self._outdated:
                self._outdated.remove(shape)
                shape.set_colours(self._paint(shell.source))
            self._full.show(not moving)
            self._sketch.show(moving)

    def set_background(self, colour: str) -> None:
        self.renderer.SetBackground(*(rgb(colour) / 255))

    def look_through(self, camera: Camera, width_px: int, height_px: int, also: Floats | None = None) -> None:
        """Aim the view. Depth is resolved over the mesh, and out to the points in `also`."""
        lens = self.renderer.GetActiveCamera()
        lens.SetPosition(camera.position)
        lens.SetFocalPoint(camera.target)
        lens.SetViewUp(camera.frame[1])
        lens.SetViewAngle(camera.field_of_view_deg(width_px, height_px))
        self.marks.resize(round(2 * camera.scale_px(width_px, height_px)))
        if self.surface is not None:
            mesh = self.surface.mesh
            depths = (
                np.vstack([mesh.centre, *([] if also is None else also)]) - camera.position
            ) @ camera.frame[2]
            far = max(depths.max(), 0.0) + mesh.diagonal
            lens.SetClippingRange(max(depths.min() - mesh.diagonal, 0.005 * far), far)
