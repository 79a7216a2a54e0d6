"""Cameras for a figure: on an object's sides, and so close that it fills the picture."""

from collections.abc import Sequence

import numpy as np

from gazecast.analysis.core.arrays import Floats, length
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.figure_spec import Side
from gazecast.viewer.state.sides import direction_of

_SIDE_DISTANCE = 8.0  # In diagonals: nearly without perspective, so that sides can be compared.
_MARGIN = 1.04
_ROOM_IN_SCENES = 0.22  # Of a scene's height: above it for the names, and a third of that below for the ring.


def cameras_for(content: Content, sides: Sequence[Side], own: Camera) -> list[Camera]:
    """One for each side. All but the object's `own` camera show it at one size."""
    fixed = {side: _on_side(content, side) for side in sides if side != "camera"}
    widest_deg = max((camera.angle_deg for camera in fixed.values()), default=0.0)
    return [
        _with_angle(fixed[side], widest_deg)
        if side in fixed
        else filled(own, _points_of(content, own.frame[1]))
        for side in sides
    ]


def filled(camera: Camera, points: Floats) -> Camera:
    """The same view without the empty room around the points. What the camera cuts off stays cut off."""
    if ((points - camera.position) @ camera.frame[2]).min() <= 0:  # It stands among them.
        return camera
    places, box = camera.project(points), np.array([camera.aspect, 1.0])
    low, high = np.maximum(places.min(axis=0), -box), np.minimum(places.max(axis=0), box)
    if (high < low).any():
        return camera
    # A flat object seen edge on has no height or no width.
    half_width, half_height = np.maximum(high - low, 0.05 * (high - low).max()) / 2
    target = camera.position + camera.distance * camera.ray(*(low + high) / 2)
    # Seen from above, the slightest turn would spin the picture about the camera's own up.
    aimed = camera.changed(target=tuple(target), up=tuple(camera.frame[1]), aspect=half_width / half_height)
    return aimed.zoomed(1 / (_MARGIN * half_height))


def _on_side(content: Content, side: Side) -> Camera:
    up, front, right = (direction_of(content, named) for named in ("top", "front", "right"))
    towards, picture_up = {
        "front": (front, up),
        "back": (-front, up),
        "left": (-right, up),
        "right": (right, up),
        "top": (up, -front),
        "bottom": (-up, front),
    }[side]
    points = _points_of(content, picture_up)
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    position = centre + _SIDE_DISTANCE * length(high - low) * towards
    return filled(
        Camera(position=tuple(position), target=tuple(centre), up=tuple(picture_up), angle_deg=30), points
    )


def _with_angle(camera: Camera, angle_deg: float) -> Camera:
    """With a taller box of the same width."""
    growth = np.tan(np.radians(angle_deg / 2)) / np.tan(np.radians(camera.angle_deg / 2))
    return camera.changed(angle_deg=angle_deg, aspect=camera.aspect / growth)


def _points_of(content: Content, picture_up: Floats) -> Floats:
    """All that a picture must hold."""
    if all(len(panel.exhibits) == 1 for panel in content.panels):
        return content.surface.mesh.vertices
    exhibits = (one for panel in content.panels for one in panel.exhibits)
    points = np.vstack([transformed(one.transform, one.surface.mesh.vertices) for one in exhibits])
    heights = points @ picture_up
    room = _ROOM_IN_SCENES * np.ptp(heights) * picture_up
    return np.vstack([points, points[heights.argmax()] + room, points[heights.argmin()] - room / 3])
