"""A finer copy of a mesh whose triangles are too large to carry a heat map, as CAD models' are."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import weld

COARSE_EDGE = 0.03  # In diagonals. A mesh with a longer edge has its edges cut to half of this.
_MOST_NEW_TRIANGLES = 400_000


@dataclass(frozen=True, eq=False)
class Refinement:
    """`fine` has the shape of `coarse`, and is the same object when no edge is too long."""

    coarse: Mesh
    fine: Mesh
    corners: Ints
    """For each fine vertex, the coarse triangle's vertices that it lies between."""
    weights: Floats
    parent: Ints
    """For each fine triangle, the coarse one that it lies in. These three are empty if nothing was cut."""


def refine(mesh: Mesh, *, with_cavities: bool = True) -> Refinement:
    def assemble() -> Refinement:
        arrays = cache.stored(("refine", mesh.digest), lambda: _split_long_edges(mesh))
        fine = Mesh(arrays["vertices"], arrays["triangles"]) if "vertices" in arrays else mesh
        return Refinement(mesh, fine, arrays["corners"], arrays["weights"], arrays["parent"])

    return cache.remembered(("refinement", mesh.digest), assemble, 100 * len(mesh))


def _split_long_edges(mesh: Mesh) -> cache.Arrays:
    points = mesh.vertices[mesh.triangles]
    if _edge_lengths(points).max() <= COARSE_EDGE * mesh.diagonal:
        return {"corners": np.zeros((0, 3), int), "weights": np.zeros((0, 3)), "parent": np.zeros(0, int)}
    longest = COARSE_EDGE / 2 * mesh.diagonal
    while (pieces := _bisect(points, longest)) is None:
        longest *= 1.5
    parent, blend = pieces
    fine_points = (blend @ points[parent]).reshape(-1, 3)
    fine, vertex_of, piece = weld(fine_points, np.arange(len(fine_points)).reshape(-1, 3))
    source = np.zeros(len(fine) + 1, int)
    source[vertex_of] = np.arange(len(vertex_of))
    return {
        "vertices": fine.vertices,
        "triangles": fine.triangles,
        "corners": mesh.triangles[parent[source[:-1] // 3]],
        "weights": blend.reshape(-1, 3)[source[:-1]],
        "parent": parent[piece],
    }


def _bisect(points: Floats, longest: float) -> tuple[Ints, Floats] | None:
    """Each piece's parent triangle and its corners' weights in it, or None if there would be too many.

    Both neighbours halve a long edge sooner or later, so the pieces fit together.
    """
    parent = np.arange(len(points))
    blend = np.broadcast_to(np.eye(3), (len(points), 3, 3))
    done: list[tuple[Ints, Floats]] = []
    added = 0
    while len(parent):
        lengths = _edge_lengths(blend @ points[parent])
        short = lengths.max(axis=1) <= longest * 1.000123  # Off round ratios, where rounding would decide.
        done.append((parent[short], blend[short]))
        if (added := added + int((~short).sum())) > _MOST_NEW_TRIANGLES:
            return None
        turned = (lengths[~short].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(blend[~short], turned[:, :, None], axis=1).swapaxes(0, 1)
        blend = np.concatenate([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])
        parent = np.tile(parent[~short], 2)
    return np.concatenate([piece[0] for piece in done]), np.concatenate([piece[1] for piece in done])


def _edge_lengths(points: Floats) -> Floats:
    return length(np.roll(points, -1, axis=1) - points)
