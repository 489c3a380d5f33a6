"""One trial on an agent: its script, its follow-ups, and a new start after a lost reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from soba_agent.memory.inventory import Inventory
from soba_agent.models.faults import Fault
from soba_agent.models.meter import Meter
from soba_agent.plugins.http.service import Permit, StartOver
from soba_agent.plugins.interfaces import Context
from soba_agent.protocols.agent import PluginAgent, converse, exchange
from soba_agent.protocols.diagnosis import follow_ups
from soba_agent.protocols.state import TrialState
from soba_agent.records import ProtocolName
from soba_agent.runs.agents import Agents


@dataclass
class AgentTrial:
    agents: Agents
    context: Callable[[], Context]
    meter: Meter
    permit: Permit
    unmetered: int = 0

    async def play(self, state: TrialState, protocol: ProtocolName) -> None:
        """The first start that gets to the end of the script gives the answers.

        Only wrong answers are followed up. If a lost follow-up drew them afresh, wrong answers
        would get more second chances than right ones. So a later start is taken, for the sake of
        its diagnosis, only if it answers the same.
        """
        agents = self.agents.for_trial(self.permit)
        opened = partial(agents.open, meter=self.meter, permit=self.permit)
        scored, unplayed = False, dict(state.seen)
        while True:
            start, is_scored = replace(state, turns=[], seen=dict(unplayed)), False
            try:
                async with opened(self.context()) as agent:
                    try:
                        await self._script(start, protocol, agent)
                        if scored and start.outcomes() != state.outcomes():
                            return
                        scored = is_scored = True
                        await self._follow_up(start, protocol, agent)
                    finally:
                        if is_scored or not scored:
                            state.turns, state.seen = start.turns, start.seen
                            self.unmetered = agent.unmetered
                return
            except StartOver:
                continue
            except Fault:
                if not scored:
                    raise
                return

    async def _script(self, state: TrialState, protocol: ProtocolName, agent: PluginAgent) -> None:
        # In the dialogue an answer may rest on the thread, which no listing shows.
        inventory = await Inventory.of(agent) if protocol == "memory" else None
        await converse(state, protocol, agent.reply, inventory)
        state.seen["exercised"] = agent.has_left_out(state.scenario)

    async def _follow_up(
        self, state: TrialState, protocol: ProtocolName, agent: PluginAgent
    ) -> None:
        for step in follow_ups(state) if self.agents.follows_up else ():
            lost = None
            with state.dispensable():
                try:
                    await exchange(state, step, protocol, agent.reply)
                except StartOver as error:
                    lost = error
            if lost:
                raise lost
