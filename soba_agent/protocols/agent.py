"""Both protocols for a black-box agent, which keeps its own history and its own memory."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.memory.inventory import Inventory
from soba_agent.memory.store import memories_of
from soba_agent.models.meter import Meter
from soba_agent.plugins.handle import PluginHandle, takes
from soba_agent.plugins.interfaces import Context
from soba_agent.protocols.interventions import with_messages
from soba_agent.protocols.state import TrialState, played
from soba_agent.records import ProtocolName, Scenario, Step, Turn


@dataclass
class PluginAgent:
    """Checks an agent's replies, and charges the budget one call for each that was unmetered."""

    handle: PluginHandle
    context: Context
    meter: Meter
    charge_one_call: Callable[[], Awaitable[None]]
    redact: Redactor
    settle: float = 0  # seconds to wait after each reply
    unmetered: int = 0
    _last_was_unmetered: bool = False

    async def converse(self, state: TrialState, protocol: ProtocolName) -> None:
        """Under the memory protocol, each turn records what the agent's memory gained and lost."""
        # In the dialogue an answer may rest on the thread, which no listing shows.
        inventory = await Inventory.of(self) if protocol == "memory" else None
        async for step in with_messages(state, "an agent keeps its own"):
            turn = await self.exchange(state, step, protocol)
            change = await inventory.written([]) if inventory and inventory.is_listed else None
            if change and (any(change) or (step.write_to_memory and step.kind != "filler")):
                state.record(turn, **change._asdict())
            else:
                state.record(turn)
        if inventory and not inventory.is_listed:  # some of its writes would mislead the diagnosis
            unlisted = {"written": None, "removed": ()}
            state.turns[:] = [turn.model_copy(update=unlisted) for turn in state.turns]
        state.seen["exercised"] = self._has_left_out(state.scenario)

    async def exchange(self, state: TrialState, step: Step, protocol: ProtocolName) -> Turn:
        # In a new thread, only the agent's memory can carry anything over.
        say = partial(self.reply, thread=step.thread if protocol == "memory" else 0, to=step.to)
        self.context._tools.offer(step.tool)
        # A result that comes with no request is the message itself.
        turn = played(step, reply=await say(step.spoken or step.text))
        turn = await state.understood(turn, say)
        return turn.model_copy(update={"called_tool": self.context._tools.was_called})

    async def reply(self, message: str, thread: int | str, to: str | None = None) -> str:
        # Charge beforehand if the agent is expected to bypass our model. Otherwise charge
        # afterwards, if it turns out that it did.
        if charged := self.context._model is None or self._last_was_unmetered:
            await self.charge_one_call()
        before = self.meter.calls
        method, options = self.handle.value.reply, {"thread": f"{self.context.key}-{thread}"}
        if to and takes(method, message, **options, agent=to):
            options["agent"] = to
        reply_text = await self.handle.call(method, message, **options)
        if self.meter.failure:  # the agent swallowed it; its further turns would be wasted
            raise self.meter.failure
        if not isinstance(reply_text, str):
            # A provider may leave one reply empty, but any other type is a fault in the code.
            fault = TypeError if reply_text is None else InputError
            raise fault(f"The agent's reply() must return a str, not {type(reply_text).__name__}.")
        self._last_was_unmetered = self.meter.calls == before
        if self._last_was_unmetered:
            self.unmetered += 1
            if not charged:
                await self.charge_one_call()
        await self.handle.settle(self.settle)
        return self.redact.content(str(reply_text))

    async def memories(self) -> Sequence[str] | None:
        """A listing that fails costs the diagnosis its detail, and the trial nothing."""
        try:
            return await memories_of(self.handle, self.redact)
        except (InputError, RunStopped):
            raise
        except Exception as error:
            _warn_once(type(error).__name__)
            return None

    def _has_left_out(self, scenario: Scenario) -> bool | None:
        """Whether its last prompt lacked any of the reports. None: that prompt was not seen."""
        if not scenario.period or self._last_was_unmetered:
            return None
        prompt = " ".join(" ".join(m.text for m in self.meter.last_prompt).split())
        return any(" ".join(t.reports.split()) not in prompt for t in scenario.steps if t.reports)


@cache
def _warn_once(kind: str) -> None:
    logging.getLogger("soba_agent").warning(
        "The agent's memories could not be listed (%s), so a trial is diagnosed without them. "
        "soba check shows the cause.",
        kind,
    )
