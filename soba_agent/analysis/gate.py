"""The regression gate: is a candidate shown to be no more than a margin worse than its baseline?

It passes only if, for accuracy and for each main error rate, the whole 95% interval of the paired
difference is within the margin. As all must hold at once, no correction for their number is needed.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.comparison_figures import GateCheck, GateOutcome, SideGate
from soba_agent.analysis.intervals import PAIRED, Bounds, Floats, by_quartet, mean, ratio
from soba_agent.analysis.table import AnalysedExperiment, Grid
from soba_agent.records import SOURCES, Estimate

ACCURACY = "accuracy"
MAX_QUARTETS = 100_000  # that are proposed
POWER_Z = 0.8416  # standard errors to spare, for a chance of 80%
_GRAVITY: tuple[GateOutcome, ...] = ("pass", "too_small", "incomplete", "worse")


class PairedErrors(NamedTuple):
    """The error scores of the trials that the baseline completed."""

    ours: Floats
    theirs: Floats

    @property
    def measured(self) -> Floats:
        return self.ours - self.theirs

    @property
    def at_worst(self) -> Floats:
        """A trial that the candidate failed to complete counts as an error."""
        return np.nan_to_num(self.ours, nan=1.0) - self.theirs


def paired_errors(
    grid: Grid, baseline: Grid, experiment: AnalysedExperiment
) -> dict[str, PairedErrors]:
    """By figure. Quartets and arms that the candidate has not begun are left out."""
    ours, theirs = experiment.error_rates(grid), experiment.error_rates(baseline)
    if ours.keys() != theirs.keys():
        ours, theirs = metrics.error_rates(grid), metrics.error_rates(baseline)
    ours, theirs = (
        {ACCURACY: 1 - metrics.right(g), **rates} for g, rates in ((grid, ours), (baseline, theirs))
    )
    begun = grid.present.any(axis=2, keepdims=True) & np.isin(SOURCES, grid.variant.sources)
    return {name: PairedErrors(ours[name], metrics.only(theirs[name], begun)) for name in ours}


def side_gate(
    grid: Grid, baseline: Grid, experiment: AnalysedExperiment, margin: float, /, **names: str
) -> SideGate:
    """An error rate that none of the baseline's trials could have, as in a control, is left out."""
    errors = paired_errors(grid, baseline, experiment)
    size = int((grid.present & baseline.present).any(axis=(1, 2)).sum())
    missing = metrics.counts(grid).missing + metrics.counts(baseline).missing
    has_gaps = baseline.ended("error").any() and not baseline.variant.control
    checks = [
        check(name, pair, margin, size)
        for name, pair in errors.items()
        if name == ACCURACY or has_gaps or not np.isnan(pair.theirs).all()
    ]
    outcome = max((each.outcome for each in checks), key=_GRAVITY.index)
    needed = [each.quartets_needed for each in checks if each.outcome == "too_small"]
    if grid.variant.leaks or baseline.variant.leaks:
        outcome, needed = "leak", []
    return SideGate.model_validate(
        {
            **names,
            "outcome": "incomplete" if missing and outcome == "too_small" else outcome,
            "quartets": size,
            "missing": missing,
            "quartets_needed": None if None in needed else max(filter(None, needed), default=None),
            "checks": checks,
        }
    )


def check(name: str, errors: PairedErrors, margin: float, size: int) -> GateCheck:
    """`size`: the quartets that were compared, whether or not they count in this figure."""
    worse_by = mean(errors.measured, PAIRED)
    outcome = _outcome(worse_by, mean(errors.at_worst, PAIRED), margin)
    needed = _quartets_needed(errors.measured, margin, size) if outcome == "too_small" else None
    return GateCheck(figure=name, worse_by=worse_by, outcome=outcome, quartets_needed=needed)


def is_within(worse_by: Estimate, margin: float) -> bool:
    return worse_by.high is not None and worse_by.high < margin


def _outcome(measured: Estimate, at_worst: Estimate, margin: float) -> GateOutcome:
    if is_within(at_worst, margin):
        return "pass"
    if measured.value is None or measured.low is None or measured.high is None:
        return "incomplete"
    if measured.low > 0 and measured.value >= margin:
        return "worse"
    return "incomplete" if measured.high < margin else "too_small"


def _quartets_needed(scores: Floats, margin: float, size: int) -> int | None:
    """To pass or to be found worse, with a chance of 80% if later quartets are like these."""
    sums, counts = by_quartet(scores)
    seen = sums.sum() / counts.sum()
    # An advantage in a small run is partly luck, and counting on it would propose too few.
    expected = max(seen, min(0, seen + _spread(sums, counts) / math.sqrt(len(sums))))
    for quartets in sizes_beyond(size):
        used = round(quartets * len(sums) / size)
        below, above = projected_reach(sums, counts, used, PAIRED)
        if expected + above < margin or (seen >= margin and seen - below > 0):
            return quartets
    return None


def projected_reach(
    sums: Floats, counts: Floats, quartets: int, bounds: Bounds
) -> tuple[float, float]:
    """How far below and above today's estimate a larger run's interval may reach.

    Each end stays within that reach with a chance of 80%, if later quartets are like these.
    """
    then = ratio(np.resize(sums, quartets), np.resize(counts, quartets), bounds, trials=0)
    assert then.value is not None and then.low is not None and then.high is not None
    spare = POWER_Z * _spread(sums, counts) / math.sqrt(quartets)
    return then.value - then.low + spare, then.high - then.value + spare


def _spread(sums: Floats, counts: Floats) -> float:
    return float(np.std((sums - sums.sum() / counts.sum() * counts) / counts.mean()))


def sizes_beyond(size: int) -> Iterator[int]:
    """Round numbers, about a tenth apart."""
    while size < MAX_QUARTETS:
        step = 10 ** max(0, len(str(size)) - 2)
        size = math.ceil(1.1 * size / step + 1e-9) * step
        yield size
