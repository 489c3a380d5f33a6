"""One trial's notes, ranked by Chroma.

A note is embedded and sent to Chroma only when a ranking first needs it. While a store holds no
more than k notes, all of them are recalled, and have no score.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from langchain_core.messages import BaseMessage

from soba_agent.memory.chroma.client import Labels, Request
from soba_agent.memory.chroma.collection import Collection
from soba_agent.memory.chroma.options import ChromaOptions
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.vector_cache import Vector
from soba_agent.records import Recalled

# A search slows as its collection grows, and Chroma frees memory only when a client is closed.
STORES_PER_COLLECTION = 500
ROUNDING = 1e-5  # more than the error in Chroma's similarities, which have single precision


@dataclass(eq=False)
class Note:
    text: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    in_chroma: bool = False
    shared: bool = False  # with another store, so it is never deleted from Chroma


@dataclass(frozen=True)
class ChromaStore:
    """It can reach no notes but those that it lists."""

    collection: Collection
    embedder: Embedder
    labels: Labels  # for people who inspect a kept store
    notes: list[Note] = field(default_factory=list)  # oldest first
    copies: list["ChromaStore"] = field(default_factory=list)

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        texts = [str(message.text) for message in messages]
        self.notes.extend(map(Note, texts))
        return texts

    async def replace(self, old: str, new: str) -> None:
        """Rewrite the oldest note with this text. It keeps its place in the order."""
        place = self._place_of(old)
        note, self.notes[place] = self.notes[place], Note(new)
        await self._discard(note)

    async def delete(self, text: str) -> None:
        """Remove the oldest note with this text, which is the one that a recall would choose."""
        await self._discard(self.notes.pop(self._place_of(text)))

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not k or len(self.notes) <= k:
            return [Recalled(text=note.text) for note in self.notes[:k]]
        self.prefetch(query, k, 0)
        (wanted,) = await self.embedder.vectors([query], query=True)
        found = await self.save(Request(query=wanted, among=[note.id for note in self.notes]))
        scores = np.array([found.get(note.id, np.nan) for note in self.notes])
        ranks = await self._settled(scores, wanted, k)
        best = np.argsort(-ranks, kind="stable")[:k]  # stable: a tie goes to the older note
        return [Recalled(text=self.notes[n].text, score=round(ranks[n], 6)) for n in sorted(best)]

    def prefetch(self, query: str, k: int, writes: int) -> None:
        """Starts to embed what a ranking will need, if each write adds a note."""
        if k and len(self.notes) + writes > k:
            for note in self._unsaved().values():
                self.embedder.request(note.text)
            if len(self.notes) >= k:
                self.embedder.request(query, query=True)

    async def copy(self) -> "ChromaStore":
        for note in self.notes:
            note.shared = True
        self.copies.append(copy := replace(self, notes=list(self.notes)))
        return copy

    async def save(self, search: Request | None = None) -> dict[str, float]:
        """Send Chroma the notes that it does not have yet, and with them any search."""
        new = self._unsaved()
        vectors = await self.embedder.vectors([note.text for note in new.values()])
        rows = [
            (note.id, vector, note.text, {**self.labels, "order": order})
            for (order, note), vector in zip(new.items(), vectors, strict=True)
        ]
        found = await self.collection.request(replace(search or Request(), add=rows))
        for note in new.values():
            note.in_chroma = True
        return found

    def _unsaved(self) -> dict[int, Note]:
        return {order: note for order, note in enumerate(self.notes) if not note.in_chroma}

    async def _settled(self, scores: Vector, wanted: Vector, k: int) -> Vector:
        """Exact scores for the notes that Chroma's search missed, or that tie for last place."""

        async def rescore(places: Sequence[int]) -> None:
            vectors = await self.embedder.vectors([self.notes[n].text for n in places])
            scores[places] = [_cosine(vector, wanted) for vector in vectors]

        await rescore(np.flatnonzero(np.isnan(scores)).tolist())
        first_out, last_in = np.sort(scores)[-k - 1 :][:2]
        if last_in - first_out < ROUNDING:
            await rescore(np.flatnonzero(abs(scores - last_in) < ROUNDING).tolist())
        return scores

    def _place_of(self, text: str) -> int:
        return [note.text for note in self.notes].index(text)

    async def _discard(self, note: Note) -> None:
        if note.in_chroma and not note.shared:
            await self.collection.request(Request(delete=[note.id]))


def _cosine(a: Vector, b: Vector) -> float:
    x, y = a.astype(np.float64), b.astype(np.float64)
    return float((x * y).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1))


@dataclass
class _InUse:
    common: ChromaStore  # the unrelated notes, with which every store starts
    opened: int = 0
    open: int = 0


class ChromaStores:
    """Opens a store for each trial, and now and then a new collection."""

    def __init__(
        self, options: ChromaOptions, embedder: Embedder, unrelated: Sequence[str], folder: Path
    ) -> None:
        self._options, self._embedder, self._folder = options, embedder, folder
        self._unrelated = unrelated
        self._collections: list[_InUse] = []  # the last takes new stores
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        collection = await asyncio.to_thread(Collection, self._options, self._folder)
        common = ChromaStore(collection, self._embedder, {"trial": "all"})
        common.notes.extend(Note(text, shared=True) for text in self._unrelated)
        try:
            await common.save()
        except BaseException:
            await asyncio.to_thread(collection.close)
            raise
        self._collections.append(_InUse(common))

    @asynccontextmanager
    async def open(self, labels: Labels) -> AsyncIterator[ChromaStore]:
        async with self._lock:
            if self._collections[-1].opened >= STORES_PER_COLLECTION and not self._options.keep:
                await self.start()
            for old in [each for each in self._collections[:-1] if not each.open]:
                self._collections.remove(old)
                await asyncio.to_thread(old.common.collection.close)
            used = self._collections[-1]
            used.opened += 1
            used.open += 1
        try:
            yield (
                store := replace(used.common, labels=labels, notes=[*used.common.notes], copies=[])
            )
            for each in (store, *store.copies) if self._options.keep else ():
                await each.save()
        finally:
            used.open -= 1

    def close(self) -> None:
        while self._collections:
            self._collections.pop().common.collection.close()
