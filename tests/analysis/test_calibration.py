"""The calibration benchmark, at a size that a test can afford."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from helpers.runs import ROOT

from soba_agent.analysis import intervals

BENCHMARK = ROOT / "benchmarks" / "calibration.py"
RUNS = 300
# One setting's Monte Carlo error is 1.3 points at this size, so its lines are wider than the docs'.
MIN_COVERAGE, MAX_FALSE_ALARMS = 0.92, 0.08


def simulated(world):
    benchmark = runpy.run_path(str(BENCHMARK))
    return benchmark["simulate"](25, benchmark["WORLDS"][world], RUNS)


def least_coverage(found):
    return min(means[0] for (kind, _), means in found.items() if kind != "null")


@pytest.mark.parametrize("world", [0, 1, pytest.param(2, marks=pytest.mark.slow)])
def test_intervals_cover_and_tests_keep_their_level_at_25_quartets(world):
    found = simulated(world)
    assert least_coverage(found) >= MIN_COVERAGE
    assert max(m.max() for (kind, _), m in found.items() if kind == "null") <= MAX_FALSE_ALARMS


@pytest.mark.slow
def test_without_the_pseudo_quartet_they_would_not(monkeypatch):
    monkeypatch.setattr(intervals, "_pseudo_weights", lambda draws: np.zeros((2, draws)))
    assert least_coverage(simulated(0)) < 0.5


def row_names(text):
    return [line.split("|")[1] for line in text.splitlines() if line.startswith("|")]


@pytest.mark.slow
def test_the_benchmark_prints_the_tables_in_the_docs_and_fails_on_a_miss():
    done = subprocess.run(
        [sys.executable, BENCHMARK, "--runs", "2"], capture_output=True, text=True
    )
    sections = (ROOT / "benchmarks/calibration.md").read_text().split("\n## ")
    (documented,) = (each for each in sections if each.startswith("The canonical experiment"))
    assert row_names(done.stdout) == row_names(documented), done.stderr
    assert done.returncode == 1  # two runs cannot show any power to within 5 points
