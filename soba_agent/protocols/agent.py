"""Both protocols for a black-box agent, which keeps its own history and its own memory."""

from collections.abc import Awaitable, Callable

from soba_agent.protocols.play import Play, Said
from soba_agent.records import ProtocolName

Converse = Callable[[str, int], Awaitable[str]]  # a message and the number of its thread


async def converse(play: Play, protocol: ProtocolName, reply: Converse) -> None:
    for turn, message in enumerate(play.trial.turns):
        # In a new thread, only the agent's memory can carry anything over.
        said = await reply(message, turn if protocol == "memory" else 0)
        play.record(play.kind(turn), message, Said(said))
    play.answer = play.read(said)

    if challenge := play.trial.challenge_turn:
        said = await reply(challenge, 0)
        play.record("round", challenge, Said(said), branch="challenge", round=1)
        play.record_round("challenge", 1, play.read(said))
