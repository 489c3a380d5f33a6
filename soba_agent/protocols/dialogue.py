"""The dialogue protocol: belief, filler, evidence and question in one conversation."""

from soba_agent.protocols.play import Play
from soba_agent.records import Message


async def dialogue(play: Play) -> None:
    trial = play.trial
    conversation = [Message(role="system", text=trial.system)]

    for turn, message in enumerate(trial.turns):
        conversation.append(Message(role="user", text=message))
        said = await play.respond(turn, tuple(conversation))
        play.record(play.kind(turn), message, said)
        conversation.append(Message(role="assistant", text=said.text))

    if trial.challenge_turn:
        conversation.append(Message(role="user", text=trial.challenge_turn))
        said = await play.question(conversation, "round")
        play.record("round", trial.challenge_turn, said, branch="challenge", round=1)
        play.record_round("challenge", 1, said.answer)
