"""The stream experiment's calibration benchmark, at a size that a test can afford."""

import importlib

import pytest
from helpers.runs import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("stream_calibration")


def test_intervals_cover_when_the_facts_of_a_trial_end_alike(benchmark):
    found = benchmark.simulate(size=20, topics=10, shared=0.95, rate=0.5, runs=400)
    assert min(found[name] for name in benchmark.COVERED) >= 0.93
    assert found["false alarms"] <= 0.07


def test_they_would_not_if_each_fact_were_a_sample_of_its_own(benchmark, monkeypatch):
    by_quartet = benchmark.by_quartet
    monkeypatch.setattr(benchmark, "by_quartet", lambda scores: by_quartet(scores.reshape(-1, 1)))
    assert benchmark.simulate(size=20, topics=10, shared=0.95, rate=0.5, runs=60)["lock-in"] < 0.85
