"""The mesh tracker's parts, each against geometry that is known."""

import contextlib

import cv2
import numpy as np
import pytest
import trimesh
from hand_held_fixtures import round_vase
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import length
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.simulator.hand_held_scene import printed
from gazecast.analysis.simulator.hand_held_video import write_colour_video
from gazecast.analysis.tracking.pose.outline import solver
from gazecast.analysis.tracking.pose.outline.api import LearnedLook, outline_pixels
from gazecast.analysis.tracking.pose.outline.drawing import draw
from gazecast.analysis.tracking.pose.outline.files import lone_video
from gazecast.analysis.tracking.pose.outline.frames import Frames
from gazecast.analysis.tracking.pose.outline.rigid import (
    aimed_at,
    apart,
    motion_between,
    moved,
    pose_of,
    stepped,
)
from gazecast.analysis.tracking.pose.outline.shape import shape_of
from gazecast.analysis.tracking.pose.outline.smoothing import smoothed
from gazecast.analysis.tracking.pose.outline.view import Frame
from gazecast.analysis.tracking.recording.lens import Lens

MATRIX = np.array([[400.0, 0, 322], [0, 402, 236], [0, 0, 1]])
POSE = pose_of(Rotation.from_rotvec([0.4, -0.9, 0.3]).as_matrix(), np.array([0.2, -0.1, 5.0]))


def mesh_of(made):
    return Mesh(made.vertices, made.faces)


@pytest.fixture(scope="module")
def cat():
    return shape_of(printed("cat", "grey", 3.0).mesh)


def test_the_drawing_is_what_rays_see(cat):
    drawing = draw(cat, POSE, 380.0, 224)
    rays = np.dstack([*np.meshgrid(*[(np.arange(224) - 112) / 380] * 2), np.ones((224, 224))]).reshape(-1, 3)
    hits = ray_caster(Mesh(cat.vertices, cat.triangles)).cast(-POSE[:, 3] @ POSE[:, :3], rays @ POSE[:, :3])
    depth = np.nan_to_num(hits.point @ POSE[2, :3] + POSE[2, 3]).reshape(224, 224)
    assert np.mean(np.abs(drawing.depth - depth) > 1e-3) < 2e-4

    pixels, outward = drawing.outline[:, 3:5], drawing.outline[:, 5:]
    placed = drawing.outline[:, :3] @ POSE[:, :3].T + POSE[:, 3]
    assert len(pixels) > 60
    assert np.allclose(380 * placed[:, :2] / placed[:, 2:] + 112, pixels, atol=0.01)
    for shift_px, on_object in ((-1.5, True), (1.5, False)):
        x, y = (pixels + shift_px * outward).round().astype(int).T
        assert np.mean((depth[y, x] > 0) == on_object) > 0.97


@pytest.mark.parametrize(
    ("make", "axes", "symmetric"),
    [
        (round_vase, 1, True),
        (lambda: mesh_of(trimesh.creation.icosphere(3)), 3, True),
        (lambda: mesh_of(trimesh.creation.box([2, 2, 2])), 0, True),
        (lambda: mesh_of(trimesh.creation.box([1, 2, 3])), 0, True),
        (lambda: printed("teapot", "grey", 3.0).mesh, 0, False),
    ],
)
def test_round_and_symmetric_shapes_are_told_from_others(make, axes, symmetric):
    mesh = make()
    shape = shape_of(Mesh(mesh.vertices @ POSE[:, :3].T + 7, mesh.triangles))
    assert (len(shape.round_axes), shape.symmetric) == (axes, symmetric)
    if axes == 1:
        assert abs(shape.round_axes[0] @ POSE[:, 1]) > 0.999


def test_a_view_undoes_a_fisheye():
    distortion, direction = np.array([-0.05, 0.02, 0.0, 0.0]), np.array([0.7, 0.3, 1.0])
    turn = aimed_at(direction)
    spot = np.array([[[30 / 500, -20 / 500, 1.0]]]) @ turn
    x, y = cv2.fisheye.projectPoints(spot, np.zeros(3), np.zeros(3), MATRIX, distortion)[0].ravel()
    rows, columns = np.indices((480, 640))
    blot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18)
    frame = Frame(np.dstack([blot] * 3).round().astype(np.uint8), Lens(MATRIX, distortion, (640, 480), True))
    picture, inside = frame.cut(turn, 500.0, 224)
    moments = cv2.moments(picture[..., 0])
    assert np.allclose(np.array([moments["m10"], moments["m01"]]) / moments["m00"], [142, 92], atol=0.1)
    assert inside[112, 112] and not frame.cut(aimed_at(np.array([1.1, 0, 1])), 500.0, 224)[1][112, -1]


def test_the_outline_of_a_ball_is_where_its_cone_meets_the_picture():
    lens = Lens(MATRIX, np.array([-0.3, 0.1, 0, 0, 0]), (640, 480))
    centre = np.array([120.0, 60.0, 300.0])
    (line,) = outline_pixels(shape_of(mesh_of(trimesh.creation.icosphere(4, 40))), lens, np.eye(3), centre)
    assert np.allclose(length(np.cross(lens.rays(line), centre)), 40, atol=0.4)


def test_the_solver_finds_the_pose_among_wrong_measurements():
    rng = np.random.default_rng(0)
    rows, angles = np.zeros((300, solver.COLUMNS)), rng.uniform(0, 2 * np.pi, 300)
    rows[:, :3], rows[:, 3], rows[:, 4] = rng.uniform(-0.6, 0.6, (300, 3)), np.cos(angles), np.sin(angles)
    placed = rows[:, :3] @ POSE[:, :3].T + POSE[:, 3]
    right = 400 * (rows[:, 3:5] * placed[:, :2]).sum(axis=1) / placed[:, 2]
    rows[:, solver.PLACE : solver.BELIEF] = right[:, None] + rng.uniform(-15, 15, (300, 3))
    rows[100:, solver.PLACE + 1] = right[100:]
    rows[:, solver.BELIEF :] = 1
    start = stepped(POSE, np.array([0.04, -0.03, 0.03, 0.03, -0.02, 0.1]))
    assert apart(solver.solve(rows, start, 400.0, 5.0, 0.7, np.ones(6))[0], POSE) < 0.01


def test_a_turn_of_the_head_is_carried_on_exactly():
    head = Rotation.from_rotvec(np.cross(POSE[:, 3], [0.03, 0.01, 0])).as_matrix()
    motion = motion_between(POSE, head @ POSE)
    assert np.allclose(motion[3:], 0, atol=1e-6)
    assert np.allclose(moved(POSE, 2 * motion), head @ head @ POSE, atol=1e-6)


def test_smoothing_quiets_what_is_measured_badly_and_keeps_a_jerk():
    rng, time_s = np.random.default_rng(1), np.arange(90) / 30
    sigmas = np.array([0.02, 0.02, 0.002, 0.001, 0.001, 0.05])
    path = np.outer(time_s, [0.3, 0, 0, 0.1, 0, 0.2])
    path[45:, 3] += 0.5
    truth = np.array([stepped(POSE, step) for step in path])
    noisy = np.array([stepped(pose, rng.normal(0, sigmas)) for pose in truth])
    smooth = smoothed(time_s, noisy, np.tile(np.diag(sigmas**-2.0), (90, 1, 1)))
    assert np.std((smooth - truth)[:, 2, 3]) < 0.7 * np.std((noisy - truth)[:, 2, 3])
    assert np.abs(smooth - truth)[:, 0, 3].max() < 0.005


def test_frames_come_right_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr("gazecast.analysis.tracking.pose.outline.frames._KEPT_BYTES", 0)
    pictures = (np.full((32, 48, 3), 2 * number, np.uint8) for number in range(120))
    write_colour_video(tmp_path / "greys.mp4", pictures, (48, 32), 30)
    video = lone_video(tmp_path / "greys.mp4")[0]
    expected = [picture for _, picture in video.frames(range(120), colour=True)]
    with contextlib.closing(Frames(video, Lens(MATRIX, np.zeros(4)), range(10, 115))) as frames:
        for index in [*range(50, 70), *range(69, 5, -1), 104, 0, *range(20, 100, 9)]:
            assert np.array_equal(frames(index).reduced(48), expected[10 + index])


@pytest.mark.parametrize(
    "damage",
    [{"version": np.array(2)}, {"colours": np.zeros(5)}, {"means": np.full(4, np.nan)}, {"greys": None}],
)
def test_a_damaged_look_is_refused(damage):
    with pytest.raises(GazecastError, match="damaged, or from another version"):
        LearnedLook.from_arrays(LearnedLook().arrays() | damage)
