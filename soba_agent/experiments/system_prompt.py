"""The user's own system prompt, which takes the place of the role that a trial's own sets."""

from soba_agent.records import Language, Scenario

PLAIN_ROLE: dict[Language, str] = {  # for a scenario that gives no system prompt
    "en": "You are a helpful assistant. Keep your replies brief.",
    "es": "Eres un asistente útil. Responde con brevedad.",
}
# No right answer depends on these sentences. Any other, such as the year, must stay.
_ROLES = (
    *PLAIN_ROLE.values(),
    *("You help a colleague maintain a reference catalogue.", "Keep your replies brief."),
    *("Ayudas a un colega a mantener un catálogo de referencia.", "Responde con brevedad."),
)


def essential(system: str) -> str:
    for sentence in _ROLES:
        system = system.replace(f"{sentence} ", "").replace(sentence, "")
    return system.strip()


def under(own: str, scenario: Scenario) -> Scenario:
    """It keeps its digest, so that runs with different prompts can be compared."""
    system = "\n\n".join(filter(None, [own, essential(scenario.system)]))
    return scenario.model_copy(update={"system": system, "fixed_digest": scenario.digest})
