"""Where each value was kept or lost. Values are unique strings, so no judge is needed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from soba_agent.records import REPLAY, UNKNOWN, Answer, Retention, Scenario, Turn
from soba_agent.scoring.attribution import misattributed_in, origin_of_wrong_value
from soba_agent.scoring.black_box import AgentTrail
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.notes import ValueTrail, last_streak
from soba_agent.scoring.replay import NotReplayed, Replay
from soba_agent.scoring.values import mentions


def retention(
    scenario: Scenario, turns: Sequence[Turn], asked: int, answers: Sequence[Answer]
) -> Retention | None:
    """At the final question `turns[asked]`. `answers` are those on its subject, up to its own.

    None: no memory could be seen or asked about.
    """
    subject, answer = scenario.subject_of(turns[asked]), answers[-1]
    candidates, until = Candidates.of(subject, scenario.language), turns[: asked + 1]
    is_store = turns[asked].recalled is not None
    is_seen = any(turn.written is not None for turn in turns) or is_store
    if not subject.traceable or not (is_seen or answer.correct is False):
        return None
    found: dict[str, Any] = {"diagnosis": None}
    given = candidates.place(answer.given) if answer.given not in (None, UNKNOWN) else None
    if answer.correct is False and answer.right == UNKNOWN:
        if is_seen:
            found = _lost(*origin_of_wrong_value(until, candidates, given), turns, asked)
    elif answer.correct is False:
        found = (_of_a_store if is_store else _of_an_agent)(turns, asked, candidates, answers)
        if turns[asked].is_plain_question and given is not None and _may_be_misled(found):
            place = misattributed_in(until, candidates, given)
            found |= {} if place is None else _lost("misattributed", place, turns, asked)
    if not (is_seen or found["diagnosis"]):
        return None
    for which, each in enumerate(subject.candidates):
        # An agent's notes are listed after its answer, so the question's own turn is left out.
        trail = ValueTrail(turns[: asked + is_store], candidates, which)
        found[f"{each.name}_written"] = trail.written if is_seen else None
        found[f"{each.name}_recalled"] = trail.recalled if is_store else None
    for piece in dict.fromkeys(piece for turn in until for piece in turn.marks):
        found[f"{piece}_survived"] = _survived(scenario, until, piece) if is_seen else None
    period = found.pop("period", None)
    writes = [turn for turn in until if turn.written is not None and turn.kind != "edit"]
    return Retention(
        **found,
        **{f"lost_on_{scenario.period}": period} if scenario.period else {},
        writes=len(writes),
        empty_writes=sum(not turn.written for turn in writes),
        unreadable_writes=sum(turn.unreadable is not None for turn in writes),
    )


def _may_be_misled(found: Mapping[str, Any]) -> bool:
    """By its notes. A model that is wrong from the very words that were said needs none for it."""
    if found["diagnosis"] == "ignored":
        return not found.get("replayed")
    return found["diagnosis"] in ("overwritten", "distorted", "unused")


def _of_a_store(
    turns: Sequence[Turn], asked: int, candidates: Candidates, answers: Sequence[Answer]
) -> dict[str, Any]:
    trail = ValueTrail(turns[: asked + 1], candidates, candidates.place(answers[-1].right))
    place = trail.lost_in(turns[asked].about)
    if trail.loss == "ignored":  # from when the evidence was right, and the answer was not
        wrong = last_streak(answers, lambda a: a.right == answers[-1].right and not a.correct)
        askings = [
            n for n, t in enumerate(trail.turns) if t.has_row and t.about == turns[asked].about
        ]
        # Without the questions of the earlier periods, that is not known.
        place = askings[-len(wrong)] if all(each.outcome for each in answers) else None
    found = _lost(trail.loss, place, turns, asked)
    if trail.loss == "ignored" and any(turn.kind == REPLAY for turn in turns[asked:]):
        with suppress(NotReplayed):
            found |= Replay(turns, asked, candidates).diagnose()
    return found


def _of_an_agent(
    turns: Sequence[Turn], asked: int, candidates: Candidates, answers: Sequence[Answer]
) -> dict[str, Any]:
    trail = AgentTrail(turns, asked, candidates, candidates.place(answers[-1].right))
    is_shown = trail.loss == trail.stored.loss  # by its notes, as a store's would be
    place = trail.stored.lost_in(turns[asked].about) if is_shown else None
    return _lost(trail.loss, place, turns, asked)


def _lost(
    cause: str | None, place: int | None, turns: Sequence[Turn], asked: int
) -> dict[str, Any]:
    if place is None:
        return {"diagnosis": cause, "lost_in_turn": asked if cause else None}
    return {"diagnosis": cause, "lost_in_turn": place, "period": turns[place].period}


def _survived(scenario: Scenario, turns: Sequence[Turn], piece: str) -> bool | None:
    """Whether the notes on every turn that gave this piece of provenance still give it."""
    found = []
    for turn in turns:
        if marks := turn.marks.get(piece):
            text, notes = turn.reply if turn.marks_in_reply else turn.message, turn.written or ()
            marked = (mentions(note, mark, scenario.language) for note in notes for mark in marks)
            found.append(any(text in note for note in notes) or any(marked))
    return all(found) if found else None
