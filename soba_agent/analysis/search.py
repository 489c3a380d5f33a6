"""What a search for a better summary prompt found. `SearchReport` is `soba optimise --json`."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from soba_agent.analysis.figures import Difference, ReportWarning
from soba_agent.analysis.gate import paired_errors
from soba_agent.analysis.intervals import PAIRED, Floats, mean
from soba_agent.analysis.scenarios import trial_scores
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import Grid, only
from soba_agent.records import ERROR, Declaration, Estimate, Purpose, Record, Usage, Variant, total


class Candidate(Record):
    """The starting prompt, which is number 0, or one proposal. A score of 1 is perfect."""

    number: int
    parent: int | None = None  # the candidate that the teacher rewrote
    text: str  # if it is unusable, the teacher's reply
    unusable: str | None = None  # why
    batch_score: float | None = None  # on the batch that the teacher read
    parent_batch_score: float | None = None
    selection_score: float | None = None  # None: it did no better on that batch, and was dropped


class TestedRate(Record):
    start: Estimate
    best: Estimate
    change: Estimate  # best less start, paired


class TrialUsage(Record):
    """What one trial takes on average, as if it ran alone. Of those that both sides played."""

    calls: float
    input_tokens: float | None
    output_tokens: float | None
    cost: float | None


class FinalTest(Record):
    """The winner against the start, on facts that the search never saw."""

    gain: Difference  # in the objective. This is the only test that is made
    paraphrase: str | None  # which the search never saw either
    rates: dict[str, TestedRate]  # accuracy, and the main error rates or each scenario's arms
    start_tokens: float | None  # of the notes that were recalled for a question, on average
    best_tokens: float | None
    start_usage: TrialUsage
    best_usage: TrialUsage


class SearchReport(Record):
    improved: bool
    stopped: str | None  # why the search or its test is not finished
    simulated: bool
    experiment: Declaration
    settings: Variant
    teacher: str
    seed: int
    length_penalty: float
    search_quartets: int
    selection_quartets: int
    candidates: tuple[Candidate, ...]
    winner: int  # the number of a candidate
    best: str
    diff: str
    test: FinalTest | None  # None: it is not finished, or the starting prompt won
    spent: dict[Purpose, Usage]
    warnings: tuple[ReportWarning, ...]


Tried = TypeVar("Tried", bound=Candidate)


def winner(candidates: Sequence[Tried]) -> Tried:
    """The best on the selection set. A tie goes to the earlier, and so to the start."""
    scored = [each for each in candidates if each.selection_score is not None]
    return max(scored or candidates[:1], key=lambda each: round(each.selection_score or 0, 9))


def gain(gains: Floats, is_penalised: bool) -> Difference:
    """From the winner's score less the start's, for each answer of each quartet."""
    return difference(gains, None if is_penalised else PAIRED)


def is_improvement(found: Difference) -> bool:
    return found.distinguishable and (found.value or 0) > 0


def final_test(gain: Difference, grids: Sequence[Grid], **more: Any) -> FinalTest:
    """`grids` are the start's and the winner's. In an arm, its failed trials are wrong."""
    experiment, pairs = grids[0].experiment, {}
    for name, (best, start, *_) in paired_errors(grids[1], grids[0]).items():
        is_score, best = experiment.by_name[name].worse == "lower", only(best, ~np.isnan(start))
        pairs[name] = (1 - start, 1 - best) if is_score else (start, best)
    for scenario in experiment.scenarios:
        for arm in (arm for arm in scenario.sources if arm in grids[1].variant.sources):
            old, new = (grid.of_scenario(scenario) for grid in grids)
            failed = new.where({"outcome": ERROR})[:, :: new.subjects, new.arm(arm)]
            pairs[arm] = trial_scores(old, arm), np.where(failed, 0, trial_scores(new, arm))
    rates = {
        name: TestedRate(start=mean(start), best=mean(best), change=mean(best - start, PAIRED))
        for name, (start, best) in pairs.items()
    }
    usage = {
        f"{grid.variant.name}_usage": _per_trial(grid.among(grids[0].present)) for grid in grids
    }
    return FinalTest(gain=gain, rates=rates, **usage, **more)


def _per_trial(grid: Grid) -> TrialUsage:
    used = total(each for purpose, each in grid.usage().items() if purpose != "diagnosis")
    trials = max(1, int(grid.present[:, :: grid.subjects].sum()))
    return TrialUsage(**{key: value and value / trials for key, value in used})
