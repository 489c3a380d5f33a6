"""Builds the teacher: by default the model that writes the notes, with room for a whole prompt."""

from copy import copy
from typing import Any

from soba_agent.errors import InputError
from soba_agent.models import spec
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.token_limit import LIMIT_NAMES, TokenLimit
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.optimiser.simulated import SimulatedTeacher
from soba_agent.records import CHARACTERS_PER_TOKEN
from soba_agent.runs.setups import Setups

MIN_TOKENS = 4096  # the limit at which the teacher's calls start


def build_teacher(plan: SearchPlan, setups: Setups) -> tuple[str, Endpoint]:
    """Its name, and its endpoint."""
    settings, wording = dict(plan.plan.study), plan.plan.variants[0].quartets.settings.wording
    role = next(r for r in ("teacher_", "summary_", "") if settings[f"{r}model"] is not None)
    given, own = settings[f"{role}model"], settings["teacher_model_options"]
    inherited = {k: v for k, v in settings[f"{role}model_options"].items() if k not in LIMIT_NAMES}
    options: dict[str, Any] = inherited | own
    if is_default := isinstance(given, str) and not own.keys() & LIMIT_NAMES:
        options["max_tokens"] = max(MIN_TOKENS, longest_proposal(plan))
    is_tested = spec.label(given) == spec.label(settings["model"])
    try:
        endpoint = setups.endpoint(given, options, settings[f"{role}base_url"], wording, is_tested)
    except InputError as error:
        raise InputError(f"teacher_model: {error}") from None
    if is_default:
        endpoint = copy(endpoint)  # the trials may use it too, with the user's limit
        endpoint.limit = TokenLimit(options["max_tokens"], grows=True)
    if not spec.is_simulated(endpoint.model):
        return spec.label(given), endpoint
    model, price = SimulatedTeacher(wording=wording), endpoint.price
    return "simulated", Endpoint(model, {"type": "simulated"}, redact=setups.redact, price=price)


def longest_proposal(plan: SearchPlan) -> int:
    """In tokens."""
    return 200 + 3 * len(plan.start.text) // (2 * CHARACTERS_PER_TOKEN)
