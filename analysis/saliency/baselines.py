"""Simple rules that any model of gaze must beat."""

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, unit
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.solid_angle import directions_from

_FLOOR = 0.01  # A baseline rules no place out, so that information gain against it is finite.
_CURVATURE_SIGMA = 0.01  # In diagonals.
TOUR_EYES, TOUR_ELEVATION_DEG, TOUR_DISTANCE = 12, 12.0, 1.1
"""Of someone who walks around the object, and looks at it from a little above."""


def centre_bias(viewing: Viewing) -> Floats:
    """A Gaussian in visual angle about the silhouette's centroid, as wide as the silhouette."""
    mesh, viewing = viewing.mesh, _with_an_eye(viewing)
    values = np.zeros(len(mesh))
    for viewpoint, share in viewing.weighted():
        directions, picture = directions_from(mesh, viewpoint.eye), viewing.picture(viewpoint).astype(float)
        if not picture.any():  # It is seen edge-on, or wholly hidden.
            picture = mesh.vertex_areas / mesh.vertex_areas.sum()
        squared_angles = np.arccos((unit(directions @ picture) @ directions).clip(-1, 1)) ** 2
        # Their mean is twice the variance along one axis.
        values += share * np.exp(squared_angles / -(squared_angles @ picture + 1e-30))
    return values + _FLOOR


def sideways(viewing: Viewing) -> Floats:
    """Faces that look sideways, as they would face someone who walks around the object."""
    return np.asarray(np.sqrt(np.maximum(1 - (viewing.mesh.normals @ viewing.up) ** 2, 0)) + _FLOOR)


def facing_viewer(viewing: Viewing) -> Floats:
    """Gaze that is uniform over the picture."""
    return _with_an_eye(viewing).facing() + _FLOOR


def curvature(viewing: Viewing) -> Floats:
    """How strongly the surface bends either way, on average nearby, times the diagonal."""
    mesh = viewing.mesh

    def compute() -> Floats:
        bend, areas = mean_curvature(mesh)
        nearby = gaussian_mean(mesh.vertices, np.abs(bend), areas, _CURVATURE_SIGMA * mesh.diagonal)
        return np.round(np.maximum(nearby * mesh.diagonal, 0), 3) + _FLOOR  # Rounding noise is no curvature.

    return cache.remembered(("curvature nearby", mesh), compute).copy()


def visibility(viewing: Viewing) -> Floats:
    """Gaze that is uniform over the pictures, as a multiple of its mean. Without viewpoints, over those of a tour."""
    mesh = viewing.mesh
    if not viewing.viewpoints:
        viewing = Viewing.of(
            mesh, viewing.up, eyes_around(viewing, TOUR_EYES, TOUR_ELEVATION_DEG, TOUR_DISTANCE)
        )
    return np.asarray(viewing.exposure() * mesh.vertex_areas.sum() + _FLOOR)


def visible_curvature(viewing: Viewing) -> Floats:
    return np.asarray(curvature(viewing) * visibility(viewing))


def eyes_around(viewing: Viewing, count: int, elevation_deg: float, distance: float) -> Floats:
    """Evenly around the up axis, starting in front. The distance from the centre is in diagonals."""
    turn, rise = np.arange(count) * 2 * np.pi / count, np.full(count, np.radians(elevation_deg))
    directions = np.column_stack([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)])
    axes = np.array([np.cross(viewing.up, viewing.front), viewing.up, viewing.front])
    return np.asarray(viewing.mesh.centre + distance * viewing.mesh.diagonal * directions @ axes)


def _with_an_eye(viewing: Viewing) -> Viewing:
    """Without a viewpoint, the viewer is taken to stand in front."""
    if viewing.viewpoints:
        return viewing
    mesh = viewing.mesh
    return Viewing.of(mesh, viewing.up, (mesh.centre + 3 * mesh.diagonal * viewing.front)[None])
