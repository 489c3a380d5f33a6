"""SoBA, the Source-of-Belief Asymmetry Benchmark.

The names in `__all__` are the public face. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from soba_agent.api.check import check
    from soba_agent.api.fixing import fix
    from soba_agent.api.optimising import optimise, optimize
    from soba_agent.api.running import arun, dry_run, run
    from soba_agent.api.search_views import Fix, Optimisation
    from soba_agent.api.views import Comparison, Run, compare, load
    from soba_agent.errors import InputError
    from soba_agent.plugins.adapters import from_function, from_graph
    from soba_agent.plugins.interfaces import Agent, Context, EditableMemory, Memory
    from soba_agent.records import Recalled

__all__ = [
    "Agent",
    "Comparison",
    "Context",
    "EditableMemory",
    "Fix",
    "InputError",
    "Memory",
    "Optimisation",
    "Recalled",
    "Run",
    "arun",
    "check",
    "compare",
    "dry_run",
    "fix",
    "from_function",
    "from_graph",
    "load",
    "optimise",
    "optimize",
    "run",
]

_MODULES = {
    "api.check": ("check",),
    "api.fixing": ("fix",),
    "api.optimising": ("optimise", "optimize"),
    "api.running": ("arun", "dry_run", "run"),
    "api.search_views": ("Fix", "Optimisation"),
    "api.views": ("Comparison", "Run", "compare", "load"),
    "errors": ("InputError",),
    "plugins.adapters": ("from_function", "from_graph"),
    "plugins.interfaces": ("Agent", "Context", "EditableMemory", "Memory"),
    "records": ("Recalled",),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
