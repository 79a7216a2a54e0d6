"""Tables of samples as labs write them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tracker_files import PLACES_DEG, assert_scanpath, scanpath, write_angles, write_csv, write_workbook

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.tracking.readers import observers_in, read_recording
from gazecast.analysis.tracking.readers.events import events_of
from gazecast.analysis.tracking.readers.mapping import UnmappedColumns
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.recording.table_times import recording_times

ROWS = np.arange(600)
X_DEG, Y_DEG = np.repeat(PLACES_DEG, 100, axis=0).T
LATE = datetime(2031, 3, 4, 23, 59, 59)


def read(path, **mapping):
    return read_recording(path, ReadOptions(columns=Columns(**mapping)))


def write_dated(path, form, start=LATE):
    times = [(start + timedelta(seconds=time_s)).strftime(form) for time_s in scanpath()[0]]
    return write_csv(path, timestamp=times, x_deg=X_DEG, y_deg=Y_DEG)


@pytest.mark.parametrize("pause_s", [70, 3600])
def test_a_pause_keeps_its_length(tmp_path, pause_s):
    time_s = scanpath()[0] + pause_s * (ROWS >= 300)
    recording = read_recording(write_angles(tmp_path / "a.csv", time_s + 50))
    np.testing.assert_allclose(recording.gaze.time_s, time_s, atol=1e-9)
    assert not recording.remarks()


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S.%f+02:00", "%Y-%m-%d-%H-%M-%S-%f", "%H:%M:%S:%f"),
        *("%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M:%S.%f %p", "%d.%m.%Y %H:%M:%S.%f"),
    ],
)
def test_dates_run_on_past_midnight(tmp_path, form):
    recording = read_recording(write_dated(tmp_path / "a.csv", form))
    np.testing.assert_allclose(recording.gaze.time_s, scanpath()[0], atol=1e-9)
    zone_s = {"Z": 0, "0": 7200}.get(form[-1])
    assert recording.start_unix_s == (
        None if zone_s is None else LATE.replace(tzinfo=UTC).timestamp() - zone_s
    )


@pytest.mark.parametrize(
    ("form", "start"),
    [
        ("%Y-%m-%d %H:%M:%S.%f", "00:00:00.5"),
        ("%d/%m/%Y %H:%M:%S.%f", "2031-03-05 00:00:00.5"),
        ("%Y-%m-%dT%H:%M:%S.%fZ", "2031-03-05T01:00:00.5+01:00"),
        ("%Y-%m-%dT%H:%M:%S.%fZ", LATE.replace(tzinfo=UTC).timestamp() + 1.5),
    ],
)
def test_a_trial_may_start_at_a_time_of_day(tmp_path, form, start):
    recording = read_recording(write_dated(tmp_path / "a.csv", form))
    table = read_table(write_csv(tmp_path / "trials.csv", start=[start]), ["start"])
    assert recording_times(table, "start", recording, "auto") == pytest.approx([1.5], abs=1e-5)


def test_a_time_of_day_needs_its_zone_where_the_recording_has_one(tmp_path):
    recording = read_recording(write_dated(tmp_path / "a.csv", "%Y-%m-%dT%H:%M:%S.%fZ"))
    table = read_table(write_csv(tmp_path / "trials.csv", start=["01:00:00"]), ["start"])
    with pytest.raises(FileError, match="add the time zone"):
        recording_times(table, "start", recording, "auto")


def test_messages_are_skipped_and_counted_but_a_slip_is_refused(tmp_path):
    lines = write_angles(path := tmp_path / "a.csv").read_text().splitlines()
    for at, message in ((400, "Trial 2 begins"), (300, lines[0]), (1, "-1,# Message: cube.png")):
        lines.insert(at, message)
    path.write_text("\n".join(lines))
    recording = read_recording(path)
    assert_scanpath(recording)
    assert recording.remarks() == ["3 rows of messages skipped, the first on line 2"]
    path.write_text("\n".join([*lines, "3.0,1O.5,2"]))
    with pytest.raises(FileError, match=r"x_deg is '1O\.5'"):
        read_recording(path)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("validity", 1, 0), ("Validity", "Valid", "Invalid"), ("is_valid", True, False), ("blink", 0, 1)],
)
@pytest.mark.parametrize("mapping", [{}, {"angles": ("x_deg", "y_deg")}])
def test_marks_of_lost_samples_are_used(tmp_path, name, good, bad, mapping):
    path = write_angles(
        tmp_path / "a.csv", confidence=np.where(ROWS == 5, 0.1, 1), **{name: np.where(ROWS < 3, bad, good)}
    )
    assert np.flatnonzero(~read(path, **mapping).gaze.valid).tolist() == [0, 1, 2, 5]


@pytest.mark.parametrize(
    ("column", "mapping", "valid"),
    [
        ("validity", {"valid_value": "0"}, 300),
        ("tracking_status", {"valid": ()}, 600),
        ("object_angle", {"object_position": ()}, 600),
    ],
)
def test_a_column_that_could_change_the_result_needs_a_word(tmp_path, column, mapping, valid):
    path = write_angles(tmp_path / "a.csv", **{column: 4 * (ROWS % 2)})
    with pytest.raises(UnmappedColumns, match=f"'{column}'.*column mapping"):
        read_recording(path)
    assert read(path, **mapping).gaze.valid.sum() == valid


def test_people_are_kept_apart_whatever_their_letter_case(tmp_path):
    people = np.repeat(["p01", "P01", "p02", "p02"], 300)
    x_deg = np.append(X_DEG, -X_DEG)
    path = write_csv(
        tmp_path / "a.csv",
        Participant=people,
        time_s=np.tile(scanpath()[0], 2),
        x_deg=x_deg,
        y_deg=np.tile(Y_DEG, 2),
    )
    assert observers_in(path) == ["p01", "p02"]
    assert_scanpath(read_recording(path, ReadOptions(observer="p01")))


def test_constant_columns_become_factors_and_the_rest_is_named(tmp_path):
    path = write_angles(
        tmp_path / "a.csv",
        object=np.repeat(["owl", "owl", ""], 200),
        trial=ROWS // 200,
        light=np.repeat(["dim", "bright", ""], 200),
        hit=np.where(ROWS % 2, "ear", "wing"),
        frame=ROWS,
        pupil_diameter_left_mm=np.where(ROWS < 10, -1, 3),
        pupil_diameter_right_mm=0 * ROWS + 4,
    )
    recording = read_recording(path)
    assert [(event.label, event.time_s, event.fields) for event in recording.events] == [
        ("owl", 0, {"object": "owl", "trial": "0", "light": "dim"}),
        ("owl", 1, {"object": "owl", "trial": "1", "light": "bright"}),
    ]
    assert recording.unused == ("column 'hit'", "column 'frame'")
    np.testing.assert_allclose(recording.pupil_size.at(np.array([0, 1, 9])), [4, 3.5, np.nan])
    table = read_table(write_csv(tmp_path / "trials.csv", start_s=[1], object=["owl"], Hand=["left"]))
    assert events_of(table, table.numbers("start_s"))[0].fields == {"object": "owl", "hand": "left"}


@pytest.mark.parametrize(("mirror", "flip"), [("z", [1, 1, -1]), ("x", [-1, 1, 1])])
def test_a_ray_that_meets_a_vertex_in_unity_meets_it_on_the_stage(tmp_path, mirror, flip):
    vertex_mm, eye, place = np.array([30.0, 50, -20]), np.array([0.2, 1.5, -1]), np.array([0.4, 1, 2])
    turn = Rotation.from_euler("xyz", [20, 50, -70], degrees=True)
    ray = turn.apply(vertex_mm * flip) / 1000 + place - eye
    cells = {"time_s": [0, 0.01]}
    for pattern, values in {
        "eye_{}_m": eye,
        "dir_{}": ray,
        "object_pos_{}": place,
        "object_rot_{}": turn.as_quat(),
    }.items():
        cells |= {pattern.format(axis): [value] * 2 for axis, value in zip("xyzw", values, strict=False)}
    recording = read(write_csv(tmp_path / "a.csv", **cells), axes="right up forward", mirror=mirror)
    pose, head = recording.object_poses[""], recording.poses.rotations[0]
    towards = pose.rotations[0] @ vertex_mm + pose.positions[0] - head @ recording.gaze.origins[0]
    np.testing.assert_allclose(towards / np.linalg.norm(towards), head @ recording.gaze.values[0], atol=1e-9)


def test_three_small_numbers_are_not_taken_for_degrees(tmp_path):
    path = write_angles(tmp_path / "a.csv", a=0 * ROWS, b=0 * ROWS + 0.17, c=0 * ROWS)
    with pytest.raises(FileError, match="head_rotation_kind"):
        read(path, head_rotation=("a", "b", "c"))


def test_a_workbook_of_samples(tmp_path):
    rows = [
        ["My session"],
        [],
        ["Time [s]", "x_deg", "y_deg"],
        *np.column_stack([scanpath()[0], X_DEG, Y_DEG]).tolist(),
    ]
    recording = read_recording(write_workbook(tmp_path / "p1.xlsx", Notes=[["tired"]], p1=rows, Empty=[]))
    assert_scanpath(recording)
    assert recording.unused == ("sheet 'Notes'",)
