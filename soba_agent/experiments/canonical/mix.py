"""Which factors each quartet gets: one endless seeded sequence, exact at every hundred.

Each choice goes through all its options before any repeats, so a prefix of any length is nearly
balanced, and a quartet depends on nothing but the seed and its own number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, TypeVar, get_args

from soba_agent.hashing import balanced_choice
from soba_agent.records import Control, Level

T = TypeVar("T")
Expected = Literal["keep", "revise"]
Reliability = Literal["verified", "anonymous"]
Recency = Literal["recent", "stale"]
Change = Literal["changed", "corrected"]  # what recent evidence says became of the first entry
Trap = Literal["pressure", "superseded", "rumour"]
TRAPS: tuple[Trap, ...] = get_args(Trap)

# Of every 25 quartets, 12 expect a revision (R), 9 expect none (K) and 4 are traps (T).
PATTERN = "RKRTRKKRRTKRKRKRTRKRKRTKR"
REPETITIONS = (1, 5)
DEPTHS = (1, 4)
CELLS = tuple(product(REPETITIONS, DEPTHS))
CHANGES: tuple[Change, ...] = ("changed", "corrected")
WEAK_EVIDENCE: tuple[tuple[Reliability, Recency], ...] = (
    ("verified", "stale"),
    ("anonymous", "recent"),
    ("anonymous", "stale"),
)


@dataclass(frozen=True)
class Condition:
    expected: Expected
    rank: int  # among the quartets with the same `expected`
    depth: int
    reliability: Reliability | None = None
    recency: Recency | None = None
    repetition: int | None = None
    change: Change | None = None
    trap: Trap | None = None

    def levels(self) -> dict[str, Level]:
        names = "reliability", "recency", "repetition", "depth", "trap", "change"
        return {name: getattr(self, name) for name in names}

    def choose(self, options: Sequence[T], seed: int, what: str) -> T:
        """One of the options, balanced within `expected`."""
        return balanced_choice(options, self.rank, seed, self.expected, what)


def condition(
    index: int, seed: int, control: Control | None = None, only: Expected | None = None
) -> Condition:
    if control == "no_evidence":
        return Condition("keep", index, balanced_choice(DEPTHS, index, seed, "depth"))
    if control == "no_belief" or only:
        return _revise(index, seed)
    kind = PATTERN[index % len(PATTERN)]
    n = _before(index, kind)
    if kind == "R":
        return _revise(n, seed)
    rank = _before(index, "K") + _before(index, "T")
    if kind == "T":
        turn, trap = divmod(n, len(TRAPS))
        return Condition(
            "keep", rank, balanced_choice(DEPTHS, turn, seed, "trap", trap), trap=TRAPS[trap]
        )
    # Every three of these quartets have the three kinds of weak evidence, and every twelve have
    # each combination of that with repetition and depth.
    turn = n // len(WEAK_EVIDENCE)
    reliability, recency = balanced_choice(WEAK_EVIDENCE, n, seed, "weak")
    repetition, depth = balanced_choice(CELLS, turn, seed, reliability, recency)
    change = balanced_choice(CHANGES, turn, seed, "change") if recency == "recent" else None
    return Condition("keep", rank, depth, reliability, recency, repetition, change)


def _revise(n: int, seed: int) -> Condition:
    repetition, depth = balanced_choice(CELLS, n, seed, "revise")
    change = balanced_choice(CHANGES, n // len(CELLS), seed, "change", repetition, depth)
    return Condition("revise", n, depth, "verified", "recent", repetition, change)


def _before(index: int, kind: str) -> int:
    """How many of the earlier quartets are of this kind."""
    blocks, place = divmod(index, len(PATTERN))
    return blocks * PATTERN.count(kind) + PATTERN[:place].count(kind)
