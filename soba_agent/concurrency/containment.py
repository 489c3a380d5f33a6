"""Keeps what users' code raises from ending the event loop, or from passing for a cancellation."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from soba_agent.errors import RunStopped

PLUGIN = "The plug-in"
_in_plugin = ContextVar("in_plugin", default=False)


@dataclass(frozen=True)
class contained(AbstractContextManager[None]):
    """Turns whatever is not an ordinary exception into one. KeyboardInterrupt stops the run."""

    who: str = PLUGIN

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise RunStopped(f"{self.who} raised KeyboardInterrupt.") from error
        passes = isinstance(error, Exception | GeneratorExit) and kind is not StopIteration
        if error and not passes and not _is_cancellation(error):
            raise RuntimeError(f"{self.who} raised {error!r}") from error


def _is_cancellation(error: BaseException) -> bool:
    """Whether this task has really been asked to end."""
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    return isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling() > 0


async def await_contained(result: Awaitable[Any]) -> Any:
    """The body of a task that runs a plug-in's code."""
    _in_plugin.set(True)
    with contained():
        return await result


@contextmanager
def plugin_tasks_contained() -> Iterator[None]:
    """The same for the tasks that a plug-in starts itself, as `asyncio.gather` does.

    A task that raises SystemExit ends its loop. SoBA's own loop just starts again, but the loop of
    a caller of `arun` would not.
    """
    loop = asyncio.get_running_loop()
    usual = loop.get_task_factory()

    def make(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        coroutine = await_contained(coroutine) if _in_plugin.get() else coroutine
        if usual:
            return usual(loop, coroutine, **options)
        return asyncio.Task(coroutine, loop=loop, **options)

    loop.set_task_factory(make)
    try:
        yield
    finally:
        if loop.get_task_factory() is make:
            loop.set_task_factory(usual)
