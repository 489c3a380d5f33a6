from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from soba_agent.analysis.significance import as_family, difference, holm, sign_flip

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def split(plus, minus, level=5):
    return np.repeat([1.0, -1.0, 0.0], [plus, minus, level])


def enumerated(sums):
    return stats.permutation_test(
        (sums,), np.sum, permutation_type="samples", n_resamples=np.inf, vectorized=True
    ).pvalue


def test_six_quartets_that_agree_are_the_fewest_to_be_distinguishable():
    five, six = difference(split(5, 0)), difference(split(6, 0))
    assert (five.p, five.distinguishable) == (1 / 16, False)
    assert (six.p, six.distinguishable) == (1 / 32, True)


def test_quartets_that_never_differ_give_p_of_one_and_no_quartets_give_none():
    assert difference(np.zeros(9)).p == 1
    empty = difference(np.full(9, np.nan))
    assert (empty.p, empty.p_adjusted, empty.distinguishable) == (None, None, False)


@pytest.mark.parametrize(
    ("plus", "minus"), [(1, 0), (3, 3), (9, 2), (20, 41), (530, 470), (990, 1)]
)
def test_single_pairs_get_mcnemars_exact_test(plus, minus):
    p = sign_flip(split(plus, minus))
    assert p == pytest.approx(mcnemar([[5, plus], [minus, 5]], exact=True).pvalue, rel=1e-9)
    assert p == pytest.approx(stats.binomtest(plus, plus + minus).pvalue, rel=1e-9)


@pytest.mark.parametrize(("plus", "minus"), [(600, 600), (640, 570), (4900, 5100)])
def test_the_normal_curve_takes_over_without_a_step(plus, minus):
    exact = stats.binomtest(plus, plus + minus).pvalue
    assert sign_flip(split(plus, minus)) == pytest.approx(exact, abs=1e-4)


@seeded
@given(st.lists(st.integers(-8, 8), min_size=2, max_size=10))
def test_replicated_pairs_agree_with_scipys_enumeration(sums):
    sums = np.array(sums, float)
    assert sign_flip(sums) == pytest.approx(enumerated(sums))


@pytest.mark.parametrize("seed", range(5))
def test_margins_agree_with_scipys_enumeration(seed):
    sums = np.random.default_rng(seed).normal(0.5, 1, 13)
    assert sign_flip(sums) == pytest.approx(enumerated(sums), abs=1e-3)
    assert sign_flip(-sums) == sign_flip(sums)


@pytest.mark.parametrize("size", [400, 3000])
def test_many_margins_agree_with_the_t_test(size):
    sums = np.random.default_rng(0).normal(size=size)
    sums += 2 / np.sqrt(size) - sums.mean()
    assert sign_flip(sums) == pytest.approx(stats.ttest_1samp(sums, 0).pvalue, abs=0.002)


def test_replicates_flip_together_with_their_quartet():
    assert difference(np.ones((3, 10))).p == 0.25


@seeded
@given(st.lists(st.floats(0, 1) | st.sampled_from([0.01, 0.05]), min_size=1, max_size=12))
def test_holm_agrees_with_statsmodels(p_values):
    adjusted = holm(dict(enumerate(p_values)))
    with mock.patch("gc.collect"):  # statsmodels would run a full collection for each example
        expected = multipletests(p_values, method="holm")[1]
    assert [adjusted[i] for i in range(len(p_values))] == pytest.approx(expected)


def test_a_family_decides_by_the_adjusted_p_and_ignores_empty_members():
    family = as_family(
        {
            "weak": difference(split(6, 0)),
            "level": difference(split(2, 2)),
            "empty": difference(np.full(3, np.nan)),
        }
    )
    weak = family["weak"]
    assert (weak.p, weak.p_adjusted, weak.distinguishable) == (1 / 32, 1 / 16, False)
    assert family["empty"].p_adjusted is None
