"""Stops a run whose replies keep being cut off, since it would pay for trials that give nothing."""

from collections import Counter
from collections.abc import Callable, Iterable

from soba_agent.models.token_limit import CUT
from soba_agent.records import Result

MOST_CUT = 12  # of a variant's trials, and
MOST_CUT_SHARE = 0.2  # of those that it has played


class CutTrials:
    def __init__(self, stop: Callable[[str], None]) -> None:
        self._stop = stop
        self._played: Counter[str] = Counter()
        self._cut: Counter[str] = Counter()

    def count(self, results: Iterable[Result]) -> None:
        for result in results:
            self._played[result.variant] += 1
            if not (result.error or "").startswith(CUT):
                continue
            self._cut[result.variant] += 1
            cut, played = self._cut[result.variant], self._played[result.variant]
            if cut >= MOST_CUT and cut > MOST_CUT_SHARE * played:
                self._stop(
                    f"{cut} of {played} trials ended in the same way. {result.error} "
                    "With other options, give --fresh."
                )
