"""What a search for a better summary prompt found. `SearchReport` is `soba optimise --json`."""

from collections.abc import Sequence
from typing import Any

from soba_agent.analysis.figures import Difference, ReportWarning
from soba_agent.analysis.gate import paired_errors
from soba_agent.analysis.intervals import PAIRED, Floats, mean
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import Grid
from soba_agent.records import Declaration, Estimate, Purpose, Record, Usage, Variant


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


class FinalTest(Record):
    """The winner against the starting prompt, on facts that the search never saw."""

    gain: Difference  # in the objective. This is the only test that is made
    paraphrase: str | None  # which the search never saw either
    rates: dict[str, TestedRate]  # accuracy and the experiment's main error rates
    start_tokens: float | None  # of the notes that were recalled for a question, on average
    best_tokens: float | None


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


def winner(candidates: Sequence[Candidate]) -> Candidate:
    """The best on the selection set. A tie goes to the earlier, and so to the starting prompt."""
    scored = [each for each in candidates if each.selection_score is not None]
    return max(scored or candidates[:1], key=lambda each: round(each.selection_score or 0, 9))


def gain(gains: Floats, is_penalised: bool) -> Difference:
    """From the winner's score less the start's, for each answer of each quartet."""
    return difference(gains, None if is_penalised else PAIRED)


def is_improvement(found: Difference) -> bool:
    return found.distinguishable and (found.value or 0) > 0


def final_test(gains: Floats, is_penalised: bool, grids: Sequence[Grid], **more: Any) -> FinalTest:
    """`grids` are the start's and the winner's."""
    rates = {}
    for name, (best, start, *_) in paired_errors(grids[1], grids[0]).items():
        if grids[0].experiment.by_name[name].worse == "lower":
            best, start = 1 - best, 1 - start
        change = mean(best - start, PAIRED)
        rates[name] = TestedRate(start=mean(start), best=mean(best), change=change)
    return FinalTest(gain=gain(gains, is_penalised), rates=rates, **more)
