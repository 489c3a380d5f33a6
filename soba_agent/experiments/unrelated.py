"""Notes on other entities, which name no value, for a trial's own notes to compete with."""

from soba_agent.experiments.canonical.mix import condition
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.experiments.wording import Wording
from soba_agent.hashing import choice
from soba_agent.inputs.phrases import fill

FIRST_FACT = 10**7  # so far along the catalogue that no run has a fact about the same entity


def unrelated_notes(count: int, settings: TrialSettings[Wording]) -> tuple[str, ...]:
    wording, seed = settings.wording, settings.seed
    invented = settings.model_copy(update={"facts": None})
    notes = []
    for n in range(count):
        domain = condition(n, seed).choose(settings.domains, seed, "domain")
        fact = invented.fact(FIRST_FACT + n, domain)
        notes.append(fill(choice(wording.memory.unrelated, seed, n), subject=wording.about(fact)))
    return tuple(notes)
