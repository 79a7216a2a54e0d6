"""What differs between real groups and trials, while the places looked at do not, must not pass for a finding."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats
from shapes import EYE, look, make_study, mesh_of, plane, sphere

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.stats.clusters import paired_t, two_sample_t
from gazecast.analysis.stats.comparison import ComparisonParameters, compare, contrast
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.matching import count_matches
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.scores import ScoreParameters, score_model
from gazecast.analysis.study.study import open_study

SHEET, BALL = plane(np.linspace(-80, 80, 65)), sphere(60, 4)
SPOTS = np.array([(40, 30, 0), (-50, 10, 0), (0, -45, 0)])
NAMES = [f"thing{at}" for at in range(16)]
QUICK = {"permutations": 199}


def eye_at(degrees):
    return 700 * np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])


def on_ball(rng, eye, count):
    """Uniform over its picture."""
    across = rng.uniform(-61, 61, (4 * count + 20, 2)) @ np.array([np.cross([0, 1, 0], unit(eye)), [0, 1, 0]])
    hits = ray_caster(BALL_MESH).cast(eye, unit(across - eye))
    return hits.point[hits.triangle >= 0][:count]


BALL_MESH = mesh_of(BALL)


def near_spots(rng, count, spread=8, spots=SPOTS):
    return rng.choice(spots, count) + rng.normal(0, spread, (count, 3)) * (1, 1, 0)


def trial(targets, observer, name="thing", **more):
    return [look(target, observer, name, onset_s=0.3 * at, **more) for at, target in enumerate(targets)]


def with_map(folder, values):
    (folder / "saliency" / "map").mkdir(parents=True, exist_ok=True)
    np.save(folder / "saliency" / "map" / "thing.npy", values)
    return open_study(folder)


def significant(table):
    return (table.unique("object", keep="first")["p"] < 0.05).sum()


def test_observers_who_walk_and_look_anywhere_do_not_agree(tmp_path):
    rng, eyes = np.random.default_rng(0), [eye_at(degrees) for degrees in range(0, 181, 20)]
    rows = [
        look(on_ball(rng, eye, 1)[0], f"p{person}", name, onset_s=0.4 * at, eye=eye)
        for name, person, (at, eye) in itertools.product(NAMES, range(8), enumerate(eyes))
    ]
    study = make_study(tmp_path, dict.fromkeys(NAMES, BALL), rows)
    result = consistency_test(study, ConsistencyParameters(window_s=5, relabellings=199))
    assert significant(result.table) <= 2
    assert abs(result.table["effect"].mean()) < 0.2 * result.table["agreement"].mean()
    assert "too little evidence" in result.verdict and "95% interval" in result.verdict


def test_the_front_and_the_back_are_not_one_place():
    points = np.array([(0, 0, 60.0), (0, 0, -60), (0, 5, 40)])
    matches = count_matches(points, np.array([EYE, -EYE, EYE]), np.arange(3), 1.0, 3)
    assert matches.tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 1]]


def test_the_papers_mocks_are_the_recorded_rays(tmp_path):
    """Everyone looks at one point above the table, on a short object and on a tall one."""
    shapes = {"short": SHEET, "tall": plane(np.linspace(-80, 80, 9), np.linspace(-80, 240, 17))}
    rows = [look((0, 20, 0), f"p{person}", name) for name in shapes for person in range(5)]
    table = consistency_test(make_study(tmp_path, shapes, rows)).table
    assert table["ties"].to_list() == [20, 20] and table["wins"].to_list() == [0, 0]


def test_three_observers_give_an_interval_and_no_denial(tmp_path):
    rng = np.random.default_rng(0)
    rows = [row for name in "ab" for person in "xyz" for row in trial(near_spots(rng, 4), person, name)]
    result = consistency_test(make_study(tmp_path, dict.fromkeys("ab", SHEET), rows))
    assert (
        "do not agree" not in result.verdict and f"{result.table['effect_high'].max():+.1%}" in result.verdict
    )
    assert result.table["effect_high"].min() > 0.05
    means = result.by_observer.group_by("object", maintain_order=True).agg(pl.col("value").mean())
    np.testing.assert_allclose(means["value"], result.table["agreement"])


def test_chance_is_what_was_in_view_during_the_tested_fixations(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for person in range(60):
        rows += trial(on_ball(rng, EYE, 5), f"p{person}")
        rows += [look(on_ball(rng, -EYE, 1)[0], f"p{person}", onset_s=3, eye=-EYE)]
    make_study(tmp_path, BALL, rows)
    study = with_map(tmp_path, BALL[0][:, 2])
    default, by_area = (
        permutation_test(study, PermutationParameters(model="map", **QUICK, **options))
        for options in ({}, {"adjust": "area"})
    )
    row = default.table.row(0, named=True)
    assert row["p"] > 0.05 and row["score_low"] < 0 < row["score_high"] < 0.3
    assert by_area.table["score"][0] > 0.8
    assert row["p_paper"] == by_area.table["p_paper"][0]
    assert default.by_observer["value"].mean() == pytest.approx(row["score"], abs=0.01)


def test_gaze_beside_the_object_does_not_make_its_outline_salient(tmp_path):
    rng = np.random.default_rng(0)
    rows = [look(target, f"p{at}") for at, target in enumerate(rng.uniform(-95, 95, (1500, 3)) * (1, 1, 0))]
    make_study(tmp_path, SHEET, rows)
    study = with_map(tmp_path, np.abs(SHEET[0]).max(axis=1) + rng.normal(0, 0.01, len(SHEET[0])))
    row = permutation_test(study, PermutationParameters(model="map", **QUICK)).table.row(0, named=True)
    assert row["fixated_mean"] > 1.1 * row["surface_mean"]
    assert row["p"] > 0.05 and abs(row["score"]) < 0.1
    opposite = with_map(tmp_path, -np.abs(SHEET[0]).max(axis=1) + rng.normal(0, 0.01, len(SHEET[0])))
    result = permutation_test(opposite, PermutationParameters(model="map", **QUICK))
    assert (
        abs(result.table["score"][0]) < 0.1
        and result.table["score_low"][0] < 0 < result.table["score_high"][0]
    )


def test_pooled_gaze_from_one_side_is_no_credit_to_a_map_of_that_side(tmp_path):
    rng = np.random.default_rng(0)
    make_study(tmp_path, BALL, [])
    points = on_ball(rng, eye_at(33) + np.array([0, 150, 0]), 3000)
    nearest = np.argmax(points @ BALL[0].T, axis=1)
    (tmp_path / "gaze_maps").mkdir()
    np.save(tmp_path / "gaze_maps" / "thing.npy", np.bincount(nearest, minlength=len(BALL[0])).astype(float))
    study = with_map(tmp_path, BALL[0] @ eye_at(33))
    result = permutation_test(study, PermutationParameters(model="map", **QUICK))
    assert result.table["p"][0] > 0.05 and abs(result.table["score"][0]) < 0.15
    assert "assumed viewpoints" in result.caption and "viewpoints were assumed" in result.methods
    assert (
        permutation_test(study, PermutationParameters(model="map", adjust="area", **QUICK)).table["score"][0]
        > 0.8
    )


def test_the_t_values_are_scipys():
    maps, labels = np.random.default_rng(0).normal(size=(12, 5)), np.arange(12)[None] < 6
    np.testing.assert_allclose(paired_t(maps, labels)[0], stats.ttest_rel(maps[:6], maps[6:]).statistic)
    unequal = np.arange(12)[None] < 4
    student, welch = (
        stats.ttest_ind(maps[:4], maps[4:], equal_var=equal).statistic for equal in (True, False)
    )
    np.testing.assert_allclose(
        two_sample_t(maps, unequal)[0], np.where(abs(student) < abs(welch), student, welch)
    )


@pytest.mark.parametrize(("counts", "spreads"), [((4, 15), (8, 8)), ((10, 10), (5, 16))])
def test_more_fixations_or_a_noisier_tracker_are_no_difference(tmp_path, counts, spreads):
    rng, rows = np.random.default_rng(0), []
    for name, person, (view, count, spread) in itertools.product(
        NAMES, range(10), zip("ab", counts, spreads, strict=True)
    ):
        rows += trial(near_spots(rng, count, spread), f"{view}{person}", name, view=view)
    study = make_study(tmp_path, dict.fromkeys(NAMES, SHEET), rows)
    result = compare(study, ComparisonParameters(by="view", **QUICK))
    assert significant(result.table) <= 2 and abs(result.by_observer["value"].mean()) < 0.04
    assert "95% interval" in result.verdict
    added_deg = np.degrees(np.sqrt(spreads[1] ** 2 - spreads[0] ** 2) / 700)
    assert result.table["blur_deg"].mean() == pytest.approx(added_deg, abs=0.25)
    if added_deg:
        assert (
            significant(compare(study, ComparisonParameters(by="view", most_blur_deg=0, **QUICK)).table) > 8
        )


def test_only_what_both_sides_saw_is_compared(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for name, person, (view, degrees) in itertools.product(
        NAMES[:6], range(12), {"a": 0, "b": 60, "c": 180}.items()
    ):
        rows += trial(
            on_ball(rng, eye_at(degrees), 25), f"{view}{person}", name, view=view, eye=eye_at(degrees)
        )
    study = make_study(tmp_path, dict.fromkeys(NAMES[:6], BALL), rows)
    parameters = ComparisonParameters(by="view", a="a", b="b", **QUICK)
    assert significant(compare(study, parameters).table) <= 1
    compared = np.isfinite(contrast(study, NAMES[0], parameters).difference)
    normals = study.surface(NAMES[0]).mesh.normals[compared]
    assert compared.any() and (normals @ eye_at(0) > 0).all() and (normals @ eye_at(60) > 0).all()
    assert "no part of it in common" in compare(study, parameters.changed(b="c")).verdict


@pytest.mark.parametrize(("observers", "is_hopeless"), [(3, True), (5, False)])
def test_a_comparison_says_when_it_could_find_nothing(tmp_path, observers, is_hopeless):
    rng, rows = np.random.default_rng(0), []
    for person, (view, spot) in itertools.product(range(observers), zip("ab", SPOTS, strict=False)):
        rows += trial(near_spots(rng, 8, spots=spot[None]), f"{view}{person}", NAMES[0], view=view)
    result = compare(make_study(tmp_path, {NAMES[0]: SHEET}, rows), ComparisonParameters(by="view"))
    assert ("so few observers" in result.verdict) == is_hopeless == (result.table["p"].min() > 0.05)


def test_an_outline_needs_the_adjusted_p(tmp_path):
    """With 99 draws no p is below 0.01, so over six objects no adjusted one is below 0.06."""
    rng, rows = np.random.default_rng(0), []
    for name, person, (view, spot) in itertools.product(NAMES[:6], range(8), zip("ab", SPOTS, strict=False)):
        rows += trial(near_spots(rng, 5, spots=spot[None]), f"{view}{person}", name, view=view)
    study = make_study(tmp_path, dict.fromkeys(NAMES[:6], SHEET), rows)
    for objects, is_outlined in (((), False), (NAMES[:1], True)):
        parameters = ComparisonParameters(by="view", object=objects, permutations=99)
        row = compare(study, parameters).table.row(0, named=True)
        assert row["p"] < 0.05 and (row["p_adjusted"] < 0.05) == is_outlined
        assert contrast(study, NAMES[0], parameters).significant.any() == is_outlined
        assert row["effect"] > 0.95


@pytest.mark.parametrize(("observers", "spread"), [(6, 10), (25, 10), (12, 20)])
def test_the_true_map_just_reaches_the_ceiling(tmp_path, observers, spread):
    rng, names = np.random.default_rng(0), NAMES[:8]
    spots = 0.8 * SPOTS
    rows = []
    for name, person in itertools.product(names, range(observers)):
        stray = rng.uniform(-80, 80, (6, 3)) * (1, 1, 0)
        rows += trial(
            np.where(rng.random((6, 1)) < 0.8, near_spots(rng, 6, spread, spots), stray), f"p{person}", name
        )
    make_study(tmp_path, dict.fromkeys(names, SHEET), rows)
    # The best map for the fixations is their density. For the heat map, it is that density smoothed alike.
    for model, width, tolerances in (
        ("density", spread, {"nss": 0.3, "auc": 0.03, "ig": 0.25}),
        ("smoothed", np.hypot(spread, 700 * np.radians(0.8)), {"cc": 0.04, "sim": 0.06, "kl": 0.1}),
    ):
        truth = sum(stats.multivariate_normal(spot[:2], width**2).pdf(SHEET[0][:, :2]) for spot in spots)
        (tmp_path / "saliency" / model).mkdir(parents=True)
        for name in names:
            np.save(tmp_path / "saliency" / model / f"{name}.npy", 0.8 * truth / 3 + 0.2 / 160**2)
        result = score_model(open_study(tmp_path), ScoreParameters(model=model))
        true, _, ceiling = result.summary.iter_rows(named=True)
        for name, tolerance in tolerances.items():
            assert ceiling[name] == pytest.approx(true[name], abs=tolerance), name
        assert result.by_observer["nss"].mean() == pytest.approx(true["nss"], rel=0.02)


def test_knowing_what_is_in_view_does_not_beat_the_baseline(tmp_path):
    rng = np.random.default_rng(0)
    rows = [row for person in range(30) for row in trial(on_ball(rng, EYE, 10), f"p{person}")]
    row = score_model(make_study(tmp_path, BALL, rows), ScoreParameters(model="facing")).table.row(
        0, named=True
    )
    assert 0.3 < row["nss"] < row["baseline_nss"] + 0.02


def test_a_bias_to_the_middle_of_scenes_is_not_agreement(tmp_path):
    rng, settings, rows = np.random.default_rng(0), "", []
    for scene, (left, right) in enumerate(zip(NAMES[0:12:2], NAMES[1:12:2], strict=True)):
        settings += f"[[scenes]]\nname = 'scene{scene}'\nobjects = ['{left}', '{right}']\n"
        for person in range(10):
            rows += trial(rng.normal(0, 30, (5, 3)) * (1, 1, 0), f"p{person}", f"scene{scene}")
    for name, x in zip(NAMES[:12], itertools.cycle((-85, 85))):
        settings += f"[[placements]]\nobject = '{name}'\ntranslation = [{x}, 0, 0]\n"
    study = make_study(tmp_path, dict.fromkeys(NAMES[:12], SHEET), rows, settings)
    table = consistency_test(study, ConsistencyParameters(relabellings=199)).table
    assert table["p"].count() == 12 and significant(table) <= 2
