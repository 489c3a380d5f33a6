"""Which reports each quartet gets: one endless seeded sequence, exact at every 35 quartets.

A lead is how far the old value is ahead of the new one, counted in reports.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple, TypeVar

from soba_agent.hashing import balanced_choice, choice, shuffled
from soba_agent.records import Weights

T = TypeVar("T")

LEADS = (-3, -2, -1, 0, 1, 2, 3)
# The first leads that go with each lead. Were all pairs equally common, the second batch alone
# would give 87% of the answers. With these, the best rule that reads one batch gets 70%.
_FOR_OLD = {1: (1, 1, 5, 5, 5), 2: (2, 4, 5, 5, 5), 3: (3, 3, 3, 5, 5)}
FIRST_LEADS = {
    0: (1, 2, 3, 4, 5),
    **_FOR_OLD,
    **{-lead: tuple(6 - first for first in firsts) for lead, firsts in _FOR_OLD.items()},
}
# Odds of 1, 3 and 9 to 1, so a report weighs exactly 0, 1 or 2 times log 3.
HIT_RATES = {0: 50, 1: 75, 2: 90}  # by weight, in percent
MAX_FIRST, MAX_SECOND = 7, 8  # reports in a batch


class SourceReport(NamedTuple):
    for_old: bool
    weight: int


Batch = tuple[SourceReport, ...]


@dataclass(frozen=True)
class Condition:
    seed: int
    lead: int
    rank: int  # among the quartets with this lead

    @classmethod
    def of(cls, index: int, seed: int) -> "Condition":
        return cls(seed, balanced_choice(LEADS, index, seed, "lead"), index // len(LEADS))

    @property
    def first_lead(self) -> int:
        return self.choose(FIRST_LEADS[self.lead], "first lead")

    @property
    def right(self) -> str | None:
        return "old" if self.lead > 0 else "new" if self.lead < 0 else None

    def choose(self, options: Sequence[T], what: str) -> T:
        """One of the options, balanced within the lead."""
        return balanced_choice(options, self.rank, self.seed, self.lead, what)

    def batches(self, weights: Weights) -> tuple[Batch, Batch]:
        first = self.first_lead
        return (
            self._batch("first", first, MAX_FIRST, weights),
            self._batch("second", self.lead - first, MAX_SECOND, weights),
        )

    def _batch(self, name: str, lead: int, most: int, weights: Weights) -> Batch:
        """It holds both values, and either is as likely to come last, whatever the lead."""
        key = self.seed, self.lead, self.rank, name
        size = most - (most - lead) % 2 if weights == "equal" else most - 1
        reports = choice(_compositions(size, weights)[lead], *key)
        ends_with_old = self.choose((True, False), f"{name} ends")
        order = shuffled(reports, *key)
        last = choice([n for n, each in enumerate(order) if each.for_old == ends_with_old], *key, 0)
        order.append(order.pop(last))
        return tuple(order)


@cache
def _compositions(size: int, weights: Weights) -> dict[int, list[Batch]]:
    """Every batch of this size that names both values, apart from its order, by its lead."""
    kinds = product((True, False), (1,) if weights == "equal" else HIT_RATES)
    found: dict[int, list[Batch]] = {}
    for batch in combinations_with_replacement([SourceReport(*kind) for kind in kinds], size):
        if len({report.for_old for report in batch}) == 2:
            lead = sum(weight if for_old else -weight for for_old, weight in batch)
            found.setdefault(lead, []).append(batch)
    return found
