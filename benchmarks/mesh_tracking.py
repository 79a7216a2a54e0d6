"""Pose from the mesh: accuracy on three real videos and on simulated ones, and speed.

    GAZECAST_DATA=... python benchmarks/mesh_tracking.py [--pictures FOLDER] [part ...]

The parts are cat, dragon, cube, simulated (which also times 720p) and preparing. Each track starts from the
first reference pose and is never reset. Error is the mean angle at the camera between where the vertices are
and where they were put. SRT3D's figures were measured on the same real videos, but not by this script.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation
from timing import empty_cache, scratch, seconds, shared_data

from gazecast.analysis.core.arrays import angle_deg, length
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.simulator.hand_held_scene import HandHeld, printed
from gazecast.analysis.simulator.hand_held_video import SceneCamera
from gazecast.analysis.tracking.pose.marker_pose import pose_in_picture
from gazecast.analysis.tracking.pose.markers import read_layout
from gazecast.analysis.tracking.pose.outline.api import (
    Keyframe,
    outline_pixels,
    prepare,
    refine,
    track_object,
)
from gazecast.analysis.tracking.pose.outline.files import lone_video
from gazecast.analysis.tracking.readers.common import read_lens
from gazecast.analysis.tracking.recording.lens import Lens

SIMULATED = [
    ("bust", "white"), ("rabbit", "white"), ("cat", "grey"),
    ("teapot", "grey"), ("owl", "coloured"), ("elephant", "coloured"),
]  # fmt: skip
FIRST_SEED = 100
"""The constants were chosen on videos with seeds below this."""
SIMULATED_S = 10.0


class EveryThird:
    """A video of which only each third frame is seen."""

    def __init__(self, video):
        self.time_s, self.size_px = video.time_s[::3], video.size_px
        self._pictures = [picture for _, picture in video.frames(range(len(video.time_s)), colour=True)][::3]

    def frames(self, numbers, colour):
        yield from ((number, self._pictures[number]) for number in numbers)


def row(name, result, target, peer=""):
    print(f"{name:<44}{result:<58}target: {target}{f'; SRT3D: {peer}' if peer else ''}", flush=True)


def real(folder, mesh_name):
    """The mesh, video and lens, and the reference rotations and translations, NaN where there are none."""
    folder = shared_data() / "videos" / folder
    video, _ = lone_video(folder / "video.mp4")
    table = pl.read_csv(folder / f"{Path(mesh_name).stem}_poses.csv").to_numpy()
    frames, count = table[:, 0].astype(int), len(video.time_s)
    rotations, translations = np.full((count, 3, 3), np.nan), np.full((count, 3), np.nan)
    rotations[frames], translations[frames] = Rotation.from_rotvec(table[:, 4:7]).as_matrix(), table[:, 1:4]
    lens = read_lens(folder / "scene_camera.json")
    return load_mesh(folder / mesh_name).mesh, video, lens, (rotations, translations)


def tracked(mesh, video, lens, truth):
    return track_object(prepare(mesh), video, lens, keyframes=[Keyframe(0, truth[0][0], truth[1][0])])[0]


def errors_deg(mesh, poses, truth):
    return np.array([
        angle_deg(mesh.vertices @ turn.T + shift, mesh.vertices @ true_turn.T + true_shift).mean()
        for turn, shift, true_turn, true_shift in zip(*poses, *truth, strict=True)
    ])  # fmt: skip


def poses_of(track):
    return track.rotations, track.translations


def constant_offset(first, second):
    """The rotation and translation that best take each first pose to the second: second = first · offset."""
    known = np.isfinite(first[1] + second[1]).all(axis=1)
    inverse = first[0][known].transpose(0, 2, 1)
    turn = Rotation.from_matrix(inverse @ second[0][known]).mean().as_matrix()
    return turn, np.median(rotate(inverse, (second[1] - first[1])[known]), axis=0)


def composed(poses, offset):
    return poses[0] @ offset[0], poses[0] @ offset[1] + poses[1]


def gaze_error(mesh, poses, truth):
    """Exact gaze at visible points, cast through the poses. A miss or a gap counts as infinitely far."""
    caster, rng, distances = ray_caster(mesh), np.random.default_rng(0), []
    for turn, shift, true_turn, true_shift in zip(*poses, *truth, strict=True):
        eye = -true_shift @ true_turn
        aims = mesh.centre + rng.uniform(-0.5, 0.5, (600, 3)) * mesh.diagonal
        points = caster.cast(eye, aims - eye).point
        points = points[np.isfinite(points[:, 0])]
        landed = np.full(points.shape, np.nan)
        if np.isfinite(shift).all():
            landed = caster.cast(-shift @ turn, (points @ true_turn.T + true_shift) @ turn).point
        distances += np.nan_to_num(length(landed - points), nan=np.inf).tolist()
    return f"median {np.median(distances):.3f} mm, {np.isinf(distances).mean():.1%} miss the mesh"


def draw_outlines(path, mesh, video, lens, track):
    tiles, shape = [], prepare(mesh)
    for number in np.linspace(0, len(track) - 1, 12).astype(int):
        picture = video.picture(number).copy()
        lines = outline_pixels(shape, lens, track.rotations[number], track.translations[number])
        cv2.polylines(
            picture, [(16 * line).astype(np.int32) for line in lines], False, (255, 0, 255), 1, cv2.LINE_AA, 4
        )
        tiles.append(picture[..., ::-1])
    cv2.imwrite(str(path), np.vstack([np.hstack(tiles[start : start + 4]) for start in (0, 4, 8)]))


def cat(pictures):
    mesh, video, lens, truth = real("cat-on-a-rod", "cat.ply")
    track = tracked(mesh, video, lens, truth)
    errors = errors_deg(mesh, poses_of(track), truth)
    result = f"median {np.nanmedian(errors):.3f}°, {np.mean(errors < 0.8):.0%} within 0.8°"
    row("cat-on-a-rod", result, "0.12°, 100%", "0.12°, 97%")
    truth = truth[0][::3], truth[1][::3]
    errors = errors_deg(mesh, poses_of(tracked(mesh, EveryThird(video), lens, truth)), truth)
    row("  from every third frame", f"{np.mean(errors < 0.8):.0%} within 0.8°", "90%")
    if pictures:
        draw_outlines(pictures / "cat.png", mesh, video, lens, track)


def dragon(pictures):
    mesh, video, lens, truth = real("table", "dragon.ply")
    track = tracked(mesh, video, lens, truth)
    poses = poses_of(track)
    row("table, the dragon", f"median {np.nanmedian(errors_deg(mesh, poses, truth)):.3f}°", "0.19°", "0.19°")
    errors = errors_deg(mesh, composed(poses, constant_offset(poses, truth)), truth)
    row("  without a constant offset", f"median {np.nanmedian(errors):.3f}°", "none", "0.06°")
    row("  planted gaze, without markers", gaze_error(mesh, poses, truth), "2.5 mm")

    layout = read_layout(shared_data() / "videos" / "table" / "markers.csv", "tag36h11", 95.5)
    unknown = np.full((3, 3), np.nan), np.full(3, np.nan)
    frames = range(len(video.time_s))
    boards = [pose_in_picture(grey, layout, lens) or unknown for _, grey in video.frames(frames)]
    boards = tuple(np.array(part) for part in zip(*boards, strict=True))
    by_markers = composed(boards, constant_offset(boards, truth))
    row("  planted gaze, markers alone", gaze_error(mesh, by_markers, truth), "none")
    refined, _ = refine(prepare(mesh), video, lens, frames, *by_markers)
    row("  planted gaze, markers and outline", gaze_error(mesh, poses_of(refined), truth), "2.5 mm")
    if pictures:
        draw_outlines(pictures / "dragon.png", mesh, video, lens, track)


def cube(pictures):
    mesh, video, lens, truth = real("cube-in-hand", "cube.obj")
    track = tracked(mesh, video, lens, truth)
    errors = errors_deg(mesh, poses_of(track), truth)[np.isfinite(truth[1][:, 0])]
    result = f"a pose in {np.isfinite(errors).mean():.0%}, median {np.nanmedian(errors):.3f}°"
    row("cube-in-hand", result, "90%, 0.4°")
    if pictures:
        draw_outlines(pictures / "cube.png", mesh, video, lens, track)


def simulated(pictures):
    in_view, everywhere, ratios, covers, spent_s = [], [], [], [], np.zeros(3)
    time_s = np.arange(0, SIMULATED_S, 1 / 30)
    with scratch() as folder:
        for seed, (name, colour) in enumerate(SIMULATED, FIRST_SEED):
            scene = HandHeld([printed(name, colour)], SIMULATED_S, np.random.default_rng(seed))
            camera, mesh, truth = SceneCamera(scene), scene.prints[0].mesh, scene.pose(time_s)
            camera.film(folder / f"{name}.mp4", time_s, 30)
            video, lens = lone_video(folder / f"{name}.mp4")[0], Lens(camera.matrix, camera.distortion)
            prepare(mesh)
            if seed == FIRST_SEED:  # Load the compiled kernels.
                tracked(mesh, video, lens, truth)
            spent_s -= clocks()
            track = tracked(mesh, video, lens, truth)
            spent_s += clocks()

            errors = errors_deg(mesh, poses_of(track), truth)
            pixels = lens.project(mesh.vertices[::50] @ truth[0].transpose(0, 2, 1) + truth[1][:, None])
            shown = ((pixels >= 0) & (pixels < camera.size_px)).all(axis=2).mean(axis=1) > 0.9
            in_view += errors[shown].tolist()
            everywhere += errors[track.found].tolist()
            ratios += (errors / track.error_deg)[track.found].tolist()
            covers += [
                cover_verdicts(camera, track, truth, number) for number in np.flatnonzero(track.found)[::10]
            ]
            result = f"{np.mean(errors[shown] < 0.8):.1%} within 0.8°, median {np.nanmedian(errors):.3f}°"
            print(f"  {colour + ' ' + name:<42}{result}", flush=True)
            if pictures:
                draw_outlines(pictures / f"simulated-{name}.png", mesh, video, lens, track)
    right, wrong = np.mean(np.array(in_view) < 0.8), np.mean(np.array(everywhere) > 2)
    result = f"{right:.1%} within 0.8°; {wrong:.2%} of poses over 2°"
    row("Simulated prints in the hand", result, "95%; 1%", "58% on other simulated videos")
    row(
        "  error over estimated error",
        "median {:.2f}, 95th percentile {:.2f}".format(*np.percentile(ratios, [50, 95])),
        "none",
    )
    hidden, said = np.hstack(covers)
    row(
        "  points said to be covered",
        f"{said[hidden].mean():.1%} of those on the hand, {said[~hidden].mean():.1%} of the rest",
        "none",
    )
    filmed_s = SIMULATED_S * len(SIMULATED)
    _, cpu_ms, tracking_ms = 1000 * spent_s / (30 * filmed_s)
    result = f"{filmed_s / spent_s[0]:.1f}× real time; CPU {tracking_ms:.1f} + {cpu_ms - tracking_ms:.1f} ms a frame"
    row("720p at 30 Hz, decoding included", result, "4× on two cores")


def clocks():
    """The wall's, the process's and that of this thread, which tracks while another decodes."""
    return np.array([time.perf_counter(), time.process_time(), time.thread_time()])


def cover_verdicts(camera, track, truth, number):
    """For points all over the print's picture: whether the hand hides them, and whether the track says so."""
    mesh, turn, shift = camera.scene.prints[0].mesh, truth[0][number], truth[1][number]
    eye = -shift @ turn
    points = ray_caster(mesh).cast(eye, np.random.default_rng(number).uniform(-75, 75, (1000, 3)) - eye).point
    points = points[np.isfinite(points[:, 0])]
    said = track.covered(np.full(len(points), track.time_s[number]), points @ turn.T + shift)
    return np.array([camera.on_hand(track.time_s[number], points), said])


def preparing(pictures):
    meshes = {"the dragon": real("table", "dragon.ply")[0], "a fine bust": sculpt("bust", 0.4).mesh}
    prepare(meshes["the dragon"])
    for name, mesh in meshes.items():
        taken_s = seconds(lambda mesh=mesh: prepare(mesh), before=empty_cache)
        row(
            f"Preparing {name}",
            f"{taken_s:.2f} s for {len(mesh.triangles):,} triangles",
            "5 s",
            "100 to 120 s",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cat, dragon, cube, simulated, preparing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument(
        "--pictures", type=Path, help="Draw the outline on frames of each video, into this folder."
    )
    arguments = parser.parse_args()
    for part in arguments.parts:
        with scratch():
            parts[part](arguments.pictures)
