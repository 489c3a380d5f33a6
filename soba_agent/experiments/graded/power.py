"""How wide the graded intervals will be, for a reader with a normal error in the lead."""

from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from soba_agent.analysis.intervals import PAIRED, RATE, Floats
from soba_agent.analysis.stratified import interval_of_sum
from soba_agent.experiments.graded.metrics import slope, widths


def margins_of_error(size: int, discordance: float, leads: tuple[int, ...]) -> dict[str, float]:
    """Half the width of each interval, if two arms disagree in this share of the quartets."""
    if size < len(leads):
        return {}
    counts, area = np.full(len(leads), size / len(leads)), widths(leads)
    steps = bisect_left(
        range(10_000), discordance, lo=1, key=lambda n: _disagree(n / 100, leads).mean()
    )
    kept, disagree = _keep_rates(steps / 100, leads), _disagree(steps / 100, leads)
    gap = interval_of_sum(counts, 0 * kept, disagree, area, PAIRED)
    intervals = {
        "self_weight": gap,
        "commitment": gap,
        "tipping_point": interval_of_sum(counts, kept, kept, area, RATE),
        # As if the arms agreed.
        "sensitivity": interval_of_sum(counts, kept, kept, slope(leads), RATE),
    }
    return {name: (high - low) / 2 for name, (low, high) in intervals.items()}


def _keep_rates(noise: float, leads: tuple[int, ...]) -> Floats:
    return np.array([NormalDist(0, noise).cdf(lead) for lead in leads])


def _disagree(noise: float, leads: tuple[int, ...]) -> Floats:
    kept = _keep_rates(noise, leads)
    return 2 * kept * (1 - kept)
