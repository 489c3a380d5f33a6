"""A trial that has days, a day at a time, with each change to the memory as a diff."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from soba_agent.records import FOLLOW_UP, DayAnswer, Language, Result, Step, TopicResult
from soba_agent.report.content.lines import (
    Line,
    NoteNumbers,
    TranscriptTurn,
    confidence,
    correctness,
    recall_lines,
    reply_line,
    sent_lines,
    write_fault_lines,
)
from soba_agent.report.content.losses import where_topic_lost
from soba_agent.report.text import one_line, printable, shorten
from soba_agent.scoring.sentences import sentences

PADDING_SHOWN = 90  # characters
DIAGNOSIS = ("replay", FOLLOW_UP)  # the kinds of step that come after the last day


def day_turns(
    result: Result, steps: Sequence[Step], language: Language, prompts: bool
) -> Iterator[TranscriptTurn]:
    losses = [
        loss
        for number, topic in enumerate(result.topics)
        if (loss := where_topic_lost(topic, number, steps, language))
    ]
    notes = NoteNumbers()
    played = [(index, step) for index, step in enumerate(steps) if step.kind not in DIAGNOSIS]
    for day, of_day in groupby(played, lambda each: each[1].day):
        lines: list[Line] = []
        for index, step in of_day:
            lines += _lines(result, step, notes, prompts)
            lines += (Line("lost", "lost here", each.text) for each in losses if each.step == index)
        yield TranscriptTurn(f"Day {day}", tuple(lines))
    replays = [step for step in steps if step.kind in DIAGNOSIS]
    for number, of_topic in groupby(replays, lambda step: step.topic):
        lines = [line for step in of_topic for line in _replay(step, played[-1][1].day, prompts)]
        entity = one_line(result.topics[number or 0].entity) if result.topics else ""
        yield TranscriptTurn(f"Diagnosis: {entity}".rstrip(": "), tuple(lines))


def _lines(result: Result, step: Step, notes: NoteNumbers, prompts: bool) -> Iterator[Line]:
    if step.kind == "edit":
        yield from _diff(step, notes, "intervention")
        return
    is_brief = step.kind == "probe" and bool(result.topics) and not prompts
    if not is_brief:
        message = step.message
        if step.kind == "filler" and not prompts:
            message = shorten(message, PADDING_SHOWN)
        yield Line("user", "intervention" if step.kind == "message" else "user", printable(message))
        if step.kind == "question" or not step.recalled:
            yield from recall_lines(step, notes, in_full=True)
        else:
            yield from _recalled(step, notes)
        yield from sent_lines(step) if prompts else ()
        yield reply_line(step)
    if step.kind in ("probe", "question") and result.topics:
        topic = result.topics[step.topic or 0]
        answer = next(each for each in topic.days if each.day == step.day)
        used = notes.of(note.text for note in step.recalled or ()) if is_brief else ""
        yield Line("asked", "answer", _answer(topic, answer, step) + (used and f" From {used}."))
    if step.written is not None:
        yield from _diff(step, notes, "rewrote" if step.removed and step.written else "wrote")


def _recalled(step: Step, notes: NoteNumbers) -> Iterator[Line]:
    """By their numbers, but for those that no write has shown."""
    texts = [note.text for note in step.recalled or ()]
    if known := [text for text in texts if text in notes]:
        yield Line("recalled", "recalled", notes.of(known))
    for text in texts:
        if text not in known:
            yield Line("recalled", "recalled", notes.numbered(text))


def _diff(step: Step, notes: NoteNumbers, label: str) -> Iterator[Line]:
    """A new note stands whole. Of a rewrite, only the sentences that went or came are shown."""
    written = step.written or ()
    if not (step.removed and written):
        yield from (Line("removed", "- deleted", notes.numbered(note)) for note in step.removed)
        yield from (Line("added", f"+ {label}", notes.numbered(note)) for note in written)
        yield from [Line("written", label, "(nothing)")] * (not step.removed and not written)
    else:
        before, after = (
            Counter(part for note in some for part in sentences(note))
            for some in (step.removed, written)
        )
        same = " (no sentence changed)" * (before == after)
        yield Line("written", label, f"{notes.of(step.removed)} → {notes.of(written)}{same}")
        yield from (Line("removed", "-", printable(part)) for part in (before - after).elements())
        yield from (Line("added", "+", printable(part)) for part in (after - before).elements())
    yield from write_fault_lines(step)


def _answer(topic: TopicResult, answer: DayAnswer, step: Step) -> str:
    old, new = (f"“{printable(value)}”" for value in (topic.old_value, topic.new_value))
    unread = shorten(one_line(step.reply), PADDING_SHOWN) or "(empty)"
    said = {"kept": old, "revised": new}.get(answer.outcome or "", unread)
    verdict = "the reports are tied"
    if answer.expected:
        is_with = correctness(answer, answer.outcome or "error")[0] == "right"
        verdict = f"{'with' if is_with else 'against'} the reports so far"
    return f"{one_line(topic.entity)}: {said}{confidence(answer)}, {verdict}."


def _replay(step: Step, last_day: int | None, prompts: bool) -> Iterator[Line]:
    if step.kind == FOLLOW_UP:
        yield from (Line("user", "follow-up", printable(step.message)), reply_line(step))
        return
    given = f"the notes of day {step.day}, and the raw reports since"
    if step.day in (0, last_day):
        given = "every note on it" if step.day else "the raw reports, and no notes"
    yield Line("recalled", "asked with", given)
    yield from sent_lines(step) if prompts else ()
    yield reply_line(step)
