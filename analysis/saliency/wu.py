"""Mesh saliency with global rarity, after Wu, Shen, Zhu and Liu (2013).

A place is described by the Zernike moments of the height map around it. It is salient where that differs
from the neighbouring segments (local contrast) and from the whole surface (global rarity).
"""

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, frame_towards
from gazecast.analysis.core.parallel import in_threads, single_threaded_blas
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.saliency.patches import Patches, patches_of, pooled

RADII = (0.01, 0.02, 0.04)  # Of the height maps, in diagonals.
_ORDER, _RINGS, _SPOKES = 4, 3, 10  # This grid integrates products of moments up to that order exactly.
_SEGMENTS, _CLUSTERS = 300, 100
_CONTRAST_SIGMA = 0.06  # In diagonals.
_LEAST_RANGE = 0.02  # In radii of height. Less than this is faceting, and is not stretched to 0…1.


@single_threaded_blas()
def rarity_saliency(mesh: Mesh, progress: Progress = silent) -> Floats:
    """Saliency at each vertex of a welded mesh, from 0 to 1."""
    return cache.stored(("wu", mesh.digest), lambda: {"saliency": _compute(mesh, progress)})["saliency"]


def zernike_grid() -> tuple[Floats, Floats]:
    """Points (x, y) of the unit disc, and the matrix from heights there to orthonormal Zernike moments."""
    nodes, ring_weights = np.polynomial.legendre.leggauss(_RINGS)
    radius = np.repeat(np.sqrt((nodes + 1) / 2), _SPOKES)
    angle = np.tile(np.arange(_SPOKES) * 2 * np.pi / _SPOKES, _RINGS)
    polynomials = [
        np.sqrt(n + 1)
        * radius**m
        * scipy.special.eval_jacobi((n - m) // 2, 0, m, 2 * radius**2 - 1)
        * np.exp(-1j * m * angle)
        for n in range(_ORDER + 1)
        for m in range(n % 2, n + 1, 2)
    ]
    points = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return points, (np.array(polynomials) * np.repeat(ring_weights, _SPOKES) / (2 * _SPOKES)).T


def _compute(mesh: Mesh, progress: Progress) -> Floats:
    progress(0.0, "Sampling the surface")
    patches = patches_of(mesh, np.eye(3))
    described = np.hstack(
        in_threads(
            lambda radius: _describe(patches, radius), RADII, portion(progress, 0.3, 0.8), "Height maps"
        )
    )
    distance = scipy.spatial.distance.cdist

    # Segments are compact, and follow changes of shape.
    segment = _clusters(patches, np.hstack([patches.centres / _CONTRAST_SIGMA, described]), _SEGMENTS)
    areas, means = pooled(segment, patches.areas, np.hstack([patches.centres, described]))
    near = areas * np.exp(-0.5 * (distance(means[:, :3], means[:, :3]) / _CONTRAST_SIGMA) ** 2)
    np.fill_diagonal(near, 0)
    contrast = divide(dot(near, distance(means[:, 3:], means[:, 3:])), near.sum(axis=1))[segment]

    areas, kinds = pooled(_clusters(patches, described, _CLUSTERS), patches.areas, described)
    rarity = distance(described, kinds) @ areas / areas.sum()

    both = sum((part - part.min()) / max(np.ptp(part), _LEAST_RANGE) for part in (contrast, rarity))
    return patches.at_vertices(np.round(both / 2, 6))


def _describe(patches: Patches, radius: float) -> Floats:
    """The moments' magnitudes, which do not depend on how the height map is turned."""
    disc, to_moments = zernike_grid()
    frames = frame_towards(patches.normals, np.array([0.0, 1.0, 0.0]))
    above = (patches.anchors[:, None] + radius * (disc @ frames[:, :2] + frames[:, 2:])).reshape(-1, 3)
    down = np.repeat(-patches.normals, len(disc), axis=0)
    heights = np.maximum(1 - patches.stance.distances(above, down).astype(float) / radius, -1)
    return np.asarray(np.abs(heights.reshape(len(patches), -1) @ to_moments))


def _clusters(patches: Patches, rows: Floats, count: int) -> Ints:
    """K-means by area, from evenly spaced patches. The labels have no gaps."""
    centres = rows[np.unique(patches.spaced(count))]
    for _ in range(8):
        labels = np.unique(scipy.cluster.vq.vq(rows, centres)[0], return_inverse=True)[1]
        centres = pooled(labels, patches.areas, rows)[1]
    return labels
