"""Looking at an object from its front, its side or above, or along one of its file's axes."""

from typing import Literal, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.upright import AXES, axis_vector
from gazecast.viewer.state.arrangement import transformed
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.framing import outline_of

Side: TypeAlias = Literal["front", "right", "top"]

_OFF_THE_POLE = 1e-3  # Straight along the axis that it orbits about, a camera would have no left and right.
_SAME_DIRECTION = np.cos(np.radians(0.5))


def up_axis(content: Content) -> Floats:
    """The mesh's own, or else the axis of its file that pointed most nearly up where it was shown."""
    if content.upright:
        return axis_vector(content.upright.axis)
    return max(map(axis_vector, AXES), key=lambda axis: float(axis @ content.home.up))


def direction_of(content: Content, side: Side) -> Floats:
    """From the object to the camera. "Right" is where the right of the front view faces."""
    up = up_axis(content)
    front = Viewing(content.surface.mesh, up).front
    return {"front": front, "right": np.cross(up, front), "top": up}[side]


def camera_along(content: Content, direction: Floats, present: Camera | None = None) -> Camera:
    """It holds all that is on show, from this direction, or from the opposite one if `present` is there already."""
    if present is not None and -present.frame[2] @ direction > _SAME_DIRECTION:
        direction = -direction
    up = up_axis(content)
    if abs(direction @ up) > _SAME_DIRECTION:
        direction = unit(direction + _OFF_THE_POLE * direction_of(content, "front"))
    exhibits = content.panels[0].exhibits
    outline = np.vstack([transformed(one.transform, outline_of(one.surface.mesh)) for one in exhibits])
    centre = np.array(content.home.target)
    return Camera.facing(outline, centre, centre + content.home.distance * direction, up)
