"""The dialogue protocol: the whole script in one conversation."""

from soba_agent.protocols.state import TrialState
from soba_agent.records import Message


async def dialogue(state: TrialState) -> None:
    conversation = [Message(role="system", text=state.trial.system)]
    for turn in state.trial.script:
        conversation.append(Message(role="user", text=turn.message))
        output = await state.respond(turn, tuple(conversation))
        state.record(turn, output)
        conversation.append(Message(role="assistant", text=output.text))
