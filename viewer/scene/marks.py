"""What is drawn on top of a map: fixation points, a numbered scanpath and outlines."""

from typing import Any

import numpy as np
from vtkmodules.vtkRenderingCore import vtkTextActor

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.state.colours import BLUE, HIT_COLOURS, YELLOW, rgb

_DOTS = {"render_points_as_spheres": True, "ambient": 0.55, "diffuse": 0.5}
_LIFT = 0.004  # In diagonals, towards the eye, so that a mark is not half buried.


class Marks:
    def __init__(self, renderer: Any) -> None:
        self._renderer = renderer
        self._points, self._stops, self._selected = (Shape(renderer, **_DOTS) for _ in range(3))
        self._path, self._outline = Shape(renderer, lighting=False), Shape(renderer, lighting=False)
        self._labels: list[Any] = []
        self._side_px = 500

    def resize(self, side_px: int) -> None:
        """Marks keep their size relative to the picture, so that an export matches the view."""
        self._side_px = side_px
        for shape, share in ((self._points, 0.012), (self._stops, 0.05), (self._selected, 0.034)):
            shape.style.point_size = max(3.0, share * side_px)
        self._path.style.line_width = self._outline.style.line_width = max(1.5, 0.005 * side_px)
        for label in self._labels:
            label.GetTextProperty().SetFontSize(max(9, round(0.03 * side_px)))

    def set_points(self, gaze: ObjectGaze | None, mesh: Mesh) -> None:
        landed = gaze[gaze.points.landed] if gaze else None
        if landed is None:
            self._points.show(False)
        else:
            self._points.set_points(lifted(landed, mesh), hit_colours(landed.points.hit))

    def set_selected(self, gaze: ObjectGaze, mesh: Mesh) -> None:
        self._selected.set_points(lifted(gaze[gaze.points.landed], mesh), rgb(YELLOW))

    def set_scanpath(self, gaze: ObjectGaze | None, mesh: Mesh, *, with_numbers: bool = True) -> None:
        """Join one observer's fixations in order of time. A miss keeps its number but has no mark."""
        points, numbers = scanpath(gaze, mesh) if gaze else (np.zeros((0, 3)), np.zeros(0, int))
        self._stops.set_points(points, rgb(BLUE))
        self._path.set_segments(points[:-1], points[1:], rgb(BLUE))
        while with_numbers and len(self._labels) < len(points):
            self._labels.append(self._new_label())
        for at, label in enumerate(self._labels):
            label.SetVisibility(with_numbers and at < len(points))
            if at < len(points):
                label.SetInput(str(numbers[at]))
                label.GetPositionCoordinate().SetValue(*points[at])
        self.resize(self._side_px)

    def set_outline(self, inside: Bools | None, mesh: Mesh) -> None:
        """A line through the middle of the edges that leave the chosen vertices."""
        if inside is None:
            self._outline.show(False)
            return
        corners = inside[mesh.triangles]
        triangle, side = np.nonzero(
            corners != np.roll(corners, -1, axis=1)
        )  # Two sides of each crossed triangle.
        ends = mesh.triangles[triangle, side], mesh.triangles[triangle, (side + 1) % 3]
        middles = (
            sum(mesh.vertices[end] + 0.3 * _LIFT * mesh.diagonal * mesh.normals[end] for end in ends) / 2
        )
        self._outline.set_segments(np.asarray(middles)[0::2], np.asarray(middles)[1::2], rgb("#101010"))

    def _new_label(self) -> Any:
        label = vtkTextActor()
        label.GetPositionCoordinate().SetCoordinateSystemToWorld()
        text = label.GetTextProperty()
        text.SetBold(True)
        text.SetJustificationToCentered()
        text.SetVerticalJustificationToCentered()
        self._renderer.AddViewProp(label)
        return label


def hit_colours(hit: Ints) -> Array:
    return np.array([rgb(colour) for colour in HIT_COLOURS.values()])[hit]


def lifted(gaze: ObjectGaze, mesh: Mesh, lift: float = _LIFT) -> Floats:
    return np.asarray(gaze.points.point - lift * mesh.diagonal * gaze.fixations.direction)


def scanpath(gaze: ObjectGaze, mesh: Mesh) -> tuple[Floats, Ints]:
    """The points of the fixations that landed, clear of the surface and in order of time, and their numbers."""
    ordered = gaze[np.argsort(gaze.fixations.onset_s, kind="stable")]
    landed = ordered.points.landed
    return lifted(ordered[landed], mesh, 8 * _LIFT), np.flatnonzero(landed) + 1
