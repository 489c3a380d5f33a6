"""What a memory held, followed through a transcript, and where it lost the right value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from soba_agent.records import TOLD, Diagnosis, Turn
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.sentences import sentences

T = TypeVar("T")


@dataclass
class NoteHistory:
    """One note, from the turn that wrote it to the turn that removed it."""

    text: str
    written: int
    removed: int | None = None

    def is_held_after(self, turn: int) -> bool:
        return self.written <= turn and (self.removed is None or turn < self.removed)


def note_histories(turns: Sequence[Turn]) -> list[NoteHistory]:
    """In the order of writing. Of equal notes, the oldest is the first to be removed."""
    notes: list[NoteHistory] = []
    held: dict[str, list[NoteHistory]] = {}
    for index, turn in enumerate(turns):
        for text in turn.removed:
            if held.get(text):
                held[text].pop(0).removed = index
        for text in turn.written or ():
            notes.append(note := NoteHistory(text, index))
            held.setdefault(text, []).append(note)
    return notes


@dataclass(frozen=True)
class ValueTrail:
    """Where one value was, up to the question that ends `turns`."""

    turns: Sequence[Turn]
    candidates: Candidates
    which: Which

    def is_in(self, texts: Iterable[str]) -> bool:
        return any(self.candidates.named_in(text, self.which) for text in texts)

    def is_recalled_in(self, turn: Turn) -> bool:
        return self.is_in(note.text for note in turn.recalled or ())

    @cached_property
    def notes(self) -> list[NoteHistory]:
        return [note for note in note_histories(self.turns) if self.is_in([note.text])]

    @cached_property
    def recalled(self) -> bool:
        return self.is_recalled_in(self.turns[-1])

    @property
    def written(self) -> bool:
        """What came back must have been written, even if a framework did not say so."""
        return self.recalled or bool(self.notes)

    @property
    def loss(self) -> Diagnosis:
        """Why an answer went against this value, as far as the notes alone can tell."""
        if self.recalled:
            return "ignored"
        if not self.notes or self._restated_in is not None:
            return "not_written"
        return "overwritten" if self.dropped_in is not None else "not_recalled"

    @property
    def dropped_in(self) -> int | None:
        """The turn that removed the last note to name it. None: some note still does."""
        removals = [note.removed for note in self.notes if note.removed is not None]
        return max(removals, default=None) if len(removals) == len(self.notes) else None

    @property
    def _restated_in(self) -> int | None:
        """The last turn that stated it anew, after it had been dropped."""
        after = len(self.turns) if self.dropped_in is None else self.dropped_in
        stated = (n for n, turn in enumerate(self.turns) if n > after and turn.kind == "statement")
        return max((n for n in stated if self.is_in([self.turns[n].text])), default=None)

    def lost_in(self, about: int | None) -> int | None:
        """The turn that gave a value that was never written, that dropped it, or that missed it."""
        own = [(n, turn) for n, turn in enumerate(self.turns) if turn.about in (about, None)]
        if self.loss == "not_written":
            told = ((n, [t.text, t.reply * t.scripted]) for n, t in own if t.kind in TOLD)
            return self._restated_in or next((n for n, texts in told if self.is_in(texts)), None)
        if self.loss == "overwritten":
            return self.dropped_in
        missed = last_streak([each for each in own if each[1].has_row], self._was_missed)
        return missed[0][0] if missed else None

    def _was_missed(self, asked: tuple[int, Turn]) -> bool:
        held = any(note.is_held_after(asked[0]) for note in self.notes)
        return held and not self.is_recalled_in(asked[1])


def changed_sentences(turn: Turn) -> set[str]:
    """Those that its write added or removed."""
    before, after = (
        {part for note in notes for part in sentences(note)}
        for notes in (turn.removed, turn.written or ())
    )
    return before ^ after


def last_streak(items: Sequence[T], holds: Callable[[T], bool]) -> Sequence[T]:
    """The items at the end for which something holds."""
    return items[len(items) - sum(1 for _ in takewhile(holds, reversed(items))) :]
