"""The known scanpath of `tracker_files` as Pupil Labs' programs export it."""

import json

import av
import msgpack
import numpy as np
from tracker_files import MATRIX, RATIONAL, pixels, scanpath, write_csv, write_pldata

START_NS = 1_760_676_788_219_000_001


def ticks_ns(time_s):
    return START_NS + np.round(np.asarray(time_s) * 1e9).astype(np.int64)


def write_film(path, pictures=None):
    pictures = np.zeros((3, 48, 64), np.uint8) if pictures is None else pictures
    with av.open(str(path), "w") as container:
        height, width = pictures[0].shape
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast"}, width=width, height=height)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode())
    return path


def write_player_export(folder, samples):
    columns = {
        "gaze_timestamp": [s["timestamp"] for s in samples],
        "confidence": [s["confidence"] for s in samples],
    }
    for name, axes in (("norm_pos", "xy"), ("gaze_point_3d", "xyz")):
        columns |= {f"{name}_{axis}": [s[name][at] for s in samples] for at, axis in enumerate(axes)}
    return write_csv(folder / "gaze_positions.csv", **columns)


def write_mappers(folder, **mappers):
    """Each name with its samples and manual correction. All are switched on."""
    entries = []
    for name, (samples, (x, y)) in mappers.items():
        write_pldata(folder / "offline_data" / "gaze-mappings", f"{name}-id{name}", samples)
        entries.append(
            [f"id{name}", name, "c", [0, 9], [0, 9], 5.0, x, y, True, "Successfully completed mapping"]
        )
    (folder / "offline_data" / "gaze_mappers.msgpack").write_bytes(
        msgpack.packb({"version": 1, "data": entries})
    )


def write_neon_gaze(path, time_name="timestamp [ns]"):
    time_s, directions = scanpath()
    x, y = pixels(directions).T
    times = ticks_ns(time_s) if "ns" in time_name else time_s
    return write_csv(path, **{time_name: times, "gaze x [px]": x, "gaze y [px]": y})


def write_neon_player_export(folder):
    """Neon Player 6: an event at 1.5 s, a blink from 0.2 to 0.23 s, and pupils of 3 and 4 mm."""
    write_neon_gaze(folder / "gaze.csv")
    lens = {"scene_camera_matrix": MATRIX.tolist(), "scene_distortion_coefficients": RATIONAL.tolist()}
    (folder / "calibration.json").write_text(json.dumps(lens))
    (folder / "info.json").write_text(json.dumps({"start_time": START_NS, "wearer_name": "Ada"}))
    write_csv(
        folder / "events.csv", **{"timestamp [ns]": ticks_ns([1.5]), "name": ["owl"], "type": ["recording"]}
    )
    write_csv(
        folder / "blinks.csv",
        **{"start timestamp [ns]": ticks_ns([0.201]), "end timestamp [ns]": ticks_ns([0.229])},
    )
    sizes = {"pupil diameter left [mm]": np.full(600, 3.0), "pupil diameter right [mm]": np.full(600, 4.0)}
    write_csv(folder / "3d_eye_states.csv", **{"timestamp [ns]": ticks_ns(scanpath()[0])}, **sizes)
    return folder
