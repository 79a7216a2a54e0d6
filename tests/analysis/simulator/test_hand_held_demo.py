"""The simulated hand-held recordings agree with the truth that is written beside them."""

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.poses import PoseTrack, rotate
from gazecast.analysis.simulator.hand_held import write_hand_held_study
from gazecast.analysis.simulator.raw_session import NO_NOISE
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.pose.outline.api import prepare, track_object
from gazecast.analysis.tracking.readers import read_recording


def test_recorded_gaze_meets_the_planted_points_through_true_and_tracked_poses(tmp_path):
    small = {"trial_s": 3.0, "frame_rate_hz": 15, "scale": 0.4}
    write_hand_held_study(tmp_path, observers=1, prints=[("cat", "coloured")], noise=NO_NOISE, **small)
    recording = read_recording(tmp_path / "recordings" / "p01")
    assert open_study(tmp_path).settings.simulated and recording.simulated
    (trial,) = recording.events
    assert (trial.fields["object"], trial.duration_s) == ("cat", 3.0)

    planted, poses = pl.read_csv(tmp_path / "planted.csv"), pl.read_csv(tmp_path / "planted_poses.csv")
    assert len(planted) >= 3 and np.allclose(
        poses["time_s"], recording.video.time_s - trial.time_s, atol=1e-4
    )
    turns = Rotation.from_rotvec(poses.select(r"^rotation_.$").to_numpy().copy()).as_matrix()
    true = PoseTrack(recording.video.time_s, turns, poses.select(r"^translation_.$").to_numpy())
    # No start: the print is found by its shape.
    shape = prepare(load_mesh(tmp_path / "meshes" / "cat.ply").mesh)
    track, _ = track_object(shape, recording.video, recording.lens)
    tracked = PoseTrack.cleaned(track.time_s, track.rotations, track.translations)

    middles_s = trial.time_s + (planted["onset_s"] + planted["duration_s"] / 2).to_numpy()
    samples = np.searchsorted(recording.gaze.time_s, middles_s)
    for path, limit_deg in ((true, 0.15), (tracked, 0.5)):
        rotations, translations = path.at(recording.gaze.time_s[samples], 0.1)
        points = rotate(rotations, planted.select("x", "y", "z").to_numpy()) + translations
        assert angle_deg(points, recording.gaze.values[samples]).max() < limit_deg
