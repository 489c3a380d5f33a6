"""Threads that keep blocking work off the event loop, and never keep the process from ending."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


class Batcher(Generic[In, Out]):
    """Does whatever has piled up in one call to `work`, which returns one result for each item."""

    def __init__(
        self, work: Callable[[list[In]], Sequence[Out]], most: int = 256, threads: int = 1
    ) -> None:
        self._work, self._most = work, most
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
        while True:
            with self._taking:
                jobs = [self._queue.get()]
                while jobs[-1] and len(jobs) < self._most and not self._queue.empty():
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


class Worker(Batcher[Callable[[], Any], Any]):
    """Runs functions one after another, all on the same thread."""

    def __init__(self) -> None:
        super().__init__(lambda jobs: [job() for job in jobs], most=1)


def cores() -> int:
    """How many this process should keep busy."""
    if (share := os.getenv("OMP_NUM_THREADS", "")).isdecimal() and int(share):  # a Dask worker's
        return int(share)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One loop for a process's lifetime, since a model's connections are tied to their loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="soba-loop").start()
    return loop


def on_own_loop(work: Coroutine[Any, Any, Out]) -> Future[Out]:
    return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))


def wait_for(work: Coroutine[Any, Any, Out], interrupt: Callable[[], None] | None = None) -> Out:
    """Run a coroutine from sync code, even inside a running loop such as Jupyter's.

    The first Ctrl-C calls `interrupt` and goes on waiting. The next one cancels.
    """
    future = on_own_loop(work)
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    while True:
        try:
            if done.wait(0.2):  # a wait without end cannot be interrupted on Windows
                return future.result()
        except KeyboardInterrupt:
            if interrupt is None or done.is_set():
                future.cancel()
                raise
            interrupt()
            interrupt = None
