import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.formula.api as smf
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

from gazecast.analysis.stats import shares
from gazecast.analysis.stats.crossed import Interval, observer_mean, over_both, wilson_band
from gazecast.analysis.stats.reliability import intraclass, observers_needed, spearman_brown, split_halves
from gazecast.analysis.stats.survival import Waits, kaplan_meier


def crossed_values(rng, observers=12, objects=8):
    return (
        1 + rng.normal(size=(observers, 1)) + rng.normal(size=objects) + rng.normal(size=(observers, objects))
    )


def same(found, test):
    return found[1:] == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_means_and_differences_are_scipys_t_tests():
    a, b = np.random.default_rng(0).normal((0.5, 0), (1, 3), (10, 2)).T
    assert same(observer_mean(a).interval, scipy.stats.ttest_1samp(a, 0))
    assert same((observer_mean(a) - observer_mean(b)).interval, scipy.stats.ttest_rel(a, b))
    in_a = np.arange(10) < 4
    apart = observer_mean(np.where(in_a, a, np.nan)) - observer_mean(np.where(in_a, np.nan, b))
    assert same(apart.interval, scipy.stats.ttest_ind(a[in_a], b[~in_a], equal_var=False))


def test_the_crossed_error_is_that_of_a_mixed_model():
    values = crossed_values(np.random.default_rng(1))
    observer, shown = np.indices(values.shape).reshape(2, -1)
    table = pd.DataFrame({"y": values.ravel(), "observer": observer, "shown": shown, "all": 1})
    components = {"observer": "0 + C(observer)", "shown": "0 + C(shown)"}
    fit = smf.mixedlm("y ~ 1", table, groups="all", vc_formula=components, re_formula="0").fit()
    found = over_both([observer_mean(column) for column in values.T])
    assert found.value == pytest.approx(fit.fe_params.iloc[0])
    # The error is what makes the interval and p agree, whatever the degrees of freedom.
    t = found.value / fit.bse_fe.iloc[0]
    freedom = scipy.optimize.brentq(
        lambda df: scipy.stats.t.ppf(0.975, df) * fit.bse_fe.iloc[0] - (found.high - found.value), 1, 100
    )
    assert 7 <= freedom <= 18 and found.p == pytest.approx(2 * scipy.stats.t.sf(t, freedom), rel=0.01)


def test_the_crossed_interval_covers_where_one_over_objects_does_not():
    rng, covered = np.random.default_rng(2), []
    for _ in range(400):
        values = crossed_values(rng, 8, 16)
        values[rng.random(values.shape) < 0.2] = np.nan
        objects = [observer_mean(column) for column in values.T]
        alone = observer_mean(np.array([one.value for one in objects])).interval
        covered.append([one.low < 1 < one.high for one in (over_both(objects), alone)])
    crossed, objects_only = np.mean(covered, axis=0)
    assert 0.925 < crossed < 0.98 and objects_only < 0.85


def test_a_mean_of_pairs_has_the_jackknifes_variance():
    pairs = np.random.default_rng(3).random((7, 7))
    pairs = np.where(np.eye(7), np.nan, pairs + pairs.T)
    left_out = [np.nanmean(np.delete(np.delete(pairs, at, 0), at, 1)) for at in range(7)]
    assert observer_mean(np.nanmean(pairs, axis=1), of_pairs=True).variance == pytest.approx(
        6 * np.var(left_out)
    )


def test_a_finding_must_hold_under_every_assumption():
    found = Interval(2, 1, 3, 0.001)
    assert found.widened([Interval(1.5, 0.5, 2.5, 0.02)]) == (2, 0.5, 3, 0.02)
    assert found.widened([Interval(-2, -3, -1, 0.001)]) == (2, -3, 3, 1)


def test_a_few_observers_who_all_miss_a_small_place_are_no_finding():
    sample = shares.Sample(np.repeat(np.arange(5), 4), 5)
    found = shares.beyond_chance(sample, np.zeros(20), np.ones(20), np.full(20, 0.03))
    assert found.value == pytest.approx(-0.03) and found.interval.p > 0.3


def test_views_that_one_side_alone_had_drop_out():
    in_a, view = np.array([True, True, False, False]), np.array([0, 1, 1, 2])
    assert shares.balanced(np.ones(4), in_a, view, shares.alike(np.eye(3))) == pytest.approx(
        [0, 0.25, 0.25, 0]
    )


@pytest.fixture
def waits():
    rng = np.random.default_rng(4)
    look_s, end_s = rng.exponential(np.repeat([2, 4], 20)), rng.uniform(3, 5, 40)
    return Waits(np.minimum(look_s, end_s), look_s < end_s, np.arange(40))


def test_survival_is_that_of_statsmodels(waits):
    curve, theirs = kaplan_meier(waits, 0), SurvfuncRight(waits.time_s, waits.happened)
    assert curve.share[np.isin(curve.time_s, theirs.surv_times)] == pytest.approx(1 - theirs.surv_prob)
    assert curve.halfway_s(curve.share) == theirs.quantile(0.4999)
    assert (curve.low[5], curve.high[5]) == pytest.approx(proportion_confint(5, 40, method="wilson"))
    assert wilson_band(np.zeros(1), 10)[1] == pytest.approx(proportion_confint(0, 10, method="wilson")[1])


def test_repeats_are_not_further_observers(waits):
    thrice = Waits(*(np.tile(column, 3) for column in waits))
    assert kaplan_meier(thrice, 0).low == pytest.approx(kaplan_meier(waits, 0).low)


def test_reliability_of_maps_with_a_known_share_of_signal():
    rng = np.random.default_rng(5)
    maps = rng.normal(size=20_000) + 2 * rng.normal(size=(12, 20_000))  # A fifth of the variance is shared.
    single, errors = intraclass(np.cov(maps))
    assert single == pytest.approx(0.2, abs=0.005) and 0 < np.linalg.norm(errors) < 0.005
    halves = split_halves(np.cov(maps), rng)
    assert [halves[count] for count in (2, 12)] == pytest.approx([1 / 3, 0.75], abs=0.01)
    assert spearman_brown(0.2, 16) == pytest.approx(0.8) and observers_needed(0.2, 0.8) == 16
    assert observers_needed(-0.01, 0.8) is None
