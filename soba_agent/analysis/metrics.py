"""Declared metrics, computed: as one score an answer, and as an estimate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soba_agent.analysis.figures import Figures
from soba_agent.analysis.intervals import Bounds, Floats, mean
from soba_agent.analysis.sequential import at_alpha
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import Grid, alpha_of, only
from soba_agent.records import Metric


def measure(metric: Metric, *grids: Grid) -> Any:
    """Its figure. Given two grids of one shape, the paired difference between theirs."""
    return _measured(metric, [select(metric, grid) for grid in grids])


def differences(grid: Grid, baseline: Grid) -> dict[str, Any]:
    """In every metric that is compared, not yet adjusted."""
    compared = (m for m in grid.experiment.by_name.values() if m.compared and not m.parts)
    return {metric.name: measure(metric, grid, baseline) for metric in compared}


def select(metric: Metric, grid: Grid) -> Any:
    """The answers that it counts: a grid, grids by level, or None if it does not apply."""
    if metric.at:
        grid = grid.at(metric.at)
    if callable(metric.where):
        return metric.where(grid)
    if isinstance(metric.where, Mapping):
        grid = grid.among(grid.where(metric.where))
    return grid.by(metric.by, metric.levels) if metric.by else grid


def scores(metric: Metric, grid: Grid) -> Floats | None:
    """Of a metric that has a single figure. NaN where an answer does not count."""
    chosen = select(metric, grid)
    return selected_scores(metric, chosen) if isinstance(chosen, Grid) else None


def errors(metric: Metric, grid: Grid) -> Floats | None:
    """Its scores, measured from the best that there is."""
    if (found := scores(metric, grid)) is None:
        return None
    low, high = bounds(metric) or (0, 1)
    return high - found if metric.worse == "lower" else found - low


def selected_scores(metric: Metric, grid: Grid) -> Floats | None:
    """The same, where `select` has chosen the answers. None: it does not apply."""
    found = _values(metric, grid := grid.balanced)
    if found is None:
        return None
    if metric.less is not None:
        found = found - _values(metric, grid.at(metric.less))
    if len(metric.arms) == 2:
        first, second = (only(found, grid.contrasted)[..., grid.arm(a)] for a in metric.arms)
        return np.asarray(first - second)
    return np.asarray(found[..., grid.arm(*metric.arms)] if metric.arms else found)


def bounds(metric: Metric) -> Bounds | None:
    """Of its scores."""
    found = metric.bounds
    for _ in range((len(metric.arms) == 2) + (metric.less is not None)):
        found = of_a_difference(found)
    return found


def trials(metric: Metric) -> int:
    """That go into one of its scores."""
    return 2 if len(metric.arms) == 2 else 1


def of_a_difference(of_each: Bounds | None) -> Bounds | None:
    return of_each and (of_each[0] - of_each[1], of_each[1] - of_each[0])


def _values(metric: Metric, grid: Grid) -> Any:
    if callable(metric.value):
        return metric.value(grid)
    return grid.scores(metric.value) if isinstance(metric.value, str) else grid.share(metric.value)


def _measured(metric: Metric, chosen: list[Any]) -> Any:
    first = chosen[0]
    if any(each is None for each in chosen):
        return None
    if isinstance(first, Mapping):
        return {level: _measured(metric, [each.get(level) for each in chosen]) for level in first}
    if isinstance(first, list):
        return tuple(_measured(metric, [each]) for each in first)
    with at_alpha(alpha_of(*chosen)):
        return _estimate(metric, chosen)


def _estimate(metric: Metric, chosen: list[Grid]) -> Any:
    if callable(metric.estimator):
        return metric.estimator(metric, *chosen)
    if metric.parts:
        found = ((part, measure(part, *chosen)) for part in metric.parts)
        return Figures({p.name: its for p, its in found if its is not None or not p.optional})
    ours, *theirs = scored = [selected_scores(metric, grid) for grid in chosen]
    if ours is None or any(each is None for each in scored):
        return None
    trials_each = trials(metric)
    if theirs:
        change = ours - np.asarray(theirs[0])
        return difference(change, of_a_difference(bounds(metric)), trials_each=trials_each)
    estimate = difference if metric.is_difference and metric.tested else mean
    return estimate(ours, bounds(metric), trials_each=trials_each)
