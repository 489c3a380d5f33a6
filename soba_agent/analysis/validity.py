"""When a run's figures say nothing about its subject, so that it gets no verdict."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from soba_agent.analysis import metrics, scenarios
from soba_agent.analysis.columns import has_level
from soba_agent.analysis.common import NO_VALUE
from soba_agent.analysis.figures import DECIDED, Lines, Verdict
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.table import Grid, only
from soba_agent.analysis.verdict import lacks_trials, lines, verdict
from soba_agent.records import STATED, UNPARSED, InvalidCause


class VerdictWithLines(NamedTuple):
    verdict: Verdict
    lines: Lines
    invalid_because: InvalidCause | None

    @property
    def is_firm(self) -> bool:
        return self.verdict in DECIDED and self.lines.is_settled


def judged(grid: Grid, of_variant: Iterable[Grid]) -> VerdictWithLines:
    """The verdict, from only the figures that it needs."""
    needed = [scenarios.METRIC] if grid.experiment.scenarios else []
    figures = {m.name: metrics.measure(m, grid) for m in (*grid.experiment.with_lines, *needed)}
    cause = why_invalid(grid, of_variant)
    return VerdictWithLines(
        "invalid" if cause else verdict(grid, figures), lines(grid, figures), cause
    )


def why_invalid(grid: Grid, of_variant: Iterable[Grid]) -> InvalidCause | None:
    """`of_variant` is the same variant under each of its protocols.

    An answer that names no value may be an honest "I don't know", which is a failure. It is taken
    for one only if some other kind of reply shows that the subject's words can be read.
    """
    if cause := grid.variant.failed_check:
        return cause
    if grid.variant.is_insensitive:
        return "unreadable" if grid.variant.never_read else "insensitive"
    if lacks_trials(grid):  # it is incomplete, and the rest may yet be read
        return None
    if _mostly(grid.share({"outcome": UNPARSED})):
        return "unreadable"
    # In plain words, an answer may well be a wrong value that the scenario does not list.
    if grid.experiment.scenarios or not _mostly(grid.share(NO_VALUE)):
        return None
    kinds = [kind for each in of_variant for kind in _names_a_value(each)]
    seen = [kind for kind in kinds if not np.isnan(kind).all()]
    return "unreadable" if seen and not any(map(_mostly, seen)) else None


def _names_a_value(grid: Grid) -> Iterator[Floats]:
    """For each kind of reply that should name one, unless the memory is known to have lost it."""
    is_lost = ~grid.where({"diagnosis": (None, "ignored")}) & (grid.variant.agent is None)
    yield only(1 - grid.share(NO_VALUE), ~is_lost)
    yield grid.scores("uptake")[..., 0]
    stated = grid.by_period(STATED)[:, :, 0]
    yield only(~has_level(stated, NO_VALUE["outcome"]), stated.astype(bool))


def _mostly(scores: Floats) -> bool:
    return bool((scores == 1).sum() > (scores == 0).sum())
