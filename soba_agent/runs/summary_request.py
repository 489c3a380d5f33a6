"""The first request that a variant's summariser will get, for a dry run to show."""

from soba_agent.memory.policy import Exchange
from soba_agent.records import Message, Recalled
from soba_agent.runs.job_runner import as_sent
from soba_agent.runs.setup import Setup

OWN_REPLY = "[the model's own reply]"
UNRELATED = "[the unrelated notes that the turn recalls]"


def first_summary_request(setup: Setup) -> tuple[Message, ...]:
    """What cannot be known without a call is named in square brackets."""
    trial, policy = setup.plan.quartets[0][0], setup.policy
    step = next((step for step in trial.steps if step.write_to_memory), trial.finals[0])
    exchange = Exchange(
        step.remembered or step.text,
        step.reply if step.reply is not None and trial.scripted else OWN_REPLY,
        [Recalled(text=UNRELATED)] if policy.profile.unrelated and policy.profile.top else (),
    )
    assert setup.summariser
    return tuple(as_sent(setup.summariser, policy.summary_request(exchange))[0])
