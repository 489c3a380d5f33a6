"""One trial on an agent: its script, its follow-ups, and a new start after a lost reply."""

from dataclasses import replace

from soba_agent.models.faults import Fault
from soba_agent.plugins.http.service import StartOver
from soba_agent.protocols.agent import PluginAgent
from soba_agent.protocols.diagnosis import follow_ups
from soba_agent.protocols.state import TrialState
from soba_agent.records import ProtocolName
from soba_agent.runs.agents import Opener


async def agent_trial(
    state: TrialState, protocol: ProtocolName, opened: Opener, follows_up: bool
) -> None:
    """The first start that gets to the end of the script gives the answers.

    Only wrong answers are followed up. If a lost follow-up drew them afresh, wrong answers would
    get more second chances than right ones. So a later start is taken, for the sake of its
    diagnosis, only if it answers the same.
    """
    scored, drawn, unplayed = False, state.scenario, dict(state.seen)
    while True:
        start, is_scored = replace(state, scenario=drawn, turns=[], seen=dict(unplayed)), False
        try:
            async with opened() as agent:
                try:
                    await agent.converse(start, protocol)
                    if scored and start.outcomes() != state.outcomes():
                        return
                    scored = is_scored = True
                    if follows_up:
                        await _follow_up(start, protocol, agent)
                finally:
                    if is_scored or not scored:
                        state.scenario, state.turns = start.scenario, start.turns
                        unmetered = 0 if agent.meter.reported else agent.unmetered
                        state.seen = start.seen | {"unmetered": unmetered}
            return
        except StartOver:
            continue
        except Fault:
            if not scored:
                raise
            return


async def _follow_up(state: TrialState, protocol: ProtocolName, agent: PluginAgent) -> None:
    for step in follow_ups(state):
        lost = None
        with state.dispensable():
            try:
                state.record(await agent.exchange(state, step, protocol))
            except StartOver as error:
                lost = error
        if lost:
            raise lost
