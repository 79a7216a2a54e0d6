"""One object in a view: its surface in two degrees of detail, and the marks that move with it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, length
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.scene.marks import DOTS, LIFT, hit_colours, lifted
from gazecast.viewer.state.colours import YELLOW, over, rgb
from gazecast.viewer.state.content import Exhibit

# White light only, so that shading changes a colour's brightness and never its hue.
_MATTE = {"ambient": 0.26, "diffuse": 0.8, "specular": 0.16, "specular_power": 14}

Painter: TypeAlias = Callable[[Ints], Array]


class Body:
    def __init__(self, renderer: Any, exhibit: Exhibit) -> None:
        self._full, self._sketch = Shape(renderer, **_MATTE), Shape(renderer, **_MATTE)
        self._points, self._outline = Shape(renderer, **DOTS), Shape(renderer, lighting=False)
        self._selected = Shape(renderer, **DOTS)
        self._shapes = self._full, self._sketch, self._points, self._outline, self._selected
        self._paint: Painter = np.zeros_like
        self._outdated: set[Shape] = set()
        self._moving = False
        self.exhibit, self.transform = exhibit, np.eye(4)
        self._set_shells()

    @property
    def mesh(self) -> Mesh:
        return self.exhibit.surface.mesh

    def show(self, exhibit: Exhibit, colours: Array, *, with_points: bool) -> None:
        earlier, self.exhibit = self.exhibit, exhibit
        if exhibit.surface is not earlier.surface:
            self._set_shells()
        self.place(exhibit.transform)
        self.set_layer(colours)
        self.set_points(exhibit.map.gaze if with_points and not exhibit.map.is_scanpath else None)
        self._set_outline()

    def hide(self) -> None:
        for shape in self._shapes:
            shape.show(False)

    def place(self, transform: Floats) -> None:
        if not np.allclose(transform, self.transform, rtol=0, atol=1e-9):
            self.transform = transform
            for shape in self._shapes:
                shape.place(transform)

    def resize(self, side_px: int) -> None:
        self._points.style.point_size = max(3.0, 0.012 * side_px)
        self._selected.style.point_size = max(3.0, 0.034 * side_px)
        self._outline.style.line_width = max(1.5, 0.005 * side_px)

    def set_layer(self, colours: Array | Painter) -> None:
        """One colour for each vertex of the fine mesh, or a function that colours just the vertices drawn."""
        self._paint = colours if callable(colours) else lambda vertices: colours.take(vertices, axis=0)
        self._outdated = {self._full, self._sketch}
        self.set_moving(self._moving)

    def set_moving(self, moving: bool) -> None:
        """In motion the reduced shell stands in for the full one."""
        self._moving, surface = moving, self.exhibit.surface
        shape, shell = (self._sketch, surface.sketch) if moving else (self._full, surface.full)
        if shape in self._outdated:
            self._outdated.remove(shape)
            shape.set_colours(over(self._paint(shell.source)))
        self._full.show(not moving)
        self._sketch.show(moving)

    def set_points(self, gaze: ObjectGaze | None) -> None:
        if gaze:
            landed = gaze[gaze.points.landed]
            places = lifted(landed.points.point, landed.fixations.direction, self.mesh)
            self._points.set_points(places, hit_colours(landed.points.hit))
        else:
            self._points.show(False)

    def set_selected(self, points: Floats) -> None:
        nearest = np.array([length(self.mesh.vertices - point).argmin() for point in points], int)
        self._selected.set_points(lifted(points, -self.mesh.normals[nearest], self.mesh), rgb(YELLOW))

    def _set_shells(self) -> None:
        self._full.set_shell(self.exhibit.surface.full)
        self._sketch.set_shell(self.exhibit.surface.sketch)

    def _set_outline(self) -> None:
        """A line through the middle of the edges that leave the outlined vertices."""
        if (inside := self.exhibit.map.outlined) is None:
            self._outline.show(False)
            return
        mesh, corners = self.mesh, inside[self.mesh.triangles]
        triangle, side = np.nonzero(corners != np.roll(corners, -1, axis=1))  # Two sides of each crossed one.
        ends = np.array([mesh.triangles[triangle, side], mesh.triangles[triangle, (side + 1) % 3]])
        middles = (mesh.vertices[ends] + 0.3 * LIFT * mesh.diagonal * mesh.normals[ends]).mean(axis=0)
        self._outline.set_segments(middles[0::2], middles[1::2], rgb("#101010"))
