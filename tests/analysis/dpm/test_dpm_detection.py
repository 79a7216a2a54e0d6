import numpy as np
import pytest
from dpm_scenes import random_image, random_model
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.signal import correlate

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.dpm import boxes
from gazecast.analysis.dpm.density import ImageFixations, fixation_density
from gazecast.analysis.dpm.detection import detect, picture_for, score_terms
from gazecast.analysis.dpm.hog import compact_basis, compacted, hog, in_full_channels, planes_of, shrink
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.model import mirrored
from gazecast.analysis.dpm.model_file import load_model
from gazecast.analysis.dpm.pyramid import Picture, cell_size_px
from gazecast.analysis.dpm.search import Scanner


@pytest.fixture(scope="module")
def reference(data):
    return loadmat(data / "voc-release5/reference_cat_2008_000182.mat", squeeze_me=True)


def fixations(*rows):
    x, y, duration_s = np.array(rows, float).T
    return ImageFixations(np.full(len(rows), "a"), np.column_stack([x, y]), duration_s, duration_s * np.nan)


def test_features_equal_the_reference(reference):
    small = planes_of(reference["small"])
    assert np.array_equal(shrink(small, 2**-0.3), planes_of(reference["small_resized"]))
    assert hog(small.astype(float), 4)[0] == pytest.approx(planes_of(reference["small_hog4"]), abs=1e-6)
    levels = Picture.plain(reference["im"]).levels(10)
    assert levels[10].hog == pytest.approx(planes_of(reference["hog8"]), abs=1e-6)
    assert 8 / cell_size_px(np.arange(len(levels)), 10) == pytest.approx(reference["scales"])
    padding = np.array([reference["padx"], reference["pady"]], int)
    sizes = [levels[index].hog.shape[1:] + 2 * (padding[::-1] + 1) for index in sorted(levels)]
    assert np.array_equal(sizes, reference["level_sizes"][:, :2])
    for number in (16, 26):
        padded = planes_of(reference[f"level{number}"])
        assert np.abs(levels[number - 1].windows(-padding[None], padded.shape[1:])[0] - padded).max() < 1e-6


def test_scores_and_boxes_equal_the_reference(data, reference):
    image = read_image(data / "poet/VOC2012/JPEGImages/2008_000182.jpg")
    assert np.array_equal(image, reference["im"])
    found = detect(load_model(data / "voc-release5/cat_final.mat"), Picture.plain(image), -1)
    assert [*found.boxes.ravel(), *found.scores] == pytest.approx(reference["ds_bboxpred_nms"], abs=1e-5)
    assert found.filter_boxes.ravel() == pytest.approx(reference["boxes"][:-2], abs=1e-9)
    assert found.table["component"].to_list() == [reference["ds_nms"][4]]


def test_every_reference_model_loads(data):
    models = {path.stem: load_model(path) for path in (data / "voc-release5").glob("*_final.mat")}
    assert {(name == f"{m.label}_final", len(m.components), m.part_count) for name, m in models.items()} == {
        (True, 6, 8)
    }


def slow_scores(model, component, roots, finer):
    """Pad, correlate and try every move, as the papers write it."""
    view, (pad_y, pad_x) = model.components[component], model.root_shapes.max(axis=0)

    def response(level, weights):
        features = np.concatenate([level.hog, level.gaze]).astype(float)
        features[len(level.hog) - 1] = -1
        features = np.pad(features, ((0, 0), (pad_y + 1, pad_y + 1), (pad_x + 1, pad_x + 1)))
        features[len(level.hog) - 1] += 1
        return correlate(features, weights.astype(float), "valid")[0]

    scores = response(roots, view.root) + view.bias + view.octave_prior[min(roots.index // 2, 2)]
    y, x = np.indices(scores.shape)
    for part, (anchor_x, anchor_y), cost in zip(view.parts, view.anchors, view.deformation, strict=True):
        field = np.pad(response(finer, part), 60, constant_values=-np.inf)
        rows, columns = 2 * y + anchor_y - pad_y + 60, 2 * x + anchor_x - pad_x + 60
        moves = [(dx, dy) for dx in range(-4, 5) for dy in range(-4, 5)]
        best = np.max(
            [field[rows - dy, columns - dx] - cost @ [dx**2, dx, dy**2, dy] for dx, dy in moves], axis=0
        )
        scores += np.where(np.isfinite(field[rows, columns]), best, -np.inf)
    return scores


@pytest.mark.parametrize(
    ("size", "shapes", "parts", "gaze_channels"),
    [
        ((90, 131), ((4, 7), (6, 4)), 2, 1),
        ((101, 64), ((3, 3),), 5, 3),
        ((16, 70), ((3, 12), (9, 3), (5, 5), (4, 4), (3, 8)), 1, 0),
        ((88, 88), ((5, 6), (7, 3)), 0, 1),
    ],
)
@pytest.mark.parametrize("compact", [False, True])
def test_every_score_equals_a_slow_implementation(size, shapes, parts, gaze_channels, compact):
    random = np.random.default_rng(size)
    model = random_model(random, shapes, parts, gaze_channels, 12 if compact else 32)
    levels = Picture(
        random_image(random, *size), random.random((gaze_channels, 9, 7)), compact=compact
    ).levels(2)
    score_maps = list(Scanner(model, 2).score(levels.values()))
    assert len(score_maps) == len(levels) - 2
    for score_map in score_maps:
        for component, scores in enumerate(score_map.scores):
            slow = slow_scores(model, component, levels[score_map.index], levels[score_map.index - 2])
            assert np.isfinite(scores).sum() == np.isfinite(slow).sum() > 0
            np.testing.assert_allclose(scores[: len(slow), : slow.shape[1]], slow, atol=2e-5)


def test_the_terms_add_up_to_the_score_and_only_gaze_moves_the_gaze_term():
    random = np.random.default_rng(1)
    model, image = random_model(random), random_image(random, 120, 150)
    gaze = fixations((40, 50, 1), (100, 20, 0.5))
    picture = Picture(image, fixation_density(gaze, (120, 150), 7))
    found = detect(model, picture, -np.inf)
    terms = score_terms(model, picture, found)
    assert len(found) > 10
    assert terms.sum_horizontal().to_numpy() == pytest.approx(found.scores, abs=1e-4)
    halved = score_terms(model, Picture(image, picture.maps / 2), found)
    assert halved.to_numpy() == pytest.approx(terms.to_numpy() * [1, 0.5, 1, 1, 1], abs=1e-5)

    shares = Picture(image, picture.maps, as_shares=True)
    found = detect(model, shares, -np.inf)
    assert score_terms(model, shares, found).sum_horizontal().to_numpy() == pytest.approx(
        found.scores, abs=1e-4
    )


def test_a_threshold_that_would_fill_the_memory_is_refused():
    model = random_model(np.random.default_rng(0), parts=0, gaze_channels=0)
    with pytest.raises(NotComputable, match="Raise the threshold"):
        detect(model, Picture.plain(np.zeros((1800, 1800, 3), np.uint8)), -np.inf)


def test_flipping_the_image_mirrors_its_features():
    planes = np.random.default_rng(2).random((3, 48, 64)) * 255
    assert hog(planes[:, :, ::-1].copy(), 8)[0] == pytest.approx(mirrored(hog(planes, 8)[0]), abs=1e-5)


def test_compact_channels_mirror_and_score_as_the_full_ones_do():
    random = np.random.default_rng(2)
    features, weights = hog(random.random((3, 48, 64)) * 255, 8)[0], random.normal(size=(12, 4, 6))
    assert compact_basis() @ compact_basis().T == pytest.approx(np.eye(12), abs=1e-6)
    assert compacted(mirrored(features)) == pytest.approx(mirrored(compacted(features)), abs=1e-6)
    assert np.sum(weights * compacted(features)) == pytest.approx(
        np.sum(in_full_channels(weights) * features), abs=1e-4
    )


def test_the_gaze_channel_lies_under_its_cells():
    maps = np.random.default_rng(3).random((1, 96, 128))
    picture = Picture(np.zeros((96, 128, 3), np.uint8), maps)
    levels = picture.levels(1)
    for index, cell in enumerate((4, 8, 16)):
        means = maps[0].reshape(96 // cell, cell, 128 // cell, cell).mean(axis=(1, 3))
        assert levels[index].gaze[0] == pytest.approx(means[1:-1, 1:-1], abs=1e-6)
    assert picture.flipped().levels(1)[1].gaze == pytest.approx(levels[1].gaze[..., ::-1], abs=1e-6)


def test_the_density_is_the_papers():
    rows = (100, 80, 0.6), (300, 200, 0.3), (-10, 250, 0.4)
    density = fixation_density(fixations(*rows, (9000, 0, 5)), (300, 400), 7)[0]
    y, x = (np.indices(density.shape) + 0.5) * np.divide((300, 400), density.shape)[:, None, None]
    expected = sum(weight * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * 21**2)) for a, b, weight in rows)
    assert density == pytest.approx(expected / expected.max(), abs=1e-6)


@pytest.mark.parametrize(
    ("given", "cause"),
    [(None, "needs the image's fixations"), (fixations((900, 900, 1)), "outside the image")],
)
def test_a_gaze_model_without_fixations_says_so(given, cause):
    model, image = random_model(np.random.default_rng(0)), np.zeros((60, 60, 3), np.uint8)
    with pytest.raises(NotComputable, match=cause):
        picture_for(model, image, given)
    with pytest.raises(NotComputable, match="needs 1 gaze map"):
        detect(model, Picture.plain(image))


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 4), max_size=12))
def test_a_box_is_dropped_when_a_better_one_covers_half_of_its_own_pixels(rows):
    corners = [(x, y, x + width - 1, y + height - 1) for x, y, width, height in rows]
    pixels = [{(x, y) for x in range(a, c + 1) for y in range(b, d + 1)} for a, b, c, d in corners]
    kept = []
    for index, own in enumerate(pixels):
        if own and all(len(own & pixels[better]) <= len(own) / 2 for better in kept):
            kept.append(index)
    assert boxes.survivors(np.array(corners, float).reshape(-1, 4)).tolist() == kept


def test_box_prediction_learns_an_edge_that_follows_a_part():
    random = np.random.default_rng(4)
    windows = np.tile([101.0, 101, 201, 181], (60, 1))
    shifts = random.uniform(-20, 20, (60, 1))
    filters = np.stack([windows, [120, 120, 140, 140] + shifts * [1, 0, 1, 0]], axis=1)
    truth = windows + shifts * [1, 0, 0, 0] + [0, 4, 0, 0]
    model = random_model(random, ((4, 4),), parts=1)
    model = type(model)(
        "thing", model.views, -1, np.stack([boxes.fit_box_weights(windows, filters, truth)] * 2)
    )
    assert boxes.predicted_boxes(model, np.zeros(60, int), filters, (400, 400)) == pytest.approx(
        truth, abs=0.1
    )
