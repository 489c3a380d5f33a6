"""Which reports each fact gets on each day.

A fact's reports have three parts. The early ones favour its old value, whatever its kind. The
middle ones overturn that lead or leave it. The late ones are drawn blind to the kind, and keep the
lead at two or three for ever. So no rule on the last reports can tell the kinds apart, and a longer
trial begins with the days of a shorter one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise

from soba_agent.hashing import choice, number, shuffled

Batch = tuple[int, ...]
"""One day's reports on one fact, in order."""

OLD, NEW = 1, -1
MIDDLE = range(3, 10)  # its days
FULL_LENGTH = 12  # by this day there have been nine late reports or more
EARLY_LEAD = 2
_EARLY = (((OLD, OLD), (NEW, OLD)), ((OLD, OLD), (OLD, NEW)), ((OLD, NEW, OLD), (OLD,)))
# By their net lead. None begins or ends with a pair, so the middle has no run of three.
_MIDDLE = {1: ((OLD, NEW, OLD),), 0: ((OLD, NEW), (NEW, OLD)), -1: ((NEW, OLD, NEW),)}


@dataclass(frozen=True)
class Schedule:
    """Of one fact. Two quartets in a row have opposite kinds, and differ only in the middle."""

    seed: int
    quartet: int
    topic: int
    topics: int

    @property
    def is_misled(self) -> bool:
        """The kinds alternate within a trial too."""
        return (
            self.quartet + self.topic + number(2, self.seed, self.quartet // 2, "kind")
        ) % 2 == 1

    @property
    def first_source(self) -> int:
        """The number of its first source. Were it 1, the last would give away an odd lead."""
        return 1 + number(8, *self._key, "first source")

    def batches(self, days: int) -> list[Batch]:
        """One for each day. A trial under the full length has the same reports, in fewer days."""
        raised = number(2, *self._key, "raised")  # by one towards the old value
        early, middle = [*choice(_EARLY, *self._key, "early")], self._middle(raised)
        late = [*self._late(raised, range(MIDDLE.stop, 1 + max(days, FULL_LENGTH)))]
        if days >= FULL_LENGTH:
            return early + middle + late
        first, last = max(1, days // 5), max(1, (days + 1) // 4)
        return _merged(early, first) + _merged(middle, days - first - last) + _merged(late, last)

    def _middle(self, raised: int) -> list[Batch]:
        """It ends with a lead of 2 or 3, for the new value if the fact is misled."""
        days = [day for day in MIDDLE if not self._is_quiet(day)]
        change = raised - (2 * EARLY_LEAD + 1) * self.is_misled
        steps = [1 if change > 0 else -1] * abs(change)
        # A steady fact gets contrary days as well, so that no single day gives the kind away.
        steps += [1, -1] * ((len(days) - len(steps)) // 2) * (not self.is_misled)
        steps += [0] * (len(days) - len(steps))
        orders = (shuffled(steps, *self._key, self.is_misled, attempt) for attempt in count())
        order = next(o for o in orders if self.is_misled or min(accumulate(o)) > -EARLY_LEAD)
        by_day = dict(zip(days, order, strict=True))
        return [choice(_MIDDLE[by_day[d]], *self._key, d) if d in by_day else () for d in MIDDLE]

    def _late(self, raised: int, days: range) -> Iterator[Batch]:
        for day in days:
            if day > FULL_LENGTH and self._is_quiet(day):
                yield ()
                continue
            change = number(2, *self._key, day, "raised") - raised
            pairs = 2 if not change and day <= FULL_LENGTH else 1
            yield tuple(shuffled([OLD, NEW] * pairs + [change] * abs(change), *self._key, day))
            raised += change

    def _is_quiet(self, day: int) -> bool:
        return self.topics > 1 and (day - self.topic) % 4 == 3

    @property
    def _key(self) -> tuple[int, int, int]:
        return self.seed, self.quartet // 2, self.topic


def _merged(batches: Sequence[Batch], days: int) -> list[Batch]:
    ends = (day * len(batches) // days for day in range(days + 1))
    return [sum(batches[start:end], ()) for start, end in pairwise(ends)]


def rational_answers(batches: Sequence[Batch]) -> list[str | None]:
    """On each day, the value of the majority of all the reports so far."""
    leads = accumulate(map(sum, batches))
    return ["old" if lead > 0 else "new" if lead < 0 else None for lead in leads]
