"""Threads that keep blocking work off the event loop, and never keep the process from ending."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


class Batcher(Generic[In, Out]):
    """Does whatever has piled up in one call to `work`, which returns one result for each item."""

    def __init__(
        self,
        work: Callable[[list[In]], Sequence[Out]],
        batch_size: int = 256,
        threads: int = 1,
        low_priority: bool = False,  # for work that would take the cores from the event loop
    ) -> None:
        self._work, self._batch_size, self._low_priority = work, batch_size, low_priority
        self._queue: SimpleQueue[tuple[In, Future[Out]] | None] = SimpleQueue()
        self._taking = threading.Lock()
        self._threads = [
            threading.Thread(target=self._serve, daemon=True, name="soba-worker")
            for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, item: In) -> Future[Out]:
        future: Future[Out] = Future()
        self._queue.put((item, future))
        return future

    def close(self, wait: bool = False) -> None:
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _serve(self) -> None:
        if self._low_priority and sys.platform == "linux":  # elsewhere it is the whole process's
            os.nice(10)
        while True:
            with self._taking:
                jobs = [self._queue.get()]
                while jobs[-1] and len(jobs) < self._batch_size and not self._queue.empty():
                    jobs.append(self._queue.get())
            if live := [job for job in jobs if job and job[1].set_running_or_notify_cancel()]:
                self._do(live)
            if not jobs[-1]:
                return

    def _do(self, jobs: list[tuple[In, Future[Out]]]) -> None:
        try:
            done = list(zip(jobs, self._work([item for item, _ in jobs]), strict=True))
        except BaseException as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(error)
            else:  # one bad item must not fail the trials that it happened to travel with
                for job in jobs:
                    self._do([job])
        else:
            for (_, future), result in done:
                future.set_result(result)


class WorkerThread(Batcher[Callable[[], Any], Any]):
    """Runs functions one after another, all on the same thread."""

    def __init__(self) -> None:
        super().__init__(lambda jobs: [job() for job in jobs], batch_size=1)


class DaemonExecutor(ThreadPoolExecutor):
    """A thread for each job. A pool would make jobs wait for each other, and the exit for them."""

    def submit(self, function: Callable[..., Out], /, *args: Any, **options: Any) -> Future[Out]:
        worker = WorkerThread()
        future = worker.submit(lambda: function(*args, **options))
        worker.close()
        return future


def cores() -> int:
    """How many this process should keep busy."""
    if (share := os.getenv("OMP_NUM_THREADS", "")).isdecimal() and int(share):  # a Dask worker's
        return int(share)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
