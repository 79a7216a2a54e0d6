import shutil
from dataclasses import replace

import numpy as np
import pytest
from dpm_scenes import QUICK
from scipy.optimize import minimize

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import Cancelled, NotComputable
from gazecast.analysis.dpm import initial, rounds, svm
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.model import View, mirrored
from gazecast.analysis.dpm.model_file import view_arrays
from gazecast.analysis.dpm.training import train


def same_weights(a, b):
    return all(map(np.array_equal, view_arrays(a.views).values(), view_arrays(b.views).values()))


@pytest.mark.parametrize("cost", [0.02, 1.0])
def test_the_solver_reaches_the_optimum_of_a_general_optimiser(cost):
    """Two views, a bounded weight, and negative windows with two placements each."""
    random, labels = np.random.default_rng(0), np.repeat([-1.0, 1.0], [16, 6])
    windows = np.concatenate([np.arange(16) // 2, 8 + np.arange(6)])
    floor = np.float32([0.3, -np.inf, -np.inf])
    features = [
        (3 + random.normal(size=(22, 3)) + labels[:, None] * [-0.3, gap, 0.2]).astype("f4")
        for gap in (0.4, 1)
    ]
    problems = [
        svm.Problem(own, np.arange(22), labels, windows, np.zeros(22), floor, 0.5, 0.0) for own in features
    ]
    ours = sum(svm.solve(problems, cost, 1e-4, coupled=True))

    def slack(point):
        views = point[1:].reshape(2, -1)
        margins = [
            labels * (own @ v[:3] + v[3]) - 1 + v[4:][windows] for own, v in zip(features, views, strict=True)
        ]
        return np.concatenate([*margins, point[0] - (views[:, :3] ** 2).sum(axis=1) / 2])

    best = minimize(
        lambda point: point[0] + cost * point[1:].reshape(2, -1)[:, 4:].sum(),
        np.ones(37),
        constraints={"type": "ineq", "fun": slack},
        bounds=[(0, None)] + 2 * ([(0.3, None)] + [(None, None)] * 3 + [(0, None)] * 14),
        method="SLSQP",
        options={"maxiter": 500},
    )
    assert best.success
    assert ours == pytest.approx(best.fun, rel=0.01)
    assert all(problem.weights[0] >= floor[0] for problem in problems)


def test_left_and_right_are_told_apart():
    random = np.random.default_rng(1)
    features, turned = random.random((32, 4, 5)) + random.random((20, 32, 4, 5)), random.random(20) < 0.5
    features[turned] = mirrored(features[turned])
    assert np.array_equal(initial.faces_other_way(features), turned != turned[0])


def test_roots_follow_the_boxes_and_parts_the_energy():
    wide, tall = np.tile([1.0, 1, 200, 100], (5, 1)), np.tile([1.0, 1, 30, 60], (5, 1))
    assert initial.aspect_clusters(np.concatenate([tall, wide]), 2).tolist() == [1] * 5 + [0] * 5
    assert initial.root_shape(wide)[0] == 6 and initial.root_shape(tall) == (10, 5)
    root = np.zeros((32, 8, 10), np.float32)
    root[0, 1:4, 6:9], root[5, 5:8, 0:3], root[1, 0:3, 0:3] = 1, 0.5, -5
    view = initial.with_parts(View.of_root(root), 2, 1.0)
    assert sorted(view.anchors.tolist()) == [[0, 10], [12, 2]]
    assert np.sqrt((view.parts**2).sum(axis=(1, 2, 3))) == pytest.approx(0.1)


def test_gaze_finds_what_the_image_alone_cannot(keys, key_models):
    plain, gaze = evaluate(key_models, keys).curves
    assert gaze.ap > 0.95 and 0.3 < plain.ap < 0.85
    for model in key_models:
        assert model.views[0].deformation[:, ::2].min() >= 0.001 - 1e-9
        objective = model.training.history[:, 1:].sum(axis=1)
        assert objective[-1] < objective[1]


def test_gaze_weight_gathers_where_people_look_whichever_way_the_object_faces(key_models):
    model = key_models[1]
    density, weights = model.training.view_densities[0][0], model.views[0].root[-1]
    place, weight_place = (np.argmax(own.sum(axis=0)) / own.shape[1] for own in (density, weights))
    assert abs(place - 0.5) > 0.1 and abs(place - weight_place) < 0.15
    assert density.max() > 1.4 * model.training.mean_density.max()


def test_an_interrupted_training_resumes_to_the_same_model(keys, key_models, empty_cache, monkeypatch):
    def interrupt(fraction, message):
        if "round 6" in message and fraction > interrupt.at_start:
            raise Cancelled
        interrupt.at_start = fraction if "round 6" in message else 1

    interrupt.at_start = 1
    with pytest.raises(Cancelled):
        train(keys, "key", QUICK, interrupt)
    cache.forget()
    stages, fractions, run = [], [], rounds.Trainer.run
    monkeypatch.setattr(rounds.Trainer, "run", lambda *given: stages.append(given[2]) or run(*given))
    resumed = train(keys, "key", QUICK, lambda fraction, _: fractions.append(fraction))
    assert stages == resumed.training.history[5:, 0].tolist()
    assert same_weights(resumed, key_models[1])
    assert np.diff(fractions).min() > -1e-9 and fractions[-1] == pytest.approx(1)


def test_the_test_half_does_not_reach_the_model(keys, key_models, empty_cache, tmp_path):
    trained = set(key_models[1].training.images)
    spoilt = [
        own
        if own.name in trained
        else replace(own, path=tmp_path, boxes=own.boxes + 9, fixations=ImageFixations.none())
        for own in keys.samples
    ]
    assert same_weights(train(replace(keys, samples=tuple(spoilt)), "key", QUICK), key_models[1])


def test_stored_rounds_are_not_used_for_other_gaze(keys, key_models):
    moved = [
        replace(s, fixations=replace(s.fixations, position_px=s.fixations.position_px + 5))
        for s in keys.samples
    ]
    assert not same_weights(train(replace(keys, samples=tuple(moved)), "key", QUICK), key_models[1])


def test_training_works_in_little_memory_and_with_other_maps(keys, empty_cache, monkeypatch):
    def two_maps(sample, image):
        return np.stack([np.full((4, 4), len(sample.boxes)), np.zeros((4, 4))])

    monkeypatch.setattr(rounds, "NEGATIVE_BYTES", 2_000_000)
    monkeypatch.setattr(rounds, "SURROUNDINGS_BYTES", 0)
    model = train(keys, "key", QUICK.changed(parts=0, clusters=2, gaze_channel="density"), gaze_maps=two_maps)
    assert (model.gaze_channels, model.part_count, len(model.components)) == (2, 0, 4)
    assert evaluate([model], keys, gaze_maps=two_maps).curves[0].ap > 0.9


def test_copies_of_training_images_are_not_tested_on(keys, key_models, tmp_path):
    first = next(sample for sample in keys.samples if sample.name in key_models[1].training.images)
    copy = replace(first, name="copy", path=shutil.copy(first.path, tmp_path / "copy.png"))
    assert evaluate(key_models[1:], replace(keys, samples=(*keys.samples, copy))).images == 16


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: replace(s, fixations=ImageFixations.none()), "no fixations on its training images"),
        (
            lambda s: s if s.labels else replace(s, fixations=ImageFixations.none()),
            "without 'key' and with fix",
        ),
        (lambda s: replace(s, boxes=s.boxes / 3), "needs 2 boxes of 'key'"),
        (lambda s: replace(s, boxes=s.boxes + 500), "lies mostly outside"),
        (lambda s: replace(s, labels=("lock",) * len(s.labels)), "its classes are 'lock'"),
    ],
)
def test_data_that_cannot_train_are_refused_with_the_reason(keys, change, cause):
    with pytest.raises(NotComputable, match=cause):
        train(replace(keys, samples=tuple(map(change, keys.samples))), "key", QUICK)
