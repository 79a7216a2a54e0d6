"""Smoothing along the surface, by letting heat diffuse over it. Nothing crosses a gap or a thin wall."""

from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, divide, dot
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.reduction import cell_size_for, reduce

_STEPS = 24  # With this many implicit steps the kernel's peak is within 5% of a Gaussian's.
_LARGEST_DIRECT_SOLVE = 60_000


def edge_weights(mesh: Mesh) -> Any:
    """The sparse, symmetric cotangent weights. None is negative, so that heat never is."""
    corners = mesh.vertices[mesh.triangles]
    following, preceding = np.roll(corners, -1, axis=1), np.roll(corners, 1, axis=1)
    cotangents = divide(dot(following - corners, preceding - corners), 2 * mesh.triangle_areas[:, None])
    ends = np.roll(mesh.triangles, -1, axis=1).ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()
    half = scipy.sparse.csr_array((cotangents.clip(-1e3, 1e3).ravel() / 2, ends), shape=(len(mesh),) * 2)
    return (half + half.T).maximum(0)


def stiffness(mesh: Mesh) -> Any:
    """The positive semi-definite Laplace-Beltrami matrix, without areas."""
    weights = edge_weights(mesh)
    return scipy.sparse.diags_array(weights.sum(axis=1)) - weights


def factorised(matrix: Any) -> Any:
    """A solver for a sparse, symmetric, positive definite matrix."""
    options = {"SymmetricMode": True}
    return scipy.sparse.linalg.splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def spread(mesh: Mesh, amounts: Floats, sigma: float, progress: Progress = silent) -> Floats:
    """Columns of amounts per vertex, spread by a Gaussian of this width, as densities per area."""
    if len(mesh) <= _LARGEST_DIRECT_SOLVE:
        return _diffuse(mesh, mesh.vertex_areas, amounts, sigma, progress)
    cell_size = min(sigma / 2, max(sigma / 4, cell_size_for(mesh, _LARGEST_DIRECT_SOLVE)))
    cell_size = max(cell_size, cell_size_for(mesh, 4 * _LARGEST_DIRECT_SOLVE))
    if sigma < cell_size:
        return _diffuse(mesh, mesh.vertex_areas, amounts, sigma, progress)
    reduction = reduce(mesh, cell_size)
    sigma = np.sqrt(sigma**2 - 0.4 * cell_size**2)  # Merging, and the averaging below, spread the rest.
    areas, coarse_amounts = reduction.gather(mesh.vertex_areas), reduction.gather(amounts)
    density = _diffuse(reduction.coarse, areas, coarse_amounts, sigma, progress)[reduction.cluster]
    # Averaging over neighbours for about a cell's width removes the steps between clusters.
    ends = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    links = scipy.sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(mesh),) * 2)
    degree = links.sum(axis=1)[:, None]
    for _ in range(min(30, 1 + len(mesh) // (2 * len(reduction.coarse)))):
        density = links @ density / degree
        progress(1.0, "Smoothing along the surface")
    return np.asarray(density * divide(amounts.sum(axis=0), mesh.vertex_areas @ density))


def _diffuse(mesh: Mesh, areas: Floats, amounts: Floats, sigma: float, progress: Progress) -> Floats:
    areas = areas + 1e-12 * areas.mean()
    solver = factorised(scipy.sparse.diags_array(areas) + sigma**2 / (2 * _STEPS) * stiffness(mesh))
    for step in range(_STEPS):
        progress(step / _STEPS, "Smoothing along the surface")
        amounts = solver.solve(amounts) * areas[:, None]
    return np.asarray(np.maximum(amounts, 0.0) / areas[:, None])
