"""Tells a fault that every call meets from one that passes, or that only some inputs meet.

No status or message shows that reliably. So when calls fail and none succeeds, a tiny harmless
request, the probe, is sent. The run stops only if that fails too.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from soba_agent.errors import RunStopped
from soba_agent.models.faults import Fault

PROBES = 2  # that must fail in a row, so that a flaky gateway does not stop a run
FAILURES_IN_A_ROW = 24  # calls given up on, with no success between them, that stop the run anyway
FIRST_PATIENCE = 12.0  # seconds of transient faults before a probe, if nothing has succeeded yet
PATIENCE = 75.0  # the same otherwise: longer than a rate limit's minute
LONG_WAIT = 5.0  # seconds, after which a wait for a retry is announced
LONG_SILENCE = 30.0  # the same for a reply, and the time between two announcements

Probe = Callable[[], Awaitable[object]]
log = logging.getLogger("soba_agent")


class CircuitBreaker:
    """For the calls of one kind to one model."""

    def __init__(self, who: str = "the model") -> None:
        self._who = who
        self._last_success: float | None = None
        self._failing_since: float | None = None  # or the end of the wait that was first asked for
        self._given_up = 0
        self._announced = -LONG_SILENCE
        self._probing = asyncio.Lock()
        self._cause: str | None = None

    def succeeded(self) -> None:
        self._last_success, self._failing_since, self._given_up = time.monotonic(), None, 0

    async def failed(self, fault: Fault, sent_at: float, is_last: bool, probe: Probe) -> None:
        """Raises RunStopped if every call would fail. `is_last`: this one is not tried again."""
        if fault.kind == "fatal" or (fault.kind == "unreachable" and is_last):
            raise RunStopped(fault.explained)
        if self._failing_since is None:
            self._failing_since = time.monotonic() + max(0, fault.retry_after)
        if self._is_suspect(fault, is_last):
            await self._probe(fault, sent_at, probe)
        self._given_up += is_last and fault.kind != "overlong"
        if self._given_up >= FAILURES_IN_A_ROW:
            raise RunStopped(f"{FAILURES_IN_A_ROW} calls in a row failed. {fault.explained}")

    def announce_retry(self, fault: Fault, wait: float) -> None:
        if max(wait, self._failing_for()) >= LONG_WAIT:
            self._announce(f"A call failed, and is tried again in {wait:.1f} seconds. {fault}")

    @contextmanager
    def awaiting_reply(self, timeout: float) -> Iterator[None]:
        sent_at = time.monotonic()

        def announce() -> None:
            if not self._succeeded_since(sent_at):
                self._announce(
                    f"Waiting for {self._who}: no reply for {LONG_SILENCE:g} seconds. "
                    f"The timeout is {timeout:g}."
                )

        timer = asyncio.get_running_loop().call_later(LONG_SILENCE, announce)
        try:
            yield
        finally:
            timer.cancel()

    def _is_suspect(self, fault: Fault, is_last: bool) -> bool:
        if fault.kind == "rejected" or fault.blames_settings:
            return True
        if self._last_success is None and fault.kind != "throttled":
            return self._failing_for() >= FIRST_PATIENCE
        return is_last and self._failing_for() >= PATIENCE

    async def _probe(self, fault: Fault, sent_at: float, probe: Probe) -> None:
        async with self._probing:  # calls that fail together share one probe
            if self._cause:
                raise RunStopped(self._cause)
            for _ in range(PROBES):
                if self._succeeded_since(sent_at):
                    return
                try:
                    await probe()
                except Fault as probed:
                    if probed.kind == "cut":
                        return  # the model is at work
                    if probed.kind in ("transient", "throttled") and probed.kind != fault.kind:
                        return  # a passing fault hid the answer
                else:
                    self._last_success, self._failing_since = time.monotonic(), None
            if not self._succeeded_since(sent_at):
                self._cause = f"Every call fails, even a tiny one. {fault.explained}"
                raise RunStopped(self._cause)

    def _succeeded_since(self, moment: float) -> bool:
        return self._last_success is not None and self._last_success >= moment

    def _failing_for(self) -> float:
        return 0 if self._failing_since is None else time.monotonic() - self._failing_since

    def _announce(self, message: str) -> None:
        if time.monotonic() - self._announced >= LONG_SILENCE:
            self._announced = time.monotonic()
            log.warning("%s", message)
