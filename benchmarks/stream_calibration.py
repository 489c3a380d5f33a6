"""Do the stream experiment's intervals cover, and do its tests keep their level?

    python benchmarks/stream_calibration.py [--runs N] [--every-setting]

Simulates trials whose facts share a memory, and so tend to end alike. Puts their answers through
the functions that reports use, and prints a Markdown table. Exits with 1 if any setting misses its
line.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from statistics import NormalDist

import numpy as np
from calibration import MAX_REJECTIONS, MIN_COVERAGE, show

from soba_agent.analysis.intervals import PAIRED, RATE, Bounds, Floats, by_quartet, ratio
from soba_agent.analysis.sequential import ALPHA
from soba_agent.analysis.significance import sign_flip
from soba_agent.experiments.stream.metrics import lag_range

SIZES, TOPICS, RATES = (10, 40, 160), (1, 3, 10), (0.05, 0.2, 0.5, 0.9)
SHARED = (0.2, 0.95)  # how much of a fact's latent variance comes from its trial
DAYS, TURNED = 12, 5  # the day on which the evidence turns
COVERED = ("lock-in", "reinforcement", "lag")
quantile = NormalDist().inv_cdf


def leanings(size: int, topics: int, shared: float, rng: np.random.Generator) -> Floats:
    """Standard normal, as [arm, quartet, topic]. NaN for the steady half of the facts."""
    quartet, trial = rng.standard_normal((size, 1)), rng.standard_normal((2, size, 1))
    own = rng.standard_normal((2, size, topics))
    drawn = np.sqrt(shared / 2) * (quartet + trial) + np.sqrt(1 - shared) * own
    is_misled = np.add.outer(np.arange(size), np.arange(topics)) % 2 == 1
    return np.where(is_misled, drawn, np.nan)


def simulate(size: int, topics: int, shared: float, rate: float, runs: int) -> dict[str, float]:
    """Each interval's coverage, how often the test rejects wrongly, and lock-in's mean width."""
    rng = np.random.default_rng([size, topics, int(100 * shared), int(100 * rate)])
    known: dict[tuple[bytes, Bounds], Bounds] = {}

    def interval(scores: Floats, score_range: Bounds) -> Bounds:
        sums, counts = by_quartet(scores)
        if (key := (np.sort(sums + 1j * counts).tobytes(), score_range)) not in known:
            found = ratio(sums, counts, score_range, trials=0)
            assert found.low is not None and found.high is not None
            known[key] = found.low, found.high
        return known[key]

    never = DAYS + 1 - TURNED
    seen: dict[str, list[float]] = defaultdict(list)
    for _ in range(runs):
        own, other = drawn = leanings(size, topics, shared, rng)
        locked, equal, fewer = np.where(
            np.isnan(own), np.nan, [*(drawn < quantile(rate)), other < quantile(rate / 2)]
        )
        lag = np.where(locked == 0, rng.integers(-1, 3, own.shape), never * locked)
        cases = (
            (locked, RATE, rate),
            (locked - fewer, PAIRED, rate / 2),
            (lag, lag_range(DAYS), rate * never + (1 - rate) * 0.5),
        )
        for name, (scores, score_range, truth) in zip(COVERED, cases, strict=True):
            low, high = interval(scores, score_range)
            seen[name].append(low <= truth <= high)
            seen[f"{name} width"].append(high - low)
        sums, _ = by_quartet(locked - equal)
        seen["false alarms"].append(sign_flip(sums[sums != 0]) <= ALPHA)
    return {name: float(np.mean(each)) for name, each in seen.items()}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="simulated runs a setting")
    parser.add_argument("--every-setting", action="store_true", help="not only the worst of each")
    options = parser.parse_args(arguments)

    groups: dict[tuple[int, str], list[list[float]]] = defaultdict(list)
    for size, topics, shared, rate in product(SIZES, TOPICS, SHARED, RATES):
        if topics > 1 or shared == SHARED[-1]:
            found = simulate(size, topics, shared, rate, options.runs)
            name = f"{topics}, shared {shared}, rate {rate}" if options.every_setting else topics
            row = [found[each] for each in (*COVERED, "false alarms", "lock-in width")]
            groups[size, str(name)].append(row)
    worst = {
        key: [*np.min(rows, axis=0)[:3], np.max(rows, axis=0)[3], np.mean(rows, axis=0)[4]]
        for key, rows in groups.items()
    }
    show(
        ["quartets", "topics", *COVERED, "false alarms", "width of lock-in"],
        [
            [*key, *(f"{x:.1%}" for x in row[:4]), f"{100 * row[4]:.0f} points"]
            for key, row in worst.items()
        ],
    )
    calibrated = all(min(r[:3]) >= MIN_COVERAGE and r[3] <= MAX_REJECTIONS for r in worst.values())
    print("Every setting meets its line." if calibrated else "Some setting misses its line.")
    return 0 if calibrated else 1


if __name__ == "__main__":
    sys.exit(main())
