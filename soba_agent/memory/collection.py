"""One Chroma collection that holds the notes of many stores."""

import ctypes
import shutil
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

_MAX_IDS = 4000  # in one request; SQLite limits the number of parameters


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    vector: NDArray[np.float32]
    labels: dict[str, str | int] = field(default_factory=dict)  # for people; never read back


Request = tuple[Sequence[Note], Sequence[str]]  # notes to add, ids to read


class ChromaCollection:
    def __init__(self, place: Path | str, keep: bool) -> None:
        """`place` is a folder, which is deleted unless it is kept, or a server's URL."""
        import chromadb
        from chromadb.config import Settings

        self._place, self._keep = place, keep
        settings = Settings(anonymized_telemetry=False)
        if isinstance(place, str):
            parts = urlsplit(place)
            secure = parts.scheme == "https"
            host, port = parts.hostname or "", parts.port or (443 if secure else 8000)
            self._client: Any = chromadb.HttpClient(host, port, secure, None, settings)
        else:
            self._client = chromadb.PersistentClient(place, settings)
        # The index is never searched, so a scratch collection gets the cheapest there is.
        index = None if keep else {"hnsw": {"ef_construction": 2, "max_neighbors": 2}}
        self._collection = self._client.create_collection(
            f"soba-{uuid.uuid4().hex}", configuration=index, embedding_function=None
        )

    def serve(self, requests: list[Request]) -> list[list[Note]]:
        """All at once, since a call to Chroma costs much more than a note."""
        notes = [note for add, _ in requests for note in add]
        for part in _parts(notes):
            self._collection.add(
                ids=[note.id for note in part],
                documents=[note.text for note in part],
                embeddings=np.stack([note.vector for note in part]),
                metadatas=[note.labels or None for note in part] if self._keep else None,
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
        try:
            if isinstance(self._place, str) and not self._keep:
                self._client.delete_collection(self._collection.name)
        finally:
            self._client.close()
            if isinstance(self._place, Path) and not self._keep:
                shutil.rmtree(self._place, ignore_errors=True)
            _give_memory_back()


def _give_memory_back() -> None:
    """Otherwise glibc keeps what Chroma's threads have freed, a few MB for each collection."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _parts(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + _MAX_IDS] for start in range(0, len(items), _MAX_IDS)]
