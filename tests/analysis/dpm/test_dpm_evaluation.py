from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.dpm.evaluation import (
    FALSE,
    IGNORED,
    TRUE,
    evaluate,
    held_out,
    outcomes,
    precision_recall,
)
from gazecast.analysis.dpm.model_file import SHIPPED, load_model
from gazecast.analysis.dpm.parameters import EvaluationParameters


def voc_ap(by_image, objects):
    """As the VOC kit computes it."""
    ranked = sorted(
        (-score, own) for image in by_image for score, own in zip(*image, strict=True) if own != IGNORED
    )
    hits = np.cumsum([own == TRUE for _, own in ranked])
    recall, precision = [0, *hits / objects, 1], [0, *hits / np.arange(1, len(hits) + 1), 0]
    return sum((recall[at] - recall[at - 1]) * max(precision[at:]) for at in range(1, len(recall)))


def test_matching_follows_the_voc_protocol():
    truth, difficult = (
        np.array([[1.0, 1, 10, 10], [21, 1, 30, 10], [41, 1, 50, 10]]),
        np.array([0, 1, 0], bool),
    )
    found = {
        (1, 1, 10, 5): TRUE,  # Exactly half, when areas count the last pixel.
        (1, 1, 10, 10): FALSE,
        (21, 1, 30, 10): IGNORED,
        (22, 1, 30, 10): IGNORED,
        (41, 1, 47, 7): FALSE,
    }
    assert outcomes(np.array(list(found), float), truth, difficult).tolist() == list(found.values())


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2)), max_size=5), min_size=1, max_size=8)
)
def test_ap_and_its_resamples_equal_the_slow_way(images):
    by_image = [tuple(np.array(rows, int).reshape(-1, 2).T) for rows in images]
    objects = np.array([1 + np.sum(judged == TRUE) for _, judged in by_image])
    curve = precision_recall(by_image, objects, EvaluationParameters(resamples=100, seed=3))
    assert curve.ap == pytest.approx(voc_ap(by_image, objects.sum()))
    counts = np.random.default_rng(3).multinomial(len(images), np.full(len(images), 1 / len(images)), 5)
    for own, ap in zip(counts, curve.resampled_ap, strict=False):
        drawn = np.repeat(np.arange(len(images)), own)
        assert ap == pytest.approx(voc_ap([by_image[image] for image in drawn], objects[drawn].sum()))


def test_the_gain_is_paired(keys, key_models):
    same = evaluate([key_models[0]] * 2, keys).table.row(1, named=True)
    assert same["ap_low"] < same["ap"] < same["ap_high"]
    assert (same["gain"], same["gain_low"], same["gain_high"], same["images"]) == (0, 0, 0, 16)


def test_a_model_is_never_tested_on_its_training_images(keys, key_models):
    with pytest.raises(NotComputable, match="not trained on"):
        evaluate(key_models, replace(keys, samples=tuple(keys.training_half(0))))


def test_the_shipped_models_share_poets_training_half(poet):
    half = tuple(sample.name for sample in poet.training_half(0))
    assert all(load_model(name).training.images == half for name in SHIPPED)


def test_the_shipped_cat_model_finds_cats_that_it_has_not_seen(poet):
    model = load_model("cat")
    unseen = held_out([model], poet)
    cats = [sample for sample in unseen if "cat" in sample.labels]
    others = [sample for sample in unseen if "cat" not in sample.labels][::20]
    assert evaluate([model], replace(poet, samples=(*cats[::2], *others))).curves[0].ap > 0.25
