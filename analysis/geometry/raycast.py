"""Rays against a mesh, through Open3D's ray caster."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, length
from gazecast.analysis.geometry.mesh import Mesh

# In diagonals: far above single-precision rounding, far below the thinnest printable wall.
_SELF_SHADOW_GAP = 3e-5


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

    def meets(self, origins: Floats, directions: Floats) -> Bools:
        """Whether each ray meets the mesh, which is quicker to find than where."""
        return np.asarray(self._scene.test_occlusions(self._rays(self._local(origins), directions)).numpy())

    def visible(self, points: Floats, eyes: Floats) -> Bools:
        """Whether nothing lies between each point of the surface and its eye. One eye may serve all."""
        if len(points) == 0:
            return np.zeros(0, bool)
        starts = self._local(points)
        to_eye = self._local(eyes) - starts
        gap = _SELF_SHADOW_GAP / max(float(length(to_eye[:: len(points) // 64 + 1]).mean()), 1e-3)
        blocked = self._scene.test_occlusions(self._rays(starts, to_eye), tnear=gap, tfar=1.0)
        return ~np.asarray(blocked.numpy())

    def _local(self, points: Floats) -> Floats:
        """Centred and in diagonals, which makes the most of single precision."""
        return np.asarray((points - self._mesh.centre) / self._mesh.diagonal)

    def _rays(self, origins: Floats, directions: Floats) -> object:
        rays = np.empty((len(directions), 6), np.float32)
        rays[:, :3], rays[:, 3:] = origins, directions
        return self._tensor(rays)


def ray_caster(mesh: Mesh) -> RayCaster:
    return cache.remembered(("ray caster", mesh.digest), lambda: RayCaster(mesh), 100 * len(mesh.triangles))
