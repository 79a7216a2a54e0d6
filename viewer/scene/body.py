"""One object in a view: its surface in as much detail as can be seen, and the marks that move with it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, length
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.shells import Shell
from gazecast.viewer.scene.actors import Shape, vtk_matrix
from gazecast.viewer.scene.hull import Hull, texture_of
from gazecast.viewer.scene.marks import DOTS, LIFT, hit_colours, lifted
from gazecast.viewer.state.appearance import Appearance
from gazecast.viewer.state.colours import YELLOW, blended, rgb
from gazecast.viewer.state.content import Exhibit

_DETAIL_PX = 3.0  # Triangles of this size cannot be told from smaller ones.
_TEXEL_PX, _MOVING_TEXEL_PX = 1.0, 2.0
_SLOW_TO_UPLOAD_TRIANGLES = 300_000

Painter: TypeAlias = Callable[[Ints], Array]
"""Gives the layer at some vertices of the analysis mesh."""


class Body:
    def __init__(self, renderer: Any, exhibit: Exhibit) -> None:
        self._renderer = renderer
        self._hulls: list[Hull] = []
        """One for each level of the shells, so that a change of detail uploads nothing twice."""
        self._painted: set[Hull] = set()
        self._sharpened: set[Shell] = set()
        self._textures: dict[tuple[int, ...], Any] = {}
        self._points, self._outline = Shape(renderer, **DOTS), Shape(renderer, lighting=False)
        self._selected = Shape(renderer, **DOTS)
        self._marks = self._points, self._outline, self._selected
        self._paint: Painter = exhibit.layer.__getitem__
        self._appearance, self._matrix = Appearance(), vtk_matrix(np.eye(4))
        self._moving, self._pixel_size, self._is_outside = False, np.inf, False
        self.exhibit, self.transform = exhibit, np.eye(4)
        for shape in self._marks:
            shape.actor.SetUserMatrix(self._matrix)

    @property
    def mesh(self) -> Mesh:
        return self.exhibit.surface.mesh

    @property
    def shell(self) -> Shell:
        """The one that is drawn now."""
        return self.exhibit.surface.sketch if self._moving else self._resting_shell

    @property
    def _resting_shell(self) -> Shell:
        return self.exhibit.surface.shell_for(_DETAIL_PX * self._pixel_size)

    def show(self, exhibit: Exhibit, layer: Array, appearance: Appearance) -> None:
        earlier, self.exhibit, self._appearance = self.exhibit, exhibit, appearance
        if exhibit.surface is not earlier.surface:
            self._let_go()
        self.place(exhibit.transform)
        self.set_layer(layer)
        self.set_points(
            exhibit.map.gaze if appearance.fixation_points and not exhibit.map.is_scanpath else None
        )
        self._set_outline()

    def hide(self) -> None:
        for actor in (*(shape.actor for shape in self._marks), *(hull.actor for hull in self._hulls)):
            actor.SetVisibility(False)

    def place(self, transform: Floats) -> None:
        if np.abs(transform - self.transform).max() > 1e-9:
            self.transform = transform
            self._matrix.DeepCopy(transform.ravel().tolist())

    def resize(self, side_px: int) -> None:
        self._points.style.point_size = max(3.0, 0.012 * side_px)
        self._selected.style.point_size = max(3.0, 0.034 * side_px)
        self._outline.style.line_width = max(1.5, 0.005 * side_px)

    def set_layer(self, layer: Array | Painter) -> None:
        """The layer at each vertex of the analysis mesh, or a function that gives it just for the vertices drawn."""
        self._paint = layer if callable(layer) else lambda vertices: layer.take(vertices, axis=0)
        self._painted.clear()
        self._draw()

    def set_moving(self, moving: bool) -> None:
        """In motion the coarsest shell stands in for the others."""
        self._moving = moving
        self._draw()

    def sharpen_texture(self) -> bool:
        """Put on the texture that it will need at rest, if that one is new. Returns whether it is."""
        shells = self.exhibit.surface
        if not shells.textures:
            return False
        pixels = shells.texture_for(_TEXEL_PX * self._pixel_size).pixels
        if is_new := pixels.shape not in self._textures:
            self._wear(self._hulls[shells.levels.index(self.shell)], pixels)
        return is_new

    def sharpen_shell(self) -> bool:
        """Come to rest now, the first time that this takes a large shell. Returns whether it did."""
        shell = self._resting_shell
        if is_slow := shell not in self._sharpened and len(shell.triangles) > _SLOW_TO_UPLOAD_TRIANGLES:
            self._sharpened.add(shell)
            self.set_moving(False)
        return is_slow

    def seen_at(self, pixel_size: float, *, from_outside: bool) -> None:
        """`pixel_size` is the length on the surface that one pixel covers."""
        self._pixel_size, self._is_outside = pixel_size, from_outside
        self._draw()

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

    def _let_go(self) -> None:
        self._pixel_size = np.inf
        self._textures.clear()
        self._sharpened.clear()
        for hull in self._hulls:
            hull.set_shell(None)

    def _draw(self) -> None:
        shells, shell = self.exhibit.surface, self.shell
        while len(self._hulls) < len(shells.levels):
            self._hulls.append(Hull(self._renderer))
            self._hulls[-1].actor.SetUserMatrix(self._matrix)
        hull = self._hulls[shells.levels.index(shell)]
        if hull.shell is not shell:
            hull.set_shell(shell)
        if hull not in self._painted:
            self._painted.add(hull)
            layer = self._paint(shell.source.ravel())
            hull.set_layer(blended(layer.reshape(-1, 3, 4), shell.weights) if shell.weights.size else layer)
        if shells.textures:
            texel_px = _MOVING_TEXEL_PX if self._moving else _TEXEL_PX
            self._wear(hull, shells.texture_for(texel_px * self._pixel_size).pixels)
        own_colours = self._appearance.own_colours and shells.mean_colour is not None
        hull.set_look(self._appearance.shading_percent / 100, own_colours)
        hull.actor.GetProperty().SetBackfaceCulling(shells.is_solid and self._is_outside)
        for other in self._hulls:
            other.actor.SetVisibility(other is hull)

    def _wear(self, hull: Hull, pixels: Array) -> None:
        if pixels.shape not in self._textures:
            self._textures[pixels.shape] = texture_of(pixels, self._renderer)
        hull.actor.SetTexture(self._textures[pixels.shape])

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
