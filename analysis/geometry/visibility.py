"""Which vertices an eye can see."""

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, groups, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster

# Eyes this close, in radians seen from the object, see the same surface: 0.2°, or 2.5 mm at 70 cm.
SAME_VIEWPOINT = 0.0035


def visible_vertices(mesh: Mesh, eye: Floats) -> Bools:
    def cast() -> Floats:
        return np.packbits(ray_caster(mesh).visible(mesh.vertices, eye))

    packed = cache.remembered(("visible", mesh.digest, eye), cast)
    return np.unpackbits(packed, count=len(mesh)).view(bool)


def viewpoints(mesh: Mesh, eyes: Floats, tolerance: float = SAME_VIEWPOINT) -> list[tuple[Floats, Ints]]:
    """Groups of eyes at practically one place, each as one of its eyes and the rows of all."""
    offsets = eyes - mesh.centre
    # Cells of equal effect on the rays: in the eye's direction, and in the object's apparent radius.
    nearness = mesh.diagonal / 2 / np.maximum(length(offsets), 1e-6 * mesh.diagonal)
    cells = np.round(np.column_stack([unit(offsets), nearness]) / tolerance) + 0.0
    labels = np.unique(cells, axis=0, return_inverse=True)[1]
    return [(eyes[rows[np.lexsort(eyes[rows].T)[len(rows) // 2]]], rows) for rows in groups(labels)]


def shared_eyes(mesh: Mesh, eyes: Floats) -> Floats:
    """Each eye replaced by the one that stands for its viewpoint."""
    shared = eyes.copy()
    for eye, rows in viewpoints(mesh, eyes):
        shared[rows] = eye
    return shared
