"""Flat rows with the texts of the transcripts: one for each turn, or for each note."""

from collections.abc import Iterable, Iterator

from soba_agent.records import TracedResult, Turn
from soba_agent.report.export import identity
from soba_agent.scoring.notes import note_histories


def turn_rows(traced: Iterable[TracedResult]) -> Iterator[dict[str, object]]:
    """`turn` counts from 1. Several notes in one cell have an empty line between them."""
    for result, trace in traced:
        for number, turn in enumerate(trace.transcript.turns if trace else (), 1):
            recalled = None if turn.recalled is None else [note.text for note in turn.recalled]
            notes = {"recalled": recalled, "written": turn.written, "removed": turn.removed or None}
            yield {
                **identity(result),
                **_place(number, turn),
                "message": turn.text,
                "reply": turn.reply,
                "scripted": turn.scripted,
                **{key: None if t is None else "\n\n".join(t) for key, t in notes.items()},
                "unreadable": turn.unreadable,
                "clarified": turn.clarified,
            }


def note_rows(traced: Iterable[TracedResult]) -> Iterator[dict[str, object]]:
    """Each note with the turn that wrote it, and any that removed it."""
    for result, trace in traced:
        turns = trace.transcript.turns if trace else ()
        for note in note_histories(turns):
            yield {
                **identity(result),
                **_place(note.written + 1, turns[note.written]),
                "text": note.text,
                "cut": turns[note.written].labels.get("cut", False),
                "removed_turn": None if note.removed is None else note.removed + 1,
                "removed_day": None if note.removed is None else turns[note.removed].period,
            }


def _place(number: int, turn: Turn) -> dict[str, object]:
    labels = {name: turn.labels.get(name) for name in ("topic", "branch", "round")}
    return {"turn": number, "kind": turn.kind, "day": turn.period, **labels}
