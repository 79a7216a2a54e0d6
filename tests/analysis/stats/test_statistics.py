import itertools
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats
from shapes import EYE, joined, look, make_study, mesh_of, plane, sphere

from gazecast.analysis.core.arrays import angle_deg, length, unit
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.silhouette import silhouette
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.stats import metrics
from gazecast.analysis.stats.comparison import ComparisonParameters, compare, contrast
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, null_map, permutation_test
from gazecast.analysis.stats.pvalues import holm
from gazecast.analysis.stats.scores import ScoreParameters, score_model
from gazecast.analysis.stats.shuffling import permuted_scores
from gazecast.analysis.stats.surrogates import Surrogates, basis_for
from gazecast.analysis.stats.sweep import SweepParameters, sweep
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import open_study
from gazecast.viewer.state.evidence import pair_panels
from gazecast.viewer.state.maps import surface_map

SHEET = plane(np.linspace(-80, 80, 41))
UP = np.array([0.0, 1.0, 0.0])


def rows_for(targets_of, objects, observers=8, count=4):
    return [
        look(target, f"p{person}", name, onset_s=0.3 * at)
        for name in objects
        for person in range(observers)
        for at, target in enumerate(targets_of(name, count))
    ]


def scattered(rng, count, spread, centre=(0, 0, 0)):
    return rng.normal(0, spread, (count, 3)) * (1, 1, 0) + centre


def with_map(folder, values, name="thing"):
    (folder / "saliency" / "map").mkdir(parents=True, exist_ok=True)
    np.save(folder / "saliency" / "map" / f"{name}.npy", values)
    return open_study(folder)


def test_holm():
    np.testing.assert_allclose(
        holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9]
    )


def test_observers_agree_on_the_sculptures_and_not_on_the_pebble(tmp_path):
    write_demo(tmp_path, cell_mm=2.6)
    table = consistency_test(open_study(tmp_path)).table
    assert table.filter(pl.col("object") != "pebble")["p_adjusted"].max() < 0.05
    assert table.filter(object="pebble")["p"].min() > 0.05
    assert (table["wins"] + table["losses"] + table["ties"] + table["unmatched"] == 90).all()
    for row in table.iter_rows(named=True):
        assert row["p_paper"] == pytest.approx(
            stats.binomtest(row["wins"], row["wins"] + row["losses"], alternative="greater").pvalue
        )
        assert row["effect_low"] < row["effect"] < row["effect_high"]


def test_the_sequences_shown_give_the_counts_of_equation_7(small_demo):
    result = consistency_test(small_demo, ConsistencyParameters(object=("cat",), delta_deg=1.5))
    pairs = result.pairs[1]
    for n, m in np.argwhere(pairs.mock_source >= 0)[::9]:
        first, real, mock = (
            surface_map(small_demo, "cat", panel).gaze for panel in pair_panels(result, 1, n, m)
        )
        eye = first.fixations.eye[0]
        counts = [
            sum(
                angle_deg(v - eye, w - eye) < 1.5
                for v, w in itertools.product(first.points.point, other.points.point)
            )
            for other in (real, mock)
        ]
        assert counts == [pairs.matches[n, m], pairs.mock_matches[n, m]]
        assert len(mock) == len(real)
    assert (
        result.table["p"][1]
        == consistency_test(small_demo, ConsistencyParameters(delta_deg=1.5)).table["p"][4]
    )


def test_a_small_silhouette_alone_is_not_agreement(tmp_path):
    rng, sides = np.random.default_rng(0), {"small": 25, **{f"large{at}": 90 for at in range(5)}}
    shapes = {name: plane(np.linspace(-side, side, 9)) for name, side in sides.items()}
    found = []
    for _ in range(20):
        rows = rows_for(
            lambda name, count: rng.uniform(-1, 1, (count, 3)) * (sides[name], sides[name], 0), sides
        )
        parameters = ConsistencyParameters(object=("small",), relabellings=199)
        found.append(consistency_test(make_study(tmp_path, shapes, rows), parameters).table["p"][0])
    assert (np.array(found) < 0.05).sum() <= 2


def test_mocks_follow_the_placement(tmp_path):
    spots = {"a": (30, 0, 0), "b": (-30, 20, 0), "c": (0, -40, 0)}
    rng = np.random.default_rng(1)
    gaze = {name: [scattered(rng, 4, 5, spot) for _ in range(8)] for name, spot in spots.items()}
    tables = []
    for shift in (0, 400):
        moved = {name: np.array([shift * (name == "b"), 0, 0]) for name in spots}
        rows = [
            look(target + moved[name], f"p{person}", name, onset_s=0.3 * at, eye=EYE + moved[name])
            for name in spots
            for person in range(8)
            for at, target in enumerate(gaze[name][person])
        ]
        settings = f"[[placements]]\nobject = 'b'\ntranslation = [{shift}, 0, 0]\n"
        tables.append(
            consistency_test(
                make_study(tmp_path / str(shift), dict.fromkeys(spots, SHEET), rows, settings)
            ).table
        )
    sound = ["p", "agreement", "chance", "effect_low"]
    assert tables[0][sound].equals(tables[1][sound])
    assert tables[1]["p_paper"][1] is None  # The recorded rays pass 400 mm beside it.
    assert tables[0]["losses"].sum() == 0


def test_silhouette_coordinates_keep_uniform_gaze_uniform():
    bent = mesh_of(
        joined(
            plane(np.linspace(-60, 60, 5), np.linspace(-60, -30, 3)),
            plane(np.linspace(-60, -40, 3), np.linspace(-20, 60, 5)),
        )
    )
    rng = np.random.default_rng(0)
    hits = ray_caster(bent).cast(EYE, unit(rng.uniform(-60, 60, (8000, 3)) * (1, 1, 0) - EYE))
    shape, points = silhouette(bent, Viewpoint(EYE), UP), hits.point[hits.triangle >= 0]
    places = shape.coordinates(points)
    assert max(stats.kstest(column, "uniform").statistic for column in places.T) < 0.03
    assert np.quantile(angle_deg(shape.directions(places), points - EYE), 0.95) < 0.1


@pytest.mark.parametrize(
    ("objects", "observers", "target", "reason"),
    [
        ("a", 8, (0, 0, 0), "another object"),
        ("ab", 2, (0, 0, 0), "needs 3 observers"),
        ("ab", 8, (900, 0, 0), "No fixation"),
    ],
)
def test_too_little_gives_a_reason_and_no_number(tmp_path, gazecast, objects, observers, target, reason):
    study = make_study(
        tmp_path,
        dict.fromkeys(objects, SHEET),
        rows_for(lambda _, count: [target] * count, objects, observers),
    )
    row = consistency_test(study).table.row(0, named=True)
    assert reason in row["note"]
    assert [row[name] for name in ("p", "p_adjusted", "p_paper", "wins")] == [None] * 4
    with pytest.raises(SystemExit, match=reason):
        gazecast("consistency", tmp_path)


def test_the_papers_null_is_that_of_all_permutations():
    values, areas, weights = (
        np.array([1.0, 5, 2, 9, 3]),
        np.array([1.0, 2, 0.5, 1, 3]),
        np.array([2.0, 0, 1, 0, 1]),
    )
    exact = [weights @ ((values * areas)[list(order)] / areas) for order in itertools.permutations(range(5))]
    drawn = permuted_scores(values, areas, weights, 60_000, np.random.default_rng(0))
    assert set(drawn.round(6)) == set(np.round(exact, 6))
    assert stats.ks_2samp(drawn.round(6), np.round(exact, 6)).statistic < 0.01


def test_surrogates_hold_their_level_where_permuting_does_not():
    mesh, rng = mesh_of(joined(sphere(50, 3), plane(np.linspace(60, 120, 25)))), np.random.default_rng(0)
    basis, areas, sound, paper = basis_for(mesh.vertices, mesh.vertex_areas), mesh.vertex_areas, [], []
    for _ in range(300):
        field = np.exp(
            np.cos(mesh.vertices @ rng.normal(0, 1 / 25, (3, 30)) + rng.uniform(0, 7, 30)).sum(axis=1) / 4
        )
        spots = mesh.vertices[rng.choice(len(mesh), 3, p=areas / areas.sum())]
        pull = areas * sum(np.exp(-(length(mesh.vertices - spot) ** 2) / 128) for spot in spots)
        weights = rng.multinomial(40, pull / pull.sum()).astype(float)
        score, null = Surrogates(basis, field).test(weights, 300, rng)
        sound.append((null >= score).mean() < 0.05)
        paper.append((permuted_scores(field, areas, weights, 300, rng) >= weights @ field).mean() < 0.05)
    assert np.mean(sound) <= 0.065 < 0.1 < np.mean(paper)


def test_a_planted_map_is_found_and_its_opposite_is_not(tmp_path):
    rng, spots = np.random.default_rng(0), np.array([(40, 30, 0), (-50, 10, 0), (0, -45, 0)])
    make_study(
        tmp_path,
        SHEET,
        rows_for(lambda _, count: scattered(rng, count, 4, rng.choice(spots, count)), ["thing"]),
    )
    bumps = sum(np.exp(-(length(SHEET[0] - spot) ** 2) / 200) for spot in spots)
    for values, adjust, found in (
        (bumps, "area", True),
        (bumps, "projected", True),
        (3 - bumps, "area", False),
    ):
        row = permutation_test(
            with_map(tmp_path, values), PermutationParameters(model="map", adjust=adjust)
        ).table.row(0, named=True)
        assert (0 < row["p"] < 0.01, 0 < row["p_paper"] < 0.01) == (found, found)
    assert "constant" in permutation_test(open_study(tmp_path)).table["note"][0]


def test_null_maps_keep_what_they_should(small_demo):
    mesh = small_demo.mesh_file("cat").mesh
    tested, permuted, surrogate = (
        null_map(small_demo, "cat", Selection(view="front"), kind, PermutationParameters(adjust="area"))
        for kind in ("tested", "permuted", "surrogate")
    )
    assert np.isnan(tested[mesh.normals[:, 2] < -0.5]).mean() > 0.99
    assert np.nansum(permuted * mesh.vertex_areas) == pytest.approx(
        np.nansum(tested * mesh.vertex_areas), rel=0.01
    )

    def roughness(values):
        ranks = stats.rankdata(values, nan_policy="omit")
        return np.nanmean(np.abs(ranks[mesh.triangles[:, 0]] - ranks[mesh.triangles[:, 1]]))

    assert 0.7 < roughness(surrogate) / roughness(tested) < 1.4 < roughness(permuted) / roughness(tested)


def test_a_heat_map_is_tested_only_on_observers_who_are_not_in_it(small_demo):
    table = permutation_test(small_demo, PermutationParameters(model="others", permutations=999)).table
    assert (
        table.filter(object="teapot")["score"].min()
        > 0.8
        > 0.4
        > table.filter(object="pebble")["score"].max()
    )
    assert table["p"].min() < 0.05 < table.filter(object="pebble")["p"].min()


def test_scores_on_a_regular_grid_are_the_benchmarks():
    rng = np.random.default_rng(0)
    model, human, areas = rng.integers(1, 9, 400).astype(float), rng.random(400), np.ones(400)
    fixated = rng.integers(400, size=30)
    gaze, p, q = np.bincount(fixated, minlength=400), model / model.sum(), human / human.sum()
    assert metrics.correlation(model, human, areas) == pytest.approx(np.corrcoef(model, human)[0, 1])
    assert metrics.similarity(model, human, areas) == pytest.approx(1 - np.abs(p - q).sum() / 2)
    assert metrics.kl_divergence(model, human, areas) == pytest.approx(stats.entropy(q, p))
    assert metrics.nss(model, gaze, areas) == pytest.approx(stats.zscore(model)[fixated].mean())
    assert metrics.auc(model, gaze, areas) == pytest.approx(
        stats.mannwhitneyu(model[fixated], model).statistic / 12_000
    )
    assert metrics.information_gain(model, human, gaze, areas) == pytest.approx(
        np.log2(p / q)[fixated].mean()
    )


def test_scores_ignore_tessellation_and_the_hidden_side(tmp_path):
    rng = np.random.default_rng(0)
    rows = rows_for(lambda _, count: scattered(rng, count, 12, (25, 0, 0)), ["thing"], 12)
    uneven = plane(np.concatenate([np.arange(-80, 0, 1.0), np.arange(0, 81, 4.0)]), np.linspace(-80, 80, 41))
    tables = []
    for name, shape in (("even", SHEET), ("uneven", joined(uneven, plane(np.linspace(-70, 70, 60), z=-5)))):
        make_study(tmp_path / name, shape, rows)
        values = np.where(shape[0][:, 2] < 0, 50, np.exp(-(length(shape[0] - (25, 0, 0)) ** 2) / 800))
        tables.append(score_model(with_map(tmp_path / name, values), ScoreParameters(model="map")).table)
    names = ["cc", "sim", "kl", "nss", "auc", "ig", "baseline_nss", "ceiling_nss"]
    np.testing.assert_allclose(tables[0][names].row(0), tables[1][names].row(0), rtol=0.03)
    assert tables[0]["baseline_nss"][0] < tables[0]["nss"][0]
    assert tables[0]["sauc"][0] is None and "another object" in tables[0]["note"][0]


def test_the_ceiling_leaves_the_scored_observer_out(tmp_path):
    rows = [look((x, y, 0), f"p{x}{y}") for x in (-60, 0, 60) for y in (-60, 0, 60)]
    assert (
        score_model(make_study(tmp_path, SHEET, rows), ScoreParameters(model="centre-bias")).table[
            "ceiling_nss"
        ][0]
        == 0
    )


def test_commands_agree_with_python_to_the_digit(small_demo, gazecast, tmp_path):
    for command, options, result in (
        (
            "consistency",
            ["--delta-deg", 0.7, "--seed", 3],
            consistency_test(small_demo, ConsistencyParameters(delta_deg=0.7, seed=3)),
        ),
        (
            "permutation",
            ["--model", "lee-3", "--object", "cat"],
            permutation_test(small_demo, PermutationParameters(model="lee-3", object=("cat",))),
        ),
        ("score", ["--object", "bust"], score_model(small_demo, ScoreParameters(object=("bust",)))),
        ("compare", ["--object", "cat"], compare(small_demo, ComparisonParameters(object=("cat",)))),
    ):
        assert result.verdict in gazecast(command, small_demo.path, *options, "-o", tmp_path / "out.csv")
        assert pl.read_csv(tmp_path / "out.csv", schema=result.table.schema).equals(result.table)


def test_a_sweep_repeats_the_test(small_demo):
    result = sweep(small_demo, SweepParameters(deltas_deg=(0.6, 1.0), windows_s=(3.0,), relabellings=999))
    alone = consistency_test(small_demo, ConsistencyParameters(window_s=3, relabellings=999))
    assert result.table.filter(parameter="window_s")["p"].equals(alone.table["p"])
    assert len(result.table) == 36


def test_exclusions_reach_the_tests(small_demo, tmp_path):
    study = open_study(shutil.copytree(small_demo.path, tmp_path / "study"))
    study = study.save_settings({("exclusions",): [{"observer": "p01"}]})
    assert consistency_test(study).table["observers"].sum() == 4 * 29


@pytest.mark.parametrize("paired", [False, True])
def test_a_comparison_outlines_the_planted_difference(tmp_path, paired):
    rng, rows = np.random.default_rng(0), []
    for person, (view, own) in itertools.product(range(10), {"a": (45, 0, 0), "b": (-45, 0, 0)}.items()):
        targets = [*scattered(rng, 4, 6, own), *scattered(rng, 4, 6, (0, 50, 0))]
        rows += [look(target, f"{view * (not paired)}{person}", view=view) for target in targets]
    study, parameters = make_study(tmp_path, SHEET, rows), ComparisonParameters(by="view", permutations=499)
    found, vertices = contrast(study, "thing", parameters), study.mesh_file("thing").mesh.vertices
    for spot, sign in (((45, 0, 0), 1), ((-45, 0, 0), -1)):
        near = length(vertices - spot) < 10
        assert found.significant[near].all() and (sign * found.difference[near] > 0).all()
    assert not found.significant[length(vertices - (0, 50, 0)) < 10].any()
    table = compare(study, parameters).table
    assert sorted(table["more_in"]) == ["A", "B"] and table["paired"][0] == 10 * paired


def test_real_observers_agree_and_predict_each_other(data):
    study = open_study(data / "osie-flat")
    assert (consistency_test(study).table["p_adjusted"] < 0.05).sum() >= 12
    assert permutation_test(study, PermutationParameters(model="others")).table["p_adjusted"].max() < 0.05


def test_pooled_gaze_leaves_what_is_undefined_blank(data):
    study, objects = open_study(data / "sal3d"), ("bunny", "car")
    table = score_model(study, ScoreParameters(object=objects)).table
    assert (
        table["cc", "sim", "kl", "nss", "auc", "ig", "baseline_cc"].null_count().sum_horizontal().item() == 0
    )
    assert table["sauc"].is_null().all() and table["ceiling_cc"].is_null().all()
    assert (
        permutation_test(study, PermutationParameters(object=objects, permutations=999))
        .table["p"]
        .is_between(0, 1)
        .all()
    )
    assert "pooled" in consistency_test(study).verdict
