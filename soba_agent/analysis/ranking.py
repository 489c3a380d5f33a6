"""The sides of a comparison in order of accuracy, with ties where the data cannot separate them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from soba_agent.analysis.columns import Column
from soba_agent.analysis.comparison_figures import ComparedSide, RankedSide
from soba_agent.analysis.figures import DECIDED
from soba_agent.analysis.intervals import Floats, by_quartet
from soba_agent.analysis.significance import ALPHA, holm, sign_flip
from soba_agent.analysis.table import Grid, only
from soba_agent.records import Declaration, ProtocolName


class SideAnswers(NamedTuple):
    """One side's answers, and what each was an answer to, as a grid lays them out."""

    right: Floats
    facts: Column

    @classmethod
    def of(cls, grid: Grid) -> Self:
        return cls(grid.scores("correct"), grid.column("fact"))


def rank(
    sides: Sequence[ComparedSide],
    scores: Mapping[str, SideAnswers],
    protocol: ProtocolName,
    experiment: Declaration,
) -> list[RankedSide]:
    """A side's rank is 1 plus the number that are shown to be more accurate.

    It is never better than that of a side that scored higher, or erratic answers, which are hard
    to tell from any others, would earn a good rank.
    A side without a verdict has no rank: it may, for one, have lost just its hard trials.
    """
    figures = {side.label: side.protocols[protocol] for side in sides if side.label in scores}
    accuracy = {label: its.accuracy.value or 0 for label, its in figures.items()}
    ranked = [label for label, its in figures.items() if its.verdict in (*DECIDED, "undecided")]
    above = np.zeros((len(ranked), len(ranked)), bool)
    for better, worse in _separated([scores[label] for label in ranked]):
        above[better, worse] = True
    for middle in range(len(ranked)):  # whatever is above a side is above those below it too
        above |= np.outer(above[:, middle], above[middle])
    above &= ~above.T
    places = dict(zip(ranked, (1 + above.sum(axis=0)).tolist(), strict=True))
    ranks = {
        a: max(places[b] for b in ranked if b == a or accuracy[b] > accuracy[a]) for a in ranked
    }
    ties = {
        label: tuple(b for j, b in enumerate(ranked) if i != j and not (above[i, j] or above[j, i]))
        for i, label in enumerate(ranked)
    }
    entries = [
        RankedSide(
            label=label,
            protocol=protocol,
            rank=ranks.get(label),
            tied_with=ties.get(label, ()),
            verdict=its.verdict,
            figures={each.name: its.labels[each.name] for each in experiment.headline},
            recalled_tokens=its.recalled_tokens,
            total_usage=its.total_usage,
        )
        for label, its in figures.items()
    ]
    return sorted(entries, key=lambda e: (e.rank or np.inf, -accuracy[e.label]))


def _separated(sides: Sequence[SideAnswers]) -> Iterator[tuple[int, int]]:
    """The places of the better and the worse of each pair that differs, under Holm's correction."""
    gaps = {(a, b): _gaps(sides[a], sides[b]) for a, b in combinations(range(len(sides)), 2)}
    tests = holm({pair: sign_flip(sums) for pair, sums in gaps.items() if len(sums)})
    for (a, b), p in tests.items():
        if p <= ALPHA:
            yield (a, b) if gaps[a, b].sum() > 0 else (b, a)


def _gaps(ours: SideAnswers, theirs: SideAnswers) -> Floats:
    """By quartet, over the facts that both answered."""
    both = tuple(map(slice, np.minimum(ours.right.shape, theirs.right.shape)))
    paired = ours.facts[both] == theirs.facts[both]
    return by_quartet(only(ours.right[both] - theirs.right[both], paired))[0]
