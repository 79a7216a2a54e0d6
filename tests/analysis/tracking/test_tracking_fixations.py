import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracker_files import rays

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.tracking.eye.detection import FixationParameters, cohen_kappa, detect_fixations
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.recording.model import Samples, angles_of

BOTH = pytest.mark.parametrize("detector", ["adaptive", "paper"])


def slow_paper_detector(time_s, directions, radius_deg, shortest_s):
    found, first = [], 0
    while first < len(time_s):
        last = first
        while last + 1 < len(time_s):
            window = directions[first : last + 2]
            if angle_deg(window, window.mean(axis=0)).max() > radius_deg:
                break
            last += 1
        if time_s[last] - time_s[first] >= shortest_s:
            found.append((first, last))
            first = last
        first += 1
    return found


def wandering(rng, count):
    steps = rng.normal(0, 0.04, (count, 2)) + rng.normal(0, 2, (count, 2)) * (rng.random((count, 1)) < 0.03)
    return Samples(np.cumsum(rng.uniform(0.006, 0.01, count)), rays(np.cumsum(steps, axis=0)))


def staircase(rate_hz, noise_deg, glide_deg_s=0.0, count=40):
    """Fixations of 270 ms between saccades of 3° and 30 ms."""
    rng = np.random.default_rng(1)
    turns = rng.uniform(0, 2 * np.pi, count)
    places = np.cumsum(3 * np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
    time_s, starts = np.arange(0, 0.3 * count - 0.03, 1 / rate_hz), 0.3 * np.arange(count)
    knots = np.column_stack([starts, starts + 0.27]).ravel()
    angles = np.column_stack([np.interp(time_s, knots, np.repeat(axis, 2)) for axis in places.T])
    angles[:, 0] += glide_deg_s / 2 * np.sin(2 * time_s)
    return Samples(time_s, rays(angles + rng.normal(0, noise_deg, angles.shape))), rays(places)


@given(st.integers(0, 10**6), st.floats(0.1, 2), st.floats(0.02, 0.2))
def test_the_papers_detector_is_the_obvious_one(seed, radius_deg, shortest_s):
    gaze = wandering(np.random.default_rng(seed), 150)
    found = detect_fixations(
        gaze, FixationParameters(detector="paper", radius_deg=radius_deg, min_duration_s=shortest_s)
    )
    expected = slow_paper_detector(gaze.time_s, gaze.values, radius_deg, shortest_s)
    assert list(zip(found.first, found.last, strict=True)) == expected
    for (first, last), direction in zip(expected, found.directions, strict=True):
        assert angle_deg(gaze.values[first : last + 1].mean(axis=0), direction) < 1e-8


@BOTH
@given(st.integers(0, 10**6), st.integers(0, 200), st.floats(0, 1))
def test_fixations_are_ordered_apart_and_on_valid_samples(detector, seed, count, lost):
    rng = np.random.default_rng(seed)
    gaze = wandering(rng, count)
    gaze.values[rng.random(count) < lost] = np.nan
    found = detect_fixations(gaze, FixationParameters(detector=detector))
    assert (found.first[1:] > found.last[:-1]).all() and (found.duration_s >= 0.05 - 1e-6).all()
    assert (
        gaze.valid[found.first].all() and gaze.valid[found.last].all() and np.isfinite(found.directions).all()
    )


@BOTH
@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(("gap_s", "limit_s", "count"), [(0.06, 0.075, 1), (0.09, 0.075, 2), (0.09, 0.1, 1)])
def test_only_short_gaps_are_spanned_and_length_has_no_limit(detector, marked, gap_s, limit_s, count):
    time_s = np.arange(0, 60, 0.005)
    values = rays(np.random.default_rng(0).normal(4, 0.02, (len(time_s), 2)))
    lost = (time_s >= 20) & (time_s < 20 + gap_s)
    values[lost] = np.nan
    gaze = Samples(time_s, values) if marked else Samples(time_s[~lost], values[~lost])
    found = detect_fixations(gaze, FixationParameters(detector=detector, max_gap_s=limit_s))
    assert len(found) == count and found.duration_s.sum() > 59.8


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg"),
    [(30, 0), (30, 0.15), (60, 0.3), (120, 0), (120, 0.3), (200, 0.5), (1000, 0.02), (1000, 0.6)],
)
def test_the_default_adapts_to_rate_and_noise(rate_hz, noise_deg):
    gaze, places = staircase(rate_hz, noise_deg)
    found = detect_fixations(gaze)
    assert len(found) == len(places)
    assert np.median(angle_deg(found.directions, places)) < 0.05 + noise_deg / 2
    assert np.median(found.duration_s) == pytest.approx(0.27, abs=0.035)


def test_turning_the_head_hides_no_saccade():
    assert len(detect_fixations(staircase(200, 0.05, glide_deg_s=25)[0])) == 40


@BOTH
def test_a_long_sweep_is_no_fixation(detector):
    time_s = np.arange(0, 2, 0.005)
    gaze = Samples(time_s, rays(np.outer(time_s - 1, [30, 5])))
    assert not len(detect_fixations(gaze, FixationParameters(detector=detector)))


def test_a_spike_neither_splits_nor_moves_a_fixation():
    angles = np.random.default_rng(0).normal(0, 0.02, (100, 2))
    angles[50] = 25
    found = detect_fixations(Samples(np.arange(100) / 120, rays(angles)))
    assert len(found) == 1 and angle_deg(found.directions[0], np.array([0, 0, 1])) < 0.02


def test_precision_and_loss_of_known_noise():
    time_s = np.arange(0, 10, 0.01)
    values = rays(np.random.default_rng(0).normal(0, 0.05, (1000, 2)))
    values[100:200] = np.nan
    gaze = Samples(np.delete(time_s, slice(500, 600)), np.delete(values, slice(500, 600), axis=0))
    assert detect_fixations(gaze).precision_deg() == pytest.approx(2 * 0.05, rel=0.06)
    assert gaze.loss(0, 10) == pytest.approx(0.2, abs=0.002)
    assert gaze.loss(9, 11) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("coder", ["label_mn", "label_ra"])
def test_agreement_with_human_coders(data, coder):
    paths = sorted((data / "lund2013").glob("*.csv"))
    ours = np.concatenate([detect_fixations(read_recording(path).gaze).members() for path in paths])
    theirs = np.concatenate([pl.read_csv(path)[coder].to_numpy() == 1 for path in paths])
    assert cohen_kappa(ours, theirs) >= 0.85


@pytest.mark.parametrize("rate_hz", [60, 200])
@pytest.mark.parametrize("share", [0.1, 0.3, 0.45])
def test_the_head_may_turn_for_part_of_a_recording(rate_hz, share):
    still, _ = staircase(rate_hz, 0.05)
    turning = (still.time_s % 4 > 1) & (still.time_s % 4 < 1 + 4 * share)
    head_deg = np.cumsum(30 * turning * (-1) ** (still.time_s // 4)) / rate_hz
    found = detect_fixations(
        Samples(still.time_s, rays(angles_of(still.values) + np.outer(head_deg, [1, 0])))
    )
    assert len(found) == 40 and found.duration_s.min() > 0.2


@pytest.mark.parametrize("rate_hz", [10, 15, 20, 30])
def test_a_coarse_rate_does_not_join_what_the_eye_left(rate_hz):
    angles = np.cumsum(np.random.default_rng(0).normal(0, 0.9, (300, 2)), axis=0)
    found = detect_fixations(Samples(np.arange(300) / rate_hz, rays(angles)))
    spans = [
        np.ptp(angles[first : last + 1], axis=0).max()
        for first, last in zip(found.first, found.last, strict=True)
    ]
    assert max(spans) < 4 and f"{rate_hz} Hz is too low" in found.remarks()[0]
