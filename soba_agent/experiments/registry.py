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
from soba_agent.records import OTHER, UNPARSED, Declaration, Metric, Result, Retention, Usage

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
        own = [metric for metric in declared.metrics if metric not in SHARED.metrics]
        mistakes += _mistakes(own, _labels(quartets))
    if mistakes:
        raise InputError(f"experiment {declared.name}: {mistakes[0]}")


def _labels(quartets: Quartets) -> dict[str, list[str]]:
    """Those that an answer may have. Where all of a label's levels are known, with them."""
    first = quartets[0][0]
    candidates = [each for subject in first.subjects for each in subject.candidates]
    names = [*_COLUMNS, *quartets.ideal.rows.labels, *first.labels]
    names += (step.capture.label for step in first.steps if step.capture)
    names += (f"{each.name}_{what}" for each in candidates for what in ("written", "recalled"))
    outcomes = [*(each.outcome for each in candidates), OTHER, UNPARSED]
    closed = {"outcome": outcomes, "expected": [each.expected for each in candidates]}
    return {name: [] for name in sorted(names)} | closed | {"source": [*quartets.experiment.arms]}


def _mistakes(metrics: Sequence[Metric], labels: Mapping[str, list[str]]) -> Iterator[str]:
    for metric in metrics:
        filters = metric.where, metric.at, metric.less, metric.value
        used = [pair for each in filters if isinstance(each, Mapping) for pair in each.items()]
        used += [(each, None) for each in (metric.by, metric.value) if isinstance(each, str)]
        used += [("source", arm) for arm in metric.arms]
        for label, level in used:
            if label not in labels:
                yield f"{metric.name}: no answer has the label {label!r}. {suggest(label, labels)}"
            elif labels[label] and isinstance(level, str) and level not in labels[label]:
                yield f"{metric.name}: {label} is never {level!r}. {suggest(level, labels[label])}"
        is_single = metric.bounds and not (metric.by or metric.parts or metric.estimator)
        if (metric.worse and not is_single) or (metric.line is not None and not metric.worse):
            yield f"{metric.name}: `line` needs `worse`, which needs one mean, with `bounds`."
        yield from _mistakes(metric.parts, labels)
