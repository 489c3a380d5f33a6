"""Calls the user's code where its failure is the whole run's, and says what went wrong."""

import traceback
from collections.abc import Callable
from contextlib import closing

from soba_agent.concurrency.containment import in_plugin_trial
from soba_agent.concurrency.threads import WorkerThread
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.meter import DryRunLedger, Meter, SharedCalls
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import PluginHandle, built
from soba_agent.plugins.interfaces import Context

_ENTRIES = ("built", "_call_contained", "await_contained")  # where a plug-in's code is entered


async def preflight(
    factory: Factory,
    protocol: type,
    context: Callable[[Meter], Context],
    redact: Redactor,
    timeout: float,
) -> None:
    """Builds a plug-in once before the run, so that one that cannot work costs nothing."""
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


async def call_users(function: Factory, timeout: float, where: str, *args: object) -> object:
    """A failure stops the run, since the trials that remained would be no fair sample."""
    token = in_plugin_trial.set(True)
    try:
        with closing(WorkerThread()) as worker:
            return await PluginHandle(None, worker, timeout).call(function.make, *args)
    except RunStopped:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else described(error)
        raise InputError(f"{where}: {cause}") from None
    finally:
        in_plugin_trial.reset(token)


def described(failure: Exception) -> str:
    """An exception, and the plug-in's share of its traceback."""
    cause = failure.__cause__  # where `contained` has replaced what the plug-in raised
    raised = cause if cause and not isinstance(cause, Exception) else failure
    frames = traceback.extract_tb(raised.__traceback__)
    entry = max((n for n, f in enumerate(frames) if f.name in _ENTRIES), default=-1)
    return "".join([f"{failure!r}\n", *traceback.format_list(frames[entry + 1 :])]).rstrip()
