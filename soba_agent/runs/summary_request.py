"""The first request that a variant's summariser will get, for a dry run to show."""

from soba_agent.memory.utterances import said_in
from soba_agent.records import Message, Recalled
from soba_agent.runs.job_runner import as_sent
from soba_agent.runs.setup import Setup

OWN_REPLY = "[the model's own reply]"
UNRELATED = "[the unrelated notes that the turn recalls]"


def first_summary_request(setup: Setup) -> tuple[Message, ...]:
    """What cannot be known without a call is named in square brackets. Empty: there is none."""
    trial, policy = setup.plan.quartets[0][0], setup.policy
    step = next((step for step in trial.steps if step.write_to_memory), trial.finals[0])
    reply = step.reply if step.reply is not None and trial.scripted else OWN_REPLY
    groups = policy.grouped(policy.admitted(said_in(step, reply, trial.language, trial.period)))
    said = next(filter(None, map(policy.summarised, groups.values())), None)
    if not (said and policy.summariser and setup.summariser):
        return ()
    sees_unrelated = policy.profile.unrelated and policy.profile.top and not policy.profile.stamp
    recalled = [Recalled(text=UNRELATED)] if sees_unrelated else []
    return tuple(as_sent(setup.summariser, policy.summariser.request(said, recalled))[0])
