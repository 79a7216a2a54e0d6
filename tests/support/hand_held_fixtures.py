"""Small simulated videos of a print in the hand, and the error of a track against their truth."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import oriented, weld
from gazecast.analysis.simulator.hand_held_scene import HandHeld
from gazecast.analysis.simulator.hand_held_video import SceneCamera
from gazecast.analysis.tracking.pose.outline.api import Keyframe, prepare
from gazecast.analysis.tracking.pose.outline.files import lone_video
from gazecast.analysis.tracking.recording.lens import Lens


class Filmed(NamedTuple):
    camera: SceneCamera
    mesh: Mesh
    video: object
    lens: Lens
    rotations: np.ndarray
    translations: np.ndarray

    @property
    def tracked(self):
        """The first arguments of `track_object`."""
        return prepare(self.mesh), self.video, self.lens

    def keyframe(self, frame):
        return Keyframe(frame, self.rotations[frame], self.translations[frame])

    def errors_deg(self, track):
        truth = self.rotations[track.frame], self.translations[track.frame]
        return errors_deg(self.mesh, (track.rotations, track.translations), truth)

    def shares_in_view(self):
        pixels = self.lens.project(placed(self.mesh, self.rotations, self.translations))
        return ((pixels >= 0) & (pixels < self.camera.size_px)).all(axis=2).mean(axis=1)


def filmed(path, thing, seconds, seed, *, looks_away=False, rate_hz=20):
    scene = HandHeld([thing], seconds, np.random.default_rng(seed), looks_away=looks_away)
    camera, time_s = SceneCamera(scene, 0.4), np.arange(0, seconds, 1 / rate_hz)
    camera.film(path, time_s, rate_hz)
    lens = Lens(camera.matrix, camera.distortion)
    return Filmed(camera, thing.mesh, lone_video(path)[0], lens, *scene.pose(time_s))


def placed(mesh, rotations, translations):
    return mesh.vertices[::7] @ np.swapaxes(rotations, -1, -2) + translations[..., None, :]


def errors_deg(mesh, poses, truth):
    return angle_deg(placed(mesh, *poses), placed(mesh, *truth)).mean(axis=-1)


def round_vase(sides=64):
    """A solid of revolution about y, with a belly and a neck."""
    heights = np.linspace(-65, 65, 40)
    radii = np.pad(26 + 18 * np.sin((heights + 65) / 25), 1)
    heights, angles = np.pad(heights, 1, mode="edge"), np.arange(sides) * 2 * np.pi / sides
    rings = np.broadcast_arrays(
        np.outer(radii, np.cos(angles)), heights[:, None], np.outer(radii, np.sin(angles))
    )
    ring, side = np.mgrid[: len(heights) - 1, :sides]
    a, b = ring * sides + side, ring * sides + (side + 1) % sides
    triangles = np.stack([a, a + sides, b + sides, a, b + sides, b], axis=-1).reshape(-1, 3)
    return oriented(weld(np.stack(rings, axis=-1).reshape(-1, 3), triangles)[0])
