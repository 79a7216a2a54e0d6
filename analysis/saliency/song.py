"""Spectral mesh saliency after Song, Liu, Martin and Rosin (2014).

What stands out of the smooth trend of the Laplacian's log spectrum is carried back to the surface, and
compared between smoothed copies of the mesh.
"""

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, dot, length
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads, kernel, single_threaded_blas
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.reduction import cell_size_for, reduce
from gazecast.analysis.geometry.welding import weld

EPSILON = 0.002  # In diagonals. The scales are variances of 1 to 5 times its square.
_SCALES = (1, 2, 3, 4, 5)
_TREND_WIDTH = 9
_LOWEST_FREQUENCY = 1e-7  # Less is rounding.
_SPECTRUM_VERTICES, _COLLAPSED_VERTICES, _DENSE_VERTICES = 700, 12_000, 30_000
_SMOOTHING = 0.02  # In diagonals.


def spectral_saliency(mesh: Mesh, progress: Progress = silent) -> Floats:
    """Saliency at each vertex of a welded mesh, from zero upwards."""
    return cache.stored(("song", mesh.digest), lambda: {"saliency": _compute(mesh, progress)})["saliency"]


def irregularity(points: Floats, edges: Ints) -> Floats:
    """Saliency at one scale, for points that are joined by these edges."""
    edges = np.unique(np.vstack([edges, edges[:, ::-1]]) @ [len(points), 1])
    tails, heads = np.divmod(edges, len(points))
    weights = 1 / (length(points[tails] - points[heads]) ** 2 + 1e-10)
    degrees = np.bincount(tails, weights)
    steps = scipy.sparse.csr_array(((weights / degrees[tails]).astype(np.float32), (tails, heads)))
    # The symmetric form has the spectrum of the Laplacian with normalised rows, and an orthogonal basis.
    laplacian = np.eye(len(points), dtype=np.float32)
    laplacian[tails, heads] -= weights / np.sqrt(degrees[tails] * degrees[heads])
    frequencies, basis = _spectrum(laplacian)
    bodies = scipy.sparse.csgraph.connected_components(steps)[
        0
    ]  # Each has a constant mode, without a logarithm.
    log_spectrum, basis = np.log(frequencies[bodies:].clip(_LOWEST_FREQUENCY), dtype=float), basis[:, bodies:]
    trend = scipy.ndimage.uniform_filter1d(log_spectrum, _TREND_WIDTH, mode="nearest")
    # The row sums of (B exp(R) Bᵀ) ∘ W. Taking 1 from exp(R) changes only the diagonal, where W is zero.
    basis = np.ascontiguousarray(basis)
    return np.asarray((basis * (steps @ basis)) @ np.expm1(np.abs(log_spectrum - trend)))


@kernel
def _spectrum(matrix: Floats) -> tuple[Floats, Floats]:
    """In single precision, which halves the time. NumPy's own `eigh` always works in double."""
    return np.linalg.eigh(matrix)


def _compute(mesh: Mesh, progress: Progress) -> Floats:
    progress(0.0, "Simplifying")
    dense = _thinned(mesh, _DENSE_VERTICES)
    dense = Mesh((dense.vertices - mesh.centre) / mesh.diagonal, dense.triangles)
    coarse = _simplified(_thinned(dense, _COLLAPSED_VERTICES))
    edges = np.column_stack([coarse.triangles.ravel(), np.roll(coarse.triangles, -1, axis=1).ravel()])
    lengths = length(np.subtract(*coarse.vertices[edges.T]))
    # The paper's k: the second scale is wider where the simplified mesh is dense.
    widening = 1 + lengths.mean() * np.bincount(edges[:, 0]) / np.bincount(edges[:, 0], lengths)
    tree = scipy.spatial.cKDTree(dense.vertices)
    nearest = tree.query(coarse.vertices)[1]
    distances, around = tree.query(dense.vertices[nearest], min(48, len(dense)))
    normals, areas = dense.normals[nearest], dense.vertex_areas[around] + 1e-15
    heights = dot(dense.vertices[around] - dense.vertices[nearest, None], normals[:, None])
    if np.abs(heights).max() < 1e-5:  # Smoothing leaves a flat mesh as it is.
        return np.zeros(len(mesh))

    def at_scale(variances: Floats) -> Floats:
        """Each coarse vertex moves along the normal, as smoothing moves the dense surface beside it."""
        weights = areas * np.exp(-0.5 * distances**2 / variances[:, None])
        shifts = dot(weights, heights) / weights.sum(axis=1)
        return irregularity(coarse.vertices + shifts[:, None] * normals, edges)

    variances = [scale * EPSILON**2 * k for scale in _SCALES for k in (np.ones(len(coarse)), widening)]
    with single_threaded_blas():
        maps = np.array(in_threads(at_scale, variances, portion(progress, 0.2, 0.9), "Spectral saliency"))
    summed = np.abs(maps[1::2] - maps[::2]).sum(axis=0)
    points = (mesh.vertices - mesh.centre) / mesh.diagonal
    values = summed[scipy.spatial.cKDTree(coarse.vertices).query(points)[1]]
    logarithm = np.log(
        gaussian_mean(points, values, mesh.vertex_areas, _SMOOTHING).clip(1e-3 * summed.mean() + 1e-30)
    )
    return np.asarray(logarithm - logarithm.min())


def _thinned(mesh: Mesh, vertex_count: int) -> Mesh:
    return mesh if len(mesh) <= vertex_count else reduce(mesh, cell_size_for(mesh, vertex_count)).coarse


def _simplified(mesh: Mesh) -> Mesh:
    """By quadric edge collapses, which keep more vertices where the shape has detail."""
    import open3d

    # On a plane every collapse costs nothing, and such ties take quadratic time.
    jitter = np.random.default_rng(0).normal(0, 1e-5, mesh.vertices.shape)
    vectors = open3d.utility
    shape = open3d.geometry.TriangleMesh(
        vectors.Vector3dVector(mesh.vertices + jitter), vectors.Vector3iVector(mesh.triangles.copy())
    )
    # Loose triangles have three vertices each, where a closed surface has half of one.
    for per_vertex in (2, 1.5, 1, 0.33):
        shape = shape.simplify_quadric_decimation(int(per_vertex * _SPECTRUM_VERTICES))
        if len(shape.triangles) < 2:
            break
        coarse = weld(np.asarray(shape.vertices), np.asarray(shape.triangles)).mesh
        if 3 < len(coarse) <= 1.15 * _SPECTRUM_VERTICES:
            return coarse
    raise NotComputable("The mesh cannot be simplified enough for its spectrum.")
