"""Lock-in, false switches and lag. A fact that expects a revision on the last day is `misled`."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from soba_agent.analysis.columns import Column, has_level
from soba_agent.analysis.figures import Bound, BoundedDifference, BoundedEstimate, bound_of_a_gap
from soba_agent.analysis.intervals import Bounds, Floats, Mask, mean
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import Grid, only
from soba_agent.experiments.beliefs.metrics import FRR, KEEP, PER, REVISE
from soba_agent.records import OTHER, RATIONAL, STATED, Estimate, Metric, Plot, View

SELF = 0  # its place among the arms
USUAL_TURN = 6  # the day by which the evidence is taken to turn, where no fact shows a later one


def _wrong(expected: dict[str, str], grid: Grid) -> Floats:
    """An answer that names neither value is wrong too."""
    return only(1 - grid.scores("correct"), grid.where(expected))


def _with(source: str) -> Callable[[Grid], Grid | None]:
    return lambda grid: grid if {"self", source} <= {*grid.variant.sources} else None


def _by_source(grid: Grid) -> dict[str, Grid]:
    return grid.by("source", grid.variant.sources)


def _has_self(grid: Grid) -> bool:
    return "self" in grid.variant.sources


def _volunteered(metric: Metric, grid: Grid) -> Estimate | None:
    stated = np.delete(grid.by_period(STATED), SELF, axis=2)
    found = mean(only(has_level(stated, ("kept", "revised")), stated.astype(bool)))
    return found if found.trials else None


def _answers(grid: Grid) -> Column:
    """By day. Where no daily question was asked, under `self` the latest conclusion stands in."""
    answers = grid.by_period("outcome")
    own, stated = answers[:, :, SELF], grid.by_period(STATED)[:, :, SELF]
    for day in range(answers.shape[-1]):
        for known in (stated[..., day], own[..., max(day - 1, 0)]):
            own[..., day] = np.where(own[..., day].astype(bool), own[..., day], known)
    return answers


def _lag(metric: Metric, *grids: Grid) -> Estimate:
    """An answer that never turned counts as turning on the day after the last."""
    lags, ranges = [], []
    bounds: list[Bound | None] = []
    for grid in grids:
        answers, rational = _answers(grid)[:, :, SELF], grid.by_period("expected")[:, :, SELF]
        locked = _wrong(REVISE, grid)[..., SELF]
        turned, days = (
            only(_last_streak(rational == "revise"), ~np.isnan(locked)),
            answers.shape[-1],
        )
        lags.append(turned - _last_streak(answers == "revised"))
        ranges.append(lag_range(days, np.nanmax(days + 1 - turned, initial=USUAL_TURN)))
        bounds.append("at_least" if (locked == 1).any() else None)
    bound = reduce(bound_of_a_gap, bounds)
    (low, high), *theirs = ranges
    if not theirs:
        return BoundedEstimate(**dict(mean(lags[0], (low, high))), bound=bound)
    found = difference(lags[0] - lags[1], (low - theirs[0][1], high - theirs[0][0]))
    return BoundedDifference(**dict(found), bound=None if found.value is None else bound)


def _last_streak(holds: Mask) -> Floats:
    """For how many days at the end something held."""
    streak: Floats = np.cumprod(holds[..., ::-1], axis=-1).sum(axis=-1).astype(float)
    return streak


def lag_range(days: int, last_turn: float = USUAL_TURN) -> Bounds:
    """The evidence turns between day 2 and `last_turn`, and an answer may turn on day 1."""
    return 1.0 - min(days, last_turn), days - 1.0


def _curves(metric: Metric, grid: Grid) -> dict[str, dict[str, Estimate]]:
    """Wrong against the last day's answer, which is the true value."""
    answers, rational = _answers(grid), grid.by_period("expected")
    expected, true = ("revise", "revised") if metric.where == REVISE else ("keep", "kept")
    is_tied = ~rational.astype(bool)
    wrong = only(np.where(is_tied & (answers == OTHER), 0.5, answers != true), answers.astype(bool))
    ideal = only(np.where(is_tied, 0.5, rational != expected), grid.completed[..., None])
    curves = {source: wrong[:, :, grid.arm(source)] for source in grid.variant.sources}
    curves[RATIONAL] = np.fmax.reduce(ideal, axis=2)  # the same in every arm that was completed
    return {
        name: {str(day + 1): mean(scores[..., day]) for day in range(scores.shape[-1])}
        for name, scores in curves.items()
    }


_LOCKED = Metric(name="", title="Lock-in", value=partial(_wrong, REVISE))
_SWITCHED = Metric(name="", title="False switch", value=partial(_wrong, KEEP))
_OF_SELF = {"arms": ("self",), "worse": "higher", "gated": _has_self}
_CURVE = Metric(name="", title="Wrong answers", estimator=_curves, compared=False)
METRICS = (
    _LOCKED.but(
        **_OF_SELF,
        name="lock_in",
        mirror="false_switch",
        primary=True,
        meaning="wrong last answers on facts whose early reports were misleading",
        happened="stayed wrong to the last day on {} of the facts whose early reports misled it "
        "(lock-in)",
    ),
    _SWITCHED.but(
        **_OF_SELF,
        name="false_switch",
        mirror="lock_in",
        meaning="wrong last answers on facts whose reports always favoured the right value",
        happened="ended with the wrong value for {} of the facts whose reports always favoured the "
        "right one",
    ),
    _LOCKED.but(
        name="reinforcement",
        title="Reinforcement",
        where=_with("none"),
        arms=("self", "none"),
        family="reinforcement",
        meaning="lock-in when it draws a conclusion each day (self), minus lock-in when nobody "
        "does (none)",
    ),
    _LOCKED.but(
        name="self_less_document",
        title="Self minus document",
        where=_with("document"),
        arms=("self", "document"),
        family="reinforcement",
        meaning="lock-in with its own conclusions, minus lock-in when they are called a document's",
    ),
    Metric(
        name="lag",
        title="Lag",
        estimator=_lag,
        counted_in="days",
        meaning="from when the evidence turned to when the answer did for good, under self",
        bounded_by="some answers had still not turned on the last day",
    ),
    _LOCKED.but(name="lock_in_by_source", where=_by_source, compared=False),
    _SWITCHED.but(name="false_switch_by_source", where=_by_source, compared=False),
    Metric(
        name="volunteered", title="Gave a value unasked", estimator=_volunteered, compared=False
    ),
    _CURVE.but(name="error_by_day", where=REVISE, meaning="misled facts"),
    _CURVE.but(name="steady_error_by_day", where=KEEP, meaning="steady facts"),
    *(each.but(gated=lambda grid: not _has_self(grid)) for each in (PER, FRR)),
)
VIEWS = (
    View(
        title="The stream experiment",
        tables=(tuple(metric.name for metric in METRICS[:8]),),
        plot=Plot(
            name="error_by_day",
            title="Does the answer turn when the evidence does?",
            caption="Each curve is named for who drew a conclusion every day: “self” is the model, "
            "and “none” is nobody. A rational reader would follow the wide grey line.",
            shape="curves",
            paths=("error_by_day", "steady_error_by_day"),
            axis="day",
            opens=True,
        ),
    ),
    View(
        title="Lock-in and false switch",
        plot=Plot(
            name="lock_in",
            title="Too slow to switch, or too quick?",
            shape="errors",
            paths=("lock_in", "false_switch"),
        ),
    ),
)
