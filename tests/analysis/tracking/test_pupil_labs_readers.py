import contextlib
import json
import shutil
import tracemalloc
from datetime import UTC, datetime

import cv2
import msgpack
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pupil_files import (
    START_NS,
    ticks_ns,
    write_film,
    write_mappers,
    write_neon_gaze,
    write_neon_player_export,
    write_player_export,
)
from tracker_files import (
    MATRIX,
    RATIONAL,
    assert_scanpath,
    pixels,
    pupil_gaze,
    rays,
    scanpath,
    write_csv,
    write_intrinsics,
    write_neon,
    write_pldata,
)

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.tracking.importing.review import calibrations_in
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions


def corrected_gaze(x, y):
    """Samples whose 3D points are off by as much as Player's correction has shifted their places."""
    samples = pupil_gaze()
    before = (np.array([sample["norm_pos"] for sample in samples]) - [x, y] - [0, 1]) * [1280, -720]
    stop = (cv2.TERM_CRITERIA_COUNT, 50, 0.0)
    straight = cv2.undistortImagePoints(before[:, None], MATRIX, RATIONAL, None, stop)[:, 0]
    flat = (straight - MATRIX[:2, 2]) / MATRIX.diagonal()[:2]
    for sample, (across, down) in zip(samples, flat.tolist(), strict=True):
        sample["gaze_point_3d"] = [500 * across, 500 * down, 500]
    return samples


def test_a_manual_correction_is_applied_in_the_recording_and_its_export(tmp_path):
    samples = corrected_gaze(0.05, -0.02)
    write_pldata(tmp_path, "gaze", samples)
    write_intrinsics(tmp_path)
    write_mappers(tmp_path, first=(samples[:300], (0.05, -0.02)), second=(pupil_gaze()[300:], (0, 0)))
    export = write_player_export(tmp_path / "exports" / "000", samples[:300] + pupil_gaze()[300:]).parent
    for path in (tmp_path, export):
        assert_scanpath(recording := read_recording(path))
        assert "300 3D gaze points were turned by a median of 4.7°" in " ".join(recording.remarks())
    recorded = read_recording(tmp_path, ReadOptions(post_hoc=False)).gaze
    assert angle_deg(recorded.values, scanpath()[1]).min() > 4
    (tmp_path / "world.intrinsics").unlink()
    with pytest.raises(FileError, match=r"manual correction.*world\.intrinsics"):
        read_recording(tmp_path)


def test_an_export_without_its_lens_is_refused_if_its_correction_shows(tmp_path):
    assert_scanpath(read_recording(write_player_export(tmp_path, pupil_gaze())))
    with pytest.raises(FileError, match=r"corrected in Pupil Player.*world\.intrinsics"):
        read_recording(write_player_export(tmp_path, corrected_gaze(0.05, 0)))


@pytest.mark.parametrize("name", ["pupil-core-monocular/exports/000", "pupil-core-export"])
def test_a_real_export_shows_its_stock_lens_and_so_its_correction(data, tmp_path, name):
    table = pl.read_csv(data / "trackers" / name / "gaze_positions.csv")
    table.write_csv(path := tmp_path / "gaze_positions.csv")
    before = read_recording(path)
    assert "correction" not in " ".join(before.remarks())
    table.with_columns(pl.col("norm_pos_y") + 0.02).write_csv(path)
    turned = read_recording(path).gaze.values - before.gaze.values
    # Up by 14.4 pixels, at a focal length of about 800.
    np.testing.assert_allclose(np.nanmedian(turned, axis=0)[:2], [0, -0.018], atol=0.001)


def test_post_hoc_gaze_that_is_missing_damaged_or_doubled_stops_the_reading(tmp_path):
    write_pldata(tmp_path, "gaze", pupil_gaze())
    write_mappers(tmp_path, a=(pupil_gaze(), (0, 0)), b=(pupil_gaze(), (0, 0)))
    with pytest.raises(FileError, match="'a' and 'b' are both on"):
        read_recording(tmp_path)
    (mapping := tmp_path / "offline_data" / "gaze-mappings" / "b-idb.pldata").write_bytes(b"\xc1")
    with pytest.raises(FileError, match=r"b-idb\.pldata: it is damaged.*post_hoc = false"):
        read_recording(tmp_path)
    mapping.unlink()
    with pytest.raises(FileError, match="mapper 'b' is missing"):
        read_recording(tmp_path)
    assert read_recording(tmp_path, ReadOptions(post_hoc=False)).unused == ("offline_data/",)


def test_memory_does_not_grow_with_the_file_nor_is_its_size_limited(tmp_path, monkeypatch):
    write_pldata(tmp_path, "gaze", [sample | {"base_data": [bytes(50_000)]} for sample in pupil_gaze()])
    read_recording(tmp_path)  # Imports take memory too.
    monkeypatch.setattr("gazecast.analysis.core.limits.FILE_BYTES", 1_000_000)
    tracemalloc.start()
    recording = read_recording(tmp_path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_scanpath(recording)
    assert peak_bytes < (tmp_path / "gaze.pldata").stat().st_size / 10


def calibration_notice(layout, headset=False):
    """Nine targets, with an eye whose pupil moves in proportion."""
    references, pupils = [], []
    for number, angles in enumerate((x, y) for x in (-15, 0, 15) for y in (-10, 0, 12)):
        ray = rays(np.array([angles], float))
        place = {"norm_pos": (pixels(ray)[0] / [1280, -720] + [0, 1]).tolist()}
        place = {"mm_pos": (ray[0] * [900, -900, 900]).tolist()} if headset else place
        for time_s in number + np.arange(20) / 30 - 20:
            references.append(place | {"timestamp": time_s})
            seen = (0.5 + 0.3 * ray[0, :2] / ray[0, 2]).tolist()
            pupils.append(
                {"timestamp": time_s, "id": 0, "confidence": 1, "norm_pos": seen, "method": "2d c++"}
            )
    lists = {"ref_list": references, "pupil_list": pupils}
    if layout == 1:
        return {"topic": "notify.calibration.calibration_data"} | lists
    return {"topic": "notify.calibration.setup.v2", "calib_data": lists}


@pytest.mark.parametrize(("layout", "headset"), [(1, False), (2, False), (2, True)])
def test_the_calibrations_of_each_version_of_capture(tmp_path, layout, headset):
    notice = calibration_notice(layout, headset)
    write_pldata(tmp_path, "gaze", pupil_gaze())
    write_pldata(tmp_path, "pupil", notice.get("calib_data", notice)["pupil_list"])
    write_pldata(tmp_path, "notify", [notice, {"topic": "notify.calibration.result.v2", "params": {0: 1}}])
    write_intrinsics(tmp_path)
    (own,) = read_recording(tmp_path).screen_calibrations
    assert angle_deg(own.targets.values[-1], rays(np.array([[15.0, 12]]))[0]) < 0.01
    (row,) = calibrations_in(tmp_path).table.to_dicts()
    assert row["looks"] == 9 and row["median_deg"] < 0.05


def test_the_real_calibration_of_capture_3(data, tmp_path):
    for name in ("gaze.pldata", "pupil.pldata", "world.intrinsics"):
        shutil.copy(data / "trackers" / "pupil-core-monocular" / name, tmp_path)
    shutil.copy(data / "cases" / "real-pupil-3-calibration" / "notify.pldata", tmp_path)
    assert [len(own.targets) for own in read_recording(tmp_path).screen_calibrations] == [200]
    (row,) = calibrations_in(tmp_path).table.to_dicts()
    assert (row["eye"], row["looks"]) == ("right", 5) and 0 < row["median_deg"] < 10


def test_real_sizes_starts_and_unused_files(data):
    core = read_recording(folder := data / "trackers" / "pupil-core-monocular")
    export = read_recording(folder / "exports" / "000")
    with (folder / "pupil.pldata").open("rb") as file:
        samples = [msgpack.unpackb(packed) for topic, packed in msgpack.Unpacker(file) if "3d" in topic]
    assert core.pupil_size.unit == export.pupil_size.unit == "mm"
    assert core.pupil_size.diameter[400] == sorted(samples, key=lambda s: s["timestamp"])[400]["diameter_3d"]
    assert np.nanmedian(export.pupil_size.diameter) == pytest.approx(
        np.nanmedian(core.pupil_size.diameter), 0.01
    )
    assert datetime.fromtimestamp(export.start_unix_s, UTC).strftime("%d.%m.%Y") == "06.04.2022"
    assert {"exports/", "eye0.intrinsics", "calibrations/"} <= set(core.unused)
    assert not {"gaze.pldata", "pupil.pldata", "world.intrinsics"} & set(core.unused)
    assert {"eye0_timestamps.csv", "blinks.csv", "column 'gaze_normal0_x'"} <= set(export.unused)
    assert "correction" not in " ".join(export.remarks())
    neon = read_recording(data / "trackers" / "neon-native")
    assert 2 < np.nanmedian(neon.pupil_size.diameter) < 8 and neon.observer == "wearer"
    assert 0 < neon.start_unix_s - 1760676788.219 < 12.4
    assert {"imu ps1.raw", "gaze ps1.raw"} <= set(neon.unused) and "eye_state ps1.raw" not in neon.unused


def test_neons_eye_states_from_before_the_dtype_files(tmp_path):
    ticks = write_neon(folder := tmp_path / "neon")
    np.tile(np.array([3, 9, 9, 9, 9, 9, 9, 4, 9, 9, 9, 9, 9, 9], "<f4"), 600).tofile(
        folder / "eye_state ps1.raw"
    )
    ticks.tofile(folder / "eye_state ps1.time")
    assert read_recording(folder).pupil_size.diameter.tolist() == [3.5] * 600


def test_invisible_has_its_own_names_and_calibration_file(tmp_path):
    ticks = write_neon(folder := tmp_path / "pi")
    (folder / "calibration.bin").write_bytes(b"rx7vp" + MATRIX.tobytes() + RATIONAL.tobytes() + bytes(72))
    for part in (1, 2):
        write_film(folder / f"PI world v1 ps{part}.mp4")
        ticks[part * 100 :: 20][:3].tofile(folder / f"PI world v1 ps{part}.time")
    (folder / "PI left v1 ps1.mjpeg").touch()
    # Pupil Cloud's dense gaze, with only the phone's flags of whether the glasses were worn.
    (folder / "gaze ps1.raw").rename(folder / "gaze_200hz.raw")
    ticks.tofile(folder / "gaze_200hz.time")
    ticks[::4].tofile(folder / "gaze ps1.time")
    np.repeat([0, 255], [1, 149]).astype("u1").tofile(folder / "worn ps1.raw")
    assert_scanpath(recording := read_recording(folder))
    assert (recording.tracker, recording.lens.size_px) == ("Pupil Invisible", (1088, 1080))
    np.testing.assert_allclose(recording.video.time_s, [0.5, 0.6, 0.7, 1, 1.1, 1.2])
    assert recording.gaze.dropped == {"the glasses were not worn": 4}
    assert recording.unused == ("PI left v1 ps1.mjpeg",)


@pytest.mark.parametrize("version", [5, 6])
def test_neon_players_offset_is_applied_to_the_native_recording(tmp_path, version):
    write_neon(folder := tmp_path / "neon")
    (pixels(scanpath()[1]) - [0.02 * 1600, 0.05 * 1200]).astype("<f4").tofile(folder / "gaze ps1.raw")
    if version == 6:
        path = folder / ".neon_player" / "settings.json"
        content = json.dumps(
            {"plugin_states": {"GazeDataPlugin": {"offset_x": 0.02, "offset_y": 0.05}}}
        ).encode()
    else:
        path = folder / "neon_player" / "offline_data" / "gaze_mappers.msgpack"
        content = msgpack.packb({"version": 1, "data": [["id", "Default", [0, 90], 0.02, -0.05, True, ""]]})
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    assert_scanpath(read_recording(folder))
    assert angle_deg(read_recording(folder, ReadOptions(post_hoc=False)).gaze.values, scanpath()[1]).min() > 4


def test_neon_players_current_export(tmp_path):
    write_neon_player_export(tmp_path)
    for stem, name, kind in (("world", "timestamp", float), ("scene", "timestamp [ns]", int)):
        write_film(tmp_path / f"{stem}.mp4")
        write_csv(tmp_path / f"{stem}_timestamps.csv", **{name: ticks_ns([0, 0.1, 0.2]).astype(kind)})
        assert_scanpath(recording := read_recording(tmp_path))
        assert recording.video.parts[0].path.stem == stem
        np.testing.assert_allclose(recording.video.time_s, [0, 0.1, 0.2], atol=1e-6)
    assert recording.unused == ("world.mp4", "world_timestamps.csv")
    assert [(event.label, event.time_s, event.fields) for event in recording.events] == [("owl", 1.5, {})]
    assert recording.gaze.dropped == {"a blink": 5}
    np.testing.assert_equal(recording.pupil_size.at(np.array([0.1, 0.21])), [3.5, np.nan])
    assert (recording.observer, recording.start_unix_s) == ("Ada", pytest.approx(START_NS / 1e9, abs=1e-3))


@pytest.mark.parametrize("time_name", ["timestamp [ns]", "timestamp [s]"])
def test_neon_players_older_export_takes_the_lens_of_its_recording(tmp_path, time_name):
    write_neon(tmp_path / "neon")
    folder = write_neon_gaze(tmp_path / "neon/neon_player/exports/000/gaze_positions.csv", time_name).parent
    in_ns = "ns" in time_name
    write_csv(
        folder / "annotations.csv",
        **{time_name: ticks_ns([1]) if in_ns else [1], "label": ["owl"], "duration [ms]": [500]},
    )
    write_film(folder / "world.mp4")
    frames = (
        {time_name: ticks_ns([0, 1, 2])}
        if in_ns
        else {"# timestamps [seconds]": [0, 1, 2], "pts": [0, 9, 18]}
    )
    write_csv(folder / "world_timestamps.csv", **frames)
    assert_scanpath(recording := read_recording(folder))
    assert [(event.time_s, event.duration_s) for event in recording.events] == [(1, 0.5)]
    np.testing.assert_allclose(recording.video.time_s, [0, 1, 2])
    with pytest.raises(FileError, match=r"calibration\.bin"):
        read_recording(shutil.copytree(folder, tmp_path / "alone"))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("gaze detected on surface", "enrichment .2 samples on a flat surface.*Timeseries Data"),
        ("gaze detected in reference image", "enrichment.*reference image.*Timeseries Data"),
        ("on_surf", r"surface export.*gaze_positions\.csv"),
    ],
)
def test_gaze_that_was_mapped_to_a_picture_is_refused_by_name(tmp_path, column, message):
    write_csv(tmp_path / "gaze.csv", **{"timestamp [ns]": ticks_ns([0, 1]), column: [True, True]})
    with pytest.raises(FileError, match=message):
        read_recording(tmp_path)


def test_a_long_gap_in_utc_is_a_pause(tmp_path):
    time_s = scanpath()[0] + np.repeat([0, 70], 300)
    write_neon(native := tmp_path / "neon")
    ticks_ns(time_s).tofile(native / "gaze ps1.time")
    angles = {"azimuth [deg]": 0 * time_s, "elevation [deg]": 0 * time_s}
    export = write_csv(tmp_path / "gaze.csv", **{"timestamp [ns]": ticks_ns(time_s)}, **angles)
    for path in (native, export):
        np.testing.assert_allclose(read_recording(path).gaze.time_s, time_s, atol=1e-9)


def test_a_row_of_sums_is_no_event(tmp_path):
    write_neon_player_export(tmp_path)
    ids = {"recording id": ["r1", "Total"], "timestamp [ns]": ticks_ns([1, 1]), "name": ["owl", ""]}
    write_csv(tmp_path / "events.csv", **ids)
    assert [event.label for event in read_recording(tmp_path).events] == ["owl"]


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    times = [f"{tick:.5E}" for tick in ticks_ns(scanpath()[0])]
    write_csv(
        tmp_path / "gaze.csv",
        **{"timestamp [ns]": times, "azimuth [deg]": [0] * 600, "elevation [deg]": [0] * 600},
    )
    with pytest.raises(FileError, match=r"rounded to 1\.76068E\+18"):
        read_recording(tmp_path)


@pytest.mark.parametrize(
    ("case", "printed"),
    [
        ("invisible-native", ["Pupil Invisible", "400 samples", "10 frames"]),
        ("neon-player-export", ["focal length 890 px", "10 frames"]),
        ("neon-player-two-videos", ["focal length 890 px", "10 frames"]),
        ("pupil-out-of-order", ["8 samples were out of order and were sorted", "400 samples"]),
    ],
)
def test_the_cases(data, gazecast, case, printed):
    output = gazecast("info", data / "cases" / case)
    assert all(text in output for text in printed)


@pytest.fixture(scope="module")
def whole_folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pupil-labs")
    notice = calibration_notice(2)
    core = root / "core"
    write_pldata(core, "gaze", pupil_gaze()[::5])
    write_pldata(core, "pupil", [pupil | {"diameter": 30} for pupil in notice["calib_data"]["pupil_list"]])
    write_pldata(core, "notify", [notice])
    write_pldata(core, "annotation", [{"label": "owl", "timestamp": 1.0}])
    write_pldata(core, "fixations", [{"id": 1, "timestamp": 1.0, "duration": 200}])
    write_mappers(core, first=(corrected_gaze(0.05, 0)[::5], (0.05, 0)))
    write_intrinsics(core)
    (core / "info.player.json").write_text('{"start_time_system_s": 1.6e9, "start_time_synced_s": 0}')
    write_intrinsics(write_player_export(root / "export", corrected_gaze(0.05, 0)[::5]).parent)
    write_player_export(root / "bare export", pupil_gaze()[::5])
    write_neon_player_export(root / "player")
    ticks = write_neon(neon := root / "neon")
    for stream, layout, row in (
        ("eye_state", [("pupil_diameter_left_mm", "<f4"), ("pupil_diameter_right_mm", "<f4")], (3, 4)),
        ("blinks", [("start_timestamp_ns", "<i8"), ("end_timestamp_ns", "<i8")], ticks[:2]),
    ):
        (neon / f"{stream}.dtype").write_text(str(layout))
        np.array([tuple(row)] * 3, layout).tofile(neon / f"{stream} ps1.raw")
        ticks[:3].tofile(neon / f"{stream} ps1.time")
    (neon / ".neon_player").mkdir()
    (neon / ".neon_player" / "settings.json").write_text(
        '{"plugin_states": {"GazeDataPlugin": {"offset_x": 0.1}}}'
    )
    return root


@pytest.mark.parametrize("name", ["core", "export", "bare export", "player", "neon"])
@given(
    which=st.integers(0, 99),
    edits=st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=4)), max_size=4),
    kept=st.just(1.0) | st.floats(0, 1),
)
def test_damage_gives_ordered_samples_or_a_message_that_names_the_place(
    whole_folders, name, which, edits, kept
):
    files = sorted(filter(lambda path: path.is_file(), (whole_folders / name).rglob("*")))
    whole = (path := files[which % len(files)]).read_bytes()
    content = bytearray(whole)
    for place, other in edits:
        at = int(place**2 * len(content))
        content[at : at + len(other)] = other
    with contextlib.ExitStack() as restoring:
        restoring.callback(path.write_bytes, whole)
        path.write_bytes(content[: int(kept * len(content))])
        try:
            recording = read_recording(whole_folders / name)
            _ = recording.pupils, recording.pupil_size, recording.screen_calibrations
        except GazecastError as error:
            assert str(whole_folders / name) in str(error)
        else:
            assert recording.gaze is None or (np.diff(recording.gaze.time_s) > 0).all()
