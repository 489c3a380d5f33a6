"""Builds a plug-in for one trial, and calls it with a time limit and off the event loop."""

import asyncio
import contextvars
import inspect
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, TypeGuard

from soba_agent.concurrency.containment import await_contained, contained, in_plugin_trial
from soba_agent.concurrency.threads import WorkerThread
from soba_agent.errors import InputError
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.interfaces import Agent, Context, Memory, RewritableMemory

# Each method as users are told of it, and arguments of the form in which it is called.
_METHODS: dict[type, dict[str, tuple[str, tuple[object, ...], dict[str, object]]]] = {
    Memory: {"write": ("write(messages)", ([],), {}), "recall": ("recall(query, k)", ("", 1), {})},
    Agent: {"reply": ("reply(message, *, thread)", ("",), {"thread": ""})},
}
_METHODS[RewritableMemory] = _METHODS[Memory] | {"delete": ("delete(text)", ("",), {})}
TIMEOUT_FACTOR = 20  # a call to a plug-in may take so many times the study's timeout
CANCEL_GRACE = 2.0  # seconds that cancelled code gets to tidy up
LONG_CALL = 120.0  # seconds, after which a call that has not returned is announced
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0  # seconds between two calls of `settle()`
log = logging.getLogger("soba_agent")


class PluginHandle:
    """A plug-in's object. Its sync code runs on one thread of its own, never on the event loop."""

    _announced = -LONG_CALL

    def __init__(self, value: Any, worker: WorkerThread, timeout: float) -> None:
        from langchain_core.runnables.config import var_child_runnable_config

        self.value, self._worker, self._timeout = value, worker, timeout
        self._variables = contextvars.copy_context()
        # Otherwise a plug-in's own graph would be run as a subgraph of ours.
        self._variables.run(var_child_runnable_config.set, None)

    def beside(self, value: Any) -> "PluginHandle":
        other = copy(self)
        other.value = value
        return other

    async def call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        job = partial(_call_contained, function, *args, **options)
        async with self._time_limit():
            if inspect.iscoroutinefunction(function):
                result = job()
            else:
                sent = self._worker.submit(partial(self._variables.run, job))
                result = await asyncio.wrap_future(sent)
            if not inspect.isawaitable(result):
                return result
            task = asyncio.create_task(await_contained(result), context=self._variables.copy())
            try:
                with contained():  # it may have cancelled itself
                    return await asyncio.shield(task)
            finally:
                if task.cancel():  # it may ignore that, and must not hold up the run
                    await asyncio.wait([task], timeout=CANCEL_GRACE)

    async def settle(self, seconds: float) -> None:
        """Wait for writes in the background: a fixed time, and then for the object's `settle()`."""
        if seconds:
            await asyncio.sleep(seconds)
        if not takes_no_argument(hook := getattr(self.value, "settle", None)):
            return
        most, pause = self._timeout / TIMEOUT_FACTOR, FIRST_PAUSE
        deadline = time.monotonic() + most
        while await self.call(hook) is False:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The memory had not settled after {most:g} seconds (`timeout`)")
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def call_in_this_task(self, function: Callable[..., Awaitable[Any]], *args: Any) -> Any:
        """For an async context manager, which may set context variables or open a task group."""
        async with self._time_limit():
            with contained():
                return await function(*args)

    @asynccontextmanager
    async def _time_limit(self) -> AsyncIterator[None]:
        timer = asyncio.get_running_loop().call_later(LONG_CALL, self._announce)
        try:
            async with asyncio.timeout(self._timeout) as limit:
                yield
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"The plug-in took over {self._timeout:g} seconds") from None
            raise
        finally:
            timer.cancel()

    def _announce(self) -> None:
        if time.monotonic() - PluginHandle._announced >= LONG_CALL:
            PluginHandle._announced = time.monotonic()
            log.warning(
                "A call to the plug-in has not returned for %g seconds. It becomes an error after "
                "%g, which is %d times the study's `timeout`.",
                LONG_CALL,
                self._timeout,
                TIMEOUT_FACTOR,
            )


def _call_contained(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    with contained():
        return function(*args, **options)


@asynccontextmanager
async def built(
    factory: Factory, protocol: type, context: Context, timeout: float
) -> AsyncIterator[PluginHandle]:
    """Call a factory, which may be sync or async, and may be a context manager of either kind."""
    must_take(factory.make, f"{factory.name} must take one argument, the context", context)
    async with AsyncExitStack() as stack:
        stack.callback(in_plugin_trial.reset, in_plugin_trial.set(True))
        worker = WorkerThread()
        stack.callback(worker.close)
        handle = PluginHandle(None, worker, timeout)
        made = await handle.call(factory.make, context)
        # A manager is never shown the trial's failure, so that it cannot swallow it.
        if hasattr(manager := made, "__aenter__"):
            made = await handle.call_in_this_task(manager.__aenter__)
            stack.push_async_callback(handle.call_in_this_task, manager.__aexit__, None, None, None)
            # A new handle takes up the context variables that the manager has set.
            handle = PluginHandle(None, worker, timeout)
        elif hasattr(manager, "__enter__"):
            made = await handle.call(manager.__enter__)
            stack.push_async_callback(handle.call, manager.__exit__, None, None, None)
        conform(made, protocol, factory.name)
        yield handle.beside(made)


def conform(made: object, protocol: type, maker: str) -> None:
    """Refuse an object with which no trial could be played."""
    for name, (form, args, options) in _METHODS[protocol].items():
        if callable(method := getattr(made, name, None)):
            must_take(method, f"What {maker} returned must have {form}", *args, **options)
            continue
        hint = ""
        if inspect.isgenerator(made) or inspect.isasyncgen(made):
            hint = " A factory that yields needs @contextmanager or @asynccontextmanager."
        elif name == "delete":
            hint = " `update: rewrite` and `rebuild_every` need it."
        elif protocol is Agent and made is not None:
            hint = " For a LangGraph graph or a function, use from_graph() or from_function()."
        kind = "None" if made is None else f"a {type(made).__name__}"
        raise InputError(f"{maker} returned {kind}, which has no {form}.{hint}")


def takes_no_argument(function: object) -> TypeGuard[Callable[[], Any]]:
    return callable(function) and takes(function)


def takes(function: Callable[..., Any], *args: Any, **options: Any) -> bool:
    with suppress(InputError):
        must_take(function, "", *args, **options)
        return True
    return False


def must_take(function: Callable[..., Any], rule: str, *args: Any, **options: Any) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **options)
    except TypeError as error:
        raise InputError(f"{rule}: {error}.") from None
    except ValueError:  # compiled code may have no signature
        return
