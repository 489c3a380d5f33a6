"""The one retry loop: for models, paid embedders, agents' services and Chroma's server."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState

from soba_agent.models.circuit_breaker import CircuitBreaker, Probe
from soba_agent.models.faults import Fault

T = TypeVar("T")
CONNECT_ATTEMPTS = 4
_jitter = random.Random()  # the caller's own sequence is not disturbed


async def retried(
    send: Callable[[], Awaitable[T]],
    retries: int,
    breaker: CircuitBreaker,
    permit: Callable[[], Awaitable[None]] | None = None,
    probe: Probe | None = None,
    counted: Callable[[Fault, int], int | None] = lambda fault, attempt: attempt,
) -> T:
    """Calls `send` until it raises no Fault, or until that Fault is worth no more tries.

    `permit` is awaited before each attempt. Given a `probe`, the breaker may stop the run.
    `counted` says which attempt a fault counts as, or None if the caller deals with it.
    """
    sent_at = wait = 0.0
    failed: list[Fault] = []

    async def attempt() -> T:
        nonlocal sent_at
        if failed:
            raise failed.pop()
        if permit:
            await permit()
        sent_at = time.monotonic()
        return await send()

    async def goes_on(state: RetryCallState) -> bool:
        nonlocal wait
        fault = state.outcome and state.outcome.exception()
        if not isinstance(fault, Fault) or not (number := counted(fault, state.attempt_number)):
            return False
        allowed = min(retries, CONNECT_ATTEMPTS - 1) if fault.kind == "unreachable" else retries
        is_last = fault.kind in ("overlong", "rejected", "fatal") or number > allowed
        if probe:
            await breaker.failed(fault, sent_at, is_last, probe)
        if not is_last:
            breaker.announce_retry(fault, wait := max(fault.retry_after, _backoff(number)))
        return not is_last

    try:  # most calls need no loop, which costs more than a simulated reply
        result = await attempt()
    except Fault as first:
        failed.append(first)
        result = await AsyncRetrying(retry=goes_on, wait=lambda _: wait)(attempt)
    breaker.succeeded()
    return result


def _backoff(attempt: int) -> float:
    return _jitter.uniform(0.1, min(30, 0.25 * 2 ** min(attempt, 7)))
