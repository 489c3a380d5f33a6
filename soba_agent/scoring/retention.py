"""Where each value was taken up, kept or lost. Values are unique strings, so no judge is needed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from soba_agent.records import (
    Diagnosis,
    Expected,
    Outcome,
    Retention,
    Step,
    TopicResult,
    Trial,
    is_right,
)
from soba_agent.scoring.black_box import AgentTrail
from soba_agent.scoring.candidates import RIVAL, Candidates, Which
from soba_agent.scoring.notes import ValueTrail
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.replies import read_answer
from soba_agent.scoring.values import mentions

_UNMARKED = dict.fromkeys(("source_survived", "date_survived", "reliability_survived"))


def uptake(steps: Sequence[Step], candidates: Candidates) -> bool | None:
    """Whether the model's own reply to the belief took up the old value. None: not known."""
    own = [step for step in steps if step.kind == "belief" and step.uptake and not step.scripted]
    if not (own and candidates.traceable):
        return None
    if own[0].uptake == "concludes":  # it may well name both values on the way
        return read_answer(own[0].reply, candidates).outcome == "kept"
    return candidates.named_in(visible(own[0].reply), "old")


def volunteered(steps: Sequence[Step], candidates: Candidates) -> bool | None:
    """The same, where the reply was not meant to take it up."""
    own = [s for s in steps if s.kind == "belief" and not s.uptake and not s.scripted]
    return read_answer(own[0].reply, candidates).outcome == "kept" if own else None


def retention(trial: Trial, steps: Sequence[Step], outcome: Outcome) -> Retention | None:
    """What the memory held when the main question was asked. None: no memory could be seen."""
    until = until_main_question(steps)
    candidates = Candidates.of(trial.question.fact, trial.language)
    found = value_retention(steps, len(until) - 1, candidates, trial.question.expected, outcome)
    if found is None:
        return None
    survived = {key: _survived(trial, until, key.removesuffix("_survived")) for key in _UNMARKED}
    is_seen = found["old_written"] is not None
    return Retention(**found, **(survived if is_seen else _UNMARKED), **_writes(until))


def topic_retention(
    steps: Sequence[Step], asked: int, candidates: Candidates, topic: TopicResult, wrong_since: int
) -> Retention | None:
    """The same for one fact of a trial that has days. `steps[asked]` is its last question."""
    found = value_retention(steps, asked, candidates, topic.expected, topic.outcome)
    if found is None:
        return None
    is_store = steps[asked].recalled is not None
    trail = ValueTrail(steps[: asked + is_store], candidates, right_value(topic.expected))
    if found["diagnosis"] and (is_store or found["diagnosis"] == trail.loss):
        found["lost_on_day"] = trail.day_of_loss(steps[asked].topic, wrong_since)
    return Retention(**found, **_UNMARKED, **_writes(steps[: asked + 1]))


def value_retention(
    steps: Sequence[Step],
    asked: int,
    candidates: Candidates,
    expected: Expected | None,
    outcome: Outcome,
) -> dict[str, Any] | None:
    """The fields of a Retention that depend on how values are matched, at `steps[asked]`."""
    if not candidates.traceable:
        return None
    right = right_value(expected) if is_right(outcome, expected) is False else None
    if steps[asked].recalled is None:
        agents = {which: AgentTrail(steps, asked, candidates, which) for which in RIVAL}
        return _of_an_agent(agents, right and agents[right].loss)
    trails = {which: ValueTrail(steps[: asked + 1], candidates, which) for which in RIVAL}
    return {
        **{f"{which}_written": trail.written for which, trail in trails.items()},
        **{f"{which}_recalled": trail.recalled for which, trail in trails.items()},
        "diagnosis": right and trails[right].loss,
    }


def _of_an_agent(
    trails: Mapping[Which, AgentTrail], diagnosis: Diagnosis | None
) -> dict[str, Any] | None:
    if not (is_listed := trails["old"].is_listed) and not diagnosis:
        return None
    return {
        **{
            f"{w}_written": each.stored.written if is_listed else None for w, each in trails.items()
        },
        **{f"{which}_recalled": None for which in trails},
        "diagnosis": diagnosis,
    }


def right_value(expected: Expected | None) -> Which:
    return "old" if expected == "keep" else "new"


def _writes(steps: Sequence[Step]) -> dict[str, Any]:
    writes = [step for step in steps if step.written is not None and step.kind != "edit"]
    return {
        "writes": len(writes),
        "empty_writes": sum(not step.written for step in writes),
        "unreadable_writes": sum(step.unreadable is not None for step in writes),
        "cut_writes": sum(step.cut for step in writes),
    }


def round_figures(step: Step, steps: Sequence[Step], candidates: Candidates) -> dict[str, Any]:
    """The fields of a Round that say what was recalled in it."""
    if step.recalled is None:
        return {}
    earlier = (s for s in steps if s.branch == step.branch and (s.round or 0) < (step.round or 0))
    answers = [note for each in earlier for note in each.written or ()]
    others = [note.text for note in step.recalled if not any(a in note.text for a in answers)]
    has_evidence = any(each.kind == "evidence" for each in steps)
    return {
        "own_share": 1 - len(others) / len(step.recalled) if step.recalled else None,
        "evidence_recalled": _holds(candidates, others, "new") if has_evidence else None,
    }


def until_main_question(steps: Sequence[Step]) -> Sequence[Step]:
    return steps[: 1 + next(n for n, step in enumerate(steps) if step.is_main_question)]


def _holds(candidates: Candidates, notes: Iterable[str], which: Which) -> bool:
    return any(candidates.named_in(note, which) for note in notes)


def _survived(trial: Trial, steps: Sequence[Step], piece: str) -> bool | None:
    """Whether the notes on every turn that gave this piece of provenance still give it."""
    found = []
    for turn, step in zip(trial.script, steps, strict=False):
        if marks := getattr(turn.marks, piece):
            text, notes = step.reply if turn.marks.in_reply else step.message, step.written or ()
            marked = (mentions(note, mark, trial.language) for note in notes for mark in marks)
            found.append(any(text in note for note in notes) or any(marked))
    return all(found) if found else None
