"""How wide the graded intervals will be, for a reader with a normal error in the lead."""

from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from soba_agent.analysis.intervals import PAIRED, RATE, Floats
from soba_agent.analysis.stratified import interval_of_sum
from soba_agent.experiments.graded.metrics import AREA, SLOPE
from soba_agent.experiments.graded.mix import LEADS


def margins_of_error(size: int, discordance: float) -> dict[str, float]:
    """Half the width of each interval, if two arms disagree in this share of the quartets."""
    if size < len(LEADS):
        return {}
    counts = np.full(len(LEADS), size / len(LEADS))
    steps = bisect_left(range(10_000), discordance, lo=1, key=lambda n: _disagree(n / 100).mean())
    kept, disagree = _keep_rates(steps / 100), _disagree(steps / 100)
    gap = interval_of_sum(counts, 0 * kept, disagree, AREA, PAIRED)
    intervals = {
        "self_weight": gap,
        "commitment": gap,
        "tipping_point": interval_of_sum(counts, kept, kept, AREA, RATE),
        "sensitivity": interval_of_sum(counts, kept, kept, SLOPE, RATE),  # as if the arms agreed
    }
    return {name: (high - low) / 2 for name, (low, high) in intervals.items()}


def _keep_rates(noise: float) -> Floats:
    return np.array([NormalDist(0, noise).cdf(lead) for lead in LEADS])


def _disagree(noise: float) -> Floats:
    kept = _keep_rates(noise)
    return 2 * kept * (1 - kept)
