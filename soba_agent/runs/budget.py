"""A run's budget and rate limit, and why it has stopped.

A copy of this module goes to a cluster's scheduler, so it imports only the standard library.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, Self


@dataclass
class Budget:
    """It counts from the start of this command, so running that again goes on as far again."""

    max_calls: int | None
    max_cost: float | None
    requests_per_minute: float | None
    requests: int = 0  # retries included
    cost: float = 0.0
    stopped: str | None = None
    is_spent: bool = False  # the stop is the budget's own
    _next_turn: float = 0.0

    @classmethod
    def of(cls, study: Any) -> Self:
        return cls(study.max_calls, study.max_cost, study.requests_per_minute)

    def stop(self, cause: str) -> None:
        """No further request is sent. The first cause is the one that is reported."""
        self.stopped = self.stopped or cause

    def interrupt(self) -> None:
        """Safe to call from any thread."""
        self.stop("Interrupted.")
        self.is_spent = False  # so that calls in flight are not waited for without end

    async def permit(self) -> bool:
        """Wait for the turn to send one request. False: the run has stopped."""
        if self.requests_per_minute and not self.stopped:
            turn = max(self._next_turn, time.monotonic())
            self._next_turn = turn + 60 / self.requests_per_minute
            while not self.stopped and (wait := turn - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.5))
        for name, limit, used in self._limits():
            if not self.stopped and used >= limit:
                self.stopped, self.is_spent = f"max_{name} of {limit:.12g} is reached.", True
        self.requests += not self.stopped
        return not self.stopped

    def charge(self, cost: float | None) -> None:
        self.cost += cost or 0
        if cost is None and self.max_cost is not None:
            self.stop("The model reports no token counts, so max_cost cannot be kept to.")

    def can_afford(self, jobs: int, finished: int) -> bool:
        """Whether the budget should cover this many jobs, judging by those finished so far."""
        return all(
            finished and used + jobs * used / finished <= limit for _, limit, used in self._limits()
        )

    def _limits(self) -> list[tuple[str, float, float]]:
        both = ("calls", self.max_calls, self.requests), ("cost", self.max_cost, self.cost)
        return [(name, limit, used) for name, limit, used in both if limit is not None]
