"""The driver's side of a cluster: it submits jobs as Dask tasks, and journals their calls."""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import cloudpickle
from distributed import KilledWorker

from soba_agent.errors import InputError, RunStopped
from soba_agent.records import Call
from soba_agent.runs import budget
from soba_agent.runs.cluster import dask_plugins
from soba_agent.runs.cluster.dask_plugins import POLL, SharedLedger, WorkerSetup
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.job_runner import PlayedTrial
from soba_agent.runs.jobs import Job, job_items

PATIENCE = 600.0  # seconds without any worker, after which the run stops
SILENCE = 120.0  # seconds without an answer, after which the scheduler is taken for lost
CLOSING = 15.0  # seconds that workers get to close their stores
RETRIES = 2  # of a task that fails in an unforeseen way
log = logging.getLogger("soba_agent")
cloudpickle.register_pickle_by_value(budget)
cloudpickle.register_pickle_by_value(dask_plugins)


class DaskJobs:
    def __init__(self, client: Any, manifest: Manifest, journal: Journal, concurrency: int) -> None:
        self._client, self._manifest, self._journal = client, manifest, journal
        self._run = f"soba_{uuid.uuid4().hex}"  # names the plugins and the resource
        # In trials: enough jobs to fill a worker's slots, and one more, for when a job is ending.
        self._capacity = concurrency + 2 * len(job_items(manifest.design)) - 1
        self._ready = 0  # workers
        self._started = asyncio.Event()
        self._finished: list[str] = []  # jobs whose calls the ledger may forget
        self._refusal: str | None = None  # why the last worker to fail could not take part
        self._warnings: dict[str, str | None] = {}  # by cause; None once it has been told

    @asynccontextmanager
    async def started(self, plan: bytes) -> AsyncIterator["DaskJobs"]:
        """Waits until the workers that are there have set up. It is bad input if none can."""
        run, client, settings = self._run, self._client, pickle.dumps((plan, self._manifest))
        await client.register_plugin(SharedLedger(run, client.id, self._journal.budget))
        following = asyncio.create_task(self._follow_ledger())
        following.add_done_callback(lambda _: self._started.set())
        try:
            with suppress(OSError):  # a worker has just been lost
                await client.register_plugin(WorkerSetup(run, settings, self._capacity))
            await self._started.wait()
            if self._refusal and self._journal.stopped == self._refusal:
                raise InputError(self._refusal)
            yield self
        finally:
            with suppress(Exception):  # the scheduler may be gone
                await asyncio.wait_for(client.unregister_worker_plugin(run), CLOSING)
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)

    def window(self) -> int:
        """How many trials to keep submitted: a little more than the workers take."""
        return max(1, self._ready) * self._capacity

    async def play(self, job: Job) -> list[PlayedTrial]:
        key = f"soba-quartet-{job.quartet}-{job.replicate}-{self._run}"
        task = self._client.submit(
            dask_plugins.task_function(self._run),
            pickle.dumps((key, job, self._journal.calls_of(job.quartet, job.replicate))),
            key=key,
            resources={self._run: len(job.parts)},
            retries=RETRIES,
        )
        try:
            outcome: list[PlayedTrial] | Exception = pickle.loads(await task)
        except KilledWorker as error:
            lost = f"{error.allowed_failures + 1} workers were lost"
            raise RunStopped(f"{lost} while playing quartet {job.quartet}.") from None
        except Exception as error:
            raise RunStopped(f"Quartet {job.quartet} failed on the cluster. {error}") from None
        finally:
            task.release()
            self._finished.append(key)
        if isinstance(outcome, Exception):
            while not self._journal.stopped:  # the ledger knows the first cause
                await asyncio.sleep(POLL)
            raise outcome
        return outcome

    async def _follow_ledger(self) -> None:
        collect = dask_plugins.handler(self._client.scheduler, self._run, "collect")
        ours, staffed_at, was_ready = self._journal.budget, time.monotonic(), False
        while True:
            finished, self._finished = self._finished, []
            try:
                async with asyncio.timeout(SILENCE):
                    news = await collect(stopped=ours.stopped, finished=finished)
                theirs = budget.Budget(**news["budget"])
            except Exception:
                return ours.stop("The connection to the Dask scheduler is lost.")
            try:
                for line in news["calls"]:
                    self._journal.write(Call.model_validate_json(line))
            except RunStopped as stop:
                ours.stop(str(stop))
            ours.requests, ours.cost = theirs.requests, theirs.cost
            if not ours.stopped:
                ours.stopped, ours.is_spent = theirs.stopped, theirs.is_spent

            self._ready, setting_up = news["workers"].count(True), news["workers"].count(None)
            was_ready |= bool(self._ready)
            self._take_notices(news["notices"])
            if self._ready or setting_up:
                staffed_at = time.monotonic()
            elif self._refusal and not was_ready:
                ours.stop(self._refusal)
            elif time.monotonic() - staffed_at > PATIENCE:
                ours.stop(f"The cluster has had no worker for {PATIENCE:g} seconds.")
            elif time.monotonic() - staffed_at > 5:
                self._warnings.setdefault("", "The cluster has no worker. Waiting for one to join.")
            if ours.stopped or not setting_up:
                self._started.set()
            if self._started.is_set() and not ours.stopped:  # otherwise the error says the same
                for warning in filter(None, self._warnings.values()):
                    log.warning("%s", warning)
                self._warnings = dict.fromkeys(self._warnings)

    def _take_notices(self, notices: list[tuple[str, str, str]]) -> None:
        for worker, kind, text in notices:
            message = f"Worker {worker} {text}"
            if kind == "refusal":
                message = self._refusal = f"Worker {worker} cannot take part. {text}"
            self._warnings.setdefault(worker if kind == "lost" else text, message)
