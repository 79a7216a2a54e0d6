"""Recognising an object by its shape, whatever its name, units, pose, vertex order or triangles."""

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, dot, length, unit
from gazecast.analysis.geometry.mesh import Mesh

SAME_SHAPE = 0.03
"""Signatures this close are one object. A false match only costs one object's worth of training."""
_SHELLS = np.arange(0.4, 1.7, 0.2)  # In root-mean-square radii.
SIGNATURE_SIZE = 4 + 2 * len(_SHELLS)


def signature_of(mesh: Mesh) -> Floats:
    """The principal extents, the skew, and how area and slope are spread over shells about the centroid."""

    def compute() -> cache.Arrays:
        shares = mesh.triangle_areas / mesh.triangle_areas.sum()
        points = sum(mesh.vertices[corner] for corner in mesh.triangles.T) / 3
        points -= shares @ points
        points /= np.sqrt(shares @ dot(points, points))
        radii, slopes = length(points), np.abs(dot(unit(points), unit(mesh.triangle_vectors)))
        extents = np.sqrt(np.linalg.eigvalsh(points.T * shares @ points).clip(0))
        shells = [shares * np.maximum(1 - np.abs(radii - shell) / 0.2, 0) for shell in _SHELLS]
        skew = length((shares * radii**2) @ points) / 2
        return {"signature": np.array([*extents, skew, *map(np.sum, shells), *(shells @ slopes)])}

    return cache.stored(("signature", mesh.digest), compute)["signature"]


def matching(signatures: Floats, signature: Floats) -> int | None:
    """The row that is the same object, if there is one."""
    gaps = length(signatures - signature)
    return int(gaps.argmin()) if (gaps <= SAME_SHAPE).any() else None


def shape_groups(signatures: Floats) -> Ints:
    """Labels from 0, such that all rows that any one mesh can match share a label."""
    alike = scipy.spatial.distance.cdist(signatures, signatures) <= 2 * SAME_SHAPE
    return np.asarray(scipy.sparse.csgraph.connected_components(alike)[1])
