"""Simulated Pupil Core recordings of prints that are turned in the hand, with the truth planted in them."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgpack
import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Floats, angle_deg, dot, frame_towards, length, unit
from gazecast.analysis.core.output import new_folder
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.simulator.hand_held_scene import HandHeld, printed
from gazecast.analysis.simulator.hand_held_video import SceneCamera
from gazecast.analysis.simulator.raw import write_recording
from gazecast.analysis.simulator.raw_session import Noise, Session
from gazecast.analysis.study.settings import update_settings

_SACCADE_S = 0.03
_HAND_SHARE = 0.1
"""Of the fixations, this many are on the hand where it hides the print."""
_AHEAD_MM = np.array([0.0, 0.0, 2000.0])


def write_hand_held_study(
    folder: Path,
    *,
    seed: int = 0,
    observers: int = 3,
    prints: Sequence[tuple[str, str]] = (("bust", "white"), ("cat", "grey"), ("owl", "coloured")),
    trial_s: float = 5.0,
    noise: Noise | None = None,
    frame_rate_hz: int = 30,
    scale: float = 0.625,
    progress: Progress = silent,
) -> None:
    """Each observer turns each print, given as sculpture and colour. `scale` shrinks the video from 720p.

    `planted.csv` lists each true fixation: its point in the mesh's frame, whether the hand hides that point,
    and the tracker's error on it. `planted_poses.csv` has the true mesh-to-camera pose in each frame.
    """
    with new_folder(Path(folder)) as draft:
        progress(0.0, "Sculpting")
        things = [printed(name, colour) for name, colour in prints]
        (draft / "meshes").mkdir()
        for thing in things:
            content = ply_bytes(
                thing.mesh.vertices, thing.mesh.triangles, comment="Made by Gazecast's simulator"
            )
            (draft / "meshes" / f"{thing.name}.ply").write_bytes(content)
        settings = {"title": "Hand-held demo", "simulated": True, "units": "mm"}
        update_settings(draft / "study.toml", {(name,): value for name, value in settings.items()})

        sessions = {}
        for number, rng in enumerate(np.random.default_rng(seed).spawn(observers), 1):
            scene = HandHeld([things[index] for index in rng.permutation(len(things))], trial_s, rng)
            sessions[f"p{number:02}"] = _Handling(SceneCamera(scene, scale), noise or Noise())
        done = dict.fromkeys(sessions, 0.0)

        def record(name: str) -> pl.DataFrame:
            def report(fraction: float, message: str) -> None:
                done[name] = fraction
                progress(0.05 + 0.95 * sum(done.values()) / len(done), message)

            poses = _record(draft / "recordings" / name, sessions[name], frame_rate_hz, report)
            return poses.select(pl.lit(name).alias("observer"), pl.all())

        write_table(draft / "planted_poses.csv", pl.concat(in_threads(record, list(sessions))))
        rows = [{"observer": name} | row for name, session in sessions.items() for row in session.planted]
        write_table(draft / "planted.csv", pl.DataFrame(rows))


class _Handling(Session):
    """The eye follows one spot of the turning print at a time, and looks ahead while the head is turned away."""

    def __init__(self, camera: SceneCamera, noise: Noise) -> None:
        super().__init__(camera.scene.rng, noise, end_s=camera.scene.end_s, scenes=[(0.0, None)])
        self.camera, self.scene = camera, camera.scene
        for thing, start_s in zip(self.scene.prints, self.scene.starts_s.tolist(), strict=True):
            mark = {
                "label": "trial",
                "object": thing.name,
                "timestamp": start_s,
                "duration": self.scene.trial_s,
            }
            self.annotations.append(mark)
            time_s = start_s
            while (end_s := time_s + 0.2 + self.rng.gamma(4, 0.045)) < start_s + self.scene.trial_s:
                if self.scene.away(np.linspace(time_s, end_s, 5)).any():
                    time_s += 0.05
                else:
                    self._fixate(start_s, time_s, end_s)
                    time_s = end_s + _SACCADE_S

    def measured_gaze(self, time_s: Floats) -> tuple[Floats, Floats]:
        rotations, translations = self.scene.pose(time_s)
        # Between fixations, gaze sweeps from one to the next. Through a look away it wanders about the middle.
        wandering = _AHEAD_MM + 400 * np.sin(np.outer(time_s, [9.0, 13.0, 0.0]))
        points, errors_deg = wandering, np.zeros((len(time_s), 2))
        for look in reversed(self.looks):
            own = rotate(rotations, look.point) + translations
            share = ((look.end_s + _SACCADE_S - time_s) / _SACCADE_S).clip(0, 1) * (
                time_s >= look.start_s - _SACCADE_S
            )
            points = points + share[:, None] * (own - points)
            errors_deg = errors_deg + share[:, None] * (look.error_deg - errors_deg)
        sights = points - self.eye_mm
        errors = np.radians(errors_deg + self.rng.normal(0, self.noise.jitter_deg, errors_deg.shape))
        sideways = frame_towards(sights, np.array([0.0, -1.0, 0.0]))[:, :2]
        return unit(unit(sights) + np.einsum("nk,nki->ni", errors, sideways)), length(sights)

    def _fixate(self, trial_start_s: float, start_s: float, end_s: float) -> None:
        """Choose a spot that faces the eye throughout, and that the hand hides throughout or not at all."""
        thing = self.scene.prints[self.scene.trial_at(start_s)]
        mesh, caster = thing.mesh, ray_caster(thing.mesh)
        drawn = self.rng.choice(len(mesh), 400)
        points = np.vstack([thing.spots, mesh.vertices[drawn]])
        normals = mesh.normals[
            np.append([np.argmin(length(mesh.vertices - spot)) for spot in thing.spots], drawn).astype(int)
        ]
        pulls = np.append(np.full(len(thing.spots), 60.0), np.ones(len(drawn)))
        times_s = np.linspace(start_s, end_s, 3)
        hidden = np.array([self.camera.on_hand(time_s, points) for time_s in times_s])
        for rotation, translation in zip(*self.scene.pose(times_s), strict=True):
            eye = (self.eye_mm - translation) @ rotation
            pulls *= (dot(normals, unit(eye - points)) > 0.3) & caster.visible(points, eye)
        if self.looks:
            pulls *= angle_deg(points - eye, self.looks[-1].point - eye) > 2.0
        on_hand = bool(self.rng.random() < _HAND_SHARE and pulls[hidden.all(axis=0)].any())
        pulls *= hidden.all(axis=0) if on_hand else ~hidden.any(axis=0)
        if not pulls.any():
            return
        look = self._look(start_s, end_s, self.rng.choice(points, p=pulls / pulls.sum()))
        self.planted.append(
            {"object": thing.name, "onset_s": start_s - trial_start_s, "duration_s": end_s - start_s}
            | dict(zip("xyz", look.point.tolist(), strict=True))
            | {"on_hand": int(on_hand), "error_deg": float(np.hypot(*look.error_deg))}
        )


def _record(folder: Path, session: _Handling, frame_rate_hz: int, progress: Progress) -> pl.DataFrame:
    """Write one recording, and return the true poses."""
    # This writes the eye's streams and the events. Its few frames of an empty stage are then replaced.
    write_recording(folder, session, 1)
    epoch_s = json.loads((folder / "info.player.json").read_text())["start_time_synced_s"]
    camera, scene = session.camera, session.scene
    frame_s = np.arange(0.004, scene.end_s, 1 / frame_rate_hz)
    frame_s += session.rng.uniform(-0.002, 0.002, len(frame_s))
    np.save(folder / "world_timestamps.npy", frame_s + epoch_s)
    camera.film(folder / "world.mp4", frame_s, frame_rate_hz, progress)
    lens = {"camera_matrix": camera.matrix.tolist(), "dist_coefs": [camera.distortion.tolist()]}
    lens |= {"resolution": camera.size_px, "cam_type": "radial"}
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, str(camera.size_px): lens}))

    rotations, translations = scene.pose(frame_s)
    names = [f"{part}_{axis}" for part in ("translation", "rotation") for axis in "xyz"]
    poses = np.hstack([translations, Rotation.from_matrix(rotations).as_rotvec()])
    shown = [scene.prints[scene.trial_at(time_s)].name for time_s in frame_s]
    columns = {"object": shown, "frame": np.arange(len(frame_s)), "time_s": frame_s}
    return pl.DataFrame(columns | dict(zip(names, poses.T, strict=True)))
