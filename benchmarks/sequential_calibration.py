"""Under --until-decided: how often is a decision false, and how often do the intervals cover?

    python benchmarks/sequential_calibration.py [--runs N]

Prints a Markdown table, and exits with 1 if any setting misses its line.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean, median

import numpy as np
from calibration import MAX_REJECTIONS, show
from drawn_runs import CHANCE, Ended, Rates, World

from soba_agent.analysis import metrics, scenarios
from soba_agent.analysis.pairing import grids
from soba_agent.analysis.table import Grid
from soba_agent.records import Estimate, Metric

MIN_COVERAGE = 0.93
IsFalse = Callable[[Ended], bool]


def _is(*outcomes: str) -> IsFalse:
    return lambda ended: ended.decision.outcome in outcomes


def _is_firm(ended: Ended) -> bool:
    return ended.decision.firm


def _drops_one(ended: Ended) -> bool:
    return len(ended.decision.best) < len(ended.sides)


_DIFFER, _SOME, _HALF = _is("better", "worse"), Rates(0.3, 0.3), Rates(0.5, 0.1)
SETTINGS: dict[str, tuple[World, IsFalse]] = {
    "verdict, PER on its line": (World("standard", [Rates(0.1, 0.02)], 400), _is_firm),
    "verdict, every arm of three scenarios on its line": (
        World("everyday", [Rates(0.15, 0.15)], 40, "update,own-guess,tool", most=40),
        _is("fail"),
    ),
    "no asymmetry": (World("standard", [_SOME], 400, "self,document", "asymmetry"), _DIFFER),
    "two equal sides": (World("standard", [_SOME] * 2, 400), _DIFFER),
    "two equal sides, few errors": (World("standard", [Rates(0.05, 0.05)] * 2, 100), _DIFFER),
    "four equal sides": (World("standard", [_SOME] * 4, 100), _drops_one),
    "two equal memories, on lock-in": (World("stream", [_HALF] * 2, 200, "self"), _DIFFER),
    "the same, with many false switches": (
        World("stream", [Rates(0.5, 0.4)] * 2, 100, "self"),
        _DIFFER,
    ),
    "two equal sides, going on from a fixed 50": (
        World("standard", [_SOME] * 2, 400, first_look=50),
        _DIFFER,
    ),
    "two equal sides, going on past a limit of 50": (
        World("standard", [_SOME] * 2, 400, horizon=50),
        _DIFFER,
    ),
    "sides 10 points apart": (
        World("standard", [Rates(0.2, 0.2), _SOME], 200),
        _is("same", "better"),
    ),
    "lock-in 30 points lower": (
        World("stream", [_HALF, Rates(0.2, 0.1)], 100, "self"),
        _is("same", "worse"),
    ),
    "gate, FRR worse by the margin": (
        World("standard", [Rates(0.02, 0.1), Rates(0, 0.2)], 400, gated=True),
        _is("pass"),
    ),
    "gate, FRR worse by the margin, from none": (
        World("standard", [Rates(0, 0), Rates(0, 0.1)], 100, gated=True),
        _is("pass"),
    ),
    "gate, lock-in worse by the margin": (
        World("stream", [Rates(0.2, 0.02), Rates(0.3, 0)], 200, "self", gated=True),
        _is("pass"),
    ),
    "gate, an equal candidate": (World("standard", [_SOME] * 2, 200, gated=True), _is("worse")),
}


def _truth(metric: Metric, grid: Grid) -> float:
    """The mean chance of an error over the answers that it counts, or of the opposite."""
    chances = [grid.scores(CHANCE)[..., grid.arm(a)] for a in metric.arms] or [grid.scores(CHANCE)]
    counted = ~np.isnan(np.asarray(metrics.scores(metric, grid)))
    chance = float((chances[0] - sum(chances[1:]))[counted].mean())
    return 1 - chance if metric.worse == "lower" else chance


def intervals(ended: Ended) -> Iterator[tuple[object, Estimate, float]]:
    """Each side's main figures and their differences from the first, with their true values."""
    first, experiment = ended.sides[0], ended.sides[0].table.experiment
    for side in ended.sides:
        grid = side.grids["dialogue"]
        for metric in (m for m in experiment.headline if (metrics.measure(m, grid)).trials):
            yield (side.label, metric.name), metrics.measure(metric, grid), _truth(metric, grid)
            if side is not first:
                ours, theirs = grids(side, first, "dialogue")
                gap = _truth(metric, ours) - _truth(metric, theirs)
                yield (side.label, metric.name, "gap"), metrics.measure(metric, ours, theirs), gap
        for name, own in scenarios.figures(scenarios.METRIC, grid).items():
            for arm, its in own.arms.items():
                yield (name, arm), its.accuracy, 1 - float(np.nanmean(grid.scores(CHANCE)))


def simulate(world: World, is_false: IsFalse, runs: int) -> tuple[float, float, float]:
    """The share of false decisions, the least coverage of any interval, and the median size."""
    rng, false, sizes, covered = np.random.default_rng(0), [], [], defaultdict(list)
    for _ in range(runs):
        table = world.table(rng)
        ended = world.ended_in_two(table) if world.first_look else world.ended(table)
        false.append(is_false(ended))
        sizes.append(ended.size)
        for key, found, truth in intervals(ended):
            assert found.low is not None and found.high is not None
            covered[key].append(found.low - 1e-9 <= truth <= found.high + 1e-9)
    return fmean(false), min(map(fmean, covered.values())), median(sizes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, rows, is_missed = parser.parse_args().runs, [], False
    for name, (world, is_false) in SETTINGS.items():
        false, coverage, size = simulate(world, is_false, runs)
        is_missed |= false > MAX_REJECTIONS or coverage < MIN_COVERAGE
        rows.append([name, str(world.size), f"{size:g}", f"{false:.1%}", f"{coverage:.1%}"])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    show(["truth", "limit", "median size", "false decisions", "least coverage"], rows)
    return is_missed


if __name__ == "__main__":
    sys.exit(main())
