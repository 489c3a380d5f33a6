"""Users' own parts: the two Protocols, and the factories that build one for each trial."""

import asyncio
import contextvars
import importlib
import inspect
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

from soba_agent.errors import InputError, suggest
from soba_agent.hashing import digest
from soba_agent.records import Recalled
from soba_agent.secrets import Redactor, public
from soba_agent.threads import Worker

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage


class Memory(Protocol):
    """One trial's store. Methods may be sync or async.

    An optional `copy()`, which returns an independent Memory with the same notes, lets all
    three branches of the iterations run.
    """

    def write(self, messages: "Sequence[BaseMessage]") -> Sequence[str] | Awaitable[Sequence[str]]:
        """Store what is worth keeping of these messages, and return the texts stored."""

    def recall(self, query: str, k: int) -> Sequence[Recalled] | Awaitable[Sequence[Recalled]]:
        """At most k notes, in the order in which the model should read them."""


class Agent(Protocol):
    """One trial's agent. The dialogue keeps one thread; the memory protocol has one a turn."""

    def reply(self, message: str, *, thread: str) -> str | Awaitable[str]: ...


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

    @classmethod
    def load(cls, given: str | Callable[..., Any]) -> "Factory":
        """From `file.py:make`, `module:make` or the callable itself."""
        if callable(given):
            inner = given.func if isinstance(given, partial) else given
            name = getattr(inner, "__qualname__", type(inner).__qualname__)
            return cls(given, name, _source(given))
        place, _, name = given.rpartition(":")
        if not place or not name.isidentifier():
            raise InputError(f"{given!r} is not of the form file.py:make or module:make.")
        module = _import(place)
        if not callable(make := getattr(module, name, None)):
            known = [n for n, v in vars(module).items() if callable(v) and n[0] != "_"]
            raise InputError(f"{place} has no function {name!r}. {suggest(name, known)}")
        code = Path(module.__file__).read_bytes() if module.__file__ else b""
        return cls(make, f"{Path(place).name}:{name}", digest(code.replace(b"\r\n", b"\n")))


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
    except (Exception, SystemExit) as error:
        cause = Redactor()(f"{type(error).__name__}: {error}")
        raise InputError(f"{place} could not be imported. {cause}") from error


def _source(make: Callable[..., Any], depth: int = 3) -> str:
    """A digest of a callable's code, and of the functions and classes that it names."""
    if isinstance(make, partial):
        return digest(_source(make.func), public([make.args, make.keywords]))
    make = inspect.unwrap(make)
    parts: list[object] = []
    with suppress(OSError, TypeError):
        parts.append(inspect.getsource(make))
    if inspect.isclass(make) and not parts:  # defined in a notebook
        parts += [_source(m, depth) for m in vars(make).values() if inspect.isfunction(m)]
    if inspect.isfunction(make):
        parts = parts or [make.__code__.co_code.hex()]
        used = inspect.getclosurevars(make)
        for name, value in {**used.globals, **used.nonlocals}.items():
            if isinstance(value, str):  # a prompt, most likely
                parts.append(public({name: value}))
            elif depth and callable(value) and getattr(value, "__module__", "") == make.__module__:
                parts.append(_source(value, depth - 1))
    return digest(parts)


class Part:
    """A plug-in's object. Its sync code runs on one thread of its own, never on the event loop."""

    def __init__(self, value: Any, worker: Worker, timeout: float) -> None:
        self.value, self._worker, self._timeout = value, worker, timeout

    def beside(self, value: Any) -> "Part":
        return Part(value, self._worker, self._timeout)

    async def call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        from langchain_core.runnables.config import var_child_runnable_config

        # Otherwise a plug-in's own graph would be run as a subgraph of ours.
        context = contextvars.copy_context()
        context.run(var_child_runnable_config.set, None)
        job = partial(context.run, _no_exit, function, *args, **options)
        try:
            async with asyncio.timeout(self._timeout) as limit:
                if inspect.iscoroutinefunction(function):
                    result = job()
                else:
                    result = await asyncio.wrap_future(self._worker.submit(job))
                if inspect.isawaitable(result):
                    result = await asyncio.create_task(_awaited(result), context=context.copy())
                return result
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"The plug-in took over {self._timeout:g} seconds") from None
            raise


def _no_exit(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    try:
        return function(*args, **options)
    except (SystemExit, StopIteration) as error:  # these would end or hang the event loop
        raise RuntimeError(f"The plug-in raised {error!r}") from error


async def _awaited(result: Awaitable[Any]) -> Any:
    try:
        return await result
    except SystemExit as error:
        raise RuntimeError(f"The plug-in raised {error!r}") from error


@asynccontextmanager
async def built(factory: Factory, context: Context, timeout: float) -> AsyncIterator[Part]:
    """Call a factory, which may be sync or async, and may be a context manager of either kind."""
    make = factory.make
    async with AsyncExitStack() as stack:
        worker = Worker()
        stack.callback(worker.close)
        part = Part(None, worker, timeout)
        made = await part.call(make, context)
        if hasattr(made, "__aenter__"):
            made = await stack.enter_async_context(made)
        elif hasattr(made, "__enter__"):
            manager, made = made, await part.call(made.__enter__)
            stack.push_async_callback(part.call, manager.__exit__, None, None, None)
        yield part.beside(made)
