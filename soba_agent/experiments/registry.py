"""Experiments by name: the bundled ones, and those that this process has loaded from elsewhere."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from soba_agent.analysis.figures import REINFORCEMENTS, ProtocolReport
from soba_agent.analysis.table import ResultTable
from soba_agent.errors import InputError
from soba_agent.experiments.experiment import Experiment
from soba_agent.records import Design, NamedAnswer, Result, Retention, Round, Usage, Variant

_loaded: dict[str, Experiment] = {}


@cache
def bundled_experiments() -> tuple[str, ...]:
    return tuple(m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.ispkg)


def find_experiment(name: str) -> Experiment | None:
    """A run folder names its experiment, but never causes outside code to be imported."""
    return _bundled(name) if name in bundled_experiments() else _loaded.get(name)


def register(experiment: Experiment) -> None:
    name = experiment.name
    if name in bundled_experiments() and type(experiment) is not type(_bundled(name)):
        raise InputError(f"experiment: the name {name!r} is that of a bundled experiment.")
    _check_declaration(experiment)
    _loaded[name] = experiment


@cache
def _bundled(name: str) -> Experiment:
    experiment = getattr(import_module(f"{__package__}.{name}"), "EXPERIMENT", None)
    if not isinstance(experiment, Experiment) or experiment.name != name:
        raise InputError(f"experiments/{name} must set EXPERIMENT to an Experiment named {name!r}.")
    _check_declaration(experiment)
    return experiment


def _check_declaration(experiment: Experiment) -> None:
    """Finds, before any call is paid for, the mistakes that would only show in a report."""
    name, figures = experiment.name, {figure.name for figure in experiment.figures}
    records = Result, NamedAnswer, Retention, Round, Usage
    columns = {"run", "correct", "simulated", *dir(Result)}
    columns |= {key for record in records for key in record.model_fields}
    taken = [factor.name for factor in experiment.factors if factor.name in columns]
    if taken := taken + sorted(figures & ProtocolReport.model_fields.keys() - {*REINFORCEMENTS}):
        raise InputError(f"experiment {name}: {taken[0]!r} already has a meaning. Rename it.")
    variant = Variant(name="", model=None, simulated=False, protocols=("dialogue",))
    design = Design(name="", size=1, seed=0, variants=(variant,))
    measured = experiment.measure(ResultTable.of((), experiment).grid(design, variant, "dialogue"))
    if measured.keys() != figures:
        raise InputError(
            f"experiment {name}: measure() gives {sorted(measured)}, "
            f"but the figures {sorted(figures)} are declared."
        )
