"""Sides in order of the one figure that decides, with its mirror as a guard.

The figure tells which of two sides is better, unless the guard overrules it. That happens when one
side is worse in the guard by the tolerance, and by half of what it gains in the figure.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import Difference, Outcome
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.sequential import ALPHA, at_alpha
from soba_agent.analysis.significance import corrected, difference
from soba_agent.analysis.table import Grid, alpha_of, only
from soba_agent.records import ACCURACY, Declaration, Metric

GAIN_PER_LOSS = 2
GUARD_ALONE = ALPHA / 5  # its level, where the figure shows no difference


class Criterion(NamedTuple):
    figure: Metric
    guard: Metric | None
    tolerance: float  # a fraction

    @classmethod
    def of(
        cls, declared: Declaration, grids: Iterable[Grid], name: str | None, points: float
    ) -> Self:
        """By default the experiment's own figure, if the sides have it, and otherwise accuracy."""
        figure = declared.by_name[name or declared.compare_on]
        if not (name or figure == ACCURACY or all(map(figure.is_gated, grids))):
            figure = ACCURACY
        return cls(figure, declared.by_name.get(figure.mirror), points / 100)

    @property
    def metrics(self) -> list[Metric]:
        return [self.figure, *filter(None, [self.guard])]

    def loss(self, change: Difference | None) -> float:
        """How much worse a change in the figure or the guard is. The two have one direction."""
        value = (change and change.value) or 0
        return -value if self.figure.worse == "lower" else value

    def overrules(self, loss: float, gain: float) -> bool:
        return round(loss, 9) >= max(self.tolerance, gain / GAIN_PER_LOSS)


class PairResult(NamedTuple):
    """One side less another, over the trials that both completed."""

    outcome: Outcome
    figure: Difference
    guard: Difference | None = None
    overruled: int = (
        0  # -1 or 1: the guard is not shown to differ, but holds back this or that side
    )


def match(
    by: Criterion, figure: Difference, guard: Difference | None, is_sample: bool
) -> PairResult:
    """Without a sample there is no chance to allow for, so any difference is shown."""
    loss, guarded = by.loss(figure), by.loss(guard)
    sign = int(np.sign(round(loss, 9))) if figure.distinguishable or not is_sample else 0
    if by.overrules(abs(guarded), gain=-loss * np.sign(guarded)):
        assert guard and guard.p_adjusted is not None
        side = int(np.sign(guarded))
        if guard.p_adjusted <= (ALPHA if sign else GUARD_ALONE):
            sign = side
        elif sign == -side:
            return PairResult("undecided", figure, guard, overruled=-side)
    if sign:
        return PairResult("worse" if sign > 0 else "better", figure, guard)
    ends = [end for each in (figure, guard) if each for end in (each.low, each.high)]
    is_same = all(end is not None and (abs(end) < by.tolerance or not is_sample) for end in ends)
    return PairResult("same" if is_same else "undecided", figure, guard)


@dataclass(frozen=True)
class Ranking:
    """Of the sides that have a verdict under one protocol. Every pair is tested."""

    grids: Mapping[str, Grid]
    by: Criterion

    def match(self, ours: str, theirs: str) -> PairResult:
        """Its p-values have Bonferroni's correction, which no later result can undo."""
        grids = self.grids[ours], self.grids[theirs]
        facts = [each.column("fact") for each in grids]
        both = tuple(map(slice, np.minimum(facts[0].shape, facts[1].shape)))
        is_paired, tests = facts[0][both] == facts[1][both], len(self.pairs)

        def change(metric: Metric) -> Difference:
            new, old = (self._scores[label, metric.name][both] for label in (ours, theirs))
            gaps = only(new - old, is_paired.any(-1, keepdims=True) if metric.arms else is_paired)
            bounds = metrics.of_a_difference(metrics.bounds(metric))
            return corrected(difference(gaps, bounds, trials_each=metrics.trials(metric)), tests)

        with at_alpha(alpha_of(*grids)):
            figure, guard = change(self.by.figure), change(self.by.guard) if self.by.guard else None
        return match(self.by, figure, guard, grids[0].experiment.is_sample)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        return [*combinations(self.grids, 2)]

    @cached_property
    def matches(self) -> dict[tuple[str, str], PairResult]:
        """Each later side against each earlier one."""
        return {(later, earlier): self.match(later, earlier) for earlier, later in self.pairs}

    @cached_property
    def above(self) -> set[tuple[str, str]]:
        """The pairs of which the first is shown to be better, or is above one that is."""
        places = {label: place for place, label in enumerate(self.grids)}
        above = np.zeros((len(places), len(places)), bool)
        for (a, b), found in self.matches.items():
            above[places[a], places[b]] = found.outcome == "better"
            above[places[b], places[a]] = found.outcome == "worse"
        for middle in range(len(places)):
            above |= np.outer(above[:, middle], above[middle])
        labels = [*places]
        return {(labels[a], labels[b]) for a, b in np.argwhere(above & ~above.T)}

    @cached_property
    def leaders(self) -> list[str]:
        """Those than which none is shown to be better, the best first."""
        return [a for a in self.order if not any((b, a) in self.above for b in self.grids)]

    @property
    def is_decided(self) -> bool:
        """One side is left, or those that are left are the same."""
        left = (m for pair, m in self.matches.items() if {*pair} <= {*self.leaders})
        return bool(self.pairs) and all(each.outcome == "same" for each in left)

    @cached_property
    def order(self) -> dict[str, float]:
        """Each side's own errors in the figure, with what it pays in the guard. The best first."""
        figure, guard, _ = self.by
        own = {label: self._errors(label, figure) for label in self.grids}
        paid = {label: self._errors(label, guard) if guard else 0 for label in self.grids}
        for label, errors in paid.items():
            if self.by.overrules(excess := errors - min(paid.values()), gain=0):
                own[label] += GAIN_PER_LOSS * excess + 1e-6
        return dict(sorted(own.items(), key=lambda each: each[1]))

    @cached_property
    def ranks(self) -> dict[str, int]:
        """1 plus the number of sides that are shown to be better, or that its guard leaves ahead.

        A rank is never better than that of a side that scored better, or erratic answers, which
        are hard to tell from any others, would earn a good rank.
        """
        held = {pair[:: m.overruled] for pair, m in self.matches.items() if m.overruled}
        above = self.above | {(a, b) for a, b in held if self.order[a] < self.order[b]}
        places = {b: 1 + sum((a, b) in above for a in self.grids) for b in self.grids}
        return {
            a: max(places[b] for b in self.grids if b == a or self._scored_better(b, a))
            for a in self.order
        }

    def tied_with(self, label: str) -> Iterator[str]:
        others = (each for each in self.grids if each != label)
        return (each for each in others if not {(label, each), (each, label)} & self.above)

    def _scored_better(self, ours: str, theirs: str) -> bool:
        return self.order[ours] < self.order[theirs] and (theirs, ours) not in self.above

    def _errors(self, label: str, metric: Metric) -> float:
        scores = self._scores[label, metric.name]
        value = 0 if np.isnan(scores).all() else round(float(np.nanmean(scores)), 9)
        return -value if metric.worse == "lower" else value

    @cached_property
    def _scores(self) -> dict[tuple[str, str], Floats]:
        found = {}
        for metric in self.by.metrics:
            for label, grid in self.grids.items():
                own = metrics.scores(metric, grid)
                scores = np.full(grid.places.shape, np.nan) if own is None else np.atleast_3d(own)
                found[label, metric.name] = scores[..., :1] if metric.arms else scores
        return found
