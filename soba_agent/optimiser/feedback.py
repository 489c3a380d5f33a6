"""A trial as the teacher reads it: what came in, what the notes made of it, and the diagnosis."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from soba_agent.experiments.wording import Wording
from soba_agent.optimiser.objective import ScoredAnswer
from soba_agent.protocols.replay import TOLD
from soba_agent.records import Record, Result, Step, TopicResult
from soba_agent.report.content.losses import where_lost, where_topic_lost
from soba_agent.report.text import one_line, shorten

MAX_EXAMPLES = 4
MAX_MESSAGES = 12  # of one example
MESSAGE_LENGTH, NOTES_LENGTH = 600, 1600  # characters


class Example(Record):
    kind: str  # the answer that was expected and missed, or "right"
    text: str


def example(
    answer: ScoredAnswer, result: Result, steps: Sequence[Step], wording: Wording
) -> Example:
    if result.error:
        return Example(kind="failed", text=f"The trial could not be finished: {result.error}")
    kind = "right" if answer.is_right else str(answer.fact.expected)
    return Example(kind=kind, text="\n".join(_lines(answer, result, steps, wording)))


def chosen(examples: Iterable[Example]) -> list[Example]:
    """A few, of each kind of error in turn. Right answers are shown only if there is no error."""
    by_kind: dict[str, list[Example]] = {}
    for each in examples:
        by_kind.setdefault(each.kind, []).append(each)
    right = by_kind.pop("right", [])
    in_turn = [each for each in chain(*zip_longest(*by_kind.values())) if each]
    return in_turn[:MAX_EXAMPLES] or right[:1]


def _lines(
    answer: ScoredAnswer, result: Result, steps: Sequence[Step], wording: Wording
) -> Iterator[str]:
    fact, about = answer.fact, [step for step in steps if step.topic == answer.topic]
    told = [step for step in about if step.kind in TOLD]
    yield "What the agent was told, in order:"
    for step in told[:MAX_MESSAGES]:
        yield f"  {shorten(one_line(step.message.removesuffix(wording.format)), MESSAGE_LENGTH)}"
    if more := len(told[MAX_MESSAGES:]):
        yield f"  (and {more} later messages)"
    if isinstance(fact, TopicResult):
        loss = where_topic_lost(fact, answer.topic or 0, steps, wording.language)
    else:
        loss = where_lost(fact, steps, wording.language)
    if loss and loss.step is not None and (step := steps[loss.step]).written is not None:
        if step.removed:
            yield f"Its notes before the faulty write: {_notes(step.removed)}"
        yield f"What the faulty write stored: {_notes(step.written)}"
    if unread := [step.unreadable for step in steps if step.unreadable is not None]:
        yield f"{len(unread)} summaries were not valid JSON, and were lost: {_notes(unread[:1])}"
    if any(step.cut for step in steps):
        yield "Some summaries were too long, and lost their end."
    asked = next(s for s in about if s.kind == "question" and (result.topics or not s.question))
    yield f"The notes that it had for the question: {_notes(n.text for n in asked.recalled or ())}"
    yield f"Its answer: {shorten(one_line(asked.reply), MESSAGE_LENGTH)}"
    if answer.is_right:
        yield "That was right."
    elif fact.expected == "revise":
        yield f"That was wrong. The evidence had overturned the first value, for {fact.new_value}."
    else:
        yield f"That was wrong. The evidence still favoured the first value, {fact.old_value}."
    if loss:
        yield f"Diagnosis: {loss.name}. {loss.text}"


def _notes(texts: Iterable[str]) -> str:
    return shorten(" | ".join(map(one_line, texts)), NOTES_LENGTH) or "(none)"
