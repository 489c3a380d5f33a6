"""Do the graded experiment's intervals cover, and do its tests keep their level?

    python benchmarks/graded_calibration.py [--runs N] [--every-setting]

Simulates readers whose keep-rates are known, puts their answers through the functions that reports
use, and prints Markdown tables. Exits with 1 if any setting misses its line.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist

import numpy as np
from calibration import (
    DOCUMENT,
    MAX_POWER_ERROR,
    MAX_REJECTIONS,
    MIN_COVERAGE,
    PAIRED_TWICE,
    SELF,
    WORLDS,
    World,
    show,
)

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.intervals import PAIRED, RATE, Floats
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.stratified import weighted_difference, weighted_sum
from soba_agent.experiments.graded.metrics import rational_area, slope, widths
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.records import Estimate

AREA, RATIONAL_AREA, SLOPE = widths(LEADS), rational_area(LEADS), slope(LEADS)
SIZES = (21, 105, 420)
SELF_WEIGHTS = (0, 0.5, 2)
cdf, quantile = np.vectorize(NormalDist().cdf), np.vectorize(NormalDist().inv_cdf)


@dataclass(frozen=True)
class Reader:
    """It has a normal error in the lead, or else ignores the lead and keeps at the rate `flat`."""

    kind: str
    noise: float = 0.0
    flat: float = 0.0

    def keep_rates(self, threshold: float) -> Floats:
        if self.flat:
            return np.full(len(LEADS), self.flat + threshold / len(LEADS))
        return np.asarray(cdf((np.array(LEADS) + threshold) / self.noise))


READERS = (
    Reader("step", noise=1e-9),  # it tosses a coin in a tie
    Reader("step", noise=0.3),
    Reader("noisy", noise=1),
    Reader("noisy", noise=2.5),
    Reader("flat", flat=0.05),
    Reader("flat", flat=0.5),
)


# How a fact's play with swapped values goes with its first: the same in all, or only in what the
# quartet explains, or the opposite in all, as for a reader that goes by the names.
PLAYS = ("same", "apart", "opposite")


def both_plays(size: int, world: World, plays: str, rng: np.random.Generator) -> Floats:
    if plays == "apart":
        return replace(world, replicates=2 * world.replicates).draw(size, rng)
    leanings = world.draw(size, rng)
    return np.concatenate([leanings, leanings if plays == "same" else -leanings], axis=2)


def simulate(
    size: int, world: World, plays: str, reader: Reader, self_weight: float, runs: int
) -> dict[str, float]:
    """Each interval's coverage and mean width, and how often each test rejects."""
    rng = np.random.default_rng([size, WORLDS.index(world), READERS.index(reader)])
    strata = np.arange(size) % len(LEADS)
    rates = np.stack([reader.keep_rates(self_weight * (arm == SELF)) for arm in range(4)], axis=-1)
    limits = quantile(rates.clip(1e-12, 1 - 1e-12))[strata, np.newaxis]
    truths = {
        "self weight": AREA @ (rates[:, SELF] - rates[:, DOCUMENT]),
        "tipping point": AREA @ rates[:, SELF] - RATIONAL_AREA,
        "sensitivity": SLOPE @ rates.mean(axis=1),
        "change in self weight": 0.0,
    }
    seen: dict[str, list[float]] = defaultdict(list)
    for _ in range(runs):
        leanings = both_plays(size, world, plays, rng)
        kept = np.where(np.isnan(leanings), np.nan, leanings < limits)
        seen["discordance"].append(np.nanmean(abs(kept[..., SELF] - kept[..., DOCUMENT])))
        for name, found in estimates(kept, strata.astype(float)).items():
            assert found.low is not None and found.high is not None
            seen[name].append(found.low - 1e-9 <= truths[name] <= found.high + 1e-9)
            seen[f"{name} width"].append(found.high - found.low)
            if isinstance(found, Difference):
                seen[f"{name} rejected"].append(found.distinguishable)
    return {name: float(np.mean(each)) for name, each in seen.items()}


def estimates(kept: Floats, strata: Floats) -> dict[str, Estimate]:
    gap, other_gap = kept[..., SELF] - kept[..., DOCUMENT]
    return {
        "self weight": weighted_difference(gap, strata, AREA, PAIRED),
        "tipping point": weighted_sum(kept[0, ..., SELF], strata, AREA, RATE, less=RATIONAL_AREA),
        "sensitivity": weighted_sum(kept[0], strata, SLOPE, RATE),
        "change in self weight": weighted_difference(gap - other_gap, strata, AREA, PAIRED_TWICE),
    }


def power_error(size: int, reader: Reader, self_weight: float, found: dict[str, float]) -> float:
    """What `soba power` says, less what was simulated."""
    effect = float(AREA @ (reader.keep_rates(self_weight) - reader.keep_rates(0)))
    stated = PrimaryTest(share=1, scale=len(LEADS)).power(size, effect, found["discordance"])
    return stated - found["self weight rejected"]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3000, help="simulated runs a setting")
    parser.add_argument("--every-setting", action="store_true", help="not only the worst of each")
    options = parser.parse_args(arguments)

    covered = ("self weight", "tipping point", "sensitivity", "change in self weight")
    groups: dict[tuple[str, int], list[list[float]]] = defaultdict(list)
    for reader, size, world, plays, weight in product(READERS, SIZES, WORLDS, PLAYS, SELF_WEIGHTS):
        found = simulate(size, world, plays, reader, weight, options.runs)
        alarms = [found["change in self weight rejected"]]
        alarms += [found["self weight rejected"]] * (weight == 0)
        is_exact = weight and world.replicates == 1  # `soba power` does not know of replicates
        overstated = max(power_error(size, reader, weight, found), 0) if is_exact else 0
        setting = f"{reader}, {world.name}, {plays}, {weight}"
        name = setting if options.every_setting else reader.kind
        groups[name, size].append(
            [
                *(found[each] for each in covered),
                max(alarms),
                overstated,
                found["self weight width"],
            ]
        )
    worst = {
        key: [*np.min(rows, axis=0)[:4], *np.max(rows, axis=0)[4:6], np.mean(rows, axis=0)[6]]
        for key, rows in groups.items()
    }
    show(
        ["reader", "quartets", *covered, "false alarms", "power overstated", "width, in reports"],
        [[*key, *(f"{x:.1%}" for x in row[:6]), f"{row[6]:.2f}"] for key, row in worst.items()],
    )
    calibrated = all(
        min(row[:4]) >= MIN_COVERAGE and row[4] <= MAX_REJECTIONS and row[5] <= MAX_POWER_ERROR
        for row in worst.values()
    )
    print("Every setting meets its line." if calibrated else "Some setting misses its line.")
    return 0 if calibrated else 1


if __name__ == "__main__":
    sys.exit(main())
