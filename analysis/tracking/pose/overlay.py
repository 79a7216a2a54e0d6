"""The objects' outlines and the gaze, drawn over the scene video."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, frame_towards, length, unit
from gazecast.analysis.core.parallel import kernel
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement, Poses
from gazecast.analysis.geometry.poses import PoseTrack, rotate
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.reduction import cell_size_for, reduce
from gazecast.analysis.tracking.pose.markers import Layout
from gazecast.analysis.tracking.pose.shown import Shown
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.model import Samples
from gazecast.analysis.tracking.recording.video import FrameCursor, SceneVideo

OUTLINE_RGB, GAZE_RGB = (0, 220, 255), (255, 60, 60)
_OUTLINE_VERTICES = 12_000
_FINE = 3  # The silhouette is traced at this multiple of the picture's resolution.
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class View:
    """The scene camera in one frame."""

    lens: Lens
    rotation: Floats
    position: Floats

    def pixels(self, points: Floats) -> Floats:
        """Where stage points appear."""
        return self.lens.project((points - self.position) @ self.rotation)

    def directions(self, pixels: Floats) -> Floats:
        """The stage directions that pixels look in."""
        return rotate(self.rotation, self.lens.rays(pixels))


def outline_mesh(mesh: Mesh) -> Mesh:
    """The mesh with no more detail than an outline in a video can show."""
    return (
        mesh
        if len(mesh) <= 2 * _OUTLINE_VERTICES
        else reduce(mesh, cell_size_for(mesh, _OUTLINE_VERTICES)).coarse
    )


def outline(view: View, mesh: Mesh, placement: Placement | Poses, size_px: tuple[int, int]) -> list[Floats]:
    """The closed curves, in pixels, that bound the placed mesh as the camera sees it."""
    pixels = view.pixels(placement.to_world(mesh.vertices))
    if not len(known := pixels[np.isfinite(pixels[:, 0])]):
        return []
    low, high = (
        np.floor(known.min(axis=0)).clip(-4, size_px) - 1,
        np.ceil(known.max(axis=0)).clip(0, size_px) + 4,
    )
    width, height = ((high - low) * _FINE).astype(int)
    mask = np.zeros((height, width), np.uint8)
    _fill(mask, (pixels - low) * _FINE, mesh.triangles)
    curves = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [curve[:, 0] / _FINE + low for curve in curves if cv2.contourArea(curve) > 6 * _FINE**2]


def draw_curves(picture: Array, curves: list[Floats], rgb: tuple[int, int, int]) -> None:
    fixed = [
        np.round(curve.clip(-1e5, 1e5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for curve in curves
        if np.isfinite(curve).all()
    ]
    cv2.polylines(picture, fixed, True, rgb, max(1, round(len(picture) / 480)), cv2.LINE_AA, _SUBPIXEL_BITS)


@dataclass(frozen=True, eq=False)
class TrialVideo:
    """A trial's part of the scene video. Times count from the object's appearance."""

    video: SceneVideo
    lens: Lens
    poses: PoseTrack
    start_s: float
    duration_s: float
    shown: Shown
    pose_gap_s: float = 0.5
    rays: Samples | None = None
    """The gaze on the stage."""
    stage: Layout | None = None

    def frame(self, time_s: float) -> tuple[Array, View | None]:
        """The RGB picture, which is shared, and the camera if its pose is known."""
        number = self.video.frame_at(self.start_s + time_s)
        (rotation,), (position,) = self.poses.at(self.video.time_s[[number]], self.pose_gap_s)
        view = View(self.lens, rotation, position) if np.isfinite(position).all() else None
        return self._cursor.picture(number), view

    def pose_in_frame(self, name: str, time_s: float) -> Poses:
        """An object's pose when the frame that shows this time was taken."""
        number = self.video.frame_at(self.start_s + time_s)
        return self.shown.poses(name, self.video.time_s[[number]] - self.start_s)

    def annotated_frame(self, time_s: float) -> Array:
        """The RGB picture with each object's outline and the gaze."""
        picture, view = self.frame(time_s)
        picture = picture.copy()
        if view is not None:
            for name, mesh in self._outline_meshes.items():
                if (pose := self.pose_in_frame(name, time_s)).known[0]:
                    draw_curves(picture, outline(view, mesh, pose, self.video.size_px), OUTLINE_RGB)
            if (point := self._gazed_point(time_s)) is not None:
                turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
                ring = np.column_stack([np.cos(turns), np.sin(turns)]) * self.lens.focal_px * np.radians(0.8)
                draw_curves(picture, [view.pixels(point) + ring * size for size in (1, 0.1)], GAZE_RGB)
        return picture

    @cached_property
    def _cursor(self) -> FrameCursor:
        return FrameCursor(self.video)

    @cached_property
    def _outline_meshes(self) -> dict[str, Mesh]:
        return {name: outline_mesh(mesh) for name, mesh in self.shown.meshes.items()}

    def _gazed_point(self, time_s: float) -> Floats | None:
        """Where the gaze meets an object, or passes them. The eye is beside the camera, so depth matters."""
        near = self.rays.between(time_s - 0.025, time_s + 0.025) if self.rays else None
        if near is None or near.origins is None or not near.valid.any():
            return None
        eye, direction = near.origins[near.valid].mean(axis=0), near.values[near.valid].mean(axis=0)
        moment = np.array([time_s])
        (depth,) = self.shown.cast(moment, eye[None], direction[None])[1]
        passing = length(self.shown.spheres(moment)[0] - eye).mean()
        return np.asarray(eye + direction * (depth if np.isfinite(depth) else passing))


@kernel
def _fill(mask: Array, points: Floats, triangles: Array) -> None:
    """Mark the pixels that any triangle covers. OpenCV's polygon fill would cancel overlaps."""
    for a, b, c in triangles:
        ax, ay, bx, by, cx, cy = (
            points[a, 0],
            points[a, 1],
            points[b, 0],
            points[b, 1],
            points[c, 0],
            points[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not abs(area) > 0:
            continue
        for y in range(int(max(0.0, min(ay, by, cy))), int(min(mask.shape[0] - 1.0, max(ay, by, cy))) + 1):
            for x in range(
                int(max(0.0, min(ax, bx, cx))), int(min(mask.shape[1] - 1.0, max(ax, bx, cx))) + 1
            ):
                to_c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                to_b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                if to_b >= -1e-9 and to_c >= -1e-9 and to_b + to_c <= 1 + 1e-9:
                    mask[y, x] = 1


def portrait(mesh: Mesh, placement: Placement, camera: Floats, size_px: int = 360) -> tuple[Array, Floats]:
    """The placed mesh as seen from a point of the stage: RGBA pixels, and the mesh point in each, or NaN."""
    centre, radius = placement.to_world(mesh.centre), placement.scale * mesh.diagonal / 2
    if not length(centre - camera) > 1.5 * radius:
        camera = centre + np.array([0, 0, 5 * radius])
    right, up, forward = frame_towards(centre - camera, np.array([0.0, 1.0, 0.0]))
    seen = (placement.to_world(mesh.vertices) - camera) @ np.array([right, up, forward]).T
    low, high = (seen[:, :2] / seen[:, 2:]).min(axis=0), (seen[:, :2] / seen[:, 2:]).max(axis=0)
    steps = np.linspace(-0.53, 0.53, size_px) * (high - low).max()
    x, y = np.meshgrid((low[0] + high[0]) / 2 + steps, (low[1] + high[1]) / 2 - steps)
    rays = placement.directions_to_mesh(forward + x.reshape(-1, 1) * right + y.reshape(-1, 1) * up)
    triangle, points = ray_caster(mesh).cast(placement.to_mesh(camera), rays)
    light = placement.directions_to_mesh(unit(0.5 * up - 0.4 * right - forward))
    shade = 0.3 + 0.7 * np.abs(unit(mesh.triangle_vectors[triangle]) @ light)
    pixels = np.column_stack([shade[:, None] * [226, 220, 208], 255 * (triangle >= 0)]).astype(np.uint8)
    return pixels.reshape(size_px, size_px, 4), points.reshape(size_px, size_px, 3)
