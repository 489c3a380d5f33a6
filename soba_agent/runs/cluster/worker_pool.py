"""The driver's view of a cluster: which workers can play, and which plays what.

Jobs are not Dask tasks. A task holds a thread, where a job mostly waits for a model, and Dask
would run it on any worker, where only those that have proved to be set up alike may contribute.
"""

import asyncio
import logging
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.runs.cluster.link import SILENCE, Link, LinkLost
from soba_agent.runs.cluster.worker import serve
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.resuming import changes
from soba_agent.runs.job_runner import PlayedTrial
from soba_agent.runs.jobs import Job

POLL = 0.2  # seconds between looks for new workers
PATIENCE = 600.0  # seconds without any worker, after which the run stops
CLOSING = 15.0  # seconds that workers get to close their stores
MAX_LOSSES = 3  # workers that one job may be lost with, since it may be what kills them
log = logging.getLogger("soba_agent")


@dataclass
class _PoolWorker:
    link: Link
    ready: bool = False
    trials: int = 0  # in flight


class WorkerPool:
    def __init__(self, client: Any, plan: bytes, manifest: Manifest, journal: Journal) -> None:
        self._client, self._plan, self._manifest, self._journal = client, plan, manifest, journal
        self._workers: dict[str, _PoolWorker] = {}  # by address: those that set up or play
        self._known: set[str] = set()  # those too that were turned down
        self._tasks: set[asyncio.Task[None]] = set()
        self._refusal: str | None = None  # why the last worker to leave could not be used
        self._warnings: dict[str, str] = {}  # by cause, so that each is told once
        self._told = 0

    @property
    def size(self) -> int:
        return len(self._ready())

    async def gather(self) -> None:
        """Wait until the workers that are there have set up. It is bad input if none can."""
        await self._look()
        self._begin(self._watch())
        while self.size < len(self._workers) and not self._journal.stopped:
            await asyncio.sleep(POLL / 10)
        with suppress(RunStopped):
            await self._free_worker()
        if self._refusal and not self._workers:
            raise InputError(self._refusal)

    async def play(self, job: Job) -> list[PlayedTrial]:
        """A job that is lost with its worker goes to another, where the journal has its calls."""
        for _ in range(MAX_LOSSES):
            worker = await self._free_worker()
            worker.trials += len(job.parts)
            try:
                played: list[PlayedTrial] = await worker.link.ask("play", job)
                return played
            except LinkLost:
                worker.ready = False
            finally:
                worker.trials -= len(job.parts)
        raise RunStopped(f"{MAX_LOSSES} workers were lost while playing quartet {job.quartet}.")

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ready(self) -> list[_PoolWorker]:
        return [worker for worker in self._workers.values() if worker.ready]

    def _begin(self, work: Any) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _free_worker(self) -> _PoolWorker:
        while not self._ready():
            if self._refusal and not self._workers:
                self._journal.stop(self._refusal)
            if self._journal.stopped:
                raise RunStopped(self._journal.stopped)
            await asyncio.sleep(POLL / 10)
        self._warn()
        return min(self._ready(), key=lambda worker: worker.trials)

    def _warn(self) -> None:
        """Only while the run goes on: otherwise the error says the same."""
        for warning in list(self._warnings.values())[self._told :]:
            log.warning("%s", warning)
        self._told = len(self._warnings)

    async def _watch(self) -> None:
        staffed_at, told = time.monotonic(), False
        while not self._journal.stopped:
            await asyncio.sleep(POLL)
            await self._look()
            if self._workers:
                staffed_at, told = time.monotonic(), False
            elif time.monotonic() - staffed_at > PATIENCE:
                self._journal.stop(f"The cluster has had no worker for {PATIENCE:g} seconds.")
            elif time.monotonic() - staffed_at > 5 and not told:
                log.warning("The cluster has no worker. Waiting for one to join.")
                told = True

    async def _look(self) -> None:
        try:
            async with asyncio.timeout(SILENCE):
                present = set(await self._client.nthreads())
        except Exception:
            self._journal.stop("The connection to the Dask scheduler is lost.")
            return
        for address in sorted(present - self._known - self._workers.keys()):
            self._workers[address] = _PoolWorker(Link(self._ledger(), Redactor()))
            self._begin(self._serve_worker(address))
        self._known = present

    def _ledger(self) -> dict[str, Any]:
        """All that a worker may ask of the driver."""
        j = self._journal

        async def stop(cause: str) -> None:
            j.stop(cause)

        return {"find": j.find, "permit": j.permit, "record": j.record, "stop": stop}

    async def _serve_worker(self, address: str) -> None:
        """One worker's whole part in the run."""
        worker = self._workers[address]
        ours, theirs = (f"soba-{uuid.uuid4().hex}" for _ in range(2))
        linked = asyncio.create_task(worker.link.run(self._client, ours, theirs))
        serving, was_ready = None, False
        try:
            await self._check_release(address)
            serving = asyncio.create_task(self._on(address, serve, theirs, ours))
            serving.add_done_callback(lambda _: linked.cancel())  # at once, if the worker dies
            await self._set_up(worker.link, address)
            worker.ready = was_ready = True
            await asyncio.wait([linked])
            self._refusal = None
            self._warnings[address] = f"Worker {address} is lost. Its jobs go to the others."
        except (InputError, RunStopped, LinkLost) as error:
            cause = str(error) or "It was lost while it set up, perhaps for lack of memory."
            self._refusal = f"Worker {address} cannot take part. {cause}"
            self._warnings.setdefault(cause, self._refusal)
        finally:
            del self._workers[address]
            linked.cancel()
            await asyncio.gather(linked, return_exceptions=True)
            if serving:
                with suppress(TimeoutError):
                    if await asyncio.wait_for(serving, CLOSING) is None and was_ready:
                        self._known.discard(address)  # only its link broke, so it may come back

    async def _on(self, address: str, function: Any, *args: str) -> Any:
        """What a function returns on a worker, or the error."""
        try:
            return (await self._client.run(function, *args, workers=[address]))[address]
        except Exception as error:
            return error

    async def _check_release(self, address: str) -> None:
        """With a function that any worker has, since ours may be missing there."""
        ours = metadata.version("soba-agent")
        theirs = await self._on(address, metadata.version, "soba-agent")
        if isinstance(theirs, Exception) and not isinstance(theirs, ImportError):
            raise LinkLost
        if theirs != ours:
            has = theirs if isinstance(theirs, str) else "none"
            raise InputError(f"It needs soba-agent {ours}, as here, and has {has}.")

    async def _set_up(self, link: Link, address: str) -> None:
        ours = self._manifest
        theirs: Manifest = await link.ask("build", self._plan)
        if difference := next(changes("", ours.identity, theirs.identity), None):
            raise InputError(
                f"Its files or its environment would change the answers: {difference}. "
                "Give it the same as here."
            )
        for package, version in theirs.versions.items():
            if (here := ours.versions.get(package, version)) != version:
                warning = f"Worker {address} has {package} {version}, and run.json says {here}."
                self._warnings.setdefault(f"{package} {version}", warning)
        await link.ask("start")
