"""Digests of the user's own modules that a plug-in imports, however indirectly.

Imports are read from the source and not from `sys.modules`, so that the answer is the same before
and after a run, and covers an import inside a function.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.hashing import digest

_first_seen: dict[str, tuple[str, object]] = {}  # by file: its digest, and the spec it had then


def is_library(module: str, file: str) -> bool:
    package = module.partition(".")[0]
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return installed or package in (*sys.stdlib_module_names, "soba_agent")


def module_digests(
    names: Iterable[str], own_package: str | None = None, folder: Path | None = None
) -> dict[str, str]:
    """By name, without comments. `own_package` counts as the user's even if it is installed.

    A plug-in may extend `sys.path` only when it runs, so the subfolders of `folder` are tried too.
    """
    places = sorted(str(each) for each in folder.iterdir() if each.is_dir()) if folder else []
    digests: dict[str, str] = {}
    waiting, seen = list(names), set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if (spec := _users_spec(name, own_package, places)) is None:
            continue
        waiting += filter(None, [name.rpartition(".")[0]])  # its package's __init__ runs too
        if spec.origin and Path(spec.origin).is_file():
            digests[name], imported = _read(Path(spec.origin).read_bytes(), spec.parent)
            _check_not_stale(name, spec.origin, digests[name])
            waiting += imported
    return dict(sorted(digests.items()))


def imported_by(source: bytes) -> tuple[str, ...]:
    return _read(source, "")[1]


def _users_spec(name: str, own_package: str | None, places: list[str]) -> ModuleSpec | None:
    """Finds a module without importing it or its package."""
    package, *parts = name.split(".")
    try:
        spec = find_spec(package) or PathFinder.find_spec(package, places)
    except (ImportError, ValueError):  # such as __main__
        return None
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    if not place or (is_library(package, place) and package != own_package):
        return None
    for part in parts:
        if spec is None or spec.submodule_search_locations is None:
            return None  # the name is that of a function or a class
        # By its last part alone, since a namespace package would look for its parent module.
        found = PathFinder.find_spec(part, list(spec.submodule_search_locations))
        if found and found.submodule_search_locations is not None:
            found.submodule_search_locations = list(found.submodule_search_locations)
        if found:
            found.name = f"{spec.name}.{part}"
        spec = found
    return spec


@lru_cache(maxsize=4096)
def _read(source: bytes, package: str | None) -> tuple[str, tuple[str, ...]]:
    """A module's digest, and the names that it may import."""
    try:
        tree = ast.parse(source)
        return digest(ast.unparse(tree)), tuple(_imports(tree, package))
    except (SyntaxError, ValueError, RecursionError):  # compiled code, or a file never imported
        return digest(source), ()


def _imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                with suppress(ImportError):
                    base = resolve_name("." * level + (module or ""), package)
                    yield from (base, *(f"{base}.{alias.name}" for alias in names))
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    with suppress(ImportError):
                        yield resolve_name(name, package)


def _check_not_stale(name: str, file: str, now: str) -> None:
    """Python keeps a module as it was first imported, so the run would not test the edited one."""
    loaded = getattr(sys.modules.get(name), "__spec__", None)  # a reload makes a new spec
    if loaded is not None and loaded.origin != file:
        loaded = None
    then, spec_then = _first_seen.get(file, (now, loaded))
    is_stale = then != now and loaded is not None and (spec_then is None or spec_then is loaded)
    _first_seen[file] = (then if is_stale else now), loaded
    if is_stale:
        raise InputError(
            f"{file} has been edited since this process imported it, so the old code would run. "
            f"Restart Python, or call importlib.reload({name})."
        )
