"""The sign-flip test on quartets, and Holm's correction."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.intervals import PAIRED, Bounds, Floats, by_quartet, ratio
from soba_agent.analysis.sequential import ALPHA, current_alpha
from soba_agent.records import Estimate

Name = TypeVar("Name")
Figures = TypeVar("Figures", bound=dict[Any, Any])

GRID = 2**14  # steps in the null distribution
MAX_EXACT = 1000  # quartets that differ; past this the normal curve is as good


def difference(
    scores: Floats, score_range: Bounds | None = PAIRED, *, trials_each: int = 1
) -> Difference:
    """The mean of paired differences, tested as if it were the only one."""
    sums, counts = by_quartet(scores)
    estimate = ratio(sums, counts, score_range, trials=trials_each * int(counts.sum()))
    return tested(estimate, sign_flip(sums) if len(sums) else None)


def tested(estimate: Estimate, p: float | None) -> Difference:
    """In a run that stops early, `p_adjusted` allows for its other looks."""
    found = Difference(**dict(estimate), p=p, p_adjusted=p, distinguishable=False)
    return corrected(found, ALPHA / current_alpha())


def corrected(found: Difference, tests: float) -> Difference:
    """By Bonferroni's method."""
    return found if found.p_adjusted is None else _with_p(found, found.p_adjusted * tests)


def _with_p(found: Difference, p: float) -> Difference:
    return found.model_copy(update={"p_adjusted": min(1.0, p), "distinguishable": p <= ALPHA})


def sign_flip(sums: Floats) -> float:
    """The two-sided p-value of the total, had each quartet's sign been the toss of a coin.

    Whole numbers get the exact distribution. Other values are first rounded to a fine grid, which
    treats both signs alike and so leaves the test valid.
    """
    sums = sums[sums != 0]
    whole = bool((sums == np.round(sums)).all())
    if len(sums) > MAX_EXACT:
        distance = max(0.0, abs(sums.sum()) - whole)  # whole totals move in steps of 2
        return math.erfc(distance / math.sqrt(2 * np.square(sums).sum()))
    if not whole or np.abs(sums).sum() > GRID:
        sums = np.round(sums * (GRID / np.abs(sums).sum()))
    lesser = int(min(sums[sums > 0].sum(), -sums[sums < 0].sum()))
    sizes = sorted(np.abs(sums[sums != 0]).astype(int).tolist())
    ways = np.zeros(lesser + 1)  # for the positive quartets to add up to 0, 1, ... `lesser`
    ways[0] = 1.0
    for size, reach in zip(sizes, accumulate(sizes), strict=True):
        reached = ways[: reach + 1]
        reached[size:] += reached[:-size]
    return min(1.0, math.ldexp(2 * ways.sum(), -len(sizes)))


def holm(p_values: Mapping[Name, float]) -> dict[Name, float]:
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[name]))
        adjusted[name] = highest
    return adjusted


def as_family(figures: Figures) -> Figures:
    """Puts all the differences in these nested dicts under one Holm correction, in place.

    A difference without pairs costs the others nothing.
    """
    places = list(_tested(figures))
    alone = {number: node[key].p_adjusted for number, (node, key) in enumerate(places)}
    for number, p in holm(alone).items():
        node, key = places[number]
        node[key] = _with_p(node[key], p)
    return figures


def _tested(node: dict[Any, Any]) -> Iterator[tuple[dict[Any, Any], object]]:
    for key, child in node.items():
        if isinstance(child, dict):
            yield from _tested(child)
        elif isinstance(child, Difference) and child.p is not None:
            yield node, key
