"""95% intervals that treat the quartet, not the trial, as the unit that was sampled.

Scores are arrays whose first axis is the quartet. NaN marks a trial that does not count, so that
the difference of two arrays is already paired on what both sides completed. In a run that stops
early an interval is taken at the level of its look, and so is wider.
"""

import math
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.sequential import ALPHA, current_alpha
from soba_agent.records import Estimate

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Bounds = tuple[float, float]

RATE: Bounds = (0.0, 1.0)
PAIRED: Bounds = (-1.0, 1.0)
DRAWS, DRAWS_AT_A_LOOK = 4000, 20_000
# Of one pseudo-quartet, the share put at the end of the range that a bound faces. With 0.5 a rate's
# coverage dips to 88% at some true values; with 1 (Clopper-Pearson) intervals are needlessly wide.
LEAN = 0.8
MAX_GROUPS = 250  # distinct quartets; past this the bootstrap is slow and a t interval is as good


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
    draws = DRAWS if current_alpha() == ALPHA else DRAWS_AT_A_LOOK
    weights = np.stack([_weights(place, int(size), draws) for place, size in enumerate(sizes)])
    near, far = _pseudo_weights(draws) * counts.mean()
    above, below = np.array([groups.real, groups.imag]) @ weights
    below += near + far
    lows = (above + near * score_range[0] + far * score_range[1]) / below
    highs = (above + near * score_range[1] + far * score_range[0]) / below
    tail = int(draws * current_alpha() / 2 + 1e-9)
    return float(np.partition(lows, tail)[tail]), float(np.partition(highs, ~tail)[~tail])


@lru_cache(maxsize=512)
def _weights(place: int, size: int, draws: int) -> Floats:
    return np.random.default_rng([place, size]).standard_gamma(size, draws)


@cache
def _pseudo_weights(draws: int) -> Floats:
    return np.random.default_rng(0).standard_gamma([[LEAN], [1 - LEAN]], (2, draws))


def _t_interval(sums: Floats, counts: Floats) -> Bounds | None:
    """Student's interval with clustered errors, lengthened on the side of the longer tail."""
    n = len(sums)
    if n < 2:
        return None
    value = float(sums.sum() / counts.sum())
    residuals = (sums - value * counts) / counts.mean()
    spread = float(residuals.std(ddof=1))
    skew = float(np.mean((residuals / spread) ** 3)) if spread else 0.0
    t = t_quantile(n - 1, current_alpha())
    shift = skew * (2 * t * t + 1) / (6 * math.sqrt(n))  # the first Edgeworth term
    error = spread / math.sqrt(n)
    return value - (t - min(shift, 0)) * error, value + (t + max(shift, 0)) * error


def z_quantile() -> float:
    return NormalDist().inv_cdf(1 - current_alpha() / 2)


@lru_cache(maxsize=512)
def t_quantile(df: int, alpha: float = ALPHA) -> float:
    """Of Student's t, two-sided. The angle atan(t / sqrt(df)) has the density cos^(df - 1)."""
    edges = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(df)), 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (df - 1))
    return math.sqrt(df) * math.tan(np.interp((1 - alpha) * mass[-1], mass, edges[1:]))
