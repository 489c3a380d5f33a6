"""The Chroma collection of many stores. It is sent a note when a request first names it."""

import asyncio
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from soba_agent.concurrency.threads import Batcher
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import public
from soba_agent.memory.chroma import client
from soba_agent.memory.chroma.options import ChromaOptions
from soba_agent.memory.chroma.process import ChromaProcess
from soba_agent.memory.vector_cache import Vector
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.faults import Fault
from soba_agent.models.retries import retried

MIN_FREE = 8_000_000  # bytes, without which no write is begun
# Then it starts afresh: a search slows as it grows, and only a closed client frees its memory.
STORES_PER_COLLECTION = 500
MAX_DELETED = 300  # likewise, since deleted notes stay in the index and slow its search


@dataclass(frozen=True)
class Request:
    notes: Sequence[client.Note]
    delete: Sequence[str] = ()
    query: Vector | None = None


class Collection:
    """On a server, in `folder` if the notes are kept, or else in a temporary folder."""

    def __init__(self, options: ChromaOptions, folder: Path) -> None:
        self._process, self._name = ChromaProcess.shared(), f"soba-{uuid.uuid4().hex}"
        self._options, self.keep, self._failure = options, options.keep, ""
        folder = folder if self.keep else Path(tempfile.gettempdir(), self._name)
        self._folder = None if options.url else folder.absolute()
        self._place = self._folder or public(options.url)
        try:
            self._create()
        except (OSError, ValueError) as error:
            self._drop()
            kind = InputError if options.url else RunStopped
            raise kind(f"store: cannot open Chroma at {self._place}. {error}") from None
        self._batcher = Batcher(self._serve)

    async def request(self, request: Request) -> dict[str, float]:
        """Returns the notes' similarity to the query, by id."""
        return await asyncio.wrap_future(self._batcher.submit(request))

    def close(self) -> None:
        self._batcher.close(wait=True)
        self._drop()

    def _create(self) -> None:
        self._held: set[str] = set()
        self._deleted = 0
        if self._folder:
            self._folder.mkdir(0o777 if self.keep else 0o700, parents=True, exist_ok=True)
        self._check_space()
        place = self._folder or self._options.server()
        self._process.call(client.create, self._name, place, self.keep)
        self.stores = 0  # that have been opened on it

    def _drop(self) -> None:
        with suppress(OSError):  # the process or the server has gone
            self._process.call(client.close, self._name, not self._folder and not self.keep)
        if self._folder and not self.keep:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _serve(self, requests: list[Request]) -> list[dict[str, float]]:
        """A failure stops the run. As errors, only trials that need a ranking would be lost."""

        async def once() -> list[dict[str, float]]:
            try:
                return self._do(requests)
            except OSError as error:
                raise Fault("transient", str(error), retry_after=1) from None

        try:
            if self._folder and not self._failure:  # only a server is worth another try
                return self._do(requests)
            if not self._failure:
                return asyncio.run(retried(once, 2, CircuitBreaker()))
        except (Fault, OSError) as fault:
            self._failure = f"Chroma failed at {self._place}. {fault}"
        raise RunStopped(self._failure)

    def _do(self, requests: list[Request]) -> list[dict[str, float]]:
        mostly_deleted = self._deleted > max(MAX_DELETED, len(self._held))
        if (self.stores > STORES_PER_COLLECTION or mostly_deleted) and not self.keep:
            self._drop()
            self._create()
        self._check_space()
        call, name = self._process.call, self._name
        # The writes go together, since a call to Chroma costs much more than a note.
        named = {note.id: note for request in requests for note in request.notes}
        gone = {id for request in requests for id in request.delete} & self._held - named.keys()
        new = [note for id, note in named.items() if id not in self._held]
        call(client.update, name, new, list(gone), self.keep)
        self._held.update(named)
        self._held -= gone
        self._deleted += len(gone)
        return [
            {} if r.query is None else call(client.search, name, r.query, [n.id for n in r.notes])
            for r in requests
        ]

    def _check_space(self) -> None:
        if self._folder and shutil.disk_usage(self._folder).free < MIN_FREE:
            other = "" if self.keep else ", or set TMPDIR to another folder"
            raise OSError(f"The disk is full. Make room on it{other}.")
