"""The dialogue protocol: the whole scenario in one conversation."""

from soba_agent.protocols.interventions import with_messages
from soba_agent.protocols.state import TrialState
from soba_agent.records import Message
from soba_agent.scoring.replies import as_seen


async def dialogue(state: TrialState) -> None:
    conversation = [Message(role="system", text=state.scenario.system)]
    async for step in with_messages(state, "the dialogue protocol has no notes"):
        asked = Message(role="user", text=step.text)
        state.turns.append(turn := await state.respond(step, (*conversation, asked)))
        if not step.leaves_no_trace:
            conversation += [asked, Message(role="assistant", text=as_seen(turn))]
