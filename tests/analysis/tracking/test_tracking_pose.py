import re

import av
import cv2
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.spatial.transform import Rotation
from tracker_files import write_angles, write_csv

from gazecast.analysis.core.arrays import angle_deg, unit
from gazecast.analysis.core.errors import FileError, NotComputable
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.poses import PoseTrack, to_head
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.demo import sculpt
from gazecast.analysis.tracking.pose.marker_finder import MarkerFinder
from gazecast.analysis.tracking.pose.marker_pose import follow, pose_in_picture, solve_poses, without_flips
from gazecast.analysis.tracking.pose.markers import RIG_FIRST_ID, Layout, dictionary, read_layout
from gazecast.analysis.tracking.pose.placing import Match, fit_placement, standing
from gazecast.analysis.tracking.pose.pose_table import read_poses
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import FrameCursor, SceneVideo, VideoPart
from gazecast.viewer.export.marker_sheets import PAPER_MM, marker_pages

LENS = Lens(raw_video.CAMERA_MATRIX, raw_video.DISTORTION, raw_video.SIZE_PX)
SHEET = Layout.sheet("tag36h11", 40)
OBJECT = np.array([0.0, 60, 100])


def turn(x=0.0, y=0.0, z=0.0):
    return Rotation.from_euler("xyz", [x, y, z], degrees=True).as_matrix()


def flat_corners(layout, rotation, position):
    seen = (layout.corners - position) @ rotation
    return seen[..., :2] / seen[..., 2:]


def test_following_survives_jerks_occlusion_and_loss():
    yaws = np.append(np.linspace(-3, 3, 8), [24, 24.5, 25, 25, 25, -20, -20.2])
    rotations, position = [turn(174, yaw, yaw / 3) for yaw in yaws], np.array([40.0, 150, 700])
    frames = [raw_video.render(rotation, position, [raw_video.stage_card()], None) for rotation in rotations]
    frames[4][:, :660] = 90
    frames[11][:] = 128
    found = follow(enumerate(frames), SHEET, LENS)
    assert found["frames"].tolist() == [n for n in range(len(frames)) if n != 11]
    track = without_flips(found["frames"] / 30, found["poses"])
    truth = [(OBJECT - position) @ rotations[number] for number in found["frames"]]
    assert angle_deg(to_head(track.rotations, track.positions, OBJECT), np.array(truth)).max() < 0.05


def test_a_moved_marker_is_outvoted_and_a_wrong_layout_gives_no_pose():
    rotation, position = turn(170, 12), np.array([100.0, 200, 700])
    corners = flat_corners(SHEET, rotation, position)
    corners[3] += 0.02
    best = solve_poses(SHEET, corners, 800)[0]
    np.testing.assert_allclose(-best[3:6] @ cv2.Rodrigues(best[:3])[0], position, atol=0.01)
    assert np.isinf(solve_poses(SHEET, corners[[0, 3, 6, 1, 4, 7, 2, 5]], 800)).all()


def test_a_small_single_marker_does_not_flip():
    rng, marker = np.random.default_rng(0), Layout.single("tag36h11", 0, 40)
    rotation = turn(180, 22)
    exact = flat_corners(marker, rotation, -650 * rotation[:, 2])
    pairs = np.array(
        [solve_poses(marker, exact + rng.normal(0, 0.35 / 800, exact.shape), 800) for _ in range(120)]
    )
    alone = Rotation.from_rotvec(pairs[:, 0, :3]).as_matrix()[:, 2]
    assert (angle_deg(alone, rotation[:, 2]) > 25).sum() >= 5
    assert angle_deg(without_flips(np.arange(120) / 30, pairs).rotations[..., 2], rotation[:, 2]).max() < 15


def test_short_losses_are_bridged_and_long_ones_are_not():
    time_s = np.array([0, 0.1, 0.2, 0.6, 0.7, 2.0, 2.1])
    track = PoseTrack(time_s, np.array([turn(y=175 + 20 * t) for t in time_s]), np.outer(time_s, [10, 0, 0]))
    rotations, positions = track.at(np.array([0.4, 0.65, 1.3, -1, 2.11]), 0.5)
    np.testing.assert_allclose(positions[:, 0], [4, 6.5, np.nan, np.nan, 21])
    np.testing.assert_allclose(rotations[0], turn(y=183), atol=1e-6)


def test_pupils_head_poses_are_in_marker_sides_from_any_origin(tmp_path):
    recording = read_recording(write_angles(tmp_path / "a.csv", np.arange(600) / 200 + 500))
    rotation, position = turn(170, 12), np.array([100.0, 200, 700])
    tilt, origin = turn(z=180), SHEET.corners[5, 1]
    model = ((SHEET.corners - origin) @ tilt / 40).reshape(8, 12)
    names = [f"vert_{corner}_{axis}" for corner in range(4) for axis in "xyz"]
    write_csv(
        tmp_path / "head_pose_tracker_model.csv",
        marker_id=SHEET.ids,
        **dict(zip(names, model.T, strict=True)),
    )
    values = [501.0, *Rotation.from_matrix(tilt.T @ rotation).as_rotvec(), *((position - origin) @ tilt / 40)]
    names = ["timestamp", *(f"{kind}_{axis}" for kind in ("rotation", "translation") for axis in "xyz")]
    path = write_csv(
        tmp_path / "head_pose_tracker_poses.csv", **{n: [v] for n, v in zip(names, values, strict=True)}
    )
    with pytest.raises(FileError, match="marker_mm"):
        read_poses(path, recording, SHEET, None, "auto")
    track = read_poses(path, recording, SHEET, 40, "auto")
    assert track.time_s.tolist() == [1.0]
    np.testing.assert_allclose(track.positions[0], position, atol=1e-6)
    np.testing.assert_allclose(track.rotations[0], rotation, atol=1e-9)


def test_a_table_lays_out_markers_in_space(tmp_path):
    path = write_csv(
        tmp_path / "m.csv", id=[4, 9], x=[0, 100], y=[0, 0], z=[0, 50], size=[40, 60], rot_y=[0, -90]
    )
    layout = read_layout(path, "aruco4x4", 40)
    np.testing.assert_allclose(layout.corners[1, 0], [100, 30, 20], atol=1e-9)
    pose = solve_poses(layout, flat_corners(layout, turn(180, -30), np.array([-300.0, 0, 500])), 800)[0]
    np.testing.assert_allclose(-pose[3:6] @ cv2.Rodrigues(pose[:3])[0], [-300, 0, 500], atol=0.01)
    with pytest.raises(FileError, match="line 3: marker 4 is listed twice"):
        read_layout(write_csv(path, id=[4, 4], x=[0, 1], y=[0, 0], z=[0, 0]), "aruco4x4", 40)


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".mp4", "libx264"), (".mkv", "mpeg4"), (".avi", "mjpeg"), (".mjpeg", "mjpeg")]
)
def test_frames_are_found_by_number_across_files(tmp_path, suffix, codec):
    parts = []
    for part in range(2):
        with av.open(str(path := tmp_path / f"{part}{suffix}"), "w") as container:
            stream = container.add_stream(codec, 30, {"g": "8", "qmax": "2"})
            stream.width, stream.height, stream.pix_fmt = (
                72,
                48,
                "yuvj420p" if codec == "mjpeg" else "yuv420p",
            )
            for number in range(20):
                picture = np.full((48, 72, 3), 6 * (20 * part + number), np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
        parts.append(VideoPart(path, np.arange(20.0) + 20 * part))
    video = SceneVideo(tuple(parts))
    cursor, wanted = FrameCursor(video), [13, 14, 22, 3, 39, 39]
    assert [round(cursor.picture(number).mean() / 6) for number in wanted] == wanted
    assert [(number, grey.shape) for number, grey in video.frames(range(18, 22))] == [
        (n, (48, 72)) for n in range(18, 22)
    ]


@pytest.mark.parametrize(("family", "side_mm", "paper"), [("tag36h11", 40, "letter"), ("aruco4x4", 56, "a3")])
def test_the_printed_sheets_are_true_to_scale(gazecast, tmp_path, family, side_mm, paper):
    gazecast(
        "markers", "-o", tmp_path / "m.pdf", "--family", family, "--marker-mm", side_mm, "--paper", paper
    )
    boxes = re.findall(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) \]", (tmp_path / "m.pdf").read_bytes())
    np.testing.assert_allclose(np.array(boxes, float) * 25.4 / 72, [PAPER_MM[paper]] * 3, atol=0.01)
    pictures = []
    for page in marker_pages(family, side_mm, paper):
        page.set_dpi(3 * 25.4)
        (canvas := FigureCanvasAgg(page)).draw()
        pictures.append(cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2GRAY))
    metres, sheet = Lens(np.diag([3000.0, 3000, 1]), np.zeros(0)), Layout.sheet(family, side_mm)
    measured = MarkerFinder(sheet, metres).search(pictures[0]) * [1000, -1000] - sheet.corners[..., :2]
    assert np.ptp(measured.reshape(-1, 2), axis=0).max() < 0.15
    cards = [
        cv2.aruco.ArucoDetector(dictionary(family)).detectMarkers(picture)[1] for picture in pictures[1:]
    ]
    assert sorted(np.ravel(cards)) == list(range(RIG_FIRST_ID, RIG_FIRST_ID + 12))
    with pytest.raises(SystemExit, match="must be 15 to"):
        gazecast("markers", "-o", tmp_path / "big.pdf", "--marker-mm", 80)


@pytest.mark.parametrize(("on_table", "count", "tilt"), [(True, 2, 0), (True, 5, 0), (False, 5, 25)])
def test_matched_points_place_a_mesh(on_table, count, tilt):
    mesh, camera = sculpt("cat", 4).mesh, np.array([30.0, 250, 800])
    truth = standing(mesh, (tilt, 40 + 30 * (count - 2), 0), 0.8, 25, 140)
    points = mesh.vertices[
        [np.argmax(mesh.vertices @ way) for way in ([1, 0, 0], [-1, 2, 0], [0, 0, 1], [-1, 0, 0], [0, 0, -1])]
    ]
    matches = [Match(point, camera, unit(truth.to_world(point) - camera)) for point in points[:count]]
    fitted, error_deg = fit_placement(matches, Placement(scale=0.8), on_table=mesh if on_table else None)
    assert error_deg < 1e-3
    np.testing.assert_allclose(fitted.to_world(mesh.vertices), truth.to_world(mesh.vertices), atol=0.1)
    with pytest.raises(NotComputable, match="at least"):
        fit_placement(matches[:1], truth)


def test_real_tags_are_all_found_and_no_further_off_than_opencv(data):
    lens, errors = Lens(np.array([[329.873, 0, 528], [0, 332.946, 396], [0, 0, 1]]), np.zeros(0)), []
    for path in (data / "markers").glob("rotation_*.png"):
        rotation, _ = pose_in_picture(cv2.imread(str(path), 0), Layout.single("tag36h11", 76, 65), lens)
        errors.append(
            abs(np.degrees(np.arctan2(rotation[0, 2], -rotation[2, 2])) - int(path.stem.split("_")[1]))
        )
    assert len(errors) == 8 and np.mean(errors) < 3.2
