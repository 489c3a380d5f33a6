"""The lines of one turn of a transcript, whatever it is then written as."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from soba_agent.records import ERROR, FOLLOW_UP, NO_PICK, Answer, Turn
from soba_agent.report.content.page import Tone
from soba_agent.report.text import one_line, plural, printable, shorten, signed
from soba_agent.scoring.sentences import sentences

LineKind = Literal[
    "user", "scripted", "model", "recalled", "written", "added", "removed", "asked", "sent", "lost",
    "traceback",
]  # fmt: skip
SPEAKERS = {"message": "intervention", FOLLOW_UP: "follow-up"}  # by the kind of turn
MAX_UNREAD = 90  # characters of padding, or of a reply that gave no value


class Line(NamedTuple):
    kind: LineKind
    label: str
    text: str


class TranscriptTurn(NamedTuple):
    title: str
    lines: tuple[Line, ...]
    folded: bool = False  # it is shown only on request
    unabridged: tuple[Line, ...] = ()  # the texts that the lines so far shorten or leave out


class NoteNumbers(dict[str, int]):
    """Numbers each distinct note, so that one can be followed from write to recall."""

    def of(self, notes: Iterable[str]) -> str:
        return " ".join(f"[{self.setdefault(note, len(self) + 1)}]" for note in notes)

    def numbered(self, note: str) -> str:
        return f"{self.of([note])} {printable(note)}"


def turn_lines(
    turn: Turn, answer: Answer | None, notes: NoteNumbers, prompts: bool
) -> Iterator[Line]:
    """`answer`: the row of a question in a period. Unless it is final, that row is enough."""
    is_brief = answer and not answer.final and not prompts
    is_only_a_write = turn.kind == "edit" or (turn.fork and not turn.labels.get("round"))
    if not (is_brief or is_only_a_write):
        is_padding = turn.kind == "filler" and turn.about is None and not prompts
        message = shorten(turn.spoken, MAX_UNREAD) if is_padding else turn.spoken
        speaker = SPEAKERS.get(turn.kind, "user") + (f" to {one_line(turn.to)}" if turn.to else "")
        yield from [Line("user", speaker, printable(message))] * bool(message)
        if tool := turn.tool:
            label = f"tool {one_line(tool.name)}{', not called' * (turn.called_tool is False)}"
            yield Line("user", label, printable(tool.returns))
        yield from _recalled(turn, notes)
        for place, sent in enumerate(turn.sent if prompts else ()):
            yield Line("sent", f"sent {sent.role}", printable(sent.text))
            if turn.unlisted and not place:
                yield Line(
                    "sent", "sent", f"({plural(turn.unlisted, 'earlier message')}, as above)"
                )
        kind: LineKind = "scripted" if turn.scripted else "model"
        yield Line(kind, kind, printable(turn.reply) or "(empty)")
        if turn.question and turn.clarified is not None:
            yield Line("user", "follow-up", printable(turn.question.clarify or ""))
            yield Line(kind, kind, printable(turn.clarified) or "(empty)")
    if answer:
        used = notes.of(note.text for note in turn.recalled or ()) if is_brief else ""
        yield Line("asked", "answer", _answer(answer, turn) + (used and f" From {used}."))
    if turn.written is not None:
        yield from _diff(turn, notes)


def texts_of(turn: Turn) -> Iterator[Line]:
    """All that was said, recalled and written, in full."""
    yield Line("user", "user", printable(turn.spoken))
    yield from (Line("recalled", "recalled", printable(note.text)) for note in turn.recalled or ())
    yield from (Line("model", "model", printable(t)) for t in (turn.reply, turn.clarified or ""))
    yield from (Line("removed", "replaced", printable(note)) for note in turn.removed)
    yield from (Line("added", "wrote", printable(note)) for note in turn.written or ())


def _recalled(turn: Turn, notes: NoteNumbers) -> Iterator[Line]:
    """In full for a final question. Elsewhere by their numbers, if they have been shown."""
    recalled = turn.recalled or ()
    known = [] if turn.is_final else [note.text for note in recalled if note.text in notes]
    if known or turn.recalled == ():
        yield Line("recalled", "recalled", notes.of(known) or "(nothing)")
    for note in (note for note in recalled if note.text not in known):
        label = "recalled" if note.score is None else f"recalled {note.score:.2f}"
        yield Line("recalled", label, notes.numbered(note.text))


def _diff(turn: Turn, notes: NoteNumbers) -> Iterator[Line]:
    """A new note stands whole. Of a rewrite, only the sentences that went or came are shown."""
    written, label = turn.written or (), "rewrote" if turn.removed and turn.written else "wrote"
    label = "intervention" if turn.kind == "edit" else label
    if not (turn.removed and written):
        yield from (Line("removed", "- deleted", notes.numbered(note)) for note in turn.removed)
        yield from (Line("added", f"+ {label}", notes.numbered(note)) for note in written)
        yield from [Line("written", label, "(nothing)")] * (not turn.removed and not written)
    else:
        before, after = (
            Counter(part for note in some for part in sentences(note))
            for some in (turn.removed, written)
        )
        same = " (no sentence changed)" * (before == after)
        yield Line("written", label, f"{notes.of(turn.removed)} → {notes.of(written)}{same}")
        yield from (Line("removed", "-", printable(part)) for part in (before - after).elements())
        yield from (Line("added", "+", printable(part)) for part in (after - before).elements())
    if turn.unreadable is not None:
        yield Line("lost", "unreadable", printable(turn.unreadable) or "(empty)")
    if turn.labels.get("cut"):
        yield Line("written", "cut", "(a token limit cut off the end)")


def _answer(answer: Answer, turn: Turn) -> str:
    said = shorten(one_line(turn.reply), MAX_UNREAD) or "(empty)"
    if answer.given:
        said = f"“{printable(answer.values[answer.given])}”"
    verdict = "the reports are tied"
    if answer.expected:
        verdict = f"{'with' if answer.correct else 'against'} the reports so far"
    return f"{one_line(answer.entity)}: {said}{confidence(answer)}, {verdict}."


def correctness(answer: Answer) -> tuple[str, Tone]:
    if answer.outcome == ERROR:
        return "error", "warn"
    if answer.correct is None:
        return "not scored" if answer.outcome == NO_PICK else "tie", "plain"
    return ("right", "good") if answer.correct else ("wrong", "bad")


def confidence(answer: Answer) -> str:
    if answer.margin is not None:
        return f" (log-odds for the {next(iter(answer.values))} value {signed(answer.margin, 2)})"
    return "" if answer.confidence is None else f" (confidence {answer.confidence:g})"
