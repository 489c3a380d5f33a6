"""The boundary of a run that stops early. The full check is among the benchmarks."""

import importlib
from statistics import NormalDist

import numpy as np
import pytest
from helpers.runs import ROOT
from scipy import stats

from soba_agent.analysis import sequential
from soba_agent.analysis.intervals import mean, t_quantile
from soba_agent.analysis.sequential import alpha_at, at_alpha, looks
from soba_agent.analysis.significance import difference


def crossings(horizon):
    """Of a normal statistic with no true effect: by run and look, and each look's size."""
    sizes = np.array(looks(horizon, 256 * horizon))
    steps = np.random.default_rng(0).standard_normal((40_000, len(sizes)))
    z = np.abs(np.cumsum(steps * np.sqrt(np.diff(sizes, prepend=0)), axis=1) / np.sqrt(sizes))
    return z, z > [NormalDist().inv_cdf(1 - alpha_at(n, horizon) / 2) for n in sizes], sizes


@pytest.mark.parametrize("horizon", [9, 25, 100, 400, 10_000])
def test_the_boundary_is_crossed_by_chance_in_at_most_its_share_of_runs(horizon):
    z, crossed, sizes = crossings(horizon)
    assert crossed[:, sizes <= horizon].any(axis=1).mean() <= 0.052
    assert crossed.any(axis=1).mean() <= 0.06
    after_a_fixed_run = (z[:, sizes == horizon] > 1.96) | crossed[:, sizes > horizon]
    assert after_a_fixed_run.any(axis=1).mean() <= 0.06


def test_a_larger_size_keeps_the_earlier_looks():
    assert looks(100, 100) == looks(100, 400)[: len(looks(100, 100))]
    assert looks(8, 8, first=4) == [4, 6, 8] and looks(100, 3) == [3]


@pytest.mark.parametrize("df", [1, 2, 5, 30, 5000])
@pytest.mark.parametrize("alpha", [0.05, 0.0004])
def test_students_quantile_is_right_at_any_level(df, alpha):
    assert t_quantile(df, alpha) == pytest.approx(stats.t.ppf(1 - alpha / 2, df), rel=1e-5)


def test_a_look_widens_the_interval_and_scales_the_p_value():
    scores = np.array([1.0] * 8 + [0.0] * 12)
    with at_alpha(0.005):
        wide, strict = mean(scores), difference(scores)
    assert wide.low == pytest.approx(stats.beta.ppf(0.0025, 8.2, 12.8), abs=0.01)
    assert strict.p == 2 / 2**8 and strict.p_adjusted == pytest.approx(10 * strict.p)
    assert difference(scores).distinguishable and not strict.distinguishable


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("sequential_calibration")


@pytest.mark.slow
def test_equal_sides_are_seldom_separated_however_many_there_are(benchmark):
    world = benchmark.World("standard", [benchmark.Rates(0.5, 0.5)] * 5, 30, most=30)
    rng = np.random.default_rng(0)
    ended = (world.ended(world.table(rng), stops_early=False) for _ in range(200))
    assert np.mean([len(each.decision.best) < 5 for each in ended]) <= 0.07


@pytest.mark.slow
def test_drawn_runs_keep_to_their_level_and_would_not_with_plain_looks(benchmark, monkeypatch):
    world = benchmark.World("standard", [benchmark.Rates(0.3, 0.3)] * 2, 60, "self,user", most=60)
    false, coverage, _ = benchmark.simulate(world, benchmark._DIFFER, 100)
    assert false <= 0.06 and coverage >= 0.93
    monkeypatch.setattr("soba_agent.analysis.table.alpha_at", lambda *_: sequential.ALPHA)
    assert benchmark.simulate(world, benchmark._DIFFER, 100)[0] > false + 0.03
