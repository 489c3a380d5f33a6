"""Asks an agent what it knows of a fact, after a wrong answer and the last scored turn."""

from collections.abc import Iterator

from soba_agent.experiments.wording import FOLLOW_UPS, Wording
from soba_agent.protocols.state import TrialState
from soba_agent.records import FOLLOW_UP, Turn, is_right
from soba_agent.scoring.black_box import AgentTrail
from soba_agent.scoring.retention import right_value


def follow_ups(state: TrialState, wording: Wording) -> Iterator[Turn]:
    """One for each wrong answer that the agent's notes do not explain, each a new conversation."""
    last = max(turn.conversation for turn in state.trial.script)
    for number, turn in enumerate(state.trial.topics or [state.trial.main_turn], 1):
        asked = state.place_of(turn)
        question, answer = turn.question, state.outputs[asked][1].answer
        assert question and answer
        if is_right(answer.outcome, question.expected) is not False:
            continue
        right = right_value(question.expected)
        if AgentTrail(state.steps, asked, state.candidates(question), right).needs_follow_up:
            message = f"{wording.asking(question.fact)} {FOLLOW_UPS[wording.language]}"
            yield Turn(
                kind=FOLLOW_UP, message=message, conversation=last + number, topic=turn.topic
            )
