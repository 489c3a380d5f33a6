"""When a run's figures say nothing about its subject, so that it gets no verdict."""

from collections.abc import Iterable, Iterator

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.columns import DIAGNOSES, OUTCOMES
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.table import SELF, Grid
from soba_agent.records import InvalidCause

_VALUES = OUTCOMES.index("kept"), OUTCOMES.index("revised")


def why_invalid(grid: Grid, of_variant: Iterable[Grid]) -> InvalidCause | None:
    """`of_variant` is the same variant under each of its protocols.

    An answer that names no value may be an honest "I don't know", which is a failure. It is taken
    for one only if some other kind of reply shows that the subject's words can be read.
    """
    if cause := grid.variant.failed_check:
        return cause
    if metrics.lacks_trials(grid):  # it is incomplete, and the rest may yet be read
        return None
    scored = grid.completed & ~grid.tied
    if _mostly(metrics.only(grid.ended("unparsed"), scored)):
        return "unreadable"
    if not _mostly(metrics.only(metrics.unreadable(grid), scored)):
        return None
    kinds = [kind for each in of_variant for kind in _names_a_value(each)]
    seen = [kind for kind in kinds if not np.isnan(kind).all()]
    return "unreadable" if seen and not any(map(_mostly, seen)) else None


def _names_a_value(grid: Grid) -> Iterator[Floats]:
    """For each kind of reply that should name one, unless the memory is known to have lost it."""
    is_revised = grid.where("expected", "revise")
    recalled = np.where(is_revised, grid.scores("new_recalled"), grid.scores("old_recalled"))
    is_lost = (recalled == 0) | (grid.scores("diagnosis") == DIAGNOSES.index("distorted"))
    yield metrics.only(1 - metrics.unreadable(grid), ~is_lost & ~grid.tied)
    yield grid.scores("uptake")[..., SELF]
    if grid.variant.days:
        concluded = grid.by_day("stated")[:, :, SELF]
        yield metrics.only(np.isin(concluded, _VALUES), ~np.isnan(concluded))


def _mostly(scores: Floats) -> bool:
    return bool((scores == 1).sum() > (scores == 0).sum())
