"""The dialogue protocol: the whole scenario in one conversation."""

from soba_agent.protocols.interventions import with_messages
from soba_agent.protocols.state import TrialState
from soba_agent.records import Message
from soba_agent.scoring.turns import as_seen


async def dialogue(state: TrialState) -> None:
    conversation: list[Message] = []
    async for step in with_messages(state, "the dialogue protocol has no notes"):
        step = await state.quoting(step, step.quote.asked) if step.quote else step
        system = Message(role="system", text=state.scenario.system_for(step))
        asked = Message(role="user", text=step.text)
        state.turns.append(turn := await state.respond(step, (system, *conversation, asked)))
        if not step.leaves_no_trace:
            conversation += [asked, Message(role="assistant", text=as_seen(turn))]
