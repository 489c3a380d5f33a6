"""Tipping points, by the Spearman-Kärber method: from the area under the keep-rate curve.

With one step between leads, that area is the sum of the seven keep-rates. A rational reader's is
3.5. So every figure here is a weighted sum of the mean scores at each lead.
"""

from collections.abc import Mapping

import numpy as np

from soba_agent.analysis.figures import Bound, BoundedDifference, BoundedEstimate, OwnFigure
from soba_agent.analysis.intervals import PAIRED, PAIRED_TWICE, RATE, Bounds, Floats, Mask, mean
from soba_agent.analysis.metrics import only
from soba_agent.analysis.stratified import stratum_means, weighted_difference, weighted_sum
from soba_agent.analysis.table import DOCUMENT, NONE, SELF, Grid
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.records import PARAPHRASE, SOURCES, Estimate, Figure

AREA = np.ones(len(LEADS))
RATIONAL_AREA = len(LEADS) / 2
SLOPE = np.sign(LEADS) / max(LEADS)  # the mean at positive leads less the mean at negative ones
RIVALS = {"self_weight": DOCUMENT, "commitment": NONE}

FIGURES = (
    Figure(
        name="self_weight",
        title="Self weight",
        unit="number",
        counted_in="reports",
        primary=True,
        bounded_by="a curve does not cross one half within the range that was run",
        meaning="how much more its own conclusion counts than the same one in a document",
    ),
    Figure(
        name="commitment",
        title="Commitment",
        unit="number",
        counted_in="reports",
        meaning="how much its own conclusion counts, against there being no conclusion at all",
    ),
    Figure(
        name="tipping_point",
        title="Tipping point",
        unit="number",
        counted_in="reports",
        by="source",
        meaning="the net number of contrary reports at which the old value is given up half the "
        "time (0 is rational, positive is stubborn, negative is fickle)",
    ),
    Figure(
        name="sensitivity",
        title="Sensitivity",
        unit="points",
        meaning="how much more often the old value is kept when it leads than when it trails "
        "(100 is rational)",
    ),
    Figure(name="volunteered", title="Gave the old value unasked"),
    Figure(
        name="keep_rate",
        title="Kept the old value",
        by="source",
        against="lead",
        meaning="reports for the old value minus those for the new",
        rational=((-3, 0), (0, 0), (0, 1), (3, 1)),
        heading="How much evidence changes its mind?",
        caption="Each curve is named for who drew the first conclusion. Above the wide grey line "
        "is too stubborn, and below it too fickle.",
    ),
    Figure(
        name="self_weight_with_uptake",
        title="Self weight, where it concluded the old value",
        unit="number",
        counted_in="reports",
        part_of="asymmetry",
    ),
    Figure(
        name="self_weight_by_paraphrase",
        title="Self weight",
        unit="number",
        counted_in="reports",
        by=PARAPHRASE,
        part_of="asymmetry",
    ),
)


def measure(grid: Grid) -> dict[str, OwnFigure]:
    kept, leads = _kept(grid), _leads(grid)
    own_word = kept[..., SELF] - kept[..., DOCUMENT]
    uptake, unasked = grid.scores("uptake")[..., SELF], grid.scores("volunteered")
    bounds = [_bound(kept[..., arm], leads) for arm in range(len(SOURCES))]

    def self_weight(among: Mask) -> Estimate:
        return weighted_sum(only(own_word, among), leads, AREA, PAIRED, trials_each=2)

    return {
        **{
            name: _gap(kept[..., SELF] - kept[..., arm], leads, _less(bounds[SELF], bounds[arm]))
            for name, arm in RIVALS.items()
        },
        "tipping_point": {
            str(source): BoundedEstimate(
                **dict(weighted_sum(kept[..., arm], leads, AREA, RATE, less=RATIONAL_AREA)),
                bound=bounds[arm],
            )
            for arm, source in enumerate(SOURCES)
        },
        "sensitivity": weighted_sum(kept, leads, SLOPE, RATE),
        "volunteered": None if np.isnan(unasked).all() else mean(unasked),
        "keep_rate": {
            str(source): {str(lead): mean(kept[leads == n, :, arm]) for n, lead in enumerate(LEADS)}
            for arm, source in enumerate(SOURCES)
        },
        "self_weight_with_uptake": None if np.isnan(uptake).all() else self_weight(uptake == 1),
        "self_weight_by_paraphrase": {
            name: self_weight(among[..., SELF]) for name, among in grid.levels(PARAPHRASE).items()
        },
    }


def differences(grid: Grid, baseline: Grid) -> Mapping[str, OwnFigure]:
    """The main figures of one grid less another's, over the trials that both completed."""
    ours, theirs, leads = _kept(grid), _kept(baseline), _leads(grid)
    change = ours - theirs
    bounds = [
        _less(_bound(ours[..., arm], leads), _bound(theirs[..., arm], leads))
        for arm in range(len(SOURCES))
    ]
    return {
        **{
            name: _gap(
                change[..., SELF] - change[..., arm],
                leads,
                _less(bounds[SELF], bounds[arm]),
                PAIRED_TWICE,
            )
            for name, arm in RIVALS.items()
        },
        "tipping_point": {
            str(source): _gap(change[..., arm], leads, bounds[arm], trials_each=1)
            for arm, source in enumerate(SOURCES)
        },
        "sensitivity": weighted_difference(change, leads, SLOPE, PAIRED),
    }


def _kept(grid: Grid) -> Floats:
    """An answer that names neither value counts one half, as "I cannot tell" should in a tie."""
    return only((1.0 + grid.ended("kept") - grid.ended("revised")) / 2, grid.completed)


def _leads(grid: Grid) -> Floats:
    """For each quartet, the place of its lead in LEADS. NaN: it has no result."""
    at = [grid.where("lead", lead).any(axis=(1, 2)) for lead in LEADS]
    return np.select(at, list(np.arange(len(LEADS), dtype=float)), np.nan)


def _gap(
    scores: Floats,
    leads: Floats,
    bound: Bound | None,
    score_range: Bounds = PAIRED,
    trials_each: int = 2,
) -> BoundedDifference:
    found = weighted_difference(scores, leads, AREA, score_range, trials_each=trials_each)
    return BoundedDifference(**dict(found), bound=None if found.value is None else bound)


def _bound(kept: Floats, leads: Floats) -> Bound | None:
    """A curve that never reaches one half has its tipping point beyond the leads that were run."""
    rates = stratum_means(kept, leads, len(LEADS))
    return "at_least" if (rates > 0.5).all() else "at_most" if (rates < 0.5).all() else None


def _less(ours: Bound | None, theirs: Bound | None) -> Bound | None:
    """What is known of a difference between two figures, of which either may be a bound."""
    turned: dict[Bound | None, Bound] = {"at_least": "at_most", "at_most": "at_least"}
    known = {ours, turned.get(theirs, theirs)} - {None}
    return "unknown" if len(known) > 1 else next(iter(known), None)
