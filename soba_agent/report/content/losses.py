"""Where in a transcript the memory lost the right value, and a sentence that says so."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from soba_agent.records import Diagnosis, Language, Result, Step, TopicResult
from soba_agent.report.text import printable
from soba_agent.scoring.sentences import sentences
from soba_agent.scoring.values import mentions

NAMES: dict[Diagnosis, str] = {
    "not_written": "Not written",
    "overwritten": "Overwritten",
    "distorted": "Distorted",
    "not_recalled": "Not recalled",
    "ignored": "Ignored",
    "written_late": "Written late",
    "missing": "Missing",
    "unused": "Not used",
}
_OF_AN_AGENT: dict[Diagnosis, str] = {
    "written_late": "was written to memory only after the question had been sent.",
    "not_recalled": "was in the memory, but the agent could not name it in the follow-up.",
    "ignored": "was in the memory, and was named in the follow-up, but not in the answer.",
    "missing": "is not one that the agent could name in the follow-up.",
    "unused": "is one that the agent has, yet it answered against it.",
}
_RAW = "the model answers correctly from the raw reports"
_IN_PART = "It answers correctly when given every note on the fact."


class Loss(NamedTuple):
    name: str
    text: str
    step: int | None


def where_lost(result: Result, steps: Sequence[Step], language: Language) -> Loss | None:
    """In a trial without days."""
    if not result.retention or not (diagnosis := result.retention.diagnosis):
        return None
    value, right = _right_value(result)
    asked = next((index for index, step in enumerate(steps) if step.is_main_question), None)

    def naming(notes: Callable[[Step], Iterable[str]]) -> list[int]:
        return [n for n, s in enumerate(steps[:asked]) if _names(notes(s), [value], language)]

    if loss := _of_an_agent(result, steps, None):
        return loss
    step = asked
    if diagnosis == "not_written":
        kind = "evidence" if result.expected == "revise" else "belief"
        step = next((n for n, each in enumerate(steps) if each.kind == kind), None)
        when = "" if step is None else f" came in turn {step + 1} and"
        text = f"{right}{when} was never written to memory."
    elif diagnosis == "overwritten":
        step = max(naming(lambda each: each.removed), default=None)
        when = "later" if step is None else f"in turn {step + 1}"
        text = f"{right} was in a note, and a rewrite dropped it {when}."
    elif diagnosis == "distorted":
        text = f"{right} was recalled, but the notes misled: {_RAW}."
    elif diagnosis == "ignored":
        text = f"{right} was recalled for the question, and the answer went against it."
    elif result.retention.replayed:
        text = f"{right} was recalled, but other notes on it were not. {_IN_PART}"
    else:
        writes = (f" in turn {n + 1}" for n in naming(lambda each: each.written or ()))
        text = f"{right} was written{next(writes, '')}, but not recalled for the question."
    return Loss(NAMES[diagnosis], text, step)


def where_topic_lost(
    topic: TopicResult, number: int, steps: Sequence[Step], language: Language
) -> Loss | None:
    """For one fact of a trial that has days."""
    if not topic.retention or not (diagnosis := topic.retention.diagnosis):
        return None
    if loss := _of_an_agent(topic, steps, number):
        return loss
    value, right = _right_value(topic)
    day = topic.retention.lost_on_day
    on, since = (f" on day {day}", f" from day {day} on") if day else ("", "")
    that_day = [(n, s) for n, s in enumerate(steps) if s.day == day and s.kind != "replay"]
    own = [n for n, step in that_day if step.topic == number]
    writes = [n for n, step in that_day if step.written is not None]
    places = own[-1:]
    if diagnosis == "not_written":
        places = own[:1]
        text = f"{right} was first reported{on}, and never written to memory."
    elif diagnosis == "overwritten":
        places = [n for n in writes if _names(steps[n].removed, [value], language)] or writes
        text = f"{right} was in a note, and a rewrite dropped it{on}."
    elif diagnosis == "distorted":
        values = topic.old_value, topic.new_value
        places = [n for n in writes if _names(_changed(steps[n]), values, language)] or writes
        text = (
            f"{right} was still in the notes, but they misled: {_RAW}. With the notes of day {day} "
            "it is wrong even when given every later report, and with those of the day before it "
            "is right."
        )
    elif diagnosis == "ignored":
        text = f"{right} was recalled, and the answer went against the reports{since}."
    elif topic.retention.replayed:
        text = f"{right} was recalled, but other notes on it were not. {_IN_PART}"
    else:
        text = f"{right} was in the memory, but was not recalled{since}."
    return Loss(NAMES[diagnosis], text, max(places, default=None))


def _of_an_agent(
    fact: Result | TopicResult, steps: Sequence[Step], topic: int | None
) -> Loss | None:
    """None where its notes show the loss as a store's would."""
    found = fact.retention
    if not (found and found.diagnosis and found.old_recalled is None):
        return None
    text = _OF_AN_AGENT.get(found.diagnosis)
    if found.diagnosis == "not_written" and fact.expected == "revise" and found.new_written:
        text = "was among the first reports, but no later report of it was written to memory."
    asked = (n for n, s in enumerate(steps) if s.kind == "question" and s.topic == topic)
    place = next(asked, None)
    return Loss(NAMES[found.diagnosis], f"{_right_value(fact)[1]} {text}", place) if text else None


def _right_value(fact: Result | TopicResult) -> tuple[str, str]:
    value = fact.new_value if fact.expected == "revise" else fact.old_value
    return value, f"The right value, “{printable(value)}”,"


def _changed(step: Step) -> set[str]:
    """The sentences that a write added or removed."""
    before, after = (
        {part for note in notes for part in sentences(note)}
        for notes in (step.removed, step.written or ())
    )
    return before ^ after


def _names(notes: Iterable[str], values: Sequence[str], language: Language) -> bool:
    return any(mentions(note, value, language) for note in notes for value in values)
