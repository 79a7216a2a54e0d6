"""Simulated Pupil Core recordings, with the truth that was planted in them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.output import new_folder
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.simulator.raw_session import Noise, Session, Shown, rig_targets
from gazecast.analysis.study.settings import PlacementRule, update_settings
from gazecast.analysis.tracking.pose.markers import RIG_FIRST_ID
from gazecast.analysis.tracking.readers.pupil_core import SIMULATOR

PUPIL_RATE_HZ = 120
_TURNS_DEG = {"front": 0.0, "left": 35.0}
_HEIGHT_MM, _AHEAD_MM, _BLINK_S = 130.0, 100.0, 0.15


def write_raw_study(
    folder: Path,
    *,
    seed: int = 0,
    observers: int = 3,
    blocks: Sequence[Sequence[tuple[str, str]]] = ((("bust", "front"), ("cat", "left"), ("owl", "front")),),
    trial_s: float = 3.0,
    noise: Noise | None = None,
    frame_rate_hz: int = 15,
    cell_mm: float = 1.8,
    progress: Progress = silent,
) -> None:
    """Each block is a calibration and then its trials, given as object and view.

    `planted.csv` lists each true fixation with its point on the stage and the tracker's error on it.
    """
    with new_folder(Path(folder)) as draft:
        progress(0.0, "Sculpting")
        stage = _stage(draft, sorted({trial for block in blocks for trial in block}), cell_mm)
        sessions = {}
        for number, rng in enumerate(np.random.default_rng(seed).spawn(observers), 1):
            session = sessions[f"p{number:02}"] = Session(rng, noise or Noise())
            for block in blocks:
                session.calibrate()
                for trial in rng.permutation(len(block)):
                    session.show(stage[block[trial]], trial_s)
        done = dict.fromkeys(sessions, 0.0)

        def record(name: str) -> None:
            def report(fraction: float, message: str) -> None:
                done[name] = fraction
                progress(0.1 + 0.9 * sum(done.values()) / len(done), message)

            write_recording(draft / "recordings" / name, sessions[name], frame_rate_hz, report)

        in_threads(record, list(sessions))
        rows = [{"observer": name} | row for name, session in sessions.items() for row in session.planted]
        write_table(draft / "planted.csv", pl.DataFrame(rows))


def write_recording(folder: Path, session: Session, frame_rate_hz: int, progress: Progress = silent) -> None:
    """The session as Pupil Capture would save it, with one eye camera."""
    folder.mkdir(parents=True)
    epoch_s = float(session.rng.uniform(-2000, 9000))
    _write_eye(folder, session, epoch_s)
    marks = [
        mark | {"topic": "annotation", "timestamp": mark["timestamp"] + epoch_s}
        for mark in session.annotations
    ]
    _write_stream(folder, "annotation", marks)
    _write_stream(folder, "notify", [])
    frame_s = np.arange(0.011, session.end_s, 1 / frame_rate_hz)
    frame_s += session.rng.uniform(-0.004, 0.004, len(frame_s))
    np.save(folder / "world_timestamps.npy", frame_s + epoch_s)
    raw_video.write_video(folder / "world.mp4", _pictures(session, frame_s, progress), frame_rate_hz)
    lens = {"camera_matrix": raw_video.CAMERA_MATRIX.tolist(), "dist_coefs": [raw_video.DISTORTION.tolist()]}
    lens |= {"resolution": raw_video.SIZE_PX, "cam_type": "radial"}
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, str(raw_video.SIZE_PX): lens}))
    about = {
        "meta_version": "2.3",
        "recording_name": folder.name,
        "recording_software_name": SIMULATOR,
    }
    times = {"start_time_synced_s": epoch_s, "start_time_system_s": 0.0, "duration_s": session.end_s}
    (folder / "info.player.json").write_text(json.dumps(about | times, indent=4))


def _stage(folder: Path, trials: Sequence[tuple[str, str]], cell_mm: float) -> dict[tuple[str, str], Shown]:
    """Write the meshes and the settings, and return each object as it stands in each view."""
    (folder / "meshes").mkdir()
    stimuli = {name: sculpt(name, cell_mm) for name in dict(trials)}
    shown, rules = {}, []
    for name, view in trials:
        mesh, spots, pulls = stimuli[name]
        spots = spots[pulls[:, 0] >= 1]
        content = ply_bytes(mesh.vertices, mesh.triangles, comment="Made by Gazecast's simulator")
        (folder / "meshes" / f"{name}.ply").write_bytes(content)
        scale = round(_HEIGHT_MM / float(np.ptp(mesh.vertices, axis=0).max()), 2)
        shift = (0.0, round(-scale * float(mesh.bounds[0, 1]), 2), _AHEAD_MM)
        turn = scale * Rotation.from_euler("y", _TURNS_DEG[view], degrees=True).as_matrix().T
        shown[name, view] = Shown(
            name, view, Mesh(mesh.vertices @ turn + shift, mesh.triangles), spots @ turn + shift
        )
        placed = Placement(rotation_deg=(0, _TURNS_DEG[view], 0), translation=shift, scale=scale)
        rules.append(PlacementRule(object=name, view=view, **vars(placed)))
    settings = {"title": "Raw demo", "simulated": True, "units": "mm", "placements": rules}
    update_settings(folder / "study.toml", {(name,): value for name, value in settings.items()})
    return shown


def _write_eye(folder: Path, session: Session, epoch_s: float) -> None:
    rng = session.rng
    time_s = np.arange(0, session.end_s, 1 / PUPIL_RATE_HZ)
    time_s += rng.uniform(0, 0.001, len(time_s))
    sights, distances = session.measured_gaze(time_s)
    # The paper's eye camera: a projection of the line of sight, here from below and upside down.
    seen = sights @ Rotation.from_euler("xyz", rng.normal((15, -10, 180), 3), degrees=True).as_matrix().T
    pupils = seen[:, :2] / seen[:, 2:] * [0.42, 0.55] + [0.45, 0.5]
    points = session.eye_mm + sights * distances[:, None]
    places = raw_video.pixels_of(points) / raw_video.SIZE_PX * [1, -1] + [0, 1]
    confidence = np.ones(len(time_s))
    for blink_s in rng.uniform(0, session.end_s, rng.poisson(session.noise.blinks_per_s * session.end_s)):
        closed = (time_s > blink_s) & (time_s < blink_s + _BLINK_S)
        confidence[closed] = rng.uniform(0, 0.4, closed.sum())
        pupils[closed], places[closed] = rng.random((2, closed.sum(), 2))
    shared = [
        {"timestamp": t, "confidence": c} for t, c in np.column_stack([time_s + epoch_s, confidence]).tolist()
    ]
    pupil = {"topic": "pupil.0.2d", "id": 0, "method": "2d c++", "diameter": 40.0}
    _write_stream(
        folder, "pupil", [a | pupil | {"norm_pos": b} for a, b in zip(shared, pupils.tolist(), strict=True)]
    )
    gaze = zip(shared, places.tolist(), points.tolist(), strict=True)
    _write_stream(
        folder, "gaze", [a | {"topic": "gaze.3d.0.", "norm_pos": b, "gaze_point_3d": c} for a, b, c in gaze]
    )


def _write_stream(folder: Path, name: str, samples: Sequence[dict[str, Any]]) -> None:
    pairs = (msgpack.packb((sample["topic"], msgpack.packb(sample))) for sample in samples)
    (folder / f"{name}.pldata").write_bytes(b"".join(pairs))
    np.save(folder / f"{name}_timestamps.npy", np.array([sample["timestamp"] for sample in samples], float))


def _pictures(session: Session, frame_s: Floats, progress: Progress) -> Iterator[Array]:
    rig = [raw_video.rig_card(RIG_FIRST_ID + number, centre) for number, centre in enumerate(rig_targets())]
    stage, (width, height) = [raw_video.stage_card()], raw_video.SIZE_PX
    # Grey levels stay within 25 to 235, so adding the grain cannot wrap around.
    grain = (
        session.rng.normal(0, session.noise.grain, (height + 64, width)).clip(-15, 15).round().astype(np.int8)
    )
    changes_s = [time_s for time_s, _ in session.scenes]
    for time_s, rotation, position in zip(frame_s, *session.head(frame_s), strict=True):
        progress(time_s / session.end_s, "Rendering the scene videos")
        shown = session.scenes[max(0, int(np.searchsorted(changes_s, time_s)) - 1)][1]
        picture = raw_video.render(rotation, position, stage if shown else rig, shown.mesh if shown else None)
        top = session.rng.integers(64)
        yield np.minimum(picture, 240) + grain[top : top + height].view(np.uint8)
