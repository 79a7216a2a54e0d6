"""One 3D view: an object and the others of its scene, lit and coloured. It is drawn in that object's frame."""

from typing import Any

import numpy as np
import pyvista as pv

from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.geometry.visibility import Surroundings, Viewpoint
from gazecast.viewer.scene.body import Body
from gazecast.viewer.scene.captions import Captions
from gazecast.viewer.scene.marks import Marks, scanpath
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import Theme, rgb, tinted
from gazecast.viewer.state.content import Content, PanelContent

_IDENTITY = np.eye(4)
_LIGHTS = (((-0.55, 0.7, 1.0), 0.8), ((0.9, -0.1, 0.55), 0.3))


class View:
    def __init__(self, renderer: Any) -> None:
        self.renderer = renderer
        self.bodies: list[Body] = []
        """The chosen object, then the others."""
        self.marks, self._captions = Marks(renderer), Captions(renderer)
        self._spare_bodies: list[Body] = []
        self._moving = self._traces = False
        self._carriage, self._reach, self._pixel_angle = np.eye(4), 0.0, 1.0
        self._camera: Camera | None = None
        renderer.SetUseOIT(False)  # Its extra passes would halve the frame rate of a software renderer.
        renderer.RemoveAllLights()
        for position, intensity in _LIGHTS:
            renderer.AddLight(pv.Light(position=position, light_type="camera light", intensity=intensity))

    @property
    def camera(self) -> Camera | None:
        """Where the picture is taken from, in the chosen object's frame."""
        if self._camera is None or np.array_equal(self._carriage, _IDENTITY):
            return self._camera
        return self._camera.transformed(self._carriage)

    def show(self, content: Content, panel: PanelContent, *, with_text: bool = True) -> None:
        self._spare_bodies += [Body(self.renderer, one) for one in panel.exhibits[len(self._spare_bodies) :]]
        self.bodies, self._carriage = self._spare_bodies[: len(panel.exhibits)], np.eye(4)
        self._traces = False
        for body in self._spare_bodies[len(self.bodies) :]:
            body.hide()
        for body, exhibit in zip(self.bodies, panel.exhibits, strict=True):
            regions = content.regions.values() if exhibit.name == content.object_name else ()
            body.set_moving(self._moving)
            body.show(exhibit, tinted(exhibit.layer, regions), content.look.appearance)
        self._captions.show(content, panel, with_names=with_text)
        if panel.map.is_scanpath and panel.map.gaze:
            self.marks.set_scanpath(*scanpath(panel.map.gaze, content.surface.mesh), with_numbers=with_text)
        else:
            self.marks.hide_scanpath()
        self._aim()

    def select(self, content: Content, row: int | None) -> None:
        """Mark the fixation in this row of the study, on whichever object it landed."""
        for body in self.bodies:
            is_marked = (content.whole_trials.rows == row) & (content.landings.object == body.exhibit.name)
            body.set_selected(content.landings.point[is_marked])

    def clear(self) -> None:
        self.bodies = []
        for prop in self.renderer.GetViewProps():
            prop.SetVisibility(False)

    def set_moving(self, moving: bool) -> None:
        """In motion, reduced shells stand in for the full ones."""
        self._moving = moving
        for body in self.bodies:
            body.set_moving(moving)

    def set_theme(self, theme: Theme) -> None:
        self.renderer.SetBackground(*(rgb(theme.scene) / 255))
        if theme is not self._captions.theme:
            self._captions.theme = theme
            if self.bodies:
                self._captions.restyle()

    def move(self, transforms: Floats, carriage: Floats) -> None:
        """Put each body where its matrix says, and take the camera along by another."""
        if len(self.bodies) > 1:
            for body, transform in zip(self.bodies, transforms, strict=True):
                body.place(transform)
            self._captions.place(transforms)
        if len(self.bodies) > 1 or not np.array_equal(carriage, self._carriage):
            self._carriage = carriage
            self._aim()

    def trace(self, points: Floats, numbers: Ints) -> None:
        """A replay's scanpath, which may lead round the object. Its ray casters must have been built."""
        self._traces = True
        self.marks.set_scanpath(points, numbers)
        self._aim()

    def look_through(self, camera: Camera, width_px: int, height_px: int, also: Floats | None = None) -> None:
        """Aim the view. Depth is resolved over the objects, and as far around them as the points in `also`."""
        self._camera = camera
        self._reach = (
            0.0
            if also is None or not self.bodies
            else length(also - self.bodies[0].mesh.centre).max(initial=0)
        )
        angle_deg = camera.field_of_view_deg(width_px, height_px)
        self.renderer.GetActiveCamera().SetViewAngle(angle_deg)
        self._pixel_angle = 2 * np.tan(np.radians(angle_deg / 2)) / max(height_px, 1)
        side_px = round(2 * camera.scale_px(width_px, height_px))
        self.marks.resize(side_px)
        self._captions.resize(side_px)
        for body in self.bodies:
            body.resize(side_px)
        self._aim()

    def surroundings(self) -> Surroundings:
        """What may hide the chosen object, as it stands now."""
        inverses = np.linalg.inv([body.transform for body in self.bodies])
        return Surroundings(tuple(body.mesh for body in self.bodies[1:]), inverses[1:])

    def _aim(self) -> None:
        if (camera := self.camera) is None:
            return
        lens, (_, up, forward) = self.renderer.GetActiveCamera(), camera.frame
        lens.SetPosition(camera.position)
        lens.SetFocalPoint(camera.target)
        lens.SetViewUp(up)
        if self.bodies:
            centres = np.array([transformed(body.transform, body.mesh.centre) for body in self.bodies])
            depths = (centres - camera.position) @ forward
            margin = self._reach + max(body.mesh.diagonal for body in self.bodies)
            far = max(depths.max(), 0.0) + margin
            lens.SetClippingRange(max(depths.min() - margin, 0.005 * far), far)
            for body, depth in zip(self.bodies, depths, strict=True):
                diagonal = body.mesh.diagonal
                near_side = max(depth - diagonal / 4, 0.0)
                body.seen_at(
                    near_side * self._pixel_angle, from_outside=bool(depth - diagonal / 2 > 0.005 * far)
                )
            self._captions.hide_names_behind(camera)
            if self._traces:
                viewpoint = Viewpoint(np.array(camera.position), self.surroundings())
                self.marks.hide_numbers_behind(self.bodies[0].mesh, viewpoint)
