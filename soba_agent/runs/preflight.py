"""Builds a plug-in once before the run, so that one that cannot work costs nothing."""

import traceback
import uuid

from langchain_core.embeddings import Embeddings

from soba_agent.errors import InputError, RunStopped
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import Meter, SharedCalls
from soba_agent.models.metered import MeteredModel
from soba_agent.plugins import Agent, Context, Factory, Memory, built
from soba_agent.records import Call
from soba_agent.runs.plan import VariantPlan
from soba_agent.secrets import Redactor


async def preflight(
    factory: Factory,
    plan: VariantPlan,
    endpoint: Endpoint | None,
    embeddings: Embeddings,
    redact: Redactor,
    timeout: float,
) -> None:
    meter = Meter(SharedCalls(_NoCalls(), 0, 0), "")
    context = Context(
        key=uuid.uuid4().hex,
        system=plan.quartets[0][0].system,
        seed=0,
        embeddings=embeddings,
        options=dict(plan.store.profile.options) if plan.store else {},
        _model=MeteredModel.of(meter, endpoint) if endpoint else None,
    )
    failure = None
    try:
        async with built(factory, Memory if plan.store else Agent, context, timeout):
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
    frames = traceback.extract_tb(failure.__traceback__)
    entry = max((n for n, f in enumerate(frames) if f.name in _ENTRIES), default=-1)
    return "".join([f"{failure!r}\n", *traceback.format_list(frames[entry + 1 :])]).rstrip()


_ENTRIES = ("built", "_no_exit", "_awaited")  # where the harness hands over to a plug-in


class _NoCalls:
    async def find(self, key: str) -> None:
        return None

    async def permit(self) -> None:
        raise RunStopped("No call is made before the run starts.")

    async def record(self, call: Call) -> None:
        return None

    def stop(self, cause: str) -> None:
        return None
