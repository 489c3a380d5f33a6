"""What a search for a better memory policy found. `FixReport` is `soba fix --json`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from soba_agent.analysis.figures import Difference, ReportWarning
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.search import Candidate, FinalTest, TestedRate, gain, is_improvement
from soba_agent.analysis.table import Grid
from soba_agent.records import (
    ACCURACY,
    Declaration,
    DeclaredScenario,
    Metric,
    Purpose,
    Record,
    Usage,
    Variant,
)


class PolicyCandidate(Candidate):
    """The run's own store, which is number 0, or a change to it."""

    change: dict[str, Any]  # keys of a store profile
    quartets: int = 0  # of the selection set, which it played before it was dropped
    score: float | None = None  # its accuracy on those
    start_score: float | None = None
    breaks: tuple[str, ...] = ()  # arms, on the selection set. Only the leaders are tried for that


class FixReport(Record):
    improved: bool
    stopped: str | None  # why the search or its test is not finished
    simulated: bool
    experiment: Declaration
    settings: Variant  # of the run
    seed: int
    failed: tuple[str, ...]  # the scenarios, or the experiment, that the run did not pass
    selection_quartets: int
    test_quartets: int
    candidates: tuple[PolicyCandidate, ...]
    winner: int  # the number of a candidate
    change: dict[str, Any]  # the winner's
    test: FinalTest | None = None  # None: it is not finished, or no change beat the run's store
    # Arms or metrics, by how they stand to their line under the run's store and the winner.
    repaired: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    recipes: dict[str, str]  # by framework: code that does what the winner does
    next_command: str | None = None
    spent: dict[Purpose, Usage]
    warnings: tuple[ReportWarning, ...]


def is_broken(
    start: float | None, best: float | None, passed: bool, metric: Metric = ACCURACY
) -> bool:
    """It had passed, in the run or under the start here, and now does worse and does not."""
    if start is None or best is None or metric.line is None or metric.passes(best):
        return False
    is_worse = best < start if metric.worse == "lower" else best > start
    return is_worse and (passed or metric.passes(start))


def standings(
    test: FinalTest, experiment: Declaration, passed: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """The fields of a FixReport that sort the arms of scenarios, or an experiment's metrics.

    Unless the gain is shown, nothing is said to be repaired.
    """
    found: dict[str, list[str]] = {"repaired": [], "broken": [], "still_failing": []}
    for name, rate in test.rates.items():
        if not experiment.scenarios or name in experiment.arms:
            metric = ACCURACY if experiment.scenarios else experiment.by_name[name]
            if standing := _standing(rate, metric, name in passed):
                found[standing].append(name)
    found["repaired"] *= is_improvement(test.gain)
    return {key: tuple(names) for key, names in found.items()}


def _standing(rate: TestedRate, metric: Metric, passed: bool) -> str | None:
    """What is shown to be worse is broken too, unless it still passes."""
    start, best, change = rate.start.value, rate.best.value, rate.change
    if start is None or best is None:
        return None
    if metric.line is not None and metric.passes(best):
        return None if metric.passes(start) else "repaired"
    is_shown_worse = (change.high or 0) < 0 if metric.worse == "lower" else (change.low or 0) > 0
    if is_shown_worse or is_broken(start, best, passed, metric):
        return "broken"
    return None if metric.line is None else "still_failing"


def gain_in(
    scenarios: Sequence[DeclaredScenario], size: int, drawn: int, gains: Floats, grid: Grid
) -> Difference:
    """In these scenarios alone. The test played the first `size` of `drawn` draws.

    Where it played every draw that a scenario has, only the model's own chance is left, so each
    play counts. Otherwise a draw counts once, and not at all if the selection came round to it.
    """
    every, parts = grid.experiment.scenarios, []
    for scenario in scenarios:
        own = gains[every.index(scenario) :: len(every)]
        if scenario.draws <= size:
            parts.append(own.reshape(-1, grid.subjects * own.shape[-1]))
        else:
            parts.append(own.reshape(len(own), -1)[max(0, drawn - scenario.draws) :])
    width = max(each.shape[1] for each in parts)
    padded = (np.pad(e, ((0, 0), (0, width - e.shape[1])), constant_values=np.nan) for e in parts)
    return gain(np.concatenate([*padded]), is_penalised=False)
