"""Scenes, moving objects and walking observers, from logs whose looked-at spots are known."""

import shutil

import numpy as np
import polars as pl
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from tracker_files import write_csv

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.regions import save_regions
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking import api
from gazecast.analysis.tracking.importing import study_links
from gazecast.analysis.tracking.importing.importer import import_study, preview_import
from gazecast.analysis.tracking.pose.overlay import OUTLINE_RGB

TIME_S = np.arange(300) / 100
RADIUS_MM, TURN_RAD_S = 100, np.radians(50)
EYE = np.tile([0.0, 0, 500], (300, 1))
MAPPING = """
[tracking.columns]
object_position = ["px", "py", "pz"]
object_rotation = ["qx", "qy", "qz", "qw"]
object_rotation_kind = "xyzw"
"""


def turned(angle_rad):
    return Rotation.from_rotvec(np.outer(angle_rad, [0, 1, 0]))


# One spot a second, each facing the observer in the middle of its second.
SPOTS = RADIUS_MM * turned(-TURN_RAD_S * np.array([0.5, 1.5, 2.5])).apply(
    unit(np.array([[0, 0.5, 1], [0, -0.4, 1], [0, 0.1, 1]]))
)
FOLLOWED = np.repeat(SPOTS, 100, axis=0)


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "meshes").mkdir()
    for name in ("ball", "globe"):
        trimesh.creation.icosphere(4, RADIUS_MM).export(tmp_path / "meshes" / f"{name}.ply")
    (tmp_path / "trials.csv").write_text("object,start_s,end_s\nball,0,3\n")
    return tmp_path


def write_log(folder, eyes, points, name="p1", **more):
    names = [f"{kind}_{axis}" for kind in ("eye", "dir") for axis in "xyz"]
    rays = dict(zip(names, np.hstack([eyes, unit(points - eyes)]).T, strict=True))
    write_csv(folder / "recordings" / f"{name}.csv", time_s=TIME_S, **rays, **more)


def write_turntable(folder, name="ball", x_mm=0):
    rows = [f"{name},{time_s},{x_mm},0,0,0,{TURN_RAD_S * time_s},0" for time_s in range(4)]
    header = "object,time_s,translation_x,translation_y,translation_z,rotation_x,rotation_y,rotation_z"
    (folder / "motion.csv").write_text("\n".join([header, *rows]))


def pose_columns(turns, positions):
    return dict(
        zip(
            ("px", "py", "pz", "qx", "qy", "qz", "qw"), np.hstack([positions, turns.as_quat()]).T, strict=True
        )
    )


def assert_spots(study, spots=SPOTS):
    table = map_fixations(study)
    np.testing.assert_allclose(table["duration_s"], 1, atol=0.05)
    np.testing.assert_allclose(table["x", "y", "z"], spots, atol=0.3)
    return table


@pytest.mark.parametrize("detector", ["adaptive", "paper"])
@pytest.mark.parametrize("moving", ["object", "observer"])
def test_a_followed_spot_is_one_fixation(lab, detector, moving):
    if moving == "object":
        write_log(lab, EYE, turned(TURN_RAD_S * TIME_S).apply(FOLLOWED))
        write_turntable(lab)
    else:
        write_log(lab, turned(-TURN_RAD_S * TIME_S).apply(EYE), FOLLOWED)
    study = import_study(open_study(lab), api.FixationParameters(detector=detector)).study
    assert_spots(study)
    if moving == "observer":
        at_middle = turned(-TURN_RAD_S * study.fixations.middle_s).apply(EYE[:3])
        np.testing.assert_allclose(study.fixations.eye, at_middle, atol=0.05)
    assert not (lab / "motion.imported.csv").exists()


def test_a_logs_object_poses_are_thinned_kept_and_yield_to_the_users(lab):
    turns, positions = turned(TURN_RAD_S * TIME_S), np.outer(np.sin(TIME_S), [30, 10, 0])
    for name in ("p1", "p2"):
        write_log(lab, EYE, turns.apply(FOLLOWED) + positions, name, **pose_columns(turns, positions))
    (lab / "study.toml").write_text(MAPPING)
    study = import_study(open_study(lab)).study
    assert_spots(study, np.tile(SPOTS, (2, 1)))
    assert len(pl.read_csv(lab / "motion.imported.csv")) < 100
    poses = study.staging.poses_in("ball", study.fixations.key(0), TIME_S)
    assert np.abs(poses.translation - positions).max() < 0.11
    (lab / "recordings" / "p2.csv").write_text("damaged")
    assert_spots(import_study(open_study(lab)).study, np.tile(SPOTS, (2, 1)))
    (lab / "recordings" / "p2.csv").unlink()
    write_turntable(lab)
    own = (lab / "motion.csv").read_bytes()
    import_study(open_study(lab))
    assert (lab / "motion.csv").read_bytes() == own and not (lab / "motion.imported.csv").exists()
    assert (lab / "motion.imported.before-import-1.csv").exists()


def test_no_fixation_lies_in_a_loss_of_the_objects_pose(lab):
    turns, positions = turned(TURN_RAD_S * TIME_S), np.zeros((300, 3))
    positions[100:200] = np.nan
    write_log(lab, EYE, turns.apply(FOLLOWED), **pose_columns(turns, positions))
    (lab / "study.toml").write_text(MAPPING)
    result = import_study(open_study(lab))
    assert_spots(result.study, SPOTS[[0, 2]])
    assert result.trials[0].pose_loss == pytest.approx(1 / 3, abs=0.01)


def test_one_trials_poses_do_not_reach_another(lab):
    turns, positions = turned(TURN_RAD_S * TIME_S), np.zeros((300, 3))
    write_log(lab, EYE, turns.apply(FOLLOWED), "a", **pose_columns(turns, positions))
    write_log(lab, turns.inv().apply(EYE), FOLLOWED, "b", **pose_columns(turns, positions + np.nan))
    (lab / "study.toml").write_text('[tracking.observers]\na = "p"\nb = "p"\n' + MAPPING)
    (lab / "trials.csv").write_text(
        "recording,object,condition,start_s,end_s\na,ball,,0,3\nb,ball,walk,0,3\n"
    )
    assert_spots(import_study(open_study(lab)).study, np.tile(SPOTS, (2, 1)))


@pytest.fixture
def shelf(lab):
    """The ball turns on the left and the globe stands on the right. The second second is spent on the globe."""
    points = turned(TURN_RAD_S * TIME_S).apply(FOLLOWED) - [120, 0, 0]
    points[100:200] = [120, 0, RADIUS_MM]
    write_log(lab, EYE, points, pupil_diameter_mm=3 + TIME_S, confidence=(TIME_S < 2.9) * 1)
    write_turntable(lab, x_mm=-120)
    (lab / "trials.csv").write_text(
        "object,start_s,end_s,task,place\nball,0,3,find,left\nglobe,0,3,find,right\n"
    )
    (lab / "study.toml").write_text('[[placements]]\nobject = "globe"\ntranslation = [120, 0, 0]\n')
    (lab / "participants.csv").write_text("observer,group\np1,expert\n")
    return lab


def test_objects_at_the_same_time_are_a_scene(gazecast, shelf):
    printed = gazecast("import", shelf, "--detector", "paper")
    assert "gains the scene 'ball+globe'" in printed and "'place'" in printed
    table = map_fixations(open_study(shelf))
    assert table["object"].to_list() == ["ball", "globe", "ball"] and set(table["task"]) == {"find"}
    np.testing.assert_allclose(table["x", "y", "z"], [SPOTS[0], [0, 0, RADIUS_MM], SPOTS[2]], atol=0.3)
    settings = shelf / "study.toml"
    assert "gains" not in gazecast("import", shelf) and settings.read_text().count("[[scenes]]") == 1
    gazecast("quality", shelf, "--exclude", "p1", "--scene", "ball+globe", "--trial", "1")
    assert not open_study(shelf).included.any()


def test_a_matching_scene_is_used_and_a_doubtful_one_is_not_made(shelf):
    settings = shelf / "study.toml"
    settings.write_text(settings.read_text() + '[[scenes]]\nname = "pair"\nobjects = ["Globe", "ball"]\n')
    for rows in ("globe,0,3\nball,0.02,3", "Pair,0,3"):
        (shelf / "trials.csv").write_text(f"object,start_s,end_s\n{rows}\n")
        result = preview_import(open_study(shelf))
        assert set(result.study.fixations.object) == {"pair"} and not result.additions
    for rows, cause in (
        ("glob,0,3\nball,0,3", "'glob' are left out"),
        ("globe,0,3\nball,1,3", "line 3: it overlaps"),
    ):
        (shelf / "trials.csv").write_text(f"object,start_s,end_s\n{rows}\n")
        assert cause in preview_import(open_study(shelf)).failures["recordings/p1.csv"]
    (shelf / "trials.csv").write_text("object,start_s,end_s\nglobe,0,3\nball,0,3\n")
    for name in ("study.toml", "motion.csv"):
        (shelf / name).unlink()
    assert "in the same place" in preview_import(open_study(shelf)).failures["recordings/p1.csv"]


def test_samples_land_as_their_fixations_do(gazecast, shelf, tmp_path_factory):
    study = import_study(open_study(shelf)).study
    save_regions(study, "globe", {"all": np.ones(len(study.surface("globe").mesh), bool)})
    output = tmp_path_factory.mktemp("out") / "samples.csv"
    gazecast("samples", shelf, "-o", output)
    samples, fixations = pl.read_csv(output), map_fixations(study)
    assert set(fixations.columns) - set(samples.columns) == {"onset_s", "duration_s"}
    np.testing.assert_allclose(samples["time_s", "pupil_mm"][:290], np.c_[TIME_S, 3 + TIME_S][:290])
    assert samples["hit"].to_list() == ["direct"] * 290 + ["lost"] * 10 and samples["x"].null_count() == 10
    np.testing.assert_allclose(samples["x", "y", "z"][:100], FOLLOWED[:100], atol=0.3)
    assert samples["object", "region", "group", "fixation"].row(150) == ("globe", "all", "expert", 2)
    spans = samples.drop_nulls("fixation").group_by("fixation", maintain_order=True)
    spans = spans.agg(pl.first("fixation_onset_s"), pl.max("time_s") - pl.min("time_s"))
    np.testing.assert_allclose(spans.drop("fixation"), fixations["onset_s", "duration_s"], atol=1e-6)
    chosen = api.map_samples(study, selection=Selection(where="group=expert", start_s=1, end_s=2))
    assert chosen["object"].to_list() == ["globe"] * 100
    with pytest.raises(GazecastError, match="must be of the type MappingParameters"):
        api.map_samples(study, Selection())


def test_the_video_outlines_every_object_where_it_is(raw):
    study = import_study(open_study(raw)).study
    key, placed = study.fixations.key(0), study.settings.placement("cat", "left")
    start_s = pl.read_json(raw / "import.json")["trials"][0][0]["start_s"]

    def outlined_columns(key, time_s):
        picture = study_links.trial_video(open_study(raw), key).annotated_frame(time_s)
        return np.flatnonzero((np.abs(picture.astype(int) - OUTLINE_RGB).sum(axis=-1) < 40).any(axis=0))

    alone = [outlined_columns(key, time_s) for time_s in (0.3, 2.2)]
    shutil.copy(raw / "meshes" / "cat.ply", raw / "meshes" / "twin.ply")
    (raw / "trials.csv").write_text(
        f"object,view,start_s,duration_s\ncat,left,{start_s},2.5\ntwin,left,{start_s},2.5\n"
    )
    _, y, z = placed.translation
    poses = {"translation_x": [-250, 250], "translation_y": [y, y], "translation_z": [z, z]}
    write_csv(
        raw / "motion.csv",
        object=["twin"] * 2,
        time_s=[0, 2.5],
        **poses,
        **{f"rotation_{axis}": [0, 0] for axis in "xyz"},
    )
    key = import_study(open_study(raw)).study.fixations.key(0)
    early, late = (outlined_columns(key, time_s) for time_s in (0.3, 2.2))
    assert set(alone[0]) <= set(early) and early.min() < alone[0].min() - 100
    assert set(alone[1]) <= set(late) and late.max() > alone[1].max() + 100
