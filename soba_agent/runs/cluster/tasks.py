"""The driver's side of a cluster: it submits jobs as Dask tasks, and journals their calls."""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import cloudpickle
from distributed import KilledWorker

from soba_agent.errors import InputError, RunStopped
from soba_agent.records import Call, PluginCheck
from soba_agent.runs import budget
from soba_agent.runs.cluster import dask_plugins
from soba_agent.runs.cluster.dask_plugins import POLL, SharedLedger, WorkerSetup
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.job_runner import PlayedTrial
from soba_agent.runs.jobs import Job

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
        self._capacity = concurrency + 2 * len(manifest.design.parts) - 1
        self._ready = 0  # workers
        self._started = False  # the workers that were there have all set up, or failed to
        self._finished: list[str] = []  # jobs whose calls the ledger may forget
        self._refusal: str | None = None  # why no worker can take part
        self._told: set[str] = set()
        self._staffed_at = time.monotonic()

    @asynccontextmanager
    async def started(self, plan: bytes) -> AsyncIterator["DaskJobs"]:
        """Waits until the workers that are there have set up. It is bad input if none can."""
        run, client, settings = self._run, self._client, pickle.dumps((plan, self._manifest))
        await client.register_plugin(SharedLedger(run, client.id, self._journal.budget))
        following = asyncio.create_task(self._follow_ledger())
        try:
            with suppress(OSError):  # a worker has just been lost
                await client.register_plugin(WorkerSetup(run, settings, self._capacity))
            while not self._started and not self._journal.stopped:
                await asyncio.sleep(POLL / 10)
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

    async def play(self, job: Job, paid: list[Call]) -> list[PlayedTrial]:
        name = f"quartet-{job.quartet}-{job.replicate}"
        return cast(list[PlayedTrial], await self._submit(name, job, paid))

    async def check(self, job: Job, paid: list[Call]) -> PluginCheck:
        return cast(PluginCheck, await self._submit(f"check-{uuid.uuid4().hex}", job, paid))

    async def _submit(self, name: str, job: Job, paid: list[Call]) -> Any:
        key = f"soba-{name}-{self._run}"
        what = "the leak check" if job.is_check else f"quartet {job.quartet}"
        task = self._client.submit(
            dask_plugins.task_function(self._run),
            pickle.dumps((key, job, paid)),
            key=key,
            resources={self._run: len(job.parts)},
            retries=RETRIES,
        )
        try:
            outcome = pickle.loads(await task)
        except KilledWorker as error:
            lost = f"{error.allowed_failures + 1} workers were lost"
            raise RunStopped(f"{lost} while playing {what}.") from None
        except Exception as error:
            raise RunStopped(f"{what.capitalize()} failed on the cluster. {error}") from None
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
        ours = self._journal.budget
        while True:
            finished, self._finished = self._finished, []
            try:
                async with asyncio.timeout(SILENCE):
                    news = await collect(stopped=ours.stopped, finished=finished)
                theirs = budget.Budget(**news["budget"])
            except Exception:
                return ours.stop("The connection to the Dask scheduler is lost.")
            try:
                self._journal.file.append(news["calls"])
            except RunStopped as stop:
                ours.stop(str(stop))
            ours.requests, ours.cost = theirs.requests, theirs.cost
            if not ours.stopped:
                ours.stopped, ours.is_spent = theirs.stopped, theirs.is_spent
            self._watch_workers(news["workers"], news["refusal"], news["warnings"])

    def _watch_workers(self, fit: list[Any], refusal: str | None, warnings: list[str]) -> None:
        """`fit` has an entry for each worker, which is None while it sets up."""
        self._ready, self._refusal = fit.count(True), refusal
        if self._ready or None in fit:
            self._staffed_at = time.monotonic()
        elif refusal:
            self._journal.stop(refusal)
        elif time.monotonic() - self._staffed_at > PATIENCE:
            self._journal.stop(f"The cluster has had no worker for {PATIENCE:g} seconds.")
        elif time.monotonic() - self._staffed_at > 5:
            warnings = [*warnings, "The cluster has no worker. Waiting for one to join."]
        self._started |= None not in fit
        if self._started and not self._journal.stopped:  # or else the error says the same
            for warning in sorted(set(warnings) - self._told):
                log.warning("%s", warning)
            self._told.update(warnings)
