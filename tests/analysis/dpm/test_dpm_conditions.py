from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from dpm_scenes import random_image
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat

from gazecast.analysis.core.errors import FileError, NotComputable
from gazecast.analysis.dpm.dataset import Dataset, Sample, density_for
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.experiments import late
from gazecast.analysis.dpm.experiments.conditions import Condition
from gazecast.analysis.dpm.experiments.definition import read_experiment, shipped_experiments
from gazecast.analysis.dpm.experiments.image_saliency import bms, gbvs
from gazecast.analysis.dpm.experiments.maps import SoftBins, chosen_fixations, fitted_to, gaze_maps_for
from gazecast.analysis.dpm.images import read_image
from gazecast.analysis.dpm.pyramid import FeatureStore, Picture

IMAGE = np.zeros((360, 400, 3), np.uint8)


def viewed(observers, onset_s, duration_s=0.1, name="a"):
    """Fixation number n lies at x = 100 + n."""
    count = len(observers)
    position_px = np.column_stack([100.0 + np.arange(count), np.full(count, 90.0)])
    fixations = ImageFixations(
        np.array(list(observers)), position_px, np.ones(count) * duration_s, np.ones(count) * onset_s
    )
    return Sample(name, Path(name), (), np.zeros((0, 4)), np.zeros(0, bool), fixations)


TWO = viewed("aaabbb", np.array([0.5, 0.0, 0.2, 0.1, 0.3, 0.7]))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [0, 1, 2, 3, 4, 5]),
        ({"drop_first": True}, [0, 2, 4, 5]),
        ({"first": 3}, [1, 2, 3]),
        ({"last": 2}, [0, 5]),
        ({"first": 99}, [0, 1, 2, 3, 4, 5]),
        ({"before_s": 0.3}, [1, 2, 3]),
        ({"after_s": 0.3}, [0, 4, 5]),
        ({"observers": ["b"], "first": 1, "drop_first": True}, [4]),
    ],
)
def test_fixations_are_chosen_by_time_and_observer(settings, kept):
    chosen = chosen_fixations(Condition(**{"drop_first": False} | settings), TWO, (360, 400))
    assert (chosen.position_px[:, 0] - 100).tolist() == kept


def test_without_onsets_order_is_that_of_the_rows_and_times_are_refused():
    sample = viewed("ababc", np.nan)
    assert chosen_fixations(Condition(drop_first=True), sample, (9, 9)).position_px[:, 0].tolist() == [
        102,
        103,
        104,
    ]
    with pytest.raises(NotComputable, match="needs an onset_s"):
        fitted_to(Condition(before_s=0.2), Dataset(Path(), (sample,)), [sample])


def test_random_fixations_are_uniform_and_fixed_per_image():
    condition = Condition(random=2, drop_first=False)
    draws = [
        chosen_fixations(condition, replace(TWO, name=str(n)), (9, 9)).position_px[:, 0] for n in range(900)
    ]
    assert np.bincount(np.ravel(draws).astype(int))[100:] == pytest.approx(300, abs=50)
    assert np.array_equal(
        draws[7], chosen_fixations(condition, replace(TWO, name="7"), (9, 9)).position_px[:, 0]
    )


def test_the_papers_gaze_error_is_a_seventh_of_the_height_of_a_tall_image():
    sample = viewed("a" * 4000, 0.0)
    moved = chosen_fixations(Condition(error_sigmas=2, drop_first=False), sample, (360, 400))
    assert (moved.position_px - sample.fixations.position_px).std() == pytest.approx(
        2 * 2.628 / 18 * 360, rel=0.03
    )


def test_the_plain_condition_is_the_density_that_train_uses(poet):
    sample, condition = poet.samples[3], Condition()
    assert np.array_equal(
        gaze_maps_for(condition, [])(sample, IMAGE), density_for(condition, sample.fixations, IMAGE)
    )


def test_bins_follow_each_observers_pace_and_sum_to_the_density():
    durations_s = np.array([0.1, 0.4, 0.1, 0.4, 0.3, 1.2, 0.3, 1.2])
    sample, condition = viewed("aaaabbbb", np.nan, durations_s), Condition(bins=2, drop_first=False)
    bins = SoftBins(condition, [sample])
    assert bins.centres.ravel() == pytest.approx([0.1, 0.4])
    assert bins.shares(sample.fixations)[:, 1] == pytest.approx([0, 1] * 4, abs=1e-6)
    maps = gaze_maps_for(condition.changed(bins=3, bin_by="duration-and-time"), [sample])(sample, IMAGE)
    assert len(maps) == 3
    assert maps.sum(axis=0) == pytest.approx(density_for(condition, sample.fixations, IMAGE)[0], abs=1e-5)
    with pytest.raises(NotComputable, match="differ too little"):
        SoftBins(condition, [viewed("ab", 0.0)])


def test_the_controls_know_nothing_of_an_images_own_gaze(keys):
    one, other = keys.samples[:2]
    zero, noise, mean = (
        gaze_maps_for(Condition(maps=kind), keys.samples[2:]) for kind in ("zero", "noise", "mean")
    )
    assert not zero(one, IMAGE).any()
    assert np.array_equal(mean(one, IMAGE), mean(other, IMAGE)) and mean(one, IMAGE).std() > 0.1
    assert noise(one, IMAGE).std() == pytest.approx(12**-0.5, rel=0.03)
    assert abs(np.corrcoef(noise(one, IMAGE).ravel(), noise(other, IMAGE).ravel())[0, 1]) < 0.05


def test_an_observer_who_saw_only_some_images_is_refused():
    samples = [viewed(["p10", "p2"], 0.0), viewed(["p2"], 0.0)]
    dataset = Dataset(Path(), tuple(samples))
    assert fitted_to(Condition(nth_observer=1), dataset, samples).observers == ("p2",)
    for settings, cause in (
        ({"nth_observer": 2}, "could give their class away"),
        ({"nth_observer": 3}, "no observer number 3"),
        ({"observers": ["x"]}, "no observer 'x'"),
    ):
        with pytest.raises(NotComputable, match=cause):
            fitted_to(Condition(**settings), dataset, samples)


def test_maps_from_a_folder(tmp_path):
    Image.fromarray(np.uint8([[0] * 20, [50] * 20] * 10)).save(tmp_path / "A.PNG")
    np.save(tmp_path / "b.npy", [[1.0, np.nan]])
    condition = Condition(maps="folder", folder=str(tmp_path))
    maps = gaze_maps_for(condition, [])
    assert maps(TWO, IMAGE)[0, :2, 0].tolist() == [0, 1]
    with pytest.raises(FileError, match=r"b\.npy: a map must be"):
        maps(replace(TWO, name="b"), IMAGE)
    with pytest.raises(FileError, match="no map for 1 image: 'c'"):
        fitted_to(condition, Dataset(Path(), ()), [TWO, replace(TWO, name="c")])


@pytest.mark.parametrize("name", ["2008_000053", "2008_000182"])
def test_gbvs_agrees_with_its_authors_code(data, name):
    ours = gbvs(read_image(next((data / "poet").rglob(f"{name}.jpg"))))
    theirs = loadmat(data / "gbvs" / f"{name}.mat")
    assert np.corrcoef(ours.ravel(), theirs["master_map"].ravel())[0, 1] > 0.95
    large = theirs["master_map_resized"]
    assert np.corrcoef(cv2.resize(ours, large.shape[::-1]).ravel(), large.ravel())[0, 1] > 0.95


def test_bms_likes_what_is_surrounded_and_not_what_touches_the_border():
    image = np.full((200, 300, 3), 90, np.uint8)
    image[80:120, 200:240] = image[80:120, :40] = 250, 40, 40
    found = cv2.resize(bms(image), (300, 200))
    assert found[100, 220] > 0.95 and found[100, 20] < 0.01


@pytest.mark.parametrize("model", [bms, gbvs])
def test_saliency_of_blank_and_thin_images(model):
    assert not model(IMAGE).any()
    assert np.isfinite(model(random_image(np.random.default_rng(0), 16, 4000))).all()


def test_shares_have_one_norm_on_every_level_and_shared_features_are_the_same():
    random, store = np.random.default_rng(0), FeatureStore(150_000)
    image, maps = random_image(random, 160, 200), np.pad(random.random((2, 8, 8)), ((0, 0), (9, 9), (9, 9)))
    alone = Picture(image, maps, True).levels(3)
    assert [np.square(level.gaze).sum() for level in alone.values()] == pytest.approx(
        [144] * len(alone), rel=1e-4
    )
    Picture(image, maps, True, store).flipped().levels(3, {7})
    Picture(image, maps[:1], False, store).levels(3, {3, 6, 7})
    shared = Picture(image, maps, True, store).levels(3)
    assert 0 < len(store.levels) <= len(alone) and store.free_bytes >= 0
    for index, level in alone.items():
        assert np.array_equal(level.hog, shared[index].hog) and np.array_equal(level.gaze, shared[index].gaze)


def test_late_features_and_classifier():
    maps = np.zeros((1, 100, 100))
    maps[0, 10:30, 10:30] = 1
    features = late.gaze_features(
        Picture(IMAGE[:100, :100], maps), np.array([[1.0, 1, 40, 40], [1, 1, 20, 40]])
    )
    assert features == pytest.approx(np.array([[0.25, 0, 1, 1, 1], [0.25, 200 / 9200, 0.5, 1, 0.5]]))
    random = np.random.default_rng(0)
    inputs = random.normal(size=(20_000, 2)) * [1, 50]
    odds = 2 * inputs[:, 0] - 0.02 * inputs[:, 1] - 1
    is_true = random.random(len(odds)) < 1 / (1 + np.exp(-odds))
    assert late.rescored(inputs, is_true, inputs[:50]) == pytest.approx(odds[:50], abs=0.2)


def test_two_observers_are_neighbours_by_name_and_wrap_round(keys):
    condition = read_experiment("two-observers").named("Observer 3 and the next").condition
    assert fitted_to(condition, keys, keys.samples).observers == ("c", "a")
    with pytest.raises(NotComputable, match="fewer than 4 observers"):
        fitted_to(condition.changed(observer_count=4), keys, keys.samples)


def test_a_file_of_version_1_keeps_its_recipe(tmp_path):
    (path := tmp_path / "old.toml").write_text("version = 1\nconditions = [{}, {gaze_channel = 'density'}]")
    default, papers = (entry.condition for entry in read_experiment(path).entries)
    assert (default.members, default.hog, default.drop_first, default.gaze_channel) == (
        1,
        "full",
        True,
        "share",
    )
    assert papers.gaze_channel == "density"


def test_the_papers_tables_come_along():
    experiments = {name: read_experiment(name) for name in shipped_experiments()}
    assert {f"table-{number}" for number in (1, *range(3, 12))} < set(experiments)
    entry = experiments["table-7"].named("first 11")
    assert (entry.condition.first, entry.condition.members, entry.paper_map) == (11, 1, 31.9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "conditions: Field required"),
        ("version = 3", "format version 3"),
        ("[[conditions]]\nvote = ['a', 'b']", "no condition 'a'"),
        ("[[conditions]]\nvote = ['a', 'b']\nfirst = 1", "nothing else"),
        ("[[conditions]]\nfrist = 2", "frist: unknown name"),
        ("[[conditions]]\nfirst = 0", "first: Input should be greater"),
        ("[[conditions]]\ngaze = false\nfirst = 2", "first has no effect"),
        ("[[conditions]]\nmaps = 'bms'\nbins = 2", "bins has no effect"),
        ("[[conditions]]\nfirst = [1, 2]\nclusters = [1, 2]", "one list"),
        ("[[conditions]]\nfirst = [1, 2]\npaper = 3", "a figure for each"),
        ("[[conditions]]\nname = 'a'\n[[conditions]]\nname = 'A'", "several conditions"),
        ("[[conditions]]\nerror_sigmas = 0,5", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(FileError, match=rf"own\.toml: .*{cause}"):
        read_experiment(tmp_path / "own.toml")


def test_a_file_as_windows_saves_it(tmp_path):
    text = "Title = 'Zoë'\r\n[Defaults]\r\nFirst = 3\r\n"
    text += "[[Conditions]]\r\ngaze = false\r\n[[Conditions]]\r\nMaps = 'Gaze'\r\n"
    (tmp_path / "own.toml").write_text(text, "utf-16", newline="")
    experiment = read_experiment(tmp_path / "own.toml")
    assert experiment.title == "Zoë" and [entry.condition.first for entry in experiment.entries] == [None, 3]


@given(
    st.dictionaries(
        st.sampled_from([*Condition.model_fields, "name", "paper"]),
        st.sampled_from(
            [
                "1",
                "-1",
                "nan",
                "true",
                "'x'",
                "''",
                "[]",
                "[1, 2]",
                "['a']",
                "[[1]]",
                "{a = 1}",
                "1e400",
                "10:00:00",
            ]
        ),
        max_size=3,
    )
)
def test_any_settings_give_an_experiment_or_a_message(tmp_path_factory, settings):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text("[[conditions]]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))
    try:
        assert read_experiment(path).entries
    except FileError as error:
        assert error.path == path
