"""What a report needs for its advice: a trial to read, and a size that would settle the verdict."""

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.columns import DIAGNOSES
from soba_agent.analysis.figures import PASS_ACCURACY, PASS_PER, Lines
from soba_agent.analysis.gate import projected_reach, sizes_beyond
from soba_agent.analysis.intervals import RATE, Floats, Mask, by_quartet
from soba_agent.analysis.table import Grid
from soba_agent.records import SOURCES, trial_id

MAX_QUARTETS = 10_000  # that are proposed


def examples(grid: Grid) -> dict[str, str]:
    """The first trial with each kind of error and each diagnosis, from `self` if that has one."""
    diagnoses = grid.scores("diagnosis")
    kinds: dict[str, Mask] = {
        "per": metrics.persisted(grid) == 1,
        "frr": metrics.falsely_revised(grid) == 1,
        "unreadable": (metrics.unreadable(grid) == 1) & ~grid.tied,
        **{name: diagnoses == code for code, name in enumerate(DIAGNOSES)},
    }
    found = {}
    for kind, trials in kinds.items():
        for arm, quartet in np.argwhere(trials.any(axis=1).T)[:1]:
            found[kind] = trial_id(int(quartet), SOURCES[arm])
    return found


def quartets_needed(grid: Grid, lines: Lines) -> int | None:
    """For the intervals to leave the verdict in no doubt, if later quartets are like these."""
    if lines.is_settled or not (size := int(grid.completed.any(axis=(1, 2)).sum())):
        return None
    errors = [(1 - metrics.right(grid), 1 - PASS_ACCURACY), (metrics.persisted(grid), PASS_PER)]
    totals = [(*by_quartet(scores), line) for scores, line in errors if not np.isnan(scores).all()]
    for quartets in sizes_beyond(size):
        if quartets > MAX_QUARTETS:
            break
        sides = [_side(sums, counts, line, quartets / size) for sums, counts, line in totals]
        if "above" in sides or all(side == "below" for side in sides):
            return quartets
    return None


def _side(sums: Floats, counts: Floats, line: float, growth: float) -> str | None:
    """Where an error rate's interval would lie in a larger run, with a chance of 80%."""
    seen = sums.sum() / counts.sum()
    below, above = projected_reach(sums, counts, round(growth * len(sums)), RATE)
    if seen + above <= line:
        return "below"
    return "above" if seen - below > line else None
