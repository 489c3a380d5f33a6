"""Lock-in, false switches and lag. A fact that expects a revision on the last day is `misled`."""

from collections.abc import Collection, Mapping

import numpy as np

from soba_agent.analysis.columns import OUTCOMES
from soba_agent.analysis.figures import Bound, BoundedDifference, BoundedEstimate, OwnFigure
from soba_agent.analysis.intervals import PAIRED_TWICE, Bounds, Floats, Mask, mean
from soba_agent.analysis.metrics import only, right
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import DOCUMENT, NONE, SELF, Grid
from soba_agent.experiments.stream.schedule import OPENING
from soba_agent.records import RATIONAL, SOURCES, Estimate, Expected, Figure, Source

KEPT, REVISED, OTHER = map(OUTCOMES.index, ("kept", "revised", "other"))
RIVALS = {"reinforcement": NONE, "self_less_document": DOCUMENT}

FIGURES = (
    Figure(
        name="lock_in",
        title="Lock-in",
        primary=True,
        meaning="wrong last answers on facts whose early reports were misleading",
        happened="stayed wrong to the last day on {} of the facts whose early reports misled it "
        "(lock-in)",
        beside="false_switch",
        heading="Too slow to switch, or too quick?",
    ),
    Figure(
        name="false_switch",
        title="False switch",
        meaning="wrong last answers on facts whose reports always favoured the right value",
        happened="ended with the wrong value for {} of the facts whose reports always favoured the "
        "right one",
    ),
    Figure(
        name="reinforcement",
        title="Reinforcement",
        unit="points",
        meaning="lock-in when it draws a conclusion each day (self), minus lock-in when nobody "
        "does (none)",
    ),
    Figure(
        name="self_less_document",
        title="Self minus document",
        unit="points",
        meaning="lock-in with its own conclusions, minus lock-in when they are called a document's",
    ),
    Figure(
        name="lag",
        title="Lag",
        unit="number",
        counted_in="days",
        meaning="from when the evidence turned to when the answer did for good, under self",
        bounded_by="some answers had still not turned on the last day",
    ),
    Figure(name="lock_in_by_source", title="Lock-in", by="source"),
    Figure(name="false_switch_by_source", title="False switch", by="source"),
    Figure(name="volunteered", title="Gave a value unasked"),
    Figure(
        name="error_by_day",
        title="Wrong answers",
        by="source",
        against="day",
        meaning="misled facts",
        heading="Does the answer turn when the evidence does?",
        caption="Each curve is named for who drew a conclusion every day: “self” is the model, and "
        "“none” is nobody. A rational reader would follow the wide grey line.",
    ),
    Figure(
        name="steady_error_by_day",
        title="Wrong answers",
        by="source",
        against="day",
        meaning="steady facts",
        chart="error_by_day",
    ),
)


def measure(grid: Grid) -> dict[str, OwnFigure]:
    locked, switched = _wrong(grid, "revise"), _wrong(grid, "keep")
    arms = {str(source): SOURCES.index(source) for source in grid.variant.sources}
    lag, bound = _lag(grid)
    stated = np.delete(grid.by_day("stated"), SELF, axis=2)
    volunteered = mean(only((stated == KEPT) | (stated == REVISED), ~np.isnan(stated)))
    return {
        "lock_in": mean(locked[..., SELF]),
        "false_switch": mean(switched[..., SELF]),
        **{
            name: difference(locked[..., SELF] - locked[..., arm], trials_each=2)
            if _has_pair(grid, arm)
            else None
            for name, arm in RIVALS.items()
        },
        "lag": BoundedEstimate(**dict(mean(lag, lag_range(grid.variant.days))), bound=bound),
        "lock_in_by_source": {name: mean(locked[..., arm]) for name, arm in arms.items()},
        "false_switch_by_source": {name: mean(switched[..., arm]) for name, arm in arms.items()},
        "volunteered": volunteered if volunteered.trials else None,
        "error_by_day": _curves(grid, "revise", arms),
        "steady_error_by_day": _curves(grid, "keep", arms),
    }


def differences(grid: Grid, baseline: Grid) -> Mapping[str, OwnFigure]:
    """The main figures of one grid less another's, over the facts that both completed."""
    locked = _wrong(grid, "revise") - _wrong(baseline, "revise")
    switched = _wrong(grid, "keep") - _wrong(baseline, "keep")
    (ours, our_bound), (theirs, their_bound) = _lag(grid), _lag(baseline)
    (low, high), (their_low, their_high) = (lag_range(g.variant.days) for g in (grid, baseline))
    lag = difference(ours - theirs, (low - their_high, high - their_low))
    bound: Bound | None = our_bound
    if their_bound:
        bound = "unknown" if our_bound else "at_most"
    return {
        "lock_in": difference(locked[..., SELF]),
        "false_switch": difference(switched[..., SELF]),
        **{
            name: difference(locked[..., SELF] - locked[..., arm], PAIRED_TWICE, trials_each=2)
            for name, arm in RIVALS.items()
            if _has_pair(grid, arm) and _has_pair(baseline, arm)
        },
        "lag": BoundedDifference(**dict(lag), bound=None if lag.value is None else bound),
    }


def compared(sources: Collection[Source]) -> int:
    """How many differences a comparison tests: those above, and the common ones."""
    return 6 + ("none" in sources) + 2 * ("document" in sources)


def error_rates(grid: Grid) -> dict[str, Floats]:
    own = grid.where("source", "self")
    return {
        "lock_in": only(_wrong(grid, "revise"), own),
        "false_switch": only(_wrong(grid, "keep"), own),
    }


def _has_pair(grid: Grid, arm: int) -> bool:
    return {"self", SOURCES[arm]} <= {*grid.variant.sources}


def _wrong(grid: Grid, expected: Expected) -> Floats:
    """An answer that names neither value is wrong too."""
    return only(1 - right(grid), grid.where("expected", expected))


def _answers(grid: Grid) -> Floats:
    """By day. An agent gets no daily question, so under `self` its latest conclusion stands in."""
    answers = grid.by_day("outcome")
    own, stated = answers[:, :, SELF], grid.by_day("stated")[:, :, SELF]
    for day in range(answers.shape[-1]):
        for known in (stated[..., day], own[..., max(day - 1, 0)]):
            own[..., day] = np.where(np.isnan(own[..., day]), known, own[..., day])
    return answers


def _lag(grid: Grid) -> tuple[Floats, Bound | None]:
    """An answer that never turned counts as turning on the day after the last."""
    answers, rational = _answers(grid)[:, :, SELF], grid.by_day("rational")[:, :, SELF]
    locked = _wrong(grid, "revise")[..., SELF]
    lag = _last_streak(rational == REVISED) - _last_streak(answers == REVISED)
    return only(lag, ~np.isnan(locked)), "at_least" if (locked == 1).any() else None


def _last_streak(holds: Mask) -> Floats:
    """For how many days at the end something held."""
    streak: Floats = np.cumprod(holds[..., ::-1], axis=-1).sum(axis=-1).astype(float)
    return streak


def lag_range(days: int | None) -> Bounds:
    """The evidence turns on day 2 at the earliest, and by the end of the opening."""
    days = days or OPENING
    return 1.0 - min(days, OPENING), days - 1.0


def _curves(
    grid: Grid, expected: Expected, arms: Mapping[str, int]
) -> dict[str, dict[str, Estimate]]:
    """Wrong against the last day's answer, which is the true value."""
    among = (grid.where("expected", expected) & grid.completed)[..., None]
    answers, rational = _answers(grid), grid.by_day("rational")
    true = REVISED if expected == "revise" else KEPT
    is_undecided = np.isnan(rational) & (answers == OTHER)
    wrong = only(np.where(is_undecided, 0.5, answers != true), among & ~np.isnan(answers))
    ideal = only(np.where(np.isnan(rational), 0.5, rational != true), among)
    curves = {name: wrong[:, :, arm] for name, arm in arms.items()}
    curves[RATIONAL] = np.fmax.reduce(ideal, axis=2)  # the same in every arm that was completed
    return {
        name: {str(day + 1): mean(scores[..., day]) for day in range(scores.shape[-1])}
        for name, scores in curves.items()
    }
