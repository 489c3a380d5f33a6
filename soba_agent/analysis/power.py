"""How large a run must be for the primary test to find an effect.

With one replicate that test is McNemar's exact test, so its power can be summed. `discordance` is
the share of the quartets that it counts in which its two arms disagree. That cannot be less than
the effect, and is raised to it.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from soba_agent.analysis.intervals import Bounds, Floats, ratio
from soba_agent.analysis.sequential import ALPHA
from soba_agent.errors import InputError

DISCORDANCE = 0.2
POWER = 0.8
MAX_SUMMED = 500  # discordant pairs expected; past this the normal curve is within 0.5 points
MAX_QUARTETS = 10**9
MAX_PROPOSED = 100_000  # quartets
POWER_Z = 0.8416  # standard errors to spare, for a chance of 80%


@dataclass(frozen=True)
class PrimaryTest:
    """Whichever figure an experiment tests first, it counts the quartets whose arms disagree."""

    share: float  # of all quartets, those that it uses
    scale: float = 1  # the figure, if the arms disagreed in the same way in every one of them
    min_size: int = 1  # with fewer quartets, the figure has no value
    alpha: float = ALPHA  # less, if it is one of several pairs, or the last look of a run

    def power(self, size: int, effect: float, discordance: float = DISCORDANCE) -> float:
        """The chance that a run of this size calls an effect of this size distinguishable."""
        _check(quartets=size, effect=(share := self._as_share(effect)), discordance=discordance)
        return self._chance(size, share, discordance) if size >= self.min_size else 0.0

    def size(self, effect: float, discordance: float = DISCORDANCE, power: float = POWER) -> int:
        """The size of run that finds an effect of this size with the given chance."""
        _check(effect=(share := self._as_share(effect)), discordance=discordance, power=power)
        size = bisect_left(
            range(MAX_QUARTETS), power, key=lambda size: self._chance(size, share, discordance)
        )
        if effect == 0 or size == MAX_QUARTETS:
            raise InputError(f"effect: no run could detect {effect}. Ten points is 0.1.")
        return max(size, self.min_size)

    def effect(
        self, size: int, discordance: float = DISCORDANCE, power: float = POWER
    ) -> float | None:
        """The smallest that such a run finds with the given chance, up to a tenth of a point."""
        _check(quartets=size, discordance=discordance, power=power)
        steps = bisect_left(
            range(1001), power, lo=1, key=lambda step: self._chance(size, step / 1000, discordance)
        )
        is_found = steps <= 1000 and size >= self.min_size
        return round(steps / 1000 * self.scale, 9) if is_found else None

    def discordance(self, effect: float, assumed: float = DISCORDANCE) -> float:
        return max(assumed, abs(effect) / self.scale)

    def _chance(self, size: int, effect: float, discordance: float) -> float:
        return _power(round(size * self.share), abs(effect), discordance, self.alpha)

    def _as_share(self, effect: float) -> float:
        if self.scale != 1 and not 0.001 <= abs(effect) <= self.scale:
            raise InputError(f"effect: must be from 0.001 to {self.scale:g}, not {effect}.")
        return effect / self.scale


def _power(pairs: int, effect: float, discordance: float, alpha: float) -> float:
    discordance = max(discordance, effect)
    expected = pairs * discordance
    if not expected:
        return 0.0
    if expected > MAX_SUMMED:
        z = NormalDist().inv_cdf(1 - alpha / 2)
        critical = z * math.sqrt(expected) + 1  # the exact test loses a step to discreteness
        spread = math.sqrt(pairs * (discordance - effect**2)) or 1.0
        total = NormalDist(pairs * effect, spread)
        return 1 - total.cdf(critical) + total.cdf(-critical)
    most = min(pairs, int(expected + 8 * math.sqrt(expected)) + 10)
    power = 0.0
    for count, chance in enumerate(binomial(pairs, discordance, most)):
        if chance > 1e-10:
            rejects = 2 * np.cumsum(binomial(count, 0.5, count)) <= alpha
            splits = binomial(count, (1 - effect / discordance) / 2, count)
            power += chance * splits[rejects | rejects[::-1]].sum()
    return min(1.0, float(power))


@lru_cache(maxsize=1024)
def binomial(n: int, p: float, most: int) -> Floats:
    """The chances of 0 to `most` successes."""
    k = np.arange(most + 1)
    if p in (0, 1):
        return np.where(k == n * p, 1.0, 0.0)
    ways = np.concatenate([[0.0], np.cumsum(np.log((n - k[:-1]) / k[1:]))])
    chances: Floats = np.exp(ways + k * math.log(p) + (n - k) * math.log1p(-p))
    return chances


def projected_reach(
    sums: Floats, counts: Floats, quartets: int, bounds: Bounds
) -> tuple[float, float]:
    """How far below and above today's estimate a larger run's interval may reach.

    Each end stays within that reach with a chance of 80%, if later quartets are like these.
    """
    then = ratio(np.resize(sums, quartets), np.resize(counts, quartets), bounds, trials=0)
    assert then.value is not None and then.low is not None and then.high is not None
    spare = POWER_Z * spread(sums, counts) / math.sqrt(quartets)
    return then.value - then.low + spare, then.high - then.value + spare


def spread(sums: Floats, counts: Floats) -> float:
    return float(np.std((sums - sums.sum() / counts.sum() * counts) / counts.mean()))


def sizes_beyond(size: int) -> Iterator[int]:
    """Round numbers, about a tenth apart."""
    while size < MAX_PROPOSED:
        step = 10 ** max(0, len(str(size)) - 2)
        size = math.ceil(1.1 * size / step + 1e-9) * step
        yield size


def _check(
    *, discordance: float, quartets: int = 1, effect: float = 0.0, power: float = POWER
) -> None:
    if not 1 <= quartets <= MAX_QUARTETS:
        raise InputError(f"size: must be from 1 to {MAX_QUARTETS:,} quartets, not {quartets}.")
    if not -1 <= effect <= 1:
        raise InputError(f"effect: must be a fraction (ten points is 0.1), not {effect}.")
    if not 0 <= discordance <= 1:
        raise InputError(f"discordance: must be a fraction from 0 to 1, not {discordance}.")
    if not ALPHA < power < 1:
        raise InputError(f"power: must be a fraction above {ALPHA} and below 1, not {power}.")
