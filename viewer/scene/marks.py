"""What is drawn on top of the maps: labels and a numbered scanpath."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules.vtkRenderingCore import vtkTextActor

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.viewer.scene.actors import Shape
from gazecast.viewer.state.colours import BLUE, HIT_COLOURS, rgb

DOTS = {"render_points_as_spheres": True, "ambient": 0.55, "diffuse": 0.5}
LIFT = 0.004  # In diagonals, towards the eye, so that a mark is not half buried.
PATH_LIFT = 8 * LIFT
_HIT_COLOURS = np.array([rgb(colour) for colour in HIT_COLOURS.values()])


class Labels:
    """Texts that face the camera, centred at places in the scene."""

    def __init__(self, renderer: Any) -> None:
        self._renderer, self._size_px = renderer, 12
        self._actors: list[Any] = []

    def set_texts(self, texts: Sequence[str], places: Floats) -> list[Any]:
        """Returns their VTK text properties."""
        while len(self._actors) < len(texts):
            self._actors.append(self._new_actor())
        for at, actor in enumerate(self._actors):
            actor.SetVisibility(at < len(texts))
            if at < len(texts):
                actor.SetInput(texts[at])
                actor.GetPositionCoordinate().SetValue(*places[at])
        return [actor.GetTextProperty() for actor in self._actors[: len(texts)]]

    def show_only(self, shown: Bools) -> None:
        for actor, is_shown in zip(self._actors, shown.tolist(), strict=False):
            actor.SetVisibility(is_shown)

    def resize(self, size_px: int) -> None:
        self._size_px = size_px
        for actor in self._actors:
            actor.GetTextProperty().SetFontSize(size_px)

    def _new_actor(self) -> Any:
        actor = vtkTextActor()
        actor.GetPositionCoordinate().SetCoordinateSystemToWorld()
        text = actor.GetTextProperty()
        text.SetBold(True)
        text.SetFontSize(self._size_px)
        text.SetJustificationToCentered()
        text.SetVerticalJustificationToCentered()
        self._renderer.AddViewProp(actor)
        return actor


class Marks:
    def __init__(self, renderer: Any) -> None:
        self._stops = Shape(renderer, **DOTS)
        self._path, self._numbers = Shape(renderer, lighting=False), Labels(renderer)
        self._numbered = np.zeros((0, 3))

    def resize(self, side_px: int) -> None:
        """Marks keep their size relative to the picture, so that an export matches the view."""
        self._stops.style.point_size = max(3.0, 0.05 * side_px)
        self._path.style.line_width = max(1.5, 0.005 * side_px)
        self._numbers.resize(max(9, round(0.03 * side_px)))

    def set_scanpath(self, points: Floats, numbers: Ints, *, with_numbers: bool = True) -> None:
        self._stops.set_points(points, rgb(BLUE))
        self._path.set_segments(points[:-1], points[1:], rgb(BLUE))
        self._numbered = points if with_numbers else points[:0]
        self._numbers.set_texts([str(number) for number in numbers[: len(self._numbered)]], points)

    def hide_numbers_behind(self, mesh: Mesh, viewpoint: Viewpoint) -> None:
        """Text is drawn over everything, also where its point has turned away."""
        self._numbers.show_only(viewpoint.sees(mesh, self._numbered))

    def hide_scanpath(self) -> None:
        self._stops.show(False)
        self._path.show(False)
        self._numbered = self._numbered[:0]
        self._numbers.set_texts([], self._numbered)


def hit_colours(hit: Ints) -> Array:
    return np.asarray(_HIT_COLOURS[hit])


def lifted(points: Floats, directions: Floats, mesh: Mesh, lift: float = LIFT) -> Floats:
    return np.asarray(points - lift * mesh.diagonal * directions)


def scanpath(gaze: ObjectGaze, mesh: Mesh) -> tuple[Floats, Ints]:
    """The points of the fixations that landed, clear of the surface and in order of time, and their numbers."""
    ordered = gaze[np.argsort(gaze.fixations.onset_s, kind="stable")]
    landed = ordered.points.landed
    points = lifted(ordered.points.point, ordered.fixations.direction, mesh, PATH_LIFT)
    return points[landed], np.flatnonzero(landed) + 1
