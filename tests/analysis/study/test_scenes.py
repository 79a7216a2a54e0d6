"""Several objects at once, and objects that move."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import EYE, joined, look, make_study, plane, sphere

from gazecast.analysis import api as gc
from gazecast.analysis.core.errors import FileError, NotComputable
from gazecast.analysis.gaze.overview import naming_slips
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.simulator.demo import sculpt

WALL, CARD = plane(np.linspace(-100, 100, 81)), plane(np.linspace(-15, 15, 42))
SCENE = """
[[scenes]]
name = "table"
objects = ["wall", "Card"]
[[placements]]
scene = "table"
object = "card"
translation = [0, 0, 350]
"""
MOTION = "object,time_s,translation_x,translation_y,translation_z,rotation_x,rotation_y,rotation_z"


def looks(targets, shown="table", **more):
    return [
        look(target, object=shown, onset_s=at, duration_s=0.5, **more) for at, target in enumerate(targets)
    ]


@pytest.fixture
def table(tmp_path):
    """The card hides the middle 60 mm of the wall."""
    targets = [(0, 0, 0), (36, 0, 0), (70, 0, 0), (10, 0, 0), (500, 0, 0), (105, 0, 0)]
    return make_study(tmp_path, {"wall": WALL, "card": CARD}, looks(targets), SCENE)


def test_the_nearest_object_takes_the_ray(table):
    hits = gc.map_fixations(table)
    assert hits["object"].to_list() == ["card", "wall", "wall", "card", None, "wall"]
    assert hits["hit"].to_list() == ["direct"] * 4 + ["miss", "cone"]
    assert set(hits["scene"]) == {"table"}
    np.testing.assert_allclose(hits["x"].drop_nulls(), [0, 36, 70, 5, 100], atol=1e-3)


def test_an_object_counts_only_what_could_be_seen_of_it(table):
    heat, mesh = gc.heat_map(table, "wall"), table.surface("wall").mesh
    hidden = np.abs(mesh.vertices).max(axis=1) < 29
    assert heat.field.values @ mesh.vertex_areas == pytest.approx(1.5)
    assert not heat.field.values[hidden].any() and not heat.seen[hidden].any()
    assert viewing_of(table, "wall").visible() @ mesh.vertex_areas == pytest.approx(200**2 - 60**2, rel=0.02)


def test_dwell_and_moves_between_objects(table, gazecast):
    result = gc.object_dwell(table)
    assert result.table["object", "count", "dwell_s", "first_fixation_s", "revisits"].rows() == [
        ("wall", 3, 1.5, 1.0, 1),
        ("card", 2, 1.0, 0.0, 1),
    ]
    moves = {("card", "wall", 1), ("wall", "card", 1), ("card", "(elsewhere)", 1), ("(elsewhere)", "wall", 1)}
    assert set(result.transitions["from", "to", "count"].rows()) == moves
    assert "(elsewhere)" in gazecast("dwell", table.path, "--transitions")
    with pytest.raises(NotComputable):
        gc.object_dwell(make_study(table.path / "one", WALL))


def test_a_scene_equals_its_objects_merged_into_one_mesh(tmp_path):
    rng, ball = np.random.default_rng(0), sphere(30, 3)
    shifts = {"a": (-20, 0, 40), "b": (15, 5, -30), "c": (50, -10, 20)}
    rules = "".join(
        f"[[placements]]\nobject = '{name}'\ntranslation = {list(at)}\n" for name, at in shifts.items()
    )
    targets = rng.uniform(-90, 90, (200, 3)) * [1, 0.6, 0]
    settings = "[[scenes]]\nname = 'table'\nobjects = ['a', 'b', 'c']\n" + rules
    apart = gc.map_fixations(
        make_study(tmp_path / "a", dict.fromkeys(shifts, ball), looks(targets), settings)
    )
    one_mesh = joined(*((ball[0] + at, ball[1]) for at in shifts.values()))
    merged = gc.map_fixations(make_study(tmp_path / "b", {"table": one_mesh}, looks(targets)))
    assert apart["hit"].equals(merged["hit"]) and set(apart["hit"]) == {"direct", "cone", "miss"}
    offsets = [shifts.get(name, (np.nan,) * 3) for name in apart["object"]]
    np.testing.assert_allclose(
        apart["x", "y", "z"].to_numpy() + offsets, merged["x", "y", "z"].to_numpy(), atol=0.01
    )


@pytest.mark.parametrize(
    ("objects", "cause"), [("['wall', 'cart']", "has 'cart', but"), ("['wall', 'WALL']", "an object twice")]
)
def test_a_bad_scene_is_named(tmp_path, objects, cause):
    with pytest.raises(FileError, match=f"study.toml: the scene 'table' .*{cause}"):
        make_study(tmp_path, {"wall": WALL}, settings=f"[[scenes]]\nname = 'table'\nobjects = {objects}\n")


def moving(folder, motion_rows, rows, columns=""):
    (folder / "motion.csv").write_text("\n".join([MOTION + columns, *motion_rows]))
    return make_study(folder, sphere(50, 4), rows, "[[placements]]\ntranslation = [999, 0, 0]\nscale = 2\n")


@pytest.mark.parametrize("times_s", [(0, 8), np.arange(0, 8.01, 0.5)], ids=["two rows", "wrapping"])
def test_a_turntable_gives_what_a_walk_the_other_way_does(tmp_path, times_s):
    angles = 2 * np.pi * np.array(times_s) / 8
    angles = angles if len(angles) == 2 else (angles + np.pi) % (2 * np.pi) - np.pi
    rows = [f"thing,{time_s},0,0,0,0,{angle},0" for time_s, angle in zip(times_s, angles, strict=True)]
    turned = moving(tmp_path, rows, looks([(10, 20, 0)] * 8, "thing"))
    back = Rotation.from_rotvec([(0, -2 * np.pi * (at + 0.25) / 8, 0) for at in range(8)])
    steps = [
        look(turn.apply((10, 20, 0)), onset_s=at, duration_s=0.5, eye=turn.apply(EYE))
        for at, turn in enumerate(back)
    ]
    walked = make_study(tmp_path / "walk", sphere(50, 4), steps, "[[placements]]\nscale = 2\n")
    points = [gc.map_fixations(study)["x", "y", "z"].to_numpy() for study in (turned, walked)]
    np.testing.assert_allclose(*points, atol=1e-3)
    assert np.ptp(points[0][:, 2]) > 90
    heat = [gc.heat_map(study, "thing").density for study in (turned, walked)]
    np.testing.assert_allclose(*heat, atol=0.02 * heat[1].max())


def test_motion_is_narrowed_and_a_gap_is_no_guess(tmp_path):
    lost = [
        "thing,0,0,0,0,0,0,0,P2",
        "thing,0.6,0,0,0,0,0,0,P2",
        "thing,1,,,,,,,P2",
        "thing,2,0,0,0,0,0,0,P2",
    ]
    rows = [*looks([(0, 0, 0)], "thing"), *looks([(0, 0, 0)] * 2, "thing", observer="p2")]
    study = moving(tmp_path, [f"thing,0,0,0,0,0,{np.pi},0,", *lost], rows, ",observer")
    hits = gc.map_fixations(study)
    assert hits["z"].to_list() == [pytest.approx(-50), pytest.approx(50), None]
    assert hits["excluded"].to_list() == [False, False, True]
    assert any("1 fixation left out" in note for note in naming_slips(study))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([f"thing,{at},0,0,0,0,{30 * at},0" for at in range(5)], "radians, not degrees"),
        (["thing,0,0,0,0,0,0,0", "thing,0,0,0,0,0,1,0"], "line 3: .*another pose at this time"),
        (["thng,0,0,0,0,0,0,0"], "moves 'thng'"),
        (["thing,0,0,0,0,,,"], "part of its pose is blank"),
    ],
)
def test_bad_motion_is_named(tmp_path, rows, cause):
    with pytest.raises(FileError, match=f"motion.csv: .*{cause}"):
        moving(tmp_path, rows, looks([(0, 0, 0)], "thing"))


@pytest.mark.parametrize("scenario", ["turntable", "walk", "shelf"])
def test_simulated_gaze_finds_its_planted_spots(tmp_path, scenario):
    gc.write_demo(tmp_path / "s", scenario=scenario, objects=["cat", "owl"], observers=6, cell_mm=3)
    hits = gc.map_fixations(gc.open_study(tmp_path / "s")).filter(object="cat").drop_nulls("x")
    apart_mm = np.linalg.norm(hits["x", "y", "z"].to_numpy()[:, None] - sculpt("cat", 3).spots, axis=2).min(
        axis=1
    )
    # The tracker's error is 10 mm, and gaze wanders while no spot is in sight.
    assert np.quantile(apart_mm, 0.25) < 14


def test_poses_in_milliseconds_or_of_two_trials_are_refused(tmp_path):
    rows = looks([(0, 0, 0)] * 4, "thing")
    with pytest.raises(FileError, match="milliseconds or frames"):
        gc.map_fixations(
            moving(tmp_path, [f"thing,{at},0,0,0,0,{at / 2000},0" for at in range(0, 4000, 20)], rows)
        )
    both_ways = [
        f"thing,{at / 10 + way / 99},0,0,0,0,{way * at / 20},0,{way}" for way in (1, -1) for at in range(40)
    ]
    with pytest.raises(FileError, match=r"line 42: the time starts again.*not by 'spin'"):
        moving(tmp_path, both_ways, rows, ",spin")


def test_an_object_that_is_shown_alone_and_smaller_in_a_scene(tmp_path):
    rows = [*looks([(50, 0, 0)] * 3, "wall"), *looks([(40, 0, 0), (0, 0, 0)])]
    settings = SCENE + "[[placements]]\nscene = 'table'\nobject = 'wall'\nscale = 0.5\n"
    study = make_study(tmp_path, {"wall": WALL, "card": CARD}, rows, settings)
    assert gc.map_fixations(study, selection=gc.Selection(where="object=wall"))["scene"].to_list() == [
        None
    ] * 3 + ["table"]
    small = gc.heat_map(study, "wall", selection=gc.Selection(where="scene=table")).field
    assert small.surface.mesh.vertex_areas.sum() == pytest.approx(100**2)
    assert small.values @ small.surface.mesh.vertex_areas == pytest.approx(0.5)
    assert any("several sizes" in note for note in naming_slips(study))
    excluded = study.save_settings({("exclusions",): [{"observer": "p1", "object": "card"}]})
    assert excluded.included.tolist() == [True] * 3 + [False] * 2
