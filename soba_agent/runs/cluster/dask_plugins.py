"""A run's two Dask plugins: its ledger on the scheduler, and its set-up on every worker.

Dask sends a copy of this module, so a scheduler needs no soba-agent, and a worker that lacks it
can say so. That is why it imports nothing else of the package but the budget.
"""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib import import_module, metadata
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker, secede

from soba_agent.runs.budget import Budget

POLL = 0.1  # seconds, at most, until the driver's stop is heard
_HANDLERS = ("find", "permit", "record", "stop", "report", "collect")


def handler(scheduler: Any, run: str, name: str) -> Any:
    """A method of the run's ledger, from a worker's or a client's connection to the scheduler."""
    return getattr(scheduler, f"{run}_{name}")


class SharedLedger(SchedulerPlugin):
    """The one budget of all workers, and the calls of the jobs that are under way."""

    def __init__(self, name: str, driver: str, budget: Budget) -> None:
        self.name, self._driver, self._budget = name, driver, budget
        self._calls: dict[str, list[str]] = defaultdict(list)  # by job, as lines of the journal
        self._unsent: list[tuple[str, asyncio.Event]] = []
        self._unconfirmed: list[tuple[str, asyncio.Event]] = []
        self._fit: dict[str, bool] = {}  # by worker, once it has set up or failed to
        self._warnings: dict[str, str] = {}  # by cause, so that each is told once
        self._refusal: str | None = None  # why the last worker to fail could not take part

    async def start(self, scheduler: Any) -> None:
        self._scheduler, self._news = scheduler, asyncio.Event()
        scheduler.handlers |= {f"{self.name}_{name}": getattr(self, name) for name in _HANDLERS}

    def find(self, job: str) -> list[str]:
        """The calls that were paid for before the job's last worker was lost."""
        return self._calls.get(job, [])

    async def permit(self) -> bool | str | None:
        """True, or why the run has stopped."""
        return await self._budget.permit() or self._budget.stopped

    async def record(self, job: str, line: str, cost: float | None) -> None:
        """Returns once the call is in the journal, so that no worker gets ahead of the driver."""
        self._budget.charge(cost)
        self._calls[job].append(line)
        self._unsent.append((line, written := asyncio.Event()))
        self._news.set()
        await written.wait()

    def stop(self, cause: str) -> None:
        self._budget.stop(cause)

    def report(self, worker: str, refusal: str | None, warnings: Iterable[str]) -> None:
        self._fit[worker] = not refusal
        for text in warnings:
            self._warnings.setdefault(text, f"Worker {worker} {text}")
        if refusal:
            self._refusal = f"Worker {worker} cannot take part. {refusal}"
            self._warnings.setdefault(refusal, self._refusal)
        elif state := self._scheduler.workers.get(worker):
            # Dask looks at the tasks that lack a worker when one joins, but not when it is ready.
            waiting = self._scheduler.bulk_schedule_unrunnable_after_adding_worker(state)
            self._scheduler.transitions(waiting, f"{self.name}-{worker}")

    async def collect(self, stopped: str | None, finished: Iterable[str]) -> dict[str, Any]:
        """The driver calls this again and again, each time after writing what it got before."""
        self._budget.stopped = self._budget.stopped or stopped
        for job in finished:
            self._calls.pop(job, None)
        for _, written in self._unconfirmed:
            written.set()
        timer = asyncio.get_running_loop().call_later(POLL, self._news.set)
        await self._news.wait()
        timer.cancel()
        self._news.clear()
        self._unconfirmed, self._unsent = self._unsent, []
        return {
            "calls": [line for line, _ in self._unconfirmed],
            "budget": vars(self._budget),
            "workers": [self._fit.get(worker) for worker in self._scheduler.workers],
            "warnings": list(self._warnings.values()),
            "refusal": None if any(self._fit.values()) else self._refusal,  # none was ever fit
        }

    def remove_worker(self, scheduler: Any, worker: str, *, stimulus_id: str, **_: Any) -> None:
        if worker not in self._fit:
            self.report(worker, "It was lost while it set up, perhaps for lack of memory.", ())
        elif self._fit[worker] and "retire" not in stimulus_id:
            self._warnings[worker] = f"Worker {worker} is lost. Its jobs go to the others."

    def remove_client(self, scheduler: Any, client: str) -> None:
        """The run ends with its driver, even one that is killed."""
        if client == self._driver:
            self._budget.stop("The run has ended.")
            scheduler.remove_plugin(self.name)
            for name in _HANDLERS:
                del scheduler.handlers[f"{self.name}_{name}"]
            for _, written in (*self._unconfirmed, *self._unsent):
                written.set()
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


class WorkerSetup(WorkerPlugin):
    """A worker that has set up like the driver offers the run's Dask resource, which jobs need."""

    def __init__(self, name: str, settings: bytes, capacity: int) -> None:
        self.name, self._settings, self._capacity = name, settings, capacity
        self._release = metadata.version("soba-agent")
        self.session: Any = None

    def setup(self, worker: Any) -> None:
        """Returns at once: a worker that waited for a model to load would be taken for lost."""
        self._setting_up = asyncio.create_task(self._set_up(worker))

    async def _set_up(self, worker: Any) -> None:
        refusal, warnings = None, []
        try:
            has = next((each.version for each in metadata.distributions(name="soba-agent")), "none")
            if has != self._release:
                raise ImportError(f"It needs soba-agent {self._release}, as here, and has {has}.")
            module = await asyncio.to_thread(import_module, "soba_agent.runs.cluster.worker")
            self.session = module.WorkerSession(self.name, worker)
            warnings = await self.session.start(*pickle.loads(self._settings))
            await worker.set_resources(**{self.name: self._capacity})
        except Exception as error:
            refusal = str(error) or repr(error)
        report = handler(worker.scheduler, self.name, "report")
        await report(worker=worker.address, refusal=refusal, warnings=warnings)

    async def teardown(self, worker: Any) -> None:
        self._setting_up.cancel()
        if self.session:
            await self.session.close()


def task_function(run: str) -> Callable[[bytes], bytes]:
    """A nested function, which Dask sends as a copy and not by its name."""

    def play(job: bytes) -> bytes:
        secede()  # a job mostly waits, so the resource limits how many run, and not the threads
        outcome: bytes = get_worker().plugins[run].session.play(job)  # type: ignore[attr-defined]
        return outcome

    return play
