"""Which vertices lie within a line drawn on a picture."""

import numpy as np
from matplotlib.path import Path

from gazecast.analysis.core.arrays import Floats, Ints
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import Surroundings, Viewpoint
from gazecast.viewer.state.camera import Camera


def lassoed(mesh: Mesh, camera: Camera, outline: Floats, others: Surroundings, *, through: bool) -> Ints:
    """`outline` has rows of places in the camera's picture. Unless it goes `through`, what is hidden is left out."""
    ahead = np.flatnonzero((mesh.vertices - camera.position) @ camera.frame[2] > 0)
    places = camera.project(mesh.vertices[ahead])
    is_near = ((places >= outline.min(axis=0)) & (places <= outline.max(axis=0))).all(axis=1)
    inside: Ints = ahead[is_near][Path(outline).contains_points(places[is_near])]
    if through or not len(inside):
        return inside
    return inside.compress(Viewpoint(np.array(camera.position), others).sees(mesh, mesh.vertices[inside]))
