"""One Chroma collection, to which the requests of many stores go in batches."""

import asyncio
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from tenacity import Retrying, stop_after_attempt, wait_fixed

from soba_agent.concurrency.threads import Batcher
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import public
from soba_agent.memory.chroma import client
from soba_agent.memory.chroma.options import ChromaOptions
from soba_agent.memory.chroma.process import ChromaProcess

MIN_FREE = 8_000_000  # bytes, without which no write is begun


class Collection:
    """On a server, in `folder` if the notes are kept, or else in a temporary folder."""

    def __init__(self, options: ChromaOptions, folder: Path) -> None:
        self._process, self._name = ChromaProcess.shared(), f"soba-{uuid.uuid4().hex}"
        self._keep, self._failure = options.keep, ""
        self._folder: Path | None = None
        if not options.url:
            self._folder = (
                folder if self._keep else Path(tempfile.gettempdir(), self._name)
            ).absolute()
        self._place = self._folder or public(options.url)
        try:
            if self._folder:
                self._folder.mkdir(0o777 if self._keep else 0o700, parents=True, exist_ok=True)
            self._check_space()
            self._process.call(
                client.create, self._name, self._folder or options.server(), self._keep
            )
        except (OSError, ValueError) as error:
            self._delete_scratch()
            kind = InputError if options.url else RunStopped
            raise kind(f"store: cannot open Chroma at {self._place}. {error}") from None
        self._batcher = Batcher(self._serve)

    async def request(self, request: client.Request) -> dict[str, float]:
        return await asyncio.wrap_future(self._batcher.submit(request))

    def close(self) -> None:
        self._batcher.close(wait=True)
        with suppress(OSError):  # the process or the server has gone
            self._process.call(client.close, self._name, not self._folder and not self._keep)
        self._delete_scratch()

    def _serve(self, requests: list[client.Request]) -> list[dict[str, float]]:
        """A failure stops the run. As errors, only trials that need a ranking would be lost."""
        attempts = stop_after_attempt(1 if self._folder else 3)
        retrying = Retrying(stop=attempts, wait=wait_fixed(1), reraise=True)
        if not self._failure:
            try:
                self._check_space()
                return retrying(self._process.call, client.serve, self._name, requests, self._keep)
            except OSError as error:
                self._failure = f"Chroma failed at {self._place}. {error}"
        raise RunStopped(self._failure)

    def _check_space(self) -> None:
        if self._folder and shutil.disk_usage(self._folder).free < MIN_FREE:
            other = "" if self._keep else ", or set TMPDIR to another folder"
            raise OSError(f"The disk is full. Make room on it{other}.")

    def _delete_scratch(self) -> None:
        if self._folder and not self._keep:
            shutil.rmtree(self._folder, ignore_errors=True)
