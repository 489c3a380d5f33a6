"""The user's own reader of answers. What it returns is stored, so rescoring needs no code."""

from functools import cache

from soba_agent.errors import InputError
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import must_take
from soba_agent.runs.preflight import call_users
from soba_agent.studies.plan import VariantPlan


def readers(variant: VariantPlan) -> dict[str, Factory]:
    """By arm. A scenario's own comes before the study's."""
    experiment, load = variant.quartets.experiment, cache(_loaded)
    given = {arm: experiment.readers.get(arm, variant.settings.reader) for arm in experiment.arms}
    return {arm: load(each) for arm, each in given.items() if each}


def _loaded(given: str) -> Factory:
    loaded = Factory.load(given)
    rule = f"reader: {loaded.name} must take the question, the reply and the values"
    must_take(loaded.make, rule, "", "", [])
    return loaded


async def read_with(
    reader: Factory, timeout: float, question: str, reply: str, values: list[str]
) -> str | None:
    where = f"reader {reader.name}"
    read = await call_users(reader, timeout, where, question, reply, list(values))
    if not isinstance(read, str | None):
        raise InputError(f"{where}: should return a text or None, not {type(read).__name__}.")
    return read
