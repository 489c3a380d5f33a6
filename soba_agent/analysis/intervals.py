"""95% intervals that treat the quartet, not the trial, as the unit that was sampled.

Scores are arrays whose first axis is the quartet. NaN marks a trial that does not count, so that
the difference of two arrays is already paired on what both sides completed.
"""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from soba_agent.records import Estimate

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Bounds = tuple[float, float]

RATE: Bounds = (0.0, 1.0)
PAIRED: Bounds = (-1.0, 1.0)
DRAWS = 4000
# Of one pseudo-quartet, the share put at the end of the range that a bound faces. With 0.5 a rate's
# coverage dips to 88% at some true values; with 1 (Clopper-Pearson) intervals are needlessly wide.
LEAN = 0.8
MAX_GROUPS = 250  # distinct quartets; past this the bootstrap is slow and a t interval is as good
Z = 1.959963984540054


def by_quartet(scores: Floats) -> tuple[Floats, Floats]:
    """The sum and the number of scores in each quartet that has any."""
    rows = scores.reshape(len(scores), math.prod(scores.shape[1:]))
    counted = ~np.isnan(rows)
    ones = np.ones(rows.shape[1])  # a product adds up short rows several times faster than `sum`
    sums, counts = np.where(counted, rows, 0.0) @ ones, counted @ ones
    return sums[counts > 0], counts[counts > 0]


def mean(scores: Floats, score_range: Bounds | None = RATE, *, trials_each: int = 1) -> Estimate:
    """The mean score. `score_range` is None if scores have no bounds."""
    sums, counts = by_quartet(scores)
    return ratio(sums, counts, score_range, trials=trials_each * int(counts.sum()))


def ratio(sums: Floats, counts: Floats, score_range: Bounds | None, *, trials: int) -> Estimate:
    if not len(sums):
        return Estimate(value=None, low=None, high=None, trials=0, quartets=0)
    value = float(sums.sum() / counts.sum())
    bounds = (
        _t_interval(sums, counts) if score_range is None else _bootstrap(sums, counts, score_range)
    )
    low, high = (min(bounds[0], value), max(bounds[1], value)) if bounds else (None, None)
    return Estimate(value=value, low=low, high=high, trials=trials, quartets=len(sums))


def _bootstrap(sums: Floats, counts: Floats, score_range: Bounds) -> Bounds | None:
    """A Bayesian bootstrap, with a pseudo-quartet for the extremes that a sample may have missed.

    The Dirichlet weights of equal quartets add up to one Gamma draw, so the cost does not grow with
    the size of the run.
    """
    groups, sizes = np.unique(np.round(sums, 9) + 1j * counts, return_counts=True)
    if len(groups) > MAX_GROUPS:
        bounds = _t_interval(sums, counts)
        return bounds and (max(bounds[0], score_range[0]), min(bounds[1], score_range[1]))
    weights = np.stack([_weights(place, int(size)) for place, size in enumerate(sizes)])
    near, far = _pseudo_weights() * counts.mean()
    above, below = np.array([groups.real, groups.imag]) @ weights
    below += near + far
    lows = (above + near * score_range[0] + far * score_range[1]) / below
    highs = (above + near * score_range[1] + far * score_range[0]) / below
    tail = DRAWS // 40
    return float(np.partition(lows, tail)[tail]), float(np.partition(highs, ~tail)[~tail])


@lru_cache(maxsize=512)
def _weights(place: int, size: int) -> Floats:
    return np.random.default_rng([place, size]).standard_gamma(size, DRAWS)


@cache
def _pseudo_weights() -> Floats:
    return np.random.default_rng(0).standard_gamma([[LEAN], [1 - LEAN]], (2, DRAWS))


def _t_interval(sums: Floats, counts: Floats) -> Bounds | None:
    """Student's interval with clustered errors, lengthened on the side of the longer tail."""
    n = len(sums)
    if n < 2:
        return None
    value = float(sums.sum() / counts.sum())
    residuals = (sums - value * counts) / counts.mean()
    spread = float(residuals.std(ddof=1))
    skew = float(np.mean((residuals / spread) ** 3)) if spread else 0.0
    t = t_quantile(n - 1)
    shift = skew * (2 * t * t + 1) / (6 * math.sqrt(n))  # the first Edgeworth term
    error = spread / math.sqrt(n)
    return value - (t - min(shift, 0)) * error, value + (t + max(shift, 0)) * error


def t_quantile(df: int) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series where that is accurate."""
    if df <= 4:
        return (12.706205, 4.302653, 3.182446, 2.776445)[df - 1]
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return math.fsum(term / df**power for power, term in enumerate(terms))
