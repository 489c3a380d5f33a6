"""The verdict, how firm it is, and the size that would settle it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soba_agent.analysis import metrics, scenarios
from soba_agent.analysis.common import counts
from soba_agent.analysis.figures import MAX_MISSING, LinePosition, Lines, Verdict
from soba_agent.analysis.intervals import Floats, by_quartet
from soba_agent.analysis.power import projected_reach, sizes_beyond
from soba_agent.analysis.table import Grid
from soba_agent.records import ACCURACY, Metric

MAX_QUARTETS = 10_000  # that are proposed
_SIDES: tuple[LinePosition, ...] = ("misses", "straddles", "clears")


def lacks_trials(grid: Grid) -> bool:
    trials = counts(grid)
    return trials.missing > MAX_MISSING * trials.planned


def verdict(grid: Grid, figures: Mapping[str, Any]) -> Verdict:
    """A rate that no trial can have, as in a control, is left out."""
    if grid.experiment.scenarios and not lacks_trials(grid):
        return scenarios.worst(each.verdict for each in figures["scenarios"].values())
    if figures[ACCURACY.name].value is None or lacks_trials(grid):
        return "incomplete"
    passes = (
        not metrics.select(metric, grid).present.any() if value is None else metric.passes(value)
        for metric in grid.experiment.with_lines
        for value in [figures[metric.name].value]
    )
    return "pass" if all(passes) else "fail"


def lines(grid: Grid, figures: Mapping[str, Any]) -> Lines:
    if grid.experiment.scenarios:
        return scenarios.lines(figures["scenarios"])

    def side(metric: Metric) -> LinePosition | None:
        low, high = figures[metric.name].low, figures[metric.name].high
        if low is None or high is None:
            return None
        return _SIDES[metric.passes(low) + metric.passes(high)]

    return Lines({metric.name: side(metric) for metric in grid.experiment.with_lines})


def quartets_needed(grid: Grid, found: Lines) -> int | None:
    """For the intervals to leave the verdict in no doubt, if later quartets are like these."""
    size = int(grid.completed.any(axis=(1, 2)).sum())
    if found.is_settled or grid.experiment.scenarios or not size:
        return None
    scored = ((metric, metrics.errors(metric, grid)) for metric in grid.experiment.with_lines)
    totals = [(m, *by_quartet(s)) for m, s in scored if s is not None and not np.isnan(s).all()]
    for quartets in sizes_beyond(size):
        if quartets > MAX_QUARTETS:
            break
        sides = [_side(*each, quartets / size) for each in totals]
        if "above" in sides or all(side == "below" for side in sides):
            return quartets
    return None


def _side(metric: Metric, sums: Floats, counted: Floats, growth: float) -> str | None:
    """Where the interval of its errors would lie in a larger run, with a chance of 80%."""
    low, high = metrics.bounds(metric) or (0, 1)
    line = high - (metric.line or 0) if metric.worse == "lower" else (metric.line or 0) - low
    seen = sums.sum() / counted.sum()
    below, above = projected_reach(sums, counted, round(growth * len(sums)), (0, high - low))
    if seen + above <= line:
        return "below"
    return "above" if seen - below > line else None
