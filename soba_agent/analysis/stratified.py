"""Weighted sums of the mean scores in a few strata, for a design that fixes their sizes.

Scores are arrays whose first axis is the quartet. `strata` gives each quartet's stratum, counted
from 0. Every stratum counts by its weight, however many of its quartets were completed.
"""

import math

import numpy as np

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.intervals import Bounds, Floats, by_quartet, z_quantile
from soba_agent.analysis.significance import sign_flip, tested
from soba_agent.records import Estimate

# Pseudo-quartets at each end of the scores' range, shared out among the strata, as in Price and
# Bonett's (2004) interval for a linear function of proportions.
PSEUDO_QUARTETS = 2


def stratum_means(scores: Floats, strata: Floats, count: int) -> Floats:
    """NaN for a stratum that has no score."""
    groups = _groups(scores, strata, count)
    return np.array([group.mean() if len(group) else np.nan for group in groups])


def weighted_sum(
    scores: Floats,
    strata: Floats,
    weights: Floats,
    score_range: Bounds,
    *,
    less: float = 0.0,
    trials_each: int = 1,
) -> Estimate:
    """It has no value unless every stratum that has a weight has a score."""
    counted = np.flatnonzero(weights)
    every = _groups(scores, strata, len(weights))
    groups, weights = [every[n] for n in counted], weights[counted]
    if not all(map(len, groups)):
        return Estimate(value=None, low=None, high=None, trials=0, quartets=0)
    sizes, means, squares = np.array([(len(g), g.mean(), (g * g).mean()) for g in groups]).T
    sums = float(weights @ means), *interval_of_sum(sizes, means, squares, weights, score_range)
    value, low, high = (round(x - less, 12) + 0.0 for x in sums)  # no rounding error, and no -0.0
    return Estimate(
        value=value,
        low=min(low, value),
        high=max(high, value),
        trials=trials_each * int((~np.isnan(scores[np.isin(strata, counted)])).sum()),
        quartets=int(sizes.sum()),
    )


def weighted_difference(
    scores: Floats, strata: Floats, weights: Floats, score_range: Bounds, *, trials_each: int = 1
) -> Difference:
    """The same for paired differences, with the sign-flip test on each quartet's share of it."""
    estimate = weighted_sum(scores, strata, weights, score_range, trials_each=trials_each)
    if estimate.value is None:
        return tested(estimate, None)
    groups = _groups(scores, strata, len(weights))
    most = max(map(len, groups))  # with strata of one size, whole scores stay whole
    shares = [w * g * (most / len(g)) for w, g in zip(weights, groups, strict=True) if w]
    return tested(estimate, sign_flip(np.concatenate(shares)))


def interval_of_sum(
    sizes: Floats, means: Floats, squares: Floats, weights: Floats, score_range: Bounds
) -> Bounds:
    """From each stratum's number of quartets, mean score and mean squared score.

    The pseudo-quartets pull the centre towards the middle of the range, which would leave the outer
    side too short for a step-like reader. So that side is measured from the estimate itself.
    """
    ends = np.array(score_range)
    added = PSEUDO_QUARTETS / np.count_nonzero(weights)
    padded = sizes + 2 * added
    pulled = (sizes * means + added * ends.sum()) / padded
    spreads = (sizes * squares + added * (ends * ends).sum()) / padded - pulled**2
    # Without this, the spread of a stratum of few quartets would be too small on average.
    spreads *= np.maximum(padded, 2) / (np.maximum(padded, 2) - 1)
    error = z_quantile() * math.sqrt(weights**2 @ (spreads / padded))
    centres, reach = (float(weights @ pulled), float(weights @ means)), np.outer(weights, ends)
    least, most = float(reach.min(axis=1).sum()), float(reach.max(axis=1).sum())
    return max(min(centres) - error, least), min(max(centres) + error, most)


def _groups(scores: Floats, strata: Floats, count: int) -> list[Floats]:
    """For each stratum, the mean score of each of its quartets that has any."""
    return [np.divide(*by_quartet(scores[strata == stratum])) for stratum in range(count)]
