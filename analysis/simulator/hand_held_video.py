"""The scene camera's pictures of a print in a hand.

They are ray traced through OpenCV's lens model, row by row in time, with cast shadows and highlights.
The tracker rasterises through Gazecast's own lens model, so that neither can hide a fault of the other.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Array, Bools, Floats, dot, length, unit
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.hand_held_scene import HandHeld, Print, hand

READOUT_S = 0.02
"""From the top row to the bottom one. A frame's time is that of its middle row."""
EXPOSURE_S = 0.012
_SKIN = np.array([0.62, 0.36, 0.25])
_PANORAMA_PX = (3072, 1024)
_PANORAMA_PX_PER_RAD = _PANORAMA_PX[0] / (1.6 * np.pi)
_COARSE_PX = 8


class _Seen(NamedTuple):
    """Where the rays of a window meet one mesh. All but `met` have one row for each ray that does."""

    met: Bools
    local: Floats
    """The points in the mesh's frame."""
    points: Floats
    normals: Floats


class SceneCamera:
    """Films one `HandHeld`. `scale` shrinks the picture from 1280×720."""

    def __init__(self, scene: HandHeld, scale: float = 1.0) -> None:
        self.scene = scene
        width, height = (
            2 * round(side * scale / 2) for side in raw_video.SIZE_PX
        )  # The codec needs even sides.
        self.size_px = width, height
        self.matrix = raw_video.CAMERA_MATRIX * [[scale], [scale], [1]]
        self.distortion = raw_video.DISTORTION
        self._rays = raw_video.rays_of_pixels(self.size_px, self.matrix)
        self._coarse_rays = cv2.resize(self._rays, [side // _COARSE_PX for side in self.size_px])
        self._vignette = 1 / (1 + 0.2 * (self._rays[..., :2] ** 2).sum(axis=-1, keepdims=True))
        self._room = _panorama(scene.rng)
        self._grain = scene.rng.normal(0, 2.0, (self.size_px[1] + 64, self.size_px[0], 3)).astype(np.float32)

    def pixels_of(self, points: Floats) -> Floats:
        """Where points of the camera's frame appear."""
        found = cv2.projectPoints(
            np.array(points, float), np.zeros(3), np.zeros(3), self.matrix, self.distortion
        )
        return np.asarray(found[0]).reshape(-1, 2)

    def picture(self, time_s: float) -> Array:
        """The frame in RGB."""
        scene, (width, height) = self.scene, self.size_px
        rows_s = time_s + READOUT_S * (np.arange(height) / (height - 1) - 0.5)
        head = scene.head(rows_s)
        ends_s = time_s + np.array([-0.5, 0.5]) * EXPOSURE_S
        ahead = scene.head(ends_s).transpose(0, 2, 1) @ head[height // 2, :, 2]
        picture = _smeared(self._background(head), np.diff(self.pixels_of(ahead), axis=0)[0])
        if (window := self._window(time_s)) is not None:
            layer = self._foreground(time_s, rows_s[window[0]], head[window[0]], self._rays[window])
            layer = _smeared(layer, np.diff(self.pixels_of(scene.pose(ends_s)[1]), axis=0)[0])
            picture[window] = picture[window] * (1 - layer[..., 3:]) + layer[..., :3]
        picture = cv2.GaussianBlur(picture, (5, 5), 0.8) * (self._vignette * scene.light(time_s)[1] ** 0.45)
        top = int(time_s * 7919) % 64
        frame: Array = (picture + self._grain[top : top + height]).clip(0, 255).astype(np.uint8)
        cv2.putText(
            frame, "SIMULATED", (width // 50, height - width // 50), 0, width / 1280, (255, 255, 255), 2
        )
        return frame

    def on_hand(self, time_s: float, points: Floats) -> Bools:
        """Whether the hand hides each of these points, given in the print's frame."""
        (turn,), (shift,) = self.scene.held(np.array([time_s]))
        (grip,), (wrist,) = self.scene.holding(np.array([time_s]))
        return ~ray_caster(hand()).visible((points @ turn.T + shift - wrist) @ grip, -wrist @ grip)

    def film(self, path: Path, times_s: Floats, rate_hz: int, progress: Progress = silent) -> None:
        def pictures() -> Iterable[Array]:
            for number, time_s in enumerate(times_s):
                progress(number / len(times_s), "Rendering the scene video")
                yield self.picture(time_s)

        write_colour_video(path, pictures(), self.size_px, rate_hz)

    def _background(self, head: Floats) -> Floats:
        rows = (np.arange(len(self._coarse_rays)) + 0.5) * len(head) / len(self._coarse_rays)
        rays = self._coarse_rays @ head[rows.astype(int)].transpose(0, 2, 1)
        x, y, z = np.moveaxis(rays, -1, 0)
        places = np.dstack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))]) * _PANORAMA_PX_PER_RAD
        places = cv2.resize((places + np.divide(_PANORAMA_PX, 2)).astype(np.float32), self.size_px)
        seen = cv2.remap(self._room, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return seen.astype(np.float32)

    def _window(self, time_s: float) -> tuple[slice, slice] | None:
        """The part of the picture that holds the print and the hand, if any."""
        now = np.array([time_s])
        thing = self.scene.prints[self.scene.trial_at(time_s)].mesh
        placed = ((thing, self.scene.held(now)), (hand(), self.scene.holding(now)))
        points = np.vstack([mesh.vertices[::40] @ turn[0].T + shift for mesh, (turn, shift) in placed])
        points = points @ self.scene.head(now)[0]
        points = points[
            length(points[:, :2]) < 1.35 * points[:, 2]
        ]  # Further out, the lens model folds back.
        if not len(points):
            return None
        pixels, margin = self.pixels_of(points), self.size_px[0] // 25
        left, top = (pixels.min(axis=0) - margin).clip(0, self.size_px).astype(int)
        right, bottom = (pixels.max(axis=0) + margin).clip(0, self.size_px).astype(int)
        return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None

    def _foreground(self, time_s: float, rows_s: Floats, head: Floats, rays: Floats) -> Floats:
        """The print and the hand, as RGB times coverage, and coverage."""
        scene = self.scene
        shown, lamp = scene.prints[scene.trial_at(time_s)], scene.light(time_s)[0]
        rays = rays @ head.transpose(0, 2, 1)
        bodies: list[tuple[Mesh, Callable[[Floats], tuple[Floats, Floats]]]]
        bodies = [(shown.mesh, scene.held), (hand(), scene.holding)]
        layer, nearest = np.zeros((*rays.shape[:2], 4), np.float32), np.full(rays.shape[:2], np.inf)
        for mesh, path in bodies:
            seen = _trace(mesh, *path(rows_s), rays)
            if not len(seen.points):
                continue
            lit = (seen.normals @ lamp).clip(0)
            for other, other_path in bodies if mesh is shown.mesh else ():
                (turn,), (shift,) = other_path(np.array([time_s]))
                starts = (seen.points + 0.8 * seen.normals - shift) @ turn
                lit[ray_caster(other).meets(starts, np.broadcast_to(lamp @ turn, starts.shape))] *= 0.35
            gloss = 0.12 * lit * dot(seen.normals, unit(lamp - unit(seen.points))).clip(0) ** 30
            colour = _paint(shown, seen.local) if mesh is shown.mesh else _SKIN
            light = colour * (0.26 - 0.1 * seen.normals[:, 1] + 0.55 * lit)[:, None] + gloss[:, None]
            front = length(seen.points) < nearest[seen.met]
            rows, columns = (index[front] for index in np.nonzero(seen.met))
            layer[rows, columns] = np.column_stack([255 * light[front] ** 0.45, np.ones(len(rows))])
            nearest[rows, columns] = length(seen.points[front])
        return layer


def write_colour_video(path: Path, pictures: Iterable[Array], size_px: tuple[int, int], rate_hz: int) -> None:
    import av

    with av.open(str(path), "w") as container:
        options = {"preset": "superfast", "crf": "23", "g": str(rate_hz), "threads": "1"}
        stream = container.add_stream("libx264", rate_hz, options)
        stream.width, stream.height = size_px
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _trace(mesh: Mesh, rotations: Floats, translations: Floats, rays: Floats) -> _Seen:
    """Each row of rays, from the room's origin, against the mesh as it lies at that row's time."""
    caster = ray_caster(mesh)
    origins, directions = -np.einsum("nji,nj->ni", rotations, translations), rays @ rotations
    # Every fourth ray finds the mesh. Only those near a hit are worth casting.
    few = directions[::4, ::4]
    rough = caster.meets(origins[::4].repeat(few.shape[1], axis=0), few.reshape(-1, 3)).reshape(few.shape[:2])
    near = cv2.dilate(rough.astype(np.uint8), np.ones((3, 3), np.uint8)).repeat(4, axis=0).repeat(4, axis=1)
    met = near[: rays.shape[0], : rays.shape[1]] > 0
    rows = np.nonzero(met)[0]
    triangle, local = caster.cast(origins[rows], directions[met])
    hit = triangle >= 0
    met[met] = hit
    rows, local, corners = rows[hit], local[hit], mesh.triangles[triangle[hit]]
    opposite = mesh.vertices[corners] - local[:, None]
    shares = length(np.cross(opposite[:, [1, 2, 0]], opposite[:, [2, 0, 1]]))
    normals = unit(np.einsum("nk,nki->ni", shares, mesh.normals[corners]))
    return _Seen(
        met, local, rotate(rotations[rows], local) + translations[rows], rotate(rotations[rows], normals)
    )


def _paint(shown: Print, points: Floats) -> Floats:
    if not shown.painted:
        return np.array(shown.colour)
    waves = np.random.default_rng(0).normal(0, 0.16, (3, 3, 6))
    blots = np.sin(np.einsum("ni,cik->nck", points, waves) + np.arange(6)).sum(axis=-1) > 0.9
    return np.asarray(np.where(blots, 0.15, 1.0) * shown.colour)


def _smeared(picture: Floats, by_px: Floats) -> Floats:
    """Blurred along the way that it moves while the shutter is open."""
    reach = min(float(length(by_px)), 60.0)
    if not reach >= 1:
        return picture
    shifts = np.linspace(-0.5, 0.5, 2 * int(reach) + 3)[:, None] * unit(by_px) * reach
    half = np.ceil(np.abs(shifts).max(axis=0)).astype(int)
    streak = np.zeros(2 * half[::-1] + 1, np.float32)
    np.add.at(streak, tuple((shifts.round().astype(int) + half).T[::-1]), 1 / len(shifts))
    return cv2.filter2D(picture, -1, streak)


def _panorama(rng: np.random.Generator) -> Array:
    """A cluttered room. Many things in it are as white, grey or blue as the prints."""
    width, height = _PANORAMA_PX
    room = np.full((height, width, 3), (186, 180, 168), np.uint8)
    room[height * 11 // 20 :] = (150, 118, 84)
    likely = np.array(
        [(228, 228, 224), (205, 205, 205), (135, 135, 138), (90, 90, 92), (35, 35, 38), (50, 115, 190)]
    )
    for _ in range(900):
        colour = (
            rng.choice(likely) * rng.uniform(0.85, 1.05) if rng.random() < 0.55 else rng.uniform(30, 220, 3)
        )
        box = (
            tuple(rng.uniform(0, _PANORAMA_PX)),
            tuple(rng.lognormal(3.7, 0.7, 2)),
            rng.choice([0.0, 0, 20, 65]),
        )
        if rng.random() < 0.3:
            cv2.ellipse(room, box, colour.tolist(), -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(room, cv2.boxPoints(box).astype(np.int32), colour.tolist(), cv2.LINE_AA)
    mottled = np.ones((height, width), np.float32)
    for cell_px, depth in ((128, 0.08), (24, 0.03), (4, 0.02)):
        noise = rng.normal(0, depth, (height // cell_px, width // cell_px)).astype(np.float32)
        mottled += cv2.resize(noise, _PANORAMA_PX, interpolation=cv2.INTER_CUBIC)
    return np.asarray((room * mottled[..., None]).clip(0, 255), np.uint8)
