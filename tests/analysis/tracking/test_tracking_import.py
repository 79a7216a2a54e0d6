import io
import json
import shutil

import msgpack
import numpy as np
import polars as pl
import pytest
from tracker_files import PLACES_DEG, write_angles, write_csv, write_pldata

from gazecast.analysis.core.arrays import angle_deg, unit
from gazecast.analysis.core.errors import Cancelled, FileError
from gazecast.analysis.simulator import raw_video
from gazecast.analysis.simulator.raw import write_raw_study
from gazecast.analysis.simulator.raw_session import Noise
from gazecast.analysis.simulator.raw_truth import recovery
from gazecast.analysis.study.fixations import TrialKey
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing import study_links
from gazecast.analysis.tracking.importing.importer import import_study, preview_import
from gazecast.analysis.tracking.importing.labels import Vocabulary
from gazecast.analysis.tracking.importing.quality import trial_quality
from gazecast.analysis.tracking.importing.settings import with_tracking
from gazecast.analysis.tracking.importing.sources import sources
from gazecast.analysis.tracking.importing.trials import Trial, schedule_of
from gazecast.analysis.tracking.pose.overlay import GAZE_RGB, OUTLINE_RGB
from gazecast.analysis.tracking.recording.model import Event


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("detector", ["adaptive", "paper"])
def test_the_whole_chain_recovers_the_planted_surface_points(gazecast, raw, detector):
    before = contents(raw / "recordings")
    gazecast("import", raw, "--detector", detector)
    gazecast("map", raw, "-o", raw / "map.csv")
    study, planted, mapped = open_study(raw), pl.read_csv(raw / "planted.csv"), pl.read_csv(raw / "map.csv")
    assert mapped["object", "view"].equals(planted["object", "view"]) and set(mapped["hit"]) == {"direct"}
    np.testing.assert_allclose(mapped["onset_s"], planted["onset_s"], atol=0.025)
    placed = [
        study.settings.placement(*row[:2]).to_world(np.array(row[2:]))
        for row in mapped["object", "view", *"xyz"].rows()
    ]
    eyes, points = planted["eye_x", "eye_y", "eye_z"].to_numpy(), planted["x", "y", "z"].to_numpy()
    assert np.median(angle_deg(np.array(placed) - eyes, points - eyes)) < 0.03
    assert np.median(np.linalg.norm(placed - points, axis=1)) < 0.5
    assert contents(raw / "recordings") == before


def test_with_noise_the_error_is_the_planted_one(tmp_path):
    # Four calibrations, since each is itself off by chance. The benchmark runs more.
    blocks = [[("cat", "front")]]
    write_raw_study(
        tmp_path, observers=4, blocks=blocks, trial_s=18, noise=Noise(0.8), frame_rate_hz=5, cell_mm=3.5
    )
    found = recovery(import_study(with_tracking(open_study(tmp_path), limit_deg=3, refine=False)).study)
    assert found["recovered_deg"].count() > 0.95 * len(found)
    assert found["recovered_deg"].mean() == pytest.approx(found["error_deg"].mean(), rel=0.1)


def test_the_trackers_own_gaze_is_checked_on_the_rig(raw):
    result = preview_import(with_tracking(open_study(raw), gaze="tracker"))
    assert recovery(result.study)["recovered_deg"].median() < 0.1
    assert all(0 < record.accuracy_deg < 0.1 for record in result.trials)


def test_each_block_has_its_own_calibration_and_a_failed_one_costs_only_its_trials(raw):
    folder = raw / "recordings" / "p01"
    pupils = [
        msgpack.unpackb(packed)
        for _, packed in msgpack.Unpacker(io.BytesIO((folder / "pupil.pldata").read_bytes()))
    ]
    marks = np.load(folder / "annotation_timestamps.npy")

    def slipped_from(time_s):
        moved = [
            p | {"norm_pos": [p["norm_pos"][0] + 0.03 * (p["timestamp"] > time_s), p["norm_pos"][1]]}
            for p in pupils
        ]
        write_pldata(folder, "pupil", moved)
        return preview_import(open_study(raw))

    assert recovery(slipped_from(marks[25]).study)["recovered_deg"].max() < 0.1
    result = slipped_from(marks[37])
    assert set(result.study.fixations.object) == {"cat"}
    assert "1 trial left out: its calibration failed" in result.problems()[0]


def test_links_for_replay_sweep_and_report(raw):
    assert not study_links.has_recordings(open_study(raw))
    import_study(open_study(raw))
    study = open_study(shutil.move(raw, raw.with_name("moved")))
    assert study_links.has_recordings(study)
    assert len(study_links.redetected(study, 0.5, 0.1).fixations) == len(study.fixations)
    assert len(study_links.redetected(study, 15, 0.1).fixations) == 2
    assert study_links.quality_table(study)["observer", "trials"].rows() == [("p01", 2)]
    assert study_links.trial_video(study, TrialKey("p01", "cat", "front")) is None
    film, fixation = (
        study_links.trial_video(study, TrialKey("p01", "cat", "left")),
        pl.read_csv(study.path / "planted.csv").row(2, named=True),
    )
    time_s = fixation["onset_s"] + fixation["duration_s"] / 2
    picture, (plain, view) = film.annotated_frame(time_s), film.frame(time_s)
    gaze, edge = (
        np.argwhere(np.abs(picture.astype(int) - rgb).sum(axis=-1) < 40)[:, ::-1]
        for rgb in (GAZE_RGB, OUTLINE_RGB)
    )
    point = np.array([[fixation[axis] for axis in "xyz"]])
    np.testing.assert_allclose(
        gaze.mean(axis=0), raw_video.pixels_of((point - view.position) @ view.rotation)[0], atol=2
    )
    vertices = study.settings.placement("cat", "left").to_world(study.file_of("cat").mesh.vertices)
    seen = raw_video.pixels_of((vertices - view.position) @ view.rotation)
    np.testing.assert_allclose(
        [edge.min(axis=0), edge.max(axis=0)], [seen.min(axis=0), seen.max(axis=0)], atol=2.5
    )
    assert np.ptp(plain.astype(int), axis=-1).max() < 10


def test_a_chin_rest_with_tables_lands_where_geometry_says(gazecast, chin_rest):
    gazecast("import", chin_rest)
    table = map_fixations(open_study(chin_rest)).filter(observer="007")
    azimuth, elevation = np.radians(PLACES_DEG).T
    expected = 700 * np.column_stack([np.tan(azimuth), np.tan(elevation) / np.cos(azimuth)])
    np.testing.assert_allclose(table["x", "y"], expected, atol=0.01)
    assert table["object"].to_list() == ["wall"] * 3 + ["door"] * 3
    np.testing.assert_allclose(table["onset_s"], [0, 0.5, 1] * 2, atol=0.02)


def test_world_rays_with_an_object_column_need_no_settings(chin_rest):
    shutil.rmtree(chin_rest / "recordings")
    for name in ("study.toml", "trials.csv"):
        (chin_rest / name).unlink()
    time_s = np.arange(200) / 100
    eyes = np.column_stack([100 * np.sin(2 * time_s), 0 * time_s, 600 + 0 * time_s])
    points = np.repeat([[50, 20, 0], [-80, 40, 0]], 100, axis=0)
    names = [f"{kind}_{axis}" for kind in ("eye", "dir") for axis in "xyz"]
    columns = dict(zip(names, np.hstack([eyes, unit(points - eyes)]).T, strict=True))
    write_csv(
        chin_rest / "recordings" / "vr.csv", time_s=time_s, **columns, object=np.repeat(["Wall", "door"], 100)
    )
    table = map_fixations(import_study(open_study(chin_rest)).study)
    assert table["object"].to_list() == ["wall", "door"]
    np.testing.assert_allclose(table["x", "y", "z"], points[[0, -1]], atol=1)


def test_a_bad_recording_stops_no_other_and_loses_nothing(gazecast, chin_rest):
    write_pldata(chin_rest / "recordings" / "broken", "gaze", [{"no": "time"}])
    (chin_rest / "study.toml").write_text(
        '[tracking]\npose = "fixed"\nrecordings = ["recordings/broken", "recordings/007.csv", "recordings/=b.csv"]\n'
    )
    with pytest.raises(
        SystemExit, match=r"1 recording could not be imported:\n  recordings/broken: gaze\.pldata"
    ):
        gazecast("import", chin_rest)
    first = open_study(chin_rest).fixations
    assert set(first.observer) == {"007", "=b"}
    (chin_rest / "recordings" / "=b.csv").unlink()
    with pytest.raises(SystemExit, match="from the last import are kept"):
        gazecast("import", chin_rest)
    assert open_study(chin_rest).fixations.observer.tolist() == first.observer.tolist()


def test_a_file_that_no_import_wrote_is_never_destroyed(gazecast, chin_rest):
    gazecast("import", chin_rest)
    gazecast("import", chin_rest, "--detector", "paper")
    path = chin_rest / "fixations.csv"
    edited = "".join(path.read_text().splitlines(keepends=True)[:-1])
    path.write_text(edited)
    with pytest.raises(SystemExit, match="not written by an import"):
        gazecast("import", chin_rest)
    assert path.read_text() == edited and not study_links.has_recordings(open_study(chin_rest))
    gazecast("import", chin_rest, "--replace")
    assert (chin_rest / "fixations.before-import-1.csv").read_text() == edited != path.read_text()


def test_cancelling_or_failing_changes_nothing(chin_rest):
    import_study(open_study(chin_rest))
    before = contents(chin_rest)

    def cancel(fraction, _):
        if fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        import_study(open_study(chin_rest), None, cancel)
    with pytest.raises(ValueError, match=r"(?s)Nothing was imported.*neither a scene video nor a pose table"):
        import_study(with_tracking(open_study(chin_rest), pose="auto"))
    with pytest.raises(FileError, match=r"\[tracking\] marker_size: unknown name"):
        import_study(with_tracking(open_study(chin_rest), marker_size=4))
    assert contents(chin_rest) == before
    (chin_rest / "import.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(FileError, match="format version 2"):
        import_study(open_study(chin_rest))


def test_outputs_go_neither_into_a_recording_nor_over_an_input(gazecast, raw, chin_rest):
    recording, table = raw / "recordings" / "p01", chin_rest / "recordings" / "007.csv"
    before = contents(raw) | contents(chin_rest)
    for arguments in (
        ("fixations", recording, "-o", recording / "fixations.csv"),
        ("fixations", table, "-o", table),
        ("fixations", table, "-o", chin_rest / "trials.csv"),
        ("import", chin_rest, "-o", table),
        ("import", chin_rest, "-o", chin_rest / "trials.csv"),
        ("import", chin_rest, "-o", chin_rest / "fixations.csv"),
        ("calibrate", chin_rest, "-o", table),
    ):
        with pytest.raises(SystemExit, match="never"):
            gazecast(*arguments)
    assert contents(raw) | contents(chin_rest) == before


def test_exclusions_are_saved_respected_and_reversible(gazecast, chin_rest):
    gazecast("import", chin_rest)
    quality = trial_quality(open_study(chin_rest)).filter(object="wall")
    np.testing.assert_allclose(quality.sort("observer")["data_loss"], [0, 1 / 3], atol=0.01)

    def left_in():
        study = open_study(chin_rest)
        return set(
            zip(study.fixations.observer[study.included], study.fixations.object[study.included], strict=True)
        )

    gazecast("quality", chin_rest, "--max-loss", 0.25, "--exclude", "007", "--reason", "asleep")
    gazecast("import", chin_rest)
    assert left_in() == {("=b", "door")}
    assert "asleep" in gazecast("quality", chin_rest, "--include", "007", "--object", "door", "--by", "trial")
    assert left_in() == {("=b", "door"), ("007", "door")}
    gazecast("quality", chin_rest, "--include", "007", "--include", "=b")
    assert len(left_in()) == 4 and "exclusions" not in (chin_rest / "study.toml").read_text()
    with pytest.raises(SystemExit, match="no observer '7'"):
        gazecast("quality", chin_rest, "--exclude", "7")


def test_trials_from_labels_fields_and_ends():
    events = [
        Event(0, "recording.begin"),
        Event(1, "Owl.start"),
        Event(8, "owl.end"),
        Event(10, "owl_big left"),
        Event(12, "trial", 1.5, {"object": "owl", "view": "back", "condition": "grasp"}),
        Event(20, "trial start owl"),
        Event(22, "stop"),
        Event(30, "trial", 0, {"object": "yak"}),
        Event(40, "owl"),
        Event(40.02, "owl_loaded"),
        Event(41, "owlish"),
        Event(90, "recording.end"),
    ]
    schedule = schedule_of(events, Vocabulary(("owl", "owl_big"), {}), 5)
    assert (schedule.trials, schedule.unknown_objects) == (
        [
            Trial("owl", "", "", 1, 8),
            Trial("owl_big", "left", "", 10, 12),
            Trial("owl", "back", "grasp", 12, 13.5),
            Trial("owl", "", "", 20, 22),
            Trial("owl", "", "", 40, 45),
        ],
        ["yak", "owl_loaded"],
    )


@pytest.mark.parametrize(("epoch_s", "table_s"), [(5000, 0), (5000, 5000), (-70, -70), (1.7e9, 1.7e9)])
def test_trial_tables_on_either_clock_and_repeats(chin_rest, epoch_s, table_s):
    write_angles(chin_rest / "recordings" / "007.csv", np.arange(600) / 200 + epoch_s)
    rows = [f"007;WALL;{str(table_s + start).replace('.', ',')};0,99" for start in (0.5, 2.0)]
    (chin_rest / "trials.csv").write_text(
        "\n".join(["My trials", "Observer;Object;Start (s);Duration (s)", "", *rows])
    )
    fixations = preview_import(open_study(chin_rest)).study.fixations
    assert fixations.trial.tolist() == ["1", "1", "2", "2"] and set(fixations.condition) == {""}
    np.testing.assert_allclose(
        np.degrees(np.arcsin(fixations.direction[:, 1])), PLACES_DEG[[1, 2, 4, 5], 1], atol=0.01
    )


def test_an_ambiguous_clock_is_not_guessed(chin_rest):
    write_angles(chin_rest / "recordings" / "007.csv", np.arange(600) / 200 + 0.4)
    assert "table_clock" in preview_import(open_study(chin_rest)).failures["recordings/007.csv"]
    assert not preview_import(with_tracking(open_study(chin_rest), table_clock="tracker")).failures


def test_observers_are_named_by_their_folders(chin_rest):
    shutil.rmtree(chin_rest / "recordings")
    for name in ("007", "anna/000", "anna/001", "2024_01_05/000", "2024_01_05/001", "x"):
        write_pldata(chin_rest / "recordings" / name, "gaze", [])
    study = with_tracking(open_study(chin_rest), observers={"recordings/x": "bo"})
    assert [source.observer for source in sources(study)] == [
        "007",
        "2024_01_05-000",
        "2024_01_05-001",
        "anna",
        "anna",
        "bo",
    ]


def test_fixations_and_info_commands(gazecast, raw, tmp_path):
    assert "1280 × 720" in gazecast("info", raw / "recordings" / "p01")
    table = write_angles(tmp_path / "a.csv", np.arange(600) / 200 - 9)
    assert "6 fixations" in gazecast(
        "fixations", table, "-o", tmp_path / "out.csv", "--plot", tmp_path / "f.png"
    )
    found = pl.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found["x_deg", "y_deg"], PLACES_DEG, atol=1e-6)
    assert found["onset_s"][0] == 0 and (tmp_path / "f.png").stat().st_size > 10_000


def test_fixations_of_a_vanished_recording_survive_in_a_copy(gazecast, chin_rest):
    gazecast("import", chin_rest)
    before = (chin_rest / "fixations.csv").read_bytes()
    (chin_rest / "recordings" / "=b.csv").unlink()
    printed = gazecast("import", chin_rest)
    assert (
        "no longer among the recordings" in printed and "trials.csv: there is no recording of '=b'" in printed
    )
    assert set(open_study(chin_rest).fixations.observer) == {"007"}
    assert (chin_rest / "fixations.before-import-1.csv").read_bytes() == before


def test_a_table_of_pupil_positions_is_calibrated_on_measured_targets(chin_rest):
    eye, rng = np.array([30.0, -20, 725]), np.random.default_rng(0)
    points = np.vstack([rng.uniform((-150, -120, -100), (150, 120, 250), (10, 3)), [[40, -30, 0]]])
    pupils = np.repeat(100 * (points - eye)[:, :2] / (points - eye)[:, 2:], 100, axis=0)
    write_csv(
        chin_rest / "recordings" / "007.csv",
        time_ms=np.arange(1100) * 10,
        pupil_x=pupils[:, 0],
        pupil_y=pupils[:, 1],
    )
    targets = dict(zip(("target_x", "target_y", "target_z"), points.T, strict=True))
    labels = ["calibration"] * 10 + ["wall"]
    write_csv(
        chin_rest / "recordings" / "007_trials.csv",
        start_s=np.arange(11),
        duration_s=[0.99] * 11,
        label=labels,
        **targets,
    )
    study = preview_import(open_study(chin_rest)).study
    np.testing.assert_allclose(
        map_fixations(study).filter(observer="007")["x", "y", "z"], points[-1:], atol=0.01
    )
    np.testing.assert_allclose(study.fixations.eye[0], eye, atol=0.01)


def test_a_radius_chooses_the_papers_detector(gazecast, tmp_path):
    table = write_csv(
        tmp_path / "a.csv", time_s=np.arange(200) / 200, x_deg=np.repeat([0, 2], 100), y_deg=[0] * 200
    )
    assert "2 fixations," in gazecast("fixations", table)
    assert "1 fixation," in gazecast("fixations", table, "--radius-deg", 3)


def test_a_study_of_simulated_recordings_is_labelled(raw):
    assert import_study(open_study(raw).save_settings({("simulated",): None})).study.settings.simulated
