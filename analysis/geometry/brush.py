"""Painting on a surface."""

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, length
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster


def brushed(mesh: Mesh, start: Floats, end: Floats, radius: float, eye: Floats) -> Ints:
    """The vertices within `radius` of a stroke that `eye` can see, so that paint never reaches the back."""
    offsets, stroke = mesh.vertices - start, end - start
    along = np.clip(divide(dot(offsets, stroke), float(stroke @ stroke)), 0, 1)
    near = np.flatnonzero(length(offsets - along[:, None] * stroke) <= radius)
    return near[ray_caster(mesh).visible(mesh.vertices[near], eye)]
