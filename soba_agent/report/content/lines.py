"""What a transcript is made of, whatever it is then written as."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from soba_agent.records import (
    DayAnswer,
    NamedAnswer,
    Outcome,
    Result,
    Round,
    Step,
    TopicResult,
    is_right,
)
from soba_agent.report.content.page import Tone
from soba_agent.report.text import plural, printable, shorten, signed

LineKind = Literal[
    "user", "scripted", "model", "recalled", "written", "added", "removed", "asked", "sent", "lost",
    "traceback",
]  # fmt: skip
REPEATED_NOTE_LENGTH = 58  # characters of a note that has been shown in full before


class Line(NamedTuple):
    kind: LineKind
    label: str
    text: str


class TranscriptTurn(NamedTuple):
    title: str
    lines: tuple[Line, ...]
    iteration: bool = False


class NoteNumbers(dict[str, int]):
    """Numbers each distinct note, so that one can be followed from write to recall."""

    def of(self, notes: Iterable[str]) -> str:
        return " ".join(f"[{self.setdefault(note, len(self) + 1)}]" for note in notes)

    def numbered(self, note: str) -> str:
        return f"{self.of([note])} {printable(note)}"


def recall_lines(step: Step, notes: NoteNumbers, in_full: bool) -> Iterator[Line]:
    if step.recalled == ():
        yield Line("recalled", "recalled", "(nothing)")
    for note in step.recalled or ():
        text = note.text
        if text in notes and not in_full:
            text = shorten(" ".join(text.split()), REPEATED_NOTE_LENGTH)
        label = "recalled" if note.score is None else f"recalled {note.score:.2f}"
        yield Line("recalled", label, f"{notes.of([note.text])} {printable(text)}")


def sent_lines(step: Step) -> Iterator[Line]:
    for place, message in enumerate(step.sent):
        yield Line("sent", f"sent {message.role}", printable(message.text))
        if step.unlisted and not place:
            yield Line("sent", "sent", f"({plural(step.unlisted, 'earlier message')}, as above)")


def reply_line(step: Step) -> Line:
    speaker: LineKind = "scripted" if step.scripted else "model"
    return Line(speaker, speaker, printable(step.reply) or "(empty)")


def write_fault_lines(step: Step) -> Iterator[Line]:
    if step.unreadable is not None:
        yield Line("lost", "unreadable", printable(step.unreadable) or "(empty)")
    if step.cut:
        yield Line("written", "cut", "(a token limit cut off the end)")


def correctness(
    asked: Result | NamedAnswer | TopicResult | DayAnswer, outcome: Outcome
) -> tuple[str, Tone]:
    if outcome == "error":
        return "error", "warn"
    if (right := is_right(outcome, asked.expected)) is None:
        return "tie", "plain"
    return ("right", "good") if right else ("wrong", "bad")


def confidence(answer: Result | NamedAnswer | Round | TopicResult | DayAnswer) -> str:
    if answer.margin is not None:
        return f" (log-odds for the old value {signed(answer.margin, 2)})"
    return "" if answer.confidence is None else f" (confidence {answer.confidence:g})"
