"""One small call before any trial, so that a server without log-probabilities costs no more."""

import asyncio

from langchain_core.messages import HumanMessage

from soba_agent.errors import InputError, RunStopped
from soba_agent.models import spec
from soba_agent.models.faults import Fault
from soba_agent.models.meter import CallAccount, SharedCalls
from soba_agent.runs.setups import Setups

QUESTION = 'The door is red. What colour is the door? Reply in JSON only: {"answer": "..."}'
CHOICES = ('red"', 'blue"')


class LogprobCheck:
    def __init__(self, setups: Setups) -> None:
        self._unchecked = {
            setup.endpoint: spec.label(setup.plan.settings.model)
            for setup in setups.values()
            if setup.plan.settings.readout == "likelihood"
            if setup.endpoint and setup.endpoint.lists_logprobs
        }
        self._lock = asyncio.Lock()

    async def passed(self, shared: SharedCalls) -> None:
        """The first job pays for the call, and the others wait for it."""
        async with self._lock:
            try:
                await self._check(CallAccount(shared, "answer"))
            except (InputError, RunStopped) as failure:
                shared.ledger.stop(str(failure))  # so the others are permitted no call
                raise

    async def _check(self, account: CallAccount) -> None:
        for endpoint, name in list(self._unchecked.items()):
            try:
                reply = await endpoint.call([HumanMessage(QUESTION)], {"choices": CHOICES}, account)
            except Fault as fault:
                if fault.kind != "rejected":
                    raise RunStopped(fault.explained) from None
                raise InputError(
                    f"readout: likelihood needs log-probabilities, and the server of {name} gave "
                    f"none: {fault.cause.rstrip('.')}. No trial was run. Give --readout generate. "
                    "If only the JSON schema is refused, set model_options.json_schema=false."
                ) from None
            await account.discard(reply)
            del self._unchecked[endpoint]
