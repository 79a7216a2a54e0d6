"""Each vendor's files, written from a known scanpath."""

import zipfile
from datetime import UTC, datetime

import av
import numpy as np
import pytest
import tracker_files as files
from tracker_files import assert_scanpath

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.tracking.eye.detection import detect_fixations
from gazecast.analysis.tracking.importing.description import describe
from gazecast.analysis.tracking.readers import find_recordings, observers_in, read_recording
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.cli.info import info
from gazecast.cli.recordings import fixations

TEN_O_CLOCK_S = datetime(2031, 3, 24, 10, tzinfo=UTC).timestamp()


def labels(recording):
    return {event.label: round(event.time_s, 3) for event in recording.events}


@pytest.mark.parametrize("units", [True, False])
@pytest.mark.parametrize("glasses", [True, False])
def test_pro_lab(tmp_path, glasses, units):
    recording = read_recording(files.write_pro_lab(tmp_path / "export.tsv", glasses=glasses, units=units))
    assert_scanpath(recording)
    assert (recording.tracker, recording.observer, len(recording.gaze)) == ("Tobii Pro Lab", "Anna", 600)
    assert recording.gaze.valid.sum() == 599 and recording.unused == ("column 'gyro_x'",)
    assert labels(recording) == {"RecordingStart": -0.02, "owl": 1.0}
    assert recording.start_unix_s == pytest.approx(TEN_O_CLOCK_S + 0.52, abs=1e-3)
    assert (np.nanmean(recording.pupil_size.diameter), recording.pupil_size.unit) == (3.25, "mm")
    if glasses:
        np.testing.assert_allclose(recording.gaze.origins[0], [0, 10, -25])
    else:  # Right of and below the display's corner, and in front of it.
        np.testing.assert_allclose(
            rotate(recording.poses.rotations, recording.gaze.origins)[0], [260, -100, 600]
        )


def test_pro_lab_with_several_people(tmp_path, capsys):
    path = files.write_pro_lab(tmp_path / "all.tsv", [("Anna", "r1"), ("Ben", "r2"), ("Anna", "r3")])
    assert observers_in(path) == ["Anna / r1", "Ben", "Anna / r3"]
    with pytest.raises(FileError, match="holds 3 recordings"):
        read_recording(path)
    recording = read_recording(path, ReadOptions(observer="Anna / r3"))
    assert_scanpath(recording)
    assert recording.observer == "Anna"
    fixations(path, output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().count("\nBen,") == 6
    info(path)
    assert capsys.readouterr().out.count("2031-03-24 10:00:00.520 UTC") == 3


@pytest.mark.parametrize("euler", [True, False])
def test_varjo_unity_log(tmp_path, euler):
    recording = read_recording(files.write_varjo_unity(tmp_path / "log.csv", euler))
    assert_scanpath(recording)
    np.testing.assert_allclose(recording.poses.positions[0], [1000, 2000, -3000])
    np.testing.assert_allclose(recording.poses.rotations[0] @ [0, 0, 1], [1, 0, 0], atol=1e-5)
    assert describe(recording)["Start"] == "2031-03-04 15:06:40.000, local time" and not recording.unused


def test_hololens(tmp_path):
    recording = read_recording(files.write_arett(tmp_path / "log.csv"))
    assert_scanpath(recording)
    assert np.flatnonzero(~recording.gaze.valid).tolist() == [30, 31]
    assert labels(recording) == {"owl": 0.5} and recording.start_unix_s == 1.9e9
    np.testing.assert_allclose(
        rotate(recording.poses.rotations, recording.gaze.origins)[0], [100, 1600, -200]
    )
    owl = recording.object_poses["owl"]
    np.testing.assert_allclose(owl.positions[0], [0, 0, -2000])
    # Unity turns the object's +z, which is the file's -z, to +x.
    np.testing.assert_allclose(owl.rotations[0] @ [0, 0, -1], [1, 0, 0], atol=1e-9)


def test_aria_folder_with_two_eyes(tmp_path):
    files.write_aria(tmp_path / "p1" / "eye_gaze" / "personalized_eye_gaze.csv")
    (tmp_path / "p1" / "eye_gaze" / "general_eye_gaze.csv").write_text("")
    (tmp_path / "p1" / "slam").mkdir()
    assert find_recordings(tmp_path) == [tmp_path / "p1"]
    recording = read_recording(tmp_path / "p1")
    assert_scanpath(recording)
    assert recording.unused == ("eye_gaze/general_eye_gaze.csv", "slam/")


def test_bids_data_set(tmp_path):
    path = files.write_bids(tmp_path / "set")
    assert find_recordings(tmp_path / "set") == [path]
    recording = read_recording(path)
    assert_scanpath(recording)
    assert labels(recording) == {"owl": 1.5, "hello": 0.2} and recording.events[0].fields["group"] == "b"
    assert (recording.observer, recording.pupil_size.diameter[0]) == ("07", 3.5)
    np.testing.assert_allclose(recording.vendor_fixations, [[0, 0.49]], atol=1e-9)
    with pytest.raises(FileError, match=r"BIDS.*screen"):
        read_recording(files.write_bids(tmp_path / "pixels", "pixel"))


def test_tobii_glasses_2(tmp_path):
    folder = files.write_tobii_2(tmp_path / "abc")
    with av.open(str(folder / "segments/2/fullstream.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=64, height=36)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((36, 64, 3), np.uint8))))
        container.mux(stream.encode())
    assert find_recordings(tmp_path) == [folder]
    recording = read_recording(folder)
    assert_scanpath(recording)
    assert recording.gaze.dropped == {"the tracker found no eye": 1} and recording.lens.focal_px == 795
    assert (labels(recording), recording.observer) == ({"owl start": 2.0}, "Anna")
    assert (recording.start_unix_s, recording.pupil_size.diameter[0]) == (TEN_O_CLOCK_S, 4)
    np.testing.assert_allclose(recording.video.time_s, [1.4, 1.5, 1.6])


def test_zipped_recordings_are_read_and_nothing_is_written_beside_them(tmp_path):
    (inner := tmp_path / "all").mkdir()
    files.write_tobii(inner / "p1")
    (folder := tmp_path / "recordings").mkdir()
    one = files.zipped(inner / "p1", folder / "p1.zip")
    files.write_angles(inner / "p2.csv")
    (inner / "notes.pdf").write_text("")
    both = files.zipped(inner, folder / "both.ZIP")
    assert_scanpath(read_recording(one))
    assert observers_in(one) == [] and observers_in(both) == ["p1", "p2"]
    recording = read_recording(both, ReadOptions(observer="p2"))
    assert_scanpath(recording)
    assert (recording.observer, recording.unused) == ("p2", ("all/notes.pdf",))
    assert sorted(folder.iterdir()) == [both, one]
    files.write_tobii(folder / "p1")
    table = files.write_angles(folder / "p3.csv")
    assert find_recordings(folder) == [both, folder / "p1", table]


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [
        ("../gaze.csv", 1, "would lie outside"),
        ("a\\..\\..\\gaze.csv", 1, "would lie outside"),
        ("gaze.csv", 3_000_000_000, "the limit is"),
        ("meshes/a.ply", 1, "holds a study"),
        ("a.pdf", 1, "no tracker's recording"),
        ("in/a.csv", 1, r"a\.zip.in.a\.csv: its columns"),
    ],
)
def test_bad_zips(tmp_path, member, size, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(member, "x")
        archive.getinfo(member).file_size = size
    with pytest.raises(FileError, match=cause):
        read_recording(tmp_path / "a.zip")


def mapping_in(folder):
    path = folder / "columns.toml"
    return ReadOptions(columns=read_columns(path) if path.exists() else None)


@pytest.mark.parametrize(
    "name",
    ["bids-physio", "hololens-arett", "quest-date-times", "tobii-glasses-2", "tobii-pro-lab", "varjo-base"],
)
def test_cases_of_five_fixations(data, name):
    folder = data / "cases" / name
    table = detect_fixations(read_recording(folder, mapping_in(folder)).gaze).table
    expected = [[x, 3, 0.38] for x in (-10, -5, 0, 5, 10)]
    np.testing.assert_allclose(table["x_deg", "y_deg", "duration_s"], expected, atol=0.03)


def test_cases_of_aria_and_varjo(data):
    folder = data / "cases" / "aria-yaw-left"
    for options in (mapping_in(folder), None):
        table = detect_fixations(read_recording(folder, options).gaze).table
        np.testing.assert_allclose(table["x_deg", "y_deg"], [[-30, -26.6], [30, -26.6]], atol=0.1)
    folder = data / "cases" / "varjo-quaternion-without-w"
    ahead = read_recording(folder / "recordings" / "a.csv", mapping_in(folder)).poses.rotations[0] @ [0, 0, 1]
    assert 500 * ahead[0] / -ahead[2] == pytest.approx(182, abs=0.1)


@pytest.mark.parametrize(
    ("name", "tracker"),
    [("eyelink-asc", "EyeLink ASC"), ("gazepoint", "Gazepoint"), ("smi-message-rows", "SMI")],
)
def test_screen_trackers_are_named(data, name, tracker):
    with pytest.raises(FileError, match=f"{tracker}.*screen coordinates"):
        read_recording(data / "cases" / name, mapping_in(data / "cases" / name))
