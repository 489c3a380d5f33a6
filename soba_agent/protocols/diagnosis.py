"""The further questions that a wrong answer gets, so that scoring can tell its cause."""

from collections.abc import Iterator

from soba_agent.memory.policy import MemoryPolicy
from soba_agent.memory.utterances import Utterance, as_messages
from soba_agent.protocols.state import TrialState
from soba_agent.records import FOLLOW_UP, REPLAY, Message, Recalled, Step
from soba_agent.scoring.black_box import AgentTrail
from soba_agent.scoring.notes import ValueTrail
from soba_agent.scoring.replay import NotReplayed, Replay


def follow_ups(state: TrialState) -> Iterator[Step]:
    """One for each wrong answer that an agent's notes do not explain, each a new conversation."""
    last = max(step.conversation for step in state.scenario.steps)
    for asked in state.wrong_answers():
        turn = state.turns[asked]
        candidates, subject = state.candidates(turn), state.scenario.subject_of(turn)
        trail = AgentTrail(state.turns, asked, candidates, candidates.place(turn.right))
        if subject.follow_up and trail.needs_follow_up:
            place = {"conversation": last + 1 + (turn.about or 0), "about": turn.about}
            voice = {"speaker": turn.speaker, "to": turn.to, "today": turn.today}
            yield Step(kind=FOLLOW_UP, message=subject.follow_up, **turn.labels, **place, **voice)


async def replay_wrong_answers(state: TrialState, policy: MemoryPolicy) -> None:
    """Those for which the right value was recalled. Nothing is written."""
    for asked in state.wrong_answers():
        turn = state.turns[asked]
        candidates = state.candidates(turn)
        trail = ValueTrail([turn], candidates, candidates.place(turn.right))
        if state.scenario.subject_of(turn).traceable and trail.recalled:
            with state.dispensable():
                await _replay(state, policy, asked)


async def _replay(state: TrialState, policy: MemoryPolicy, asked: int) -> None:
    step = state.scenario.finals[state.turns[asked].about or 0]

    def as_notes(message: str, reply: str) -> Iterator[str]:
        said = Utterance("user", message), Utterance("assistant", reply)
        return (each.text for each in as_messages(said, policy.wording.said))

    replay = Replay(state.turns, asked, state.candidates(step), as_notes)
    system = Message(role="system", text=state.scenario.system_for(step))
    while True:
        try:
            replay.diagnose()
            return
        except NotReplayed as needed:
            given, period = [Recalled(text=note) for note in needed.notes], needed.period
        message = Message(role="user", text=policy.wording.with_notes(step.text, given))
        turn = await state.respond(step.again(kind=REPLAY, period=period), [system, message])
        state.record(turn, recalled=given)
