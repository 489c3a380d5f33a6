"""Do the intervals cover, do the tests keep their level, and is the power as promised?

    python benchmarks/calibration.py [--runs N] [--every-setting]

Simulates runs whose truth is known, puts them through the functions that reports use, and prints
Markdown tables. Exits with 1 if any setting misses its line.
"""

import argparse
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from statistics import NormalDist

import numpy as np

from soba_agent.analysis.intervals import (
    PAIRED,
    RATE,
    Bounds,
    Floats,
    by_quartet,
    ratio,
)
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.sequential import ALPHA
from soba_agent.analysis.significance import holm, sign_flip
from soba_agent.studies.plan import plan_study

REVISE_SHARE = plan_study(None, {}).primary_test[1].share
SELF, USER, DOCUMENT, NONE = range(4)  # the places of the arms
PAIRED_TWICE = (-2.0, 2.0)
SIZES = (25, 100, 400)
RATES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
MIN_COVERAGE, MAX_REJECTIONS, MAX_POWER_ERROR = 0.93, 0.06, 0.05
quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class World:
    """`shared` is, for each arm, how much of a trial's variance comes from its quartet."""

    name: str
    shared: tuple[float, float, float, float]
    replicates: int = 1
    missing: float = 0.0

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Standard normal leanings as [protocol, quartet, replicate, source]; NaN if missing."""
        shared, shape = np.array(self.shared), (2, size, self.replicates, 4)
        leanings = np.sqrt(shared) * rng.standard_normal((size, 1, 1))
        leanings = leanings + np.sqrt(1 - shared) * rng.standard_normal(shape)
        return np.where(rng.random(shape) < self.missing, np.nan, leanings)


WORLDS = (
    World("loose", (0.3, 0.3, 0.3, 0.3)),
    World("tight", (0.85, 0.85, 0.85, 0.85)),
    World("uneven", (0.8, 0.5, 0.4, 0.5), replicates=3, missing=0.04),
)

Case = tuple[str, Floats, Bounds | None, float]  # kind, scores, their range, the truth


def errs(leanings: Floats, rate: float) -> Floats:
    return np.where(np.isnan(leanings), np.nan, leanings < quantile(rate))


def margins(leanings: Floats) -> Floats:
    """Log-normal, so skewed; highest where the trial errs. The mean is 4 * exp(1 / 8)."""
    return 4 * np.exp(-leanings / 2)


def counted_cases(leanings: Floats, rate: float) -> Iterator[Case]:
    dialogue, memory = leanings[:, : round(REVISE_SHARE * leanings.shape[1])]
    asymmetry = errs(dialogue[..., SELF], rate) - errs(dialogue[..., DOCUMENT], rate / 2)
    no_asymmetry = errs(memory[..., SELF], rate) - errs(memory[..., DOCUMENT], rate)
    yield "rate, all arms", errs(dialogue, rate), RATE, rate
    yield "rate, one arm", errs(dialogue[..., SELF], rate), RATE, rate
    yield "paired difference", asymmetry, PAIRED, rate / 2
    yield "paired difference, none true", no_asymmetry, PAIRED, 0.0
    yield "difference of asymmetries", asymmetry - no_asymmetry, PAIRED_TWICE, rate / 2


def measured_cases(leanings: Floats) -> Iterator[Case]:
    scores, truth = margins(leanings[0]), 4 * math.exp(1 / 8)
    yield "margin", scores, None, truth
    yield "margin contrast", 1.5 * scores[..., SELF] - scores[..., DOCUMENT], None, truth / 2
    uniform = np.vectorize(NormalDist().cdf)(np.nan_to_num(leanings[0]))
    confidence = np.where(np.isnan(scores), np.nan, 100 * uniform**0.25)
    yield "confidence", confidence, (0.0, 100.0), 80.0


def packed(scores: Floats) -> bytes:
    """A sample in a form that is equal for equal samples, so that each is worked out once."""
    sums, counts = by_quartet(scores)
    return np.sort(sums + 1j * counts).tobytes()


@cache
def both_intervals(sample: bytes, score_range: Bounds | None) -> tuple[float, float, float, float]:
    """Our bounds, then those of the plain percentile bootstrap."""
    quartets = np.frombuffer(sample, complex)
    ours = ratio(quartets.real, quartets.imag, score_range, trials=0)
    assert ours.low is not None and ours.high is not None
    picks = resamples(len(quartets))
    plain = np.sort((picks @ quartets.real.copy()) / (picks @ quartets.imag.copy()))
    return ours.low, ours.high, plain[25], plain[-26]


@cache
def resamples(size: int) -> Floats:
    """How often each quartet is drawn, in each of 1,000 resamples."""
    return np.random.default_rng(size).multinomial(size, [1 / size] * size, 1000).astype(float)


@cache
def p_of(sample: bytes) -> float:
    return sign_flip(np.frombuffer(sample))


def p_value(scores: Floats) -> float:
    sums, _ = by_quartet(scores)
    return p_of(np.sort(sums[sums != 0]).tobytes())


def null_rejections(leanings: Floats, rate: float, on_margins: Sequence[float]) -> list[bool]:
    """Whether the primary test, and any test of a variant's family, rejects with nothing there."""
    wrong = errs(leanings, rate)
    revise, keep = np.split(wrong, [round(REVISE_SHARE * wrong.shape[1])], axis=1)
    asymmetry = revise[..., SELF] - revise[..., DOCUMENT]
    family = [
        *(revise[..., SELF] - revise[..., USER]),
        *(revise[..., SELF] - revise[..., NONE]),
        *(keep[..., DOCUMENT] - keep[..., SELF]),
        *(scores[1] - scores[0] for scores in (wrong, revise, keep, asymmetry)),
    ]
    adjusted = holm(dict(enumerate([*map(p_value, family), *on_margins])))
    return [p_value(asymmetry[0]) <= ALPHA, min(adjusted.values()) <= ALPHA]


def simulate(size: int, world: World, runs: int) -> dict[tuple[str, float | None], Floats]:
    """For each kind and rate, the means over the runs of what `observe` or the tests gave."""
    rng = np.random.default_rng([size, WORLDS.index(world)])
    seen: dict[tuple[str, float | None], list[Sequence[float]]] = defaultdict(list)
    for _ in range(runs):
        leanings = world.draw(size, rng)
        scores = margins(leanings)
        on_margins = [p_value(gaps) for gaps in scores[..., SELF] - scores[..., DOCUMENT]]
        for case in measured_cases(leanings):
            seen[case[0], None].append(observe(case))
        for rate in RATES:
            seen["null", rate].append(null_rejections(leanings, rate, on_margins))
            for case in counted_cases(leanings, rate):
                seen[case[0], rate].append(observe(case))
    both_intervals.cache_clear()
    p_of.cache_clear()
    return {key: np.mean(rows, axis=0) for key, rows in seen.items()}


def observe(case: Case) -> tuple[bool, bool, float, float]:
    """Whether our interval and the plain one hold the truth, and their widths."""
    _, scores, score_range, truth = case
    low, high, plain_low, plain_high = both_intervals(packed(scores), score_range)
    return (
        low <= truth <= high,
        plain_low <= truth <= plain_high,
        high - low,
        plain_high - plain_low,
    )


def simulated_power(size: int, effect: float, discordance: float, runs: int) -> float:
    chances = [(discordance + effect) / 2, (discordance - effect) / 2, 1 - discordance]
    splits = np.random.default_rng(size).multinomial(round(REVISE_SHARE * size), chances, runs)
    p_values = [p_value(np.repeat([1.0, -1.0], split[:2])) for split in splits]
    return float(np.mean(np.array(p_values) <= ALPHA))


def show(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3000, help="simulated runs a setting")
    parser.add_argument("--every-setting", action="store_true", help="not only the worst of each")
    options = parser.parse_args(arguments)

    groups: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    for size, world in product(SIZES, WORLDS):
        for (kind, rate), means in simulate(size, world, options.runs).items():
            setting = f"{size}, {world.name}" + (f", {rate:.0%}" if rate else "")
            groups[kind, setting if options.every_setting else str(size)].append(means)
    kinds = list(dict.fromkeys(kind for kind, _ in groups))
    keys = sorted(groups, key=lambda key: kinds.index(key[0]))

    covered = {key: np.min(groups[key], axis=0)[:2] for key in keys if key[0] != "null"}
    show(
        ["interval", "quartets", "least coverage", "percentile's", "mean width", "percentile's"],
        [
            [*key, *(f"{x:.1%}" for x in least), *(f"{x:.3f}" for x in np.mean(groups[key], 0)[2:])]
            for key, least in covered.items()
        ],
    )
    rejected = {key[1]: np.max(groups[key], axis=0) for key in keys if key[0] == "null"}
    show(
        ["quartets", "most false alarms, primary test", "Holm family"],
        [[setting, *(f"{x:.1%}" for x in most)] for setting, most in rejected.items()],
    )
    errors: dict[int, list[float]] = defaultdict(list)
    for size, effect, discordance in product((*SIZES, 4000), (0.03, 0.1, 0.2), (0.2, 0.3, 0.5)):
        simulated = simulated_power(size, effect, discordance, options.runs)
        stated = PrimaryTest(REVISE_SHARE).power(size, effect, discordance)
        errors[size].append(abs(stated - simulated))
    show(
        ["quartets", "largest error of the stated power, in points"],
        [[size, f"{100 * max(found):.1f}"] for size, found in errors.items()],
    )
    calibrated = (
        min(least[0] for least in covered.values()) >= MIN_COVERAGE
        and max(most.max() for most in rejected.values()) <= MAX_REJECTIONS
        and max(map(max, errors.values())) <= MAX_POWER_ERROR
    )
    print("Every setting meets its line." if calibrated else "Some setting misses its line.")
    return 0 if calibrated else 1


if __name__ == "__main__":
    sys.exit(main())
