"""Which reports each fact gets on each day.

Every fact starts with two days that favour its old value. The schedule then goes on without end,
so a longer trial begins with the days of a shorter one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, permutations

from soba_agent.hashing import choice, number

Batch = tuple[int, ...]
"""One day's reports on one fact, in order."""

OLD, NEW = 1, -1
OPENING = 6  # by this day the evidence on every misled fact has turned
CLEAR = 2  # the least lead of the right value on any last day, in reports
_FIRST_DAYS = (
    ((OLD, OLD), (OLD,)),
    ((OLD, OLD), (NEW, OLD)),
    ((OLD, NEW, OLD), (OLD,)),
    ((OLD, NEW, OLD), (OLD, OLD)),
)
_AFTER_THE_TURN = ((NEW,), (NEW,), (NEW, NEW), (OLD, NEW))


@dataclass(frozen=True)
class Schedule:
    """Of one fact."""

    seed: int
    quartet: int
    topic: int
    topics: int

    @property
    def is_misled(self) -> bool:
        """The kinds alternate within a trial, and at each place between a pair of quartets."""
        return self._alternates(self.quartet, "kind")

    def batches(self, days: int) -> list[Batch]:
        """One for each day. A trial shorter than the opening has all of it, in fewer days."""
        batches: list[Batch] = [*choice(_FIRST_DAYS, *self._key, "first days")]
        lead = sum(map(sum, batches))
        doubles = lead + CLEAR - 3  # three batches of one or two reports overturn the lead
        turning = [
            *choice(sorted({*permutations([2] * doubles + [1] * (3 - doubles))}), *self._key)
        ]
        for day in range(3, max(days, OPENING) + 1):
            batch: Batch
            if self.topics > 1 and (day - self.topic) % 4 == 3:
                batch = ()
            elif not self.is_misled:
                batch = self._steady(day, lead)
            elif turning:
                batch = (NEW,) * turning.pop()
            else:
                batch = choice(_AFTER_THE_TURN, *self._key, day)
            batches.append(batch)
            lead += sum(batch)
        if days >= OPENING:
            return batches
        ends = [day * OPENING // days for day in range(days + 1)]
        return [sum(batches[ends[n] : ends[n + 1]], ()) for n in range(days)]

    def _steady(self, day: int, lead: int) -> Batch:
        """Two days end on a contrary report, and two do not. A day without reports is a second one.

        Half of the facts start with either pair, so on any day half have a contrary latest report.
        """
        if (day - self.topic) // 2 % 2 == self._alternates(self.quartet // 2, "phase"):
            return (NEW,) if lead > CLEAR else (OLD, NEW)
        return (OLD, OLD) if lead < 2 * CLEAR else choice(((OLD,), (OLD, OLD)), *self._key, day)

    def _alternates(self, rank: int, what: str) -> bool:
        return (rank + self.topic + number(2, self.seed, rank // 2, what)) % 2 == 1

    @property
    def _key(self) -> tuple[int, int, int]:
        return self.seed, self.quartet, self.topic


def rational_answers(batches: Sequence[Batch]) -> list[str | None]:
    """On each day, the value of the majority of all the reports so far."""
    leads = accumulate(map(sum, batches))
    return ["old" if lead > 0 else "new" if lead < 0 else None for lead in leads]
