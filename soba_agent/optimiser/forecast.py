"""The most that a whole search and its final test can take."""

from soba_agent.models.endpoint import Endpoint
from soba_agent.optimiser import feedback
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.optimiser.search import BATCHES_PER_PROPOSAL
from soba_agent.optimiser.teacher_model import longest_proposal
from soba_agent.records import CHARACTERS_PER_TOKEN, Usage, total
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.forecast import Forecast, trials_forecast
from soba_agent.runs.setups import Setups


async def search_forecast(plan: SearchPlan, setups: Setups, teacher: Endpoint) -> Forecast:
    """As if every proposal were kept, and no call were shared."""
    study, size = plan.plan.study, plan.plan.size
    prompts, batch = study.proposals + 1, min(study.batch_size, len(plan.searched))
    batches = (BATCHES_PER_PROPOSAL + 1) * study.proposals
    searched = min(batches * batch, prompts * len(plan.searched))
    times = (searched + prompts * len(plan.selecting) + 2 * size) / size
    once = await trials_forecast(setups, describe(setups), None)
    usage = {purpose: used * times for purpose, used in once.usage.items()}
    made = longest_proposal(plan)
    read = made + feedback.MAX_EXAMPLES * 2 * feedback.NOTES_LENGTH // CHARACTERS_PER_TOKEN
    cost = teacher.price and teacher.price.of(read, made)
    each = Usage(calls=1, input_tokens=read, output_tokens=made, cost=cost)
    usage["teacher"] = each * study.proposals
    update = {"trials": round(once.trials * times), "usage": usage, "total": total(usage.values())}
    return once.model_copy(update=update | dict.fromkeys(("detectable_effect", "discordance")))
