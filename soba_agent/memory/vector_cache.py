"""Vectors on disk, so that a later run need not embed a text again. No text is stored."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_dir

from soba_agent.hashing import digest

Vector = NDArray[np.float32]
PROBE = "Is the Zürich office's 2026 budget still 4,150 euros? I think so."
_SAME_MODEL = (
    0.005  # how far a service's vectors for one text may differ, as a share of their length
)
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, data BLOB, checksum INTEGER);
CREATE TRIGGER IF NOT EXISTS keep_the_newest AFTER INSERT ON vectors
BEGIN DELETE FROM vectors WHERE rowid <= new.rowid - 200000; END;
"""


class VectorCache:
    """If the file cannot be used, there is one warning, and vectors are computed as without it."""

    def __init__(self, identity: object, probe: Vector) -> None:
        """`probe` is today's vector for PROBE. It shows when a name stands for another model."""
        folder = os.getenv("SOBA_CACHE_DIR", user_cache_dir("soba-agent"))
        self._path = Path(folder, "vectors.sqlite").expanduser().absolute() if folder else None
        self._model = digest(identity)
        known = self.get([None]).get(None, probe[:0])
        tolerance = _SAME_MODEL * np.linalg.norm(probe)
        if known.shape != probe.shape or np.linalg.norm(known - probe) > tolerance:
            self.put({None: (known := probe)})
        self._model = digest(identity, known.tolist())

    def get(self, requests: Sequence[Any]) -> dict[Any, Vector]:
        keys = {self._key(request): request for request in requests}
        rows = self._execute("SELECT * FROM vectors WHERE key = ?", [(key,) for key in keys])
        return {
            keys[key]: np.frombuffer(data, "<f4")
            for key, data, checksum in rows
            if checksum == zlib.crc32(key.encode() + data)  # a power cut can tear a write
        }

    def put(self, vectors: Mapping[Any, Vector]) -> None:
        packed = {self._key(request): v.astype("<f4").tobytes() for request, v in vectors.items()}
        rows = [(key, data, zlib.crc32(key.encode() + data)) for key, data in packed.items()]
        self._execute("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _key(self, request: object) -> str:
        return digest(self._model, request, length=32)

    def _execute(self, statement: str, arguments: Sequence[Sequence[object]]) -> list[Any]:
        """With a connection of its own, since several threads and processes share the file."""
        if not (path := self._path) or not arguments:
            return []
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=20)) as database, database:
                database.executescript(_SCHEMA)
                return [row for each in arguments for row in database.execute(statement, each)]
        except (OSError, sqlite3.Error) as error:
            self._path = None
            logging.getLogger("soba_agent").warning(
                "Vectors are not kept in %s (%s). Delete it, or set SOBA_CACHE_DIR.", path, error
            )
            return []
