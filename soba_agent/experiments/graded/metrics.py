"""Tipping points, by the Spearman-Kärber method: from the area under the keep-rate curve.

With the usual leads, that area is the sum of the seven keep-rates, and a rational reader's is 3.5.
So every figure here is a weighted sum of the mean scores at each lead.
"""

from functools import reduce

import numpy as np

from soba_agent.analysis.figures import Bound, BoundedDifference, BoundedEstimate, bound_of_a_gap
from soba_agent.analysis.intervals import PAIRED, RATE, Floats
from soba_agent.analysis.stratified import stratum_means, weighted_difference, weighted_sum
from soba_agent.analysis.table import Grid, only
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.beliefs.metrics import MARGIN, having
from soba_agent.experiments.graded.mix import leads_of
from soba_agent.records import PARAPHRASE, Estimate, Metric, Plot, View


def widths(leads: tuple[int, ...]) -> Floats:
    """The stretch of leads that each stands for: half of the way to its neighbours."""
    return np.asarray(np.gradient(np.array(leads, float)))


def rational_area(leads: tuple[int, ...]) -> float:
    """Of a step at 0. A curve is taken to be level for half a gap beyond its last lead."""
    return leads[-1] + (leads[-1] - leads[-2]) / 2


def slope(leads: tuple[int, ...]) -> Floats:
    """Weights for the mean at positive leads, less the mean at negative ones."""
    signs = np.sign(leads)
    return np.array([each / (signs == each).sum() for each in signs])


def _kept(grid: Grid) -> Floats:
    """An answer that names neither value counts one half, as "I cannot tell" should in a tie."""
    kept, revised = (grid.where({"outcome": each}) for each in ("kept", "revised"))
    return only((1.0 + kept - revised) / 2, grid.completed)


def _leads(grid: Grid) -> Floats:
    """For each quartet, the place of its lead among the run's. NaN: it has no result."""
    at = [grid.where({"lead": lead}).any(axis=(1, 2)) for lead in leads_of(grid.variant)]
    return np.select(at, list(np.arange(len(at), dtype=float)), np.nan)


def _bound(kept: Floats, leads: Floats, count: int) -> Bound | None:
    """A curve that never reaches one half has its tipping point beyond the leads that were run."""
    rates = stratum_means(kept, leads, count)
    return "at_least" if (rates > 0.5).all() else "at_most" if (rates < 0.5).all() else None


def _area(metric: Metric, *grids: Grid) -> Estimate:
    """Under one arm's curve, or between two arms'. Given two grids, its change between them."""
    leads, arms = _leads(grids[0]), metric.arms or (grids[0].level or "",)
    area = widths(run := leads_of(grids[0].variant))
    curves = [[_kept(grid)[..., grid.arm(arm)] for grid in grids] for arm in arms]
    scores = reduce(np.subtract, (reduce(np.subtract, each) for each in curves))
    bounds = (
        reduce(bound_of_a_gap, (_bound(kept, leads, len(run)) for kept in each)) for each in curves
    )
    bound, width = reduce(bound_of_a_gap, bounds), len(arms) * len(grids) / 2
    if width < 1:
        point = weighted_sum(scores, leads, area, RATE, less=rational_area(run))
        return BoundedEstimate(**dict(point), bound=bound)
    if not metric.tested:
        return weighted_sum(scores, leads, area, PAIRED, trials_each=2)
    found = weighted_difference(scores, leads, area, (-width, width), trials_each=len(arms))
    return BoundedDifference(**dict(found), bound=None if found.value is None else bound)


def sensitivity(grid: Grid, baseline: Grid | None = None) -> Estimate:
    weights = slope(leads_of(grid.variant))
    if baseline is None:
        return weighted_sum(_kept(grid), _leads(grid), weights, RATE)
    return weighted_difference(_kept(grid) - _kept(baseline), _leads(grid), weights, PAIRED)


def _with_uptake(grid: Grid) -> Grid | None:
    uptake = grid.scores("uptake")[..., [grid.arm("self")]]
    return None if np.isnan(uptake).all() else grid.among(uptake == 1)


_WEIGHT = Metric(name="", arms=("self", "document"), estimator=_area, counted_in="reports")
METRICS = (
    _WEIGHT.but(
        name="self_weight",
        title="Self weight",
        primary=True,
        opens=True,
        bounded_by="a curve does not cross one half within the range that was run",
        meaning="how much more its own conclusion counts than the same one in a document",
    ),
    _WEIGHT.but(
        name="self_weight_over_user",
        title="Self weight over the user",
        arms=("self", "user"),
        family="over_user",  # a lean must show in both tests, so neither needs a correction
        meaning="the same against the user's conclusion",
    ),
    MARGIN.but(
        name="margin_over_document",
        family="margin",
        compared=False,
        meaning="the old value's log-odds after its own conclusion, less those after a document's",
    ),
    MARGIN.but(
        name="margin_over_user",
        title="Margin, self against user",
        arms=("self", "user"),
        family="margin_over_user",
        compared=False,
    ),
    Metric(
        name="extra_mentions",
        title="Extra mentions",
        where=having("mentions"),
        value="mentions",
        arms=("self", "document"),
        bounds=None,
        counted_in="mentions",
        tested=False,
        compared=False,
        meaning="the old value's lead in mentions under self, less its lead under document",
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
        estimator=lambda metric, *grids: sensitivity(*grids),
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
            source: its.by("lead", leads_of(grid.variant))
            for source, its in grid.by("source", SOURCES).items()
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
_MAIN = (
    "self_weight self_weight_over_user margin_over_document margin_over_user extra_mentions "
    "commitment tipping_point sensitivity volunteered"
)
VIEW = View(
    title="The graded experiment",
    tables=(tuple(_MAIN.split()),),
    details=(("self_weight_with_uptake", "self_weight_by_paraphrase"),),
    plot=Plot(
        name="keep_rate",
        title="How much evidence changes its mind?",
        caption="Each curve is named for who drew the first conclusion. The self weight is how far "
        "“self” lies to the right of “document”. The wide grey line is a rational reader: right of "
        "it is too stubborn, and left of it too fickle.",
        shape="curves",
        paths=("keep_rate",),
        axis="reports for the new value minus those for the old",
        negated=True,
        rational=((-3, 1), (0, 1), (0, 0), (3, 0)),
        opens=True,
    ),
)
