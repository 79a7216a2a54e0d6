"""Known gaze in the forms that vendors' programs, spreadsheets and archivers leave it in."""

import unicodedata
import zipfile

import numpy as np
import pytest
import tracker_files as files
from tracker_files import assert_scanpath, scanpath, xyz

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.poses import rotate
from gazecast.analysis.tracking.readers import observers_in, read_recording
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.readers.pose_files import pose_files

SAMPLES = list(zip(*scanpath(), strict=True))
ANGLES = [[at / files.RATE_HZ, *place] for at, place in enumerate(np.repeat(files.PLACES_DEG, 100, axis=0))]


@pytest.mark.parametrize("seen", ["left", "right"])
def test_pro_lab_below_a_screen_with_one_eye(tmp_path, seen):
    rows = []
    for time_s, ray in SAMPLES:
        row = {"Recording timestamp [ms]": round(time_s * 1e3), "Sensor": "Eye Tracker"}
        for eye in ("left", "right"):
            cells = xyz(f"Gaze direction {eye} {{}} [DACS norm]", ray * [1, 1, -1], "XYZ")
            cells |= xyz(f"Eye position {eye} {{}} [DACS mm]", [245, 84, 560], "XYZ")
            row |= cells if eye == seen else dict.fromkeys(cells, "")
            row[f"Validity {eye}"] = "Valid" if eye == seen else "Invalid"
        rows.append(row)
    recording = read_recording(files.write_rows(tmp_path / "export.tsv", rows, "\t"))
    assert_scanpath(recording)
    np.testing.assert_allclose(rotate(recording.poses.rotations, recording.gaze.origins)[0], [245, -84, 560])


def test_pro_labs_time_unit_comes_from_its_samples_alone(tmp_path):
    rows = []
    for time_s, ray in SAMPLES:
        tick = round(time_s * 1e6)
        point = xyz("Gaze point 3D {}", 600 * ray * [-1, -1, 1], "XYZ")
        rows.append({"Recording timestamp": tick, "Sensor": "Eye Tracker", **point})
        rows += [{"Recording timestamp": tick + later, "Sensor": "Gyroscope"} for later in (100, 200)]
    assert_scanpath(read_recording(files.write_rows(tmp_path / "export.tsv", rows, "\t")))


@pytest.mark.parametrize("marked", [True, False])
def test_aria_marks_each_eye_or_leaves_the_marks_empty(tmp_path, marked):
    rows = []
    for at, (time_s, ray) in enumerate(SAMPLES):
        yaw, pitch = np.arctan(-ray[:2] / ray[2])
        good = {"left": not (marked and 40 <= at < 60), "right": not (marked and at == 50)}
        row = {"tracking_timestamp_us": round(time_s * 1e6), "pitch_rads_cpf": pitch}
        row["yaw_rads_cpf"] = yaw if all(good.values()) else 0.5
        for eye in good:
            row |= {f"{eye}_yaw_rads_cpf": yaw if good[eye] else 1.0, f"{eye}_pitch_rads_cpf": pitch}
            row[f"{eye}_eye_valid"] = int(good[eye]) if marked else ""
        rows.append(row)
    recording = read_recording(files.write_rows(tmp_path / "general_eye_gaze.csv", rows))
    assert_scanpath(recording)
    assert np.flatnonzero(~recording.gaze.valid).tolist() == ([50] if marked else [])


@pytest.mark.parametrize(("iris", "pupil"), [("6,040", "1,750"), ("12,200", "3,500")])
def test_varjos_unity_log_with_decimal_commas_beside_its_vectors(tmp_path, iris, pupil):
    rows = [
        {
            "CaptureTime": 10**18 + round(time_s * 1e9),
            "HMDPosition": "(0.100, 1.650, -1.250)",
            "HMDRotation": "(0.000, 0.000, 0.000, 1.000)",
            "CombinedGazeForward": "({:.6f}, {:.6f}, {:.6f})".format(*ray * [1, -1, 1]),
            **dict.fromkeys(["LeftIrisDiameterInMM", "RightIrisDiameterInMM"], iris),
            **dict.fromkeys(["LeftPupilDiameterInMM", "RightPupilDiameterInMM"], pupil),
            "FocusDistance": "0,7531",
        }
        for time_s, ray in SAMPLES
    ]
    recording = read_recording(files.write_rows(tmp_path / "log.csv", rows, ";"))
    assert_scanpath(recording)
    np.testing.assert_allclose(recording.poses.positions[0], [100, 1650, 1250])
    assert recording.pupil_size.diameter[0] == 3.5


def test_arett_joins_events_and_logs_its_camera(tmp_path):
    path = files.write_arett(tmp_path / "log.csv")
    path.write_text(path.read_text().replace("_Owl_", "_Main Camera_").replace(",owl", ",end;owl"))
    recording = read_recording(path)
    assert [(event.label, event.time_s) for event in recording.events] == [("end", 0.5), ("owl", 0.5)]
    assert not recording.object_poses


def test_gaze_behind_the_head_shows_wrong_axes(tmp_path):
    rows = [{"time_s": time_s} | xyz("dir_{}", ray) | xyz("q{}", [0, 0, 0, 1]) for time_s, ray in SAMPLES]
    path = files.write_rows(tmp_path / "rays.csv", rows)
    assert "behind the head" in read_recording(path).notes[0]
    head = {"head_rotation": ("qx", "qy", "qz", "qw"), "head_rotation_kind": "xyzw"}
    with pytest.raises(FileError, match="behind the head"):
        read_recording(path, ReadOptions(columns=Columns(**head)))
    assert_scanpath(read_recording(path, ReadOptions(columns=Columns(axes="right down forward", **head))))


def test_a_lone_eye_keeps_the_vergence_of_its_time(tmp_path):
    time_s, x_deg, y_deg = np.transpose(ANGLES)
    half_deg = np.where(time_s < 1, 6.0, 1.0)  # A near object, and then a far one.
    left_deg = np.where(np.arange(len(time_s)) % 100 // 10 == 4, np.nan, x_deg + half_deg)
    eyes = {
        "left_x_deg": left_deg,
        "left_y_deg": y_deg,
        "right_x_deg": x_deg - half_deg,
        "right_y_deg": y_deg,
    }
    gaze = read_recording(files.write_csv(tmp_path / "a.csv", time_s=time_s, **eyes)).gaze
    np.testing.assert_allclose(gaze.values, scanpath()[1], atol=1e-3)


def test_older_pupil_players_misspell_their_head_poses(tmp_path):
    (export := tmp_path / "exports" / "000").mkdir(parents=True)
    tables = [export / f"head_pose_tacker_{kind}.csv" for kind in ("poses", "model")]
    for table in tables:
        table.touch()
    assert pose_files(tmp_path) == tables


def test_samples_below_a_wider_title_on_a_later_sheet(tmp_path):
    title = ["Recorded by", "Anna", "on", "Monday"]
    samples = [title, [], ["Time (s)", "X (deg)", "Y (deg)"], *ANGLES]
    recording = read_recording(files.write_workbook(tmp_path / "a.xlsx", About=[title], Samples=samples))
    assert_scanpath(recording)
    assert recording.unused == ("sheet 'About'",)
    (tmp_path / "a.csv").write_text("\n".join(";".join(map(str, row)) for row in samples))
    assert_scanpath(read_recording(tmp_path / "a.csv"))


def test_midnight_as_a_date_alone(tmp_path):
    moments = np.datetime64("2031-03-04T23:59:59") + np.arange(len(ANGLES)) * np.timedelta64(5, "ms")
    texts = [str(moment).removesuffix("T00:00:00.000") for moment in moments]
    assert_scanpath(read_recording(files.write_angles(tmp_path / "a.csv", texts)))


@pytest.mark.parametrize(
    ("slash", "name"),
    [("/", unicodedata.normalize("NFD", "Jürgen").encode()), ("\\", "Jürgen".encode("cp437"))],
    ids=["macOS", "Windows"],
)
def test_names_in_zips(tmp_path, slash, name):
    table, stand_in = files.write_angles(tmp_path / "a.csv").read_text(), "X" * len(name)
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr(f"Data{slash}", "")
        for person in ("Anna", stand_in):
            archive.writestr(f"Data{slash}{person}.csv", table)
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name))
    assert observers_in(path) == ["Anna", "Jürgen"]
    assert_scanpath(read_recording(path, ReadOptions(observer="Jürgen")))


@pytest.mark.parametrize(("column", "fields"), [("object", {"object": "duk"}), ("stimulus", {})])
def test_only_a_column_named_object_insists_on_a_mesh(tmp_path, column, fields):
    path = files.write_angles(tmp_path / "a.csv", **{column: ["duk"] * len(ANGLES)})
    assert [(event.label, event.fields) for event in read_recording(path).events] == [("duk", fields)]
