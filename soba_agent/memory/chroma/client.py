"""The calls to Chroma's client. They run in Chroma's process."""

import ctypes
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soba_agent.memory.chroma.process import scratch_folders

Labels = dict[str, str | int]
_MAX_IDS = 4000  # in one call; SQLite limits the number of parameters
_open: dict[str, tuple[Any, Any]] = {}  # by name: the client and the collection


@dataclass(frozen=True)
class Request:
    add: Sequence[tuple[str, NDArray[np.float32], str, Labels]] = ()  # id, vector, text, labels
    delete: Sequence[str] = ()
    query: NDArray[np.float32] | None = None
    among: Sequence[str] = ()  # the ids of the notes to rank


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


def serve(name: str, requests: list[Request], keep: bool) -> list[dict[str, float]]:
    """For each request, the cosine similarity of every note that the search reached.

    The writes go together, since a call to Chroma costs much more than a note.
    """
    collection = _open[name][1]
    for notes in _parts([note for request in requests for note in request.add]):
        ids, vectors, texts, labels = map(list, zip(*notes, strict=True))
        for_people = {"documents": texts, "metadatas": labels} if keep else {}
        collection.add(ids, np.stack(vectors), **for_people)
    for ids in _parts([id for request in requests for id in request.delete]):
        collection.delete(ids)
    scores: list[dict[str, float]] = [{} for _ in requests]
    for request, found in zip(requests, scores, strict=True):
        for ids in _parts(request.among):
            # Asked for fewer than all, the search is approximate, and nothing shows what it missed.
            got = collection.query(
                request.query, ids=ids, n_results=len(ids), include=["distances"]
            )
            found |= {id: 1 - d for id, d in zip(got["ids"][0], got["distances"][0], strict=True)}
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


def _parts(items: Sequence[Any]) -> list[list[Any]]:
    return [list(items[start : start + _MAX_IDS]) for start in range(0, len(items), _MAX_IDS)]
