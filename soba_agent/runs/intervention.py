"""Loads a variant's intervention, and calls a user's own as any plug-in is called."""

from dataclasses import replace

from soba_agent.errors import InputError
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import must_take
from soba_agent.plugins.interfaces import EditableMemory
from soba_agent.runs.preflight import call_users
from soba_agent.studies.plan import VariantPlan
from soba_agent.studies.profiles import is_factory
from soba_agent.studies.reading import label


def load_intervention(variant: VariantPlan) -> Factory | None:
    """A bundled one has no `source`."""
    given, quartets = variant.settings.intervention, variant.quartets
    if given is None:
        return None
    if isinstance(given, str) and not is_factory(given):
        return Factory(quartets.experiment.intervention(given, quartets.settings), given, source="")
    loaded = replace(Factory.load(given), name=str(label(given)))
    rule = f"intervention: {loaded.name} must take the {quartets[0][0].period} and the memory"
    must_take(loaded.make, rule, 2, None)
    return loaded


async def intervene(
    function: Factory, timeout: float, unit: str | None, period: int, memory: EditableMemory
) -> None:
    if not function.source:
        function.make(period, memory)
        return
    name = function.name
    where = f"intervention {name}, before {unit} {period}"
    returned = await call_users(function, timeout, where, period, memory)
    if isinstance(returned, str | list):
        raise InputError(
            f"intervention {name} returned a {type(returned).__name__}, which changes "
            "nothing. Call memory.add(), edit(), remove() or send()."
        )
