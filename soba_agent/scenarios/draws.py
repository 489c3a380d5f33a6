"""Which phrasing and which values each draw has.

Draws go through every combination before any repeats. In any run of them, each phrasing, and each
value in each role, comes about as often as the others.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from soba_agent.hashing import shuffled


class PoolUse(NamedTuple):
    size: int
    roles: Sequence[str]

    @property
    def combinations(self) -> int:
        return math.perm(self.size, len(self.roles))


class Draw(NamedTuple):
    phrasing: int
    entries: Mapping[str, Mapping[str, int]]  # by pool and role: a place in the pool

    def picking(self, pool: str, place: int) -> "Draw":
        """With that entry as the role `a`. A role that had it takes the former one."""
        roles = self.entries[pool]
        swapped = {role: roles["a"] if at == place else at for role, at in roles.items()}
        return self._replace(entries={**self.entries, pool: {**swapped, "a": place}})


def combinations(phrasings: int, pools: Mapping[str, PoolUse]) -> int:
    return phrasings * math.prod(pool.combinations for pool in pools.values())


def draw(number: int, phrasings: int, pools: Mapping[str, PoolUse], *key: object) -> Draw:
    """All parts advance at each draw. One skips a place whenever it would begin to repeat."""
    entries, so_far = {}, phrasings
    for name, pool in pools.items():
        own = pool.combinations
        turn = number % (so_far * own)
        entries[name] = _roles((turn + turn // math.lcm(so_far, own)) % own, pool, *key, name)
        so_far *= own
    return Draw(shuffled(range(phrasings), *key)[number % phrasings], entries)


def _roles(number: int, pool: PoolUse, *key: object) -> dict[str, int]:
    """The roles stand at fixed distances, and go once round the pool before those change."""
    rest, first = divmod(number, pool.size)
    order, free = shuffled(range(pool.size), *key), shuffled(range(1, pool.size), *key, "gaps")
    gaps = [0]
    for _ in pool.roles[1:]:
        rest, place = divmod(rest, len(free))
        gaps.append(free.pop(place))
    places = (order[(first + gap) % pool.size] for gap in gaps)
    return dict(zip(pool.roles, places, strict=True))
