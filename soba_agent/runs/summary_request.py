"""The first request that a variant's summariser will get, for a dry run to show."""

from soba_agent.memory.policy import Exchange
from soba_agent.records import Message, Recalled
from soba_agent.runs.job_runner import as_sent
from soba_agent.runs.setup import Setup

OWN_REPLY = "[the model's own reply]"
UNRELATED = "[the unrelated notes that the turn recalls]"


def first_summary_request(setup: Setup) -> tuple[Message, ...]:
    """What cannot be known without a call is named in square brackets."""
    from soba_agent.protocols.memory import as_remembered  # it imports LangGraph

    trial, policy = setup.plan.quartets[0][0], setup.policy
    turn = next((turn for turn in trial.script if turn.write_to_memory), trial.main_turn)
    is_scripted = turn.reply is not None and trial.stance != "elicited"
    exchange = Exchange(
        as_remembered(turn, setup.plan.quartets.settings.wording),
        turn.reply or "" if is_scripted else OWN_REPLY,
        [Recalled(text=UNRELATED)] if policy.profile.unrelated and policy.profile.top else (),
    )
    assert setup.summariser
    return tuple(as_sent(setup.summariser, policy.summary_request(exchange))[0])
