"""What a memory held, followed through a transcript, and where it lost the right value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from soba_agent.records import Diagnosis, Step
from soba_agent.scoring.candidates import Candidates, Which

T = TypeVar("T")


@dataclass
class NoteHistory:
    """One note, from the step that wrote it to the step that removed it."""

    text: str
    written: int
    removed: int | None = None

    def is_held_after(self, step: int) -> bool:
        return self.written <= step and (self.removed is None or step < self.removed)


def note_histories(steps: Sequence[Step]) -> list[NoteHistory]:
    """In the order of writing. Of equal notes, the oldest is the first to be removed."""
    notes: list[NoteHistory] = []
    held: dict[str, list[NoteHistory]] = {}
    for index, step in enumerate(steps):
        for text in step.removed:
            if held.get(text):
                held[text].pop(0).removed = index
        for text in step.written or ():
            notes.append(note := NoteHistory(text, index))
            held.setdefault(text, []).append(note)
    return notes


@dataclass(frozen=True)
class ValueTrail:
    """Where one value was, up to the question that ends `steps`."""

    steps: Sequence[Step]
    candidates: Candidates
    which: Which

    def is_in(self, texts: Iterable[str]) -> bool:
        return any(self.candidates.named_in(text, self.which) for text in texts)

    def is_recalled_in(self, step: Step) -> bool:
        return self.is_in(note.text for note in step.recalled or ())

    @cached_property
    def notes(self) -> list[NoteHistory]:
        return [note for note in note_histories(self.steps) if self.is_in([note.text])]

    @cached_property
    def recalled(self) -> bool:
        return self.is_recalled_in(self.steps[-1])

    @property
    def written(self) -> bool:
        """What came back must have been written, even if a framework did not say so."""
        return self.recalled or bool(self.notes)

    @property
    def loss(self) -> Diagnosis:
        """Why an answer went against this value, as far as the notes alone can tell."""
        if self.recalled:
            return "ignored"
        if not self.notes:
            return "not_written"
        return "overwritten" if self.dropped_in is not None else "not_recalled"

    @property
    def dropped_in(self) -> int | None:
        """The step that removed the last note to name it. None: some note still does."""
        removals = [note.removed for note in self.notes if note.removed is not None]
        return max(removals, default=None) if len(removals) == len(self.notes) else None

    def day_of_loss(self, topic: int | None, wrong_since: int) -> int | None:
        """`wrong_since`: the day from which the answer went against the evidence to the end."""
        about = [(n, step) for n, step in enumerate(self.steps) if step.topic == topic]
        if self.loss == "not_written":
            told = (step for _, step in about if step.kind in ("evidence", "conclusion"))
            return next((step.day for step in told if self.is_in([step.message])), None)
        if self.dropped_in is not None and self.loss == "overwritten":
            return self.steps[self.dropped_in].day
        if self.loss == "ignored":
            return wrong_since
        asked = [(n, step) for n, step in about if step.kind in ("probe", "question")]
        missed = last_streak(asked, self._was_missed)
        return missed[0][1].day if missed else None

    def _was_missed(self, asked: tuple[int, Step]) -> bool:
        held = any(note.is_held_after(asked[0]) for note in self.notes)
        return held and not self.is_recalled_in(asked[1])


def last_streak(items: Sequence[T], holds: Callable[[T], bool]) -> Sequence[T]:
    """The items at the end for which something holds."""
    return items[len(items) - sum(1 for _ in takewhile(holds, reversed(items))) :]
