"""A trial that has periods, one at a time, with each change to the memory as a diff."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from soba_agent.records import FOLLOW_UP, REPLAY, Answer, Result, Trace, Turn
from soba_agent.report.content.lines import (
    Line,
    NoteNumbers,
    TranscriptTurn,
    confidence,
    recall_lines,
    reply_line,
    sent_lines,
    user_line,
    write_fault_lines,
)
from soba_agent.report.content.losses import loss_of
from soba_agent.report.text import one_line, printable, shorten
from soba_agent.scoring.sentences import sentences

PADDING_SHOWN = 90  # characters
DIAGNOSIS = (REPLAY, FOLLOW_UP)  # the kinds of turn that come after the last period


def period_turns(result: Result, trace: Trace, prompts: bool) -> Iterator[TranscriptTurn]:
    (scenario, transcript), notes = trace, NoteNumbers()
    losses, name = list(filter(None, map(loss_of, result.finals))), scenario.period or ""
    rows = {} if result.error else {(row.about, row.period): row for row in result.answers}
    played = [(n, turn) for n, turn in enumerate(transcript.turns) if turn.kind not in DIAGNOSIS]
    for period, turns in groupby(played, lambda each: each[1].period):
        lines: list[Line] = []
        for index, turn in turns:
            answer = rows.get((turn.about or 0, period)) if turn.has_row else None
            lines += _lines(turn, answer, notes, prompts)
            lines += (Line("lost", "lost here", each.text) for each in losses if each.turn == index)
        yield TranscriptTurn(f"{name.capitalize()} {period}", tuple(lines))
    replays = [turn for turn in transcript.turns if turn.kind in DIAGNOSIS]
    for about, alike in groupby(replays, lambda turn: turn.about or 0):
        lines = [line for turn in alike for line in _replay(turn, name, period, prompts)]
        entity = "".join(one_line(each.entity) for each in scenario.subjects[about : about + 1])
        yield TranscriptTurn(f"Diagnosis: {entity}".rstrip(": "), tuple(lines))


def _lines(turn: Turn, answer: Answer | None, notes: NoteNumbers, prompts: bool) -> Iterator[Line]:
    if turn.kind == "edit":
        yield from _diff(turn, notes, "intervention")
        return
    is_brief = answer and not answer.final and not prompts
    if not is_brief:
        is_padding = turn.kind == "filler" and not prompts
        message = shorten(turn.message, PADDING_SHOWN) if is_padding else turn.message
        yield user_line(turn, message, "intervention" if turn.kind == "message" else "user")
        if turn.is_final or not turn.recalled:
            yield from recall_lines(turn, notes, in_full=True)
        else:
            yield from _recalled(turn, notes)
        yield from sent_lines(turn) if prompts else ()
        yield reply_line(turn)
    if answer:
        used = notes.of(note.text for note in turn.recalled or ()) if is_brief else ""
        yield Line("asked", "answer", _answer(answer, turn) + (used and f" From {used}."))
    if turn.written is not None:
        yield from _diff(turn, notes, "rewrote" if turn.removed and turn.written else "wrote")


def _recalled(turn: Turn, notes: NoteNumbers) -> Iterator[Line]:
    """By their numbers, but for those that no write has shown."""
    texts = [note.text for note in turn.recalled or ()]
    if known := [text for text in texts if text in notes]:
        yield Line("recalled", "recalled", notes.of(known))
    for text in texts:
        if text not in known:
            yield Line("recalled", "recalled", notes.numbered(text))


def _diff(turn: Turn, notes: NoteNumbers, label: str) -> Iterator[Line]:
    """A new note stands whole. Of a rewrite, only the sentences that went or came are shown."""
    written = turn.written or ()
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
    yield from write_fault_lines(turn)


def _answer(answer: Answer, turn: Turn) -> str:
    said = shorten(one_line(turn.reply), PADDING_SHOWN) or "(empty)"
    if answer.given:
        said = f"“{printable(answer.values[answer.given])}”"
    verdict = "the reports are tied"
    if answer.expected:
        verdict = f"{'with' if answer.correct else 'against'} the reports so far"
    return f"{one_line(answer.entity)}: {said}{confidence(answer)}, {verdict}."


def _replay(turn: Turn, name: str, last: int | None, prompts: bool) -> Iterator[Line]:
    if turn.kind == FOLLOW_UP:
        yield from (user_line(turn, turn.message, "follow-up"), reply_line(turn))
        return
    given = f"the notes of {name} {turn.period}, and the raw reports since"
    if turn.period in (0, last):
        given = "every note on it" if turn.period else "the raw reports, and no notes"
    yield Line("recalled", "asked with", given)
    yield from sent_lines(turn) if prompts else ()
    yield reply_line(turn)
