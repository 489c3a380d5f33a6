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

from soba_agent.errors import InputError, RunStopped
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.shelf import Note, Shelf
from soba_agent.memory.sidecar import Sidecar, SidecarShelf
from soba_agent.records import Input, Recalled
from soba_agent.secrets import public
from soba_agent.threads import Batcher

STORES_PER_SHELF = 500  # Chroma frees memory only when a client is closed


class ChromaOptions(Input):
    keep: bool = False  # leave the notes for inspection: in the run folder, or on the server
    url: str | None = None  # of a Chroma server


class OpenShelf:
    """A shelf in use, to which the requests of many stores go in batches."""

    def __init__(self, options: ChromaOptions, folder: Path) -> None:
        url, kept = options.url, folder if options.keep else None
        try:
            self._shelf = Shelf(url, options.keep) if url else SidecarShelf(kept)
        except RunStopped:
            raise
        except Exception as error:
            where = public(url) or kept or tempfile.gettempdir()
            raise InputError(f"store: cannot open Chroma at {where}. {error}") from error
        self._batcher = Batcher(self._shelf.serve)
        self.opened = self.in_use = 0
        self.unrelated: list[str] = []

    async def request(self, add: Sequence[Note] = (), read: Sequence[str] = ()) -> list[Note]:
        return await asyncio.wrap_future(self._batcher.submit((add, read)))

    def close(self) -> None:
        self._batcher.close(wait=True)
        self._shelf.close()


@dataclass(frozen=True)
class ChromaStore:
    """One trial's notes. It can reach none but those whose ids it holds."""

    shelf: OpenShelf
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
        await self.shelf.request(add=notes)
        self.ids.extend(note.id for note in notes)
        return texts

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not self.ids or not k:
            return []
        notes, (wanted,) = await asyncio.gather(
            self.shelf.request(read=self.ids), self.embedder.vectors([query], query=True)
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
    """Opens a store for each trial, and replaces the shelf now and then to keep memory flat."""

    def __init__(
        self, options: ChromaOptions, embedder: Embedder, unrelated: Sequence[str], folder: Path
    ) -> None:
        self._options, self._embedder, self._folder = options, embedder, folder
        self._unrelated = unrelated
        self._shelves: list[OpenShelf] = []  # the last takes new stores
        self._lock = asyncio.Lock()

    def prepare(self) -> None:
        """Returns at once, and lets Chroma start while something else does."""
        if not self._options.url:
            Sidecar.shared()

    async def start(self) -> None:
        shelf = await asyncio.to_thread(OpenShelf, self._options, self._folder)
        self._shelves.append(shelf)
        if self._unrelated:
            common = ChromaStore(shelf, self._embedder, {"trial": "all"}, shelf.unrelated)
            await common.write([AIMessage(text) for text in self._unrelated])

    @asynccontextmanager
    async def open(self, labels: dict[str, str | int]) -> AsyncIterator[ChromaStore]:
        async with self._lock:
            if self._shelves[-1].opened >= STORES_PER_SHELF and not self._options.keep:
                await self.start()
            for old in [shelf for shelf in self._shelves[:-1] if not shelf.in_use]:
                self._shelves.remove(old)
                await asyncio.to_thread(old.close)
            shelf = self._shelves[-1]
            shelf.opened += 1
            shelf.in_use += 1
        try:
            yield ChromaStore(shelf, self._embedder, labels, list(shelf.unrelated))
        finally:
            shelf.in_use -= 1

    def close(self) -> None:
        while self._shelves:
            self._shelves.pop().close()
