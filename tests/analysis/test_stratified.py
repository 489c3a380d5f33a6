"""The intervals and tests of the graded figures."""

import importlib

import numpy as np
import pytest
from helpers.runs import ROOT
from scipy import stats

from soba_agent.analysis import stratified
from soba_agent.analysis.intervals import PAIRED, RATE

ONES = np.ones(7)


def least_coverage(size, place):
    """Exactly, for a step-like reader: only at one lead does chance decide, at any rate."""
    counts, rates = np.arange(size + 1), np.linspace(0.01, 0.99, 99)[:, np.newaxis]
    curves = [np.array([*[0] * place, kept / size, *[1] * (6 - place)]) for kept in counts]
    low, high = np.array(
        [stratified.interval_of_sum(size * ONES, c, c, ONES, RATE) for c in curves]
    ).T
    truths = 6 - place + rates
    return (
        (stats.binom.pmf(counts, size, rates) * ((low <= truths) & (truths <= high))).sum(1).min()
    )


@pytest.mark.parametrize("size", [1, 3, 5, 15, 20, 60, 150])
def test_a_step_is_covered_wherever_it_stands(size):
    assert min(least_coverage(size, place) for place in range(7)) >= 0.93


def test_without_the_pseudo_quartets_it_would_not_be(monkeypatch):
    monkeypatch.setattr(stratified, "PSEUDO_QUARTETS", 0)
    assert least_coverage(15, 3) < 0.5


def test_with_strata_of_one_size_the_test_is_mcnemars():
    scores = np.array([1.0] * 9 + [-1.0] * 2 + [0.0] * 10)[:, np.newaxis]
    found = stratified.weighted_difference(scores, np.arange(21.0) % 7, ONES, PAIRED)
    assert found.value == pytest.approx(7 / 3)
    assert found.p == pytest.approx(stats.binomtest(9, 11).pvalue)


def test_replicates_of_a_quartet_add_no_certainty():
    scores, strata = np.random.default_rng(0).integers(-1, 2, (35, 1)) * 1.0, np.arange(35.0) % 7
    once, often = (
        stratified.weighted_difference(scores.repeat(n, axis=1), strata, ONES, PAIRED)
        for n in (1, 5)
    )
    assert often == once.model_copy(update={"trials": 175})


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("graded_calibration")


@pytest.mark.slow
@pytest.mark.parametrize(("reader", "plays"), [(0, "same"), (2, "opposite"), (5, "apart")])
def test_the_calibration_holds_at_a_size_that_a_test_can_afford(benchmark, reader, plays):
    world, reader = benchmark.WORLDS[0], benchmark.READERS[reader]
    found = benchmark.simulate(105, world, plays, reader, 0, 1000)
    for name in ("self weight", "tipping point", "sensitivity", "change in self weight"):
        assert found[name] >= 0.93
    assert max(found["self weight rejected"], found["change in self weight rejected"]) <= 0.06


@pytest.mark.slow
def test_the_benchmark_prints_the_table_in_the_docs_and_fails_on_a_miss(benchmark, capsys):
    def row_names(text):
        return [line.split("|")[1:3] for line in text.splitlines() if line.startswith("|")]

    assert benchmark.main(["--runs", "2"]) == 1
    sections = (ROOT / "benchmarks/calibration.md").read_text().split("\n## ")
    (documented,) = (each for each in sections if each.startswith("The graded experiment"))
    assert row_names(capsys.readouterr().out) == row_names(documented)
