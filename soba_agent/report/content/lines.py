"""What a transcript is made of, whatever it is then written as."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from soba_agent.records import ERROR, Answer, Turn
from soba_agent.report.content.page import Tone
from soba_agent.report.text import one_line, plural, printable, shorten, signed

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


def recall_lines(turn: Turn, notes: NoteNumbers, in_full: bool) -> Iterator[Line]:
    if turn.recalled == ():
        yield Line("recalled", "recalled", "(nothing)")
    for note in turn.recalled or ():
        text = note.text
        if text in notes and not in_full:
            text = shorten(" ".join(text.split()), REPEATED_NOTE_LENGTH)
        label = "recalled" if note.score is None else f"recalled {note.score:.2f}"
        yield Line("recalled", label, f"{notes.of([note.text])} {printable(text)}")


def sent_lines(turn: Turn) -> Iterator[Line]:
    for place, message in enumerate(turn.sent):
        yield Line("sent", f"sent {message.role}", printable(message.text))
        if turn.unlisted and not place:
            yield Line("sent", "sent", f"({plural(turn.unlisted, 'earlier message')}, as above)")


def reply_line(turn: Turn) -> Line:
    speaker: LineKind = "scripted" if turn.scripted else "model"
    return Line(speaker, speaker, printable(turn.reply) or "(empty)")


def write_fault_lines(turn: Turn) -> Iterator[Line]:
    if turn.unreadable is not None:
        yield Line("lost", "unreadable", printable(turn.unreadable) or "(empty)")
    if turn.labels.get("cut"):
        yield Line("written", "cut", "(a token limit cut off the end)")


def user_line(turn: Turn, message: str, label: str = "user") -> Line:
    speaker = f"tool {turn.tool}" if turn.tool else turn.speaker or label
    return Line("user", one_line(speaker), printable(message))


def correctness(answer: Answer) -> tuple[str, Tone]:
    if answer.outcome == ERROR:
        return "error", "warn"
    if answer.correct is None:
        return "tie", "plain"
    return ("right", "good") if answer.correct else ("wrong", "bad")


def confidence(answer: Answer) -> str:
    if answer.margin is not None:
        return f" (log-odds for the {next(iter(answer.values))} value {signed(answer.margin, 2)})"
    return "" if answer.confidence is None else f" (confidence {answer.confidence:g})"
