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
from soba_agent.runs.cluster_link import SILENCE, Link, LinkLost
from soba_agent.runs.cluster_worker import serve
from soba_agent.runs.folder import Manifest
from soba_agent.runs.jobs import Job
from soba_agent.runs.journal import Journal
from soba_agent.runs.manifest import changes
from soba_agent.runs.player import Played
from soba_agent.secrets import Redactor

POLL = 0.2  # seconds between looks for new workers
PATIENCE = 600.0  # seconds without any worker, after which the run stops
CLOSING = 15.0  # seconds that workers get to close their stores
MOST_LOSSES = 3  # workers that one job may be lost with, since it may be what kills them
log = logging.getLogger("soba_agent")


@dataclass
class _Member:
    link: Link
    ready: bool = False
    trials: int = 0  # in flight


class Crew:
    def __init__(self, client: Any, plan: bytes, manifest: Manifest, journal: Journal) -> None:
        self._client, self._plan, self._manifest, self._journal = client, plan, manifest, journal
        self._members: dict[str, _Member] = {}  # by address: those that set up or play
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
        while self.size < len(self._members) and not self._journal.stopped:
            await asyncio.sleep(POLL / 10)
        with suppress(RunStopped):
            await self._free_member()
        if self._refusal and not self._members:
            raise InputError(self._refusal)

    async def play(self, job: Job) -> list[Played]:
        """A job that is lost with its worker goes to another, where the journal has its calls."""
        for _ in range(MOST_LOSSES):
            member = await self._free_member()
            member.trials += len(job.parts)
            try:
                played: list[Played] = await member.link.ask("play", job)
                return played
            except LinkLost:
                member.ready = False
            finally:
                member.trials -= len(job.parts)
        raise RunStopped(f"{MOST_LOSSES} workers were lost while playing quartet {job.quartet}.")

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ready(self) -> list[_Member]:
        return [member for member in self._members.values() if member.ready]

    def _begin(self, work: Any) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _free_member(self) -> _Member:
        while not self._ready():
            if self._refusal and not self._members:
                self._journal.stop(self._refusal)
            if self._journal.stopped:
                raise RunStopped(self._journal.stopped)
            await asyncio.sleep(POLL / 10)
        self._warn()
        return min(self._ready(), key=lambda member: member.trials)

    def _warn(self) -> None:
        """Only while the run goes on: otherwise the error says the same."""
        for warning in list(self._warnings.values())[self._told :]:
            log.warning("%s", warning)
        self._told = len(self._warnings)

    async def _watch(self) -> None:
        manned, told = time.monotonic(), False
        while not self._journal.stopped:
            await asyncio.sleep(POLL)
            await self._look()
            if self._members:
                manned, told = time.monotonic(), False
            elif time.monotonic() - manned > PATIENCE:
                self._journal.stop(f"The cluster has had no worker for {PATIENCE:g} seconds.")
            elif time.monotonic() - manned > 5 and not told:
                log.warning("The cluster has no worker. Waiting for one to join.")
                told = True

    async def _look(self) -> None:
        try:
            async with asyncio.timeout(SILENCE):
                present = set(await self._client.nthreads())
        except Exception:
            self._journal.stop("The connection to the Dask scheduler is lost.")
            return
        for address in sorted(present - self._known - self._members.keys()):
            self._members[address] = _Member(Link(self._ledger(), Redactor()))
            self._begin(self._employ(address))
        self._known = present

    def _ledger(self) -> dict[str, Any]:
        """All that a worker may ask of the driver."""
        j = self._journal

        async def stop(cause: str) -> None:
            j.stop(cause)

        return {"find": j.find, "permit": j.permit, "record": j.record, "stop": stop}

    async def _employ(self, address: str) -> None:
        """One worker's whole part in the run."""
        member = self._members[address]
        ours, theirs = (f"soba-{uuid.uuid4().hex}" for _ in range(2))
        linked = asyncio.create_task(member.link.run(self._client, ours, theirs))
        serving, was_ready = None, False
        try:
            await self._check_release(address)
            serving = asyncio.create_task(self._on(address, serve, theirs, ours))
            serving.add_done_callback(lambda _: linked.cancel())  # at once, if the worker dies
            await self._set_up(member.link, address)
            member.ready = was_ready = True
            await asyncio.wait([linked])
            self._refusal = None
            self._warnings[address] = f"Worker {address} is lost. Its jobs go to the others."
        except (InputError, RunStopped, LinkLost) as error:
            cause = str(error) or "It was lost while it set up, perhaps for lack of memory."
            self._refusal = f"Worker {address} cannot take part. {cause}"
            self._warnings.setdefault(cause, self._refusal)
        finally:
            del self._members[address]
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
