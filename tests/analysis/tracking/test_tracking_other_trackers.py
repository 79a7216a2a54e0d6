"""The simulated recording, saved again as other trackers would, gives the same study."""

import gzip
import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tracker_files import write_csv

from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.raw_truth import recovery
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.chain import chains
from gazecast.analysis.tracking.importing.importer import preview_import
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.recording.model import angles_of

CAMERA = {"camera_matrix": raw_video.CAMERA_MATRIX.tolist(), "dist_coefs": raw_video.DISTORTION.tolist()}


def nanoseconds(time_s):
    return 1_700_000_000_000_000_007 + np.round(np.asarray(time_s) * 1e9).astype("<i8")


def as_neon(folder, source, marks):
    raw_video.pixels_of(source.gaze.values).astype("<f4").tofile(folder / "gaze ps1.raw")
    nanoseconds(source.gaze.time_s).tofile(folder / "gaze ps1.time")
    shutil.copy(source.path / "world.mp4", folder / "Neon Scene Camera v1 ps1.mp4")
    nanoseconds(source.video.time_s).tofile(folder / "Neon Scene Camera v1 ps1.time")
    (folder / "event.txt").write_text("\n".join(marks.values()))
    nanoseconds(list(marks)).tofile(folder / "event.time")
    (folder / "scene_camera.json").write_text(json.dumps(CAMERA))


def as_cloud(folder, source, marks):
    azimuth, elevation = angles_of(source.gaze.values).T
    columns = {"azimuth [deg]": azimuth, "elevation [deg]": elevation}
    write_csv(folder / "gaze.csv", **{"timestamp [ns]": nanoseconds(source.gaze.time_s)}, **columns)
    write_csv(folder / "world_timestamps.csv", **{"timestamp [ns]": nanoseconds(source.video.time_s)})
    write_csv(
        folder / "events.csv", **{"timestamp [ns]": nanoseconds(list(marks))}, name=list(marks.values())
    )
    shutil.copy(source.path / "world.mp4", folder / "1a2b_0.0-33.mp4")
    (folder / "scene_camera.json").write_text(json.dumps(CAMERA))


def as_tobii(folder, source, marks):
    def save(name, kind, times_s, rows):
        lines = [
            {"type": kind, "timestamp": t - 0.011, "data": row} for t, row in zip(times_s, rows, strict=True)
        ]
        (folder / name).write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))

    points, flat = (
        700 * source.gaze.values * [-1, -1, 1],
        raw_video.pixels_of(source.gaze.values) / raw_video.SIZE_PX,
    )
    save(
        "gazedata.gz",
        "gaze",
        source.gaze.time_s,
        [{"gaze3d": [*a], "gaze2d": [*b]} for a, b in zip(points, flat, strict=True)],
    )
    save("eventdata.gz", "event", marks, [{"tag": label} for label in marks.values()])
    shutil.copy(source.path / "world.mp4", folder / "scenevideo.mp4")
    matrix, bending = raw_video.CAMERA_MATRIX, raw_video.DISTORTION
    camera = {
        "focal-length": [*matrix.diagonal()[:2]],
        "principal-point": [*matrix[:2, 2]],
        "resolution": raw_video.SIZE_PX,
    }
    camera |= {"radial-distortion": [*bending[[0, 1, 4]]], "tangential-distortion": [*bending[2:4]]}
    (folder / "recording.g3").write_text(json.dumps({"scenecamera": {"camera-calibration": camera}}))


@pytest.mark.parametrize("save", [as_neon, as_cloud, as_tobii])
def test_gaze_video_and_events_line_up(raw, clean_raw, save):
    source, marks = read_recording(clean_raw / "recordings" / "p01"), {}
    for event in source.events:
        if event.label == "trial":
            marks[event.time_s] = "{object} {view}".format(**event.fields)
            marks[event.time_s + event.duration_s] = "end"
    shutil.rmtree(folder := raw / "recordings" / "p01")
    folder.mkdir()
    save(folder, source, marks)
    result = preview_import(open_study(raw))
    errors = recovery(result.study)["recovered_deg"]
    assert not result.problems() and not errors.null_count() and errors.median() < 0.1


def test_a_pose_table_takes_the_place_of_the_video(raw):
    ((_, chain, _),) = chains(open_study(raw))
    (track,) = chain.poses([(0, 100)])
    names = [*(f"rotation_{axis}" for axis in "xyzw"), *(f"translation_{axis}" for axis in "xyz")]
    values = np.hstack([Rotation.from_matrix(track.rotations).as_quat(), track.positions])
    write_csv(chain.source.path / "poses.csv", time_s=track.time_s, **dict(zip(names, values.T, strict=True)))
    (chain.source.path / "world.mp4").unlink()
    with (raw / "study.toml").open("a") as settings:
        settings.write('\n[tracking]\ngaze = "tracker"\n')
    assert recovery(preview_import(open_study(raw)).study)["recovered_deg"].median() < 0.1
