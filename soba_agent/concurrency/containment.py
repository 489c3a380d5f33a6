"""Keeps what users' code raises from ending the event loop, or from passing for a cancellation."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from soba_agent.concurrency.threads import DaemonExecutor
from soba_agent.errors import RunStopped

PLUGIN = "The plug-in"
_in_plugin = ContextVar("in_plugin", default=False)
in_plugin_trial = ContextVar("in_plugin_trial", default=False)
_runs: Counter[asyncio.AbstractEventLoop] = Counter()  # that are under way on a caller's loop
_usual_tasks: dict[asyncio.AbstractEventLoop, Any] = {}  # the task factory that it had before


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
def plugins_contained() -> Iterator[None]:
    """For runs on a caller's loop, which may overlap. The caller's own tasks notice nothing."""
    loop: Any = asyncio.get_running_loop()
    usual_task = _usual_tasks.setdefault(loop, loop.get_task_factory())

    def make_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        """A task that a plug-in starts, as `asyncio.gather` does, could end the loop by exiting."""
        coroutine = await_contained(coroutine) if _in_plugin.get() else coroutine
        if usual_task:
            return usual_task(loop, coroutine, **options)
        return asyncio.Task(coroutine, loop=loop, **options)

    def run_in_executor(executor: Any, func: Any, *args: Any) -> Any:
        """A graph's sync nodes would fill the caller's few threads, and there wait for good for
        calls to the model that need a thread too.
        """
        if executor is None and in_plugin_trial.get():
            executor = DaemonExecutor()
        return type(loop).run_in_executor(loop, executor, func, *args)

    _runs[loop] += 1
    loop.set_task_factory(make_task)
    loop.run_in_executor = run_in_executor
    try:
        yield
    finally:
        _runs[loop] -= 1
        if not _runs[loop]:
            del _runs[loop], _usual_tasks[loop], loop.run_in_executor
            if getattr(loop.get_task_factory(), "__module__", None) == __name__:
                loop.set_task_factory(usual_task)
