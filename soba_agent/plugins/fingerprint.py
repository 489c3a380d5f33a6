"""A digest of a callable's code, so that a run is never resumed with another plug-in.

It reads compiled code, since a notebook has no source file and a script's may have been edited
since the import. So comments, docstrings and line numbers do not count.
"""

import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from soba_agent.hashing import digest
from soba_agent.inputs.key_scan import Scan, without_named_keys
from soba_agent.inputs.secrets import slow_digest
from soba_agent.plugins.user_modules import is_library, module_digests


def fingerprint(make: object) -> tuple[str, dict[str, str]]:
    """Covers the user's functions, classes and constants that it names, however indirectly.

    With it come digests of the user's other modules that it reaches, and of withheld constants.
    """
    walk = _Walk(getattr(make.func if isinstance(make, partial) else make, "__module__", None))
    walk.visit("", make)
    # A variable that the code itself assigns to, such as a counter, is state and not a setting.
    settings = [{name: value} for name, value in walk.constants if name not in walk.state]
    withheld: dict[str, str] = {}
    for setting in (*settings, *walk.arguments):
        for name, value in Scan(setting).digests.items():
            withheld[name] = digest(withheld.get(name), value, length=8)
    others = module_digests(walk.modules - {walk.home})
    others |= {name: slow_digest(value) for name, value in withheld.items()}
    return digest(walk.code, without_named_keys(settings)), others


class _Walk:
    def __init__(self, home: str | None) -> None:
        self.home = home
        self.code: list[object] = []
        self.constants: list[tuple[str, object]] = []
        self.state: set[str] = set()
        self.modules: set[str] = set()
        self.arguments: list[object] = []  # of partial functions
        self._seen: dict[int, object] = {}

    def visit(self, name: str, value: Any) -> None:
        if _is_constant(value):
            self.constants.append((name, value))
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for inner in self._parts(value):
                self.visit(*inner)

    def _parts(self, value: Any) -> Iterator[tuple[str, object]]:
        if isinstance(value, partial):
            self.code.append(without_named_keys([value.args, value.keywords]))
            self.arguments += [value.args, value.keywords]
            yield from (("", each) for each in (value.func, *value.args))
            yield from value.keywords.items()
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            loaded = (each for each in vars(value).values() if isinstance(each, ModuleType))
            self.modules |= {
                m.__name__ for m in loaded if m.__name__.startswith(f"{value.__name__}.")
            }
        elif inspect.ismethod(value):
            yield from (("", value.__func__), ("", value.__self__))
        elif isinstance(value, FunctionType):
            yield "", getattr(value, "__wrapped__", None)
            if self._is_users(value.__globals__.get("__name__")):
                yield from self._function(value)
        elif inspect.isclass(value):
            if self._is_users(value.__module__):
                yield from (("", base) for base in value.__bases__)
                yield from _attributes(vars(value))
        elif self._is_users(type(value).__module__):
            yield "", type(value)
            yield from _attributes(getattr(value, "__dict__", {}))
        else:  # a wrapper around a function: a property, a cache or a LangChain tool
            for holder in ("__wrapped__", "fget", "func", "coroutine"):
                if isinstance(inner := _static(value, holder), FunctionType):
                    yield "", inner

    def _function(self, function: FunctionType) -> Iterator[tuple[str, object]]:
        code = function.__code__
        for step in _steps(code):
            self.code.append([step.opname, _shown(step.argval)])
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                yield step.argval, function.__globals__[step.argval]
            elif step.opname == "IMPORT_NAME":
                self.modules.add(imported := step.argval)
            elif step.opname == "IMPORT_FROM":
                self.modules.add(f"{imported}.{step.argval}")
            elif step.opname == "STORE_ATTR" and not code.co_name.endswith("init__"):
                self.state.add(f".{step.argval}")
            elif step.opname == "STORE_GLOBAL" or (
                step.opname == "STORE_DEREF" and step.argval in code.co_freevars
            ):
                self.state.add(step.argval)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                yield name, cell.cell_contents
        yield from (("", default) for default in function.__defaults__ or ())
        yield from (function.__kwdefaults__ or {}).items()

    def _is_users(self, module: str | None) -> bool:
        file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
        is_users = module in (self.home, "__main__") or not is_library(module or "", file)
        if module and is_users:
            self.modules.add(module)
        return is_users


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    steps = list(dis.get_instructions(code))
    for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True):
        if following.argval not in ("__firstlineno__", "__doc__"):  # of a class defined inside
            yield step
        if isinstance(step.argval, CodeType):
            yield from _steps(step.argval)


def _shown(value: object) -> object:
    """The same in every process."""
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return value.co_name if isinstance(value, CodeType) else repr(value)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, str | int | float)


def _attributes(members: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in list(members.items()):
        if isinstance(value, FunctionType) or not name.startswith("__"):
            yield f".{name}", value


def _static(value: object, name: str) -> object:
    """An attribute, without running any `__getattr__`."""
    with suppress(Exception):
        return object.__getattribute__(value, name)
    return None
