"""The built-in store: notes and their vectors live in Chroma, and are ranked exactly.

Chroma's own search is approximate, and goes wrong when trials hold equal vectors, as the arms
of a quartet do. So a store reads its own notes back by id, and ranks them with NumPy.
"""

import asyncio
import tempfile
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.messages import AIMessage, BaseMessage

from soba_agent.concurrency.threads import Batcher
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import public
from soba_agent.memory.collection import ChromaCollection, Note
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.sidecar import Sidecar, SidecarCollection
from soba_agent.records import Input, Recalled

STORES_PER_COLLECTION = 500  # Chroma frees memory only when a client is closed


class ChromaOptions(Input):
    keep: bool = False  # leave the notes for inspection: in the run folder, or on the server
    url: str | None = None  # of a Chroma server


class BatchedCollection:
    """A collection in use, to which the requests of many stores go in batches."""

    def __init__(self, options: ChromaOptions, folder: Path) -> None:
        url, kept = options.url, folder if options.keep else None
        try:
            self._collection = (
                ChromaCollection(url, options.keep) if url else SidecarCollection(kept)
            )
        except RunStopped:
            raise
        except Exception as error:
            where = public(url) or kept or tempfile.gettempdir()
            raise InputError(f"store: cannot open Chroma at {where}. {error}") from error
        self._batcher = Batcher(self._collection.serve)
        self.opened = self.in_use = 0
        self.unrelated: list[str] = []

    async def request(self, add: Sequence[Note] = (), read: Sequence[str] = ()) -> list[Note]:
        return await asyncio.wrap_future(self._batcher.submit((add, read)))

    def close(self) -> None:
        self._batcher.close(wait=True)
        self._collection.close()


@dataclass(frozen=True)
class ChromaStore:
    """One trial's notes. It can reach none but those whose ids it holds."""

    collection: BatchedCollection
    embedder: Embedder
    labels: dict[str, str | int]
    ids: list[str]  # in the order written

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        texts = [str(message.text) for message in messages]
        notes = [
            Note(uuid.uuid4().hex, text, vector, {**self.labels, "order": len(self.ids) + n})
            for n, (text, vector) in enumerate(
                zip(texts, await self.embedder.vectors(texts), strict=True)
            )
        ]
        await self.collection.request(add=notes)
        self.ids.extend(note.id for note in notes)
        return texts

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not self.ids or not k:
            return []
        notes, (wanted,) = await asyncio.gather(
            self.collection.request(read=self.ids), self.embedder.vectors([query], query=True)
        )
        scores = cosines(np.array([note.vector for note in notes]), wanted)
        best = np.argsort(-scores, kind="stable")[:k]  # stable: a tie goes to the older note
        return [Recalled(text=notes[i].text, score=round(scores[i], 6)) for i in sorted(best)]

    async def copy(self) -> "ChromaStore":
        return replace(self, ids=list(self.ids))  # notes never change, so copies can share them


def cosines(vectors: Any, query: Any) -> Any:
    """Summed row by row, not by a matrix product, so that equal notes get exactly equal scores."""
    vectors, query = vectors.astype(np.float64), query.astype(np.float64)
    lengths = np.sqrt((vectors * vectors).sum(axis=1) * (query * query).sum())
    return (vectors * query).sum(axis=1) / np.where(lengths > 0, lengths, 1)


class ChromaStores:
    """Opens a store for each trial, and now and then a new collection, to keep memory flat."""

    def __init__(
        self, options: ChromaOptions, embedder: Embedder, unrelated: Sequence[str], folder: Path
    ) -> None:
        self._options, self._embedder, self._folder = options, embedder, folder
        self._unrelated = unrelated
        self._collections: list[BatchedCollection] = []  # the last takes new stores
        self._lock = asyncio.Lock()

    def prepare(self) -> None:
        """Returns at once, and lets Chroma start while something else does."""
        if not self._options.url:
            Sidecar.shared()

    async def start(self) -> None:
        collection = await asyncio.to_thread(BatchedCollection, self._options, self._folder)
        self._collections.append(collection)
        if self._unrelated:
            common = ChromaStore(collection, self._embedder, {"trial": "all"}, collection.unrelated)
            await common.write([AIMessage(text) for text in self._unrelated])

    @asynccontextmanager
    async def open(self, labels: dict[str, str | int]) -> AsyncIterator[ChromaStore]:
        async with self._lock:
            if self._collections[-1].opened >= STORES_PER_COLLECTION and not self._options.keep:
                await self.start()
            for old in [
                collection for collection in self._collections[:-1] if not collection.in_use
            ]:
                self._collections.remove(old)
                await asyncio.to_thread(old.close)
            collection = self._collections[-1]
            collection.opened += 1
            collection.in_use += 1
        try:
            yield ChromaStore(collection, self._embedder, labels, list(collection.unrelated))
        finally:
            collection.in_use -= 1

    def close(self) -> None:
        while self._collections:
            self._collections.pop().close()
