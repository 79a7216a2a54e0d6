import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import scipy
import trimesh
from shapes import EYE, look, make_study, plane

from gazecast.analysis import api as gc
from gazecast.analysis.core.progress import silent
from gazecast.analysis.stats.comparison import ComparisonParameters
from gazecast.analysis.stats.places import places_in

SHEET = plane(np.linspace(-80, 80, 41))
LEFT, RIGHT, AWAY = np.array([-50.0, 0, 0]), np.array([50.0, 0, 0]), (900, 0, 0)
MM_PER_DEG = 700 * np.tan(np.radians(1))


def study_of(folder, paths, shapes=("thing",), region=lambda points: points[:, 0] < -38, eyes=None):
    """`paths` has each observer's targets, the same on every object. Their first letter is their group."""
    rows = [
        look(target, observer, name, onset_s=at / 2, duration_s=0.5, eye=(eyes or {}).get(observer[0], EYE))
        for name in shapes
        for observer, path in paths.items()
        for at, target in enumerate(path(name) if callable(path) else path)
    ]
    folder.mkdir(exist_ok=True)
    (folder / "participants.csv").write_text(
        "observer,group\n" + "".join(f"{name},{name[0]}\n" for name in paths)
    )
    study = make_study(folder, dict.fromkeys(shapes, SHEET), rows)
    for name in shapes:
        gc.save_regions(study, name, {"left": region(study.surface(name).mesh.vertices)})
    return study


def left_for(counts, group, total=40):
    heights = np.random.default_rng(0).uniform(-70, 70, (len(counts), total, 1)) * [0, 1, 0]
    return {
        f"{group}{at}": heights[at] + np.repeat([LEFT, RIGHT], [count, total - count], axis=0)
        for at, count in enumerate(counts)
    }


A, B = [39, 12, 30, 38, 22, 35], [2, 20, 1, 9, 25]


@pytest.fixture(scope="module")
def two_groups(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("groups"), left_for(A, "a") | left_for(B, "b"))


@pytest.mark.parametrize(("measure", "unit"), [("share", 1 / 40), ("dwell_s", 0.5), ("count", 1)])
def test_regions_between_groups_is_welchs_test(two_groups, measure, unit):
    result = gc.compare_regions(two_groups, gc.RegionComparisonParameters(measure=measure, most_blur_deg=0))
    theirs = scipy.stats.ttest_ind(np.multiply(A, unit), np.multiply(B, unit), equal_var=False)
    assert result.table["low", "high", "p"].row(0) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue)
    )
    assert result.by_observer["value"].to_numpy() == pytest.approx(np.multiply(A + B, unit))
    assert result.by_observer["group"].to_list() == ["a"] * 6 + ["b"] * 5
    assert result.verdict.startswith("The sides differ in 1 of 1 region")


@pytest.mark.parametrize("name", ["compare", "compare-regions", "first-look", "overall"])
def test_what_parts_the_same_sides_on_an_object_is_named(tmp_path, name):
    study = study_of(tmp_path, left_for(A, "a") | left_for(B, "b"), ("ball", "egg"))
    observer, shown = study.recorded.observer, study.recorded.object
    in_a = np.char.startswith(observer, "a")

    def verdict(chosen=None, **columns):
        varied = study.with_fixations(replace(study.recorded, **columns))
        return gc.analyse(varied, name, by="group", **chosen or {}).verdict

    said = "\nConfounded: on {}, an effect of group cannot be told from one of {}."
    on_ball = np.where(in_a & (shown == "ball"), "matte", "gloss")
    assert said.format("'ball'", "condition") in verdict(condition=on_ball)
    assert "Confounded" not in verdict({"object": "egg"}, condition=on_ball)
    both = {"condition": np.where(in_a, "matte", "gloss"), "trial": np.where(in_a, "1", "2")}
    assert said.format("each object", "condition or trial") in verdict(**both)
    assert "Confounded" not in verdict(factors={"years": np.where(in_a, "10", "")})
    but_one = np.where(in_a & (observer != "a0"), "matte", "gloss")
    assert "Confounded" not in verdict(condition=but_one)
    if name in ("compare-regions", "first-look"):
        assert "Confounded" in verdict({"observer": sorted(set(observer) - {"a0"})}, condition=but_one)


def test_conditions_are_paired_and_repeats_add_no_observers(two_groups):
    fixations = two_groups.recorded
    person = np.char.add("p", np.char.lstrip(fixations.observer, "ab"))
    within = replace(fixations, observer=person, condition=fixations.observer.astype("U1"))[person != "p5"]
    again = replace(within, trial=np.full(len(within), "2"))
    for trials in ([within], [within, again]):
        study = replace(two_groups, participants=None).with_fixations(gc.Fixations.joined(trials))
        row = gc.analyse(study, "compare-regions", by="condition", most_blur_deg=0).table.row(0, named=True)
        assert row["p"] == pytest.approx(scipy.stats.ttest_rel(A[:5], B).pvalue) and row["observers_a"] == 5


def test_a_regions_share_against_its_share_of_the_picture(two_groups):
    result = gc.analyse(two_groups, "region-preference", where="group=a", noise_deg=0)
    row = result.table.row(0, named=True)
    assert row["exposure"] == pytest.approx(42 / 160, abs=0.003) and row["group"] == "a"
    assert row["p"] == pytest.approx(scipy.stats.ttest_1samp(np.divide(A, 40), row["exposure"]).pvalue)
    assert row["preference"] == pytest.approx(np.mean(A) / 40 / row["exposure"])
    per_trial = gc.measure_regions(two_groups).table
    assert per_trial["dwell_share"].to_numpy() == pytest.approx(np.divide(A + B, 40))
    assert per_trial["exposure_share"].to_numpy() == pytest.approx(row["exposure"])


def test_a_noisier_tracker_is_no_difference_but_less_interest_is(tmp_path):
    rng = np.random.default_rng(0)

    def group(letter, noise_deg, on_spot):
        def path():
            targets = np.where(rng.random((40, 1)) < on_spot, LEFT, rng.uniform(-60, 60, (40, 3)))
            return (targets + rng.normal(0, noise_deg * MM_PER_DEG, (40, 3))) * [1, 1, 0]

        return {f"{letter}{at}": path() for at in range(12)}

    def compared(name, other, eyes=None):
        study = study_of(
            tmp_path / name,
            group("a", 0.4, 0.6) | other,
            region=lambda points: np.linalg.norm(points - LEFT, axis=1) < 15,
            eyes=eyes,
        )
        return [gc.analyse(study, "compare-regions", most_blur_deg=most).table["p"][0] for most in (0, 2)]

    noisy, bored = compared("noisy", group("b", 1.2, 0.6)), compared("bored", group("b", 0.4, 0.25))
    assert noisy[0] < 1e-4 and noisy[1] > 0.05 and bored[1] < 1e-3
    # The same 0.4°, from three times as far.
    far = compared("far", group("b", 1.2, 0.6), eyes={"b": 3 * np.array(EYE)})
    assert far[0] < 1e-4 and far[1] > 0.05


def test_a_region_that_is_nobodys_own_place_is_no_finding(tmp_path):
    rng = np.random.default_rng(0)

    def paths(letter, count, own_share):
        anywhere = rng.uniform(-80, 80, (count, 60, 3)) * [1, 1, 0]
        own = rng.uniform(-30, 80, (count, 1, 3)) * [1, 1, 0]
        targets = np.where(rng.random((count, 60, 1)) < own_share, own, anywhere)
        return {f"{letter}{at}": path for at, path in enumerate(targets)}

    # All of five own places miss a quarter of the picture in one study of five.
    study = study_of(tmp_path, paths("a", 5, 0.7) | paths("b", 10, 0))
    preference = gc.analyse(study, "region-preference", where="group=a").table
    assert preference["preference"][0] < 0.4 and preference["p"][0] > 0.05
    assert gc.compare_regions(study).table["p"][0] > 0.05
    for side, expected in ((True, 0.7**2), (False, 0)):
        (places,) = places_in(study, gc.RegionPreferenceParameters(), silent)
        (sample,) = places.samples((places.fixations.columns["group"] == "a") == side)
        assert sample.correlation == pytest.approx(expected, abs=0.1)


def test_what_was_in_view_follows_the_time_window(tmp_path):
    rows = [look((0, 0, 0), "p", "ball", onset_s=at, eye=(0, 0, z)) for at, z in enumerate((700, -700))]
    ball = trimesh.creation.icosphere(3, 50)
    study = make_study(tmp_path, {"ball": (ball.vertices, ball.faces)}, rows)
    gc.save_regions(study, "ball", {"back": study.surface("ball").mesh.vertices[:, 2] < 0})
    shares = [
        gc.analyse(study, "regions", **window).table["visible_area_share", "exposure_share"].row(0)
        for window in ({"end_s": 0.9}, {}, {"start_s": 1})
    ]
    assert np.array(shares) == pytest.approx(np.array([[0, 0], [0.5, 0.5], [1, 1]]), abs=0.07)


def test_sides_that_saw_other_sides_are_not_compared(tmp_path):
    study = study_of(tmp_path, left_for(A, "a") | left_for(B, "b"), eyes={"b": np.array([600.0, 0, 350])})
    assert "different directions" in gc.compare_regions(study).verdict


def test_those_who_never_look_count_until_their_trial_ends(tmp_path):
    paths = {"a1": [LEFT, AWAY], "a2": [RIGHT], "a3": [RIGHT, AWAY, LEFT, LEFT], "a4": [RIGHT] * 6}
    result = gc.first_look(study_of(tmp_path, paths))
    # One of four at once; a2 leaves; then one of the two that are left.
    assert result.curves["time_s", "looked"].to_numpy() == pytest.approx(
        np.array([[0, 0.25], [1, 0.625], [3, 0.625]])
    )
    assert result.table["median_s", "looked", "trials"].row(0) == (1.0, 0.5, 4)


def test_the_side_that_finds_a_region_sooner(tmp_path):
    paths = {f"a{at}": [RIGHT] * (at % 2) + [LEFT] for at in range(8)}
    paths |= {f"b{at}": [RIGHT] * (3 + at % 4) + [LEFT] * (at % 2) for at in range(8)}
    result = gc.analyse(study_of(tmp_path, paths), "first-look", by="group")
    assert result.tests["p"][0] < 0.05
    assert "fewer fixations by group a" in result.verdict


def test_the_time_course_of_known_paths(tmp_path):
    paths = {
        f"a{at}": [LEFT, LEFT if at < 2 else RIGHT, (0, 30 * at - 45, 0), (0, 30 * at - 45, 0)]
        for at in range(4)
    }
    study = study_of(tmp_path, paths)
    (tmp_path / "saliency" / "rightwards").mkdir(parents=True)
    np.savetxt(tmp_path / "saliency" / "rightwards" / "thing.txt", SHEET[0][:, 0] + 1e-3 * SHEET[0][:, 1])
    result = gc.analyse(gc.open_study(study.path), "time-course", step_s=0.5, model="rightwards")
    agreement, auc, share = (result.table.filter(measure=name) for name in ("agreement", "auc", "share"))
    assert agreement["value"].to_numpy() == pytest.approx([1, 1 / 3, 0, 0])
    assert agreement["chance"].mean() == pytest.approx(np.pi * MM_PER_DEG**2 / 160**2, abs=0.015)
    assert auc["value"].to_numpy() == pytest.approx([30 / 160, 0.5, 0.5, 0.5], abs=0.1)
    assert share["value"].to_list() == [1, 0.5, 0, 0] and (share["high"] - share["low"]).min() > 0
    assert result.changes["difference"][0] < -0.3


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    """Gaze leans to the right, more on some objects than on others."""
    folder, (x, y, _) = tmp_path_factory.mktemp("pooled"), SHEET[0].T
    for at, name in enumerate("uvwxy"):
        maps = {
            "gaze_maps": np.exp(x / (40 + 20 * at) + y / 150),
            "saliency/right": x + 80,
            "saliency/up": y + 80,
        }
        for place, values in maps.items():
            (folder / place).mkdir(parents=True, exist_ok=True)
            np.savetxt(folder / place / f"{name}.txt", values)
    return make_study(folder, dict.fromkeys("uvwxy", SHEET))


def test_two_models_on_pooled_gaze_are_a_paired_test_over_objects(pooled):
    result = gc.compare_models(pooled, gc.ModelComparisonParameters(a="right", b="up", score="cc"))
    a, b = (gc.analyse(pooled, "score", model=model).table["cc"].to_numpy() for model in ("right", "up"))
    theirs, row = scipy.stats.ttest_rel(a, b), result.summary.filter(score="cc")
    assert row["low", "high", "p"].row(0) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))
    assert result.table["a"].to_numpy() == pytest.approx(a) and "objects alone" in result.verdict
    whole = gc.analyse(pooled, "overall", of="score", model="right")
    assert whole.table.filter(measure="cc")["low", "high"].row(0) == pytest.approx(
        scipy.stats.ttest_1samp(a, 0).confidence_interval()
    )
    assert "objects alone" in whole.caption


def test_pooled_gaze_gives_regions_their_share_and_says_what_it_lacks(pooled):
    gc.save_regions(pooled, "u", {"left": pooled.surface("u").mesh.vertices[:, 0] < -38})
    dwell = np.loadtxt(pooled.path / "gaze_maps" / "u.txt")
    row = gc.measure_regions(pooled).table.row(0, named=True)
    assert row["dwell_share"] == pytest.approx(dwell[SHEET[0][:, 0] < -38].sum() / dwell.sum(), abs=0.005)
    assert row["area_share"] == pytest.approx(42 / 160, abs=0.01)
    for name in ("reliability", "time-course", "region-preference", "compare-regions", "first-look"):
        with pytest.raises(gc.NotComputable, match="Pooled gaze has no"):
            gc.analyse(pooled, name)


def test_the_whole_study_finds_what_the_demo_has_planted(small_demo):
    result = gc.whole_study(small_demo, gc.OverallParameters(of=("score", "compare"), where="view=front"))
    scores = gc.analyse(small_demo, "score", where="view=front").by_observer
    nss = result.table.filter(measure="nss").row(0, named=True)
    assert nss["effect"] == pytest.approx(scores.group_by("object").agg(pl.col("nss").mean())["nss"].mean())
    assert nss["low"] < nss["effect"] < nss["high"] and nss["sampled"] == "observers and objects"
    assert result.table.filter(measure="dissimilarity")["effect"][0] > 0
    assert ComparisonParameters().with_sides(small_demo).title in result.caption


def test_gaze_that_falls_anywhere_favours_no_model_and_is_not_reliable(tmp_path):
    rng, ball = np.random.default_rng(0), trimesh.creation.icosphere(3, 50)
    radii, turns = 50 * np.sqrt(rng.random((12, 40))), rng.uniform(0, 2 * np.pi, (12, 40))
    targets = np.stack([radii * np.cos(turns), radii * np.sin(turns), 0 * radii], axis=-1)
    rows = [
        look(target, f"p{person}", "ball", onset_s=at)
        for person, path in enumerate(targets)
        for at, target in enumerate(path)
    ]
    for name, values in {"front": ball.vertices[:, 2], "right": ball.vertices[:, 0]}.items():
        (tmp_path / "saliency" / name).mkdir(parents=True)
        np.savetxt(tmp_path / "saliency" / name / "ball.txt", values + 50)
    study = make_study(tmp_path, {"ball": (ball.vertices, ball.faces)}, rows)
    result = gc.analyse(study, "compare-models", a="front", b="right")
    assert result.verdict.startswith("Neither") and result.summary.filter(score="nss")["p"][0] < 0.001
    assert result.table["a", "b"].row(0) == pytest.approx((0, 0), abs=0.12)
    assert gc.reliability(study).summary["reliability"][0] < 0.35
    assert gc.analyse(study, "reliability", of="heat").summary["reliability"][0] > 0.7
    rightwards = study.with_fixations(study.recorded[targets[..., 0].ravel() > 0])
    result = gc.analyse(rightwards, "compare-models", a="front", b="right")
    # The mean of the upper half of a normal distribution.
    assert result.table["b"][0] == pytest.approx(np.sqrt(2 / np.pi), abs=0.1) and result.table["high"][0] < 0
    assert gc.reliability(rightwards).summary["reliability"][0] > 0.8


def test_reliability_follows_its_own_split_halves(small_demo):
    result = gc.reliability(small_demo, gc.ReliabilityParameters(target=0.95))
    measured = result.curve.drop_nulls("split_half")
    assert measured["split_half"].to_numpy() == pytest.approx(measured["reliability"].to_numpy(), abs=0.04)
    needed = result.summary["needed"][0]
    assert result.curve.filter(pl.col("reliability") >= 0.95)["observers"].min() == needed
    assert f"it needs {needed} " in result.verdict


def test_a_scenes_objects_are_compared_like_regions(tmp_path):
    settings = "[[scenes]]\nname = 'pair'\nobjects = ['near', 'far']\n"
    settings += "[[placements]]\nobject = 'far'\ntranslation = [320, 0, -700]\n"
    rows = [
        look((320, 0, -700) if at <= person else LEFT, f"p{person}", "pair", onset_s=at)
        for person in range(4)
        for at in range(5)
    ]
    study = make_study(tmp_path, {"near": SHEET, "far": SHEET}, rows, settings)
    table = gc.region_preference(study).table
    # Twice as far, and 13° aside.
    assert table["exposure"].to_numpy() == pytest.approx([0.81, 0.19], abs=0.01)
    assert table["scene", "object", "share"].rows() == [
        ("pair", "near", pytest.approx(0.5)),
        ("pair", "far", pytest.approx(0.5)),
    ]


@pytest.mark.parametrize(
    "name", ["reliability", "time-course", "region-preference", "compare-regions", "first-look"]
)
def test_each_command_writes_its_table_and_plot(two_groups, gazecast, tmp_path, name):
    chosen = ["--where", "view=front", *(["--model", "facing"] if name == "time-course" else [])]
    printed = gazecast(
        name, two_groups.path, *chosen, "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.svg"
    )
    assert len(pl.read_csv(tmp_path / "out.csv")) and re.search(r"\d", printed.splitlines()[-3])
    assert "<svg" in (tmp_path / "out.svg").read_text("utf-8")
    with pytest.raises(SystemExit, match="has no group 'c'"):
        gazecast(name, two_groups.path, "--where", "group=c")


def test_the_whole_study_of_one_group_compares_nothing(two_groups):
    result = gc.analyse(two_groups, "overall", where="group=a", model="centre-bias")
    assert "compare" not in result.table["test"] and result.table.drop_nulls("effect")["group"].eq("a").all()
    assert "There is no result for consistency" in result.verdict


def test_an_empty_region_is_named_and_not_tested(tmp_path):
    study = study_of(tmp_path, left_for(A, "a") | left_for(B, "b"), region=lambda points: points[:, 0] > 999)
    for result in (
        gc.region_preference(study),
        gc.compare_regions(study),
        gc.analyse(study, "first-look", by="group"),
    ):
        assert "It is empty" in result.verdict
