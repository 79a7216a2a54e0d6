import json
import shutil

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracker_files import (
    MATRIX,
    PLACES_DEG,
    RATIONAL,
    assert_scanpath,
    pixels,
    pupil_gaze,
    rays,
    scanpath,
    write_angles,
    write_csv,
    write_intrinsics,
    write_neon,
    write_pldata,
    write_tobii,
)

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.tracking.eye.detection import detect_fixations
from gazecast.analysis.tracking.readers import find_recordings, is_recording, read_recording
from gazecast.analysis.tracking.readers.columns import read_columns, write_columns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.recording.clock import Clock
from gazecast.analysis.tracking.recording.lens import Lens

LENSES = {
    "radial": (np.array([-0.3, 0.11, 0.001, -0.002, -0.015]), False),
    "rational": (RATIONAL, False),
    "fisheye": (np.array([-0.14, 0.025, -0.21, 0.23]), True),
    "ideal fisheye": (np.zeros(4), True),
}


@pytest.mark.parametrize("kind", LENSES)
def test_lenses_agree_with_opencv_both_ways(kind):
    directions = rays(np.random.default_rng(0).uniform((-44, -26), (44, 26), (500, 2)))
    lens, truth = Lens(MATRIX, LENSES[kind][0], None, LENSES[kind][1]), pixels(directions, *LENSES[kind])
    assert lens.kind == kind.split()[-1]
    np.testing.assert_allclose(lens.project(directions), truth, atol=1e-6)
    assert angle_deg(lens.rays(truth), directions).max() < 1e-3
    assert np.isnan(lens.project(-directions)).all()


@pytest.mark.parametrize("kind", LENSES)
def test_pupil_2d_gaze_has_y_up_and_goes_through_the_lens(tmp_path, kind):
    distortion, fisheye = LENSES[kind]
    write_pldata(tmp_path, "gaze", pupil_gaze(None, False, distortion, fisheye))
    with pytest.raises(FileError, match=r"world\.intrinsics"):
        read_recording(tmp_path)
    write_intrinsics(tmp_path, distortion, "fisheye" if fisheye else "radial")
    assert_scanpath(read_recording(tmp_path))


@pytest.mark.parametrize("jump_s", [0, -2.0, -5000, 3600, 1.6e9])
@pytest.mark.parametrize("start_s", [-1.2, 322066.4])
def test_time_runs_on_across_a_jump_and_events_follow_it(tmp_path, start_s, jump_s):
    time_s = scanpath()[0]
    own = start_s + time_s + jump_s * (time_s >= 2.25)
    write_pldata(tmp_path, "gaze", pupil_gaze(own))
    write_pldata(tmp_path, "annotation", [{"label": "x", "timestamp": own[row]} for row in (20, 400, 500)])
    recording = read_recording(tmp_path)
    assert_scanpath(recording)
    np.testing.assert_allclose([event.time_s for event in recording.events], [0.1, 2.0, 2.5], atol=1e-3)
    assert any("clock jumps" in remark for remark in recording.remarks()) == bool(jump_s)


def _swapped_neighbours(rows):
    return rows.reshape(-1, 2)[:, ::-1].ravel()


def _one_row_early(rows):
    return np.insert(np.delete(rows, 550), 40, 550)


@pytest.mark.parametrize(
    "order",
    [
        _swapped_neighbours,
        _one_row_early,
        lambda rows: np.repeat(rows, 2),
        lambda rows: rows[::-1],
        lambda rows: np.roll(rows, 250),
        lambda rows: np.random.default_rng(0).permutation(rows),
    ],
)
def test_repeated_and_disordered_samples_give_the_same_fixations(tmp_path, order):
    samples = pupil_gaze()
    write_pldata(tmp_path, "gaze", [samples[row] for row in order(np.arange(len(samples)))])
    recording = read_recording(tmp_path)
    assert len(recording.gaze) == len(samples)
    assert_scanpath(recording)


@pytest.mark.parametrize("row", [0, 330, 599])
@pytest.mark.parametrize("stray", [0.0, 1e12, np.nan])
def test_a_stray_time_is_dropped_and_named(tmp_path, row, stray):
    time_s = scanpath()[0] + 5000
    time_s[row] = stray
    recording = read_recording(write_angles(tmp_path / "a.csv", time_s))
    assert recording.gaze.dropped == {"no valid time": 1}
    assert_scanpath(recording)


def test_a_long_gap_is_no_jump_while_the_video_runs():
    ticks = np.append(np.arange(0, 5, 0.01), np.arange(100, 105, 0.01))
    assert len(Clock.of(ticks).jumps_s) == 1
    np.testing.assert_allclose(Clock.of(ticks, 1.0, np.arange(0, 105, 0.033)).seconds(ticks), ticks)


@given(st.lists(st.floats(1, 1e6).map(lambda size: -size) | st.floats(61, 1e6), max_size=4))
def test_any_jumps_leave_a_steady_time_line(jumps):
    steady = np.arange(1000) / 100
    ticks = steady + np.repeat(np.cumsum([0, *jumps, *[0] * (4 - len(jumps))]), 200)
    if not any(
        abs(jump + 2 * count) < 0.05 for jump in jumps for count in range(2, 6)
    ):  # Else: swapped blocks.
        np.testing.assert_allclose(Clock.of(ticks).seconds(ticks), steady, atol=1e-6)


def test_points_behind_the_camera_and_doubtful_samples(tmp_path):
    samples = pupil_gaze()
    for sample in samples[100:200]:
        sample["gaze_point_3d"] = [-value for value in sample["gaze_point_3d"]]
    for sample in samples[240:248]:
        sample |= {"confidence": 0.5, "gaze_point_3d": [300, 300, 300]}
    samples[340]["gaze_point_3d"] = [18, 15, -24]
    write_pldata(tmp_path, "gaze", samples)
    recording = read_recording(tmp_path)
    assert_scanpath(recording)
    assert recording.gaze.dropped == {"low confidence": 8, "the gaze point lies at the camera": 1}
    assert "100 gaze points behind the camera" in " ".join(recording.remarks())
    assert recording.video is None and "no scene video" in " ".join(recording.remarks())


def test_2d_and_3d_rows_count_once_and_a_missing_eye_is_left_out(tmp_path):
    rows = [
        {"timestamp": t / 100, "id": eye, "confidence": 1.0 - eye, "method": method, "norm_pos": [x, 0.5]}
        for t in range(50)
        for eye in (0, 1)
        for method, x in (("pye3d 0.3.0", 0.9), ("2d c++", 0.2))
    ]
    write_pldata(tmp_path, "pupil", rows)
    write_pldata(tmp_path, "gaze", [])
    recording = read_recording(tmp_path)
    assert recording.gaze is None and list(recording.pupils) == ["right"]
    assert recording.pupils["right"].values.tolist() == [[0.2, 0.5]] * 50


def test_empty_cut_and_damaged_streams(tmp_path):
    write_pldata(tmp_path, "gaze", [])
    with pytest.raises(FileError, match="empty"):
        read_recording(tmp_path)
    write_pldata(tmp_path, "gaze", pupil_gaze())
    whole = (tmp_path / "gaze.pldata").read_bytes()
    (tmp_path / "gaze.pldata").write_bytes(whole[:-20])
    (tmp_path / "annotation.pldata").write_bytes(b"\xc1junk")
    (tmp_path / "world.mp4").write_bytes(b"not a video")
    np.save(tmp_path / "world_timestamps.npy", np.arange(5.0))
    recording = read_recording(tmp_path)
    assert_scanpath(recording)
    for cause in ("breaks off", "annotation.pldata was left out", "world.mp4 was left out"):
        assert cause in " ".join(recording.remarks())
    (tmp_path / "gaze.pldata").write_bytes(b"\xc1" + whole)
    with pytest.raises(FileError, match=r"gaze\.pldata: it is damaged"):
        read_recording(tmp_path)


@pytest.mark.parametrize("content", [b"\x80\x02}q\x00.", b"(dp0\n."])
def test_a_pickle_is_refused_with_the_way_to_convert_it(tmp_path, content):
    (tmp_path / "pupil_data").write_bytes(content)
    with pytest.raises(FileError, match=r"pickle.*Pupil Player"):
        read_recording(tmp_path)


def test_the_single_file_of_older_versions(tmp_path):
    (tmp_path / "pupil_data").write_bytes(
        msgpack.packb({"gaze_positions": pupil_gaze(), "notifications": []})
    )
    assert_scanpath(read_recording(tmp_path))


@pytest.mark.parametrize("time_name", ["gaze_timestamp", "timestamp", "world_timestamp"])
def test_pupil_exports_with_old_and_new_headers(tmp_path, time_name):
    time_s, directions = scanpath()
    points = {f"gaze_point_3d_{axis}": 400 * values for axis, values in zip("xyz", directions.T, strict=True)}
    ones = np.ones(len(time_s))
    path = write_csv(
        tmp_path / "gaze_positions.csv",
        **{time_name: time_s - 1, "index": ones, "confidence": ones, "norm_pos_x": ones, "norm_pos_y": ones},
        **points,
    )
    assert_scanpath(read_recording(tmp_path))
    assert_scanpath(read_recording(path.rename(tmp_path / "renamed.csv")))


@pytest.mark.parametrize("parts", [1, 12])
def test_neon_in_parts_keeps_every_nanosecond(tmp_path, parts):
    ticks = write_neon(tmp_path / "neon", parts)
    (tmp_path / "neon" / "event.txt").write_text("owl\n")
    ticks[[300]].tofile(tmp_path / "neon" / "event.time")
    np.repeat([0, 255], [3, 47]).astype("u1").tofile(tmp_path / "neon" / "worn ps1.raw")
    recording = read_recording(tmp_path / "neon")
    assert_scanpath(recording)
    np.testing.assert_allclose(recording.gaze.time_s, scanpath()[0], atol=1e-12)
    assert recording.gaze.dropped == {"the glasses were not worn": 3}
    assert (recording.events[0].label, recording.events[0].time_s) == ("owl", pytest.approx(1.5))


@pytest.mark.parametrize("key", ["dist_coefs", "distortion_coefficients"])
def test_cloud_export_in_pixels(tmp_path, key):
    time_s, directions = scanpath()
    x, y = pixels(directions).T
    ticks = 1_685_088_813_175_076_015 + np.round(time_s * 1e9).astype(np.int64)
    blinks = np.where((time_s > 0.2) & (time_s < 0.23), "1", "")
    write_csv(
        tmp_path / "gaze.csv",
        **{"timestamp [ns]": ticks, "gaze x [px]": x, "gaze y [px]": y, "blink id": blinks},
    )
    (tmp_path / "scene_camera.json").write_text(
        json.dumps({"camera_matrix": MATRIX.tolist(), key: [RATIONAL.tolist()]})
    )
    recording = read_recording(tmp_path)
    assert_scanpath(recording)
    assert recording.gaze.dropped == {"a blink": 5}


@pytest.mark.parametrize("eyes", [("eyeleft", "eyeright"), ("eyeright",)])
def test_tobii_is_turned_into_the_cameras_frame(tmp_path, eyes):
    write_tobii(tmp_path / "g3", eyes)
    recording = read_recording(tmp_path / "g3" / "gazedata.gz")
    assert_scanpath(recording)
    assert recording.gaze.dropped == {"the tracker found no eye": 1}


def test_a_table_needs_its_units_and_a_saved_mapping_gives_them(tmp_path):
    time_s, _ = scanpath()
    x, y = np.radians(np.repeat(PLACES_DEG, 100, axis=0)).T
    path = write_csv(tmp_path / "log.csv", Clock=1000 * time_s, H=x, V=-y)
    with pytest.raises(FileError, match="not recognised"):
        read_recording(path)
    with pytest.raises(FileError, match="unit of 'Clock' is not stated"):
        read_recording(path, ReadOptions(columns=Columns(time="Clock", angles=("H", "V"))))
    mapping = Columns(time="Clock", time_unit="ms", angles=("H", "V"), angle_unit="rad", y_points="down")
    write_columns(tmp_path / "map.toml", mapping)
    assert_scanpath(read_recording(path, ReadOptions(columns=read_columns(tmp_path / "map.toml"))))
    (tmp_path / "map.toml").write_text("version = 2")
    with pytest.raises(FileError, match="format version 2"):
        read_columns(tmp_path / "map.toml")


def test_a_wink_is_no_saccade(tmp_path):
    x, y = np.repeat(PLACES_DEG, 100, axis=0).T
    left = np.where(np.arange(600) % 100 // 20 == 2, np.nan, x + 2)
    path = write_csv(
        tmp_path / "a.csv",
        time_s=scanpath()[0],
        left_x_deg=left,
        left_y_deg=y,
        right_x_deg=x - 2,
        right_y_deg=y,
    )
    np.testing.assert_allclose(
        detect_fixations(read_recording(path).gaze).table["x_deg", "y_deg"], PLACES_DEG, atol=0.05
    )


@pytest.mark.parametrize(("mirror", "flip"), [("z", [1, 1, -1]), ("x", [-1, 1, 1])])
def test_unity_head_poses_become_right_handed(tmp_path, mirror, flip):
    # In Unity, 90° about y faces +x, and 30° about x then looks down. The eye looks 45° to the right.
    columns = {
        "t_s": [0, 0.01],
        "dx": [1, 1],
        "dy": [0, 0],
        "dz": [1, 1],
        "rx": [30, 30],
        "ry": [90, 90],
        "rz": [0, 0],
    }
    path = write_csv(tmp_path / "vr.csv", **columns, px=[1, 1], py=[2, 2], pz=[3, 3])
    mapping = Columns(
        axes="right up forward",
        head_rotation=("rx", "ry", "rz"),
        head_position=("px", "py", "pz"),
        mirror=mirror,
    )
    recording = read_recording(path, ReadOptions(columns=mapping))
    expected = np.array([np.cos(np.pi / 6), -0.5, -1]) / np.sqrt(2)
    np.testing.assert_allclose(
        rotate(recording.poses.rotations, recording.gaze.values)[0], expected * flip, atol=1e-9
    )
    np.testing.assert_allclose(recording.poses.positions[0], np.multiply([1000, 2000, 3000], flip))
    assert np.linalg.det(recording.poses.rotations[0]) == pytest.approx(1)


def test_recordings_are_told_from_studies_and_found_below_a_folder(raw):
    assert not any(map(is_recording, [raw, raw / "meshes" / "cat.ply", raw / "study.toml", raw / "nothing"]))
    write_csv(raw / "recordings" / "sections.csv", id=[1])
    write_csv(raw / "recordings" / "p01" / "exports" / "000" / "gaze_positions.csv", id=[1])
    assert find_recordings(raw / "recordings") == [raw / "recordings" / "p01"]


@pytest.mark.parametrize(
    ("name", "samples", "vendor"),
    [
        ("pupil-core-monocular", 790, 0),
        ("pupil-core-calibration", 5125, 0),
        ("pupil-core-export", 2054, 36),
        ("neon-native", 1788, 23),
        ("pupil-cloud-export", 3385, 17),
        ("tobii-glasses-3", 6547, 0),
        ("vive-pro-eye.csv", 1518, 0),
    ],
)
def test_real_recordings(data, name, samples, vendor):
    recording = read_recording(data / "trackers" / name)
    assert len(recording.gaze) == samples
    assert (0 if recording.vendor_fixations is None else len(recording.vendor_fixations)) == vendor
    assert 1 < len(detect_fixations(recording.gaze)) / recording.duration_s < 4


def test_real_native_and_exported_copies_agree(data):
    folder = data / "trackers" / "pupil-core-monocular"
    native, export = read_recording(folder), read_recording(folder / "exports" / "000")
    lag_s = export.clock.start_s - native.clock.start_s
    for own, other in ((native.gaze, export.gaze), (native.pupils["right"], export.pupils["right"])):
        shared = own.between(other.time_s[0] + lag_s - 1e-6, other.time_s[-1] + lag_s + 1e-6)
        np.testing.assert_allclose(shared.time_s, other.time_s + lag_s, atol=1e-7)
        np.testing.assert_allclose(shared.values, other.values, atol=1e-9)
    ours, theirs = detect_fixations(native.gaze), detect_fixations(export.gaze)
    assert len(ours) == len(theirs)
    assert angle_deg(ours.directions, theirs.directions)[1:].max() < 0.1
    assert export.video.picture(100).shape == (720, 1280, 3)


def test_real_pixels_give_the_vendors_angles(data, tmp_path):
    folder = data / "trackers" / "pupil-cloud-export"
    shutil.copy(folder / "scene_camera.json", tmp_path)
    (tmp_path / "gaze.csv").write_text((folder / "gaze.csv").read_text().replace("azimuth", "other"))
    assert (
        np.nanmax(angle_deg(read_recording(tmp_path).gaze.values, read_recording(folder).gaze.values)) < 0.01
    )


def test_real_pupils_without_gaze_move_as_the_gaze_does(data, tmp_path):
    folder = data / "trackers" / "pupil-core-monocular"
    shutil.copy(folder / "pupil.pldata", tmp_path)
    for own, source in (
        (tmp_path, folder),
        (folder / "exports/000/pupil_positions.csv", folder / "exports/000"),
    ):
        rough, mapped = read_recording(own), read_recording(source).gaze
        assert (
            rough.gaze_is_rough
            and abs(len(detect_fixations(rough.gaze)) - len(detect_fixations(mapped))) <= 3
        )
        times_s = rough.gaze.time_s + rough.clock.start_s - read_recording(source).clock.start_s
        for axis in (0, 1):
            assert (
                np.corrcoef(
                    np.interp(mapped.time_s, times_s, rough.gaze.values[:, axis]), mapped.values[:, axis]
                )[0, 1]
                > 0.9
            )


@pytest.mark.parametrize("factor", [1e3, 1e6, 1e-6])
def test_times_in_the_wrong_unit_are_refused(tmp_path, factor):
    with pytest.raises(FileError, match="check the time column and its unit"):
        read_recording(write_angles(tmp_path / "a.csv", scanpath()[0] * factor))
