"""Pose from the mesh, on simulated videos whose truth is known and on real ones with reference poses."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import trimesh
from hand_held_fixtures import errors_deg, filmed, round_vase
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import Cancelled, GazecastError
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.simulator.hand_held_scene import COLOURS, Print, printed
from gazecast.analysis.tracking.pose.outline.api import (
    Keyframe,
    LearnedLook,
    ObjectTrack,
    find,
    prepare,
    refine,
    snap,
    track_object,
)
from gazecast.analysis.tracking.pose.outline.files import lone_video
from gazecast.analysis.tracking.readers.common import read_lens
from gazecast.analysis.tracking.recording.lens import Lens


@pytest.fixture(scope="module")
def rabbit(tmp_path_factory):
    path = tmp_path_factory.mktemp("hand") / "rabbit.mp4"
    return filmed(path, printed("rabbit", "white", 2.6), 4.0, 3, looks_away=True)


@pytest.fixture(scope="module")
def followed(rabbit):
    return track_object(*rabbit.tracked, keyframes=[rabbit.keyframe(12)])


@pytest.fixture(scope="module")
def vase(tmp_path_factory):
    return filmed(
        tmp_path_factory.mktemp("hand") / "vase.mp4", Print("vase", round_vase(), COLOURS["coloured"]), 1, 5
    )


def test_a_white_print_is_tracked_both_ways_and_found_after_a_look_away(rabbit, followed):
    track, shown = followed[0], rabbit.shares_in_view()
    errors = rabbit.errors_deg(track)
    assert (shown == 0).sum() > 10 and not track.found[shown == 0].any()
    assert np.mean(errors[shown > 0.9] < 0.8) > 0.85 and np.nanmax(errors) < 2
    assert errors[[0, -1]].max() < 0.8 and np.nanmedian(errors) < 0.2
    assert 0.2 < np.nanmedian(errors / track.error_deg) < 2
    assert track.quality[track.found].min() >= 0.3 and not track.turn_unknown.any()


def test_gaze_on_the_hand_is_told_from_gaze_on_the_print(rabbit, followed):
    track, verdicts = ObjectTrack(**followed[0].arrays()), []
    for frame in np.flatnonzero(track.found)[::4]:
        turn, shift = rabbit.rotations[frame], rabbit.translations[frame]
        aims = np.random.default_rng(frame).uniform(-75, 75, (1500, 3))
        points = ray_caster(rabbit.mesh).cast(-shift @ turn, aims + shift @ turn).point
        points = points[np.isfinite(points[:, 0])]
        said = track.covered(np.full(len(points), track.time_s[frame]), points @ turn.T + shift)
        verdicts.append([rabbit.camera.on_hand(track.time_s[frame], points), said])
    hidden, said = np.hstack(verdicts)
    assert hidden.mean() > 0.1 and said[hidden].mean() > 0.8 and said[~hidden].mean() < 0.08


def test_the_camera_s_path_is_the_inverse_of_the_poses(rabbit, followed):
    positions = followed[0].camera_path().at(rabbit.video.time_s[:5], 0.1)[1]
    at_the_camera = (
        np.einsum("nij,nj->ni", followed[0].rotations[:5], positions) + followed[0].translations[:5]
    )
    assert np.allclose(at_the_camera, 0, atol=1e-6)


def test_a_stored_look_serves_another_recording_without_a_start(rabbit, followed, tmp_path):
    np.savez(tmp_path / "look.npz", **followed[1].arrays())
    with np.load(tmp_path / "look.npz") as stored:
        look = LearnedLook.from_arrays(dict(stored))
    other = filmed(tmp_path / "other.mp4", rabbit.camera.scene.prints[0], 1.0, 8)
    assert np.mean(other.errors_deg(track_object(*other.tracked, look=look)[0]) < 0.8) > 0.9


def test_another_object_is_not_taken_for_it(rabbit, followed, vase):
    assert find(rabbit.tracked[0], vase.video.picture(5), vase.lens, followed[1]) is None


def test_a_rough_pose_snaps_into_place_in_any_units(rabbit):
    shifted = Mesh(rabbit.mesh.vertices / 1000 + 3, rabbit.mesh.triangles)
    _, turn, shift = rabbit.keyframe(0)
    rough = Rotation.from_rotvec([15, -15, 10], degrees=True).as_matrix() @ turn
    centre = (shift + np.array([25, -20, 40])) / 1000
    snapped = snap(
        prepare(shifted), rabbit.video.picture(0), rabbit.lens, rough, centre - rough @ np.full(3, 3)
    )
    truth = turn, shift / 1000 - turn @ np.full(3, 3)
    assert snapped.fits and errors_deg(shifted, snapped[:2], truth) < 0.3


def test_a_start_beside_the_object_is_reported_and_not_followed(rabbit):
    astray = Keyframe(3, rabbit.rotations[3], rabbit.translations[3] + [-220, -60, 0])
    track, _ = track_object(*rabbit.tracked, range(2, 14), keyframes=[astray, rabbit.keyframe(10)])
    assert track.frame[track.unfitted_keyframes].tolist() == [3]
    assert rabbit.errors_deg(track).max() < 0.8


@pytest.mark.parametrize("turn_deg", [(0, 180, 0), (0, 90, 0), (180, 0, 0)])
def test_a_start_that_faces_the_wrong_way_gives_no_wrong_pose(rabbit, turn_deg):
    turned = rabbit.rotations[4] @ Rotation.from_rotvec(turn_deg, degrees=True).as_matrix()
    track, _ = track_object(
        *rabbit.tracked, range(8), keyframes=[rabbit.keyframe(4)._replace(rotation=turned)]
    )
    assert rabbit.errors_deg(track).max() < 0.8


def test_a_start_does_not_stray_onto_clutter():
    """Two rails bear out half the outline of a box, once it is turned to lie along them."""
    box = trimesh.creation.box([150, 100, 60])
    picture = np.random.default_rng(0).integers(90, 110, (480, 640, 3), np.uint8)
    picture[170:310] += 90
    lens = Lens(np.array([[520.0, 0, 320], [0, 520, 240], [0, 0, 1]]), np.zeros(5))
    rough = Rotation.from_rotvec([20, 20, 35], degrees=True).as_matrix(), np.array([0, 30, 430.0])
    assert not snap(prepare(Mesh(np.array(box.vertices), np.array(box.faces))), picture, lens, *rough).fits


def test_a_scan_s_far_debris_changes_nothing(rabbit):
    mesh, speck = rabbit.mesh, np.eye(3) + np.array([900, 0, 0])
    scan = Mesh(np.vstack([mesh.vertices, speck]), np.vstack([mesh.triangles, len(mesh) + np.arange(3)]))
    assert prepare(scan).radius == pytest.approx(prepare(mesh).radius) and not prepare(scan).symmetric


def test_the_turn_of_a_plain_vase_is_unknown_until_markers_give_it(vase):
    track, _ = track_object(*vase.tracked, keyframes=[vase.keyframe(0)])
    assert track.turn_unknown.all()
    assert np.median(angle_deg(track.rotations[:, :, 1], vase.rotations[:, :, 1])) < 4

    rough = vase.translations + np.random.default_rng(0).normal(0, 8, (20, 3))
    track, _ = refine(*vase.tracked, range(20), vase.rotations, rough)
    assert not track.turn_unknown.any() and np.median(vase.errors_deg(track)) < 0.4


def test_a_correction_decides_the_frames_nearest_to_it(vase):
    half_turn = np.diag([-1.0, 1, -1])
    corrected = vase.keyframe(19)._replace(rotation=vase.rotations[19] @ half_turn)
    track, _ = track_object(*vase.tracked, keyframes=[vase.keyframe(0), corrected])
    turned = angle_deg(track.rotations[:, :, 0], vase.rotations[:, :, 0]) > 90
    assert turned.tolist() == [False] * 10 + [True] * 10


def test_the_turn_of_a_painted_vase_is_followed(vase, tmp_path):
    thing = replace(vase.camera.scene.prints[0], colour=COLOURS["white"], painted=True)
    painted = filmed(tmp_path / "painted.mp4", thing, 1.5, 5)
    track, look = track_object(*painted.tracked, keyframes=[painted.keyframe(0)])
    assert not track.turn_unknown.any() and painted.errors_deg(track).max() < 0.8
    again, _ = track_object(*painted.tracked, range(15, 20), look=LearnedLook.from_arrays(look.arrays()))
    assert not again.turn_unknown.any() and painted.errors_deg(again).max() < 0.8


def test_progress_rises_and_cancels(rabbit):
    fractions = []

    def progress(fraction, message):
        fractions.append(fraction)
        if fraction > 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        track_object(*rabbit.tracked, keyframes=[rabbit.keyframe(5)], progress=progress)
    assert fractions == sorted(fractions) and len(fractions) < 15


def test_no_frames_give_an_empty_track_and_impossible_input_an_error(rabbit):
    assert len(track_object(*rabbit.tracked, range(0))[0]) == 0
    with pytest.raises(GazecastError, match="among the video's 80"):
        track_object(*rabbit.tracked, range(70, 90))
    with pytest.raises(GazecastError, match="before the camera"):
        track_object(*rabbit.tracked, keyframes=[Keyframe(0, np.eye(3), np.array([0, 0, -400.0]))])


def test_the_real_cube_is_held_while_a_hand_turns_it(data):
    folder = data / "videos" / "cube-in-hand"
    mesh, table = load_mesh(folder / "cube.obj").mesh, pl.read_csv(folder / "cube_poses.csv").to_numpy()
    table = table[(table[:, 0] >= 225) & (table[:, 0] <= 385)]
    frames, truth = table[:, 0].astype(int), (Rotation.from_rotvec(table[:, 4:]).as_matrix(), table[:, 1:4])
    video, lens = lone_video(folder / "video.mp4")[0], read_lens(folder / "scene_camera.json")
    start = Keyframe(frames[2], truth[0][2], truth[1][2])
    track, _ = track_object(prepare(mesh), video, lens, range(225, 386), keyframes=[start])
    errors = errors_deg(mesh, (track.rotations[frames - 225], track.translations[frames - 225]), truth)
    assert track.found.all() and np.median(errors) < 0.4 and errors[-1] < 0.8


def test_a_rough_start_keeps_the_real_cube_on_its_side(data):
    folder = data / "videos" / "cube-in-hand"
    row = pl.read_csv(folder / "cube_poses.csv").filter(pl.col("frame") == 200).to_numpy()[0].copy()
    truth, lens = Rotation.from_rotvec(row[4:]), read_lens(folder / "scene_camera.json")
    rough = (Rotation.from_rotvec([0.45, 0, 0]) * truth).as_matrix(), row[1:4] + np.array([12, -10, 30])
    picture = lone_video(folder / "video.mp4")[0].picture(200)
    snapped = snap(prepare(load_mesh(folder / "cube.obj").mesh), picture, lens, *rough)
    assert (
        snapped.fits and np.degrees((truth.inv() * Rotation.from_matrix(snapped.rotation)).magnitude()) < 20
    )
