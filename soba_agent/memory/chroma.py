"""The built-in store: notes and their vectors live in Chroma, and are ranked exactly.

Chroma's own search is approximate, and goes wrong when trials hold equal vectors, as the arms
of a quartet do. So a store reads its own notes back by id, and ranks them with NumPy.
"""

import asyncio
import ctypes
import shutil
import sys
import tempfile
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from langchain_core.messages import AIMessage, BaseMessage

from soba_agent.errors import InputError
from soba_agent.memory.embedder import Embedder, Vector
from soba_agent.records import Input, Recalled
from soba_agent.secrets import public
from soba_agent.threads import Batcher

STORES_PER_SHELF = 500  # Chroma frees memory only when a client is closed
_MOST_IDS = 4000  # in one request; SQLite limits the number of parameters


class ChromaOptions(Input):
    keep: bool = False  # leave the notes for inspection: in the run folder, or on the server
    url: str | None = None  # of a Chroma server


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    vector: Vector
    labels: dict[str, str | int] = field(default_factory=dict)  # for people; never read back


Request = tuple[Sequence[Note], Sequence[str]]  # notes to add, ids to read


class Shelf:
    """One collection, shared by many stores. A call costs much more than a note, so it batches."""

    def __init__(self, options: ChromaOptions, folder: Path) -> None:
        import chromadb
        from chromadb.config import Settings

        self._options = options
        self._scratch = None if options.keep or options.url else tempfile.mkdtemp(prefix="soba-")
        settings = Settings(anonymized_telemetry=False)
        try:
            if options.url:
                url = urlsplit(options.url)
                secure = url.scheme == "https"
                port = url.port or (443 if secure else 8000)
                self._client: Any = chromadb.HttpClient(
                    url.hostname or "", port, secure, None, settings
                )
            else:
                self._client = chromadb.PersistentClient(self._scratch or folder, settings)
            # The index is never searched, so a scratch collection gets the cheapest there is.
            index = None if options.keep else {"hnsw": {"ef_construction": 2, "max_neighbors": 2}}
            self._collection = self._client.create_collection(
                f"soba-{uuid.uuid4().hex}", configuration=index, embedding_function=None
            )
        except Exception as error:
            where = public(options.url) or self._scratch or folder
            raise InputError(f"store: cannot open Chroma at {where}. {error}") from error
        self._batcher = Batcher(self._serve)
        self.opened = self.in_use = 0
        self.unrelated: list[str] = []

    async def request(self, add: Sequence[Note] = (), read: Sequence[str] = ()) -> list[Note]:
        return await asyncio.wrap_future(self._batcher.submit((add, read)))

    def _serve(self, requests: list[Request]) -> list[list[Note]]:
        notes = [note for add, _ in requests for note in add]
        for part in _parts(notes):
            self._collection.add(
                ids=[note.id for note in part],
                documents=[note.text for note in part],
                embeddings=np.stack([note.vector for note in part]),
                metadatas=[note.labels or None for note in part] if self._options.keep else None,
            )
        found = {}
        for ids in _parts(list({id for _, read in requests for id in read})):
            got = self._collection.get(ids=ids, include=["documents", "embeddings"])
            for id, text, vector in zip(
                got["ids"], got["documents"], got["embeddings"], strict=True
            ):
                found[id] = Note(id, text, vector)
        return [[found[id] for id in read] for _, read in requests]

    def close(self) -> None:
        self._batcher.close(wait=True)
        try:
            if self._options.url and not self._options.keep:
                self._client.delete_collection(self._collection.name)
        finally:
            self._client.close()
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
            _give_memory_back()


def _give_memory_back() -> None:
    """Otherwise glibc keeps what Chroma's threads have freed, a few MB for each shelf."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _parts(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + _MOST_IDS] for start in range(0, len(items), _MOST_IDS)]


@dataclass(frozen=True)
class ChromaStore:
    """One trial's notes. It can reach none but those whose ids it holds."""

    shelf: Shelf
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
        self._shelves: list[Shelf] = []  # the last takes new stores
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        shelf = await asyncio.to_thread(Shelf, self._options, self._folder)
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
