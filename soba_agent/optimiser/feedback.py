"""A trial as the teacher reads it: what came in, what the notes made of it, and the diagnosis."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from pydantic import Field

from soba_agent.records import TOLD, Answer, Record, Trace
from soba_agent.report.content.losses import loss_of
from soba_agent.report.text import one_line, shorten

MAX_EXAMPLES = 4
MAX_MESSAGES = 12  # of one example
MESSAGE_LENGTH, NOTES_LENGTH = 600, 1600  # characters


class Example(Record):
    kind: str  # the answer that was expected and missed, or a scenario's arm, or "right"
    text: str


class Evaluation(Record):
    """One candidate on one quartet."""

    prompt: str  # a digest of the prompt's text, or of a policy and the arms that it played
    quartet: int
    score: float
    failed: int = 0  # trials
    arms: dict[str, float] = Field(default_factory=dict)  # the share of right trials in each
    examples: tuple[Example, ...] = ()


def example(answer: Answer, trace: Trace) -> Example:
    if error := trace.transcript.error:
        return Example(kind="failed", text=f"The trial could not be finished: {error}")
    missed = trace.scenario.arm if "arm" in answer.labels else str(answer.expected)
    kind = "right" if answer.correct else missed
    return Example(kind=kind, text="\n".join(_lines(answer, trace)))


def chosen(examples: Iterable[Example]) -> list[Example]:
    """A few, of each kind of error in turn. Right answers are shown only if there is no error."""
    by_kind: dict[str, list[Example]] = {}
    for each in examples:
        by_kind.setdefault(each.kind, []).append(each)
    right = by_kind.pop("right", [])
    in_turn = [each for each in chain(*zip_longest(*by_kind.values())) if each]
    return in_turn[:MAX_EXAMPLES] or right[:1]


def _lines(answer: Answer, trace: Trace) -> Iterator[str]:
    turns, loss = trace.transcript.turns, loss_of(answer)
    about = [turn for turn in turns if turn.about in (answer.about, None)]
    told = [turn.remembered or turn.text for turn in about if turn.kind in TOLD]
    yield "What the agent was told, in order:"
    yield from (f"  {shorten(one_line(text), MESSAGE_LENGTH)}" for text in told[:MAX_MESSAGES])
    if more := len(told[MAX_MESSAGES:]):
        yield f"  (and {more} later messages)"
    if loss and loss.turn is not None and (turn := turns[loss.turn]).written is not None:
        if turn.removed:
            yield f"Its notes before the faulty write: {_notes(turn.removed)}"
        yield f"What the faulty write stored: {_notes(turn.written)}"
    if unread := [turn.unreadable for turn in turns if turn.unreadable is not None]:
        yield f"{len(unread)} summaries were not valid JSON, and were lost: {_notes(unread[:1])}"
    asked = next(turn for turn in about if turn.is_final)
    yield f"The notes that it had for the question: {_notes(n.text for n in asked.recalled or ())}"
    yield f"Its answer: {shorten(one_line(asked.reply), MESSAGE_LENGTH)}"
    right = answer.value_of(answer.right)
    if answer.correct:
        yield "That was right."
    elif asked.is_plain_question:
        yield f"That was wrong. The right answer to “{one_line(asked.message)}” was: {right}."
    elif answer.right == next(iter(answer.values)):
        yield f"That was wrong. The evidence still favoured the first value, {right}."
    else:
        yield f"That was wrong. The evidence had overturned the first value, for {right}."
    if loss:
        yield f"Diagnosis: {loss.name}. {loss.text}"


def _notes(texts: Iterable[str]) -> str:
    return shorten(" | ".join(map(one_line, texts)), NOTES_LENGTH) or "(none)"
