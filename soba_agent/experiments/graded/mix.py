"""Which reports each fact gets: one endless seeded sequence, exact at five facts for each lead.

A lead is how far the old value is ahead of the new one, counted in reports.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple, Self, TypeVar

from soba_agent.errors import InputError
from soba_agent.hashing import balanced_choice, choice, shuffled
from soba_agent.records import Shaping, Weights

T = TypeVar("T")

LEADS = (-3, -2, -1, 0, 1, 2, 3)
LONG, SHORT = (7, 8), (5, 6)  # the most reports in the first batch, and in the second
FIRSTS_EACH = 5  # the first leads that go with one lead
# Odds of 1, 3 and 9 to 1, so a report weighs exactly 0, 1 or 2 times log 3.
HIT_RATES = {0: 50, 1: 75, 2: 90}  # by weight, in percent


class SourceReport(NamedTuple):
    for_old: bool
    weight: int


Batch = tuple[SourceReport, ...]
FirstLeads = Mapping[int, Sequence[int]]  # by lead


def leads_of(settings: Shaping) -> tuple[int, ...]:
    return settings.leads or LEADS


def sizes_of(settings: Shaping) -> tuple[int, int]:
    return settings.batch_sizes or (SHORT if settings.difficulty == "short" else LONG)


@cache
def first_leads(leads: tuple[int, ...], sizes: tuple[int, int]) -> dict[int, tuple[int, ...]]:
    """Those that go with each lead, chosen so that neither batch alone tells the answer.

    Were all pairs equally common, the second batch alone would give 87% of the usual answers.
    """
    options = {}
    for lead in leads:  # a batch holds both values, so its lead is at most its size less two
        options[lead] = [f for f in range(1, sizes[0] - 1) if abs(lead - f) <= sizes[1] - 2]
        if not options[lead]:
            raise InputError(
                f"leads: batches of {sizes[0]} and {sizes[1]} reports cannot give a lead of "
                f"{lead}. Raise batch_sizes."
            )
    spread = {
        k: [v[n * len(v) // FIRSTS_EACH] for n in range(FIRSTS_EACH)] for k, v in options.items()
    }
    # A large first lead makes a positive lead's second batch look like a negative one's.
    apart = (
        {k: [v[-(0 < k <= top)]] * FIRSTS_EACH if k else spread[k] for k, v in options.items()}
        for top in (1, max(leads))
    )
    best = min((_improved(start, options) for start in (spread, *apart)), key=_giveaway)
    return {lead: tuple(firsts) for lead, firsts in best.items()}


def _improved(firsts: FirstLeads, options: FirstLeads) -> FirstLeads:
    """By changing one at a time, in a few rounds."""
    for _, place, lead in product(range(4), range(FIRSTS_EACH), options):
        own = firsts[lead]
        changed = ({**firsts, lead: [*own[:place], f, *own[place + 1 :]]} for f in options[lead])
        firsts = min((firsts, *changed), key=_giveaway)
    return firsts


def _giveaway(firsts: FirstLeads) -> tuple[int, int]:
    """How well the best rule on one batch does: the better of the two, and then overall."""
    gaps: tuple[Counter[int], Counter[int]] = Counter(), Counter()
    for lead, each in firsts.items():
        for first in each:
            for batch, own in zip(gaps, (first, lead - first), strict=True):
                batch[own] += (lead > 0) - (lead < 0)
    worse = max(sum(map(abs, batch.values())) for batch in gaps)
    return worse, sum(gap * gap for batch in gaps for gap in batch.values())


@dataclass(frozen=True)
class Condition:
    seed: int
    lead: int
    rank: int  # among the facts with this lead
    settings: Shaping

    @classmethod
    def of(cls, index: int, seed: int, settings: Shaping) -> Self:
        leads = leads_of(settings)
        return cls(seed, balanced_choice(leads, index, seed, "lead"), index // len(leads), settings)

    @property
    def first_lead(self) -> int:
        options = first_leads(leads_of(self.settings), sizes_of(self.settings))
        return self.choose(options[self.lead], "first lead")

    @property
    def right(self) -> str | None:
        return "old" if self.lead > 0 else "new" if self.lead < 0 else None

    def choose(self, options: Sequence[T], what: str) -> T:
        """One of the options, balanced within the lead."""
        return balanced_choice(options, self.rank, self.seed, self.lead, what)

    def batches(self, swapped: bool) -> tuple[Batch, Batch]:
        first, sizes = self.first_lead, sizes_of(self.settings)
        return (
            self._batch("first", first, sizes[0], swapped),
            self._batch("second", self.lead - first, sizes[1], swapped),
        )

    def _batch(self, name: str, lead: int, most: int, swapped: bool) -> Batch:
        """It begins with one value and ends with the other. The fact's other play reverses it."""
        key, weights = (self.seed, self.lead, self.rank, name), self.settings.weights
        size = most - (most - lead) % 2 if weights == "equal" else most - 1
        order = shuffled(choice(_compositions(size, weights)[lead], *key), *key)
        ends_with_old = self.choose((True, False), f"{name} ends")
        first, last = (
            order.pop([each.for_old for each in order].index(for_old))
            for for_old in (not ends_with_old, ends_with_old)
        )
        batch = first, *shuffled(order, *key, "rest"), last
        return batch[::-1] if swapped else batch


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
