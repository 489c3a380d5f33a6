"""When a run that stops early looks at its results, and the significance level of each look.

The boundary is group-sequential. Looks lie a quarter apart, counted from the `horizon`: the size
that was first planned. Their levels are chosen so that a normal statistic with no true effect
crosses at some look up to the horizon under 5% of the time. Later looks add about half a point,
also after a run of fixed size. Every interval is taken at its look's level, so it holds at all
looks at once, whichever figure stopped the run.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count, takewhile

ALPHA = 0.05
AT_HORIZON = 0.02  # an earlier look's level is in proportion to its size
PAST_HORIZON, DECAY = 0.0012, 0.3
GROWTH = 1.25
FIRST_LOOK = 8  # quartets. It is also the least at which half-right arms of a scenario seldom pass
FIRST_LOOK_AT_SCENARIOS = 4  # for their verdicts, which so few draws can fail but never pass
EARLIEST = 0.02  # of the horizon. The bootstrap cannot resolve the levels before that

_alpha = ContextVar("alpha", default=ALPHA)
current_alpha = _alpha.get


def looks(horizon: int, size: int, first: int = FIRST_LOOK) -> list[int]:
    """The sizes at which to look. They are even, since quartets may be balanced in pairs."""
    least = max(first, EARLIEST * horizon)
    earlier = takewhile(lambda n: n > least - 1, (horizon / GROWTH**k for k in count(1)))
    later = takewhile(lambda n: n < size, (horizon * GROWTH**k for k in count(1)))
    found = {horizon, *(2 * math.ceil(n / 2 - 1e-9) for n in (*earlier, *later))}
    return [*sorted(n for n in found if first <= n < size), size]


def alpha_at(size: int, horizon: int | None) -> float:
    """The level of a look at so many quartets. A run of fixed size has no horizon."""
    if horizon is None or not size:
        return ALPHA
    share = size / horizon
    return AT_HORIZON * share if share <= 1 else PAST_HORIZON * math.pow(share, -DECAY)


@contextmanager
def at_alpha(alpha: float) -> Iterator[None]:
    """Within it, every interval and test has this level."""
    token = _alpha.set(alpha)
    try:
        yield
    finally:
        _alpha.reset(token)
