"""The dialogue protocol: the whole script in one conversation."""

from soba_agent.protocols.interventions import with_messages
from soba_agent.protocols.state import TrialState
from soba_agent.records import Message


async def dialogue(state: TrialState) -> None:
    conversation = [Message(role="system", text=state.trial.system)]
    async for turn in with_messages(state, "the dialogue protocol has no notes"):
        asked = Message(role="user", text=turn.message)
        output = await state.respond(turn, (*conversation, asked))
        state.record(turn, output)
        if not turn.leaves_no_trace:
            conversation += [asked, Message(role="assistant", text=output.text)]
