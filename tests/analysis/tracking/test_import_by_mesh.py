"""Imports in which the pose comes from the object itself, against gaze that was planted through true poses."""

import os
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from hand_held_fixtures import filmed, round_vase
from planted_gaze import landed, plant_gaze, real_study, reference
from scipy.spatial.transform import Rotation

from gazecast.analysis.core import cache
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.simulator.hand_held import write_hand_held_study
from gazecast.analysis.simulator.hand_held_scene import COLOURS, Print
from gazecast.analysis.simulator.raw_session import NO_NOISE
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing import stretches
from gazecast.analysis.tracking.importing.filmed import FilmedTrial
from gazecast.analysis.tracking.importing.importer import import_study, preview_import
from gazecast.analysis.tracking.importing.keyframes import (
    add_keyframe,
    keyframe_at,
    keyframes_of,
    remove_keyframe,
)
from gazecast.analysis.tracking.importing.object_tracks import object_track, spans_in_view
from gazecast.analysis.tracking.importing.samples import map_samples
from gazecast.analysis.tracking.importing.settings import with_tracking
from gazecast.analysis.tracking.importing.sources import sources
from gazecast.analysis.tracking.importing.take import Take


@pytest.fixture
def table(data):
    return data / "videos" / "table"


@pytest.fixture
def dragon(table, tmp_path):
    planted = real_study(table, tmp_path / "lab", ["dragon"], 9.7)
    return open_study(tmp_path / "lab"), planted


def started(study, table, frame=0, name="dragon"):
    poses = reference(table, name)
    pose = poses.rotations[frame], poses.positions[frame]
    return add_keyframe(study, keyframe_at(sources(study)[0], name, frame, *pose))


@pytest.mark.parametrize("settings", [{"pose": "mesh"}, {"stage": "markers.csv"}])
def test_gaze_on_the_real_dragon_lands_within_two_and_a_half_millimetres(dragon, settings):
    study, planted = dragon
    result = import_study(with_tracking(study, **settings))
    assert len(result.study.fixations) == len(planted) and not result.problems() and not result.unused
    assert landed(result.study, planted)["off_mm"].median() < 2.5
    (trial,) = result.trials
    assert trial.pose_loss == 0 and trial.turn_unknown == 0 and 0 < trial.pose_error_deg < 0.3


def test_a_correction_tracks_only_its_own_stretch_again(dragon, table, monkeypatch):
    monkeypatch.setattr(stretches, "REACH_FRAMES", 5)
    monkeypatch.setattr(stretches, "PIECE_FRAMES", 20)
    study = started(dragon[0], table)
    before = object_track(Take(study, sources(study)[0]), "dragon", (0, 4.5))
    assert before.found.all() and before.frame.tolist() == list(range(47))
    assert spans_in_view(before) == [(0, pytest.approx(4.6))]

    tracked, track_object = [], stretches.track_object
    monkeypatch.setattr(
        stretches,
        "track_object",
        lambda *given, **more: tracked.append(given[3]) or track_object(*given, **more),
    )
    study = started(study, table, 30)
    after = object_track(Take(study, sources(study)[0]), "dragon", (0, 4.5))
    changed = np.flatnonzero((after.translations != before.translations).any(axis=1))
    assert tracked == [range(25, 36)] and changed.tolist() == list(range(25, 36))

    start, correction = keyframes_of(open_study(study.path), "Dragon")
    remove_keyframe(study, correction)
    assert keyframes_of(open_study(study.path), "dragon") == [start]


def test_keyframes_that_cannot_be_used_are_named(dragon, table):
    study = started(dragon[0], table)
    (start,) = keyframes_of(study, "dragon")
    for change, words in [
        ({"frame": 500}, "its video has 99 frames"),
        ({"translation": (0, 0, -500)}, "behind"),
    ]:
        spoilt = add_keyframe(remove_keyframe(study, start, save=False), start.changed(**change), save=False)
        assert words in preview_import(with_tracking(spoilt, pose="mesh")).problems()[0]
    (study.path / "trials.csv").write_text("object,start_s,end_s\ndragon,20,21\n")
    strays = [start.changed(recording="p9"), start.changed(object="owl")]
    lines = preview_import(
        with_tracking(study, pose="fixed", keyframes=[own.model_dump() for own in strays])
    ).unused
    assert any("no recording 'p9'" in line for line in lines) and any(
        "no mesh 'owl'" in line for line in lines
    )


@pytest.fixture(scope="module")
def handled(tmp_path_factory, private_folders):
    folder = tmp_path_factory.mktemp("handled")
    small = {"trial_s": 4.0, "frame_rate_hz": 15, "scale": 0.4}
    # So small a white cat is found again with no margin at all, so that the processor's rounding would decide.
    write_hand_held_study(folder, observers=1, prints=[("cat", "grey")], noise=NO_NOISE, **small)
    return folder


def test_a_hand_held_recording_needs_no_settings_and_gaze_on_the_hand_is_a_miss(handled, tmp_path, gazecast):
    folder = shutil.copytree(handled, tmp_path / "lab")
    gazecast("import", folder)
    study = open_study(folder)
    on_print, on_hand = (
        landed(study, pl.read_csv(folder / "planted.csv")).filter(on_hand=value) for value in (0, 1)
    )
    assert on_print["off_mm"].median() < 2 and set(on_print["hit"]) == {"direct"}
    assert set(on_hand["hit"]) == {"miss"} and study.fixations.covered.sum() == len(on_hand)
    onsets_s = study.fixations.onset_s[study.fixations.covered]
    samples = map_samples(study).filter(pl.col("fixation_onset_s").is_in(onsets_s.tolist()))
    assert (samples["hit"] == "miss").mean() > 0.5


def test_a_turn_that_cannot_be_known_is_said_and_the_scale_is_the_placements(tmp_path, gazecast, monkeypatch):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "meshes").mkdir()
    vase = round_vase()
    film = filmed(
        tmp_path / "recordings" / "p1.mp4", Print("vase", vase, COLOURS["coloured"]), 1.3, 5, rate_hz=15
    )
    (tmp_path / "meshes" / "vase.ply").write_bytes(ply_bytes(vase.vertices / 10, vase.triangles))
    lens = {"camera_matrix": film.lens.matrix.tolist(), "dist_coefs": film.lens.distortion.tolist()}
    (tmp_path / "recordings" / "scene_camera.json").write_text(str(lens).replace("'", '"'))
    poses = PoseTrack(film.video.time_s, film.rotations, film.translations)
    plant_gaze(tmp_path / "recordings" / "p1.csv", {"vase": (vase, poses)}, 1.21)
    (tmp_path / "trials.csv").write_text("object,start_s,end_s\nvase,0,1.2\n")
    (tmp_path / "study.toml").write_text('[[placements]]\nobject = "vase"\nscale = 10\n')
    study = open_study(tmp_path)
    study = add_keyframe(
        study, keyframe_at(sources(study)[0], "vase", 0, film.rotations[0], film.translations[0] / 10)
    )

    result = import_study(study)
    assert "in 1 trial, the turn of 'vase' cannot be known" in result.problems()[0]
    assert result.trials[0].turn_unknown == 1
    assert "The turn of 'vase' cannot be known in 1 trial" in gazecast("quality", tmp_path)
    eyes = result.study.poses("vase").to_object(result.study.fixations.eye)
    assert np.linalg.norm(eyes, axis=1).mean() == pytest.approx(
        np.linalg.norm(film.translations, axis=1).mean(), rel=0.05
    )

    # A correction that settles on another side holds for as far as the object can be followed from it.
    monkeypatch.setattr(stretches, "REACH_FRAMES", 2)
    before = object_track(Take(study, sources(study)[0]), "vase")
    turned = before.rotations[10] @ Rotation.from_euler("y", 90, degrees=True).as_matrix()
    (source,) = sources(study)
    study = add_keyframe(study, keyframe_at(source, "vase", 10, turned, film.translations[10] / 10))
    track = object_track(Take(study, source), "vase")
    off_deg = np.degrees(Rotation.from_matrix(track.rotations.mT @ before.rotations).magnitude())
    assert off_deg[:3].max() < 1 and off_deg[8:].min() > 30  # An unknown turn drifts.


def in_short_trials(study, count):
    rows = "".join(f"dragon,{number},{number + 0.9}\n" for number in range(count))
    (study.path / "trials.csv").write_text("object,start_s,end_s\n" + rows)
    return open_study(study.path)


def test_a_killed_import_goes_on_where_it_was(dragon, table, monkeypatch):
    study = in_short_trials(started(dragon[0], table), 3)
    # The import hangs in its last trial, and is killed once it has stored the others.
    script = """
import sys, time
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing import filmed, importer
run = filmed.FilmedTrial.run
filmed.FilmedTrial.run = lambda job, progress: time.sleep(600) if job.span[0] == 2 else run(job, progress)
importer.import_study(open_study(sys.argv[1]), progress=lambda _, message: print(message, flush=True))
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, study.path], stdout=subprocess.PIPE, text=True
    ) as process:
        assert any("2 of 3 jobs done" in line for line in process.stdout)
        process.kill()
    assert not study.fixations_path.exists()
    cache.forget()
    spans, run = [], FilmedTrial.run
    monkeypatch.setattr(
        FilmedTrial, "run", lambda job, progress: spans.append(job.span) or run(job, progress)
    )
    assert all(trial.fixations >= 3 for trial in import_study(study).trials) and spans == [(2, 2.9)]


def test_a_cluster_gives_the_local_numbers(dragon, table, monkeypatch, tmp_path, gazecast):
    study = in_short_trials(started(dragon[0], table).save_settings({("tracking", "pose_gap_s"): 0.2}), 2)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    elsewhere = {"GAZECAST_CACHE": str(tmp_path / "worker")}
    with (
        mock.patch.dict(os.environ),  # Dask leaves its limits on threads there.
        LocalCluster(n_workers=1, threads_per_worker=1, env=elsewhere, **local) as cluster,
        monkeypatch.context() as patch,
    ):
        patch.setattr(FilmedTrial, "run", None)  # No trial is tracked here.
        gazecast("import", study.path, "--cluster", cluster.scheduler_address)
    from_cluster = study.fixations_path.read_bytes()
    monkeypatch.setattr(
        "gazecast.analysis.tracking.importing.filmed.FilmedTrial.key", lambda job: ("again", job)
    )
    gazecast("import", study.path)
    assert study.fixations_path.read_bytes() == from_cluster
