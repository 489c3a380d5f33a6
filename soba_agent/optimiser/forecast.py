"""The most that a whole search and its final test can take."""

from contextlib import suppress
from dataclasses import replace

from soba_agent.errors import InputError
from soba_agent.memory.profile import CONFIRMING
from soba_agent.models.endpoint import Endpoint
from soba_agent.optimiser import feedback
from soba_agent.optimiser.fix_plan import FixPlan
from soba_agent.optimiser.halving import MOST_COMBINATIONS, stages
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.optimiser.policies import Change
from soba_agent.optimiser.search import BATCHES_PER_PROPOSAL
from soba_agent.optimiser.teacher_model import longest_proposal
from soba_agent.records import CHARACTERS_PER_TOKEN, Purpose, Usage, merge_usage, total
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
    return _of_search(once, once.trials * times, usage)


async def fix_forecast(plan: FixPlan, setups: Setups) -> Forecast:
    """As if every candidate were as dear as all the changes together, and no call were shared."""
    dearest: Change = {}
    for change in plan.changes:
        with suppress(InputError):
            if change.get("summary", "") is not None and change.get("admit") in (None, CONFIRMING):
                plan.store_with(dearest | change)
                dearest |= change
    size, count = plan.plan.size, len(plan.selecting)
    (changes, quarter), (survivors, half), (leaders, _) = stages(len(plan.changes), count)
    halving = changes * quarter + survivors * (half - quarter) + leaders * (count - half)
    plays = {  # with the start's, and both sides of the test
        plan.failed_arms: count + halving + MOST_COMBINATIONS * half + 2 * size,
        plan.other_arms: (1 + leaders) * count + 2 * size,
    }
    found = []
    for arms in filter(None, plays):
        quartets = plan.variant.quartets.but(sources=arms)
        variant = replace(plan.variant, quartets=quartets, store=plan.store_with(dearest))
        own = Setups(replace(plan.plan, variants=(variant,)), keyless=True, sharing=setups)
        times = plays[arms] / size * bool(plan.failed)
        found.append((await trials_forecast(own, describe(own), None), times))
    usage = merge_usage({p: u * n for p, u in once.usage.items()} for once, n in found)
    whole = _of_search(found[0][0], sum(once.trials * times for once, times in found), usage)
    return whole.model_copy(update={"summary_requests": {}})


def _of_search(once: Forecast, trials: float, usage: dict[Purpose, Usage]) -> Forecast:
    update = {"trials": round(trials), "usage": usage, "total": total(usage.values())}
    return once.model_copy(update=update | dict.fromkeys(("detectable_effect", "discordance")))
