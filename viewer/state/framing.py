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
_OUTLINE_POINTS = 20_000


def outline_of(mesh: Mesh, others: Sequence[tuple[Mesh, Floats]] = ()) -> Floats:
    """Enough points to frame an object, and other meshes with their matrices into its frame."""

    def some_of(mesh: Mesh) -> Floats:
        return mesh.vertices[:: len(mesh) // _OUTLINE_POINTS + 1]

    return np.vstack([some_of(mesh), *(transformed(matrix, some_of(other)) for other, matrix in others)])


def first_cameras(
    study: Study, object_name: str, gaze: ObjectGaze, outline: Floats
) -> tuple[Camera, Camera | None]:
    """A camera on the side that people looked at, and one at an observer's eye if that is known."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    centre, distance = (low + high) / 2, _HOME_DISTANCE * length(high - low)
    if len(gaze) == 0:
        side, up = _side_without_fixations(study, object_name)
        return Camera.facing(outline, centre, centre + distance * side, up), None
    fixations, typical = gaze.fixations, typical_fixation(study, object_name, gaze)
    towards, up = unit(fixations.eye - centre), gaze.up[typical]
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
