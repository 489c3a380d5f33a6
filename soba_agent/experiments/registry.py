"""Experiments by name: the bundled ones, and those that this process has loaded from elsewhere."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from soba_agent.analysis.common import all_metrics
from soba_agent.analysis.figures import ProtocolReport
from soba_agent.errors import InputError, suggest
from soba_agent.experiments.beliefs import SHARED, SOURCES
from soba_agent.experiments.experiment import Experiment
from soba_agent.experiments.quartets import Quartets
from soba_agent.records import Declaration, Metric, Result, Retention, Usage

_COLUMNS = {"run", "format", "simulated", *dir(Result)}
_COLUMNS |= {key for record in (Result, Retention, Usage) for key in record.model_fields}
_loaded: dict[str, Experiment] = {}


@cache
def bundled_experiments() -> tuple[str, ...]:
    packages = pkgutil.iter_modules([str(Path(__file__).parent)])
    return tuple(each.name for each in packages if each.ispkg and each.name != SHARED.name)


def find_experiment(name: str) -> Experiment | None:
    """A run folder names its experiment, but never causes outside code to be imported."""
    if name not in bundled_experiments():
        return _loaded.get(name)
    bundled: Experiment = import_module(f"{__package__}.{name}").EXPERIMENT
    return bundled


def declaration_of(stored: Declaration) -> tuple[Declaration, list[Metric]]:
    """Of a run folder's experiment, and the metrics that it lacks for want of their code."""
    if experiment := find_experiment(stored.name):
        return experiment.declaration, []
    shared = SHARED.declaration if tuple(stored.arms) == SOURCES else None
    known = shared.by_name if shared else {}
    metrics = [known.get(m.name, m) if m.needs_code else m for m in stored.metrics]
    update = {key: getattr(shared, key, None) for key in ("findings", "warnings")}
    update["metrics"] = tuple(metric for metric in metrics if not metric.needs_code)
    return stored.model_copy(update=update), [metric for metric in metrics if metric.needs_code]


def register(experiment: Experiment) -> None:
    name = experiment.name
    if name in bundled_experiments() and type(experiment) is not type(find_experiment(name)):
        raise InputError(f"experiment: the name {name!r} is that of a bundled experiment.")
    _loaded[name] = experiment


def check_declaration(quartets: Quartets) -> None:
    """Finds, before any call is paid for, the mistakes that would only show in a report."""
    declared = quartets.experiment.declaration
    bare = Declaration(name="", arms={})
    common = {name for name, metric in all_metrics(bare).items() if not metric.parts}
    taken = [factor.name for factor in declared.factors if factor.name in _COLUMNS]
    taken += [m.name for m in declared.metrics if m.name in {*common, *ProtocolReport.model_fields}]
    mistakes = [f"{name!r} already has a meaning. Rename it." for name in taken]
    if not mistakes:
        captured = (step.capture.label for s in quartets[0] for step in s.steps if step.capture)
        labels = {*_COLUMNS, *captured, *quartets.ideal.rows.labels}
        labels |= {factor.name for factor in declared.factors}
        own = [metric for metric in declared.metrics if metric not in SHARED.metrics]
        mistakes += _mistakes(own, sorted(labels), [*declared.arms])
    if mistakes:
        raise InputError(f"experiment {declared.name}: {mistakes[0]}")


def _mistakes(metrics: Sequence[Metric], labels: list[str], arms: list[str]) -> Iterator[str]:
    for metric in metrics:
        filters = metric.where, metric.at, metric.less, metric.value
        used = [label for each in filters if isinstance(each, Mapping) for label in each]
        used += [each for each in (metric.by, metric.value) if isinstance(each, str)]
        for label in used:
            if label not in labels and not label.endswith(("_written", "_recalled", "_survived")):
                yield f"{metric.name}: no answer has the label {label!r}. {suggest(label, labels)}"
        for arm in set(metric.arms) - set(arms):
            yield f"{metric.name}: there is no arm {arm!r}. {suggest(arm, arms)}"
        is_single = metric.bounds and not (metric.by or metric.parts or metric.estimator)
        if (metric.worse and not is_single) or (metric.line is not None and not metric.worse):
            yield f"{metric.name}: `line` needs `worse`, which needs one mean, with `bounds`."
        yield from _mistakes(metric.parts, labels, arms)
