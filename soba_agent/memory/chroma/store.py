"""One trial's notes, ranked by Chroma.

A note is embedded and sent to Chroma only when a ranking needs it. While a store holds no more
than k notes, all of them are recalled, and have no score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from langchain_core.messages import BaseMessage

from soba_agent.memory.chroma.client import Note
from soba_agent.memory.chroma.collection import Collection, Request
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.embedding_budget import Payer
from soba_agent.memory.vector_cache import Vector
from soba_agent.records import Recalled

ROUNDING = 1e-5  # more than the error in Chroma's similarities, which have single precision


@dataclass(frozen=True)
class ChromaStore:
    """It can reach no notes but those that it lists."""

    collection: Collection
    embedder: Embedder
    labels: dict[str, str | int]  # for people who inspect a kept store
    notes: list[Note]  # oldest first
    payer: Payer | None  # for a paid embedder

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        texts = [str(message.text) for message in messages]
        await self._splice(len(self.notes), 0, texts)
        return texts

    async def memories(self) -> Sequence[str]:
        return [note.text for note in self.notes]

    async def replace(self, old: str, new: str) -> Sequence[str]:
        """Rewrite the oldest note with this text. It keeps its place in the order."""
        await self._splice([note.text for note in self.notes].index(old), 1, [new])
        return [new]

    async def delete(self, text: str) -> None:
        """Remove the oldest note with this text, which is the one that a recall would choose."""
        await self._splice([note.text for note in self.notes].index(text), 1, [])

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not k or len(self.notes) <= k:
            return [Recalled(text=note.text) for note in self.notes[:k]]
        self.prefetch(query, k)
        (wanted,) = await self.embedder.vectors([query], query=True, payer=self.payer)
        found = await self.collection.request(Request(await self._embedded(), query=wanted))
        # Exact scores for any note that the search missed, and for those that tie for last place.
        scores = np.array([found.get(n.id) or _cosine(n.vector, wanted) for n in self.notes])
        for tied in np.flatnonzero(abs(scores - np.sort(scores)[-k]) < ROUNDING):
            scores[tied] = _cosine(self.notes[tied].vector, wanted)
        best = np.argsort(-scores, kind="stable")[:k]  # stable: a tie goes to the older note
        return [Recalled(text=self.notes[n].text, score=round(scores[n], 6)) for n in sorted(best)]

    def prefetch(self, query: str, k: int) -> None:
        if 0 < k <= len(self.notes):  # with one more note, they must be ranked
            self.embedder.prefetch(query, query=True)
            for note in self.notes:
                if not note.vector.size:
                    self.embedder.prefetch(note.text)

    async def copy(self) -> "ChromaStore":
        return replace(self, notes=list(self.notes))

    async def _splice(self, place: int, removed: int, texts: Sequence[str]) -> None:
        gone = [note.id for note in self.notes[place : place + removed] if note.vector.size]
        new = [Note(text, {**self.labels, "order": n}) for n, text in enumerate(texts, place)]
        self.notes[place : place + removed] = new
        if gone or self.collection.keep:
            kept = await self._embedded() if self.collection.keep else ()
            await self.collection.request(Request(kept, delete=gone))

    async def _embedded(self) -> list[Note]:
        new = [note for note in self.notes if not note.vector.size]
        vectors = await self.embedder.vectors([note.text for note in new], payer=self.payer)
        for note, vector in zip(new, vectors, strict=True):
            note.vector = vector
        return list(self.notes)


def _cosine(a: Vector, b: Vector) -> float:
    x, y = a.astype(np.float64), b.astype(np.float64)
    return float((x * y).sum() / (np.sqrt((x * x).sum() * (y * y).sum()) or 1))
