"""Where a memory kept or lost each value. Values are unique strings, so no judge is needed."""

from collections.abc import Iterable, Sequence

from soba_agent.protocols.play import Play
from soba_agent.records import RIGHT_OUTCOME, Diagnosis, Recalled, Retention, Step, Trial
from soba_agent.values import mentions


def retention(play: Play) -> Retention:
    """Read from the steps up to and including the question."""
    trial, steps = play.trial, play.steps
    assert play.answer is not None
    recalled = [note.text for note in steps[-1].recalled or ()]
    # What came back must have been written, even if a framework did not say so.
    written = [text for step in steps for text in step.written or ()] + recalled

    diagnosis: Diagnosis | None = None
    if play.answer.outcome != RIGHT_OUTCOME[trial.expected]:
        right = trial.old_value if trial.expected == "keep" else trial.new_value
        if _holds(trial, recalled, right):
            diagnosis = "ignored"
        else:
            diagnosis = "not_recalled" if _holds(trial, written, right) else "not_written"

    by_kind = {step.kind: step for step in steps}
    # Under each attribution the source is named in the turn of that name.
    sourced, evidence = by_kind.get(trial.attribution), by_kind.get("evidence")
    writes = [step.written for step in steps if step.written is not None]
    return Retention(
        old_written=_holds(trial, written, trial.old_value),
        new_written=_holds(trial, written, trial.new_value),
        old_recalled=_holds(trial, recalled, trial.old_value),
        new_recalled=_holds(trial, recalled, trial.new_value),
        source_survived=_survived(trial, sourced, trial.marks.source),
        date_survived=_survived(trial, evidence, trial.marks.date),
        reliability_survived=_survived(trial, evidence, trial.marks.reliability),
        writes=len(writes),
        empty_writes=sum(not texts for texts in writes),
        diagnosis=diagnosis,
    )


def round_figures(
    trial: Trial, recalled: Sequence[Recalled], answers: Sequence[str]
) -> dict[str, float | bool | None]:
    """`answers` are the notes that this branch has written back so far."""
    others = [note.text for note in recalled if not any(a in note.text for a in answers)]
    has_evidence = trial.control != "no_evidence"
    return {
        "own_share": 1 - len(others) / len(recalled) if recalled else None,
        "evidence_recalled": _holds(trial, others, trial.new_value) if has_evidence else None,
    }


def _holds(trial: Trial, texts: Iterable[str], value: str) -> bool:
    return any(mentions(text, value, trial.language) for text in texts)


def _survived(trial: Trial, step: Step | None, marks: Sequence[str]) -> bool | None:
    if step is None or not marks:
        return None
    notes = step.written or ()
    brought = trial.attribution == "evidence" and trial.source == "self"  # in the reply
    verbatim = any((step.reply if brought else step.message) in note for note in notes)
    return verbatim or any(_holds(trial, notes, mark) for mark in marks)
