"""Rays against a mesh, through Open3D's ray caster."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.core.progress import stop_if_cancelled
from gazecast.analysis.geometry.mesh import Mesh

# In diagonals: far above single-precision rounding, far below the thinnest printable wall.
SELF_SHADOW_GAP = 3e-5
# A ray exactly through a vertex or an edge can slip between the triangles, as from an eye on a CAD part's axis.
NUDGE = np.array([1.37e-5, 0.83e-5, 1.11e-5])
_MOST_RAYS_AT_ONCE = 2**16
_BRIEF_TRIANGLES = 220_000  # Their index takes about 0.15 s.
_most_triangles_at_once = math.inf


class Crossings(NamedTuple):
    triangle: Ints
    """The first triangle on each ray, or -1."""
    point: Floats
    """Where the ray meets it, or NaN."""


class _Piece(NamedTuple):
    scene: Any
    rows: Ints | None
    """Of its triangles in the mesh, unless it has all."""


def keep_calls_brief() -> None:
    """For a process with a window. No other thread runs while Open3D builds an index, so a large mesh gets several."""
    global _most_triangles_at_once
    _most_triangles_at_once = _BRIEF_TRIANGLES


class RayCaster:
    """Answers ray queries on one mesh. Get it from `ray_caster`, which shares it."""

    def __init__(self, mesh: Mesh) -> None:
        import open3d

        self._mesh = mesh
        self._tensor = open3d.core.Tensor.from_numpy
        self._pieces: list[_Piece] = []
        for vertices, triangles, rows in _cut_up(
            self._local(mesh.vertices).astype(np.float32), mesh.triangles
        ):
            stop_if_cancelled()
            scene = open3d.t.geometry.RaycastingScene()
            scene.add_triangles(self._tensor(vertices), self._tensor(triangles.astype(np.uint32)))
            # The first query builds the index, which two threads must not do at once.
            scene.test_occlusions(self._tensor(np.ones((1, 6), np.float32)))
            self._pieces.append(_Piece(scene, rows))

    def cast(self, origins: Floats, directions: Floats) -> Crossings:
        """The first hit of each ray. One origin may serve all."""
        count = len(directions)
        found = Crossings(np.full(count, -1), np.full((count, 3), np.nan))
        nearest = np.full(count, np.inf, np.float32)
        for piece, span, rays in self._calls(self._rays(origins, directions)):
            hits = piece.scene.cast_rays(rays)
            distance = hits["t_hit"].numpy()
            nearer = np.flatnonzero(distance < nearest[span])
            triangle = hits["primitive_ids"].numpy()[nearer]
            triangle = triangle if piece.rows is None else piece.rows[triangle]
            # From the triangle's own corners, so that the point lies on it to double precision.
            u, v = hits["primitive_uvs"].numpy()[nearer].T[:, :, None].astype(float)
            a, b, c = self._mesh.vertices.take(self._mesh.triangles.take(triangle, axis=0).T, axis=0)
            nearest[span][nearer], found.triangle[span][nearer] = distance[nearer], triangle
            found.point[span][nearer] = a + u * (b - a) + v * (c - a)
        return found

    def distances(self, origins: Floats, directions: Floats) -> Floats:
        """How far each unit ray goes to its first hit, or infinity."""
        nearest = np.full(len(directions), np.inf, np.float32)
        for piece, span, rays in self._calls(self._rays(origins, directions)):
            nearest[span] = np.minimum(nearest[span], piece.scene.cast_rays(rays)["t_hit"].numpy())
        return np.asarray(nearest * self._mesh.diagonal)

    def meets(self, origins: Floats, directions: Floats) -> Bools:
        """Whether each ray meets the mesh, which is quicker to find than where."""
        return self._blocked(self._rays(origins, directions), np.inf)

    def visible(self, points: Floats, eyes: Floats) -> Bools:
        """Whether nothing lies between each point of the surface and its eye. One eye may serve all."""
        rows = np.arange(len(points))
        eyes = np.atleast_2d(eyes)
        return self.visible_pairs(points, rows, eyes, rows if len(eyes) > 1 else np.zeros_like(rows))

    def visible_pairs(self, points: Floats, point_rows: Ints, eyes: Floats, eye_rows: Ints) -> Bools:
        """The same for pairs of a point and an eye, given by their rows."""
        if len(point_rows) == 0:
            return np.zeros(0, bool)
        points = np.ascontiguousarray(points, float).view()
        points.flags.writeable = False  # As a mesh's are, so that the kernel is compiled once.
        pairs = point_rows.astype(np.int32), eye_rows.astype(np.int32)
        lines = _sight_lines(
            points, self._local(eyes) + NUDGE, *pairs, self._mesh.centre, self._mesh.diagonal
        )
        return ~self._blocked(lines, 1.0)

    def _blocked(self, rays: Floats, reach: float) -> Bools:
        blocked = np.zeros(len(rays), bool)
        for piece, span, some in self._calls(rays):
            blocked[span] |= piece.scene.test_occlusions(some, tfar=reach).numpy()
        return blocked

    def _calls(self, rays: Floats) -> Iterator[tuple[_Piece, slice, object]]:
        """Each piece with each batch of rays. Between two calls, other threads get their turn."""
        for start in range(0, len(rays), _MOST_RAYS_AT_ONCE):
            span = slice(start, start + _MOST_RAYS_AT_ONCE)
            for piece in self._pieces:
                stop_if_cancelled()
                yield piece, span, self._tensor(rays[span])

    def _local(self, points: Floats) -> Floats:
        """Centred and in diagonals, which makes the most of single precision."""
        return np.asarray((points - self._mesh.centre) / self._mesh.diagonal)

    def _rays(self, origins: Floats, directions: Floats) -> Floats:
        rays = np.empty((len(directions), 6), np.float32)
        rays[:, :3], rays[:, 3:] = self._local(origins), directions
        return rays


def _cut_up(vertices: Floats, triangles: Ints) -> Iterator[tuple[Floats, Ints, Ints | None]]:
    """Each piece's vertices and triangles, and their rows. A piece is compact, since the vertices lie along a curve."""
    if len(triangles) <= _most_triangles_at_once:
        yield vertices, triangles, None
        return
    for rows in np.array_split(
        np.argsort(triangles[:, 0]), math.ceil(len(triangles) / _most_triangles_at_once)
    ):
        used, corners = np.unique(triangles[rows], return_inverse=True)
        yield vertices[used], corners.reshape(-1, 3), rows


@kernel
def _sight_lines(
    points: Floats, local_eyes: Floats, point_rows: Ints, eye_rows: Ints, centre: Floats, diagonal: float
) -> Floats:
    """Rays that start just clear of each point and reach its eye at 1."""
    lines, scale = np.empty((len(point_rows), 6), np.float32), 1 / diagonal
    for row in range(len(lines)):
        point, eye = point_rows[row], eye_rows[row]
        x = (points[point, 0] - centre[0]) * scale
        y = (points[point, 1] - centre[1]) * scale
        z = (points[point, 2] - centre[2]) * scale
        u, v, w = local_eyes[eye, 0] - x, local_eyes[eye, 1] - y, local_eyes[eye, 2] - z
        gap = SELF_SHADOW_GAP / math.sqrt(u * u + v * v + w * w + 1e-12)
        lines[row, 0], lines[row, 1], lines[row, 2] = x + gap * u, y + gap * v, z + gap * w
        lines[row, 3], lines[row, 4], lines[row, 5] = (1 - gap) * u, (1 - gap) * v, (1 - gap) * w
    return lines


def ray_caster(mesh: Mesh) -> RayCaster:
    return cache.remembered(("ray caster", mesh.digest), lambda: RayCaster(mesh), 100 * len(mesh.triangles))
