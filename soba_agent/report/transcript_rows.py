"""Flat rows with the texts of the transcripts: one for each turn, or for each note."""

from collections.abc import Iterable, Iterator

from soba_agent.records import Step, TracedResult
from soba_agent.report.export import identity
from soba_agent.scoring.notes import note_histories


def turn_rows(traced: Iterable[TracedResult]) -> Iterator[dict[str, object]]:
    """`turn` counts from 1. Several notes in one cell have an empty line between them."""
    for result, trace in traced:
        for number, step in enumerate(trace.steps if trace else (), 1):
            recalled = None if step.recalled is None else [note.text for note in step.recalled]
            notes = {"recalled": recalled, "written": step.written, "removed": step.removed or None}
            yield {
                **identity(result),
                **_place(number, step),
                "message": step.message,
                "reply": step.reply,
                "scripted": step.scripted,
                **{key: None if t is None else "\n\n".join(t) for key, t in notes.items()},
                "unreadable": step.unreadable,
            }


def note_rows(traced: Iterable[TracedResult]) -> Iterator[dict[str, object]]:
    """Each note with the turn that wrote it, and any that removed it."""
    for result, trace in traced:
        steps = trace.steps if trace else ()
        for note in note_histories(steps):
            yield {
                **identity(result),
                **_place(note.written + 1, steps[note.written]),
                "text": note.text,
                "cut": steps[note.written].cut,
                "removed_turn": None if note.removed is None else note.removed + 1,
                "removed_day": None if note.removed is None else steps[note.removed].day,
            }


def _place(number: int, step: Step) -> dict[str, object]:
    fields = "kind", "day", "topic", "branch", "round"
    return {"turn": number, **{name: getattr(step, name) for name in fields}}
