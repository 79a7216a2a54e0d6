"""Rays against a mesh, through Open3D's ray caster."""

import math
from typing import NamedTuple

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


class Crossings(NamedTuple):
    triangle: Ints
    """The first triangle on each ray, or -1."""
    point: Floats
    """Where the ray meets it, or NaN."""


class RayCaster:
    """Answers ray queries on one mesh. Get it from `ray_caster`, which shares it."""

    def __init__(self, mesh: Mesh) -> None:
        import open3d

        self._mesh = mesh
        self._tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(
            self._tensor(self._local(mesh.vertices).astype(np.float32)),
            self._tensor(mesh.triangles.astype(np.uint32)),
        )
        # The first query builds the index, which two threads must not do at once.
        self._scene.test_occlusions(self._tensor(np.ones((1, 6), np.float32)))

    def cast(self, origins: Floats, directions: Floats) -> Crossings:
        """The first hit of each ray. One origin may serve all."""
        if len(directions) == 0:
            return Crossings(np.zeros(0, int), np.zeros((0, 3)))
        found = self._scene.cast_rays(self._rays(self._local(origins), directions))
        met = np.isfinite(found["t_hit"].numpy())
        triangle = np.where(met, found["primitive_ids"].numpy().astype(np.int64), -1)
        # From the triangle's own corners, so that the point lies on it to double precision.
        u, v = found["primitive_uvs"].numpy().T[:, :, None].astype(float)
        a, b, c = self._mesh.vertices[self._mesh.triangles[triangle].T]
        return Crossings(triangle, np.where(met[:, None], a + u * (b - a) + v * (c - a), np.nan))

    def distances(self, origins: Floats, directions: Floats) -> Floats:
        """How far each unit ray goes to its first hit, or infinity."""
        found = self._scene.cast_rays(self._rays(self._local(origins), directions))
        return np.asarray(found["t_hit"].numpy() * self._mesh.diagonal)

    def meets(self, origins: Floats, directions: Floats) -> Bools:
        """Whether each ray meets the mesh, which is quicker to find than where."""
        return np.asarray(self._scene.test_occlusions(self._rays(self._local(origins), directions)).numpy())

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
        return ~np.asarray(self._scene.test_occlusions(self._tensor(lines), tfar=1.0).numpy())

    def _local(self, points: Floats) -> Floats:
        """Centred and in diagonals, which makes the most of single precision."""
        return np.asarray((points - self._mesh.centre) / self._mesh.diagonal)

    def _rays(self, origins: Floats, directions: Floats) -> object:
        stop_if_cancelled()
        rays = np.empty((len(directions), 6), np.float32)
        rays[:, :3], rays[:, 3:] = origins, directions
        return self._tensor(rays)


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
