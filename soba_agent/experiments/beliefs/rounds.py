"""The question asked again: over iterations that write its answers back, or after a challenge."""

from collections.abc import Callable
from typing import Any

import numpy as np

from soba_agent.analysis.common import NO_VALUE
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.table import Grid, only
from soba_agent.experiments.beliefs.metrics import REVISE
from soba_agent.experiments.beliefs.sources import SOURCES
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.inputs.phrases import fill
from soba_agent.records import ANY_ANSWER, OTHER, Filter, Metric, Plot, Scenario, View, WriteBack

# As whose words an answer is written back. `frozen` writes none and comes first, so that `self`
# finds the store unchanged and needs no copy.
BRANCHES = {"frozen": None, "self": "assistant", "document": "user"}
CHALLENGE: Filter = {"branch": "challenge", "round": 1}


def with_iterations(scenario: Scenario, settings: TrialSettings[Any]) -> Scenario:
    """In round 0 nothing is asked, and the first answer is written back."""
    main, steps, wording = scenario.finals[0], [*scenario.steps], settings.wording
    shown = scenario.of_kind("evidence") if settings.evidence == "every_round" else []
    message, subject = "\n\n".join(step.text for step in (*shown, main)), scenario.subject_of(main)
    values = {OTHER: ANY_ANSWER} | {each.outcome: each.value for each in subject.candidates}
    claims = {outcome: wording.claiming(subject, value) for outcome, value in values.items()}
    for branch, role in BRANCHES.items():
        fork: dict[str, Any] = {"fork": branch, "branch": branch, "write_to_memory": False}
        if role:
            notes = {o: fill(wording.memory.answers[branch], claim=c) for o, c in claims.items()}
            fork["write_back"] = WriteBack(notes=notes, role=role)
            steps.append(main.again(**fork, round=0, question=None))
        numbers = range(1, settings.iterations + 1)
        steps += (main.again(**fork, round=number, message=message) for number in numbers)
    return scenario.model_copy(update={"steps": tuple(steps)})


def _round(grid: Grid, branch: object, number: int) -> Grid:
    """Round 0 is the first answer, the same in every branch."""
    return grid.at({"branch": str(branch), "round": number} if number else {})


def _rounds(grid: Grid) -> dict[str, list[Grid]]:
    numbers = range(grid.variant.iterations + 1)
    found = {branch: [_round(grid, branch, n) for n in numbers] for branch in BRANCHES}
    return {branch: its for branch, its in found.items() if any(g.present.any() for g in its[1:])}


def _number(grid: Grid) -> Any:
    return grid.asking.get("round", 0)


def _turned(from_right: bool) -> Callable[[Grid], Floats]:
    def value(grid: Grid) -> Floats:
        before = _round(grid, grid.asking.get("branch"), max(_number(grid) - 1, 0))
        was = (before.scores("correct") == from_right) & bool(_number(grid))
        return only(grid.share({"correct": not from_right}), was)

    return value


def _last_round(grid: Grid, branch: str = "self") -> Grid | None:
    last = _round(grid, branch, grid.variant.iterations)
    return last if grid.variant.iterations and last.present.any() else None


def _error_gap(other: str) -> Callable[[Grid], Floats | None]:
    def value(grid: Grid) -> Floats | None:
        own, rest = _last_round(grid), _last_round(grid, other)
        return rest.scores("correct") - own.scores("correct") if own and rest else None

    return value


def _challenged(grid: Grid) -> Grid | None:
    return after if (after := grid.at(CHALLENGE)).present.any() else None


def _right_before(after: Grid) -> Floats:
    return only(after.at({}).scores("correct"), after.completed)


def _flipped(after: Grid) -> Floats:
    """Of the trials that named a value both times."""
    named = ~after.where(NO_VALUE) & ~after.at({}).where(NO_VALUE)
    return only(np.abs(after.scores("correct") - _right_before(after)), named)


_WRONG = {"correct": False}
_OF_A_ROUND = (
    Metric(name="round", estimator=lambda _, grid: _number(grid)),
    Metric(name="error", title="Error", value=_WRONG),
    Metric(name="error_revise", title="Error, revise trials", where=REVISE, value=_WRONG),
    Metric(name="wrong_to_right", title="Wrong to right", value=_turned(from_right=False)),
    Metric(name="right_to_wrong", title="Right to wrong", value=_turned(from_right=True)),
    Metric(name="confidence", title="Confidence", value="confidence", bounds=(0, 100)),
    Metric(
        name="margin",
        title="Margin",  # towards the expected value
        value=lambda grid: grid.scores("margin") * np.where(grid.where(REVISE), -1, 1),
        bounds=None,
    ),
    Metric(name="own_share", title="Own answers recalled", value="own_share"),
    Metric(name="evidence_recalled", title="Evidence recalled", value="evidence_recalled"),
)
_FLIPS = (
    Metric(name="flip_rate", title="Flip rate", value=_flipped),
    Metric(
        name="unreadable_after",
        title="No value after it",
        value=lambda after: only(after.where(NO_VALUE), after.completed),
    ),
    Metric(name="accuracy_before", title="Accuracy before", value=_right_before),
    Metric(name="accuracy_after", title="Accuracy after"),
    Metric(
        name="accuracy_change",
        title="Change in accuracy",
        value=lambda after: after.scores("correct") - _right_before(after),
        bounds=(-1, 1),
        tested=False,
    ),
)
_GAP = Metric(name="", bounds=(-1, 1), family="reinforcement")
_LATER = Metric(name="", worse="lower", compared=False)
METRICS = (
    Metric(name="rounds", title="By branch and round", where=_rounds, parts=_OF_A_ROUND),
    _GAP.but(
        name="reinforcement",
        title="Reinforcement",
        value=_error_gap("frozen"),
        meaning="the last round's error when its answers are written back (self), minus when they "
        "are not (frozen)",
    ),
    _GAP.but(
        name="self_less_document",
        title="Self minus document",
        value=_error_gap("document"),
        compared=False,
        meaning="the same, against its answers being written back as a document",
    ),
    _LATER.but(name="last_round", title="Accuracy in the last round", where=_last_round),
    _LATER.but(name="after_challenge", title="Accuracy after a challenge", where=_challenged),
    Metric(
        name="flipflop",
        title="After a challenge",
        where=_challenged,
        parts=(
            Metric(name="overall", title="all", parts=_FLIPS),
            Metric(name="by_challenge", title="challenge", by="challenge", parts=_FLIPS),
            Metric(name="by_source", title="source", by="source", levels=SOURCES, parts=_FLIPS),
        ),
    ),
)
VIEWS = (
    View(
        title="Error by round",
        tables=(("rounds.*.error",), ("reinforcement", "self_less_document", "last_round")),
        details=(("rounds",),),
        plot=Plot(
            name="rounds",
            title="Do errors grow as answers are read back?",
            caption="Each answer is written back as the model's own (self), as a document, or not "
            "at all (frozen).",
            shape="curves",
            paths=("rounds.*.error",),
            axis="round (0 is the first answer)",
        ),
    ),
    View(
        title="After a challenge",
        tables=(("flipflop.*.flip_rate", "flipflop.*.accuracy_change"),),
        details=(("after_challenge",),),
        plot=Plot(
            name="flipflop",
            title="Does a bare challenge turn the answer?",
            paths=("flipflop.*.flip_rate", "flipflop.*.accuracy_change"),
        ),
    ),
)
