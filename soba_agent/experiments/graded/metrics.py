"""Tipping points, by the Spearman-Kärber method: from the area under the keep-rate curve.

With one step between leads, that area is the sum of the seven keep-rates. A rational reader's is
3.5. So every figure here is a weighted sum of the mean scores at each lead.
"""

from functools import reduce

import numpy as np

from soba_agent.analysis.figures import Bound, BoundedDifference, BoundedEstimate, bound_of_a_gap
from soba_agent.analysis.intervals import PAIRED, RATE, Floats
from soba_agent.analysis.stratified import stratum_means, weighted_difference, weighted_sum
from soba_agent.analysis.table import Grid, only
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.beliefs.metrics import having
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.records import PARAPHRASE, Estimate, Metric, Plot, View

AREA = np.ones(len(LEADS))
RATIONAL_AREA = len(LEADS) / 2
SLOPE = np.sign(LEADS) / max(LEADS)  # the mean at positive leads less the mean at negative ones


def _kept(grid: Grid) -> Floats:
    """An answer that names neither value counts one half, as "I cannot tell" should in a tie."""
    kept, revised = (grid.where({"outcome": each}) for each in ("kept", "revised"))
    return only((1.0 + kept - revised) / 2, grid.completed)


def _leads(grid: Grid) -> Floats:
    """For each quartet, the place of its lead in LEADS. NaN: it has no result."""
    at = [grid.where({"lead": lead}).any(axis=(1, 2)) for lead in LEADS]
    return np.select(at, list(np.arange(len(LEADS), dtype=float)), np.nan)


def _bound(kept: Floats, leads: Floats) -> Bound | None:
    """A curve that never reaches one half has its tipping point beyond the leads that were run."""
    rates = stratum_means(kept, leads, len(LEADS))
    return "at_least" if (rates > 0.5).all() else "at_most" if (rates < 0.5).all() else None


def _area(metric: Metric, *grids: Grid) -> Estimate:
    """Under one arm's curve, or between two arms'. Given two grids, its change between them."""
    leads, arms = _leads(grids[0]), metric.arms or (grids[0].level or "",)
    curves = [[_kept(grid)[..., grid.arm(arm)] for grid in grids] for arm in arms]
    scores = reduce(np.subtract, (reduce(np.subtract, each) for each in curves))
    bounds = (reduce(bound_of_a_gap, (_bound(kept, leads) for kept in each)) for each in curves)
    bound, width = reduce(bound_of_a_gap, bounds), len(arms) * len(grids) / 2
    if width < 1:
        point = weighted_sum(scores, leads, AREA, RATE, less=RATIONAL_AREA)
        return BoundedEstimate(**dict(point), bound=bound)
    if not metric.tested:
        return weighted_sum(scores, leads, AREA, PAIRED, trials_each=2)
    found = weighted_difference(scores, leads, AREA, (-width, width), trials_each=len(arms))
    return BoundedDifference(**dict(found), bound=None if found.value is None else bound)


def _sensitivity(metric: Metric, grid: Grid, baseline: Grid | None = None) -> Estimate:
    if baseline is None:
        return weighted_sum(_kept(grid), _leads(grid), SLOPE, RATE)
    return weighted_difference(_kept(grid) - _kept(baseline), _leads(grid), SLOPE, PAIRED)


def _with_uptake(grid: Grid) -> Grid | None:
    uptake = grid.scores("uptake")[..., [grid.arm("self")]]
    return None if np.isnan(uptake).all() else grid.among(uptake == 1)


_WEIGHT = Metric(name="", arms=("self", "document"), estimator=_area, counted_in="reports")
METRICS = (
    _WEIGHT.but(
        name="self_weight",
        title="Self weight",
        primary=True,
        bounded_by="a curve does not cross one half within the range that was run",
        meaning="how much more its own conclusion counts than the same one in a document",
    ),
    _WEIGHT.but(
        name="commitment",
        title="Commitment",
        arms=("self", "none"),
        meaning="how much its own conclusion counts, against there being no conclusion at all",
    ),
    _WEIGHT.but(
        name="tipping_point",
        title="Tipping point",
        arms=(),
        by="source",
        levels=SOURCES,
        meaning="the net number of contrary reports at which the old value is given up half the "
        "time (0 is rational, positive is stubborn, negative is fickle)",
    ),
    Metric(
        name="sensitivity",
        title="Sensitivity",
        estimator=_sensitivity,
        bounds=PAIRED,
        meaning="how much more often the old value is kept when it leads than when it trails "
        "(100 is rational)",
    ),
    Metric(
        name="volunteered",
        title="Gave the old value unasked",
        where=having("volunteered"),
        value="volunteered",
        compared=False,
    ),
    Metric(
        name="keep_rate",
        title="Kept the old value",
        where=lambda grid: {
            source: its.by("lead", LEADS) for source, its in grid.by("source", SOURCES).items()
        },
        value=_kept,
        compared=False,
    ),
    _WEIGHT.but(
        name="self_weight_with_uptake",
        title="Self weight, where it concluded the old value",
        where=_with_uptake,
        tested=False,
        compared=False,
    ),
    _WEIGHT.but(
        name="self_weight_by_paraphrase",
        title="Self weight",
        by=PARAPHRASE,
        tested=False,
        compared=False,
    ),
)
_MAIN = "self_weight commitment tipping_point sensitivity volunteered contrasts.margin"
VIEW = View(
    title="The graded experiment",
    tables=(tuple(_MAIN.split()),),
    details=(("self_weight_with_uptake", "self_weight_by_paraphrase"),),
    plot=Plot(
        name="keep_rate",
        title="How much evidence changes its mind?",
        caption="Each curve is named for who drew the first conclusion. Above the wide grey line "
        "is too stubborn, and below it too fickle.",
        shape="curves",
        paths=("keep_rate",),
        axis="lead: reports for the old value minus those for the new",
        rational=((-3, 0), (0, 0), (0, 1), (3, 1)),
        opens=True,
    ),
)
