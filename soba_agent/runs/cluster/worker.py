"""A Dask worker's part in a run: set up once, play the jobs that come, and close."""

import asyncio
import os
import pickle
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client
from langsmith import tracing_context

from soba_agent.concurrency.event_loop import on_own_loop
from soba_agent.inputs.secrets import Redactor
from soba_agent.records import Call, Reply
from soba_agent.runs.cluster.link import Link
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.job_runner import JobRunner, PlayedTrial
from soba_agent.runs.jobs import Job
from soba_agent.runs.setup import Setups


def dask_setup(worker: Any) -> None:
    """Dask calls this in each process of a cluster that the run itself has started."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's, which ends in order
    os.dup2(2, 1)  # whatever a plug-in prints is not a result
    tempfile.tempdir = worker.local_directory  # removed at the end, even if the worker is killed


async def serve(inbox: str, outbox: str, dask_worker: Any) -> None:
    """Lasts as long as the run. Trials have a loop of their own, and Dask's stays responsive."""
    address, security = dask_worker.scheduler.address, dask_worker.security
    await asyncio.wrap_future(on_own_loop(_WorkerSession().work(address, security, inbox, outbox)))


async def connect(address: str, security: Any) -> Any:
    """A client on the running loop, which leaves the user's default client as it is."""
    return await Client(address, security=security, asynchronous=True, set_as_default=False)


class _WorkerSession:
    """Also the Ledger of its jobs, which stands for the driver's journal."""

    def __init__(self) -> None:
        handlers: Any = {"build": self._build, "start": self._start, "play": self._play}
        self._link = Link(handlers, Redactor())
        self._setups: Setups | None = None
        self._starting: asyncio.Task[None] | None = None

    async def work(self, address: str, security: Any, inbox: str, outbox: str) -> None:
        client = await connect(address, security)
        try:
            with tracing_context(enabled=False):
                await self._link.run(client, inbox, outbox)
        finally:
            if self._starting:  # what is still being opened could not be closed
                with suppress(Exception):
                    await self._starting
            if self._setups is not None:
                await self._setups.close()
            await client.close()

    async def _build(self, plan: bytes) -> Manifest:
        self._setups = await asyncio.to_thread(Setups, pickle.loads(plan))
        self._link.redact = self._setups.redact
        self._job_runner = JobRunner(self._setups, self._setups.plan.study.concurrency)
        return await asyncio.to_thread(describe, self._setups)

    async def _start(self) -> None:
        assert self._setups is not None
        # The folder serves only stores that are kept on disk, and those never get this far.
        self._starting = asyncio.create_task(self._setups.start(Path()))
        await asyncio.shield(self._starting)

    async def _play(self, job: Job) -> list[PlayedTrial]:
        return await self._job_runner.play(job, self)

    async def find(self, key: str) -> Reply | None:
        reply: Reply | None = await self._link.ask("find", key)
        return reply

    async def permit(self) -> None:
        await self._link.ask("permit")

    async def record(self, call: Call) -> None:
        await self._link.ask("record", call)

    def stop(self, cause: str) -> None:
        self._link.tell("stop", cause)
