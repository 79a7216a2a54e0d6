"""How much of an eye's picture each vertex fills."""

import math

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import Mesh


def solid_angles(mesh: Mesh, eye: Floats, visible: Bools) -> Floats:
    """Steradians for each visible vertex: a third of those of its triangles that face the eye.

    Where all of them face away, the eye sees the back of an open surface, and they all count.
    """
    return _solid_angles(mesh.vertices, mesh.triangles, mesh.triangle_vectors, np.array(eye, float), visible)


def directions_from(mesh: Mesh, eye: Floats) -> Floats:
    """Unit vectors from an eye to the vertices, as columns: shape (3, n)."""
    return _directions(mesh.vertices, np.array(eye, float))


@kernel
def _directions(vertices: Floats, eye: Floats) -> Floats:
    directions = np.empty((3, len(vertices)))
    for vertex in range(len(vertices)):
        x, y, z = vertices[vertex, 0] - eye[0], vertices[vertex, 1] - eye[1], vertices[vertex, 2] - eye[2]
        scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-300)
        directions[0, vertex], directions[1, vertex], directions[2, vertex] = scale * x, scale * y, scale * z
    return directions


@kernel
def _solid_angles(vertices: Floats, triangles: Ints, vectors: Floats, eye: Floats, visible: Bools) -> Floats:
    front, back = np.zeros(len(vertices)), np.zeros(len(vertices))
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        if not (visible[a] or visible[b] or visible[c]):
            continue
        projected = 0.0
        for axis in range(3):
            projected += (eye[axis] - vertices[a, axis]) * vectors[triangle, axis]
        side = front if projected > 0 else back
        for corner in (a, b, c):
            side[corner] += abs(projected)
    angles = np.zeros(len(vertices))
    for vertex in np.flatnonzero(visible):
        x, y, z = vertices[vertex, 0] - eye[0], vertices[vertex, 1] - eye[1], vertices[vertex, 2] - eye[2]
        squared = max(x * x + y * y + z * z, 1e-30)
        projected = front[vertex] if front[vertex] > 0 else back[vertex]
        angles[vertex] = projected / (3 * squared * math.sqrt(squared))
    return angles
