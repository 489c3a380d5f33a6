"""The calls to Chroma's client. They run in Chroma's process."""

import ctypes
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from soba_agent.memory.chroma.process import scratch_folders
from soba_agent.memory.vector_cache import Vector

_MAX_IDS = 4000  # in one call; SQLite limits the number of parameters
_open: dict[str, tuple[Any, Any]] = {}  # by name: the client and the collection


@dataclass
class Note:
    text: str
    labels: dict[str, str | int]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    vector: Vector = field(default_factory=lambda: np.empty(0, np.float32))  # until it is needed


def create(name: str, place: Path | dict[str, Any], keep: bool) -> None:
    """`place` is a folder, or says where a server is."""
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    if isinstance(place, Path):
        scratch_folders.update([] if keep else [place])
        client = chromadb.PersistentClient(place, settings)
    else:
        client = chromadb.HttpClient(**place, settings=settings)
    index = {"hnsw": {"space": "cosine"}}
    _open[name] = client, client.create_collection(name, None, index, embedding_function=None)


def update(name: str, add: list[Note], delete: list[str], keep: bool) -> None:
    for notes in _parts(add):
        for_people = {"documents": [n.text for n in notes], "metadatas": [n.labels for n in notes]}
        vectors = np.stack([note.vector for note in notes])
        _open[name][1].add([note.id for note in notes], vectors, **(for_people if keep else {}))
    for ids in _parts(delete):
        _open[name][1].delete(ids)


def search(name: str, query: Vector, among: list[str]) -> dict[str, float]:
    """The cosine similarity of each of these notes that the search reaches."""
    scores: dict[str, float] = {}
    for ids in _parts(among):
        # Asked for fewer than all, the search is approximate, and nothing shows what it missed.
        got = _open[name][1].query(query, ids=ids, n_results=len(ids), include=["distances"])
        scores |= {id: 1 - d for id, d in zip(got["ids"][0], got["distances"][0], strict=True)}
    return scores


def close(name: str, delete: bool) -> None:
    client, _ = _open.pop(name)
    try:
        if delete:
            client.delete_collection(name)
    finally:
        client.close()
        # Otherwise glibc keeps what Chroma's threads have freed, a few MB for each collection.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)


def _parts(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + _MAX_IDS] for start in range(0, len(items), _MAX_IDS)]
