"""A report's estimates by their paths in its JSON, each with the metric that it is of."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from soba_agent.analysis.common import all_metrics
from soba_agent.analysis.figures import Difference, Figures
from soba_agent.records import Declaration, Estimate, Labelled, Metric


class Found(NamedTuple):
    path: tuple[str, ...]
    groups: tuple[Metric, ...]  # those that its metric is a part of, the outermost first
    metric: Metric
    levels: tuple[str, ...]
    estimate: Estimate

    @property
    def is_measured(self) -> bool:
        return self.estimate.value is not None

    @property
    def unit(self) -> str:
        is_change = self.metric.unit == "rate" and isinstance(self.estimate, Difference)
        return self.metric.counted_in or ("points" if is_change else self.metric.unit)


def estimates(figures: Labelled, experiment: Declaration, *paths: str) -> list[Found]:
    """Those at or under these paths, in which `*` stands for any levels."""
    known = all_metrics(experiment)
    found: list[Found] = []
    for path in paths:
        if (name := path.partition(".")[0]) in known:
            under = _under(figures.labels.get(name), (name,), (), known[name], ())
            found += (e for e in under if fnmatchcase(f"{'.'.join(e.path)}.", f"{path}.*"))
    return found


def _under(
    node: object,
    path: tuple[str, ...],
    groups: tuple[Metric, ...],
    metric: Metric,
    levels: tuple[str, ...],
) -> Iterator[Found]:
    if isinstance(node, Estimate):
        yield Found(path, groups, metric, levels, node)
    elif isinstance(node, Figures):
        for part in metric.parts:
            yield from _under(
                node.get(part.name), (*path, part.name), (*groups, metric), part, levels
            )
    elif isinstance(node, Mapping | tuple):
        for key, child in enumerate(node) if isinstance(node, tuple) else node.items():
            yield from _under(child, (*path, str(key)), groups, metric, (*levels, str(key)))
