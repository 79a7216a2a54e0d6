"""Fixations as samples of a surface: where they lie, what was in view, and how to thin them."""

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, divide, groups
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.study.hits import Hits, MappingParameters, map_rays


def viewing_during(mesh: Mesh, up: Floats, gaze: ObjectGaze) -> Viewing:
    """From the eyes of just these fixations, each counted once."""
    return Viewing.among(mesh, up, gaze.vantage)


def hits_in_scene(
    mesh: Mesh, eyes: Floats, directions: Floats, viewpoints: Array, mapping: MappingParameters
) -> Hits:
    """Land made-up rays. One that is stopped by a neighbour in its `Viewpoint`'s surroundings is a miss."""
    hits, hidden = map_rays(mesh, eyes, directions, mapping), np.zeros(len(eyes), bool)
    if any(viewpoint.surroundings.meshes for viewpoint in set(viewpoints.tolist())):
        digests = [viewpoint.surroundings.digest for viewpoint in viewpoints]
        for rows in groups(np.unique(digests, return_inverse=True)[1]):
            surroundings = viewpoints[rows[0]].surroundings
            rows = rows[hits.landed[rows]]
            hidden[rows] = surroundings.hide(hits.point[rows], eyes[rows])
    return hits.missing(hidden)


def interpolation(mesh: Mesh, hits: Hits, usable: Bools) -> "scipy.sparse.csr_array":
    """The matrix that takes values at the vertices to the landed hits, from the `usable` corners of their triangles.

    A row adds up to one, or to zero if no corner is usable.
    """
    corners, shares = hits.corner_shares(mesh)
    shares = (shares + 1e-9) * usable[corners]  # A hit on an unusable corner goes to the other two.
    shares = divide(shares, shares.sum(axis=1, keepdims=True))
    starts = np.arange(0, shares.size + 1, 3)
    return scipy.sparse.csr_array((shares.ravel(), corners.ravel(), starts), shape=(len(corners), len(mesh)))


def thinned(sequence: Ints, share: float, rng: np.random.Generator) -> Bools:
    """This share of each sequence's members, at random. The count is rounded up or down by chance."""
    lengths = np.bincount(sequence)
    order = np.lexsort((rng.random(len(sequence)), sequence))
    rank = np.empty(len(sequence), int)
    rank[order] = np.arange(len(sequence)) - (lengths.cumsum() - lengths)[sequence[order]]
    return np.asarray(rank < np.floor(share * lengths + rng.random(len(lengths)))[sequence])
