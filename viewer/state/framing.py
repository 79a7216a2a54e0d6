"""Where the camera starts: on the side that people looked at, or at an observer's eye."""

from collections.abc import Sequence

import numpy as np

from gazecast.analysis.core.arrays import Floats, frame_towards, length, unit
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.gaze.heatmap import pooled_heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.arrangement import transformed, typical_fixation
from gazecast.viewer.state.camera import Camera

_HOME_DISTANCE = 3.0  # In diagonals.
_ONE_SIDED = 0.7  # The mean of the directions to the eyes is shorter where they go round the object.
_ROOM_FOR_NAMES = 0.2  # Of a scene's height.
_OUTLINE_POINTS = 20_000


def outline_of(mesh: Mesh) -> Floats:
    """Enough of its vertices to frame it."""
    return mesh.vertices[:: len(mesh) // _OUTLINE_POINTS + 1]


def first_cameras(
    study: Study, object_name: str, gaze: ObjectGaze, others: Sequence[tuple[Mesh, Floats]]
) -> tuple[Camera, Camera | None]:
    """A camera on the side that people looked at, and one at an observer's eye if that is known.

    They hold the `others` too: meshes, each with its matrix into the object's frame.
    """
    mesh, fixations = study.surface(object_name).mesh, gaze.fixations
    if len(gaze):
        typical = typical_fixation(study, object_name, gaze)
        up = gaze.up[typical]
    else:
        side, up = _side_without_fixations(study, object_name)
    outline, (low, high) = outline_of(mesh), mesh.bounds
    if others:
        outline = np.vstack([outline, *(transformed(matrix, outline_of(other)) for other, matrix in others)])
        outline = np.vstack(
            [outline, outline[np.argmax(outline @ up)] + _ROOM_FOR_NAMES * np.ptp(outline @ up) * up]
        )
        low, high = outline.min(axis=0), outline.max(axis=0)
    centre, distance = (low + high) / 2, _HOME_DISTANCE * length(high - low)
    if len(gaze) == 0:
        return Camera.facing(outline, centre, centre + distance * side, up), None
    towards = unit(fixations.eye - centre)
    alike = (fixations.view == fixations.view[typical]) & (fixations.object == fixations.object[typical])
    mean = towards[alike].mean(axis=0)
    side = unit(mean) if length(mean) > _ONE_SIDED else towards[typical]
    return (
        Camera.facing(outline, centre, centre + distance * side, up),
        Camera.facing(outline, centre, fixations.eye[typical], up),
    )


def _side_without_fixations(study: Study, object_name: str) -> tuple[Floats, Floats]:
    """The direction to the camera, and up."""
    mesh, viewing = study.surface(object_name).mesh, viewing_of(study, object_name)
    up = viewing.up
    side = frame_towards(-viewing.front, up).T @ [0.4, 0.25, -0.9]
    if object_name in study.files.gaze_maps:
        try:
            heat = np.nan_to_num(pooled_heat_map(study, object_name).field.values)
            looked_at = unit((heat**2 * mesh.vertex_areas) @ mesh.normals)
            side = unit(looked_at - 0.6 * (looked_at @ up) * up + 0.05 * side)
        except FileError:  # The gaze panel reports it.
            pass
    return side, up
