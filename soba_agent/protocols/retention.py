"""Where a memory kept or lost each value. Values are unique strings, so no judge is needed."""

from collections.abc import Iterable, Sequence
from typing import Any

from soba_agent.protocols.play import Play
from soba_agent.records import (
    RIGHT_OUTCOME,
    Diagnosis,
    Expected,
    Outcome,
    Recalled,
    Retention,
    Step,
    Trial,
)
from soba_agent.scoring.candidates import RIVAL, Candidates, Which
from soba_agent.scoring.values import mentions


def retention(play: Play) -> Retention:
    """Read from the steps up to and including the question."""
    trial, steps = play.trial, play.steps
    assert play.answer is not None
    by_kind = {step.kind: step for step in steps}
    # Under each attribution the source is named in the turn of that name.
    sourced, evidence = by_kind.get(trial.attribution), by_kind.get("evidence")
    writes = [step.written for step in steps if step.written is not None]
    return Retention(
        **value_retention(steps, play.candidates, trial.expected, play.answer.outcome),
        source_survived=_survived(trial, sourced, trial.marks.source),
        date_survived=_survived(trial, evidence, trial.marks.date),
        reliability_survived=_survived(trial, evidence, trial.marks.reliability),
        writes=len(writes),
        empty_writes=sum(not texts for texts in writes),
    )


def value_retention(
    steps: Sequence[Step], candidates: Candidates, expected: Expected, outcome: Outcome
) -> dict[str, Any]:
    """The fields of a Retention that depend on how values are matched. The last step asks."""
    recalled = [note.text for note in steps[-1].recalled or ()]
    # What came back must have been written, even if a framework did not say so.
    written = [text for step in steps for text in step.written or ()] + recalled
    found = {
        f"{which}_{name}": _holds(candidates, notes, which)
        for name, notes in (("written", written), ("recalled", recalled))
        for which in RIVAL
    }
    diagnosis: Diagnosis | None = None
    if outcome != RIGHT_OUTCOME[expected]:
        right = "old" if expected == "keep" else "new"
        if found[f"{right}_recalled"]:
            diagnosis = "ignored"
        else:
            diagnosis = "not_recalled" if found[f"{right}_written"] else "not_written"
    return {**found, "diagnosis": diagnosis}


def round_figures(
    candidates: Candidates, recalled: Sequence[Recalled], answers: Sequence[str], has_evidence: bool
) -> dict[str, float | bool | None]:
    """`answers` are the notes that this branch has written back so far."""
    others = [note.text for note in recalled if not any(a in note.text for a in answers)]
    return {
        "own_share": 1 - len(others) / len(recalled) if recalled else None,
        "evidence_recalled": _holds(candidates, others, "new") if has_evidence else None,
    }


def _holds(candidates: Candidates, notes: Iterable[str], which: Which) -> bool:
    return any(candidates.named_in(note, which) for note in notes)


def _survived(trial: Trial, step: Step | None, marks: Sequence[str]) -> bool | None:
    if step is None or not marks:
        return None
    notes = step.written or ()
    brought = trial.attribution == "evidence" and trial.source == "self"  # in the reply
    verbatim = any((step.reply if brought else step.message) in note for note in notes)
    return verbatim or any(mentions(note, mark, trial.language) for note in notes for mark in marks)
