import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from tracker_files import write_csv

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.tracking.eye.calibration import fit_calibration
from gazecast.analysis.tracking.eye.looks import blocks_of
from gazecast.analysis.tracking.eye.validation import validate
from gazecast.analysis.tracking.importing.review import calibrations_in
from gazecast.analysis.tracking.recording.model import Event

EYE = np.array([30.0, 20, -25])


def rig(rng, depths=(520, 880)):
    x, y = np.meshgrid(np.linspace(-0.25, 0.25, 4), np.linspace(-0.17, 0.17, 3))
    slopes = np.column_stack([x.ravel(), y.ravel(), np.ones(12)])
    return slopes * rng.permutation(np.linspace(*depths, 12))[:, None]


def pupils_for(points, rng=None, error_deg=0.0, scale=(300, 300)):
    seen = (points - EYE) @ Rotation.from_euler("xyz", [12, -8, 170], degrees=True).as_matrix().T
    noise = rng.normal(0, np.radians(error_deg) / np.sqrt(np.pi / 2), (len(points), 2)) if error_deg else 0
    return (seen[:, :2] / seen[:, 2:] + noise) * scale + np.multiply(scale, 0.7)


@given(st.integers(0, 1000), st.sampled_from([(300, 300), (0.4, -0.5), (-1e4, 1e4)]), st.integers(0, 2))
def test_exact_data_give_the_eye_and_q_despite_outliers(seed, scale, outliers):
    rng = np.random.default_rng(seed)
    targets = rig(rng)
    pupils = pupils_for(targets, scale=scale)
    wrong = rng.choice(12, outliers, replace=False)
    pupils[wrong] = pupils_for(targets[(wrong + 5) % 12], scale=scale)
    fit = fit_calibration(pupils, targets)
    assert fit.model == "projective" and sorted(np.flatnonzero(~fit.inliers)) == sorted(wrong)
    np.testing.assert_allclose(fit.eye, EYE, atol=1e-3)
    others = rng.uniform((-100, -100, 400), (100, 100, 1200), (20, 3))
    assert fit.errors_deg(pupils_for(others, scale=scale), others).max() < 1e-4
    projected = np.column_stack([others, np.ones(20)]) @ fit.projection.T
    assert (projected[:, 2] > 0).all()
    np.testing.assert_allclose(
        projected[:, :2] / projected[:, 2:], pupils_for(others, scale=scale), rtol=1e-5
    )


def test_noise_averages_out_and_the_eye_stays_in_the_head():
    rng, errors = np.random.default_rng(0), []
    for _ in range(40):
        targets, points = np.tile(rig(rng), (2, 1)), rng.uniform((-80, -80, 620), (80, 80, 780), (30, 3))
        fit = fit_calibration(pupils_for(targets, rng, 0.8), targets)
        assert np.linalg.norm(fit.eye - EYE) < 120
        errors.append(fit.errors_deg(pupils_for(points), points))
    assert np.mean(errors) < 0.3


@pytest.mark.parametrize("lifted", [0, 1])
def test_coplanar_targets_get_a_mapping_that_holds_on_their_plane(lifted):
    rng = np.random.default_rng(0)
    tilt = Rotation.from_euler("xy", [20, -25], degrees=True).as_matrix()
    targets, others = ((rng.uniform(-180, 180, (12, 3)) * [1, 1, 0]) @ tilt + [0, 0, 700] for _ in "ab")
    targets[:lifted] *= 0.8
    fit = fit_calibration(pupils_for(targets), targets)
    assert fit.planar and not fit.eye.any()
    assert fit.errors_deg(pupils_for(others), others).max() < 0.05


@pytest.mark.parametrize(
    ("targets", "cause"),
    [(np.eye(3) + 500, "at least 4"), (np.linspace((-200, -50, 700), (200, 90, 600), 9), "one line")],
)
def test_targets_that_determine_nothing_are_refused(targets, cause):
    with pytest.raises(NotComputable, match=cause):
        fit_calibration(pupils_for(targets), targets)


def test_validation_sees_a_slipped_headset_and_left_out_targets_are_honest():
    rng = np.random.default_rng(0)
    targets = rig(rng)
    first = pupils_for(targets), targets
    slipped = validate(0, "left", first, (first[0] + [300 * np.radians(2), 0], targets))
    assert slipped.accuracy_deg == pytest.approx(2, abs=0.2) and "over the limit" in slipped.fault(1.5)
    assert not validate(0, "left", first, first).fault(1.5)
    noisy = pupils_for(targets, rng, 0.8)
    result = validate(0, "left", (noisy, targets))
    assert result.checked_on == "left-out targets"
    assert result.accuracy_deg > 1.2 * np.median(result.calibration.errors_deg(noisy, targets))
    rest = fit_calibration(noisy[1:], targets[1:])
    assert angle_deg(result.gaze[0], rest.rays(noisy[0])) < 1e-9


def test_events_fall_into_blocks():
    labels = (
        ["calibration"] * 12 + ["Validation"] * 12 + [f"calibrate_{n}" for n in (1, 2, 3, 4, 1, 2, 3, 4, 5)]
    )
    blocks = blocks_of(
        [Event(float(at), label) for at, label in enumerate(labels)] + [Event(99, "calibration")], []
    )
    assert [(len(block.calibration), len(block.validation)) for block in blocks] == [(12, 12), (4, 0), (5, 0)]
    assert [look.target for look in blocks[0].validation] == list(range(1, 13))


def test_the_command_on_a_table_of_targets(gazecast, tmp_path):
    targets = np.tile(rig(np.random.default_rng(0)), (2, 1))
    columns = dict(
        zip(["pupil_x", "pupil_y", *"xyz"], np.hstack([pupils_for(targets), targets]).T, strict=True)
    )
    path = write_csv(tmp_path / "targets.csv", **columns, **{"pass": np.repeat([1, 2], 12)})
    gazecast("calibrate", path, "-o", tmp_path / "out.csv", "--plot", tmp_path / "errors.svg")
    (row,) = pl.read_csv(tmp_path / "out.csv").to_dicts()
    assert (row["checked_on"], row["passed"], row["eye_x"], row["eye_z"]) == ("second pass", True, 30, -25)
    assert "0.00°, passed" in (tmp_path / "errors.svg").read_text("utf-8")


def test_the_real_screen_calibration(data):
    table = calibrations_in(data / "trackers" / "pupil-core-calibration").table
    assert table["block", "eye", "looks"].rows()[:3] == [(1, "right", 10), (1, "left", 7), (2, "right", 5)]
    assert "projective" not in table["model"]
    assert table["median_deg"][0] < 1.5  # A plain homography leaves 3.4°.
