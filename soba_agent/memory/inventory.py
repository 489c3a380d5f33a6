"""Keeps track of the notes in a store, which a framework may rewrite or drop without a word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

from soba_agent.memory.profile import EVERYTHING
from soba_agent.memory.store import Store
from soba_agent.records import Recalled


class Listing(Protocol):
    async def memories(self) -> Sequence[str] | None: ...


class Change(NamedTuple):
    written: Sequence[str]
    removed: Sequence[str]


@dataclass
class Inventory:
    store: Listing
    is_listed: bool  # by the store itself. Otherwise it is known only by its writes and recalls
    notes: list[str]
    has_left_out: bool = False  # some recall gave fewer notes than there were
    has_rewritten: bool = False
    _found_by: dict[str, str] = field(default_factory=dict)  # a query that each note came back for

    @classmethod
    async def of(cls, store: Listing) -> Self:
        listed = await store.memories()
        return cls(store, listed is not None, list(listed or ()))

    def recalled(self, query: str, found: Sequence[Recalled]) -> None:
        self.has_left_out |= len(found) < len(self.notes)
        if not self.is_listed:
            self._found_by |= dict.fromkeys(self._among(found), query)

    async def written(self, stored: Sequence[str], deleted: Sequence[str] = ()) -> Change:
        """What a write really changed. `stored` is what the store said that it had stored."""
        if not self.is_listed or (listed := await self.store.memories()) is None:
            self.is_listed = False
            return self._apply(Change(stored, deleted))
        before, self.notes = Counter(self.notes), list(listed)
        after = Counter(self.notes)
        added, removed = after - before, before - after
        again = (Counter(stored) & after) - added  # rewritten in the same words
        self.has_rewritten |= bool(removed)
        return Change([*(added + again).elements()], [*(removed + again).elements()])

    async def search_for_missing(self, store: Store, queries: Sequence[str]) -> Sequence[str]:
        """The notes that a store which cannot list them has dropped.

        A note counts as dropped only if a query that once found it no longer does, whatever k is.
        So a store that merely fails to retrieve is not blamed for that.
        """
        missing = {note: self._found_by[note] for note in self.notes if note in self._found_by}
        for query in dict.fromkeys([*queries, *missing.values()]):
            if query in queries or query in missing.values():
                found = self._among(await store.recall(query, EVERYTHING))
                self._found_by |= dict.fromkeys(found, query)
                missing = {note: by for note, by in missing.items() if note not in found}
        return self._apply(Change((), [note for note in self.notes if note in missing])).removed

    def _among(self, found: Sequence[Recalled]) -> set[str]:
        """A store may add to a note as it recalls it, such as its date."""
        texts = {note.text for note in found}
        return {n for n in self.notes if n in texts or any(n in text for text in texts)}

    def _apply(self, change: Change) -> Change:
        for text in change.removed:
            if text in self.notes:
                self.notes.remove(text)
            self._found_by.pop(text, None)
        self.notes += change.written
        self.has_rewritten |= any(text not in change.written for text in change.removed)
        return change
