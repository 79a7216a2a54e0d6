"""Known gaze, and writers that save it as each tracker would. Lenses here are OpenCV's."""

import gzip
import json
import struct
import zipfile

import cv2
import msgpack
import numpy as np

from gazecast.analysis.tracking.eye.detection import detect_fixations

MATRIX = np.array([[800.0, 0, 640], [0, 790, 370], [0, 0, 1]])
RATIONAL = np.array([-0.13, 0.1, 0.0005, -0.0008, 0.01, 0.17, 0.05, 0.025])
PLACES_DEG = np.array([[0, 0], [12, 5], [-15, 8], [-6, -11], [20, -14], [3, 15]], float)
HOLD_S, RATE_HZ = 0.5, 200


def scanpath():
    """Times, and directions in the head frame, of six fixations of half a second."""
    time_s = np.arange(int(len(PLACES_DEG) * HOLD_S * RATE_HZ)) / RATE_HZ
    return time_s, rays(np.repeat(PLACES_DEG, int(HOLD_S * RATE_HZ), axis=0))


def rays(angles_deg):
    azimuth, elevation = np.radians(angles_deg).T
    return np.column_stack(
        [np.sin(azimuth) * np.cos(elevation), -np.sin(elevation), np.cos(azimuth) * np.cos(elevation)]
    )


def assert_scanpath(recording, slack_s=0.035):
    table = detect_fixations(recording.gaze).table
    np.testing.assert_allclose(table["x_deg", "y_deg"].to_numpy(), PLACES_DEG, atol=0.02)
    np.testing.assert_allclose(table["onset_s"], HOLD_S * np.arange(len(PLACES_DEG)), atol=slack_s)
    np.testing.assert_allclose(table["duration_s"], HOLD_S, atol=2 * slack_s)


def pixels(points, distortion=RATIONAL, fisheye=False):
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    return project(points[:, None].copy(), np.zeros(3), np.zeros(3), MATRIX, distortion)[0].reshape(-1, 2)


def write_csv(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    path.write_text(
        "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n", "utf-8"
    )
    return path


def write_angles(path, time_s=None, **more):
    own_s, _ = scanpath()
    x, y = np.repeat(PLACES_DEG, int(HOLD_S * RATE_HZ), axis=0).T
    return write_csv(path, time_s=own_s if time_s is None else time_s, x_deg=x, y_deg=y, **more)


def write_pldata(folder, name, samples):
    folder.mkdir(parents=True, exist_ok=True)
    pairs = (msgpack.packb((sample.get("topic", name), msgpack.packb(sample))) for sample in samples)
    (folder / f"{name}.pldata").write_bytes(b"".join(pairs))


def write_intrinsics(folder, distortion=RATIONAL, kind="radial"):
    entry = {"camera_matrix": MATRIX.tolist(), "dist_coefs": [distortion.tolist()], "cam_type": kind}
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, "(1280, 720)": entry}))


def pupil_gaze(time_s=None, with_3d=True, distortion=RATIONAL, fisheye=False):
    own_s, directions = scanpath()
    places = pixels(directions, distortion, fisheye) / [1280, -720] + [0, 1]
    return [
        {"timestamp": float(t), "confidence": 1.0, "norm_pos": place.tolist()}
        | ({"gaze_point_3d": (500 * ray).tolist()} if with_3d else {})
        for t, place, ray in zip(own_s if time_s is None else time_s, places, directions, strict=True)
    ]


def write_neon(folder, parts=1):
    folder.mkdir()
    time_s, directions = scanpath()
    ticks = 1_760_676_788_219_000_001 + np.round(time_s * 1e9).astype("<i8")
    for part, rows in enumerate(np.array_split(np.arange(len(ticks)), parts), 1):
        pixels(directions[rows]).astype("<f4").tofile(folder / f"gaze ps{part}.raw")
        ticks[rows].tofile(folder / f"gaze ps{part}.time")
    (folder / "calibration.bin").write_bytes(b"\1serial" + MATRIX.tobytes() + RATIONAL.tobytes() + bytes(660))
    return ticks


def write_tobii(folder, eyes=("eyeleft", "eyeright")):
    """The unit has x to the left and y up, and its camera looks 8° below the unit's z."""
    folder.mkdir()
    time_s, directions = scanpath()
    turn = cv2.Rodrigues(np.radians([8.0, 0, 0]))[0] @ np.diag([-1.0, -1, 1])
    distortion = np.array([-0.05, 0.07, 0.001, -0.002, -0.04])
    origins = {"eyeleft": [31.0, -10, -25], "eyeright": [-31.0, -10, -25]}
    points = np.mean([origins[eye] for eye in eyes], axis=0) + 800 * directions @ turn
    flat = pixels(points @ turn.T, distortion) / [1280, 720]
    data = {eye: {"gazeorigin": origins[eye]} if eye in eyes else {} for eye in origins}
    lines = [
        {"type": "gaze", "timestamp": t, "data": data | {"gaze2d": a, "gaze3d": b}}
        for t, a, b in zip(time_s.tolist(), flat.tolist(), points.tolist(), strict=True)
    ]
    lines[150]["data"] = {}
    (folder / "gazedata.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    camera = {"focal-length": [800, 790], "principal-point": [640, 370], "skew": 0, "resolution": [1280, 720]}
    camera |= {"radial-distortion": [-0.05, 0.07, -0.04], "tangential-distortion": [0.001, -0.002]}
    camera |= {"rotation": turn.tolist(), "position": [0, 0, 0]}
    (folder / "recording.g3").write_text(json.dumps({"scenecamera": {"camera-calibration": camera}}))


def write_workbook(path, **sheets):
    """The least that Excel opens. Each sheet is a list of rows."""

    def cell(row, column, value):
        place = f'r="{chr(65 + column)}{row + 1}"'
        if isinstance(value, str):
            return f'<c {place} t="inlineStr"><is><t>{value}</t></is></c>'
        return "" if value is None else f"<c {place}><v>{value}</v></c>"

    numbered = list(enumerate(sheets, 1))
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    names = "".join(f'<sheet name="{name}" sheetId="{at}" r:id="s{at}"/>' for at, name in numbered)
    links = "".join(
        f'<Relationship Id="s{at}" Type="{office}/worksheet" Target="worksheets/sheet{at}.xml"/>'
        for at, _ in numbered
    )
    book = f'<Relationship Id="b" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{names}</sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for at, name in numbered:
            rows = "".join(
                f'<row r="{row + 1}">{"".join(cell(row, *entry) for entry in enumerate(values))}</row>'
                for row, values in enumerate(sheets[name])
            )
            archive.writestr(
                f"xl/worksheets/sheet{at}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
            )
    return path


def write_rows(path, rows, separator=","):
    """Rows are dictionaries, and a cell that one lacks is empty."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    path.write_text("".join(separator.join(line) + "\n" for line in lines), "utf-8")
    return path


def xyz(pattern, vector, axes="xyzw"):
    return {pattern.format(axis): round(float(value), 6) for axis, value in zip(axes, vector, strict=False)}


def write_pro_lab(path, people=(("Anna", "r1"),), glasses=True, units=True):
    """With decimal commas, rows of events and of the gyroscope, and one sample lost."""
    frame = "HUCS" if glasses else "DACS"
    time, norm, mm = (" [μs]", f" [{frame} norm]", f" [{frame} mm]") if units else ("", "", "")
    eyes = {"left": [31, -10, -25], "right": [-31, -10, -25]}
    if not glasses:
        eyes = {"left": [230, 100, 600], "right": [290, 100, 600]}
    rows = []
    for person, name in people:
        own = {"Participant name": person, "Recording name": name, "Recording date UTC": "24.03.2031"}
        own |= {"Recording start time UTC": "10:00:00.500"}
        rows.append({f"Recording timestamp{time}": 0, "Sensor": "", **own, "Event": "RecordingStart"})
        for at, (time_s, ray) in enumerate(zip(*scanpath(), strict=True)):
            tick = 20_000 + round(time_s * 1e6)
            cells = {}
            for eye, place in eyes.items():
                direction = ray * ([-1, -1, 1] if glasses else [1, 1, -1])
                cells |= xyz(f"Gaze direction {eye} {{}}{norm}", direction, "XYZ")
                cells |= xyz(f"{'Pupil' if glasses else 'Eye'} position {eye} {{}}{mm}", place, "XYZ")
                cells[f"Pupil diameter {eye}"] = 3.0 if eye == "left" else 3.5
            cells = {key: f"{value:f}".replace(".", ",") for key, value in cells.items() if at != 150}
            cells |= {f"Validity {eye}": "Valid" if at != 150 else "Invalid" for eye in eyes}
            rows.append({f"Recording timestamp{time}": tick, "Sensor": "Eye Tracker", **own, **cells})
            if not at % 7:
                rows.append(
                    {f"Recording timestamp{time}": tick + 9, "Sensor": "Gyro", **own, "Gyro X": "1,5"}
                )
            if at == 200:
                rows.append({f"Recording timestamp{time}": tick, **own, "Event": "owl"})
    return write_rows(path, rows, "\t")


def write_varjo_unity(path, euler=False):
    """The head stands at (1, 2, 3) m and faces Unity's +x."""

    def vector(*values):
        return "(" + ", ".join(f"{value:.6f}" for value in values) + ")"

    rows = [
        {
            "CaptureTime": 10**18 + round(time_s * 1e9),
            "LogTime": 64_066_000_000_000 + round(time_s * 1e3),
            "HMDPosition": vector(1, 2, 3),
            "HMDRotation": vector(0, 90, 0) if euler else vector(0, 0.5**0.5, 0, 0.5**0.5),
            "GazeStatus": "VALID" if at else "INVALID",
            "CombinedGazeForward": vector(*ray * [1, -1, 1]) if at else "",
            "CombinedGazePosition": vector(0, 0, 0) if at else "",
        }
        for at, (time_s, ray) in enumerate(zip(*scanpath(), strict=True))
    ]
    return write_rows(path, rows, ";")


def write_arett(path):
    """The game object Owl stands at (0, 0, 2) m, turned by 90° about y."""
    rows = [
        {
            "eyeDataTimestamp": 1_900_000_000_000 + round(time_s * 1e3),
            "eyeDataRelativeTimestamp": 5e5 + time_s * 1e3,
        }
        | {"isCalibrationValid": at != 30, "gazeHasValue": at != 31}
        | xyz("gazeOrigin_{}", [0.1, 1.6, 0.2])
        | xyz("gazeDirection_{}", ray * [1, -1, 1])
        | xyz("GameObject_Owl_{}Pos", [0, 0, 2])
        | xyz("GameObject_Owl_{}Rot", [0, 90, 0])
        | {"info": "owl" if at == 100 else ""}
        for at, (time_s, ray) in enumerate(zip(*scanpath(), strict=True))
    ]
    return write_rows(path, rows)


def write_aria(path):
    """Each eye looks at a point 400 mm ahead."""
    rows = []
    for time_s, ray in zip(*scanpath(), strict=True):
        left, up, ahead = 400 * ray * [-1, -1, 1] / ray[2]
        yaws = {
            f"{eye}_yaw_rads_cpf": np.arctan2(left - x, ahead)
            for eye, x in (("left", 31.5), ("right", -31.5))
        }
        rows.append(
            {
                "tracking_timestamp_us": round(7e6 + time_s * 1e6),
                **yaws,
                "pitch_rads_cpf": np.arctan2(up, ahead),
            }
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_rows(path, rows)


def write_bids(root, unit="deg"):
    """Two eyes 1° apart, whose description lies at the data set's root."""
    folder = root / "sub-07" / "beh"
    folder.mkdir(parents=True)
    (root / "dataset_description.json").write_text("{}")
    (root / "participants.tsv").write_text("participant_id\nsub-07\n")
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"], "StartTime": -0.5}
    about |= {"timestamp": {"Units": "ms"}, "x_coordinate": {"Units": unit}, "pupil_size": {"Units": "mm"}}
    (root / "task-look_physio.json").write_text(json.dumps(about))
    stem = "sub-07_task-look"
    for eye, shift in ((1, 0.5), (2, -0.5)):
        places = np.repeat(PLACES_DEG, 100, axis=0)
        text = "".join(f"{1000 + 5 * at}\t{x + shift}\t{y}\t{2 + eye}\n" for at, (x, y) in enumerate(places))
        (folder / f"{stem}_recording-eye{eye}_physio.tsv.gz").write_bytes(gzip.compress(text.encode()))
    (folder / f"{stem}_events.tsv").write_text(
        "onset\tduration\tstim_file\tgroup\n1\t0.5\tmeshes/owl.ply\tb\n"
    )
    marks = b"1000\t0.49\tfixation\tn/a\n1200\tn/a\tn/a\thello\n"
    (folder / f"{stem}_recording-eye1_physioevents.tsv.gz").write_bytes(gzip.compress(marks))
    about = {"Columns": ["onset", "duration", "trial_type", "message"], "OnsetSource": "timestamp"}
    (folder / f"{stem}_recording-eye1_physioevents.json").write_text(json.dumps(about))
    return folder / f"{stem}_recording-eye1_physio.tsv.gz"


def write_tobii_2(folder):
    """Two segments. As in `write_tobii`, the camera looks 8° below the unit's z."""
    time_s, directions = scanpath()
    turn = cv2.Rodrigues(np.radians([8.0, 0, 0]))[0] @ np.diag([-1.0, -1, 1])
    points = np.array([0, -10, -25]) + 800 * directions @ turn
    flat = pixels(points @ turn.T, np.zeros(5)) / [1280, 720]
    camera = struct.pack("<4x12f11f2h", 0, 0, 0, *turn.flat, 800, 790, 0, 640, 370, *[0] * 6, 1280, 720)
    for number, rows in enumerate(np.array_split(np.arange(len(time_s)), 2), 1):
        lines = [{"ts": 9_000_000 + 5000 * int(rows[0]) - 100_000, "s": 0, "vts": 0}]
        for row in rows.tolist():
            lost = row == 150
            stamp = {"ts": 9_000_000 + 5000 * row, "s": int(lost), "gidx": row}
            for eye, x in (("left", 31), ("right", -31)):
                lines += [stamp | {"eye": eye, "pc": [x, -10, -25]}, stamp | {"eye": eye, "pd": 4 + x / 62}]
            lines += [
                stamp | {"gp": flat[row].tolist()},
                stamp | {"gp3": [0, 0, 9] if lost else points[row].tolist()},
            ]
            if row == 400:
                lines.append({"ts": stamp["ts"], "s": 0, "ets": 1, "type": "owl", "tag": "start"})
        (segment := folder / "segments" / str(number)).mkdir(parents=True)
        (segment / "livedata.json.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    entries = struct.pack("<hhI", 10, 0, 5) + bytes(8) + struct.pack("<hhI", 300, 0, len(camera)) + camera
    (folder / "segments/1/et.tslv.gz").write_bytes(gzip.compress(entries))
    (folder / "segments/1/segment.json").write_text('{"seg_t_start": "2031-03-24T10:00:00+0000"}')
    (folder / "participant.json").write_text('{"pa_info": {"Name": "Anna"}}')
    return folder


def zipped(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path
