"""Painting on a surface."""

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, length
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import ALONE, Surroundings, Viewpoint


def brushed(
    mesh: Mesh, start: Floats, end: Floats, radius: float, eye: Floats, others: Surroundings = ALONE
) -> Ints:
    """The vertices within `radius` of a stroke that `eye` can see, so that paint never reaches what is hidden."""
    offsets, stroke = mesh.vertices - start, end - start
    along = np.clip(divide(dot(offsets, stroke), float(stroke @ stroke)), 0, 1)
    near = np.flatnonzero(length(offsets - along[:, None] * stroke) <= radius)
    return near[Viewpoint(eye, others).sees(mesh, mesh.vertices[near])]
