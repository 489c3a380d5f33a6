"""Experiments by name: the bundled ones, and those that this process has loaded from elsewhere."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.errors import InputError
from soba_agent.experiments.experiment import Experiment
from soba_agent.records import NamedAnswer, Result, Retention, Round, Usage

_loaded: dict[str, Experiment] = {}


@cache
def bundled_experiments() -> tuple[str, ...]:
    return tuple(m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.ispkg)


def find_experiment(name: str) -> Experiment | None:
    """A run folder names its experiment, but never causes outside code to be imported."""
    if name in bundled_experiments():
        bundled: Experiment = import_module(f"{__package__}.{name}").EXPERIMENT
        return bundled
    return _loaded.get(name)


def register(experiment: Experiment) -> None:
    """Refuses names that would replace one of the harness's own keys or columns."""
    name = experiment.name
    if name in bundled_experiments() and type(experiment) is not type(find_experiment(name)):
        raise InputError(f"experiment: the name {name!r} is that of a bundled experiment.")
    records = Result, NamedAnswer, Retention, Round, Usage
    columns = {
        "run",
        "correct",
        "simulated",
        *dir(Result),
        *(k for r in records for k in r.model_fields),
    }
    taken = [factor.name for factor in experiment.factors if factor.name in columns]
    taken += [f.name for f in experiment.figures if f.name in ProtocolReport.model_fields]
    if taken:
        raise InputError(f"experiment {name}: {taken[0]!r} already has a meaning. Rename it.")
    _loaded[name] = experiment
