"""Cutting large triangles into small ones, without changing the surface."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, dot, length
from gazecast.analysis.geometry.mesh import LARGE_EDGE, Mesh
from gazecast.analysis.geometry.welding import weld

_MOST_NEW_TRIANGLES = 400_000
_OFF_ROUND = 1.000123  # Keeps limits off round ratios, where rounding would decide.
_EDGE_PREFERENCE = np.array([1.0, 0.99993, 0.99986])  # The same for edges of equal length.


class Cut(NamedTuple):
    """A mesh whose triangles each lie in one triangle of another, the source."""

    mesh: Mesh
    corners: Ints
    """For each vertex, the source triangle's vertices that it lies between."""
    weights: Floats
    parent: Ints
    """For each triangle, the source's."""

    def only(self, kept: Bools) -> "Cut":
        """With just these triangles."""
        used = np.zeros(len(self.mesh), bool)
        used[self.mesh.triangles[kept]] = True
        mesh = Mesh(self.mesh.vertices[used], (np.cumsum(used) - 1)[self.mesh.triangles[kept]])
        return Cut(mesh, self.corners[used], self.weights[used], self.parent[kept])

    def after(self, part: "Cut") -> "Cut":
        """Of a cut of `part`, which only leaves triangles out: the same from the source of `part`."""
        return Cut(self.mesh, part.corners[self.corners, 0], self.weights, part.parent[self.parent])


def uncut(mesh: Mesh) -> Cut:
    corners = np.broadcast_to(np.arange(len(mesh))[:, None], (len(mesh), 3))
    return Cut(mesh, corners, np.broadcast_to([1.0, 0.0, 0.0], corners.shape), np.arange(len(mesh.triangles)))


def cut_small(mesh: Mesh) -> Cut:
    """If the mesh has a large triangle, all its edges are cut to half of `LARGE_EDGE`."""
    if not mesh.is_large.any():
        return uncut(mesh)
    points, longest = mesh.vertices[mesh.triangles], LARGE_EDGE / 2 * _OFF_ROUND * mesh.diagonal
    while (pieces := _pieces(points, longest)) is None:
        longest *= 1.5
    parent, blend = pieces
    fine_points = (blend @ points[parent]).reshape(-1, 3)
    fine, vertex_of, piece = weld(fine_points, np.arange(len(fine_points)).reshape(-1, 3))
    source = np.zeros(len(fine) + 1, int)
    source[vertex_of] = np.arange(len(vertex_of))
    return Cut(
        fine, mesh.triangles[parent[source[:-1] // 3]], blend.reshape(-1, 3)[source[:-1]], parent[piece]
    )


def _pieces(points: Floats, longest: float) -> tuple[Ints, Floats] | None:
    """Each piece's parent triangle and its corners' weights in it, or None if there would be too many.

    Both neighbours halve a long edge until it is short, so the pieces fit together.
    """
    parent = np.arange(len(points))
    blend = np.broadcast_to(np.eye(3), (len(points), 3, 3))
    done: list[tuple[Ints, Floats]] = []
    added = 0
    while len(parent):
        corners = blend @ points[parent]
        lengths = length(np.roll(corners, -1, axis=1) - corners)
        short = lengths.max(axis=1) <= longest
        done.append((parent[short], blend[short]))
        turned = ((lengths[~short] * _EDGE_PREFERENCE).argmax(axis=1)[:, None] + np.arange(3)) % 3
        parent, blend = parent[~short], np.take_along_axis(blend[~short], turned[:, :, None], axis=1)
        corners = blend @ points[parent]
        base, slope = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        heights = length(np.cross(base, slope)) / length(base)
        # Halving a needle over and over would make three needles of each, where two are enough.
        thin = (heights < longest / 2) & (length(base) > 2 * longest)
        needle, rungs = _ladders(corners[thin], longest)
        done.append((parent[thin][needle], rungs @ blend[thin][needle]))
        if (added := added + len(needle) + int((~thin).sum())) > _MOST_NEW_TRIANGLES:
            return None
        a, b, c = blend[~thin].swapaxes(0, 1)
        blend = np.concatenate([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])
        parent = np.tile(parent[~thin], 2)
    return np.concatenate([piece[0] for piece in done]), np.concatenate([piece[1] for piece in done])


def _ladders(needles: Floats, longest: float) -> tuple[Ints, Floats]:
    """Thin triangles, whose first edge is the longest, cut by a zigzag between that edge and the other two.

    For each piece: its needle, and its corners' weights in that.
    """
    tails, heads = np.array([0, 0, 2]), np.array([1, 2, 1])
    lengths = length(needles[:, heads] - needles[:, tails]).ravel()
    counts = 2 ** np.ceil(np.log2(np.maximum(lengths / longest, 1))).astype(int)
    # Each step along an edge makes one piece, with the point that the other side has reached.
    edge = np.repeat(np.arange(len(counts)), counts)
    step, (needle, side) = np.arange(len(edge)) - (counts.cumsum() - counts)[edge], np.divmod(edge, 3)
    tail, head = np.eye(3)[tails[side]], np.eye(3)[heads[side]]
    start, end = (tail + (head - tail) * (at / counts[edge])[:, None] for at in (step, step + 1))
    base = needles[:, 1] - needles[:, 0]
    apex_along = (dot(needles[:, 2] - needles[:, 0], base) / dot(base, base)).clip(1e-3, 1 - 1e-3)
    middle, on_base = (start + end) / 2, side == 0
    along = middle[:, 1] + middle[:, 2] * apex_along[needle] + 1.37e-5 * on_base
    order = np.lexsort((along, needle))
    needle, start, end, on_base = needle[order], start[order], end[order], on_base[order]
    rows = np.arange(len(order))
    reached = np.where(
        on_base,
        np.maximum.accumulate(np.where(on_base, -1, rows)),
        np.maximum.accumulate(np.where(on_base, rows, -1)),
    )
    has_begun = (reached >= 0) & (needle[reached] == needle)
    across = np.where(has_begun[:, None], end[reached], np.eye(3)[0])
    pieces = np.where(
        on_base[:, None, None], np.stack([start, end, across], 1), np.stack([end, start, across], 1)
    )
    has_area = np.linalg.det(pieces) > 1e-12
    return needle[has_area], pieces[has_area]
