"""Known gaze, and writers that save it as each tracker would. Lenses here are OpenCV's."""

import gzip
import json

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
