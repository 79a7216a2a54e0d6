"""A mesh that is held over a video frame, to be moved by hand onto the object there."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats, frame_towards, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.skin import CLAY
from gazecast.analysis.tracking.pose.outline.api import Shape, outline_pixels
from gazecast.analysis.tracking.recording.lens import Lens

_CAMERA_UP = np.array([0.0, -1.0, 0.0])
_FIRST_SHARE_OF_HEIGHT = 0.45
_NEAREST_RADII, _SMALLEST_PX = 1.5, 8
_GHOST_PX, _GHOST_OPACITY = 180, 150


@dataclass(frozen=True, eq=False)
class HeldMesh:
    """Positions are pixels of the frame. The pose takes the mesh to the camera, as the tracker's does."""

    shape: Shape
    lens: Lens
    rotation: Floats
    translation: Floats

    @staticmethod
    def ahead(shape: Shape, lens: Lens, height_px: int) -> "HeldMesh":
        """In the middle of the frame, with y up and z towards the camera."""
        distance = (
            max(_NEAREST_RADII, 2 * lens.focal_px / (_FIRST_SHARE_OF_HEIGHT * height_px)) * shape.radius
        )
        upright = np.diag([1.0, -1.0, -1.0])
        return HeldMesh(shape, lens, upright, np.array([0, 0, distance]) - upright @ shape.centre)

    @property
    def centre(self) -> Floats:
        return np.asarray(self.rotation @ self.shape.centre + self.translation)

    @property
    def centre_px(self) -> Floats:
        return self.lens.project(self.centre)

    @property
    def radius_px(self) -> float:
        return float(self.lens.focal_px * self.shape.radius / length(self.centre))

    def outline(self) -> list[Floats]:
        return outline_pixels(self.shape, self.lens, self.rotation, self.translation)

    def moved(self, by_px: Floats) -> "HeldMesh":
        """It goes on showing the same side. Its centre stays in the frame, within the mouse's reach."""
        ray = self.lens.rays((self.centre_px + by_px).clip(0, self.lens.size_px))
        if not np.isfinite(ray).all():
            return self
        swing = Rotation.align_vectors([ray], [unit(self.centre)])[0].as_matrix()
        return replace(self, rotation=swing @ self.rotation, translation=swing @ self.translation)

    def turned(self, by_px: Floats) -> "HeldMesh":
        """Like a ball under the finger."""
        right, up, _ = frame_towards(self.centre, _CAMERA_UP)
        pull = (by_px[0] * right - by_px[1] * up) / self.radius_px
        return self._about_centre(np.cross(pull, unit(self.centre)))

    def rolled(self, from_px: Floats, to_px: Floats) -> "HeldMesh":
        """About the line of sight, like a dial."""
        (x0, y0), (x1, y1) = from_px - self.centre_px, to_px - self.centre_px
        return self._about_centre(unit(self.centre) * (np.arctan2(y1, x1) - np.arctan2(y0, x0)))

    def nearer(self, factor: float) -> "HeldMesh":
        """So that it looks this many times as large."""
        radii = length(self.centre) / self.shape.radius
        wanted = np.clip(radii / factor, _NEAREST_RADII, self.lens.focal_px / _SMALLEST_PX)
        return replace(self, translation=self.translation + self.centre * (wanted / radii - 1))

    def ghost(self) -> tuple[Array, Floats]:
        """The shaded mesh as translucent RGBA pixels, and their box in the frame: left, top, width, height."""
        pose, mesh = self.shape.inner_pose(self.rotation, self.translation), _mesh_of(self.shape)
        seen = self.lens.project(mesh.vertices @ pose[:, :3].T + pose[:, 3])
        if not len(seen := seen[np.isfinite(seen[:, 0])]):
            return np.zeros((1, 1, 4), np.uint8), np.zeros(4)
        low, size = seen.min(axis=0), np.ptp(seen, axis=0)
        steps = (np.arange(_GHOST_PX) + 0.5) / _GHOST_PX
        pixels = low + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * size
        rays = np.nan_to_num(self.lens.rays(pixels), nan=-1.0) @ self.rotation
        triangle, _ = ray_caster(mesh).cast(-pose[:, 3] @ self.rotation, rays)
        light = unit(np.array([-0.4, -0.5, -1.0])) @ self.rotation
        shade = 0.25 + 0.75 * np.abs(unit(mesh.triangle_vectors[triangle]) @ light)
        colours = np.column_stack([shade[:, None] * CLAY, _GHOST_OPACITY * (triangle >= 0)])
        return colours.astype(np.uint8).reshape(_GHOST_PX, _GHOST_PX, 4), np.append(low, size)

    def _about_centre(self, turn: Floats) -> "HeldMesh":
        rotation = Rotation.from_rotvec(turn).as_matrix() @ self.rotation
        return replace(self, rotation=rotation, translation=self.centre - rotation @ self.shape.centre)


def _mesh_of(shape: Shape) -> Mesh:
    return cache.remembered(("held mesh", shape.digest), lambda: Mesh(shape.vertices, shape.triangles))
