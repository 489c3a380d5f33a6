"""A Dask worker's part in a run: set up once, play the jobs that come, and close."""

import asyncio
import os
import pickle
import signal
import tempfile
from collections.abc import Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakSet

from soba_agent.concurrency.event_loop import on_own_loop
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.records import Call
from soba_agent.runs.cluster.dask_plugins import handler
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.resuming import changes, describe
from soba_agent.runs.job_runner import JobRunner
from soba_agent.runs.jobs import Job
from soba_agent.runs.setups import Setups


def dask_setup(worker: Any) -> None:
    """Dask calls this in each process of a cluster that the run itself has started."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's, which ends in order
    os.dup2(2, 1)  # whatever a plug-in prints is not a result
    tempfile.tempdir = worker.local_directory  # removed at the end, even if the worker is killed


class WorkerSession:
    """Trials have an event loop of their own, so that Dask's stays responsive."""

    def __init__(self, run: str, worker: Any) -> None:
        self._run, self._worker, self._dask_loop = run, worker, asyncio.get_running_loop()
        self._setups: Setups | None = None
        self._playing: WeakSet[Any] = WeakSet()

    async def start(self, plan: bytes, driver: Manifest) -> list[str]:
        """Returns warnings, or raises if this worker cannot take part."""
        self._starting = on_own_loop(self._guarded(self._start(plan, driver)))
        warnings: list[str] = await asyncio.shield(asyncio.wrap_future(self._starting))
        return warnings

    def play(self, job: bytes) -> bytes:
        """The body of a Dask task. A stop is returned and not raised, or Dask would try again."""
        try:
            return pickle.dumps(on_own_loop(self._guarded(self._play(*pickle.loads(job)))).result())
        except (InputError, RunStopped) as stop:
            self.call_ledger("stop", cause=str(stop)).result()
            return pickle.dumps(stop)

    async def close(self) -> None:
        await asyncio.wrap_future(on_own_loop(self._close()))

    def call_ledger(self, name: str, **arguments: Any) -> Future[Any]:
        call = handler(self._worker.scheduler, self._run, name)(**arguments)
        return asyncio.run_coroutine_threadsafe(call, self._dask_loop)

    async def _guarded(self, work: Coroutine[Any, Any, Any]) -> Any:
        try:
            return await work
        except (InputError, RunStopped):
            raise
        except Exception as error:  # Dask would log it, and it may hold a key
            redact = self._setups.redact if self._setups else Redactor()
            raise RuntimeError(redact(f"{type(error).__name__}: {error}")) from None

    async def _start(self, plan: bytes, driver: Manifest) -> list[str]:
        setups = self._setups = await asyncio.to_thread(Setups, pickle.loads(plan))
        ours = await asyncio.to_thread(describe, setups)
        if difference := next(changes("", driver.identity, ours.identity), None):
            raise InputError(
                f"Its files or its environment would change the answers: {difference}. "
                "Give it the same as here."
            )
        # The folder serves only stores that are kept on disk, and those never get this far.
        await setups.start(Path())
        self._job_runner = JobRunner(setups, setups.plan.study.concurrency)
        return [
            f"has {package} {version}, and run.json says {recorded}."
            for package, version in ours.versions.items()
            if (recorded := driver.versions.get(package, version)) != version
        ]

    async def _play(self, key: str, job: Job, paid: list[Call]) -> object:
        self._playing.add(asyncio.current_task())
        since = await asyncio.wrap_future(self.call_ledger("find", job=key))
        paid += map(Call.model_validate_json, since or ())
        play = self._job_runner.check if job.is_check else self._job_runner.play
        return await play(job, paid, _JobLedger(self, key))

    async def _close(self) -> None:
        for task in self._playing:
            task.cancel()
        starting = asyncio.wrap_future(self._starting)  # what is being opened could not be closed
        await asyncio.gather(starting, *self._playing, return_exceptions=True)
        if self._setups is not None:
            await self._setups.close()


@dataclass
class _JobLedger:
    session: WorkerSession
    job: str

    async def permit(self) -> None:
        if (answer := await self._call("permit")) is not True:
            raise RunStopped(answer or "The run has ended.")

    async def record(self, call: Call) -> None:
        line = call.model_dump_json(exclude_defaults=True)
        await self._call("record", job=self.job, line=line, cost=call.reply.usage.cost)

    def stop(self, cause: str) -> None:
        self.session.call_ledger("stop", cause=cause)

    async def _call(self, name: str, **arguments: Any) -> Any:
        try:
            return await asyncio.wrap_future(self.session.call_ledger(name, **arguments))
        except Exception as error:  # it must not pass for a fault of the trial
            raise RunStopped(f"A worker cannot reach the Dask scheduler: {error!r}") from None
