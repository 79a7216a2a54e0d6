"""AprilTags either way up, and the pose tables of Pupil Labs' tools."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pupil_files import ticks_ns, write_film, write_neon_player_export
from scipy.spatial.transform import Rotation
from tracker_files import write_angles, write_csv

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.tracking.pose.marker_pose import marker_poses, pose_in_picture
from gazecast.analysis.tracking.pose.markers import SHEET_CENTRES, Layout, read_layout
from gazecast.analysis.tracking.pose.pose_table import find_pose_table, read_poses
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.common import read_lens
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo, VideoPart

LENS = Lens(raw_video.CAMERA_MATRIX, raw_video.DISTORTION, raw_video.SIZE_PX)
SHEET = Layout.sheet("tag36h11", 40)
HEAD, EYE_MM = Rotation.from_euler("xy", [170, 12], degrees=True).as_matrix(), np.array([100.0, 200, 500])


def sheet_table(path, ids, **more):
    x, y = np.array(SHEET_CENTRES)[ids].T
    columns = {name: [value] * len(ids) for name, value in more.items()}
    return read_layout(write_csv(path, id=ids, x=x, y=y, z=0 * x, **columns), "tag36h11", 40)


def cards(ids, official):
    """Official pictures are OpenCV's turned by 180°, as AprilTag's own detector reads them."""
    made = [raw_video.rig_card(number, np.array([*SHEET_CENTRES[number], 0.0])) for number in ids]
    return [
        raw_video.Card(card.picture[::-1, ::-1].copy(), card.corner) if official else card for card in made
    ]


@pytest.mark.parametrize("ids", [[3], [0, 6], [0, 2, 5, 7]])
@pytest.mark.parametrize("official", [True, False])
def test_tags_give_the_pose_whoever_drew_them(tmp_path, ids, official):
    picture = raw_video.render(HEAD, EYE_MM, cards(ids, official), None)
    for rot_z in (0, 180):
        rotation, shift = pose_in_picture(picture, sheet_table(tmp_path / "m.csv", ids, rot_z=rot_z), LENS)
        assert np.linalg.norm(-shift @ rotation - EYE_MM) < 25


@pytest.mark.parametrize("official", [True, False])
def test_a_lone_tag_on_the_table_has_the_observer_in_front(tmp_path, official):
    lying = Rotation.from_euler("x", -90, degrees=True).as_matrix()
    layout = read_layout(
        write_csv(tmp_path / "m.csv", id=[3], x=[-35], y=[0], z=[-150], rot_x=[-90]), "tag36h11", 40
    )
    rotation, shift = pose_in_picture(
        raw_video.render(HEAD, EYE_MM, cards([3], official), None), layout, LENS
    )
    assert np.linalg.norm(-shift @ rotation - lying @ EYE_MM) < 25


def test_two_tags_settle_the_frames_that_show_one_even_upside_down(tmp_path):
    rolled = HEAD @ np.diag([-1.0, -1, 1])
    pictures = [raw_video.render(rolled, EYE_MM, cards(ids, False), None) for ids in ([3], [3], [3, 6])]
    video = SceneVideo((VideoPart(write_film(tmp_path / "a.mp4", pictures), np.arange(3.0)),))
    (track,) = marker_poses(video, LENS, [(sheet_table(tmp_path / "m.csv", [3, 6]), 0, 0.1)])
    assert len(track) == 2 and np.linalg.norm(track.positions - EYE_MM, axis=1).max() < 25


@pytest.mark.parametrize(("rows", "rot_z", "most_deg"), [(12, 0, 1), (12, 180, 1), (1, 0, 3)])
def test_a_real_board_of_official_tags(data, tmp_path, rows, rot_z, most_deg):
    folder = data / "videos" / "table"
    header, *lines = (folder / "markers.csv").read_text().splitlines()
    (path := tmp_path / "m.csv").write_text(
        "\n".join([f"{header},rot_z", *(f"{line},{rot_z}" for line in lines[:rows])])
    )
    video = SceneVideo((VideoPart(folder / "video.mp4", np.arange(99) / 10),))
    (track,) = marker_poses(
        video, read_lens(folder / "scene_camera.json"), [(read_layout(path, "tag36h11", 40), 0, 6)]
    )
    assert len(track) > 50 and (track.rotations[:, 1, 1] < 0).all()  # The head is upright.
    # The dragon stands still, so its reference poses must put it at one place on the stage.
    seen = read_table(folder / "dragon_poses.csv").numbers("translation_x", "translation_y", "translation_z")
    seen = seen[np.round(track.time_s * 10).astype(int)]
    places = np.einsum("nij,nj->ni", track.rotations, seen) + track.positions
    sights = np.median(places, axis=0) - track.positions
    assert np.median(angle_deg(sights, places - track.positions)) < most_deg


def test_a_column_that_would_move_a_marker_is_never_passed_over(tmp_path):
    layout = sheet_table(tmp_path / "m.csv", [0], **{"Size [mm]": 80, "note": "left"})
    assert np.ptp(layout.corners[0, :, 0]) == 80
    with pytest.raises(FileError, match="'rotation_z' would be left unused"):
        sheet_table(tmp_path / "m.csv", [0], rotation_z=90)


def write_head_poses(folder, ids, official, time=("timestamp", 1.0)):
    """Pupil's model, from the bottom left corner of the last tag as AprilTag's detector sees it."""
    square = np.array([[-20.0, -20, 0], [20, -20, 0], [20, 20, 0], [-20, 20, 0]])
    axes = np.eye(3) if official else np.diag([-1.0, -1, 1])
    corners = np.pad(np.array(SHEET_CENTRES)[ids], ((0, 0), (0, 1)))[:, None] + square @ axes
    origin = corners[-1, 0]
    names = [f"vert_{corner}_{axis}" for corner in range(4) for axis in "xyz"]
    model = ((corners - origin) @ axes / 40).reshape(-1, 12)
    write_csv(folder / "head_pose_tracker_model.csv", marker_id=ids, **dict(zip(names, model.T, strict=True)))
    values = [*Rotation.from_matrix(axes @ HEAD).as_rotvec(), *((EYE_MM - origin) @ axes / 40)]
    names = [f"{kind}_{axis}" for kind in ("rotation", "translation") for axis in "xyz"]
    columns = {name: [value] for name, value in [time, *zip(names, values, strict=True)]}
    return write_csv(folder / "head_pose_tracker_poses.csv", **columns)


@pytest.mark.parametrize("ids", [[4], [0, 1], [0, 1, 2], [0, 3, 7]])
@pytest.mark.parametrize(("official", "stage"), [(False, "sheet"), (False, "table"), (True, "table")])
def test_pupils_model_is_laid_onto_the_stage_either_way_up(tmp_path, ids, official, stage):
    recording = read_recording(write_angles(tmp_path / "a.csv"))
    layout = SHEET if stage == "sheet" else sheet_table(tmp_path / "m.csv", ids)
    track = read_poses(write_head_poses(tmp_path, ids, official), recording, layout, 40, "auto")
    np.testing.assert_allclose(track.positions[0], EYE_MM, atol=1e-6)
    np.testing.assert_allclose(track.rotations[0], HEAD, atol=1e-6)


def test_a_model_that_is_not_the_stages(tmp_path):
    recording = read_recording(write_neon_player_export(tmp_path))
    path = write_head_poses(tmp_path, [3, 4], True, ("timestamp [ns]", ticks_ns(1.0)))
    assert find_pose_table(tmp_path) == path and not read_recording(tmp_path).unused
    track = read_poses(path, recording, Layout.single("tag36h11", 99, 40), 40, "auto")
    np.testing.assert_allclose(
        [*track.time_s, *track.positions[0]], [1, *(EYE_MM - [-55, 130, 0])], atol=1e-6
    )
    with pytest.raises(FileError, match="do not lie as the stage's table says"):
        read_poses(path, recording, sheet_table(tmp_path / "m.csv", [3, 4]), 100, "auto")


def write_aligned_poses(folder, per_mm, **changes):
    """A head 200 mm above the tag and 500 mm before it, turned 10° to the right. y is down, and z into the wall."""
    turn = dict(
        zip(
            [f"rotation_{axis}" for axis in "xyzw"],
            [0, np.sin(np.radians(5)), 0, np.cos(np.radians(5))],
            strict=True,
        )
    )
    place = {"translation_x": 100 * per_mm, "translation_y": -200 * per_mm, "translation_z": -500 * per_mm}
    row = {"start_timestamp": 2.0, "end_timestamp": 2.03} | place | turn | changes
    return write_csv(
        folder / "aligned_poses.csv", **{name: [value] for name, value in row.items() if value is not None}
    )


def test_tag_aligners_axes_units_and_clock(tmp_path):
    write_neon_player_export(tmp_path)
    write_csv(tmp_path / "events.csv", **{"timestamp [ns]": ticks_ns([-0.7]), "name": ["recording.begin"]})
    recording = read_recording(tmp_path)
    for per_mm, unit in ((0.001, "auto"), (0.1, "cm"), (1, "mm")):
        track = read_poses(
            path := write_aligned_poses(tmp_path, per_mm), recording, SHEET, None, "auto", unit
        )
        np.testing.assert_allclose([*track.time_s, *track.positions[0]], [1.3, *EYE_MM])
        forward, down = track.rotations[0, :, 2], track.rotations[0, :, 1]
        np.testing.assert_allclose([forward, down], [[0.1736, 0, -0.9848], [0, -1, 0]], atol=1e-4)
    assert find_pose_table(tmp_path / "gaze.csv") == path
    with pytest.raises(FileError, match="set pose_unit"):
        read_poses(path, recording, SHEET, None, "auto")
    header, row = path.read_text().splitlines()
    path.write_text(re.sub(r"(translation_.)", r"\1 [mm]", header) + "\n" + row)
    np.testing.assert_allclose(read_poses(path, recording, SHEET, None, "auto").positions[0], EYE_MM)
    with pytest.raises(FileError, match="scale is arbitrary"):
        read_poses(write_aligned_poses(tmp_path, 1, rotation_w=None), recording, SHEET, None, "auto")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("poses")
    write_head_poses(folder, [0, 1], True)
    write_aligned_poses(folder, 0.001)
    sheet_table(folder / "markers.csv", [0, 1], size=40, rot_z=0)
    return folder, sorted(folder.iterdir()), read_recording(write_angles(folder / "a.csv"))


@given(
    st.integers(0, 3),
    st.integers(0, 99),
    st.sampled_from(["", "0", "-1", "1e300", "nan", "x", "40", "1e-300"]),
)
def test_any_cell_of_the_tables_gives_rotations_or_a_message(tables, which, cell, text):
    folder, files, recording = tables
    header, body = (whole := files[which].read_text()).split("\n", 1)
    rows = [row.split(",") for row in body.splitlines()]
    rows[cell % len(rows)][cell // len(rows) % len(rows[0])] = text
    files[which].write_text("\n".join([header, *map(",".join, rows)]))
    try:
        for name in ("aligned_poses.csv", "head_pose_tracker_poses.csv"):
            with contextlib.suppress(FileError):
                stage = read_layout(folder / "markers.csv", "tag36h11", 40)
                track = read_poses(folder / name, recording, stage, 40, "auto")
                np.testing.assert_allclose(np.linalg.det(track.rotations), 1)
    finally:
        files[which].write_text(whole)
