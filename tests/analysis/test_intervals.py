import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from soba_agent.analysis import intervals
from soba_agent.analysis.intervals import LEAN, PAIRED, mean, t_quantile


def hits(count, of):
    return (np.arange(of) < count).astype(float)


def test_nothing_to_count_is_null_and_not_zero():
    estimate = mean(np.full((3, 4), np.nan))
    assert dict(estimate) == {"value": None, "low": None, "high": None, "trials": 0, "quartets": 0}


def test_the_value_is_over_trials_and_skips_those_that_do_not_count():
    estimate = mean(np.array([[1, 1, 1], [0, np.nan, np.nan], [np.nan] * 3]))
    assert (estimate.value, estimate.trials, estimate.quartets) == (0.75, 4, 2)


@pytest.mark.parametrize(("count", "of"), [(1, 12), (6, 12), (5, 48), (47, 48), (40, 400)])
def test_a_plain_rate_has_the_bounds_of_the_beta_distribution(count, of):
    estimate = mean(hits(count, of))
    low = stats.beta(count + 1 - LEAN, of - count + LEAN)
    high = stats.beta(count + LEAN, of - count + 1 - LEAN)
    assert low.cdf(estimate.low) == pytest.approx(0.025, abs=0.008)
    assert high.sf(estimate.high) == pytest.approx(0.025, abs=0.008)


@pytest.mark.parametrize("of", [12, 48, 192])
def test_a_rate_is_covered_at_every_true_value_from_2_to_50_percent(of):
    found = [mean(hits(count, of)) for count in range(of + 1)]
    low, high = np.array([(estimate.low, estimate.high) for estimate in found]).T
    truths = np.linspace(0.02, 0.5, 481)[:, None]
    chances = stats.binom.pmf(np.arange(of + 1), of, truths)
    assert (chances * ((low <= truths) & (truths <= high))).sum(axis=1).min() >= 0.93


def test_a_sample_with_no_events_still_has_width():
    none, every, level = mean(hits(0, 12)), mean(hits(12, 12)), mean(np.zeros(12), PAIRED)
    assert none.low == 0 and 0.2 < none.high < 0.27
    assert every.high == 1 and 0.73 < every.low < 0.8
    assert level.low < -0.2 and level.high > 0.2


def test_copies_of_a_trial_within_its_quartet_add_no_certainty():
    once = mean(hits(10, 40))
    copied = mean(np.repeat(hits(10, 40)[:, None], 12, axis=1))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert (copied.trials, copied.quartets) == (480, 40)


def test_the_order_of_quartets_does_not_move_the_interval():
    scores = np.random.default_rng(0).integers(0, 2, (50, 4)).astype(float)
    assert mean(scores) == mean(scores[::-1])


@pytest.mark.parametrize("df", [1, 2, 3, 4, 5, 6, 11, 30, 1000])
def test_the_t_quantile_agrees_with_scipy(df):
    assert t_quantile(df) == pytest.approx(stats.t.ppf(0.975, df), abs=5e-4)


def test_symmetric_margins_get_students_interval():
    margins = np.array([-3.0, -1, 0, 1, 2, 3, 4, 6]) * 0.7
    estimate = mean(margins, None)
    expected = stats.ttest_1samp(margins, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-4)


def test_skewed_margins_are_lengthened_only_towards_their_tail():
    margins = np.random.default_rng(1).exponential(size=20)
    estimate, plain = mean(margins, None), stats.ttest_1samp(margins, 0).confidence_interval()
    assert estimate.low == pytest.approx(plain.low, abs=1e-4)
    assert estimate.high > plain.high + 0.05


def test_uneven_quartets_get_the_clustered_error_of_statsmodels():
    rng = np.random.default_rng(2)
    margins = rng.normal(size=(30, 1)) + rng.normal(size=(30, 4))
    margins[:, 1:][rng.random((30, 3)) < 0.3] = np.nan
    quartets, _ = np.nonzero(~np.isnan(margins))
    fit = sm.OLS(margins[~np.isnan(margins)], np.ones(len(quartets))).fit(
        cov_type="cluster", cov_kwds={"groups": quartets}
    )
    estimate = mean(margins, None)
    shorter = min(estimate.value - estimate.low, estimate.high - estimate.value)
    assert shorter == pytest.approx(stats.t.ppf(0.975, 29) * fit.bse[0], rel=1e-4)


def test_one_margin_has_a_value_and_no_interval():
    estimate = mean(np.array([[1.0, 2.0]]), None)
    assert (estimate.value, estimate.low, estimate.high) == (1.5, None, None)


def test_the_shortcut_for_many_distinct_quartets_agrees_with_the_bootstrap(monkeypatch):
    scores = np.random.default_rng(3).random(600)
    quick = mean(scores)
    monkeypatch.setattr(intervals, "MAX_GROUPS", 1000)
    slow = mean(scores)
    assert quick != slow
    assert (quick.low, quick.high) == pytest.approx((slow.low, slow.high), abs=0.003)
