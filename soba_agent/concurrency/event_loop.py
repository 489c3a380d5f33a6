"""The event loop on which sync callers' runs take place, and what to do when it is blocked."""

import asyncio
import logging
import os
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import cache
from typing import Any, TypeVar

from langsmith import tracing_context

from soba_agent.concurrency.threads import DaemonExecutor
from soba_agent.errors import RunStopped

Out = TypeVar("Out")

TICK = 0.2  # seconds; a wait without end cannot be interrupted on Windows
ANNOUNCED_BLOCK = 10.0  # seconds
INTERRUPTED_BLOCK = 5.0  # seconds for which a blocked loop is waited for after Ctrl-C
log = logging.getLogger("soba_agent")


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One loop for a process's lifetime, since a model's connections are tied to their loop."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(DaemonExecutor())

    def run() -> None:
        while True:  # a plug-in's task or callback may raise these, or stop the loop
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, daemon=True, name="soba-loop").start()
    return loop


def on_own_loop(work: Coroutine[Any, Any, Out]) -> Future[Out]:
    with tracing_context(enabled=False):  # the task is given a copy of this context
        return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))


def wait_for(
    work: Coroutine[Any, Any, Out],
    interrupt: Callable[[], None] | None = None,
    longest_block: float = float("inf"),
) -> Out:
    """Run a coroutine from sync code, even inside a running loop such as Jupyter's.

    The first Ctrl-C calls `interrupt` and goes on waiting. The next one cancels. RunStopped means
    that the work was given up where it stood, because users' code blocked or cancelled it.
    """
    with closing(Watchdog(_loop(os.getpid()))) as watchdog:
        future = on_own_loop(work)
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while True:
            try:
                if done.wait(TICK):
                    break
            except KeyboardInterrupt:
                if interrupt is None or done.is_set():
                    future.cancel()
                    raise
                interrupt()
                interrupt, longest_block = None, min(longest_block, INTERRUPTED_BLOCK)
            if watchdog.blocked_for > longest_block:
                future.cancel()
                _loop.cache_clear()  # the next run gets a loop that works
                raise RunStopped(watchdog.describe())
    if future.cancelled():
        raise RunStopped("The run's own tasks were cancelled, as by a plug-in's all_tasks().")
    return future.result()


class Watchdog:
    """Notices from a thread of its own that a loop has stopped turning, and says where."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.blocked_for = 0.0
        self._loop, self._closed = loop, threading.Event()
        self._loop_thread: int | None = None
        loop.call_soon_threadsafe(self._turned)
        threading.Thread(target=self._watch, daemon=True, name="soba-watchdog").start()

    def close(self) -> None:
        self._closed.set()

    def describe(self) -> str:
        frame = sys._current_frames().get(self._loop_thread or 0)
        frames = traceback.extract_stack(frame) if frame else []
        libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))
        users = [each for each in frames if not each.filename.startswith(libraries)] or frames
        where = f", at {users[-1].filename}, line {users[-1].lineno}" if users else ""
        return (
            f"A call has blocked the event loop for {self.blocked_for:.0f} seconds{where}. "
            "An `async def` must not block: await the call, or make the function a plain `def`."
        )

    def _turned(self) -> None:
        self._loop_thread, self.blocked_for = threading.get_ident(), 0.0

    def _watch(self) -> None:
        """Counts ticks and not the clock, so that a suspended process does not look blocked."""
        announced = False
        while not self._closed.wait(TICK):
            self.blocked_for += TICK
            with suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._turned)
            if self.blocked_for > ANNOUNCED_BLOCK and not announced:
                log.warning("%s", self.describe())
                announced = True
