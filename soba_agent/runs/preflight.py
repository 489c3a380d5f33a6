"""Builds a plug-in once before the run, so that one that cannot work costs nothing."""

import traceback
from collections.abc import Callable

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.meter import DryRunLedger, Meter, SharedCalls
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import built
from soba_agent.plugins.interfaces import Context

_ENTRIES = ("built", "_call_contained", "await_contained")  # where a plug-in's code is entered


async def preflight(
    factory: Factory,
    protocol: type,
    context: Callable[[Meter], Context],
    redact: Redactor,
    timeout: float,
) -> None:
    ledger = DryRunLedger(stopped="No call is made before the run starts.")
    meter = Meter(SharedCalls(ledger, 0, 0), "")
    failure = None
    try:
        async with built(factory, protocol, context(meter), timeout):
            pass
    except Exception as raised:
        failure = raised
    failure = meter.failure or failure
    if isinstance(failure, InputError):
        raise InputError(redact(str(failure))) from None
    if failure and not isinstance(failure, RunStopped):  # one that calls the model waits for a run
        raise InputError(redact(f"{factory.name} failed: {described(failure)}")) from None


def described(failure: Exception) -> str:
    """An exception, and the plug-in's share of its traceback."""
    cause = failure.__cause__  # where `contained` has replaced what the plug-in raised
    raised = cause if cause and not isinstance(cause, Exception) else failure
    frames = traceback.extract_tb(raised.__traceback__)
    entry = max((n for n, f in enumerate(frames) if f.name in _ENTRIES), default=-1)
    return "".join([f"{failure!r}\n", *traceback.format_list(frames[entry + 1 :])]).rstrip()
