"""Users' own parts: the two Protocols, and the factories that build one for each trial."""

import asyncio
import contextvars
import importlib
import inspect
import logging
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakSet

from soba_agent.containment import await_contained, contained
from soba_agent.errors import InputError, suggest
from soba_agent.fingerprint import fingerprint
from soba_agent.hashing import digest
from soba_agent.records import Recalled
from soba_agent.secrets import Redactor
from soba_agent.threads import DaemonExecutor, Worker
from soba_agent.user_modules import imported_by, module_digests

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage


class Memory(Protocol):
    """One trial's store. Methods may be sync or async.

    An optional `copy()`, which returns an independent Memory with the same notes (or None if it
    cannot), lets all three branches of the iterations run.
    """

    def write(self, messages: "Sequence[BaseMessage]") -> Sequence[str] | Awaitable[Sequence[str]]:
        """Store what is worth keeping of these messages, and return the texts stored."""

    def recall(self, query: str, k: int) -> Sequence[Recalled] | Awaitable[Sequence[Recalled]]:
        """At most k notes, in the order in which the model should read them."""


class Agent(Protocol):
    """One trial's agent. The dialogue keeps one thread; the memory protocol has one a turn."""

    def reply(self, message: str, *, thread: str) -> str | Awaitable[str]: ...


# Each method as users are told of it, and arguments of the form in which it is called.
_METHODS: dict[type, dict[str, tuple[str, tuple[object, ...], dict[str, object]]]] = {
    Memory: {"write": ("write(messages)", ([],), {}), "recall": ("recall(query, k)", ("", 1), {})},
    Agent: {"reply": ("reply(message, *, thread)", ("",), {"thread": ""})},
}
_widened: "WeakSet[asyncio.AbstractEventLoop]" = WeakSet()
CANCEL_GRACE = 2.0  # seconds that cancelled code gets to tidy up
LONG_CALL = 120.0  # seconds, after which a call that has not returned is announced
log = logging.getLogger("soba_agent")


@dataclass(frozen=True)
class Context:
    """What a factory gets. It holds nothing from which the right answer could be told."""

    key: str  # never used again, in this run or any other
    system: str
    seed: int
    embeddings: "Embeddings"
    options: Mapping[str, Any] = field(default_factory=dict)  # from the store profile
    _model: "BaseChatModel | None" = None

    @property
    def model(self) -> "BaseChatModel":
        """The run's model, metered: budgets, retries, the journal and usage cover its calls."""
        if self._model is None:
            raise InputError("The plug-in uses context.model, but no --model was given.")
        return self._model


@dataclass(frozen=True)
class Factory:
    make: Callable[..., Any]
    name: str
    source: str  # a digest of its code
    depends_on: Mapping[str, str] = field(default_factory=dict)  # digests that `source` lacks

    @classmethod
    def load(cls, given: str | Callable[..., Any], is_users: bool = True) -> "Factory":
        """From `file.py:make`, `module:make` or the callable itself.

        `is_users`: its package is the user's own even if it is installed, and no library.
        """
        if callable(given):
            inner = given.func if isinstance(given, partial) else given
            name = getattr(inner, "__qualname__", type(inner).__qualname__)
            return cls(given, name, *fingerprint(given))
        place, _, name = given.rpartition(":")
        if not place or not name.isidentifier():
            raise InputError(f"{given!r} is not of the form file.py:make or module:make.")
        module = _import(place)
        if not callable(make := getattr(module, name, None)):
            known = [n for n, v in vars(module).items() if callable(v) and n[0] != "_"]
            raise InputError(f"{place} has no function {name!r}. {suggest(name, known)}")
        code = Path(module.__file__).read_bytes() if module.__file__ else b""
        if place.endswith(".py"):
            modules = module_digests(imported_by(code))
        else:
            modules = module_digests([place], place.partition(".")[0] if is_users else None)
        source = digest(code.replace(b"\r\n", b"\n"))
        return cls(make, f"{Path(place).name}:{name}", source, modules)


def _import(place: str) -> ModuleType:
    is_file = place.endswith(".py")
    path = Path(place).resolve()
    if is_file and not path.is_file():
        raise InputError(f"{place}: no such file.")
    # As under `python file.py` or `python -m module`, its neighbours can be imported.
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        if not is_file:
            return importlib.import_module(place)
        code = path.read_bytes()
        name = f"soba_plugin_{digest(path, code)}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                exec(compile(code, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
    except InputError:
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        cause = Redactor()(f"{type(error).__name__}: {error}")
        raise InputError(f"{place} could not be imported. {cause}") from error


class Part:
    """A plug-in's object. Its sync code runs on one thread of its own, never on the event loop."""

    _announced = -LONG_CALL

    def __init__(self, value: Any, worker: Worker, timeout: float) -> None:
        from langchain_core.runnables.config import var_child_runnable_config

        self.value, self._worker, self._timeout = value, worker, timeout
        self._variables = contextvars.copy_context()
        # Otherwise a plug-in's own graph would be run as a subgraph of ours.
        self._variables.run(var_child_runnable_config.set, None)

    def beside(self, value: Any) -> "Part":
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
        if time.monotonic() - Part._announced >= LONG_CALL:
            Part._announced = time.monotonic()
            log.warning(
                "A call to the plug-in has not returned for %g seconds. It becomes an error after "
                "%g, which is 20 times the study's `timeout`.",
                LONG_CALL,
                self._timeout,
            )


def _call_contained(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    with contained():
        return function(*args, **options)


@asynccontextmanager
async def built(
    factory: Factory, protocol: type, context: Context, timeout: float
) -> AsyncIterator[Part]:
    """Call a factory, which may be sync or async, and may be a context manager of either kind."""
    _widen(asyncio.get_running_loop())
    _must_take(factory.make, f"{factory.name} must take one argument, the context", context)
    async with AsyncExitStack() as stack:
        worker = Worker()
        stack.callback(worker.close)
        part = Part(None, worker, timeout)
        made = await part.call(factory.make, context)
        # A manager is never shown the trial's failure, so that it cannot swallow it.
        if hasattr(manager := made, "__aenter__"):
            made = await part.call_in_this_task(manager.__aenter__)
            stack.push_async_callback(part.call_in_this_task, manager.__aexit__, None, None, None)
            part = Part(None, worker, timeout)  # with any context variables that it has set
        elif hasattr(manager, "__enter__"):
            made = await part.call(manager.__enter__)
            stack.push_async_callback(part.call, manager.__exit__, None, None, None)
        conform(made, protocol, factory.name)
        yield part.beside(made)


def conform(made: object, protocol: type, maker: str) -> None:
    """Refuse an object with which no trial could be played."""
    for name, (form, args, options) in _METHODS[protocol].items():
        if callable(method := getattr(made, name, None)):
            _must_take(method, f"What {maker} returned must have {form}", *args, **options)
            continue
        hint = ""
        if inspect.isgenerator(made) or inspect.isasyncgen(made):
            hint = " A factory that yields needs @contextmanager or @asynccontextmanager."
        elif protocol is Agent and made is not None:
            hint = " For a LangGraph graph or a function, use from_graph() or from_function()."
        kind = "None" if made is None else f"a {type(made).__name__}"
        raise InputError(f"{maker} returned {kind}, which has no {form}.{hint}")


def _must_take(function: Callable[..., Any], rule: str, *args: Any, **options: Any) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **options)
    except TypeError as error:
        raise InputError(f"{rule}: {error}.") from None
    except ValueError:  # compiled code may have no signature
        return


def _widen(loop: asyncio.AbstractEventLoop) -> None:
    """Let the loop start as many threads as are asked for.

    An async graph runs its sync nodes on the loop's few threads, where they wait for calls to the
    model. Those calls need threads too, so the run would stall for good.
    """
    if loop not in _widened:
        _widened.add(loop)
        loop.set_default_executor(DaemonExecutor())
