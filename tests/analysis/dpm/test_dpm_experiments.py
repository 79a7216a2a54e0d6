import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import psutil
import pytest
from PIL import Image

from gazecast.analysis.core import cache
from gazecast.analysis.core.errors import Cancelled, NotComputable
from gazecast.analysis.dpm import pyramid
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.experiments import executors, jobs
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.experiments.experiment import MEAN, over_runs, run_experiment
from gazecast.analysis.dpm.parameters import ExperimentParameters

FIRST_TWO = ExperimentParameters(conditions=("DPM", "GazeDPM"))


@pytest.fixture
def trained(monkeypatch):
    """Each training's class and samples, as they happen."""
    calls, train = [], jobs.train

    def counting(dataset, label, *given, **named):
        calls.append((label, {sample.name for sample in named["samples"]}))
        return train(dataset, label, *given, **named)

    monkeypatch.setattr(jobs, "train", counting)
    return calls


def test_an_experiment_agrees_with_train_and_evaluate(keys, key_models, key_result):
    expected = evaluate(key_models, keys).table
    columns = "ap", "ap_low", "ap_high", "gain", "gain_low", "gain_high"
    assert key_result.table.head(2).select(columns).equals(expected.select(columns))


def test_only_conditions_with_an_images_own_gaze_solve_the_keys(key_result):
    ap = dict(key_result.table["condition", "ap"].rows())
    assert (
        min(ap["GazeDPM"], ap["Late"], ap["Vote"], ap["First 1"]) > 0.9
        and max(ap["DPM"], ap["Mean map"]) < 0.8
    )
    row = key_result.against("mean map").table.row(1, named=True)
    assert row["gain"] == pytest.approx(ap["GazeDPM"] - ap["Mean map"]) and row["gain_low"] > 0


def test_late_integration_learns_from_images_that_its_dpm_has_not_seen(
    keys, key_experiment, empty_cache, trained
):
    run_experiment(keys, read_experiment(key_experiment).only(["Late"]))
    first, second, whole = (names for _, names in trained)
    assert not first & second and first | second == whole == {own.name for own in keys.training_half(0)}


def test_image_features_are_computed_once_for_all_conditions(keys, key_experiment, empty_cache, monkeypatch):
    calls, hog = [], pyramid.hog
    monkeypatch.setattr(pyramid, "hog", lambda *given: calls.append(1) or hog(*given))
    monkeypatch.setattr("gazecast.analysis.dpm.experiments.executors._THREADS", 1)
    experiment = read_experiment(key_experiment)
    run_experiment(keys, experiment.only(["DPM"]))
    alone = len(calls)
    run_experiment(keys, experiment.only(["GazeDPM", "Mean map", "First 1"]))
    assert len(calls) - alone < 1.2 * alone


def test_cross_validation_never_opens_the_test_half_for_results(keys, key_experiment, trained, empty_cache):
    training = keys.training_half(0)
    spoilt = [own if own in training else replace(own, boxes=own.boxes + 500) for own in keys.samples]
    experiment = replace(read_experiment(key_experiment).only(["GazeDPM"]), cross_validate=True)
    result = run_experiment(replace(keys, samples=tuple(spoilt)), experiment)
    assert result.ap[0, 0] > 0.9 and "two folds of the 16 training images" in result.caption
    assert trained[0][1] | trained[1][1] == {own.name for own in training}


def test_the_mean_is_over_the_classes_that_can_be_trained(keys, key_experiment):
    def relabelled(sample):
        labels = ("key", "twin", "rare")[: 3 if sample.name in ("001", "003") else 2] if sample.labels else ()
        return replace(
            sample,
            labels=labels,
            boxes=sample.boxes.repeat(len(labels), 0),
            difficult=np.zeros(len(labels), bool),
        )

    dataset = replace(keys, samples=tuple(map(relabelled, keys.samples)))
    result = run_experiment(dataset, read_experiment(key_experiment), FIRST_TWO)
    assert result.classes == ("key", "twin", MEAN) and "Left out 'rare'" in result.caption
    # Twins stay twins in every resample only if all classes share their resamples.
    assert result.summary.drop("class").equals(result.table.head(2).drop("class"))
    with pytest.raises(NotComputable, match="rare"):
        run_experiment(dataset, read_experiment(key_experiment), FIRST_TWO.changed(classes=["rare"]))


def test_finished_jobs_are_kept_through_a_cancel_and_a_move_but_not_a_change(
    keys, key_experiment, key_result, empty_cache, trained, tmp_path
):
    def cancel(_, message):
        if message[0] in "1234":
            raise Cancelled

    experiment = read_experiment(key_experiment).only(["DPM", "GazeDPM", "Mean map", "First 1"])
    with pytest.raises(Cancelled):
        run_experiment(keys, experiment, progress=cancel)
    cache.forget()
    trained.clear()
    moved = read_dataset(shutil.copytree(keys.folder, tmp_path / "moved"))
    assert np.array_equal(run_experiment(moved, experiment).ap, key_result.ap[:, [0, 1, 3, 4]])
    assert 0 < len(trained) < 4
    trained.clear()
    run_experiment(moved, experiment)
    assert not trained
    test_image = next(own.path for own in moved.samples if own not in moved.training_half(0))
    Image.new("RGB", (176, 128)).save(test_image)
    run_experiment(moved, experiment.only(["DPM"]))
    assert len(trained) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_command_resumes_after_a_kill(
    keys, key_experiment, key_result, empty_cache, trained, gazecast, tmp_path
):
    script = f"""
import os, signal
from pathlib import Path
from gazecast.analysis.dpm.dataset_files import read_dataset
from gazecast.analysis.dpm.experiments.definition import read_experiment
from gazecast.analysis.dpm.experiments.experiment import run_experiment
run_experiment(
    read_dataset(Path({str(keys.folder)!r})),
    read_experiment({str(key_experiment)!r}).only(["DPM", "GazeDPM", "First 1"]),
    progress=lambda _, message: message[0] in "12" and os.kill(os.getpid(), signal.SIGKILL),
)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    names = [word for name in ("DPM", "GazeDPM", "First 1") for word in ("--condition", name)]
    printed = gazecast(
        "dpm",
        "experiment",
        keys.folder,
        key_experiment,
        *names,
        "-o",
        tmp_path / "t.csv",
        "--plot",
        tmp_path / "t.svg",
    )
    assert 0 < len(trained) < 3 and "AP on key is" in printed
    assert pl.read_csv(tmp_path / "t.csv")["ap"].to_numpy() == pytest.approx(key_result.ap[0, [0, 1, 4]])
    assert ">First n<" in (tmp_path / "t.svg").read_text()


def test_a_vote_agrees_with_train_and_evaluate_and_shares_its_members_without_gaze(
    keys, key_vote, tmp_path, trained
):
    (path := tmp_path / "vote.toml").write_text(
        "defaults = {clusters = 1, parts = 3}\nconditions = [{}, {maps = 'mean'}]"
    )
    result = run_experiment(keys, read_experiment(path))
    assert np.array_equal(result.resampled_ap[0, 0], evaluate([key_vote], keys).curves[0].resampled_ap, True)
    assert len(trained) == 4


def test_intervals_include_the_standard_error_between_seeds():
    by_seed = np.array([0.2, 0.3, 0.55])
    estimates = over_runs(np.broadcast_to(by_seed[:, None], (4, 1, 3, 20_001)), 0)[:, 0]
    error = by_seed.std(ddof=1) / np.sqrt(3)
    assert estimates[:, 0] == pytest.approx(0.35) and estimates[0, 1:].std() == pytest.approx(error, rel=0.03)
    assert estimates[:, 1:].mean(axis=0).std() == pytest.approx(error / 2, rel=0.03)


def test_no_resample_leaves_the_range_of_ap():
    estimates = over_runs(np.broadcast_to([[0.0], [1.0]], (1, 1, 2, 100)), 0)
    assert (estimates.min(), estimates.max()) == (0, 1)


def test_seeds_train_anew_on_the_same_images(keys, key_experiment, key_result, trained):
    result = run_experiment(
        keys, read_experiment(key_experiment), FIRST_TWO.changed(conditions=["DPM"], seeds=2)
    )
    assert [names for _, names in trained] == [{own.name for own in keys.training_half(0)}]
    assert "mean of 2 seeds" in result.caption
    assert not np.array_equal(result.resampled_ap[0, 0], key_result.resampled_ap[0, 0], True)


def test_processes_give_the_same_results_and_end_with_a_cancel(
    keys, key_experiment, key_result, empty_cache, trained, monkeypatch
):
    def cancel(_, message):
        if "jobs done" in message:
            raise Cancelled

    monkeypatch.setattr(executors, "_LEAST_IMAGES_FOR_PROCESSES", 0)
    monkeypatch.setattr(executors, "CORES", 2)
    before = set(psutil.Process().children())
    with pytest.raises(Cancelled):
        run_experiment(keys, read_experiment(key_experiment), FIRST_TWO, cancel)
    result = run_experiment(keys, read_experiment(key_experiment), FIRST_TWO)
    assert np.array_equal(result.resampled_ap, key_result.resampled_ap[:, :2], True)
    assert not trained and set(psutil.Process().children()) <= before


def test_the_command_refuses_before_any_work(keys, key_experiment, gazecast, trained, empty_cache):
    for options, cause in (
        (["table-2"], "those that come along"),
        ([key_experiment, "--against", "nothing"], "no condition 'nothing'"),
        ([key_experiment, "--class", "cat"], "no box of 'cat'"),
        ([key_experiment, "-o", keys.folder / "boxes.csv"], "never overwritten"),
        ([key_experiment, "--plot", keys.samples[0].path], "never overwritten"),
    ):
        with pytest.raises(SystemExit, match=cause):
            gazecast("dpm", "experiment", keys.folder, *options)
    assert not trained
