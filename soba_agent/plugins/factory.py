"""Loads a user's factory, with the digests by which a run knows it."""

import asyncio
import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from soba_agent.errors import InputError, suggest
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor
from soba_agent.plugins.fingerprint import fingerprint
from soba_agent.plugins.user_modules import imported_by, module_digests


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
        if not callable(make := load_attribute(given)):
            raise InputError(f"{given} is not a function or a class.")
        module = _import(place)
        code = Path(module.__file__).read_bytes() if module.__file__ else b""
        if place.endswith(".py"):
            modules = module_digests(imported_by(code), folder=Path(module.__file__ or "").parent)
        else:
            modules = module_digests([place], place.partition(".")[0] if is_users else None)
        source = digest(code.replace(b"\r\n", b"\n"))
        return cls(make, f"{Path(place).name}:{name}", source, modules)


def load_attribute(given: str) -> Any:
    """Whatever `file.py:name` or `module:name` stands for."""
    place, _, name = given.rpartition(":")
    if not hasattr(module := _import(place), name):
        known = [each for each in vars(module) if each[0] != "_"]
        raise InputError(f"{place} has no {name!r}. {suggest(name, known)}")
    return getattr(module, name)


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
